# Splits a word's phones into syllables, scoring each syllable as a whole: its length and its ends.
data:
  format: conll
  train: train.txt
  test: test.txt
features:
  templates: phones.template
structure: semi_markov
