// SPDX-License-Identifier: GPL-3.0-or-later
// Undoes the correlations among a table's attributes, for an optimizer.
//
// The Hessian of a table with few attributes is close to (their correlations) x (something small
// across columns). With R R' = the correlations, Mix = inverse(R') for each column makes attributes
// that are far from 0, or nearly alike, as easy to fit as independent ones.
#ifndef SFIT_CORE_OBJECTIVE_WHITENING_H
#define SFIT_CORE_OBJECTIVE_WHITENING_H

#include "core/loss/loss.h"

enum { SFIT_WHITENING_ATTRIBUTES = 320 }; // the most that it suits

typedef struct sfit_whitening {
  const sfit_block *block;
  size_t attributes; // those that have weights
  size_t columns;    // of each of them
  bool sampled;
  double *squares;      // [attributes], summed over the rows; 0 where that is of no use
  double *correlations; // [attributes][attributes]
  double *inverse;      // likewise: inverse(R)
  double *padded;       // [2][attributes][width]
  size_t width;
  // The most that it multiplies an attribute's variance by, which is huge if some attributes are
  // collinear and the penalty is weak.
  double inflation;
} sfit_whitening;

// Whether it is cheap and right to whiten this block: all its attributes that have weights must
// have them for the same columns.
bool sfit_whitening_suits(const sfit_block *block);

sfit_status sfit_whitening_create(const sfit_loss_setup *setup, const sfit_block *block,
                                  sfit_whitening *whitening, sfit_error *error);
void sfit_whitening_free(sfit_whitening *whitening);

// `curvatures` is [attributes]: 1 / scale^2. `penalty_shares` is how much of each is the penalty's,
// which is not correlated.
void sfit_whitening_update(sfit_whitening *whitening, const double *curvatures,
                           const double *penalty_shares);

// `vector` is like the weights, and only this block's are changed.
void sfit_whitening_mix(const sfit_whitening *whitening, double *vector, bool transposed);

#endif
