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
  bool sampling;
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

// An example with a frequency of 2 is two alike: in one cluster, or else two units.
static void add_to_unit(void *context, size_t example, size_t weight, double value) {
  units *self = context;
  const double copies = self->data->records[example].weight;
  self->sums[(unit_of(self, example) - self->first) * self->weight_count + weight] +=
      value * (self->clustered || self->sampling ? copies : sqrt(copies));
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
// are squared where they are, in steps that differ from member to member.
static sfit_status sum_outer_products(const sfit_analysis *analysis,
                                      const sfit_curvature *curvature, units *self, double *matrix,
                                      sfit_error *error) {
  const size_t n = self->weight_count;
  const sfit_team *team = self->clustered ? analysis->fitting->team : NULL;
  SFIT_TRY(sfit_team_agree(team, sort_into_units(self, error), error));
  for (self->first = 0; self->first < self->count; self->first += self->at_once) {
    const size_t count = sfit_min(self->at_once, self->count - self->first);
    const size_t *starts = self->starts + self->first;
    memset(self->sums, 0, count * n * sizeof *self->sums);
    const sfit_status status =
        sfit_analysis_gradients(analysis, analysis->model->weights, self->examples + starts[0],
                                starts[count] - starts[0], add_to_unit, self, error);
    SFIT_TRY(sfit_team_agree(team, status, error));
    sfit_team_sum(team, self->sums, count * n);
    for (size_t unit = 0; unit < count; unit++) {
      sfit_curvature_begin_solve(curvature, self->sums + unit * n);
      add_outer_product(self->sums + unit * n, n, matrix);
    }
  }
  return SFIT_OK;
}

static sfit_status fill_sandwich(const sfit_analysis *analysis, const sfit_curvature *curvature,
                                 const sfit_estimates *estimates, sfit_error *error) {
  const sfit_team *team = analysis->fitting->team;
  const size_t n = curvature->count;
  double *matrix = estimates->covariance;
  units self = {.data = analysis->data,
                .clustered = estimates->clusters > 0,
                .sampling = estimates->sampling,
                .weight_count = n};
  const sfit_status status = sum_outer_products(analysis, curvature, &self, matrix, error);
  free(self.starts);
  free(self.examples);
  free(self.sums);
  SFIT_TRY(sfit_team_agree(team, status, error));
  sfit_team_sum(self.clustered ? NULL : team, matrix, n * n);
  const double count = self.clustered ? (double)estimates->clusters : analysis->sample.count;
  for (size_t i = 0; (self.clustered || self.sampling) && i < n * n; i++) {
    matrix[i] *= count / (count - 1);
  }
  return SFIT_OK;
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

sfit_status sfit_covariance_compute(const sfit_analysis *analysis, const sfit_curvature *curvature,
                                    const sfit_estimates *estimates, sfit_error *error) {
  const size_t n = curvature->count;
  const bool classical = estimates->kind == SFIT_ERRORS_CLASSICAL;
  double *covariance = estimates->covariance;
  SFIT_TRY(classical ? SFIT_OK : fill_sandwich(analysis, curvature, estimates, error));
  for (size_t i = 0; classical && i < n; i++) {
    covariance[i * n + i] = 1;
    sfit_curvature_begin_solve(curvature, covariance + i * n);
  }
  // H^-1 and the change of units are linear maps: apply them to the rows, then to the columns.
  for (size_t side = 0; side < 2; side++) {
    for (size_t i = 0; i < n; i++) {
      if (side == 0 || !classical) {
        sfit_curvature_end_solve(curvature, covariance + i * n);
      }
      sfit_weights_to_original(analysis->model, covariance + i * n);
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
