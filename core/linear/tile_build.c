// SPDX-License-Identifier: GPL-3.0-or-later
// Compiles rows of attributes into a tile.
#include "core/base/sort.h"
#include "core/linear/tile.h"

#include <string.h>

static bool take_entries(sfit_arena *scratch, size_t room, bool valued, sfit_entries *entries) {
  *entries = (sfit_entries){
      .keys = sfit_arena_take(scratch, room, sizeof *entries->keys),
      .sources = sfit_arena_take(scratch, room, sizeof *entries->sources),
      .values = valued ? sfit_arena_take(scratch, room, sizeof *entries->values) : NULL};
  return entries->keys != NULL && entries->sources != NULL && (entries->values != NULL || !valued);
}

// It is written in any case, so that sorting entries into two kinds needs no branch.
static void offer(sfit_entries *entries, bool kept, size_t target, size_t source, double value) {
  entries->keys[entries->count] = sfit_key(target, entries->count);
  entries->sources[entries->count] = (uint32_t)source;
  if (entries->values != NULL) {
    entries->values[entries->count] = value;
  }
  entries->count += kept;
}

static void drop_ones(sfit_entries *entries) {
  bool ones = entries->values != NULL;
  for (size_t i = 0; ones && i < entries->count; i++) {
    ones = entries->values[i] == 1;
  }
  entries->values = ones ? NULL : entries->values;
}

// Both lead from attributes to rows.
static void list_entries(const sfit_tiling *tiling, const sfit_rows *rows, size_t count,
                         sfit_entries *wide, sfit_entries *narrow) {
  size_t row = 0;
  for (const sfit_rows *own = rows; own < rows + count; own++) {
    for (size_t r = 0; r < own->count; r++, row++) {
      for (size_t e = own->starts[r]; e < own->starts[r + 1]; e++) {
        const uint32_t a = tiling->rename != NULL ? tiling->rename[own->ids[e]] : own->ids[e];
        const double value = sfit_rows_value(own, e);
        if (a != SFIT_NO_ID && value != 0) {
          const uint32_t place = tiling->places[a];
          offer(wide, place < tiling->local->wide_count, row, a, value);
          offer(narrow, place >= tiling->local->wide_count, row, a, value);
        }
      }
    }
  }
  drop_ones(wide);
  drop_ones(narrow);
}

static bool build_dense(const sfit_tiling *tiling, const sfit_entries *wide, sfit_tile *tile) {
  const size_t slots = tiling->local->wide_count;
  tile->dense = sfit_arena_take(tiling->store, tile->rows * slots, sizeof *tile->dense);
  if (tile->dense == NULL) {
    return false;
  }
  memset(tile->dense, 0, tile->rows * slots * sizeof *tile->dense);
  for (size_t i = 0; i < wide->count; i++) {
    tile->dense[sfit_key_high(wide->keys[i]) * slots + wide->sources[i]] +=
        wide->values != NULL ? wide->values[i] : 1;
  }
  return true;
}

static bool build_listed(const sfit_tiling *tiling, const sfit_entries *wide, sfit_tile *tile) {
  sfit_rows *listed = &tile->listed;
  listed->starts = sfit_arena_take(tiling->store, tile->rows + 1, sizeof *listed->starts);
  listed->ids = sfit_arena_take(tiling->store, wide->count, sizeof *listed->ids);
  if (wide->values != NULL) {
    listed->values = sfit_arena_take(tiling->store, wide->count, sizeof *listed->values);
  }
  if (listed->starts == NULL || listed->ids == NULL ||
      (wide->values != NULL && listed->values == NULL)) {
    return false;
  }
  for (size_t row = 0, i = 0; row <= tile->rows; row++) {
    listed->starts[row] = i;
    while (i < wide->count && sfit_key_high(wide->keys[i]) == row) {
      i++;
    }
  }
  memcpy(listed->ids, wide->sources, wide->count * sizeof *listed->ids);
  if (wide->values != NULL) {
    memcpy(listed->values, wide->values, wide->count * sizeof *listed->values);
  }
  return true;
}

static bool build_wide(const sfit_tiling *tiling, const sfit_entries *wide, sfit_tile *tile) {
  const sfit_local *local = tiling->local;
  if (local->wide_count == 0) {
    return true;
  }
  if (local->in_place && !build_listed(tiling, wide, tile)) {
    return false;
  }
  for (size_t i = 0; i < wide->count; i++) {
    wide->sources[i] = tiling->places[wide->sources[i]];
  }
  // A matrix product does a cell in about half the time that a list does an entry.
  if (tile->rows * local->wide_count <= 2 * wide->count) {
    return build_dense(tiling, wide, tile);
  }
  if (!local->in_place &&
      !sfit_sparse_build(wide, tile->rows, tiling->scratch, tiling->store, &tile->by_row)) {
    return false;
  }
  for (size_t i = 0; i < wide->count; i++) {
    const uint32_t row = sfit_key_high(wide->keys[i]);
    wide->keys[i] = sfit_key(wide->sources[i], i);
    wide->sources[i] = row;
  }
  return sfit_sparse_build(wide, 0, tiling->scratch, tiling->store, &tile->by_slot);
}

static size_t count_cells(const sfit_block *block, const sfit_entries *narrow) {
  size_t count = 0;
  for (size_t i = 0; i < narrow->count; i++) {
    const size_t a = narrow->sources[i];
    count += sfit_block_start(block, a + 1) - sfit_block_start(block, a);
  }
  return count;
}

static bool build_cells(const sfit_tiling *tiling, const sfit_entries *narrow, size_t count,
                        sfit_tile *tile) {
  const sfit_block *block = tiling->local->block;
  sfit_entries cells;
  if (!take_entries(tiling->scratch, count, narrow->values != NULL, &cells)) {
    return false;
  }
  for (size_t i = 0; i < narrow->count; i++) {
    const size_t a = narrow->sources[i];
    const size_t row = sfit_key_high(narrow->keys[i]) * tiling->local->stride;
    const size_t start = sfit_block_start(block, a);
    for (size_t w = start, end = sfit_block_start(block, a + 1); w < end; w++) {
      offer(&cells, true, row + sfit_block_column(block, w), tiling->places[a] + w - start,
            narrow->values != NULL ? narrow->values[i] : 1);
    }
  }
  return count == 0 || sfit_sparse_build(&cells, 0, tiling->scratch, tiling->store, &tile->cells);
}

static sfit_status refuse_size(sfit_error *error) {
  return SFIT_FAIL(error, SFIT_INVALID,
                   "one item has billions of attribute values or part scores, which is past the "
                   "limit; use fewer features or labels");
}

sfit_status sfit_tile_build(const sfit_tiling *tiling, const sfit_rows *rows, size_t count,
                            sfit_tile *tile, sfit_error *error) {
  *tile = (sfit_tile){0};
  size_t room = 1;
  bool valued = false;
  for (size_t i = 0; i < count; i++) {
    tile->rows += rows[i].count;
    room += rows[i].starts[rows[i].count] - rows[i].starts[0];
    valued |= rows[i].values != NULL;
  }
  if (tile->rows * tiling->local->stride + room >= UINT32_MAX) {
    return refuse_size(error);
  }
  sfit_entries wide;
  sfit_entries narrow;
  if (!take_entries(tiling->scratch, room, valued, &wide) ||
      !take_entries(tiling->scratch, room, valued, &narrow)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  list_entries(tiling, rows, count, &wide, &narrow);
  const size_t cell_count = count_cells(tiling->local->block, &narrow);
  if (cell_count >= UINT32_MAX) {
    return refuse_size(error);
  }
  return build_wide(tiling, &wide, tile) && build_cells(tiling, &narrow, cell_count, tile)
             ? SFIT_OK
             : SFIT_OUT_OF_MEMORY(error);
}
