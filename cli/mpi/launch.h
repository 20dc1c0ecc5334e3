// SPDX-License-Identifier: GPL-3.0-or-later
// Whether this process was started as one of several, and if so the team that they form.
#ifndef SFIT_CLI_MPI_LAUNCH_H
#define SFIT_CLI_MPI_LAUNCH_H

#include "cli/mpi/module.h"

// Zero-initialise to start: that is a process on its own.
typedef struct sfit_launch {
  const sfit_team *team;
  int threads; // this member's part of its node
  const double *communication_seconds;
  const sfit_mpi_module *module;
  sfit_team storage;
} sfit_launch;

// When a command's processes work together. A launcher's processes can join only once, so in a
// script a light command leaves that to the run that may follow it.
typedef enum sfit_joining {
  SFIT_JOIN_NEVER,
  SFIT_JOIN_UNLESS_IN_SCRIPT,
  SFIT_JOIN_ALWAYS,
} sfit_joining;

// Does nothing without a launcher. With one and no working MPI it fails, since the processes would
// each run the whole experiment.
sfit_status sfit_launch_begin(sfit_launch *launch, sfit_joining when, sfit_error *error);

// Waits for the others to end their work. False if this member `failed` and they do not come,
// since they are then waiting for it in a sum.
bool sfit_launch_meet(const sfit_launch *launch, bool failed);
// Unless `together`, it ends every member and does not return.
void sfit_launch_end(const sfit_launch *launch, bool together, int exit_status);

#endif
