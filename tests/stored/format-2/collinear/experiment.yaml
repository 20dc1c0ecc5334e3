# model.sfit was written from this in format 2. Never write it again: later releases must open it.
# A candidate's exp score is 2^x, so Z = 1 + 2 + 4 = 7 in input.csv. The column age is the same for
# all candidates, so its weight of log 3 is not identified, and is not among the strongest.
data: {train: train.csv, group: set, chosen: chosen}
structure: enumerate
init: weights.tsv
optimizer: {max_iterations: 0}
