# Three candidates score 0, log 2 and log 3, and the first is observed.
# Z = 1 + 2 + 3 = 6, p = (1/6, 1/3, 1/2), and the loss is log 6.
data: {train: data.csv, group: set, candidate: name, chosen: chosen}
features: {columns: [x1, x2], bias: false}
structure: enumerate
objective: {l2: 1}  # for `sfit run`: one example alone has no finite optimum
init: weights.tsv
