// SPDX-License-Identifier: GPL-3.0-or-later
// What needs only one label's distribution given the others, and so works on any graph:
//
//   p(y_j = 1 | the rest) = 1 / (1 + exp -field_j)      field_j = unary[j] + sum_k edge[jk] y_k
#ifndef SFIT_STRUCTURES_PAIRWISE_LOCAL_H
#define SFIT_STRUCTURES_PAIRWISE_LOCAL_H

#include "structures/pairwise/pairwise.h"

// `output` holds only 0 and 1.
sfit_status sfit_pairwise_pseudolikelihood(const sfit_graph *graph, sfit_context *context,
                                           const sfit_example *example, const int32_t *output,
                                           double *loss);

// Sets model->neighbours, in memory of the instance.
sfit_status sfit_gibbs_plan(sfit_problem *problem, sfit_pairwise_model *model);

// Approximate, and decided by the context's random numbers.
sfit_status sfit_gibbs_argmax(const sfit_pairwise_model *model, sfit_context *context,
                              const sfit_example *example, int32_t *output);
sfit_status sfit_gibbs_marginals(const sfit_pairwise_model *model, sfit_context *context,
                                 const sfit_example *example, double *probabilities);
sfit_status sfit_gibbs_sample(const sfit_pairwise_model *model, sfit_context *context,
                              const sfit_example *example, size_t count, int32_t *outputs);

#endif
