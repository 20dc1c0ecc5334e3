// SPDX-License-Identifier: GPL-3.0-or-later
// The `details` of an evaluation: per-label scores, the confusion table and calibration.
#ifndef SFIT_MODEL_PREDICT_METRICS_DETAILS_H
#define SFIT_MODEL_PREDICT_METRICS_DETAILS_H

#include "model/predict/evaluate.h"

// Every member of the team calls it. Where the classes are plain labels, their matches come from
// the confusion table.
sfit_status sfit_details_add(sfit_counter *counter, sfit_evaluation *evaluation, sfit_error *error);

#endif
