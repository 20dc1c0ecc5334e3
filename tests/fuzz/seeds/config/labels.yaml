version: 1
name: "a \"name\"\t人"
seed: 3
data: {format: csv, train: t.csv, dev: d.csv, label_set: [a, b, c], unknown: '?', delimiter: ","}
features:
  columns: [x]
  categorical:
    - z
  standardize: yes
structure: &s {type: pairwise, graph: [[a, b], [b, c]]}
objective.l1: 0.5
optimizer: {memory: 3, tolerance: 1e-6}
sweep:
  structure: [*s, {<<: *s, graph: tree}, independent, {type: enumerate, of: chain}]
  objective: {l2: [0.1, null]}
