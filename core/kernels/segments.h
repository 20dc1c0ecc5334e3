// SPDX-License-Identifier: GPL-3.0-or-later
// The sum over segmentations in probability space, rescaled as it goes. Part of vector.c.
//
// Each lane is a type of segment. open[l] weighs the segments that have l + 1 items and are owed
// one more, so that nothing is stored per item and length. At each item:
//
//   enter[t]    = sum_s leave[s] steps[s][t], with `leave` of the item before
//   leave       = enter single lengths[0] + last sum_l open[l] lengths[l + 1]
//   open[l + 1] = open[l] middle
//   open[0]     = enter first
//
// Only the first `spans` lanes can have more than one item. A vector beyond them has `single`
// alone.
#ifndef SFIT_CORE_KERNELS_SEGMENTS_H
#define SFIT_CORE_KERNELS_SEGMENTS_H

#include "core/kernels/product.h"
#include "core/kernels/segment_roles.h"

// Open segments that weigh less are dropped. What they would have added is that weight times a
// backward value, so it is below rounding while those stay under the limit.
#define SMALLEST_OPEN 1e-200
#define LARGEST_BACKWARD 1e100
#define SMALLEST_SCALE 1e-100
// The weights are rescaled when `leave` has moved this far from 1, and once in so many items.
#define LARGEST_DRIFT 1e30
enum { RESCALE_PERIOD = 32 };

// A row often has two vectors, one of spans and one of O, and a running sum has two parts.
#if defined(__clang__) || defined(SFIT_SANITIZED) // see UNROLL
#define UNROLL_TWICE
#else
#define UNROLL_TWICE _Pragma("GCC unroll 2")
#endif

// How many roles the vector of types from t has.
INLINE size_t roles_at(size_t t, size_t spans) {
  return t < spans ? SFIT_ROLES : 1;
}

// The factor of the segments of l + 1 items from `start` as a whole: for their length and their
// attributes. Here and below, `t` is the first of a vector of types.
INLINE vector whole_factor(const sfit_segment_sums *s, size_t start, size_t l, size_t t,
                           size_t width) {
  const vector length = load(s->factors.lengths + l * width + t);
  return l < s->reach ? length * load(s->factors.wholes + (start * s->reach + l) * width + t)
                      : length;
}

// A sum in two parts that take turns, so that a term need not wait for the one before.
typedef struct running_sum {
  vector next;
  vector other;
} running_sum;

// Adding to -0 changes nothing, so the compiler may leave it out.
INLINE running_sum start_sum(void) {
  return (running_sum){broadcast(-0.0), broadcast(-0.0)};
}

INLINE running_sum add_term(running_sum sum, vector term) {
  return (running_sum){sum.other, sum.next + term};
}

INLINE vector total_of(running_sum sum) {
  return sum.next + sum.other;
}

// Starts a segment, once the others have moved up by one item.
INLINE void start_open(const sfit_segment_sums *s, size_t t, vector weight) {
  store(s->open + t, weight);
  s->live[t] += s->live[t] + 1 < s->longest;
}

// Multiplies the open segments by `factor` and drops the smallest. Returns whether it dropped any.
INLINE bool prune_open(const sfit_segment_sums *s, double factor, size_t spans, size_t width) {
  mask dropped = {0};
  for (size_t t = 0; t < spans; t += LANES) {
    double *open = s->open + t;
    for (size_t l = 0; l < s->live[t]; l++) {
      const vector weights = factor * load(open + l * width);
      const mask small = weights < broadcast(SMALLEST_OPEN);
      dropped |= small & (mask)weights;
      store(open + l * width, (vector)(~small & (mask)weights));
    }
    while (s->live[t] > 0 && !any_nonzero(load(open + (s->live[t] - 1) * width))) {
      s->live[t]--;
    }
  }
  return any_nonzero((vector)dropped);
}

// sum_s row[s] matrix[s][t], for the vector of types that `matrix` points at.
INLINE vector take_step(const sfit_segment_sums *s, const double *row, const double *matrix,
                        size_t width) {
  running_sum sum = start_sum();
  for (size_t from = 0; from < s->types; from++) {
    sum = add_term(sum, row[from] * load(matrix + from * width));
  }
  return total_of(sum);
}

// The recurrence at item i. It leaves sum_l open[l] lengths[l + 1] in the count of the last role.
// Returns whether `leave` is still within LARGEST_DRIFT of 1.
INLINE bool forward_item(const sfit_segment_sums *s, size_t i, size_t spans, size_t width) {
  vector largest = {0};
  UNROLL_TWICE for (size_t t = 0; t < width; t += LANES) {
    find_role_factors(s, i, t, t < spans, width);
    const size_t cell = i * SFIT_ROLES * width + t;
    const double *roles = s->factors.roles + cell;
    const vector enter = i == 0 ? broadcast(1)
                                : take_step(s, s->leave + (i - 1) * width,
                                            s->factors.steps + (i - 1) * s->step_stride + t, width);
    vector leave = enter * (load(roles) * whole_factor(s, i, 0, t, width));
    if (t < spans) {
      const vector middle = load(roles + SFIT_ROLE_MIDDLE * width);
      running_sum closed = start_sum();
      UNROLL_TWICE for (size_t l = s->live[t]; l-- > 0;) {
        const vector open = load(s->open + l * width + t);
        closed = add_term(closed, open * whole_factor(s, i - l - 1, l + 1, t, width));
        store(s->open + (l + 1) * width + t, open * middle);
      }
      start_open(s, t, enter * load(roles + SFIT_ROLE_FIRST * width));
      store(s->counts.roles + cell + SFIT_ROLE_LAST * width, total_of(closed));
      leave += load(roles + SFIT_ROLE_LAST * width) * total_of(closed);
    }
    store(s->enter + i * width + t, enter);
    store(s->leave + i * width + t, leave);
    largest = larger(largest, leave);
  }
  return any_nonzero((vector)(largest > 1 / LARGEST_DRIFT)) &&
         !any_nonzero((vector)(largest > LARGEST_DRIFT));
}

INLINE void scale_at(double *values, vector factor) {
  store(values, load(values) * factor);
}

// Divides the factors of item i, and so all that has passed through it, by the weight of that.
// Returns the weight, or 0 if something that matters may have underflowed.
INLINE double rescale_item(const sfit_segment_sums *s, size_t i, size_t spans, size_t width) {
  vector weights = {0};
  for (size_t t = 0; t < width; t += LANES) {
    weights += load(s->leave + i * width + t);
    for (size_t l = 0; t < spans && l < s->live[t]; l++) {
      weights += load(s->open + l * width + t);
    }
  }
  const double scale = sum_lanes(weights)[0];
  for (size_t t = 0; t < width; t += LANES) {
    scale_at(s->leave + i * width + t, broadcast(1 / scale));
    UNROLL for (size_t role = 0; role < roles_at(t, spans); role++) {
      scale_at(s->factors.roles + (i * SFIT_ROLES + role) * width + t, broadcast(1 / scale));
    }
  }
  // Under constraints a dropped segment may have been the only way to a far better region.
  const bool lost = prune_open(s, 1 / scale, spans, width) && s->constrained;
  return scale > SMALLEST_SCALE && !lost ? scale : 0;
}

INLINE bool segments_forward(const sfit_segment_sums *s, double *log_z, size_t spans,
                             size_t width) {
  double scales = 1; // the product of those that are not yet in log Z
  memset(s->live, 0, s->types * sizeof *s->live);
  for (size_t i = 0; i < s->items; i++) {
    if (forward_item(s, i, spans, width) && !s->constrained && (i + 1) % RESCALE_PERIOD != 0) {
      continue;
    }
    scales *= rescale_item(s, i, spans, width);
    if (scales == 0) {
      return false;
    }
    if (scales < SMALLEST_SCALE || scales > 1 / SMALLEST_SCALE) {
      *log_z += log(scales);
      scales = 1;
    }
  }
  *log_z += log(scales);
  return true;
}

// Adds to the counts of the segments of l + 1 items from `start`. The weight lacks their factor as
// a whole, and that of the length is left to count_constants.
INLINE void count_whole(const sfit_segment_sums *s, size_t start, size_t l, size_t t, vector weight,
                        size_t width) {
  if (l < s->reach) {
    const size_t cell = (start * s->reach + l) * width + t;
    store(s->counts.wholes + cell, weight * whole_factor(s, start, l, t, width));
    weight *= load(s->factors.wholes + cell);
  }
  double *lengths = s->counts.lengths + l * width + t;
  store(lengths, load(lengths) + weight);
}

// The mirror image of forward_item: `open` now carries the ends of segments, which are owed a first
// item. Returns the lanes in which the backward values
// are within their limit.
INLINE mask backward_item(const sfit_segment_sums *s, size_t i, double end, size_t spans,
                          size_t width) {
  mask sound = first_lanes(LANES);
  UNROLL_TWICE for (size_t t = 0; t < width; t += LANES) {
    const double *roles = s->factors.roles + i * SFIT_ROLES * width + t;
    double *counts = s->counts.roles + i * SFIT_ROLES * width + t;
    const vector enter = load(s->enter + i * width + t);
    const vector ending = i + 1 == s->items
                              ? broadcast(1 / end)
                              : take_step(s, s->enter_back + (i + 1) * width,
                                          s->steps_back + i * s->step_stride + t, width);
    vector starting = load(roles) * whole_factor(s, i, 0, t, width) * ending;
    store(counts, enter * starting);
    if (t < spans) {
      count_whole(s, i, 0, t, enter * load(roles) * ending, width);
      const vector first = load(roles + SFIT_ROLE_FIRST * width);
      const vector middle = load(roles + SFIT_ROLE_MIDDLE * width);
      const vector closing = load(roles + SFIT_ROLE_LAST * width) * ending;
      const vector opening = enter * first;
      running_sum onward = start_sum();
      UNROLL_TWICE for (size_t l = s->live[t]; l-- > 0;) {
        const vector open = load(s->open + l * width + t);
        onward = add_term(onward, open * whole_factor(s, i, l + 1, t, width));
        count_whole(s, i, l + 1, t, opening * open, width);
        store(s->open + (l + 1) * width + t, open * middle);
      }
      start_open(s, t, closing);
      store(counts + SFIT_ROLE_FIRST * width, opening * total_of(onward));
      scale_at(counts + SFIT_ROLE_LAST * width, closing);
      starting += first * total_of(onward);
      sound &= total_of(onward) < broadcast(LARGEST_BACKWARD);
    }
    store(s->enter_back + i * width + t, starting);
    sound &= starting + ending < broadcast(LARGEST_BACKWARD);
  }
  return sound;
}

// Finishes the counts of the lengths, and sets those of the steps:
//
//   counts[s][t] = steps[s][t] sum_i leave[i][s] enter_back[i + 1][t]
//
// over the steps i that share a matrix.
static void count_constants(const sfit_segment_sums *s) {
  for (size_t c = 0; c < s->longest * s->width; c += LANES) {
    scale_at(s->counts.lengths + c, load(s->factors.lengths + c));
  }
  const size_t sharing = s->step_stride == 0 ? s->items - 1 : 1;
  for (size_t i = 0; i + 1 < s->items; i += sharing) {
    double *counts = s->counts.steps + i * s->step_stride;
    product(&(sfit_product){.rows = s->types,
                            .inner = sharing,
                            .width = s->width,
                            .a = s->leave + i * s->width,
                            .a_row_step = 1,
                            .a_inner_step = s->width,
                            .b = s->enter_back + (i + 1) * s->width,
                            .b_stride = s->width,
                            .c = counts,
                            .c_stride = s->width});
    for (size_t c = 0; c < s->types * s->width; c += LANES) {
      scale_at(counts + c, load(s->factors.steps + i * s->step_stride + c));
    }
  }
}

INLINE bool segments_backward(const sfit_segment_sums *s, double end, size_t spans, size_t width) {
  mask sound = first_lanes(LANES);
  memset(s->live, 0, s->types * sizeof *s->live);
  for (size_t i = s->items; i-- > 0;) {
    sound &= backward_item(s, i, end, spans, width);
    if ((i + 1) % RESCALE_PERIOD == 0) {
      prune_open(s, 1, spans, width);
    }
  }
  return !any_nonzero((vector)~sound);
}

INLINE bool sum_both_ways(sfit_segment_sums *s, double *log_z, size_t spans, size_t width) {
  if (!exponentiate_table(s, log_z, width) || !segments_forward(s, log_z, spans, width)) {
    return false;
  }
  double end = 0;
  for (size_t t = 0; t < s->types; t++) {
    end += s->leave[(s->items - 1) * width + t];
  }
  *log_z += log(end);
  return end > SMALLEST_SCALE && segments_backward(s, end, spans, width);
}

static bool sum_segments(const sfit_segment_sums *sums, double *log_z) {
  sfit_segment_sums s = *sums; // a copy, which no store can change
  const size_t spans = (s.span_types + LANES - 1) / LANES * LANES;
  bool sound = false;
  // The usual cases are compiled with their sizes as constants: one vector of spans, with O in it
  // or after it.
  if (s.reach != 0 || spans != LANES) {
    sound = sum_both_ways(&s, log_z, spans, s.width);
  } else if (s.types == LANES + 1 && s.span_types == LANES) {
    sound = sum_both_ways(&s, log_z, LANES, (size_t)2 * LANES);
  } else {
    sound = sum_both_ways(&s, log_z, LANES, LANES);
  }
  if (sound) {
    count_constants(sums);
  }
  return sound;
}

#endif
