// SPDX-License-Identifier: GPL-3.0-or-later
// The adjacent-category logit. An item has one score s, and each step up to a level k has an
// intercept a_k:
//
//   log p(k) / p(k - 1) = a_k + s            score(k) = a_1 + ... + a_k + k s
//
// So each operation writes out the levels' scores, and hands them to the softmax.
#include "structures/softmax/softmax.h"
#include "structures/walk.h"

#include <string.h>

enum { SLOPE, INTERCEPT };

static sfit_status shape(const void *self, sfit_context *context, const sfit_example *example,
                         sfit_softmax_shape *found) {
  (void)self, (void)context;
  found->step = example->values;
  return SFIT_OK;
}

static sfit_status create(sfit_problem *problem, const void **self) {
  static const sfit_softmax instance = {shape};
  static const char *const names[] = {"slope"};
  *self = &instance;
  if (problem->label_count < 2) {
    return SFIT_FAIL(problem->error, SFIT_INVALID,
                     "ordinal needs two levels or more; check data.label and data.labels");
  }
  const size_t steps = problem->label_count - 1;
  uint32_t *pairs = problem->allocate(problem, steps, 2 * sizeof *pairs);
  if (pairs == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t step = 0; step < steps; step++) {
    pairs[2 * step] = (uint32_t)step + 1;
    pairs[2 * step + 1] = (uint32_t)step;
  }
  SFIT_TRY(problem->add_table(problem, &(sfit_table){.size = sizeof(sfit_table),
                                                     .name = "level",
                                                     .source = SFIT_SOURCE_ITEM,
                                                     .columns = 1,
                                                     .names = names}));
  return problem->add_table(problem, &(sfit_table){.size = sizeof(sfit_table),
                                                   .name = "intercept",
                                                   .source = SFIT_SOURCE_CONSTANT,
                                                   .columns = steps,
                                                   .names = problem->labels,
                                                   .second_names = problem->labels,
                                                   .second_count = problem->label_count,
                                                   .separator = " vs ",
                                                   .pairs = pairs});
}

static sfit_status parts_of(const void *self, sfit_context *context, const sfit_example *example,
                            const int32_t *output, sfit_parts *parts) {
  (void)self, (void)context;
  for (size_t i = 0; i < example->items; i++) {
    for (size_t step = 0; step < (size_t)output[i]; step++) {
      parts->add(parts, SLOPE, i, 0);
      parts->add(parts, INTERCEPT, 0, step);
    }
  }
  return SFIT_OK;
}

// An example as the softmax sees it, with one table, [items][levels]. It must not move.
typedef struct by_level {
  sfit_example example;
  double *scores;
  double *directions;
  double *marginals;
} by_level;

static void sum_steps(const sfit_example *example, const double *const *tables, double *levels) {
  for (size_t i = 0; i < example->items; i++, levels += example->values) {
    levels[0] = 0;
    for (size_t k = 1; k < example->values; k++) {
      levels[k] =
          levels[k - 1] + (tables[INTERCEPT][k - 1] + tables[SLOPE][i * example->strides[SLOPE]]);
    }
  }
}

static sfit_status write_levels(sfit_context *context, const sfit_example *example,
                                by_level *levels) {
  const size_t cells = example->items * example->values;
  double *arrays = context->take(context, cells, 3 * sizeof *arrays);
  if (arrays == NULL) {
    return SFIT_NO_MEMORY;
  }
  *levels = (by_level){*example, arrays, arrays + cells, arrays + 2 * cells};
  levels->example.scores = (const double *const *)&levels->scores;
  levels->example.directions = (const double *const *)&levels->directions;
  levels->example.marginals = &levels->marginals;
  memset(levels->marginals, 0, cells * sizeof *arrays);
  sum_steps(example, example->scores, levels->scores);
  for (size_t i = 0; example->cost != 0 && i < example->items; i++) {
    for (size_t k = 0; k < example->values; k++) {
      levels->scores[i * example->values + k] += sfit_example_cost(example, i, k);
    }
  }
  return SFIT_OK;
}

// The transpose of sum_steps: a step belongs to its level and to all above.
static void add_to_steps(const sfit_example *example, const double *levels) {
  for (size_t i = 0; i < example->items; i++, levels += example->values) {
    double above = 0;
    for (size_t k = example->values - 1; k > 0; k--) {
      above += levels[k];
      example->marginals[INTERCEPT][k - 1] += above;
      example->marginals[SLOPE][i * example->strides[SLOPE]] += above;
    }
  }
}

typedef sfit_status softmax_sum(const void *self, sfit_context *context, sfit_example *const *batch,
                                size_t count);

static sfit_status for_batch(const void *self, sfit_context *context, sfit_example *const *batch,
                             size_t count, softmax_sum *sum) {
  for (size_t e = 0; e < count; e++) {
    by_level levels;
    SFIT_TRY(write_levels(context, batch[e], &levels));
    if (sum == sfit_softmax_covariance_product) {
      sum_steps(batch[e], batch[e]->directions, levels.directions);
    }
    SFIT_TRY(sum(self, context, &(sfit_example *){&levels.example}, 1));
    batch[e]->log_z = levels.example.log_z;
    if (sum != sfit_softmax_log_partition) {
      add_to_steps(batch[e], levels.marginals);
    }
  }
  return SFIT_OK;
}

static sfit_status log_partition(const void *self, sfit_context *context,
                                 sfit_example *const *batch, size_t count) {
  return for_batch(self, context, batch, count, sfit_softmax_log_partition);
}

static sfit_status expected(const void *self, sfit_context *context, sfit_example *const *batch,
                            size_t count) {
  return for_batch(self, context, batch, count, sfit_softmax_expected);
}

static sfit_status covariance_product(const void *self, sfit_context *context,
                                      sfit_example *const *batch, size_t count) {
  return for_batch(self, context, batch, count, sfit_softmax_covariance_product);
}

static sfit_status argmax(const void *self, sfit_context *context, const sfit_example *example,
                          int32_t *output) {
  by_level levels;
  SFIT_TRY(write_levels(context, example, &levels));
  return sfit_softmax_argmax(self, context, &levels.example, output);
}

static sfit_status marginals(const void *self, sfit_context *context, const sfit_example *example,
                             double *probabilities) {
  by_level levels;
  SFIT_TRY(write_levels(context, example, &levels));
  return sfit_softmax_marginals(self, context, &levels.example, probabilities);
}

static sfit_status top_k(const void *self, sfit_context *context, const sfit_example *example,
                         size_t k, int32_t *outputs, size_t *found) {
  by_level levels;
  SFIT_TRY(write_levels(context, example, &levels));
  return sfit_softmax_top_k(self, context, &levels.example, k, outputs, found);
}

static sfit_status sample(const void *self, sfit_context *context, const sfit_example *example,
                          size_t count, int32_t *outputs) {
  by_level levels;
  SFIT_TRY(write_levels(context, example, &levels));
  return sfit_softmax_sample(self, context, &levels.example, count, outputs);
}

const sfit_structure sfit_ordinal = {
    .size = sizeof(sfit_structure),
    .name = "ordinal",
    .task = SFIT_TASK_ORDINAL,
    .help = "the adjacent-category logit: one slope per feature, and an intercept per step up",
    .create = create,
    .parts = parts_of,
    .log_partition = log_partition,
    .expected = expected,
    .argmax = argmax,
    .log_count = sfit_walk_log_count,
    .outputs = sfit_walk_outputs,
    .marginals = marginals,
    .top_k = top_k,
    .sample = sample,
    .covariance_product = covariance_product,
    .costs = SFIT_COSTS_OWN,
};
