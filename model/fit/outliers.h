// SPDX-License-Identifier: GPL-3.0-or-later
// Huge values among ordinary ones, such as 999999999 for a missing number.
#ifndef SFIT_MODEL_FIT_OUTLIERS_H
#define SFIT_MODEL_FIT_OUTLIERS_H

#include "model/fit/fit.h"

// On the whole team.
sfit_status sfit_outliers_exist(const sfit_dataset *data, const sfit_team *team, bool *exist,
                                sfit_error *error);

// If an attribute has such values, fails at a line with one and says that they have this `effect`.
// `among`, if not null, is [weight_count] and marks the weights whose attributes count. On the
// whole team.
sfit_status sfit_outliers_refuse(const sfit_model *model, const sfit_dataset *data,
                                 const sfit_fit_settings *fitting, const bool *among,
                                 const char *effect, sfit_error *error);

#endif
