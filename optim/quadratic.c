// SPDX-License-Identifier: GPL-3.0-or-later
#include "optim/quadratic.h"

#include "core/base/memory.h"
#include "optim/stopping.h"

#include <string.h>

enum { LEAST_BUDGET = 250, TEXT_BUDGET = 100 };

// Rounding leaves a slope of about this share of sqrt(objective * the diagonal's curvature) along a
// direction in which the loss is flat.
static const double SLOPE_NOISE = 1e-15;
// How much flatter than the preconditioner says a direction is ever taken to be, outliers aside.
static const double FLATTEST = 1e-12;

bool sfit_quadratic_create(sfit_search *search, sfit_quadratic *self) {
  const size_t size = search->function->size;
  const bool l1 = search->function->l1 > 0;
  *self = (sfit_quadratic){.search = search, .basis = sfit_basis_create(&search->pieces)};
  // A large model of indicators is not solved whole by any budget, unless l2 bounds the rest. Nor
  // does it hide its fall behind steep directions, as numbers can.
  const bool text =
      !search->function->numeric && search->function->l2 == 0 && self->basis.capacity < size / 4;
  self->most_products = text ? TEXT_BUDGET : LEAST_BUDGET + 3 * self->basis.capacity;
  self->diagonal = sfit_allocate_aligned(size, (l1 ? 8 : 7) * sizeof(double));
  self->held = l1 ? sfit_allocate(size, sizeof *self->held) : NULL;
  self->falls = sfit_allocate(self->most_products + 1, sizeof *self->falls);
  if (self->basis.vectors == NULL || self->diagonal == NULL || (l1 && self->held == NULL) ||
      self->falls == NULL) {
    sfit_quadratic_free(self);
    return false;
  }
  self->target = self->diagonal + size;
  self->gradient = self->diagonal + 2 * size;
  self->slopes = self->diagonal + 3 * size;
  self->direction = self->diagonal + 4 * size;
  self->product = self->diagonal + 5 * size;
  self->centred = self->diagonal + 6 * size;
  self->proximal = l1 ? self->diagonal + 7 * size : NULL;
  return true;
}

void sfit_quadratic_free(sfit_quadratic *self) {
  free(self->basis.vectors);
  free(self->diagonal);
  free(self->held);
  free(self->falls);
  *self = (sfit_quadratic){0};
}

// One solve.
typedef struct solver {
  sfit_quadratic *q;
  const sfit_function *function;
  const sfit_pieces *pieces;
  const double *x;
  double objective;
  double fall;
  size_t products;
  double proximal_length;
  double damping;
} solver;

static double diagonal_curvature(const solver *s, const double *direction) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < s->function->size; i++) {
    sum += s->q->diagonal[i] * direction[i] * direction[i];
  }
  return sum;
}

// product += share * the diagonal * direction.
static void damp(const solver *s, double share, const double *direction, double *product) {
  for (size_t i = 0; i < s->function->size; i++) {
    product[i] += share * s->q->diagonal[i] * direction[i];
  }
}

// The direction without its part in which the loss is flat, which would add only rounding errors.
static const double *centred_copy(const solver *s, const double *direction) {
  sfit_pieces_combine(s->pieces, s->q->centred, NULL, 1, direction);
  s->function->centre_by_curvature(s->function->self, s->q->centred, false);
  return s->q->centred;
}

// Returns the curvature along the direction.
static double multiply(solver *s, const double *direction, double *product) {
  const sfit_function *function = s->function;
  sfit_search *search = s->q->search;
  const double *centred = centred_copy(s, direction);
  search->status = function->hessian_product(function->self, s->x, centred, product, search->error);
  function->centre_by_curvature(function->self, product, true);
  search->evaluations++;
  s->q->falls[s->products++] = s->fall;
  for (size_t i = 0; i < function->size; i++) {
    product[i] +=
        (sfit_function_merged_ridge(function, i) + s->damping * s->q->diagonal[i]) * direction[i];
  }
  return sfit_pieces_dot(s->pieces, direction, product);
}

// ---- Conjugate gradients ----

static void update_slopes(const solver *s) {
  sfit_search_all_slopes(s->function, s->q->target, s->q->gradient, s->q->slopes);
}

// A descent along the direction; or 0 if it is lost in rounding, or too slight to matter. No slope
// is too slight while it may hide a fall behind outliers.
static double significant(const solver *s, double descent, const double *direction) {
  const sfit_function *function = s->function;
  const double allowed = sfit_gap_allowed(s->q->search->tolerance, s->objective);
  const double steepness = diagonal_curvature(s, centred_copy(s, direction));
  if (!(descent > SLOPE_NOISE * sqrt(fmax(s->objective, 1) * steepness))) {
    return 0;
  }
  const bool matters =
      descent > FLATTEST * fmax(allowed, s->fall) / fmax(function->outlier_steepness, 1) ||
      function->fall_behind_outliers(function->self, s->q->target, s->q->slopes) > allowed / 10;
  return matters ? descent : 0;
}

// Sets a direction that is conjugate to the basis, and returns its descent.
static double find_direction(const solver *s) {
  const sfit_quadratic *q = s->q;
  for (size_t i = 0; q->held != NULL && i < s->function->size; i++) {
    q->held[i] = q->target[i] == 0 && sfit_function_l1(s->function, i) > 0;
  }
  sfit_pieces_combine(s->pieces, q->direction, NULL, -1, q->slopes);
  s->function->apply_inverse(s->function->self, q->held, q->direction);
  sfit_basis_conjugate(&q->basis, q->direction);
  return significant(s, -sfit_pieces_dot(s->pieces, q->slopes, q->direction), q->direction);
}

// The length at which variable i reaches 0 along the direction, where l1 cares; or INFINITY.
static double length_to_zero(const solver *s, size_t i) {
  const double y = s->q->target[i];
  const double p = s->q->direction[i];
  return y * p < 0 && sfit_function_l1(s->function, i) > 0 ? -y / p : INFINITY;
}

// The length, or less if a variable reaches 0 before it.
static double free_length(const solver *s, double length) {
  for (size_t i = 0; s->q->held != NULL && i < s->function->size; i++) {
    const double to_zero = length_to_zero(s, i);
    length = to_zero < length ? to_zero : length;
  }
  return length;
}

// Goes to the lowest point along the direction, or until a variable reaches 0: then returns false.
static bool move(solver *s) {
  sfit_quadratic *q = s->q;
  const double descent = -sfit_pieces_dot(s->pieces, q->slopes, q->direction);
  const double curvature = sfit_pieces_dot(s->pieces, q->direction, q->product);
  if (!(descent > 0 && curvature > 0)) {
    return true;
  }
  const double lowest = descent / curvature;
  const double length = free_length(s, lowest);
  for (size_t i = 0; q->held != NULL && i < s->function->size; i++) {
    if (length_to_zero(s, i) <= length * (1 + 1e-12)) {
      q->target[i] = q->direction[i] = 0;
      sfit_basis_fix(&q->basis, i);
    }
  }
  sfit_pieces_combine(s->pieces, q->target, q->target, length, q->direction);
  sfit_pieces_combine(s->pieces, q->gradient, q->gradient, length, q->product);
  s->fall += length * (descent - length * curvature / 2);
  return length == lowest;
}

static void minimize_in_basis(solver *s) {
  sfit_quadratic *q = s->q;
  for (bool done = false; !done && q->basis.count > 0; done = move(s)) {
    update_slopes(s);
    sfit_basis_minimize(&q->basis, q->slopes, q->direction, q->product);
  }
}

// Adds the direction to the basis, and goes to the lowest point in its span. Returns false if the
// function curves downward there, which ends the solve after one cautious move.
static bool follow_direction(solver *s) {
  sfit_quadratic *q = s->q;
  double curvature = multiply(s, q->direction, q->product);
  const double diagonal = diagonal_curvature(s, q->direction);
  const bool upward = s->function->convex || curvature > -1e-9 * diagonal;
  if (curvature < s->damping / 2 * diagonal) {
    damp(s, s->damping + 2 * fabs(curvature) / diagonal, q->direction, q->product);
    curvature = sfit_pieces_dot(s->pieces, q->direction, q->product);
  }
  if (!isnormal(curvature) || q->search->status != SFIT_OK) {
    return false;
  }
  sfit_basis_add(&q->basis, q->direction, q->product, curvature);
  if (!move(s)) {
    minimize_in_basis(s);
  }
  return upward;
}

// ---- Proximal steps ----

// Sets the step, and returns the fall that it would bring without curvature.
static double find_proximal_step(const solver *s) {
  const sfit_quadratic *q = s->q;
  s->function->proximal_step(
      s->function->self, &(sfit_proximal){q->target, q->gradient, s->proximal_length}, q->proximal);
  double descent = 0;
  for (size_t i = 0; i < s->function->size; i++) {
    const double growth = fabs(q->proximal[i]) - fabs(q->target[i]);
    q->proximal[i] -= q->target[i];
    descent -= q->gradient[i] * q->proximal[i] + sfit_function_l1(s->function, i) * growth;
  }
  return significant(s, descent, q->proximal);
}

// Takes the step if it lowers the model, and fits the next one's length to the curvature.
static bool try_proximal_step(solver *s, double descent) {
  sfit_quadratic *q = s->q;
  const double curvature = multiply(s, q->proximal, q->product);
  s->proximal_length *= fmax(1e-3, descent / fmax(curvature, descent / 2));
  if (descent > curvature / 2) {
    for (size_t i = 0; i < s->function->size; i++) {
      q->target[i] += q->proximal[i];
      if (q->target[i] == 0 && q->proximal[i] != 0) {
        sfit_basis_fix(&q->basis, i);
      }
    }
    sfit_pieces_combine(s->pieces, q->gradient, q->gradient, 1, q->product);
    s->fall += descent - curvature / 2;
    minimize_in_basis(s);
  }
  return q->search->status == SFIT_OK;
}

// ---- The solve ----

// Starts from x, moved along the directions in which only the l2 term changes. A move that is mere
// rounding would disturb more than it gains.
static void start(solver *s, const double *gradient) {
  sfit_quadratic *q = s->q;
  sfit_pieces_combine(s->pieces, q->target, NULL, 1, s->x);
  if (s->function->l1 == 0) {
    s->function->centre(s->function->self, q->target);
  }
  for (size_t i = 0; i < s->function->size; i++) {
    const double curvature = sfit_function_merged_ridge(s->function, i);
    const double move = q->target[i] - s->x[i];
    q->gradient[i] = gradient[i] + curvature * move;
    s->fall += curvature * move * move / 2;
  }
  if (s->fall <= sfit_search_noise(s->objective)) {
    sfit_pieces_combine(s->pieces, q->target, NULL, 1, s->x);
    sfit_pieces_combine(s->pieces, q->gradient, NULL, 1, gradient);
    s->fall = 0;
  }
}

// While the fall is large: once the step is too long or promises too much to trust, or the last
// quarter of the products added little to the fall.
static bool rough_answer_suffices(const solver *s, sfit_roughness roughness) {
  if (2 * s->fall <= sfit_gap_allowed(s->q->search->tolerance, s->objective)) {
    return false;
  }
  return s->fall > roughness.fall ||
         (isfinite(roughness.radius) &&
          sfit_quadratic_step_length(s->q, s->x) > roughness.radius) ||
         (s->products >= roughness.least_products &&
          s->fall - s->q->falls[s->products * 3 / 4] <= 0.03 * s->fall);
}

double sfit_quadratic_step_length(const sfit_quadratic *self, const double *x) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < self->search->function->size; i++) {
    sum += self->diagonal[i] * (self->target[i] - x[i]) * (self->target[i] - x[i]);
  }
  return sqrt(sum);
}

sfit_decrement sfit_quadratic_solve(sfit_quadratic *self, const double *x, const double *gradient,
                                    double objective, sfit_roughness roughness) {
  sfit_search *search = self->search;
  solver s = {self, search->function, &search->pieces, x, objective, 0, 0, 1, roughness.damping};
  start(&s, gradient);
  self->basis.count = 0;
  const double negligible = 5 * search->tolerance * fmax(objective, 1);
  double rest = INFINITY; // how much further the model can fall
  for (bool going = true; going;) {
    update_slopes(&s);
    rest = search->function->l2 > 0
               ? sfit_steepness_measure(search, self->target, self->gradient).fall
               : INFINITY;
    if (rest <= fmax(negligible, 0.01 * s.fall) || s.products == self->most_products ||
        rough_answer_suffices(&s, roughness)) {
      break;
    }
    const double descent = find_direction(&s);
    const double proximal_descent = self->held != NULL ? find_proximal_step(&s) : 0;
    if (proximal_descent > 4 * descent * free_length(&s, s.proximal_length)) {
      going = try_proximal_step(&s, proximal_descent);
    } else if (descent > 0) {
      going = follow_direction(&s);
    } else if (self->basis.count > 0 && search->function->outlier_steepness > 1e16 &&
               sfit_pieces_dot(s.pieces, self->slopes, self->direction) > 0) {
      self->basis.count = 0; // its rounding has turned the direction uphill, and may hide a fall
    } else {
      rest = 0;
      going = false;
    }
  }
  return (sfit_decrement){.fall = s.fall, .rest = rest};
}
