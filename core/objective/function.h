// SPDX-License-Identifier: GPL-3.0-or-later
// All that an optimizer sees: minimize  smooth(x) + l1 * sum_i |x[i]|, which is never negative.
#ifndef SFIT_CORE_OBJECTIVE_FUNCTION_H
#define SFIT_CORE_OBJECTIVE_FUNCTION_H

#include "core/base/buffer.h"

#include <stdbool.h>

typedef struct sfit_proximal {
  const double *x;
  const double *gradient;
  double length;
} sfit_proximal;

typedef struct sfit_function {
  size_t size;
  void *self;
  int threads;
  double l1;
  double l2;              // the smooth part is a loss plus l2 * sum_i x[i]^2 / copies[i]
  const bool *spared;     // [size], the variables that l1 and l2 leave alone; or null
  const float *copies;    // [size], how many equal weights each variable is the sum of; or null
  const bool *of_vectors; // [size], the weights of word vectors' dimensions; or null
  bool convex;
  bool numeric;      // whether some attribute has values other than 1
  double row_square; // the mean squared length of a row of attributes, summed over the sources

  // The smooth part and its gradient. The value may be INFINITY.
  sfit_status (*evaluate)(void *self, const double *x, double *value, double *gradient,
                          sfit_error *error);
  // That of the loss alone.
  sfit_status (*hessian_product)(void *self, const double *x, const double *direction,
                                 double *product, sfit_error *error);
  // A few huge values give a column a curvature that vanishes after a tiny step, and hides what
  // lies beyond. This is the most that one such column's weight promises by the curvature of its
  // ordinary values, given the smallest subgradient; 0 if no column has such values. It comes after
  // `prepare_inverse`.
  double (*fall_behind_outliers)(void *self, const double *x, const double *slopes);
  // How many times the `diagonal` of such a column exceeds the curvature of its ordinary values, at
  // most; and at least 1. Where the huge values of two weights cancel, the loss is that much
  // flatter than the diagonal says. `prepare_inverse` sets it.
  double outlier_steepness;

  // The preconditioner: F F' is like the inverse Hessian, where F = diag(scales) Mix.
  double *scales; // [size]
  bool sampled;   // Mix may come from a sampled Hessian: see sampled.h
  // Renews it at x, and writes a positive stand-in for the Hessian's diagonal. After a failure it
  // can only be stored, as it was before.
  sfit_status (*rescale)(void *self, const double *x, double *diagonal, sfit_error *error);
  // What a checkpoint needs of it besides `scales`, which may be nothing. `restore` comes once the
  // scales are back, and fails the cursor on bad bytes.
  void (*store)(const void *self, sfit_buffer *bytes);
  sfit_status (*restore)(void *self, sfit_cursor *bytes, sfit_error *error);
  // Multiplies by Mix or its transpose, in place. Null if that is the identity.
  void (*mix)(void *self, double *vector, bool transposed);

  // A better and dearer one, for Newton's method. `prepare_inverse` borrows the `diagonal` of the
  // last `rescale`. `apply_inverse` multiplies in place by something like the inverse of the
  // Hessian without the variables that are `held`, which is null without l1, and sets those to 0.
  sfit_status (*prepare_inverse)(void *self, const double *diagonal, sfit_error *error);
  void (*apply_inverse)(void *self, const bool *held, double *vector);
  // Takes from a vector its part in the directions in which `prepare_inverse` found the loss flat.
  // Without l1, `apply_inverse` leaves those out.
  void (*centre)(void *self, double *vector);
  // The same, but measured by the diagonal, so that the steepest variables change least. A
  // direction then has the same Hessian product, with the least rounding. `transposed` is for that
  // product.
  void (*centre_by_curvature)(void *self, double *vector, bool transposed);
  // With M the matrix that it inverts, sets y to minimize
  //   gradient . (y - x) + (y - x)' M (y - x) / (2 length) + l1 |y|
  void (*proximal_step)(void *self, const sfit_proximal *step, double *y);
} sfit_function;

static inline bool sfit_function_spares(const sfit_function *function, size_t i) {
  return function->spared != NULL && function->spared[i];
}

static inline double sfit_function_l1(const sfit_function *function, size_t i) {
  return sfit_function_spares(function, i) ? 0 : function->l1;
}

static inline double sfit_function_copies(const sfit_function *function, size_t i) {
  return function->copies != NULL ? function->copies[i] : 1;
}

// The l2 term's second derivative in one of the weights that variable i is the sum of.
static inline double sfit_function_ridge(const sfit_function *function, size_t i) {
  return sfit_function_spares(function, i) ? 0 : 2 * function->l2;
}

// Likewise in the variable itself.
static inline double sfit_function_merged_ridge(const sfit_function *function, size_t i) {
  return sfit_function_ridge(function, i) / sfit_function_copies(function, i);
}

// The y that minimizes (y - value)^2 / 2 + threshold |y|.
static inline double sfit_soft_threshold(double value, double threshold) {
  return value > threshold ? value - threshold : value < -threshold ? value + threshold : 0;
}

#endif
