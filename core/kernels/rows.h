// SPDX-License-Identifier: GPL-3.0-or-later
// Kernels that work along rows, cell by cell. Part of vector.c.
#ifndef SFIT_CORE_KERNELS_ROWS_H
#define SFIT_CORE_KERNELS_ROWS_H

#include "core/kernels/lanes.h"

#include <math.h>

INLINE void normalize(double *values, const double *factors, size_t rows, double *totals,
                      size_t width) {
  for (size_t r = 0; r < rows; r++, values += width, factors += width) {
    vector sum = load(values) * load(factors);
    for (size_t j = LANES; j < width; j += LANES) {
      sum += load(values + j) * load(factors + j);
    }
    sum = sum_lanes(sum);
    const vector scale = 1 / sum;
    for (size_t j = 0; j < width; j += LANES) {
      store(values + j, load(values + j) * load(factors + j) * scale);
    }
    totals[r] = sum[0];
  }
}

static void normalize_rows(double *values, const double *factors, size_t rows, size_t width,
                           double *totals) {
  WITH_WIDTH(width, normalize, values, factors, rows, totals);
}

INLINE void multiply(double *to, const double *a, const double *b, const double *scales,
                     size_t rows, size_t width) {
  for (size_t r = 0; r < rows; r++, to += width, a += width, b += width) {
    const double scale = scales[r];
    for (size_t j = 0; j < width; j += LANES) {
      store(to + j, load(a + j) * scale * load(b + j));
    }
  }
}

static void multiply_rows(double *to, const double *a, const double *b, const double *scales,
                          size_t rows, size_t width) {
  WITH_WIDTH(width, multiply, to, a, b, scales, rows);
}

INLINE void accumulate(double *const *to, const double *a, const double *b, size_t rows,
                       size_t width) {
  for (size_t r = 0; r < rows; r++, a += width, b += width) {
    double *row = to[r];
    for (size_t j = 0; j < width; j += LANES) {
      store(row + j, load(row + j) + load(a + j) * load(b + j));
    }
  }
}

static void add_products(double *const *to, const double *a, const double *b, size_t rows,
                         size_t width) {
  WITH_WIDTH(width, accumulate, to, a, b, rows);
}

INLINE void best_step_run(double *to, const double *from, const double *steps, const double *plus,
                          size_t count, size_t width, size_t vectors) {
  vector best[RUN];
  UNROLL for (size_t v = 0; v < vectors; v++) {
    best[v] = broadcast(-INFINITY);
  }
  _Pragma("GCC unroll 2") for (size_t i = 0; i < count; i++) {
    UNROLL for (size_t v = 0; v < vectors; v++) {
      best[v] = larger(best[v], add_fused(broadcast(from[i]), load(steps + i * width + v * LANES)));
    }
  }
  UNROLL for (size_t v = 0; v < vectors; v++) {
    store(to + v * LANES, best[v] + load(plus + v * LANES));
  }
}

static void best_step(double *to, const double *from, const double *steps, const double *plus,
                      size_t count, size_t width) {
  for (size_t j = 0; j < width;) {
    const size_t vectors = next_run((width - j) / LANES, RUN);
    UNROLL for (size_t v = 1; v <= RUN; v++) {
      if (v == vectors) {
        best_step_run(to + j, from, steps + j, plus + j, count, width, v);
      }
    }
    j += vectors * LANES;
  }
}

INLINE void step_rows(double *best, const double *steps, const double *plus, size_t rows,
                      size_t count, size_t width) {
  for (size_t r = 0; r < rows; r++, best += width, plus += width) {
    if (width <= (size_t)RUN * LANES) {
      best_step_run(best + width, best, steps, plus, count, width, width / LANES);
    } else {
      best_step(best + width, best, steps, plus, count, width);
    }
  }
}

static void best_steps(double *best, const double *steps, const double *plus, size_t rows,
                       size_t count, size_t width) {
  WITH_WIDTH(width, step_rows, best, steps, plus, rows, count);
}

// The first i with the largest a[i] + b[i], where only the `counted` lanes of the last vector
// count. Up to 64 are told apart without a branch.
INLINE size_t best_sum(const double *a, const double *b, mask counted, size_t width) {
  const size_t last = width - LANES;
  vector top = choose(counted, load(a + last) + load(b + last), broadcast(-INFINITY));
  for (size_t i = 0; i < last; i += LANES) {
    top = larger(top, load(a + i) + load(b + i));
  }
  top = largest_lane(top);
  for (size_t first = 0; first < width; first += 64) {
    uint64_t best = 0;
    for (size_t i = first; i < width && i < first + 64; i += LANES) {
      best |= (uint64_t)lanes_at_least(load(a + i) + load(b + i), top) << (i - first);
    }
    if (best != 0) {
      return first + (size_t)__builtin_ctzll(best);
    }
  }
  return 0;
}

INLINE void path_rows(const double *best, const double *into, size_t rows, size_t count,
                      int32_t *path, size_t width) {
  const mask counted = first_lanes(count + LANES - width);
  for (size_t r = rows, label = (size_t)path[rows]; r-- > 0;) {
    label = best_sum(best + r * width, into + label * width, counted, width);
    path[r] = (int32_t)label;
  }
}

static void best_path(const double *best, const double *into, size_t rows, size_t count,
                      size_t width, int32_t *path) {
  WITH_WIDTH(width, path_rows, best, into, rows, count, path);
}

static double dot(const float *a, const double *b, size_t count) {
  vector sums[RUN] = {{0}};
  size_t i = 0;
  for (; i + (size_t)RUN * LANES <= count; i += (size_t)RUN * LANES) {
    UNROLL for (size_t v = 0; v < RUN; v++) {
      sums[v] += load_singles(a + i + v * LANES) * load(b + i + v * LANES);
    }
  }
  UNROLL for (size_t v = 1; v < RUN; v++) {
    sums[0] += sums[v];
  }
  double sum = sum_lanes(sums[0])[0];
  for (; i < count; i++) {
    sum += a[i] * b[i];
  }
  return sum;
}

static void add_scaled(double *to, const float *from, double scale, size_t count) {
  size_t i = 0;
  _Pragma("GCC unroll 4") for (; i + LANES <= count; i += LANES) {
    store(to + i, load(to + i) + load_singles(from + i) * scale);
  }
  for (; i < count; i++) {
    to[i] += from[i] * scale;
  }
}

#endif
