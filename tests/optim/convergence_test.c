// SPDX-License-Identifier: GPL-3.0-or-later
// Badly conditioned tables must reach an independent optimum, within the gap that the run states.
#include "core/base/buffer.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "tests/support/logit.h"
#include "tests/support/runs.h"

#include <stdio.h>

enum {
  SHIFTED = 1,
  SCALED = 2,
  CORRELATED = 4,
  SENTINELS = 8,
  CODES = 16,
  INDICATORS = 32,
  ALL = 7,
  MOST_CLASSES = 3
};

typedef struct table {
  size_t rows;
  size_t columns; // without the bias
  size_t classes;
  unsigned faults;
} table;

// About normal.
static double draw(sfit_random *random) {
  return 2 * (sfit_random_uniform(random) + sfit_random_uniform(random) +
              sfit_random_uniform(random) - 1.5);
}

static void fill_column(table t, sfit_random *random, const double *shared, real *column,
                        double *scores) {
  const double mean = t.faults & SHIFTED ? pow(10, 4 * sfit_random_uniform(random)) : 0;
  const double scale = t.faults & SCALED ? pow(10, 3 * sfit_random_uniform(random) - 2) : 1;
  const double loading = t.faults & CORRELATED ? 30 * draw(random) : 0;
  double effects[MOST_CLASSES];
  for (size_t k = 0; k < t.classes; k++) {
    effects[k] = 2 * draw(random) / sqrt((double)t.columns);
  }
  for (size_t i = 0; i < t.rows; i++) {
    const double own = draw(random);
    const double value = scale * (mean + loading * shared[i] + own);
    column[i * (t.columns + 1)] = t.faults & INDICATORS ? value > 0.8 : value;
    for (size_t k = 0; k < t.classes; k++) {
      scores[i * t.classes + k] += effects[k] * own;
    }
  }
}

static test_logit generate(table t, uint64_t seed) {
  sfit_random random = sfit_random_start(seed, t.columns);
  const size_t width = t.columns + 1;
  test_logit logit = {.rows = t.rows,
                      .columns = width,
                      .classes = t.classes,
                      .values = sfit_allocate(t.rows * width, sizeof(real)),
                      .labels = sfit_allocate(t.rows, sizeof(size_t))};
  double *shared = sfit_allocate(t.rows * (1 + t.classes), sizeof *shared);
  double *scores = shared + t.rows;
  for (size_t i = 0; i < t.rows * (1 + t.classes); i++) {
    shared[i] = draw(&random);
  }
  for (size_t j = 1; j < width; j++) {
    fill_column(t, &random, shared, logit.values + j, scores);
  }
  for (size_t i = 0; i < t.rows; i++, scores += t.classes) {
    logit.values[i * width] = 1;
    for (size_t k = 1; k < t.classes; k++) {
      logit.labels[i] = scores[k] > scores[logit.labels[i]] ? k : logit.labels[i];
    }
  }
  for (size_t j = 1; t.faults & SENTINELS && j <= 3; j++) {
    logit.values[sfit_random_below(&random, t.rows) * width + j] = j == 1 ? 999999999 : -999999;
  }
  for (size_t cell = 0; t.faults & CODES && cell < t.rows * width; cell++) {
    const bool missing = cell % width % 2 == 1 && sfit_random_uniform(&random) < 0.1;
    logit.values[cell] = missing ? 999999999 : logit.values[cell];
  }
  free(shared);
  return logit;
}

static void write_table(const test_logit *logit) {
  sfit_buffer text = {0};
  for (size_t j = 1; j < logit->columns; j++) {
    sfit_buffer_print(&text, "x%zu,", j);
  }
  sfit_buffer_add_text(&text, "y\n");
  for (size_t i = 0; i < logit->rows; i++) {
    for (size_t j = 1; j < logit->columns; j++) {
      sfit_buffer_print(&text, "%.17g,", (double)logit->values[i * logit->columns + j]);
    }
    sfit_buffer_print(&text, "c%zu\n", logit->labels[i]);
  }
  test_write("table.csv", sfit_buffer_text(&text));
  test_write("e.yaml", "{data: {train: table.csv, label: y}, structure: independent, threads: 1}");
  sfit_buffer_free(&text);
}

// A line is "x12 c0 weight", or has "(bias)" for column 0.
static real *read_weights(const test_logit *logit) {
  real *weights = sfit_allocate(logit->columns * logit->classes, sizeof *weights);
  for (const char *line = strchr(test_read(test_path("out/weights.tsv")), '\n'); line[1] != '\0';
       line = strchr(line + 1, '\n')) {
    char *rest = NULL;
    const size_t column = line[1] == 'x' ? strtoul(line + 2, NULL, 10) : 0;
    const size_t label = strtoul(strchr(line, '\t') + 2, &rest, 10);
    weights[column * logit->classes + label] = strtod(rest, NULL);
  }
  return weights;
}

// TEST_SEED picks other tables.
static void check(table t, double l1, double l2, const char *optimizer) {
  const char *seed = getenv("TEST_SEED") != NULL ? getenv("TEST_SEED") : "1";
  test_logit logit = generate(t, strtoull(seed, NULL, 10));
  logit.l1 = l1;
  logit.l2 = l2;
  write_table(&logit);
  MUST_RUN("sfit run e.yaml --quiet --output out --set objective.l1=%g --set objective.l2=%g "
           "--set optimizer=%s",
           l1, l2, optimizer);
  cr_assert(json_is_true(test_result_at("out", "fit.converged")));
  const double stated = test_number("out", "fit.gap");
  real *weights = read_weights(&logit);
  const double objective = (double)test_logit_objective(&logit, weights);
  const double gap = objective - (double)test_logit_minimum(logit, weights);
  const double unit = fmax(objective, 1);
  ASSERT_CLOSE(test_number("out", "fit.objective"), objective, 1e-7);
  cr_assert(stated <= ((t.columns + 1) * t.classes > 2000 ? 1e-4 : 1e-9) * unit);
  cr_assert(gap <= stated + 1e-8 * unit, "seed %s, %zu columns, l1 %g, l2 %g: %s says %g, not %g",
            seed, t.columns, l1, l2, test_text("out", "fit.evidence"), stated, gap);
  free(weights);
  free(logit.values);
  free(logit.labels);
}

static void check_penalties(table t) {
  check(t, 0, 1, "lbfgs");
  check(t, 1, 0, "lbfgs");
}

// Newton's steps are exact up to 50 weights.
Test(convergence, around_fifty_weights) {
  check_penalties((table){150, 24, 2, ALL});
  check_penalties((table){150, 16, 3, ALL});
  check((table){150, 24, 2, ALL}, 0, 1, "newton");
  check((table){150, 16, 3, ALL}, 0, 1, "newton");
}

// Whitening ends at 320 attributes, where merging starts.
Test(convergence, around_the_widest_table_that_is_whitened) {
  check_penalties((table){40, 319, 2, ALL});
  check_penalties((table){40, 320, 2, ALL});
  check((table){40, 330, 2, SHIFTED}, 0, 1, "bfgs2");
  check((table){30, 330, 3, CORRELATED}, 0.5, 0.5, "lbfgs");
}

// The default tolerance changes at 2,000 weights.
Test(convergence, around_two_thousand_weights) {
  check_penalties((table){24, 999, 2, SHIFTED | CORRELATED});
  check_penalties((table){24, 1000, 2, SHIFTED | CORRELATED});
}

// The factors come from a sample of 2,048 rows, and the whitening from one of 4,096.
Test(convergence, where_rows_are_sampled) {
  check_penalties((table){4500, 3, 2, ALL});
}

// Newton's method scales each weight by its own curvature, unless the attributes are collinear, as
// they are with fewer rows than columns.
Test(convergence, with_indicators_alone) {
  check((table){300, 20, 3, INDICATORS}, 0, 0.01, "newton");
  check((table){16, 20, 3, INDICATORS}, 0, 0.01, "newton");
}

Test(convergence, with_sentinels_in_several_columns) {
  check_penalties((table){200, 8, 3, SENTINELS});
  check((table){200, 8, 3, SENTINELS}, 0, 1, "newton");
  check((table){100, 8, 2, SENTINELS | SHIFTED}, 0, 1, "conjugate_pr");
}

Test(convergence, with_a_code_for_missing_values) {
  check_penalties((table){200, 6, 3, CODES});
}

// The codes tie two labels' weights in one column, whose rounding must not halt the other's.
Test(convergence, with_codes_in_two_columns) {
  check((table){44, 3, 3, CODES}, 0, 1, "lbfgs");
  check((table){68, 3, 3, CODES}, 0, 1, "lbfgs");
}

// Four kinds of row and four weights, so each kind gets its own odds at the minimum. The codes of x
// and z cancel there, along a direction that is 1e19 times flatter than the Hessian's diagonal.
Test(convergence, with_codes_that_cancel) {
  static const char *const rows[] = {"0,0,0", "1,0,0", "0,0,1", "9999999999,9999999999,0"};
  static const double counts[][4][2] = {{{25, 30}, {27, 27}, {1, 7}, {30, 28}},
                                        {{20, 1}, {20, 21}, {27, 7}, {9, 2}},
                                        {{10, 10}, {17, 28}, {8, 15}, {15, 17}}};
  test_write("e.yaml", "{data: {train: table.csv, label: y, weight: n}, structure: independent, "
                       "objective: {l2: 0}, threads: 1}");
  for (size_t c = 0; c < SFIT_COUNT_OF(counts); c++) {
    const char *text = "x,z,v,y,n\n";
    double minimum = 0;
    for (size_t r = 0; r < SFIT_COUNT_OF(rows); r++) {
      const double *n = counts[c][r];
      text = test_format("%s%s,no,%g\n%s,yes,%g\n", text, rows[r], n[0], rows[r], n[1]);
      minimum -= n[0] * log(n[0] / (n[0] + n[1])) + n[1] * log(n[1] / (n[0] + n[1]));
    }
    test_write("table.csv", text);
    MUST_RUN("sfit run e.yaml --quiet --output out");
    ASSERT_CLOSE(test_number("out", "fit.objective"), minimum, 1e-9);
  }
}

// The slope that balances this value comes from a probability of 1 - 1e-30, which rounds to 1.
Test(convergence, a_fit_that_cannot_get_there_fails) {
  test_write("table.csv", "x,y\n1,a\n2,a\n-1,a\n-2,b\n-1,b\n1,b\n1e30,b\n");
  test_write("e.yaml", "{data: {train: table.csv, label: y}, structure: independent}");
  MUST_FAIL(1, "table.csv:8: 'x' is 1e+30 in this example", "sfit run e.yaml --output out");
  cr_assert(json_is_false(test_result_at("out", "fit.converged")));
}
