// SPDX-License-Identifier: GPL-3.0-or-later
// Examples from a caller: built row by row, or read as a model's training file was.
#include "api/handles.h"

#include "core/base/memory.h"
#include "core/data/select.h"
#include "formats/reader.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void sfit_data_free(sfit_data *data) {
  if (data != NULL) {
    sfit_dataset_free(&data->examples);
    sfit_vocabulary_free(&data->own);
    free(data);
  }
}

static sfit_status hand_over(sfit_data *made, sfit_status status, sfit_data **data) {
  if (status == SFIT_OK) {
    *data = made;
  } else {
    sfit_data_free(made);
  }
  return status;
}

sfit_status sfit_data_create(sfit_task task, const char *const *labels, size_t label_count,
                             unsigned more_sources, sfit_data **data, sfit_error *error) {
  SFIT_NEED_ROOM(data);
  sfit_data *made = sfit_allocate(1, sizeof *made);
  if (made == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  made->examples.vocabulary = &made->own;
  return hand_over(
      made, sfit_check_shape(task, labels, label_count, more_sources, &made->own, error), data);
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

static sfit_status add_row(sfit_data *data, sfit_source source, const char *const *names,
                           const double *values, size_t count, sfit_error *error) {
  if ((unsigned)source >= SFIT_SOURCES || !sfit_vocabulary_has(&data->own, source)) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "this %s has no rows of source %d; name it in `more_sources`",
                     data->own.task->name, (int)source);
  }
  const sfit_attribute_kind kind =
      values != NULL ? SFIT_ATTRIBUTE_NUMBER : SFIT_ATTRIBUTE_INDICATOR;
  sfit_rows *rows = &data->examples.rows[source];
  for (size_t i = 0; i < count; i++) {
    SFIT_TRY(sfit_check_name(names != NULL ? names[i] : NULL, "an attribute", error));
    const double value = values != NULL ? values[i] : 1;
    if (!isfinite(value)) {
      return SFIT_FAIL(error, SFIT_INVALID, "the value of '%s' is not finite; give a number",
                       names[i]);
    }
    const uint32_t id =
        sfit_attributes_add(&data->own.attributes[source], names[i], strlen(names[i]), kind);
    if (id == SFIT_NO_ID || !sfit_rows_add(rows, &id, &value, 1)) {
      return SFIT_OUT_OF_MEMORY(error);
    }
  }
  return sfit_rows_end(rows) ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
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

// ---- Reading ----

static sfit_status read_examples(const sfit_model *model, const char *path, sfit_dataset *examples,
                                 sfit_error *error) {
  if (model->schema == NULL) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "this model was fitted on examples in memory, and has no file format; build "
                     "its input with sfit_data_create");
  }
  const sfit_reading reading = {.schema = model->schema, .path = path, .gold_optional = true};
  sfit_reader *reader = NULL;
  SFIT_TRY(sfit_reader_open(&reading, &reader, error));
  examples->vocabulary = &model->vocabulary;
  const sfit_status status = sfit_reader_read(reader, SIZE_MAX, examples, error);
  sfit_reader_close(reader);
  return status == SFIT_OK ? sfit_dataset_standardize(examples, error) : status;
}

sfit_status sfit_data_read(const sfit_model *model, const char *path, sfit_data **data,
                           sfit_error *error) {
  SFIT_NEED_ROOM(data);
  SFIT_NEED(model);
  SFIT_NEED(path);
  sfit_data *made = sfit_allocate(1, sizeof *made);
  if (made == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  return hand_over(made, read_examples(model, path, &made->examples, error), data);
}

static bool write_whole(int file, const char *text, size_t length) {
  while (length > 0) {
    const ssize_t written = write(file, text, length);
    if (written < 0) {
      return false;
    }
    text += written;
    length -= (size_t)written;
  }
  return true;
}

// Readers take files, so the text becomes one that lives in memory. Messages call it "text".
sfit_status sfit_data_parse(const sfit_model *model, const char *text, size_t length,
                            sfit_data **data, sfit_error *error) {
  SFIT_NEED_ROOM(data);
  SFIT_NEED(model);
  SFIT_NEED(text);
  const int file = memfd_create("sfit", MFD_CLOEXEC);
  char path[32];
  const size_t path_length = (size_t)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  const sfit_status status =
      file >= 0 && write_whole(file, text, length)
          ? sfit_data_read(model, path, data, error)
          : SFIT_FAIL(error, SFIT_FAILED, "cannot copy the text: %s", strerror(errno));
  if (file >= 0) {
    close(file);
  }
  if (*data != NULL && (*data)->examples.path != NULL) {
    memcpy((*data)->examples.path, "text", sizeof "text"); // shorter than what it replaces
  }
  if (status != SFIT_OK && error != NULL && strncmp(error->message, path, path_length) == 0) {
    return SFIT_FAIL(error, status, "text%s", error->message + path_length);
  }
  return status;
}
