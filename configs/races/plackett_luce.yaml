# The rank-ordered logit for the first three places, on GENERATED data whose true slopes are 1 and -0.5.
data:
  train: races.csv
  group: race
  rank: rank
  test_fraction: 0.2
features:
  columns: [form, load]
structure: plackett_luce
