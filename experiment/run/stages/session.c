// SPDX-License-Identifier: GPL-3.0-or-later
// The data that a run holds, and the checkpoint that vouches for it.
#include "experiment/run/stages/session.h"

#include "core/base/number.h"
#include "experiment/config/paths.h"
#include "experiment/config/yaml.h"
#include "model/predict/json.h"

#include <inttypes.h>
#include <time.h>
#include <xxhash.h>

double sfit_session_clock(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

sfit_status sfit_session_save(sfit_session *session, sfit_error *error) {
  if (!sfit_folder_writes(&session->folder)) {
    return SFIT_OK;
  }
  const double start = sfit_session_clock();
  sfit_file *file = NULL;
  SFIT_TRY(sfit_file_begin(sfit_folder_file(&session->folder, SFIT_CHECKPOINT_NAME), &file, error));
  sfit_status status = sfit_checkpoint_fill(&session->checkpoint, file, error);
  if (status == SFIT_OK) {
    status = sfit_file_publish(file, error);
  }
  sfit_file_free(file);
  session->saved_at = sfit_session_clock();
  session->save_seconds = session->saved_at - start;
  session->unsaved = session->unsaved && status != SFIT_OK;
  return status;
}

// Notes a file's hash the first time, and afterwards refuses another.
static sfit_status vouch(sfit_session *session, const sfit_trial *trial, const char *key,
                         uint64_t hash, sfit_error *error) {
  const sfit_value *path = sfit_config_get(trial->config, key);
  if (path == NULL) {
    return SFIT_OK;
  }
  char name[64];
  char digits[17];
  sfit_format(name, sizeof name, "%s %zu", key, trial->reading);
  sfit_format(digits, sizeof digits, "%016" PRIx64, hash);
  json_t *hashes = json_object_get(session->checkpoint.notes, "hashes");
  const char *known = json_string_value(json_object_get(hashes, name));
  if (known != NULL && strcmp(known, digits) != 0) {
    return SFIT_REFUSE(error, (sfit_place){.file = path->text},
                       "%s has changed since the run began: its hash was %s and is now %s; put the "
                       "file back, or start again without --resume",
                       key, known, digits);
  }
  return json_object_set_new(hashes, name, json_string(digits)) == 0 ? SFIT_OK
                                                                     : SFIT_OUT_OF_MEMORY(error);
}

// For a setting that is either a small file or its contents.
static sfit_status vouch_for_setting(sfit_session *session, const sfit_trial *trial,
                                     const char *key, sfit_error *error) {
  const sfit_value *path = sfit_config_get(trial->config, key);
  if (path == NULL || !sfit_setting_is_path(key, path)) {
    return SFIT_OK;
  }
  sfit_buffer bytes = {0};
  sfit_status status = sfit_file_load(path->text, PTRDIFF_MAX, &bytes, error);
  if (status == SFIT_OK) {
    status = vouch(session, trial, key, XXH3_64bits(bytes.bytes, bytes.length), error);
  }
  sfit_buffer_free(&bytes);
  return status;
}

static sfit_status vouch_for_all(sfit_session *session, const sfit_trial *trial,
                                 sfit_error *error) {
  SFIT_TRY(vouch(session, trial, "data.train", session->corpus.train.hash, error));
  SFIT_TRY(vouch(session, trial, "data.dev", session->corpus.dev.hash, error));
  SFIT_TRY(vouch_for_setting(session, trial, "features.templates", error));
  // The run itself replaces a starting model that lies in its folder.
  if (!sfit_folder_owns(&session->folder, sfit_value_text(trial->config, "init", ""))) {
    SFIT_TRY(vouch_for_setting(session, trial, "init", error));
  }
  return vouch_for_setting(session, trial, "data.label_set", error);
}

// Members with different settings would make different sums, and wait for ever.
static sfit_status agree_on_settings(sfit_session *session, sfit_error *error) {
  if (sfit_team_size(session->running.team) == 1) {
    return SFIT_OK;
  }
  sfit_buffer text = {0};
  sfit_json_print(json_object_get(session->checkpoint.notes, "hashes"), JSON_COMPACT, &text);
  sfit_value *config = sfit_value_copy(session->sweep.config);
  sfit_status status =
      config != NULL ? sfit_paths_hide("", config, error) : SFIT_OUT_OF_MEMORY(error);
  if (status == SFIT_OK) {
    sfit_value_remove(config, "threads");
    sfit_value_remove(config, "name");
    status = sfit_yaml_print(config, &text, error);
  }
  const uint64_t hash = XXH3_64bits(text.bytes, text.length);
  sfit_value_free(config);
  sfit_buffer_free(&text);
  SFIT_TRY(sfit_session_agree(session, status, error));
  return sfit_copies_agree(session->running.team, hash, "the experiment", error);
}

sfit_reading sfit_session_reading(const sfit_session *session, const sfit_trial *trial) {
  return (sfit_reading){.schema = session->sweep.schemas[trial->reading],
                        .team = session->running.team,
                        .warnings = session->running.warnings};
}

// The test set is read after the fit, to spare memory. A wrong file should not wait that long.
static sfit_status try_test_file(const sfit_session *session, const sfit_trial *trial,
                                 sfit_error *error) {
  enum { TRIED_ITEMS = 1000 };
  sfit_reading reading = sfit_session_reading(session, trial);
  reading.path = sfit_value_text(sfit_value_get(trial->config, "data"), "test", NULL);
  if (reading.path == NULL) {
    return SFIT_OK;
  }
  sfit_data_file file = {.data.vocabulary = &session->corpus.vocabulary};
  sfit_status status = sfit_reader_open(&reading, &file.reader, error);
  if (status == SFIT_OK) {
    status = sfit_reader_read(file.reader, TRIED_ITEMS, &file.data, error);
  }
  sfit_data_file_free(&file);
  return status;
}

void sfit_session_drop_corpus(sfit_session *session) {
  sfit_corpus_free(&session->corpus);
  session->reading = SIZE_MAX;
}

sfit_status sfit_session_read(sfit_session *session, const sfit_trial *trial, sfit_error *error) {
  if (session->reading == trial->reading) {
    return SFIT_OK;
  }
  sfit_session_drop_corpus(session);
  SFIT_TRY(agree_on_settings(session, error));
  SFIT_TRY(sfit_corpus_read(trial->config, sfit_session_reading(session, trial), &session->corpus,
                            error));
  session->reading = trial->reading;
  SFIT_TRY(sfit_session_agree(session, vouch_for_all(session, trial, error), error));
  SFIT_TRY(agree_on_settings(session, error)); // now with the files that they name
  return sfit_session_agree(session, try_test_file(session, trial, error), error);
}

sfit_status sfit_session_design(const sfit_session *session, sfit_subset training,
                                sfit_candidate *candidate, sfit_error *error) {
  const sfit_design design = {.schema = session->sweep.schemas[candidate->trial->reading],
                              .catalog = session->running.catalog,
                              .team = session->running.team,
                              .warnings = session->running.warnings};
  candidate->fitting = sfit_session_fitting(session, candidate->trial);
  return sfit_corpus_design(candidate->trial->config, design, training, &candidate->model,
                            &candidate->train, error);
}

void sfit_candidate_free(sfit_candidate *candidate) {
  free(candidate->fit.trace.rows);
  sfit_dataset_free(&candidate->train);
  sfit_model_free(candidate->model);
  *candidate = (sfit_candidate){0};
}

sfit_fitting sfit_session_fitting(const sfit_session *session, const sfit_trial *trial) {
  sfit_fitting fitting = sfit_config_fitting(trial->config);
  fitting.team = session->running.team;
  if (sfit_value_number(trial->config, "threads", 0) == 0 && session->running.threads > 0) {
    fitting.threads = session->running.threads;
  }
  return fitting;
}

sfit_evaluating sfit_session_evaluating(const sfit_session *session, const sfit_trial *trial) {
  const bool marginal = strcmp(sfit_value_text(trial->config, "decode", ""), "marginal") == 0;
  return (sfit_evaluating){.decode = marginal ? SFIT_DECODE_MARGINAL : SFIT_DECODE_JOINT,
                           .seed = (uint64_t)sfit_value_number(trial->config, "seed", 0),
                           .threads = sfit_session_fitting(session, trial).threads,
                           .team = session->running.team};
}

sfit_status sfit_session_score(const sfit_session *session, const sfit_candidate *candidate,
                               sfit_subset examples, json_t **metrics, sfit_error *error) {
  const sfit_evaluating how = sfit_session_evaluating(session, candidate->trial);
  sfit_dataset data = {0};
  sfit_evaluation evaluation = {0};
  sfit_status status = sfit_session_agree(
      session, sfit_dataset_translate(examples, &candidate->model->vocabulary, &data, error),
      error);
  if (status == SFIT_OK) {
    status = sfit_evaluate(candidate->model, &data, &how, &evaluation, error);
  }
  *metrics = json_incref(evaluation.metrics);
  sfit_evaluation_free(&evaluation);
  sfit_dataset_free(&data);
  return status;
}
