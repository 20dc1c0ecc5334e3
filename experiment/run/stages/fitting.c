// SPDX-License-Identifier: GPL-3.0-or-later
// One fit of a run: its progress, its checkpoints, and what an interrupt leaves behind.
#include "experiment/run/stages/session.h"

#include "core/base/number.h"
#include "model/predict/json.h"

#include <stdio.h>

// Finished fits are saved as they come, as long as that takes under a tenth of the time.
enum { WORK_PER_SAVE = 10 };

typedef struct watcher {
  sfit_session *session;
  const sfit_model *model;
  double interval;
  bool begun;
} watcher;

// The clock that counts is that of the member who writes.
static sfit_wish observe(void *context, const sfit_progress *progress) {
  watcher *self = context;
  self->begun = true;
  const sfit_session *session = self->session;
  const sfit_running *running = &session->running;
  enum { INTERRUPT, CHECKPOINT, WISHES };
  double wishes[WISHES] = {running->observe != NULL && running->observe(running->context, progress),
                           sfit_folder_writes(&session->folder) &&
                               sfit_session_clock() - session->saved_at >= self->interval};
  sfit_team_sum(running->team, wishes, WISHES);
  if (wishes[INTERRUPT] > 0) {
    return SFIT_WISH_INTERRUPT;
  }
  return wishes[CHECKPOINT] > 0 ? SFIT_WISH_CHECKPOINT : SFIT_WISH_CONTINUE;
}

static sfit_status save_state(void *context, const sfit_buffer *state, sfit_error *error) {
  const watcher *self = context;
  sfit_session *session = self->session;
  sfit_checkpoint *checkpoint = &session->checkpoint;
  sfit_buffer weights = {0};
  sfit_buffer_add_words(&weights, self->model->weights, self->model->layout.weight_count,
                        sizeof(double));
  checkpoint->state = (sfit_cursor){.bytes = state->bytes, .left = state->length};
  checkpoint->weights = (sfit_cursor){.bytes = weights.bytes, .left = weights.length};
  const sfit_status status =
      weights.failed ? SFIT_OUT_OF_MEMORY(error) : sfit_session_save(session, error);
  checkpoint->state = (sfit_cursor){0};
  sfit_buffer_free(&weights);
  return sfit_session_agree(session, status, error);
}

// Whoever forgot --resume must not lose the run by it.
static void spare_older_checkpoint(sfit_session *session) {
  sfit_checkpoint older = {0};
  sfit_buffer path = {0};
  sfit_buffer_add_text(&path, sfit_folder_file(&session->folder, SFIT_CHECKPOINT_NAME));
  const bool valuable =
      sfit_file_load(sfit_buffer_text(&path), PTRDIFF_MAX, &older.bytes, NULL) == SFIT_OK &&
      sfit_checkpoint_parse(&older, path.bytes, NULL) == SFIT_OK &&
      (older.state.bytes != NULL || older.kept.length > 0);
  if (valuable &&
      rename(path.bytes, sfit_folder_file(&session->folder, SFIT_OLDER_CHECKPOINT_NAME)) == 0) {
    sfit_warn(session->running.warnings, (sfit_place){.file = session->folder.path.bytes},
              "an unfinished run was here, and this one starts afresh; to go on with that one "
              "instead, stop, move " SFIT_OLDER_CHECKPOINT_NAME " to " SFIT_CHECKPOINT_NAME
              " and use --resume");
  }
  sfit_checkpoint_free(&older);
  sfit_buffer_free(&path);
}

// The first checkpoint has no weights. It tries the disk, and says what run this is.
static sfit_status save_first(sfit_session *session, sfit_error *error) {
  if (session->on_disk) {
    return SFIT_OK;
  }
  session->on_disk = true;
  if (sfit_folder_writes(&session->folder)) {
    spare_older_checkpoint(session);
  }
  return sfit_session_agree(session, sfit_session_save(session, error), error);
}

static sfit_status publish_so_far(sfit_session *session, const sfit_candidate *candidate,
                                  sfit_error *error) {
  json_t *results = sfit_results_create(session, candidate);
  const sfit_outcome outcome = {.model = candidate->model, .fit = &candidate->fit};
  sfit_folder_unstage(&session->folder);
  sfit_status status = sfit_session_made(session, results, error);
  if (status == SFIT_OK) {
    status = sfit_session_stage(session, candidate, &outcome, NULL, "", results, error);
  }
  json_decref(results);
  SFIT_TRY(status);
  return sfit_folder_publish(&session->folder, error);
}

// Whoever stops a run before its first step has changed their mind, and keeps an older run's files.
static sfit_status end_interrupted(sfit_session *session, const sfit_candidate *candidate,
                                   const char *title, sfit_error *error) {
  const size_t iteration = candidate->fit.last.iteration;
  double keeps_older = session->next_fit == 0 && iteration == 0 &&
                       sfit_folder_writes(&session->folder) &&
                       sfit_folder_holds(&session->folder, SFIT_RESULTS_NAME);
  sfit_team_sum(session->running.team, &keeps_older, 1);
  SFIT_TRY(keeps_older > 0 ? SFIT_OK : publish_so_far(session, candidate, error));
  char fit[256] = "";
  if (session->fit_count > 1) {
    sfit_format(fit, sizeof fit, " in fit %zu of %zu (%.150s)", session->next_fit + 1,
                session->fit_count, title);
  }
  const char *folder = session->folder.path.bytes;
  return SFIT_FAIL(
      error, SFIT_INTERRUPTED,
      "interrupted%s at iteration %zu, with %s in %s; go on with `sfit run --resume %s`", fit,
      iteration, keeps_older > 0 ? "the older model still" : "the model so far", folder, folder);
}

static sfit_status fit_model(watcher *self, sfit_candidate *candidate, sfit_cursor state,
                             sfit_error *error) {
  sfit_fitting fitting = candidate->fitting;
  fitting.context = self;
  fitting.observe = observe;
  fitting.checkpoint = save_state;
  fitting.resume = state;
  free(candidate->fit.trace.rows);
  return sfit_model_fit(candidate->model, &candidate->train, &fitting, &candidate->fit, error);
}

// An optimizer refuses the state of another version before it takes a step.
static sfit_status fit_from_checkpoint(watcher *self, sfit_candidate *candidate,
                                       sfit_error *error) {
  const sfit_cursor state = self->session->checkpoint.state;
  sfit_cursor weights = self->session->checkpoint.weights;
  const size_t count = candidate->model->layout.weight_count;
  const sfit_status status = fit_model(self, candidate, state, error);
  if (status != SFIT_INVALID || state.bytes == NULL || self->begun ||
      weights.left != count * sizeof(double)) {
    return status;
  }
  sfit_warn(self->session->running.warnings, (sfit_place){.file = self->session->folder.path.bytes},
            "the optimizer's state is of another version, so the fit goes on from the saved "
            "weights alone");
  sfit_cursor_words(&weights, candidate->model->weights, count, sizeof(double));
  return fit_model(self, candidate, (sfit_cursor){0}, error);
}

sfit_status sfit_session_fit(sfit_session *session, sfit_candidate *candidate, const char *title,
                             sfit_error *error) {
  const sfit_running *running = &session->running;
  SFIT_TRY(save_first(session, error));
  if (running->begin != NULL) {
    running->begin(running->context, &(sfit_stage){.number = session->next_fit + 1,
                                                   .count = session->fit_count,
                                                   .title = title,
                                                   .model = candidate->model,
                                                   .train = &candidate->train});
  }
  candidate->fitting = sfit_session_fitting(session, candidate->trial);
  watcher self = {.session = session,
                  .model = candidate->model,
                  .interval =
                      sfit_value_number(candidate->fitting.optimizer, "checkpoint_seconds", 60)};
  const sfit_status status = fit_from_checkpoint(&self, candidate, error);
  session->checkpoint.state = (sfit_cursor){0};
  sfit_buffer_free(&session->checkpoint.bytes);
  SFIT_TRY(sfit_session_agree(session, status, error));
  return candidate->fit.last.stop == SFIT_STOP_INTERRUPTED
             ? end_interrupted(session, candidate, title, error)
             : SFIT_OK;
}

json_t *sfit_session_record(const sfit_session *session, size_t number) {
  return json_array_get(json_object_get(session->checkpoint.notes, "fits"), number);
}

sfit_status sfit_session_finish_fit(sfit_session *session, sfit_candidate *candidate,
                                    json_t *record, bool alone, sfit_error *error) {
  sfit_checkpoint *checkpoint = &session->checkpoint;
  sfit_json_put(&record, "parameters",
                sfit_json_count((double)candidate->model->layout.weight_count));
  sfit_json_put(&record, "fit", sfit_fit_json(&candidate->fit));
  const bool added = json_array_append_new(json_object_get(checkpoint->notes, "fits"), record) == 0;
  SFIT_TRY(sfit_session_made(session, added ? record : NULL, error));
  candidate->record = record;
  sfit_status status = SFIT_OK;
  if (sfit_folder_writes(&session->folder)) {
    if (alone) {
      sfit_buffer_clear(&checkpoint->kept);
    }
    sfit_checkpoint_keep(checkpoint, session->next_fit, candidate->model, &candidate->fit);
    session->unsaved = true;
    // After the last fit the files are about to be written, so only a long one is saved first.
    const bool last = session->next_fit + 1 == session->fit_count;
    const double least =
        last ? sfit_value_number(candidate->fitting.optimizer, "checkpoint_seconds", 60)
             : WORK_PER_SAVE * session->save_seconds;
    if (sfit_session_clock() - (last ? session->began : session->saved_at) >= least) {
      status = sfit_session_save(session, error);
    }
  }
  session->next_fit++;
  return sfit_session_agree(session, status, error);
}

sfit_status sfit_session_restore(const sfit_session *session, size_t number,
                                 sfit_candidate *candidate, sfit_error *error) {
  const sfit_status status = sfit_checkpoint_restore(&session->checkpoint, number, candidate->model,
                                                     &candidate->fit, error);
  candidate->record = sfit_session_record(session, number);
  candidate->fit.last.stop_words =
      json_string_value(json_object_get(json_object_get(candidate->record, "fit"), "stop"));
  return sfit_session_agree(session, status, error);
}
