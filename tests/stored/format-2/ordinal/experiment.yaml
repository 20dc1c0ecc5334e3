# model.sfit was written from this in format 2. Never write it again: later releases must open it.
# Each step up has a factor 2^x, times 3 for the first and 5 for the second.
# So at x = 1, Z = 1 + 6 + 60 = 67.
data: {train: train.csv, label: level, labels: [low, medium, high]}
structure: ordinal
objective: {l2: 1}
init: weights.tsv
optimizer: {max_iterations: 0}
