// SPDX-License-Identifier: GPL-3.0-or-later
// The stages of a run, and what they share. run.c calls them in order.
//
// Fits are numbered as they come, which is the same every time, so a resumed run knows by its
// number that a fit is finished. All members of a team make every call, and get the same status.
#ifndef SFIT_EXPERIMENT_RUN_STAGES_STAGES_H
#define SFIT_EXPERIMENT_RUN_STAGES_STAGES_H

#include "core/base/machine.h"
#include "experiment/run/corpus.h"
#include "experiment/run/ranking.h"
#include "experiment/run/run.h"
#include "experiment/run/store/checkpoint.h"
#include "experiment/run/store/folder.h"
#include "experiment/training.h"

typedef struct sfit_run_state {
  sfit_running running; // with a catalog
  const sfit_team *team;
  const sfit_warnings *warnings;
  double began; // by sfit_clock

  sfit_sweep sweep;
  bool validates;           // whether there is a sweep or folds
  sfit_standing *standings; // [sweep.count]; the best first, once they are validated
  const char *metric;       // that ranked them
  size_t folds;             // 0 without any

  sfit_corpus corpus;
  size_t reading;   // that the corpus holds, or SIZE_MAX
  sfit_split split; // of its training file

  sfit_folder folder; // this member writes if it is locked
  sfit_checkpoint checkpoint;
  bool on_disk; // whether the folder's checkpoint is this run's
  bool unsaved; // whether a fit has finished since it was written
  double saved_at;
  double save_seconds; // that the last one took
  size_t next_fit;
  size_t fit_count;
} sfit_run_state;

// A setting's fit on all the training data, and all that the run reports of it.
typedef struct sfit_final {
  sfit_standing *standing;
  sfit_training training;
  bool interrupted; // then the rest is empty
  uint64_t train_hash;
  sfit_counts train_counts;
  bool tested;
  sfit_data_file test;
  sfit_estimates estimates;
  sfit_evaluation on_train;
  sfit_evaluation on_dev;
  sfit_evaluation on_test;
  json_t *results; // as they were last staged
} sfit_final;

// ---- prepare.c: all that comes before a fit, and so all that `sfit check` does of a run ----

// Loads the trial's data, holds its files against the checkpoint's hashes, and splits it.
sfit_status sfit_run_read(sfit_run_state *run, const sfit_trial *trial, sfit_error *error);
void sfit_run_drop_corpus(sfit_run_state *run);
// Makes the trial's model, on the examples that a fold or SFIT_NO_FOLD leaves. It refuses standard
// errors or a ranking metric that the model cannot have.
sfit_status sfit_run_design(sfit_run_state *run, const sfit_trial *trial, size_t fold,
                            sfit_training *training, sfit_error *error);

sfit_reading sfit_run_reading(const sfit_run_state *run, const sfit_trial *trial);
sfit_fit_settings sfit_run_fitting(const sfit_run_state *run, const sfit_trial *trial);
sfit_evaluating sfit_run_evaluating(const sfit_run_state *run, const sfit_trial *trial);
// Evaluates examples of the corpus.
sfit_status sfit_run_score(const sfit_run_state *run, const sfit_trial *trial,
                           const sfit_model *model, sfit_subset examples,
                           sfit_evaluation *evaluation, sfit_error *error);

// ---- fitting.c ----

// Makes the next fit, from the weights that the model has. An interrupt publishes the model so far.
sfit_status sfit_run_fit(sfit_run_state *run, const sfit_trial *trial, const char *title,
                         sfit_training *training, sfit_error *error);
// Counts that fit as finished. A validation fit has `metrics`, and a final fit null.
sfit_status sfit_run_finish_fit(sfit_run_state *run, const sfit_training *training, json_t *metrics,
                                bool separated, sfit_error *error);
// Passes over the next fit if the checkpoint has it as finished.
bool sfit_run_skip_fit(sfit_run_state *run);
// Gives the training the result of the fit that was last passed over.
sfit_status sfit_run_restore(const sfit_run_state *run, sfit_training *training, sfit_error *error);
// Writes the checkpoint, on the member that writes and without telling the others.
sfit_status sfit_run_save(sfit_run_state *run, sfit_error *error);

// ---- validate.c ----

// Fits every trial on every fold, scores it on what was held out, and sorts the standings.
sfit_status sfit_run_validate(sfit_run_state *run, sfit_error *error);

// ---- final.c ----

// Fits and evaluates the setting of that rank. Free `final`, which begins zeroed, in any case.
sfit_status sfit_run_fit_final(sfit_run_state *run, size_t rank, sfit_final *final,
                               sfit_error *error);
void sfit_final_free(sfit_final *final);
sfit_outcome sfit_final_outcome(const sfit_final *final);

// ---- results.c ----

// results.json without its times and files; null if no memory is left. `top` adds the sweep.
json_t *sfit_results_json(const sfit_run_state *run, const sfit_final *final, bool top);

// ---- predictions.c ----

// Writes them to the file, which is null on the members that do not write, or else appends to
// `text`.
sfit_status sfit_run_write_predictions(const sfit_run_state *run, const sfit_final *final,
                                       sfit_file *file, sfit_buffer *text, sfit_error *error);

// ---- files.c ----

// Appends experiment.yaml as it is in that subfolder, or for "" in the run's folder.
sfit_status sfit_run_print_config(const sfit_run_state *run, const sfit_value *config,
                                  const char *subfolder, sfit_buffer *text, sfit_error *error);
// Refuses a folder in which the run would replace an input or a file of the user's. `config_path`
// may be null. On one member.
sfit_status sfit_run_check_folder(sfit_run_state *run, const char *config_path, sfit_error *error);
// Writes a fit's files under temporary names, in that subfolder or for "" in the run's folder.
sfit_status sfit_run_stage_files(sfit_run_state *run, sfit_final *final, const char *subfolder,
                                 sfit_error *error);
// Gives all staged files their names. With `finished`, the checkpoint then says so.
sfit_status sfit_run_publish(sfit_run_state *run, bool finished, sfit_error *error);

#endif
