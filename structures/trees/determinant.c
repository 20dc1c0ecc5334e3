// SPDX-License-Identifier: GPL-3.0-or-later
// The matrix-tree theorem: Z is the determinant of the Laplacian of the arcs' weights w,
//
//   L[i][i] = sum_h w[i][h]      L[i][j] = -w[i][word j]
//
// For a single root, the root's arcs leave the diagonal and replace column 0.
#include "structures/trees/arcs.h"

#include "core/kernels/kernels.h"

#include <gsl/gsl_linalg.h>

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

static void fill_laplacian(const sfit_arcs *arcs, const double *weights, double *laplacian) {
  const size_t n = arcs->words;
  for (size_t i = 0; i < n; i++) {
    const double *w = weights + i * (n + 1);
    double *row = laplacian + i * n;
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

// In place. Small pivots are caught before GSL would call its error handler on a zero one.
static bool invert(sfit_arcs *arcs, double *matrix, double *log_determinant) {
  const size_t n = arcs->words;
  gsl_matrix_view view = gsl_matrix_view_array(matrix, n, n);
  gsl_permutation order = {.size = n, .data = arcs->order};
  int sign = 0;
  if (gsl_linalg_LU_decomp(&view.matrix, &order, &sign) != GSL_SUCCESS) {
    return false;
  }
  for (size_t i = 0; i < n; i++) {
    if (!(fabs(matrix[i * n + i]) * LARGEST_INVERSE > 1)) {
      return false;
    }
  }
  *log_determinant = gsl_linalg_LU_lndet(&view.matrix);
  bool sound = gsl_linalg_LU_invx(&view.matrix, &order) == GSL_SUCCESS;
  for (size_t i = 0; i < n * n; i++) {
    sound &= fabs(matrix[i]) < LARGEST_INVERSE;
  }
  return sound;
}

// False if the result cannot be trusted.
static bool by_determinant(sfit_arcs *arcs) {
  const size_t n = arcs->words;
  double *weights = arcs->marginals;
  double *inverse = arcs->scratch;
  arcs->log_z = weigh(arcs, weights);
  if (arcs->log_z == -INFINITY) {
    return true;
  }
  fill_laplacian(arcs, weights, inverse);
  double log_determinant = 0;
  if (!invert(arcs, inverse, &log_determinant)) {
    return false;
  }
  arcs->log_z += log_determinant;
  // p(arc) = w d log det L / dw, and d log det L / d L[i][j] = inverse[j][i].
  for (size_t i = 0; i < n; i++) {
    double *row = weights + i * (n + 1);
    const double diagonal = arcs->single_root && i == 0 ? 0 : inverse[i * n + i];
    row[0] *= fmax(0, arcs->single_root ? inverse[i] : diagonal);
    for (size_t j = 0; j < n; j++) {
      const double slope = diagonal - (arcs->single_root && j == 0 ? 0 : inverse[j * n + i]);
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
