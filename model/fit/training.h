// SPDX-License-Identifier: GPL-3.0-or-later
// The one way to fit, for a run, each fold of a sweep and the library: create, fit, verdict.
#ifndef SFIT_MODEL_FIT_TRAINING_H
#define SFIT_MODEL_FIT_TRAINING_H

#include "model/fit/fit.h"

// A model with the examples that it is fitted on.
typedef struct sfit_training {
  sfit_model *model;
  sfit_dataset data;         // in the model's vocabulary, and standardised if that is
  sfit_fit_settings fitting; // may be changed between two fits
  sfit_fit_result fit;       // the latest
} sfit_training;

// Designs the model, with the starting weights in the file `init` or, if that is null, those of
// the design's `init` model, or zeros.
sfit_status sfit_training_create(const sfit_design *design, const sfit_fit_settings *fitting,
                                 sfit_subset examples, const char *init, sfit_training *training,
                                 sfit_error *error);
void sfit_training_free(sfit_training *training);

// Fits from the weights that the model has. An interrupt is no failure: see `fit.last.stop`.
sfit_status sfit_training_fit(sfit_training *training, sfit_error *error);

// Says what is wrong with a fit that did not converge. The fit that the user asked for has a null
// `title`, and can fail. One of the others in a sweep only gets a warning, under its title.
sfit_status sfit_training_verdict(const sfit_training *training, const char *title,
                                  const sfit_warnings *warnings, sfit_error *error);

#endif
