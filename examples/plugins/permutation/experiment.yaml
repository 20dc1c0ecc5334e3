# Four runners finish each race in four places. The data is generated, not real: standard normal
# speed and stamina, and places drawn from this same model with made-up weights.
plugins: [../build/libpermutation.so]
data:
  train: races.csv
  group: race
  label: place
  test_fraction: 0.25
structure: {type: enumerate, of: permutation}
