// SPDX-License-Identifier: GPL-3.0-or-later
// The curvature hint of an objective: the `scales` and `mix` of its function.
#ifndef SFIT_CORE_OBJECTIVE_HINT_H
#define SFIT_CORE_OBJECTIVE_HINT_H

#include "core/objective/function.h"
#include "core/objective/whitening.h"

typedef struct sfit_hint {
  const sfit_layout *layout;
  const sfit_function *function;
  double l2;
  sfit_whitening *whitenings; // per table; one with a null block is not in use
  bool mixes;
  bool all_whitened;
  double *mean_squares[SFIT_SOURCES]; // of each attribute's values; null if all are 1
} sfit_hint;

// Free it also after a failure.
sfit_status sfit_hint_create(const sfit_loss_setup *setup, const sfit_function *function, double l2,
                             sfit_hint *hint, sfit_error *error);
void sfit_hint_free(sfit_hint *hint);

// Turns the loss's curvature, which the function's `scales` hold, into scales.
void sfit_hint_scale(const sfit_hint *hint);
// Fits the mixing to the scales.
void sfit_hint_adopt(const sfit_hint *hint);
void sfit_hint_mix(const sfit_hint *hint, double *vector, bool transposed);

#endif
