// SPDX-License-Identifier: GPL-3.0-or-later
// Row by row:  U[i] = (A[i] - sum_k<i U[k][i] U[k]) / U[i][i].  A panel of rows takes the terms of
// all earlier panels at once, as a matrix product.
#include "core/objective/cholesky.h"

#include "core/base/memory.h"
#include "core/base/threads.h"
#include "core/kernels/kernels.h"

#include <math.h>

enum { PANEL = 32, COLUMNS_AT_ONCE = 48 };

// Rows `first` up to `end` lose the terms k from `earliest` up to `first`.
typedef struct update {
  double *matrix;
  size_t width;
  size_t first;
  size_t end;
  size_t earliest;
  double *negated; // [k - earliest][PANEL]: -U[k][i]
} update;

static void update_columns(void *context, size_t first_run, size_t end_run) {
  const update *u = context;
  for (size_t run = first_run; run < end_run; run++) {
    const size_t j = u->first / PANEL * PANEL + run * COLUMNS_AT_ONCE;
    sfit_kernels_active()->product(&(sfit_product){.rows = u->end - u->first,
                                                   .inner = u->first - u->earliest,
                                                   .width = sfit_min(COLUMNS_AT_ONCE, u->width - j),
                                                   .a = u->negated,
                                                   .a_row_step = 1,
                                                   .a_inner_step = PANEL,
                                                   .b = u->matrix + u->earliest * u->width + j,
                                                   .b_stride = u->width,
                                                   .c = u->matrix + u->first * u->width + j,
                                                   .c_stride = u->width,
                                                   .add = true});
  }
}

static void subtract_terms(update u, int threads) {
  for (size_t k = u.earliest; k < u.first; k++) {
    for (size_t i = u.first; i < u.end; i++) {
      u.negated[(k - u.earliest) * PANEL + i - u.first] = -u.matrix[k * u.width + i];
    }
  }
  const size_t columns = u.width - u.first / PANEL * PANEL;
  sfit_threads_split((columns + COLUMNS_AT_ONCE - 1) / COLUMNS_AT_ONCE, threads, update_columns,
                     &u);
}

bool sfit_cholesky_create(double *matrix, size_t size, int threads, sfit_cholesky *factor) {
  const size_t width = sfit_kernels_width(size);
  double *negated = sfit_allocate(size, PANEL * sizeof *negated);
  float *packed = negated != NULL ? sfit_allocate(size * (size + 1) / 2, sizeof *packed) : NULL;
  *factor = (sfit_cholesky){size, packed};
  for (size_t i = 0; packed != NULL && i < size; i++) {
    const size_t panel = i / PANEL * PANEL;
    if (i == panel) {
      subtract_terms((update){matrix, width, i, sfit_min(i + PANEL, size), 0, negated}, threads);
    } else {
      subtract_terms((update){matrix, width, i, i + 1, panel, negated}, 1);
    }
    double *row = matrix + i * width;
    const double scale = 1 / sqrt(row[i]);
    for (size_t j = panel; j < i; j++) {
      row[j] = 0;
    }
    for (size_t j = i; j < size; j++) {
      row[j] *= scale;
      *packed++ = (float)row[j];
    }
  }
  free(negated);
  return factor->rows != NULL;
}

// ---- Solving ----
// A band of rows is a small triangle, which one thread solves, and the columns beyond it.

enum { BAND = 128, RUN = 16, MOST_SOLVING_THREADS = 4 };

typedef struct band {
  const sfit_cholesky *factor;
  double *vector;
  size_t first;
  size_t end;
} band;

// U[i][j] and the rest of that row.
static const float *cell(const sfit_cholesky *factor, size_t i, size_t j) {
  return factor->rows + i * (2 * factor->size + 1 - i) / 2 + j - i;
}

// The columns beyond the band lose the band's terms, in runs.
static void push_beyond(void *context, size_t first_run, size_t end_run) {
  const band *b = context;
  const size_t j = b->end + first_run * RUN;
  const size_t count = sfit_min(b->end + end_run * RUN, b->factor->size) - j;
  for (size_t i = b->first; i < b->end; i++) {
    sfit_kernels_active()->add_scaled(b->vector + j, cell(b->factor, i, j), -b->vector[i], count);
  }
}

// Some of the band's rows lose the terms of the columns beyond it.
static void pull_from_beyond(void *context, size_t first, size_t end) {
  const band *b = context;
  for (size_t i = b->first + first; i < b->first + end; i++) {
    b->vector[i] -= sfit_kernels_active()->dot(cell(b->factor, i, b->end), b->vector + b->end,
                                               b->factor->size - b->end);
  }
}

void sfit_cholesky_solve(const sfit_cholesky *factor, int threads, double *vector, bool transposed) {
  const sfit_kernels *kernels = sfit_kernels_active();
  const size_t bands = (factor->size + BAND - 1) / BAND;
  for (size_t step = 0; step < bands; step++) {
    const size_t first = (transposed ? step : bands - 1 - step) * BAND;
    band b = {factor, vector, first, sfit_min(first + BAND, factor->size)};
    const size_t beyond = factor->size - b.end;
    const int used = beyond < BAND ? 1 : threads < MOST_SOLVING_THREADS ? threads : MOST_SOLVING_THREADS;
    if (transposed) {
      for (size_t i = first; i < b.end; i++) {
        const float *row = cell(factor, i, i);
        vector[i] /= row[0];
        kernels->add_scaled(vector + i + 1, row + 1, -vector[i], b.end - i - 1);
      }
      sfit_threads_split((beyond + RUN - 1) / RUN, used, push_beyond, &b);
    } else {
      sfit_threads_split(b.end - first, used, pull_from_beyond, &b);
      for (size_t i = b.end; i-- > first;) {
        const float *row = cell(factor, i, i);
        vector[i] = (vector[i] - kernels->dot(row + 1, vector + i + 1, b.end - i - 1)) / row[0];
      }
    }
  }
}
