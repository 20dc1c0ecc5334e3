// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/estimates.h"

#include "analysis/collinearity.h"
#include "analysis/covariance.h"
#include "analysis/separation.h"
#include "core/base/memory.h"

#include <math.h>

const char *sfit_errors_name(sfit_errors_kind kind) {
  static const char *const names[] = {"none", "classical", "robust", "clustered"};
  return names[kind];
}

// Counts the clusters in which some member of the team has an example with a weight.
static sfit_status count_clusters(const sfit_dataset *data, const sfit_team *team, size_t *count,
                                  sfit_error *error) {
  const size_t named = data->clusters.count;
  double *sizes = sfit_allocate(named + 1, sizeof *sizes); // the last: examples without a cluster
  const sfit_status status = sfit_team_allocated(team, sizes != NULL, error);
  if (status != SFIT_OK || sizes == NULL) {
    free(sizes);
    return status;
  }
  for (size_t e = 0; e < data->count; e++) {
    const sfit_record *record = &data->records[e];
    sizes[sfit_min(record->cluster, named)] += record->weight > 0 || record->cluster >= named;
  }
  sfit_team_sum(team, sizes, named + 1);
  *count = 0;
  for (size_t c = 0; c < named; c++) {
    *count += sizes[c] > 0;
  }
  const bool whole = sizes[named] == 0;
  free(sizes);
  if (!whole) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "clustered standard errors need each example's cluster; name its column in "
                     "data.cluster");
  }
  if (*count < 2) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "all examples are in one cluster; name another column in data.cluster, or set "
                     "standard_errors: robust");
  }
  return SFIT_OK;
}

sfit_status sfit_estimates_check(const sfit_model *model, const sfit_dataset *data,
                                 const sfit_fitting *fitting, sfit_errors_kind kind,
                                 sfit_error *error) {
  if (kind == SFIT_ERRORS_NONE) {
    return SFIT_OK;
  }
  if (fitting->penalty.l1 > 0) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "a fit with objective.l1 has no standard errors, since the penalty has no "
                     "curvature; set it to 0, or standard_errors: none");
  }
  if (!sfit_loss_is_likelihood(fitting->loss) && kind == SFIT_ERRORS_CLASSICAL) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "classical standard errors hold for a likelihood alone, not for a "
                     "pseudolikelihood or under objective.cost; set "
                     "standard_errors: robust or clustered");
  }
  if (model->layout.weight_count > SFIT_MAX_ESTIMATED_WEIGHTS) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "standard errors are limited to %d weights, and this model has %zu; use fewer "
                     "features, or set standard_errors: none",
                     SFIT_MAX_ESTIMATED_WEIGHTS, model->layout.weight_count);
  }
  size_t clusters = 0;
  return kind == SFIT_ERRORS_CLUSTERED ? count_clusters(data, fitting->team, &clusters, error)
                                       : SFIT_OK;
}

typedef struct analysis {
  sfit_study study;
  sfit_selection examined; // the weights of `curvature`, once it is measured
  sfit_selection all;
  sfit_curvature curvature;
  bool separated;
} analysis;

static void end_analysis(analysis *self) {
  sfit_curvature_free(&self->curvature);
  free(self->all.weights);
  sfit_study_free(&self->study);
}

static bool penalises_all(sfit_penalty penalty) {
  return penalty.on_bias && (penalty.l1 > 0 || penalty.l2 > 0);
}

// Measures the curvature that the estimates need, after making sure that there is an optimum.
static sfit_status examine(analysis *self, sfit_errors_kind kind, sfit_error *error) {
  const sfit_study *study = &self->study;
  const sfit_selection unpenalised = study->unpenalised;
  const size_t all = study->model->layout.weight_count;
  // Without iterations the user asks about the starting weights, not about an optimum.
  const bool optimized = sfit_value_number(study->fitting->optimizer, "max_iterations", 1) > 0;
  if (optimized && unpenalised.count > 0) {
    SFIT_TRY(sfit_separation_screen(study, &self->separated, error));
  }
  if (kind != SFIT_ERRORS_NONE || unpenalised.count <= SFIT_MAX_EXAMINED_WEIGHTS) {
    self->examined = unpenalised;
    SFIT_TRY(
        sfit_curvature_measure(study, unpenalised, study->model->weights, &self->curvature, error));
    if (optimized && unpenalised.count > 0) {
      SFIT_TRY(sfit_separation_search(study, &self->curvature, &self->separated, error));
    }
  }
  if (kind == SFIT_ERRORS_NONE || unpenalised.count == all) {
    return SFIT_OK;
  }
  self->all = (sfit_selection){all, sfit_allocate(all, sizeof *self->all.weights)};
  SFIT_TRY(sfit_team_allocated(study->fitting->team, self->all.weights != NULL, error));
  for (size_t w = 0; w < all; w++) {
    self->all.weights[w] = w;
  }
  self->examined = self->all;
  sfit_curvature_free(&self->curvature);
  return sfit_curvature_measure(study, self->all, study->model->weights, &self->curvature, error);
}

static sfit_status add_errors(const analysis *self, sfit_estimates *estimates, sfit_error *error) {
  const size_t n = self->curvature.count;
  SFIT_TRY(sfit_study_allocate(&self->study, n * n, &estimates->covariance, error));
  SFIT_TRY(sfit_study_allocate(&self->study, n, &estimates->std_errors, error));
  double *covariance = estimates->covariance;
  SFIT_TRY(
      sfit_covariance_compute(&self->study, &self->curvature, estimates->kind, covariance, error));
  for (size_t i = 0; i < n; i++) {
    for (size_t j = 0; j < n; j++) {
      if (estimates->collinear[i] || estimates->collinear[j]) {
        covariance[i * n + j] = NAN;
      }
    }
    estimates->std_errors[i] = sqrt(covariance[i * n + i]);
  }
  return SFIT_OK;
}

// The clusters' gradients add up to 0, so G of them give a covariance of rank G - 1 at most.
static sfit_status add_clusters(const analysis *self, const sfit_warnings *warnings,
                                sfit_estimates *estimates, sfit_error *error) {
  const sfit_study *study = &self->study;
  SFIT_TRY(count_clusters(study->data, study->fitting->team, &estimates->clusters, error));
  if (estimates->clusters <= self->curvature.rank) {
    sfit_warn(warnings, (sfit_place){0},
              "%zu clusters are too few for %zu weights, so the standard errors may be far too "
              "small; name a column with more values in data.cluster, or use fewer features",
              estimates->clusters, self->curvature.rank);
  }
  return SFIT_OK;
}

// With k identified weights and examples of total weight n:
//   AIC = 2 loss + 2 k        BIC = 2 loss + k log n
static sfit_status add_criteria(const sfit_study *study, double loss, size_t identified,
                                sfit_estimates *estimates, sfit_error *error) {
  double *zeros = NULL;
  double null_loss = 0;
  sfit_status status = sfit_study_allocate(study, study->unpenalised.count, &zeros, error);
  if (status == SFIT_OK) {
    status = sfit_loss_evaluate(study->loss, zeros, &null_loss, NULL, error);
  }
  free(zeros);
  SFIT_TRY(status);
  // Both criteria need a likelihood; json_real gives null for their NAN.
  const double k = sfit_loss_is_likelihood(study->fitting->loss) ? (double)identified : NAN;
  estimates->criteria = json_pack("{s:o?, s:o?, s:o?}", "null_loss", json_real(null_loss), "aic",
                                  json_real(2 * loss + 2 * k), "bic",
                                  json_real(2 * loss + k * log(study->total_weight)));
  return sfit_team_allocated(study->fitting->team, estimates->criteria != NULL, error);
}

static sfit_status analyse(analysis *self, const sfit_fit *fit, const sfit_warnings *warnings,
                           sfit_estimates *estimates, sfit_error *error) {
  const sfit_study *study = &self->study;
  const size_t all = study->model->layout.weight_count;
  SFIT_TRY(examine(self, estimates->kind, error));
  const bool examined = self->curvature.hessian != NULL;
  if (examined) {
    estimates->collinear = sfit_allocate(all, sizeof *estimates->collinear);
    SFIT_TRY(sfit_team_allocated(study->fitting->team, estimates->collinear != NULL, error));
    SFIT_TRY(sfit_collinearity_find(study, self->examined, &self->curvature, warnings,
                                    estimates->collinear, error));
  } else {
    sfit_warn(warnings, (sfit_place){0},
              "more than %d weights have no penalty, so collinear ones were not looked for, and "
              "AIC and BIC count them all",
              SFIT_MAX_EXAMINED_WEIGHTS);
  }
  if (estimates->kind != SFIT_ERRORS_NONE) {
    SFIT_TRY(add_errors(self, estimates, error));
    if (fit->last.stop != SFIT_STOP_CONVERGED) {
      sfit_warn(warnings, (sfit_place){0},
                "the standard errors are for weights short of the optimum; raise "
                "optimizer.max_iterations before relying on them");
    }
  }
  if (estimates->kind == SFIT_ERRORS_CLUSTERED) {
    SFIT_TRY(add_clusters(self, warnings, estimates, error));
  }
  if (study->unpenalised.count < all) {
    return SFIT_OK;
  }
  return add_criteria(study, fit->loss, examined ? self->curvature.rank : all, estimates, error);
}

sfit_status sfit_estimates_create(const sfit_model *model, const sfit_dataset *data,
                                  const sfit_fitting *fitting, const sfit_fit *fit,
                                  sfit_errors_kind kind, const sfit_warnings *warnings,
                                  sfit_estimates *estimates, sfit_error *error) {
  *estimates = (sfit_estimates){.kind = kind};
  if (kind == SFIT_ERRORS_NONE && penalises_all(fitting->penalty)) {
    return SFIT_OK;
  }
  SFIT_TRY(sfit_estimates_check(model, data, fitting, kind, error));
  analysis self = {0};
  sfit_status status = sfit_study_create(model, data, fitting, &self.study, error);
  if (status == SFIT_OK) {
    status = analyse(&self, fit, warnings, estimates, error);
  }
  end_analysis(&self);
  if (status != SFIT_OK) {
    sfit_estimates_free(estimates);
  }
  return status;
}

sfit_status sfit_estimates_exist(const sfit_model *model, const sfit_dataset *data,
                                 const sfit_fitting *fitting, bool *separated, sfit_error *error) {
  *separated = false;
  if (penalises_all(fitting->penalty)) {
    return SFIT_OK;
  }
  analysis self = {0};
  sfit_status status = sfit_study_create(model, data, fitting, &self.study, error);
  if (status == SFIT_OK) {
    status = examine(&self, SFIT_ERRORS_NONE, error);
  }
  *separated = self.separated;
  end_analysis(&self);
  return status;
}

void sfit_estimates_free(sfit_estimates *estimates) {
  free(estimates->std_errors);
  free(estimates->covariance);
  free(estimates->collinear);
  json_decref(estimates->criteria);
  *estimates = (sfit_estimates){0};
}
