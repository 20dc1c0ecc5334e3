// SPDX-License-Identifier: GPL-3.0-or-later
// The covariance of the fitted weights. With H the Hessian, g an example's gradient and w its
// weight:
//
//   classical                   H^-1
//   robust, with frequencies    H^-1 (sum of w g g') H^-1
//   robust, sampling weights    H^-1 (sum of w^2 g g') H^-1 n / (n - 1), for n examples
//   clustered                   H^-1 (sum of s s') H^-1 G / (G - 1), where s sums w g over each of
//                               G clusters
#ifndef SFIT_ANALYSIS_COVARIANCE_H
#define SFIT_ANALYSIS_COVARIANCE_H

#include "analysis/curvature.h"
#include "analysis/estimates.h"

// Fills the estimates' zeroed `covariance`, in the data's own units, on the whole team. `curvature`
// covers all the weights. Entries of collinear weights mean nothing.
sfit_status sfit_covariance_compute(const sfit_analysis *analysis, const sfit_curvature *curvature,
                                    const sfit_estimates *estimates, sfit_error *error);

#endif
