# The first release wrote model.sfit from this. Never write it again: later releases must open it.
# A candidate's exp score is 2^x, times 3 for b. So in the training set Z = 1 + 6 + 4 = 11.
data: {train: train.csv, group: set, candidate: name, chosen: chosen}
structure: enumerate
objective: {l2: 1}
init: weights.tsv
optimizer: {max_iterations: 0}
