// SPDX-License-Identifier: GPL-3.0-or-later
// Separation: a direction of the unpenalised weights in which the loss falls for ever. Each search
// runs on the whole team, and if it finds one sets `found` and gives SFIT_FAILED, naming the
// features.
#ifndef SFIT_ANALYSIS_SEPARATION_H
#define SFIT_ANALYSIS_SEPARATION_H

#include "analysis/curvature.h"

// Tries single weights, and the fitted weights as a whole. It takes a few passes over the data.
sfit_status sfit_separation_screen(const sfit_analysis *analysis, bool *found, sfit_error *error);

// Finds any combination, given the curvature of the unpenalised weights at the fit.
sfit_status sfit_separation_search(const sfit_analysis *analysis, const sfit_curvature *curvature,
                                   bool *found, sfit_error *error);

#endif
