// SPDX-License-Identifier: GPL-3.0-or-later
// A factor model of a table's dense attributes, which preconditions Newton's method at any width
// and under l1, where whitening cannot.
//
// With each attribute scaled to length 1, X'X is close to U U' + diag(unique). The few columns of U
// are what the attributes share, such as being far from 0. One column of weights then has about the
// Hessian  V V' + D,  where V = sqrt(h) U, D = h unique + the penalty's curvature, and h is the
// loss's own diagonal. Woodbury's identity inverts that on any subset of the weights:
//
//   inverse(V V' + D) = inverse(D) - inverse(D) V inverse(I + V' inverse(D) V) V' inverse(D)
#ifndef SFIT_CORE_OBJECTIVE_FACTORS_H
#define SFIT_CORE_OBJECTIVE_FACTORS_H

#include "core/objective/function.h"
#include "core/objective/magnitudes.h"

// One weight of the column that is being worked on.
typedef struct sfit_factor_term {
  size_t weight;
  const double *loadings; // its attribute's row of U
  double root;            // of h
  double inverse;         // of D
  // In a proximal step the weight is `value`, shrunk towards 0 by `threshold`.
  double value;
  double threshold;
  double change; // of `value`, along the line that is being searched
} sfit_factor_term;

typedef struct sfit_factors {
  const sfit_layout *layout;
  size_t table;
  const sfit_function *function;
  size_t count; // of dense attributes; 0 if the model is not in use
  size_t rank;
  uint32_t *attributes;    // [count], rising
  double *loadings;        // [count][SFIT_FACTORS_MOST]: U
  double *unique;          // [count]
  const double *diagonal;  // borrowed
  double *triangles;       // [columns][rank][rank]: Cholesky factors of I + V' inverse(D) V
  sfit_factor_term *terms; // [count]
} sfit_factors;

enum { SFIT_FACTORS_MOST = 32 };

// Finds the factors from a sample of the rows. `magnitudes` is of the table's source.
sfit_status sfit_factors_create(const sfit_loss_setup *setup, size_t table,
                                const sfit_magnitudes *magnitudes, const sfit_function *function,
                                sfit_factors *factors, sfit_error *error);
void sfit_factors_free(sfit_factors *factors);

// Borrows the Hessian's `diagonal`, which includes the penalty's.
void sfit_factors_update(sfit_factors *factors, const double *diagonal);

// Multiplies the dense attributes' weights in `vector` by the inverse. Those that are `held` are
// left out and not changed. It is null in all calls or in none.
void sfit_factors_solve(const sfit_factors *factors, const bool *held, double *vector);

// The function's `proximal_step`, for the dense attributes' weights.
void sfit_factors_proximal_step(const sfit_factors *factors, const sfit_proximal *step, double *y);

static inline double sfit_dot(const double *a, const double *b, size_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < count; i++) {
    sum += a[i] * b[i];
  }
  return sum;
}

static inline void sfit_add_scaled(double *to, double scale, const double *from, size_t count) {
#pragma omp simd
  for (size_t i = 0; i < count; i++) {
    to[i] += scale * from[i];
  }
}

#endif
