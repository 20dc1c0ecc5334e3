# sweep/checkpoint.sfit is this run, interrupted in its last fit. The data is generated.
data: {train: train.csv, label_set: [a, b, c]}
structure: pairwise
sweep: {structure: [independent, pairwise], objective.l2: [0.1, 1]}
validation: {folds: 2}
optimizer: {checkpoint_seconds: 0}
threads: 1
