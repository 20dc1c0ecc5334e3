// SPDX-License-Identifier: GPL-3.0-or-later
// The objective's Hessian over some weights, factored so that its flat directions are known.
// Vectors here are [count], in the order of the selection.
#ifndef SFIT_ANALYSIS_CURVATURE_H
#define SFIT_ANALYSIS_CURVATURE_H

#include "analysis/study.h"

// With D = diag(scales), the rows and columns order[0..rank) of D H D are L L'. Each weight after
// those adds nothing to them. Zero-initialise to start.
typedef struct sfit_curvature {
  size_t count;
  size_t rank;
  double *hessian; // [count][count]
  double *scales;  // 0 for a weight whose attribute is never present
  size_t *order;
  double *lower; // [count][count]: row i of L, for weight order[i], in its first `rank` columns
  double *scratch;
} sfit_curvature;

// On the whole team. It may be called again, at other weights with the same selection.
sfit_status sfit_curvature_measure(const sfit_study *study, sfit_selection selection,
                                   const double *weights, sfit_curvature *curvature,
                                   sfit_error *error);
void sfit_curvature_free(sfit_curvature *curvature);

// Replaces b by the solution of H x = b in which the dependent weights are 0.
void sfit_curvature_solve(const sfit_curvature *curvature, double *vector);

// Keeps the vector's entries for the dependent weights, and sets the rest so that H vector = 0.
void sfit_curvature_flatten(const sfit_curvature *curvature, double *vector);

#endif
