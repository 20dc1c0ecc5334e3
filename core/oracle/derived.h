// SPDX-License-Identifier: GPL-3.0-or-later
// What the host derives from a structure's required operations, mostly by clamping variables.
// Arguments are those of oracle.h. Each leaves scratch memory for its caller to take back.
#ifndef SFIT_CORE_ORACLE_DERIVED_H
#define SFIT_CORE_ORACLE_DERIVED_H

#include "core/oracle/oracle.h"

// Writes variable v's row of `allowed`: of what the example allows, `value` or, for SFIT_UNKNOWN,
// all.
void sfit_allowed_set(uint8_t *allowed, const sfit_example *example, size_t v, int32_t value);

// One log Z for each value of each variable.
sfit_status sfit_derived_marginals(const sfit_oracle *oracle, sfit_workspace *work,
                                   const sfit_example *example, double *probabilities);
// Up to as many again for each draw.
sfit_status sfit_derived_sample(const sfit_oracle *oracle, sfit_workspace *work,
                                const sfit_example *example, size_t count, int32_t *outputs);
// One argmax for each variable of each output.
sfit_status sfit_derived_top_k(const sfit_oracle *oracle, sfit_workspace *work,
                               const sfit_example *example, size_t k, int32_t *outputs,
                               size_t *found);
sfit_status sfit_derived_entropy(const sfit_oracle *oracle, sfit_workspace *work,
                                 const sfit_example *example, double *entropy);

// log Z, and if `expected` the marginals, with each example's `cost`. That takes a walk over the
// outputs or 2^(known variables) calls, so ask first whether it is feasible.
bool sfit_derived_cost_is_feasible(const sfit_oracle *oracle, const sfit_example *example,
                                   const int32_t *gold);
sfit_status sfit_derived_cost_sum(const sfit_oracle *oracle, sfit_workspace *work, bool expected,
                                  sfit_example *const *batch, size_t count);

#endif
