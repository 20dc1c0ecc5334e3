// SPDX-License-Identifier: GPL-3.0-or-later
// The objective's Hessian H over some weights, as one direction for each weight: its own axis, less
// what the weights before it can do as well. Vectors here are [count], in the selection's order.
//
// A direction d is flat if H d = 0. The others are scaled to d' H d = 1, and d' H e = 0 for any
// two, so the inverse of H is the sum of their d d'.
#ifndef SFIT_ANALYSIS_CURVATURE_H
#define SFIT_ANALYSIS_CURVATURE_H

#include "analysis/analysis.h"

typedef enum sfit_direction_kind {
  SFIT_DIRECTION_PLAIN,   // it has only its own weight and earlier plain ones
  SFIT_DIRECTION_REFINED, // its weight is nearly a combination of others, so it was measured again
  SFIT_DIRECTION_FLAT,    // it has 1 for its own weight, and 0 for those of other flat ones
} sfit_direction_kind;

typedef struct sfit_curvature {
  size_t count;
  size_t rank;        // the directions that are not flat
  double *directions; // [count][count]
  uint8_t *kinds;
  double *noise; // of a flat direction: the curvature that rounding could hide
  double *found; // likewise: the most that its last measurement may have shown
  double *scratch;
} sfit_curvature;

// On the whole team.
sfit_status sfit_curvature_measure(const sfit_analysis *analysis, sfit_selection selection,
                                   const double *weights, sfit_curvature *curvature,
                                   sfit_error *error);
void sfit_curvature_free(sfit_curvature *curvature);

// Replaces b by the solution of H x = b in which the flat directions' own weights are 0.
void sfit_curvature_solve(const sfit_curvature *curvature, double *vector);
// The same in two halves. The first takes the differences in which digits cancel, so products of
// its results keep their precision where products of b would not.
void sfit_curvature_begin_solve(const sfit_curvature *curvature, double *vector);
void sfit_curvature_end_solve(const sfit_curvature *curvature, double *vector);

// Replaces a vector by its part along the flat directions.
void sfit_curvature_keep_flat(const sfit_curvature *curvature, double *vector);

#endif
