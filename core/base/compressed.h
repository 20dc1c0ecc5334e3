// SPDX-License-Identifier: GPL-3.0-or-later
// A sparse matrix in single precision, stored row by row. Zero-initialise for an empty one.
#ifndef SFIT_CORE_BASE_COMPRESSED_H
#define SFIT_CORE_BASE_COMPRESSED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A column may stand twice in a row; its values add up.
typedef struct sfit_entry32 {
  uint32_t column;
  float value;
} sfit_entry32;

typedef struct sfit_compressed {
  size_t rows;
  uint32_t *starts;      // [rows + 1]
  sfit_entry32 *entries; // [starts[rows]]
} sfit_compressed;

// These two return false if no memory is left, and the matrix must be freed in either case.
bool sfit_compressed_create(size_t rows, size_t entries, sfit_compressed *matrix);
bool sfit_compressed_transpose(const sfit_compressed *matrix, size_t columns,
                               sfit_compressed *transposed);
void sfit_compressed_free(sfit_compressed *matrix);

// to = matrix * from, with the same bits for any number of threads.
void sfit_compressed_multiply(const sfit_compressed *matrix, const double *from, double *to,
                              int threads);

#endif
