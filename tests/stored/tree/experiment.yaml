# The first release wrote model.sfit from this. Never write it again: later releases must open it.
# Two words have two trees. The one in which a V heads an N has exp score 6, so Z = 7.
data: {train: train.conllu, label: head}
structure: spanning_tree
init: weights.tsv
optimizer: {max_iterations: 0}
