# single/checkpoint.sfit is this run, interrupted. The data is generated.
data: {train: train.csv, label_set: [a, b, c]}
structure: pairwise
objective: {l2: 0.1}
optimizer: {checkpoint_seconds: 0}
threads: 1
