// SPDX-License-Identifier: GPL-3.0-or-later
// Reference labels and base levels. A softmax fixes only the differences between its labels, and a
// category beside a constant only those between its levels. Leaving out the weights of one label
// and of one level changes no probability that the model can give, and makes the rest unique.
#ifndef SFIT_MODEL_REFERENCES_H
#define SFIT_MODEL_REFERENCES_H

#include "core/base/sort.h"
#include "core/linear/layout.h"

#include <sfit/sfit.h>

typedef struct sfit_reference_choice {
  bool wanted;                  // if not, only those that are named below
  const sfit_value *label;      // features.reference, or null for the first, listed or sorted
  const sfit_value *categories; // features.categorical, where {column, base} names a level
} sfit_reference_choice;

// In place of an attribute: the constant 1 that the intercepts of ordered levels stand for.
#define SFIT_INTERCEPTS (SFIT_NO_ID - 1)

// A base level's indicator is the sum of other attributes, each with a sign.
typedef struct sfit_base_term {
  sfit_source source;
  uint32_t base;
  uint32_t attribute; // SFIT_NO_ID in the first term of each base, which only starts it
  double sign;
} sfit_base_term;

// What was left out of a model that is being fitted. A stored model needs only its layout.
typedef struct sfit_references {
  sfit_layout whole; // with nothing left out; no blocks if that is the model's own layout
  uint32_t *columns; // [tables]: the reference, or SFIT_NO_ID
  sfit_base_term *terms;
  size_t term_count;
  size_t term_capacity;
} sfit_references;

// Takes the references out of the model's layout and weights, on the whole team. `data` is the
// training examples. A name must be in `known`, the vocabulary of their whole file; if they lack it
// themselves, as a fold may, the first in sorted order stands in.
sfit_status sfit_references_choose(sfit_model *model, const sfit_reference_choice *choice,
                                   const sfit_dataset *data, const sfit_vocabulary *known,
                                   const sfit_team *team, sfit_error *error);

// Sets the model's weights to those that give the same probabilities as `whole`, which is in the
// layout with nothing left out, and is used up. False if no memory is left.
bool sfit_references_reduce(sfit_model *model, double *whole);

// Reads `count` weights from a checkpoint. One of release 0.1.0 has them in the whole layout.
bool sfit_references_accept(const sfit_model *model, size_t count);
sfit_status sfit_references_read_weights(sfit_model *model, sfit_cursor *cursor, size_t count,
                                         sfit_error *error);

// Appends "reference label 'no'; base a=1, b=low", or nothing.
void sfit_references_describe(const sfit_model *model, sfit_buffer *text);

void sfit_references_free(sfit_references *references);

// For references.c: adds the terms of one source's base levels.
sfit_status sfit_base_levels_choose(sfit_model *model, sfit_source source,
                                    const sfit_reference_choice *choice, const sfit_dataset *data,
                                    const sfit_vocabulary *known, const sfit_team *team,
                                    sfit_error *error);

#endif
