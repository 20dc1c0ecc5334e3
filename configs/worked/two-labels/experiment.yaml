# Two labels score w1 y1 + w2 y2 + w12 y1 y2 at w = (log 2, 0, log 3), and (1, 1) is observed.
# Z = 1 + 2 + 1 + 6 = 10, the loss is log(5/3), and the gradient is (-1/5, -3/10, -2/5).
# --set structure=chain and --set structure=enumerate give the same numbers.
data: {train: data.csv, label_set: [y1, y2]}
structure: pairwise
objective: {l2: 1}  # for `sfit run`: one example alone has no finite optimum
init: weights.tsv
