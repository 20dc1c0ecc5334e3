// SPDX-License-Identifier: GPL-3.0-or-later
// Fits a chosen setting on all the training data, and works out all that a run reports of it.
#include "experiment/run/stages/stages.h"

#include "analysis/data_warnings.h"

// Takes from the corpus what the fit will need of it.
static sfit_status prepare(sfit_run_state *run, sfit_final *final, sfit_error *error) {
  const sfit_trial *trial = final->standing->trial;
  SFIT_TRY(sfit_run_read(run, trial, error));
  SFIT_TRY(sfit_run_design(run, trial, SFIT_NO_FOLD, &final->training, error));
  final->train_hash = run->corpus.train.hash;
  final->train_counts = run->corpus.train.counts;
  final->tested = run->split.has_test || sfit_config_get(trial->config, "data.test") != NULL;
  if (!run->split.has_test) {
    return SFIT_OK;
  }
  const sfit_status status = sfit_dataset_translate(
      sfit_split_held_out(&run->split, SFIT_NO_FOLD), &final->training.model->vocabulary,
      final->training.fitting.threads, &final->test.data, error);
  final->test.data.total = run->corpus.train.data.total;
  final->test.hash = final->train_hash;
  return sfit_team_agree(run->team, status, error);
}

static sfit_status fit(sfit_run_state *run, sfit_final *final, sfit_error *error) {
  if (sfit_run_skip_fit(run)) {
    return sfit_run_restore(run, &final->training, error);
  }
  sfit_buffer title = {0};
  if (run->validates) {
    sfit_trial_describe(final->standing->trial, &title);
    sfit_buffer_print(&title, "%sall the training data", title.length > 0 ? ", " : "");
  }
  const sfit_status status =
      sfit_run_fit(run, final->standing->trial, sfit_buffer_text(&title), &final->training, error);
  sfit_buffer_free(&title);
  SFIT_TRY(status);
  return sfit_run_finish_fit(run, &final->training, NULL, false, error);
}

static sfit_status evaluate(const sfit_run_state *run, sfit_final *final, sfit_error *error) {
  const sfit_trial *trial = final->standing->trial;
  const sfit_model *model = final->training.model;
  sfit_evaluating how = sfit_run_evaluating(run, trial);
  how.detailed = !final->tested;
  how.warnings = final->standing == run->standings ? run->warnings : NULL;
  SFIT_TRY(sfit_evaluate(model, &final->training.data, &how, &final->on_train, error));
  // A sweep without folds has scored data.dev already.
  if (run->corpus.dev.data.total > 0 && (!run->validates || run->folds > 0)) {
    const sfit_subset dev = {.data = &run->corpus.dev.data};
    SFIT_TRY(sfit_run_score(run, trial, model, dev, &final->on_dev, error));
  }
  if (!final->tested) {
    return SFIT_OK;
  }
  sfit_reading reading = sfit_run_reading(run, trial);
  reading.files = sfit_value_get(sfit_value_get(trial->config, "data"), "test");
  reading.keep_text = sfit_team_size(run->team) == 1;
  if (reading.files != NULL) {
    SFIT_TRY(sfit_data_file_read(&reading, &model->vocabulary, &final->test, error));
  }
  SFIT_TRY(sfit_warn_of_overlap(&final->training.data, &final->test.data, how.threads, run->team,
                                run->warnings, error));
  how.detailed = true;
  SFIT_TRY(sfit_evaluate(model, &final->test.data, &how, &final->on_test, error));
  final->standing->test = json_incref(final->on_test.metrics);
  return SFIT_OK;
}

sfit_status sfit_run_fit_final(sfit_run_state *run, size_t rank, sfit_final *final,
                               sfit_error *error) {
  const sfit_training *training = &final->training;
  final->standing = &run->standings[rank];
  SFIT_TRY(prepare(run, final, error));
  // The last fit has the memory to itself, unless the examples of data.dev need their vocabulary.
  if (rank == 0 && run->corpus.dev.data.total == 0) {
    sfit_run_drop_corpus(run);
  }
  SFIT_TRY(fit(run, final, error));
  SFIT_TRY(sfit_estimates_create(training->model, &training->data, &training->fitting,
                                 &training->fit, sfit_config_errors(final->standing->trial->config),
                                 run->warnings, &final->estimates, error));
  SFIT_TRY(sfit_team_agree(run->team, sfit_model_prepare(training->model, error), error));
  return evaluate(run, final, error);
}

void sfit_final_free(sfit_final *final) {
  json_decref(final->results);
  sfit_evaluation_free(&final->on_train);
  sfit_evaluation_free(&final->on_dev);
  sfit_evaluation_free(&final->on_test);
  sfit_estimates_free(&final->estimates);
  sfit_data_file_free(&final->test);
  sfit_training_free(&final->training);
  *final = (sfit_final){0};
}

sfit_outcome sfit_final_outcome(const sfit_final *final) {
  const sfit_training *training = &final->training;
  return (sfit_outcome){.name = sfit_value_text(final->standing->trial->config, "name", ""),
                        .results = final->results,
                        .model = training->model,
                        .fitting = &training->fitting,
                        .fit = &training->fit,
                        .estimates = &final->estimates,
                        .train = &training->data,
                        .shown = final->tested ? &final->test.data : &training->data,
                        .evaluation = final->tested ? &final->on_test : &final->on_train,
                        .reader = final->test.reader};
}
