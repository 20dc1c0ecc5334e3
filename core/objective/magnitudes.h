// SPDX-License-Identifier: GPL-3.0-or-later
// How large each attribute's values are, on the whole team.
#ifndef SFIT_CORE_OBJECTIVE_MAGNITUDES_H
#define SFIT_CORE_OBJECTIVE_MAGNITUDES_H

#include "core/loss/loss.h"

// Of an attribute's values other than 0, each counted by its example's weight.
typedef struct sfit_magnitude {
  double count;
  double mean_square;
  double typical_square; // about the geometric mean of the smaller ones, which outliers do not move
} sfit_magnitude;

typedef struct sfit_magnitudes {
  sfit_magnitude *attributes; // by the layout's numbers; null if every value is 1
  double rows;                // counted by weight
  double row_square;          // a row's mean squared length
} sfit_magnitudes;

// The caller frees `attributes`.
sfit_status sfit_magnitudes_measure(const sfit_loss_setup *setup, sfit_source source,
                                    sfit_magnitudes *magnitudes, sfit_error *error);

// A mean square above this comes from outliers.
static inline double sfit_magnitude_ordinary(const sfit_magnitude *magnitude) {
  return 1e3 * magnitude->typical_square;
}

#endif
