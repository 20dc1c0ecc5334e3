// SPDX-License-Identifier: GPL-3.0-or-later
// The minimum of a penalised multinomial logit, worked out in long double with no code of sfit's.
#ifndef SFIT_TESTS_SUPPORT_LOGIT_H
#define SFIT_TESTS_SUPPORT_LOGIT_H

#include <stddef.h>

typedef long double real;

typedef struct test_logit {
  size_t rows;
  size_t columns; // the first is the bias
  size_t classes;
  real *values;   // [rows][columns]
  size_t *labels; // [rows]
  real l1;
  real l2;
} test_logit;

// At `weights`, which are [columns][classes].
real test_logit_objective(const test_logit *logit, const real *weights);

// A lower bound on the objective, by weak duality, that is within 1e-8 of the minimum. `weights`
// only say where the search starts. Both they and the values are used up.
real test_logit_minimum(test_logit logit, real *weights);

#endif
