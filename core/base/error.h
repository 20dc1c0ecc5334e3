// SPDX-License-Identifier: GPL-3.0-or-later
// Errors and warnings. What input can cause is a status with a message; a bug is an assertion.
#ifndef SFIT_CORE_BASE_ERROR_H
#define SFIT_CORE_BASE_ERROR_H

#include <sfit/status.h>

#include <stddef.h>

#define SFIT_PRINTF(pattern, first) __attribute__((format(printf, pattern, first)))

// Returns from the calling function if `call` fails. Use it only where nothing needs freeing:
// one outer function owns the memory, and the stages that it calls return early.
#define SFIT_TRY(call)                                                                             \
  do {                                                                                             \
    const sfit_status tried_ = (call);                                                             \
    if (tried_ != SFIT_OK) {                                                                       \
      return tried_;                                                                               \
    }                                                                                              \
  } while (0)

// A place in a file. Lines and columns count from 1; a null or 0 is left out of a message.
typedef struct sfit_place {
  const char *file;
  size_t line;
  size_t column;
} sfit_place;

// Writes the message as one line of valid UTF-8, whatever the arguments hold. `error` may be null,
// and its old message may be one of the arguments.
void sfit_error_write(sfit_error *error, sfit_place place, const char *pattern, ...)
    SFIT_PRINTF(3, 4);

// Each writes a message and yields a status, as in `return SFIT_FAIL(...)`. They are macros so that
// static analysis sees which status that is.
#define SFIT_FAIL(error, status, ...)                                                              \
  (sfit_error_write(error, (sfit_place){0}, __VA_ARGS__), (sfit_status)(status))
#define SFIT_REFUSE(error, place, ...)                                                             \
  (sfit_error_write(error, place, __VA_ARGS__), (sfit_status)SFIT_INVALID)
#define SFIT_OUT_OF_MEMORY(error)                                                                  \
  SFIT_FAIL(error, SFIT_NO_MEMORY,                                                                 \
            "out of memory; use less data, fewer weights or a larger machine")

// Where the library sends warnings, since it never prints.
typedef struct sfit_warnings {
  void (*say)(void *context, const char *message);
  void *context;
} sfit_warnings;

// A null `warnings` drops the message.
void sfit_warn(const sfit_warnings *warnings, sfit_place place, const char *pattern, ...)
    SFIT_PRINTF(3, 4);

#endif
