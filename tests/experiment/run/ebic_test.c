// SPDX-License-Identifier: GPL-3.0-or-later
// A sweep over l1, ranked by the extended BIC.
#include "tests/support/runs.h"

#define RUN "sfit run network.yaml --output out"

// Items a and b go together, and c is independent of both. The counts are those of (a, b).
static const double counts[2][2] = {{40, 10}, {10, 20}};

static void write_network(void) {
  const char *table = "a,b,c,n\n";
  for (int cell = 0; cell < 8; cell++) {
    const int a = cell & 1;
    const int b = cell >> 1 & 1;
    const int c = cell >> 2;
    table = test_format("%s%d,%d,%d,%g\n", table, a, b, c, counts[a][b] * (c == 1 ? 1 : 2));
  }
  test_write("items.csv", table);
  test_write("network.yaml", "data: {train: items.csv, label_set: [a, b, c], weight: n}\n"
                             "structure: pairwise\n"
                             "sweep: {objective.l1: [1000, 0.5]}\n"
                             "validation: {metric: ebic}\n");
}

static double entropy(double p) {
  return -p * log(p) - (1 - p) * log(1 - p);
}

// Free thresholds keep every item's share of the 240 answers. With the edge a & b under l1, the
// count of (1, 1) falls by l1, and the other three make up the margins.
Test(ebic, has_its_closed_form_and_finds_the_edge) {
  write_network();
  const double n = 240;
  const double of_c = n * entropy(1.0 / 3);
  double with_edge = of_c;
  for (int cell = 0; cell < 4; cell++) {
    const double count = 3 * counts[cell & 1][cell >> 1];
    with_edge -= count * log((count + (cell == 0 || cell == 3 ? -0.5 : 0.5)) / n);
  }
  const double without = of_c + 2 * n * entropy(3.0 / 8);
  static const double gammas[] = {0.25, 1};
  for (size_t g = 0; g < 2; g++) {
    MUST_RUN(RUN " %s", g == 0 ? "" : "--set validation.gamma=1");
    const double price = log(n) + 2 * gammas[g] * log(6);
    ASSERT_CLOSE(test_number("out", "sweep.0.metrics.validation.ebic"), 2 * with_edge + 4 * price,
                 1e-7);
    ASSERT_CLOSE(test_number("out", "sweep.1.metrics.validation.ebic"), 2 * without + 3 * price,
                 1e-7);
    cr_assert(test_number("out", "sweep.1.metrics.validation.nonzero") == 3);
    cr_assert(test_number("out", "model.nonzero") == 4 &&
              test_number("out", "objective.l1") == 0.5);
  }
}

Test(ebic, refuses_what_it_cannot_rank) {
  write_network();
  MUST_FAIL(2, "drop the folds", RUN " --set validation.folds=2");
  MUST_FAIL(2, "set objective.l2: 0", RUN " --set objective.l2=1");
  MUST_FAIL(2, "by ebic", RUN " --set validation.metric=bic");
  MUST_FAIL(2, "sampling weights", RUN " --set data.weight_type=sampling");
}
