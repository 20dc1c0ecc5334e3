// SPDX-License-Identifier: GPL-3.0-or-later
// The softmax over the subsets of one size. A subset's score is the sum of its candidates' scores.
#ifndef SFIT_STRUCTURES_SUBSET_SUBSET_H
#define SFIT_STRUCTURES_SUBSET_SUBSET_H

#include "core/base/error.h"

#include <sfit/structure.h>
#include <stdbool.h>

typedef struct sfit_candidate {
  double score;
  size_t item;
} sfit_candidate;

// What is left to choose in an example, once its clamps are heeded.
typedef struct sfit_pool {
  sfit_candidate *free; // [count], best first: those that may be in or out
  size_t count;
  size_t wanted;       // of those
  double forced_score; // of those that must be in
} sfit_pool;

// `pool->free` has room for every item. False if no subset is allowed.
bool sfit_pool_fill(sfit_pool *pool, const sfit_example *example);

static inline bool sfit_subset_forces(const sfit_example *example, size_t item) {
  return example->allowed != NULL && !example->allowed[2 * item];
}

// Sets the candidates that must be in to 1, and all others to 0.
void sfit_subset_start_output(const sfit_example *example, int32_t *output);

// The operations of the contract that sum over the subsets.
sfit_status sfit_subset_log_partition(const void *self, sfit_context *context,
                                      sfit_example *const *batch, size_t count);
sfit_status sfit_subset_expected(const void *self, sfit_context *context,
                                 sfit_example *const *batch, size_t count);
sfit_status sfit_subset_covariance_product(const void *self, sfit_context *context,
                                           sfit_example *const *batch, size_t count);
sfit_status sfit_subset_marginals(const void *self, sfit_context *context,
                                  const sfit_example *example, double *probabilities);
sfit_status sfit_subset_sample(const void *self, sfit_context *context, const sfit_example *example,
                               size_t count, int32_t *outputs);

#endif
