// SPDX-License-Identifier: GPL-3.0-or-later
// Row by row:  U[i] = (A[i] - sum_k<i U[k][i] U[k]) / U[i][i].  A panel of rows takes the terms of
// all earlier panels at once, as a matrix product.
#include "core/objective/cholesky.h"

#include "core/base/memory.h"
#include "core/base/threads.h"
#include "core/kernels/kernels.h"

#include <assert.h>
#include <math.h>
#include <string.h>

enum { PANEL = 32, COLUMNS_AT_ONCE = 48 };

// Each panel holds its rows from its own first column on.
typedef struct factoring {
  size_t size;
  size_t width;
  double *panels;
  sfit_row_source *source;
  const void *context;
  // Rows `first` up to `end` are to lose the terms k from `earliest` up to `first`.
  size_t first;
  size_t end;
  size_t earliest;
  double *negated; // [k][PANEL]: -U[k][i]
} factoring;

static size_t panel_start(size_t i) {
  return i / PANEL * PANEL;
}

static size_t stride_of(const factoring *f, size_t i) {
  return f->width - panel_start(i);
}

static size_t offset_of(const factoring *f, size_t i, size_t j) {
  const size_t start = panel_start(i);
  return start * (2 * f->width + PANEL - start) / 2 + (i - start) * stride_of(f, i) + j - start;
}

static void fill_rows(void *context, size_t first, size_t end) {
  const factoring *f = context;
  double row[SFIT_CHOLESKY_MOST + PANEL];
  for (size_t i = first; i < end; i++) {
    f->source(f->context, i, memset(row, 0, f->width * sizeof *row));
    memcpy(f->panels + offset_of(f, i, panel_start(i)), row + panel_start(i),
           stride_of(f, i) * sizeof *row);
  }
}

static void update_columns(void *context, size_t first_run, size_t end_run) {
  const factoring *f = context;
  for (size_t run = first_run; run < end_run; run++) {
    const size_t j = panel_start(f->first) + run * COLUMNS_AT_ONCE;
    for (size_t k = f->earliest; k < f->first; k += PANEL) {
      sfit_kernels_active()->product(
          &(sfit_product){.rows = f->end - f->first,
                          .inner = sfit_min(PANEL, f->first - k),
                          .width = sfit_min(COLUMNS_AT_ONCE, f->width - j),
                          .a = f->negated + k * PANEL,
                          .a_row_step = 1,
                          .a_inner_step = PANEL,
                          .b = f->panels + offset_of(f, k, j),
                          .b_stride = stride_of(f, k),
                          .c = f->panels + offset_of(f, f->first, j),
                          .c_stride = stride_of(f, f->first),
                          .add = true});
    }
  }
}

// A panel's first row brings the whole panel up to date with the earlier ones.
static void subtract_terms(factoring *f, size_t row, int threads) {
  const bool opens = row == panel_start(row);
  f->first = row;
  f->end = opens ? sfit_min(row + PANEL, f->size) : row + 1;
  f->earliest = opens ? 0 : panel_start(row);
  for (size_t k = f->earliest; k < row; k++) {
    const double *own = f->panels + offset_of(f, k, row);
    for (size_t i = 0; i < f->end - row; i++) {
      f->negated[k * PANEL + i] = -own[i];
    }
  }
  sfit_threads_deal((stride_of(f, row) + COLUMNS_AT_ONCE - 1) / COLUMNS_AT_ONCE,
                    opens ? threads : 1, update_columns, f);
}

bool sfit_cholesky_create(size_t size, sfit_row_source *source, const void *context, int threads,
                          sfit_cholesky *factor) {
  assert(size > 0 && size <= SFIT_CHOLESKY_MOST);
  factoring f = {.size = size,
                 .width = sfit_kernels_width(size),
                 .source = source,
                 .context = context,
                 .negated = sfit_allocate(size, PANEL * sizeof(double))};
  f.panels = sfit_allocate_unset(offset_of(&f, size - 1, f.width), sizeof *f.panels);
  const bool ready = f.negated != NULL && f.panels != NULL;
  float *packed = ready ? sfit_allocate_unset(size * (size + 1) / 2, sizeof *packed) : NULL;
  *factor = (sfit_cholesky){size, packed};
  if (packed != NULL) {
    sfit_threads_deal(size, threads, fill_rows, &f);
  }
  for (size_t i = 0; packed != NULL && i < size; i++) {
    subtract_terms(&f, i, threads);
    double *row = f.panels + offset_of(&f, i, i);
    const double scale = 1 / sqrt(row[0]);
    for (size_t j = 0; j < size - i; j++) {
      row[j] *= scale;
      *packed++ = (float)row[j];
    }
  }
  free(f.negated);
  free(f.panels);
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

void sfit_cholesky_solve(const sfit_cholesky *factor, int threads, double *vector,
                         bool transposed) {
  const sfit_kernels *kernels = sfit_kernels_active();
  const size_t bands = (factor->size + BAND - 1) / BAND;
  for (size_t step = 0; step < bands; step++) {
    const size_t first = (transposed ? step : bands - 1 - step) * BAND;
    band b = {factor, vector, first, sfit_min(first + BAND, factor->size)};
    const size_t beyond = factor->size - b.end;
    const int used = beyond < BAND                    ? 1
                     : threads < MOST_SOLVING_THREADS ? threads
                                                      : MOST_SOLVING_THREADS;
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
