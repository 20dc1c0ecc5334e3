// SPDX-License-Identifier: GPL-3.0-or-later
// Products with a matrix of a few scattered cells. Part of vector.c.
//
// LANES rows are done at once, each in a lane, so that a cell of the matrix costs one vector step.
#ifndef SFIT_CORE_KERNELS_SCATTERED_H
#define SFIT_CORE_KERNELS_SCATTERED_H

#include "core/kernels/kernels.h"
#include "core/kernels/lanes.h"

// to[j] = column j of up to LANES rows, with 0 for those that are missing. Returns the rows' sums.
INLINE vector load_columns(const sfit_scattered *m, const double *from, size_t rows, vector *to) {
  const double *row[LANES];
  UNROLL for (size_t r = 0; r < LANES; r++) {
    row[r] = from + (r < rows ? r : 0) * m->width;
  }
  const mask present = first_lanes(rows);
  vector sums = {0};
  for (size_t j = 0, size = m->size; j < size; j++) {
    vector column = {0};
    UNROLL for (size_t r = 0; r < LANES; r++) {
      column[r] = row[r][j];
    }
    to[j] = (vector)((mask)column & present);
    sums += to[j];
  }
  return sums;
}

static void scattered_product(const sfit_scattered *matrix, double *to, const double *from,
                              size_t rows, double *scratch) {
  const sfit_scattered m = *matrix;
  vector *in = (vector *)(void *)scratch;
  vector *out = in + m.size;
  for (size_t first = 0; first < rows; first += LANES) {
    const vector shared = m.base * load_columns(&m, from + first * m.width, rows - first, in);
    for (size_t j = 0; j < m.size; j++) {
      out[j] = shared;
    }
    for (size_t k = 0; k < m.count; k++) {
      out[m.columns[k]] += m.values[k] * in[m.rows[k]];
    }
    for (size_t r = 0; r < LANES && first + r < rows; r++) {
      double *row = to + (first + r) * m.width;
      const double *lane = (const double *)out + r;
      store(row + m.width - LANES, (vector){0});
      for (size_t j = 0; j < m.size; j++) {
        row[j] = lane[j * LANES];
      }
    }
  }
}

static void scattered_sums(const sfit_scattered *matrix, double *sums, const double *a,
                           const double *b, size_t rows, double *scratch) {
  const sfit_scattered m = *matrix;
  vector *left = (vector *)(void *)scratch;
  vector *right = left + m.size;
  for (size_t first = 0; first < rows; first += LANES) {
    load_columns(&m, a + first * m.width, rows - first, left);
    load_columns(&m, b + first * m.width, rows - first, right);
    for (size_t k = 0; k < m.count; k++) {
      store(sums + k * LANES, load(sums + k * LANES) + left[m.rows[k]] * right[m.columns[k]]);
    }
  }
}

#endif
