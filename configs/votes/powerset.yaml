# Treats each whole voting record seen in training as one class.
data:
  train: votes.csv
  unknown: "?"  # neither yea nor nay: summed out in training
  test_fraction: 0.2
  label_set: [
    handicapped-infants, water-project-cost-sharing, adoption-of-the-budget-resolution,
    physician-fee-freeze, el-salvador-aid, religious-groups-in-schools,
    anti-satellite-test-ban, aid-to-nicaraguan-contras, mx-missile, immigration,
    synfuels-corporation-cutback, education-spending, superfund-right-to-sue, crime,
    duty-free-exports, export-administration-act-south-africa]
features:
  categorical: [party]
structure: powerset
