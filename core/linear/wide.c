// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/linear/wide.h"

#include "core/base/memory.h"

#include <string.h>

// Adding a row costs about as much as one single weight for each of its cache lines, and copying
// it, once per evaluation, about as much as one for each cell.
bool sfit_wide_pays(size_t weights, size_t stride, size_t uses) {
  const size_t lines = stride / 8;
  return weights > lines && uses * (weights - lines) >= stride;
}

enum { SMALL_COPY = 1 << 17 }; // cells of a dense block

static bool allocate_rows(sfit_wide *wide, size_t count) {
  wide->rows = wide->packed = sfit_allocate_aligned(count, wide->stride * sizeof *wide->packed);
  wide->step = wide->stride;
  return wide->packed != NULL;
}

// Padded rows are quicker to add, which repays a copy that is small.
static bool pack_dense(sfit_wide *wide, const double *weights) {
  const sfit_block *block = wide->block;
  if (block->attributes * wide->stride > SMALL_COPY) {
    return true;
  }
  if (!allocate_rows(wide, block->attributes)) {
    return false;
  }
  for (size_t a = 0; a < block->attributes; a++) {
    memcpy(wide->packed + a * wide->stride, weights + a * block->columns,
           block->columns * sizeof *weights);
  }
  return true;
}

static void pack_row(const sfit_block *block, const double *weights, size_t a, double *row) {
  for (size_t w = block->starts[a]; w < block->starts[a + 1]; w++) {
    row[block->kept[w]] = weights[w];
  }
}

static size_t count_longer(const sfit_block *block, size_t length) {
  size_t count = 0;
  for (size_t a = 0; a < block->attributes; a++) {
    count += block->starts[a + 1] - block->starts[a] > length;
  }
  return count;
}

static bool has_tail(const sfit_block *block, size_t a) {
  return block->kept[block->starts[a + 1] - 1] >= SFIT_HEAD_CELLS;
}

// The cells are a row of zeros, an identity matrix, and then the parts of longer rows.
static size_t count_cells(const sfit_block *block, size_t row_cells) {
  size_t cells = (1 + block->columns) * row_cells;
  for (size_t a = 0; a < block->attributes; a++) {
    if (block->starts[a + 1] - block->starts[a] > 1) {
      cells += has_tail(block, a) ? row_cells : SFIT_HEAD_CELLS;
    }
  }
  return cells;
}

static bool pack_scaled(sfit_wide *wide, const double *weights, size_t row_cells, size_t cells) {
  const sfit_block *block = wide->block;
  wide->scaled = sfit_allocate_aligned(block->attributes, sizeof *wide->scaled);
  wide->packed = sfit_allocate_aligned(cells, sizeof *wide->packed);
  if (wide->scaled == NULL || wide->packed == NULL) {
    return false;
  }
  for (size_t column = 0; column < block->columns; column++) {
    wide->packed[(1 + column) * row_cells + column] = 1;
  }
  size_t next = (1 + block->columns) * row_cells;
  for (size_t a = 0; a < block->attributes; a++) {
    const size_t start = block->starts[a];
    const size_t count = block->starts[a + 1] - start;
    if (count == 0) {
      continue;
    }
    const size_t head = count == 1 ? (1 + block->kept[start]) * row_cells : next;
    const bool tailed = has_tail(block, a);
    wide->scaled[a] = (sfit_scaled_row){count == 1 ? weights[start] : 1, (uint32_t)head,
                                        tailed ? (uint32_t)head + SFIT_HEAD_CELLS : 0};
    if (count > 1) {
      pack_row(block, weights, a, wide->packed + head);
      next += tailed ? row_cells : SFIT_HEAD_CELLS;
    }
  }
  return true;
}

static bool pack_wide(sfit_wide *wide, const double *weights) {
  const sfit_block *block = wide->block;
  const size_t lines = wide->stride / 8;
  wide->slots = sfit_allocate(block->attributes, sizeof *wide->slots);
  if (wide->slots == NULL || !allocate_rows(wide, count_longer(block, lines))) {
    return false;
  }
  for (uint32_t a = 0, row = 0; a < block->attributes; a++) {
    wide->slots[a] = SFIT_NO_ID;
    if (block->starts[a + 1] - block->starts[a] > lines) {
      pack_row(block, weights, a, wide->packed + row * wide->stride);
      wide->slots[a] = row++;
    }
  }
  return true;
}

bool sfit_wide_create(const sfit_block *block, size_t stride, const double *weights,
                      sfit_wide *wide) {
  weights += block->first;
  *wide = (sfit_wide){.block = block, .stride = stride, .rows = weights, .step = block->columns};
  if (block->starts == NULL) {
    return pack_dense(wide, weights);
  }
  const size_t row_cells = (stride + 7) / 8 * 8; // whole cache lines
  const size_t cells =
      stride > 1 && stride <= SFIT_MOST_SCALED_CELLS ? count_cells(block, row_cells) : SIZE_MAX;
  return cells <= UINT32_MAX ? pack_scaled(wide, weights, row_cells, cells)
                             : pack_wide(wide, weights);
}

void sfit_wide_free(sfit_wide *wide) {
  free(wide->scaled);
  free(wide->slots);
  free(wide->packed);
}
