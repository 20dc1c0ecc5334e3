// SPDX-License-Identifier: GPL-3.0-or-later
// A structure on your own scores, such as a neural network's.
#ifndef SFIT_SPACE_H
#define SFIT_SPACE_H

#include "handles.h"

#ifdef __cplusplus
extern "C" {
#endif

// The experiment's `structure`, for data of this shape (see sfit_data_create).
SFIT_API sfit_status sfit_space_create(sfit_experiment *experiment, sfit_task task,
                                       const char *const *labels, size_t label_count,
                                       unsigned more_sources, sfit_space **space,
                                       sfit_error *error);
SFIT_API void sfit_space_free(sfit_space *space);

// The tables of part scores, then null.
SFIT_API const sfit_table *sfit_space_table(const sfit_space *space, size_t table);
// The shape of an example of that many items. `rows` has a place for each table. Each may be null.
SFIT_API sfit_status sfit_space_shape(const sfit_space *space, size_t items, size_t *variables,
                                      size_t *values, size_t *rows, sfit_error *error);

// ---- One example ----
// scores[t] is table t's rows, each of `columns` numbers with no padding, or null for zeros. A
// score of -INFINITY forbids its part. `marginals` and `gradients` have the same shapes and are
// overwritten; they, or any entry, may be null. `allowed` is as in `sfit_example`. With no output
// allowed, the status is SFIT_IMPOSSIBLE.

// log Z, and each part's expected count.
SFIT_API sfit_status sfit_space_log_partition(const sfit_space *space, size_t items,
                                              const double *const *scores, const uint8_t *allowed,
                                              double *log_z, double *const *marginals,
                                              sfit_error *error);
// The best output.
SFIT_API sfit_status sfit_space_argmax(const sfit_space *space, size_t items,
                                       const double *const *scores, const uint8_t *allowed,
                                       int32_t *output, sfit_error *error);
// -log p(output), and its gradient in the scores. SFIT_UNKNOWN values are summed out.
SFIT_API sfit_status sfit_space_loss(const sfit_space *space, size_t items,
                                     const double *const *scores, const int32_t *output,
                                     double *loss, double *const *gradients, sfit_error *error);

// ---- A padded batch ----
// Every array gives each example the room of one with `items` items, so `rows`, `variables` and
// `values` below are sfit_space_shape's for that number. A shorter example uses the start of each
// dimension; for arcs those are [item][head]. Padding is never read. In results it is set to 0, or
// to SFIT_UNKNOWN in outputs. Every `void` array holds numbers of the batch's precision.

typedef struct sfit_score_batch {
  size_t size;
  sfit_precision precision;
  size_t count; // of examples
  size_t items;
  const int64_t *lengths; // [count]: each example's own items, from 1; or null if all have `items`
  // Per table: [count][rows][columns], or null for zeros. All examples share a constant table,
  // which is [columns].
  const void *const *scores;
  const uint8_t *allowed; // [count][variables][values], 0 where a value is ruled out; or null
  // [count], or null for all 1. An example's derivatives are multiplied by its coefficient, and
  // those of a constant table are then summed over the batch: a backward pass.
  const void *coefficients;
  const int64_t *chosen; // [count], for a subset alone: how many of each example's items to choose
} sfit_score_batch;

// These three give a number for each example, and its derivatives in the scores. Those have the
// shapes of `scores`; they, or any entry, may be null. The first two write every number even if the
// status is SFIT_IMPOSSIBLE, with an infinity for each example at fault.

// log Z, and each part's expected count.
SFIT_API sfit_status sfit_batch_log_partition(const sfit_space *space,
                                              const sfit_score_batch *batch, void *log_z,
                                              void *const *marginals, sfit_error *error);
// -log p(output), for `outputs` of [count][variables]. SFIT_UNKNOWN values are summed out. The
// batch may have no `allowed`.
SFIT_API sfit_status sfit_batch_loss(const sfit_space *space, const sfit_score_batch *batch,
                                     const int32_t *outputs, void *losses, void *const *gradients,
                                     sfit_error *error);
// In nats. The gradient is a covariance product.
SFIT_API sfit_status sfit_batch_entropy(const sfit_space *space, const sfit_score_batch *batch,
                                        void *entropies, void *const *gradients, sfit_error *error);

// Cov[part counts] * directions, which is the Hessian of log Z times them. `directions` and
// `products` are shaped like `scores`. For a structure with no exact `covariance_product` it is a
// central difference, good to about 1e-8 of the largest direction.
SFIT_API sfit_status sfit_batch_covariance_product(const sfit_space *space,
                                                   const sfit_score_batch *batch,
                                                   const void *const *directions,
                                                   void *const *products, sfit_error *error);

// The probability of each value of each variable: [count][variables][values].
SFIT_API sfit_status sfit_batch_marginals(const sfit_space *space, const sfit_score_batch *batch,
                                          void *probabilities, sfit_error *error);
// The best outputs: [count][variables].
SFIT_API sfit_status sfit_batch_argmax(const sfit_space *space, const sfit_score_batch *batch,
                                       int32_t *outputs, sfit_error *error);
// The k best, best first: [count][k][variables], and their scores, [count][k] or null. Where an
// example has fewer, the rest are padding with the score -INFINITY.
SFIT_API sfit_status sfit_batch_top_k(const sfit_space *space, const sfit_score_batch *batch,
                                      size_t k, int32_t *outputs, void *scores, sfit_error *error);
// Independent draws: [count][draws][variables].
SFIT_API sfit_status sfit_batch_sample(const sfit_space *space, const sfit_score_batch *batch,
                                       size_t draws, uint64_t seed, int32_t *outputs,
                                       sfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
