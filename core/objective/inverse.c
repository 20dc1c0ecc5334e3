// SPDX-License-Identifier: GPL-3.0-or-later
// The part of the preconditioner that only Newton's method uses.
#include "core/base/memory.h"
#include "core/objective/preconditioner.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_INFLATION = 100 };

// Whether each attribute has a weight for every column or, like a base category, for none.
static bool has_whole_rows(const sfit_block *block) {
  bool whole = block->columns >= 2;
  for (size_t a = 0; whole && a < block->attributes; a++) {
    whole = (sfit_block_start(block, a + 1) - sfit_block_start(block, a)) % block->columns == 0;
  }
  return whole;
}

// Tries whether the loss stays the same when each attribute's weights in a table rise together.
// `weights` are 0 before and after.
static sfit_status find_shift_free(sfit_preconditioner *self, sfit_loss *loss, double *weights,
                                   sfit_error *error) {
  const sfit_layout *layout = self->setup.layout;
  double unshifted = 0;
  SFIT_TRY(sfit_loss_evaluate(loss, weights, &unshifted, NULL, error));
  for (size_t t = 0; t < layout->block_count; t++) {
    const sfit_block *block = &layout->blocks[t];
    const sfit_magnitude *magnitudes = self->magnitudes[block->source].attributes;
    if (!has_whole_rows(block)) {
      continue;
    }
    for (size_t a = 0; a < block->attributes; a++) {
      sfit_random random = sfit_random_start(t, a);
      const double shift =
          sfit_random_uniform(&random) / (magnitudes != NULL ? sqrt(magnitudes[a].mean_square) : 1);
      for (size_t w = sfit_block_start(block, a); w < sfit_block_start(block, a + 1); w++) {
        weights[block->first + w] = shift;
      }
    }
    double shifted = 0;
    SFIT_TRY(sfit_loss_evaluate(loss, weights, &shifted, NULL, error));
    self->shift_free[t] = fabs(shifted - unshifted) <= 1e-11 * unshifted;
    memset(weights + block->first, 0, block->count * sizeof *weights);
  }
  return SFIT_OK;
}

static sfit_status set_up_inverse(sfit_preconditioner *self, sfit_loss *loss, sfit_error *error) {
  const sfit_layout *layout = self->setup.layout;
  self->factors = sfit_allocate(layout->block_count, sizeof *self->factors);
  self->shift_free = sfit_allocate(layout->block_count, sizeof *self->shift_free);
  double *weights = sfit_allocate(layout->weight_count, sizeof *weights);
  const bool ready = self->factors != NULL && self->shift_free != NULL && weights != NULL;
  sfit_status status = sfit_team_allocated(self->setup.team, ready, error);
  if (status == SFIT_OK) {
    status = find_shift_free(self, loss, weights, error);
  }
  free(weights);
  for (size_t t = 0; status == SFIT_OK && t < layout->block_count; t++) {
    status = sfit_factors_create(&self->setup, t, &self->magnitudes[layout->blocks[t].source],
                                 self->function, &self->factors[t], error);
  }
  return status;
}

sfit_status sfit_preconditioner_prepare_inverse(sfit_preconditioner *self, sfit_loss *loss,
                                                const double *diagonal, sfit_error *error) {
  const sfit_layout *layout = self->setup.layout;
  SFIT_TRY(self->factors == NULL ? set_up_inverse(self, loss, error) : SFIT_OK);
  self->diagonal = diagonal;
  for (size_t t = 0; t < layout->block_count; t++) {
    if (self->factors[t].count > 0) {
      sfit_factors_update(&self->factors[t], diagonal);
    }
  }
  return SFIT_OK;
}

static void apply_scales(const sfit_function *function, size_t first, size_t end, int power,
                         double *vector) {
  for (size_t w = first; w < end; w++) {
    vector[w] *= power == 2 ? function->scales[w] * function->scales[w] : function->scales[w];
  }
}

// The function's scales are shared by an attribute's weights. Each weight's own curvature is the
// better scale, but it would lead the search into the flat directions of collinear attributes.
static void apply_whitening(const sfit_preconditioner *self, const sfit_whitening *whitening,
                            double *vector) {
  const size_t first = whitening->block->first;
  const size_t end = first + whitening->block->count;
  const bool own = self->all_whitened && whitening->inflation <= MOST_INFLATION;
  for (size_t w = first; w < end; w++) {
    vector[w] *= own ? 1 / sqrt(self->diagonal[w]) : self->function->scales[w];
  }
  sfit_whitening_mix(whitening, vector, true);
  sfit_whitening_mix(whitening, vector, false);
  for (size_t w = first; w < end; w++) {
    vector[w] *= own ? 1 / sqrt(self->diagonal[w]) : self->function->scales[w];
  }
}

static void apply_to_table(const sfit_preconditioner *self, size_t table, const bool *held,
                           double *vector) {
  const sfit_block *block = &self->setup.layout->blocks[table];
  const sfit_factors *factors = &self->factors[table];
  const size_t end = block->first + block->count;
  if (self->whitenings[table].block != NULL && factors->count == 0) {
    apply_whitening(self, &self->whitenings[table], vector);
    return;
  }
  size_t first = block->first; // of the weights between two dense attributes
  for (size_t a = 0; a < factors->count; a++) {
    apply_scales(self->function, first,
                 block->first + sfit_block_start(block, factors->attributes[a]), 2, vector);
    first = block->first + sfit_block_start(block, factors->attributes[a] + 1);
  }
  apply_scales(self->function, first, end, 2, vector);
  if (factors->count > 0) {
    sfit_factors_solve(factors, held, vector);
  }
}

// Takes from each attribute's weights their mean.
static void centre(const sfit_block *block, double *vector) {
  for (size_t a = 0; a < block->count / block->columns; a++) {
    double *own = vector + block->first + a * block->columns;
    double sum = 0;
    for (size_t c = 0; c < block->columns; c++) {
      sum += own[c];
    }
    for (size_t c = 0; c < block->columns; c++) {
      own[c] -= sum / (double)block->columns;
    }
  }
}

// Where an attribute's weights all rise together only the penalty curves, which may be a tiny share
// of the diagonal. So the search leaves those directions to sfit_preconditioner_centre.
static void apply_without_shifts(const sfit_preconditioner *self, size_t table, double *vector) {
  const sfit_block *block = &self->setup.layout->blocks[table];
  centre(block, vector);
  apply_to_table(self, table, NULL, vector);
  centre(block, vector);
}

// A sampled Hessian joins the tables, so it is applied to all at once.
static void apply_sampled(const sfit_preconditioner *self, double *vector) {
  sfit_preconditioner_centre(self, vector);
  apply_scales(self->function, 0, self->function->size, 1, vector);
  sfit_preconditioner_mix(self, vector, true);
  sfit_preconditioner_mix(self, vector, false);
  apply_scales(self->function, 0, self->function->size, 1, vector);
  sfit_preconditioner_centre(self, vector);
}

void sfit_preconditioner_apply_inverse(const sfit_preconditioner *self, const bool *held,
                                       double *vector) {
  if (sfit_sampled_in_use(&self->sampled)) {
    apply_sampled(self, vector);
    return;
  }
  for (size_t w = 0; held != NULL && w < self->function->size; w++) {
    vector[w] = held[w] ? 0 : vector[w];
  }
  for (size_t t = 0; t < self->setup.layout->block_count; t++) {
    if (self->shift_free[t] && held == NULL) {
      apply_without_shifts(self, t, vector);
    } else {
      apply_to_table(self, t, held, vector);
    }
  }
}

void sfit_preconditioner_centre(const sfit_preconditioner *self, double *x) {
  for (size_t t = 0; t < self->setup.layout->block_count; t++) {
    if (self->shift_free[t]) {
      centre(&self->setup.layout->blocks[t], x);
    }
  }
}

static void subtract_weighted_mean(const double *weights, size_t count, bool transposed,
                                   double *vector) {
  double total = 0;
  double sum = 0;
  for (size_t c = 0; c < count; c++) {
    total += weights[c];
    sum += transposed ? vector[c] : weights[c] * vector[c];
  }
  for (size_t c = 0; c < count; c++) {
    vector[c] -= sum / total * (transposed ? weights[c] : 1);
  }
}

void sfit_preconditioner_centre_by_curvature(const sfit_preconditioner *self, double *vector,
                                             bool transposed) {
  for (size_t t = 0; t < self->setup.layout->block_count; t++) {
    const sfit_block *block = &self->setup.layout->blocks[t];
    for (size_t a = 0; self->shift_free[t] && a < block->count / block->columns; a++) {
      const size_t first = block->first + a * block->columns;
      subtract_weighted_mean(self->diagonal + first, block->columns, transposed, vector + first);
    }
  }
}

void sfit_preconditioner_proximal_step(const sfit_preconditioner *self, const sfit_proximal *step,
                                       double *y) {
  const sfit_function *function = self->function;
  for (size_t w = 0; w < function->size; w++) {
    const double length = step->length * function->scales[w] * function->scales[w];
    y[w] = sfit_soft_threshold(step->x[w] - length * step->gradient[w],
                               length * sfit_function_l1(function, w));
  }
  for (size_t t = 0; t < self->setup.layout->block_count; t++) {
    if (self->factors[t].count > 0) {
      sfit_factors_proximal_step(&self->factors[t], step, y);
    }
  }
}

static bool has_outliers(const sfit_magnitude *magnitude) {
  return magnitude->mean_square > sfit_magnitude_ordinary(magnitude);
}

// Of weight w, from its attribute's ordinary values and the penalty.
static double ordinary_curvature(const sfit_preconditioner *self, const sfit_magnitude *magnitude,
                                 size_t w) {
  return magnitude->count * magnitude->typical_square + sfit_function_ridge(self->function, w);
}

// Part of a slope is rounding, of the scores that the outliers give.
static double fall_of_attribute(const sfit_preconditioner *self, const sfit_magnitude *magnitude,
                                size_t first, size_t end, const double *x, const double *slopes) {
  double largest = 0;
  for (size_t w = first; w < end; w++) {
    largest = fmax(largest, fabs(x[w]));
  }
  // Scores that are rounded by more than 1e-3 excuse nothing.
  largest = fmin(largest, 1e-3 / DBL_EPSILON / sqrt(magnitude->count * magnitude->mean_square));
  double most = 0;
  for (size_t w = first; w < end; w++) {
    const double noise = self->diagonal[w] * largest;
    const double slope = fmax(fabs(slopes[w]) - 8 * DBL_EPSILON * noise, 0);
    most = fmax(most, slope * slope / ordinary_curvature(self, magnitude, w));
  }
  return most;
}

double sfit_preconditioner_fall_behind_outliers(const sfit_preconditioner *self, const double *x,
                                                const double *slopes) {
  const sfit_layout *layout = self->setup.layout;
  double most = 0;
  for (const sfit_block *block = layout->blocks; block < layout->blocks + layout->block_count;
       block++) {
    const sfit_magnitude *magnitudes = self->magnitudes[block->source].attributes;
    for (size_t a = 0; magnitudes != NULL && a < block->attributes; a++) {
      if (has_outliers(&magnitudes[a])) {
        most = fmax(
            most, fall_of_attribute(self, &magnitudes[a], block->first + sfit_block_start(block, a),
                                    block->first + sfit_block_start(block, a + 1), x, slopes));
      }
    }
  }
  return most;
}

double sfit_preconditioner_outlier_steepness(const sfit_preconditioner *self,
                                             const double *diagonal) {
  const sfit_layout *layout = self->setup.layout;
  double most = 1;
  for (const sfit_block *block = layout->blocks; block < layout->blocks + layout->block_count;
       block++) {
    const sfit_magnitude *magnitudes = self->magnitudes[block->source].attributes;
    for (size_t a = 0; magnitudes != NULL && a < block->attributes; a++) {
      const bool outliers = has_outliers(&magnitudes[a]);
      const size_t end = block->first + sfit_block_start(block, a + 1);
      for (size_t w = block->first + sfit_block_start(block, a); outliers && w < end; w++) {
        most = fmax(most, diagonal[w] / ordinary_curvature(self, &magnitudes[a], w));
      }
    }
  }
  return most;
}
