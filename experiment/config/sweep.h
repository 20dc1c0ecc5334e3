// SPDX-License-Identifier: GPL-3.0-or-later
// The settings that an experiment asks to fit: one for each combination of its `sweep`.
#ifndef SFIT_EXPERIMENT_CONFIG_SWEEP_H
#define SFIT_EXPERIMENT_CONFIG_SWEEP_H

#include "experiment/config/config.h"

enum { SFIT_SWEEP_MAX_SETTINGS = 10000 };

typedef struct sfit_trial {
  sfit_value *config;  // resolved, without `sweep`
  sfit_value *choices; // a map from each swept key to its value here
  size_t reading;      // trials with the same number read the data in the same way
  size_t path;         // and these differ in their penalty alone
  size_t position;     // in the order that the user listed them
} sfit_trial;

// Zero-initialise to start.
typedef struct sfit_sweep {
  // In the order to fit them: by reading, then by path, then from the strongest penalty.
  sfit_trial *trials;
  size_t count;
  sfit_schema **schemas; // [reading_count]
  size_t reading_count;
  // The config that repeats the whole run: as typed, with the defaults that all trials share.
  sfit_value *config;
} sfit_sweep;

// Resolves every combination, so that a mistake in any of them shows before the first fit. Takes a
// config as typed, and loads its plug-ins.
sfit_status sfit_sweep_create(const sfit_value *config, sfit_catalog *catalog, sfit_sweep *sweep,
                              sfit_error *error);
void sfit_sweep_free(sfit_sweep *sweep);

// Appends "structure=chain, objective.l2=0.1".
void sfit_trial_describe(const sfit_trial *trial, sfit_buffer *text);
bool sfit_trial_has_folds(const sfit_trial *trial);
// Refuses a trial that its `validation.metric` could not rank.
sfit_status sfit_trial_check_ranking(const sfit_trial *trial, sfit_error *error);

#endif
