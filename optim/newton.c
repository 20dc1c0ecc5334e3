// SPDX-License-Identifier: GPL-3.0-or-later
// Newton's method in a trust region, as a GSL minimizer type. Each step minimizes
//
//   g . p + p' H p / 2   over   |p| <= radius
//
// by Steihaug's conjugate gradients, in the coordinates of the curvature hint. For a small model
// they run to the exact Newton step; for a large one they stop early while the optimum is far.
#include "core/base/memory.h"
#include "optim/search.h"

#include <string.h>

enum { SMALL_MODEL = 50, MOST_PRODUCTS = 250, MOST_TRIALS = 30 };

typedef struct newton {
  sfit_search *search;
  double radius;
  double *vectors; // owns the four below
  double *residual;
  double *direction;
  double *product;
  double *moved;
} newton;

static bool multiply(newton *self, const double *x) {
  sfit_search *search = self->search;
  const sfit_function *function = search->function;
  sfit_pieces_combine(&search->pieces, self->moved, NULL, 1, self->direction);
  sfit_search_shape(search, self->moved, false);
  search->status =
      function->hessian_product(function->self, x, self->moved, self->product, search->error);
  search->evaluations++;
  sfit_search_shape(search, self->product, true);
  return search->status == SFIT_OK;
}

// The t > 0 at which step + t direction meets the boundary.
static double to_boundary(const newton *self, const double *step) {
  const sfit_pieces *pieces = &self->search->pieces;
  const double dd = sfit_pieces_dot(pieces, self->direction, self->direction);
  const double sd = sfit_pieces_dot(pieces, step, self->direction);
  const double room = fmax(self->radius * self->radius - sfit_pieces_dot(pieces, step, step), 0);
  return (sqrt(sd * sd + dd * room) - sd) / dd;
}

// Returns the fall that the quadratic model predicts for `step`.
static double solve(newton *self, const double *x, const double *gradient, double objective,
                    double *step) {
  const sfit_pieces *pieces = &self->search->pieces;
  sfit_pieces_combine(pieces, self->residual, NULL, -1, gradient);
  sfit_search_shape(self->search, self->residual, true);
  sfit_pieces_combine(pieces, self->direction, NULL, 1, self->residual);
  memset(step, 0, pieces->size * sizeof *step);
  double square = sfit_pieces_dot(pieces, self->residual, self->residual);
  const double looseness = fmin(0.1, sqrt(square / fmax(objective, 1)));
  const double enough = square * (pieces->size <= SMALL_MODEL ? 1e-14 : fmax(looseness, 1e-3));
  double fall = 0;
  for (int i = 0; i < MOST_PRODUCTS && square > enough && multiply(self, x); i++) {
    const double curvature = sfit_pieces_dot(pieces, self->direction, self->product);
    // A combination that the data do not identify, which only rounding has stirred up.
    if (i > 0 &&
        fabs(curvature) < 1e-8 * sfit_pieces_dot(pieces, self->direction, self->direction)) {
      break;
    }
    const double boundary = to_boundary(self, step);
    const double length = curvature > 0 ? fmin(square / curvature, boundary) : boundary;
    sfit_pieces_combine(pieces, step, step, length, self->direction);
    fall += length * square - length * length * curvature / 2;
    if (length == boundary) {
      break;
    }
    sfit_pieces_combine(pieces, self->residual, self->residual, -length, self->product);
    const double previous = square;
    square = sfit_pieces_dot(pieces, self->residual, self->residual);
    sfit_pieces_combine(pieces, self->direction, self->residual, square / previous,
                        self->direction);
  }
  return fall;
}

static int iterate(void *state, gsl_multimin_function_fdf *fdf, gsl_vector *x, double *f,
                   gsl_vector *gradient, gsl_vector *dx) {
  newton *self = state;
  sfit_search *search = self->search;
  (void)fdf;
  if (self->radius == 0) {
    self->radius =
        sqrt(2 * *f); // where the hint's quadratic would have risen by the whole objective
  }
  for (int trial = 0; trial < MOST_TRIALS && search->status == SFIT_OK; trial++) {
    const double predicted = solve(self, x->data, gradient->data, *f, dx->data);
    if (!(predicted > sfit_search_noise(*f))) {
      break;
    }
    const double length = sqrt(sfit_pieces_dot(&search->pieces, dx->data, dx->data));
    sfit_search_shape(search, dx->data, false);
    sfit_pieces_combine(&search->pieces, self->moved, x->data, 1, dx->data);
    const double value = sfit_search_evaluate(search, self->moved, self->product);
    const double agreement = (*f - value) / predicted;
    if (agreement < 0.25) {
      self->radius = length / 4;
    } else if (agreement > 0.75) {
      self->radius = fmax(self->radius, 3 * length);
    }
    if (agreement > 1e-4) {
      *f = value;
      sfit_pieces_combine(&search->pieces, x->data, NULL, 1, self->moved);
      sfit_pieces_combine(&search->pieces, gradient->data, NULL, 1, self->product);
      return GSL_SUCCESS;
    }
  }
  return GSL_ENOPROG;
}

static int set(void *state, gsl_multimin_function_fdf *fdf, const gsl_vector *x, double *f,
               gsl_vector *gradient, double step_size, double tolerance) {
  newton *self = state;
  (void)step_size;
  (void)tolerance;
  self->search = fdf->params;
  self->vectors = sfit_allocate_aligned(x->size, 4 * sizeof(double));
  if (!sfit_search_ready(self->search, self->vectors != NULL)) {
    return GSL_ENOMEM;
  }
  self->residual = self->vectors;
  self->direction = self->vectors + x->size;
  self->product = self->vectors + 2 * x->size;
  self->moved = self->vectors + 3 * x->size;
  *f = sfit_search_evaluate(self->search, x->data, gradient->data);
  return GSL_SUCCESS;
}

static int allocate(void *state, size_t size) {
  (void)size;
  *(newton *)state = (newton){0};
  return GSL_SUCCESS;
}

static int restart(void *state) {
  ((newton *)state)->radius = 0;
  return GSL_SUCCESS;
}

static void release(void *state) {
  free(((newton *)state)->vectors);
}

static void store(const void *state, sfit_buffer *bytes) {
  sfit_buffer_add_f64(bytes, ((const newton *)state)->radius);
}

static void load(void *state, sfit_cursor *bytes) {
  ((newton *)state)->radius = sfit_cursor_f64(bytes);
}

static const gsl_multimin_fdfminimizer_type type = {.name = "newton",
                                                    .size = sizeof(newton),
                                                    .alloc = allocate,
                                                    .set = set,
                                                    .iterate = iterate,
                                                    .restart = restart,
                                                    .free = release};
static const gsl_multimin_fdfminimizer_type *const type_pointer = &type;

const sfit_optimizer sfit_newton = {
    .info = {.name = "newton", .help = "Newton's method in a trust region, by conjugate gradients"},
    .type = &type_pointer,
    .store = store,
    .load = load,
};
