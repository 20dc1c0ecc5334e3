// SPDX-License-Identifier: GPL-3.0-or-later
// Gram-Schmidt in the inner product of H. For a weight j, with the earlier directions d_k:
//
//   t_k = d_k' H e_j        v = e_j - sum_k t_k d_k        v' H v = H_jj - sum_k t_k^2
//
// That last difference loses its digits for a column that is nearly a combination of others, such
// as a year's square beside the year and a constant. Such a v is multiplied by H afresh, on the
// data. That centres the column on all the others, and resolves a share of 1e-21 of its sum of
// squares.
#include "analysis/curvature.h"

#include "core/base/memory.h"

#include <math.h>
#include <string.h>

enum { REFINEMENTS = 6 };
// The least share of its terms' curvature that a direction may keep without being measured again,
// by whether Hessian products are differences of gradients, or exact.
static const double PLAIN_SHARE[2] = {1e-3, 1e-6};

typedef struct measurer {
  const sfit_analysis *analysis;
  sfit_selection selection;
  const double *weights;
  bool exact; // whether Hessian products are
  sfit_curvature *result;
  double *diagonal;   // [count], of H
  double *product;    // [count]
  double *whole;      // [weight_count]: the direction that was last multiplied
  double *in_full;    // [weight_count]: its product
  double *squares;    // [weight_count]: the analysis's, without outliers that add no curvature
  double *row_scores; // [the most columns]
} measurer;

static double dot(const double *a, const double *b, size_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < count; i++) {
    sum += a[i] * b[i];
  }
  return sum;
}

static double *direction_of(const sfit_curvature *self, size_t k) {
  return self->directions + k * self->count;
}

static size_t length_of(const sfit_curvature *self, size_t k) {
  return self->kinds[k] == SFIT_DIRECTION_PLAIN ? k + 1 : self->count;
}

static void add_direction(const sfit_curvature *self, size_t k, double amount, double *vector) {
  const double *direction = direction_of(self, k);
  const size_t length = amount != 0 ? length_of(self, k) : 0;
#pragma omp simd
  for (size_t i = 0; i < length; i++) {
    vector[i] += amount * direction[i];
  }
}

static sfit_status multiply(measurer *self, const double *direction, sfit_error *error) {
  const sfit_analysis *analysis = self->analysis;
  const sfit_penalty penalty = analysis->fitting->penalty;
  const size_t *weights = self->selection.weights;
  for (size_t i = 0; i < self->selection.count; i++) {
    self->whole[weights[i]] = direction[i];
  }
  SFIT_TRY(
      sfit_loss_hessian_product(analysis->loss, self->weights, self->whole, self->in_full, error));
  for (size_t i = 0; i < self->selection.count; i++) {
    const bool penalised = sfit_model_penalizes(analysis->model, penalty, weights[i]);
    self->product[i] = self->in_full[weights[i]] + (penalised ? 2 * penalty.l2 * direction[i] : 0);
  }
  return SFIT_OK;
}

// Takes from the direction that was just multiplied its parts along those found so far. Returns its
// curvature then, and sets `removed` to theirs.
static double orthogonalise(const measurer *self, double *direction, double *removed) {
  const sfit_curvature *result = self->result;
  const double before = dot(direction, self->product, result->count);
  *removed = 0;
  for (size_t k = 0; k < result->count; k++) {
    if (result->kinds[k] != SFIT_DIRECTION_FLAT) {
      const double part = dot(direction_of(result, k), self->product, length_of(result, k));
      add_direction(result, k, -part, direction);
      *removed += part * part;
    }
  }
  return before - *removed;
}

// The sum of the squares of the terms that the direction adds to scores, before any cancel.
static double term_squares(const measurer *self, const double *direction) {
  double sum = 0;
  for (size_t i = 0; i < self->selection.count; i++) {
    sum += direction[i] * direction[i] * self->squares[self->selection.weights[i]];
  }
  return sum;
}

// The same for the scores of the direction that was last multiplied, in which the structure may
// cancel more. Ordered levels cancel only a slope against an intercept, as terms do.
static double score_squares(const measurer *self, double terms) {
  if (self->analysis->model->oracle->task->has_levels) {
    return 0;
  }
  // Only the outliers that `squares` leaves out can take the sum above this bound.
  return fmin(sfit_analysis_score_squares(self->analysis, self->whole, self->row_scores),
              (double)self->selection.count * terms);
}

// A bound on the curvature that rounding gives a flat direction, with a margin of about 1,000. It
// comes from the scores, whose terms cancel, and from the structure, in which the scores may.
static double noise_of(const measurer *self, double terms, double scores) {
  return 1e-21 * terms +
         (self->exact ? 1e-13 * scores : 1e-9 * scores + 1e-10 * sqrt(terms * scores));
}

static void accept(sfit_curvature *result, size_t j, sfit_direction_kind kind, double curvature) {
  const double scale = 1 / sqrt(curvature);
  for (size_t i = 0; i < result->count; i++) {
    direction_of(result, j)[i] *= scale;
  }
  result->kinds[j] = (uint8_t)kind;
  result->rank++;
}

static sfit_status try_plain(measurer *self, size_t j, sfit_error *error) {
  double *direction = direction_of(self->result, j);
  direction[j] = 1 / self->analysis->sizes[self->selection.weights[j]];
  SFIT_TRY(multiply(self, direction, error));
  self->diagonal[j] = fabs(self->product[j] / direction[j]);
  double removed = 0;
  const double curvature = orthogonalise(self, direction, &removed);
  double uncancelled = 0;
  for (size_t i = 0; i <= j; i++) {
    uncancelled += direction[i] * direction[i] * self->diagonal[i];
  }
  const double terms = term_squares(self, direction);
  if (curvature > PLAIN_SHARE[self->exact] * uncancelled + noise_of(self, terms, terms)) {
    accept(self->result, j, SFIT_DIRECTION_PLAIN, curvature);
  }
  return SFIT_OK;
}

static sfit_status refine(measurer *self, size_t j, sfit_error *error) {
  sfit_curvature *result = self->result;
  double *direction = direction_of(result, j);
  double curvature = 0;
  double noise = 0;
  double removed = INFINITY;
  for (size_t round = 0; round < REFINEMENTS && removed > fmax(curvature, noise) / 100; round++) {
    SFIT_TRY(multiply(self, direction, error));
    const double terms = term_squares(self, direction);
    noise = noise_of(self, terms, score_squares(self, terms));
    curvature = orthogonalise(self, direction, &removed);
  }
  if (curvature > noise) {
    accept(result, j, SFIT_DIRECTION_REFINED, curvature);
    return SFIT_OK;
  }
  const double own = direction[j];
  for (size_t i = 0; i < result->count; i++) {
    direction[i] /= own;
  }
  result->noise[j] = noise / (own * own);
  result->found[j] = (fabs(curvature) + removed) / (own * own);
  return SFIT_OK;
}

// A huge value, such as a code for a missing one, often leaves its part with a probability of just
// 0 or 1. It then adds neither curvature nor rounding, and must not hide the ordinary values'.
static sfit_status find_squares(measurer *self, sfit_error *error) {
  const sfit_analysis *analysis = self->analysis;
  double *variances = self->in_full;
  SFIT_TRY(sfit_loss_curvature(analysis->loss, self->weights, variances, error));
  for (size_t w = 0; w < analysis->model->layout.weight_count; w++) {
    const double ordinary = analysis->ordinary[w] * analysis->squares[w];
    const bool certain = analysis->ordinary[w] < 1e-6 && variances[w] <= ordinary;
    self->squares[w] = certain ? ordinary : analysis->squares[w];
  }
  return SFIT_OK;
}

// A direction counts as flat until it is accepted.
static sfit_status find_directions(measurer *self, sfit_error *error) {
  const size_t n = self->selection.count;
  SFIT_TRY(n > 0 ? find_squares(self, error) : SFIT_OK);
  memset(self->result->kinds, SFIT_DIRECTION_FLAT, n);
  for (size_t j = 0; j < n; j++) {
    SFIT_TRY(try_plain(self, j, error));
  }
  for (size_t j = 0; j < n; j++) {
    SFIT_TRY(self->result->kinds[j] == SFIT_DIRECTION_FLAT ? refine(self, j, error) : SFIT_OK);
  }
  return SFIT_OK;
}

sfit_status sfit_curvature_measure(const sfit_analysis *analysis, sfit_selection selection,
                                   const double *weights, sfit_curvature *curvature,
                                   sfit_error *error) {
  const sfit_layout *layout = &analysis->model->layout;
  const size_t n = selection.count;
  const size_t all = layout->weight_count;
  size_t columns = 0;
  for (size_t t = 0; t < layout->block_count; t++) {
    columns = sfit_max(columns, layout->blocks[t].columns);
  }
  *curvature = (sfit_curvature){.count = n,
                                .directions = sfit_allocate((n + 3) * n, sizeof(double)),
                                .kinds = sfit_allocate(n, 1)};
  double *work = sfit_allocate(2 * n + 3 * all + columns, sizeof *work);
  const bool allocated = curvature->directions != NULL && curvature->kinds != NULL && work != NULL;
  sfit_status status = sfit_team_allocated(analysis->fitting->team, allocated, error);
  if (status == SFIT_OK) {
    curvature->noise = curvature->directions + n * n;
    curvature->found = curvature->noise + n;
    curvature->scratch = curvature->found + n;
    measurer self = {.analysis = analysis,
                     .selection = selection,
                     .weights = weights,
                     .exact = sfit_loss_has_exact_hessian(analysis->loss),
                     .result = curvature,
                     .diagonal = work,
                     .product = work + n,
                     .whole = work + 2 * n,
                     .in_full = work + 2 * n + all,
                     .squares = work + 2 * n + 2 * all,
                     .row_scores = work + 2 * n + 3 * all};
    status = find_directions(&self, error);
  }
  free(work);
  if (status != SFIT_OK) {
    sfit_curvature_free(curvature);
  }
  return status;
}

void sfit_curvature_free(sfit_curvature *curvature) {
  free(curvature->directions); // and the other numbers
  free(curvature->kinds);
  *curvature = (sfit_curvature){0};
}

// Plain directions do not read a refined weight's entry, so it is free to hold d' b.
void sfit_curvature_begin_solve(const sfit_curvature *curvature, double *vector) {
  const size_t n = curvature->count;
  if (memchr(curvature->kinds, SFIT_DIRECTION_REFINED, n) == NULL) {
    return;
  }
  memcpy(curvature->scratch, vector, n * sizeof *vector);
  for (size_t k = 0; k < n; k++) {
    if (curvature->kinds[k] == SFIT_DIRECTION_REFINED) {
      vector[k] = dot(direction_of(curvature, k), curvature->scratch, n);
    }
  }
}

void sfit_curvature_end_solve(const sfit_curvature *curvature, double *vector) {
  const double *given = memcpy(curvature->scratch, vector, curvature->count * sizeof *vector);
  memset(vector, 0, curvature->count * sizeof *vector);
  for (size_t k = 0; k < curvature->count; k++) {
    if (curvature->kinds[k] == SFIT_DIRECTION_PLAIN) {
      add_direction(curvature, k, dot(direction_of(curvature, k), given, k + 1), vector);
    } else if (curvature->kinds[k] == SFIT_DIRECTION_REFINED) {
      add_direction(curvature, k, given[k], vector);
    }
  }
}

void sfit_curvature_solve(const sfit_curvature *curvature, double *vector) {
  sfit_curvature_begin_solve(curvature, vector);
  sfit_curvature_end_solve(curvature, vector);
}

void sfit_curvature_keep_flat(const sfit_curvature *curvature, double *vector) {
  const double *given = memcpy(curvature->scratch, vector, curvature->count * sizeof *vector);
  memset(vector, 0, curvature->count * sizeof *vector);
  for (size_t k = 0; k < curvature->count; k++) {
    add_direction(curvature, k, curvature->kinds[k] == SFIT_DIRECTION_FLAT ? given[k] : 0, vector);
  }
}
