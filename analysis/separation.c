// SPDX-License-Identifier: GPL-3.0-or-later
// The searches only propose directions. The verdict always comes from the loss itself, measured
// very far along one: the loss is convex, so at a finite optimum it has risen there.
#include "analysis/separation.h"

#include "core/base/memory.h"
#include "model/weights.h"

#include <math.h>
#include <string.h>

enum {
  SINGLE_WEIGHTS = 16, // single weights that are tried
  NEWTON_ROUNDS = 30,  // each multiplies a separated example's loss by 1/e or less
  HALVINGS = 30,
  NAMED = 3, // features in the message
};
static const double FAR = 1e3;         // times the scores that the weights already give
static const double LEVEL = 1e-3;      // a rise of the loss, in examples, that counts as none
static const double SMALL_STEP = 1e-3; // a Newton step in scores; under separation it stays near 1

typedef struct search {
  const sfit_analysis *analysis;
  sfit_selection free;
  double value;      // the loss at `point`
  double *point;     // [weight_count]
  double *gradient;  // [weight_count], at `point`
  double *trial;     // [weight_count]
  double *direction; // [free.count]
  bool found;
} search;

// Free `point`, which holds all the arrays.
static sfit_status start(const sfit_analysis *analysis, search *self, sfit_error *error) {
  const size_t all = analysis->model->layout.weight_count;
  *self = (search){.analysis = analysis, .free = analysis->unpenalised};
  SFIT_TRY(sfit_analysis_allocate(analysis, 3 * all + self->free.count, &self->point, error));
  self->gradient = self->point + all;
  self->trial = self->gradient + all;
  self->direction = self->trial + all;
  memcpy(self->point, analysis->model->weights, all * sizeof *self->point);
  return sfit_loss_evaluate(analysis->loss, self->point, &self->value, self->gradient, error);
}

static void advance(const search *self, double step, double *weights) {
  for (size_t j = 0; j < self->free.count; j++) {
    weights[self->free.weights[j]] += step * self->direction[j];
  }
}

static sfit_status loss_along(search *self, double step, double *value, sfit_error *error) {
  memcpy(self->trial, self->point,
         self->analysis->model->layout.weight_count * sizeof *self->trial);
  advance(self, step, self->trial);
  return sfit_loss_evaluate(self->analysis->loss, self->trial, value, NULL, error);
}

// How much the direction's entry j moves a score.
static double effect(const search *self, size_t j) {
  return fabs(self->direction[j]) * self->analysis->sizes[self->free.weights[j]];
}

static double largest_effect(const search *self) {
  double largest = 0;
  for (size_t j = 0; j < self->free.count; j++) {
    largest = fmax(largest, effect(self, j));
  }
  return largest;
}

// Names the direction's main weights, and uses it up. A constant mostly just follows the feature
// that is to blame, so it comes last.
static sfit_status refuse(search *self, sfit_error *error) {
  const sfit_model *model = self->analysis->model;
  const double least = largest_effect(self) / 100;
  sfit_buffer names = {0};
  size_t count = 0;
  for (; count <= NAMED; count++) {
    size_t best = SIZE_MAX;
    double most = 0;
    for (size_t j = 0; j < self->free.count; j++) {
      if (effect(self, j) > least) {
        const double blame =
            sfit_weight_is_bias(model, self->free.weights[j]) ? least : effect(self, j);
        best = blame > most ? j : best;
        most = fmax(most, blame);
      }
    }
    if (best == SIZE_MAX) {
      break;
    }
    self->direction[best] = 0;
    sfit_buffer_add_text(&names, count == 0 ? "" : count < NAMED ? ", " : " and others");
    if (count < NAMED) {
      sfit_weight_quote(model, self->free.weights[best], &names);
    }
  }
  const bool spared = self->free.count < model->layout.weight_count;
  sfit_error_write(error, (sfit_place){self->analysis->data->path, 0, 0},
                   "no finite optimum: the loss falls for ever along the weight%s of %s, as some "
                   "outputs are predicted perfectly (separation); set %s, or drop the feature",
                   count > 1 ? "s" : "", sfit_buffer_text(&names),
                   spared ? "objective.penalize_bias: true" : "objective.l2 above 0");
  sfit_buffer_free(&names);
  self->found = true;
  return SFIT_FAILED;
}

// Fails if the loss is no higher far ahead. It must be higher far behind, or the direction is only
// one of collinear weights.
static sfit_status try_direction(search *self, sfit_error *error) {
  double length = 0; // without outliers, beside which a column's other scores would hardly move
  for (size_t j = 0; j < self->free.count; j++) {
    length = fmax(length, effect(self, j) * sqrt(self->analysis->ordinary[self->free.weights[j]]));
  }
  if (!(length > 0) || !isfinite(length)) {
    return SFIT_OK;
  }
  double reached = 1;
  for (size_t j = 0; j < self->free.count; j++) {
    const size_t weight = self->free.weights[j];
    if (self->direction[j] != 0) {
      reached = fmax(reached, fabs(self->point[weight]) * self->analysis->sizes[weight]);
    }
  }
  const double step = FAR * reached / length;
  const double example = self->analysis->sample.total_weight / self->analysis->sample.count;
  double value = 0;
  SFIT_TRY(loss_along(self, step, &value, error));
  if (!(value <= self->value + LEVEL * example)) {
    return SFIT_OK;
  }
  SFIT_TRY(loss_along(self, -step, &value, error));
  return value > self->value + example ? refuse(self, error) : SFIT_OK;
}

static void set_direction(search *self, const double *weights) {
  for (size_t j = 0; j < self->free.count; j++) {
    self->direction[j] = weights[self->free.weights[j]];
  }
}

// ---- Single weights ----

// The context is [weight_count][2]: the sums of the examples' gradients, and of their sizes.
static void add_pull(void *context, size_t example, size_t weight, double value) {
  (void)example;
  double *pulls = context;
  pulls[2 * weight] += value;
  pulls[2 * weight + 1] += fabs(value);
}

// A weight that separates alone is pulled the same way by every example, at any weights. Of those
// that are, this picks the one that the fit has moved furthest.
static size_t next_single_weight(const search *self, const double *pulls) {
  const sfit_analysis *analysis = self->analysis;
  size_t best = SIZE_MAX;
  double furthest = -INFINITY;
  for (size_t j = 0; j < self->free.count; j++) {
    const size_t weight = self->free.weights[j];
    const double pull = pulls[2 * weight];
    const double rounding = 1e-9 * analysis->sizes[weight];
    const double moved = self->point[weight] * copysign(analysis->sizes[weight], -pull);
    if (fabs(pull) > rounding && fabs(pull) >= pulls[2 * weight + 1] * (1 - 1e-9) - rounding &&
        moved > furthest) {
      best = j;
      furthest = moved;
    }
  }
  return best;
}

static sfit_status try_single_weights(search *self, double *pulls, sfit_error *error) {
  const sfit_analysis *analysis = self->analysis;
  const size_t all = analysis->model->layout.weight_count;
  // At zero no probability has been rounded to 0 or 1.
  memset(self->trial, 0, all * sizeof *self->trial);
  const sfit_status status = sfit_analysis_gradients(analysis, self->trial, NULL,
                                                     analysis->data->count, add_pull, pulls, error);
  SFIT_TRY(sfit_team_agree(analysis->fitting->team, status, error));
  sfit_team_sum(analysis->fitting->team, pulls, 2 * all);
  for (size_t tried = 0; tried < SINGLE_WEIGHTS; tried++) {
    const size_t j = next_single_weight(self, pulls);
    if (j == SIZE_MAX) {
      break;
    }
    double *pull = &pulls[2 * self->free.weights[j]];
    memset(self->direction, 0, self->free.count * sizeof *self->direction);
    self->direction[j] = -*pull;
    *pull = 0;
    SFIT_TRY(try_direction(self, error));
  }
  return SFIT_OK;
}

sfit_status sfit_separation_screen(const sfit_analysis *analysis, bool *found, sfit_error *error) {
  search self;
  double *pulls = NULL;
  sfit_status status = start(analysis, &self, error);
  if (status == SFIT_OK) {
    status =
        sfit_analysis_allocate(analysis, 2 * analysis->model->layout.weight_count, &pulls, error);
  }
  if (status == SFIT_OK) {
    status = try_single_weights(&self, pulls, error);
  }
  if (status == SFIT_OK) {
    set_direction(&self, self.point);
    status = try_direction(&self, error);
  }
  *found = self.found;
  free(pulls);
  free(self.point);
  return status;
}

// ---- Combinations ----

// Moves along the direction by the first of 1, 1/2, 1/4, ... that lowers the loss.
static sfit_status descend(search *self, bool *moved, sfit_error *error) {
  *moved = false;
  for (int halvings = 0; halvings < HALVINGS && !*moved; halvings++) {
    const double step = ldexp(1, -halvings);
    double value = 0;
    SFIT_TRY(loss_along(self, step, &value, error));
    if (value < self->value) {
      advance(self, step, self->point);
      *moved = true;
    }
  }
  return sfit_loss_evaluate(self->analysis->loss, self->point, &self->value, self->gradient, error);
}

// Near a finite optimum Newton's step vanishes. Under separation it keeps pointing the way to
// infinity, until the curvature there is lost in rounding: then that way is the weights' flat
// component.
static sfit_status follow_newton(search *self, const sfit_curvature *curvature,
                                 sfit_curvature *later, sfit_error *error) {
  for (size_t round = 0; round < NEWTON_ROUNDS; round++) {
    set_direction(self, self->point);
    sfit_curvature_keep_flat(curvature, self->direction);
    SFIT_TRY(try_direction(self, error));

    for (size_t j = 0; j < self->free.count; j++) {
      self->direction[j] = -self->gradient[self->free.weights[j]];
    }
    sfit_curvature_solve(curvature, self->direction);
    if (!(largest_effect(self) > SMALL_STEP)) {
      break;
    }
    SFIT_TRY(try_direction(self, error));
    bool moved = false;
    SFIT_TRY(descend(self, &moved, error));
    if (!moved) {
      break;
    }
    sfit_curvature_free(later);
    SFIT_TRY(sfit_curvature_measure(self->analysis, self->free, self->point, later, error));
    curvature = later;
  }
  set_direction(self, self->point);
  return try_direction(self, error);
}

sfit_status sfit_separation_search(const sfit_analysis *analysis, const sfit_curvature *curvature,
                                   bool *found, sfit_error *error) {
  search self;
  sfit_curvature later = {0};
  sfit_status status = start(analysis, &self, error);
  if (status == SFIT_OK) {
    status = follow_newton(&self, curvature, &later, error);
  }
  *found = self.found;
  sfit_curvature_free(&later);
  free(self.point);
  return status;
}
