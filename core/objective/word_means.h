// SPDX-License-Identifier: GPL-3.0-or-later
// Makes word vectors that are far from 0 about as easy to fit as centred ones, for an optimizer.
//
// Their mean m is in nearly every row, like a constant attribute. So Mix pairs each step d in the
// dimensions' weights with a step of -m . d in the constant's, which leaves the mean score alone.
#ifndef SFIT_CORE_OBJECTIVE_WORD_MEANS_H
#define SFIT_CORE_OBJECTIVE_WORD_MEANS_H

#include "core/objective/magnitudes.h"

// For one table. It stays zeroed, and changes nothing, without vectors or a constant.
typedef struct sfit_word_means {
  const sfit_block *block;
  size_t count;         // of dimensions, over all uses of vectors
  uint32_t *attributes; // [count], or SFIT_NO_ID
  double *means;        // [count]
  size_t *constants;    // [block->columns]: the constant's weight in the block, plus 1; or 0
} sfit_word_means;

// `magnitudes` is of the block's source.
sfit_status sfit_word_means_create(const sfit_loss_setup *setup, const sfit_block *block,
                                   const sfit_magnitudes *magnitudes, sfit_word_means *self,
                                   sfit_error *error);
void sfit_word_means_free(sfit_word_means *self);

// `scales` and `vector` are like the weights.
void sfit_word_means_mix(const sfit_word_means *self, const double *scales, double *vector,
                         bool transposed);

#endif
