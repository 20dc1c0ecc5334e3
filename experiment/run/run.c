// SPDX-License-Identifier: GPL-3.0-or-later
#include "experiment/run/run.h"

#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/kernels/kernels.h"
#include "experiment/run/stages/stages.h"
#include "experiment/run/start.h"

#include <unistd.h>

static sfit_run_state begin_state(const sfit_running *running) {
  sfit_run_state run = {.running = *running,
                        .team = running->team,
                        .warnings = running->warnings,
                        .began = sfit_clock(),
                        .reading = SIZE_MAX};
  run.saved_at = run.began;
  return run;
}

static void free_state(sfit_run_state *run) {
  for (size_t s = 0; run->standings != NULL && s < run->sweep.count; s++) {
    json_decref(run->standings[s].test);
  }
  free(run->standings);
  sfit_checkpoint_free(&run->checkpoint);
  sfit_run_drop_corpus(run);
  sfit_folder_close(&run->folder);
  sfit_sweep_free(&run->sweep);
}

// Resolves every setting, and starts a checkpoint in memory. On one member.
static sfit_status resolve(sfit_run_state *run, const sfit_value *config, sfit_error *error) {
  sfit_checkpoint *checkpoint = &run->checkpoint;
  sfit_format(checkpoint->kernel, sizeof checkpoint->kernel, "%s", sfit_kernels_active()->name);
  checkpoint->hashes = json_object();
  checkpoint->fits = json_array();
  SFIT_TRY(sfit_sweep_create(config, run->running.catalog, &run->sweep, error));
  run->standings = sfit_allocate(run->sweep.count, sizeof *run->standings);
  const bool made =
      run->standings != NULL && checkpoint->hashes != NULL && checkpoint->fits != NULL;
  return made ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

static sfit_status plan(sfit_run_state *run, const sfit_value *config, sfit_error *error) {
  SFIT_TRY(sfit_team_agree(run->team, resolve(run, config, error), error));
  const sfit_trial *trials = run->sweep.trials;
  run->validates = trials->choices->count > 0 || sfit_trial_has_folds(trials);
  for (size_t t = 0; t < run->sweep.count; t++) {
    SFIT_TRY(sfit_trial_check_ranking(&trials[t], error));
    run->standings[t].trial = &trials[t];
  }
  run->fit_count = sfit_ranking_name_folders(run->standings, run->sweep.count);
  return SFIT_OK;
}

static sfit_status open_folder(sfit_run_state *run, sfit_error *error) {
  const char *output = sfit_value_text(run->sweep.config, "output", NULL);
  const char *name = sfit_value_text(run->sweep.config, "name", "");
  if (run->running.resume && output == NULL) {
    return SFIT_FAIL(error, SFIT_INVALID, "there is no folder to resume; set 'output' to one");
  }
  const sfit_status status = sfit_team_rank(run->team) == 0
                                 ? sfit_folder_open(&run->folder, output, name, error)
                                 : SFIT_OK;
  SFIT_TRY(sfit_team_agree(run->team, status, error));
  return sfit_team_join(run->team, &run->folder.path, error);
}

// The member that writes is the one that is sure to see the file.
static sfit_status load_checkpoint(sfit_run_state *run, const sfit_value *typed,
                                   sfit_error *error) {
  sfit_checkpoint *checkpoint = &run->checkpoint;
  const sfit_place folder = {.file = run->folder.path.bytes};
  const sfit_path path = sfit_folder_file(&run->folder, SFIT_CHECKPOINT_NAME);
  double present = run->folder.locked && access(path.text, F_OK) == 0;
  sfit_status status =
      present > 0 ? sfit_file_load(path.text, PTRDIFF_MAX, &checkpoint->bytes, error) : SFIT_OK;
  SFIT_TRY(sfit_team_agree(run->team, status, error));
  sfit_team_sum(run->team, &present, 1);
  run->on_disk = present > 0;
  if (!run->on_disk) {
    sfit_warn(run->warnings, folder, "holds no checkpoint, so the run starts from its beginning");
    return SFIT_OK;
  }
  SFIT_TRY(sfit_team_join(run->team, &checkpoint->bytes, error));
  status = sfit_checkpoint_parse(checkpoint, path.text, error);
  if (status == SFIT_OK) {
    status = sfit_checkpoint_compare(checkpoint, path.text, typed, run->sweep.config, error);
  }
  SFIT_TRY(sfit_team_agree(run->team, status, error));
  if (strcmp(checkpoint->kernel, sfit_kernels_active()->name) != 0) {
    sfit_warn(run->warnings, folder,
              "was begun with the %s kernel, so the last bits may differ from an unbroken run's",
              checkpoint->kernel);
  }
  return SFIT_OK;
}

static sfit_status confirm_finished(sfit_run_state *run, json_t **results, sfit_error *error) {
  for (size_t t = 0; t < run->sweep.count; t++) {
    SFIT_TRY(sfit_run_read(run, &run->sweep.trials[t], error));
  }
  sfit_warn(run->warnings, (sfit_place){.file = run->folder.path.bytes},
            "this run has finished, so there is nothing to resume");
  *results = json_load_file(sfit_folder_file(&run->folder, SFIT_RESULTS_NAME).text, 0, NULL);
  return SFIT_OK;
}

// A config that is resumed has the stored settings, and may be the stored one itself.
static sfit_status claim_files(sfit_run_state *run, const sfit_value *config, sfit_error *error) {
  if (!run->folder.locked) {
    return SFIT_OK;
  }
  SFIT_TRY(sfit_run_check_folder(run, run->on_disk ? NULL : config->place.file, error));
  SFIT_TRY(sfit_folder_adopt(&run->folder, error));
  sfit_buffer_clear(&run->checkpoint.experiment);
  return sfit_run_print_config(run, run->sweep.config, "", &run->checkpoint.experiment, error);
}

// Fits each structure's best and stages its subfolder, from the worst up. The winner comes last in
// any case, and stays in `final`.
static sfit_status fit_best(sfit_run_state *run, sfit_final *final, sfit_error *error) {
  for (size_t rank = run->sweep.count; rank-- > 0;) {
    const char *subfolder = run->standings[rank].folder;
    if (rank > 0 && subfolder[0] == '\0') {
      continue;
    }
    sfit_final_free(final);
    SFIT_TRY(sfit_run_fit_final(run, rank, final, error));
    SFIT_TRY(subfolder[0] != '\0' ? sfit_run_stage_files(run, final, subfolder, error) : SFIT_OK);
    SFIT_TRY(rank > 0 ? sfit_training_verdict(&final->training, subfolder, run->warnings, error)
                      : SFIT_OK);
  }
  return SFIT_OK;
}

static sfit_status present(const sfit_run_state *run, const sfit_final *winner, sfit_error *error) {
  const sfit_running *running = &run->running;
  const sfit_outcome outcome = sfit_final_outcome(winner);
  const sfit_status status =
      running->present != NULL
          ? running->present(running->context, &outcome, run->folder.path.bytes, error)
          : SFIT_OK;
  return sfit_team_agree(run->team, status, error);
}

static sfit_status run_stages(sfit_run_state *run, const sfit_value *config, sfit_final *winner,
                              sfit_error *error) {
  SFIT_TRY(plan(run, config, error));
  SFIT_TRY(open_folder(run, error));
  SFIT_TRY(run->running.resume ? load_checkpoint(run, config, error) : SFIT_OK);
  if (run->checkpoint.finished) {
    return confirm_finished(run, &winner->results, error);
  }
  SFIT_TRY(sfit_team_agree(run->team, claim_files(run, config, error), error));
  SFIT_TRY(run->validates ? sfit_run_validate(run, error) : SFIT_OK);
  SFIT_TRY(fit_best(run, winner, error));
  SFIT_TRY(sfit_run_stage_files(run, winner, "", error));
  SFIT_TRY(sfit_run_publish(run, true, error));
  SFIT_TRY(present(run, winner, error));
  return sfit_training_verdict(&winner->training, NULL, run->warnings, error);
}

sfit_status sfit_run(const sfit_value *config, const sfit_running *running, json_t **results,
                     sfit_error *error) {
  sfit_catalog catalog = {0};
  sfit_run_state run = begin_state(running);
  run.running.catalog = running->catalog != NULL ? running->catalog : &catalog;
  sfit_final winner = {0};
  const sfit_status status = run_stages(&run, config, &winner, error);
  // A fault after a fit, such as a bad line in the test file, must not cost the fit.
  sfit_folder_unstage(&run.folder);
  if (run.unsaved) {
    sfit_run_save(&run, NULL);
  }
  if (results != NULL) {
    *results = status == SFIT_OK ? json_incref(winner.results) : NULL;
  }
  sfit_final_free(&winner);
  free_state(&run);
  sfit_catalog_free(&catalog);
  return status;
}

// ---- The same stages, as far as they go without a fit ----

// Keeps the model of the setting that the user listed first. `all` prepares every other one too.
static sfit_status prepare_trials(sfit_run_state *run, bool all, sfit_training *training,
                                  sfit_start *start, sfit_error *error) {
  const sfit_trial *trials = run->sweep.trials;
  for (size_t t = 0; t < run->sweep.count; t++) {
    const bool begins_path = t == 0 || trials[t].path != trials[t - 1].path;
    if (trials[t].position == 0 || (all && begins_path)) {
      SFIT_TRY(sfit_run_read(run, &trials[t], error));
      SFIT_TRY(sfit_run_design(run, &trials[t], SFIT_NO_FOLD, training, error));
    }
    if (trials[t].position == 0) {
      *start = (sfit_start){trials[t].config, training->model, training->data, training->fitting,
                            run->sweep.count};
      *training = (sfit_training){0};
    }
  }
  return SFIT_OK;
}

static sfit_status look_at_folder(sfit_run_state *run, const sfit_value *config,
                                  sfit_error *error) {
  const char *output = sfit_value_text(run->sweep.config, "output", NULL);
  if (output == NULL || sfit_team_rank(run->team) != 0) {
    return SFIT_OK;
  }
  SFIT_TRY(sfit_folder_look(&run->folder, output, error));
  return sfit_run_check_folder(run, config->place.file, error);
}

static sfit_status create_start(const sfit_value *config, const sfit_running *running, bool all,
                                sfit_start *start, sfit_error *error) {
  sfit_run_state run = begin_state(running);
  sfit_training training = {0};
  *start = (sfit_start){0};
  sfit_status status = all ? plan(&run, config, error)
                           : sfit_team_agree(run.team, resolve(&run, config, error), error);
  if (status == SFIT_OK) {
    status = sfit_team_agree(run.team, all ? look_at_folder(&run, config, error) : SFIT_OK, error);
  }
  if (status == SFIT_OK) {
    status = prepare_trials(&run, all, &training, start, error);
  }
  for (size_t t = 0; t < run.sweep.count; t++) {
    if (run.sweep.trials[t].config == start->config) {
      run.sweep.trials[t].config = NULL;
    }
  }
  if (status != SFIT_OK) {
    sfit_start_free(start);
  }
  sfit_training_free(&training);
  free_state(&run);
  return status;
}

sfit_status sfit_run_check(const sfit_value *config, const sfit_running *running, sfit_start *start,
                           sfit_error *error) {
  return create_start(config, running, true, start, error);
}

sfit_status sfit_start_create(const sfit_value *config, sfit_catalog *catalog,
                              const sfit_team *team, const sfit_warnings *warnings,
                              sfit_start *start, sfit_error *error) {
  const sfit_running running = {.catalog = catalog, .team = team, .warnings = warnings};
  return create_start(config, &running, false, start, error);
}

void sfit_start_free(sfit_start *start) {
  sfit_dataset_free(&start->train);
  sfit_model_free(start->model);
  sfit_value_free(start->config);
  *start = (sfit_start){0};
}

static sfit_status read_stored(const char *folder, sfit_checkpoint *checkpoint, sfit_value **config,
                               sfit_error *error) {
  const sfit_path path = sfit_path_in(folder, SFIT_CHECKPOINT_NAME);
  if (access(path.text, F_OK) != 0) {
    return SFIT_REFUSE(error, (sfit_place){.file = folder},
                       "holds no checkpoint; check the name, or give the experiment file too, to "
                       "start from its beginning");
  }
  SFIT_TRY(sfit_file_load(path.text, PTRDIFF_MAX, &checkpoint->bytes, error));
  SFIT_TRY(sfit_checkpoint_parse(checkpoint, path.text, error));
  SFIT_TRY(sfit_config_parse(sfit_buffer_text(&checkpoint->experiment),
                             checkpoint->experiment.length, path.text, config, error));
  return sfit_value_put_text(*config, "output", folder, error);
}

static sfit_status read_stored_config(const char *folder, sfit_value **config, sfit_error *error) {
  sfit_checkpoint checkpoint = {0};
  *config = NULL;
  const sfit_status status = read_stored(folder, &checkpoint, config, error);
  sfit_checkpoint_free(&checkpoint);
  return status;
}

sfit_status sfit_run_stored_config(const char *folder, sfit_value **config, sfit_error *error) {
  *config = NULL;
  const sfit_status status = read_stored_config(folder, config, error);
  if (status != SFIT_OK) {
    sfit_value_free(*config);
    *config = NULL;
  }
  return status;
}
