// SPDX-License-Identifier: GPL-3.0-or-later
// What the fitting loop shares with the minimizers. GSL's interface has no slot for settings or
// failures, so they travel as the `params` of its function.
#ifndef SFIT_OPTIM_SEARCH_H
#define SFIT_OPTIM_SEARCH_H

#include "core/base/pieces.h"
#include "core/base/team.h"
#include "core/objective/function.h"
#include "optim/optimizers.h"

#include <gsl/gsl_multimin.h>
#include <math.h>

// What the last Newton step says of the gap to the optimum.
typedef struct sfit_decrement {
  double fall;   // of the quadratic model, as far as it was minimized
  double rest;   // how much further that model can fall; INFINITY if not known
  double hidden; // the function's fall_behind_outliers, after the step
} sfit_decrement;

typedef struct sfit_search {
  const sfit_function *function;
  const sfit_value *options;
  double tolerance;
  const sfit_team *team;
  sfit_pieces pieces;
  size_t evaluations;
  size_t newton_steps; // before the present one
  sfit_decrement decrement;
  // The first failure. From then on every value is INFINITY, and the loop ends.
  sfit_status status;
  sfit_error *error;
} sfit_search;

enum { SFIT_SEARCH_SUMS = 256 }; // that `pieces` has room for

// The smooth part and its gradient.
double sfit_search_evaluate(sfit_search *search, const double *x, double *gradient);

// Multiplies by the preconditioner F, or by F', in place.
void sfit_search_shape(const sfit_search *search, double *vector, bool transposed);

// Whether an allocation succeeded on the whole team. If not, the failure is recorded.
static inline bool sfit_search_ready(sfit_search *search, bool allocated) {
  search->status = sfit_team_allocated(search->team, allocated, search->error);
  return search->status == SFIT_OK;
}

// Below this a change in the objective is lost in rounding.
static inline double sfit_search_noise(double objective) {
  return 2e-15 * fabs(objective);
}

double sfit_search_l1_term(const sfit_search *search, const double *x);

// A piece of the objective's smallest subgradient: `gradient + first` itself without l1, and else
// written to `room`.
const double *sfit_search_slopes(const sfit_function *function, const double *x,
                                 const double *gradient, size_t first, size_t count, double *room);
// All of it.
void sfit_search_all_slopes(const sfit_function *function, const double *x, const double *gradient,
                            double *slopes);

// An optimizer: a GSL minimizer type, and what the loop must know of it.
typedef struct sfit_optimizer {
  sfit_optimizer_info info;
  const gsl_multimin_fdfminimizer_type *const *type;
  // Our own types work on the function itself, and can store their state. These are null for GSL's,
  // which run in a frame (frame.h). `load` comes after `set`, and fails the cursor on bad bytes.
  void (*store)(const void *state, sfit_buffer *bytes);
  void (*load)(void *state, sfit_cursor *bytes);
} sfit_optimizer;

extern const sfit_optimizer sfit_lbfgs, sfit_newton;

// The one that a checked `optimizer` section names.
const sfit_optimizer *sfit_optimizer_of(const sfit_value *section);

#endif
