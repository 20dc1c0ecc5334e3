# One label scores w y at w = log 3, and 0 is observed: logistic regression.
# Z = 1 + 3 = 4, the loss is log 4, and the gradient is 3/4.
data: {train: data.csv, label_set: [y]}
structure: independent
objective: {l2: 1}  # for `sfit run`: one example alone has no finite optimum
init: weights.tsv
