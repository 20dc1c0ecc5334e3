// SPDX-License-Identifier: GPL-3.0-or-later
// Examples from a caller: built row by row, or from arrays.
#include "api/handles.h"

#include "core/base/memory.h"
#include "core/base/number.h"
#include "formats/matrix.h"

#include <math.h>
#include <string.h>

void sfit_data_free(sfit_data *data) {
  if (data != NULL) {
    sfit_dataset_free(&data->examples);
    sfit_vocabulary_free(&data->own);
    free(data);
  }
}

sfit_status sfit_data_create(sfit_task task, const char *const *labels, size_t label_count,
                             unsigned more_sources, sfit_data **data, sfit_error *error) {
  SFIT_NEED_ROOM(data);
  sfit_data *made = sfit_allocate(1, sizeof *made);
  if (made == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  made->examples.vocabulary = &made->own;
  const sfit_status status =
      sfit_check_shape(task, labels, label_count, more_sources, &made->own, error);
  if (status == SFIT_OK) {
    *data = made;
  } else {
    sfit_data_free(made);
  }
  return status;
}

size_t sfit_data_count(const sfit_data *data) {
  return data != NULL ? data->examples.count : 0;
}

// ---- Building by rows ----

static sfit_status check_built(const sfit_data *data, sfit_error *error) {
  return sfit_data_is_built(data)
             ? SFIT_OK
             : SFIT_FAIL(error, SFIT_INVALID,
                         "examples that were read for a model take no more; use sfit_data_create");
}

// How many rows of this source belong to examples that are closed.
static size_t closed_rows(const sfit_dataset *examples, sfit_source source) {
  if (examples->count == 0 || !sfit_vocabulary_has(examples->vocabulary, source)) {
    return 0;
  }
  const sfit_record *last = &examples->records[examples->count - 1];
  return last->first_row[source] + sfit_source_rows(source, last->items);
}

static sfit_status drop_on_failure(sfit_dataset *examples, sfit_status status) {
  for (sfit_source s = 0; status != SFIT_OK && s < (sfit_source)SFIT_SOURCES; s++) {
    sfit_rows *rows = &examples->rows[s];
    rows->count = closed_rows(examples, s);
    rows->entries = rows->count > 0 ? rows->starts[rows->count] : 0;
  }
  return status;
}

static sfit_status check_source(const sfit_data *data, sfit_source source, sfit_error *error) {
  if ((unsigned)source >= SFIT_SOURCES || !sfit_vocabulary_has(&data->own, source)) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "this %s has no rows of source %d; name it in `more_sources`",
                     data->own.task->name, (int)source);
  }
  return SFIT_OK;
}

enum { ENTRIES_AT_ONCE = 32 };

// All names are hashed before any is looked up, so that the waits for memory overlap.
static sfit_status add_entries(sfit_data *data, sfit_source source, const char *const *names,
                               const double *values, size_t count, sfit_error *error) {
  sfit_attributes *attributes = &data->own.attributes[source];
  size_t lengths[ENTRIES_AT_ONCE];
  uint32_t hashes[ENTRIES_AT_ONCE];
  uint32_t ids[ENTRIES_AT_ONCE];
  for (size_t i = 0; i < count; i++) {
    SFIT_TRY(sfit_check_name(names[i], "an attribute", error));
    if (values != NULL && !isfinite(values[i])) {
      return SFIT_FAIL(error, SFIT_INVALID, "the value of '%s' is not finite; give a number",
                       names[i]);
    }
    lengths[i] = strlen(names[i]);
    hashes[i] = sfit_names_hash(&attributes->names, names[i], lengths[i]);
  }
  const sfit_attribute_kind kind =
      values != NULL ? SFIT_ATTRIBUTE_NUMBER : SFIT_ATTRIBUTE_INDICATOR;
  for (size_t i = 0; i < count; i++) {
    ids[i] = sfit_attributes_add_hashed(attributes, names[i], lengths[i], hashes[i], kind);
    if (ids[i] == SFIT_NO_ID) {
      return SFIT_OUT_OF_MEMORY(error);
    }
  }
  return sfit_rows_add(&data->examples.rows[source], ids, values, count)
             ? SFIT_OK
             : SFIT_OUT_OF_MEMORY(error);
}

static sfit_status add_row(sfit_data *data, sfit_source source, const char *const *names,
                           const double *values, size_t count, sfit_error *error) {
  SFIT_TRY(check_source(data, source, error));
  if (names == NULL && count > 0) {
    return sfit_check_name(NULL, "an attribute", error);
  }
  for (size_t i = 0; i < count; i += ENTRIES_AT_ONCE) {
    SFIT_TRY(add_entries(data, source, names + i, values != NULL ? values + i : NULL,
                         sfit_min(count - i, ENTRIES_AT_ONCE), error));
  }
  return sfit_rows_end(&data->examples.rows[source]) ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

sfit_status sfit_data_add_row(sfit_data *data, sfit_source source, const char *const *names,
                              const double *values, size_t count, sfit_error *error) {
  SFIT_NEED(data);
  SFIT_TRY(check_built(data, error));
  return drop_on_failure(&data->examples, add_row(data, source, names, values, count, error));
}

static sfit_status check_rows(const sfit_dataset *examples, size_t items, sfit_error *error) {
  for (sfit_source s = 0; s < (sfit_source)SFIT_SOURCES; s++) {
    const size_t given = examples->rows[s].count - closed_rows(examples, s);
    if (sfit_vocabulary_has(examples->vocabulary, s) && given != sfit_source_rows(s, items)) {
      return SFIT_FAIL(error, SFIT_INVALID,
                       "example %zu has %zu rows of source %d; with %zu items it needs %zu",
                       examples->count + 1, given, (int)s, items, sfit_source_rows(s, items));
    }
  }
  return SFIT_OK;
}

static sfit_status end_example(sfit_dataset *examples, size_t items, const int32_t *output,
                               double weight, sfit_error *error) {
  const sfit_vocabulary *vocabulary = examples->vocabulary;
  SFIT_TRY(sfit_check_example(vocabulary, items, output, error));
  SFIT_TRY(check_rows(examples, items, error));
  if (!isfinite(weight) || weight < 0) {
    return SFIT_FAIL(error, SFIT_INVALID, "`weight` must be finite and 0 or more; 1 is usual");
  }
  const size_t variables = vocabulary->task->shape(vocabulary->labels.count, items).variables;
  int32_t *gold = sfit_allocate(variables, sizeof *gold);
  if (gold == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t v = 0; v < variables; v++) {
    gold[v] = output != NULL ? output[v] : SFIT_UNKNOWN;
  }
  const sfit_record record = {.index = examples->count,
                              .items = items,
                              .weight = weight,
                              .cluster = SFIT_NO_ID,
                              .fold = SFIT_NO_ID};
  const sfit_status status = sfit_dataset_add(examples, record, gold, NULL, error);
  examples->total = examples->count;
  free(gold);
  return status;
}

sfit_status sfit_data_end_example(sfit_data *data, size_t items, const int32_t *output,
                                  double weight, sfit_error *error) {
  SFIT_NEED(data);
  SFIT_TRY(check_built(data, error));
  return drop_on_failure(&data->examples,
                         end_example(&data->examples, items, output, weight, error));
}

// ---- Building from arrays ----

// A caller's arrays, in this library's structs.
typedef struct arrays_copy {
  sfit_arrays arrays;
  sfit_matrix matrices[SFIT_SOURCES]; // by source; `size` is 0 where there is none
} arrays_copy;

static size_t items_of(const sfit_arrays *arrays, size_t example) {
  return arrays->items != NULL ? (size_t)arrays->items[example] : 1;
}

static sfit_status check_sparse(const sfit_matrix *matrix, sfit_error *error) {
  for (size_t r = 0; r <= matrix->rows; r++) {
    const int64_t least = r > 0 ? matrix->starts[r - 1] : 0;
    if (matrix->starts[r] < least || (uint64_t)matrix->starts[r] > matrix->entries) {
      return SFIT_FAIL(error, SFIT_INVALID, "starts[%zu] is %lld; give %lld to %zu", r,
                       (long long)matrix->starts[r], (long long)least, matrix->entries);
    }
  }
  for (int64_t e = matrix->starts[0]; e < matrix->starts[matrix->rows]; e++) {
    SFIT_NEED(matrix->indices);
    if (matrix->indices[e] < 0 || (size_t)matrix->indices[e] >= matrix->columns) {
      return SFIT_FAIL(error, SFIT_INVALID, "indices[%lld] is %d, but the matrix has %zu columns",
                       (long long)e, (int)matrix->indices[e], matrix->columns);
    }
  }
  return SFIT_OK;
}

static sfit_status check_matrix(const sfit_matrix *matrix, sfit_error *error) {
  SFIT_TRY(sfit_check_precision(matrix->precision, error));
  for (size_t c = 0; c < matrix->columns; c++) {
    SFIT_TRY(sfit_check_name(matrix->names != NULL ? matrix->names[c] : NULL, "a column", error));
  }
  SFIT_TRY(matrix->bias != NULL ? sfit_check_name(matrix->bias, "the bias", error) : SFIT_OK);
  if (matrix->starts != NULL) {
    return check_sparse(matrix, error);
  }
  if (matrix->rows > 0 && matrix->columns > 0) {
    SFIT_NEED(matrix->values);
  }
  return SFIT_OK;
}

static sfit_status copy_arrays(const sfit_data *data, const sfit_arrays *given, arrays_copy *copy,
                               sfit_error *error) {
  SFIT_TRY(SFIT_COPY_STRUCT(sfit_arrays, &copy->arrays, given, error));
  SFIT_NEED(copy->arrays.matrices);
  for (const sfit_matrix *const *next = copy->arrays.matrices; *next != NULL; next++) {
    sfit_matrix matrix;
    SFIT_TRY(SFIT_COPY_STRUCT(sfit_matrix, &matrix, *next, error));
    SFIT_TRY(check_source(data, matrix.source, error));
    if (copy->matrices[matrix.source].size != 0) {
      return SFIT_FAIL(error, SFIT_INVALID, "two matrices have the source %d; join their columns",
                       (int)matrix.source);
    }
    SFIT_TRY(check_matrix(&matrix, error));
    copy->matrices[matrix.source] = matrix;
  }
  return SFIT_OK;
}

// Whether the examples' items account for the length of every array.
static sfit_status check_lengths(const sfit_data *data, const arrays_copy *copy,
                                 sfit_error *error) {
  const sfit_arrays *arrays = &copy->arrays;
  size_t variables = 0;
  size_t rows[SFIT_SOURCES] = {0};
  for (size_t e = 0; e < arrays->count; e++) {
    const size_t items = items_of(arrays, e);
    SFIT_TRY(sfit_name_example(sfit_check_example(&data->own, items, NULL, error), e, error));
    variables += data->own.task->shape(data->own.labels.count, items).variables;
    for (sfit_source s = 0; s < (sfit_source)SFIT_SOURCES; s++) {
      rows[s] = sfit_min(rows[s] + sfit_source_rows(s, items), SIZE_MAX / 2);
    }
  }
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    if (sfit_vocabulary_has(&data->own, s) &&
        data->examples.rows[s].count != closed_rows(&data->examples, (sfit_source)s)) {
      return SFIT_FAIL(error, SFIT_INVALID, "an example is open; end it before adding arrays");
    }
    if (sfit_vocabulary_has(&data->own, s) && copy->matrices[s].rows != rows[s]) {
      return SFIT_FAIL(error, SFIT_INVALID,
                       "the matrix of source %zu has %zu rows; these examples need %zu", s,
                       copy->matrices[s].rows, rows[s]);
    }
  }
  if (arrays->outputs != NULL && arrays->output_count != variables) {
    return SFIT_FAIL(error, SFIT_INVALID, "`outputs` has %zu values; these examples need %zu",
                     arrays->output_count, variables);
  }
  return SFIT_OK;
}

// The examples are the last ones in the data set.
static sfit_status add_clusters(sfit_dataset *examples, const sfit_arrays *arrays,
                                sfit_error *error) {
  for (size_t e = 0; arrays->clusters != NULL && e < arrays->count; e++) {
    char name[24];
    sfit_format(name, sizeof name, "%lld", (long long)arrays->clusters[e]);
    const uint32_t cluster = sfit_names_add(&examples->clusters, name, strlen(name));
    if (cluster == SFIT_NO_ID) {
      return SFIT_OUT_OF_MEMORY(error);
    }
    examples->records[examples->count - arrays->count + e].cluster = cluster;
  }
  return SFIT_OK;
}

static sfit_status add_examples(sfit_data *data, const sfit_arrays *arrays,
                                sfit_matrix_reader *readers, sfit_error *error) {
  sfit_dataset *examples = &data->examples;
  const size_t first_gold = examples->gold_count;
  for (size_t e = 0; e < arrays->count; e++) {
    const size_t items = items_of(arrays, e);
    for (sfit_source s = 0; s < (sfit_source)SFIT_SOURCES; s++) {
      const size_t rows = sfit_vocabulary_has(&data->own, s) ? sfit_source_rows(s, items) : 0;
      SFIT_TRY(sfit_name_example(sfit_matrix_read(&readers[s], rows, &examples->rows[s], error), e,
                                 error));
    }
    const int32_t *output =
        arrays->outputs != NULL ? arrays->outputs + (examples->gold_count - first_gold) : NULL;
    const double weight = arrays->weights != NULL ? arrays->weights[e] : 1;
    SFIT_TRY(sfit_name_example(end_example(examples, items, output, weight, error), e, error));
  }
  return add_clusters(examples, arrays, error);
}

sfit_status sfit_data_add_arrays(sfit_data *data, const sfit_arrays *arrays, sfit_error *error) {
  SFIT_NEED(data);
  SFIT_NEED(arrays);
  SFIT_TRY(check_built(data, error));
  arrays_copy copy = {0};
  SFIT_TRY(copy_arrays(data, arrays, &copy, error));
  SFIT_TRY(check_lengths(data, &copy, error));
  sfit_dataset *examples = &data->examples;
  const sfit_dataset before = *examples;
  sfit_matrix_reader readers[SFIT_SOURCES] = {0};
  sfit_status status = SFIT_OK;
  for (size_t s = 0; status == SFIT_OK && s < SFIT_SOURCES; s++) {
    status = sfit_matrix_start(&copy.matrices[s], &data->own.attributes[s], &readers[s], error);
  }
  status = status == SFIT_OK ? add_examples(data, &copy.arrays, readers, error) : status;
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    sfit_matrix_reader_free(&readers[s]);
  }
  if (status != SFIT_OK) {
    examples->count = examples->total = before.count;
    examples->gold_count = before.gold_count;
    examples->item_count = before.item_count;
  }
  return drop_on_failure(examples, status);
}
