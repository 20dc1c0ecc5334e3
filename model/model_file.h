// SPDX-License-Identifier: GPL-3.0-or-later
// model.sfit: versioned, checksummed, the same on every platform, and never trusted.
#ifndef SFIT_MODEL_MODEL_FILE_H
#define SFIT_MODEL_MODEL_FILE_H

#include "core/store/file.h"
#include "model/model.h"

// The caller finishes and publishes the file.
sfit_status sfit_model_write(const sfit_model *model, sfit_file *file, sfit_error *error);
// The same, appended to a buffer.
sfit_status sfit_model_append(const sfit_model *model, sfit_buffer *bytes, sfit_error *error);

sfit_status sfit_model_read(const char *path, const sfit_catalog *catalog, sfit_model **model,
                            sfit_error *error);
// The same from a file's bytes. `path` is for messages.
sfit_status sfit_model_parse(const sfit_buffer *bytes, const char *path,
                             const sfit_catalog *catalog, sfit_model **model, sfit_error *error);

#endif
