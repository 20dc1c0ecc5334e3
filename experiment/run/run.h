// SPDX-License-Identifier: GPL-3.0-or-later
// A whole experiment: from its config to the run's folder.
#ifndef SFIT_EXPERIMENT_RUN_RUN_H
#define SFIT_EXPERIMENT_RUN_RUN_H

#include "experiment/run/outcome.h"
#include "experiment/run/start.h"

// Zero-initialise: everything is optional. On a team every member gets every callback.
typedef struct sfit_running {
  sfit_catalog *catalog; // takes in the config's plug-ins
  int threads;           // where the config's `threads` is 0 or absent; 0 means all usable cores
  bool resume;           // go on from the checkpoint in the config's `output`, if there is one
  const sfit_team *team;
  const sfit_warnings *warnings;

  void *context;
  // Before fit `number` of `count`, from 1. The title is such as "structure=chain, fold 2 of 5".
  void (*begin)(void *context, size_t number, size_t count, const char *title);
  // After each iteration. True interrupts the run, if any member of the team says so.
  bool (*observe)(void *context, const sfit_progress *progress);
  bool (*interrupted)(void *context); // the same within an iteration: see sfit_fit_settings
  // Makes report.html.
  sfit_status (*report)(const sfit_outcome *outcome, sfit_buffer *html, sfit_error *error);
  // Once the files are in `folder`; also after a fit that stalled.
  sfit_status (*present)(void *context, const sfit_outcome *outcome, const char *folder,
                         sfit_error *error);
  // Seconds that this member has spent in the team's sums and joins, for results.json.
  const double *communication_seconds;
} sfit_running;

// Takes a config as typed. SFIT_INTERRUPTED leaves a checkpoint and a usable model. `results`, if
// not null, receives results.json after a success, for the caller to json_decref.
sfit_status sfit_run(const sfit_value *config, const sfit_running *running, json_t **results,
                     sfit_error *error);

// Takes every setting through the stages of sfit_run up to its fit, and so refuses what they would.
// It writes nothing. `running` needs a catalog, and `start` receives the first setting.
sfit_status sfit_run_check(const sfit_value *config, const sfit_running *running, sfit_start *start,
                           sfit_error *error);

// The config of the run that left its checkpoint in this folder, with `output` set to it.
sfit_status sfit_run_stored_config(const char *folder, sfit_value **config, sfit_error *error);

#endif
