// SPDX-License-Identifier: GPL-3.0-or-later
// The option tables of the keys that the experiment itself owns.
#ifndef SFIT_EXPERIMENT_CONFIG_KEYS_H
#define SFIT_EXPERIMENT_CONFIG_KEYS_H

#include <sfit/structure.h>

extern const sfit_option sfit_experiment_options[];
extern const sfit_option sfit_data_file_options[]; // beside sfit_data_options
extern const sfit_option sfit_design_options[];    // beside sfit_feature_options
extern const sfit_option sfit_objective_options[];
extern const sfit_option sfit_validation_options[];

#endif
