// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/criteria.h"

#include "core/base/memory.h"

#include <math.h>

enum { MOST_STEPS = 200 };

// Newton's method on the bias weights alone, with all others at 0.
typedef struct descent {
  const sfit_analysis *analysis;
  sfit_selection biases;
  sfit_curvature curvature;
  double *weights;  // [weight_count]
  double *gradient; // [weight_count]
  double *step;     // [biases.count]
  double loss;
} descent;

// Sets the step, and returns twice the fall in the loss that it promises.
static double find_step(descent *self) {
  const size_t *biases = self->biases.weights;
  for (size_t j = 0; j < self->biases.count; j++) {
    self->step[j] = -self->gradient[biases[j]];
  }
  sfit_curvature_solve(&self->curvature, self->step);
  double fall = 0;
  for (size_t j = 0; j < self->biases.count; j++) {
    fall -= self->step[j] * self->gradient[biases[j]];
  }
  return fall;
}

// Takes the step, and goes back by halves until the loss is lower.
static sfit_status take_step(descent *self, sfit_error *error) {
  const double before = self->loss;
  for (int halvings = 0; halvings < 40 && !(self->loss < before); halvings++) {
    for (size_t j = 0; j < self->biases.count; j++) {
      self->weights[self->biases.weights[j]] +=
          self->step[j] * (halvings == 0 ? 1 : -ldexp(1, -halvings));
    }
    SFIT_TRY(sfit_loss_evaluate(self->analysis->loss, self->weights, &self->loss, self->gradient,
                                error));
  }
  return SFIT_OK;
}

// The curvature costs a pass for each bias, so it is kept for as long as the steps shrink fast.
static sfit_status descend(descent *self, double *least, sfit_error *error) {
  double previous = 0;
  for (size_t steps = 0; steps < MOST_STEPS; steps++) {
    double fall = steps > 0 ? find_step(self) : INFINITY;
    if (fall > previous / 10) {
      sfit_curvature_free(&self->curvature);
      SFIT_TRY(sfit_curvature_measure(self->analysis, self->biases, self->weights, &self->curvature,
                                      error));
      fall = find_step(self);
    }
    if (fall <= 1e-10 * (self->loss + 1e-3)) {
      *least = self->loss - fall / 2;
      break;
    }
    SFIT_TRY(take_step(self, error));
    previous = fall;
  }
  return SFIT_OK;
}

static sfit_status measure_baselines(descent *self, bool with_constants, sfit_criteria *criteria,
                                     sfit_error *error) {
  const sfit_model *model = self->analysis->model;
  const size_t count = model->layout.weight_count;
  self->gradient = self->weights + count;
  self->step = self->gradient + count;
  for (size_t w = 0; with_constants && w < count; w++) {
    if (sfit_weight_is_bias(model, w)) {
      self->biases.weights[self->biases.count++] = w;
    }
  }
  SFIT_TRY(
      sfit_loss_evaluate(self->analysis->loss, self->weights, &self->loss, self->gradient, error));
  criteria->null_loss = self->loss;
  return self->biases.count > 0 ? descend(self, &criteria->constant_loss, error) : SFIT_OK;
}

sfit_status sfit_criteria_measure(const sfit_analysis *analysis, double loss,
                                  const sfit_curvature *curvature, bool sampling,
                                  sfit_criteria *criteria, sfit_error *error) {
  const size_t count = analysis->model->layout.weight_count;
  const bool likelihood = sfit_loss_is_likelihood(analysis->fitting->loss);
  const bool examined = curvature->directions != NULL;
  const size_t identified = examined ? curvature->rank : count;
  const double k = likelihood && !sampling ? (double)identified : NAN;
  *criteria = (sfit_criteria){.identified = identified,
                              .loss = likelihood ? loss : NAN,
                              .constant_loss = NAN,
                              .aic = 2 * loss + 2 * k,
                              .bic = 2 * loss + k * log(analysis->sample.total_weight)};
  descent self = {.analysis = analysis,
                  .biases.weights = sfit_allocate(curvature->count, sizeof(size_t)),
                  .weights = sfit_allocate(2 * count + curvature->count, sizeof(double))};
  sfit_status status = sfit_team_allocated(
      analysis->fitting->team, self.biases.weights != NULL && self.weights != NULL, error);
  if (status == SFIT_OK) {
    status = measure_baselines(&self, likelihood && examined, criteria, error);
  }
  criteria->mcfadden_r2 = 1 - loss / criteria->constant_loss;
  sfit_curvature_free(&self.curvature);
  free(self.biases.weights);
  free(self.weights);
  return status;
}
