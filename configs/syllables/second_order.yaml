# As chain.yaml, but with a weight for each triple of adjacent tags too.
data:
  format: conll
  train: train.txt
  test: test.txt
features:
  templates: phones.template
structure:
  type: chain
  order: 2
  scheme: iob2
  boundaries: true
