// SPDX-License-Identifier: GPL-3.0-or-later
// What the parts of <sfit/sfit.h> share.
#ifndef SFIT_HANDLES_H
#define SFIT_HANDLES_H

#include "structure.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SFIT_API __attribute__((visibility("default")))

typedef struct sfit_experiment sfit_experiment; // settings, and added structures
typedef struct sfit_data sfit_data;             // examples in memory
typedef struct sfit_stream sfit_stream;         // a model's input, read piece by piece
typedef struct sfit_model sfit_model;           // all that prediction needs
typedef struct sfit_answers sfit_answers;       // a model's predictions for some examples
typedef struct sfit_space sfit_space;           // a structure alone, with no weights

// The type of the numbers in an array of yours. The library computes in doubles.
typedef enum sfit_precision { SFIT_DOUBLE, SFIT_FLOAT } sfit_precision;

// Takes the next bytes of a long result. Any status but SFIT_OK ends the call, and is its result.
// `error` is the call's own, and may be null.
typedef sfit_status sfit_sink(void *context, const char *bytes, size_t length, sfit_error *error);

// "MAJOR.MINOR.PATCH", of the library in use.
SFIT_API const char *sfit_version(void);

// Frees text or bytes that the library gave you to keep.
SFIT_API void sfit_free(void *bytes);

#ifdef __cplusplus
}
#endif

#endif
