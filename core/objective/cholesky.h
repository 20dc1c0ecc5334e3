// SPDX-License-Identifier: GPL-3.0-or-later
// The Cholesky factor U of a matrix A = U'U with about a thousand rows, for a preconditioner. It is
// found with the vector kernels on threads, since GSL's own BLAS would take longer than the fit.
#ifndef SFIT_CORE_OBJECTIVE_CHOLESKY_H
#define SFIT_CORE_OBJECTIVE_CHOLESKY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct sfit_cholesky {
  size_t size;
  float *rows; // row after row, each from the diagonal on; the caller's to free
} sfit_cholesky;

enum { SFIT_CHOLESKY_MOST = 1500 }; // rows

// Adds row i of A to zeros. Any thread may call it.
typedef void sfit_row_source(const void *context, size_t i, double *row);

// A must be well inside the positive definite matrices. False if no memory is left.
bool sfit_cholesky_create(size_t size, sfit_row_source *source, const void *context, int threads,
                          sfit_cholesky *factor);

// Multiplies by the inverse of U, or of U', in place.
void sfit_cholesky_solve(const sfit_cholesky *factor, int threads, double *vector, bool transposed);

#endif
