// SPDX-License-Identifier: GPL-3.0-or-later
// How a fit is going, and how it ended. A fit that ends badly is still a call that succeeded.
#ifndef SFIT_OPTIM_PROGRESS_H
#define SFIT_OPTIM_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>

typedef enum sfit_stop {
  SFIT_STOP_NONE, // still running
  SFIT_STOP_CONVERGED,
  SFIT_STOP_ITERATION_LIMIT,
  SFIT_STOP_STALLED, // it cannot get to the optimum, or cannot show that it has
  SFIT_STOP_INTERRUPTED,
} sfit_stop;

typedef struct sfit_progress {
  size_t iteration; // 0 is the starting point
  size_t evaluations;
  double objective;
  double gradient_norm; // with l1, of the smallest subgradient
  double seconds;       // since the fit began, before a resume too
  sfit_stop stop;
  const char *stop_words; // a constant string; null while running
  // How far the objective may lie above its minimum, and a constant name for the evidence of that.
  // The last row has them, and the name is null in a row that was read back from a checkpoint.
  double gap;
  const char *evidence;
} sfit_progress;

// Every iteration so far, from 0.
typedef struct sfit_trace {
  sfit_progress *rows;
  size_t count;
  size_t capacity;
} sfit_trace;

// What the caller wants after an iteration. On a team, all members must want the same.
typedef enum sfit_request {
  SFIT_REQUEST_CONTINUE,
  SFIT_REQUEST_CHECKPOINT,
  SFIT_REQUEST_INTERRUPT, // checkpoint, then stop
} sfit_request;

#endif
