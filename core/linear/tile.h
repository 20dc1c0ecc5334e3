// SPDX-License-Identifier: GPL-3.0-or-later
// The linear map of one table on one batch of examples, compiled into lists that the kernels run.
//
// Its memory is a matrix of `rows` rows, then `sums` more. Forward, the first part receives scores.
// Backward, it holds their gradient, and the transpose goes in two stages:
//   fold     the batch's own thread sums the rows of each attribute that it often holds into one of
//            the extra rows, while they are in its cache;
//   deliver  any thread adds rows and cells to the weights of a range of attributes that it alone
//            has, batch after batch.
// So no thread needs a gradient of its own, and each weight's terms come in one fixed order.
#ifndef SFIT_CORE_LINEAR_TILE_H
#define SFIT_CORE_LINEAR_TILE_H

#include "core/linear/wide.h"

typedef struct sfit_tile {
  size_t rows;
  size_t sums;
  double *dense;   // [rows][attributes] if most entries are there; then the next two are empty
  sfit_rows slots; // per row, its wide attributes
  sfit_rows folds; // per extra row, the rows that it sums
  // Both in rising order of `to`.
  sfit_link *links; // wide attribute's slot <- row
  size_t link_count;
  sfit_link *cells;    // weight within the block <- cell
  double *cell_values; // or null for all 1
  size_t cell_count;
} sfit_tile;

// `rows` is [count]: the rows of each example in turn. `rename`, if not null, turns their
// attributes into the block's, or into SFIT_NO_ID to leave one out.
sfit_status sfit_tile_build(const sfit_wide *wide, const sfit_rows *rows, size_t count,
                            const uint32_t *rename, sfit_arena *scratch, sfit_tile *tile,
                            sfit_error *error);
void sfit_tile_free(sfit_tile *tile);

// A vector like the weights, as the tiles of one table see it.
typedef struct sfit_tile_weights {
  double *block; // from the block's first weight
  double *rows;  // the wide attributes', sfit_wide_step apart
} sfit_tile_weights;

// Overwrites the tile's first `rows` rows of `scores`.
void sfit_tile_forward(const sfit_tile *tile, const sfit_wide *wide, sfit_tile_weights weights,
                       double *scores);

// With `squares` both stages take each attribute's value squared, and folding needs that scratch.
bool sfit_tile_fold(const sfit_tile *tile, const sfit_wide *wide, sfit_arena *squares,
                    double *matrix);

// The slots and the weights from `from` up to `to`.
typedef struct sfit_tile_range {
  sfit_link slots;
  sfit_link weights;
} sfit_tile_range;

// Share `index` of `count`, cut so that each has about as much of this tile's work.
sfit_tile_range sfit_tile_share(const sfit_tile *tile, size_t index, size_t count);

void sfit_tile_deliver(const sfit_tile *tile, const sfit_wide *wide, sfit_tile_range range,
                       bool squares, const double *matrix, sfit_tile_weights gradient);

#endif
