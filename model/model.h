// SPDX-License-Identifier: GPL-3.0-or-later
// A model: all that prediction needs. Once fitted or loaded it is read-only.
#ifndef SFIT_MODEL_MODEL_H
#define SFIT_MODEL_MODEL_H

#include "core/linear/scorer.h"
#include "formats/schema.h"
#include "model/references.h"
#include "structures/structures.h"

#include <sfit/sfit.h>

// It owns its fields, and never moves, since data sets point to its vocabulary.
// sfit_model_free also takes one that is half built.
struct sfit_model {
  sfit_schema *schema;   // null if it was fitted on data built in memory
  sfit_value *structure; // that section of the config, resolved
  sfit_value *history;   // how it was trained, for `inspect`: any map, or null
  sfit_vocabulary vocabulary;
  size_t max_items; // of a training example
  sfit_buffer learnt;
  const char **labels; // the vocabulary's, as the oracle borrows them
  sfit_oracle *oracle;
  sfit_layout layout;
  sfit_references references; // zeroed in a loaded model
  bool *unidentified;         // [layout.weight_count]; null unless that was examined
  double adjusted;            // training values that the structure changed; 0 in a loaded model
  double *weights;            // [layout.weight_count], for the standardised attributes
  double *toward;             // likewise, what the penalty pulls to; null for 0 and once loaded
  sfit_scorer *scorer;        // null while the weights may still change
};

// Makes `scorer`, which spares each prediction that work. The weights must not change afterwards.
sfit_status sfit_model_prepare(sfit_model *model, sfit_error *error);

// Gives the text to a caller's sink, and clears it.
sfit_status sfit_text_drain(sfit_buffer *text, sfit_sink *sink, void *context, sfit_error *error);

// Resolves `structure` and sets `labels`, for a blueprint of this model.
sfit_status sfit_model_blueprint(sfit_model *model, const sfit_catalog *catalog,
                                 sfit_blueprint *blueprint, sfit_error *error);

#endif
