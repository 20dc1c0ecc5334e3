// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/linear/map.h"

#include <string.h>

static size_t cell_count(const sfit_shard *shard, size_t table, bool gradient) {
  const sfit_local *local = &shard->locals[table];
  return shard->embeddings[table].size + (local->in_place && !gradient ? 0 : local->size);
}

static bool reserve(sfit_shard *shard, size_t table_count, bool gradient,
                    sfit_shard_vector *vector) {
  if (vector->tables != NULL) {
    return true;
  }
  double **tables = sfit_arena_take(&shard->store, table_count, sizeof *tables);
  for (size_t t = 0; tables != NULL && t < table_count; t++) {
    tables[t] = sfit_arena_take(&shard->store, cell_count(shard, t, gradient), sizeof(double));
    if (tables[t] == NULL) {
      return false;
    }
    memset(tables[t], 0, cell_count(shard, t, gradient) * sizeof(double));
  }
  vector->tables = tables;
  return tables != NULL;
}

bool sfit_shard_fill(sfit_shard *shard, size_t table_count, const double *whole,
                     sfit_shard_vector *weights) {
  if (!reserve(shard, table_count, false, weights)) {
    return false;
  }
  weights->whole = whole;
  for (size_t t = 0; t < table_count; t++) {
    if (!shard->locals[t].in_place) {
      sfit_local_fill(&shard->locals[t], whole, sfit_shard_local(shard, t, weights));
    }
    sfit_embedding_fill(&shard->embeddings[t], whole, weights->tables[t]);
  }
  return true;
}

bool sfit_shard_clear(sfit_shard *shard, size_t table_count, sfit_shard_vector *gradient) {
  for (size_t t = 0; gradient->tables != NULL && t < table_count; t++) {
    memset(gradient->tables[t], 0, cell_count(shard, t, true) * sizeof(double));
  }
  return reserve(shard, table_count, true, gradient);
}

void sfit_shard_forward(const sfit_shard *shard, const sfit_batch *batch, size_t table,
                        const sfit_shard_vector *weights, double *scores) {
  const sfit_local *local = &shard->locals[table];
  const sfit_tiles *tiles = &batch->tables[table];
  const double *from = local->in_place ? weights->whole : sfit_shard_local(shard, table, weights);
  double *rows = scores;
  for (size_t i = 0; i < tiles->count; i++) {
    sfit_tile_forward(&tiles->tiles[i], local, from, rows);
    rows += tiles->tiles[i].rows * local->stride;
  }
  sfit_embedding_forward(&shard->embeddings[table], tiles->words, tiles->rows,
                         weights->tables[table], scores);
}

bool sfit_shard_transpose(const sfit_shard *shard, const sfit_batch *batch, size_t table,
                          const double *marginals, sfit_arena *squares,
                          const sfit_shard_vector *gradient) {
  const sfit_local *local = &shard->locals[table];
  const sfit_tiles *tiles = &batch->tables[table];
  const double *rows = marginals;
  for (size_t i = 0; i < tiles->count; i++) {
    if (!sfit_tile_transpose(&tiles->tiles[i], local, rows, squares,
                             sfit_shard_local(shard, table, gradient))) {
      return false;
    }
    rows += tiles->tiles[i].rows * local->stride;
  }
  sfit_embedding_gather(&shard->embeddings[table], tiles->words, tiles->rows, marginals,
                        gradient->tables[table]);
  return true;
}
