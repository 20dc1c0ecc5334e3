# Splits a word's phones into strong and weak syllables, with a linear-chain CRF.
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
