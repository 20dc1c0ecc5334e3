// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/linear/plan.h"

#include "core/base/memory.h"
#include "core/base/sort.h"

enum {
  // A batch's scores and their gradient stay in a core's second-level cache.
  BATCH_CELLS = 1 << 14,
  BATCH_EXAMPLES = 256,
  // Oracles run several examples side by side, which is worth more than the cache up to this size.
  FEW_EXAMPLES = 8,
  LARGE_BATCH_CELLS = 1 << 19,
  // Examples are sorted by length only within windows, since neighbours share their rare
  // attributes.
  WINDOW = 512,
  // Small data is cut finer, so that threads have batches to share.
  WANTED_BATCHES = 12,
  SMALLEST_BATCH = 32,
};

static size_t cells_of(const sfit_oracle *oracle, size_t items, bool constant) {
  size_t cells = 0;
  for (size_t t = 0; t < oracle->table_count; t++) {
    const sfit_source source = oracle->tables[t].source;
    if ((source == SFIT_SOURCE_CONSTANT) == constant) {
      cells += sfit_source_rows(source, items) * oracle->strides[t];
    }
  }
  return cells;
}

// Sorts up to a window of examples, longest first.
static void sort_window(const sfit_dataset *data, size_t *examples, size_t count) {
  uint64_t keys[WINDOW];
  uint64_t spare[WINDOW];
  size_t unsorted[WINDOW];
  for (size_t i = 0; i < count; i++) {
    unsorted[i] = examples[i];
    keys[i] = sfit_key(sfit_min(data->records[examples[i]].items, UINT32_MAX), count - 1 - i);
  }
  sfit_sort_by_high(keys, spare, count);
  for (size_t i = 0; i < count; i++) {
    examples[i] = unsorted[count - 1 - sfit_key_low(keys[count - 1 - i])];
  }
}

static bool cut_batches(const sfit_oracle *oracle, const sfit_dataset *data, sfit_plan *plan) {
  plan->order = sfit_allocate(data->count, sizeof *plan->order);
  if (plan->order == NULL) {
    return false;
  }
  size_t count = 0;
  for (size_t i = 0; i < data->count; i++) {
    plan->order[count] = i;
    count += data->records[i].weight != 0;
  }
  // Each batch has its own row of every constant table, which should be the lesser part of it.
  const size_t budget = sfit_max(BATCH_CELLS, 4 * cells_of(oracle, 1, true));
  const size_t most = sfit_min(BATCH_EXAMPLES, sfit_max(SMALLEST_BATCH, count / WANTED_BATCHES));
  size_t capacity = 0;
  size_t cells = 0;
  sfit_batch *batch = NULL;
  for (size_t i = 0; i < count; i++) {
    if (i % WINDOW == 0) {
      sort_window(data, plan->order + i, sfit_min(WINDOW, count - i));
    }
    const size_t own = cells_of(oracle, data->records[plan->order[i]].items, false);
    if (batch == NULL || i % WINDOW == 0 || batch->count == most ||
        cells + own > sfit_max(budget, LARGE_BATCH_CELLS) ||
        (cells + own > budget && batch->count >= FEW_EXAMPLES && batch->count % 4 == 0)) {
      if (!SFIT_RESERVE(plan->batches, capacity, plan->batch_count + 1)) {
        return false;
      }
      batch = &plan->batches[plan->batch_count++];
      *batch = (sfit_batch){.examples = plan->order + i};
      cells = 0;
    }
    batch->count++;
    cells += own;
  }
  return true;
}

static bool choose_wide(const sfit_block *block, size_t stride, const sfit_rows *rows,
                        const uint32_t *rename, sfit_wide *wide) {
  if (block->starts == NULL || block->source == SFIT_SOURCE_CONSTANT) {
    return sfit_wide_choose(block, stride, NULL, wide);
  }
  size_t *uses = sfit_allocate(block->attributes + 1, sizeof *uses); // the last counts the dropped
  for (size_t e = 0; uses != NULL && e < rows->entries; e++) {
    uses[sfit_min(rename != NULL ? rename[rows->ids[e]] : rows->ids[e], block->attributes)]++;
  }
  const bool chosen = uses != NULL && sfit_wide_choose(block, stride, uses, wide);
  free(uses);
  return chosen;
}

static sfit_status build_batch(const sfit_plan *plan, const sfit_dataset *data,
                               const sfit_renaming *renaming, sfit_arena *scratch,
                               sfit_batch *batch, sfit_error *error) {
  batch->tiles = sfit_allocate(plan->table_count, sizeof *batch->tiles);
  batch->offsets = sfit_allocate(plan->table_count, sizeof *batch->offsets);
  for (size_t t = 0; t < plan->table_count; t++) {
    const sfit_wide *wide = &plan->wide[t];
    const sfit_source source = wide->block->source;
    const size_t count = source == SFIT_SOURCE_CONSTANT ? 1 : batch->count;
    sfit_arena_rewind(scratch, (sfit_arena_mark){0});
    sfit_rows *rows = sfit_arena_take(scratch, count, sizeof *rows);
    if (batch->tiles == NULL || batch->offsets == NULL || rows == NULL) {
      return SFIT_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
      rows[i] = sfit_dataset_rows(data, batch->examples[i], source);
    }
    sfit_tile *tile = &batch->tiles[t];
    SFIT_TRY(sfit_tile_build(wide, rows, count, renaming->ids[source], scratch, tile, error));
    batch->offsets[t] = batch->cells;
    batch->cells += ((tile->rows + tile->sums) * wide->stride + 7) / 8 * 8; // whole cache lines
  }
  return SFIT_OK;
}

sfit_status sfit_plan_create(const sfit_oracle *oracle, const sfit_layout *layout,
                             const sfit_dataset *data, const sfit_renaming *renaming, int threads,
                             sfit_plan *plan, sfit_error *error) {
  const sfit_renaming none = {{NULL}};
  renaming = renaming != NULL ? renaming : &none;
  *plan = (sfit_plan){.wide = sfit_allocate(oracle->table_count, sizeof *plan->wide)};
  bool whole = plan->wide != NULL && cut_batches(oracle, data, plan);
  for (size_t t = 0; whole && t < oracle->table_count; t++) {
    const sfit_block *block = &layout->blocks[t];
    whole = choose_wide(block, oracle->strides[t], &data->rows[block->source],
                        renaming->ids[block->source], &plan->wide[plan->table_count++]);
  }
  if (!whole) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  sfit_status status = SFIT_OK;
#pragma omp parallel num_threads(threads) if (plan->batch_count > 1)
  {
    sfit_arena scratch = {0};
    sfit_error own_error;
#pragma omp for schedule(dynamic)
    for (size_t b = 0; b < plan->batch_count; b++) {
      const sfit_status own =
          build_batch(plan, data, renaming, &scratch, &plan->batches[b], &own_error);
      if (own != SFIT_OK) {
#pragma omp critical(sfit_plan_failure)
        status = SFIT_FAIL(error, own, "%s", own_error.message);
      }
    }
    sfit_arena_free(&scratch);
  }
  return status;
}

void sfit_plan_free(sfit_plan *plan) {
  for (size_t b = 0; b < plan->batch_count; b++) {
    for (size_t t = 0; plan->batches[b].tiles != NULL && t < plan->table_count; t++) {
      sfit_tile_free(&plan->batches[b].tiles[t]);
    }
    free(plan->batches[b].tiles);
    free(plan->batches[b].offsets);
  }
  for (size_t t = 0; t < plan->table_count; t++) {
    sfit_wide_free(&plan->wide[t]);
  }
  free(plan->wide);
  free(plan->batches);
  free(plan->order);
  *plan = (sfit_plan){0};
}

bool sfit_packed_create(const sfit_plan *plan, sfit_packed *packed) {
  packed->rows = sfit_allocate(plan->table_count, sizeof *packed->rows);
  bool whole = packed->rows != NULL;
  for (size_t t = 0; whole && t < plan->table_count; t++) {
    packed->rows[t] = sfit_wide_allocate(&plan->wide[t]);
    whole = packed->rows[t] != NULL;
  }
  if (!whole) {
    sfit_packed_free(plan, packed);
  }
  return whole;
}

void sfit_packed_free(const sfit_plan *plan, sfit_packed *packed) {
  for (size_t t = 0; packed->rows != NULL && t < plan->table_count; t++) {
    free(packed->rows[t]);
  }
  free(packed->rows);
  packed->rows = NULL;
}

sfit_tile_weights sfit_packed_table(const sfit_plan *plan, const sfit_packed *packed,
                                    size_t table) {
  double *block = packed->vector + plan->wide[table].block->first;
  return (sfit_tile_weights){block, plan->wide[table].packed ? packed->rows[table] : block};
}

void sfit_packed_fill(const sfit_plan *plan, const sfit_packed *packed) {
  for (size_t t = 0; t < plan->table_count; t++) {
    const sfit_wide *wide = &plan->wide[t];
#pragma omp for schedule(static, 256) nowait
    for (size_t slot = 0; slot < (wide->packed ? wide->count : 0); slot++) {
      sfit_wide_pack(wide, slot, packed->vector, packed->rows[t]);
    }
  }
}

void sfit_packed_drain(const sfit_plan *plan, const sfit_packed *packed) {
  for (size_t t = 0; t < plan->table_count; t++) {
    const sfit_wide *wide = &plan->wide[t];
#pragma omp for schedule(static, 256) nowait
    for (size_t slot = 0; slot < (wide->packed ? wide->count : 0); slot++) {
      sfit_wide_unpack(wide, slot, packed->rows[t], packed->vector);
    }
  }
}
