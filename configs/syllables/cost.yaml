# As chain.yaml, but trained by softmax-margin.
data:
  format: conll
  train: train.txt
  test: test.txt
features:
  templates: phones.template
structure:
  type: chain
  scheme: iob2      # a syllable cannot start with an I tag
  boundaries: true  # weights for a word's first and last tag
objective:
  cost: 1           # for each wrong tag, inside log Z
