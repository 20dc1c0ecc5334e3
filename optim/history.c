// SPDX-License-Identifier: GPL-3.0-or-later
#include "optim/history.h"

#include "core/base/memory.h"
#include "core/kernels/kernels.h"

#include <string.h>

bool sfit_history_create(size_t size, size_t capacity, sfit_history *history) {
  *history = (sfit_history){.size = size,
                            .capacity = capacity,
                            .steps = sfit_allocate_unset(size, capacity * sizeof(float)),
                            .changes = sfit_allocate_unset(size, capacity * sizeof(float)),
                            .inner = sfit_allocate(capacity * capacity, sizeof(double)),
                            .slopes = sfit_allocate(capacity, sizeof(double))};
  return history->steps != NULL && history->changes != NULL && history->inner != NULL &&
         history->slopes != NULL;
}

void sfit_history_free(sfit_history *history) {
  free(history->steps);
  free(history->changes);
  free(history->inner);
  free(history->slopes);
}

static size_t slot(const sfit_history *history, size_t k) {
  return (history->oldest + k) % history->capacity;
}

static double *inner(const sfit_history *history, size_t step, size_t change) {
  return &history->inner[slot(history, step) * history->capacity + slot(history, change)];
}

// All pairs' copies of one piece lie together, so that a pass reads memory in order.
static float *piece_of(const sfit_history *history, float *pairs, size_t k, size_t first,
                       size_t count) {
  return pairs + first * history->capacity + slot(history, k) * count;
}

typedef struct pass {
  const sfit_history *history;
  const sfit_function *function;
  const sfit_points *points;
  sfit_direction *direction;
} pass;

// Sums: s_k . y for the new y, then s_k . the subgradient, for each pair k.
static void add_piece(void *context, size_t first, size_t count, double *sums) {
  const pass *p = context;
  const sfit_history *history = p->history;
  const sfit_kernels *kernels = sfit_kernels_active();
  const sfit_points at = *p->points;
  float *s = piece_of(history, history->steps, history->count - 1, first, count);
  float *y = piece_of(history, history->changes, history->count - 1, first, count);
  for (size_t i = 0; i < count; i++) {
    s[i] = (float)(at.x[first + i] - at.old_x[first + i]);
    y[i] = (float)(at.gradient[first + i] - at.old_gradient[first + i]);
  }
  // Weights that l1 holds at 0 are not part of the search.
  for (size_t i = 0; p->function->l1 > 0 && i < count; i++) {
    y[i] = s[i] != 0 ? y[i] : 0;
  }
  double change[SFIT_PIECE];
  for (size_t i = 0; i < count; i++) {
    change[i] = y[i];
  }
  double room[SFIT_PIECE];
  const double *slopes = sfit_search_slopes(p->function, at.x, at.gradient, first, count, room);
  for (size_t k = 0; k < history->count; k++) {
    const float *step = piece_of(history, history->steps, k, first, count);
    sums[2 * k] = kernels->dot(step, change, count);
    sums[2 * k + 1] = kernels->dot(step, slopes, count);
  }
}

void sfit_history_add(sfit_history *history, const sfit_search *search, const sfit_points *points) {
  if (history->count == history->capacity) {
    history->oldest = slot(history, 1);
  } else {
    history->count++;
  }
  const size_t newest = history->count - 1;
  double sums[2 * SFIT_HISTORY_MOST];
  sfit_pieces_run(&search->pieces, add_piece, &(pass){history, search->function, points, NULL},
                  sums, 2 * history->count);
  for (size_t k = 0; k < history->count; k++) {
    *inner(history, k, newest) = sums[2 * k];
    history->slopes[slot(history, k)] = sums[2 * k + 1];
  }
  if (!isnormal(sums[2 * newest]) || sums[2 * newest] < 0) {
    history->count--;
  }
}

// partial = scales (g - sum_k alpha_k y_k), and `probe` = scales * the newest y, or g without one.
static void enter(const pass *p, size_t first, size_t count, double *probe) {
  const sfit_history *history = p->history;
  const double *scales = p->function->scales + first;
  double *partial = p->points->x + first;
  const double *slopes = sfit_search_slopes(p->function, p->points->old_x, p->points->old_gradient,
                                            first, count, partial);
  if (slopes != partial) {
    memcpy(partial, slopes, count * sizeof *partial);
  }
  const float *y = NULL;
  for (size_t k = 0; k < history->count; k++) {
    y = piece_of(history, history->changes, k, first, count);
    sfit_kernels_active()->add_scaled(partial, y, -p->direction->coefficients[k], count);
  }
  for (size_t i = 0; i < count; i++) {
    probe[i] = scales[i] * (y != NULL ? y[i] : partial[i]);
    partial[i] *= scales[i];
  }
}

// partial *= scales. Sums: the probe's square, then y_k . partial for each pair k.
static void leave(const pass *p, size_t first, size_t count, const double *probe, double *sums) {
  const sfit_history *history = p->history;
  const double *scales = p->function->scales + first;
  double *partial = p->points->x + first;
  double square = 0;
#pragma omp simd reduction(+ : square)
  for (size_t i = 0; i < count; i++) {
    partial[i] *= scales[i];
    square += probe[i] * probe[i];
  }
  sums[0] = square;
  for (size_t k = 0; k < history->count; k++) {
    sums[k + 1] = sfit_kernels_active()->dot(piece_of(history, history->changes, k, first, count),
                                             partial, count);
  }
}

static void enter_piece(void *context, size_t first, size_t count, double *sums) {
  const pass *p = context;
  enter(p, first, count, p->points->gradient + first);
  (void)sums;
}

static void leave_piece(void *context, size_t first, size_t count, double *sums) {
  const pass *p = context;
  leave(p, first, count, p->points->gradient + first, sums);
}

static void through_piece(void *context, size_t first, size_t count, double *sums) {
  double probe[SFIT_PIECE];
  enter(context, first, count, probe);
  leave(context, first, count, probe, sums);
}

// The two-loop recursion, with H0 = gamma F F' from the preconditioner:
//   newest to oldest:  alpha_k = s_k . q / (s_k . y_k),  q -= alpha_k y_k,          from q = g
//   oldest to newest:  beta_k  = y_k . r / (s_k . y_k),  r += (alpha_k - beta_k) s_k, from r = H0 q
void sfit_history_aim(const sfit_history *history, const sfit_search *search,
                      const sfit_points *points, double objective, sfit_direction *direction) {
  const sfit_function *function = search->function;
  const size_t count = history->count;
  double *coefficients = direction->coefficients;
  for (size_t k = count; k-- > 0;) {
    double s_dot_q = history->slopes[slot(history, k)];
    for (size_t newer = k + 1; newer < count; newer++) {
      s_dot_q -= coefficients[newer] * *inner(history, k, newer);
    }
    coefficients[k] = s_dot_q / *inner(history, k, k);
  }

  pass p = {history, function, points, direction};
  double sums[SFIT_HISTORY_MOST + 1];
  if (function->mix != NULL) {
    sfit_pieces_run(&search->pieces, enter_piece, &p, NULL, 0);
    function->mix(function->self, points->gradient, true);
    function->mix(function->self, points->x, true);
    function->mix(function->self, points->x, false);
  }
  sfit_pieces_run(&search->pieces, function->mix != NULL ? leave_piece : through_piece, &p, sums,
                  count + 1);
  // The objective is never negative, which bounds the first step.
  direction->gamma =
      count > 0 ? *inner(history, count - 1, count - 1) / sums[0] : fmin(1, objective / sums[0]);

  for (size_t k = 0; k < count; k++) {
    double y_dot_r = direction->gamma * sums[k + 1];
    for (size_t older = 0; older < k; older++) {
      y_dot_r += coefficients[older] * *inner(history, older, k);
    }
    coefficients[k] -= y_dot_r / *inner(history, k, k);
  }
}

void sfit_history_finish(const sfit_history *history, const sfit_direction *direction, size_t first,
                         size_t count, double *partial) {
  const double gamma = direction->gamma;
  for (size_t i = 0; i < count; i++) {
    partial[i] *= -gamma;
  }
  for (size_t k = 0; k < history->count; k++) {
    sfit_kernels_active()->add_scaled(partial, piece_of(history, history->steps, k, first, count),
                                      -direction->coefficients[k], count);
  }
}

// Pairs are stored oldest first, each vector in order, so the bytes do not depend on the pieces.
void sfit_history_store(const sfit_history *history, sfit_buffer *bytes) {
  sfit_buffer_add_u64(bytes, history->count);
  for (size_t k = 0; k < history->count; k++) {
    sfit_buffer_add_f64(bytes, history->slopes[slot(history, k)]);
    for (size_t older = 0; older <= k; older++) {
      sfit_buffer_add_f64(bytes, *inner(history, older, k));
    }
    for (int side = 0; side < 2; side++) {
      for (size_t first = 0; first < history->size; first += SFIT_PIECE) {
        const size_t count = sfit_min(SFIT_PIECE, history->size - first);
        float *pairs = side == 0 ? history->steps : history->changes;
        sfit_buffer_add_words(bytes, piece_of(history, pairs, k, first, count), count,
                              sizeof(float));
      }
    }
  }
}

// If more pairs are stored than there is room for, the oldest are skipped.
void sfit_history_load(sfit_history *history, sfit_cursor *bytes) {
  const size_t stored = sfit_cursor_count(bytes, sizeof(double));
  history->count = sfit_min(stored, history->capacity);
  const size_t skipped = stored - history->count;
  for (size_t k = 0; k < skipped; k++) {
    sfit_cursor_take(bytes, k + 2, sizeof(double));
    sfit_cursor_take(bytes, history->size, 2 * sizeof(float));
  }
  for (size_t k = 0; k < history->count; k++) {
    history->slopes[slot(history, k)] = sfit_cursor_f64(bytes);
    sfit_cursor_take(bytes, skipped, sizeof(double));
    for (size_t older = 0; older <= k; older++) {
      *inner(history, older, k) = sfit_cursor_f64(bytes);
    }
    for (int side = 0; side < 2; side++) {
      for (size_t first = 0; first < history->size; first += SFIT_PIECE) {
        const size_t count = sfit_min(SFIT_PIECE, history->size - first);
        float *pairs = side == 0 ? history->steps : history->changes;
        sfit_cursor_words(bytes, piece_of(history, pairs, k, first, count), count, sizeof(float));
      }
    }
  }
}

bool sfit_history_lengthen(sfit_history *history, size_t capacity) {
  sfit_buffer pairs = {0};
  sfit_history_store(history, &pairs);
  sfit_history_free(history);
  sfit_history longer;
  const bool whole = sfit_history_create(history->size, capacity, &longer) && !pairs.failed;
  if (whole) {
    sfit_history_load(&longer, &(sfit_cursor){pairs.bytes, pairs.length, false});
  }
  *history = longer;
  sfit_buffer_free(&pairs);
  return whole;
}
