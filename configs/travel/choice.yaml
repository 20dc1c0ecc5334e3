# Which of four modes does a traveller take? A conditional logit, with standard errors.
data:
  train: travel.csv
  group: traveller
  candidate: mode
  chosen: chosen
features:
  columns: [cost, wait]                           # one weight each, shared by all modes
  per_candidate: [{column: income, only: [air]}]  # income is the same for all of a trip's modes
  reference: car                                  # the mode without a constant
structure: enumerate
