// SPDX-License-Identifier: GPL-3.0-or-later
// Fits every trial on every fold, scores it on what was held out, and ranks the trials.
#include "experiment/run/stages/stages.h"

#include "core/base/json.h"
#include "core/base/memory.h"

#include <math.h>

static const char *metric_of(const sfit_trial *trial) {
  return sfit_config_get(trial->config, "validation.metric")->text;
}

// The trials of one penalty path. On each fold they share a model, so each starts from the weights
// of the stronger penalty before it.
typedef struct path {
  sfit_run_state *run;
  sfit_standing *standings;
  size_t count;
  sfit_training training;
  sfit_evaluation evaluation;
  sfit_buffer title;
} path;

static sfit_status add_criteria(path *self, const sfit_trial *trial, sfit_error *error) {
  const sfit_training *training = &self->training;
  json_t **metrics = &self->evaluation.metrics;
  const sfit_estimating asked = {.weight_type = sfit_config_errors(trial->config).weight_type};
  sfit_estimates estimates;
  SFIT_TRY(sfit_estimates_create(training->model, &training->data, &training->fitting,
                                 &training->fit, asked, self->run->warnings, &estimates, error));
  if (estimates.sampling) {
    sfit_estimates_free(&estimates);
    return SFIT_REFUSE(error, sfit_config_get(trial->config, "validation.metric")->place,
                       "%s does not hold for sampling weights; rank by log_loss with "
                       "validation.folds, or set data.weight_type: frequency if they are counts",
                       metric_of(trial));
  }
  *metrics = *metrics != NULL ? *metrics : json_object();
  sfit_criterion_put(metrics, training, &estimates, sfit_value_get(trial->config, "validation"));
  if (training->model->adjusted > 0) { // the criterion is then of other outputs than the data's
    sfit_json_put(metrics, "adjusted", sfit_json_count(training->model->adjusted));
  }
  sfit_estimates_free(&estimates);
  return sfit_team_allocated(self->run->team, *metrics != NULL, error);
}

// Under separation the scores depend on where the optimizer stopped, so they are withheld.
static sfit_status withhold_if_separated(path *self, bool *separated, sfit_error *error) {
  const sfit_training *training = &self->training;
  sfit_error cause = {""};
  const sfit_status status =
      sfit_estimates_exist(training->model, &training->data, &training->fitting, separated, &cause);
  if (!*separated) {
    return status == SFIT_OK ? SFIT_OK : SFIT_FAIL(error, status, "%s", cause.message);
  }
  sfit_warn(self->run->warnings, (sfit_place){0}, "%s has no score: %s",
            sfit_buffer_text(&self->title), cause.message);
  sfit_ranking_withhold(self->evaluation.metrics);
  return SFIT_OK;
}

static sfit_status fit_trial(path *self, const sfit_trial *trial, size_t fold, sfit_error *error) {
  sfit_run_state *run = self->run;
  sfit_buffer_clear(&self->title);
  sfit_trial_describe(trial, &self->title);
  if (fold != SFIT_NO_FOLD) {
    sfit_buffer_print(&self->title, "%sfold %zu of %zu", self->title.length > 0 ? ", " : "",
                      fold + 1, run->folds);
  }
  const char *title = sfit_buffer_text(&self->title);
  // A path that ends without a penalty gets its reference label and base levels there.
  const sfit_design design = sfit_config_design(trial->config);
  SFIT_TRY(sfit_references_choose(self->training.model, &design.references, &self->training.data,
                                  &run->corpus.vocabulary, run->team, error));
  SFIT_TRY(sfit_run_fit(run, trial, title, &self->training, error));
  SFIT_TRY(sfit_training_verdict(&self->training, title, run->warnings, error));
  const sfit_subset held_out = fold != SFIT_NO_FOLD ? sfit_split_held_out(&run->split, fold)
                                                    : (sfit_subset){.data = &run->corpus.dev.data};
  sfit_evaluation_free(&self->evaluation);
  if (held_out.data->total > 0) {
    SFIT_TRY(sfit_run_score(run, trial, self->training.model, held_out, &self->evaluation, error));
  }
  bool separated = false;
  SFIT_TRY(sfit_metric_is_criterion(metric_of(trial))
               ? add_criteria(self, trial, error)
               : withhold_if_separated(self, &separated, error));
  return sfit_run_finish_fit(run, &self->training, self->evaluation.metrics, separated, error);
}

static sfit_status fit_fold(path *self, size_t fold, sfit_error *error) {
  size_t t = 0;
  while (t < self->count && sfit_run_skip_fit(self->run)) {
    t++;
  }
  if (t < self->count) {
    SFIT_TRY(sfit_run_design(self->run, self->standings[0].trial, fold, &self->training, error));
    SFIT_TRY(t > 0 ? sfit_run_restore(self->run, &self->training, error) : SFIT_OK);
  }
  for (; t < self->count; t++) {
    SFIT_TRY(fit_trial(self, self->standings[t].trial, fold, error));
  }
  return SFIT_OK;
}

static sfit_status fit_path(path *self, size_t final_fits, sfit_error *error) {
  sfit_run_state *run = self->run;
  SFIT_TRY(sfit_run_read(run, self->standings[0].trial, error));
  run->folds = run->split.folds;
  const size_t folds = sfit_max(run->folds, 1);
  const size_t trials_left = run->sweep.count - (size_t)(self->standings - run->standings);
  for (size_t t = 0; t < self->count; t++) {
    self->standings[t].fits =
        (sfit_fold_fits){run->checkpoint.fits, run->next_fit + t, self->count, folds};
  }
  run->fit_count = run->next_fit + trials_left * folds + final_fits;
  for (size_t fold = 0; fold < folds; fold++) {
    SFIT_TRY(fit_fold(self, run->folds > 0 ? fold : SFIT_NO_FOLD, error));
  }
  return SFIT_OK;
}

// The training data is among what is scored, unless data.dev is.
static void warn_of_unlike_scores(const sfit_trial *trial, const sfit_warnings *warnings) {
  static const char *const keys[] = {"data.train",  "data.dev",  "data.label", "data.label_set",
                                     "data.chosen", "data.rank", "data.group", "data.weight"};
  const bool on_dev = !sfit_trial_has_folds(trial) && !sfit_metric_is_criterion(metric_of(trial));
  for (size_t k = 0; k < SFIT_COUNT_OF(keys); k++) {
    const bool scored = !on_dev || strcmp(keys[k], "data.train") != 0;
    if (scored && sfit_value_get(trial->choices, keys[k]) != NULL) {
      sfit_warn(warnings, (sfit_place){0},
                "the sweep changes %s, so its settings are scored on different data; read each "
                "row alone, and not the ranking",
                keys[k]);
    }
  }
}

static sfit_status rank(sfit_run_state *run, sfit_error *error) {
  const sfit_sweep *sweep = &run->sweep;
  warn_of_unlike_scores(sweep->trials, run->warnings);
  run->metric = sfit_ranking_metric(sweep, run->standings, run->warnings);
  sfit_ranking_sort(run->standings, sweep->count, run->metric);
  if (sweep->count > 1 && run->standings[0].separated) {
    return SFIT_FAIL(error, SFIT_FAILED,
                     "no setting can be ranked, as their fits have no finite optimum; set "
                     "objective.l2 above 0, or drop the features named above");
  }
  if (sweep->count > 1 && isinf(run->standings[0].cost)) {
    return SFIT_REFUSE(
        error, sfit_config_get(sweep->trials->config, "validation.metric")->place,
        "no setting has a %s to be ranked by; check that every fold, or data.dev, "
        "has known labels (for spans, in whole sequences), or rank by another metric",
        run->metric);
  }
  return SFIT_OK;
}

sfit_status sfit_run_validate(sfit_run_state *run, sfit_error *error) {
  const sfit_sweep *sweep = &run->sweep;
  const size_t final_fits = sfit_ranking_name_folders(run->standings, sweep->count);
  for (size_t first = 0; first < sweep->count;) {
    path self = {.run = run, .standings = &run->standings[first]};
    for (; first < sweep->count && sweep->trials[first].path == self.standings->trial->path;
         first++) {
      self.count++;
    }
    const sfit_status status = fit_path(&self, final_fits, error);
    sfit_training_free(&self.training);
    sfit_evaluation_free(&self.evaluation);
    sfit_buffer_free(&self.title);
    SFIT_TRY(status);
    SFIT_TRY(sfit_ranking_check(sweep, run->standings, first, error));
  }
  return rank(run, error);
}
