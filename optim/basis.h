// SPDX-License-Identifier: GPL-3.0-or-later
// The directions p that conjugate gradients have searched, each with its product H p, such that
// p_i' H p_j is 1 where i = j and else 0.
//
// The textbook method keeps only the last, and rounding then makes it search the steepest ones
// again and again. Keeping them all, it ends within as many steps as there are variables, however
// badly they are conditioned. Where memory does not allow that, it keeps the first ones and the
// last.
#ifndef SFIT_OPTIM_BASIS_H
#define SFIT_OPTIM_BASIS_H

#include "core/base/pieces.h"

typedef struct sfit_basis {
  const sfit_pieces *pieces;
  size_t capacity;
  size_t count;
  double *vectors; // [capacity][2][size]: p, then H p
} sfit_basis;

// `vectors` is null if no memory is left, and else the caller's to free.
sfit_basis sfit_basis_create(const sfit_pieces *pieces);

// Takes from the direction what the basis spans.
void sfit_basis_conjugate(const sfit_basis *basis, double *direction);
// Adds such a direction, whose `curvature` p' H p is positive.
void sfit_basis_add(sfit_basis *basis, const double *direction, const double *product,
                    double curvature);

// The step to the lowest point within the span, from a point with that gradient; and its product.
void sfit_basis_minimize(const sfit_basis *basis, const double *gradient, double *step,
                         double *product);

// Keeps only the part of the span that leaves a variable alone, which costs one direction at most.
void sfit_basis_fix(sfit_basis *basis, size_t variable);

#endif
