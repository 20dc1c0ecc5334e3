// SPDX-License-Identifier: GPL-3.0-or-later
#include "optim/stopping.h"

enum { WINDOW = 5 };

typedef struct point {
  const sfit_function *function;
  const double *x;
  const double *gradient;
} point;

static void steepness_piece(void *context, size_t first, size_t count, double *sums) {
  const point at = *(const point *)context;
  const float *copies = at.function->copies;
  const double *scales = at.function->scales + first;
  double room[SFIT_PIECE];
  const double *slopes = sfit_search_slopes(at.function, at.x, at.gradient, first, count, room);
  double plain = 0;
  double scaled = 0;
#pragma omp simd reduction(+ : plain, scaled)
  for (size_t i = 0; i < count; i++) {
    plain += slopes[i] * slopes[i] * (copies != NULL ? copies[first + i] : 1);
    scaled += (slopes[i] * scales[i]) * (slopes[i] * scales[i]);
  }
  sums[0] = plain;
  sums[1] = scaled;
}

sfit_steepness sfit_steepness_measure(const sfit_search *search, const double *x,
                                      const double *gradient) {
  double sums[2];
  sfit_pieces_run(&search->pieces, steepness_piece, &(point){search->function, x, gradient}, sums,
                  2);
  return (sfit_steepness){sqrt(sums[0]), sums[1]};
}

static void stop(sfit_progress *last, sfit_stop kind, const char *words) {
  last->stop = kind;
  last->stop_words = words;
}

void sfit_judge_progress(sfit_trace *trace, sfit_steepness steepness, double tolerance,
                         size_t max_iterations) {
  sfit_progress *last = &trace->rows[trace->count - 1];
  const double slack = tolerance * fmax(last->objective, 1);
  if (steepness.norm == 0) {
    stop(last, SFIT_STOP_CONVERGED, "the gradient is zero");
  } else if (trace->count > WINDOW && last[-WINDOW].objective - last->objective <= slack &&
             steepness.scaled_square <= 1e4 * slack) {
    stop(last, SFIT_STOP_CONVERGED, "the objective no longer falls by more than the tolerance");
  } else if (last->iteration >= max_iterations) {
    stop(last, SFIT_STOP_ITERATION_LIMIT, "the iteration limit was reached");
  }
}

void sfit_judge_standstill(sfit_trace *trace, sfit_steepness steepness, bool final) {
  sfit_progress *last = &trace->rows[trace->count - 1];
  if (steepness.scaled_square <= (final ? 1e-6 : 1e-13) * fmax(last->objective, 1)) {
    stop(last, SFIT_STOP_CONVERGED, "the gradient is so small that no step lowers the objective");
  } else if (final) {
    stop(last, SFIT_STOP_STALLED,
         "no step lowers the objective, although the gradient is not small");
  }
}
