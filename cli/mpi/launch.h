// SPDX-License-Identifier: GPL-3.0-or-later
// Whether this process was started as one of several, and if so the team that they form.
#ifndef SFIT_CLI_MPI_LAUNCH_H
#define SFIT_CLI_MPI_LAUNCH_H

#include "cli/mpi/module.h"

// Zero-initialise to start: that is a process on its own.
typedef struct sfit_launch {
  const sfit_team *team;
  size_t rank; // also where there is a launcher but no team
  int threads; // this member's part of its node
  const double *communication_seconds;
  const sfit_mpi_module *module;
  sfit_team storage;
} sfit_launch;

// Does nothing without a launcher. With one and no working MPI it fails, since the processes would
// each run the whole experiment.
sfit_status sfit_launch_begin(sfit_launch *launch, sfit_error *error);

// Waits for the others to end their work. False if this member `failed` and they do not come,
// since they are then waiting for it in a sum.
bool sfit_launch_meet(const sfit_launch *launch, bool failed);
// Unless `together`, it ends every member and does not return.
void sfit_launch_end(const sfit_launch *launch, bool together, int exit_status);

#endif
