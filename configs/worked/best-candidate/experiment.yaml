# Three candidates score log 2, 0 and log 5, and the third is observed.
# Z = 2 + 1 + 5 = 8, the third has p = 5/8, and the loss is log(8/5).
data: {train: data.csv, group: set, candidate: name, chosen: chosen}
features: {columns: [x1, x2], bias: false}
structure: enumerate
objective: {l2: 1}  # for `sfit run`: one example alone has no finite optimum
init: weights.tsv
