// SPDX-License-Identifier: GPL-3.0-or-later
// A Plackett-Luce ranking is the order of arrival in a race, where runner i takes an exponential
// time with the rate w_i = exp(score). Given one runner's time, the others are independent. So sums
// over all n! rankings become integrals over that time. A few runners are summed over directly.
//
// In log time the integrands are analytic and vanish at both ends. The trapezoid rule's error then
// falls exponentially with 1 / step, and the steps here leave it near 1e-13.
#ifndef SFIT_STRUCTURES_PLACKETT_LUCE_RACE_H
#define SFIT_STRUCTURES_PLACKETT_LUCE_RACE_H

#include "core/base/error.h"
#include "core/oracle/heap.h"

#include <sfit/structure.h>

// The candidates whose places are open, best first: each a score as `priority`, and an item as
// `major`. The places before `first_place` are taken by the others.
typedef struct sfit_race {
  sfit_heap_entry *runners;
  size_t count;
  size_t first_place;
} sfit_race;

// Adds p(runner in place) to probabilities[item * values + place].
sfit_status sfit_race_marginals(sfit_context *context, const sfit_race *race, size_t values,
                                double *probabilities);
sfit_status sfit_race_entropy(sfit_context *context, const sfit_race *race, double *entropy);

#endif
