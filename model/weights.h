// SPDX-License-Identifier: GPL-3.0-or-later
// Weights by name and in the data's own units: weights.tsv and warm starts.
#ifndef SFIT_MODEL_WEIGHTS_H
#define SFIT_MODEL_WEIGHTS_H

#include "model/model.h"

// Appends an attribute's name or, for a constant table, the table's in brackets.
void sfit_feature_name(const sfit_model *model, size_t table, size_t attribute, sfit_buffer *name);
// Appends a weight's two names.
void sfit_weight_names(const sfit_model *model, size_t weight, sfit_buffer *feature,
                       sfit_buffer *part);

// A new object with the weight's "feature", "part" and `value` as "weight"; null if no memory is
// left.
struct json_t *sfit_weight_json(const sfit_model *model, size_t weight, double value);

// Converts a vector like the weights, in place, from standardised attributes to the data's own
// units, and back. Both are linear, and do nothing without `standardize`.
void sfit_weights_to_original(const sfit_model *model, double *vector);
void sfit_weights_from_original(const sfit_model *model, double *vector);

// The same for a vector of features, or a gradient: the transpose of the way back.
void sfit_features_to_original(const sfit_model *model, double *vector);

// A copy of the weights in the data's own units, for the caller to free; null if no memory is left.
double *sfit_weights_original(const sfit_model *model);

static inline bool sfit_weight_is_unidentified(const sfit_model *model, size_t weight) {
  return model->unidentified != NULL && model->unidentified[weight];
}

// Appends a weight's name for a message: 'feature', with its part if its table has several.
void sfit_weight_quote(const sfit_model *model, size_t weight, sfit_buffer *text);

// Numbers to write beside the weights. NAN leaves a field empty.
typedef struct sfit_weight_columns {
  const char *header; // their names, each after a tab
  size_t count;
  const double *values; // [weight_count][count]
  bool alone;           // without the column `weight`
} sfit_weight_columns;

// Appends weights.tsv. `columns` may be null.
sfit_status sfit_weights_print(const sfit_model *model, const sfit_weight_columns *columns,
                               sfit_buffer *text, sfit_error *error);
// The same in bounded memory, piece by piece to a sink.
sfit_status sfit_weights_stream(const sfit_model *model, const sfit_weight_columns *columns,
                                sfit_sink *sink, void *context, sfit_error *error);

// Where starting weights come from.
typedef struct sfit_weight_origin {
  const sfit_model *model; // or null for the weights.tsv at `path`
  const char *path;        // for a model, only its name in messages
  bool adapting;           // objective.toward is init already
  const sfit_warnings *warnings;
  bool decisive; // the result depends on these weights, so a model with no namesake is refused
} sfit_weight_origin;

// Gives a new model the weights of the same names there. Those of its reference label or base
// levels are folded into the others.
sfit_status sfit_weights_start(sfit_model *model, const sfit_weight_origin *from,
                               sfit_error *error);
// The model in a file for `init`; null if the file is no model, and so may be a weights.tsv.
sfit_status sfit_init_model_read(const char *path, const sfit_catalog *catalog, sfit_model **model,
                                 sfit_error *error);
// Widens the layout of a model that has no weights yet, so that every weight of `from` whose two
// names it knows has a place.
sfit_status sfit_weights_make_room(sfit_model *model, const sfit_model *from, sfit_error *error);

#endif
