// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/objective/whitening.h"

#include "core/base/memory.h"

#include <gsl/gsl_linalg.h>
#include <math.h>
#include <string.h>

enum { SAMPLE_ROWS_PER_ATTRIBUTE = 48, FEWEST_SAMPLE_ROWS = 4096, ROWS_AT_ONCE = 64 };

static size_t weights_of(const sfit_block *block, size_t a) {
  return sfit_block_start(block, a + 1) - sfit_block_start(block, a);
}

static size_t first_columns(const sfit_block *block) {
  size_t a = 0;
  while (weights_of(block, a) == 0) {
    a++;
  }
  return weights_of(block, a);
}

bool sfit_whitening_suits(const sfit_block *block) {
  if (block->source == SFIT_SOURCE_CONSTANT || block->count == 0 ||
      block->attributes > SFIT_WHITENING_ATTRIBUTES) {
    return false;
  }
  const size_t columns = first_columns(block);
  bool alike = true;
  for (size_t a = 0; block->starts != NULL && alike && a < block->attributes; a++) {
    alike = weights_of(block, a) == 0 ||
            (weights_of(block, a) == columns &&
             memcmp(block->kept + block->starts[a], block->kept, columns * sizeof(uint32_t)) == 0);
  }
  return alike;
}

// Sums x x' over rows, some at a time.
typedef struct gram {
  size_t attributes;
  size_t stride;
  size_t waiting;
  double *rows;    // [ROWS_AT_ONCE][stride]
  double *centre;  // [stride]
  double *squares; // [stride], before centring
  double *sums;    // [attributes][stride], straight after `squares`
} gram;

static void flush(gram *g) {
  sfit_kernels_active()->product(&(sfit_product){.rows = g->attributes,
                                                 .inner = g->waiting,
                                                 .width = g->stride,
                                                 .a = g->rows,
                                                 .a_row_step = 1,
                                                 .a_inner_step = g->stride,
                                                 .b = g->rows,
                                                 .b_stride = g->stride,
                                                 .c = g->sums,
                                                 .c_stride = g->stride,
                                                 .add = true});
  g->waiting = 0;
}

// Candidates compete with each other, so only their differences from their set's mean count.
static void add_example(gram *g, sfit_rows rows, bool competing) {
  memset(g->centre, 0, g->stride * sizeof *g->centre);
  for (size_t e = rows.starts[0]; competing && e < rows.starts[rows.count]; e++) {
    g->centre[rows.ids[e]] -= sfit_rows_value(&rows, e) / (double)rows.count;
  }
  for (size_t r = 0; r < rows.count; r++) {
    double *row = memcpy(g->rows + g->waiting * g->stride, g->centre, g->stride * sizeof *row);
    for (sfit_row_entry e = sfit_row_entries(&rows, r, r + 1); sfit_row_entry_next(&e);) {
      row[e.id] += e.value;
    }
    for (size_t a = 0; a < g->attributes; a++) {
      g->squares[a] += (row[a] - g->centre[a]) * (row[a] - g->centre[a]);
    }
    if (++g->waiting == ROWS_AT_ONCE) {
      flush(g);
    }
  }
}

static bool usable(double square) {
  return square > 1e-280 && square < 1e280;
}

static void correlate(const sfit_loss_setup *setup, gram *g, sfit_whitening *whitening) {
  const sfit_dataset *data = setup->data;
  const sfit_source source = whitening->block->source;
  const size_t n = g->attributes;
  double rows = (double)data->rows[source].count;
  sfit_team_sum(setup->team, &rows, 1);
  const double share = (double)sfit_max(FEWEST_SAMPLE_ROWS, n * SAMPLE_ROWS_PER_ATTRIBUTE) / rows;
  whitening->sampled = share < 1;
  for (size_t i = 0; i < data->count; i++) {
    sfit_random random = sfit_random_start(0, data->records[i].index);
    if (sfit_random_uniform(&random) < share) {
      add_example(g, sfit_dataset_rows(data, i, source), source == SFIT_SOURCE_CANDIDATE);
    }
  }
  flush(g);
  sfit_team_sum(setup->team, g->squares, (n + 1) * g->stride);
  double *square = whitening->squares;
  double *correlation = whitening->correlations;
  for (size_t a = 0; a < n; a++) {
    if (weights_of(whitening->block, a) == 0) {
      continue;
    }
    *square++ = usable(g->squares[a]) ? g->squares[a] : 0;
    for (size_t b = 0; b < n; b++) {
      if (weights_of(whitening->block, b) > 0) {
        *correlation++ =
            usable(g->squares[a]) && usable(g->squares[b])
                ? g->sums[a * g->stride + b] / sqrt(g->squares[a]) / sqrt(g->squares[b])
                : a == b;
      }
    }
  }
}

sfit_status sfit_whitening_create(const sfit_loss_setup *setup, const sfit_block *block,
                                  sfit_whitening *whitening, sfit_error *error) {
  const size_t n = block->attributes;
  const size_t stride = sfit_kernels_width(n);
  const size_t columns = first_columns(block);
  const size_t width = sfit_kernels_width(columns);
  *whitening = (sfit_whitening){.block = block,
                                .attributes = block->count / columns,
                                .columns = columns,
                                .squares = sfit_allocate(n, sizeof(double)),
                                .correlations = sfit_allocate(n * n, sizeof(double)),
                                .inverse = sfit_allocate(n * n, sizeof(double)),
                                .padded = sfit_allocate(2 * n * width, sizeof(double)),
                                .width = width};
  double *memory = sfit_allocate((ROWS_AT_ONCE + 2 + n) * stride, sizeof *memory);
  const bool ready = whitening->squares != NULL && whitening->correlations != NULL &&
                     whitening->inverse != NULL && whitening->padded != NULL && memory != NULL;
  const sfit_status status = sfit_team_allocated(setup->team, ready, error);
  if (status == SFIT_OK) {
    double *centre = memory + ROWS_AT_ONCE * stride;
    correlate(setup, &(gram){n, stride, 0, memory, centre, centre + stride, centre + 2 * stride},
              whitening);
  } else {
    sfit_whitening_free(whitening);
    *whitening = (sfit_whitening){0};
  }
  free(memory);
  return status;
}

void sfit_whitening_free(sfit_whitening *whitening) {
  free(whitening->squares);
  free(whitening->correlations);
  free(whitening->inverse);
  free(whitening->padded);
}

// The diagonal of c X'X + the penalty's curvature, for the mean c, over the true one. And the
// penalty's share of it.
static void even_out(const sfit_whitening *whitening, const double *curvatures,
                     const double *penalty_shares, double *ratios, double *shares) {
  const size_t n = whitening->attributes;
  const double *squares = whitening->squares;
  double sum = 0;
  double count = 0;
  for (size_t a = 0; a < n; a++) {
    if (squares[a] > 0) {
      sum += curvatures[a] * (1 - penalty_shares[a]) / squares[a];
      count++;
    }
  }
  for (size_t a = 0; a < n; a++) {
    const double ratio = sum / fmax(count, 1) * squares[a] / curvatures[a] + penalty_shares[a];
    ratios[a] = squares[a] > 0 && isnormal(ratio) ? ratio : 1;
    shares[a] = fmin(penalty_shares[a] / ratios[a], 1);
  }
}

static double largest_inflation(const sfit_whitening *whitening) {
  const size_t n = whitening->attributes;
  double largest = 0;
  for (size_t a = 0; a < n; a++) {
    double sum = 0;
    for (size_t b = a; b < n; b++) {
      sum += whitening->inverse[b * n + a] * whitening->inverse[b * n + a];
    }
    largest = fmax(largest, sum);
  }
  return largest;
}

// inverse(R') is huge along a combination of collinear attributes, which is harmless only while
// that combination stays flat. Scales that are out of proportion to the attributes' sizes would
// tilt it, so that part of them, t, is moved to the other side: Mix = diag(1 / t) inverse(R')
// diag(t).
void sfit_whitening_update(sfit_whitening *whitening, const double *curvatures,
                           const double *penalty_shares) {
  const size_t n = whitening->attributes;
  double ratios[SFIT_WHITENING_ATTRIBUTES]; // t^2
  double shares[SFIT_WHITENING_ATTRIBUTES];
  even_out(whitening, curvatures, penalty_shares, ratios, shares);
  // This keeps the matrix positive definite, and a sample's chance collinearities harmless.
  const double ridge = whitening->sampled ? 1e-6 : 1e-10;
  double *matrix = whitening->inverse;
  for (size_t a = 0; a < n; a++) {
    for (size_t b = 0; b <= a; b++) {
      const double shrink = sqrt((1 - shares[a]) * (1 - shares[b]));
      matrix[a * n + b] = whitening->correlations[a * n + b] * shrink;
    }
    matrix[a * n + a] += shares[a] + ridge;
  }
  gsl_matrix_view view = gsl_matrix_view_array(matrix, n, n);
  gsl_linalg_cholesky_decomp1(&view.matrix);
  gsl_linalg_tri_invert(CblasLower, CblasNonUnit, &view.matrix);
  for (size_t a = 0; a < n; a++) {
    for (size_t b = 0; b < a; b++) {
      matrix[a * n + b] *= sqrt(ratios[a] / ratios[b]);
    }
    memset(matrix + a * n + a + 1, 0, (n - a - 1) * sizeof *matrix);
  }
  whitening->inflation = largest_inflation(whitening);
}

void sfit_whitening_mix(const sfit_whitening *whitening, double *vector, bool transposed) {
  const size_t n = whitening->attributes;
  const size_t columns = whitening->columns;
  const size_t width = whitening->width;
  double *own = vector + whitening->block->first;
  double *mixed = whitening->padded + n * width;
  for (size_t a = 0; a < n; a++) {
    memcpy(whitening->padded + a * width, own + a * columns, columns * sizeof *own);
  }
  sfit_kernels_active()->product(&(sfit_product){.rows = n,
                                                 .inner = n,
                                                 .width = width,
                                                 .a = whitening->inverse,
                                                 .a_row_step = transposed ? n : 1,
                                                 .a_inner_step = transposed ? 1 : n,
                                                 .b = whitening->padded,
                                                 .b_stride = width,
                                                 .c = mixed,
                                                 .c_stride = width});
  for (size_t a = 0; a < n; a++) {
    memcpy(own + a * columns, mixed + a * width, columns * sizeof *own);
  }
}
