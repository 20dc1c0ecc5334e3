// SPDX-License-Identifier: GPL-3.0-or-later
// L-BFGS's memory of its last steps s and gradient changes y, and the direction that it gives.
//
// The two-loop recursion runs on inner products alone, so each iteration reads the history three
// times, in threaded passes, where the textbook form makes two passes per pair. The pairs are kept
// in single precision: they only choose the direction, and every result is evaluated in double.
#ifndef SFIT_OPTIM_HISTORY_H
#define SFIT_OPTIM_HISTORY_H

#include "optim/search.h"

enum { SFIT_HISTORY_MOST = 100 };

typedef struct sfit_history {
  size_t size;
  size_t capacity;
  size_t count;
  size_t oldest;  // pair k is in slot (oldest + k) % capacity
  float *steps;   // [capacity][size]
  float *changes; // [capacity][size]
  double *inner;  // [slot][slot]: s . y, where s is no newer than y
  double *slopes; // [slot]: s . the present smallest subgradient
} sfit_history;

// Where the search stands, and where it stood before.
typedef struct sfit_points {
  double *x;
  double *gradient;
  double *old_x;
  double *old_gradient;
} sfit_points;

bool sfit_history_create(size_t size, size_t capacity, sfit_history *history);
// Gives it more room, and keeps its pairs. False if no memory is left; it can then only be freed.
bool sfit_history_lengthen(sfit_history *history, size_t capacity);
void sfit_history_free(sfit_history *history);

// Adds the pair from the old point to the present one, if the function curves upward along it.
void sfit_history_add(sfit_history *history, const sfit_search *search, const sfit_points *points);

// The quasi-Newton direction is  -(gamma * partial + sum_k coefficients[k] * s_k).
typedef struct sfit_direction {
  double gamma;
  double coefficients[SFIT_HISTORY_MOST];
} sfit_direction;

// From the old point. To save memory it leaves `partial` in points->x, and overwrites
// points->gradient. Without a pair, `objective` sets the length.
void sfit_history_aim(const sfit_history *history, const sfit_search *search,
                      const sfit_points *points, double objective, sfit_direction *direction);
// Turns a piece of `partial` into the direction, so that the caller can use it in the same pass.
void sfit_history_finish(const sfit_history *history, const sfit_direction *direction, size_t first,
                         size_t count, double *partial);

void sfit_history_store(const sfit_history *history, sfit_buffer *bytes);
void sfit_history_load(sfit_history *history, sfit_cursor *bytes);

#endif
