// SPDX-License-Identifier: GPL-3.0-or-later
// The ranked table for people, from "sweep" of results.json.
#include "experiment/run/ranking.h"

#include "core/base/memory.h"
#include "core/base/number.h"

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
    present |=
        json_is_number(value) && !(sfit_figure_is_count(metric) && json_number_value(value) == 0);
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

static const char *headline_of(const json_t *metrics) {
  static const char *const own[] = {"span_f1", "kendall_tau", "mae"};
  for (size_t i = 0; i < SFIT_COUNT_OF(own); i++) {
    if (json_object_get(metrics, own[i]) != NULL) {
      return own[i];
    }
  }
  return json_object_get(metrics, "hamming_loss") != NULL ? "exact_match" : "accuracy";
}

// A page has room for the ranking metric and the task's headline ones; the TSV has them all.
static void choose_columns(table *self, const char *metric) {
  static const char *const sets[] = {"validation", "test"};
  const json_t *first = json_array_get(self->entries, 0);
  for (size_t s = 0; s < SFIT_COUNT_OF(sets); s++) {
    json_t *metrics = json_object_get(json_object_get(first, "metrics"), sets[s]);
    offer_column(self, sets[s], metric);
    offer_column(self, sets[s], "nonzero");
    offer_column(self, sets[s], "log_loss");
    offer_column(self, sets[s], headline_of(metrics));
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
  const double value = sfit_json_figure(metric_of(entry, shown->set, shown->metric));
  const double spread =
      sfit_json_figure(json_object_get(json_object_get(entry, "spread"), shown->metric));
  if (self->form == SFIT_GRID_TSV) {
    sfit_grid_add(&self->grid, "%s", isnan(value) ? "" : sfit_number_format(value).text);
    if (shown->spread) {
      sfit_grid_add(&self->grid, "%s", isnan(spread) ? "" : sfit_number_format(spread).text);
    }
  } else if (isnan(value)) {
    sfit_grid_add(&self->grid, "%s", "");
  } else if (sfit_figure_is_count(shown->metric)) {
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
    sfit_grid_add(&self.grid, "%.0f", sfit_json_figure(json_object_get(entry, "parameters")));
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
