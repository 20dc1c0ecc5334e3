# The exact conditional logit for matched sets, on GENERATED data whose true slopes are 1 and 0.5.
data:
  train: matched.csv
  group: set
  chosen: case
features:
  columns: [exposed, dose]
structure: subset
