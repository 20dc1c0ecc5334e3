// SPDX-License-Identifier: GPL-3.0-or-later
// Shares, scenarios and elasticities at given weights, against their formulas worked by hand.
#include "core/base/buffer.h"
#include "core/base/memory.h"
#include "tests/support/runs.h"

#include <sfit/sfit.h>

enum { MODES = 3, TRIPS = 4 };
static const char *const modes[MODES] = {"bus", "car", "rail"};

// A cost of 0 is a mode that is not available. Several costs lie on the threshold, 3.
static const struct trip {
  double weight;
  double income;
  double costs[MODES];
  size_t chosen;
} trips[TRIPS] = {
    {1, 2, {1, 3, 2}, 0}, {2.5, 1, {3, 0, 4}, 2}, {0.5, 4, {2, 5, 0}, 1}, {3, 3, {6, 1, 3}, 1}};

static double utility(size_t mode, double cost, double income) {
  return -0.4 * cost - 0.7 * log(cost) - 0.3 * (cost > 3) + (mode == 1 ? 0.2 + 0.25 * income : 0) +
         (mode == 2 ? -0.1 : 0);
}

// `factors` multiply each mode's cost, and 0 withdraws it.
static double probability(const struct trip *trip, size_t mode, const double factors[MODES]) {
  double odds[MODES] = {0};
  for (size_t k = 0; k < MODES; k++) {
    const double cost = trip->costs[k] * factors[k];
    odds[k] = cost > 0 ? exp(utility(k, cost, trip->income)) : 0;
  }
  return odds[mode] / (odds[0] + odds[1] + odds[2]);
}

static double share(size_t mode, const double factors[MODES]) {
  double sum = 0;
  for (size_t t = 0; t < TRIPS; t++) {
    sum += trips[t].weight * probability(&trips[t], mode, factors);
  }
  return sum / 7;
}

static const double unchanged[MODES] = {1, 1, 1};

// Of mode i's share, in mode j's cost or in the income that j's utility reads.
static double elasticity(size_t i, size_t j, bool of_income) {
  double sum = 0;
  for (const struct trip *trip = trips; trip < trips + TRIPS; trip++) {
    const double slope = of_income ? 0.25 * trip->income : -0.4 * trip->costs[j] - 0.7;
    sum += trip->weight * probability(trip, i, unchanged) *
           ((i == j) - probability(trip, j, unchanged)) * slope;
  }
  return sum / 7 / share(i, unchanged);
}

#define GIVEN "init: given.tsv\noptimizer: {max_iterations: 0}\nobjective: {l2: 1}\n"
#define MODEL                                                                                      \
  ", available: av, weight: w, where: income < 9}\n"                                               \
  "features: {columns: [cost, lc, dear], derived: {lc: log(cost), dear: cost > 3}, "               \
  "per_candidate: [{column: income, only: car}]}\nstructure: enumerate\n" GIVEN

// Each file starts with a trip that data.where leaves out.
static void fit_both_layouts(void) {
  sfit_buffer wide = {0};
  sfit_buffer tall = {0};
  sfit_buffer_add_text(&wide, "w,income,pick,cost.bus,av.bus,cost.car,av.car,cost.rail,av.rail\n"
                              "9,9,bus,1,1,1,1,1,1\n");
  sfit_buffer_add_text(&tall, "trip,w,income,mode,cost,av,taken\n9,9,9,bus,1,1,1\n");
  for (size_t t = 0; t < TRIPS; t++) {
    const struct trip *trip = &trips[t];
    sfit_buffer_print(&wide, "%g,%g,%s", trip->weight, trip->income, modes[trip->chosen]);
    for (size_t k = 0; k < MODES; k++) {
      sfit_buffer_print(&wide, ",%g,%d%s", trip->costs[k], trip->costs[k] > 0, k == 2 ? "\n" : "");
      sfit_buffer_print(&tall, "%zu,%g,%g,%s,%g,%d,%d\n", t, trip->weight, trip->income, modes[k],
                        trip->costs[k], trip->costs[k] > 0, k == trip->chosen);
    }
  }
  test_write("wide.csv", wide.bytes);
  test_write("long.csv", tall.bytes);
  sfit_buffer_free(&wide);
  sfit_buffer_free(&tall);
  test_write("given.tsv", "feature\tpart\tweight\ncost\tchosen\t-0.4\nlc\tchosen\t-0.7\n"
                          "dear\tchosen\t-0.3\n(bias):car\tchosen\t0.2\n(bias):rail\tchosen\t-0.1\n"
                          "income:car\tchosen\t0.25\n");
  test_write("wide.yaml", "data: {train: wide.csv, chosen: pick, varying: cost" MODEL);
  test_write("long.yaml",
             "data: {train: long.csv, chosen: taken, group: trip, candidate: mode" MODEL);
  MUST_RUN("sfit run wide.yaml --output wide && sfit run long.yaml --output long");
}

// Leaves the answer where test_number finds it, in the folder "out".
static void ask(const char *name, const char *flags) {
  MUST_RUN("mkdir -p out && sfit shares %s/model.sfit %s.csv --json %s > out/results.json", name,
           name, flags);
}

static void assert_shares(const char *key, const double factors[MODES]) {
  for (size_t i = 0; i < MODES; i++) {
    ASSERT_CLOSE(test_number("out", test_format("%s.%s", key, modes[i])), share(i, factors), 1e-13);
  }
}

static double found_elasticity(const char *row, const char *alternative) {
  return test_number("out", test_format("elasticities.%s.%s", row, alternative));
}

Test(shares, follow_their_formulas_in_both_layouts) {
  fit_both_layouts();
  for (size_t f = 0; f < 2; f++) {
    const char *layout = f == 0 ? "wide" : "long";
    ask(layout, "--change 'cost:car=1.5*cost' --change '`cost` : rail = cost / 2' "
                "--elasticity cost --elasticity income");
    ASSERT_CLOSE(test_number("out", "examples"), TRIPS, 0);
    ASSERT_CLOSE(test_number("out", "weight"), 7, 0);
    ASSERT_CLOSE(test_number("out", "observed.car"), 0.5, 1e-15);
    assert_shares("predicted", unchanged);
    assert_shares("scenario", (double[]){1, 1.5, 0.5});
    for (size_t i = 0; i < MODES; i++) {
      double all = 0;
      for (size_t j = 0; j < MODES; j++) {
        all += elasticity(i, j, false);
        ASSERT_CLOSE(found_elasticity(test_format("cost:%s", modes[j]), modes[i]),
                     elasticity(i, j, false), 1e-8);
      }
      ASSERT_CLOSE(found_elasticity("cost", modes[i]), all, 1e-8);
      ASSERT_CLOSE(found_elasticity("income", modes[i]), elasticity(i, 1, true), 1e-8);
    }
    cr_assert_eq(test_result_at("out", "elasticities.income:car") != NULL, f == 1);
    ask(layout, "--without car --change 'cost=2*cost'");
    assert_shares("scenario", (double[]){2, 0, 2});
    ask(layout, f == 0 ? "--change av.car=0" : "--change av:car=0"); // though some chose it
    assert_shares("scenario", (double[]){1, 0, 1});
  }
}

Test(shares, what_has_no_answer_is_refused) {
  static const char *const cases[][2] = {
      {"--change cost", "'cost' is no change"},
      {"--change cost:cab=1", "no alternative is named 'cab'; did you mean 'car'?"},
      {"--change price=1", "no one column 'price'"},
      {"--change income:car=1", "one value for the whole example"},
      {"--change cost=1 --change cost:bus=2", "changed already"},
      {"--change cost=0", "wide.csv:3: 'log(cost)' is not finite"},
      {"--without bus --without rail", "wide.csv:4: no alternative is left"},
  };
  fit_both_layouts();
  for (size_t c = 0; c < SFIT_COUNT_OF(cases); c++) {
    MUST_FAIL(2, cases[c][1], "sfit shares wide/model.sfit wide.csv %s", cases[c][0]);
  }
  MUST_FAIL(2, "a pipe", "cat wide.csv | sfit shares wide/model.sfit - --elasticity cost");
  ASSERT_HOLDS(MUST_RUN("sfit shares wide/model.sfit wide.csv --change w=w").err,
               "changes no share");
  MUST_FAIL(2, "wide.csv:3: the score jumps",
            "sed s/'cost > 3'/'cost == 3'/ wide.yaml > equal.yaml && sfit run equal.yaml --output "
            "equal && sfit shares equal/model.sfit wide.csv --elasticity cost");
  test_write_experiment(TEST_CHAIN, 9);
  MUST_FAIL(2, "one choice or one class",
            "sfit run experiment.yaml --output chain && sfit shares chain/model.sfit test.csv");
}

Test(shares, of_classes_come_through_the_library) {
  test_write("a.csv", "x,size,y\n1,2,no\n3,2,yes\n2,5,yes\n");
  test_write("given.tsv", "feature\tpart\tweight\nx\tyes\t0.5\nsize=2\tyes\t-1\n");
  test_write("a.yaml", "data: {train: a.csv}\nfeatures: {categorical: size, standardize: true}\n"
                       "structure: independent\n" GIVEN);
  MUST_RUN("sfit run a.yaml --output a && mkdir out");
  MUST_FAIL(2, "has no elasticity", "sfit shares a/model.sfit a.csv --elasticity size");
  MUST_FAIL(2, "a.csv:2: 'size' is a category, and the model has not met its changed value '7'",
            "sfit shares a/model.sfit a.csv --change size=7");
  sfit_model *model = NULL;
  char *json = NULL;
  const char *text = "x,size\n2,2\n4,5\n";
  const sfit_read_options input = {.size = sizeof input, .text = text, .length = strlen(text)};
  const sfit_share_options options = {.size = sizeof options,
                                      .changes = (const char *[]){"size=\"2\"", NULL},
                                      .elasticities = (const char *[]){"x", NULL}};
  ASSERT_OK(sfit_model_load(NULL, test_path("a/model.sfit"), &model, &test_error));
  ASSERT_OK(sfit_model_shares(model, &input, &options, &json, &test_error));
  test_write("out/results.json", json);
  sfit_free(json);
  sfit_model_free(model);
  const double p = 1 / (1 + exp(-2.0)); // and 1/2 for the first row
  cr_assert(json_is_null(test_result_at("out", "observed")));
  ASSERT_CLOSE(test_number("out", "predicted.yes"), (0.5 + p) / 2, 1e-13);
  ASSERT_CLOSE(test_number("out", "scenario.yes"), (0.5 + 1 / (1 + exp(-1.0))) / 2, 1e-13);
  ASSERT_CLOSE(found_elasticity("x", "no"), -(0.25 + 2 * p * (1 - p)) / (1.5 - p), 1e-8);
}
