# The first release wrote model.sfit from this. Never write it again: later releases must open it.
# The sets are {a, b}, {b} and {}, with exp scores 5, 2^x and 1. So at x = 1, Z = 8.
data: {train: train.csv, label_set: [a, b]}
structure: powerset
init: weights.tsv
optimizer: {max_iterations: 0}
