// SPDX-License-Identifier: GPL-3.0-or-later
// Kernels for a square matrix of weights that is new at every step. Part of vector.c.
#ifndef SFIT_CORE_KERNELS_STEPS_H
#define SFIT_CORE_KERNELS_STEPS_H

#include "core/kernels/exp.h"

INLINE bool any_nonzero(vector v) {
#if LANES == 4 && defined(__AVX2__)
  return !_mm256_testz_si256((__m256i)v, (__m256i)v);
#elif LANES == 8 && defined(__AVX512F__)
  return _mm512_test_epi64_mask((__m512i)v, (__m512i)v) != 0;
#else
  uint64_t any = 0;
  UNROLL for (size_t i = 0; i < LANES; i++) {
    any |= ((bits)v)[i];
  }
  return any != 0;
#endif
}

// Where few attributes have a weight for each cell, most vectors are 0 and need no exponential. The
// others are listed first, since a branch on each would often be mispredicted.
static double scale_by_exp(double *to, const double *factors, const double *from, size_t count) {
  enum { RUN_CELLS = 64 * LANES };
  vector top = {0};
  for (size_t first = 0; first < count; first += RUN_CELLS) {
    size_t listed[RUN_CELLS / LANES];
    size_t found = 0;
    for (size_t i = first; i < count && i < first + RUN_CELLS; i += LANES) {
      store(to + i, load(factors + i));
      listed[found] = i;
      found += any_nonzero(load(from + i));
    }
    for (size_t k = 0; k < found; k++) {
      const vector x = load(from + listed[k]);
      top = larger(top, larger(x, -x));
      store(to + listed[k], load(factors + listed[k]) * exp_vector(x));
    }
  }
  return largest_lane(top)[0];
}

// A row of `pairs` runs over into the next, with zeros, and is then overwritten by it.
INLINE void pair_rows(const sfit_step_back *step, size_t width) {
  const sfit_step_back s = *step;
  for (size_t i = 0; i < s.count; i++) {
    const vector before = broadcast(s.before[i]);
    vector sum = {0};
    for (size_t j = 0; j < width; j += LANES) {
      const vector onward = load(s.weights + i * s.count + j) * load(s.after + j);
      sum += onward;
      store(s.pairs + i * s.count + j, before * onward);
    }
    s.sums[i] = sum_lanes(sum)[0];
  }
}

static void step_back(const sfit_step_back *step, size_t width) {
  WITH_WIDTH(width, pair_rows, step);
  const sfit_step_back s = *step;
  for (size_t i = 0; i < s.count * s.count; i += LANES) {
    const vector pairs = load(s.pairs + i);
    store(s.totals[0] + i, load(s.totals[0] + i) + pairs);
    store(s.totals[1] + i, load(s.totals[1] + i) + pairs);
  }
}

#endif
