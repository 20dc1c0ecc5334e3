// SPDX-License-Identifier: GPL-3.0-or-later
// Runs a tile. tile_build.c compiles one.
#include "core/linear/tile.h"

#include <string.h>

void sfit_tile_forward(const sfit_tile *tile, const sfit_local *local, const double *weights,
                       double *scores) {
  const sfit_kernels *kernels = sfit_kernels_active();
  const size_t stride = local->stride;
  if (local->wide_count == 0 || local->in_place) {
    memset(scores, 0, tile->rows * stride * sizeof *scores);
  }
  if (local->in_place) {
    const size_t columns = local->block->columns;
    kernels->gather(
        &(sfit_row_sums){columns, scores, stride, weights + local->block->first, columns},
        tile->rows, tile->listed.starts, tile->listed.ids, tile->listed.values);
  } else if (tile->dense != NULL) {
    kernels->product(&(sfit_product){.rows = tile->rows,
                                     .inner = local->wide_count,
                                     .width = stride,
                                     .a = tile->dense,
                                     .a_row_step = local->wide_count,
                                     .a_inner_step = 1,
                                     .b = weights,
                                     .b_stride = stride,
                                     .c = scores,
                                     .c_stride = stride});
  }
  for (size_t r = 0; r < tile->by_row.run_count; r++) {
    kernels->sum_lists(&tile->by_row.runs[r], stride, weights, scores);
  }
  for (size_t r = 0; r < tile->cells.run_count; r++) {
    sfit_lists_apply(&tile->cells.runs[r], weights, scores);
  }
}

// Replaces the values by their squares, if there is an arena for them.
static bool square(const double **values, size_t count, sfit_arena *squares) {
  if (squares == NULL || *values == NULL) {
    return true;
  }
  double *squared = sfit_arena_take(squares, count, sizeof *squared);
  for (size_t i = 0; squared != NULL && i < count; i++) {
    squared[i] = (*values)[i] * (*values)[i];
  }
  *values = squared;
  return squared != NULL;
}

bool sfit_tile_transpose(const sfit_tile *tile, const sfit_local *local, const double *marginals,
                         sfit_arena *squares, double *gradient) {
  const sfit_kernels *kernels = sfit_kernels_active();
  const double *dense = tile->dense;
  if (!square(&dense, tile->rows * local->wide_count, squares)) {
    return false;
  }
  if (dense != NULL) {
    kernels->product(&(sfit_product){.rows = local->wide_count,
                                     .inner = tile->rows,
                                     .width = local->stride,
                                     .a = dense,
                                     .a_row_step = 1,
                                     .a_inner_step = local->wide_count,
                                     .b = marginals,
                                     .b_stride = local->stride,
                                     .c = gradient,
                                     .c_stride = local->stride,
                                     .add = true});
  }
  for (size_t r = 0; r < tile->by_slot.run_count; r++) {
    sfit_lists run = tile->by_slot.runs[r];
    if (!square(&run.values, (size_t)run.count * run.length, squares)) {
      return false;
    }
    kernels->add_lists(&run, local->stride, marginals, gradient);
  }
  for (size_t r = 0; r < tile->cells.run_count; r++) {
    sfit_lists run = tile->cells.runs[r];
    if (!square(&run.values, (size_t)run.count * run.length, squares)) {
      return false;
    }
    sfit_lists_transpose(&run, marginals, gradient);
  }
  return true;
}
