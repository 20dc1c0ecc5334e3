// SPDX-License-Identifier: GPL-3.0-or-later
// Adapting a model to new data: the new one has all the old one's names, even those that the data
// lacks, and its penalty is on the distance from the old weights.
#ifndef SFIT_MODEL_FIT_ADAPT_H
#define SFIT_MODEL_FIT_ADAPT_H

#include "model/fit/fit.h"

// Adds the old model's attributes that the vocabulary lacks, after its own. False if no memory is
// left.
bool sfit_adapt_attributes(const sfit_model *old, sfit_vocabulary *vocabulary);

// The same for the design's `init`, whose labels come first, in their order, unless data.labels
// gives one. Refuses a model for another task, or with other vectors, maps or templates under the
// same names. Warns of one with templates that `schema`, which may be null, lacks.
sfit_status sfit_adapt_vocabulary(const sfit_design *design, const sfit_schema *schema,
                                  sfit_vocabulary *vocabulary, sfit_error *error);

#endif
