// SPDX-License-Identifier: GPL-3.0-or-later
// Compiles rows of attributes into a tile.
#include "core/base/memory.h"
#include "core/base/sort.h"
#include "core/linear/tile.h"

// An attribute with this many rows in a batch is folded before it is delivered.
enum { WORTH_FOLDING = 3 };

// A batch's entries that are not 0, row by row.
typedef struct entries {
  size_t count;
  uint32_t *rows;
  double *values; // null if all are 1
  // (slot, entry) for wide attributes, (attribute, entry) for the others.
  uint64_t *wide;
  size_t wide_count;
  uint64_t *narrow;
  size_t narrow_count;
  uint64_t *spare;
} entries;

static double value_of(const entries *all, uint64_t key) {
  return all->values != NULL ? all->values[sfit_key_low(key)] : 1;
}

static uint32_t row_of(const entries *all, uint64_t key) {
  return all->rows[sfit_key_low(key)];
}

static void list_entries(const sfit_wide *wide, const sfit_rows *rows, size_t count,
                         const uint32_t *rename, entries *all) {
  uint32_t row = 0;
  bool binary = true;
  for (const sfit_rows *own = rows; own < rows + count; own++) {
    for (size_t r = 0; r < own->count; r++, row++) {
      for (size_t e = own->starts[r]; e < own->starts[r + 1]; e++) {
        const uint32_t a = rename != NULL ? rename[own->ids[e]] : own->ids[e];
        const double value = sfit_rows_value(own, e);
        if (a == SFIT_NO_ID || value == 0) {
          continue;
        }
        const uint32_t slot = sfit_wide_slot(wide, a);
        all->wide[all->wide_count] = sfit_key(slot, all->count);
        all->narrow[all->narrow_count] = sfit_key(a, all->count);
        all->wide_count += slot != SFIT_NO_ID;
        all->narrow_count += slot == SFIT_NO_ID;
        all->rows[all->count] = row;
        all->values[all->count++] = value;
        binary &= value == 1;
      }
    }
  }
  all->values = binary ? NULL : all->values;
}

static bool allocate_rows(sfit_rows *rows, size_t count, size_t entry_count, bool with_values) {
  *rows = (sfit_rows){.count = count,
                      .entries = entry_count,
                      .starts = sfit_allocate(count + 1, sizeof *rows->starts),
                      .ids = sfit_allocate(entry_count, sizeof *rows->ids),
                      .values = with_values ? sfit_allocate(entry_count, sizeof(double)) : NULL};
  return rows->starts != NULL && rows->ids != NULL && (rows->values != NULL || !with_values);
}

static bool build_dense(const sfit_wide *wide, const entries *all, sfit_tile *tile) {
  tile->sums = tile->link_count = wide->count;
  tile->dense = sfit_allocate(tile->rows, wide->count * sizeof *tile->dense);
  tile->links = sfit_allocate(wide->count, sizeof *tile->links);
  if (tile->dense == NULL || tile->links == NULL) {
    return false;
  }
  for (size_t i = 0; i < all->wide_count; i++) {
    const uint64_t key = all->wide[i];
    tile->dense[row_of(all, key) * wide->count + sfit_key_high(key)] += value_of(all, key);
  }
  for (uint32_t slot = 0; slot < wide->count; slot++) {
    tile->links[slot] = (sfit_link){slot, (uint32_t)tile->rows + slot};
  }
  return true;
}

static bool build_slots(const entries *all, sfit_tile *tile) {
  sfit_rows *slots = &tile->slots;
  if (!allocate_rows(slots, tile->rows, all->wide_count, all->values != NULL)) {
    return false;
  }
  for (size_t i = 0; i < all->wide_count; i++) {
    slots->starts[(size_t)row_of(all, all->wide[i]) + 1]++;
    slots->ids[i] = sfit_key_high(all->wide[i]);
    if (slots->values != NULL) {
      slots->values[i] = value_of(all, all->wide[i]);
    }
  }
  for (size_t r = 0; r < tile->rows; r++) {
    slots->starts[r + 1] += slots->starts[r];
  }
  return true;
}

// The end of the run of sorted keys that share a slot with keys[first]. Links carry no value, so a
// run with one that is not 1 is folded however short it is.
static size_t end_of_run(const entries *all, size_t first, bool *folded) {
  size_t end = first;
  *folded = false;
  for (; end < all->wide_count && sfit_key_high(all->wide[end]) == sfit_key_high(all->wide[first]);
       end++) {
    *folded |= value_of(all, all->wide[end]) != 1;
  }
  *folded |= end - first >= WORTH_FOLDING;
  return end;
}

static bool build_links(const entries *all, sfit_tile *tile) {
  sfit_sort_by_high(all->wide, all->spare, all->wide_count);
  size_t folded_entries = 0;
  bool folded = false;
  for (size_t first = 0, end = 0; first < all->wide_count; first = end) {
    end = end_of_run(all, first, &folded);
    tile->sums += folded;
    folded_entries += folded ? end - first : 0;
  }
  sfit_rows *folds = &tile->folds;
  tile->links = sfit_allocate(all->wide_count - folded_entries + tile->sums, sizeof *tile->links);
  if (tile->links == NULL ||
      !allocate_rows(folds, tile->sums, folded_entries, all->values != NULL)) {
    return false;
  }
  size_t sum = 0;
  size_t entry = 0;
  for (size_t first = 0, end = 0; first < all->wide_count; first = end) {
    end = end_of_run(all, first, &folded);
    const uint32_t slot = sfit_key_high(all->wide[first]);
    for (size_t i = first; i < end && !folded; i++) {
      tile->links[tile->link_count++] = (sfit_link){slot, row_of(all, all->wide[i])};
    }
    for (size_t i = first; i < end && folded; i++, entry++) {
      folds->ids[entry] = row_of(all, all->wide[i]);
      if (folds->values != NULL) {
        folds->values[entry] = value_of(all, all->wide[i]);
      }
    }
    if (folded) {
      tile->links[tile->link_count++] = (sfit_link){slot, (uint32_t)(tile->rows + sum)};
      folds->starts[++sum] = entry;
    }
  }
  return true;
}

static bool build_cells(const sfit_wide *wide, const entries *all, sfit_tile *tile) {
  const sfit_block *block = wide->block;
  sfit_sort_by_high(all->narrow, all->spare, all->narrow_count);
  size_t count = 0;
  for (size_t i = 0; i < all->narrow_count; i++) {
    const size_t a = sfit_key_high(all->narrow[i]);
    count += block->starts[a + 1] - block->starts[a];
  }
  tile->cells = sfit_allocate(count, sizeof *tile->cells);
  tile->cell_values = all->values != NULL ? sfit_allocate(count, sizeof(double)) : NULL;
  if (tile->cells == NULL || (all->values != NULL && tile->cell_values == NULL)) {
    return false;
  }
  for (size_t first = 0, end = 0; first < all->narrow_count; first = end) {
    const size_t a = sfit_key_high(all->narrow[first]);
    while (end < all->narrow_count && sfit_key_high(all->narrow[end]) == a) {
      end++;
    }
    for (size_t w = block->starts[a]; w < block->starts[a + 1]; w++) {
      for (size_t i = first; i < end; i++, tile->cell_count++) {
        const size_t cell = row_of(all, all->narrow[i]) * wide->stride + block->kept[w];
        tile->cells[tile->cell_count] = (sfit_link){(uint32_t)w, (uint32_t)cell};
        if (tile->cell_values != NULL) {
          tile->cell_values[tile->cell_count] = value_of(all, all->narrow[i]);
        }
      }
    }
  }
  return true;
}

sfit_status sfit_tile_build(const sfit_wide *wide, const sfit_rows *rows, size_t count,
                            const uint32_t *rename, sfit_arena *scratch, sfit_tile *tile,
                            sfit_error *error) {
  size_t room = 1;
  for (size_t i = 0; i < count; i++) {
    tile->rows += rows[i].count;
    room += rows[i].entries;
  }
  const bool sparse = wide->block->starts != NULL;
  if (tile->rows * wide->stride >= UINT32_MAX || tile->rows + room >= UINT32_MAX ||
      (sparse && wide->block->count >= UINT32_MAX)) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "over 4 billion part scores or attribute values in one example, or weights in "
                     "one sparse table, which is the limit; split the example or raise "
                     "features.min_count");
  }
  entries all = {.rows = sfit_arena_take(scratch, room, sizeof *all.rows),
                 .values = sfit_arena_take(scratch, room, sizeof *all.values),
                 .wide = sfit_arena_take(scratch, room, sizeof *all.wide),
                 .narrow = sfit_arena_take(scratch, room, sizeof *all.narrow),
                 .spare = sfit_arena_take(scratch, room, sizeof *all.spare)};
  if (all.rows == NULL || all.values == NULL || all.wide == NULL || all.narrow == NULL ||
      all.spare == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  list_entries(wide, rows, count, rename, &all);
  // A matrix product does a cell in about half the time that gathering does an entry.
  const bool dense = !sparse && wide->packed && wide->stride > 1 && all.count > 0 &&
                     tile->rows * wide->count <= 2 * all.count;
  const bool built =
      dense ? build_dense(wide, &all, tile)
            : build_slots(&all, tile) && build_links(&all, tile) && build_cells(wide, &all, tile);
  return built ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}
