// SPDX-License-Identifier: GPL-3.0-or-later
// The suite must catch a sound structure with any one fault put in.
#include "core/oracle/conformance.h"
#include "tests/support/oracle_fixture.h"

typedef enum fault {
  NO_FAULT,
  LOG_Z_OFF,
  OVERFLOWS,
  FORBIDDING_GIVES_NAN,
  CLAMPS_IGNORED,
  COEFFICIENT_IGNORED,
  MARGINALS_OVERWRITTEN,
  PADDING_WRITTEN,
  BATCH_LEAKS,
  ARGMAX_WRONG,
  ARGMAX_NEVER_IMPOSSIBLE,
  TOP_K_REPEATS,
  TOP_K_SHORT,
  SAMPLES_BIASED,
  VARIABLE_MARGINALS_OFF,
  COVARIANCE_IS_MEAN,
  PSEUDOLIKELIHOOD_OFF,
  COUNT_OFF,
  WALK_REPEATS,
  PART_STRAYS,
  FAULTS,
} fault;

static fault present;
static const sfit_structure *sound;
static unsigned declared_approximate;

static sfit_status create(sfit_problem *problem, const void **self) {
  problem->approximate = declared_approximate;
  return sound->create(problem, self);
}

static sfit_status parts(const void *self, sfit_context *context, const sfit_example *example,
                         const int32_t *output, sfit_parts *receiver) {
  if (present == PART_STRAYS) {
    receiver->add(receiver, 0, example->items, 0);
  }
  return sound->parts(self, context, example, output, receiver);
}

static sfit_status expected(const void *self, sfit_context *context, sfit_example *const *batch,
                            size_t count) {
  for (size_t e = 0; e < count; e++) {
    sfit_example copy = *batch[e];
    copy.allowed = present == CLAMPS_IGNORED ? NULL : copy.allowed;
    copy.coefficient = present == COEFFICIENT_IGNORED ? 1 : copy.coefficient;
    copy.marginals[0][0] = present == MARGINALS_OVERWRITTEN ? 0 : copy.marginals[0][0];
    SFIT_TRY(sound->expected(self, context, &(sfit_example *){&copy}, 1));
    copy.marginals[0][copy.strides[0] - 1] += present == PADDING_WRITTEN ? 1e-20 : 0;
    batch[e]->log_z = present == OVERFLOWS ? log(exp(copy.log_z)) : copy.log_z;
    batch[e]->log_z += present == LOG_Z_OFF || (present == BATCH_LEAKS && e == 8) ? 1e-6 : 0;
    batch[e]->log_z += present == FORBIDDING_GIVES_NAN ? 0 * copy.scores[0][1] : 0;
  }
  return SFIT_OK;
}

static sfit_status argmax(const void *self, sfit_context *context, const sfit_example *example,
                          int32_t *output) {
  const sfit_status status = sound->argmax(self, context, example, output);
  output[0] = present == ARGMAX_WRONG && example->allowed == NULL ? 0 : output[0];
  return present == ARGMAX_NEVER_IMPOSSIBLE ? SFIT_OK : status;
}

static sfit_status top_k(const void *self, sfit_context *context, const sfit_example *example,
                         size_t k, int32_t *outputs, size_t *found) {
  SFIT_TRY(sound->top_k(self, context, example, k, outputs, found));
  outputs[1] = present == TOP_K_REPEATS ? outputs[0] : outputs[1];
  *found -= present == TOP_K_SHORT;
  return SFIT_OK;
}

// One draw in three is the best output.
static sfit_status sample(const void *self, sfit_context *context, const sfit_example *example,
                          size_t count, int32_t *outputs) {
  SFIT_TRY(sound->sample(self, context, example, count, outputs));
  for (size_t i = 0; present == SAMPLES_BIASED && i < count; i += 3) {
    SFIT_TRY(sound->argmax(self, context, example, outputs + i * example->variables));
  }
  return SFIT_OK;
}

static sfit_status marginals(const void *self, sfit_context *context, const sfit_example *example,
                             double *probabilities) {
  SFIT_TRY(sound->marginals(self, context, example, probabilities));
  probabilities[0] += present == VARIABLE_MARGINALS_OFF ? 0.01 : 0;
  return SFIT_OK;
}

static sfit_status pseudolikelihood(const void *self, sfit_context *context,
                                    const sfit_example *example, const int32_t *output,
                                    double *loss) {
  SFIT_TRY(sound->pseudolikelihood(self, context, example, output, loss));
  *loss *= present == PSEUDOLIKELIHOOD_OFF ? 1.001 : 1;
  return SFIT_OK;
}

static double log_count(const void *self, const sfit_example *example) {
  return sound->log_count(self, example) + (present == COUNT_OFF);
}

static sfit_status outputs(const void *self, sfit_context *context, const sfit_example *example,
                           sfit_visitor *visitor) {
  SFIT_TRY(sound->outputs(self, context, example, visitor));
  return present == WALK_REPEATS ? sound->outputs(self, context, example, visitor) : SFIT_OK;
}

static sfit_status check_with(fault wanted) {
  present = wanted;
  sound = sfit_catalog_find(NULL, "independent", SFIT_TASK_SEQUENCE);
  sfit_structure broken = *sound;
  broken.name = "broken";
  broken.create = create;
  broken.parts = parts;
  broken.expected = expected;
  broken.argmax = argmax;
  broken.top_k = top_k;
  broken.sample = sample;
  broken.marginals = marginals;
  broken.covariance_product =
      present == COVARIANCE_IS_MEAN ? sound->expected : sound->covariance_product;
  broken.pseudolikelihood = pseudolikelihood;
  broken.log_count = log_count;
  broken.outputs = outputs;

  sfit_catalog catalog = {0};
  test_oracle fixture;
  ASSERT_OK(sfit_catalog_add(&catalog, &broken, &test_error));
  ASSERT_OK(test_oracle_open(&fixture, (test_structure){.name = "broken", .catalog = &catalog}));
  const sfit_status status = sfit_conformance_check(fixture.oracle, 4, 77, NULL, &test_error);
  test_oracle_close(&fixture);
  sfit_catalog_free(&catalog);
  return status;
}

Test(conformance, names_each_fault) {
  static const char *const words[FAULTS] = {
      [LOG_Z_OFF] = "log Z from `expected` is",
      [OVERFLOWS] = "huge scores",
      [FORBIDDING_GIVES_NAN] = "some -INFINITY scores",
      [CLAMPS_IGNORED] = "`expected` leaves",
      [COEFFICIENT_IGNORED] = "`expected` leaves",
      [MARGINALS_OVERWRITTEN] = "in table 'label', row 0, column 0",
      [PADDING_WRITTEN] = "(padding)",
      [BATCH_LEAKS] = "log Z in a batch",
      [ARGMAX_WRONG] = "the score of `argmax`",
      [ARGMAX_NEVER_IMPOSSIBLE] = "`argmax` succeeds with no output allowed",
      [TOP_K_REPEATS] = "`top_k` gives an output twice",
      [TOP_K_SHORT] = "the number of outputs from `top_k`",
      [SAMPLES_BIASED] = "from `sample`",
      [VARIABLE_MARGINALS_OFF] = "a probability from `marginals`",
      [COVARIANCE_IS_MEAN] = "`covariance_product` leaves",
      [PSEUDOLIKELIHOOD_OFF] = "`pseudolikelihood` is",
      [COUNT_OFF] = "`log_count` is",
      [WALK_REPEATS] = "visits an output twice",
      [PART_STRAYS] = "a part outside its tables",
  };
  ASSERT_OK(check_with(NO_FAULT));
  for (int i = NO_FAULT + 1; i < FAULTS; i++) {
    ASSERT_FAILS(check_with((fault)i), SFIT_FAILED, words[i]);
    ASSERT_HOLDS(test_error.message, "seed 77");
  }
}

Test(conformance, is_loose_only_where_approximation_is_declared) {
  declared_approximate = SFIT_OP_MARGINALS;
  ASSERT_OK(check_with(VARIABLE_MARGINALS_OFF));
  ASSERT_FAILS(check_with(LOG_Z_OFF), SFIT_FAILED, "log Z");
}

Test(conformance, says_when_it_could_check_nothing) {
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(
      &fixture,
      (test_structure){.name = "independent", .task = SFIT_TASK_LABEL_SET, .label_count = 40}));
  size_t checks = 1;
  ASSERT_OK(sfit_conformance_check(fixture.oracle, 1, 0, &checks, &test_error));
  cr_assert_eq(checks, 0);
  test_oracle_close(&fixture);
}
