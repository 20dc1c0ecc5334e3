// SPDX-License-Identifier: GPL-3.0-or-later
#include "experiment/run/ranking.h"

#include "core/base/memory.h"
#include "core/base/number.h"
#include "experiment/config/yaml.h"
#include "experiment/training.h"
#include "model/predict/evaluate.h"
#include "model/predict/json.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static double number_of(const json_t *value) {
  return json_is_number(value) ? json_number_value(value) : NAN;
}

// A record's entry, within one of its sections or, with a null `section`, at its top.
static json_t *entry_of(sfit_fold_fits fits, size_t fold, const char *section, const char *key) {
  const json_t *record = json_array_get(fits.records, fits.first + fold * fits.stride);
  return json_object_get(section != NULL ? json_object_get(record, section) : record, key);
}

static double sum_of(sfit_fold_fits fits, const char *section, const char *key) {
  double sum = 0;
  for (size_t fold = 0; fold < fits.count; fold++) {
    sum += number_of(entry_of(fits, fold, section, key));
  }
  return sum;
}

static double mean_of(sfit_fold_fits fits, const char *section, const char *key) {
  return sum_of(fits, section, key) / (double)fits.count;
}

// The sample standard deviation.
static double spread_of(sfit_fold_fits fits, const char *key) {
  const double mean = mean_of(fits, "metrics", key);
  double squares = 0;
  for (size_t fold = 0; fold < fits.count; fold++) {
    squares += pow(number_of(entry_of(fits, fold, "metrics", key)) - mean, 2);
  }
  return sqrt(squares / (double)(fits.count - 1));
}

static bool is_total(const char *key) {
  return strcmp(key, "iterations") == 0 || strcmp(key, "evaluations") == 0 ||
         strcmp(key, "seconds") == 0 || strcmp(key, "unscored") == 0;
}

// Work and counts are summed over the folds, and other numbers averaged. Words and flags are those
// of the first fold that did not converge, or else of the last.
static json_t *combine(sfit_fold_fits fits, const char *section) {
  size_t shown = 0;
  while (shown + 1 < fits.count && json_is_true(entry_of(fits, shown, "fit", "converged"))) {
    shown++;
  }
  json_t *combined = json_object();
  const char *key = NULL;
  json_t *value = NULL;
  json_object_foreach(entry_of(fits, shown, NULL, section), key, value) {
    if (!json_is_number(value)) {
      sfit_json_put(&combined, key, json_incref(value));
    } else if (is_total(key)) {
      sfit_json_put(&combined, key, sfit_json_count(sum_of(fits, section, key)));
    } else {
      sfit_json_put(&combined, key, sfit_json_number(mean_of(fits, section, key)));
    }
  }
  return combined;
}

static void add_spread(json_t **entry, sfit_fold_fits fits) {
  json_t *spread = json_object();
  json_t *folds = json_array();
  const char *key = NULL;
  json_t *value = NULL;
  json_object_foreach(entry_of(fits, 0, NULL, "metrics"), key, value) {
    if (!json_is_boolean(value) && !is_total(key)) {
      sfit_json_put(&spread, key, sfit_json_number(spread_of(fits, key)));
    }
  }
  for (size_t fold = 0; fold < fits.count; fold++) {
    sfit_json_append(&folds, json_incref(entry_of(fits, fold, NULL, "metrics")));
  }
  sfit_json_put(entry, "spread", spread);
  sfit_json_put(entry, "folds", folds);
}

void sfit_ranking_withhold(json_t *metrics) {
  for (void *at = json_object_iter(metrics); at != NULL; at = json_object_iter_next(metrics, at)) {
    if (json_is_number(json_object_iter_value(at)) && !is_total(json_object_iter_key(at))) {
      json_object_iter_set_new(metrics, at, json_null());
    }
  }
}

json_t *sfit_standing_metrics(const sfit_standing *standing) {
  return combine(standing->fits, "metrics");
}

json_t *sfit_standing_json(const sfit_standing *standing, size_t rank) {
  const sfit_fold_fits fits = standing->fits;
  json_t *metrics =
      json_pack("{s:o, s:O*}", "validation", combine(fits, "metrics"), "test", standing->test);
  json_t *entry = json_pack("{s:I, s:o, s:o, s:o, s:o}", "rank", (json_int_t)rank, "settings",
                            sfit_settings_json(standing->trial->choices), "parameters",
                            sfit_json_count(round(mean_of(fits, NULL, "parameters"))), "fit",
                            combine(fits, "fit"), "metrics", metrics);
  if (fits.count > 1) {
    add_spread(&entry, fits);
  }
  if (standing->separated) {
    sfit_json_put(&entry, "separated", json_true());
  }
  if (standing->folder[0] != '\0') {
    sfit_json_put(&entry, "folder", json_string(standing->folder));
  }
  return entry;
}

static bool is_separated(sfit_fold_fits fits) {
  bool separated = false;
  for (size_t fold = 0; fold < fits.count; fold++) {
    separated |= json_is_true(entry_of(fits, fold, NULL, "separated"));
  }
  return separated;
}

const char *sfit_ranking_metric(const sfit_standing *standings, size_t count, const char *wanted,
                                const sfit_task_type *task, const sfit_warnings *warnings) {
  if (strcmp(wanted, "log_loss") != 0) {
    return wanted;
  }
  const char *other = task->headline;
  const double unscored = sum_of(standings[0].fits, "metrics", "unscored");
  for (size_t s = 0; s < count; s++) {
    const sfit_fold_fits fits = standings[s].fits;
    const bool absent = isnan(mean_of(fits, "metrics", wanted)) && !is_separated(fits);
    if (absent || sum_of(fits, "metrics", "unscored") != unscored) {
      sfit_warn(count > 1 ? warnings : NULL, (sfit_place){0},
                "the sweep is ranked by %s, since %s; validation.metric chooses another", other,
                absent ? "a setting has no log_loss"
                       : "the settings leave different examples out of log_loss (see 'unscored')");
      return other;
    }
  }
  return wanted;
}

static int by_cost(const void *first, const void *second) {
  const sfit_standing *a = first;
  const sfit_standing *b = second;
  if (a->cost != b->cost) {
    return a->cost < b->cost ? -1 : 1;
  }
  return (a->trial > b->trial) - (a->trial < b->trial);
}

void sfit_ranking_sort(sfit_standing *standings, size_t count, const char *metric) {
  bool higher_is_better = false;
  sfit_metric_find(metric, &higher_is_better);
  for (sfit_standing *standing = standings; standing < standings + count; standing++) {
    const double value = mean_of(standing->fits, "metrics", metric);
    const double cost = higher_is_better ? -value : value;
    standing->cost = isnan(cost) ? INFINITY : cost;
    standing->separated = is_separated(standing->fits);
  }
  qsort(standings, count, sizeof *standings, by_cost);
  sfit_ranking_name_folders(standings, count);
}

// The swept value that says which structure a trial has; null if that is not swept.
static const sfit_value *structure_choice(const sfit_trial *trial) {
  const sfit_value *type = sfit_value_get(trial->choices, "structure.type");
  return type != NULL ? type : sfit_value_get(trial->choices, "structure");
}

// A folder has its structure's name, and a number if earlier folders have that name.
size_t sfit_ranking_name_folders(sfit_standing *standings, size_t count) {
  size_t named = 0;
  for (sfit_standing *mine = standings; mine < standings + count; mine++) {
    char *name = mine->folder;
    sfit_format(name, sizeof mine->folder, "%.64s",
                sfit_config_get(mine->trial->config, "structure.type")->text);
    const size_t length = strlen(name);
    for (size_t i = 0; i < length; i++) {
      name[i] = isascii(name[i]) && isalnum((unsigned char)name[i]) ? name[i] : '_';
    }
    bool leads = structure_choice(mine->trial) != NULL;
    size_t number = 1;
    for (const sfit_standing *other = standings; leads && other < mine; other++) {
      leads = !sfit_yaml_equal(structure_choice(mine->trial), structure_choice(other->trial));
      number += strcspn(other->folder, "-") == length && strncmp(other->folder, name, length) == 0;
    }
    if (!leads) {
      name[0] = '\0';
    } else if (number > 1) {
      sfit_format(name + length, sizeof mine->folder - length, "-%zu", number);
    }
    named += leads;
  }
  return sfit_max(named, 1);
}

// ---- The table ----

enum { MAX_COLUMNS = 32 };

typedef struct column {
  const char *set; // "validation" or "test"
  const char *metric;
  bool spread;
} column;

typedef struct table {
  const json_t *entries;
  sfit_grid_form form;
  column columns[MAX_COLUMNS];
  size_t count;
  sfit_grid grid;
} table;

static json_t *metric_of(const json_t *entry, const char *set, const char *metric) {
  return json_object_get(json_object_get(json_object_get(entry, "metrics"), set), metric);
}

static void offer_column(table *self, const char *set, const char *metric) {
  bool present = false;
  for (size_t e = 0; e < json_array_size(self->entries); e++) {
    const json_t *value = metric_of(json_array_get(self->entries, e), set, metric);
    present |= json_is_number(value) && !(is_total(metric) && json_number_value(value) == 0);
  }
  for (size_t c = 0; c < self->count; c++) {
    present &= self->columns[c].set != set || strcmp(self->columns[c].metric, metric) != 0;
  }
  if (present && self->count < MAX_COLUMNS) {
    const json_t *spread = json_object_get(json_array_get(self->entries, 0), "spread");
    self->columns[self->count++] =
        (column){set, metric, set[0] == 'v' && json_object_get(spread, metric) != NULL};
  }
}

// A page has room for the ranking metric and the task's headline ones; the TSV has them all.
static void choose_columns(table *self, const char *metric) {
  static const char *const sets[] = {"validation", "test"};
  const json_t *first = json_array_get(self->entries, 0);
  for (size_t s = 0; s < SFIT_COUNT_OF(sets); s++) {
    json_t *metrics = json_object_get(json_object_get(first, "metrics"), sets[s]);
    const char *headline =
        json_object_get(metrics, "hamming_loss") != NULL ? "exact_match" : "accuracy";
    offer_column(self, sets[s], metric);
    offer_column(self, sets[s], "log_loss");
    offer_column(self, sets[s], json_object_get(metrics, "span_f1") != NULL ? "span_f1" : headline);
    offer_column(self, sets[s], "unscored");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(self->form == SFIT_GRID_TSV ? metrics : NULL, key, value) {
      offer_column(self, sets[s], key);
    }
  }
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as a config
static void add_setting(json_t *value, sfit_buffer *text) {
  if (json_is_string(value)) {
    sfit_buffer_add_text(text, json_string_value(value));
  } else if (json_is_number(value)) {
    sfit_buffer_add_text(text, sfit_number_format(json_number_value(value)).text);
  } else if (json_is_array(value)) {
    sfit_buffer_add_text(text, "[");
    for (size_t i = 0; i < json_array_size(value); i++) {
      sfit_buffer_add_text(text, i > 0 ? ", " : "");
      add_setting(json_array_get(value, i), text);
    }
    sfit_buffer_add_text(text, "]");
  } else if (json_is_object(value)) {
    const char *separator = "";
    const char *key = NULL;
    json_t *item = NULL;
    sfit_buffer_add_text(text, "{");
    json_object_foreach(value, key, item) {
      sfit_buffer_print(text, "%s%s: ", separator, key);
      add_setting(item, text);
      separator = ", ";
    }
    sfit_buffer_add_text(text, "}");
  } else {
    sfit_buffer_add_text(text, json_is_null(value)   ? "unset"
                               : json_is_true(value) ? "true"
                                                     : "false");
  }
}

static void add_figure(table *self, const json_t *entry, const column *shown) {
  const double value = number_of(metric_of(entry, shown->set, shown->metric));
  const double spread = number_of(json_object_get(json_object_get(entry, "spread"), shown->metric));
  if (self->form == SFIT_GRID_TSV) {
    sfit_grid_add(&self->grid, "%s", isnan(value) ? "" : sfit_number_format(value).text);
    if (shown->spread) {
      sfit_grid_add(&self->grid, "%s", isnan(spread) ? "" : sfit_number_format(spread).text);
    }
  } else if (isnan(value)) {
    sfit_grid_add(&self->grid, "%s", "");
  } else if (is_total(shown->metric)) {
    sfit_grid_add(&self->grid, "%.10g", value);
  } else if (shown->spread && !isnan(spread)) {
    sfit_grid_add(&self->grid, "%.4f ± %.4f", value, spread);
  } else {
    sfit_grid_add(&self->grid, "%.4f", value);
  }
}

// Appends a letter for each column to `align`.
static void add_header(table *self, bool notes, sfit_buffer *align) {
  const char *key = NULL;
  json_t *value = NULL;
  sfit_grid_add(&self->grid, "rank");
  sfit_buffer_add_text(align, "r");
  json_object_foreach(json_object_get(json_array_get(self->entries, 0), "settings"), key, value) {
    sfit_grid_add(&self->grid, "%s", key);
    sfit_buffer_add_text(align, "l");
  }
  sfit_grid_add(&self->grid, "weights");
  sfit_buffer_add_text(align, "r");
  const bool tsv = self->form == SFIT_GRID_TSV;
  for (const column *shown = self->columns; shown < self->columns + self->count; shown++) {
    const char *prefix = tsv ? "test_" : "test ";
    sfit_grid_add(&self->grid, "%s%s", shown->set[0] == 't' ? prefix : "", shown->metric);
    if (tsv && shown->spread) {
      sfit_grid_add(&self->grid, "%s_sd", shown->metric);
    }
    sfit_buffer_add_text(align, tsv && shown->spread ? "rr" : "r");
  }
  if (notes) {
    sfit_grid_add(&self->grid, "note");
    sfit_buffer_add_text(align, "l");
  }
}

static const char *note_on(const json_t *entry) {
  static const char *const notes[] = {"", "approximate", "not converged",
                                      "approximate, not converged"};
  if (json_is_true(json_object_get(entry, "separated"))) {
    return "no finite optimum";
  }
  const bool converged = json_is_true(json_object_get(json_object_get(entry, "fit"), "converged"));
  return notes[json_is_true(metric_of(entry, "validation", "approximate")) + 2 * !converged];
}

void sfit_ranking_print(const json_t *results, sfit_grid_form form, size_t rows,
                        sfit_buffer *text) {
  table self = {.entries = json_object_get(results, "sweep"), .form = form};
  rows = sfit_min(rows, json_array_size(self.entries));
  choose_columns(
      &self, json_string_value(json_object_get(json_object_get(results, "validation"), "metric")));
  bool notes = false;
  for (size_t r = 0; r < rows; r++) {
    notes |= note_on(json_array_get(self.entries, r))[0] != '\0';
  }
  sfit_buffer align = {0};
  sfit_buffer setting = {0};
  add_header(&self, notes, &align);
  for (size_t r = 0; r < rows; r++) {
    const json_t *entry = json_array_get(self.entries, r);
    const char *key = NULL;
    json_t *value = NULL;
    sfit_grid_add(&self.grid, "%zu", r + 1);
    json_object_foreach(json_object_get(entry, "settings"), key, value) {
      sfit_buffer_clear(&setting);
      add_setting(value, &setting);
      sfit_grid_add(&self.grid, "%s", sfit_buffer_text(&setting));
    }
    sfit_grid_add(&self.grid, "%.0f", number_of(json_object_get(entry, "parameters")));
    for (size_t c = 0; c < self.count; c++) {
      add_figure(&self, entry, &self.columns[c]);
    }
    if (notes) {
      sfit_grid_add(&self.grid, "%s", note_on(entry));
    }
  }
  text->failed |= align.failed || setting.failed;
  self.grid.align = align.bytes;
  if (!text->failed) {
    sfit_grid_print(&self.grid, form, text);
  }
  sfit_grid_free(&self.grid);
  sfit_buffer_free(&align);
  sfit_buffer_free(&setting);
}
