# The adjacent-category logit, on GENERATED data whose true slopes are -0.5 and 0.8.
data:
  train: ratings.csv
  label: rating
  labels: [poor, fair, good, great]
  test_fraction: 0.2
features:
  categorical: [seat]
structure: ordinal
