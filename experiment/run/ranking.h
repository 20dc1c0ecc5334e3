// SPDX-License-Identifier: GPL-3.0-or-later
// The comparison of a sweep's settings: "sweep" of results.json, and its table for people.
#ifndef SFIT_EXPERIMENT_RUN_RANKING_H
#define SFIT_EXPERIMENT_RUN_RANKING_H

#include "core/base/grid.h"
#include "experiment/config/sweep.h"

#include <jansson.h>
#include <math.h>

// NAN for what is no number.
static inline double sfit_json_figure(const json_t *value) {
  return json_is_number(value) ? json_number_value(value) : NAN;
}

// Such a figure is summed over the folds, and shown whole.
static inline bool sfit_figure_is_count(const char *key) {
  return strcmp(key, "iterations") == 0 || strcmp(key, "evaluations") == 0 ||
         strcmp(key, "seconds") == 0 || strcmp(key, "unscored") == 0 ||
         strcmp(key, "nonzero") == 0 || strcmp(key, "adjusted") == 0;
}

// A trial's fits, one for each fold, among the records of a checkpoint.
typedef struct sfit_fold_fits {
  const json_t *records;
  size_t first;
  size_t stride;
  size_t count;
} sfit_fold_fits;

// A trial's place in the sweep.
typedef struct sfit_standing {
  const sfit_trial *trial;
  sfit_fold_fits fits;
  double cost;     // the ranking metric, signed so that less is better; infinite without a value
  bool separated;  // whether one of the fits has no finite optimum
  char folder[96]; // for each structure's best, if the structure is swept; else empty
  json_t *test;    // the metrics of its final fit, or null; owned
} sfit_standing;

// Makes the scores of a fit with no finite optimum null.
void sfit_ranking_withhold(json_t *metrics);

// Refuses a validation.metric that does not mean the same in the first `count` trials, once fitted.
sfit_status sfit_ranking_check(const sfit_sweep *sweep, const sfit_standing *standings,
                               size_t count, sfit_error *error);
// The metric to rank by. For `auto` that is log_loss, or else one that the trials do share.
const char *sfit_ranking_metric(const sfit_sweep *sweep, const sfit_standing *standings,
                                const sfit_warnings *warnings);
// Puts the best first, keeping the order of ties, and names the folders.
void sfit_ranking_sort(sfit_standing *standings, size_t count, const char *metric);
// Names a folder for the first trial of each structure. Returns how many final fits the run makes.
// The order decides only which trial gets which of the names.
size_t sfit_ranking_name_folders(sfit_standing *standings, size_t count);

// A trial's metrics over its folds, and its entry in "sweep". Null if no memory is left.
json_t *sfit_standing_metrics(const sfit_standing *standing);
json_t *sfit_standing_json(const sfit_standing *standing, size_t rank);

// Appends the first `rows` entries of results that have a sweep.
void sfit_ranking_print(const json_t *results, sfit_grid_form form, size_t rows, sfit_buffer *text);

#endif
