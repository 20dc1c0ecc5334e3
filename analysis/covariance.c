// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/covariance.h"

#include "core/base/memory.h"
#include "model/weights.h"

#include <math.h>
#include <string.h>

enum { SUMS_AT_ONCE = 1 << 20 }; // numbers in the units' sums that are held at one time

// A unit is what is taken to be independent: a cluster, or else an example.
typedef struct units {
  const sfit_dataset *data;
  bool clustered;
  size_t weight_count;
  size_t count;
  size_t *starts;   // [count + 2], into `examples`
  size_t *examples; // this member's, unit by unit
  size_t at_once;
  size_t first; // of those being summed
  double *sums; // [at_once][weight_count]
} units;

static size_t unit_of(const units *self, size_t example) {
  return self->clustered ? self->data->records[example].cluster : example;
}

static sfit_status sort_into_units(units *self, sfit_error *error) {
  const size_t examples = self->data->count;
  self->count = self->clustered ? self->data->clusters.count : examples;
  self->at_once = sfit_min(self->count, SUMS_AT_ONCE / sfit_max(self->weight_count, 1));
  self->starts = sfit_allocate(self->count + 2, sizeof *self->starts);
  self->examples = sfit_allocate(examples, sizeof *self->examples);
  self->sums = sfit_allocate(self->at_once * self->weight_count, sizeof *self->sums);
  if (self->starts == NULL || self->examples == NULL || self->sums == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t e = 0; e < examples; e++) {
    self->starts[unit_of(self, e) + 2]++;
  }
  for (size_t unit = 0; unit < self->count; unit++) {
    self->starts[unit + 2] += self->starts[unit + 1];
  }
  for (size_t e = 0; e < examples; e++) {
    self->examples[self->starts[unit_of(self, e) + 1]++] = e;
  }
  return SFIT_OK;
}

// An example of weight 2 is two alike: in one cluster, or else two units.
static void add_to_unit(void *context, size_t example, size_t weight, double value) {
  units *self = context;
  const double copies = self->data->records[example].weight;
  self->sums[(unit_of(self, example) - self->first) * self->weight_count + weight] +=
      value * (self->clustered ? copies : sqrt(copies));
}

static void add_outer_product(const double *vector, size_t n, double *matrix) {
  for (size_t i = 0; i < n; i++) {
    if (vector[i] != 0) {
      for (size_t j = 0; j < n; j++) {
        matrix[i * n + j] += vector[i] * vector[j];
      }
    }
  }
}

// A cluster may be spread over the team, so its sum is completed before it is squared. Examples
// are squared where they are, by a study that is for the moment alone.
static sfit_status sum_outer_products(const sfit_study *study, units *self, double *matrix,
                                      sfit_error *error) {
  const size_t n = self->weight_count;
  sfit_fitting fitting = *study->fitting;
  fitting.team = self->clustered ? fitting.team : NULL;
  sfit_study summing = *study;
  summing.fitting = &fitting;
  for (self->first = 0; self->first < self->count; self->first += self->at_once) {
    const size_t count = sfit_min(self->at_once, self->count - self->first);
    const size_t *starts = self->starts + self->first;
    memset(self->sums, 0, count * n * sizeof *self->sums);
    SFIT_TRY(sfit_study_gradients(&summing, study->model->weights, self->examples + starts[0],
                                  starts[count] - starts[0], add_to_unit, self, error));
    sfit_team_sum(fitting.team, self->sums, count * n);
    for (size_t unit = 0; unit < count; unit++) {
      add_outer_product(self->sums + unit * n, n, matrix);
    }
  }
  return SFIT_OK;
}

static sfit_status fill_sandwich(const sfit_study *study, bool clustered, double *matrix,
                                 sfit_error *error) {
  const sfit_team *team = study->fitting->team;
  const size_t n = study->model->layout.weight_count;
  units self = {.data = study->data, .clustered = clustered, .weight_count = n};
  sfit_status status = sfit_team_agree(team, sort_into_units(&self, error), error);
  if (status == SFIT_OK) {
    status = sfit_team_agree(team, sum_outer_products(study, &self, matrix, error), error);
  }
  if (status == SFIT_OK && !clustered) {
    sfit_team_sum(team, matrix, n * n);
  }
  free(self.starts);
  free(self.examples);
  free(self.sums);
  return status;
}

static void transpose(double *matrix, size_t n) {
  for (size_t i = 0; i < n; i++) {
    for (size_t j = 0; j < i; j++) {
      const double kept = matrix[i * n + j];
      matrix[i * n + j] = matrix[j * n + i];
      matrix[j * n + i] = kept;
    }
  }
}

sfit_status sfit_covariance_compute(const sfit_study *study, const sfit_curvature *curvature,
                                    sfit_errors_kind kind, double *covariance, sfit_error *error) {
  const size_t n = curvature->count;
  if (kind == SFIT_ERRORS_CLASSICAL) {
    for (size_t i = 0; i < n; i++) {
      covariance[i * n + i] = 1;
    }
  } else {
    SFIT_TRY(fill_sandwich(study, kind == SFIT_ERRORS_CLUSTERED, covariance, error));
  }
  // H^-1 and the change of units are linear maps: apply them to the rows, then to the columns.
  for (size_t side = 0; side < 2; side++) {
    for (size_t i = 0; i < n; i++) {
      if (side == 0 || kind != SFIT_ERRORS_CLASSICAL) {
        sfit_curvature_solve(curvature, covariance + i * n);
      }
      sfit_weights_to_original(study->model, covariance + i * n);
    }
    transpose(covariance, n);
  }
  for (size_t i = 0; i < n; i++) {
    for (size_t j = 0; j < i; j++) {
      covariance[j * n + i] = covariance[i * n + j];
    }
  }
  return SFIT_OK;
}
