// SPDX-License-Identifier: GPL-3.0-or-later
// An experiment up to the point where fitting would start, for `check` and `explain`.
#ifndef SFIT_EXPERIMENT_RUN_START_H
#define SFIT_EXPERIMENT_RUN_START_H

#include "experiment/config/config.h"

typedef struct sfit_start {
  sfit_value *config; // resolved
  sfit_model *model;  // at the `init` weights
  sfit_dataset train; // in the model's vocabulary, less what data.test_fraction holds out
  sfit_fit_settings fitting;
  size_t settings; // in the sweep, all of which were checked; 1 without one
} sfit_start;

// Takes a config as typed and, if it has a sweep, its first setting. The catalog takes in the
// config's plug-ins.
sfit_status sfit_start_create(const sfit_value *config, sfit_catalog *catalog,
                              const sfit_team *team, const sfit_warnings *warnings,
                              sfit_start *start, sfit_error *error);
void sfit_start_free(sfit_start *start);

#endif
