// SPDX-License-Identifier: GPL-3.0-or-later
// A data set cut into batches, and those into a shard for each thread.
#ifndef SFIT_CORE_LINEAR_PLAN_H
#define SFIT_CORE_LINEAR_PLAN_H

#include "core/linear/embedding.h"
#include "core/linear/tile.h"

// For each source, null or a new number for each attribute of the data: SFIT_NO_ID leaves it out.
typedef struct sfit_renaming {
  uint32_t *ids[SFIT_SOURCES];
} sfit_renaming;

// One table's rows of a batch, example after example. A constant table has one row.
typedef struct sfit_tiles {
  size_t rows;
  size_t count;
  sfit_tile *tiles;
  const uint32_t *words; // [rows][use_count], the cells of the shard's embedding
} sfit_tiles;

typedef struct sfit_batch {
  const size_t *examples; // [count], longest first
  size_t count;
  sfit_tiles *tables; // in its shard's store
} sfit_batch;

// Consecutive batches. Their thread works on its own copy of the weights that they use, so threads
// meet once per pass, and no thread holds a whole gradient unless its data has every attribute.
typedef struct sfit_shard {
  sfit_batch *batches;
  size_t count;
  sfit_local *locals;         // per table
  sfit_embedding *embeddings; // per table
  sfit_arena store;
} sfit_shard;

typedef struct sfit_plan {
  size_t *order; // owns the batches' `examples`
  size_t batch_count;
  sfit_batch *batches;
  size_t shard_count; // at least 1
  sfit_shard *shards;
} sfit_plan;

// Examples of weight 0 are left out.
bool sfit_plan_create(const sfit_oracle *oracle, const sfit_dataset *data, size_t threads,
                      sfit_plan *plan);
void sfit_plan_free(sfit_plan *plan);

// Builds a shard's locals and tiles, best on the thread that will run it. `renaming` may be null.
sfit_status sfit_shard_compile(const sfit_oracle *oracle, const sfit_layout *layout,
                               const sfit_dataset *data, const sfit_renaming *renaming,
                               sfit_shard *shard, sfit_error *error);

#endif
