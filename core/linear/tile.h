// SPDX-License-Identifier: GPL-3.0-or-later
// The linear map of one table on some consecutive rows of a batch, compiled for the kernels. Rows
// are few enough for their scores to stay in the cache.
#ifndef SFIT_CORE_LINEAR_TILE_H
#define SFIT_CORE_LINEAR_TILE_H

#include "core/linear/local.h"
#include "core/linear/sparse.h"

typedef struct sfit_tile {
  size_t rows;
  double *dense;       // [rows][wide_count] if most entries are there; then the next two are empty
  sfit_sparse by_row;  // row of scores <- rows of wide attributes
  sfit_sparse by_slot; // its transpose
  sfit_rows listed;    // takes the place of `by_row` if the weights are read in place
  sfit_sparse cells;   // cell of scores <- weights of narrow attributes
} sfit_tile;

// How a shard's tiles of one table are made.
typedef struct sfit_tiling {
  const sfit_local *local;
  const uint32_t *places; // from sfit_local_create
  const uint32_t *rename; // null, or the block's number for each attribute, or SFIT_NO_ID
  sfit_arena *scratch;
  sfit_arena *store;
} sfit_tiling;

// `rows` is [count]: views whose rows follow each other in the tile.
sfit_status sfit_tile_build(const sfit_tiling *tiling, const sfit_rows *rows, size_t count,
                            sfit_tile *tile, sfit_error *error);

// `weights` and `gradient` are laid out as `local` says, but weights that are read in place are the
// whole vector. The first overwrites the scores.
void sfit_tile_forward(const sfit_tile *tile, const sfit_local *local, const double *weights,
                       double *scores);
// With `squares`, which it needs as scratch, it takes each attribute's value squared.
bool sfit_tile_transpose(const sfit_tile *tile, const sfit_local *local, const double *marginals,
                         sfit_arena *squares, double *gradient);

#endif
