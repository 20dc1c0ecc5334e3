// SPDX-License-Identifier: GPL-3.0-or-later
// Newton's method as a GSL minimizer type: a step from quadratic.h, then a search along it.
#include "core/base/memory.h"
#include "optim/quadratic.h"
#include "optim/stopping.h"

// Up to SMALL_MODEL variables every step is exact. For more, each takes at least one product more
// than the last, so that rough steps cannot go on missing a flat direction.
enum { SMALL_MODEL = 50, FIRST_PRODUCTS = 4, MOST_TRIALS = 100 };

typedef struct newton {
  sfit_search *search;
  sfit_quadratic quadratic;
  double radius; // of sfit_roughness
} newton;

// The objective at one point of a line, and its slopes just before and after, which l1 can part.
typedef struct line_point {
  double length;
  double value;
  double before;
  double after;
} line_point;

static line_point on_line(const sfit_function *function, const double *x, const double *gradient,
                          const double *step, double length, double smooth) {
  line_point point = {.length = length, .value = smooth};
  for (size_t i = 0; i < function->size; i++) {
    const double l1 = sfit_function_l1(function, i);
    const double slope = (gradient[i] + l1 * ((x[i] > 0) - (x[i] < 0))) * step[i];
    const double kink = x[i] == 0 ? l1 * fabs(step[i]) : 0;
    point.value += l1 * fabs(x[i]);
    point.before += slope - kink;
    point.after += slope + kink;
  }
  return point;
}

// Looks for a point where the slope has flattened, beyond the whole step too. Slopes decide rather
// than values, as they still tell where the minimum lies when rounding hides a change of the value.
// It returns the length, or 0, and leaves the point in `moved` and its gradient in
// `moved_gradient`.
static double line_search(sfit_search *search, const double *x, const double *gradient,
                          const double *step, double *objective, double *moved,
                          double *moved_gradient) {
  const double descent = -on_line(search->function, x, gradient, step, 0, 0).after;
  const double highest = *objective + 1e-10 * fmax(*objective, 1);
  double low = 0;
  double high = INFINITY;
  double length = 1;
  for (int trial = 0; descent > 0 && trial < MOST_TRIALS && search->status == SFIT_OK; trial++) {
    sfit_pieces_combine(&search->pieces, moved, x, length, step);
    const double smooth = sfit_search_evaluate(search, moved, moved_gradient);
    const line_point at = on_line(search->function, moved, moved_gradient, step, length, smooth);
    const bool still_falling = search->function->convex && isfinite(at.value) && at.before <= 0;
    const bool too_far = !still_falling && !(at.value <= highest && at.before <= 0.5 * descent);
    if (!too_far && (at.after >= -0.25 * descent || high - length <= 1e-9 * length)) {
      *objective = at.value;
      return length;
    }
    *(too_far ? &high : &low) = length;
    length = high == INFINITY ? 4 * low : low == 0 ? high / 3 : (low + high) / 2;
  }
  return 0;
}

// Without a penalty the model can be nearly flat where the loss is not, and its minimum far too
// far.
static void update_radius(newton *self, const double *x, double length) {
  const sfit_function *function = self->search->function;
  if (function->l1 == 0 && function->l2 == 0) {
    const double whole = sfit_quadratic_step_length(&self->quadratic, x);
    self->radius = length < 1 ? fmin(self->radius, whole) / 2 : fmax(self->radius, 4 * whole);
  }
}

// Finds the step and its length. Where the loss is flat, errors in the Hessian's products can send
// the step astray, most of all if they come from differences. It is then found again with more
// damping. Beyond `harmless` that could hide a real fall, so the decrement is no evidence.
static double find_step(newton *self, const double *x, const double *gradient, double *objective,
                        double *step) {
  sfit_search *search = self->search;
  const double harmless = fmin(1e-12, 1e-3 / fmax(search->function->outlier_steepness, 1));
  const double dampings[] = {fmin(1e-20, harmless), harmless, 1e-8, 1e-4};
  sfit_quadratic *quadratic = &self->quadratic;
  const bool exact = search->function->size <= SMALL_MODEL;
  const size_t least = exact ? SIZE_MAX : FIRST_PRODUCTS + search->newton_steps;
  const double most_fall = exact ? INFINITY : *objective; // which is never negative
  double length = 0;
  for (size_t i = 0; length == 0 && i < SFIT_COUNT_OF(dampings) && search->status == SFIT_OK; i++) {
    const sfit_decrement decrement =
        sfit_quadratic_solve(quadratic, x, gradient, *objective,
                             (sfit_roughness){least, self->radius, most_fall, dampings[i]});
    search->decrement = dampings[i] <= harmless ? decrement : (sfit_decrement){.fall = INFINITY};
    sfit_pieces_combine(&search->pieces, step, quadratic->target, -1, x);
    length =
        line_search(search, x, gradient, step, objective, quadratic->direction, quadratic->product);
    if (2 * fabs(decrement.fall) <= sfit_gap_allowed(search->tolerance, *objective)) {
      break;
    }
  }
  return length;
}

static int iterate(void *state, gsl_multimin_function_fdf *fdf, gsl_vector *x, double *f,
                   gsl_vector *gradient, gsl_vector *dx) {
  newton *self = state;
  sfit_search *search = self->search;
  const sfit_function *function = search->function;
  sfit_quadratic *quadratic = &self->quadratic;
  (void)fdf;
  search->evaluations++;
  search->status = function->rescale(function->self, x->data, quadratic->diagonal, search->error);
  if (search->status == SFIT_OK) {
    search->status = function->prepare_inverse(function->self, quadratic->diagonal, search->error);
  }
  if (search->status != SFIT_OK) {
    return GSL_EFAILED;
  }
  const double length = find_step(self, x->data, gradient->data, f, dx->data);
  if (length > 0) {
    update_radius(self, x->data, length);
    sfit_pieces_combine(&search->pieces, x->data, NULL, 1, quadratic->direction);
    sfit_pieces_combine(&search->pieces, gradient->data, NULL, 1, quadratic->product);
  }
  sfit_search_all_slopes(function, x->data, gradient->data, quadratic->slopes);
  search->decrement.hidden =
      function->fall_behind_outliers(function->self, x->data, quadratic->slopes);
  return length > 0 ? GSL_SUCCESS : GSL_ENOPROG;
}

static int set(void *state, gsl_multimin_function_fdf *fdf, const gsl_vector *x, double *f,
               gsl_vector *gradient, double step_size, double tolerance) {
  newton *self = state;
  (void)step_size;
  (void)tolerance;
  self->search = fdf->params;
  if (!sfit_search_ready(self->search, sfit_quadratic_create(self->search, &self->quadratic))) {
    return GSL_ENOMEM;
  }
  *f = sfit_search_l1_term(self->search, x->data) +
       sfit_search_evaluate(self->search, x->data, gradient->data);
  return GSL_SUCCESS;
}

static int allocate(void *state, size_t size) {
  (void)size;
  *(newton *)state = (newton){.radius = INFINITY};
  return GSL_SUCCESS;
}

static int restart(void *state) {
  (void)state;
  return GSL_SUCCESS;
}

static void release(void *state) {
  sfit_quadratic_free(&((newton *)state)->quadratic);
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
    .info = {.name = "newton", .help = "Newton's method, by conjugate gradients"},
    .type = &type_pointer,
    .store = store,
    .load = load,
};
