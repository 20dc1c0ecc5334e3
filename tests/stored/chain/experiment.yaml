# The first release wrote model.sfit from this. Never write it again: later releases must open it.
# With A = B-人名 and B = B-qué, the weights are log 2 for x as A, log 3 for y as B, and log 5 for
# the step from A to B. So on "x y", exp score is 30 for AB, 3 for BB, 2 for AA and 1 for BA.
data: {format: conll, train: train.txt}
features: {templates: ["U:%x[0,0]"], combinations: seen}
structure: chain
init: weights.tsv
optimizer: {max_iterations: 0}
