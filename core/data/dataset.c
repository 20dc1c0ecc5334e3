// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/data/dataset.h"

#include "core/base/memory.h"

#include <assert.h>
#include <string.h>

static bool all_ones(const double *values, size_t count) {
  for (size_t i = 0; values != NULL && i < count; i++) {
    if (values[i] != 1) {
      return false;
    }
  }
  return true;
}

bool sfit_rows_add(sfit_rows *rows, const uint32_t *ids, const double *values, size_t count) {
  const size_t first = rows->entries;
  if (count == 0) {
    return true;
  }
  if (!SFIT_RESERVE(rows->ids, rows->ids_capacity, first + count)) {
    return false;
  }
  if (rows->values != NULL || !all_ones(values, count)) {
    const size_t first_unset = rows->values != NULL ? first : 0;
    if (!SFIT_RESERVE(rows->values, rows->values_capacity, first + count) || rows->values == NULL) {
      return false;
    }
    for (size_t i = first_unset; i < first + count; i++) {
      rows->values[i] = i >= first && values != NULL ? values[i - first] : 1;
    }
  }
  memcpy(rows->ids + first, ids, count * sizeof *ids);
  rows->entries += count;
  return true;
}

bool sfit_rows_add_grid(sfit_rows *rows, const uint32_t *grid, size_t count, size_t width) {
  assert(rows->values == NULL && rows->use_count == 0);
  if (!SFIT_RESERVE(rows->ids, rows->ids_capacity, rows->entries + count * width) ||
      !SFIT_RESERVE(rows->starts, rows->starts_capacity, rows->count + count + 1)) {
    return false;
  }
  uint32_t *to = rows->ids + rows->entries;
  rows->starts[0] = 0;
  for (size_t r = 0; r < count; r++, grid += width) {
#pragma GCC unroll 4
    for (size_t c = 0; c < width; c++) {
      const uint32_t id = grid[c];
      *to = id;
      to += ~id >> 31; // of all ids, only SFIT_NO_ID has that bit
    }
    rows->starts[rows->count + r + 1] = (size_t)(to - rows->ids);
  }
  rows->count += count;
  rows->entries = (size_t)(to - rows->ids);
  return true;
}

bool sfit_rows_end(sfit_rows *rows) {
  if (!SFIT_RESERVE(rows->starts, rows->starts_capacity, rows->count + 2)) {
    return false;
  }
  if (rows->use_count > 0) {
    if (!SFIT_RESERVE(rows->words, rows->words_capacity, (rows->count + 1) * rows->use_count)) {
      return false;
    }
    memset(rows->words + rows->count * rows->use_count, 0xff, // SFIT_NO_ID
           rows->use_count * sizeof *rows->words);
  }
  rows->starts[0] = 0;
  rows->starts[++rows->count] = rows->entries;
  return true;
}

uint32_t *sfit_rows_use_vectors(sfit_rows *rows, const sfit_vectors *vectors) {
  assert(rows->count == 0);
  size_t capacity = rows->use_count;
  uint32_t *ids = SFIT_RESERVE(rows->uses, capacity, rows->use_count + 1)
                      ? sfit_allocate(vectors->dimensions, sizeof *ids)
                      : NULL;
  if (ids != NULL) {
    rows->uses[rows->use_count++] = (sfit_vector_use){vectors, ids};
  }
  return ids;
}

void sfit_rows_free(sfit_rows *rows) {
  for (size_t u = 0; u < rows->use_count; u++) {
    free(rows->uses[u].ids);
  }
  free(rows->uses);
  free(rows->words);
  free(rows->starts);
  free(rows->ids);
  free(rows->values);
  *rows = (sfit_rows){0};
}

sfit_status sfit_dataset_add(sfit_dataset *data, sfit_record record, const int32_t *gold,
                             const uint32_t *candidates, sfit_error *error) {
  const sfit_vocabulary *vocabulary = data->vocabulary;
  const size_t variables =
      vocabulary->task->shape(vocabulary->labels.count, record.items).variables;
  assert(record.items > 0 && variables > 0);
  if (!SFIT_RESERVE(data->records, data->records_capacity, data->count + 1) ||
      !SFIT_RESERVE(data->gold, data->gold_capacity, data->gold_count + variables) ||
      (candidates != NULL && !SFIT_RESERVE(data->candidates, data->candidates_capacity,
                                           data->item_count + record.items))) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (sfit_source s = 0; s < (sfit_source)SFIT_SOURCES; s++) {
    const size_t rows = sfit_vocabulary_has(vocabulary, s) ? sfit_source_rows(s, record.items) : 0;
    assert(data->rows[s].count >= rows);
    record.first_row[s] = data->rows[s].count - rows;
  }
  const sfit_task_type *task = vocabulary->task;
  record.chosen = task->count_chosen != NULL ? task->count_chosen(gold, record.items) : 0;
  record.weight = sfit_record_is_trivial(task, &record) ? 0 : record.weight;
  record.variables = variables;
  record.first_gold = data->gold_count;
  record.first_item = data->item_count;
  memcpy(data->gold + record.first_gold, gold, variables * sizeof *gold);
  if (candidates != NULL) {
    memcpy(data->candidates + record.first_item, candidates, record.items * sizeof *candidates);
  }
  data->gold_count += variables;
  data->item_count += record.items;
  data->records[data->count++] = record;
  return SFIT_OK;
}

uint32_t sfit_dataset_label_id(sfit_dataset *data, const char *name, size_t length) {
  const sfit_names *labels = &data->vocabulary->labels;
  const uint32_t known = sfit_names_find(labels, name, length);
  if (known != SFIT_NO_ID) {
    return known;
  }
  const uint32_t id = sfit_names_add(&data->new_labels, name, length);
  return id != SFIT_NO_ID ? (uint32_t)labels->count + id : SFIT_NO_ID;
}

const char *sfit_dataset_label(const sfit_dataset *data, size_t label) {
  const sfit_names *labels = &data->vocabulary->labels;
  return label < labels->count ? sfit_names_text(labels, label)
                               : sfit_names_text(&data->new_labels, label - labels->count);
}

sfit_rows sfit_dataset_rows(const sfit_dataset *data, size_t example, sfit_source source) {
  static size_t constant_starts[] = {0, 1};
  static uint32_t constant_ids[] = {0};
  const sfit_record *record = &data->records[example];
  const sfit_rows *rows = &data->rows[source];
  sfit_rows view = {.count = sfit_source_rows(source, record->items),
                    .starts = constant_starts,
                    .ids = constant_ids};
  if (source != SFIT_SOURCE_CONSTANT && view.count > 0) {
    view.starts = rows->starts + record->first_row[source];
    view.ids = rows->ids;
    view.values = rows->values;
    view.uses = rows->uses;
    view.use_count = rows->use_count;
    view.words =
        rows->use_count > 0 ? rows->words + record->first_row[source] * rows->use_count : NULL;
  }
  view.entries = view.starts[view.count] - view.starts[0];
  return view;
}

size_t sfit_dataset_unknowns(const sfit_dataset *data, size_t example) {
  const int32_t *gold = sfit_dataset_gold(data, example);
  const size_t variables = sfit_dataset_variables(data, example);
  size_t unknowns = 0;
  for (size_t v = 0; v < variables; v++) {
    unknowns += gold[v] == SFIT_UNKNOWN;
  }
  return unknowns;
}

void sfit_dataset_clear(sfit_dataset *data) {
  data->count = data->gold_count = data->item_count = 0;
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    data->rows[s].count = data->rows[s].entries = 0;
  }
}

void sfit_dataset_free(sfit_dataset *data) {
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    sfit_rows_free(&data->rows[s]);
  }
  free(data->path);
  free(data->records);
  free(data->gold);
  free(data->candidates);
  sfit_names_free(&data->new_labels);
  sfit_names_free(&data->clusters);
  sfit_names_free(&data->folds);
  *data = (sfit_dataset){0};
}
