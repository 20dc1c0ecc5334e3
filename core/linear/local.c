// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/linear/local.h"

#include "core/base/memory.h"

#include <string.h>

// Attributes are ranked by the fourfold steps of their use, and keep their order within a rank, so
// that copying runs through memory in a few streams.
enum { RANKS = 7 };
// A table with every pair is read in place from this size on, if its rows' mean use is below that.
// Rows shorter than a vector would be summed cell by cell.
enum { LARGE_COPY = 1 << 20, SELDOM = 32, SHORTEST_ROW = 8 };

static size_t rank_of(uint32_t uses) {
  return RANKS - 1 - sfit_min((size_t)(32 - __builtin_clz(uses)) / 2, RANKS - 1);
}

static size_t weights_of(const sfit_block *block, size_t a) {
  return sfit_block_start(block, a + 1) - sfit_block_start(block, a);
}

static bool is_wide(const sfit_local *local, size_t a, uint32_t uses) {
  const sfit_block *block = local->block;
  return local->stride > 1 && (block->starts == NULL || block->source == SFIT_SOURCE_CONSTANT ||
                               sfit_wide_pays(weights_of(block, a), local->stride, uses));
}

// Turns sizes into where each starts, and returns the end.
static size_t accumulate(size_t *sizes, size_t start) {
  for (size_t rank = 0; rank < RANKS; rank++) {
    const size_t size = sizes[rank];
    sizes[rank] = start;
    start += size;
  }
  return start;
}

sfit_status sfit_local_create(const sfit_block *block, size_t stride, uint32_t *places,
                              sfit_arena *store, sfit_local *local, sfit_error *error) {
  *local = (sfit_local){.block = block, .stride = stride};
  const bool sparse = block->starts != NULL;
  size_t rows[RANKS] = {0};
  size_t cells[RANKS] = {0};
  size_t uses = 0;
  for (size_t a = 0; a < block->attributes; a++) {
    if (places[a] != 0) {
      const bool wide = is_wide(local, a, places[a]);
      (wide ? rows : cells)[rank_of(places[a])] += wide ? 1 : weights_of(block, a);
      uses += places[a];
      local->link_count += sparse ? weights_of(block, a) : 1;
    }
  }
  local->wide_count = accumulate(rows, 0);
  local->size = accumulate(cells, local->wide_count * stride);
  local->in_place = !sparse && block->columns >= SHORTEST_ROW && local->size >= LARGE_COPY &&
                    uses < SELDOM * local->wide_count;
  if (sparse && sfit_max(local->size, block->count) >= UINT32_MAX) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "a sparse table has over 4 billion weights, which is the limit; raise "
                     "features.min_count");
  }
  sfit_local_link *link = local->links = sfit_arena_take(store, local->link_count, sizeof *link);
  if (link == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t a = 0; a < block->attributes; a++) {
    if (places[a] == 0) {
      continue;
    }
    const bool wide = is_wide(local, a, places[a]);
    size_t *next = &(wide ? rows : cells)[rank_of(places[a])];
    places[a] = (uint32_t)*next;
    *next += wide ? 1 : weights_of(block, a);
    if (!sparse) {
      *link++ = (sfit_local_link){(uint32_t)a, places[a]};
      continue;
    }
    for (size_t w = block->starts[a]; w < block->starts[a + 1]; w++) {
      const size_t cell =
          wide ? places[a] * stride + block->kept[w] : places[a] + w - block->starts[a];
      *link++ = (sfit_local_link){(uint32_t)w, (uint32_t)cell};
    }
  }
  return SFIT_OK;
}

void sfit_local_fill(const sfit_local *local, const double *shared, double *own) {
  const sfit_block *block = local->block;
  const sfit_local_link *end = local->links + local->link_count;
  shared += block->first;
  if (block->starts != NULL) {
    for (const sfit_local_link *link = local->links; link < end; link++) {
      own[link->own] = shared[link->shared];
    }
    return;
  }
  for (const sfit_local_link *link = local->links; link < end; link++) {
    memcpy(own + link->own * local->stride, shared + link->shared * block->columns,
           block->columns * sizeof *own);
  }
}

// The first link of attribute `a` or of a later one.
static const sfit_local_link *find(const sfit_local *local, size_t a) {
  const size_t bound = local->block->starts != NULL ? local->block->starts[a] : a;
  size_t low = 0;
  for (size_t high = local->link_count; low < high;) {
    const size_t middle = low + (high - low) / 2;
    if (local->links[middle].shared < bound) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return local->links + low;
}

void sfit_local_add(const sfit_local *local, size_t first, size_t end, const double *own,
                    double *shared) {
  const size_t columns = local->block->columns;
  const sfit_local_link *link = find(local, first);
  const sfit_local_link *stop = find(local, end);
  shared += local->block->first;
  if (local->block->starts != NULL) {
    for (; link < stop; link++) {
      shared[link->shared] += own[link->own];
    }
    return;
  }
  for (; link < stop; link++) {
    double *to = shared + link->shared * columns;
    const double *from = own + link->own * local->stride;
#pragma omp simd
    for (size_t c = 0; c < columns; c++) {
      to[c] += from[c];
    }
  }
}
