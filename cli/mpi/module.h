// SPDX-License-Identifier: GPL-3.0-or-later
// What sfit-mpi.so gives the program. It is the only code linked to MPI, and is loaded under a
// launcher alone, so that an ordinary start pays nothing for it.
#ifndef SFIT_CLI_MPI_MODULE_H
#define SFIT_CLI_MPI_MODULE_H

#include "core/base/team.h"

typedef struct sfit_mpi_module {
  const char *version; // of the sfit that it was built with
  // Starts MPI. `cores` is this process's part of those that it shares with other members.
  void (*begin)(sfit_team *team, double *cores);
  // Waits until all members are here, or gives up and returns false.
  bool (*meet)(double patience_seconds);
  void (*finish)(void);
  void (*abort)(int exit_status); // ends every member
  const double *communication_seconds;
} sfit_mpi_module;

__attribute__((visibility("default"))) extern const sfit_mpi_module sfit_mpi;

#endif
