// SPDX-License-Identifier: GPL-3.0-or-later
// Reads rows of attributes from a caller's dense or sparse matrix.
#ifndef SFIT_FORMATS_MATRIX_H
#define SFIT_FORMATS_MATRIX_H

#include "core/data/dataset.h"

#include <sfit/data.h>

typedef struct sfit_matrix_reader {
  const sfit_matrix *matrix; // borrowed, with its names, starts and indices checked
  uint32_t *attributes;      // [columns]
  uint32_t bias;             // or SFIT_NO_ID
  size_t next_row;
  uint32_t *ids; // room for the longest row
  double *values;
} sfit_matrix_reader;

// Adds the columns' names to `attributes`.
sfit_status sfit_matrix_start(const sfit_matrix *matrix, sfit_attributes *attributes,
                              sfit_matrix_reader *reader, sfit_error *error);
// Adds the next `count` rows, without their zeros. A value that is not finite is refused.
sfit_status sfit_matrix_read(sfit_matrix_reader *reader, size_t count, sfit_rows *rows,
                             sfit_error *error);
void sfit_matrix_reader_free(sfit_matrix_reader *reader);

#endif
