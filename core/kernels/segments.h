// SPDX-License-Identifier: GPL-3.0-or-later
// The sum over segmentations in probability space, rescaled at each item. Part of vector.c.
//
// Each lane is a type of segment. open[l] weighs the segments that have l + 1 items and are owed
// one more, so that nothing is stored per item and length. At each item:
//
//   enter[t]    = sum_s leave[s] steps[s][t], with `leave` of the item before
//   leave       = enter single lengths[0] + last sum_l open[l] lengths[l + 1]
//   open[l + 1] = open[l] middle
//   open[0]     = enter first
#ifndef SFIT_CORE_KERNELS_SEGMENTS_H
#define SFIT_CORE_KERNELS_SEGMENTS_H

#include "core/kernels/segment_sums.h"
#include "core/kernels/steps.h"

// Within this range no product of an item's factors underflows.
#define ROLE_RANGE 150.0
// Open segments that weigh less are dropped. What they would have added is that weight times a
// backward value, so it is below rounding while those stay under the limit.
#define SMALLEST_OPEN 1e-200
#define LARGEST_BACKWARD 1e100
#define SMALLEST_SCALE 1e-100

// Each item has exactly one role, so its largest score can go straight into log Z.
INLINE bool find_role_factors(const sfit_segment_sums *s, double *log_z, size_t width) {
  const size_t cells = SFIT_ROLES * width;
  mask extreme = {0};
  double tops = 0;
  for (size_t i = 0; i < s->items; i++) {
    const double *scores = s->role_scores + i * cells;
    vector top = load(scores);
    for (size_t c = LANES; c < cells; c += LANES) {
      top = larger(top, load(scores + c));
    }
    top = largest_lane(top);
    tops += top[0];
    for (size_t c = 0; c < cells; c += LANES) {
      const vector x = load(scores + c) - top;
      extreme |= (x > broadcast(-INFINITY)) & (x < broadcast(-ROLE_RANGE));
      store(s->factors.roles + i * cells + c, x);
    }
  }
  // A vector of padding and of O, which has one role, needs no exponential in the other three.
  for (size_t c = 0; c < s->items * cells; c += LANES) {
    const vector x = load(s->factors.roles + c);
    const bool possible = any_nonzero((vector)(x != broadcast(-INFINITY)));
    store(s->factors.roles + c, possible ? exp_vector(x) : (vector){0});
  }
  *log_z = tops;
  return isfinite(tops) && !any_nonzero((vector)extreme);
}

// The factor of the segments of l + 1 items from `start` as a whole: for their length and their
// attributes. Here and below, `t` is the first of a vector of types.
INLINE vector whole_factor(const sfit_segment_sums *s, size_t start, size_t l, size_t t,
                           size_t width) {
  const vector length = load(s->factors.lengths + l * width + t);
  return l < s->reach ? length * load(s->factors.wholes + (start * s->reach + l) * width + t)
                      : length;
}

// Stores the weights that are large enough, and marks the others in `dropped`.
INLINE void keep_open(double *to, vector weights, mask *dropped) {
  const mask small = weights < broadcast(SMALLEST_OPEN);
  *dropped |= small & (mask)weights;
  store(to, (vector)(~small & (mask)weights));
}

// Gives each open segment a middle item, and starts a new one.
INLINE void extend_open(const sfit_segment_sums *s, size_t t, vector middle, vector fresh,
                        mask *dropped, size_t width) {
  double *open = s->open + t;
  size_t live = s->live[t] + (s->live[t] + 1 < s->longest);
  for (size_t l = live; l-- > 1;) {
    keep_open(open + l * width, load(open + (l - 1) * width) * middle, dropped);
  }
  keep_open(open, fresh, dropped);
  while (live > 0 && !any_nonzero(load(open + (live - 1) * width))) {
    live--;
  }
  s->live[t] = live;
}

INLINE vector enter_item(const sfit_segment_sums *s, size_t i, size_t t, size_t width) {
  if (i == 0) {
    return broadcast(1);
  }
  const double *steps = s->factors.steps + (i - 1) * s->step_stride + t;
  vector sum = {0};
  for (size_t from = 0; from < s->types; from++) {
    sum += s->leave[(i - 1) * width + from] * load(steps + from * width);
  }
  return sum;
}

// Sets `enter` and `leave` of item i, and the forward half of its count as a last item, all before
// rescaling. Returns the weight of all that passes through the item.
INLINE double weigh_item(const sfit_segment_sums *s, size_t i, size_t width) {
  vector scale = {0};
  for (size_t t = 0; t < width; t += LANES) {
    const size_t cell = i * SFIT_ROLES * width + t;
    const double *roles = s->factors.roles + cell;
    vector closed = {0};
    vector under_way = {0};
    for (size_t l = s->live[t]; l-- > 0;) {
      const vector open = load(s->open + l * width + t);
      closed += open * whole_factor(s, i - l - 1, l + 1, t, width);
      under_way += open;
    }
    closed *= load(roles + SFIT_ROLE_LAST * width);
    const vector enter = enter_item(s, i, t, width);
    const vector leave = enter * (load(roles) * whole_factor(s, i, 0, t, width)) + closed;
    store(s->enter + i * width + t, enter);
    store(s->leave + i * width + t, leave);
    store(s->counts.roles + cell + SFIT_ROLE_LAST * width, closed);
    scale += leave + (enter * load(roles + SFIT_ROLE_FIRST * width) +
                      under_way * load(roles + SFIT_ROLE_MIDDLE * width));
  }
  return sum_lanes(scale)[0];
}

INLINE void scale_at(double *values, vector factor) {
  store(values, load(values) * factor);
}

// Each item's factors are divided, in place, by the weight of all that passes through it.
INLINE bool segments_forward(const sfit_segment_sums *s, double *log_z, size_t width) {
  mask dropped = {0};
  double scales = 1; // the product of those that are not yet in log Z
  memset(s->live, 0, s->types * sizeof *s->live);
  for (size_t i = 0; i < s->items; i++) {
    const double scale = weigh_item(s, i, width);
    if (!(scale > SMALLEST_SCALE)) {
      return false;
    }
    scales *= scale;
    if (scales < SMALLEST_SCALE || scales > 1 / SMALLEST_SCALE) {
      *log_z += log(scales);
      scales = 1;
    }
    const vector inverse = broadcast(1 / scale);
    for (size_t t = 0; t < width; t += LANES) {
      const size_t cell = i * SFIT_ROLES * width + t;
      double *roles = s->factors.roles + cell;
      UNROLL for (size_t role = 0; role < SFIT_ROLES; role++) {
        scale_at(roles + role * width, inverse);
      }
      scale_at(s->leave + i * width + t, inverse);
      scale_at(s->counts.roles + cell + SFIT_ROLE_LAST * width, inverse);
      extend_open(s, t, load(roles + SFIT_ROLE_MIDDLE * width),
                  load(s->enter + i * width + t) * load(roles + SFIT_ROLE_FIRST * width), &dropped,
                  width);
    }
  }
  *log_z += log(scales);
  // Under constraints a dropped segment may have been the only way to a far better region.
  return !(s->constrained && any_nonzero((vector)dropped));
}

// after[from] = sum_t steps[from][t] before[t], for the step out of item i, which is counted.
INLINE void count_step(const sfit_segment_sums *s, size_t i, const double *before, double *after,
                       size_t width) {
  for (size_t first = 0; first < width; first += LANES) {
    vector sums = {0};
    UNROLL for (size_t lane = 0; lane < LANES; lane++) {
      if (first + lane < s->types) {
        const size_t row = i * s->step_stride + (first + lane) * width;
        const double leave = s->leave[i * width + first + lane];
        vector sum = {0};
        for (size_t t = 0; t < width; t += LANES) {
          const vector onward = load(s->factors.steps + row + t) * load(before + t);
          sum += onward;
          store(s->counts.steps + row + t, load(s->counts.steps + row + t) + leave * onward);
        }
        sums = choose(first_lanes(lane), sums, sum_lanes(sum));
      }
    }
    store(after + first, sums);
  }
}

// Adds to the counts of the segments of l + 1 items from `start`.
INLINE void count_whole(const sfit_segment_sums *s, size_t start, size_t l, size_t t, vector count,
                        size_t width) {
  double *lengths = s->counts.lengths + l * width + t;
  store(lengths, load(lengths) + count);
  if (l < s->reach) {
    store(s->counts.wholes + (start * s->reach + l) * width + t, count);
  }
}

// The mirror image: `open` now carries the ends of segments, which are owed a first item. `before`
// and `after` are the backward values of `enter` and `leave`.
INLINE bool segments_backward(const sfit_segment_sums *s, double end, size_t width) {
  double *before = s->open + s->longest * width;
  double *after = before + width;
  mask sound = first_lanes(LANES);
  for (size_t t = 0; t < width; t += LANES) {
    store(after + t, broadcast(1 / end));
    s->live[t] = 0;
  }
  for (size_t i = s->items; i-- > 0;) {
    for (size_t t = 0; t < width; t += LANES) {
      const double *roles = s->factors.roles + i * SFIT_ROLES * width + t;
      double *counts = s->counts.roles + i * SFIT_ROLES * width + t;
      const vector enter = load(s->enter + i * width + t);
      const vector first = load(roles + SFIT_ROLE_FIRST * width);
      const vector opening = enter * first;
      const vector ending = load(after + t);
      vector onward = {0};
      for (size_t l = s->live[t]; l-- > 0;) {
        const vector rest = load(s->open + l * width + t) * whole_factor(s, i, l + 1, t, width);
        onward += rest;
        count_whole(s, i, l + 1, t, opening * rest, width);
      }
      const vector alone = load(roles) * whole_factor(s, i, 0, t, width) * ending;
      const vector starting = alone + first * onward;
      store(before + t, starting);
      sound &= onward + starting + ending < broadcast(LARGEST_BACKWARD);
      count_whole(s, i, 0, t, enter * alone, width);
      store(counts, enter * alone);
      store(counts + SFIT_ROLE_FIRST * width, opening * onward);
      scale_at(counts + SFIT_ROLE_LAST * width, ending);
      extend_open(s, t, load(roles + SFIT_ROLE_MIDDLE * width),
                  load(roles + SFIT_ROLE_LAST * width) * ending, &(mask){0}, width);
    }
    if (i > 0) {
      count_step(s, i - 1, before, after, width);
    }
  }
  return !any_nonzero((vector)~sound);
}

INLINE bool sum_both_ways(const sfit_segment_sums *s, double *log_z, size_t width) {
  if (!find_role_factors(s, log_z, width) || !segments_forward(s, log_z, width)) {
    return false;
  }
  double end = 0;
  for (size_t t = 0; t < s->types; t++) {
    end += s->leave[(s->items - 1) * width + t];
  }
  *log_z += log(end);
  return end > SMALLEST_SCALE && segments_backward(s, end, width);
}

static bool sum_segments(const sfit_segment_sums *sums, double *log_z) {
  sfit_segment_sums s = *sums;        // a copy, which no store can change
  if (s.reach == 0 && s.width == 8) { // the usual case, compiled with both as constants
    s.reach = 0;
    return sum_both_ways(&s, log_z, 8);
  }
  return sum_both_ways(&s, log_z, s.width);
}

#endif
