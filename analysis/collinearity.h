// SPDX-License-Identifier: GPL-3.0-or-later
// Weights that the data cannot tell apart.
#ifndef SFIT_ANALYSIS_COLLINEARITY_H
#define SFIT_ANALYSIS_COLLINEARITY_H

#include "analysis/curvature.h"

// Marks, in a new array [weight_count], each weight in the data's own units that changes along a
// flat direction of the curvature, and names them in a warning. It fails if outliers leave that in
// doubt.
sfit_status sfit_collinearity_find(const sfit_analysis *analysis, sfit_selection selection,
                                   const sfit_curvature *curvature, const sfit_warnings *warnings,
                                   bool **collinear, sfit_error *error);

#endif
