# newton/checkpoint.sfit is this run, interrupted once Newton's method has taken over from GSL's.
data: {train: train.csv, label: a}
features: {columns: [x, z]}
structure: independent
objective: {l2: 0}
optimizer: {type: steepest_descent, checkpoint_seconds: 0}
threads: 1
