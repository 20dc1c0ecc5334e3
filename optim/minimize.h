// SPDX-License-Identifier: GPL-3.0-or-later
// The fitting loop, which drives every optimizer through GSL's gsl_multimin_fdfminimizer.
#ifndef SFIT_OPTIM_MINIMIZE_H
#define SFIT_OPTIM_MINIMIZE_H

#include "core/base/team.h"
#include "core/base/value.h"
#include "core/objective/function.h"
#include "optim/progress.h"

typedef struct sfit_minimizing {
  const sfit_function *function;
  const sfit_value *optimizer; // that section, after sfit_optimizer_check
  double tolerance;
  const sfit_team *team; // whose members all run the loop, on the same numbers

  void *context;
  // Fills in the starting point; and takes the latest, before a checkpoint and at the end.
  void (*start)(void *context, double *x);
  void (*finish)(void *context, const double *x);
  sfit_request (*observe)(void *context, const sfit_progress *progress);
  sfit_status (*checkpoint)(void *context, const sfit_buffer *state, sfit_error *error);
  sfit_cursor resume; // a state from `checkpoint`, or null bytes
} sfit_minimizing;

// The trace's last row says how it stopped. The caller frees its rows, also after a failure.
sfit_status sfit_minimize(const sfit_minimizing *how, sfit_trace *trace, sfit_error *error);

#endif
