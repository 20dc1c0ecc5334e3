# The first release wrote model.sfit from this. Never write it again: later releases must open it.
# In the data a and b are independent, so the learnt tree is a - c - b. An output's exp score is
# 2^a 3^(x b) 5^(a c) (1/2)^(b c), and at x = 2, Z = (1 + 2)(1 + 9) + (1 + 10)(1 + 4.5) = 90.5.
data: {train: train.csv, label_set: [a, b, c]}
features: {standardize: true}
structure: {type: pairwise, graph: tree}
init: weights.tsv
optimizer: {max_iterations: 0}
