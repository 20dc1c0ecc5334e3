// SPDX-License-Identifier: GPL-3.0-or-later
// log Z, expected parts and their covariance: one walk to normalize, and one to add up.
#include "core/oracle/enumerate/enumerate.h"
#include "core/oracle/enumerate/group.h"

#include "core/kernels/kernels.h"

#include <float.h>
#include <math.h>
#include <string.h>

static sfit_status take_values(const sfit_group *self, sfit_part_values *values) {
  size_t cells[SFIT_PART_KINDS] = {0};
  for (size_t t = 0; t < self->oracle->table_count; t++) {
    cells[sfit_part_kind_of(&self->oracle->tables[t])] +=
        sfit_oracle_cells(self->oracle, t, self->examples[0]->items);
  }
  const size_t count = cells[SFIT_PART_SHARED] + cells[SFIT_PART_OWN] * self->lanes;
  values->shared = sfit_workspace_take(self->work, count, sizeof(double));
  if (values->shared == NULL) {
    return SFIT_NO_MEMORY;
  }
  memset(values->shared, 0, count * sizeof(double));
  values->own = values->shared + cells[SFIT_PART_SHARED];
  return SFIT_OK;
}

typedef enum transfer { READ_SCORES, READ_DIRECTIONS, ADD_MARGINALS } transfer;

static void transfer_table(const sfit_example *example, size_t t, transfer way, double *values,
                           size_t cells, size_t step) {
  if (way == ADD_MARGINALS) {
    for (size_t c = 0; c < cells; c++) {
      example->marginals[t][c] += values[c * step];
    }
    return;
  }
  const double *from = way == READ_SCORES ? example->scores[t] : example->directions[t];
  for (size_t c = 0; c < cells; c++) {
    values[c * step] = from[c];
  }
}

// Between the examples' tables and the lanes.
static void transfer_values(const sfit_group *self, transfer way, sfit_part_values values) {
  for (size_t t = 0; t < self->oracle->table_count; t++) {
    const size_t cells = sfit_oracle_cells(self->oracle, t, self->examples[0]->items);
    const bool shared = sfit_part_kind_of(&self->oracle->tables[t]) == SFIT_PART_SHARED;
    const size_t lanes = shared ? 1 : self->lanes;
    double **next = shared ? &values.shared : &values.own;
    for (size_t g = 0; g < lanes; g++) {
      transfer_table(self->examples[g], t, way, *next + g, cells, lanes);
    }
    *next += cells * lanes;
  }
}

sfit_status sfit_group_start(sfit_group *self, bool with_directions) {
  const size_t block = SFIT_BLOCK_OUTPUTS * self->lanes;
  self->weights = sfit_workspace_take(self->work, 2 * block, sizeof(double));
  if (self->weights == NULL) {
    return SFIT_NO_MEMORY;
  }
  self->slopes = self->weights + block;
  SFIT_TRY(take_values(self, &self->scores));
  transfer_values(self, READ_SCORES, self->scores);
  if (with_directions) {
    SFIT_TRY(take_values(self, &self->directions));
    transfer_values(self, READ_DIRECTIONS, self->directions);
  }
  return SFIT_OK;
}

static void add_lanes(double *restrict to, const double *restrict from, size_t lanes) {
  for (size_t g = 0; g < lanes; g++) {
    to[g] += from[g];
  }
}

// sums[y] = the sum of `values` over y's parts
static void sum_over_parts(const sfit_output_block *block, sfit_part_values values, size_t lanes,
                           double *sums) {
  const sfit_part_lists shared = block->parts[SFIT_PART_SHARED];
  const sfit_part_lists own = block->parts[SFIT_PART_OWN];
  for (size_t y = 0; y < block->count; y++, sums += lanes) {
    double common = 0;
    for (size_t p = shared.starts[y]; p < shared.starts[y + 1]; p++) {
      common += values.shared[shared.cells[p]];
    }
    for (size_t g = 0; g < lanes; g++) {
      sums[g] = common;
    }
    for (size_t p = own.starts[y]; p < own.starts[y + 1]; p++) {
      add_lanes(sums, values.own + own.cells[p] * lanes, lanes);
    }
  }
}

// The transpose: adds weights[y] to each of y's parts.
static void add_to_parts(const sfit_output_block *block, const double *weights, size_t lanes,
                         sfit_part_values values) {
  const sfit_part_lists shared = block->parts[SFIT_PART_SHARED];
  const sfit_part_lists own = block->parts[SFIT_PART_OWN];
  for (size_t y = 0; y < block->count; y++, weights += lanes) {
    double common = 0;
    for (size_t g = 0; g < lanes; g++) {
      common += weights[g];
    }
    for (size_t p = shared.starts[y]; p < shared.starts[y + 1]; p++) {
      values.shared[shared.cells[p]] += common;
    }
    for (size_t p = own.starts[y]; p < own.starts[y + 1]; p++) {
      add_lanes(values.own + own.cells[p] * lanes, weights, lanes);
    }
  }
}

void sfit_group_score(sfit_group *self, const sfit_output_block *block) {
  sum_over_parts(block, self->scores, self->lanes, self->weights);
  if (self->directions.shared != NULL) {
    sum_over_parts(block, self->directions, self->lanes, self->slopes);
  }
  for (size_t g = 0; g < self->lanes; g++) {
    const sfit_example *example = self->examples[g];
    for (size_t y = 0; example->cost != 0 && y < block->count; y++) {
      for (size_t v = 0; v < example->variables; v++) {
        self->weights[y * self->lanes + g] +=
            sfit_example_cost(example, v, (size_t)block->outputs[y * example->variables + v]);
      }
    }
    for (size_t y = 0; example->allowed != NULL && y < block->count; y++) {
      if (!sfit_example_allows(example, block->outputs + y * example->variables)) {
        self->weights[y * self->lanes + g] = -INFINITY;
      }
    }
  }
}

// weights = exp(weights - top)
static void exponentiate(sfit_group *self, size_t count) {
  for (size_t y = 0; y < count; y++) {
    double *restrict row = self->weights + y * self->lanes;
    for (size_t g = 0; g < self->lanes; g++) {
      row[g] -= self->top[g];
    }
  }
  sfit_kernels_active()->exp(self->weights, self->weights, count * self->lanes);
}

// The sums are kept relative to the best score so far, and scaled down when a better one comes.
static void add_to_totals(void *reader, const sfit_output_block *block) {
  sfit_group *self = reader;
  const size_t lanes = self->lanes;
  double before[SFIT_GROUP_LANES];
  memcpy(before, self->top, sizeof before);
  sfit_group_score(self, block);
  for (size_t y = 0; y < block->count; y++) {
    const double *restrict row = self->weights + y * lanes;
    for (size_t g = 0; g < lanes; g++) {
      self->top[g] = row[g] > self->top[g] ? row[g] : self->top[g];
    }
  }
  for (size_t g = 0; g < lanes; g++) {
    if (self->total[g] > 0 && self->top[g] > before[g]) {
      const double scale = exp(before[g] - self->top[g]);
      self->total[g] *= scale;
      self->moment[g] *= scale;
    }
  }
  exponentiate(self, block->count);
  for (size_t y = 0; y < block->count; y++) {
    add_lanes(self->total, self->weights + y * lanes, lanes);
    for (size_t g = 0; self->directions.shared != NULL && g < lanes; g++) {
      self->moment[g] += self->weights[y * lanes + g] * self->slopes[y * lanes + g];
    }
  }
}

sfit_status sfit_group_normalize(sfit_group *self) {
  for (size_t g = 0; g < self->lanes; g++) {
    self->top[g] = -DBL_MAX; // finite, so that a forbidden output's weight is 0 and never NaN
  }
  return sfit_listing_walk(self->oracle, self->work, self->examples[0], add_to_totals, self);
}

// weights = coefficient * p(y)
void sfit_group_weigh(sfit_group *self, const sfit_output_block *block) {
  double factors[SFIT_GROUP_LANES] = {0};
  for (size_t g = 0; g < self->lanes; g++) {
    factors[g] = self->total[g] == 0 ? 0 : self->examples[g]->coefficient / self->total[g];
  }
  sfit_group_score(self, block);
  exponentiate(self, block->count);
  for (size_t y = 0; y < block->count; y++) {
    for (size_t g = 0; g < self->lanes; g++) {
      self->weights[y * self->lanes + g] *= factors[g];
    }
  }
}

// E[parts] = sum_y p(y) parts(y)
// Cov[parts] directions = sum_y p(y) (slope(y) - E[slope]) parts(y)
static void add_to_marginals(void *reader, const sfit_output_block *block) {
  sfit_group *self = reader;
  sfit_group_weigh(self, block);
  for (size_t g = 0; self->directions.shared != NULL && g < self->lanes; g++) {
    const double mean = self->total[g] == 0 ? 0 : self->moment[g] / self->total[g];
    for (size_t i = g; i < block->count * self->lanes; i += self->lanes) {
      self->weights[i] *= self->slopes[i] - mean;
    }
  }
  add_to_parts(block, self->weights, self->lanes, self->marginals);
}

static sfit_status sum_group(sfit_group *self, sfit_sum sum) {
  SFIT_TRY(sfit_group_start(self, sum == SFIT_SUM_COVARIANCE));
  SFIT_TRY(sfit_group_normalize(self));
  for (size_t g = 0; g < self->lanes; g++) {
    self->examples[g]->log_z = self->top[g] + log(self->total[g]);
  }
  if (sum != SFIT_SUM_LOG_Z) {
    SFIT_TRY(take_values(self, &self->marginals));
    SFIT_TRY(
        sfit_listing_walk(self->oracle, self->work, self->examples[0], add_to_marginals, self));
    transfer_values(self, ADD_MARGINALS, self->marginals);
  }
  return SFIT_OK;
}

sfit_status sfit_enumerate_sum(const sfit_oracle *oracle, sfit_workspace *work, sfit_sum sum,
                               sfit_example *const *batch, size_t count) {
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  for (size_t first = 0; first < count;) {
    sfit_group group = {.oracle = oracle, .work = work, .examples = batch + first, .lanes = 1};
    while (group.lanes < SFIT_GROUP_LANES && first + group.lanes < count &&
           batch[first + group.lanes]->items == batch[first]->items &&
           batch[first + group.lanes]->chosen == batch[first]->chosen) {
      group.lanes++;
    }
    SFIT_TRY(sum_group(&group, sum));
    sfit_arena_rewind(&work->scratch, mark);
    first += group.lanes;
  }
  return SFIT_OK;
}
