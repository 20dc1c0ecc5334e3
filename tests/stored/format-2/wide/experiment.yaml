# model.sfit was written from this in format 2. Never write it again: later releases must open it.
# A candidate's exp score is 2^(cost^2 / size), times 3 for b. data.where leaves out the first row
# of input.csv, and in its second Z = 2^1 + 3 + 2^4 = 21.
data: {train: train.csv, chosen: mode, varying: [cost], where: size > 0}
features: {derived: {square: cost^2 / size}}
structure: enumerate
objective: {l2: 1}
init: weights.tsv
optimizer: {max_iterations: 0}
