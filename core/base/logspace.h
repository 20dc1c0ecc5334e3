// SPDX-License-Identifier: GPL-3.0-or-later
// Sums of numbers that are held as their logarithms. -INFINITY stands for 0.
#ifndef SFIT_CORE_BASE_LOGSPACE_H
#define SFIT_CORE_BASE_LOGSPACE_H

#include <math.h>
#include <stddef.h>

// A term this far below another, in logs, is lost in rounding.
#define SFIT_LOG_NEGLIGIBLE (-40.0)

// log(exp a + exp b)
static inline double sfit_log_add(double a, double b) {
  const double top = a > b ? a : b;
  return top == -INFINITY ? top : top + log1p(exp(-fabs(a - b)));
}

// log sum_i exp terms[i]
static inline double sfit_log_sum(const double *terms, size_t count) {
  double top = -INFINITY;
  for (size_t i = 0; i < count; i++) {
    top = terms[i] > top ? terms[i] : top;
  }
  double sum = 0;
  for (size_t i = 0; i < count; i++) {
    sum += terms[i] == -INFINITY ? 0 : exp(terms[i] - top);
  }
  return top + log(sum);
}

#endif
