// SPDX-License-Identifier: GPL-3.0-or-later
// A model as a caller of the library sees it. Each gives null if no memory is left.
#ifndef SFIT_MODEL_DESCRIBE_H
#define SFIT_MODEL_DESCRIBE_H

#include "model/model.h"

#include <jansson.h>

// The object of sfit_model_describe.
json_t *sfit_model_description(const sfit_model *model);
// The arrays of sfit_model_weights.
sfit_weights *sfit_weights_gather(const sfit_model *model);

#endif
