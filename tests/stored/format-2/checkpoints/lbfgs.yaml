# lbfgs/checkpoint.sfit is this run, interrupted while L-BFGS runs. The data is generated.
data: {train: train.csv, label_set: [a, b, c]}
features: {derived: {product: x * z}}
structure: pairwise
objective: {l2: 0.1, cost: 0.5}
optimizer: {checkpoint_seconds: 0}
threads: 1
