// SPDX-License-Identifier: GPL-3.0-or-later
// The contents of a model file of CRFsuite's, which is never trusted.
#ifndef SFIT_FORMATS_CRFSUITE_MODEL_H
#define SFIT_FORMATS_CRFSUITE_MODEL_H

#include "core/base/names.h"

typedef struct sfit_crfsuite_feature {
  bool is_transition;
  uint32_t source; // an attribute or, for a transition, the earlier label
  uint32_t label;
  double weight;
} sfit_crfsuite_feature;

typedef struct sfit_crfsuite_model {
  sfit_names labels;
  sfit_names attributes;
  size_t feature_count;
  sfit_crfsuite_feature *features; // distinct, and sorted by their first three fields
} sfit_crfsuite_model;

// Whether the bytes start as such a file does.
bool sfit_is_crfsuite_model(const sfit_buffer *bytes);

// `path` is for messages.
sfit_status sfit_crfsuite_model_parse(const sfit_buffer *bytes, const char *path,
                                      sfit_crfsuite_model *model, sfit_error *error);
void sfit_crfsuite_model_free(sfit_crfsuite_model *model);

#endif
