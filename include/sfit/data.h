// SPDX-License-Identifier: GPL-3.0-or-later
// Examples: built from rows or arrays, or read for a model.
#ifndef SFIT_DATA_H
#define SFIT_DATA_H

#include "handles.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- Building ----

// An empty data set, to fill row by row. A sequence or a label set has labels; the others have 0.
// Rows come from the task's own source: ITEM for a sequence, EXAMPLE for a label set, CANDIDATE for
// a choice, ARC for a tree. `more_sources` is 0, or has the bit 1 << s set for each further one.
SFIT_API sfit_status sfit_data_create(sfit_task task, const char *const *labels, size_t label_count,
                                      unsigned more_sources, sfit_data **data, sfit_error *error);
// Adds the next row of that source to the open example, which needs as many as `sfit_source` gives
// for its items. Names are UTF-8. Null `values` are all 1.
SFIT_API sfit_status sfit_data_add_row(sfit_data *data, sfit_source source,
                                       const char *const *names, const double *values, size_t count,
                                       sfit_error *error);
// Closes the open example. `output` has a value per variable (see `sfit_task`), or SFIT_UNKNOWN;
// null means that none is known. If this call or the one above fails, the open example is dropped.
SFIT_API sfit_status sfit_data_end_example(sfit_data *data, size_t items, const int32_t *output,
                                           double weight, sfit_error *error);

// The rows of one source for several examples, one example after another. It is dense if `starts`
// is null, and else in compressed sparse rows (CSR). A value of 0 is the same as no entry.
typedef struct sfit_matrix {
  size_t size;
  sfit_source source;
  size_t rows;
  size_t columns;
  const char *const *names; // [columns]: each column's attribute
  sfit_precision precision;
  const void *values;     // dense: [rows][columns]. Sparse: [entries], or null for all 1
  size_t entries;         // of a sparse matrix
  const int64_t *starts;  // [rows + 1]: row r has the entries starts[r] up to starts[r + 1]
  const int32_t *indices; // [entries]: each entry's column
  const char *bias;       // if not null, every row gains a 1 of this name, as by features.bias
} sfit_matrix;

typedef struct sfit_arrays {
  size_t size;
  size_t count;                       // of examples
  const int64_t *items;               // [count], or null if each example has 1
  const sfit_matrix *const *matrices; // one for each source of the data set, then null
  const int32_t *outputs;             // each example's output in turn, or null if none is known
  size_t output_count;                // the length of `outputs`
  const double *weights;              // [count], or null for all 1
  const int64_t *clusters;            // [count], or null: examples with one number are a cluster
} sfit_arrays;

// Adds all of these examples or, if it fails, none. No example may be open.
SFIT_API sfit_status sfit_data_add_arrays(sfit_data *data, const sfit_arrays *arrays,
                                          sfit_error *error);

// The number of examples.
SFIT_API size_t sfit_data_count(const sfit_data *data);
SFIT_API void sfit_data_free(sfit_data *data);

// ---- Reading ----

// Examples for this model to predict, from a file or from text, in UTF-8 and in the format that the
// model was trained on. Labels may be absent. They take no more rows, and serve that model
// alone, while it lasts.
SFIT_API sfit_status sfit_data_read(const sfit_model *model, const char *path, sfit_data **data,
                                    sfit_error *error);
SFIT_API sfit_status sfit_data_parse(const sfit_model *model, const char *text, size_t length,
                                     sfit_data **data, sfit_error *error);

// Bits of the `flags` of sfit_read_options.
enum {
  SFIT_READ_NEED_LABELS = 1 << 0, // refuse input without labels
  SFIT_READ_KEEP_TEXT = 1 << 1,   // keep the lines, for writing and for mistakes' words
};

typedef struct sfit_read_options {
  size_t size;
  const char *path; // "-" is standard input. With `text`, it is only the name in messages
  const char *text; // if not null, read in place of a file; borrowed until the stream is freed
  size_t length;
  const char *encoding; // as iconv names it, or null for UTF-8
  const char *unknown;  // the label that means "not known", or null for the model's data.unknown
  unsigned flags;
  void (*warning)(void *context, const char *message); // may be null
  void *context;
  // For a model that reads only words: "words" for a sentence a line, or "jsonl" for objects with a
  // list "tokens". Null is the training format, or "jsonl" for a path that ends so.
  const char *input;
  int threads; // that may expand templates, counted as for a prediction
} sfit_read_options;

// The same with options, and piece by piece. The stream borrows the model: free it first.
SFIT_API sfit_status sfit_stream_open(const sfit_model *model, const sfit_read_options *options,
                                      sfit_stream **stream, sfit_error *error);
// Reads the next examples, until they have `items` items; SIZE_MAX reads all. Short of that, it
// returns early with the complete examples that a pipe has brought. `data` belongs to the stream,
// lasts until the next read, and has no examples at the end. After a failure, free the stream.
SFIT_API sfit_status sfit_stream_read(sfit_stream *stream, size_t items, const sfit_data **data,
                                      sfit_error *error);
SFIT_API void sfit_stream_free(sfit_stream *stream);

#ifdef __cplusplus
}
#endif

#endif
