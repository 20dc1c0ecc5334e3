// SPDX-License-Identifier: GPL-3.0-or-later
// Fits the chosen settings on all the training data, and finds out all that a run reports of them.
#include "experiment/run/stages/session.h"

#include "analysis/hygiene.h"
#include "core/base/memory.h"
#include "core/base/number.h"
#include "experiment/config/yaml.h"
#include "model/predict/json.h"

#include <ctype.h>
#include <unistd.h>

typedef struct conclusion {
  sfit_session *session;
  size_t rank;       // from 0, the winner
  const char *inner; // its own subfolder, or ""
  sfit_candidate candidate;
  sfit_split split;
  sfit_data_file test;
  bool tested;
  sfit_estimates estimates;
  sfit_evaluation on_train;
  sfit_evaluation on_test;
  json_t *results;
} conclusion;

// The swept value that says which structure a trial has; null if that is not swept.
static const sfit_value *structure_choice(const sfit_trial *trial) {
  const sfit_value *type = sfit_value_get(trial->choices, "structure.type");
  return type != NULL ? type : sfit_value_get(trial->choices, "structure");
}

// Whether no earlier trial, in `order` if there is one, has the same structure.
static bool leads_its_structure(const sfit_sweep *sweep, const size_t *order, size_t place) {
  const sfit_value *mine = structure_choice(&sweep->trials[order != NULL ? order[place] : place]);
  for (size_t p = place; p-- > 0;) {
    if (sfit_yaml_equal(mine, structure_choice(&sweep->trials[order != NULL ? order[p] : p]))) {
      return false;
    }
  }
  return true;
}

size_t sfit_conclusion_count(const sfit_sweep *sweep) {
  size_t count = 0;
  for (size_t t = 0; t < sweep->count; t++) {
    count += leads_its_structure(sweep, NULL, t);
  }
  return count;
}

static const char *data_path(const conclusion *self, const char *role) {
  return sfit_value_text(sfit_value_get(self->candidate.trial->config, "data"), role, NULL);
}

static sfit_status fit(conclusion *self, sfit_error *error) {
  sfit_session *session = self->session;
  sfit_candidate *candidate = &self->candidate;
  const size_t number = session->next_fit;
  if (sfit_session_record(session, number) != NULL) {
    session->next_fit++;
    return sfit_session_restore(session, number, candidate, error);
  }
  sfit_buffer title = {0};
  if (session->table != NULL) {
    sfit_trial_describe(candidate->trial, &title);
    sfit_buffer_print(&title, "%sall the training data", title.length > 0 ? ", " : "");
  }
  const sfit_status status = sfit_session_fit(session, candidate, sfit_buffer_text(&title), error);
  sfit_buffer_free(&title);
  SFIT_TRY(status);
  return sfit_session_finish_fit(session, candidate, json_object(), false, error);
}

static sfit_status read_test(conclusion *self, sfit_error *error) {
  const sfit_session *session = self->session;
  const sfit_vocabulary *vocabulary = &self->candidate.model->vocabulary;
  sfit_reading reading = sfit_session_reading(session, self->candidate.trial);
  reading.path = data_path(self, "test");
  reading.keep_text = sfit_team_size(reading.team) == 1;
  SFIT_TRY(sfit_data_file_read(&reading, vocabulary, &self->test, error));
  return sfit_session_agree(session, sfit_dataset_standardize(&self->test.data, error), error);
}

static sfit_status evaluate(conclusion *self, sfit_error *error) {
  const sfit_session *session = self->session;
  const sfit_candidate *candidate = &self->candidate;
  sfit_evaluating how = sfit_session_evaluating(session, candidate->trial);
  how.detailed = !self->tested;
  how.warnings = self->rank == 0 ? session->running.warnings : NULL;
  SFIT_TRY(sfit_evaluate(candidate->model, &candidate->train, &how, &self->on_train, error));
  sfit_results_put(&self->results, "metrics", "train", json_incref(self->on_train.metrics));

  json_t *entry = json_array_get(session->table, self->rank);
  json_t *metrics = json_incref(json_object_get(json_object_get(entry, "metrics"), "validation"));
  const sfit_data_file *dev = &session->corpus.dev;
  if (dev->data.total > 0) {
    sfit_results_add_data(session, &self->results, "dev", &dev->data, data_path(self, "dev"),
                          dev->hash);
    json_t *on_dev = NULL;
    const sfit_status status =
        sfit_session_score(session, candidate, (sfit_subset){.data = &dev->data}, &on_dev, error);
    const bool extra = metrics != NULL; // the folds or the sweep have given "validation"
    if (!extra || self->split.folds > 0) {
      sfit_results_put(&self->results, "metrics", extra ? "dev" : "validation",
                       json_incref(on_dev));
    }
    json_decref(on_dev);
    if (status != SFIT_OK) {
      json_decref(metrics);
      return status;
    }
  }
  if (metrics != NULL) {
    sfit_results_put(&self->results, "metrics", "validation", metrics);
  }
  return SFIT_OK;
}

static sfit_status evaluate_test(conclusion *self, sfit_error *error) {
  const sfit_session *session = self->session;
  const sfit_candidate *candidate = &self->candidate;
  const char *path = data_path(self, "test");
  SFIT_TRY(path != NULL ? read_test(self, error) : SFIT_OK);
  SFIT_TRY(sfit_warn_of_overlap(&candidate->train, &self->test.data, session->running.team,
                                session->running.warnings, error));
  sfit_evaluating how = sfit_session_evaluating(session, candidate->trial);
  how.detailed = true;
  how.warnings = self->rank == 0 ? session->running.warnings : NULL;
  SFIT_TRY(sfit_evaluate(candidate->model, &self->test.data, &how, &self->on_test, error));
  sfit_results_add_data(session, &self->results, "test", &self->test.data,
                        path != NULL ? path : data_path(self, "train"), self->test.hash);
  sfit_results_put(&self->results, "metrics", "test", json_incref(self->on_test.metrics));
  json_t *entry = json_incref(json_array_get(session->table, self->rank));
  if (entry == NULL) {
    return SFIT_OK;
  }
  sfit_results_put(&entry, "metrics", "test", json_incref(self->on_test.metrics));
  const sfit_status status = sfit_session_made(session, entry, error);
  json_decref(entry);
  return status;
}

static sfit_status study(conclusion *self, sfit_error *error) {
  sfit_session *session = self->session;
  sfit_candidate *candidate = &self->candidate;
  const sfit_value *config = candidate->trial->config;
  const sfit_errors_kind errors = sfit_config_errors(config);
  SFIT_TRY(sfit_session_read(session, candidate->trial, error));
  const uint64_t hash = session->corpus.train.hash;
  SFIT_TRY(sfit_split_create(config, &session->corpus.train.data, session->running.team,
                             &self->split, error));
  SFIT_TRY(sfit_session_design(session, sfit_split_training(&self->split, SFIT_NO_FOLD), candidate,
                               error));
  SFIT_TRY(sfit_estimates_check(candidate->model, &candidate->train, &candidate->fitting, errors,
                                error));
  self->tested = self->split.has_test || data_path(self, "test") != NULL;
  if (self->split.has_test) {
    const sfit_status status =
        sfit_dataset_translate(sfit_split_held_out(&self->split, SFIT_NO_FOLD),
                               &candidate->model->vocabulary, &self->test.data, error);
    SFIT_TRY(sfit_session_agree(session, status, error));
    self->test.data.total = session->corpus.train.data.total;
    self->test.hash = hash;
  }
  // The last fit has the memory to itself, unless the examples of data.dev need their vocabulary.
  if (self->rank == 0 && session->corpus.dev.data.total == 0) {
    sfit_session_drop_corpus(session);
  }
  SFIT_TRY(fit(self, error));
  SFIT_TRY(sfit_estimates_create(candidate->model, &candidate->train, &candidate->fitting,
                                 &candidate->fit, errors, session->running.warnings,
                                 &self->estimates, error));
  self->results = sfit_results_create(session, candidate);
  const char *key = NULL;
  json_t *criterion = NULL;
  json_object_foreach(self->estimates.criteria, key, criterion) {
    sfit_results_put(&self->results, "fit", key, json_incref(criterion));
  }
  sfit_json_put(&self->results, "standard_errors", json_string(sfit_errors_name(errors)));
  sfit_results_add_data(session, &self->results, "train", &candidate->train,
                        data_path(self, "train"), hash);
  SFIT_TRY(evaluate(self, error));
  SFIT_TRY(self->tested ? evaluate_test(self, error) : SFIT_OK);
  return sfit_session_made(session, self->results, error);
}

// The finished checkpoint has no weights. It lets --resume tell that nothing is left to do.
static sfit_status publish(sfit_session *session, sfit_error *error) {
  sfit_checkpoint finished = {.experiment = session->checkpoint.experiment, .notes = json_object()};
  // json_copy would drop an entry in silence if memory ran out.
  if (json_object_update(finished.notes, session->checkpoint.notes) != 0) {
    json_decref(finished.notes);
    finished.notes = NULL;
  }
  sfit_json_put(&finished.notes, "fits", json_array());
  sfit_json_put(&finished.notes, "finished", json_true());
  const sfit_status status = sfit_folder_stage(&session->folder, "", SFIT_CHECKPOINT_NAME,
                                               sfit_checkpoint_fill, &finished, error);
  json_decref(finished.notes);
  SFIT_TRY(status);
  SFIT_TRY(sfit_folder_publish(&session->folder, error));
  session->unsaved = false;
  if (sfit_folder_writes(&session->folder)) {
    unlink(sfit_folder_file(&session->folder, SFIT_OLDER_CHECKPOINT_NAME));
  }
  return SFIT_OK;
}

// A run with 0 iterations asks about its starting weights, and has stopped as it was told to.
static sfit_status judge(const conclusion *self, sfit_error *error) {
  const sfit_progress *last = &self->candidate.fit.last;
  if (last->stop == SFIT_STOP_STALLED && self->rank == 0) {
    return SFIT_FAIL(
        error, SFIT_FAILED,
        "%s, at iteration %zu with gradient norm %.3g; try features.standardize: true, "
        "a larger objective.l2 or another optimizer",
        last->stop_words, last->iteration, last->gradient_norm);
  }
  if (last->stop != SFIT_STOP_CONVERGED && last->iteration > 0) {
    sfit_warn(self->session->running.warnings, (sfit_place){0}, "%s%s%s, with gradient norm %.3g%s",
              self->inner, self->inner[0] != '\0' ? ": " : "", last->stop_words,
              last->gradient_norm,
              last->stop == SFIT_STOP_STALLED ? "" : "; raise optimizer.max_iterations");
  }
  return SFIT_OK;
}

static sfit_status deliver(conclusion *self, sfit_error *error) {
  sfit_session *session = self->session;
  const sfit_running *running = &session->running;
  const sfit_candidate *candidate = &self->candidate;
  const sfit_data_file *test = self->tested ? &self->test : NULL;
  const sfit_outcome outcome = {.name = sfit_value_text(candidate->trial->config, "name", ""),
                                .results = self->results,
                                .model = candidate->model,
                                .fitting = &candidate->fitting,
                                .fit = &candidate->fit,
                                .estimates = &self->estimates,
                                .train = &candidate->train,
                                .shown = self->tested ? &self->test.data : &candidate->train,
                                .evaluation = self->tested ? &self->on_test : &self->on_train,
                                .reader = self->test.reader};
  if (self->inner[0] != '\0') {
    SFIT_TRY(
        sfit_session_stage(session, candidate, &outcome, test, self->inner, self->results, error));
  }
  if (self->rank > 0) {
    return judge(self, error);
  }
  if (session->table != NULL) {
    const bool added = json_object_set(self->results, "validation", session->validation) == 0 &&
                       json_object_set(self->results, "sweep", session->table) == 0;
    SFIT_TRY(sfit_session_made(session, added ? self : NULL, error));
  }
  SFIT_TRY(sfit_session_stage(session, candidate, &outcome, test, "", self->results, error));
  SFIT_TRY(publish(session, error));
  session->results = json_incref(self->results);
  if (running->present != NULL) {
    const char *folder = session->folder.path.bytes;
    SFIT_TRY(sfit_session_agree(
        session, running->present(running->context, &outcome, folder, error), error));
  }
  return judge(self, error);
}

static sfit_status conclude_one(sfit_session *session, size_t rank, sfit_error *error) {
  const json_t *folder = json_object_get(json_array_get(session->table, rank), "folder");
  char inner[128] = "";
  if (folder != NULL) {
    sfit_format(inner, sizeof inner, "%s/", json_string_value(folder));
  }
  conclusion self = {.session = session, .rank = rank, .inner = inner};
  self.candidate.trial =
      &session->sweep.trials[session->ranking != NULL ? session->ranking[rank] : 0];
  sfit_status status = study(&self, error);
  if (status == SFIT_OK) {
    status = deliver(&self, error);
  }
  json_decref(self.results);
  sfit_evaluation_free(&self.on_train);
  sfit_evaluation_free(&self.on_test);
  sfit_estimates_free(&self.estimates);
  sfit_data_file_free(&self.test);
  sfit_split_free(&self.split);
  sfit_candidate_free(&self.candidate);
  return status;
}

// Each structure's best gets the structure's name, and a number if a better one has taken that.
static bool name_folders(sfit_session *session, sfit_names *taken) {
  for (size_t rank = 0; rank < session->sweep.count; rank++) {
    if (!leads_its_structure(&session->sweep, session->ranking, rank)) {
      continue;
    }
    const sfit_value *config = session->sweep.trials[session->ranking[rank]].config;
    const char *type = sfit_config_get(config, "structure.type")->text;
    char name[96];
    sfit_format(name, sizeof name, "%.64s", type);
    const size_t length = strlen(name);
    for (size_t i = 0; i < length; i++) {
      name[i] = isascii(name[i]) && isalnum((unsigned char)name[i]) ? name[i] : '_';
    }
    for (size_t number = 2; sfit_names_find(taken, name, strlen(name)) != SFIT_NO_ID; number++) {
      sfit_format(name + length, sizeof name - length, "-%zu", number);
    }
    if (sfit_names_add(taken, name, strlen(name)) == SFIT_NO_ID ||
        json_object_set_new(json_array_get(session->table, rank), "folder", json_string(name)) !=
            0) {
      return false;
    }
  }
  return true;
}

sfit_status sfit_session_conclude(sfit_session *session, sfit_error *error) {
  session->fit_count = session->next_fit + sfit_conclusion_count(&session->sweep);
  if (structure_choice(session->sweep.trials) != NULL) {
    sfit_names taken = {0};
    const bool named = name_folders(session, &taken);
    sfit_names_free(&taken);
    SFIT_TRY(sfit_session_made(session, named ? session : NULL, error));
  }
  for (size_t rank = session->sweep.count; rank-- > 0;) {
    if (rank == 0 || json_object_get(json_array_get(session->table, rank), "folder") != NULL) {
      SFIT_TRY(conclude_one(session, rank, error));
    }
  }
  return SFIT_OK;
}
