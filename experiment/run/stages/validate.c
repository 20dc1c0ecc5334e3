// SPDX-License-Identifier: GPL-3.0-or-later
// Fits every trial on every fold, scores it on what was held out, and ranks the trials.
#include "experiment/run/stages/session.h"

#include "core/base/memory.h"
#include "experiment/run/ranking.h"
#include "model/predict/json.h"

static const char *metric_of(const sfit_trial *trial) {
  return sfit_config_get(trial->config, "validation.metric")->text;
}

static bool has_folds(const sfit_trial *trial) {
  return sfit_config_get(trial->config, "validation.folds") != NULL ||
         sfit_config_get(trial->config, "data.fold") != NULL;
}

static sfit_status plan_trial(const sfit_trial *trial, bool swept, sfit_error *error) {
  const sfit_value *metric = sfit_config_get(trial->config, "validation.metric");
  const sfit_fitting fitting = sfit_config_fitting(trial->config);
  if (!sfit_metric_is_criterion(metric->text)) {
    if (swept && !has_folds(trial) && sfit_config_get(trial->config, "data.dev") == NULL) {
      return SFIT_REFUSE(error, trial->choices->items[0]->key_place,
                         "the sweep has no held-out data to pick its winner by, and the test set "
                         "never does; set validation.folds, data.dev, or validation.metric: bic");
    }
    return SFIT_OK;
  }
  if (has_folds(trial)) {
    return SFIT_REFUSE(
        error, metric->place,
        "%s is computed on all the training data; drop the folds, or rank by log_loss",
        metric->text);
  }
  if (fitting.penalty.l1 > 0 || fitting.penalty.l2 > 0 || fitting.loss != SFIT_LOSS_LIKELIHOOD) {
    return SFIT_REFUSE(error, metric->place,
                       "%s needs a likelihood without a penalty; set objective.l2: 0, or rank by "
                       "log_loss with validation.folds",
                       metric->text);
  }
  return SFIT_OK;
}

sfit_status sfit_validation_plan(const sfit_sweep *sweep, bool *needed, sfit_error *error) {
  const bool swept = sweep->trials[0].choices->count > 0;
  *needed = swept || has_folds(&sweep->trials[0]);
  for (size_t t = 0; t < sweep->count; t++) {
    SFIT_TRY(plan_trial(&sweep->trials[t], swept, error));
  }
  return SFIT_OK;
}

// The trials of one penalty path. On each fold they share a model, so each starts from the weights
// of the stronger penalty before it.
typedef struct path {
  sfit_session *session;
  const sfit_trial *trials;
  size_t count;
  sfit_split split;
  sfit_candidate candidate;
  sfit_buffer title;
} path;

static sfit_status add_criteria(const path *self, json_t **metrics, sfit_error *error) {
  const sfit_candidate *candidate = &self->candidate;
  sfit_estimates estimates = {0};
  SFIT_TRY(sfit_estimates_create(candidate->model, &candidate->train, &candidate->fitting,
                                 &candidate->fit, SFIT_ERRORS_NONE, self->session->running.warnings,
                                 &estimates, error));
  sfit_json_put(metrics, "aic", json_incref(json_object_get(estimates.criteria, "aic")));
  sfit_json_put(metrics, "bic", json_incref(json_object_get(estimates.criteria, "bic")));
  sfit_estimates_free(&estimates);
  return sfit_session_made(self->session, *metrics, error);
}

static sfit_status measure(path *self, size_t fold, json_t **metrics, sfit_error *error) {
  const sfit_session *session = self->session;
  const sfit_trial *trial = self->candidate.trial;
  if (fold != SFIT_NO_FOLD) {
    SFIT_TRY(sfit_session_score(session, &self->candidate, sfit_split_held_out(&self->split, fold),
                                metrics, error));
  } else if (session->corpus.dev.data.total > 0) {
    const sfit_subset dev = {.data = &session->corpus.dev.data};
    SFIT_TRY(sfit_session_score(session, &self->candidate, dev, metrics, error));
  } else {
    *metrics = json_object();
  }
  if (sfit_metric_is_criterion(metric_of(trial))) {
    return add_criteria(self, metrics, error);
  }
  // Without log_loss the ranking falls back on a metric that every model has.
  if (json_object_get(*metrics, metric_of(trial)) == NULL &&
      strcmp(metric_of(trial), "log_loss") != 0) {
    return SFIT_REFUSE(error, sfit_config_get(trial->config, "validation.metric")->place,
                       "this data has no %s; rank by log_loss, accuracy or exact_match",
                       metric_of(trial));
  }
  return SFIT_OK;
}

// Under separation the scores depend on where the optimizer stopped, so they are withheld.
static sfit_status withhold_if_separated(const path *self, json_t **record, sfit_error *error) {
  const sfit_candidate *candidate = &self->candidate;
  bool separated = false;
  sfit_error cause = {""};
  const sfit_status status = sfit_estimates_exist(candidate->model, &candidate->train,
                                                  &candidate->fitting, &separated, &cause);
  if (!separated) {
    return status == SFIT_OK ? SFIT_OK : SFIT_FAIL(error, status, "%s", cause.message);
  }
  sfit_warn(self->session->running.warnings, (sfit_place){0}, "%s has no score: %s",
            sfit_buffer_text(&self->title), cause.message);
  sfit_ranking_withhold(record);
  return SFIT_OK;
}

static sfit_status fit_trial(path *self, size_t fold, sfit_error *error) {
  sfit_session *session = self->session;
  sfit_candidate *candidate = &self->candidate;
  sfit_buffer_clear(&self->title);
  sfit_trial_describe(candidate->trial, &self->title);
  if (fold != SFIT_NO_FOLD) {
    sfit_buffer_print(&self->title, "%sfold %zu of %zu", self->title.length > 0 ? ", " : "",
                      fold + 1, self->split.folds);
  }
  const char *title = sfit_buffer_text(&self->title);
  SFIT_TRY(sfit_session_fit(session, candidate, title, error));
  if (candidate->fit.last.stop != SFIT_STOP_CONVERGED) {
    sfit_warn(session->running.warnings, (sfit_place){0}, "%s: %s", title,
              candidate->fit.last.stop_words);
  }
  json_t *metrics = NULL;
  sfit_status status = measure(self, fold, &metrics, error);
  json_t *record = json_object();
  sfit_json_put(&record, "metrics", metrics);
  if (status == SFIT_OK && !sfit_metric_is_criterion(metric_of(candidate->trial))) {
    status = withhold_if_separated(self, &record, error);
  }
  if (status != SFIT_OK) {
    json_decref(record);
    return status;
  }
  return sfit_session_finish_fit(session, candidate, record, true, error);
}

static sfit_status fit_fold(path *self, size_t fold, sfit_error *error) {
  sfit_session *session = self->session;
  size_t t = 0;
  for (; t < self->count && sfit_session_record(session, session->next_fit) != NULL; t++) {
    session->next_fit++;
  }
  if (t == self->count) {
    return SFIT_OK;
  }
  sfit_candidate_free(&self->candidate);
  self->candidate.trial = &self->trials[0];
  SFIT_TRY(sfit_session_design(session, sfit_split_training(&self->split, fold), &self->candidate,
                               error));
  SFIT_TRY(sfit_estimates_check(self->candidate.model, &self->candidate.train,
                                &self->candidate.fitting,
                                sfit_config_errors(self->trials[0].config), error));
  if (t > 0) {
    SFIT_TRY(sfit_session_restore(session, session->next_fit - 1, &self->candidate, error));
  }
  for (; t < self->count; t++) {
    self->candidate.trial = &self->trials[t];
    SFIT_TRY(fit_trial(self, fold, error));
  }
  return SFIT_OK;
}

static sfit_status fit_path(path *self, size_t conclusions, sfit_error *error) {
  sfit_session *session = self->session;
  SFIT_TRY(sfit_session_read(session, self->trials, error));
  SFIT_TRY(sfit_split_create(self->trials[0].config, &session->corpus.train.data,
                             session->running.team, &self->split, error));
  const size_t folds = sfit_max(self->split.folds, 1);
  const size_t trials_left = session->sweep.count - (size_t)(self->trials - session->sweep.trials);
  const size_t first_fit = session->next_fit;
  session->fit_count = first_fit + trials_left * folds + conclusions;
  for (size_t fold = 0; fold < folds; fold++) {
    SFIT_TRY(fit_fold(self, self->split.folds > 0 ? fold : SFIT_NO_FOLD, error));
  }
  for (size_t t = 0; t < self->count; t++) {
    json_t *records = json_array();
    for (size_t fold = 0; fold < folds; fold++) {
      const size_t number = first_fit + fold * self->count + t;
      sfit_json_append(&records, json_incref(sfit_session_record(session, number)));
    }
    sfit_json_append(&session->table,
                     sfit_ranking_entry(sfit_settings_json(self->trials[t].choices), records));
  }
  sfit_json_put(&session->validation, "folds",
                self->split.folds > 0 ? sfit_json_count((double)folds) : json_null());
  return sfit_session_made(session, session->validation != NULL ? session->table : NULL, error);
}

// The training data is among what is scored, unless data.dev is.
static void warn_of_unlike_scores(const sfit_trial *trial, const sfit_warnings *warnings) {
  static const char *const keys[] = {"data.train",  "data.dev",   "data.label", "data.label_set",
                                     "data.chosen", "data.group", "data.weight"};
  const bool on_dev = !has_folds(trial) && !sfit_metric_is_criterion(metric_of(trial));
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

static sfit_status rank(sfit_session *session, sfit_error *error) {
  const sfit_sweep *sweep = &session->sweep;
  const sfit_task_type *task = sfit_schema_task(sweep->schemas[0]);
  warn_of_unlike_scores(sweep->trials, session->running.warnings);
  const char *metric = sfit_ranking_metric(session->table, metric_of(sweep->trials), task,
                                           session->running.warnings);
  sfit_json_put(&session->validation, "metric", sfit_json_text(metric));
  session->ranking = sfit_allocate(sweep->count, sizeof *session->ranking);
  const bool ranked = session->validation != NULL && session->ranking != NULL &&
                      sfit_ranking_sort(&session->table, metric, session->ranking);
  SFIT_TRY(sfit_session_made(session, ranked ? session : NULL, error));
  if (sweep->count > 1 && sfit_ranking_is_separated(json_array_get(session->table, 0))) {
    return SFIT_FAIL(error, SFIT_FAILED,
                     "no setting can be ranked, as their fits have no finite optimum; set "
                     "objective.l2 above 0, or drop the features named above");
  }
  const json_t *best = json_object_get(json_array_get(session->table, 0), "metrics");
  if (sweep->count > 1 &&
      !json_is_number(json_object_get(json_object_get(best, "validation"), metric))) {
    return SFIT_REFUSE(
        error, sfit_config_get(sweep->trials->config, "validation.metric")->place,
        "no setting has a %s to be ranked by; check that every fold, or data.dev, "
        "has known labels (for spans, in whole sequences), or rank by another metric",
        metric);
  }
  return SFIT_OK;
}

sfit_status sfit_session_validate(sfit_session *session, sfit_error *error) {
  const sfit_sweep *sweep = &session->sweep;
  const size_t conclusions = sfit_conclusion_count(sweep);
  session->table = json_array();
  session->validation = json_object();
  for (size_t first = 0; first < sweep->count;) {
    path self = {.session = session, .trials = &sweep->trials[first]};
    for (; first < sweep->count && sweep->trials[first].path == self.trials->path; first++) {
      self.count++;
    }
    const sfit_status status = fit_path(&self, conclusions, error);
    sfit_candidate_free(&self.candidate);
    sfit_split_free(&self.split);
    sfit_buffer_free(&self.title);
    SFIT_TRY(status);
  }
  return rank(session, error);
}
