// SPDX-License-Identifier: GPL-3.0-or-later
// Models: their files, their settings and their weights.
#ifndef SFIT_MODEL_H
#define SFIT_MODEL_H

#include "handles.h"

#ifdef __cplusplus
extern "C" {
#endif

// The file is sfit's, or a model of CRFsuite's, which is imported. `experiment` brings added
// structures, and may be null.
SFIT_API sfit_status sfit_model_load(const sfit_experiment *experiment, const char *path,
                                     sfit_model **model, sfit_error *error);
// Replaces the file whole or not at all.
SFIT_API sfit_status sfit_model_save(const sfit_model *model, const char *path, sfit_error *error);
// The same with the file's bytes in memory. Free `bytes` with sfit_free.
SFIT_API sfit_status sfit_model_from_bytes(const sfit_experiment *experiment, const void *bytes,
                                           size_t length, sfit_model **model, sfit_error *error);
SFIT_API sfit_status sfit_model_to_bytes(const sfit_model *model, void **bytes, size_t *length,
                                         sfit_error *error);
SFIT_API void sfit_model_free(sfit_model *model);

// The labels by number, then null. A sequence model keeps those that occurred in training, so its
// numbers can differ from the data's.
SFIT_API const char *sfit_model_label(const sfit_model *model, size_t label);
// The structure's tables of part scores, then null.
SFIT_API const sfit_table *sfit_model_table(const sfit_model *model, size_t table);

// A JSON object, to free with sfit_free: "task", "labels", "weights" and "nonzero" (two counts),
// "approximate" and "structure". Where the model has them, "reading" says how it reads a file and
// "training" how it was trained. Settings are strings, as they were typed.
SFIT_API sfit_status sfit_model_describe(const sfit_model *model, char **json, sfit_error *error);

// A model's weights, in the order of weights.tsv. Weight w joins the feature
// features[feature_of[w]] to the part parts[part_of[w]].
typedef struct sfit_weights {
  size_t size;
  size_t count;
  const double *values;       // [count], in the data's own units
  const double *strengths;    // [count]: standardised sizes to rank by; -1 if not identified
  const uint32_t *feature_of; // [count]
  const uint32_t *part_of;    // [count]
  size_t feature_count;
  const char *const *features; // an attribute or, for a constant table, its name in brackets
  size_t part_count;
  const char *const *parts; // the columns of each table in turn (see sfit_model_table)
} sfit_weights;

// A copy, which may outlive the model.
SFIT_API sfit_status sfit_model_weights(const sfit_model *model, sfit_weights **weights,
                                        sfit_error *error);
SFIT_API void sfit_weights_free(sfit_weights *weights);
// The text of weights.tsv, without standard errors.
SFIT_API sfit_status sfit_model_write_weights(const sfit_model *model, sfit_sink *sink,
                                              void *context, sfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
