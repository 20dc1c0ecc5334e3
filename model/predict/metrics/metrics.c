// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/predict/metrics/metrics.h"

#include "core/base/json.h"
#include "tasks/tasks.h"

#include <math.h>
#include <string.h>

const sfit_tally_names sfit_shared_tallies = {
    {"examples", "exact", "variables", "correct", "scored", "unscored", "loss"}};

static const sfit_metric shared[] = {
    {"log_loss", "loss", {"scored"}, .if_empty = NAN},
    {"accuracy", "correct", {"variables"}, .if_empty = NAN, .higher_is_better = true},
    {"exact_match", "exact", {"examples"}, .if_empty = NAN, .higher_is_better = true},
    {0},
};

static const sfit_metric *own_metrics(const sfit_task_type *task) {
  static const sfit_metric none[] = {{0}};
  return task->scoring != NULL ? task->scoring->metrics : none;
}

// The shared metrics, then each task's own; then null.
static const sfit_metric *list_at(size_t index) {
  if (index == 0) {
    return shared;
  }
  return sfit_task_at(index - 1) != NULL ? own_metrics(sfit_task_at(index - 1)) : NULL;
}

static const sfit_metric *find_in(const sfit_metric *list, const char *name) {
  while (list->name != NULL && strcmp(list->name, name) != 0) {
    list++;
  }
  return list->name != NULL ? list : NULL;
}

const sfit_metric *sfit_metric_named(const char *name) {
  const sfit_metric *metric = NULL;
  for (size_t l = 0; metric == NULL && list_at(l) != NULL; l++) {
    metric = find_in(list_at(l), name);
  }
  return metric;
}

const sfit_metric *sfit_metric_at(size_t index) {
  for (size_t l = 0; list_at(l) != NULL; l++) {
    for (const sfit_metric *metric = list_at(l); metric->name != NULL; metric++) {
      if (sfit_metric_named(metric->name) == metric && index-- == 0) {
        return metric;
      }
    }
  }
  return NULL;
}

bool sfit_task_has_metric(const sfit_task_type *task, const char *name) {
  return find_in(shared, name) != NULL || find_in(own_metrics(task), name) != NULL;
}

bool sfit_metric_find(const char *name, bool *higher_is_better) {
  const sfit_metric *metric = sfit_metric_named(name);
  if (metric != NULL && higher_is_better != NULL) {
    *higher_is_better = metric->higher_is_better;
  }
  return metric != NULL;
}

static bool locate(const sfit_tally_names *names, const char *name, size_t *place) {
  for (*place = 0; *place < SFIT_MAX_TALLIES; ++*place) {
    if (names->of[*place] != NULL && strcmp(names->of[*place], name) == 0) {
      return true;
    }
  }
  return false;
}

bool sfit_metric_locate(const sfit_metric *metric, const sfit_tally_names *names,
                        sfit_fraction *fraction) {
  return locate(names, metric->above, &fraction->above) &&
         locate(names, metric->below[0], &fraction->below[0]) &&
         locate(names, metric->below[metric->below[1] != NULL], &fraction->below[1]);
}

static double mean_f1(const sfit_counter *counter) {
  double sum = 0;
  for (size_t c = 0; c < counter->class_count; c++) {
    sum += sfit_matches_f1(counter->matches[c]);
  }
  return sum / (double)counter->class_count;
}

json_t *sfit_metrics_json(const sfit_counter *counter, const sfit_tally_names *names,
                          const double *sums) {
  const sfit_metric *const lists[] = {shared, own_metrics(counter->data->vocabulary->task)};
  json_t *object = json_object();
  for (size_t l = 0; l < 2; l++) {
    for (const sfit_metric *m = lists[l]; m->name != NULL; m++) {
      sfit_fraction f;
      if (sfit_metric_locate(m, names, &f)) {
        const double ratio = sfit_ratio(sums[f.above], sfit_fraction_below(f, sums), m->if_empty);
        sfit_json_put(&object, m->name, sfit_json_number(m->per_label ? mean_f1(counter) : ratio));
      }
    }
  }
  if (names->of[SFIT_TALLY_UNSCORED] != NULL) {
    sfit_json_put(&object, "unscored", sfit_json_count(sums[SFIT_TALLY_UNSCORED]));
  }
  return object;
}
