// SPDX-License-Identifier: GPL-3.0-or-later
// Regression tables from `sfit run`: references, tests, expressions and nested models. Saturated
// models give the expected values in closed form.
#include "core/base/buffer.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "tests/support/runs.h"

#define LOGIT "data: {train: d.csv, label: y, weight: n}\nstructure: independent\n"

// Levels and labels come in an order that is not the sorted one, and 10 is before 9 as text.
static const char counts[] = "g,y,n\n10,yes,30\n10,no,10\n9,yes,12\n9,no,48\n";

static test_result run(const char *config, const char *csv, const char *flags) {
  test_write("e.yaml", config);
  test_write("d.csv", csv);
  return MUST_RUN("sfit run e.yaml --threads 1 --output out %s", flags);
}

enum { WEIGHT = 2, STD_ERROR, Z, P, LOW, HIGH, ODDS, ODDS_LOW };

// From the row of weights.tsv that starts so; NAN for an empty field.
static double field(const char *start, size_t column) {
  const char *at = strstr(test_read(test_path("out/weights.tsv")), test_format("\n%s\t", start));
  cr_assert_not_null(at, "no row for %s", start);
  for (size_t i = 0; i < column; i++) {
    at = strchr(at + 1, '\t');
    cr_assert_not_null(at);
  }
  return at[1] == '\t' || at[1] == '\n' ? NAN : strtod(at + 1, NULL);
}

static double cell_loss(double yes, double no) {
  return -yes * log(yes / (yes + no)) - no * log(no / (yes + no));
}

Test(regression, a_two_by_two_table_gives_its_log_odds_ratio) {
  const test_result result =
      run(LOGIT "features: {categorical: [g]}\nstandard_errors: true\n", counts, "");
  const double error = sqrt(1. / 30 + 1. / 10 + 1. / 12 + 1. / 48);
  cr_assert_eq(test_number("out", "model.parameters"), 2);
  ASSERT_CLOSE(field("g=10\tyes", WEIGHT), log(12), 1e-6);
  ASSERT_CLOSE(field("g=10\tyes", STD_ERROR), error, 1e-6);
  ASSERT_CLOSE(field("g=10\tyes", HIGH), log(12) + 1.959964 * error, 1e-6);
  ASSERT_CLOSE(field("g=10\tyes", ODDS), 12, 1e-6);
  ASSERT_CLOSE(field("g=10\tyes", ODDS_LOW), 12 * exp(-1.959964 * error), 1e-5);
  ASSERT_CLOSE(field("(bias)\tyes", WEIGHT), log(0.25), 1e-6);
  ASSERT_CLOSE(test_number("out", "fit.constants_loss"), cell_loss(42, 58), 1e-9);
  ASSERT_CLOSE(test_number("out", "fit.mcfadden_r2"),
               1 - (cell_loss(30, 10) + cell_loss(12, 48)) / cell_loss(42, 58), 1e-8);
  ASSERT_HOLDS(result.out, "reference label 'no'; base g=9");
  ASSERT_HOLDS(result.out, "classical standard errors; the examples' weights count as frequencies");
  ASSERT_HOLDS(test_read(test_path("out/coefficients.md")), "| g=10 | yes | 2.48491 |");
  ASSERT_HOLDS(test_read(test_path("out/coefficients.tex")), "g=10 & yes & 2.48491 &");

  test_write("new.csv", "g\n9\n");
  const test_result predicted = MUST_RUN("sfit predict out/model.sfit new.csv --marginals");
  ASSERT_HOLDS(predicted.out, "9,no,0.8");
  cr_assert_str_eq(predicted.err, "");
}

Test(regression, references_can_be_named_and_must_exist) {
  run(LOGIT "features: {reference: yes, categorical: [{column: g, base: 10}]}\n"
            "standard_errors: classical\n",
      counts, "--set data.test_fraction=0");
  ASSERT_CLOSE(field("g=9\tno", WEIGHT), log(12), 1e-6);
  ASSERT_CLOSE(field("(bias)\tno", WEIGHT), -log(3), 1e-6);
  MUST_FAIL(2, "no label is named 'Yess'", "sfit check e.yaml --set features.reference=Yess");
  MUST_FAIL(2, "no level '11'",
            "sfit check e.yaml --set 'features.categorical=[{column: g, base: 11}]'");
}

Test(regression, a_base_level_never_changes_what_the_model_can_fit) {
  const double saturated = cell_loss(30, 10) + cell_loss(12, 48);
  run(LOGIT "features: {categorical: [g], bias: false}\nobjective: {l2: 0}\n", counts, "");
  ASSERT_CLOSE(test_number("out", "fit.loss"), saturated, 1e-9);
  test_write("d.arff", "@relation r\n@attribute g {b,a}\n@attribute y {yes,no}\n@data\n"
                       "b,yes,{30}\nb,no,{10}\na,yes,{12}\na,no,{48}\n");
  test_write("e.yaml", "data: {train: d.arff}\nstructure: independent\nobjective: {l2: 0}\n");
  MUST_RUN("sfit run e.yaml --output out");
  ASSERT_CLOSE(field("g=b\tyes", WEIGHT), log(12), 1e-6);
  MUST_RUN("printf '?,yes\\n?,no\\n' >> d.arff; sfit run e.yaml --output out");
  ASSERT_CLOSE(test_number("out", "fit.loss"), saturated + 2 * log(2), 1e-9);
}

Test(regression, a_choice_has_base_levels_for_each_candidate) {
  sfit_buffer csv = {0};
  sfit_buffer_add_text(&csv, "set,mode,chosen,g,n\n");
  static const int sizes[] = {48, 12, 10, 30};
  for (int i = 0; i < 8; i++) {
    sfit_buffer_print(&csv, "%d,%s,%d,%c,%d\n", i / 2, i % 2 ? "car" : "bus", i / 2 % 2 == i % 2,
                      "ab"[i / 4], sizes[i / 2]);
  }
  const test_result result =
      run("data: {train: d.csv, group: set, candidate: mode, chosen: chosen, weight: n}\n"
          "features: {per_candidate: [g], categorical: [g]}\nstructure: enumerate\n",
          csv.bytes, "");
  cr_assert_null(strstr(result.err, "collinear"), "%s", result.err);
  ASSERT_CLOSE(field("g=b:car", WEIGHT), log(12), 1e-6);
  sfit_buffer_free(&csv);
}

Test(regression, starting_weights_keep_their_meaning_under_other_references) {
  const char *config = LOGIT "features: {categorical: [g]}\n";
  run(config, "g,y,n\n=a,+y,3\n=a,'n,1\n'=b,+y,2\n'=b,'n,5\n'=b,@m,1\n=a,@m,2\n", "");
  const double loss = test_number("out", "fit.loss");
  ASSERT_HOLDS(test_read(test_path("out/weights.tsv")), "\t'+y\t");
  static const char *const starts[] = {"out/weights.tsv", "out/model.sfit", "a/weights.tsv"};
  for (size_t i = 0; i < SFIT_COUNT_OF(starts); i++) {
    const char *folder = i < 2 ? "a" : "b";
    const test_result result =
        MUST_RUN("sfit run e.yaml --output %s --set init=%s --set objective.l2=0 %s "
                 "--set optimizer.max_iterations=0",
                 folder, starts[i], i < 2 ? "" : "--set features.reference=+y");
    cr_assert_eq(test_number(folder, "model.parameters"), 4);
    ASSERT_CLOSE(test_number(folder, "fit.loss"), loss, 1e-12);
    cr_assert_null(strstr(result.err, "left out"), "%s", result.err);
  }
}

Test(regression, a_penalty_or_an_unfinished_fit_gives_no_p_values) {
  const char *config = LOGIT "features: {categorical: [g]}\nstandard_errors: classical\n";
  const test_result result = run(config, counts, "--set objective.l2=1");
  cr_assert(field("g=10", STD_ERROR) > 0 && isnan(field("g=10", P)) && isnan(field("g=10", LOW)));
  ASSERT_HOLDS(result.out, "posterior standard deviations");
  cr_assert_null(strchr(result.out, '*'));
  ASSERT_HOLDS(run(config, counts, "--set optimizer.max_iterations=0").out, "short of the optimum");
  cr_assert(isnan(field("g=10", P)));
}

Test(regression, sampling_weights_and_clusters_choose_their_errors) {
  const char *csv = "y,n,town\n1,2.5,a\n0,1.5,a\n1,0.5,b\n0,3.5,c\n";
  run(LOGIT "features: {columns: []}\nstandard_errors: auto\n", csv, "");
  // p = 3/8, so H = 8 p (1 - p), and the examples' weighted gradients are w (p - y).
  const double h = 15. / 8;
  const double g[] = {-2.5 * 5 / 8, 1.5 * 3 / 8, -0.5 * 5 / 8, 3.5 * 3 / 8};
  const double last_two = g[2] * g[2] + g[3] * g[3];
  ASSERT_CLOSE(field("(bias)", STD_ERROR), sqrt((g[0] * g[0] + g[1] * g[1] + last_two) * 4 / 3) / h,
               1e-6);
  cr_assert(json_is_null(test_result_at("out", "fit.aic")));
  MUST_FAIL(2, "data.weight_type", "sfit check e.yaml --set standard_errors=classical");
  MUST_RUN("sfit run e.yaml --output out --set data.weight_type=frequency");
  ASSERT_CLOSE(field("(bias)", STD_ERROR), sqrt(1 / h), 1e-6);
  MUST_RUN("sfit run e.yaml --output out --set data.cluster=town");
  const double error = sqrt(((g[0] + g[1]) * (g[0] + g[1]) + last_two) * 3 / 2) / h;
  const double t = log(5. / 3) / error;
  ASSERT_CLOSE(field("(bias)", STD_ERROR), error, 1e-6);
  ASSERT_CLOSE(field("(bias)", P), 1 - t / sqrt(2 + t * t), 1e-6); // on 2 degrees of freedom
}

// Shifting the year changes neither the highest power's weight nor the other column's.
Test(regression, powers_of_a_year_are_not_collinear_but_a_sum_of_columns_is) {
  static const char *const kinds[] = {"classical", "robust"};
  double centred[2][2];
  for (int shift = 0; shift <= 2018; shift += 2018) {
    sfit_random random = {3};
    sfit_buffer csv = {0};
    sfit_buffer_add_text(&csv, "x,year,square,a,b,sum,y,n\n");
    for (int i = 0; i < 300; i++) {
      const int year = shift - 2 + (int)sfit_random_below(&random, 5);
      const size_t a = 1700000000 + sfit_random_below(&random, 30000000);
      const size_t b = sfit_random_below(&random, 60);
      const double x = sfit_random_uniform(&random);
      sfit_buffer_print(&csv, "%g,%d,%d,%zu,%zu,%zu,%d,1\n", x, year, year * year, a, b, a + b,
                        sfit_random_uniform(&random) < 0.3 + 0.4 * x);
    }
    for (size_t k = 0; k < 2; k++) {
      const test_result result =
          run(LOGIT, csv.bytes, test_format("--set standard_errors=%s", kinds[k]));
      ASSERT_HOLDS(result.err, ": 'a' for '1', 'b' for '1', 'sum' for '1';");
      if (shift == 0) {
        centred[k][0] = field("x", STD_ERROR);
        centred[k][1] = field("square", STD_ERROR);
      }
      ASSERT_CLOSE(field("x", STD_ERROR) / centred[k][0], 1, 1e-4);
      ASSERT_CLOSE(field("square", STD_ERROR) / centred[k][1], 1, 1e-4);
    }
    sfit_buffer_free(&csv);
  }
  const test_result listed = MUST_RUN("sfit inspect out/model.sfit");
  const char *strongest = strstr(listed.out, "strongest");
  cr_assert(strstr(strongest, "\nsquare ") && !strstr(strongest, "\nsum "), "%s", strongest);
}

// The row with the code is predicted with certainty, so the rest is a two-by-two table.
Test(regression, a_code_for_a_missing_value_does_not_make_its_column_collinear) {
  const double error = sqrt(1. / 30 + 1. / 10 + 1. / 12 + 1. / 48);
  const test_result result =
      run(LOGIT "standard_errors: true\n",
          "x,y,n\n1,yes,30\n1,no,10\n0,yes,12\n0,no,48\n999999999,yes,1\n", "");
  cr_assert_null(strstr(result.err, "collinear"), "%s", result.err);
  ASSERT_CLOSE(field("x\tyes", STD_ERROR), error, 1e-6);
  ASSERT_CLOSE(field("(bias)\tyes", STD_ERROR), sqrt(1. / 12 + 1. / 48), 1e-6);

  // A column that all candidates share is still not identified, whatever it holds.
  const test_result shared =
      run("data: {train: d.csv, group: set, chosen: y, weight: n}\nstructure: enumerate\n",
          "set,x,z,y,n\n1,1,3,1,30\n1,0,3,0,30\n2,1,2,0,10\n2,0,2,1,10\n3,1,999999999,1,1\n"
          "3,0,999999999,0,1\n",
          "");
  ASSERT_HOLDS(shared.err, "without a standard error: 'z';");
  ASSERT_CLOSE(field("x", STD_ERROR), sqrt(1. / 31 + 1. / 10), 1e-6);
}

// The rows are (0, 0), (1, 0), (0, 1), and the code in both columns. That last ties the weights, so
// that they are nearly b and -b, and has its own odds. The other three have the odds 1, 3 and 1
// / 3.
Test(regression, codes_in_the_same_rows_give_the_right_fit_or_a_refusal_with_their_line) {
  test_write("e.yaml", LOGIT "standard_errors: true\nthreads: 1\n");
  for (int digits = 7; digits <= 12; digits++) {
    for (int scaled = 0; scaled < 2; scaled++) {
      const double code = pow(10, digits) - 1;
      test_write("d.csv", test_format("x,z,y,n\n0,0,yes,8\n0,0,no,8\n1,0,yes,6\n1,0,no,2\n"
                                      "0,1,yes,2\n0,1,no,6\n%.0f,%.0f,yes,3\n%.0f,%.0f,no,3\n",
                                      code, code, code, code));
      const test_result result = test_shell(
          "sfit run e.yaml --output out --set features.standardize=%s", scaled ? "true" : "false");
      if (result.status != 0 && digits > 9) {
        ASSERT_HOLDS(result.err, "d.csv:8: '");
        ASSERT_HOLDS(result.err, test_format("' is %.0f in this example", code));
        continue;
      }
      cr_assert_eq(result.status, 0, "%d digits: %s", digits, result.err);
      ASSERT_CLOSE(test_number("out", "fit.loss"),
                   cell_loss(8, 8) + 2 * cell_loss(6, 2) + cell_loss(3, 3), 1e-9);
      ASSERT_CLOSE(field("x\tyes", WEIGHT), log(3), 1e-4);
      ASSERT_CLOSE(field("x\tyes", STD_ERROR), sqrt(1 / (16 * 0.75 * 0.25)), 1e-3);
    }
  }
}

// The code's row is fitted only by a weight below 0, which the other rows are against. So the
// weight is nearly 0, and that row nearly certain: no separation.
Test(regression, a_code_that_holds_its_weight_at_zero_is_no_separation) {
  run(LOGIT "objective: {l2: 0}\n",
      "x,y,n\n1,yes,30\n1,no,10\n0,yes,12\n0,no,48\n99999999999,no,1\n", "");
  ASSERT_CLOSE(test_number("out", "fit.loss"), cell_loss(42, 58), 1e-8);
}

Test(regression, columns_that_sum_to_one_are_collinear_with_ordinal_intercepts) {
  const test_result result = run("data: {train: d.csv, label: y, weight: n}\nstructure: ordinal\n",
                                 "a,b,y,n\n1,0,2,30\n1,0,1,10\n0,1,2,12\n0,1,1,48\n", "");
  ASSERT_HOLDS(result.err, "collinear, so not identified");
  cr_assert_null(strstr(result.err, "by construction"), "%s", result.err);
}

Test(regression, a_large_mean_is_not_collinear_with_ordinal_intercepts) {
  run("data: {train: d.csv, label: y, weight: n}\nstructure: ordinal\n",
      "x,y,n\n10000001,2,30\n10000001,1,10\n10000000,2,12\n10000000,1,48\n", "");
  ASSERT_CLOSE(field("x", STD_ERROR), sqrt(1. / 30 + 1. / 10 + 1. / 12 + 1. / 48), 1e-5);
}

Test(regression, an_expression_has_the_delta_method_s_error) {
  const test_result result =
      run(LOGIT "features: {categorical: [g]}\nstandard_errors: classical\n"
                "estimates: {share: '1 / (1 + exp(-`(bias)` - `g=10:yes`))'}\n",
          counts, "");
  ASSERT_CLOSE(test_number("out", "estimates.share.value"), 0.75, 1e-6);
  ASSERT_CLOSE(test_number("out", "estimates.share.std_error"), sqrt(0.75 * 0.25 / 40), 1e-6);
  ASSERT_HOLDS(result.out, "0.750000");
  MUST_FAIL(2, "no weight is named 'g=9'", "sfit check e.yaml --set 'estimates={a: 2*`g=9`}'");
}

Test(regression, nested_models_are_tested_by_their_likelihood_ratio_or_by_wald) {
  run(LOGIT "features: {categorical: [g]}\nstandard_errors: auto\n", counts, "");
  const char *small = "sfit run e.yaml --output small --set features.categorical=[] "
                      "--set features.ignore=[g]";
  MUST_RUN("%s", small);
  const double ratio = 2 * (cell_loss(42, 58) - cell_loss(30, 10) - cell_loss(12, 48));
  ASSERT_HOLDS(
      MUST_RUN("sfit compare small out").out,
      test_format("chi-squared %.4f on 1 degree of freedom, p %.4g", ratio, erfc(sqrt(ratio / 2))));
  MUST_FAIL(2, "neither has more", "sfit compare out out");

  const char *sampling = "--set data.weight_type=sampling";
  MUST_RUN("%s %s && sfit run e.yaml --output out %s", small, sampling, sampling);
  const char *wald = MUST_RUN("sfit compare out small").out;
  ASSERT_HOLDS(wald, "Wald");
  ASSERT_HOLDS(wald, test_format("chi-squared %.4f", pow(field("g=10", Z), 2)));

  MUST_RUN("echo 9,no,1 >> d.csv; %s", small);
  MUST_FAIL(2, "different examples", "sfit compare small out");
}

// With each level's rows in clusters of their own, the levels' log odds b are independent, and
// Wald's statistic for their being equal is the sum of (b - their weighted mean)^2 / variance.
Test(regression, clusters_give_an_f_test_of_several_weights) {
  static const double yes[] = {1, 3, 6};
  const char *csv = "g,y,n,town\n";
  double sums[3] = {0}; // of 1, b and b^2, each over the variance
  for (int g = 0; g < 3; g++) {
    csv = test_format("%s%d,1,%g,a%d\n%d,0,2,b%d\n", csv, g, yes[g], g, g, g);
    const double b = log(yes[g] / 2);
    const double variance = 2 * 6. / 5; // each of its two clusters moves b by 1
    sums[0] += 1 / variance;
    sums[1] += b / variance;
    sums[2] += b * b / variance;
  }
  run(LOGIT "features: {categorical: [g]}\nstandard_errors: auto\n", csv,
      "--set data.cluster=town");
  MUST_RUN("sfit run e.yaml --output small --set data.cluster=town --set features.categorical=[] "
           "--set features.ignore=[g]");
  const double f = (sums[2] - sums[1] * sums[1] / sums[0]) / 2;
  ASSERT_HOLDS(
      MUST_RUN("sfit compare small out").out,
      test_format("F %.4f on 2 and 5 degrees of freedom, p %.4g", f, pow(1 + 0.4 * f, -2.5)));
}

Test(regression, references_hold_in_a_sweep_and_in_other_formats) {
  const char *csv = "g,y,n\n";
  for (int i = 0; i < 60; i++) {
    csv = test_format("%s%c,%d,1\n", csv, "ab"[i % 2], i % 5 < 2);
  }
  run(LOGIT "features: {categorical: [g]}\nsweep: {objective.l2: [0, 1]}\nvalidation: {folds: 2}\n",
      csv, "");
  for (int rank = 0; rank < 2; rank++) {
    const json_t *entry = test_result_at("out", test_format("sweep.%d", rank));
    const bool plain =
        json_number_value(json_object_get(json_object_get(entry, "settings"), "objective.l2")) == 0;
    cr_assert_eq(json_number_value(json_object_get(entry, "parameters")), plain ? 2 : 6);
  }

  test_write("d.svm", "1 1:1\n2 1:1\n2 1:1\n1 1:0\n2 1:0\n");
  test_write("e.yaml", "data: {train: d.svm, format: libsvm}\nfeatures: {reference: 2}\n"
                       "structure: independent\nstandard_errors: auto\n");
  MUST_RUN("sfit run e.yaml --output out");
  ASSERT_CLOSE(field("1\t1", WEIGHT), -log(2), 1e-6);
}
