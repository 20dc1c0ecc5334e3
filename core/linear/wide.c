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

bool sfit_wide_choose(const sfit_block *block, size_t stride, sfit_wide *wide) {
  *wide = (sfit_wide){.block = block, .stride = stride, .count = block->attributes, .packed = true};
  if (block->starts == NULL) {
    // Padded rows are quicker to add, which repays a copy that is small.
    enum { SMALL_COPY = 1 << 17 };
    wide->packed = block->attributes * stride <= SMALL_COPY;
    return true;
  }
  wide->count = 0;
  wide->slots = sfit_allocate(block->attributes, sizeof *wide->slots);
  wide->attributes = sfit_allocate(block->attributes, sizeof *wide->attributes);
  if (wide->slots == NULL || wide->attributes == NULL) {
    return false;
  }
  for (uint32_t a = 0; a < block->attributes; a++) {
    wide->slots[a] = SFIT_NO_ID;
    if (sfit_wide_pays(block->starts[a + 1] - block->starts[a], stride, UINT32_MAX)) {
      wide->slots[a] = (uint32_t)wide->count;
      wide->attributes[wide->count++] = a;
    }
  }
  return true;
}

void sfit_wide_free(sfit_wide *wide) {
  free(wide->slots);
  free(wide->attributes);
}

double *sfit_wide_allocate(const sfit_wide *wide) {
  return sfit_allocate_aligned(wide->packed ? wide->count : 0, wide->stride * sizeof(double));
}

void sfit_wide_pack(const sfit_wide *wide, size_t slot, const double *weights, double *rows) {
  const sfit_block *block = wide->block;
  double *row = rows + slot * wide->stride;
  if (wide->slots == NULL) {
    memcpy(row, weights + block->first + slot * block->columns, block->columns * sizeof *row);
    return;
  }
  const uint32_t a = wide->attributes[slot];
  for (size_t w = block->starts[a]; w < block->starts[a + 1]; w++) {
    row[block->kept[w]] = weights[block->first + w];
  }
}
