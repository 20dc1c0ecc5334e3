// SPDX-License-Identifier: GPL-3.0-or-later
// Tables over all subsets of n labels. Bit k of an index says whether label k is on. Each
// transform doubles or halves its table n times, so it costs 2^n and not n 2^n.
#ifndef SFIT_STRUCTURES_PAIRWISE_SUBSETS_H
#define SFIT_STRUCTURES_PAIRWISE_SUBSETS_H

#include <stddef.h>

static inline size_t sfit_subset_count(size_t n) {
  return (size_t)1 << n;
}

// table[x] = base + sum_k x_k terms[k]
static inline void sfit_subset_sums(double *table, double base, const double *terms, size_t n) {
  table[0] = base;
  for (size_t k = 0; k < n; k++) {
    const size_t half = sfit_subset_count(k);
    const double term = terms[k];
#pragma omp simd
    for (size_t x = 0; x < half; x++) {
      table[half + x] = table[x] + term;
    }
  }
}

// table[x] = prod_k (x_k ? on[k] : off[k])
static inline void sfit_subset_products(double *table, const double *off, const double *on,
                                        size_t n) {
  table[0] = 1;
  for (size_t k = 0; k < n; k++) {
    const size_t half = sfit_subset_count(k);
    const double without = off[k];
    const double with = on[k];
#pragma omp simd
    for (size_t x = 0; x < half; x++) {
      table[half + x] = table[x] * with;
      table[x] *= without;
    }
  }
}

// moments[k] = sum_x x_k table[x]. Returns the sum of the table, and destroys it.
static inline double sfit_subset_moments(double *table, size_t n, double *moments) {
  for (size_t k = n; k-- > 0;) {
    const size_t half = sfit_subset_count(k);
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t x = 0; x < half; x++) {
      sum += table[half + x];
      table[x] += table[half + x];
    }
    moments[k] = sum;
  }
  return table[0];
}

#endif
