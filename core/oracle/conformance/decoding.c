// SPDX-License-Identifier: GPL-3.0-or-later
// Checks what prediction uses: the best outputs, marginals, samples and entropy.
#include "core/oracle/conformance/trial.h"

#include "core/base/memory.h"

#include <math.h>
#include <string.h>

enum {
  ALL_RANKED = 40, // in a space this small, top k is asked for more than there are
  RANKED = 7,
  MANY_DRAWS = 1500,
  FEW_DRAWS = 20,
};

// n draws stray to the frequency f with a chance below exp(-n KL(f || p)), by Chernoff's bound. At
// this limit a sound sampler fails one comparison in 10^12.
#define SURPRISE_LIMIT 28.0

static bool is_possible(const sfit_suite *self) {
  return self->log_z > -INFINITY;
}

// A call must succeed if some output is allowed, and say so if none is.
static sfit_status check_call(sfit_suite *self, const char *what, sfit_status status) {
  self->checks++;
  if (!is_possible(self) && status == SFIT_OK) {
    return sfit_suite_fail(self, "%s succeeds with no output allowed; it should give %s", what,
                           "SFIT_IMPOSSIBLE");
  }
  return !is_possible(self) && status == SFIT_IMPOSSIBLE ? SFIT_OK
                                                         : sfit_suite_call(self, what, status);
}

static sfit_status locate(sfit_suite *self, const char *what, const int32_t *output, uint32_t *y) {
  self->checks++;
  *y = sfit_suite_find(self, output);
  if (*y == SFIT_NO_ID || self->scores[*y] == -INFINITY) {
    return sfit_suite_fail(self, "%s gives %s", what,
                           *y == SFIT_NO_ID ? "what is not an output" : "a forbidden output");
  }
  return SFIT_OK;
}

static int falling(const void *a, const void *b) {
  const double first = *(const double *)a;
  const double second = *(const double *)b;
  return (first < second) - (first > second);
}

// Ties may fall either way, so outputs are compared by their scores.
static sfit_status check_argmax(sfit_suite *self, const double *sorted, double tolerance) {
  int32_t *output = sfit_suite_take(self, self->example.variables, sizeof(int32_t));
  if (output == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(check_call(self, "`argmax`",
                      sfit_oracle_argmax(self->oracle, &self->work, &self->example, output)));
  if (!is_possible(self)) {
    return SFIT_OK;
  }
  uint32_t y = 0;
  SFIT_TRY(locate(self, "`argmax`", output, &y));
  return sfit_suite_compare(self, "the score of `argmax`", self->scores[y], sorted[0], tolerance);
}

static sfit_status check_top_k(sfit_suite *self, const double *sorted, double tolerance) {
  const size_t variables = self->example.variables;
  const size_t k = self->count < ALL_RANKED ? self->count + 2 : RANKED;
  int32_t *outputs = sfit_suite_take(self, k * variables, sizeof(int32_t));
  bool *listed = sfit_suite_take(self, self->count, sizeof(bool));
  if (outputs == NULL || listed == NULL) {
    return SFIT_NO_MEMORY;
  }
  size_t found = 0;
  SFIT_TRY(
      check_call(self, "`top_k`",
                 sfit_oracle_top_k(self->oracle, &self->work, &self->example, k, outputs, &found)));
  size_t wanted = 0;
  while (wanted < sfit_min(k, self->count) && sorted[wanted] > -INFINITY) {
    wanted++;
  }
  if (wanted == 0) {
    return SFIT_OK;
  }
  if (tolerance == SFIT_EXACT || found == 0 || found > wanted) {
    SFIT_TRY(sfit_suite_compare(self, "the number of outputs from `top_k`", (double)found,
                                (double)wanted, 0));
  }
  for (size_t i = 0; i < found; i++) {
    uint32_t y = 0;
    SFIT_TRY(locate(self, "`top_k`", outputs + i * variables, &y));
    if (listed[y]) {
      return sfit_suite_fail(self, "`top_k` gives an output twice");
    }
    listed[y] = true;
    if (tolerance == SFIT_EXACT || i == 0) {
      SFIT_TRY(
          sfit_suite_compare(self, "a score from `top_k`", self->scores[y], sorted[i], tolerance));
    }
  }
  return SFIT_OK;
}

// For each value of each variable, the sum of `weights` over the outputs that have it.
static double *by_variable(sfit_suite *self, const double *weights) {
  const sfit_example *example = &self->example;
  double *sums = sfit_suite_take(self, example->variables * example->values, sizeof(double));
  for (size_t y = 0; sums != NULL && y < self->count; y++) {
    for (size_t v = 0; v < example->variables; v++) {
      sums[v * example->values + (size_t)sfit_suite_output(self, y)[v]] += weights[y];
    }
  }
  return sums;
}

static sfit_status check_marginals(sfit_suite *self, const double *wanted, double tolerance) {
  const size_t cells = self->example.variables * self->example.values;
  double *found = sfit_suite_take(self, cells, sizeof(double));
  if (found == NULL) {
    return SFIT_NO_MEMORY;
  }
  memset(found, 0xff, cells * sizeof(double)); // NaN: every cell must be written
  SFIT_TRY(check_call(self, "`marginals`",
                      sfit_oracle_marginals(self->oracle, &self->work, &self->example, found)));
  for (size_t c = 0; is_possible(self) && c < cells; c++) {
    SFIT_TRY(
        sfit_suite_compare(self, "a probability from `marginals`", found[c], wanted[c], tolerance));
  }
  return SFIT_OK;
}

static double divergence_term(double f, double p) {
  return f > SFIT_EXACT ? f * log(f / fmax(p, 1e-15)) : 0;
}

static sfit_status check_frequencies(sfit_suite *self, const char *what, const double *found,
                                     const double *wanted, size_t count, size_t draws,
                                     double tolerance) {
  for (size_t i = 0; i < count; i++) {
    const double divergence =
        divergence_term(found[i], wanted[i]) + divergence_term(1 - found[i], 1 - wanted[i]);
    const bool likely = (double)draws * divergence < SURPRISE_LIMIT;
    SFIT_TRY(sfit_suite_compare(self, what, found[i], wanted[i], likely ? 1 : tolerance));
  }
  return SFIT_OK;
}

static sfit_status check_samples(sfit_suite *self, const double *marginals, double tolerance) {
  const sfit_example *example = &self->example;
  const bool thorough =
      self->scores_kind == SFIT_SCORES_ORDINARY && self->clamps_kind == SFIT_CLAMPS_NONE;
  const size_t draws = thorough ? MANY_DRAWS : FEW_DRAWS;
  int32_t *outputs = sfit_suite_take(self, draws * example->variables, sizeof(int32_t));
  double *shares = sfit_suite_take(self, self->count, sizeof(double));
  if (outputs == NULL || shares == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(check_call(self, "`sample`",
                      sfit_oracle_sample(self->oracle, &self->work, example, draws, outputs)));
  if (!is_possible(self)) {
    return SFIT_OK;
  }
  for (size_t i = 0; i < draws; i++) {
    uint32_t y = 0;
    SFIT_TRY(locate(self, "`sample`", outputs + i * example->variables, &y));
    shares[y] += 1 / (double)draws;
  }
  const double *value_shares = by_variable(self, shares);
  if (value_shares == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(check_frequencies(self, "the frequency of an output from `sample`", shares,
                             self->probabilities, self->count, draws, tolerance));
  return check_frequencies(self, "the frequency of a value from `sample`", value_shares, marginals,
                           example->variables * example->values, draws, tolerance);
}

static sfit_status check_entropy(sfit_suite *self, double tolerance) {
  double wanted = 0;
  for (size_t y = 0; y < self->count; y++) {
    wanted -= self->probabilities[y] > 0 ? self->probabilities[y] * log(self->probabilities[y]) : 0;
  }
  double found = NAN;
  SFIT_TRY(check_call(self, "the entropy",
                      sfit_oracle_entropy(self->oracle, &self->work, &self->example, &found)));
  // It is the difference of two numbers of the scores' size.
  const double scale = self->scores_kind == SFIT_SCORES_HUGE ? 1000 : 1;
  return is_possible(self)
             ? sfit_suite_compare(self, "the entropy", found, wanted, scale * tolerance)
             : SFIT_OK;
}

sfit_status sfit_suite_check_decoding(sfit_suite *self) {
  double *sorted = sfit_suite_take(self, self->count, sizeof(double));
  const double *marginals = by_variable(self, self->probabilities);
  if (sorted == NULL || marginals == NULL) {
    return SFIT_NO_MEMORY;
  }
  memcpy(sorted, self->scores, self->count * sizeof(double));
  qsort(sorted, self->count, sizeof(double), falling);

  const struct {
    unsigned operation;
    sfit_status (*check)(sfit_suite *self, const double *wanted, double tolerance);
    const double *wanted;
  } checks[] = {
      {SFIT_OP_ARGMAX, check_argmax, sorted},
      {SFIT_OP_TOP_K, check_top_k, sorted},
      {SFIT_OP_MARGINALS, check_marginals, marginals},
      {SFIT_OP_SAMPLE, check_samples, marginals},
  };
  for (size_t i = 0; i < SFIT_COUNT_OF(checks); i++) {
    const double tolerance = sfit_suite_tolerance(self, checks[i].operation);
    if (tolerance > 0) {
      SFIT_TRY(checks[i].check(self, checks[i].wanted, tolerance));
    }
  }
  const double tolerance = sfit_suite_tolerance(self, SFIT_OP_LOG_PARTITION);
  return tolerance > 0 ? check_entropy(self, tolerance) : SFIT_OK;
}
