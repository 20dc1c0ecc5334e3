// SPDX-License-Identifier: GPL-3.0-or-later
// Warnings for the usual mistakes in data. Both are quick enough for every run.
#ifndef SFIT_ANALYSIS_DATA_WARNINGS_H
#define SFIT_ANALYSIS_DATA_WARNINGS_H

#include "core/base/team.h"
#include "core/data/dataset.h"

// A number that counts rows, or that never varies. `data` is as read, not standardised.
sfit_status sfit_warn_of_columns(const sfit_dataset *data, const sfit_team *team,
                                 const sfit_warnings *warnings, sfit_error *error);

// Test examples that are also in training. Both are in the model's vocabulary.
sfit_status sfit_warn_of_overlap(const sfit_dataset *train, const sfit_dataset *test, int threads,
                                 const sfit_team *team, const sfit_warnings *warnings,
                                 sfit_error *error);

#endif
