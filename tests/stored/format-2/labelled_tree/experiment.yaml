# model.sfit was written from this in format 2. Never write it again: later releases must open it.
# Two words have two trees, and each word two relations. The factors are 2 if the V heads the N,
# 3 if the N is an nsubj, and 5 if the V is the root with that relation.
# So Z = 2 * (3 + 1) * (5 + 1) + (3 + 1) * 2 = 56.
data: {train: train.conllu, label: [head, deprel]}
features: {templates: ["A:%head.x[0,3]>%x[0,3]", "U:%x[0,3]"], combinations: all}
structure: spanning_tree
init: weights.tsv
optimizer: {max_iterations: 0}
