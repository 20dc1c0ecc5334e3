// SPDX-License-Identifier: GPL-3.0-or-later
// The exponential kernels. Part of vector.c.
#ifndef SFIT_CORE_KERNELS_EXP_H
#define SFIT_CORE_KERNELS_EXP_H

#include "core/kernels/lanes.h"

#include <float.h>
#include <math.h>

// exp x = 2^n exp r, with n = round(x / log 2) and |r| <= log 2 / 2, where the Taylor series to
// r^12 is good to an ulp. It is inline, where a library's would be a call for every vector.
INLINE vector exp_vector(vector x) {
  const double round_up = 0x1.8p52 + 1023; // adding it leaves n + 1023 in the low bits
  const vector shifted = x * M_LOG2E + round_up;
  const vector n = shifted - round_up;
  const vector r = (x - n * 0x1.62e42fee00000p-1) - n * 0x1.a39ef35793c76p-33;
  const vector r2 = r * r;
  // The even and the odd terms, as two short chains of products.
  vector even = r2 * (1.0 / 479001600) + 1.0 / 3628800;
  vector odd = r2 * (1.0 / 39916800) + 1.0 / 362880;
  even = even * r2 + 1.0 / 40320;
  odd = odd * r2 + 1.0 / 5040;
  even = even * r2 + 1.0 / 720;
  odd = odd * r2 + 1.0 / 120;
  even = even * r2 + 1.0 / 24;
  odd = odd * r2 + 1.0 / 6;
  even = even * r2 + 0.5;
  const vector series = (odd * r + even) * r2 + r;
  const vector power = (vector)((bits)shifted << 52);
  return (vector)((mask)(series * power + power) & ~(x < broadcast(-708)));
}

static void exp_array(double *to, const double *from, size_t count) {
  size_t i = 0;
  for (; i + LANES <= count; i += LANES) {
    store(to + i, exp_vector(load(from + i)));
  }
  if (i < count) {
    vector rest = {0};
    memcpy(&rest, from + i, (count - i) * sizeof(double));
    rest = exp_vector(rest);
    memcpy(to + i, &rest, (count - i) * sizeof(double));
  }
}

// log(1 + x) for x in [0, 1], as 2 atanh z with z = x / (2 + x), whose series is good to an ulp.
INLINE vector log1p_vector(vector x) {
  const vector z = x / (2 + x);
  const vector z2 = z * z;
  const vector z4 = z2 * z2;
  vector even = {0}; // two short chains of products
  vector odd = {0};
  UNROLL for (int k = 16; k >= 0; k -= 2) {
    even = even * z4 + 2.0 / (2 * k + 1);
    odd = odd * z4 + 2.0 / (2 * k + 3);
  }
  return z * (even + z2 * odd);
}

// log x = n log 2 + log m, with x = 2^n m and m in [1, 2).
static void log_array(double *to, const double *from, size_t count) {
  for (size_t i = 0; i < count; i += LANES) {
    const bits x = (bits)load(from + i);
    const vector n = (vector)(x >> 52 | (bits)broadcast(0x1p52)) - (0x1p52 + 1023);
    const vector m = (vector)(x << 12 >> 12 | (bits)broadcast(1));
    store(to + i, n * M_LN2 + log1p_vector(m - 1));
  }
}

static void softmax_pairs(double *a, double *b, size_t count, double *totals) {
  for (size_t i = 0; i < count; i += LANES) {
    const mask b_wins = load(b + i) > load(a + i);
    const vector top = choose(b_wins, load(b + i), load(a + i));
    const vector low = choose(b_wins, load(a + i), load(b + i));
    const vector odds = exp_vector(low - larger(top, broadcast(-DBL_MAX)));
    const vector winner = 1 / (1 + odds);
    store(totals + i, top + log1p_vector(odds));
    store(a + i, choose(b_wins, odds * winner, winner));
    store(b + i, choose(b_wins, winner, odds * winner));
  }
}

// Takes each row's largest value out of it. The rows are `listed`, or else follow each other.
INLINE void shift_rows(double *to, const double *from, const double *const *listed, size_t rows,
                       size_t columns, double *shifts, size_t width) {
  const size_t whole = width - LANES;
  const mask partial = first_lanes(columns - whole);
  for (size_t r = 0; r < rows; r++, to += width) {
    const double *row = listed != NULL ? listed[r] : from + r * width;
    const vector last = choose(partial, load(row + whole), broadcast(-INFINITY));
    vector top = last;
    for (size_t j = 0; j < whole; j += LANES) {
      top = larger(top, load(row + j));
    }
    top = largest_lane(top);
    shifts[r] = top[0];
    top = larger(top, broadcast(-DBL_MAX));
    for (size_t j = 0; j < whole; j += LANES) {
      store(to + j, load(row + j) - top);
    }
    store(to + whole, last - top);
  }
}

static void exp_rows(double *to, const double *from, size_t rows, size_t columns, size_t width,
                     double *shifts) {
  WITH_WIDTH(width, shift_rows, to, from, NULL, rows, columns, shifts);
  exp_array(to, to, rows * width);
}

static void exp_listed_rows(double *to, const double *const *from, size_t rows, size_t columns,
                            size_t width, double *shifts) {
  WITH_WIDTH(width, shift_rows, to, NULL, from, rows, columns, shifts);
  exp_array(to, to, rows * width);
}

#endif
