# model.sfit was written from this in format 2. Never write it again: later releases must open it.
# The data is in BILOU. A span has a factor 2 for the text "x y", 3 if the lexicon holds it, and
# 1/2 if it has one item. So on "x y z", where each single item is O or X,
# Z = 1.5^3 with no longer span, + 6 * 1.5 for [x y], + 1.5 * 3 for [y z] = 16.875.
data: {format: conll, train: train.txt}
features:
  lexicons: {names: lexicon.txt}
  templates: ["U:%x[0,0]", "St:%x[0,0]", "Sl:%lexicon[0,0,names]"]
structure: semi_markov
init: weights.tsv
optimizer: {max_iterations: 0}
