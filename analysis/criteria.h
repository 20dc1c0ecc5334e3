// SPDX-License-Identifier: GPL-3.0-or-later
// How well an unpenalised model fits. With k identified weights and examples of total weight n:
//
//   AIC = 2 loss + 2 k      BIC = 2 loss + k log n      McFadden's R^2 = 1 - loss / constants' loss
#ifndef SFIT_ANALYSIS_CRITERIA_H
#define SFIT_ANALYSIS_CRITERIA_H

#include "analysis/curvature.h"
#include "analysis/estimates.h"

// On the whole team. `curvature` is that of all the weights, or zeroed if they were too many. AIC
// and BIC need a true likelihood, which sampling weights do not give.
sfit_status sfit_criteria_measure(const sfit_analysis *analysis, double loss,
                                  const sfit_curvature *curvature, bool sampling,
                                  sfit_criteria *criteria, sfit_error *error);

#endif
