// SPDX-License-Identifier: GPL-3.0-or-later
// When a fit is over. With f the objective and t = tolerance * max(f, 1), it has converged when
//
//   the last 5 iterations lowered f by at most t, and the scaled gradient's square is at most 1e4
//   t; or no step lowers f, and that square is at most 1e-6 max(f, 1).
//
// The scaled gradient is the smallest subgradient times the curvature hint's scales. Its square is
// in the units of f, and does not depend on those of the attributes.
#ifndef SFIT_OPTIM_STOPPING_H
#define SFIT_OPTIM_STOPPING_H

#include "optim/progress.h"
#include "optim/search.h"

typedef struct sfit_steepness {
  double norm; // of the smallest subgradient in the weights
  double scaled_square;
} sfit_steepness;

sfit_steepness sfit_steepness_measure(const sfit_search *search, const double *x,
                                      const double *gradient);

// Each sets `stop` and `stop_words` in the trace's last row if the fit is over. The second is for
// when no step helps; unless that is `final`, it leaves a fit that is not converged running.
void sfit_judge_progress(sfit_trace *trace, sfit_steepness steepness, double tolerance,
                         size_t max_iterations);
void sfit_judge_standstill(sfit_trace *trace, sfit_steepness steepness, bool final);

#endif
