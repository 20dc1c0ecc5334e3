// SPDX-License-Identifier: GPL-3.0-or-later
// The covariance of the fitted weights. With H the Hessian, and g an example's gradient:
//
//   classical   H^-1
//   robust      H^-1 (sum over examples of weight g g') H^-1
//   clustered   H^-1 (sum over clusters of s s') H^-1, where s sums weight g over a cluster
#ifndef SFIT_ANALYSIS_COVARIANCE_H
#define SFIT_ANALYSIS_COVARIANCE_H

#include "analysis/curvature.h"
#include "analysis/estimates.h"

// Fills a zeroed [weight_count][weight_count], in the data's own units, on the whole team.
// `curvature` covers all the weights. Entries of collinear weights mean nothing.
sfit_status sfit_covariance_compute(const sfit_study *study, const sfit_curvature *curvature,
                                    sfit_errors_kind kind, double *covariance, sfit_error *error);

#endif
