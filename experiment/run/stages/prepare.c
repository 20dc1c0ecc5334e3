// SPDX-License-Identifier: GPL-3.0-or-later
// All that comes before a fit: reading the data, checking it against the checkpoint, and the
// design.
#include "experiment/run/stages/stages.h"

#include "core/base/json.h"
#include "core/base/memory.h"
#include "core/base/number.h"
#include "experiment/config/paths.h"
#include "experiment/config/yaml.h"
#include "formats/templates/resources.h"

#include <inttypes.h>
#include <xxhash.h>

// Notes a file's hash the first time, and afterwards refuses another.
static sfit_status check_hash(sfit_run_state *run, const sfit_trial *trial, const char *key,
                              uint64_t hash, sfit_error *error) {
  const sfit_value *path = sfit_config_get(trial->config, key);
  if (path == NULL) {
    return SFIT_OK;
  }
  char name[128];
  char digits[17];
  sfit_format(name, sizeof name, "%s %zu", key, trial->reading);
  sfit_format(digits, sizeof digits, "%016" PRIx64, hash);
  json_t *hashes = run->checkpoint.hashes;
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
static sfit_status check_setting_hash(sfit_run_state *run, const sfit_trial *trial, const char *key,
                                      sfit_error *error) {
  const sfit_value *path = sfit_config_get(trial->config, key);
  if (path == NULL || !sfit_setting_is_path(key, path)) {
    return SFIT_OK;
  }
  sfit_buffer bytes = {0};
  sfit_status status = sfit_file_load(path->text, PTRDIFF_MAX, &bytes, error);
  if (status == SFIT_OK) {
    status = check_hash(run, trial, key, XXH3_64bits(bytes.bytes, bytes.length), error);
  }
  sfit_buffer_free(&bytes);
  return status;
}

static sfit_status check_resource_hashes(sfit_run_state *run, const sfit_trial *trial,
                                         sfit_error *error) {
  const sfit_resources *resources = sfit_schema_resources(run->sweep.schemas[trial->reading]);
  for (size_t i = 0; resources != NULL && i < resources->count; i++) {
    const sfit_resource *resource = &resources->items[i];
    char key[96];
    sfit_format(key, sizeof key, "features.%s.%s", sfit_resource_keys[resource->kind],
                resource->name);
    SFIT_TRY(check_hash(run, trial, key, resource->hash, error));
  }
  return SFIT_OK;
}

static sfit_status check_hashes(sfit_run_state *run, const sfit_trial *trial, sfit_error *error) {
  SFIT_TRY(check_hash(run, trial, "data.train", run->corpus.train.hash, error));
  SFIT_TRY(check_hash(run, trial, "data.dev", run->corpus.dev.hash, error));
  SFIT_TRY(check_setting_hash(run, trial, "features.templates", error));
  SFIT_TRY(check_resource_hashes(run, trial, error));
  SFIT_TRY(check_setting_hash(run, trial, "init", error));
  return check_setting_hash(run, trial, "data.label_set", error);
}

// Members with different settings would make different sums, and wait for ever.
static sfit_status agree_on_settings(sfit_run_state *run, sfit_error *error) {
  if (sfit_team_size(run->team) == 1) {
    return SFIT_OK;
  }
  sfit_buffer text = {0};
  sfit_json_print(run->checkpoint.hashes, JSON_COMPACT, &text);
  sfit_value *config = sfit_value_copy(run->sweep.config);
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
  SFIT_TRY(sfit_team_agree(run->team, status, error));
  return sfit_copies_agree(run->team, hash, "the experiment", error);
}

sfit_reading sfit_run_reading(const sfit_run_state *run, const sfit_trial *trial) {
  return (sfit_reading){.schema = run->sweep.schemas[trial->reading],
                        .threads = sfit_run_fitting(run, trial).threads,
                        .team = run->team,
                        .warnings = run->warnings};
}

// The test set is read after the fit, to spare memory. A wrong file should not wait that long.
static sfit_status try_test_file(const sfit_run_state *run, const sfit_trial *trial,
                                 sfit_error *error) {
  enum { TRIED_ITEMS = 1000 };
  sfit_reading reading = sfit_run_reading(run, trial);
  reading.files = sfit_value_get(sfit_value_get(trial->config, "data"), "test");
  if (reading.files == NULL) {
    return SFIT_OK;
  }
  sfit_data_file file = {.data.vocabulary = &run->corpus.vocabulary};
  sfit_status status = sfit_reader_open(&reading, &file.reader, error);
  if (status == SFIT_OK) {
    status = sfit_reader_read(file.reader, TRIED_ITEMS, &file.data, error);
  }
  sfit_data_file_free(&file);
  return status;
}

void sfit_run_drop_corpus(sfit_run_state *run) {
  sfit_split_free(&run->split);
  sfit_corpus_free(&run->corpus);
  run->reading = SIZE_MAX;
}

static sfit_status load_corpus(sfit_run_state *run, const sfit_trial *trial, sfit_error *error) {
  sfit_run_drop_corpus(run);
  SFIT_TRY(agree_on_settings(run, error));
  SFIT_TRY(sfit_corpus_read(trial->config, run->running.catalog, sfit_run_reading(run, trial),
                            &run->corpus, error));
  run->reading = trial->reading;
  SFIT_TRY(sfit_team_agree(run->team, check_hashes(run, trial, error), error));
  SFIT_TRY(agree_on_settings(run, error)); // now with the files that they name
  return sfit_team_agree(run->team, try_test_file(run, trial, error), error);
}

sfit_status sfit_run_read(sfit_run_state *run, const sfit_trial *trial, sfit_error *error) {
  SFIT_TRY(run->reading != trial->reading ? load_corpus(run, trial, error) : SFIT_OK);
  sfit_split_free(&run->split);
  return sfit_split_create(trial->config, &run->corpus.train.data, run->team, &run->split, error);
}

sfit_fit_settings sfit_run_fitting(const sfit_run_state *run, const sfit_trial *trial) {
  sfit_fit_settings fitting = sfit_config_fitting(trial->config);
  fitting.team = run->team;
  if (sfit_value_number(trial->config, "threads", 0) == 0 && run->running.threads > 0) {
    fitting.threads = run->running.threads;
  }
  return fitting;
}

sfit_evaluating sfit_run_evaluating(const sfit_run_state *run, const sfit_trial *trial) {
  const bool marginal = strcmp(sfit_value_text(trial->config, "decode", ""), "marginal") == 0;
  return (sfit_evaluating){.decode = marginal ? SFIT_DECODE_MARGINAL : SFIT_DECODE_JOINT,
                           .seed = (uint64_t)sfit_value_number(trial->config, "seed", 0),
                           .threads = sfit_run_fitting(run, trial).threads,
                           .team = run->team};
}

// Which metrics a model has shows in the evaluation of one example.
static sfit_status check_metric(const sfit_run_state *run, const sfit_trial *trial,
                                const sfit_training *training, sfit_error *error) {
  const sfit_value *metric = sfit_config_get(trial->config, "validation.metric");
  if (sfit_metric_is_criterion(metric->text) || strcmp(metric->text, "auto") == 0) {
    return SFIT_OK;
  }
  sfit_dataset first = training->data;
  first.count = sfit_min(first.count, 1);
  const sfit_evaluating how = sfit_run_evaluating(run, trial);
  sfit_evaluation evaluation = {0};
  sfit_status status = sfit_evaluate(training->model, &first, &how, &evaluation, error);
  if (status == SFIT_OK && json_object_get(evaluation.metrics, metric->text) == NULL) {
    status =
        SFIT_REFUSE(error, metric->place,
                    "this data has no %s; rank by log_loss, accuracy or exact_match", metric->text);
  }
  sfit_evaluation_free(&evaluation);
  return status;
}

sfit_status sfit_run_design(sfit_run_state *run, const sfit_trial *trial, size_t fold,
                            sfit_training *training, sfit_error *error) {
  const sfit_design context = {.schema = run->sweep.schemas[trial->reading],
                               .catalog = run->running.catalog,
                               .team = run->team,
                               .warnings = run->warnings};
  sfit_training_free(training);
  SFIT_TRY(sfit_config_training(trial->config, context, sfit_split_training(&run->split, fold),
                                training, error));
  training->fitting = sfit_run_fitting(run, trial);
  SFIT_TRY(sfit_estimates_check(training->model, &training->data, &training->fitting,
                                sfit_config_errors(trial->config), error));
  return run->validates ? check_metric(run, trial, training, error) : SFIT_OK;
}

sfit_status sfit_run_score(const sfit_run_state *run, const sfit_trial *trial,
                           const sfit_model *model, sfit_subset examples,
                           sfit_evaluation *evaluation, sfit_error *error) {
  const sfit_evaluating how = sfit_run_evaluating(run, trial);
  sfit_dataset data = {0};
  sfit_status status = sfit_team_agree(
      run->team, sfit_dataset_translate(examples, &model->vocabulary, how.threads, &data, error),
      error);
  if (status == SFIT_OK) {
    status = sfit_evaluate(model, &data, &how, evaluation, error);
  }
  sfit_dataset_free(&data);
  return status;
}
