// SPDX-License-Identifier: GPL-3.0-or-later
// What a file format has to bring, and what a schema holds. Private to formats/.
#ifndef SFIT_FORMATS_FORMAT_H
#define SFIT_FORMATS_FORMAT_H

#include "formats/reader.h"
#include "formats/templates/templates.h"
#include "tasks/tasks.h"

#define SFIT_NONE SIZE_MAX // in place of a column, an example or an item

// The three maps of a schema's settings. The first two have the keys of an experiment file, with
// every default and every file spelled out; `found` is what the training file showed.
typedef struct sfit_sections {
  sfit_value *data;
  sfit_value *features;
  sfit_value *found;
} sfit_sections;

typedef struct sfit_file_format sfit_file_format;

struct sfit_schema {
  const sfit_file_format *format;
  sfit_value *settings;
  sfit_sections kept; // inside `settings`
  const char *encoding;
  const char *unknown; // or null
  bool bias;
  sfit_resources *resources; // shared; null if there are none
  // The format's `load` sets these.
  const sfit_task_type *task; // see sfit_task_for. It starts as that of one label for each item
  sfit_names labels;          // of data.labels or a label set, or a choice's named candidates
  bool labels_listed;         // data.labels gave them
  sfit_templates templates;
  size_t width; // the columns of a labelled line, where they have no names
  size_t label_column;
};

// A schema in the making.
typedef struct sfit_schema_draft {
  const sfit_file_format *format;
  sfit_value *data; // the experiment's, which takes in the defaults that are chosen
  sfit_value *features;
  sfit_sections kept; // the scalars of `data` are copied here afterwards
  const char *path;
  sfit_resources *resources; // declared, but not read yet
} sfit_schema_draft;

// What a prediction adds to one line.
typedef struct sfit_added_cells {
  const sfit_dataset *data;
  size_t count;
  const int32_t *values;       // [count], numbered as gold cells are; null for a row left out
  const double *probabilities; // [count], or null
  sfit_output output;          // of the line's example
} sfit_added_cells;

struct sfit_file_format {
  sfit_format_info info;
  const char *extensions; // those that imply the format, each between spaces
  const char *extension;  // for predictions
  const char *keys;       // the shared keys that only some formats take, each between spaces
  bool tabular;           // features.bias defaults to true, and features.combinations to all
  const struct sfit_sheet_format *sheet; // for a format with named columns

  sfit_status (*make_schema)(const sfit_schema_draft *draft, sfit_error *error); // may be null
  sfit_status (*load)(sfit_schema *schema, sfit_error *error);                   // may be null
  void (*describe)(const sfit_schema *schema, sfit_buffer *text);

  // A reader gets `state_bytes` of zeroed state. `start` runs before the first example and may be
  // null; `stop` takes any state that it left.
  size_t state_bytes;
  sfit_status (*start)(sfit_reader *reader, sfit_error *error);
  // Reads on to the end of an example, or sets the reader's `ended`.
  sfit_status (*next)(sfit_reader *reader, sfit_error *error);
  void (*stop)(sfit_reader *reader);

  // Appends a kept line with its prediction, and no line end.
  void (*write)(const sfit_reader *reader, sfit_span line, const sfit_added_cells *added,
                sfit_buffer *text);
  // The same for a kept header, whose prediction has no values.
  void (*write_header)(const sfit_reader *reader, sfit_span header, const sfit_added_cells *added,
                       sfit_buffer *text);
  // In place of `write`, for a format with an example a line. It keeps each item's word, and then
  // the line as text. `added` has a value for each item.
  void (*write_example)(const sfit_reader *reader, sfit_span line, const sfit_added_cells *added,
                        sfit_buffer *text);
  sfit_span (*word)(const sfit_reader *reader, sfit_span line); // may be null
};

extern const sfit_file_format sfit_format_conll, sfit_format_conllu, sfit_format_crfsuite,
    sfit_format_csv, sfit_format_arff, sfit_format_libsvm, sfit_format_jsonl;

// Null if there is none.
const sfit_file_format *sfit_format_named(const char *name);
const sfit_file_format *sfit_format_of_path(const char *path);
// Refuses a key that this format has no use for.
sfit_status sfit_format_check_keys(const sfit_file_format *format, const sfit_value *data,
                                   const sfit_value *features, sfit_error *error);

// Opens the training file.
sfit_status sfit_draft_open(const sfit_schema_draft *draft, sfit_lines **lines, sfit_error *error);
sfit_status sfit_refuse_empty(const char *file, sfit_error *error);
// Fills the schema's labels from a list of names.
sfit_status sfit_schema_load_labels(sfit_schema *schema, const sfit_value *list, sfit_error *error);

// labels.c: takes data.labels, if it is set, once the format has loaded the schema.
sfit_status sfit_labels_load(sfit_schema *schema, sfit_error *error);
// Reads the training file, whose labels must be numbers, and writes data.labels in their order.
sfit_status sfit_labels_order_by_value(sfit_schema *schema, sfit_value *data, sfit_error *error);

// Settings, where one value may stand for a list of one.
size_t sfit_entry_count(const sfit_value *value);
const sfit_value *sfit_entry_at(const sfit_value *value, size_t index);
// Puts a new, empty list or map.
sfit_status sfit_entry_open(sfit_value *map, const char *key, sfit_value_kind kind,
                            sfit_value **opened, sfit_error *error);
sfit_status sfit_entry_append(sfit_value *list, const char *text, sfit_error *error);
// Each leaves an entry that is there already.
sfit_status sfit_entry_default(sfit_value *map, const char *key, const char *text,
                               sfit_error *error);
sfit_status sfit_entry_default_index(sfit_value *map, const char *key, size_t index,
                                     sfit_error *error);
// False unless the entry is a whole number below `bound`.
bool sfit_entry_index(const sfit_value *map, const char *key, size_t bound, size_t *index);

#endif
