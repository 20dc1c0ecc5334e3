# model.sfit was written from this in format 2. Never write it again: later releases must open it.
# A candidate's exp score is 2^x. With two chosen among 1, 2 and 4, Z = 2 + 4 + 8 = 14.
data: {train: train.csv, group: set, chosen: chosen}
structure: subset
objective: {l2: 1}
init: weights.tsv
optimizer: {max_iterations: 0}
