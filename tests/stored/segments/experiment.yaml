# The first release wrote model.sfit from this. Never write it again: later releases must open it.
# Three items have 8 cuts into single items, each O or X, and 4 with an X of length 2, whose exp
# score is 3. No longer segment was seen, so Z = 8 + 4 * 3 = 20.
data: {format: conll, train: train.txt}
features: {templates: ["U:%x[0,0]"]}
structure: semi_markov
init: weights.tsv
optimizer: {max_iterations: 0}
