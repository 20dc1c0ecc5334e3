# Each order picks two toppings of five. The data is generated, not real: three standard normal
# tastes, and toppings drawn from this same model with made-up weights.
plugins: [../build/libexactly_k.so]
data:
  train: orders.csv
  label_set: [cheese, olives, ham, basil, chili]
  test_fraction: 0.25
structure: {type: exactly_k, k: 2}
