// SPDX-License-Identifier: GPL-3.0-or-later
// Lists the outputs, draws random examples and finds their right values.
#include "core/oracle/conformance/trial.h"

#include "core/base/logspace.h"
#include "core/base/memory.h"

#include <math.h>
#include <string.h>

enum { PROBES = 200, SOILED_BYTES = 1 << 14 };

void *sfit_suite_take(sfit_suite *self, size_t count, size_t item_bytes) {
  void *memory = sfit_workspace_take(&self->work, count, item_bytes);
  return memory != NULL ? memset(memory, 0, count * item_bytes) : NULL;
}

double **sfit_suite_copy(sfit_suite *self, size_t items, const double *const *tables) {
  double **copy = sfit_oracle_tables(self->oracle, &self->work, items);
  for (size_t t = 0; copy != NULL && t < self->oracle->table_count; t++) {
    memcpy(copy[t], tables[t], sfit_oracle_cells(self->oracle, t, items) * sizeof(double));
  }
  return copy;
}

uint32_t sfit_suite_find(const sfit_suite *self, const int32_t *output) {
  return sfit_names_find(&self->numbers, (const char *)output,
                         self->example.variables * sizeof(int32_t));
}

typedef struct lister {
  sfit_visitor visitor; // first, so that the callback finds the rest
  sfit_suite *trial;
  double promised;
  bool refused; // the walk was ended here, with the reason given
} lister;

static const char *output_fault(const lister *self, const int32_t *output) {
  const sfit_example *example = &self->trial->example;
  for (size_t v = 0; v < example->variables; v++) {
    if (output[v] < 0 || (size_t)output[v] >= example->values) {
      return "a value out of range";
    }
  }
  if (sfit_suite_find(self->trial, output) != SFIT_NO_ID) {
    return "an output twice";
  }
  return (double)self->trial->count + 0.5 < self->promised ? NULL
                                                           : "more outputs than `log_count` says";
}

static sfit_status keep(sfit_visitor *visitor, const int32_t *output) {
  lister *self = (lister *)visitor;
  sfit_suite *trial = self->trial;
  const char *fault = output_fault(self, output);
  if (fault != NULL) {
    self->refused = true;
    return sfit_suite_fail(trial, "`outputs` visits %s", fault);
  }
  const size_t variables = trial->example.variables;
  const size_t bytes = variables * sizeof(int32_t);
  if (!SFIT_RESERVE(trial->outputs, trial->capacity, (trial->count + 1) * variables + 1) ||
      sfit_names_add(&trial->numbers, (const char *)output, bytes) == SFIT_NO_ID) {
    return SFIT_NO_MEMORY;
  }
  memcpy(trial->outputs + trial->count++ * variables, output, bytes);
  return SFIT_OK;
}

static void ignore(sfit_parts *parts, size_t table, size_t row, size_t column) {
  (void)parts, (void)table, (void)row, (void)column;
}

// With no log Z of the structure's own, nothing else would notice an output that the walk misses.
static sfit_status probe_for_missed(sfit_suite *self) {
  const sfit_example *example = &self->example;
  int32_t *output = sfit_suite_take(self, example->variables, sizeof(int32_t));
  if (output == NULL) {
    return SFIT_NO_MEMORY;
  }
  sfit_parts parts = {sizeof(sfit_parts), ignore};
  for (size_t i = 0; i < PROBES && example->values > 0; i++, self->checks++) {
    for (size_t v = 0; v < example->variables; v++) {
      output[v] = (int32_t)sfit_random_below(&self->work.random, example->values);
    }
    if (sfit_suite_find(self, output) == SFIT_NO_ID &&
        sfit_oracle_parts(self->oracle, &self->work, example, output, &parts) == SFIT_OK) {
      return sfit_suite_fail(self, "`parts` accepts an output that `outputs` does not visit");
    }
  }
  return SFIT_OK;
}

sfit_status sfit_suite_list(sfit_suite *self, size_t items) {
  const sfit_oracle *oracle = self->oracle;
  self->example = sfit_oracle_example(oracle, items);
  self->scores_kind = SFIT_SCORES_ZERO;
  self->clamps_kind = SFIT_CLAMPS_NONE;
  self->count = 0;
  sfit_names_free(&self->numbers);
  const double log_count = oracle->structure.log_count(oracle->self, &self->example);
  lister walk = {{sizeof(sfit_visitor), keep}, self, exp(log_count), false};
  const sfit_status status =
      oracle->structure.outputs(oracle->self, &self->work.context, &self->example, &walk.visitor);
  SFIT_TRY(walk.refused ? SFIT_FAILED : sfit_suite_call(self, "`outputs`", status));
  SFIT_TRY(
      sfit_suite_compare(self, "`log_count`", log_count, log((double)self->count), SFIT_EXACT));
  return oracle->structure.log_partition == NULL ? probe_for_missed(self) : SFIT_OK;
}

static bool chance(sfit_suite *self, double probability) {
  return sfit_random_uniform(&self->work.random) < probability;
}

// Huge scores are beyond what exp can hold. Most are near 0 or 1000 in size, so that the best
// outputs are still close and their probabilities matter.
static double random_score(sfit_suite *self, sfit_scores_kind kind) {
  const double ordinary = 3 * sfit_random_uniform(&self->work.random) - 1.5;
  if (kind == SFIT_SCORES_HUGE) {
    const double level = 1000 * ((double)sfit_random_below(&self->work.random, 3) - 1);
    return chance(self, 0.25) ? 600 * ordinary : level + ordinary;
  }
  if (kind == SFIT_SCORES_FORBIDDING && chance(self, 0.2)) {
    return -INFINITY;
  }
  return kind == SFIT_SCORES_ZERO ? 0 : ordinary;
}

static double **random_tables(sfit_suite *self, size_t items, sfit_scores_kind kind,
                              const double *const *constants) {
  const sfit_oracle *oracle = self->oracle;
  double **tables = sfit_oracle_tables(oracle, &self->work, items);
  for (size_t t = 0; tables != NULL && t < oracle->table_count; t++) {
    if (constants != NULL && oracle->tables[t].source == SFIT_SOURCE_CONSTANT) {
      tables[t] = (double *)constants[t];
      continue;
    }
    for (size_t c = 0; c < sfit_oracle_cells(oracle, t, items); c++) {
      const bool padding = c % oracle->strides[t] >= oracle->tables[t].columns;
      tables[t][c] = padding ? 0 : random_score(self, kind);
    }
  }
  return tables;
}

// A model of successive choices can be conditioned on the first few alone: the variables with the
// lowest values. A trial's examples get them from one of its outputs.
static void clamp_first_choices(sfit_suite *self, const sfit_example *example, uint8_t *allowed) {
  memset(allowed, 1, example->variables * example->values);
  if (example != &self->example) {
    return;
  }
  const int32_t *kept = sfit_suite_output(self, sfit_random_below(&self->work.random, self->count));
  const size_t known = sfit_random_below(&self->work.random, example->values) + 1;
  for (size_t v = 0; v < example->variables; v++) {
    if ((size_t)kept[v] < known) {
      memset(allowed + v * example->values, 0, example->values);
      allowed[v * example->values + (size_t)kept[v]] = 1;
    }
  }
}

static sfit_status draw_clamps(sfit_suite *self, sfit_example *example) {
  const sfit_clamps_kind kind = self->clamps_kind;
  if (kind == SFIT_CLAMPS_NONE) {
    return SFIT_OK;
  }
  uint8_t *allowed = sfit_suite_take(self, example->variables, example->values);
  if (allowed == NULL) {
    return SFIT_NO_MEMORY;
  }
  example->allowed = allowed;
  if (!sfit_oracle_sums_parts(self->oracle) &&
      (kind == SFIT_CLAMPS_SOME || kind == SFIT_CLAMPS_BLIND)) {
    clamp_first_choices(self, example, allowed);
    return SFIT_OK;
  }
  for (size_t c = 0; kind != SFIT_CLAMPS_ALL && c < example->variables * example->values; c++) {
    allowed[c] = kind == SFIT_CLAMPS_CONTRADICTORY || chance(self, 0.7);
  }
  if (kind == SFIT_CLAMPS_CONTRADICTORY && example->variables > 0) {
    const size_t v = sfit_random_below(&self->work.random, example->variables);
    memset(allowed + v * example->values, 0, example->values);
  } else if (kind != SFIT_CLAMPS_BLIND && self->count > 0) {
    const int32_t *kept =
        sfit_suite_output(self, sfit_random_below(&self->work.random, self->count));
    for (size_t v = 0; v < example->variables; v++) {
      allowed[v * example->values + (size_t)kept[v]] = 1;
    }
  }
  return SFIT_OK;
}

sfit_status sfit_suite_example(sfit_suite *self, size_t items, const sfit_example *like,
                               sfit_example *example) {
  const sfit_example shared = like != NULL ? *like : (sfit_example){0};
  *example = sfit_oracle_example(self->oracle, items);
  example->coefficient =
      (chance(self, 0.5) ? 1 : -1) * (1.1 + sfit_random_uniform(&self->work.random));
  example->log_z = NAN;
  example->scores =
      (const double *const *)random_tables(self, items, self->scores_kind, shared.scores);
  example->directions =
      (const double *const *)random_tables(self, items, SFIT_SCORES_ORDINARY, shared.directions);
  example->marginals =
      random_tables(self, items, SFIT_SCORES_ORDINARY, (const double *const *)shared.marginals);
  if (example->scores == NULL || example->directions == NULL || example->marginals == NULL) {
    return SFIT_NO_MEMORY;
  }
  return draw_clamps(self, example);
}

// Scratch memory is not zeroed. Filled with NaN, it gives away a structure that assumes so.
static void soil_scratch(sfit_suite *self) {
  const sfit_arena_mark mark = sfit_arena_here(&self->work.scratch);
  void *memory = sfit_arena_take(&self->work.scratch, SOILED_BYTES, 1);
  if (memory != NULL) {
    memset(memory, 0xff, SOILED_BYTES);
  }
  sfit_arena_rewind(&self->work.scratch, mark);
}

sfit_status sfit_suite_start(sfit_suite *self) {
  sfit_example *example = &self->example;
  SFIT_TRY(sfit_suite_example(self, example->items, NULL, example));
  self->scores = sfit_suite_take(self, self->count, sizeof(double));
  self->probabilities = sfit_suite_take(self, self->count, sizeof(double));
  if (self->scores == NULL || self->probabilities == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t y = 0; y < self->count; y++) {
    const int32_t *output = sfit_suite_output(self, y);
    const sfit_status status =
        sfit_example_allows(example, output)
            ? sfit_oracle_score(self->oracle, &self->work, example, output, &self->scores[y])
            : SFIT_IMPOSSIBLE;
    if (status == SFIT_IMPOSSIBLE) {
      self->scores[y] = -INFINITY;
    } else {
      SFIT_TRY(sfit_suite_call(self, "`parts`", status));
    }
  }
  self->log_z = sfit_log_sum(self->scores, self->count);
  for (size_t y = 0; self->log_z > -INFINITY && y < self->count; y++) {
    self->probabilities[y] = exp(self->scores[y] - self->log_z);
  }
  soil_scratch(self);
  return sfit_suite_call(self, "`prepare`",
                         sfit_oracle_prepare(self->oracle, &self->work, example->scores));
}
