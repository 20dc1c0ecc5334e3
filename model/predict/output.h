// SPDX-License-Identifier: GPL-3.0-or-later
// Outputs and predictions as JSON, in the user's names. Each gives null if no memory is left.
#ifndef SFIT_MODEL_PREDICT_OUTPUT_H
#define SFIT_MODEL_PREDICT_OUTPUT_H

#include "model/predict/predict.h"

#include <jansson.h>

// As its task writes it. An unknown value is null.
json_t *sfit_output_json(const sfit_dataset *data, size_t example, const int32_t *output);

// A line of `sfit predict --json`.
json_t *sfit_answer_json(const sfit_dataset *data, size_t example, const sfit_answer *answer);

#endif
