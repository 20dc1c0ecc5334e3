// SPDX-License-Identifier: GPL-3.0-or-later
// How a call reports failure.
#ifndef SFIT_STATUS_H
#define SFIT_STATUS_H

typedef enum sfit_status {
  SFIT_OK = 0,
  SFIT_INVALID = 1,     // bad usage, settings or data
  SFIT_FAILED = 2,      // the input was fine and the work failed: disk, optimizer, another machine
  SFIT_NO_MEMORY = 3,   // an allocation failed, or was declined as too large
  SFIT_IMPOSSIBLE = 4,  // no output is allowed, or the given one is not among the allowed
  SFIT_INTERRUPTED = 5, // the caller asked to stop
} sfit_status;

// Owned by the caller, and written only by a call that fails. The message is one line of UTF-8:
// "file:line:column: what is wrong; what to do", with as much of the place as is known.
typedef struct sfit_error {
  char message[1024];
} sfit_error;

#endif
