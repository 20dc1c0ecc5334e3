// SPDX-License-Identifier: GPL-3.0-or-later
// A model from the weights that another program fitted.
#ifndef SFIT_MODEL_IMPORT_H
#define SFIT_MODEL_IMPORT_H

#include "model/model.h"

// From the bytes of a model file of CRFsuite's. `path` is for messages.
sfit_status sfit_model_import(const sfit_buffer *bytes, const char *path, sfit_model **model,
                              sfit_error *error);

#endif
