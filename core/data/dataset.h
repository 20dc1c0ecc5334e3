// SPDX-License-Identifier: GPL-3.0-or-later
// Examples in memory: rows of attributes, and gold outputs.
#ifndef SFIT_CORE_DATA_DATASET_H
#define SFIT_CORE_DATA_DATASET_H

#include "core/data/vectors.h"
#include "core/data/vocabulary.h"

// Sparse rows, one after another. An attribute may stand twice in a row; its values add up.
typedef struct sfit_rows {
  size_t count;
  size_t entries;
  size_t *starts; // [count + 1]; null while count is 0
  uint32_t *ids;  // [entries]
  double *values; // [entries], or null while every value is 1
  // A row also has a word for each use of vectors, or SFIT_NO_ID, which stands for an entry per
  // dimension. sfit_row_entries lists both kinds of entry.
  sfit_vector_use *uses;
  size_t use_count;
  uint32_t *words; // [count][use_count]
  size_t words_capacity;
  size_t starts_capacity;
  size_t ids_capacity;
  size_t values_capacity;
} sfit_rows;

static inline double sfit_rows_value(const sfit_rows *rows, size_t entry) {
  return rows->values != NULL ? rows->values[entry] : 1;
}

// Adds to the open row, and closes it. Null `values` are all 1. False if no memory is left.
bool sfit_rows_add(sfit_rows *rows, const uint32_t *ids, const double *values, size_t count);
bool sfit_rows_end(sfit_rows *rows);
// Adds a row for each of the grid's, [count][width], with the ids that are not SFIT_NO_ID and the
// value 1. The rows so far must have no other value, and no vectors.
bool sfit_rows_add_grid(sfit_rows *rows, const uint32_t *grid, size_t count, size_t width);
void sfit_rows_free(sfit_rows *rows);
// Adds a use before the first row, and returns its `ids` to fill in, or null if no memory is left.
// sfit_rows_end gives a row no words; set them afterwards.
uint32_t *sfit_rows_use_vectors(sfit_rows *rows, const sfit_vectors *vectors);

// for (sfit_row_entry e = sfit_row_entries(rows, first, end); sfit_row_entry_next(&e);)
typedef struct sfit_row_entry {
  uint32_t id;
  double value;
  // What is still to come: sparse entries, words, and dimensions of the present word.
  const sfit_rows *rows;
  size_t entry;
  size_t entry_end;
  size_t word;
  size_t word_end;
  size_t dimensions;
  const uint32_t *ids;
  const float *values;
} sfit_row_entry;

static inline sfit_row_entry sfit_row_entries(const sfit_rows *rows, size_t first, size_t end) {
  return (sfit_row_entry){.rows = rows,
                          .entry = rows->starts[first],
                          .entry_end = rows->starts[end],
                          .word = first * rows->use_count,
                          .word_end = end * rows->use_count};
}

static inline bool sfit_row_entry_next(sfit_row_entry *e) {
  if (e->entry < e->entry_end) {
    e->id = e->rows->ids[e->entry];
    e->value = sfit_rows_value(e->rows, e->entry++);
    return true;
  }
  do {
    for (; e->dimensions == 0; e->word++) {
      if (e->word == e->word_end) {
        return false;
      }
      const sfit_vector_use *use = &e->rows->uses[e->word % e->rows->use_count];
      if (e->rows->words[e->word] != SFIT_NO_ID) {
        e->dimensions = use->vectors->dimensions;
        e->ids = use->ids;
        e->values = use->vectors->values + e->rows->words[e->word] * e->dimensions;
      }
    }
    e->dimensions--;
    e->id = *e->ids++;
    e->value = *e->values++;
  } while (e->id == SFIT_NO_ID);
  return true;
}

// What is known of one example besides its rows.
typedef struct sfit_record {
  size_t index; // among all the examples of its file, from 0
  size_t line;  // where it starts, or 0
  size_t items;
  double weight;
  uint32_t cluster;  // into the data set's `clusters`, or SFIT_NO_ID
  uint32_t fold;     // into `folds`, or SFIT_NO_ID
  size_t new_labels; // of a label set: those that are on, but that the vocabulary lacks
  // Filled in by sfit_dataset_add:
  size_t variables;
  size_t chosen; // see sfit_task_type
  size_t first_row[SFIT_SOURCES];
  size_t first_gold;
  size_t first_item;
} sfit_record;

// Zero-initialise, then set `vocabulary`. On a team it holds one member's share, while the
// vocabulary, `total` and the three dictionaries cover the whole file and are the same on all.
typedef struct sfit_dataset {
  const sfit_vocabulary *vocabulary; // borrowed
  char *path;                        // for messages; may be null
  size_t count;
  size_t total; // examples in the whole file so far
  sfit_record *records;
  sfit_rows rows[SFIT_SOURCES];
  // Each example's output in turn; SFIT_UNKNOWN where it is not known. A label from
  // vocabulary->labels.count up is one of `new_labels`, which no model output can equal.
  int32_t *gold;
  size_t gold_count;
  // For a choice with named candidates, each item's name, numbered like a label; else null.
  uint32_t *candidates;
  size_t item_count;
  sfit_names new_labels;
  sfit_names clusters;
  sfit_names folds;
  size_t records_capacity;
  size_t gold_capacity;
  size_t candidates_capacity;
} sfit_dataset;

// Closes an example whose rows were just added to `rows`: sfit_source_rows of them for each source
// of the vocabulary. `candidates` is [items] or null. Counting `total` is left to the caller.
sfit_status sfit_dataset_add(sfit_dataset *data, sfit_record record, const int32_t *gold,
                             const uint32_t *candidates, sfit_error *error);

// A label's number: the vocabulary's, else one after those. SFIT_NO_ID if no memory is left.
uint32_t sfit_dataset_label_id(sfit_dataset *data, const char *name, size_t length);
const char *sfit_dataset_label(const sfit_dataset *data, size_t label);

static inline sfit_shape sfit_dataset_shape(const sfit_dataset *data, size_t example) {
  return data->vocabulary->task->shape(data->vocabulary->labels.count,
                                       data->records[example].items);
}

static inline size_t sfit_dataset_variables(const sfit_dataset *data, size_t example) {
  return data->records[example].variables;
}

static inline bool sfit_record_is_trivial(const sfit_task_type *task, const sfit_record *record) {
  return task->is_trivial != NULL && task->is_trivial(record->items, record->chosen);
}

// The label that variable v of an output holds, or SFIT_NO_ID.
static inline uint32_t sfit_label_at(sfit_shape shape, const int32_t *output, size_t v) {
  const bool holds = shape.label_period > 0 && (v + 1) % shape.label_period == 0;
  return holds && output[v] != SFIT_UNKNOWN ? (uint32_t)output[v] : SFIT_NO_ID;
}

static inline const int32_t *sfit_dataset_gold(const sfit_dataset *data, size_t example) {
  return data->gold + data->records[example].first_gold;
}

static inline const sfit_record *sfit_output_record(sfit_output output) {
  return &output.data->records[output.example];
}

static inline const int32_t *sfit_output_gold(sfit_output output) {
  return sfit_dataset_gold(output.data, output.example);
}

// The example's rows of one source, as a view that owns nothing. A constant source has one row, in
// which attribute 0 is 1.
sfit_rows sfit_dataset_rows(const sfit_dataset *data, size_t example, sfit_source source);

// How many of the example's gold values are SFIT_UNKNOWN.
size_t sfit_dataset_unknowns(const sfit_dataset *data, size_t example);

static inline sfit_place sfit_dataset_place(const sfit_dataset *data, size_t example) {
  return (sfit_place){data->path, data->records[example].line, 0};
}

// Drops the examples, and keeps the memory, the dictionaries and `total`.
void sfit_dataset_clear(sfit_dataset *data);
void sfit_dataset_free(sfit_dataset *data);

#endif
