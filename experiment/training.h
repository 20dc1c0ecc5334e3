// SPDX-License-Identifier: GPL-3.0-or-later
// A fit as a config describes it, and what is recorded of it. Runs and the library share these.
#ifndef SFIT_EXPERIMENT_TRAINING_H
#define SFIT_EXPERIMENT_TRAINING_H

#include "experiment/config/config.h"
#include "model/fit/training.h"

#include <jansson.h>

// Takes a resolved config. `context` gives the schema, the catalog, the team, the warnings and any
// `init` model.
sfit_status sfit_config_training(const sfit_value *config, sfit_design context,
                                 sfit_subset examples, sfit_training *training, sfit_error *error);

// Notes in the model how it was fitted.
sfit_status sfit_training_record_history(const sfit_training *training, const sfit_value *config,
                                         sfit_error *error);

size_t sfit_model_nonzero(const sfit_model *model);

// "model" and "fit" of results.json, and a part of a config as JSON. Null if no memory is left.
json_t *sfit_model_json(const sfit_model *model);
json_t *sfit_fit_json(const sfit_fit_result *fit);
json_t *sfit_settings_json(const sfit_value *value);

#endif
