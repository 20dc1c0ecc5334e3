// SPDX-License-Identifier: GPL-3.0-or-later
// The `details` of an evaluation: per-label scores, the confusion table and calibration.
#ifndef SFIT_MODEL_PREDICT_METRICS_DETAILS_H
#define SFIT_MODEL_PREDICT_METRICS_DETAILS_H

#include "model/predict/evaluate.h"

// What gets a precision and a recall of its own: the span types if there are any, else the labels.
typedef struct sfit_classes {
  sfit_names span_types;
  size_t count;
  // [count], summed over the team. Plain labels start at 0, and come from the confusion table.
  sfit_matches *matches;
} sfit_classes;

// Every member of the team calls it.
sfit_status sfit_details_add(const sfit_dataset *data, sfit_classes *classes, const sfit_team *team,
                             sfit_evaluation *evaluation, sfit_error *error);

#endif
