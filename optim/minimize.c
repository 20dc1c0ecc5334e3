// SPDX-License-Identifier: GPL-3.0-or-later
#include "optim/minimize.h"

#include "core/base/memory.h"
#include "optim/frame.h"
#include "optim/stopping.h"

#include <limits.h>
#include <string.h>

// A stored state starts with one of the first two. The second says that Newton's method has taken
// over. The third is added if the function's own bytes follow the scales.
enum { STATE_OF_CHOSEN = 1, STATE_OF_NEWTON = 2, WITH_FUNCTION_BYTES = 4 };
enum { RENEWAL_PERIOD = 64, SAMPLING_PERIOD = 10 };

typedef struct loop {
  const sfit_minimizing *how;
  const sfit_optimizer *optimizer; // the one that is running
  sfit_search search;
  sfit_frame frame; // in use if it has an anchor
  gsl_multimin_function_fdf fdf;
  gsl_multimin_fdfminimizer *minimizer;
  sfit_trace *trace;
  sfit_steepness steepness;
  double began;
  // The iteration at which the loop last renewed the preconditioner. Newton's method renews its
  // own, so for that one it is the iteration at which it began.
  size_t renewed;
  size_t renewed_evaluations; // up to then
} loop;

static bool framed(const loop *self) {
  return self->frame.anchor != NULL;
}

static bool runs_newton(const loop *self) {
  return self->optimizer == &sfit_newton;
}

static double *position(const loop *self) {
  return framed(self) ? self->frame.reached : self->minimizer->x->data;
}

static sfit_progress *last_row(const loop *self) {
  return &self->trace->rows[self->trace->count - 1];
}

static sfit_fit_state standing(const loop *self) {
  return (sfit_fit_state){&self->search, self->trace, self->steepness,
                          runs_newton(self) ? self->renewed : SIZE_MAX};
}

// Replaces the minimizer, if there is one, and keeps its position.
static sfit_status create_minimizer(loop *self, const sfit_optimizer *optimizer) {
  const size_t size = self->how->function->size;
  // GSL calls its error handler if an allocation fails, which aborts a host that has left it on.
  void *trial = sfit_allocate(size, 3 * sizeof(double));
  const bool room = trial != NULL;
  free(trial);
  gsl_multimin_fdfminimizer *minimizer =
      room ? gsl_multimin_fdfminimizer_alloc(*optimizer->type, size) : NULL;
  if (self->minimizer != NULL) {
    if (minimizer != NULL) {
      memcpy(minimizer->x->data, position(self), size * sizeof(double));
    }
    gsl_multimin_fdfminimizer_free(self->minimizer);
    sfit_frame_free(&self->frame);
  }
  self->minimizer = minimizer;
  self->optimizer = optimizer;
  const bool own = optimizer->store != NULL;
  const bool ready = minimizer != NULL && (own || sfit_frame_create(&self->search, &self->frame));
  if (!sfit_search_ready(&self->search, ready) || !ready) {
    return SFIT_NO_MEMORY;
  }
  self->fdf = own ? (gsl_multimin_function_fdf){.n = size, .params = &self->search}
                  : sfit_frame_function(&self->frame);
  return SFIT_OK;
}

// Starts the minimizer at the present position, which for GSL's own becomes the anchor.
static sfit_status set_minimizer(loop *self) {
  gsl_multimin_fdfminimizer *minimizer = self->minimizer;
  if (framed(self)) {
    memcpy(self->frame.anchor, self->frame.reached, self->fdf.n * sizeof(double));
    self->frame.cached = false;
    gsl_vector_set_zero(minimizer->x);
  }
  gsl_multimin_fdfminimizer_set(minimizer, &self->fdf, minimizer->x, 0.1, 0.1);
  return self->search.status;
}

static sfit_status renew(loop *self, size_t iteration) {
  const sfit_function *function = self->how->function;
  double *unused_diagonal = self->minimizer->dx->data;
  SFIT_TRY(function->rescale(function->self, position(self), unused_diagonal, self->search.error));
  self->renewed = iteration;
  self->renewed_evaluations = ++self->search.evaluations;
  return framed(self) || self->trace->count == 0 ? set_minimizer(self) : SFIT_OK;
}

// The curvature changes quickly at first, and a renewal costs an evaluation. A sampled Hessian
// follows the weights more closely, so it is also renewed while the objective falls fast.
static bool renewal_is_due(const loop *self) {
  const size_t iteration = last_row(self)->iteration;
  const bool falling =
      last_row(self)->objective < 0.97 * self->trace->rows[self->renewed].objective;
  return iteration % RENEWAL_PERIOD == 0 || iteration == 6 || iteration == 20 ||
         (self->how->function->sampled && falling && iteration % SAMPLING_PERIOD == 0);
}

static sfit_status measure(loop *self) {
  if (framed(self)) {
    sfit_frame_visit(&self->frame, self->minimizer->x);
    SFIT_TRY(self->search.status);
    memcpy(self->frame.reached, self->frame.x, self->fdf.n * sizeof(double));
  }
  const double *gradient = framed(self) ? self->frame.gradient : self->minimizer->gradient->data;
  self->steepness = sfit_steepness_measure(&self->search, position(self), gradient);
  return SFIT_OK;
}

static sfit_status record(loop *self) {
  sfit_trace *trace = self->trace;
  SFIT_TRY(measure(self));
  if (!sfit_search_ready(&self->search,
                         SFIT_RESERVE(trace->rows, trace->capacity, trace->count + 1))) {
    return self->search.status;
  }
  trace->rows[trace->count] =
      (sfit_progress){.iteration = trace->count,
                      .evaluations = self->search.evaluations,
                      .objective = framed(self) ? self->frame.value : self->minimizer->f,
                      .gradient_norm = self->steepness.norm,
                      .seconds = sfit_clock() - self->began};
  trace->count++;
  if (!isfinite(last_row(self)->objective) || !isfinite(self->steepness.norm)) {
    return SFIT_FAIL(self->search.error, SFIT_FAILED,
                     "the objective or its gradient overflows; look for huge numbers in the data "
                     "or the starting weights");
  }
  const sfit_fit_state now = standing(self);
  sfit_stop_after_step(&now);
  return SFIT_OK;
}

// ---- Checkpoints ----

static sfit_status checkpoint(const loop *self) {
  const size_t size = self->fdf.n;
  const size_t rows = framed(self) ? self->renewed + 1 : self->trace->count;
  sfit_buffer own = {0};
  self->how->function->store(self->how->function->self, &own);
  sfit_buffer state = {.failed = own.failed};
  const bool chosen = self->optimizer == sfit_optimizer_of(self->how->optimizer);
  sfit_buffer_add_u64(&state, (uint64_t)(chosen ? STATE_OF_CHOSEN : STATE_OF_NEWTON) +
                                  (own.length > 0 ? (uint64_t)WITH_FUNCTION_BYTES : 0));
  sfit_buffer_add_u64(&state, size);
  sfit_buffer_add_u64(&state, self->renewed);
  sfit_buffer_add_u64(
      &state, framed(self) ? self->renewed_evaluations + 1
                           : sfit_max(last_row(self)->evaluations, self->renewed_evaluations));
  sfit_buffer_add_u64(&state, rows);
  for (const sfit_progress *row = self->trace->rows; row < self->trace->rows + rows; row++) {
    sfit_buffer_add_u64(&state, row->evaluations);
    sfit_buffer_add_f64(&state, row->objective);
    sfit_buffer_add_f64(&state, row->gradient_norm);
    sfit_buffer_add_f64(&state, row->seconds);
  }
  sfit_buffer_add_words(&state, framed(self) ? self->frame.anchor : position(self), size,
                        sizeof(double));
  sfit_buffer_add_words(&state, self->how->function->scales, size, sizeof(double));
  if (own.length > 0) {
    sfit_buffer_add_u64(&state, own.length);
    sfit_buffer_add(&state, own.bytes, own.length);
  }
  sfit_buffer_free(&own);
  if (!framed(self)) {
    self->optimizer->store(self->minimizer->state, &state);
  }
  sfit_error *error = self->search.error;
  sfit_status status = sfit_team_agree(self->how->team, sfit_buffer_status(&state, error), error);
  if (status == SFIT_OK) {
    self->how->finish(self->how->context, position(self));
    status = self->how->checkpoint(self->how->context, &state, error);
  }
  sfit_buffer_free(&state);
  return status;
}

static bool all_positive(const double *numbers, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!isnormal(numbers[i]) || numbers[i] < 0) {
      return false;
    }
  }
  return true;
}

static sfit_status resume(loop *self, sfit_cursor state) {
  const sfit_function *function = self->how->function;
  sfit_trace *trace = self->trace;
  const uint64_t head = sfit_cursor_u64(&state);
  const uint64_t kind = head & ~(uint64_t)WITH_FUNCTION_BYTES;
  state.failed |= (kind != STATE_OF_CHOSEN && kind != STATE_OF_NEWTON) ||
                  sfit_cursor_u64(&state) != function->size;
  SFIT_TRY(kind == STATE_OF_NEWTON ? create_minimizer(self, &sfit_newton) : SFIT_OK);
  self->renewed = sfit_cursor_u64(&state);
  const size_t evaluations = sfit_cursor_u64(&state);
  const size_t rows = sfit_cursor_count(&state, 4 * sizeof(double));
  if (!sfit_search_ready(&self->search, SFIT_RESERVE(trace->rows, trace->capacity, rows))) {
    return self->search.status;
  }
  for (; trace->count < rows; trace->count++) {
    sfit_progress *row = &trace->rows[trace->count];
    *row = (sfit_progress){.iteration = trace->count, .evaluations = sfit_cursor_u64(&state)};
    row->objective = sfit_cursor_f64(&state);
    row->gradient_norm = sfit_cursor_f64(&state);
    row->seconds = sfit_cursor_f64(&state);
  }
  sfit_cursor_words(&state, position(self), function->size, sizeof(double));
  sfit_cursor_words(&state, function->scales, function->size, sizeof(double));
  state.failed |= self->renewed >= rows || !all_positive(function->scales, function->size);
  sfit_cursor own = {.left = head != kind ? sfit_cursor_count(&state, 1) : 0};
  own.bytes = sfit_cursor_take(&state, own.left, 1);
  SFIT_TRY(state.failed ? SFIT_OK : function->restore(function->self, &own, self->search.error));
  state.failed |= own.failed || own.left != 0;
  if (!state.failed) {
    self->search.evaluations = evaluations; // by which L-BFGS sizes its history
    SFIT_TRY(set_minimizer(self));
    if (!framed(self)) {
      self->optimizer->load(self->minimizer->state, &state);
    }
  }
  if (state.failed || state.left != 0) {
    return SFIT_FAIL(
        self->search.error, SFIT_INVALID,
        "the checkpoint's optimizer state does not fit this experiment; run it afresh");
  }
  SFIT_TRY(measure(self));
  self->search.evaluations = evaluations;
  self->renewed_evaluations = evaluations - 1;
  self->began -= last_row(self)->seconds;
  return SFIT_OK;
}

// ---- The loop ----

static sfit_status hand_over_to_newton(loop *self) {
  self->renewed = last_row(self)->iteration;
  self->renewed_evaluations = self->search.evaluations + 1;
  SFIT_TRY(create_minimizer(self, &sfit_newton));
  return set_minimizer(self);
}

// GSL reports no progress both at the optimum and far from it. A minimizer that is stuck without
// evidence gets one fresh start, and then Newton's method takes over.
static sfit_status advance(loop *self) {
  const size_t iteration = last_row(self)->iteration;
  const sfit_fit_state before = standing(self);
  if (!runs_newton(self) && sfit_needs_newton(&before)) {
    SFIT_TRY(hand_over_to_newton(self));
  } else if (!runs_newton(self) && self->renewed != iteration && renewal_is_due(self)) {
    SFIT_TRY(renew(self, iteration));
  }
  for (int attempt = 0;; attempt++) {
    self->search.newton_steps = iteration - self->renewed;
    const int outcome = gsl_multimin_fdfminimizer_iterate(self->minimizer);
    SFIT_TRY(self->search.status);
    if (outcome == GSL_SUCCESS) {
      return record(self);
    }
    const sfit_fit_state now = standing(self);
    sfit_stop_at_standstill(&now);
    if (last_row(self)->stop != SFIT_STOP_NONE) {
      return SFIT_OK;
    }
    if (attempt > 0) {
      SFIT_TRY(hand_over_to_newton(self));
    } else {
      SFIT_TRY(self->renewed != iteration ? renew(self, iteration) : SFIT_OK);
      gsl_multimin_fdfminimizer_restart(self->minimizer);
    }
  }
}

static sfit_status run(loop *self) {
  const sfit_minimizing *how = self->how;
  if (how->resume.bytes != NULL) {
    SFIT_TRY(resume(self, how->resume));
  } else {
    how->start(how->context, position(self));
    SFIT_TRY(renew(self, 0));
    SFIT_TRY(record(self));
  }
  for (;;) {
    const sfit_request request = how->observe(how->context, last_row(self));
    if (last_row(self)->stop != SFIT_STOP_NONE) {
      break;
    }
    SFIT_TRY(request == SFIT_REQUEST_CHECKPOINT ? checkpoint(self) : SFIT_OK);
    // An iteration that is interrupted leaves the state of the last finished one.
    const sfit_status status = request == SFIT_REQUEST_INTERRUPT ? SFIT_INTERRUPTED : advance(self);
    if (status == SFIT_INTERRUPTED) {
      SFIT_TRY(checkpoint(self));
      last_row(self)->stop = SFIT_STOP_INTERRUPTED;
      last_row(self)->stop_words = "it was interrupted";
      break;
    }
    SFIT_TRY(status);
  }
  if (!framed(self)) { // our own types can be released twice, and this makes room for the weights
    self->minimizer->type->free(self->minimizer->state);
  }
  how->finish(how->context, position(self));
  return SFIT_OK;
}

static sfit_status set_up(loop *self) {
  const sfit_function *function = self->how->function;
  sfit_error *error = self->search.error;
  if (function->size == 0 || function->size > INT_MAX) { // GSL's BLAS takes lengths as int
    return SFIT_FAIL(
        error, SFIT_INVALID,
        "the model has %zu weights to fit, and GSL takes from 1 to %d; change the features",
        function->size, INT_MAX);
  }
  const bool ready =
      sfit_pieces_create(function->size, function->threads, SFIT_SEARCH_SUMS, &self->search.pieces);
  SFIT_TRY(sfit_team_allocated(self->how->team, ready, error));
  return create_minimizer(self, sfit_optimizer_of(self->how->optimizer));
}

sfit_status sfit_minimize(const sfit_minimizing *how, sfit_trace *trace, sfit_error *error) {
  loop self = {.how = how,
               .search = {.function = how->function,
                          .options = how->optimizer,
                          .tolerance = how->tolerance,
                          .team = how->team,
                          .error = error},
               .trace = trace,
               .began = sfit_clock()};
  sfit_status status = set_up(&self);
  if (status == SFIT_OK) {
    status = run(&self);
  }
  if (self.minimizer != NULL) {
    gsl_multimin_fdfminimizer_free(self.minimizer);
  }
  sfit_frame_free(&self.frame);
  sfit_pieces_free(&self.search.pieces);
  return status;
}
