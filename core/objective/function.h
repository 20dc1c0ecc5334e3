// SPDX-License-Identifier: GPL-3.0-or-later
// All that an optimizer sees: minimize  smooth(x) + l1 * sum_i |x[i]|.
#ifndef SFIT_CORE_OBJECTIVE_FUNCTION_H
#define SFIT_CORE_OBJECTIVE_FUNCTION_H

#include "core/base/error.h"

#include <stdbool.h>

typedef struct sfit_function {
  size_t size;
  void *self;
  int threads;
  double l1;
  const bool *spared;  // [size], the variables that l1 leaves alone; or null
  const float *copies; // [size], how many equal weights each variable is the sum of; or null

  // The smooth part and its gradient. The value may be INFINITY.
  sfit_status (*evaluate)(void *self, const double *x, double *value, double *gradient,
                          sfit_error *error);
  sfit_status (*hessian_product)(void *self, const double *x, const double *direction,
                                 double *product, sfit_error *error);

  // A hint at the curvature: F F' is like the inverse Hessian, where F = diag(scales) Mix.
  double *scales; // [size]
  // Renews the hint at x. With a null x it adopts the `scales` that a checkpoint restored.
  sfit_status (*rescale)(void *self, const double *x, sfit_error *error);
  // Multiplies by Mix or its transpose, in place. Null if that is the identity.
  void (*mix)(void *self, double *vector, bool transposed);
} sfit_function;

#endif
