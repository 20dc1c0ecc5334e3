// SPDX-License-Identifier: GPL-3.0-or-later
// One fit of a run: its progress, its checkpoints, and what an interrupt leaves behind.
#include "experiment/run/stages/stages.h"

#include "core/base/json.h"
#include "core/base/number.h"

// Finished fits are saved as they come, as long as that takes under a tenth of the time.
enum { WORK_PER_SAVE = 10 };

sfit_status sfit_run_save(sfit_run_state *run, sfit_error *error) {
  if (!run->folder.locked) {
    return SFIT_OK;
  }
  const double start = sfit_clock();
  sfit_file *file = NULL;
  SFIT_TRY(sfit_folder_check(&run->folder, SFIT_CHECKPOINT_NAME, error));
  SFIT_TRY(
      sfit_file_begin(sfit_folder_file(&run->folder, SFIT_CHECKPOINT_NAME).text, &file, error));
  sfit_status status = sfit_checkpoint_fill(&run->checkpoint, file, error);
  if (status == SFIT_OK) {
    status = sfit_file_publish(file, error);
  }
  sfit_file_free(file);
  run->saved_at = sfit_clock();
  run->save_seconds = run->saved_at - start;
  run->unsaved = run->unsaved && status != SFIT_OK;
  return status;
}

typedef struct watcher {
  sfit_run_state *run;
  const sfit_model *model;
  double interval;
  bool begun;
} watcher;

// The clock that counts is that of the member who writes.
static sfit_request observe(void *context, const sfit_progress *progress) {
  watcher *self = context;
  self->begun = true;
  const sfit_run_state *run = self->run;
  const sfit_running *running = &run->running;
  enum { INTERRUPT, CHECKPOINT, REQUESTS };
  double requests[REQUESTS] = {
      running->observe != NULL && running->observe(running->context, progress),
      run->folder.locked && sfit_clock() - run->saved_at >= self->interval};
  sfit_team_sum(running->team, requests, REQUESTS);
  if (requests[INTERRUPT] > 0) {
    return SFIT_REQUEST_INTERRUPT;
  }
  return requests[CHECKPOINT] > 0 ? SFIT_REQUEST_CHECKPOINT : SFIT_REQUEST_CONTINUE;
}

static sfit_status save_state(void *context, const sfit_buffer *state, sfit_error *error) {
  const watcher *self = context;
  sfit_run_state *run = self->run;
  sfit_checkpoint *checkpoint = &run->checkpoint;
  sfit_buffer weights = {0};
  sfit_buffer_add_words(&weights, self->model->weights, self->model->layout.weight_count,
                        sizeof(double));
  checkpoint->state = (sfit_cursor){.bytes = state->bytes, .left = state->length};
  checkpoint->weights = (sfit_cursor){.bytes = weights.bytes, .left = weights.length};
  const sfit_status status = weights.failed ? SFIT_OUT_OF_MEMORY(error) : sfit_run_save(run, error);
  checkpoint->state = (sfit_cursor){0};
  sfit_buffer_free(&weights);
  return sfit_team_agree(run->team, status, error);
}

// Starting without --resume by mistake must not lose an unfinished run.
static void spare_older_checkpoint(const sfit_run_state *run) {
  const sfit_path path = sfit_folder_file(&run->folder, SFIT_CHECKPOINT_NAME);
  sfit_checkpoint older = {0};
  const bool has_weights = sfit_file_load(path.text, PTRDIFF_MAX, &older.bytes, NULL) == SFIT_OK &&
                           sfit_checkpoint_parse(&older, path.text, NULL) == SFIT_OK &&
                           (older.state.bytes != NULL || older.kept.length > 0);
  if (has_weights && sfit_folder_check(&run->folder, SFIT_OLDER_CHECKPOINT_NAME, NULL) == SFIT_OK &&
      rename(path.text, sfit_folder_file(&run->folder, SFIT_OLDER_CHECKPOINT_NAME).text) == 0) {
    sfit_warn(run->warnings, (sfit_place){.file = run->folder.path.bytes},
              "an unfinished run was here, and this one starts afresh; to go on with that one "
              "instead, stop, move " SFIT_OLDER_CHECKPOINT_NAME " to " SFIT_CHECKPOINT_NAME
              " and use --resume");
  }
  sfit_checkpoint_free(&older);
}

// The first checkpoint has no weights. It tries the disk, and says what run this is.
static sfit_status save_first(sfit_run_state *run, sfit_error *error) {
  run->on_disk = true;
  if (run->folder.locked) {
    spare_older_checkpoint(run);
  }
  return sfit_team_agree(run->team, sfit_run_save(run, error), error);
}

// An interrupt before the first iteration keeps the previous run's files.
static sfit_status end_interrupted(sfit_run_state *run, const sfit_trial *trial, const char *title,
                                   const sfit_training *training, sfit_error *error) {
  const size_t iteration = training->fit.last.iteration;
  double keeps_older = run->next_fit == 0 && iteration == 0 && run->folder.locked &&
                       sfit_folder_holds(&run->folder, SFIT_RESULTS_NAME);
  sfit_team_sum(run->team, &keeps_older, 1);
  if (keeps_older == 0) {
    sfit_final so_far = {
        .standing = &(sfit_standing){.trial = trial}, .training = *training, .interrupted = true};
    sfit_folder_unstage(&run->folder);
    const sfit_status status = sfit_run_stage_files(run, &so_far, "", error);
    json_decref(so_far.results);
    SFIT_TRY(status);
    SFIT_TRY(sfit_run_publish(run, false, error));
  }
  char fit[256] = "";
  if (run->fit_count > 1) {
    sfit_format(fit, sizeof fit, " in fit %zu of %zu (%.150s)", run->next_fit + 1, run->fit_count,
                title);
  }
  const char *folder = run->folder.path.bytes;
  return SFIT_FAIL(
      error, SFIT_INTERRUPTED,
      "interrupted%s at iteration %zu, with %s in %s; go on with `sfit run --resume %s`", fit,
      iteration, keeps_older > 0 ? "the older model still" : "the model so far", folder, folder);
}

// An optimizer refuses the state of another version before it takes a step.
static sfit_status fit_from_checkpoint(watcher *self, sfit_training *training, sfit_error *error) {
  const sfit_run_state *run = self->run;
  sfit_cursor weights = run->checkpoint.weights;
  const size_t count = weights.left / sizeof(double);
  training->fitting.resume = run->checkpoint.state;
  const sfit_status status = sfit_training_fit(training, error);
  if (status != SFIT_INVALID || training->fitting.resume.bytes == NULL || self->begun ||
      !sfit_references_accept(training->model, count)) {
    return status;
  }
  sfit_warn(run->warnings, (sfit_place){.file = run->folder.path.bytes},
            "the optimizer's state is of another version, so the fit goes on from the saved "
            "weights alone");
  SFIT_TRY(sfit_team_agree(
      run->team, sfit_references_read_weights(training->model, &weights, count, error), error));
  training->fitting.resume = (sfit_cursor){0};
  return sfit_training_fit(training, error);
}

static double checkpoint_seconds(const sfit_training *training) {
  return sfit_value_number(training->fitting.optimizer, "checkpoint_seconds", 60);
}

sfit_status sfit_run_fit(sfit_run_state *run, const sfit_trial *trial, const char *title,
                         sfit_training *training, sfit_error *error) {
  SFIT_TRY(run->on_disk ? SFIT_OK : save_first(run, error));
  if (run->running.begin != NULL) {
    run->running.begin(run->running.context, run->next_fit + 1, run->fit_count, title);
  }
  const sfit_fit_settings plain = sfit_run_fitting(run, trial);
  training->fitting = plain;
  watcher self = {.run = run, .model = training->model, .interval = checkpoint_seconds(training)};
  training->fitting.context = &self;
  training->fitting.observe = observe;
  training->fitting.interrupted = run->running.interrupted;
  training->fitting.interrupt_context = run->running.context;
  training->fitting.checkpoint = save_state;
  const sfit_status status = fit_from_checkpoint(&self, training, error);
  training->fitting = plain;
  run->checkpoint.state = (sfit_cursor){0};
  sfit_buffer_free(&run->checkpoint.bytes);
  return status == SFIT_OK && training->fit.last.stop == SFIT_STOP_INTERRUPTED
             ? end_interrupted(run, trial, title, training, error)
             : status;
}

// After the last fit the files are about to be written, so only a long one is saved first.
static bool is_worth_saving(const sfit_run_state *run, const sfit_training *training) {
  return run->next_fit == run->fit_count
             ? sfit_clock() - run->began >= checkpoint_seconds(training)
             : sfit_clock() - run->saved_at >= WORK_PER_SAVE * run->save_seconds;
}

sfit_status sfit_run_finish_fit(sfit_run_state *run, const sfit_training *training, json_t *metrics,
                                bool separated, sfit_error *error) {
  sfit_checkpoint *checkpoint = &run->checkpoint;
  json_t *record =
      json_pack("{s:I, s:o, s:b}", "parameters", (json_int_t)training->model->layout.weight_count,
                "fit", sfit_fit_json(&training->fit), "separated", separated);
  if (metrics != NULL) {
    sfit_json_put(&record, "metrics", json_incref(metrics));
  }
  sfit_status status =
      json_array_append_new(checkpoint->fits, record) == 0 ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
  run->next_fit++;
  if (status == SFIT_OK && run->folder.locked) {
    if (metrics != NULL) { // only the next fit needs these weights, and none needs earlier ones
      sfit_buffer_clear(&checkpoint->kept);
    }
    sfit_checkpoint_keep(checkpoint, run->next_fit - 1, training->model, &training->fit);
    run->unsaved = true;
    status = is_worth_saving(run, training) ? sfit_run_save(run, error) : SFIT_OK;
  }
  return sfit_team_agree(run->team, status, error);
}

bool sfit_run_skip_fit(sfit_run_state *run) {
  const bool finished = run->next_fit < json_array_size(run->checkpoint.fits);
  run->next_fit += finished;
  return finished;
}

sfit_status sfit_run_restore(const sfit_run_state *run, sfit_training *training,
                             sfit_error *error) {
  const sfit_status status = sfit_checkpoint_restore(&run->checkpoint, run->next_fit - 1,
                                                     training->model, &training->fit, error);
  return sfit_team_agree(run->team, status, error);
}
