// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/curvature.h"

#include "core/base/memory.h"

#include <math.h>
#include <string.h>

// A weight is dependent once the others explain all but this share of its curvature.
static const double PIVOT_TOLERANCE = 1e-9;
// The rounding in a Hessian's entry, as a share of its attribute's sum of squares.
static const double EXACT_NOISE = 1e-14;
static const double DIFFERENCE_NOISE = 1e-11;

// `direction` and `product` are [weight_count], and the first is all 0.
static sfit_status multiply_out(const sfit_study *study, sfit_selection selection,
                                const double *weights, double *direction, double *product,
                                double *hessian, sfit_error *error) {
  const size_t n = selection.count;
  const sfit_penalty penalty = study->fitting->penalty;
  for (size_t j = 0; j < n; j++) {
    const size_t weight = selection.weights[j];
    direction[weight] = 1 / study->sizes[weight];
    SFIT_TRY(sfit_loss_hessian_product(study->loss, weights, direction, product, error));
    direction[weight] = 0;
    for (size_t i = 0; i < n; i++) {
      hessian[j * n + i] = product[selection.weights[i]] * study->sizes[weight];
    }
    if (sfit_model_penalizes(study->model, penalty, weight)) {
      hessian[j * n + j] += 2 * penalty.l2;
    }
    for (size_t i = 0; i < j; i++) {
      hessian[j * n + i] = hessian[i * n + j] = (hessian[j * n + i] + hessian[i * n + j]) / 2;
    }
  }
  return SFIT_OK;
}

// Scales to a unit diagonal, so that units do not matter. A diagonal that is mere rounding, as for
// a column that is the same for all candidates, stays below the tolerance.
static void choose_scales(const sfit_study *study, sfit_selection selection, sfit_curvature *self) {
  const double noise = sfit_loss_has_exact_hessian(study->loss) ? EXACT_NOISE : DIFFERENCE_NOISE;
  for (size_t j = 0; j < self->count; j++) {
    const double size = fabs(self->hessian[j * self->count + j]) +
                        noise / PIVOT_TOLERANCE * study->squares[selection.weights[j]];
    self->scales[j] = size > 0 ? 1 / sqrt(size) : 0;
  }
}

static double dot(const double *a, const double *b, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; i++) {
    sum += a[i] * b[i];
  }
  return sum;
}

static void swap_numbers(double *a, double *b, size_t count) {
  for (size_t i = 0; i < count; i++) {
    const double kept = a[i];
    a[i] = b[i];
    b[i] = kept;
  }
}

// Cholesky with the largest pivot first. Unlike GSL's, it stops where only rounding is left.
//   L[i][k] = (A[i][k] - sum_{j<k} L[i][j] L[k][j]) / L[k][k]
static void factor(sfit_curvature *self) {
  const size_t n = self->count;
  double *left = self->scratch; // of each diagonal entry
  for (size_t i = 0; i < n; i++) {
    self->order[i] = i;
    left[i] = self->hessian[i * n + i] * self->scales[i] * self->scales[i];
  }
  for (self->rank = 0; self->rank < n; self->rank++) {
    const size_t k = self->rank;
    size_t best = k;
    for (size_t i = k + 1; i < n; i++) {
      best = left[i] > left[best] ? i : best;
    }
    if (!(left[best] > PIVOT_TOLERANCE)) {
      return;
    }
    const size_t pivot = self->order[best];
    self->order[best] = self->order[k];
    self->order[k] = pivot;
    swap_numbers(left + k, left + best, 1);
    double *pivot_row = self->lower + k * n;
    swap_numbers(pivot_row, self->lower + best * n, k);
    pivot_row[k] = sqrt(left[k]);
    for (size_t i = k + 1; i < n; i++) {
      const size_t other = self->order[i];
      double *row = self->lower + i * n;
      const double entry =
          self->hessian[pivot * n + other] * self->scales[pivot] * self->scales[other];
      row[k] = (entry - dot(row, pivot_row, k)) / pivot_row[k];
      left[i] -= row[k] * row[k];
    }
  }
}

static sfit_status allocate(sfit_curvature *self, size_t n, sfit_error *error) {
  if (self->hessian == NULL) {
    self->count = n;
    self->hessian = sfit_allocate(n * n, sizeof *self->hessian);
    self->lower = sfit_allocate(n * n, sizeof *self->lower);
    self->scales = sfit_allocate(n, sizeof *self->scales);
    self->order = sfit_allocate(n, sizeof *self->order);
    self->scratch = sfit_allocate(n, sizeof *self->scratch);
  }
  const bool whole = self->hessian != NULL && self->lower != NULL && self->scales != NULL &&
                     self->order != NULL && self->scratch != NULL;
  return whole ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

sfit_status sfit_curvature_measure(const sfit_study *study, sfit_selection selection,
                                   const double *weights, sfit_curvature *curvature,
                                   sfit_error *error) {
  const size_t all = study->model->layout.weight_count;
  const sfit_team *team = study->fitting->team;
  SFIT_TRY(sfit_team_agree(team, allocate(curvature, selection.count, error), error));
  double *vectors = NULL;
  sfit_status status = sfit_study_allocate(study, 2 * all, &vectors, error);
  if (status == SFIT_OK) {
    status =
        multiply_out(study, selection, weights, vectors, vectors + all, curvature->hessian, error);
  }
  free(vectors);
  if (status == SFIT_OK) {
    choose_scales(study, selection, curvature);
    factor(curvature);
  }
  return status;
}

void sfit_curvature_free(sfit_curvature *curvature) {
  free(curvature->hessian);
  free(curvature->lower);
  free(curvature->scales);
  free(curvature->order);
  free(curvature->scratch);
  *curvature = (sfit_curvature){0};
}

// Solves L' x = scratch, and writes x, unscaled, over the independent weights of `vector`.
static void substitute_back(const sfit_curvature *self, double *vector) {
  double *x = self->scratch;
  for (size_t k = self->rank; k-- > 0;) {
    const double *row = self->lower + k * self->count;
    x[k] /= row[k];
    for (size_t j = 0; j < k; j++) {
      x[j] -= row[j] * x[k];
    }
    vector[self->order[k]] = x[k] * self->scales[self->order[k]];
  }
}

void sfit_curvature_solve(const sfit_curvature *curvature, double *vector) {
  double *y = curvature->scratch;
  for (size_t k = 0; k < curvature->rank; k++) {
    const double *row = curvature->lower + k * curvature->count;
    const size_t weight = curvature->order[k];
    y[k] = (vector[weight] * curvature->scales[weight] - dot(row, y, k)) / row[k];
  }
  memset(vector, 0, curvature->count * sizeof *vector);
  substitute_back(curvature, vector);
}

// With L split into the rows of the independent and the dependent weights: L1' x1 = -L2' x2.
void sfit_curvature_flatten(const sfit_curvature *curvature, double *vector) {
  memset(curvature->scratch, 0, curvature->count * sizeof *curvature->scratch);
  for (size_t i = curvature->rank; i < curvature->count; i++) {
    const size_t weight = curvature->order[i];
    if (vector[weight] == 0 || curvature->scales[weight] == 0) {
      continue;
    }
    const double scaled = vector[weight] / curvature->scales[weight];
    for (size_t k = 0; k < curvature->rank; k++) {
      curvature->scratch[k] -= curvature->lower[i * curvature->count + k] * scaled;
    }
  }
  substitute_back(curvature, vector);
}
