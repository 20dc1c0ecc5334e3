// SPDX-License-Identifier: GPL-3.0-or-later
#include "optim/search.h"

#include <string.h>

double sfit_search_evaluate(sfit_search *search, const double *x, double *gradient) {
  const sfit_function *function = search->function;
  double value = INFINITY;
  if (search->status == SFIT_OK) {
    search->status = function->evaluate(function->self, x, &value, gradient, search->error);
    search->evaluations++;
  }
  return search->status == SFIT_OK && isfinite(value) ? value : INFINITY;
}

typedef struct scaling {
  const double *scales;
  double *vector;
} scaling;

static void scale_piece(void *context, size_t first, size_t count, double *sums) {
  const scaling s = *(const scaling *)context;
  for (size_t i = first; i < first + count; i++) {
    s.vector[i] *= s.scales[i];
  }
  (void)sums;
}

void sfit_search_shape(const sfit_search *search, double *vector, bool transposed) {
  const sfit_function *function = search->function;
  if (function->mix != NULL && !transposed) {
    function->mix(function->self, vector, false);
  }
  sfit_pieces_run(&search->pieces, scale_piece, &(scaling){function->scales, vector}, NULL, 0);
  if (function->mix != NULL && transposed) {
    function->mix(function->self, vector, true);
  }
}

const double *sfit_search_slopes(const sfit_function *function, const double *x,
                                 const double *gradient, size_t first, size_t count, double *room) {
  const double l1 = function->l1;
  if (l1 == 0) {
    return gradient + first;
  }
  x += first;
  gradient += first;
  // At 0 the subgradients fill [g - l1, g + l1]. Elsewhere both ends are g + l1 sign(x).
#pragma omp simd
  for (size_t i = 0; i < count; i++) {
    const double low = gradient[i] + (x[i] > 0 ? l1 : -l1);
    const double high = gradient[i] + (x[i] < 0 ? -l1 : l1);
    room[i] = (low > 0 ? low : 0) + (high < 0 ? high : 0);
  }
  for (size_t i = 0; function->spared != NULL && i < count; i++) {
    room[i] = function->spared[first + i] ? gradient[i] : room[i];
  }
  return room;
}

void sfit_search_all_slopes(const sfit_function *function, const double *x, const double *gradient,
                            double *slopes) {
  if (sfit_search_slopes(function, x, gradient, 0, function->size, slopes) != slopes) {
    memcpy(slopes, gradient, function->size * sizeof *slopes);
  }
}

typedef struct l1_job {
  const sfit_function *function;
  const double *x;
} l1_job;

static void l1_piece(void *context, size_t first, size_t count, double *sums) {
  const l1_job *job = context;
  for (size_t i = first; i < first + count; i++) {
    sums[0] += sfit_function_l1(job->function, i) * fabs(job->x[i]);
  }
}

double sfit_search_l1_term(const sfit_search *search, const double *x) {
  double sum = 0;
  sfit_pieces_run(&search->pieces, l1_piece, &(l1_job){search->function, x}, &sum, 1);
  return sum;
}
