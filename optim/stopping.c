// SPDX-License-Identifier: GPL-3.0-or-later
#include "optim/stopping.h"

enum {
  WINDOW = 5, // iterations over which progress is measured
  LONG_WINDOW = 10,
  NEWTON_WINDOW = 30, // iterations without progress after which Newton's method has stalled
  FEW_WEIGHTS = 2000,
  // Iterations before Newton's method takes over. It is soon the quicker on numbers or few weights,
  // but not on text.
  TABLE_PATIENCE = 400,
  TEXT_PATIENCE = 3000,
  // Unless max_iterations is set. Without a penalty, so many Newton steps are a sign of separation.
  MOST_ITERATIONS = 5000,
  MOST_UNPENALISED_STEPS = 300,
};

typedef struct point {
  const sfit_function *function;
  const double *x;
  const double *gradient;
} point;

// Sums: the squared slopes of all weights, and of those that the penalty spares.
static void steepness_piece(void *context, size_t first, size_t count, double *sums) {
  const point at = *(const point *)context;
  const float *copies = at.function->copies;
  double room[SFIT_PIECE];
  const double *slopes = sfit_search_slopes(at.function, at.x, at.gradient, first, count, room);
  double all = 0;
#pragma omp simd reduction(+ : all)
  for (size_t i = 0; i < count; i++) {
    all += slopes[i] * slopes[i] * (copies != NULL ? copies[first + i] : 1);
  }
  sums[0] = all;
  for (size_t i = 0; at.function->spared != NULL && i < count; i++) {
    sums[1] += at.function->spared[first + i] ? slopes[i] * slopes[i] : 0;
  }
}

// A spared bias is flattest where the other weights make up for it, and their penalty is then at
// least l2 / row_square. Its own curvature is taken as that of one example.
sfit_steepness sfit_steepness_measure(const sfit_search *search, const double *x,
                                      const double *gradient) {
  const sfit_function *function = search->function;
  double sums[2];
  sfit_pieces_run(&search->pieces, steepness_piece, &(point){function, x, gradient}, sums, 2);
  const double spared = sums[1] > 0 ? sums[1] * (function->row_square / function->l2 + 2) : 0;
  return (sfit_steepness){sqrt(sums[0]),
                          function->l2 > 0 ? sums[0] / (4 * function->l2) + spared : INFINITY};
}

static sfit_progress *last_row(const sfit_fit_state *state) {
  return &state->trace->rows[state->trace->count - 1];
}

static double allowed(const sfit_fit_state *state) {
  return sfit_gap_allowed(state->search->tolerance, last_row(state)->objective);
}

// Whether the last `window` iterations lowered the objective by at most that share of it.
static bool is_slow(const sfit_fit_state *state, ptrdiff_t window, double share) {
  const sfit_progress *last = last_row(state);
  return last->iteration >= (size_t)window &&
         last[-window].objective - last->objective <= share * fmax(last->objective, 1);
}

static void stop(const sfit_fit_state *state, sfit_stop kind, const char *words) {
  last_row(state)->stop = kind;
  last_row(state)->stop_words = words;
}

// A function that is not convex may have a lower minimum elsewhere, so its gap is to the nearest.
static void set_evidence(const sfit_fit_state *state, const char *evidence, double gap) {
  last_row(state)->evidence = state->search->function->convex ? evidence : "stationary_point";
  last_row(state)->gap = gap;
}

// Records the least gap that is proved, and returns it.
static double prove_gap(const sfit_fit_state *state) {
  const sfit_steepness steepness = state->steepness;
  const double objective = fmax(last_row(state)->objective, 0);
  if (steepness.norm == 0) {
    set_evidence(state, "zero_gradient", 0);
  } else if (state->search->function->spared == NULL && steepness.fall < objective) {
    set_evidence(state, "strong_convexity", steepness.fall);
  } else {
    last_row(state)->evidence = "zero_objective";
    last_row(state)->gap = objective;
  }
  return last_row(state)->gap;
}

static void stop_by_proof(const sfit_fit_state *state) {
  stop(state, SFIT_STOP_CONVERGED,
       state->search->function->convex ? "the objective is proved to be near its minimum"
                                       : "the gradient is so small that a local minimum is near");
}

// Where the quadratic model was too large to solve whole, the gap is estimated as a multiple of the
// fall that was found. With l2 that never happens, as strong convexity bounds the rest.
static void stop_by_decrement(const sfit_fit_state *state) {
  const sfit_decrement decrement = state->search->decrement;
  const bool whole = isfinite(decrement.rest);
  const double gap = whole ? 2 * decrement.fall + decrement.rest : 5 * decrement.fall;
  if (fmin(2 * decrement.fall, last_row(state)->objective) > allowed(state)) {
    return;
  }
  if (last_row(state)->gap <= allowed(state)) {
    stop_by_proof(state);
  } else if (gap + decrement.hidden <= allowed(state)) {
    set_evidence(state, whole ? "newton_decrement" : "partial_newton_decrement",
                 gap + decrement.hidden);
    stop(state, SFIT_STOP_CONVERGED,
         !state->search->function->convex ? "Newton's step shows that a local minimum is near"
         : whole                          ? "Newton's step shows that the minimum is near"
                 : "a long search for Newton's step finds the objective hardly lower");
  }
}

static void stop_at_limit(const sfit_fit_state *state, size_t newton_steps) {
  const sfit_function *function = state->search->function;
  const size_t iteration = last_row(state)->iteration;
  const double limit = sfit_value_number(state->search->options, "max_iterations", NAN);
  if ((double)iteration >= limit) {
    stop(state, SFIT_STOP_ITERATION_LIMIT, "the iteration limit was reached");
  } else if (isnan(limit) &&
             (iteration >= MOST_ITERATIONS ||
              (function->l1 == 0 && function->l2 == 0 && newton_steps >= MOST_UNPENALISED_STEPS))) {
    stop(state, SFIT_STOP_STALLED, "the fit is too slow to converge");
  }
}

void sfit_stop_after_step(const sfit_fit_state *state) {
  const sfit_progress *last = last_row(state);
  const double tolerance = state->search->tolerance;
  const double gap = prove_gap(state);
  const size_t newton_steps =
      last->iteration > state->newton_from ? last->iteration - state->newton_from : 0;
  // The longer window delays only a fit that has converged quickly, where more digits come cheap.
  const bool slow = is_slow(state, WINDOW, tolerance) && is_slow(state, LONG_WINDOW, 5 * tolerance);
  if (gap <= fmin(tolerance, 1e-12) * fmax(last->objective, 1) || (gap <= allowed(state) && slow)) {
    stop_by_proof(state);
  } else if (newton_steps > 0) {
    stop_by_decrement(state);
  }
  if (last->stop == SFIT_STOP_NONE && newton_steps >= NEWTON_WINDOW &&
      is_slow(state, NEWTON_WINDOW, 1e-12)) {
    stop(state, SFIT_STOP_STALLED,
         "the objective no longer falls, but nothing shows that this is its minimum");
  }
  if (last->stop == SFIT_STOP_NONE) {
    stop_at_limit(state, newton_steps);
  }
}

// With a tolerance of 0, Newton's method takes the last step. It follows slopes, which go on where
// rounding hides the objective's fall.
void sfit_stop_at_standstill(const sfit_fit_state *state) {
  if (state->search->tolerance == 0 && state->newton_from == SIZE_MAX) {
    prove_gap(state);
    return;
  }
  if (prove_gap(state) <= allowed(state)) {
    stop_by_proof(state);
  } else if (state->newton_from != SIZE_MAX) {
    stop(state, SFIT_STOP_STALLED,
         "no step lowers the objective, but nothing shows that this is its minimum");
    stop_by_decrement(state);
  }
}

// With l2, a fit that has slowed down usually has its proof a few iterations later.
bool sfit_needs_newton(const sfit_fit_state *state) {
  const sfit_function *function = state->search->function;
  const bool table = function->numeric || function->size <= FEW_WEIGHTS;
  const double fall = state->steepness.fall / allowed(state);
  const bool proof_is_far =
      function->l2 == 0 || (table && fall > 1e3) || (function->spared != NULL && fall <= 1);
  return last_row(state)->iteration >= (table ? TABLE_PATIENCE : TEXT_PATIENCE) ||
         (proof_is_far && is_slow(state, WINDOW, state->search->tolerance));
}
