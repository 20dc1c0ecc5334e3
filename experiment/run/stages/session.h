// SPDX-License-Identifier: GPL-3.0-or-later
// What the stages of one run share. They come in this order:
//
//   validate   if there is a sweep or folds: fits every trial on every fold, and ranks the trials
//   conclude   fits each structure's best on all the training data, the winner last, and stages
//              its files. The winner's are published together with the others
//
// Fits are numbered in that order, which is the same every time, so a resumed run knows by its
// number that a fit is finished. All members of a team make every call, and get the same status.
#ifndef SFIT_EXPERIMENT_RUN_STAGES_SESSION_H
#define SFIT_EXPERIMENT_RUN_STAGES_SESSION_H

#include "experiment/config/sweep.h"
#include "experiment/run/corpus.h"
#include "experiment/run/run.h"
#include "experiment/run/store/checkpoint.h"
#include "experiment/run/store/folder.h"

typedef struct sfit_session {
  sfit_running running; // with a catalog
  sfit_sweep sweep;
  sfit_folder folder;
  double began;

  sfit_corpus corpus;
  size_t reading; // that the corpus holds, or SIZE_MAX

  sfit_checkpoint checkpoint;
  bool on_disk;        // whether the folder's checkpoint is this run's
  bool unsaved;        // whether a fit has finished since it was written
  double saved_at;     // in the clock of sfit_session_clock
  double save_seconds; // that the last one took
  size_t next_fit;
  size_t fit_count;

  // After validation: "sweep" and "validation" of results.json, and the trial of each rank.
  json_t *table;
  json_t *validation;
  size_t *ranking;
  json_t *results; // the winner's
} sfit_session;

// A model on its way through a fit. Zero-initialise, then set `trial`.
typedef struct sfit_candidate {
  const sfit_trial *trial;
  sfit_model *model;
  sfit_dataset train;
  sfit_fitting fitting;
  sfit_fit fit;
  json_t *record; // of the fit; the checkpoint owns it
} sfit_candidate;

void sfit_candidate_free(sfit_candidate *candidate);

static inline sfit_status sfit_session_agree(const sfit_session *session, sfit_status status,
                                             sfit_error *error) {
  return sfit_team_agree(session->running.team, status, error);
}

// Null stands for a failed allocation, on any member.
static inline sfit_status sfit_session_made(const sfit_session *session, const void *made,
                                            sfit_error *error) {
  return sfit_session_agree(session, made != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error), error);
}

// ---- session.c ----

double sfit_session_clock(void);
// The trial's schema, with the team and the warnings.
sfit_reading sfit_session_reading(const sfit_session *session, const sfit_trial *trial);
// Makes the corpus that of this trial, and holds its files against the checkpoint.
sfit_status sfit_session_read(sfit_session *session, const sfit_trial *trial, sfit_error *error);
void sfit_session_drop_corpus(sfit_session *session);
// Writes the checkpoint, on the member that writes and without telling the others.
sfit_status sfit_session_save(sfit_session *session, sfit_error *error);

sfit_status sfit_session_design(const sfit_session *session, sfit_subset training,
                                sfit_candidate *candidate, sfit_error *error);
sfit_fitting sfit_session_fitting(const sfit_session *session, const sfit_trial *trial);
sfit_evaluating sfit_session_evaluating(const sfit_session *session, const sfit_trial *trial);
// Scores examples of the corpus. `metrics` receives them.
sfit_status sfit_session_score(const sfit_session *session, const sfit_candidate *candidate,
                               sfit_subset examples, json_t **metrics, sfit_error *error);

// ---- fitting.c ----

// The record of the fit with that number, or null if it is not finished.
json_t *sfit_session_record(const sfit_session *session, size_t number);
// Makes the next fit, from the weights that the model has. An interrupt publishes the model.
sfit_status sfit_session_fit(sfit_session *session, sfit_candidate *candidate, const char *title,
                             sfit_error *error);
// Counts that fit as finished. Takes over `record`, a JSON object, and adds "fit" and "parameters".
// With `alone`, no earlier fit's weights are needed any more.
sfit_status sfit_session_finish_fit(sfit_session *session, sfit_candidate *candidate,
                                    json_t *record, bool alone, sfit_error *error);
// Gives the candidate the result of a finished fit.
sfit_status sfit_session_restore(const sfit_session *session, size_t number,
                                 sfit_candidate *candidate, sfit_error *error);

// ---- validate.c ----

// Whether the run has that stage; and refuses a sweep that nothing could rank.
sfit_status sfit_validation_plan(const sfit_sweep *sweep, bool *needed, sfit_error *error);
sfit_status sfit_session_validate(sfit_session *session, sfit_error *error);

// ---- conclude.c ----

// How many fits that stage makes.
size_t sfit_conclusion_count(const sfit_sweep *sweep);
sfit_status sfit_session_conclude(sfit_session *session, sfit_error *error);

// ---- results.c ----

json_t *sfit_model_json(const sfit_model *model);
json_t *sfit_fit_json(const sfit_fit *fit);
json_t *sfit_settings_json(const sfit_value *value);
// results.json as far as the fit alone tells it.
json_t *sfit_results_create(const sfit_session *session, const sfit_candidate *candidate);
// Like sfit_json_put, within one of its sections.
void sfit_results_put(json_t **results, const char *section, const char *key, json_t *item);
// Adds an entry to its "data". On the whole team.
void sfit_results_add_data(const sfit_session *session, json_t **results, const char *role,
                           const sfit_dataset *data, const char *path, uint64_t hash);

// ---- files.c ----

// Appends experiment.yaml as it is in that subfolder.
sfit_status sfit_experiment_print(sfit_session *session, const sfit_value *config,
                                  const char *inner, sfit_buffer *text, sfit_error *error);
// Stages the files of an outcome, the last being results.json, which `results` is the tree of. An
// outcome without an evaluation is that of an interrupted fit. `test` is null without a test set.
sfit_status sfit_session_stage(sfit_session *session, const sfit_candidate *candidate,
                               const sfit_outcome *outcome, const sfit_data_file *test,
                               const char *inner, json_t *results, sfit_error *error);

#endif
