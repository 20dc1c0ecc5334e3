// SPDX-License-Identifier: GPL-3.0-or-later
// Checks what training uses: log Z, expected parts, covariance, pseudolikelihood, costs, batches.
#include "core/oracle/conformance/trial.h"

#include "core/base/logspace.h"
#include "core/oracle/cost.h"

#include <math.h>
#include <string.h>

enum { BATCH = 19 }; // more than two vectors of any kernel, and a remainder

typedef sfit_status batch_call(const sfit_oracle *oracle, sfit_workspace *work,
                               sfit_example *const *batch, size_t count);

typedef struct spreader {
  sfit_parts parts; // first, so that the callback finds the rest
  const size_t *strides;
  double *const *tables;
  double weight;
} spreader;

static void spread(sfit_parts *parts, size_t table, size_t row, size_t column) {
  const spreader *self = (const spreader *)parts;
  self->tables[table][row * self->strides[table] + column] += self->weight;
}

static double **copy_marginals(sfit_suite *self, const sfit_example *example) {
  return sfit_suite_copy(self, example->items, (const double *const *)example->marginals);
}

// The example's marginals + coefficient * sum_y weights[y] * parts(y)
static sfit_status weighted_parts(sfit_suite *self, const double *weights, double ***tables) {
  *tables = copy_marginals(self, &self->example);
  if (*tables == NULL) {
    return SFIT_NO_MEMORY;
  }
  spreader adder = {{sizeof(sfit_parts), spread}, self->oracle->strides, *tables, 0};
  for (size_t y = 0; y < self->count; y++) {
    adder.weight = self->example.coefficient * weights[y];
    if (adder.weight != 0) {
      SFIT_TRY(sfit_suite_call(self, "`parts`",
                               sfit_oracle_parts(self->oracle, &self->work, &self->example,
                                                 sfit_suite_output(self, y), &adder.parts)));
    }
  }
  return SFIT_OK;
}

static sfit_status check_added(sfit_suite *self, const char *what, batch_call *call,
                               const double *weights, double tolerance) {
  double **wanted = NULL;
  SFIT_TRY(weighted_parts(self, weights, &wanted));
  sfit_example *example = &self->example;
  example->log_z = NAN;
  SFIT_TRY(sfit_suite_call(self, what, call(self->oracle, &self->work, &example, 1)));
  return sfit_suite_compare_tables(self, what, example->items, example->marginals, wanted,
                                   tolerance);
}

// slopes[y] = the sum of `directions` over y's parts; and their mean.
static sfit_status find_slopes(sfit_suite *self, double *slopes, double *mean) {
  sfit_example along = self->example;
  along.scores = along.directions;
  *mean = 0;
  for (size_t y = 0; y < self->count; y++) {
    if (self->probabilities[y] > 0) {
      SFIT_TRY(sfit_suite_call(self, "`parts`",
                               sfit_oracle_score(self->oracle, &self->work, &along,
                                                 sfit_suite_output(self, y), &slopes[y])));
      *mean += self->probabilities[y] * slopes[y];
    }
  }
  return SFIT_OK;
}

// log Z at scores + step * directions, with no marginals to write to.
static sfit_status log_z_along(sfit_suite *self, double step, double *log_z) {
  sfit_example moved = self->example;
  double **scores = sfit_suite_copy(self, moved.items, moved.scores);
  if (scores == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t t = 0; t < self->oracle->table_count; t++) {
    for (size_t c = 0; c < sfit_oracle_cells(self->oracle, t, moved.items); c++) {
      scores[t][c] += step * moved.directions[t][c];
    }
  }
  moved.scores = (const double *const *)scores;
  moved.marginals = NULL;
  moved.directions = NULL;
  const void *prepared = self->work.context.prepared;
  SFIT_TRY(sfit_suite_call(self, "`prepare`",
                           sfit_oracle_prepare(self->oracle, &self->work, moved.scores)));
  const sfit_status status =
      sfit_oracle_log_partition(self->oracle, &self->work, &(sfit_example *){&moved}, 1);
  self->work.context.prepared = prepared;
  *log_z = moved.log_z;
  return sfit_suite_call(self, "`log_partition`", status);
}

// Where scores are log-probabilities, `expected` is held to the slope of log Z alone.
static sfit_status find_own_slope(sfit_suite *self, double *slope) {
  sfit_example *example = &self->example;
  double **before = copy_marginals(self, example);
  if (before == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(sfit_suite_call(self, "`expected`",
                           sfit_oracle_expected(self->oracle, &self->work, &example, 1)));
  *slope = 0;
  for (size_t t = 0; t < self->oracle->table_count; t++) {
    for (size_t c = 0; c < sfit_oracle_cells(self->oracle, t, example->items); c++) {
      *slope += (example->marginals[t][c] - before[t][c]) * example->directions[t][c] /
                example->coefficient;
    }
  }
  return SFIT_OK;
}

static sfit_status check_log_z(sfit_suite *self, double mean_slope, double tolerance) {
  double log_z = 0;
  SFIT_TRY(log_z_along(self, 0, &log_z));
  SFIT_TRY(sfit_suite_compare(self, "log Z from `log_partition`", log_z, self->log_z, tolerance));
  SFIT_TRY(
      sfit_oracle_sums_parts(self->oracle)
          ? check_added(self, "`expected`", sfit_oracle_expected, self->probabilities, tolerance)
          : find_own_slope(self, &mean_slope));
  SFIT_TRY(sfit_suite_compare(self, "log Z from `expected`", self->example.log_z, self->log_z,
                              tolerance));
  if (tolerance > SFIT_EXACT || self->scores_kind == SFIT_SCORES_HUGE || log_z == -INFINITY) {
    return SFIT_OK;
  }
  const double step = 1e-5;
  double ahead = 0;
  double behind = 0;
  SFIT_TRY(log_z_along(self, step, &ahead));
  SFIT_TRY(log_z_along(self, -step, &behind));
  return sfit_suite_compare(self, "the slope of log Z by finite differences",
                            (ahead - behind) / (2 * step), mean_slope, 1e-6);
}

// Adds the terms of variable v: to the loss, and to the weights of the outputs in its gradient.
static void add_conditional(const sfit_suite *self, size_t gold, size_t v, int32_t *output,
                            double *loss, double *weights) {
  double log_sum = -INFINITY;
  for (int pass = 0; pass < 2; pass++) {
    for (output[v] = 0; (size_t)output[v] < self->example.values; output[v]++) {
      const uint32_t y = sfit_suite_find(self, output);
      if (y != SFIT_NO_ID && pass == 0) {
        log_sum = sfit_log_add(log_sum, self->scores[y]);
      } else if (y != SFIT_NO_ID) {
        weights[y] += exp(self->scores[y] - log_sum);
      }
    }
  }
  output[v] = sfit_suite_output(self, gold)[v];
  weights[gold] -= 1;
  *loss += log_sum - self->scores[gold];
}

static sfit_status check_pseudolikelihood(sfit_suite *self, double tolerance) {
  const sfit_example *example = &self->example;
  size_t gold = sfit_random_below(&self->work.random, self->count);
  while (self->scores[gold] == -INFINITY) {
    gold = (gold + 1) % self->count;
  }
  double *weights = sfit_suite_take(self, self->count, sizeof(double));
  int32_t *output = sfit_suite_take(self, example->variables, sizeof(int32_t));
  if (weights == NULL || output == NULL) {
    return SFIT_NO_MEMORY;
  }
  memcpy(output, sfit_suite_output(self, gold), example->variables * sizeof(int32_t));
  double wanted = 0;
  for (size_t v = 0; v < example->variables; v++) {
    add_conditional(self, gold, v, output, &wanted, weights);
  }
  double **gradient = NULL;
  SFIT_TRY(weighted_parts(self, weights, &gradient));
  double loss = NAN;
  const char *what = "`pseudolikelihood`";
  SFIT_TRY(sfit_suite_call(
      self, what, sfit_oracle_pseudolikelihood(self->oracle, &self->work, example, output, &loss)));
  SFIT_TRY(sfit_suite_compare(self, what, loss, wanted, tolerance));
  return sfit_suite_compare_tables(self, what, example->items, example->marginals, gradient,
                                   tolerance);
}

// Sets the trial's scores and probabilities to those with the cost.
static void add_cost_by_hand(sfit_suite *self, const int32_t *gold, double amount) {
  for (size_t y = 0; y < self->count; y++) {
    for (size_t v = 0; v < self->example.variables; v++) {
      self->scores[y] +=
          gold[v] != SFIT_UNKNOWN && gold[v] != sfit_suite_output(self, y)[v] ? amount : 0;
    }
  }
  self->log_z = sfit_log_sum(self->scores, self->count);
  for (size_t y = 0; y < self->count; y++) {
    self->probabilities[y] = exp(self->scores[y] - self->log_z);
  }
}

// The gold output is output y, at times with every third variable unknown.
static sfit_status check_cost_with(sfit_suite *self, sfit_cost *cost, size_t y) {
  sfit_example *example = &self->example;
  sfit_workspace *work = &self->work;
  int32_t *gold = sfit_suite_take(self, example->variables, sizeof *gold);
  if (gold == NULL) {
    return SFIT_NO_MEMORY;
  }
  const size_t hidden = sfit_random_below(&work->random, 6);
  for (size_t v = 0; v < example->variables; v++) {
    gold[v] = v % 3 == hidden ? SFIT_UNKNOWN : sfit_suite_output(self, y)[v];
  }
  SFIT_TRY(sfit_suite_call(self, "adding a cost", sfit_cost_add(cost, work, example, gold)));
  SFIT_TRY(sfit_cost_apply(cost, work, example, gold));
  add_cost_by_hand(self, gold, cost->amount);
  SFIT_TRY(check_added(self, "`expected` with a cost", sfit_oracle_expected, self->probabilities,
                       SFIT_EXACT));
  double score = 0;
  SFIT_TRY(sfit_suite_call(
      self, "`parts`",
      sfit_oracle_score(self->oracle, work, example, sfit_suite_output(self, y), &score)));
  return sfit_suite_compare(self, "the loss with a cost", example->log_z - score,
                            self->log_z - self->scores[y], SFIT_EXACT);
}

sfit_status sfit_suite_check_cost(sfit_suite *self) {
  if (self->log_z == -INFINITY || !sfit_oracle_sums_parts(self->oracle) ||
      sfit_suite_tolerance(self, SFIT_OP_LOG_PARTITION) != SFIT_EXACT) {
    return SFIT_OK;
  }
  size_t y = sfit_random_below(&self->work.random, self->count);
  while (self->scores[y] == -INFINITY) {
    y = (y + 1) % self->count;
  }
  sfit_cost cost = {.oracle = self->oracle, .amount = 0.7};
  const sfit_status status = check_cost_with(self, &cost, y);
  sfit_cost_free(&cost);
  return status;
}

sfit_status sfit_suite_check_sums(sfit_suite *self) {
  double *slopes = sfit_suite_take(self, self->count, sizeof(double));
  if (slopes == NULL) {
    return SFIT_NO_MEMORY;
  }
  double mean = 0;
  SFIT_TRY(find_slopes(self, slopes, &mean));
  double tolerance = sfit_suite_tolerance(self, SFIT_OP_LOG_PARTITION);
  if (tolerance > 0) {
    SFIT_TRY(check_log_z(self, mean, tolerance));
  }
  tolerance = sfit_suite_tolerance(self, SFIT_OP_COVARIANCE);
  if (tolerance > 0 && sfit_oracle_sums_parts(self->oracle)) {
    for (size_t y = 0; y < self->count; y++) {
      slopes[y] = self->probabilities[y] * (slopes[y] - mean);
    }
    SFIT_TRY(check_added(self, "`covariance_product`", sfit_oracle_covariance_product, slopes,
                         tolerance));
  }
  tolerance = sfit_suite_tolerance(self, SFIT_OP_PSEUDOLIKELIHOOD);
  if (tolerance > 0 && self->clamps_kind == SFIT_CLAMPS_NONE && self->log_z > -INFINITY) {
    SFIT_TRY(check_pseudolikelihood(self, tolerance));
  }
  return SFIT_OK;
}

static sfit_status check_together(sfit_suite *self, const char *what, batch_call *call,
                                  sfit_example *const *batch) {
  sfit_example alone[BATCH];
  for (size_t e = 0; e < BATCH; e++) {
    alone[e] = *batch[e];
    double **marginals = copy_marginals(self, batch[e]);
    if (marginals == NULL) {
      return SFIT_NO_MEMORY;
    }
    for (size_t t = 0; e > 0 && t < self->oracle->table_count; t++) {
      if (self->oracle->tables[t].source == SFIT_SOURCE_CONSTANT) {
        marginals[t] = alone[0].marginals[t];
      }
    }
    alone[e].marginals = marginals;
    alone[e].log_z = batch[e]->log_z = NAN;
    SFIT_TRY(sfit_suite_call(self, what,
                             call(self->oracle, &self->work, &(sfit_example *){&alone[e]}, 1)));
  }
  SFIT_TRY(sfit_suite_call(self, what, call(self->oracle, &self->work, batch, BATCH)));
  for (size_t e = 0; e < BATCH; e++) {
    self->example.items = batch[e]->items;
    if (call != sfit_oracle_covariance_product) {
      SFIT_TRY(sfit_suite_compare(self, "log Z in a batch", batch[e]->log_z, alone[e].log_z,
                                  SFIT_EXACT));
    }
    SFIT_TRY(sfit_suite_compare_tables(self, what, batch[e]->items, batch[e]->marginals,
                                       alone[e].marginals, SFIT_EXACT));
  }
  return SFIT_OK;
}

sfit_status sfit_suite_check_batch(sfit_suite *self, const size_t *sizes, size_t size_count) {
  static const sfit_clamps_kind clamps[] = {SFIT_CLAMPS_NONE, SFIT_CLAMPS_NONE, SFIT_CLAMPS_BLIND,
                                            SFIT_CLAMPS_NONE, SFIT_CLAMPS_CONTRADICTORY};
  sfit_example examples[BATCH];
  sfit_example *batch[BATCH];
  for (size_t e = 0; e < BATCH; e++) {
    const size_t items = sizes[sfit_random_below(&self->work.random, size_count)];
    self->clamps_kind = clamps[e % (sizeof clamps / sizeof *clamps)];
    SFIT_TRY(sfit_suite_example(self, items, e > 0 ? examples : NULL, &examples[e]));
    batch[BATCH - 1 - e] = &examples[e]; // a batch need not lie in order in memory
  }
  self->clamps_kind = SFIT_CLAMPS_BLIND;
  SFIT_TRY(sfit_suite_call(self, "`prepare`",
                           sfit_oracle_prepare(self->oracle, &self->work, examples[0].scores)));
  if (sfit_suite_tolerance(self, SFIT_OP_LOG_PARTITION) == SFIT_EXACT) {
    SFIT_TRY(check_together(self, "`log_partition` on a batch", sfit_oracle_log_partition, batch));
    SFIT_TRY(check_together(self, "`expected` on a batch", sfit_oracle_expected, batch));
  }
  if (sfit_suite_tolerance(self, SFIT_OP_COVARIANCE) == SFIT_EXACT) {
    SFIT_TRY(check_together(self, "`covariance_product` on a batch", sfit_oracle_covariance_product,
                            batch));
  }
  return SFIT_OK;
}
