# model.sfit was written from this in format 2. Never write it again: later releases must open it.
# The label no and the colour red have no weights. The odds of yes are 2^x, times 3 if x is missing
# and 5 for blue. A missing x is the training mean, 2. So in input.csv Z = 1 + 4 * 3 * 5 = 61.
data: {train: train.csv, label: answer}
features: {categorical: [{column: colour, base: red}], missing: indicator, reference: "no"}
structure: independent
init: weights.tsv
optimizer: {max_iterations: 0}
