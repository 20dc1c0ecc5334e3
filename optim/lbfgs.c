// SPDX-License-Identifier: GPL-3.0-or-later
// L-BFGS as a GSL minimizer type. With an l1 term it is OWL-QN (Andrew and Gao, 2007): it follows
// the smallest subgradient, and a weight that would cross 0 stops there.
#include "core/base/memory.h"
#include "optim/history.h"

#include <string.h>

enum { MOST_TRIALS = 40 };

typedef struct lbfgs {
  sfit_search *search;
  sfit_history history;
  sfit_points points;
  sfit_direction direction;
  double step;
} lbfgs;

// A long history saves evaluations, and costs memory traffic in proportion to the weights. A
// sampled Hessian already knows what it would learn.
static size_t default_memory(const sfit_function *function) {
  return function->sampled ? 6 : sfit_min(40, sfit_max(6, 4000000 / function->size));
}

// Sums: the l1 term at the trial point, and the fall that the subgradient predicts there.
static void trial_piece(void *context, size_t first, size_t count, double *sums) {
  const lbfgs *self = context;
  const sfit_function *function = self->search->function;
  const sfit_points at = self->points;
  const double *old_x = at.old_x + first;
  const double *direction = self->direction.partial + first;
  double *x = at.x + first;
  const double step = self->step;
  double room[SFIT_PIECE];
  const double *slopes =
      sfit_search_slopes(function, at.old_x, at.old_gradient, first, count, room);
  for (size_t i = 0; i < count; i++) {
    x[i] = old_x[i] + step * direction[i];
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

static void first_trial_piece(void *context, size_t first, size_t count, double *sums) {
  const lbfgs *self = context;
  const sfit_points at = self->points;
  sfit_history_finish(&self->history, &self->direction, first, count);
  memcpy(at.old_x + first, at.x + first, count * sizeof *at.x);
  memcpy(at.old_gradient + first, at.gradient + first, count * sizeof *at.x);
  trial_piece(context, first, count, sums);
}

// Backtracks from a whole step until the objective falls by a fair share of what was predicted.
static bool line_search(lbfgs *self, double *objective) {
  sfit_search *search = self->search;
  self->step = 1;
  for (int trial = 0; trial < MOST_TRIALS && search->status == SFIT_OK; trial++) {
    double sums[2];
    sfit_pieces_run(&search->pieces, trial == 0 ? first_trial_piece : trial_piece, self, sums, 2);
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

static int iterate(void *state, gsl_multimin_function_fdf *fdf, gsl_vector *x, double *f,
                   gsl_vector *gradient, gsl_vector *dx) {
  lbfgs *self = state;
  const sfit_points *points = &self->points;
  (void)fdf;
  self->direction.partial = dx->data;
  sfit_history_aim(&self->history, self->search, points, *f, &self->direction);
  if (!line_search(self, f)) {
    memcpy(x->data, points->old_x, x->size * sizeof(double));
    memcpy(gradient->data, points->old_gradient, x->size * sizeof(double));
    return GSL_ENOPROG;
  }
  sfit_history_add(&self->history, self->search, points);
  return GSL_SUCCESS;
}

static int set(void *state, gsl_multimin_function_fdf *fdf, const gsl_vector *x, double *f,
               gsl_vector *gradient, double step_size, double tolerance) {
  lbfgs *self = state;
  sfit_search *search = self->search = fdf->params;
  (void)step_size;
  (void)tolerance;
  self->points =
      (sfit_points){x->data, gradient->data, sfit_allocate_aligned(x->size, sizeof(double)),
                    sfit_allocate_aligned(x->size, sizeof(double))};
  const double memory =
      sfit_value_number(search->options, "memory", (double)default_memory(search->function));
  const bool ready = sfit_history_create(x->size, (size_t)memory, &self->history) &&
                     self->points.old_x != NULL && self->points.old_gradient != NULL;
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
  free(self->points.old_x);
  free(self->points.old_gradient);
}

static void store(const void *state, sfit_buffer *bytes) {
  sfit_history_store(&((const lbfgs *)state)->history, bytes);
}

static void load(void *state, sfit_cursor *bytes) {
  sfit_history_load(&((lbfgs *)state)->history, bytes);
}

static const sfit_option options[] = {
    {"memory", SFIT_OPTION_INTEGER, NULL, 1, SFIT_HISTORY_MOST, NULL,
     "steps remembered (from 40 for a small model down to 6 for a large one)"},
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
