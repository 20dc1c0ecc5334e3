// SPDX-License-Identifier: GPL-3.0-or-later
// Standard errors, separation, collinearity and data warnings, as a user of `sfit run` meets them.
#include "core/base/buffer.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "tests/support/support.h"

#include <jansson.h>

#define LOGIT "data: {train: d.csv, label_set: [y]}\nstructure: independent\nobjective: {l2: 0}\n"
#define CHOICE                                                                                     \
  "data: {train: d.csv, group: set, chosen: chosen}\nfeatures: {bias: false}\n"                    \
  "structure: enumerate\n"
#define SOFTMAX "data: {train: d.csv, label: y}\nstructure: independent\nobjective: {l2: 0}\n"

static test_result run(const char *config, const char *csv, const char *flags) {
  test_write("e.yaml", config);
  test_write("d.csv", csv);
  return test_shell("sfit run e.yaml --threads 1 --output out %s", flags);
}

static test_result succeed(const char *config, const char *csv, const char *flags) {
  const test_result result = run(config, csv, flags);
  cr_assert_eq(result.status, 0, "%s", result.err);
  return result;
}

static void assert_fails(test_result result, int status, const char *words) {
  cr_assert_eq(result.status, status, "exit %d: %s", result.status, result.err);
  ASSERT_HOLDS(result.err, words);
}

enum { WEIGHT = 2, STD_ERROR, Z, P };

// From the first row of a TSV file that starts with `feature`; NAN for an empty field.
static double field(const char *file, const char *feature, size_t column) {
  const char *at = strstr(test_read(test_path(file)), test_format("\n%s\t", feature));
  cr_assert_not_null(at, "no row for %s", feature);
  for (size_t i = 0; i < column; i++) {
    at = strchr(at + 1, '\t');
    cr_assert_not_null(at);
  }
  return at[1] == '\t' || at[1] == '\n' ? NAN : strtod(at + 1, NULL);
}

static double estimate(const char *feature, size_t column) {
  return field("out/weights.tsv", feature, column);
}

static double fit_entry(const char *key) {
  json_t *results = json_load_file(test_path("out/results.json"), 0, NULL);
  const json_t *entry = json_object_get(json_object_get(results, "fit"), key);
  const double number = json_is_number(entry) ? json_number_value(entry) : NAN;
  json_decref(results);
  return number;
}

Test(estimates, a_choice_has_its_known_error_and_criteria) {
  const test_result result =
      succeed(CHOICE, "set,chosen,x\n1,0,1\n1,1,2\n1,0,3\n2,0,1.5\n2,1,3.5\n", "");
  ASSERT_CLOSE(estimate("x", WEIGHT), 0.6690135, 1e-5);
  ASSERT_CLOSE(estimate("x", STD_ERROR), 0.9139620, 1e-5);
  ASSERT_CLOSE(field("out/covariance.tsv", "x", 2), 0.9139620 * 0.9139620, 1e-5);
  ASSERT_CLOSE(fit_entry("null_loss"), log(6), 1e-12);
  ASSERT_CLOSE(fit_entry("aic"), 2 * 1.4755605 + 2, 1e-6);
  ASSERT_CLOSE(fit_entry("bic"), 2 * 1.4755605 + log(2), 1e-6);
  ASSERT_HOLDS(result.out, "0.73");   // z
  ASSERT_HOLDS(result.out, "0.4642"); // p
}

Test(estimates, collinear_weights_are_named_and_the_others_keep_their_errors) {
  // z varies only in two more sets, with one choice for it and one against: its variance is 2.
  // `same` does not vary within any set.
  const test_result result =
      succeed(CHOICE,
              "set,chosen,x,minus,z,same\n1,0,1,-1,0,.3\n1,1,2,-2,0,.3\n1,0,3,-3,0,.3\n"
              "2,0,1.5,-1.5,0,7\n2,1,3.5,-3.5,0,7\n3,1,0,0,1,1\n3,0,0,0,0,1\n4,0,0,0,1,2\n"
              "4,1,0,0,0,2\n",
              "");
  ASSERT_HOLDS(result.err, "collinear");
  ASSERT_HOLDS(result.err, "'x', 'minus', 'same';");
  ASSERT_HOLDS(result.out, "not identified");
  cr_assert(isnan(estimate("x", STD_ERROR)) && isnan(estimate("minus", P)));
  cr_assert(isnan(estimate("same", STD_ERROR)));
  ASSERT_CLOSE(estimate("z", STD_ERROR), sqrt(2), 1e-6);
  ASSERT_CLOSE(fit_entry("aic"), 2 * (1.4755605 + 2 * log(2)) + 2 * 2, 1e-6);
}

Test(estimates, what_a_chain_leaves_free_is_said_in_one_line_and_gets_no_error) {
  sfit_random random = {2};
  const char *csv = "s,x,y\n";
  for (int i = 0; i < 120; i++) {
    csv = test_format("%ss%d,%.3f,%c\n", csv, i / 3, sfit_random_uniform(&random),
                      "ab"[sfit_random_below(&random, 2)]);
  }
  const test_result result = succeed("data: {train: d.csv, label: y, group: s}\nstructure: chain\n",
                                     csv, "--set standard_errors=auto");
  ASSERT_HOLDS(result.err, "not identified, by construction");
  cr_assert_null(strstr(result.err, "collinear"));
  cr_assert(estimate("x", P) > 0 && isnan(estimate("[transition]", P)));
}

// ---- A logit with one feature and a constant, where all is 2 by 2 ----

enum { ROWS = 60, CLUSTERS = 7 };

typedef struct row {
  double x;
  int y;
  int copies;
} row;

static const char *generate(row *rows) {
  sfit_random random = sfit_random_start(1, 0);
  const char *csv = "x,y,copies,town\n";
  for (size_t i = 0; i < ROWS; i++) {
    rows[i].x = 40000 + (double)sfit_random_below(&random, 20000);
    rows[i].y = sfit_random_uniform(&random) < (rows[i].x - 38000) / 24000;
    rows[i].copies = (int)sfit_random_below(&random, 3);
    csv = test_format("%s%g,%d,%d,t%zu\n", csv, rows[i].x, rows[i].y, rows[i].copies, i % CLUSTERS);
  }
  return csv;
}

// The standard error of the slope (which = 0) or the constant (1), by the textbook's formulas.
static double textbook(const row *rows, const char *kind, double l2, size_t which) {
  const double slope = estimate("x", WEIGHT);
  const double constant = estimate("(bias)", WEIGHT);
  double xx = 2 * l2;
  double x1 = 0;
  double ones = 2 * l2;
  for (size_t i = 0; i < ROWS; i++) {
    const double p = 1 / (1 + exp(-slope * rows[i].x - constant));
    const double variance = rows[i].copies * p * (1 - p);
    xx += variance * rows[i].x * rows[i].x;
    x1 += variance * rows[i].x;
    ones += variance;
  }
  const double determinant = xx * ones - x1 * x1;
  const double inverse[2] = {(which == 0 ? ones : -x1) / determinant,
                             (which == 0 ? -x1 : xx) / determinant};
  double robust = 0;
  double clusters[CLUSTERS] = {0};
  for (size_t i = 0; i < ROWS; i++) {
    const double p = 1 / (1 + exp(-slope * rows[i].x - constant));
    const double influence = (p - rows[i].y) * (inverse[0] * rows[i].x + inverse[1]);
    for (int copy = 0; copy < rows[i].copies; copy++) {
      robust += influence * influence;
      clusters[i % CLUSTERS] += influence;
    }
  }
  double clustered = 0;
  for (size_t c = 0; c < CLUSTERS; c++) {
    clustered += clusters[c] * clusters[c];
  }
  if (strcmp(kind, "classical") == 0) {
    return sqrt(inverse[which]);
  }
  return sqrt(strcmp(kind, "robust") == 0 ? robust : clustered * CLUSTERS / (CLUSTERS - 1));
}

Test(estimates, errors_follow_the_textbook_with_weights_scaling_and_a_penalty) {
  static const char *const kinds[] = {"classical", "robust", "clustered"};
  static const char *const variants[] = {"objective.l2=0", "features.standardize=true",
                                         "objective.l2=0.25"};
  row rows[ROWS];
  const char *csv = generate(rows);
  for (size_t k = 0; k < SFIT_COUNT_OF(kinds); k++) {
    for (size_t v = 0; v < SFIT_COUNT_OF(variants); v++) {
      succeed(LOGIT, csv,
              test_format("--set data.weight=copies --set data.cluster=town --set %s "
                          "--set standard_errors=%s",
                          variants[v], kinds[k]));
      const double l2 = v == 2 ? 0.25 : 0;
      ASSERT_CLOSE(estimate("x", STD_ERROR) / textbook(rows, kinds[k], l2, 0), 1, 1e-5);
      ASSERT_CLOSE(estimate("(bias)", STD_ERROR) / textbook(rows, kinds[k], l2, 1), 1, 1e-5);
    }
  }
}

Test(estimates, errors_that_cannot_be_had_are_refused) {
  const char *csv = "x,y,town\n0,1,a\n0,0,a\n1,1,a\n1,0,a\n";
  const char *config = LOGIT "features: {columns: [x]}\nstandard_errors: classical\n";
  assert_fails(run(config, csv, "--set objective.l1=1"), 2, "objective.l1");
  assert_fails(run(config, csv, "--set standard_errors=clustered"), 2, "data.cluster");
  assert_fails(run(config, csv, "--set standard_errors=clustered --set data.cluster=town"), 2,
               "one cluster");
  assert_fails(run("data: {train: d.csv, label_set: [x, y]}\nfeatures: {columns: []}\n"
                   "structure: pairwise\nstandard_errors: classical\n",
                   csv, "--set objective.loss=pseudolikelihood"),
               2, "robust");
}

// ---- Separation ----

Test(separation, one_feature_is_named_and_a_penalty_cures_it) {
  const char *csv = "x,y\n0,1\n0,1\n2,0\n1,0\n";
  const char *const configs[] = {LOGIT, SOFTMAX};
  for (size_t i = 0; i < SFIT_COUNT_OF(configs); i++) {
    const test_result result = run(configs[i], csv, "");
    assert_fails(result, 1, "no finite optimum");
    ASSERT_HOLDS(result.err, "'x'");
    succeed(configs[i], csv, "--set objective.l2=0.01");
  }
}

Test(separation, a_combination_is_found_however_far_the_optimizer_went) {
  // a + b is above 5 for y = 1 and below it for y = 0. In the second file both occur at 5.
  const char *complete = "a,b,y\n1,5,1\n5,1,1\n3,3,1\n0,4,0\n4,0,0\n2,2,0\n1,1,0\n";
  const char *quasi = test_format("%s2,3,1\n2,3,0\n2,3,0\n4,1,1\n4,1,0\n", complete);
  static const char *const flags[] = {"", "--set optimizer.max_iterations=2",
                                      "--set optimizer=newton", "--set features.standardize=true",
                                      "--set optimizer.tolerance=1e-15"};
  for (size_t i = 0; i < SFIT_COUNT_OF(flags); i++) {
    for (size_t form = 0; form < 4; form++) {
      const test_result result =
          run(form < 2 ? LOGIT : SOFTMAX, form % 2 ? quasi : complete, flags[i]);
      assert_fails(result, 1, "no finite optimum");
      cr_assert(strstr(result.err, "'a'") || strstr(result.err, "'b'"), "%s", result.err);
    }
  }
}

Test(separation, a_spared_bias_of_a_label_that_never_occurs_has_no_optimum) {
  const char *csv = "x,y\n1,0\n2,0\n-1,0\n";
  assert_fails(run(LOGIT, csv, "--set 'objective={l2: 1, penalize_bias: false}'"), 1,
               "objective.penalize_bias");
  succeed(LOGIT, csv, "--set objective.l2=1");
}

Test(separation, near_misses_and_odd_scales_raise_no_alarm) {
  static const char *const files[] = {
      "x,y\n0,1\n1.001,1\n1,0\n2,0\n",                         // the classes barely overlap
      "x,y\n1,1\n2,1\n-1,1\n-2,0\n1,0\n-1,0\n1e5,1\n",         // an outlier, well predicted
      "x,y\n1e-9,1\n3e-9,1\n2e-9,0\n0,0\n",                    // tiny
      "x,y\n1991,1\n1993,1\n1992,0\n1990,0\n1994,0\n1995,1\n", // nearly a constant
  };
  for (size_t i = 0; i < SFIT_COUNT_OF(files); i++) {
    const test_result result = succeed(LOGIT, files[i], "--set standard_errors=classical");
    cr_assert(estimate("x", STD_ERROR) > 0, "%s%s", files[i], result.err);
  }
}

// born = year - age adds nothing to the model, so it changes neither the optimum nor the effort.
Test(collinearity, a_redundant_column_neither_slows_a_fit_nor_inflates_its_weights) {
  sfit_random random = {1};
  sfit_buffer csv = {0};
  sfit_buffer_print(&csv, "group,age,year,born,y\n");
  for (int i = 0; i < 2000; i++) {
    const size_t group = sfit_random_below(&random, 1 + sfit_random_below(&random, 5));
    const size_t age = 18 + sfit_random_below(&random, 60);
    const size_t year = 1990 + sfit_random_below(&random, 30);
    const size_t label = (age + 9 * group + sfit_random_below(&random, 60)) / 40;
    sfit_buffer_print(&csv, "g%zu,%zu,%zu,%zu,k%zu\n", group, age, year, year - age,
                      sfit_random_below(&random, 20) == 0 ? (size_t)i % 3 : label % 3);
  }
  const char *config = SOFTMAX "features: {categorical: [group]}\n";
  succeed(config, csv.bytes, "--set 'features.ignore=[born]' --set optimizer.tolerance=1e-12");
  const double optimum = fit_entry("objective");
  const double effort = fit_entry("evaluations");
  succeed(config, csv.bytes, "");
  ASSERT_CLOSE(fit_entry("objective"), optimum, 1e-7);
  // The evidence of convergence takes a product for each weight, and there are two more.
  cr_assert_leq(fit_entry("evaluations"), effort + 2);
  succeed(config, csv.bytes, "--set optimizer=newton");
  ASSERT_CLOSE(fit_entry("objective"), optimum, 1e-7);
  cr_assert_lt(fabs(estimate("group=g1", WEIGHT)), 100);
  sfit_buffer_free(&csv);
}

// ---- Warnings ----

Test(data_warnings, counters_and_constants_are_named_and_measurements_are_not) {
  const char *csv = "row,shuffled,gapped,same,age,y\n";
  for (int i = 0; i < 20; i++) {
    csv = test_format("%s%d,%d,%d,0.1,%d,%d\n", csv, i, 100 + i * 7 % 20, 10 * i + i % 3,
                      20 + i * i % 47, i % 3 == 0);
  }
  const test_result result = succeed(LOGIT, csv, "--set objective.l2=1");
  ASSERT_HOLDS(result.err, "columns 'row', 'shuffled', 'gapped' are like a row counter");
  ASSERT_HOLDS(result.err, "column 'same' is constant");
}

Test(data_warnings, shared_examples_are_counted_unless_they_recur_by_chance) {
  const char *flags = "--set objective.l2=1 --set data.test=t.csv --set features.standardize=true";
  test_write("t.csv", "y,x\n1,0.5\n0,0\n1,2.5\n0,9\n");
  ASSERT_HOLDS(succeed(LOGIT, "x,y\n0.5,1\n0,0\n2.5,0\n4,1\n", flags).err, "2 of 4 test examples");
  test_write("t.csv", "x,y\n0,1\n1,0\n");
  const test_result result = succeed(LOGIT, "x,y\n0,1\n0,1\n1,0\n1,0\n0,0\n", flags);
  cr_assert_null(strstr(result.err, "also in the training"), "%s", result.err);
}

// Two of three labels are 1, so the loss is log(27/4). The clusters' scores are 2/3 and -2/3, and
// the Hessian is 2/3: the variance is 2 * (8/9) / (4/9).
Test(estimates, rows_with_no_label_count_in_no_sample_size) {
  const test_result result =
      succeed(SOFTMAX, "y,c\n1,a\n1,a\n0,b\n?,c\n?,d\n",
              "--set data.unknown='\"?\"' --set data.cluster=c --set standard_errors=auto");
  ASSERT_CLOSE(fit_entry("bic"), 2 * log(27.0 / 4) + log(3), 1e-8);
  ASSERT_CLOSE(estimate("(bias)", STD_ERROR), 2, 1e-6);
  ASSERT_HOLDS(result.out, "from 2 clusters");
  cr_assert_null(strstr(result.out, "local minimum"));
}

Test(estimates, a_level_that_only_unlabelled_rows_have_is_no_base) {
  succeed(SOFTMAX, "y,g\n?,a\n1,b\n0,b\n1,c\n1,c\n0,c\n",
          "--set data.unknown='\"?\"' --set features.categorical=g --set standard_errors=auto");
  ASSERT_CLOSE(estimate("g=c", WEIGHT), log(2), 1e-6);
  ASSERT_CLOSE(estimate("g=c", STD_ERROR), sqrt(1 + 1 + 0.5 + 1), 1e-6);
}
