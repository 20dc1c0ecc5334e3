// SPDX-License-Identifier: GPL-3.0-or-later
// Which trials are run, and how their results are compared.
#include "core/oracle/conformance.h"

#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/oracle/conformance/trial.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_OUTPUTS = 1 << 16, MAX_ITEMS = 40 };

sfit_status sfit_suite_fail(sfit_suite *self, const char *pattern, ...) {
  static const char *const scores[] = {"random", "zero", "huge", "some -INFINITY"};
  static const char *const clamps[] = {"no clamps", "some clamps", "all variables clamped",
                                       "random clamps", "contradictory clamps"};
  char fault[600];
  va_list arguments;
  va_start(arguments, pattern);
  sfit_vformat(fault, sizeof fault, pattern, arguments);
  va_end(arguments);
  return SFIT_FAIL(self->error, SFIT_FAILED,
                   "structure '%s' fails the conformance suite: %s (%zu item%s, %s scores, %s, "
                   "seed %" PRIu64 ")",
                   self->oracle->structure.name, fault, self->example.items,
                   self->example.items == 1 ? "" : "s", scores[self->scores_kind],
                   clamps[self->clamps_kind], self->seed);
}

sfit_status sfit_suite_call(sfit_suite *self, const char *what, sfit_status found) {
  if (found == SFIT_OK || found == SFIT_NO_MEMORY) {
    return found;
  }
  return sfit_suite_fail(self, "%s fails: %s", what, self->work.error.message);
}

static bool close_to(double found, double wanted, double tolerance) {
  return found == wanted ||
         (isfinite(wanted) && fabs(found - wanted) <= tolerance * fmax(1, fabs(wanted)));
}

sfit_status sfit_suite_compare(sfit_suite *self, const char *what, double found, double wanted,
                               double tolerance) {
  self->checks++;
  return close_to(found, wanted, tolerance)
             ? SFIT_OK
             : sfit_suite_fail(self, "%s is %.12g and should be %.12g", what, found, wanted);
}

sfit_status sfit_suite_compare_tables(sfit_suite *self, const char *what, size_t items,
                                      double *const *found, double *const *wanted,
                                      double tolerance) {
  const sfit_oracle *oracle = self->oracle;
  for (size_t t = 0; t < oracle->table_count; t++) {
    for (size_t c = 0; c < sfit_oracle_cells(oracle, t, items); c++) {
      const size_t column = c % oracle->strides[t];
      const bool padding = column >= oracle->tables[t].columns;
      self->checks += !padding;
      if (!close_to(found[t][c], wanted[t][c], padding ? 0 : tolerance)) {
        return sfit_suite_fail(
            self, "%s leaves %.12g in table '%s', row %zu, column %zu%s, and should leave %.12g",
            what, found[t][c], oracle->tables[t].name, c / oracle->strides[t], column,
            padding ? " (padding)" : "", wanted[t][c]);
      }
    }
  }
  return SFIT_OK;
}

double sfit_suite_tolerance(const sfit_suite *self, unsigned operation) {
  if (self->oracle->absent & operation) {
    return 0;
  }
  if (self->oracle->approximate & operation) {
    return self->scores_kind <= SFIT_SCORES_ZERO ? SFIT_LOOSE : 0;
  }
  return SFIT_EXACT;
}

static sfit_status run_trials(sfit_suite *self) {
  static const struct {
    sfit_scores_kind scores;
    sfit_clamps_kind clamps;
  } kinds[] = {
      {SFIT_SCORES_ORDINARY, SFIT_CLAMPS_NONE},   {SFIT_SCORES_ZERO, SFIT_CLAMPS_NONE},
      {SFIT_SCORES_ORDINARY, SFIT_CLAMPS_SOME},   {SFIT_SCORES_ORDINARY, SFIT_CLAMPS_ALL},
      {SFIT_SCORES_ORDINARY, SFIT_CLAMPS_BLIND},  {SFIT_SCORES_ORDINARY, SFIT_CLAMPS_CONTRADICTORY},
      {SFIT_SCORES_HUGE, SFIT_CLAMPS_NONE},       {SFIT_SCORES_HUGE, SFIT_CLAMPS_SOME},
      {SFIT_SCORES_HUGE, SFIT_CLAMPS_ALL},        {SFIT_SCORES_FORBIDDING, SFIT_CLAMPS_NONE},
      {SFIT_SCORES_FORBIDDING, SFIT_CLAMPS_SOME},
  };
  for (size_t i = 0; i < SFIT_COUNT_OF(kinds); i++) {
    self->scores_kind = kinds[i].scores;
    self->clamps_kind = kinds[i].clamps;
    sfit_arena_rewind(&self->work.scratch, (sfit_arena_mark){0});
    SFIT_TRY(sfit_suite_start(self));
    SFIT_TRY(sfit_suite_check_sums(self));
    SFIT_TRY(sfit_suite_check_decoding(self));
    SFIT_TRY(sfit_suite_check_cost(self));
  }
  return SFIT_OK;
}

static sfit_status run(sfit_suite *self, size_t max_items) {
  const sfit_oracle *oracle = self->oracle;
  size_t sizes[MAX_ITEMS];
  size_t size_count = 0;
  for (size_t items = 1; items <= max_items; items += items < 8 ? 1 : 9) {
    const sfit_example shape = sfit_oracle_example(oracle, items);
    if (!(oracle->structure.log_count(oracle->self, &shape) > log(MAX_OUTPUTS + 0.5))) {
      sizes[size_count++] = items;
      SFIT_TRY(sfit_suite_list(self, items));
      SFIT_TRY(run_trials(self));
    }
  }
  for (int kind = SFIT_SCORES_ORDINARY; size_count > 0 && kind <= SFIT_SCORES_FORBIDDING; kind++) {
    self->scores_kind = (sfit_scores_kind)kind;
    sfit_arena_rewind(&self->work.scratch, (sfit_arena_mark){0});
    SFIT_TRY(sfit_suite_check_batch(self, sizes, size_count));
  }
  return SFIT_OK;
}

sfit_status sfit_conformance_check(const sfit_oracle *oracle, size_t max_items, uint64_t seed,
                                   size_t *checks, sfit_error *error) {
  sfit_suite trial = {.oracle = oracle, .seed = seed, .error = error};
  sfit_workspace_init(&trial.work);
  trial.work.random = sfit_random_start(seed, 0);
  const size_t longest = sfit_min(sfit_task_max_items(oracle->task), MAX_ITEMS);
  const sfit_status status =
      oracle->structure.outputs != NULL ? run(&trial, sfit_min(max_items, longest)) : SFIT_OK;
  if (checks != NULL) {
    *checks = trial.checks;
  }
  free(trial.outputs);
  sfit_names_free(&trial.numbers);
  sfit_workspace_free(&trial.work);
  return status == SFIT_NO_MEMORY ? SFIT_OUT_OF_MEMORY(error) : status;
}
