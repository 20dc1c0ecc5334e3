// SPDX-License-Identifier: GPL-3.0-or-later
// L-BFGS as a GSL minimizer type. With an l1 term it is OWL-QN (Andrew and Gao, 2007): it follows
// the smallest subgradient, and a weight that would cross 0 stops there.
#include "core/base/memory.h"
#include "optim/history.h"

#include <string.h>

enum {
  MOST_TRIALS = 40,
  QUICK_FIT = 100, // evaluations
};

typedef struct lbfgs {
  sfit_search *search;
  sfit_history history;
  sfit_points points;
  double *own_vector; // one of the two gradients
  sfit_direction direction;
  double step;
} lbfgs;

// A long history saves evaluations, and costs memory traffic in proportion to the weights. Beside a
// sampled Hessian it saves few, unless the fit is slow all the same, as under a weak penalty.
static size_t wanted_memory(const sfit_search *search) {
  const size_t size = search->function->size;
  const bool quick = search->function->sampled && search->evaluations < QUICK_FIT;
  const size_t pairs = quick ? sfit_max(3, 1000000 / size) : sfit_max(6, 4000000 / size);
  return (size_t)sfit_value_number(search->options, "memory", (double)sfit_min(pairs, 40));
}

// Sums: the l1 term at the trial point, and the fall that the subgradient predicts there.
static void trial_piece(void *context, size_t first, size_t count, double *sums) {
  const lbfgs *self = context;
  const sfit_function *function = self->search->function;
  const sfit_points at = self->points;
  const double *old_x = at.old_x + first;
  double *x = at.x + first;
  sfit_history_finish(&self->history, &self->direction, first, count, x);
  const double step = self->step;
  double room[SFIT_PIECE];
  const double *slopes =
      sfit_search_slopes(function, at.old_x, at.old_gradient, first, count, room);
  for (size_t i = 0; i < count; i++) {
    x[i] = old_x[i] + step * x[i];
  }
  double l1_term = 0;
  for (size_t i = 0; function->l1 > 0 && i < count; i++) {
    const double l1 = sfit_function_l1(function, first + i);
    const double side = old_x[i] - (old_x[i] == 0) * slopes[i];
    x[i] *= (x[i] * side > 0) | (l1 == 0);
    x[i] += 0.0; // never -0
    l1_term += l1 * fabs(x[i]);
  }
  double fall = 0;
#pragma omp simd reduction(+ : fall)
  for (size_t i = 0; i < count; i++) {
    fall += slopes[i] * (old_x[i] - x[i]);
  }
  sums[0] = l1_term;
  sums[1] = fall;
}

// Backtracks from a whole step until the objective falls by a fair share of what was predicted.
// The first trial nearly always does, so the direction is found again in place of being kept.
static bool line_search(lbfgs *self, double *objective) {
  sfit_search *search = self->search;
  self->step = 1;
  for (int trial = 0; trial < MOST_TRIALS && search->status == SFIT_OK; trial++) {
    double sums[2];
    sfit_history_aim(&self->history, search, &self->points, *objective, &self->direction);
    sfit_pieces_run(&search->pieces, trial_piece, self, sums, 2);
    const double predicted = sums[1];
    if (predicted < 0 && search->function->l1 > 0) { // it was cut short at 0 too often to descend
      self->step /= 2;
      continue;
    }
    if (!(predicted > sfit_search_noise(*objective))) {
      return false;
    }
    const double value =
        sfit_search_evaluate(search, self->points.x, self->points.gradient) + sums[0];
    const double fall = *objective - value;
    if (fall >= 1e-4 * predicted) {
      *objective = value;
      return true;
    }
    self->step *= fmax(0.1, predicted / (2 * (predicted - fall))); // the parabola's lowest point
  }
  return false;
}

// The present point and the old one trade their memory. GSL's `dx` serves as the old x.
static void trade_points(lbfgs *self, gsl_vector *x, gsl_vector *gradient, gsl_vector *dx) {
  self->points = (sfit_points){dx->data, self->points.old_gradient, x->data, gradient->data};
  x->data = self->points.x;
  gradient->data = self->points.gradient;
  dx->data = self->points.old_x;
}

static int iterate(void *state, gsl_multimin_function_fdf *fdf, gsl_vector *x, double *f,
                   gsl_vector *gradient, gsl_vector *dx) {
  lbfgs *self = state;
  (void)fdf;
  const size_t memory = wanted_memory(self->search);
  if (memory > self->history.capacity &&
      !sfit_search_ready(self->search, sfit_history_lengthen(&self->history, memory))) {
    return GSL_ENOMEM;
  }
  trade_points(self, x, gradient, dx);
  if (!line_search(self, f)) {
    trade_points(self, x, gradient, dx);
    return GSL_ENOPROG;
  }
  sfit_history_add(&self->history, self->search, &self->points);
  return GSL_SUCCESS;
}

static int set(void *state, gsl_multimin_function_fdf *fdf, const gsl_vector *x, double *f,
               gsl_vector *gradient, double step_size, double tolerance) {
  lbfgs *self = state;
  sfit_search *search = self->search = fdf->params;
  (void)step_size;
  (void)tolerance;
  self->points.old_gradient = self->own_vector = sfit_allocate_unset(x->size, sizeof(double));
  const bool ready = sfit_history_create(x->size, wanted_memory(search), &self->history) &&
                     self->own_vector != NULL;
  if (!sfit_search_ready(search, ready)) {
    return GSL_ENOMEM;
  }
  *f = sfit_search_l1_term(search, x->data) + sfit_search_evaluate(search, x->data, gradient->data);
  return GSL_SUCCESS;
}

static int allocate(void *state, size_t size) {
  (void)size;
  *(lbfgs *)state = (lbfgs){0};
  return GSL_SUCCESS;
}

static int restart(void *state) {
  ((lbfgs *)state)->history.count = 0;
  return GSL_SUCCESS;
}

static void release(void *state) {
  lbfgs *self = state;
  sfit_history_free(&self->history);
  free(self->own_vector);
  *self = (lbfgs){0};
}

static void store(const void *state, sfit_buffer *bytes) {
  sfit_history_store(&((const lbfgs *)state)->history, bytes);
}

static void load(void *state, sfit_cursor *bytes) {
  sfit_history_load(&((lbfgs *)state)->history, bytes);
}

static const sfit_option options[] = {
    {"memory", SFIT_OPTION_INTEGER, NULL, 1, SFIT_HISTORY_MOST, NULL,
     "steps remembered (from 40 for a small model down to 3 for a large one)"},
    {0},
};

static const gsl_multimin_fdfminimizer_type type = {.name = "lbfgs",
                                                    .size = sizeof(lbfgs),
                                                    .alloc = allocate,
                                                    .set = set,
                                                    .iterate = iterate,
                                                    .restart = restart,
                                                    .free = release};
static const gsl_multimin_fdfminimizer_type *const type_pointer = &type;

const sfit_optimizer sfit_lbfgs = {
    .info = {.name = "lbfgs",
             .help = "limited-memory BFGS, and OWL-QN with an l1 penalty",
             .options = options,
             .takes_l1 = true},
    .type = &type_pointer,
    .store = store,
    .load = load,
};
