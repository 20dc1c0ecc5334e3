// SPDX-License-Identifier: GPL-3.0-or-later
// Sums with a cost, for a structure that does not read it. Either its outputs are listed, or they
// are sorted by the set W of the variables that they have wrong, which `allowed` can express:
//
//   Z = sum_W exp(cost |W|) Z(those in W are wrong, and the other known variables right)
#include "core/base/logspace.h"
#include "core/oracle/derived.h"
#include "core/oracle/enumerate/enumerate.h"
#include "core/oracle/enumerate/listing.h"

enum {
  MOST_KNOWN = 12,       // variables, for 2^12 sets
  OUTPUTS_PER_CALL = 16, // listing this many takes about as long as one log Z
};

static size_t count_known(const sfit_example *example, const int32_t *gold) {
  size_t known = 0;
  for (size_t v = 0; v < example->variables; v++) {
    known += gold[v] != SFIT_UNKNOWN;
  }
  return known;
}

static bool is_better_listed(const sfit_oracle *oracle, const sfit_example *example, size_t known) {
  const double most =
      known <= MOST_KNOWN ? ldexp(OUTPUTS_PER_CALL, (int)known) : SFIT_MAX_ENUMERATED;
  return oracle->structure.outputs != NULL &&
         oracle->structure.log_count(oracle->self, example) <= log(most + 0.5);
}

bool sfit_derived_cost_is_feasible(const sfit_oracle *oracle, const sfit_example *example,
                                   const int32_t *gold) {
  const size_t known = count_known(example, gold);
  return known <= MOST_KNOWN || is_better_listed(oracle, example, known);
}

// Bit b of `wrong` stands for the bth known variable. Returns the cost of that set.
static double allow_set(const sfit_example *example, size_t wrong, uint8_t *allowed) {
  double cost = 0;
  for (size_t v = 0; v < example->variables; v++) {
    const int32_t gold = example->gold[v];
    const bool is_wrong = gold != SFIT_UNKNOWN && (wrong & 1) != 0;
    sfit_allowed_set(allowed, example, v, is_wrong ? SFIT_UNKNOWN : gold);
    if (is_wrong) {
      allowed[v * example->values + (size_t)gold] = 0;
      cost += example->cost;
    }
    wrong >>= gold != SFIT_UNKNOWN;
  }
  return cost;
}

static sfit_status sum_over_sets(const sfit_oracle *oracle, sfit_workspace *work, bool expected,
                                 sfit_example *example, size_t sets) {
  double *terms = sfit_workspace_take(work, sets, sizeof *terms);
  uint8_t *allowed = sfit_workspace_take(work, example->variables, example->values);
  if (terms == NULL || allowed == NULL) {
    return SFIT_NO_MEMORY;
  }
  sfit_example clamped = *example;
  clamped.cost = 0;
  clamped.allowed = allowed;
  for (size_t wrong = 0; wrong < sets; wrong++) {
    const double cost = allow_set(example, wrong, allowed);
    SFIT_TRY(sfit_oracle_log_partition(oracle, work, &(sfit_example *){&clamped}, 1));
    terms[wrong] = clamped.log_z + cost;
  }
  example->log_z = sfit_log_sum(terms, sets);
  for (size_t wrong = 0; expected && wrong < sets; wrong++) {
    if (terms[wrong] > -INFINITY) {
      allow_set(example, wrong, allowed);
      clamped.coefficient = example->coefficient * exp(terms[wrong] - example->log_z);
      SFIT_TRY(sfit_oracle_expected(oracle, work, &(sfit_example *){&clamped}, 1));
    }
  }
  return SFIT_OK;
}

sfit_status sfit_derived_cost_sum(const sfit_oracle *oracle, sfit_workspace *work, bool expected,
                                  sfit_example *const *batch, size_t count) {
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  for (size_t e = 0; e < count; e++) {
    const size_t known = batch[e]->cost != 0 ? count_known(batch[e], batch[e]->gold) : 0;
    if (batch[e]->cost == 0) {
      SFIT_TRY((expected ? sfit_oracle_expected : sfit_oracle_log_partition)(oracle, work,
                                                                             batch + e, 1));
    } else if (is_better_listed(oracle, batch[e], known)) {
      SFIT_TRY(sfit_enumerate_sum(oracle, work, expected ? SFIT_SUM_EXPECTED : SFIT_SUM_LOG_Z,
                                  batch + e, 1));
    } else {
      SFIT_TRY(sum_over_sets(oracle, work, expected, batch[e], (size_t)1 << known));
    }
    sfit_arena_rewind(&work->scratch, mark);
  }
  return SFIT_OK;
}
