# Which structure fits ten of the votes best? Five-fold cross-validation ranks them by log loss.
data:
  train: votes.csv
  unknown: "?"  # neither yea nor nay: summed out in training
  label_set: [
    handicapped-infants, water-project-cost-sharing, adoption-of-the-budget-resolution,
    physician-fee-freeze, el-salvador-aid, religious-groups-in-schools,
    anti-satellite-test-ban, aid-to-nicaraguan-contras, mx-missile, immigration]
features:
  columns: []  # the other six votes are no input
  categorical: [party]
structure: independent
sweep:
  structure: [independent, chain, {type: pairwise, graph: tree}, pairwise]
validation:
  folds: 5
