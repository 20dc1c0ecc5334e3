# model.sfit was written from this in format 2. Never write it again: later releases must open it.
# The data is in IOB2 and the weights in IOBES. Training met none of the words in input.txt.
# On "u v w", exp score has a factor 2^2 for u alone (its vector), 3 for v outside (its cluster),
# 5 for a span that ends on w (the lexicon), and 7 for a span of three (the triple).
# So Z = 5 * 4 * 2 with no longer span, + 2 for [u v], + 5 * 5 for [v w], + 35 for [u v w] = 102.
data: {format: conll, train: train.txt}
features:
  vectors: {vectors: vectors.txt}
  maps: {clusters: map.txt}
  lexicons: {names: lexicon.txt}
  templates: ["Uv:%vector[0,0,vectors]", "Um:%map[0,0,clusters]", "Ul:%lexicon[0,0,names]"]
  combinations: all
structure: {type: chain, order: 2, scheme: iobes}
init: weights.tsv
optimizer: {max_iterations: 0}
