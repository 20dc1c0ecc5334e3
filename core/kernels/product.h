// SPDX-License-Identifier: GPL-3.0-or-later
// The matrix product, in tiles that stay in registers. Part of vector.c.
#ifndef SFIT_CORE_KERNELS_PRODUCT_H
#define SFIT_CORE_KERNELS_PRODUCT_H

#include "core/kernels/kernels.h"
#include "core/kernels/lanes.h"

enum { TILE_VECTORS = 3, TILE_ROWS = REGISTERS / 4 };

// C's tile at (i, j). Each cell is summed in the order of k, whatever tile it falls in.
INLINE void product_tile(const sfit_product *p, size_t i, size_t j, size_t rows, size_t vectors) {
  const size_t row_step = p->a_row_step;
  const size_t c_stride = p->c_stride;
  const double *a = p->a + i * row_step;
  const double *b = p->b + j;
  double *c = p->c + i * c_stride + j;
  vector sums[TILE_ROWS][RUN];
  UNROLL for (size_t r = 0; r < rows; r++) {
    UNROLL for (size_t v = 0; v < vectors; v++) {
      sums[r][v] = p->add ? load(c + r * c_stride + v * LANES) : (vector){0};
    }
  }
  for (size_t k = p->inner; k > 0; k--, a += p->a_inner_step, b += p->b_stride) {
    UNROLL for (size_t r = 0; r < rows; r++) {
      const vector factor = broadcast(a[r * row_step]);
      UNROLL for (size_t v = 0; v < vectors; v++) {
        sums[r][v] += factor * load(b + v * LANES);
      }
    }
  }
  UNROLL for (size_t r = 0; r < rows; r++) {
    UNROLL for (size_t v = 0; v < vectors; v++) {
      store(c + r * c_stride + v * LANES, sums[r][v]);
    }
  }
}

// Some rows of C, in tiles of up to `most` vectors.
INLINE void product_rows(const sfit_product *p, size_t i, size_t rows, size_t most) {
  size_t j = 0;
  for (size_t left = p->width / LANES; left > 0;) {
    const size_t vectors = next_run(left, most);
    UNROLL for (size_t v = 1; v <= most; v++) {
      if (v == vectors) {
        product_tile(p, i, j, rows, v);
      }
    }
    j += vectors * LANES;
    left -= vectors;
  }
}

static void product(const sfit_product *request) {
  const sfit_product p = *request;
  size_t i = 0;
  for (; i + TILE_ROWS <= p.rows; i += TILE_ROWS) {
    product_rows(&p, i, TILE_ROWS, TILE_VECTORS);
  }
  for (; i + 2 <= p.rows; i += 2) {
    product_rows(&p, i, 2, 4);
  }
  if (i < p.rows) {
    product_rows(&p, i, 1, RUN);
  }
}

#endif
