// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/run/summary.h"

#include "analysis/tables.h"
#include "cli/terminal.h"
#include "core/base/memory.h"
#include "core/base/number.h"
#include "experiment/config/config.h"
#include "experiment/run/ranking.h"
#include "formats/counts.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

enum { SHOWN_SETTINGS = 20 };

static const char *const sets[] = {"train", "validation", "dev", "test"};

static json_t *entry_of(const json_t *results, const char *section, const char *key) {
  return json_object_get(json_object_get(results, section), key);
}

void sfit_summary_label(const char *label, sfit_buffer *text) {
  const bool bold = sfit_terminal_has_colour(STDOUT_FILENO);
  sfit_buffer_print(text, "%s%-10s%s", bold ? "\033[1m" : "", label, bold ? "\033[0m" : "");
}

void sfit_summary_count(double count, const char *noun, sfit_buffer *text) {
  char digits[32];
  const int length = sfit_format(digits, sizeof digits, "%.0f", count);
  for (int i = 0; digits[i] != '\0'; i++) {
    sfit_buffer_print(text, "%s%c", i > 0 && (length - i) % 3 == 0 ? "," : "", digits[i]);
  }
  sfit_buffer_print(text, " %s%s", noun, count == 1 ? "" : "s");
}

void sfit_summary_examples(const sfit_task_type *task, double examples, double items,
                           sfit_buffer *text) {
  const bool single = items == examples;
  sfit_summary_count(examples, single ? "example" : task->example_noun, text);
  if (!single) {
    sfit_buffer_add_text(text, ", ");
    sfit_summary_count(items, task->item_noun, text);
  }
}

static void add_features(const sfit_model *model, sfit_buffer *text) {
  sfit_buffer line = {0};
  sfit_schema_describe(model->schema, &line);
  if (line.length > 0 && line.bytes[line.length - 1] == '\n') {
    line.bytes[--line.length] = '\0';
  }
  sfit_summary_label("features", text);
  sfit_visible_add(text, sfit_buffer_text(&line));
  sfit_buffer_add_text(text, "\n");
  text->failed |= line.failed;
  sfit_buffer_free(&line);
}

void sfit_summary_model(const sfit_model *model, const sfit_fit_settings *fitting,
                        sfit_buffer *text) {
  add_features(model, text);
  sfit_summary_label("model", text);
  sfit_visible_add(text, sfit_value_text(model->structure, "type", ""));
  sfit_buffer_add_text(text, ", ");
  if (model->oracle->label_count > 0) {
    sfit_summary_count((double)model->oracle->label_count, "label", text);
    sfit_buffer_add_text(text, ", ");
  }
  sfit_summary_count((double)model->layout.weight_count, "weight", text);
  const sfit_penalty penalty = fitting->penalty;
  if (penalty.l1 > 0) {
    sfit_buffer_print(text, ", l1 %g", penalty.l1);
  }
  if (penalty.l2 > 0) {
    sfit_buffer_print(text, ", l2 %g", penalty.l2);
  }
  sfit_buffer_add_text(text, penalty.l1 == 0 && penalty.l2 == 0 ? ", no penalty"
                             : model->toward != NULL            ? " toward init"
                                                                : "");
  if (fitting->loss.cost > 0) {
    sfit_buffer_print(text, ", cost %g", fitting->loss.cost);
  }
  if (!fitting->loss.type->is_likelihood) {
    sfit_buffer_print(text, ", by %s", fitting->loss.type->name);
  }
  sfit_buffer_add_text(text, model->oracle->approximate != 0 ? "; its predictions are approximate\n"
                                                             : "\n");
}

static void add_counts(const json_t *file, sfit_buffer *text) {
  for (const sfit_count_info *info = sfit_count_infos; info < sfit_count_infos + SFIT_COUNT_KINDS;
       info++) {
    const json_int_t count = json_integer_value(entry_of(file, info->section, info->key));
    if (count > 0) {
      sfit_summary_label("", text);
      sfit_count_describe(info, (size_t)count, text);
      sfit_buffer_add_text(text, "\n");
    }
  }
}

static void add_data(const sfit_outcome *outcome, sfit_buffer *text) {
  for (size_t s = 0; s < SFIT_COUNT_OF(sets); s++) {
    const json_t *file = entry_of(outcome->results, "data", sets[s]);
    if (file != NULL) {
      sfit_summary_label(sets[s], text);
      sfit_summary_examples(outcome->model->vocabulary.task,
                            json_number_value(json_object_get(file, "examples")),
                            json_number_value(json_object_get(file, "items")), text);
      const double trivial = json_number_value(json_object_get(file, "trivial"));
      if (trivial > 0) {
        const sfit_task_type *task = outcome->model->vocabulary.task;
        sfit_buffer_add_text(text, "; left out: ");
        sfit_summary_count(trivial, task->example_noun, text);
        sfit_buffer_print(text, " %s", task->trivial_reason);
      }
      const double adjusted = json_number_value(json_object_get(file, "adjusted"));
      if (adjusted > 0) {
        const char *how = outcome->model->oracle->structure.adjustment;
        sfit_buffer_print(text, "; %s: %.0f", how != NULL ? how : "values changed", adjusted);
      }
      sfit_buffer_add_text(text, "\n");
      add_counts(file, text);
    }
  }
}

static void add_fit(const sfit_outcome *outcome, sfit_buffer *text) {
  const sfit_progress *last = &outcome->fit->last;
  sfit_summary_label("fit", text);
  sfit_buffer_print(text, "objective %.10g after ", last->objective);
  sfit_summary_count((double)last->iteration, "iteration", text);
  sfit_buffer_print(text, " of %s in %.2f s; %s\n",
                    sfit_value_text(outcome->fitting->optimizer, "type", ""), last->seconds,
                    last->stop_words);
  if (outcome->fitting->penalty.l1 > 0) {
    sfit_summary_label("", text);
    sfit_summary_count(json_number_value(entry_of(outcome->results, "model", "nonzero")),
                       "nonzero weight", text);
    sfit_buffer_add_text(text, "\n");
  }
  if (outcome->estimates->has_criteria && isfinite(outcome->estimates->criteria.loss)) {
    sfit_summary_label("", text);
    sfit_criteria_describe(&outcome->estimates->criteria, text);
    sfit_buffer_add_text(text, "\n");
  }
}

static void add_metric_row(const json_t *results, const char *metric, sfit_grid *grid) {
  const bool count = strcmp(metric, "unscored") == 0;
  bool worth_a_row = false;
  for (size_t s = 0; s < SFIT_COUNT_OF(sets); s++) {
    const json_t *value = json_object_get(entry_of(results, "metrics", sets[s]), metric);
    worth_a_row |= json_is_number(value) && !(count && json_number_value(value) == 0);
  }
  if (!worth_a_row) {
    return;
  }
  sfit_grid_add(grid, "%s", metric);
  for (size_t s = 0; s < SFIT_COUNT_OF(sets); s++) {
    const json_t *metrics = entry_of(results, "metrics", sets[s]);
    const json_t *value = json_object_get(metrics, metric);
    if (json_is_number(value)) {
      sfit_grid_add(grid, count ? "%.10g" : "%.4f", json_number_value(value));
    } else if (metrics != NULL) {
      sfit_grid_add(grid, "%s", "");
    }
  }
}

// The rows are the metrics of the shown examples, which have the most.
static void add_metrics(const sfit_outcome *outcome, sfit_buffer *text) {
  json_t *shown = outcome->evaluation->metrics;
  char align[SFIT_COUNT_OF(sets) + 2] = "l";
  sfit_grid grid = {.align = align};
  sfit_grid_add(&grid, "metric%s",
                json_is_true(json_object_get(shown, "approximate")) ? " (approximate)" : "");
  for (size_t s = 0; s < SFIT_COUNT_OF(sets); s++) {
    if (entry_of(outcome->results, "metrics", sets[s]) != NULL) {
      align[strlen(align)] = 'r';
      sfit_grid_add(&grid, "%s", sets[s]);
    }
  }
  const char *metric = NULL;
  json_t *value = NULL;
  const sfit_model *model = outcome->model;
  const bool one_variable =
      sfit_oracle_example(model->oracle, model->max_items).variables == 1 &&
      json_equal(json_object_get(shown, "accuracy"), json_object_get(shown, "exact_match"));
  json_object_foreach(shown, metric, value) {
    if (!one_variable || strcmp(metric, "exact_match") != 0) { // which is then the accuracy
      add_metric_row(outcome->results, metric, &grid);
    }
  }
  sfit_buffer_add_text(text, "\n");
  sfit_grid_print(&grid, SFIT_GRID_TERMINAL, text);
  sfit_grid_free(&grid);
}

static void add_ranking(const json_t *results, sfit_buffer *text) {
  const size_t settings = json_array_size(json_object_get(results, "sweep"));
  if (settings == 0) {
    return;
  }
  const char *metric = json_string_value(entry_of(results, "validation", "metric"));
  const json_t *folds = entry_of(results, "validation", "folds");
  sfit_summary_label(settings > 1 ? "sweep" : "folds", text);
  if (settings > 1) {
    const char *where = sfit_metric_is_criterion(metric) ? "" : " on data.dev";
    sfit_buffer_print(text, "%zu settings, ranked by %s%s", settings, metric,
                      json_is_number(folds) ? "; " : where);
  }
  if (json_is_number(folds)) {
    sfit_buffer_print(text, "mean ± standard deviation over %.0f folds", json_number_value(folds));
  }
  sfit_buffer_add_text(text, "\n\n");
  sfit_ranking_print(results, SFIT_GRID_TERMINAL, SHOWN_SETTINGS, text);
  if (settings > SHOWN_SETTINGS) {
    sfit_buffer_print(text, "... and %zu more in sweep.tsv\n", settings - SHOWN_SETTINGS);
  }
  sfit_buffer_print(text, "\n%s on all the training data:\n\n",
                    settings > 1 ? "The winner, fitted" : "Fitted");
}

sfit_status sfit_summary_print(const sfit_outcome *outcome, const char *folder, sfit_buffer *text,
                               sfit_error *error) {
  add_ranking(outcome->results, text);
  add_data(outcome, text);
  sfit_summary_model(outcome->model, outcome->fitting, text);
  add_fit(outcome, text);
  if (outcome->estimates->weights != NULL || outcome->estimates->derived != NULL) {
    sfit_buffer_add_text(text, "\n");
    SFIT_TRY(sfit_estimates_print_table(outcome->model, outcome->estimates, SFIT_GRID_TERMINAL,
                                        text, error));
  } else if (outcome->model->references.whole.blocks != NULL) {
    sfit_summary_label("", text);
    sfit_estimates_print_notes(outcome->model, outcome->estimates, text);
  }
  add_metrics(outcome, text);
  sfit_buffer_add_text(text, "\n");
  sfit_summary_label("saved in", text);
  sfit_visible_add(text, folder);
  sfit_buffer_add_text(text, "; open report.html there for the pictures\n");
  return sfit_buffer_status(text, error);
}
