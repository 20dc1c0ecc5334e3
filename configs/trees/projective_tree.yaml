# Projective dependency parsing with relations, by Eisner's algorithm, on GENERATED sentences.
data:
  train: train.conllu
  test: test.conllu
  label: [head, deprel]
features:
  preset: arcs
structure: projective_tree
