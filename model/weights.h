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

// Converts a vector like the weights, in place, from standardised attributes to the data's own
// units, and back. Both are linear, and do nothing without `standardize`.
void sfit_weights_to_original(const sfit_model *model, double *vector);
void sfit_weights_from_original(const sfit_model *model, double *vector);

// The same for a vector of features, or a gradient: the transpose of the way back.
void sfit_features_to_original(const sfit_model *model, double *vector);

// A copy of the weights in the data's own units, for the caller to free; null if no memory is left.
double *sfit_weights_original(const sfit_model *model);

// The two-sided normal p value of a weight that is z standard errors from 0.
double sfit_weight_p_value(double z);

// Appends weights.tsv. `std_errors` is null, or [weight_count] in the data's own units with NAN
// where there is none; it adds the columns std_error, z and p.
sfit_status sfit_weights_print(const sfit_model *model, const double *std_errors, sfit_buffer *text,
                               sfit_error *error);
// The same in bounded memory, piece by piece to a sink.
sfit_status sfit_weights_stream(const sfit_model *model, const double *std_errors, sfit_sink *sink,
                                void *context, sfit_error *error);

// Sets the weights that have a namesake in another model, or in a model file or weights.tsv, and
// leaves the rest. `matched` may be null.
sfit_status sfit_weights_copy(sfit_model *model, const sfit_model *from, size_t *matched,
                              sfit_error *error);
sfit_status sfit_weights_load(sfit_model *model, const char *path, const sfit_catalog *catalog,
                              const sfit_warnings *warnings, sfit_error *error);

#endif
