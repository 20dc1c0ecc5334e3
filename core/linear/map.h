// SPDX-License-Identifier: GPL-3.0-or-later
// The linear map of a compiled shard, and its transpose, on the shard's own vectors.
#ifndef SFIT_CORE_LINEAR_MAP_H
#define SFIT_CORE_LINEAR_MAP_H

#include "core/linear/plan.h"

// Zero-initialise. Its memory is made when first needed, in the shard's store.
typedef struct sfit_shard_vector {
  double **tables;     // per table: the cells of the shard's embedding, then those of its local
  const double *whole; // that it was filled from
} sfit_shard_vector;

// These two return false if no memory is left. A vector serves one of them alone.
bool sfit_shard_fill(sfit_shard *shard, size_t table_count, const double *whole,
                     sfit_shard_vector *weights);
bool sfit_shard_clear(sfit_shard *shard, size_t table_count, sfit_shard_vector *gradient);

// Overwrites the batch's scores in a table that is not constant.
void sfit_shard_forward(const sfit_shard *shard, const sfit_batch *batch, size_t table,
                        const sfit_shard_vector *weights, double *scores);

// Adds a batch's marginals. `squares` is as for sfit_tile_transpose.
bool sfit_shard_transpose(const sfit_shard *shard, const sfit_batch *batch, size_t table,
                          const double *marginals, sfit_arena *squares,
                          const sfit_shard_vector *gradient);

// A table's cells, as `local` lays them out.
static inline double *sfit_shard_local(const sfit_shard *shard, size_t table,
                                       const sfit_shard_vector *vector) {
  return vector->tables[table] + shard->embeddings[table].size;
}

#endif
