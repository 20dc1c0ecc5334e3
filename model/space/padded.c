// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/space/padded.h"

#include <math.h>
#include <string.h>

// Sums of billions of such scores are still finite.
#define LARGEST_SCORE 1e290

typedef struct geometry {
  size_t columns;
  size_t stride;
  size_t rows;
  size_t first; // the example's first row in the padded array
  size_t padded_rows;
  // Rows come in runs: the heads of one item for arcs, and else all rows at once.
  size_t run;
  size_t padded_run;
} geometry;

static geometry geometry_of(sfit_padded_table at) {
  const sfit_table *table = &at.oracle->tables[at.table];
  const size_t items = table->source != SFIT_SOURCE_CONSTANT
                           ? sfit_padded_length(at.batch, at.example)
                           : at.batch->items;
  const size_t rows = sfit_source_rows(table->source, items);
  const size_t padded_rows = sfit_source_rows(table->source, at.batch->items);
  const bool arcs = table->source == SFIT_SOURCE_ARC;
  return (geometry){.columns = table->columns,
                    .stride = at.oracle->strides[at.table],
                    .rows = rows,
                    .first = at.example * padded_rows,
                    .padded_rows = padded_rows,
                    .run = arcs ? items + 1 : rows,
                    .padded_run = arcs ? at.batch->items + 1 : padded_rows};
}

static void read_run(const geometry *g, const void *padded, sfit_precision precision, size_t first,
                     double *cells) {
  for (size_t row = 0; row < g->run; row++) {
    double *to = cells + row * g->stride;
    if (precision == SFIT_DOUBLE) {
      memcpy(to, (const double *)padded + (first + row) * g->columns, g->columns * sizeof *to);
      continue;
    }
    const float *from = (const float *)padded + (first + row) * g->columns;
#pragma omp simd
    for (size_t column = 0; column < g->columns; column++) {
      to[column] = from[column];
    }
  }
}

static void write_run(const geometry *g, const double *cells, sfit_precision precision,
                      size_t first, void *padded) {
  for (size_t row = 0; row < g->run; row++) {
    const double *from = cells + row * g->stride;
    if (precision == SFIT_DOUBLE) {
      memcpy((double *)padded + (first + row) * g->columns, from, g->columns * sizeof *from);
      continue;
    }
    float *to = (float *)padded + (first + row) * g->columns;
#pragma omp simd
    for (size_t column = 0; column < g->columns; column++) {
      to[column] = (float)from[column];
    }
  }
}

// The first cell that is refused, or `count`. If the sizes' sum is in range, so is each.
static size_t first_refused(const double *cells, size_t count, bool are_scores) {
  double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
  for (size_t i = 0; i < count; i++) {
    sum += fabs(cells[i]);
  }
  size_t i = sum <= LARGEST_SCORE ? count : 0;
  while (i < count && (fabs(cells[i]) <= LARGEST_SCORE || (are_scores && cells[i] == -INFINITY))) {
    i++;
  }
  return i;
}

sfit_status sfit_padded_read(sfit_padded_table at, const void *padded, bool are_scores,
                             double *cells, sfit_error *error) {
  const geometry g = geometry_of(at);
  const size_t count = g.rows * g.stride;
  memset(cells, 0, count * sizeof *cells);
  for (size_t run = 0; padded != NULL && run * g.run < g.rows; run++) {
    read_run(&g, padded, at.batch->precision, g.first + run * g.padded_run,
             cells + run * g.run * g.stride);
  }
  const size_t refused = first_refused(cells, count, are_scores);
  if (refused == count || g.run == 0) {
    return SFIT_OK;
  }
  const size_t row = refused / g.stride;
  return SFIT_FAIL(error, SFIT_INVALID,
                   "the %s in row %zu, column %zu of the table '%s' is NaN or beyond 1e290; give a "
                   "smaller number%s",
                   are_scores ? "score" : "direction", row / g.run * g.padded_run + row % g.run,
                   refused % g.stride, at.oracle->tables[at.table].name,
                   are_scores ? ", or -INFINITY" : "");
}

void sfit_padded_write(sfit_padded_table at, const double *cells, void *padded) {
  const geometry g = geometry_of(at);
  const size_t row_bytes =
      g.columns * (at.batch->precision == SFIT_FLOAT ? sizeof(float) : sizeof(double));
  if (g.rows < g.padded_rows) {
    memset((char *)padded + g.first * row_bytes, 0, g.padded_rows * row_bytes);
  }
  for (size_t run = 0; run * g.run < g.rows; run++) {
    write_run(&g, cells + run * g.run * g.stride, at.batch->precision, g.first + run * g.padded_run,
              padded);
  }
}
