// SPDX-License-Identifier: GPL-3.0-or-later
#include "experiment/run/run.h"

#include "core/kernels/kernels.h"
#include "experiment/run/stages/session.h"
#include "model/predict/json.h"

#include <unistd.h>

static sfit_status begin_afresh(sfit_session *session, sfit_error *error) {
  sfit_checkpoint *checkpoint = &session->checkpoint;
  checkpoint->notes =
      json_pack("{s:s, s:{}, s:[]}", "kernel", sfit_kernels_active()->name, "hashes", "fits");
  return sfit_session_made(session, checkpoint->notes, error);
}

static sfit_status take_up(sfit_session *session, const sfit_value *typed, sfit_error *error) {
  sfit_checkpoint *checkpoint = &session->checkpoint;
  const sfit_warnings *warnings = session->running.warnings;
  const sfit_place folder = {.file = session->folder.path.bytes};
  const char *path = sfit_folder_file(&session->folder, SFIT_CHECKPOINT_NAME);
  // The member that writes is the one who is sure to see the file.
  double present = sfit_folder_writes(&session->folder) && access(path, F_OK) == 0;
  SFIT_TRY(sfit_session_agree(
      session, present > 0 ? sfit_file_load(path, PTRDIFF_MAX, &checkpoint->bytes, error) : SFIT_OK,
      error));
  sfit_team_sum(session->running.team, &present, 1);
  if (present == 0) {
    sfit_warn(warnings, folder, "holds no checkpoint, so the run starts from its beginning");
    return begin_afresh(session, error);
  }
  SFIT_TRY(sfit_team_join(session->running.team, &checkpoint->bytes, error));
  SFIT_TRY(sfit_session_agree(session, sfit_checkpoint_parse(checkpoint, path, error), error));
  SFIT_TRY(sfit_session_agree(
      session, sfit_checkpoint_compare(checkpoint, path, typed, session->sweep.config, error),
      error));
  const char *kernel = json_string_value(json_object_get(checkpoint->notes, "kernel"));
  if (strcmp(kernel, sfit_kernels_active()->name) != 0) {
    sfit_warn(warnings, folder,
              "was begun with the %s kernel, so the last bits may differ from an unbroken run's",
              kernel);
  }
  session->on_disk = true;
  return SFIT_OK;
}

static sfit_status confirm_finished(sfit_session *session, sfit_error *error) {
  for (size_t t = 0; t < session->sweep.count; t++) {
    SFIT_TRY(sfit_session_read(session, &session->sweep.trials[t], error));
  }
  sfit_warn(session->running.warnings, (sfit_place){.file = session->folder.path.bytes},
            "this run has finished, so there is nothing to resume");
  session->results = json_load_file(sfit_folder_file(&session->folder, SFIT_RESULTS_NAME), 0, NULL);
  return SFIT_OK;
}

static sfit_status run(sfit_session *session, const sfit_value *config, sfit_error *error) {
  const sfit_running *running = &session->running;
  const sfit_sweep *sweep = &session->sweep;
  bool validates = false;
  SFIT_TRY(sfit_session_agree(
      session, sfit_sweep_create(config, running->catalog, &session->sweep, error), error));
  SFIT_TRY(sfit_validation_plan(sweep, &validates, error));
  const char *output = sfit_value_text(sweep->config, "output", NULL);
  if (running->resume && output == NULL) {
    return SFIT_FAIL(error, SFIT_INVALID, "there is no folder to resume; set 'output' to one");
  }
  SFIT_TRY(sfit_folder_open(&session->folder, output, sfit_value_text(sweep->config, "name", ""),
                            running->team, error));
  SFIT_TRY(running->resume ? take_up(session, config, error) : begin_afresh(session, error));
  if (json_is_true(json_object_get(session->checkpoint.notes, "finished"))) {
    return confirm_finished(session, error);
  }
  sfit_buffer *experiment = &session->checkpoint.experiment;
  sfit_buffer_clear(experiment);
  SFIT_TRY(sfit_session_agree(
      session, sfit_experiment_print(session, sweep->config, "", experiment, error), error));
  SFIT_TRY(validates ? sfit_session_validate(session, error) : SFIT_OK);
  return sfit_session_conclude(session, error);
}

// A fault after a fit, such as a bad line in the test file, must not cost the fit.
static void save_finished_fits(sfit_session *session) {
  sfit_folder_unstage(&session->folder);
  if (session->unsaved) {
    sfit_session_save(session, NULL);
  }
}

sfit_status sfit_run(const sfit_value *config, const sfit_running *running, json_t **results,
                     sfit_error *error) {
  sfit_catalog catalog = {0};
  sfit_session session = {.running = *running, .began = sfit_session_clock(), .reading = SIZE_MAX};
  session.saved_at = session.began;
  if (running->catalog == NULL) {
    session.running.catalog = &catalog;
  }
  const sfit_status status = run(&session, config, error);
  save_finished_fits(&session);
  if (results != NULL) {
    *results = status == SFIT_OK ? json_incref(session.results) : NULL;
  }
  json_decref(session.results);
  json_decref(session.table);
  json_decref(session.validation);
  free(session.ranking);
  sfit_checkpoint_free(&session.checkpoint);
  sfit_corpus_free(&session.corpus);
  sfit_folder_close(&session.folder);
  sfit_sweep_free(&session.sweep);
  sfit_catalog_free(&catalog);
  return status;
}

sfit_status sfit_run_check(const sfit_value *config, sfit_catalog *catalog, sfit_error *error) {
  sfit_sweep sweep = {0};
  bool validates = false;
  sfit_status status = sfit_sweep_create(config, catalog, &sweep, error);
  if (status == SFIT_OK) {
    status = sfit_validation_plan(&sweep, &validates, error);
  }
  sfit_sweep_free(&sweep);
  return status;
}

static sfit_status read_stored(const char *folder, sfit_checkpoint *checkpoint, sfit_buffer *path,
                               sfit_value **config, sfit_error *error) {
  const size_t length = strlen(folder);
  sfit_buffer_print(path, "%s%s" SFIT_CHECKPOINT_NAME, folder,
                    length > 0 && folder[length - 1] == '/' ? "" : "/");
  SFIT_TRY(sfit_buffer_status(path, error));
  if (access(path->bytes, F_OK) != 0) {
    return SFIT_REFUSE(error, (sfit_place){.file = folder},
                       "holds no checkpoint; check the name, or give the experiment file too, to "
                       "start from its beginning");
  }
  SFIT_TRY(sfit_file_load(path->bytes, PTRDIFF_MAX, &checkpoint->bytes, error));
  SFIT_TRY(sfit_checkpoint_parse(checkpoint, path->bytes, error));
  SFIT_TRY(sfit_config_parse(sfit_buffer_text(&checkpoint->experiment),
                             checkpoint->experiment.length, path->bytes, config, error));
  return sfit_value_put_text(*config, "output", folder, error);
}

sfit_status sfit_run_stored_config(const char *folder, sfit_value **config, sfit_error *error) {
  sfit_checkpoint checkpoint = {0};
  sfit_buffer path = {0};
  *config = NULL;
  const sfit_status status = read_stored(folder, &checkpoint, &path, config, error);
  sfit_checkpoint_free(&checkpoint);
  sfit_buffer_free(&path);
  return status;
}
