// SPDX-License-Identifier: GPL-3.0-or-later
// The conformance suite holds every operation to `log_probability`. Here that is held to the
// definition, and large examples to closed forms.
#include "core/loss/choices.h"
#include "tests/support/oracle_fixture.h"
#include "tests/support/runs.h"

static const test_structure ranking = {
    .name = "plackett_luce", .task = SFIT_TASK_RANKING, .max_items = 6};

Test(plackett_luce, conforms) {
  test_conformance(ranking);
}

enum { N = 6 };

// The loss, gradient and Hessian product of each choice in turn, as a softmax of its own.
static double by_definition(const sfit_example *example, const int32_t *places, double *gradient,
                            double *product) {
  const double *directions = example->directions[0];
  double loss = 0;
  for (size_t chosen = 0; chosen < N; chosen++) {
    double p[N];
    double z = 0;
    double mean = 0;
    for (size_t j = 0; places[chosen] != SFIT_UNKNOWN && j < N; j++) {
      const bool left = places[j] == SFIT_UNKNOWN || places[j] >= places[chosen];
      p[j] = left ? exp(example->scores[0][j] + (j != chosen ? example->cost : 0)) : 0;
      z += p[j];
      mean += p[j] * directions[j];
    }
    for (size_t j = 0; places[chosen] != SFIT_UNKNOWN && j < N; j++) {
      loss -= j == chosen ? log(p[j] / z) : 0;
      gradient[j] += p[j] / z - (j == chosen);
      product[j] += p[j] / z * (directions[j] - mean / z);
    }
  }
  return loss;
}

Test(plackett_luce, is_a_sum_of_choices_for_any_top_few_and_cost) {
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, ranking));
  sfit_random random = sfit_random_start(5, 0);
  for (int32_t trial = 0; trial < 2 * (N + 1); trial++) {
    sfit_example example = test_oracle_example(&fixture, N);
    example.cost = trial % 2 * 0.7;
    int32_t places[N];
    for (int32_t i = 0; i < N; i++) {
      *test_oracle_score(&example, 0, (size_t)i, 0) = 8 * sfit_random_uniform(&random) - 4;
      ((double *)example.directions[0])[i] = sfit_random_uniform(&random);
      places[i] = (5 * i + trial) % N < trial / 2 ? (5 * i + trial) % N : SFIT_UNKNOWN;
    }
    double gradient[N] = {0};
    double product[N] = {0};
    double loss = 0;
    const sfit_loss_batch batch = {fixture.oracle,
                                   &fixture.work,
                                   &(sfit_example *){&example},
                                   &(const int32_t *){places},
                                   1,
                                   NULL};
    ASSERT_OK(sfit_plackett_luce_loss.evaluate(&batch, &loss));
    ASSERT_CLOSE(loss, by_definition(&example, places, gradient, product), 1e-13);
    for (size_t i = 0; i < N; i++) {
      ASSERT_CLOSE(example.marginals[0][i], gradient[i], 1e-13);
    }
    ASSERT_OK(sfit_plackett_luce_loss.hessian_product(&batch));
    for (size_t i = 0; i < N; i++) {
      ASSERT_CLOSE(example.marginals[0][i], gradient[i] + product[i], 1e-13);
    }
  }
  test_oracle_close(&fixture);
}

// With two kinds of candidate, the chance of each number left of each kind is a short recurrence.
Test(plackett_luce, has_exact_marginals_and_entropy_for_200_candidates) {
  enum { A = 60, B = 140, ALL = A + B };
  static const double gaps[] = {0, 2.5, 30};
  static double found[ALL][ALL];
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, ranking));
  for (size_t g = 0; g < sizeof gaps / sizeof *gaps; g++) {
    const sfit_example example = test_oracle_example(&fixture, ALL);
    for (size_t i = 0; i < ALL; i++) {
      *test_oracle_score(&example, 0, i, 0) = i < A ? 900 + gaps[g] : 900;
    }
    double entropy = 0;
    ASSERT_OK(sfit_oracle_marginals(fixture.oracle, &fixture.work, &example, found[0]));
    ASSERT_OK(sfit_oracle_entropy(fixture.oracle, &fixture.work, &example, &entropy));
    double left[A + 1] = {[A] = 1}; // by the number of the first kind
    double wanted = 0;
    for (size_t place = 0; place < ALL; place++) {
      double first_kind = 0;
      for (size_t a = 0; a <= A && a <= ALL - place; a++) {
        const double rate = (double)a * exp(gaps[g]);
        const double total = rate + (double)(ALL - place - a);
        const double moved = left[a] * rate / total;
        wanted += left[a] * log(total) - moved * gaps[g];
        first_kind += moved;
        left[a] -= moved;
        left[a - (a > 0)] += moved;
      }
      ASSERT_CLOSE(found[0][place], first_kind / A, 1e-12);
      ASSERT_CLOSE(found[ALL - 1][place], (1 - first_kind) / B, 1e-12);
    }
    ASSERT_CLOSE(entropy, wanted, 1e-12);
  }
  test_oracle_close(&fixture);
}

// Up to 12 candidates are summed over, as the conformance suite checks, and more are integrated. A
// 13th that is sure to be last changes nothing for the others.
Test(plackett_luce, integrates_to_what_it_sums_for_12_candidates) {
  enum { FEW = 12, MORE = FEW + 1 };
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, ranking));
  sfit_random random = sfit_random_start(6, 0);
  for (int spread = 1; spread <= 1000; spread *= 10) {
    const sfit_example few = test_oracle_example(&fixture, FEW);
    const sfit_example more = test_oracle_example(&fixture, MORE);
    for (size_t i = 0; i < FEW; i++) {
      *test_oracle_score(&few, 0, i, 0) = *test_oracle_score(&more, 0, i, 0) =
          spread * sfit_random_uniform(&random);
    }
    *test_oracle_score(&more, 0, FEW, 0) = -100;
    double summed[FEW * FEW + 1]; // the entropy, and then the marginals
    double integrated[MORE * MORE + 1];
    ASSERT_OK(sfit_oracle_marginals(fixture.oracle, &fixture.work, &few, summed + 1));
    ASSERT_OK(sfit_oracle_marginals(fixture.oracle, &fixture.work, &more, integrated + 1));
    ASSERT_OK(sfit_oracle_entropy(fixture.oracle, &fixture.work, &few, summed));
    ASSERT_OK(sfit_oracle_entropy(fixture.oracle, &fixture.work, &more, integrated));
    ASSERT_CLOSE(integrated[0], summed[0], 1e-12);
    for (size_t cell = 0; cell < (size_t)FEW * FEW; cell++) {
      ASSERT_CLOSE(integrated[1 + cell / FEW * MORE + cell % FEW], summed[1 + cell], 1e-12);
    }
  }
  test_oracle_close(&fixture);
}

Test(plackett_luce, refuses_to_condition_on_a_later_place_alone) {
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, ranking));
  sfit_example example = test_oracle_example(&fixture, 3);
  example.allowed =
      sfit_oracle_clamp(&fixture.work, &example, (int32_t[]){SFIT_UNKNOWN, 1, SFIT_UNKNOWN});
  cr_assert_eq(sfit_oracle_argmax(fixture.oracle, &fixture.work, &example, (int32_t[3]){0}),
               SFIT_INVALID);
  ASSERT_HOLDS(fixture.work.error.message, "without a gap");
  test_oracle_close(&fixture);
}

#define RUN "sfit run e.yaml --threads 1"

static void write_ranks(const char *a, const char *b, const char *c) {
  test_write("d.csv", test_format("set,x,rank\n1,0,%s\n1,1,%s\n1,2,%s\n2,0,3\n2,1,1\n2,2,2\n"
                                  "3,0,\n3,1,NA\n3,2,1\n",
                                  a, b, c));
  test_write("e.yaml", "data: {train: d.csv, test: d.csv, group: set, rank: rank}\n"
                       "structure: plackett_luce\n");
}

// The slope is positive, so every prediction is 3, 2, 1.
Test(plackett_luce, scores_the_pairs_whose_order_is_known) {
  write_ranks("2", "", "1");
  ASSERT_HOLDS(MUST_RUN(RUN " --output r").out, "the minimum is near"); // the loss stays convex
  ASSERT_CLOSE(test_number("r", "metrics.test.kendall_tau"), (1. / 3 + 1. / 3 + 1) / 3, 1e-14);
  ASSERT_CLOSE(test_number("r", "metrics.test.first_accuracy"), 2. / 3, 1e-14);
  ASSERT_CLOSE(test_number("r", "fit.null_loss"), log(6 * 6 * 3), 1e-14);
  ASSERT_HOLDS(MUST_RUN("sfit predict r/model.sfit d.csv --keep-known").out, "1,1,,3\n");
  MUST_RUN(RUN " --set features.combinations=seen --set objective.cost=1");
}

Test(plackett_luce, refuses_ties_and_gaps_with_their_lines) {
  static const char *const cases[][4] = {
      {"1", "2", "2", "d.csv:4: group '1' has the rank 2 on line 3"},
      {"1", "3", "", "d.csv:3: group '1' has the rank 3 but no rank 2"},
      {"9", "1", "2", "d.csv:2: group '1' has the rank 9 but no rank 3"},
      {"0", "1", "2", "'0' in column 'rank' is no rank"},
      {"1", "2.5", "2.5", "'2.5' in column 'rank' is no rank"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    write_ranks(cases[i][0], cases[i][1], cases[i][2]);
    MUST_FAIL(2, cases[i][3], RUN);
  }
}

Test(plackett_luce, is_what_new_writes_for_a_rank_column) {
  MUST_RUN("sfit new " SFIT_SOURCE_DIR "/configs/races/races.csv > e.yaml");
  ASSERT_HOLDS(test_read(test_path("e.yaml")), "structure: plackett_luce");
}
