// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/linear/scorer.h"

#include "core/base/memory.h"
#include "core/linear/arrays.h"
#include "core/linear/embedding.h"
#include "core/linear/wide.h"

#include <math.h>

struct sfit_scorer {
  const sfit_oracle *oracle;
  const sfit_layout *layout;
  const double *weights;
  sfit_wide *wide;     // per table
  double **constants;  // per table, the scores of a constant one
  sfit_workspace work; // holds `constants` and what the oracle prepared from them
};

static sfit_status set_up(sfit_scorer *scorer, sfit_error *error) {
  const sfit_oracle *oracle = scorer->oracle;
  scorer->wide = sfit_allocate(oracle->table_count, sizeof *scorer->wide);
  scorer->constants = sfit_example_arrays(oracle, &scorer->work, 1, NULL);
  if (scorer->wide == NULL || scorer->constants == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t t = 0; t < oracle->table_count; t++) {
    const sfit_block *block = &scorer->layout->blocks[t];
    if (block->source == SFIT_SOURCE_CONSTANT) {
      sfit_block_add(block, scorer->weights, 0, 1, scorer->constants[t]);
      continue;
    }
    scorer->constants[t] = NULL;
    if (!sfit_wide_create(block, oracle->strides[t], scorer->weights, &scorer->wide[t])) {
      return SFIT_OUT_OF_MEMORY(error);
    }
  }
  const sfit_status status =
      sfit_oracle_prepare(oracle, &scorer->work, (const double *const *)scorer->constants);
  return status == SFIT_OK ? status : SFIT_FAIL(error, status, "%s", scorer->work.error.message);
}

sfit_status sfit_scorer_create(const sfit_oracle *oracle, const sfit_layout *layout,
                               const double *weights, sfit_scorer **scorer, sfit_error *error) {
  *scorer = sfit_allocate(1, sizeof **scorer);
  if (*scorer == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  **scorer = (sfit_scorer){.oracle = oracle, .layout = layout, .weights = weights};
  sfit_workspace_init(&(*scorer)->work);
  const sfit_status status = set_up(*scorer, error);
  if (status != SFIT_OK) {
    sfit_scorer_free(*scorer);
    *scorer = NULL;
  }
  return status;
}

void sfit_scorer_free(sfit_scorer *scorer) {
  if (scorer == NULL) {
    return;
  }
  for (size_t t = 0; scorer->wide != NULL && t < scorer->oracle->table_count; t++) {
    sfit_wide_free(&scorer->wide[t]);
  }
  free(scorer->wide);
  sfit_workspace_free(&scorer->work);
  free(scorer);
}

typedef struct narrow_entry {
  size_t at; // among the entries of its rows
  size_t row;
} narrow_entry;

// A narrow attribute has from one to a few weights, and a loop over so few is often mispredicted.
// So each lists the same number, of which only its own are kept, and then all are added in one
// loop.
static void add_weights(const sfit_wide *wide, const double *weights, const sfit_rows *rows,
                        const narrow_entry *entries, size_t count, double *scores) {
  enum { FEW = 3, RUN = 128 };
  const sfit_block *block = wide->block;
  weights += block->first;
  struct {
    size_t weight;
    size_t entry;
  } listed[RUN * FEW];
  for (size_t first = 0; first < count; first += RUN) {
    size_t length = 0;
    for (size_t i = first; i < sfit_min(count, first + RUN); i++) {
      const uint32_t attribute = rows->ids[entries[i].at];
      const size_t start = block->starts[attribute];
      const size_t own = block->starts[attribute + 1] - start;
      __builtin_prefetch(block->kept + start);
      __builtin_prefetch(weights + start);
      for (size_t k = 0; k < FEW; k++) {
        listed[length + k].weight = start + k;
        listed[length + k].entry = i;
      }
      length += own <= FEW ? own : 0;
      if (own > FEW) {
        sfit_block_add(block, weights - block->first, attribute,
                       sfit_rows_value(rows, entries[i].at),
                       scores + entries[i].row * wide->stride);
      }
    }
    for (size_t k = 0; k < length; k++) {
      const narrow_entry entry = entries[listed[k].entry];
      scores[entry.row * wide->stride + block->kept[listed[k].weight]] +=
          sfit_rows_value(rows, entry.at) * weights[listed[k].weight];
    }
  }
}

// Adds the entries of narrow attributes to the scores, and leaves those of wide ones in `rows`, by
// slot. Each loop is short and has no branch on the data, so that many cache misses overlap.
static bool add_narrow(const sfit_wide *wide, const double *weights, sfit_context *context,
                       sfit_rows *rows, double *scores) {
  const sfit_rows all = *rows;
  narrow_entry *narrow = context->take(context, all.entries + 1, sizeof *narrow);
  rows->starts = context->take(context, all.count + 1, sizeof *rows->starts);
  rows->ids = context->take(context, all.entries + 1, sizeof *rows->ids);
  double *values = context->take(context, all.entries + 1, sizeof *values);
  if (narrow == NULL || rows->starts == NULL || rows->ids == NULL || values == NULL) {
    return false;
  }
  const sfit_block *block = wide->block;
  for (size_t e = all.starts[0]; e < all.starts[all.count]; e++) {
    __builtin_prefetch(wide->slots + all.ids[e]);
    __builtin_prefetch(block->starts + all.ids[e]);
  }
  size_t wide_count = 0;
  size_t narrow_count = 0;
  rows->starts[0] = 0;
  for (size_t r = 0; r < all.count; r++) {
    for (size_t e = all.starts[r]; e < all.starts[r + 1]; e++) {
      const uint32_t slot = wide->slots[all.ids[e]];
      rows->ids[wide_count] = slot;
      values[wide_count] = sfit_rows_value(&all, e);
      narrow[narrow_count] = (narrow_entry){e, r};
      wide_count += slot != SFIT_NO_ID;
      narrow_count += slot == SFIT_NO_ID;
    }
    rows->starts[r + 1] = wide_count;
  }
  add_weights(wide, weights, &all, narrow, narrow_count, scores);
  rows->values = all.values != NULL ? values : NULL;
  return true;
}

static bool add_rows(const sfit_wide *wide, const double *weights, sfit_rows rows,
                     sfit_workspace *work, double *scores) {
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  if (wide->slots != NULL && !add_narrow(wide, weights, &work->context, &rows, scores)) {
    return false;
  }
  const sfit_row_sums sums = {.columns = wide->step,
                              .to = scores,
                              .to_stride = wide->stride,
                              .from = wide->rows,
                              .from_stride = wide->step};
  sfit_kernels_active()->gather(&sums, rows.count, rows.starts, rows.ids, rows.values);
  sfit_arena_rewind(&work->scratch, mark);
  return true;
}

// `rows` is an example's part of `all`.
static bool score_table(const sfit_scorer *scorer, size_t t, const sfit_rows *all, sfit_rows rows,
                        sfit_workspace *work, double *scores) {
  const sfit_wide *wide = &scorer->wide[t];
  if (wide->scaled != NULL) {
    const sfit_scaled_sums sums = {.rows = rows.count,
                                   .width = wide->stride,
                                   .starts = rows.starts,
                                   .ids = rows.ids,
                                   .readable = all->entries,
                                   .values = rows.values,
                                   .scaled = wide->scaled,
                                   .cells = wide->packed,
                                   .to = scores};
    sfit_kernels_active()->gather_scaled(&sums);
  } else if (!add_rows(wide, scorer->weights, rows, work, scores)) {
    return false;
  }
  return sfit_embedding_score(wide->block, scorer->weights, &rows, wide->stride, &work->scratch,
                              scores);
}

// Far enough below the largest double that sums of scores stay finite too.
static bool in_range(const double *scores, size_t count) {
  size_t fine = 0;
  for (size_t i = 0; i < count; i++) {
    fine += fabs(scores[i]) < 1e290;
  }
  return fine == count;
}

sfit_status sfit_scorer_example(const sfit_scorer *scorer, const sfit_dataset *data, size_t index,
                                bool with_marginals, sfit_workspace *work, sfit_example *example) {
  const sfit_oracle *oracle = scorer->oracle;
  const size_t items = data->records[index].items;
  double **scores = sfit_example_arrays(oracle, work, items, scorer->constants);
  *example = sfit_oracle_record(oracle, &data->records[index]);
  example->scores = (const double *const *)scores;
  example->marginals = with_marginals ? sfit_example_arrays(oracle, work, items, NULL) : NULL;
  if (scores == NULL || (with_marginals && example->marginals == NULL)) {
    return SFIT_NO_MEMORY;
  }
  work->context.prepared = scorer->work.context.prepared;
  for (size_t t = 0; t < oracle->table_count; t++) {
    if (oracle->tables[t].source == SFIT_SOURCE_CONSTANT) {
      continue;
    }
    const sfit_source source = oracle->tables[t].source;
    const sfit_rows rows = sfit_dataset_rows(data, index, source);
    if (!score_table(scorer, t, &data->rows[source], rows, work, scores[t])) {
      return SFIT_NO_MEMORY;
    }
    if (rows.values != NULL && !in_range(scores[t], rows.count * oracle->strides[t])) {
      return SFIT_REFUSE(&work->error, sfit_dataset_place(data, index),
                         "this example's scores overflow; look for a huge number in it");
    }
  }
  return SFIT_OK;
}

void sfit_scorer_transpose(const sfit_scorer *scorer, const sfit_dataset *data, size_t index,
                           const sfit_example *example, double *features) {
  for (size_t t = 0; t < scorer->layout->block_count; t++) {
    const sfit_block *block = &scorer->layout->blocks[t];
    const sfit_rows rows = sfit_dataset_rows(data, index, block->source);
    for (size_t r = 0; r < rows.count; r++) {
      const double *marginals = example->marginals[t] + r * example->strides[t];
      for (sfit_row_entry e = sfit_row_entries(&rows, r, r + 1); sfit_row_entry_next(&e);) {
        const size_t end = sfit_block_start(block, (size_t)e.id + 1);
        for (size_t w = sfit_block_start(block, e.id); w < end; w++) {
          features[block->first + w] += e.value * marginals[sfit_block_column(block, w)];
        }
      }
    }
  }
}
