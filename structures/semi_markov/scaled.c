// SPDX-License-Identifier: GPL-3.0-or-later
// The lattice in probability space, rescaled at each item. For each type, `open` carries the
// segments that are under way, by their length so far, so that nothing is stored per length.
#include "core/base/memory.h"
#include "core/kernels/kernels.h"
#include "structures/semi_markov/lattice.h"

#include <math.h>
#include <string.h>

// Within these ranges no product of an item's factors underflows.
#define ROLE_RANGE 150.0
#define CONSTANT_RANGE 50.0
// Open segments that weigh less are dropped. What they would have added is that weight times a
// backward value, so it is below rounding while those stay under the limit.
#define SMALLEST_OPEN 1e-200
#define LARGEST_BACKWARD 1e100
#define SMALLEST_SCALE 1e-100

static bool exponentiate(double *factors, const double *scores, size_t count, double range) {
  size_t extreme = 0;
  for (size_t i = 0; i < count; i++) {
    extreme += (fabs(scores[i]) > range) & (scores[i] > -INFINITY);
  }
  if (extreme == 0) {
    sfit_kernels_active()->exp(factors, scores, count);
  }
  return extreme == 0;
}

// Each item has exactly one role, so its largest score can go straight into log Z.
static bool find_factors(sfit_lattice *lattice) {
  const size_t width = SFIT_TAG_ROLES * lattice->types;
  const sfit_segment_terms *scores = &lattice->scores;
  const sfit_segment_terms *factors = &lattice->factors;
  lattice->log_z = 0;
  for (size_t i = 0; i < lattice->items; i++) {
    const double *row = scores->roles + i * width;
    double top = -INFINITY;
    for (size_t c = 0; c < width; c++) {
      top = row[c] > top ? row[c] : top;
    }
    if (top == -INFINITY) {
      return false;
    }
    for (size_t c = 0; c < width; c++) {
      factors->roles[i * width + c] = row[c] - top;
    }
    lattice->log_z += top;
  }
  return exponentiate(factors->roles, factors->roles, lattice->items * width, ROLE_RANGE) &&
         exponentiate(factors->lengths, scores->lengths, lattice->types * lattice->longest,
                      CONSTANT_RANGE) &&
         exponentiate(factors->wholes, scores->wholes,
                      sfit_lattice_whole(lattice, lattice->items, 0), CONSTANT_RANGE) &&
         exponentiate(factors->steps, scores->steps, sfit_lattice_step_cells(lattice),
                      CONSTANT_RANGE);
}

// open[l] weighs the segments that have l + 1 items and are owed one more. These two loops over it
// are most of the work.

// The sum of their weights once they get that item: lengths[l + 1] open[l].
static double close_open(const double *open, size_t live, const double *lengths) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t l = 0; l < live; l++) {
    sum += open[l] * lengths[l + 1];
  }
  return sum;
}

// The factor of the segment of l + 1 items from `start` as a whole: for its length and its
// attributes.
static double whole_factor(const sfit_lattice *lattice, size_t start, size_t l, size_t t) {
  const double length = lattice->factors.lengths[t * lattice->longest + l];
  return l < lattice->reach
             ? length * lattice->factors.wholes[sfit_lattice_whole(lattice, start, l) + t]
             : length;
}

// How many of the open segments would have attributes with one more item.
static size_t count_short(const sfit_lattice *lattice, size_t t) {
  return lattice->reach > 0 ? sfit_min(lattice->live[t], lattice->reach - 1) : 0;
}

// Gives each a middle item, and starts a new one. Returns whether a weight was dropped.
static bool extend_open(double *open, size_t *live, size_t longest, double middle, double fresh) {
  size_t count = sfit_min(*live + 1, longest - 1);
  for (size_t l = count; l-- > 1;) {
    open[l] = open[l - 1] * middle;
  }
  open[0] = fresh;
  bool dropped = false;
  for (; count > 0 && open[count - 1] < SMALLEST_OPEN; count--) {
    dropped |= open[count - 1] > 0;
  }
  *live = count;
  return dropped;
}

static double total_of(const double *values, size_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < count; i++) {
    sum += values[i];
  }
  return sum;
}

static void enter_item(sfit_lattice *lattice, size_t i) {
  const size_t types = lattice->types;
  for (size_t t = 0; t < types; t++) {
    double sum = i == 0;
    for (size_t s = 0; i > 0 && s < types; s++) {
      sum += lattice->leave[(i - 1) * types + s] *
             lattice->factors.steps[(i - 1) * lattice->step_stride + s * types + t];
    }
    lattice->enter[i * types + t] = sum;
  }
}

// Each item's factors are divided, in place, by the weight of all that passes through it. The
// counts of last items get their forward half here.
static bool forward(sfit_lattice *lattice, bool constrained) {
  const size_t types = lattice->types;
  const size_t longest = lattice->longest;
  bool dropped = false;
  memset(lattice->live, 0, types * sizeof *lattice->live);
  for (size_t i = 0; i < lattice->items; i++) {
    enter_item(lattice, i);
    const double *enter = lattice->enter + i * types;
    double *single = lattice->factors.roles + sfit_lattice_role(lattice, i, SFIT_TAG_SINGLE);
    const double *first = single + SFIT_TAG_FIRST * types;
    const double *last = single + SFIT_TAG_LAST * types;
    const double *middle = single + SFIT_TAG_MIDDLE * types;
    double *closed = lattice->counts.roles + sfit_lattice_role(lattice, i, SFIT_TAG_LAST);
    double scale = 0;
    for (size_t t = 0; t < types; t++) {
      const double *open = lattice->open + t * longest;
      const double *lengths = lattice->factors.lengths + t * longest;
      const size_t near = count_short(lattice, t);
      closed[t] = close_open(open + near, lattice->live[t] - near, lengths + near);
      for (size_t l = 0; l < near; l++) {
        closed[t] += open[l] * whole_factor(lattice, i - l - 1, l + 1, t);
      }
      scale += enter[t] * (single[t] * whole_factor(lattice, i, 0, t) + first[t]) +
               closed[t] * last[t] + total_of(open, lattice->live[t]) * middle[t];
    }
    if (!(scale > SMALLEST_SCALE)) {
      return false;
    }
    lattice->log_z += log(scale);
    const double inverse = 1 / scale;
    for (size_t c = 0; c < SFIT_TAG_ROLES * types; c++) {
      single[c] *= inverse;
    }
    for (size_t t = 0; t < types; t++) {
      closed[t] *= last[t];
      lattice->leave[i * types + t] =
          enter[t] * single[t] * whole_factor(lattice, i, 0, t) + closed[t];
      dropped |= extend_open(lattice->open + t * longest, &lattice->live[t], longest, middle[t],
                             enter[t] * first[t]);
    }
  }
  // Under constraints a dropped segment may have been the only way to a far better region.
  return !(dropped && constrained);
}

// after[s] = sum_t steps[s][t] before[t], for the step out of item i, which is counted.
static void step_back(sfit_lattice *lattice, size_t i, const double *before, double *after) {
  const size_t types = lattice->types;
  for (size_t s = 0; s < types; s++) {
    const size_t row = i * lattice->step_stride + s * types;
    const double leave = lattice->leave[i * types + s];
    after[s] = 0;
    for (size_t t = 0; t < types; t++) {
      const double onward = lattice->factors.steps[row + t] * before[t];
      after[s] += onward;
      lattice->counts.steps[row + t] += leave * onward;
    }
  }
}

// The mirror image: `open` now carries the ends of segments, which are owed a first item. `before`
// and `after` are the backward values of `enter` and `leave`.
static bool backward(sfit_lattice *lattice, double end) {
  const size_t types = lattice->types;
  const size_t longest = lattice->longest;
  double *before = lattice->open + types * longest;
  double *after = before + types;
  bool sound = true;
  for (size_t t = 0; t < types; t++) {
    after[t] = 1 / end;
    lattice->live[t] = 0;
  }
  for (size_t i = lattice->items; i-- > 0;) {
    for (size_t t = 0; t < types; t++) {
      const size_t cell = sfit_lattice_role(lattice, i, SFIT_TAG_SINGLE) + t;
      const double *factors = lattice->factors.roles + cell;
      double *counts = lattice->counts.roles + cell;
      double *open = lattice->open + t * longest;
      const double *lengths = lattice->factors.lengths + t * longest;
      double *length_counts = lattice->counts.lengths + t * longest;
      const size_t live = lattice->live[t];
      const double enter = lattice->enter[i * types + t];
      const double opening = enter * factors[SFIT_TAG_FIRST * types];
      const double alone = factors[0] * whole_factor(lattice, i, 0, t) * after[t];
      const size_t near = count_short(lattice, t);
      double onward = 0;
      for (size_t l = 0; l < near; l++) {
        const double rest = open[l] * whole_factor(lattice, i, l + 1, t);
        onward += rest;
        length_counts[l + 1] += opening * rest;
        lattice->counts.wholes[sfit_lattice_whole(lattice, i, l + 1) + t] = opening * rest;
      }
#pragma omp simd reduction(+ : onward)
      for (size_t l = near; l < live; l++) {
        const double rest = open[l] * lengths[l + 1];
        onward += rest;
        length_counts[l + 1] += opening * rest;
      }
      before[t] = alone + factors[SFIT_TAG_FIRST * types] * onward;
      sound &= onward + before[t] + after[t] < LARGEST_BACKWARD;
      counts[0] = enter * alone;
      length_counts[0] += counts[0];
      if (lattice->reach > 0) {
        lattice->counts.wholes[sfit_lattice_whole(lattice, i, 0) + t] = counts[0];
      }
      counts[SFIT_TAG_FIRST * types] = opening * onward;
      counts[SFIT_TAG_LAST * types] *= after[t];
      extend_open(open, &lattice->live[t], longest, factors[SFIT_TAG_MIDDLE * types],
                  factors[SFIT_TAG_LAST * types] * after[t]);
    }
    if (i > 0) {
      step_back(lattice, i - 1, before, after);
    }
  }
  return sound;
}

bool sfit_lattice_sum_scaled(sfit_lattice *lattice, bool constrained) {
  if (!find_factors(lattice) || !forward(lattice, constrained)) {
    return false;
  }
  const double end =
      total_of(lattice->leave + (lattice->items - 1) * lattice->types, lattice->types);
  lattice->log_z += log(end);
  return end > SMALLEST_SCALE && backward(lattice, end);
}
