// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/oracle/derived.h"

#include "core/base/memory.h"
#include "core/oracle/heap.h"

#include <math.h>
#include <string.h>

void sfit_allowed_set(uint8_t *allowed, const sfit_example *example, size_t v, int32_t value) {
  const size_t values = example->values;
  uint8_t *row = allowed + v * values;
  if (value != SFIT_UNKNOWN) {
    memset(row, 0, values);
    if (value >= 0 && (size_t)value < values) {
      row[value] = example->allowed == NULL || example->allowed[v * values + (size_t)value];
    }
  } else if (example->allowed != NULL) {
    memcpy(row, example->allowed + v * values, values);
  } else {
    memset(row, 1, values);
  }
}

// A copy of an example whose allowed values can be narrowed.
typedef struct clamped {
  const sfit_oracle *oracle;
  sfit_workspace *work;
  const sfit_example *original;
  sfit_example example;
  uint8_t *allowed;
} clamped;

static sfit_status start(clamped *self, const sfit_oracle *oracle, sfit_workspace *work,
                         const sfit_example *example) {
  *self = (clamped){oracle, work, example, *example, sfit_oracle_clamp(work, example, NULL)};
  self->example.allowed = self->allowed;
  return self->allowed != NULL ? SFIT_OK : SFIT_NO_MEMORY;
}

static void fix(clamped *self, size_t v, int32_t value) {
  sfit_allowed_set(self->allowed, self->original, v, value);
}

// Fixes the variables before `count` as in `output`, and frees the rest.
static void fix_prefix(clamped *self, const int32_t *output, size_t count) {
  for (size_t v = 0; v < self->example.variables; v++) {
    fix(self, v, v < count ? output[v] : SFIT_UNKNOWN);
  }
}

static sfit_status log_z_of(clamped *self, double *log_z) {
  sfit_example *batch = &self->example;
  SFIT_TRY(sfit_oracle_log_partition(self->oracle, self->work, &batch, 1));
  *log_z = batch->log_z;
  return SFIT_OK;
}

static sfit_status start_summing(clamped *self, const sfit_oracle *oracle, sfit_workspace *work,
                                 const sfit_example *example, double *log_z) {
  SFIT_TRY(start(self, oracle, work, example));
  SFIT_TRY(log_z_of(self, log_z));
  return *log_z > -INFINITY ? SFIT_OK : SFIT_IMPOSSIBLE;
}

// Fixes variable v to `value`, and gives log Z of what is left.
static sfit_status log_z_with(clamped *self, size_t v, size_t value, double *log_z) {
  fix(self, v, (int32_t)value);
  *log_z = -INFINITY;
  return self->allowed[v * self->example.values + value] ? log_z_of(self, log_z) : SFIT_OK;
}

// p(y_v = value) = Z(y_v = value) / Z
sfit_status sfit_derived_marginals(const sfit_oracle *oracle, sfit_workspace *work,
                                   const sfit_example *example, double *probabilities) {
  clamped self;
  double whole = 0;
  SFIT_TRY(start_summing(&self, oracle, work, example, &whole));
  for (size_t v = 0; v < example->variables; v++) {
    for (size_t value = 0; value < example->values; value++) {
      double share = 0;
      SFIT_TRY(log_z_with(&self, v, value, &share));
      probabilities[v * example->values + value] = fmin(exp(share - whole), 1);
    }
    fix(&self, v, SFIT_UNKNOWN);
  }
  return SFIT_OK;
}

// Each variable in turn, given those before it. If rounding leaves the probabilities short of the
// random number, the last possible value stands.
static sfit_status draw(clamped *self, double log_z, int32_t *output) {
  fix_prefix(self, output, 0);
  for (size_t v = 0; v < self->example.variables; v++) {
    const double given = log_z;
    double left = sfit_random_uniform(&self->work->random);
    output[v] = 0;
    for (size_t value = 0; value < self->example.values && left >= 0; value++) {
      double share = 0;
      SFIT_TRY(log_z_with(self, v, value, &share));
      const double probability = exp(share - given);
      if (probability > 0) {
        left -= probability;
        output[v] = (int32_t)value;
        log_z = share;
      }
    }
    fix(self, v, output[v]);
  }
  return SFIT_OK;
}

sfit_status sfit_derived_sample(const sfit_oracle *oracle, sfit_workspace *work,
                                const sfit_example *example, size_t count, int32_t *outputs) {
  clamped self;
  double whole = 0;
  SFIT_TRY(start_summing(&self, oracle, work, example, &whole));
  for (size_t i = 0; i < count; i++) {
    SFIT_TRY(draw(&self, whole, outputs + i * example->variables));
  }
  return SFIT_OK;
}

// Lawler's method. The outputs not yet ranked are kept in disjoint regions. Region (i, v) holds
// those of output i's own region that agree with it before variable v and differ at v. In a heap
// entry `major` is i, `minor` is v, and the priority is the region's best score.
typedef struct ranking {
  clamped space;
  int32_t *outputs;
  size_t found;
  sfit_heap_entry *origins; // [found]: the region whose best each output was
  size_t origin_capacity;
  sfit_heap regions;
  size_t region_capacity;
  int32_t *trial;
} ranking;

// Expects the variables before v to be fixed already.
static void narrow_to_region(ranking *self, size_t i, size_t v) {
  const sfit_example *example = &self->space.example;
  uint8_t *row = self->space.allowed + v * example->values;
  for (;; i = self->origins[i].major) {
    row[self->outputs[i * example->variables + v]] = 0;
    if (i == 0 || self->origins[i].minor != v) {
      return;
    }
  }
}

static sfit_status best_of(clamped *space, int32_t *output, double *score) {
  SFIT_TRY(sfit_oracle_argmax(space->oracle, space->work, &space->example, output));
  return sfit_oracle_score(space->oracle, space->work, &space->example, output, score);
}

// Splits what is left of output i's region.
static sfit_status split(ranking *self, size_t i) {
  const size_t variables = self->space.example.variables;
  const int32_t *output = self->outputs + i * variables;
  if (!SFIT_RESERVE(self->regions.entries, self->region_capacity,
                    self->regions.count + variables)) {
    return SFIT_OUT_OF_MEMORY(&self->space.work->error);
  }
  fix_prefix(&self->space, output, self->origins[i].minor);
  for (size_t v = self->origins[i].minor; v < variables; v++) {
    narrow_to_region(self, i, v);
    double score = 0;
    const sfit_status status = best_of(&self->space, self->trial, &score);
    if (status == SFIT_OK && score > -INFINITY) {
      sfit_heap_push(&self->regions, (sfit_heap_entry){score, i, v});
    } else if (status != SFIT_OK && status != SFIT_IMPOSSIBLE) {
      return status;
    }
    fix(&self->space, v, output[v]);
  }
  return SFIT_OK;
}

// A region's best output is found again when its turn comes: keeping all would take memory
// quadratic in the variables.
static sfit_status rank(ranking *self, size_t k) {
  const size_t variables = self->space.example.variables;
  sfit_heap_entry region = {0};
  for (;;) {
    if (!SFIT_RESERVE(self->origins, self->origin_capacity, self->found + 1)) {
      return SFIT_OUT_OF_MEMORY(&self->space.work->error);
    }
    SFIT_TRY(best_of(&self->space, self->outputs + self->found * variables, &region.priority));
    self->origins[self->found++] = region;
    if (self->found == k) {
      return SFIT_OK;
    }
    SFIT_TRY(split(self, self->found - 1));
    if (self->regions.count == 0) {
      return SFIT_OK;
    }
    region = sfit_heap_pop(&self->regions);
    fix_prefix(&self->space, self->outputs + region.major * variables, region.minor);
    narrow_to_region(self, region.major, region.minor);
  }
}

// An approximate argmax may find a better output later. After an exact one only rounding is left
// to mend, so an insertion sort has next to nothing to do.
static void sort_found(ranking *self) {
  const size_t variables = self->space.example.variables;
  const size_t bytes = variables * sizeof(int32_t);
  for (size_t i = 1; i < self->found; i++) {
    const double score = self->origins[i].priority;
    size_t place = i;
    for (; place > 0 && self->origins[place - 1].priority < score; place--) {
      self->origins[place].priority = self->origins[place - 1].priority;
    }
    self->origins[place].priority = score;
    int32_t *target = self->outputs + place * variables;
    memcpy(self->trial, self->outputs + i * variables, bytes);
    memmove(target + variables, target, (i - place) * bytes);
    memcpy(target, self->trial, bytes);
  }
}

sfit_status sfit_derived_top_k(const sfit_oracle *oracle, sfit_workspace *work,
                               const sfit_example *example, size_t k, int32_t *outputs,
                               size_t *found) {
  ranking self = {.trial = sfit_workspace_take(work, example->variables, sizeof(int32_t))};
  self.outputs = outputs;
  if (self.trial == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(start(&self.space, oracle, work, example));
  const sfit_status status = rank(&self, k);
  if (status == SFIT_OK) {
    sort_found(&self);
    *found = self.found;
  }
  free(self.origins);
  free(self.regions.entries);
  return status;
}

// H = log Z - E[S]. A forbidden part has the marginal 0 and adds nothing.
sfit_status sfit_derived_entropy(const sfit_oracle *oracle, sfit_workspace *work,
                                 const sfit_example *example, double *entropy) {
  double **marginals = sfit_oracle_tables(oracle, work, example->items);
  if (marginals == NULL) {
    return SFIT_NO_MEMORY;
  }
  sfit_example copy = *example;
  copy.marginals = marginals;
  copy.coefficient = 1;
  SFIT_TRY(sfit_oracle_expected(oracle, work, &(sfit_example *){&copy}, 1));
  if (copy.log_z == -INFINITY) {
    return SFIT_IMPOSSIBLE;
  }
  double mean = 0;
  for (size_t t = 0; t < oracle->table_count; t++) {
    const size_t cells = sfit_oracle_cells(oracle, t, example->items);
    for (size_t c = 0; c < cells; c++) {
      mean += marginals[t][c] != 0 ? marginals[t][c] * example->scores[t][c] : 0;
    }
  }
  *entropy = copy.log_z < mean ? 0 : copy.log_z - mean;
  return SFIT_OK;
}
