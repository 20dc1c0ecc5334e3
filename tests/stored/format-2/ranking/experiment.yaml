# model.sfit was written from this in format 2. Never write it again: later releases must open it.
# A candidate's exp score is 2^x, times 3 for b: in input.csv 1, 6 and 4.
# So the order b, c, a has the probability 6/11 * 4/5 = 24/55.
data: {train: train.csv, group: race, candidate: name, rank: place}
structure: plackett_luce
objective: {l2: 1}
init: weights.tsv
optimizer: {max_iterations: 0}
