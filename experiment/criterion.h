// SPDX-License-Identifier: GPL-3.0-or-later
// Information criteria, which rank a sweep without held-out examples. Less is better.
#ifndef SFIT_EXPERIMENT_CRITERION_H
#define SFIT_EXPERIMENT_CRITERION_H

#include "analysis/estimates.h"
#include "model/fit/training.h"

#include <jansson.h>

typedef struct sfit_criterion {
  const char *name;
  // It counts the weights that are not 0, and so is for fits under l1. The others need a likelihood
  // without a penalty.
  bool sparse;
  // NAN where it does not hold. `validation` is that section of the config.
  double (*value)(const sfit_training *training, const sfit_estimates *estimates,
                  const sfit_value *validation);
} sfit_criterion;

// Null if the name is a metric's, or nothing's.
const sfit_criterion *sfit_criterion_named(const char *name);

// Adds the criterion that `validation` names, and the others of its kind, to a fit's metrics as
// sfit_json_put does. On the whole team.
void sfit_criterion_put(json_t **metrics, const sfit_training *training,
                        const sfit_estimates *estimates, const sfit_value *validation);

#endif
