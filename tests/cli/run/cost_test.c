// SPDX-License-Identifier: GPL-3.0-or-later
// objective.cost, as a user of `sfit run` meets it.
#include "core/base/memory.h"
#include "tests/support/runs.h"

#define PLUGINS SFIT_BINARY_DIR "/tests/plugins"

// With x = e^w and c = e^cost, the first candidate's three choices and the second's one give
//   loss = 3 log(1 + c / x) + log(1 + c x),   which is least where x^2 - 2 c x - 3 = 0.
static void write_choices(const char *objective) {
  test_write("d.csv", "set,chosen,x\n1,1,1\n1,0,0\n2,1,1\n2,0,0\n3,1,1\n3,0,0\n4,0,1\n4,1,0\n");
  test_write("e.yaml", test_format("data: {train: d.csv, group: set, chosen: chosen}\n"
                                   "features: {bias: false}\nstructure: enumerate\n%s",
                                   objective));
}

static double best_odds(double c) {
  return c + sqrt(c * c + 3);
}

Test(cost, every_optimizer_finds_the_closed_form_and_log_loss_is_plain) {
  static const char *const optimizers[] = {"lbfgs", "newton", "bfgs2", "conjugate_pr"};
  const double x = best_odds(M_E);
  write_choices("objective: {cost: 1}\n");
  for (size_t o = 0; o < SFIT_COUNT_OF(optimizers); o++) {
    ASSERT_HOLDS(MUST_RUN("sfit run e.yaml --output out --set optimizer=%s", optimizers[o]).out,
                 "cost 1");
    ASSERT_CLOSE(test_number("out", "fit.loss"), 3 * log1p(M_E / x) + log1p(M_E * x), 1e-9);
    ASSERT_CLOSE(test_number("out", "metrics.train.log_loss"), (3 * log1p(1 / x) + log1p(x)) / 4,
                 1e-5);
  }
}

// p and q are the wrong candidate's probability with its cost, in the two kinds of example.
Test(cost, has_robust_errors_and_no_information_criteria) {
  const double x = best_odds(M_E);
  const double p = M_E / (M_E + x);
  const double q = M_E * x / (1 + M_E * x);
  write_choices("objective: {cost: 1}\n");
  MUST_RUN("sfit run e.yaml --output out");
  const char *covariance = strrchr(test_read(test_path("out/covariance.tsv")), '\t');
  ASSERT_CLOSE(strtod(covariance, NULL),
               (3 * p * p + q * q) / pow(3 * p * (1 - p) + q * (1 - q), 2), 1e-6);
  ASSERT_CLOSE(test_number("out", "fit.null_loss"), 4 * log1p(M_E), 1e-12);
  cr_assert(!json_is_number(test_result_at("out", "fit.aic")));
  cr_assert(!json_is_number(test_result_at("out", "fit.mcfadden_r2")));
  MUST_FAIL(2, "robust", "sfit run e.yaml --output out --set standard_errors=classical");
}

Test(cost, can_be_swept) {
  write_choices("sweep: {objective.cost: [2, 0]}\n");
  MUST_FAIL(2, "needs a likelihood", "sfit run e.yaml --set validation.metric=bic");
  MUST_RUN("sfit run e.yaml --output out --set data.dev=d.csv");
  ASSERT_CLOSE(test_number("out", "fit.loss"), 3 * log(4.0 / 3) + log(4), 1e-9);
}

// At zero weights each known label adds log(1 + (L - 1) e^cost), and an unknown one nothing.
Test(cost, an_unknown_label_costs_nothing) {
  static const char *const structures[] = {"chain", "'{type: chain, order: 2}'", "enumerate"};
  test_write("d.txt", "u a\nv ?\nw b\nu c\n\nv ?\nw a\n");
  test_write("e.yaml", "data: {train: d.txt, format: conll, unknown: '?'}\n"
                       "objective: {cost: 0.5}\noptimizer: {max_iterations: 0}\n");
  for (size_t s = 0; s < SFIT_COUNT_OF(structures); s++) {
    MUST_RUN("sfit run e.yaml --output out --set structure=%s", structures[s]);
    ASSERT_CLOSE(test_number("out", "fit.loss"), 4 * log1p(2 * exp(0.5)), 1e-12);
  }
}

// One label of three is on, so a wrong set has two wrong labels. Both structures are then a softmax
// over the same three sets, and neither declares `costs`.
Test(cost, reaches_powerset_and_a_compiled_plugin) {
  test_write("d.csv", "x,a,b,c\n1,1,0,0\n2,0,1,0\n-1,0,0,1\n0.5,0,1,0\n3,1,0,0\n");
  test_write("e.yaml", "data: {train: d.csv, label_set: [a, b, c]}\nobjective: {cost: 0.75}\n"
                       "plugins: [" PLUGINS "/libexactly_k.so]\noptimizer: newton\n");
  MUST_RUN("sfit run e.yaml --output sets --set structure=powerset");
  MUST_RUN("sfit run e.yaml --output plugin --set structure=exactly_k");
  ASSERT_CLOSE(test_number("sets", "fit.objective"), test_number("plugin", "fit.objective"), 1e-9);
  MUST_RUN("sfit run e.yaml --output plugin --set structure=exactly_k "
           "--set optimizer.max_iterations=0");
  ASSERT_CLOSE(test_number("plugin", "fit.loss"), 5 * log1p(2 * exp(1.5)), 1e-12);
}

// Labels that do not interact have the same likelihood and pseudolikelihood.
Test(cost, enters_each_term_of_a_pseudolikelihood) {
  test_write("d.csv", "x,a,b\n1,1,0\n2,0,1\n-1,0,0\n0.5,1,1\n");
  test_write("e.yaml", "data: {train: d.csv, label_set: [a, b]}\nstructure: independent\n"
                       "objective: {cost: 2}\n");
  MUST_RUN("sfit run e.yaml --output whole");
  MUST_RUN("sfit run e.yaml --output pseudo --set objective.loss=pseudolikelihood");
  ASSERT_CLOSE(test_number("pseudo", "fit.objective"), test_number("whole", "fit.objective"), 1e-9);
}
