// SPDX-License-Identifier: GPL-3.0-or-later
// One random example of the conformance suite, with its right values by brute force. Those come
// from `outputs` and `parts` alone, by the plainest sums, so they also check enumeration.
#ifndef SFIT_CORE_ORACLE_CONFORMANCE_TRIAL_H
#define SFIT_CORE_ORACLE_CONFORMANCE_TRIAL_H

#include "core/base/names.h"
#include "core/oracle/oracle.h"

#define SFIT_EXACT 1e-8 // relative above 1, absolute below
#define SFIT_LOOSE 0.2  // for what is declared approximate

typedef enum sfit_scores_kind {
  SFIT_SCORES_ORDINARY,
  SFIT_SCORES_ZERO,
  SFIT_SCORES_HUGE,
  SFIT_SCORES_FORBIDDING,
} sfit_scores_kind;

typedef enum sfit_clamps_kind {
  SFIT_CLAMPS_NONE,
  SFIT_CLAMPS_SOME, // which leave at least one output
  SFIT_CLAMPS_ALL,
  SFIT_CLAMPS_BLIND, // which may leave none
  SFIT_CLAMPS_CONTRADICTORY,
} sfit_clamps_kind;

typedef struct sfit_suite {
  const sfit_oracle *oracle;
  sfit_workspace work;
  uint64_t seed;
  size_t checks;
  sfit_error *error;

  sfit_scores_kind scores_kind;
  sfit_clamps_kind clamps_kind;
  sfit_example example;

  // Every output of an example of this size.
  size_t count;
  int32_t *outputs; // [count][variables]
  size_t capacity;
  sfit_names numbers; // from an output's bytes to its place

  double *scores;        // [count]: -INFINITY where not allowed
  double *probabilities; // [count]
  double log_z;
} sfit_suite;

// ---- Setting up ----

// Lists the outputs for that many items, and checks the walk itself.
sfit_status sfit_suite_list(sfit_suite *self, size_t items);
// A random example of the trial's kinds, whose marginals already hold something. With `like`, it
// shares that example's constant tables. Clamps that need an output take it from the present list.
sfit_status sfit_suite_example(sfit_suite *self, size_t items, const sfit_example *like,
                               sfit_example *example);
// Draws self->example, prepares it and finds its right values.
sfit_status sfit_suite_start(sfit_suite *self);

static inline const int32_t *sfit_suite_output(const sfit_suite *self, size_t y) {
  return self->outputs + y * self->example.variables;
}

// An output's place in the list, or SFIT_NO_ID.
uint32_t sfit_suite_find(const sfit_suite *self, const int32_t *output);

// Zeroed memory, or a copy of an example's tables, until the trial ends. Null if none is left.
void *sfit_suite_take(sfit_suite *self, size_t count, size_t item_bytes);
double **sfit_suite_copy(sfit_suite *self, size_t items, const double *const *tables);

// ---- Judging. Each returns SFIT_FAILED with the whole story in self->error ----

sfit_status sfit_suite_fail(sfit_suite *self, const char *pattern, ...) SFIT_PRINTF(2, 3);
sfit_status sfit_suite_call(sfit_suite *self, const char *what, sfit_status found);
sfit_status sfit_suite_compare(sfit_suite *self, const char *what, double found, double wanted,
                               double tolerance);
// Also insists that the padding is 0.
sfit_status sfit_suite_compare_tables(sfit_suite *self, const char *what, size_t items,
                                      double *const *found, double *const *wanted,
                                      double tolerance);

// How closely an operation must agree in this trial, or 0 to skip it: it is absent, or it is
// approximate and the scores are extreme.
double sfit_suite_tolerance(const sfit_suite *self, unsigned operation);

// ---- The checks ----

sfit_status sfit_suite_check_sums(sfit_suite *self);
sfit_status sfit_suite_check_decoding(sfit_suite *self);
// This one spoils the trial's example and right values, so it comes last.
sfit_status sfit_suite_check_cost(sfit_suite *self);
// A batch of examples of these sizes against each of them alone.
sfit_status sfit_suite_check_batch(sfit_suite *self, const size_t *sizes, size_t size_count);

#endif
