// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/support/oracle_fixture.h"
#include "tests/support/runs.h"

#include <math.h>
#include <sfit/sfit.h>

static const test_structure subset = {.name = "subset", .task = SFIT_TASK_SUBSET, .max_items = 8};

// The suite chooses half of the items.
Test(subset, conforms) {
  test_conformance(subset);
}

static double log_choose(double n, double k) {
  return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);
}

Test(subset, agrees_with_a_sum_over_bit_masks_for_every_size) {
  enum { N = 7 };
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, subset));
  sfit_random random = sfit_random_start(3, 0);
  for (size_t k = 0; k <= N; k++) {
    sfit_example example = test_oracle_example(&fixture, N);
    example.chosen = k;
    for (size_t i = 0; i < N; i++) {
      *test_oracle_score(&example, 0, i, 0) = 8 * sfit_random_uniform(&random) - 4;
    }
    double z = 0;
    double with[N] = {0};
    for (unsigned mask = 0; mask < 1U << N; mask++) {
      double term = (size_t)__builtin_popcount(mask) == k;
      for (size_t i = 0; i < N; i++) {
        term *= mask >> i & 1U ? exp(*test_oracle_score(&example, 0, i, 0)) : 1;
      }
      z += term;
      for (size_t i = 0; i < N; i++) {
        with[i] += mask >> i & 1U ? term : 0;
      }
    }
    ASSERT_CLOSE(test_oracle_log_z(&fixture, &example), log(z), 1e-12);
    for (size_t i = 0; i < N; i++) {
      ASSERT_CLOSE(example.marginals[0][i * example.strides[0]], with[i] / z, 1e-12);
    }
    int32_t outputs[40][N];
    size_t found = 0;
    ASSERT_OK(sfit_oracle_top_k(fixture.oracle, &fixture.work, &example, 40, outputs[0], &found));
    cr_assert_eq(found, (size_t)lround(exp(log_choose(N, (double)k))));
  }
  test_oracle_close(&fixture);
}

// With a of 1,000 candidates `gap` above the rest, the number of those chosen is Fisher's
// noncentral hypergeometric variable, whose mean and variance are short sums.
Test(subset, takes_100_of_1000_at_any_scale) {
  enum { N = 1000, K = 100, A = 300 };
  static const double cases[][2] = {{0, 0}, {50, 1.5}, {-900, -4}, {1e6, 40}, {0, -2000}};
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, subset));
  for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
    const double level = cases[c][0];
    const double gap = cases[c][1];
    double terms[K + 1];
    double top = -INFINITY;
    for (int j = 0; j <= K; j++) {
      terms[j] = log_choose(A, j) + log_choose(N - A, K - j) + j * gap;
      top = fmax(top, terms[j]);
    }
    double moments[3] = {0};
    for (int j = 0; j <= K; j++) {
      for (int power = 0; power < 3; power++) {
        moments[power] += exp(terms[j] - top) * pow(j, power);
      }
    }
    const double mean = moments[1] / moments[0];
    sfit_example example = test_oracle_example(&fixture, N);
    example.chosen = K;
    for (size_t i = 0; i < N; i++) {
      *test_oracle_score(&example, 0, i, 0) = level + (i < A ? gap : 0);
      *(double *)&example.directions[0][i * example.strides[0]] = 2000 + (i < A);
    }
    const double log_z = K * level + top + log(moments[0]);
    cr_assert(fabs(test_oracle_log_z(&fixture, &example) - log_z) <= 1e-12 * fabs(log_z));
    ASSERT_CLOSE(example.marginals[0][0], mean / A, 1e-10);
    example.marginals[0][0] = 0;
    ASSERT_OK(sfit_oracle_covariance_product(fixture.oracle, &fixture.work,
                                             &(sfit_example *){&example}, 1));
    ASSERT_CLOSE(example.marginals[0][0], (moments[2] / moments[0] - mean * mean) / A, 1e-10);
  }
  test_oracle_close(&fixture);
}

Test(subset, takes_each_number_chosen_from_a_batch_of_your_own_scores) {
  sfit_experiment *experiment = NULL;
  sfit_space *space = NULL;
  ASSERT_OK(
      sfit_experiment_create(test_write("e.yaml", "structure: subset"), &experiment, &test_error));
  ASSERT_OK(sfit_space_create(experiment, SFIT_TASK_SUBSET, NULL, 0, 0, &space, &test_error));
  sfit_score_batch batch = {.size = sizeof batch,
                            .precision = SFIT_DOUBLE,
                            .count = 2,
                            .items = 6,
                            .scores = (const void *[]){NULL}};
  double log_z[2];
  ASSERT_FAILS(sfit_batch_log_partition(space, &batch, log_z, NULL, &test_error), SFIT_INVALID,
               "needs its number chosen");
  batch.chosen = (const int64_t[]){2, -1};
  ASSERT_FAILS(sfit_batch_log_partition(space, &batch, log_z, NULL, &test_error), SFIT_INVALID,
               "give 0 to 6");
  batch.chosen = (const int64_t[]){2, 5};
  ASSERT_OK(sfit_batch_log_partition(space, &batch, log_z, NULL, &test_error));
  ASSERT_CLOSE(log_z[0], log(15), 1e-14);
  ASSERT_CLOSE(log_z[1], log(6), 1e-14);
  sfit_space_free(space);
  sfit_experiment_free(experiment);
}

// In each set of 3, one is exposed and 2 are chosen. The exposed one is then left out with the
// probability 1 / (1 + 2 exp w), here 1 in 4: w = log 1.5, with the variance 1 / (4 p (1 - p)).
Test(subset, fits_matched_sets_and_counts_those_that_tell_nothing) {
  test_write("d.csv", "set,case,x\n1,1,1\n1,1,0\n1,0,0\n2,1,1\n2,0,0\n2,1,0\n3,1,1\n3,1,0\n3,0,0\n"
                      "4,0,1\n4,1,0\n4,1,0\n5,0,1\n5,0,0\n6,1,1\n6,1,0\n");
  test_write("e.yaml", "data: {train: d.csv, group: set, chosen: case}\nstructure: subset\n");
  static const char *const settings[] = {"", "--set 'structure={type: enumerate, of: subset}'"};
  for (size_t s = 0; s < 2; s++) {
    ASSERT_HOLDS(MUST_RUN("sfit run e.yaml --output out %s", settings[s]).out,
                 "6 sets, 16 candidates; left out: 2 sets with none or all chosen");
    const double loss = -log(0.25) - 3 * log(0.375);
    ASSERT_CLOSE(test_number("out", "fit.loss"), loss, 1e-9);
    ASSERT_CLOSE(test_number("out", "fit.bic"), 2 * loss + log(4), 1e-8);
    ASSERT_CLOSE(strtod(MUST_RUN("cut -f4 out/weights.tsv | tail -1").out, NULL), sqrt(4.0 / 3),
                 1e-5);
  }
  ASSERT_HOLDS(MUST_RUN("sfit predict out/model.sfit d.csv --marginals | head -2").out,
               "1,1,1,1,0.75\n");
  const test_result unsized =
      MUST_RUN("printf 'set,x\\n1,0\\n1,1\\n' | sfit predict out/model.sfit - --marginals");
  ASSERT_HOLDS(unsized.out, "1,0,0,0.4\n1,1,1,0.6\n");
  ASSERT_HOLDS(unsized.err, "predicted with one");
  ASSERT_HOLDS(
      test_shell("printf 'set,case,x\\n1,1,0\\n1,,1\\n' | sfit predict out/model.sfit -").err,
      ":3: group '1' does not say whether");
  MUST_FAIL(2, "a set with none or all chosen",
            "sed '/^[1-4]/d' d.csv > kept.csv; sfit run e.yaml --set data.train=kept.csv");
  ASSERT_HOLDS(test_shell("sfit run e.yaml --set structure=enumerate").err,
               "use structure: subset");
}
