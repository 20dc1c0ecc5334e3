// SPDX-License-Identifier: GPL-3.0-or-later
// Steps in the metric of a factor model, a column of weights at a time. factors.h has the notation.
#include "core/objective/factors.h"

#include <math.h>
#include <string.h>

enum { MOST = SFIT_FACTORS_MOST, MOST_STEPS = 30, MOST_TRIALS = 80 };

// Fills `terms` for the column's weights that are not held, and returns their number.
static size_t list_terms(const sfit_factors *factors, size_t column, const bool *held) {
  size_t count = 0;
  for (size_t a = 0; a < factors->count; a++) {
    const size_t w = sfit_layout_find(factors->layout,
                                      (sfit_pair){factors->table, factors->attributes[a], column});
    if (w != SIZE_MAX && (held == NULL || !held[w])) {
      const double h =
          fmax(factors->diagonal[w] - sfit_function_merged_ridge(factors->function, w), 0);
      factors->terms[count++] =
          (sfit_factor_term){.weight = w,
                             .loadings = factors->loadings + a * MOST,
                             .root = sqrt(h),
                             .inverse = 1 / (h * factors->unique[a] +
                                             sfit_function_merged_ridge(factors->function, w))};
    }
  }
  return count;
}

// Adds the term's share of V' inverse(D) V to a lower triangle.
static void add_term(const sfit_factor_term *term, size_t rank, double *triangle) {
  const double scale = term->root * term->root * term->inverse;
  for (size_t i = 0; i < rank; i++) {
    sfit_add_scaled(triangle + i * rank, scale * term->loadings[i], term->loadings, i + 1);
  }
}

// Replaces A by L, where L L' = I + A. Every pivot is at least 1 but for rounding, on which GSL's
// factorisation would fail.
static void cholesky(size_t rank, double *triangle) {
  for (size_t i = 0; i < rank; i++) {
    double *row = triangle + i * rank;
    for (size_t j = 0; j < i; j++) {
      row[j] = (row[j] - sfit_dot(row, triangle + j * rank, j)) / triangle[j * rank + j];
    }
    row[i] = sqrt(1 + fmax(row[i] - sfit_dot(row, row, i), 0));
  }
}

// Multiplies by inverse(L L').
static void substitute(size_t rank, const double *triangle, double *vector) {
  for (size_t i = 0; i < rank; i++) {
    vector[i] = (vector[i] - sfit_dot(triangle + i * rank, vector, i)) / triangle[i * rank + i];
  }
  for (size_t i = rank; i-- > 0;) {
    vector[i] /= triangle[i * rank + i];
    sfit_add_scaled(vector, -vector[i], triangle + i * rank, i);
  }
}

// L L' = I + V' inverse(D) V, for the listed terms.
static void factorize(const sfit_factors *factors, size_t count, double *triangle) {
  memset(triangle, 0, factors->rank * factors->rank * sizeof *triangle);
  for (size_t i = 0; i < count; i++) {
    add_term(&factors->terms[i], factors->rank, triangle);
  }
  cholesky(factors->rank, triangle);
}

void sfit_factors_update(sfit_factors *factors, const double *diagonal) {
  const sfit_block *block = &factors->layout->blocks[factors->table];
  factors->diagonal = diagonal;
  for (size_t c = 0; factors->function->l1 == 0 && c < block->columns; c++) {
    factorize(factors, list_terms(factors, c, NULL),
              factors->triangles + c * factors->rank * factors->rank);
  }
}

void sfit_factors_solve(const sfit_factors *factors, const bool *held, double *vector) {
  const size_t rank = factors->rank;
  for (size_t c = 0; c < factors->layout->blocks[factors->table].columns; c++) {
    const sfit_factor_term *end = factors->terms + list_terms(factors, c, held);
    double *triangle = factors->triangles + c * rank * rank;
    if (held != NULL) {
      factorize(factors, (size_t)(end - factors->terms), triangle);
    }
    double shared[MOST] = {0};
    for (const sfit_factor_term *term = factors->terms; term < end; term++) {
      sfit_add_scaled(shared, term->root * term->inverse * vector[term->weight], term->loadings,
                      rank);
    }
    substitute(rank, triangle, shared);
    for (const sfit_factor_term *term = factors->terms; term < end; term++) {
      vector[term->weight] = term->inverse * (vector[term->weight] -
                                              term->root * sfit_dot(term->loadings, shared, rank));
    }
  }
}

// ---- The proximal step ----
//
// With m = V' (y - x) given, the weights part: each is soft(x - inverse(D) (length g + V m)). The m
// that agrees with them maximizes a concave, piecewise quadratic function, whose gradient is
// V' (y - x) - m. Newton's method finds it.

typedef struct column_search {
  const sfit_factors *factors;
  const double *x;
  sfit_factor_term *end;
  double shared[MOST]; // m
  double change[MOST]; // of m, along the line
} column_search;

static double weight_at(const sfit_factor_term *term, double length) {
  return sfit_soft_threshold(term->value + length * term->change, term->threshold);
}

// Sets the Newton direction, and each term's change along it.
static void aim(column_search *c, double *triangle) {
  const size_t rank = c->factors->rank;
  memset(triangle, 0, rank * rank * sizeof *triangle);
  for (size_t i = 0; i < rank; i++) {
    c->change[i] = -c->shared[i];
  }
  for (const sfit_factor_term *term = c->factors->terms; term < c->end; term++) {
    const double y = sfit_soft_threshold(term->value, term->threshold);
    sfit_add_scaled(c->change, term->root * (y - c->x[term->weight]), term->loadings, rank);
    if (y != 0 || term->threshold == 0) {
      add_term(term, rank, triangle);
    }
  }
  cholesky(rank, triangle);
  substitute(rank, triangle, c->change);
  for (sfit_factor_term *term = c->factors->terms; term < c->end; term++) {
    term->change = -term->inverse * term->root * sfit_dot(term->loadings, c->change, rank);
  }
}

// The highest point along the line, by Newton's method within a bracket. It is exactly 1 if no
// weight leaves or reaches 0 before that.
static double best_length(const column_search *c) {
  const size_t rank = c->factors->rank;
  const double square = sfit_dot(c->change, c->change, rank);
  double low = 0;
  double high = INFINITY;
  double length = 1;
  for (int trial = 0; trial < MOST_TRIALS && square > 0; trial++) {
    double slope = -sfit_dot(c->change, c->shared, rank) - length * square;
    double curvature = square;
    bool same_signs = true;
    for (const sfit_factor_term *term = c->factors->terms; term < c->end; term++) {
      const double y = weight_at(term, length);
      const double start = weight_at(term, 0);
      slope -= term->change / term->inverse * (y - c->x[term->weight]);
      curvature += y != 0 ? term->change * term->change / term->inverse : 0;
      same_signs &= term->threshold == 0 || ((y > 0) == (start > 0) && (y < 0) == (start < 0));
    }
    const double next = length + slope / curvature;
    if ((trial == 0 && same_signs) || fabs(next - length) <= 1e-9 * length) {
      return trial == 0 ? 1 : next;
    }
    *(slope > 0 ? &low : &high) = length;
    length = next > low && next < high ? next : (low + high) / 2;
  }
  return length;
}

void sfit_factors_proximal_step(const sfit_factors *factors, const sfit_proximal *step, double *y) {
  for (size_t column = 0; column < factors->layout->blocks[factors->table].columns; column++) {
    column_search c = {
        factors, step->x, factors->terms + list_terms(factors, column, NULL), {0}, {0}};
    for (sfit_factor_term *term = factors->terms; term < c.end; term++) {
      const double length = step->length * term->inverse;
      term->value = step->x[term->weight] - length * step->gradient[term->weight];
      term->threshold = length * sfit_function_l1(factors->function, term->weight);
    }
    double length = 0;
    for (int i = 0; i < MOST_STEPS && length != 1; i++) {
      aim(&c, factors->triangles);
      length = best_length(&c);
      sfit_add_scaled(c.shared, length, c.change, factors->rank);
      for (sfit_factor_term *term = factors->terms; term < c.end; term++) {
        term->value += length * term->change;
      }
    }
    for (const sfit_factor_term *term = factors->terms; term < c.end; term++) {
      y[term->weight] = sfit_soft_threshold(term->value, term->threshold);
    }
  }
}
