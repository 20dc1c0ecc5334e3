// SPDX-License-Identifier: GPL-3.0-or-later
// Shows how a run is going on standard error, and turns Ctrl-C and SIGTERM into an interrupt.
#ifndef SFIT_CLI_RUN_PROGRESS_H
#define SFIT_CLI_RUN_PROGRESS_H

#include "experiment/run/run.h"

// Zero-initialise, then set `silent`.
typedef struct sfit_display {
  bool silent;
  bool live;
  bool several; // fits
  char prefix[256];
  double shown_at; // in the fit's seconds
} sfit_display;

void sfit_catch_interrupts(void);
bool sfit_was_interrupted(void *unused);

// For sfit_running, with a display as the context.
void sfit_display_begin(void *context, size_t number, size_t count, const char *title);
bool sfit_display_observe(void *context, const sfit_progress *progress);

#endif
