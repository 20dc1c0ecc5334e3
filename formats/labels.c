// SPDX-License-Identifier: GPL-3.0-or-later
// data.labels: the labels in order. For a task with levels, numbers can give that order themselves.
#include "core/base/number.h"
#include "formats/reading.h"

#include <math.h>

sfit_status sfit_labels_load(sfit_schema *schema, sfit_error *error) {
  const sfit_value *list = sfit_value_get(schema->kept.data, "labels");
  if (list == NULL) {
    return SFIT_OK;
  }
  const bool surveyed = sfit_value_get(schema->kept.found, "labels") != NULL;
  if (schema->task->labels != SFIT_LABELS_IN_VALUES && !surveyed) {
    return SFIT_REFUSE(error, list->place,
                       "data.labels is for labels that stand in a column, and a %s has none here; "
                       "remove it",
                       schema->task->name);
  }
  if (list->kind != SFIT_VALUE_LIST || list->count == 0) {
    return SFIT_REFUSE(error, list->place,
                       "data.labels lists the labels in order; write it as [low, medium, high]");
  }
  for (size_t i = 0; i < list->count; i++) {
    const char *name = list->items[i]->text;
    if (name == NULL || name[0] == '\0' ||
        (schema->unknown != NULL && strcmp(name, schema->unknown) == 0)) {
      return SFIT_REFUSE(error, list->items[i]->place,
                         "this entry of data.labels is empty, a list or data.unknown; give a "
                         "label's text");
    }
  }
  sfit_names_free(&schema->labels);
  schema->labels_listed = true;
  return sfit_schema_load_labels(schema, list, error);
}

sfit_status sfit_reader_check_listed(const sfit_reader *reader, sfit_span name, sfit_error *error) {
  const sfit_names *listed = &reader->schema->labels;
  if (!reader->schema->labels_listed || reader->reading.gold_optional ||
      sfit_names_find(listed, name.text, name.length) != SFIT_NO_ID) {
    return SFIT_OK;
  }
  return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                     "the label '%.*s' is not in data.labels, which goes from '%.80s' to '%.80s'; "
                     "correct it, or list it there",
                     SFIT_SHOWN(name), sfit_names_text(listed, 0),
                     sfit_names_text(listed, listed->count - 1));
}

// ---- Levels that are numbers ----

static sfit_status read_labels(const sfit_schema *schema, const sfit_value *data,
                               sfit_vocabulary *vocabulary, sfit_error *error) {
  enum { ITEMS_AT_ONCE = 4096 };
  const sfit_reading reading = {
      .schema = schema, .files = sfit_value_get(data, "train"), .growing = vocabulary};
  sfit_reader *reader = NULL;
  sfit_dataset examples = {0};
  sfit_status status = sfit_reader_open(&reading, &reader, error);
  for (bool more = true; status == SFIT_OK && more; more = examples.count > 0) {
    status = sfit_reader_read(reader, ITEMS_AT_ONCE, &examples, error);
  }
  sfit_reader_close(reader);
  sfit_dataset_free(&examples);
  return status;
}

// NAN for text.
static double value_of(const sfit_value *label) {
  double value = 0;
  return sfit_number_parse(label->text, strlen(label->text), &value) ? value : NAN;
}

static int by_value(const void *first, const void *second) {
  const double a = value_of(*(sfit_value *const *)first);
  const double b = value_of(*(sfit_value *const *)second);
  return (a > b) - (a < b);
}

static sfit_status sort_labels(const sfit_names *labels, sfit_place place, sfit_value *list,
                               sfit_error *error) {
  if (labels->count == 0) {
    return SFIT_REFUSE(error, place, "no label is known; check data.label and data.unknown");
  }
  for (size_t i = 0; i < labels->count; i++) {
    SFIT_TRY(sfit_entry_append(list, sfit_names_text(labels, i), error));
    if (isnan(value_of(list->items[i]))) {
      return SFIT_REFUSE(error, place,
                         "the label '%.80s' is no number, so the order of the levels is not known; "
                         "list them from lowest to highest, as in data.labels: [low, medium, high]",
                         list->items[i]->text);
    }
  }
  qsort(list->items, list->count, sizeof *list->items, by_value);
  for (size_t i = 1; i < list->count; i++) {
    if (by_value(&list->items[i - 1], &list->items[i]) == 0) {
      return SFIT_REFUSE(error, place,
                         "the labels '%.80s' and '%.80s' are the same number; spell them alike",
                         list->items[i - 1]->text, list->items[i]->text);
    }
  }
  return SFIT_OK;
}

sfit_status sfit_labels_order_by_value(sfit_schema *schema, sfit_value *data, sfit_error *error) {
  sfit_vocabulary found = {0};
  sfit_value *list = NULL;
  sfit_status status = read_labels(schema, data, &found, error);
  if (status == SFIT_OK) {
    status = sfit_entry_open(data, "labels", SFIT_VALUE_LIST, &list, error);
  }
  if (status == SFIT_OK) {
    status = sort_labels(&found.labels, sfit_value_place(data, "label"), list, error);
  }
  sfit_vocabulary_free(&found);
  SFIT_TRY(status);
  SFIT_TRY(sfit_value_put(schema->kept.data, "labels", sfit_value_copy(list), error));
  return sfit_labels_load(schema, error);
}
