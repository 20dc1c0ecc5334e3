// SPDX-License-Identifier: GPL-3.0-or-later
#include "optim/basis.h"

#include "core/base/memory.h"

#include <math.h>
#include <string.h>

// A model that could keep only a few dozen directions gains too little from them.
enum { MOST_NUMBERS = 16000000, LARGE_MODEL = 100000, FEW_DIRECTIONS = 2 };

sfit_basis sfit_basis_create(const sfit_pieces *pieces) {
  const size_t size = pieces->size;
  const size_t capacity =
      size <= LARGE_MODEL ? sfit_min(size + 1, MOST_NUMBERS / (2 * size)) : FEW_DIRECTIONS;
  return (sfit_basis){.pieces = pieces,
                      .capacity = capacity,
                      .vectors = sfit_allocate(capacity * 2, size * sizeof(double))};
}

static double *direction_at(const sfit_basis *basis, size_t k) {
  return basis->vectors + 2 * k * basis->pieces->size;
}

static double *product_at(const sfit_basis *basis, size_t k) {
  return direction_at(basis, k) + basis->pieces->size;
}

void sfit_basis_conjugate(const sfit_basis *basis, double *direction) {
  for (size_t k = 0; k < basis->count; k++) {
    const double share = sfit_pieces_dot(basis->pieces, product_at(basis, k), direction);
    sfit_pieces_combine(basis->pieces, direction, direction, -share, direction_at(basis, k));
  }
}

void sfit_basis_add(sfit_basis *basis, const double *direction, const double *product,
                    double curvature) {
  basis->count += basis->count < basis->capacity;
  const double scale = 1 / sqrt(curvature);
  sfit_pieces_combine(basis->pieces, direction_at(basis, basis->count - 1), NULL, scale, direction);
  sfit_pieces_combine(basis->pieces, product_at(basis, basis->count - 1), NULL, scale, product);
}

void sfit_basis_minimize(const sfit_basis *basis, const double *gradient, double *step,
                         double *product) {
  memset(step, 0, basis->pieces->size * sizeof *step);
  memset(product, 0, basis->pieces->size * sizeof *product);
  for (size_t k = 0; k < basis->count; k++) {
    const double length = -sfit_pieces_dot(basis->pieces, direction_at(basis, k), gradient);
    sfit_pieces_combine(basis->pieces, step, step, length, direction_at(basis, k));
    sfit_pieces_combine(basis->pieces, product, product, length, product_at(basis, k));
  }
}

// Rotations keep the directions conjugate. They gather the variable in the last, which then goes.
void sfit_basis_fix(sfit_basis *basis, size_t variable) {
  if (basis->count == 0) {
    return;
  }
  const size_t numbers = 2 * basis->pieces->size;
  double *last = direction_at(basis, basis->count - 1);
  for (double *other = basis->vectors; other < last; other += numbers) {
    if (other[variable] == 0) {
      continue;
    }
    const double length = hypot(other[variable], last[variable]);
    const double cosine = last[variable] / length;
    const double sine = other[variable] / length;
#pragma omp simd
    for (size_t i = 0; i < numbers; i++) {
      const double rotated = cosine * other[i] - sine * last[i];
      last[i] = sine * other[i] + cosine * last[i];
      other[i] = rotated;
    }
    other[variable] = 0;
  }
  basis->count -= last[variable] != 0;
}
