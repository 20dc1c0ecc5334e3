// SPDX-License-Identifier: GPL-3.0-or-later
// The vector kernels: one source, compiled per instruction set and chosen at run time.
//
// Matrices are row-major. A `width` counts doubles and is a multiple of `lanes`, as every stride
// from sfit_kernels_stride is for two columns or more. Pointers need no special alignment.
#ifndef SFIT_CORE_KERNELS_KERNELS_H
#define SFIT_CORE_KERNELS_KERNELS_H

#include "core/base/error.h"

#include <stdbool.h>
#include <stdint.h>

// C = A B, or C += A B. A's two steps let it be read transposed.
typedef struct sfit_product {
  size_t rows;  // of A and C
  size_t inner; // columns of A, rows of B
  size_t width; // columns of B and C
  const double *a;
  size_t a_row_step; // A[i][k] is a[i * a_row_step + k * a_inner_step]
  size_t a_inner_step;
  const double *b;
  size_t b_stride;
  double *c;
  size_t c_stride;
  bool add;
} sfit_product;

typedef struct sfit_kernels {
  const char *name;
  size_t lanes;

  void (*product)(const sfit_product *product);
  // to[i] = exp(from[i]) for any count, to about an ulp; in place if they are the same. Below -708,
  // -INFINITY included, it gives 0. Inputs must not exceed 709.
  void (*exp)(double *to, const double *from, size_t count);
  // For each of `rows` rows: shifts[r] = the largest of its `columns` values, and
  // to = exp(from - shifts[r]), with 0 from there up to `width`. A row of -INFINITY gives zeros.
  void (*exp_rows)(double *to, const double *from, size_t rows, size_t columns, size_t width,
                   double *shifts);
} sfit_kernels;

// The best that this processor runs, or the one that SFIT_KERNEL names.
const sfit_kernels *sfit_kernels_active(void);

// Refuses an SFIT_KERNEL that is unknown or that this processor cannot run.
sfit_status sfit_kernels_check(sfit_error *error);

// The kernels that this processor runs, by index from the portable one; then null.
const sfit_kernels *sfit_kernels_available(size_t index);

// For tests: replaces the active kernels. No oracle or thread may exist yet.
void sfit_kernels_use(const sfit_kernels *kernels);

// The distance between the rows of a table. One column is not padded.
static inline size_t sfit_kernels_stride(size_t columns) {
  const size_t lanes = sfit_kernels_active()->lanes;
  return columns <= 1 ? columns : (columns + lanes - 1) / lanes * lanes;
}

#endif
