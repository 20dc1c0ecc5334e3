// SPDX-License-Identifier: GPL-3.0-or-later
#include "experiment/run/ranking.h"

#include "core/base/json.h"
#include "core/base/memory.h"
#include "core/base/number.h"
#include "experiment/config/yaml.h"
#include "experiment/training.h"
#include "model/predict/evaluate.h"

#include <ctype.h>
#include <string.h>

// A record's entry, within one of its sections or, with a null `section`, at its top.
static json_t *entry_of(sfit_fold_fits fits, size_t fold, const char *section, const char *key) {
  const json_t *record = json_array_get(fits.records, fits.first + fold * fits.stride);
  return json_object_get(section != NULL ? json_object_get(record, section) : record, key);
}

static double sum_of(sfit_fold_fits fits, const char *section, const char *key) {
  double sum = 0;
  for (size_t fold = 0; fold < fits.count; fold++) {
    sum += sfit_json_figure(entry_of(fits, fold, section, key));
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
    squares += pow(sfit_json_figure(entry_of(fits, fold, "metrics", key)) - mean, 2);
  }
  return sqrt(squares / (double)(fits.count - 1));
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
    } else if (sfit_figure_is_count(key)) {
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
    if (!json_is_boolean(value) && !sfit_figure_is_count(key)) {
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
    if (json_is_number(json_object_iter_value(at)) &&
        !sfit_figure_is_count(json_object_iter_key(at))) {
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

static const sfit_task_type *task_of(const sfit_sweep *sweep, const sfit_standing *standing) {
  return sfit_schema_task(sweep->schemas[standing->trial->reading]);
}

static bool differ_in(sfit_fold_fits a, sfit_fold_fits b, const char *count) {
  return fmax(sum_of(a, "metrics", count), 0) != fmax(sum_of(b, "metrics", count), 0); // or absent
}

// Why the metric does not mean the same for a trial as for the first, or null if it does.
static const char *why_unlike(const sfit_sweep *sweep, const sfit_standing *first,
                              const sfit_standing *other, const char *name) {
  const sfit_metric *metric = sfit_metric_named(name);
  if (metric == NULL) {
    return differ_in(first->fits, other->fits, "adjusted")
               ? "a structure has changed training outputs that another keeps (see 'adjusted')"
               : NULL;
  }
  if (!sfit_task_has_metric(task_of(sweep, other), name)) {
    return "a setting does not have it";
  }
  if (strcmp(metric->below[0], "variables") == 0 &&
      task_of(sweep, first)->shape != task_of(sweep, other)->shape) {
    return "the settings divide an output into different variables";
  }
  if (strcmp(metric->below[0], "scored") != 0) {
    return NULL;
  }
  if (isnan(mean_of(other->fits, "metrics", name)) && !is_separated(other->fits)) {
    return "a setting has no log_loss";
  }
  return differ_in(first->fits, other->fits, "unscored")
             ? "the settings leave different examples out of log_loss (see 'unscored')"
             : NULL;
}

static const char *why_not(const sfit_sweep *sweep, const sfit_standing *standings, size_t count,
                           const char *metric) {
  const char *reason = NULL;
  for (size_t s = 0; reason == NULL && s < count; s++) {
    reason = why_unlike(sweep, standings, &standings[s], metric);
  }
  return reason;
}

// Every task has exact_match, and means the same by it.
static const char *stand_in(const sfit_sweep *sweep, const sfit_standing *standings, size_t count) {
  const char *headline = task_of(sweep, standings)->headline;
  return why_not(sweep, standings, count, headline) == NULL ? headline : "exact_match";
}

sfit_status sfit_ranking_check(const sfit_sweep *sweep, const sfit_standing *standings,
                               size_t count, sfit_error *error) {
  const sfit_value *metric = sfit_config_get(standings->trial->config, "validation.metric");
  const char *reason = sweep->count > 1 && strcmp(metric->text, "auto") != 0
                           ? why_not(sweep, standings, count, metric->text)
                           : NULL;
  return reason == NULL ? SFIT_OK
                        : SFIT_REFUSE(error, metric->place,
                                      "%s cannot rank this sweep, since %s; set validation.metric "
                                      "to auto, with validation.folds or data.dev",
                                      metric->text, reason);
}

const char *sfit_ranking_metric(const sfit_sweep *sweep, const sfit_standing *standings,
                                const sfit_warnings *warnings) {
  const char *wanted = sfit_config_get(standings->trial->config, "validation.metric")->text;
  if (strcmp(wanted, "auto") != 0) {
    return wanted;
  }
  const char *reason = why_not(sweep, standings, sweep->count, "log_loss");
  if (reason == NULL) {
    return "log_loss";
  }
  const char *other = stand_in(sweep, standings, sweep->count);
  sfit_warn(sweep->count > 1 ? warnings : NULL, (sfit_place){0},
            "the sweep is ranked by %s, since %s; validation.metric chooses another", other,
            reason);
  return other;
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
