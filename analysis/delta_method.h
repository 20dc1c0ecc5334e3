// SPDX-License-Identifier: GPL-3.0-or-later
// Expressions of weights, such as a ratio. With V the weights' covariance and g the expression's
// gradient, its variance is g' V g. A weight is named `feature`, or `feature:part`.
#ifndef SFIT_ANALYSIS_DELTA_METHOD_H
#define SFIT_ANALYSIS_DELTA_METHOD_H

#include "analysis/estimates.h"

// Refuses a faulty expression, or a name that is not one weight's. `expressions` may be null.
sfit_status sfit_delta_method_check(const sfit_model *model, const sfit_value *expressions,
                                    sfit_error *error);

// Sets the estimates' `derived` from their `expressions`. Without a covariance they get values
// only.
sfit_status sfit_delta_method_apply(const sfit_model *model, const sfit_warnings *warnings,
                                    sfit_estimates *estimates, sfit_error *error);

#endif
