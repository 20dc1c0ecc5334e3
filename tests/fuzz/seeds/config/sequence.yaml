data:
  format: csv  # a comment
  train: !!str t.csv
  test: >-
    u.csv
  label: c
  group: a
  weight: ~
structure: {type: chain, boundaries: true, scheme: none}
features: {min_count: 2, combinations: seen, ignore: [b]}
validation: {folds: 2, metric: accuracy}
decode: marginal
init: w.tsv
