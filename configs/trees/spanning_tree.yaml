# Non-projective dependency parsing by the matrix-tree theorem, on GENERATED sentences.
data:
  train: train.conllu
  test: test.conllu
  label: head
features:
  preset: arcs
structure:
  type: spanning_tree
  single_root: true
