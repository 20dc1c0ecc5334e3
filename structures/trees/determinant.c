// SPDX-License-Identifier: GPL-3.0-or-later
// The matrix-tree theorem: Z is the determinant of the Laplacian of the arcs' weights w,
//
//   L[i][i] = sum_h w[i][h]      L[i][j] = -w[i][word j]
//
// For a single root, the root's arcs leave the diagonal and replace column 0.
#include "structures/trees/arcs.h"

#include "core/kernels/kernels.h"

#include <string.h>

// No weight exceeds 1, so the inverse's largest entry says how far rounding errors can grow. It is
// large when some words much prefer each other to any way out of their cycle.
#define LARGEST_INVERSE 1e4

// Every tree has one arc from each row, and with a single root one from column 0, so each of those
// can be scaled to a largest weight of 1. Returns the log of what that takes from Z.
static double weigh(const sfit_arcs *arcs, double *weights) {
  const size_t n = arcs->words;
  double shift = 0;
  double root_top = -INFINITY;
  for (size_t i = 0; i < n; i++) {
    const double *row = arcs->scores + i * (n + 1);
    double top = -INFINITY;
    for (size_t h = arcs->single_root; h <= n; h++) {
      top = row[h] > top ? row[h] : top;
    }
    top = top > -INFINITY ? top : row[0];
    if (top == -INFINITY) {
      return top;
    }
    for (size_t h = 0; h <= n; h++) {
      weights[i * (n + 1) + h] = row[h] - top;
    }
    root_top = fmax(root_top, row[0] - top);
    shift += top;
  }
  if (root_top == -INFINITY) {
    return root_top;
  }
  for (size_t i = 0; arcs->single_root && i < n; i++) {
    weights[i * (n + 1)] -= root_top;
  }
  sfit_kernels_active()->exp(weights, weights, n * (n + 1));
  return arcs->single_root ? shift + root_top : shift;
}

static void fill_laplacian(const sfit_arcs *arcs, const double *weights, double *laplacian,
                           size_t width) {
  const size_t n = arcs->words;
  memset(laplacian, 0, n * width * sizeof *laplacian);
  for (size_t i = 0; i < n; i++) {
    const double *w = weights + i * (n + 1);
    double *row = laplacian + i * width;
    double total = arcs->single_root ? 0 : w[0];
    for (size_t j = 0; j < n; j++) {
      row[j] = -w[j + 1];
      total += w[j + 1];
    }
    row[i] = total;
    if (arcs->single_root) {
      row[0] = w[0];
    }
  }
}

static void swap(double *a, double *b, size_t count, size_t step) {
  for (size_t i = 0; i < count * step; i += step) {
    const double kept = a[i];
    a[i] = b[i];
    b[i] = kept;
  }
}

// Divides row k by its pivot and takes it from the others. Column k, which that would leave as the
// identity's, gets the inverse's in its place. `room` is [2][width].
static void eliminate(double *matrix, size_t n, size_t width, size_t k, double *room) {
  double *row = room;
  double *column = room + width;
  const double scale = 1 / matrix[k * width + k];
  for (size_t i = 0; i < n; i++) {
    column[i] = -scale * matrix[i * width + k];
    matrix[i * width + k] = 0;
  }
  memcpy(row, matrix + k * width, width * sizeof *row);
  memset(matrix + k * width, 0, width * sizeof *matrix);
  row[k] = 1;
  column[k] = scale;
  sfit_kernels_active()->product(&(sfit_product){.rows = n,
                                                 .inner = 1,
                                                 .width = width,
                                                 .a = column,
                                                 .a_row_step = 1,
                                                 .b = row,
                                                 .c = matrix,
                                                 .c_stride = width,
                                                 .add = true});
}

// In place, by Gauss-Jordan elimination with partial pivoting. In the vector kernels that is
// several times as fast as GSL's inverse. False if the inverse is too large to trust.
static bool invert(sfit_arcs *arcs, double *matrix, size_t width, double *log_determinant) {
  const size_t n = arcs->words;
  for (size_t k = 0; k < n; k++) {
    size_t best = k;
    for (size_t i = k + 1; i < n; i++) {
      best = fabs(matrix[i * width + k]) > fabs(matrix[best * width + k]) ? i : best;
    }
    const double pivot = fabs(matrix[best * width + k]);
    if (!(pivot * LARGEST_INVERSE > 1)) {
      return false;
    }
    *log_determinant += log(pivot);
    arcs->order[k] = best;
    swap(matrix + k * width, matrix + best * width, best != k ? n : 0, 1);
    eliminate(matrix, n, width, k, matrix + n * width);
  }
  for (size_t k = n; k-- > 0;) { // a swap of rows is one of the inverse's columns
    swap(matrix + k, matrix + arcs->order[k], arcs->order[k] != k ? n : 0, width);
  }
  bool sound = true;
  for (size_t i = 0; i < n * width; i++) {
    sound &= fabs(matrix[i]) < LARGEST_INVERSE;
  }
  return sound;
}

// False if the result cannot be trusted.
static bool by_determinant(sfit_arcs *arcs) {
  const size_t n = arcs->words;
  double *weights = arcs->marginals;
  const size_t width = sfit_kernels_width(n);
  double *inverse = arcs->scratch; // [words + 2][width]
  arcs->log_z = weigh(arcs, weights);
  if (arcs->log_z == -INFINITY) {
    return true;
  }
  fill_laplacian(arcs, weights, inverse, width);
  double log_determinant = 0;
  if (!invert(arcs, inverse, width, &log_determinant)) {
    return false;
  }
  arcs->log_z += log_determinant;
  // p(arc) = w d log det L / dw, and d log det L / d L[i][j] = inverse[j][i].
  for (size_t i = 0; i < n; i++) {
    double *row = weights + i * (n + 1);
    const double diagonal = arcs->single_root && i == 0 ? 0 : inverse[i * width + i];
    row[0] *= fmax(0, arcs->single_root ? inverse[i] : diagonal);
    for (size_t j = 0; j < n; j++) {
      const double slope = diagonal - (arcs->single_root && j == 0 ? 0 : inverse[j * width + i]);
      row[j + 1] *= slope > 0 ? slope : 0;
    }
  }
  return true;
}

static void sum(sfit_arcs *arcs) {
  if (!by_determinant(arcs)) {
    sfit_arcs_by_elimination(arcs);
  }
}

const sfit_tree_algorithm sfit_matrix_tree = {
    .squares = 2, .sum = sum, .maximize = sfit_arcs_best, .draw = sfit_arcs_draw};
