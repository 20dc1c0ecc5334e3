---
data: {format: csv, train: t.csv, test_fraction: 0.2, group: a, candidate: b, chosen: c}
features: {per_candidate: [x, {column: z, only: [1]}], reference: 0}
structure: enumerate
optimizer: newton
standard_errors: robust
validation: {metric: bic}
sweep.features.bias: [true, false]
...
