// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/predict/metrics/details.h"

#include "core/base/json.h"
#include "core/base/memory.h"

#include <math.h>
#include <string.h>

enum { BINS = 10 };

typedef struct cell {
  uint32_t labels[2]; // gold, predicted
  double count;
} cell;

// Sparse, since there may be as many labels as examples.
typedef struct confusion {
  sfit_names pairs; // numbers the cells by the bytes of their labels
  cell *cells;
  size_t capacity;
  bool failed;
} confusion;

static void confusion_add(confusion *table, cell more) {
  const size_t count = table->pairs.count;
  const uint32_t id = SFIT_RESERVE(table->cells, table->capacity, count + 1)
                          ? sfit_names_add(&table->pairs, (char *)more.labels, sizeof more.labels)
                          : SFIT_NO_ID;
  if (id == SFIT_NO_ID) {
    table->failed = true;
    return;
  }
  more.count += id < count ? table->cells[id].count : 0;
  table->cells[id] = more;
}

// Whether each value stands for one label or named candidate.
static bool values_are_named(const sfit_task_type *task) {
  return task->labels == SFIT_LABELS_IN_VALUES || task->values_are_items;
}

static void count_confusion(const sfit_dataset *data, const int32_t *outputs, confusion *table) {
  for (size_t e = 0; e < data->count; e++) {
    const sfit_record *record = &data->records[e];
    const sfit_shape shape = sfit_dataset_shape(data, e);
    const int32_t *gold = sfit_dataset_gold(data, e);
    for (size_t v = 0; record->weight > 0 && v < shape.variables; v++) {
      if (data->candidates != NULL ? gold[v] == SFIT_UNKNOWN
                                   : sfit_label_at(shape, gold, v) == SFIT_NO_ID) {
        continue;
      }
      cell one = {{(uint32_t)gold[v], (uint32_t)outputs[record->first_gold + v]}, record->weight};
      for (size_t side = 0; data->candidates != NULL && side < 2; side++) {
        one.labels[side] = data->candidates[record->first_item + one.labels[side]];
      }
      confusion_add(table, one);
    }
  }
}

static sfit_status join_confusion(const sfit_team *team, confusion *table, sfit_error *error) {
  sfit_buffer all = {.failed = table->failed};
  sfit_buffer_add(&all, table->cells, table->pairs.count * sizeof(cell));
  sfit_names_free(&table->pairs);
  const sfit_status status = sfit_team_join(team, &all, error);
  for (size_t at = 0; status == SFIT_OK && at < all.length; at += sizeof(cell)) {
    cell one;
    memcpy(&one, all.bytes + at, sizeof one);
    confusion_add(table, one);
  }
  sfit_buffer_free(&all);
  return status;
}

static int by_labels(const void *left, const void *right) {
  const cell *a = left;
  const cell *b = right;
  const size_t side = a->labels[0] == b->labels[0];
  return (a->labels[side] > b->labels[side]) - (a->labels[side] < b->labels[side]);
}

static json_t *confusion_json(const sfit_dataset *data, confusion *table, sfit_counter *counter) {
  json_t *rows = table->failed ? NULL : json_array();
  if (table->pairs.count > 0) {
    qsort(table->cells, table->pairs.count, sizeof(cell), by_labels);
  }
  for (size_t i = 0; i < table->pairs.count; i++) {
    const uint32_t gold = table->cells[i].labels[0];
    const uint32_t found = table->cells[i].labels[1];
    const double count = table->cells[i].count;
    if (counter->class_names.count == 0) {
      counter->matches[gold].gold += count;
      counter->matches[found].found += count;
      counter->matches[gold].right += gold == found ? count : 0;
    }
    json_t *row = json_object();
    sfit_json_put(&row, "gold", sfit_json_text(sfit_dataset_label(data, gold)));
    sfit_json_put(&row, "predicted", sfit_json_text(sfit_dataset_label(data, found)));
    sfit_json_put(&row, "count", sfit_json_count(count));
    sfit_json_append(&rows, row);
  }
  return rows;
}

static json_t *classes_json(const sfit_dataset *data, const sfit_counter *counter) {
  json_t *rows = json_array();
  for (size_t i = 0; i < counter->class_count; i++) {
    const sfit_matches matches = counter->matches[i];
    if (matches.gold + matches.found == 0 &&
        data->vocabulary->task->labels != SFIT_LABELS_VARIABLES) {
      continue;
    }
    const char *name = counter->class_names.count > 0 ? sfit_names_text(&counter->class_names, i)
                                                      : sfit_dataset_label(data, i);
    json_t *row = json_object();
    sfit_json_put(&row, "label", sfit_json_text(name));
    sfit_json_put(&row, "precision", sfit_json_number(sfit_ratio(matches.right, matches.found, 0)));
    sfit_json_put(&row, "recall", sfit_json_number(sfit_ratio(matches.right, matches.gold, 0)));
    sfit_json_put(&row, "f1", sfit_json_number(sfit_matches_f1(matches)));
    sfit_json_put(&row, "support", sfit_json_count(matches.gold));
    sfit_json_put(&row, "predicted", sfit_json_count(matches.found));
    sfit_json_append(&rows, row);
  }
  return rows;
}

enum { COUNT, CONFIDENCE, CORRECT, BIN_SUMS };

static void fill_bins(const sfit_dataset *data, const sfit_evaluation *evaluation,
                      double bins[BINS][BIN_SUMS]) {
  for (size_t e = 0; e < data->count; e++) {
    const sfit_record *record = &data->records[e];
    const size_t end = record->first_gold + sfit_dataset_variables(data, e);
    for (size_t v = record->first_gold; v < end; v++) {
      if (data->gold[v] != SFIT_UNKNOWN) {
        const double confidence = evaluation->confidence[v];
        double *bin = bins[confidence > 0 ? sfit_min((size_t)(confidence * BINS), BINS - 1) : 0];
        bin[COUNT] += record->weight;
        bin[CONFIDENCE] += record->weight * confidence;
        bin[CORRECT] += data->gold[v] == evaluation->outputs[v] ? record->weight : 0;
      }
    }
  }
}

// calibration error = sum over the bins of (their share of the variables) |confidence - accuracy|
static void add_calibration(const sfit_dataset *data, const sfit_team *team,
                            sfit_evaluation *evaluation) {
  double bins[BINS][BIN_SUMS] = {{0}};
  fill_bins(data, evaluation, bins);
  sfit_team_sum(team, (double *)bins, sizeof bins / sizeof(double));
  json_t *rows = json_array();
  double gaps = 0;
  double total = 0;
  for (size_t b = 0; b < BINS; b++) {
    const double *bin = bins[b];
    if (bin[COUNT] == 0) {
      continue;
    }
    gaps += fabs(bin[CONFIDENCE] - bin[CORRECT]);
    total += bin[COUNT];
    json_t *row = json_object();
    sfit_json_put(&row, "low", sfit_json_number((double)b / BINS));
    sfit_json_put(&row, "high", sfit_json_number((double)(b + 1) / BINS));
    sfit_json_put(&row, "count", sfit_json_count(bin[COUNT]));
    sfit_json_put(&row, "confidence", sfit_json_number(bin[CONFIDENCE] / bin[COUNT]));
    sfit_json_put(&row, "accuracy", sfit_json_number(bin[CORRECT] / bin[COUNT]));
    sfit_json_append(&rows, row);
  }
  sfit_json_put(&evaluation->details, "reliability", rows);
  sfit_json_put(&evaluation->metrics, "calibration_error",
                sfit_json_number(sfit_ratio(gaps, total, NAN)));
}

sfit_status sfit_details_add(sfit_counter *counter, sfit_evaluation *evaluation,
                             sfit_error *error) {
  const sfit_dataset *data = counter->data;
  const sfit_team *team = counter->team;
  sfit_status status = SFIT_OK;
  evaluation->details = json_object();
  if (counter->class_count > 0 && values_are_named(data->vocabulary->task)) {
    confusion table = {0};
    count_confusion(data, evaluation->outputs, &table);
    status = join_confusion(team, &table, error);
    sfit_json_put(&evaluation->details, "confusion", confusion_json(data, &table, counter));
    sfit_names_free(&table.pairs);
    free(table.cells);
  }
  SFIT_TRY(status);
  if (counter->class_count > 0) {
    sfit_json_put(&evaluation->details, "labels", classes_json(data, counter));
  }
  const sfit_scoring *own = counter->inapplicable ? NULL : data->vocabulary->task->scoring;
  if (own != NULL && own->add_details != NULL) {
    own->add_details(counter, evaluation->outputs, &evaluation->details);
  }
  if (evaluation->confidence != NULL) {
    add_calibration(data, team, evaluation);
  }
  return evaluation->details != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}
