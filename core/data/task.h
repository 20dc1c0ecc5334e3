// SPDX-License-Identifier: GPL-3.0-or-later
// What a task has to bring. A task is a kind of output: a sequence of labels, a choice, a tree. The
// descriptors are in tasks/, and all other code asks one for what it needs, never which one it is.
#ifndef SFIT_CORE_DATA_TASK_H
#define SFIT_CORE_DATA_TASK_H

#include "core/base/buffer.h"

#include <sfit/structure.h>

enum { SFIT_SOURCES = SFIT_SOURCE_SEGMENT + 1 };

static inline size_t sfit_source_rows(sfit_source source, size_t items) {
  const size_t rows[SFIT_SOURCES] = {
      1, 1, items, items - 1, items * (items + 1), items, items * SFIT_SEGMENT_REACH};
  return rows[source];
}

// The outputs of one example: `variables` numbers, each below `values`.
typedef struct sfit_shape {
  size_t variables;
  size_t values;
  // Variable v holds a label if v + 1 is a multiple of this. 0 where none does.
  size_t label_period;
} sfit_shape;

// What the vocabulary's labels name.
typedef enum sfit_label_use {
  SFIT_LABELS_NONE,
  SFIT_LABELS_IN_VALUES,  // those of data.labels are kept, or else those of training outputs
  SFIT_LABELS_VARIABLES,  // all are kept, and the example is one item
  SFIT_LABELS_CANDIDATES, // the items, if the data names them. Structures do not see these
} sfit_label_use;

// The roles of the cells that hold an item's part of an output. A reader turns each such cell into
// a number, or SFIT_UNKNOWN, and hands an item's cells over in this order.
enum {
  SFIT_GOLD_HEAD = 1 << 0,      // another item's number from 1, or 0
  SFIT_GOLD_CHOSEN = 1 << 1,    // 0 or 1
  SFIT_GOLD_LABEL_SET = 1 << 2, // a cell for each label: 0 or 1
  SFIT_GOLD_RANK = 1 << 3,      // 1 for the best
  SFIT_GOLD_LABEL = 1 << 4,     // a label's number. It stays the last role
};

// The gold cells of one example.
typedef struct sfit_gold_cells {
  size_t items;
  const int32_t *cells; // [items][sfit_task_cells]
  const size_t *lines;  // [items]
  const char *file;
  const char *group; // the example's name in a table, or empty
  bool optional;     // the file is one to predict, and need not have an output
  const sfit_warnings *warnings;
  bool *warned; // for a warning that one file gets once
} sfit_gold_cells;

// An output for one of a data set's examples.
typedef struct sfit_output {
  const struct sfit_dataset *data;
  size_t example;
  const int32_t *values;
} sfit_output;

// Appends the word of one of an example's items, if it has one.
typedef struct sfit_words {
  void (*append)(const void *context, size_t example, size_t item, sfit_buffer *text);
  const void *context;
} sfit_words;

typedef struct sfit_task_type {
  sfit_task id; // by which a structure says that it serves this task, and a model's file too
  const char *name;
  const char *example_noun; // in the singular
  const char *item_noun;

  // ---- Shape ----
  sfit_source source;    // of the rows that every example has
  unsigned more_sources; // a bit for each other source that its structures need
  sfit_label_use labels;
  // The labels are ordered, and all are kept. Level k has an item's parts k times, and constant
  // tables are the intercepts, in place of features.bias.
  bool has_levels;
  bool values_are_items;
  bool may_mark_spans; // an output is a label per item, and those may be span tags
  sfit_shape (*shape)(size_t labels, size_t items);
  // For a task whose outputs depend on it: how many items the gold output takes. Structures find
  // that in the example's `chosen`.
  size_t (*count_chosen)(const int32_t *gold, size_t items);
  // May be null. An example that has just one output gets the weight 0, and the summary counts it.
  bool (*is_trivial)(size_t items, size_t chosen);
  const char *trivial_reason;

  // ---- Defaults ----
  const char *structure; // which `sfit new` writes
  const char *structure_help;
  bool estimation; // its users want coefficients: no penalty, and standard errors

  // ---- From cells and back. Without the first two, the cells are the output ----
  unsigned roles; // the SFIT_GOLD_* bits that select this task
  sfit_status (*read_gold)(const sfit_gold_cells *gold, int32_t *output, sfit_error *error);
  void (*write_cells)(sfit_output output, size_t item, int32_t *cells);
  // The probability to write beside an item. If null, it is that of the value which was predicted.
  double (*item_probability)(const double *marginals, size_t item);

  // ---- As JSON, in the user's names. Each gives null if no memory is left ----
  struct json_t *(*output_json)(sfit_output output);
  struct json_t *(*marginals_json)(sfit_output output, const double *marginals);
  // One wrong variable, for the report: "gold", "predicted", and whatever tells where it is.
  struct json_t *(*mistake_json)(sfit_output found, size_t variable, const sfit_words *words);

  // ---- Metrics ----
  const char *headline;               // the one to rank by where log_loss cannot be had
  const struct sfit_scoring *scoring; // those beyond what every task has; may be null
} sfit_task_type;

// Whether structures are given the labels.
static inline bool sfit_task_has_labels(const sfit_task_type *task) {
  return task->labels == SFIT_LABELS_IN_VALUES || task->labels == SFIT_LABELS_VARIABLES;
}

// The most items of an example. Values are int32_t, and may number the items from 1.
static inline size_t sfit_task_max_items(const sfit_task_type *task) {
  return task->labels == SFIT_LABELS_VARIABLES ? 1 : INT32_MAX - 1;
}

// The gold cells of each item.
static inline size_t sfit_task_cells(const sfit_task_type *task, size_t labels) {
  return task->roles == SFIT_GOLD_LABEL_SET ? labels : (size_t)__builtin_popcount(task->roles);
}

#endif
