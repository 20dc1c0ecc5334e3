// SPDX-License-Identifier: GPL-3.0-or-later
// When a fit is over. The gap is how far the objective f lies above its minimum. A fit has
// converged only on evidence that the gap is at most sfit_gap_allowed; slow progress alone is none.
//
//   strong convexity     gap <= |smallest subgradient|^2 / (4 l2), if l2 is on every weight
//   zero objective       gap <= f, since f is never negative
//   Newton's decrement   gap <= twice the fall of the quadratic model, while the curvature holds
#ifndef SFIT_OPTIM_STOPPING_H
#define SFIT_OPTIM_STOPPING_H

#include "optim/progress.h"
#include "optim/search.h"

static inline double sfit_gap_allowed(double tolerance, double objective) {
  return fmax(50 * tolerance, 1e-9) * fmax(objective, 1);
}

typedef struct sfit_steepness {
  double norm; // of the smallest subgradient in the weights
  // The most that the objective can fall by strong convexity, or INFINITY without l2. Where the
  // penalty spares the bias it is an estimate.
  double fall;
} sfit_steepness;

sfit_steepness sfit_steepness_measure(const sfit_search *search, const double *x,
                                      const double *gradient);

// What the rules below look at. They fill in the end of the trace's last row.
typedef struct sfit_fit_state {
  const sfit_search *search;
  sfit_trace *trace;
  sfit_steepness steepness; // at the last row
  size_t newton_from;       // the row from which Newton's method has run, or SIZE_MAX
} sfit_fit_state;

// After an iteration, and at the starting point.
void sfit_stop_after_step(const sfit_fit_state *state);
// When no step helps. Only with Newton's method is that sure to end the fit.
void sfit_stop_at_standstill(const sfit_fit_state *state);

// Whether another optimizer is unlikely to bring the evidence, so that Newton's should take over.
bool sfit_needs_newton(const sfit_fit_state *state);

#endif
