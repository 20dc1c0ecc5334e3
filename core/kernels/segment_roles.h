// SPDX-License-Identifier: GPL-3.0-or-later
// From a semi-Markov table's columns to an item's roles, and back. Part of vector.c.
#ifndef SFIT_CORE_KERNELS_SEGMENT_ROLES_H
#define SFIT_CORE_KERNELS_SEGMENT_ROLES_H

#include "core/kernels/segment_sums.h"
#include "core/kernels/steps.h"

// While the scores of an item's role add up to no more than this, no product of its factors
// underflows.
#define ROLE_RANGE 150.0

// Up to `count` numbers, and 0 in the other lanes. It reads no more.
INLINE vector load_some(const double *from, size_t count) {
  if (count >= LANES) {
    return load(from);
  }
#if LANES == 4 && defined(__AVX2__)
  return _mm256_maskload_pd(from, (__m256i)first_lanes(count));
#elif LANES == 8 && defined(__AVX512F__)
  return _mm512_maskz_loadu_pd((__mmask8)((1U << count) - 1), from);
#else
  vector some = {0};
  UNROLL for (size_t i = 0; i < LANES; i++) {
    some[i] = i < count ? from[i] : 0;
  }
  return some;
#endif
}

// Adds up to `count` lanes.
INLINE void add_some(double *to, vector v, size_t count) {
  if (count >= LANES) {
    store(to, load(to) + v);
    return;
  }
  UNROLL for (size_t i = 0; i < LANES; i++) {
    if (i < count) {
      to[i] += v[i];
    }
  }
}

// The largest finite |x| that it is shown, and whether it was shown -INFINITY.
typedef struct extent {
  vector largest;
  mask impossible;
} extent;

INLINE void widen(extent *e, vector x) {
  const mask impossible = x == broadcast(-INFINITY);
  e->impossible |= impossible;
  e->largest = larger(e->largest, (vector)(~impossible & (mask)x & INT64_MAX));
}

// Sets `packed` to exp of the table, without its padding, and adds to `constrained`. Each item is
// in exactly one segment, so its largest score for that goes straight into log Z. Returns false if
// the scores are out of range.
INLINE bool exponentiate_table(sfit_segment_sums *s, double *log_z, size_t width) {
  const size_t ends = 2 * s->span_types;
  const size_t whole = width - LANES;
  const mask partial = first_lanes(s->types - whole);
  extent insides = {0};
  extent edges = {0};
  double tops = 0;
  double *to = s->packed;
  for (size_t i = 0; i < s->items; i++, to += s->types + ends) {
    const double *row = s->table + i * s->table_stride;
    const vector rest = load_some(row + whole, s->types - whole);
    vector top = choose(partial, rest, broadcast(-INFINITY));
    for (size_t t = 0; t < whole; t += LANES) {
      top = larger(top, load(row + t));
    }
    top = largest_lane(top);
    tops += top[0];
    for (size_t t = 0; t < width; t += LANES) {
      const vector x = t < whole ? load(row + t) - top : (vector)(partial & (mask)(rest - top));
      widen(&insides, x);
      store(to + t, x);
    }
    for (size_t c = 0; c < ends; c += LANES) {
      const vector x = load_some(row + s->types + c, ends - c);
      widen(&edges, x);
      store(to + s->types + c, x);
    }
  }
  store(to, (vector){0}); // the last row's vectors reach into it
  exp_array(s->packed, s->packed, ((size_t)(to - s->packed) + LANES - 1) / LANES * LANES);
  s->constrained |= any_nonzero((vector)(insides.impossible | edges.impossible));
  *log_z = tops;
  return isfinite(tops) &&
         largest_lane(insides.largest)[0] + 2 * largest_lane(edges.largest)[0] <= ROLE_RANGE;
}

// Sets the factors of item i's roles, for the vector of types from t.
INLINE void find_role_factors(const sfit_segment_sums *s, size_t i, size_t t, bool has_spans,
                              size_t width) {
  const double *row = s->packed + i * (s->types + 2 * s->span_types) + t;
  const double *tags = s->tag_factors + i * s->tag_stride + t;
  double *roles = s->factors.roles + i * SFIT_ROLES * width + t;
  const vector in = load(row);
  if (!has_spans) {
    store(roles, in * load(tags));
    return;
  }
  const mask with_ends = first_lanes(s->span_types - t);
  const vector first = choose(with_ends, load(row + s->types), broadcast(1));
  const vector last = choose(with_ends, load(row + s->types + s->span_types), broadcast(1));
  const vector factors[SFIT_ROLES] = {[SFIT_ROLE_SINGLE] = in * first * last,
                                      [SFIT_ROLE_FIRST] = in * first,
                                      [SFIT_ROLE_LAST] = in * last,
                                      [SFIT_ROLE_MIDDLE] = in};
  UNROLL for (size_t role = 0; role < SFIT_ROLES; role++) {
    store(roles + role * width, factors[role] * load(tags + role * width));
  }
}

// For the vector of types from t, which has some span type.
INLINE void count_span_roles(const sfit_segment_sums *s, size_t t, double coefficient,
                             double *marginals) {
  const size_t width = s->width;
  vector under_way = {0};
  for (size_t i = 0; i < s->items; i++) {
    double *counts = s->counts.roles + i * SFIT_ROLES * width + t;
    const vector single = load(counts);
    const vector first = load(counts + SFIT_ROLE_FIRST * width);
    const vector last = load(counts + SFIT_ROLE_LAST * width);
    // An item is in the middle of a segment that has begun before it and does not end at it. Where
    // it cannot be, the difference is only rounding.
    const mask possible =
        (load(s->tag_scores + i * s->tag_stride + SFIT_ROLE_MIDDLE * width + t) +
         load_some(s->table + i * s->table_stride + t, s->types - t)) != -INFINITY;
    const vector middle = (vector)(possible & (mask)larger(under_way - last, (vector){0}));
    store(counts + SFIT_ROLE_MIDDLE * width, middle);
    under_way = middle + first;
    if (marginals != NULL) {
      double *row = marginals + i * s->table_stride + t;
      add_some(row, coefficient * (single + first + last + middle), s->types - t);
      add_some(row + s->types, coefficient * (single + first), s->span_types - t);
      add_some(row + s->types + s->span_types, coefficient * (single + last), s->span_types - t);
    }
  }
}

static void count_roles(const sfit_segment_sums *sums, double coefficient, double *marginals) {
  const sfit_segment_sums s = *sums;
  size_t t = 0;
  for (; t < s.span_types; t += LANES) {
    count_span_roles(&s, t, coefficient, marginals);
  }
  for (size_t i = 0; marginals != NULL && t < s.types && i < s.items; i++) { // O, after the spans
    marginals[i * s.table_stride + t] += coefficient * s.counts.roles[i * SFIT_ROLES * s.width + t];
  }
}

#endif
