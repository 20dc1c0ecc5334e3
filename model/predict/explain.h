// SPDX-License-Identifier: GPL-3.0-or-later
// Every number behind one example's loss and gradient, by name.
#ifndef SFIT_MODEL_PREDICT_EXPLAIN_H
#define SFIT_MODEL_PREDICT_EXPLAIN_H

#include "model/model.h"

#include <jansson.h>

// The object of `sfit explain --json`, which docs/commands.md describes, with the best `top`
// outputs. The caller json_decrefs it.
sfit_status sfit_explain(const sfit_model *model, const sfit_dataset *data, size_t example,
                         size_t top, json_t **explanation, sfit_error *error);

#endif
