// SPDX-License-Identifier: GPL-3.0-or-later
// Runs a tile. tile_build.c compiles one.
#include "core/linear/tile.h"

#include "core/base/memory.h"

#include <string.h>

void sfit_tile_forward(const sfit_tile *tile, const sfit_wide *wide, sfit_tile_weights weights,
                       double *scores) {
  const sfit_kernels *kernels = sfit_kernels_active();
  const size_t step = sfit_wide_step(wide);
  if (tile->dense != NULL) {
    kernels->product(&(sfit_product){.rows = tile->rows,
                                     .inner = wide->count,
                                     .width = step,
                                     .a = tile->dense,
                                     .a_row_step = wide->count,
                                     .a_inner_step = 1,
                                     .b = weights.rows,
                                     .b_stride = step,
                                     .c = scores,
                                     .c_stride = wide->stride});
    return;
  }
  memset(scores, 0, tile->rows * wide->stride * sizeof *scores);
  const sfit_row_sums sums = {step, scores, wide->stride, weights.rows, step};
  kernels->gather(&sums, tile->rows, tile->slots.starts, tile->slots.ids, tile->slots.values);
  for (size_t i = 0; i < tile->cell_count; i++) {
    const double weight = weights.block[tile->cells[i].to];
    scores[tile->cells[i].from] +=
        tile->cell_values != NULL ? tile->cell_values[i] * weight : weight;
  }
}

bool sfit_tile_fold(const sfit_tile *tile, const sfit_wide *wide, sfit_arena *squares,
                    double *matrix) {
  const sfit_kernels *kernels = sfit_kernels_active();
  const size_t stride = wide->stride;
  const double *values = tile->dense != NULL ? tile->dense : tile->folds.values;
  if (squares != NULL && values != NULL) {
    const size_t count = tile->dense != NULL ? tile->rows * wide->count : tile->folds.entries;
    double *squared = sfit_arena_take(squares, count, sizeof *squared);
    if (squared == NULL) {
      return false;
    }
    for (size_t i = 0; i < count; i++) {
      squared[i] = values[i] * values[i];
    }
    values = squared;
  }
  double *extra = matrix + tile->rows * stride;
  if (tile->dense != NULL) {
    kernels->product(&(sfit_product){.rows = wide->count,
                                     .inner = tile->rows,
                                     .width = stride,
                                     .a = values,
                                     .a_row_step = 1,
                                     .a_inner_step = wide->count,
                                     .b = matrix,
                                     .b_stride = stride,
                                     .c = extra,
                                     .c_stride = stride});
    return true;
  }
  memset(extra, 0, tile->sums * stride * sizeof *extra);
  const sfit_row_sums sums = {stride, extra, stride, matrix, stride};
  kernels->gather(&sums, tile->sums, tile->folds.starts, tile->folds.ids, values);
  return true;
}

static uint32_t cut(const sfit_link *links, size_t link_count, size_t index, size_t count) {
  if (index == 0) {
    return 0;
  }
  return index == count || link_count == 0 ? UINT32_MAX : links[link_count * index / count].to;
}

sfit_tile_range sfit_tile_share(const sfit_tile *tile, size_t index, size_t count) {
  return (sfit_tile_range){.slots = {.from = cut(tile->links, tile->link_count, index, count),
                                     .to = cut(tile->links, tile->link_count, index + 1, count)},
                           .weights = {.from = cut(tile->cells, tile->cell_count, index, count),
                                       .to = cut(tile->cells, tile->cell_count, index + 1, count)}};
}

// How many links lead to something below `bound`.
static size_t links_below(const sfit_link *links, size_t count, uint32_t bound) {
  size_t low = 0;
  while (low < count) {
    const size_t middle = low + (count - low) / 2;
    if (links[middle].to < bound) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

void sfit_tile_deliver(const sfit_tile *tile, const sfit_wide *wide, sfit_tile_range range,
                       bool squares, const double *matrix, sfit_tile_weights gradient) {
  const size_t step = sfit_wide_step(wide);
  const sfit_row_sums sums = {step, gradient.rows, step, matrix, wide->stride};
  const size_t first = links_below(tile->links, tile->link_count, range.slots.from);
  const size_t count = links_below(tile->links, tile->link_count, range.slots.to) - first;
  sfit_kernels_active()->scatter(&sums, tile->links + first, count);
  const size_t end = links_below(tile->cells, tile->cell_count, range.weights.to);
  for (size_t i = links_below(tile->cells, tile->cell_count, range.weights.from); i < end; i++) {
    double term = matrix[tile->cells[i].from];
    if (tile->cell_values != NULL) {
      term *= tile->cell_values[i] * (squares ? tile->cell_values[i] : 1);
    }
    gradient.block[tile->cells[i].to] += term;
  }
}

void sfit_tile_free(sfit_tile *tile) {
  free(tile->dense);
  sfit_rows_free(&tile->slots);
  sfit_rows_free(&tile->folds);
  free(tile->links);
  free(tile->cells);
  free(tile->cell_values);
}
