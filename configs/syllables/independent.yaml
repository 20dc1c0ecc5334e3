# The baseline for the other two: each phone is tagged on its own.
data:
  format: conll
  train: train.txt
  test: test.txt
features:
  templates: phones.template
structure: independent
