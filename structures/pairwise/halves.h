// SPDX-License-Identifier: GPL-3.0-or-later
// The sum over all 2^n label sets, as matrix products. Split y into its high labels i and its low
// labels j. The unary scores factor, and the edges are the same for all examples:
//
//   Z = sum_ij a[i] Q[i][j] b[j]      a, b = exp of each half's unary scores, Q = exp of the edges'
//
// With a batch's a and b as the rows of A and B, the high labels' marginals come from A o (B Q'),
// the low labels' from B o (A Q), and the batch's edge marginals from Q o (A' diag(1 / Z) B).
#ifndef SFIT_STRUCTURES_PAIRWISE_HALVES_H
#define SFIT_STRUCTURES_PAIRWISE_HALVES_H

#include "structures/pairwise/junction.h"

// Each half must fill the widest vector.
enum { SFIT_HALVES_MIN_LABELS = 6 };

sfit_status sfit_halves_prepare(const sfit_graph *graph, sfit_context *context, const double *edges,
                                const void **prepared);

// An example whose scaled Z underflows is passed on to the junction tree.
sfit_status sfit_halves_sum(const sfit_pairwise_model *model, sfit_context *context,
                            sfit_example *const *batch, size_t count, sfit_pairwise_goal goal);

#endif
