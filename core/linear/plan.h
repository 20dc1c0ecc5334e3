// SPDX-License-Identifier: GPL-3.0-or-later
// A data set cut into batches, each with a tile per table. Batches depend on the data alone, never
// on the number of threads.
#ifndef SFIT_CORE_LINEAR_PLAN_H
#define SFIT_CORE_LINEAR_PLAN_H

#include "core/linear/tile.h"

// For each source, null or a new number for each attribute of the data: SFIT_NO_ID leaves it out.
typedef struct sfit_renaming {
  uint32_t *ids[SFIT_SOURCES];
} sfit_renaming;

typedef struct sfit_batch {
  const size_t *examples; // [count], longest first
  size_t count;
  sfit_tile *tiles; // per table. A constant table's has one row for the whole batch
  size_t *offsets;  // per table, where its matrix starts within the batch's memory
  size_t cells;     // of that memory
} sfit_batch;

typedef struct sfit_plan {
  size_t table_count;
  sfit_wide *wide; // per table
  size_t batch_count;
  sfit_batch *batches;
  size_t *order; // owns the batches' `examples`
} sfit_plan;

// Examples of weight 0 are left out. `renaming` may be null. Free the plan also after a failure.
sfit_status sfit_plan_create(const sfit_oracle *oracle, const sfit_layout *layout,
                             const sfit_dataset *data, const sfit_renaming *renaming, int threads,
                             sfit_plan *plan, sfit_error *error);
void sfit_plan_free(sfit_plan *plan);

// A vector like the weights, with its wide attributes' rows packed beside it.
typedef struct sfit_packed {
  double *vector;
  double **rows; // per table
} sfit_packed;

bool sfit_packed_create(const sfit_plan *plan, sfit_packed *packed);
void sfit_packed_free(const sfit_plan *plan, sfit_packed *packed);
sfit_tile_weights sfit_packed_table(const sfit_plan *plan, const sfit_packed *packed, size_t table);

// From `vector` to the rows, and back, which leaves them zeroed. All threads of a parallel region
// call these together, and do not wait for each other at the end.
void sfit_packed_fill(const sfit_plan *plan, const sfit_packed *packed);
void sfit_packed_drain(const sfit_plan *plan, const sfit_packed *packed);

#endif
