// SPDX-License-Identifier: GPL-3.0-or-later
// The oracle of every structure that is a product of softmaxes over one table: each row picks one
// of its options, whatever the other rows pick.
//
//   Z = prod_r sum_o exp score(r, o)
#ifndef SFIT_STRUCTURES_SOFTMAX_SOFTMAX_H
#define SFIT_STRUCTURES_SOFTMAX_SOFTMAX_H

#include "core/base/error.h"

#include <sfit/structure.h>

// Where an example's options stand in table 0. Option o of row r is the cell r * step + o - first.
// The options before `first` have no part, and so score 0.
typedef struct sfit_softmax_shape {
  size_t rows;
  size_t options;
  size_t step;
  size_t first;
  const uint8_t *allowed; // [rows][options], or null
} sfit_softmax_shape;

// An instance starts with this.
typedef struct sfit_softmax {
  // `shape` arrives with a row per variable, an option per value and the example's `allowed`.
  sfit_status (*shape)(const void *self, sfit_context *context, const sfit_example *example,
                       sfit_softmax_shape *shape);
} sfit_softmax;

sfit_status sfit_softmax_shape_of(const void *self, sfit_context *context,
                                  const sfit_example *example, sfit_softmax_shape *shape);

// -INFINITY if the option is not allowed.
double sfit_softmax_score(const sfit_softmax_shape *shape, const sfit_example *example, size_t row,
                          size_t option);

// The contract's operations, where an output holds each row's option.
sfit_status sfit_softmax_log_partition(const void *self, sfit_context *context,
                                       sfit_example *const *batch, size_t count);
sfit_status sfit_softmax_expected(const void *self, sfit_context *context,
                                  sfit_example *const *batch, size_t count);
sfit_status sfit_softmax_covariance_product(const void *self, sfit_context *context,
                                            sfit_example *const *batch, size_t count);
sfit_status sfit_softmax_pseudolikelihood(const void *self, sfit_context *context,
                                          const sfit_example *example, const int32_t *output,
                                          double *loss);
sfit_status sfit_softmax_marginals(const void *self, sfit_context *context,
                                   const sfit_example *example, double *probabilities);
sfit_status sfit_softmax_sample(const void *self, sfit_context *context,
                                const sfit_example *example, size_t count, int32_t *outputs);
sfit_status sfit_softmax_argmax(const void *self, sfit_context *context,
                                const sfit_example *example, int32_t *output);
sfit_status sfit_softmax_top_k(const void *self, sfit_context *context, const sfit_example *example,
                               size_t k, int32_t *outputs, size_t *found);

// For a descriptor whose rows are its variables.
#define SFIT_SOFTMAX_OPERATIONS                                                                    \
  .log_partition = sfit_softmax_log_partition, .expected = sfit_softmax_expected,                  \
  .argmax = sfit_softmax_argmax, .marginals = sfit_softmax_marginals, .top_k = sfit_softmax_top_k, \
  .sample = sfit_softmax_sample, .covariance_product = sfit_softmax_covariance_product,            \
  .pseudolikelihood = sfit_softmax_pseudolikelihood

#endif
