// SPDX-License-Identifier: GPL-3.0-or-later
// Compiles a shard: its local layout of each table, and its batches' tiles.
#include "core/base/memory.h"
#include "core/linear/plan.h"

enum {
  TILE_CELLS = 1 << 15,
  // From this many entries on, tiles are stored on huge pages.
  LARGE_SHARD = 1 << 18,
  LARGE_BLOCK = 2 << 20,
};

typedef struct compiler {
  const sfit_dataset *data;
  sfit_shard *shard;
  size_t table;
  sfit_source source;
  sfit_tiling tiling;
} compiler;

static size_t examples_with_rows(const compiler *self, const sfit_batch *batch) {
  return self->source == SFIT_SOURCE_CONSTANT ? 1 : batch->count;
}

// Returns their sum.
static size_t count_uses(const compiler *self, uint32_t *uses) {
  const uint32_t *rename = self->tiling.rename;
  const sfit_shard *shard = self->shard;
  size_t total = 0;
  for (size_t b = 0; b < shard->count; b++) {
    const sfit_batch *batch = &shard->batches[b];
    for (size_t i = 0; i < examples_with_rows(self, batch); i++) {
      const sfit_rows rows = sfit_dataset_rows(self->data, batch->examples[i], self->source);
      total += rows.entries;
      for (size_t e = rows.starts[0]; e < rows.starts[rows.count]; e++) {
        const uint32_t a = rename != NULL ? rename[rows.ids[e]] : rows.ids[e];
        if (a != SFIT_NO_ID) {
          uses[a] += uses[a] < UINT32_MAX;
        }
      }
    }
  }
  return total;
}

// Takes `count` rows from the front of the views, which it shortens.
static size_t take_rows(sfit_rows **views, size_t count, sfit_rows *taken) {
  size_t parts = 0;
  while (count > 0) {
    sfit_rows *view = *views;
    const size_t some = sfit_min(view->count, count);
    taken[parts] = *view;
    taken[parts++].count = some;
    view->starts += some;
    view->count -= some;
    count -= some;
    *views += view->count == 0;
  }
  return parts;
}

static sfit_status compile_batch(const compiler *self, const sfit_batch *batch, sfit_error *error) {
  const sfit_tiling *tiling = &self->tiling;
  const size_t count = examples_with_rows(self, batch);
  sfit_arena_rewind(tiling->scratch, (sfit_arena_mark){0});
  sfit_rows *views = sfit_arena_take(tiling->scratch, count, sizeof *views);
  sfit_rows *taken = sfit_arena_take(tiling->scratch, count, sizeof *taken);
  size_t rows = 0;
  for (size_t i = 0; views != NULL && i < count; i++) {
    views[i] = sfit_dataset_rows(self->data, batch->examples[i], self->source);
    rows += views[i].count;
  }
  const size_t most = sfit_max(TILE_CELLS / sfit_max(tiling->local->stride, 1), 1);
  const size_t tile_count = (rows + most - 1) / most;
  sfit_tile *tiles = sfit_arena_take(tiling->store, tile_count, sizeof *tiles);
  if (views == NULL || taken == NULL || tiles == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  batch->tables[self->table] = (sfit_tiles){rows, tile_count, tiles, NULL};
  const sfit_arena_mark mark = sfit_arena_here(tiling->scratch);
  for (size_t t = 0; t < tile_count; rows -= tiles[t++].rows) {
    const size_t parts = take_rows(&views, rows / (tile_count - t), taken);
    SFIT_TRY(sfit_tile_build(tiling, taken, parts, &tiles[t], error));
    sfit_arena_rewind(tiling->scratch, mark);
  }
  return SFIT_OK;
}

static bool compile_vectors(const compiler *self, const sfit_block *block, size_t stride) {
  sfit_shard *shard = self->shard;
  const sfit_rows *all = &self->data->rows[self->source];
  const size_t uses = block->count > 0 ? all->use_count : 0;
  sfit_embedding *embedding = &shard->embeddings[self->table];
  *embedding = (sfit_embedding){.block = block,
                                .rename = self->tiling.rename,
                                .uses = all->uses,
                                .use_count = uses,
                                .stride = stride};
  if (uses == 0) {
    return true;
  }
  size_t rows = 0;
  for (size_t b = 0; b < shard->count; b++) {
    rows += shard->batches[b].tables[self->table].rows;
  }
  uint32_t *cells = sfit_arena_take(&shard->store, rows, uses * sizeof *cells);
  for (size_t b = 0, next = 0; cells != NULL && b < shard->count; b++) {
    const sfit_batch *batch = &shard->batches[b];
    batch->tables[self->table].words = cells + next;
    for (size_t i = 0; i < batch->count; i++) {
      const sfit_rows own = sfit_dataset_rows(self->data, batch->examples[i], self->source);
      for (size_t c = 0; c < own.count * uses; c++) {
        cells[next++] = own.words[c];
      }
    }
  }
  return cells != NULL && sfit_embedding_create(embedding, cells, rows, &shard->store);
}

static sfit_status compile_table(const compiler *self, const sfit_block *block, size_t stride,
                                 uint32_t *places, sfit_error *error) {
  sfit_shard *shard = self->shard;
  if (count_uses(self, places) >= LARGE_SHARD) {
    shard->store.least_block = LARGE_BLOCK;
  }
  SFIT_TRY(
      sfit_local_create(block, stride, places, &shard->store, &shard->locals[self->table], error));
  for (size_t b = 0; b < shard->count; b++) {
    SFIT_TRY(compile_batch(self, &shard->batches[b], error));
  }
  return compile_vectors(self, block, stride) ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

sfit_status sfit_shard_compile(const sfit_oracle *oracle, const sfit_layout *layout,
                               const sfit_dataset *data, const sfit_renaming *renaming,
                               sfit_shard *shard, sfit_error *error) {
  const size_t table_count = oracle->table_count;
  shard->locals = sfit_arena_take(&shard->store, table_count, sizeof *shard->locals);
  shard->embeddings = sfit_arena_take(&shard->store, table_count, sizeof *shard->embeddings);
  sfit_tiles *tables = sfit_arena_take(&shard->store, shard->count, table_count * sizeof *tables);
  if (shard->locals == NULL || shard->embeddings == NULL || tables == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t b = 0; b < shard->count; b++) {
    shard->batches[b].tables = tables + b * table_count;
  }
  sfit_arena scratch = {0};
  sfit_status status = SFIT_OK;
  for (size_t t = 0; status == SFIT_OK && t < table_count; t++) {
    const sfit_block *block = &layout->blocks[t];
    uint32_t *places = sfit_allocate(block->attributes, sizeof *places);
    const uint32_t *rename = renaming != NULL ? renaming->ids[block->source] : NULL;
    const compiler self = {data,
                           shard,
                           t,
                           block->source,
                           {&shard->locals[t], places, rename, &scratch, &shard->store}};
    status = places != NULL ? compile_table(&self, block, oracle->strides[t], places, error)
                            : SFIT_OUT_OF_MEMORY(error);
    free(places);
  }
  sfit_arena_free(&scratch);
  return status;
}
