// SPDX-License-Identifier: GPL-3.0-or-later
// Scores any tagger's output, given as conlleval reads it.
#ifndef SFIT_MODEL_PREDICT_METRICS_TAGGED_H
#define SFIT_MODEL_PREDICT_METRICS_TAGGED_H

#include "model/predict/evaluate.h"

// Each line is an item, and ends with its gold and its predicted label. `encoding` may be null.
// The evaluation has details. Free it after a failure too.
sfit_status sfit_evaluate_tagged(const char *path, const char *encoding,
                                 const sfit_warnings *warnings, sfit_evaluation *evaluation,
                                 sfit_error *error);

#endif
