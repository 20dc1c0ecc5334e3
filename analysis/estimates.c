// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/estimates.h"

#include "analysis/collinearity.h"
#include "analysis/covariance.h"
#include "analysis/criteria.h"
#include "analysis/delta_method.h"
#include "analysis/separation.h"
#include "core/base/memory.h"
#include "model/weights.h"

#include <gsl/gsl_cdf.h>
#include <math.h>
#include <string.h>

const char *sfit_errors_name(sfit_errors_kind kind) {
  static const char *const names[] = {"none", "classical", "robust", "clustered", "auto"};
  return names[kind];
}

// ---- Which errors ----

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

static sfit_status check_kind(const sfit_model *model, const sfit_fit_settings *fitting,
                              const sfit_estimates *estimates, sfit_error *error) {
  if (fitting->penalty.l1 > 0) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "a fit with objective.l1 has no standard errors, since the penalty has no "
                     "curvature; set it to 0, or standard_errors: none");
  }
  if (estimates->kind == SFIT_ERRORS_CLASSICAL && !sfit_loss_is_likelihood(fitting->loss)) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "classical standard errors hold for a likelihood alone, not for a "
                     "pseudolikelihood or under objective.cost; set "
                     "standard_errors: robust or clustered");
  }
  if (estimates->kind == SFIT_ERRORS_CLASSICAL && estimates->sampling) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "classical standard errors do not hold for sampling weights; set "
                     "standard_errors: robust, or data.weight_type: frequency if the weights are "
                     "counts");
  }
  if (model->layout.weight_count > SFIT_MAX_ESTIMATED_WEIGHTS) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "standard errors are limited to %d weights, and this model has %zu; use fewer "
                     "features, or set standard_errors: none",
                     SFIT_MAX_ESTIMATED_WEIGHTS, model->layout.weight_count);
  }
  return SFIT_OK;
}

// Fills in all that is known before the fit. It allocates nothing that lasts.
static sfit_status plan(const sfit_model *model, const sfit_dataset *data,
                        const sfit_fit_settings *fitting, sfit_estimating asked,
                        sfit_estimates *estimates, sfit_error *error) {
  const sfit_sample_size sample = sfit_sample_measure(data, fitting->team);
  *estimates = (sfit_estimates){.kind = asked.kind,
                                .weighted = sample.weighted,
                                .sampling = asked.weight_type != NULL
                                                ? strcmp(asked.weight_type, "sampling") == 0
                                                : sample.fractional,
                                .named_clusters = data->clusters.count,
                                .examples = sample.fingerprint,
                                .penalised = fitting->penalty.l1 > 0 || fitting->penalty.l2 > 0,
                                .expressions = asked.expressions};
  if (asked.kind == SFIT_ERRORS_AUTO) {
    const bool robust = estimates->sampling || !sfit_loss_is_likelihood(fitting->loss);
    estimates->kind = data->clusters.count > 0 ? SFIT_ERRORS_CLUSTERED
                      : robust                 ? SFIT_ERRORS_ROBUST
                                               : SFIT_ERRORS_CLASSICAL;
  }
  SFIT_TRY(asked.kind != SFIT_ERRORS_NONE ? check_kind(model, fitting, estimates, error) : SFIT_OK);
  return estimates->kind == SFIT_ERRORS_CLUSTERED
             ? count_clusters(data, fitting->team, &estimates->clusters, error)
             : SFIT_OK;
}

sfit_status sfit_estimates_check(const sfit_model *model, const sfit_dataset *data,
                                 const sfit_fit_settings *fitting, sfit_estimating asked,
                                 sfit_error *error) {
  sfit_estimates estimates;
  SFIT_TRY(plan(model, data, fitting, asked, &estimates, error));
  return sfit_team_agree(fitting->team, sfit_delta_method_check(model, asked.expressions, error),
                         error);
}

sfit_estimate sfit_estimates_test(const sfit_estimates *estimates, double value, double variance) {
  sfit_estimate result = {value, sqrt(variance), NAN, NAN, NAN, NAN};
  if (estimates->untested == NULL && result.std_error > 0 && isfinite(value / result.std_error)) {
    const bool normal = estimates->clusters == 0;
    const double freedom = (double)estimates->clusters - 1;
    const double reach =
        normal ? gsl_cdf_ugaussian_Qinv(0.025) : gsl_cdf_tdist_Qinv(0.025, freedom);
    result.z = value / result.std_error;
    result.p =
        normal ? erfc(fabs(result.z) * M_SQRT1_2) : 2 * gsl_cdf_tdist_Q(fabs(result.z), freedom);
    result.low = value - reach * result.std_error;
    result.high = value + reach * result.std_error;
  }
  return result;
}

// ---- After the fit ----

static bool penalises_all(sfit_penalty penalty) {
  return penalty.on_bias && (penalty.l1 > 0 || penalty.l2 > 0);
}

// Fails if there is no optimum. If the unpenalised weights are no more than `limit`, it measures
// their curvature, which the caller frees.
static sfit_status check_optimum(const sfit_analysis *analysis, size_t limit,
                                 sfit_curvature *curvature, bool *separated, sfit_error *error) {
  const sfit_selection unpenalised = analysis->unpenalised;
  // Without iterations the user asks about the starting weights, not about an optimum.
  const bool search = unpenalised.count > 0 &&
                      sfit_value_number(analysis->fitting->optimizer, "max_iterations", 1) > 0;
  SFIT_TRY(search ? sfit_separation_screen(analysis, separated, error) : SFIT_OK);
  if (unpenalised.count > limit) {
    return SFIT_OK;
  }
  SFIT_TRY(
      sfit_curvature_measure(analysis, unpenalised, analysis->model->weights, curvature, error));
  return search ? sfit_separation_search(analysis, curvature, separated, error) : SFIT_OK;
}

static const char *why_untested(const sfit_analysis *analysis, const sfit_fit_result *fit,
                                const sfit_estimates *estimates) {
  if (estimates->penalised) {
    return estimates->kind == SFIT_ERRORS_CLASSICAL
               ? "the penalty shrinks the weights. The errors are posterior standard deviations, "
                 "with the penalty as a normal prior"
               : "the penalty shrinks the weights. The errors are the spread of the shrunk weights "
                 "from sample to sample, and leave out their bias";
  }
  if (analysis->fitting->loss.cost != 0) {
    return "objective.cost moves the weights away from the true ones";
  }
  if ((analysis->model->oracle->approximate & SFIT_OP_LOG_PARTITION) != 0 &&
      sfit_loss_is_likelihood(analysis->fitting->loss)) {
    return "log Z is approximate";
  }
  return fit->last.stop != SFIT_STOP_CONVERGED ? "the weights are short of the optimum" : NULL;
}

static void warn_of_clusters(const sfit_estimates *estimates, size_t rank,
                             const sfit_warnings *warnings) {
  if (estimates->clusters == 0 && estimates->named_clusters > 0) {
    sfit_warn(warnings, (sfit_place){0},
              "%s standard errors take examples to be independent, and ignore data.cluster; set "
              "standard_errors: clustered",
              sfit_errors_name(estimates->kind));
  }
  // The clusters' gradients add up to 0, so G of them give a covariance of rank G - 1 at most.
  if (estimates->clusters > 0 && estimates->clusters <= rank) {
    sfit_warn(warnings, (sfit_place){0},
              "%zu clusters are too few for %zu weights, so the standard errors may be far too "
              "small; name a column with more values in data.cluster, or use fewer features",
              estimates->clusters, rank);
  }
}

static sfit_status add_errors(const sfit_analysis *analysis, const sfit_curvature *curvature,
                              sfit_estimates *estimates, sfit_error *error) {
  const size_t n = curvature->count;
  double *covariance = estimates->covariance = sfit_allocate(n * n, sizeof *covariance);
  estimates->weights = sfit_allocate(n, sizeof *estimates->weights);
  double *values = sfit_weights_original(analysis->model);
  const bool allocated = covariance != NULL && estimates->weights != NULL && values != NULL;
  sfit_status status = sfit_team_allocated(analysis->fitting->team, allocated, error);
  if (status == SFIT_OK) {
    status = sfit_covariance_compute(analysis, curvature, estimates, error);
  }
  for (size_t i = 0; allocated && status == SFIT_OK && i < n; i++) {
    for (size_t j = 0; j < n; j++) {
      if (sfit_weight_is_unidentified(analysis->model, i) ||
          sfit_weight_is_unidentified(analysis->model, j)) {
        covariance[i * n + j] = NAN;
      }
    }
    estimates->weights[i] = sfit_estimates_test(estimates, values[i], covariance[i * n + i]);
  }
  free(values);
  return status;
}

// Standard errors need the curvature of the penalised weights too. `all` and `curvature` are the
// caller's to free.
static sfit_status examine(const sfit_analysis *analysis, const sfit_warnings *warnings,
                           sfit_selection *all, sfit_curvature *curvature, bool **unidentified,
                           sfit_estimates *estimates, sfit_error *error) {
  const size_t count = analysis->model->layout.weight_count;
  const bool errors = estimates->kind != SFIT_ERRORS_NONE;
  bool separated = false;
  SFIT_TRY(check_optimum(analysis, errors ? SIZE_MAX : SFIT_MAX_EXAMINED_WEIGHTS, curvature,
                         &separated, error));
  if (curvature->directions == NULL) {
    sfit_warn(warnings, (sfit_place){0},
              "more than %d weights have no penalty, so collinear ones were not looked for, and "
              "AIC and BIC count them all",
              SFIT_MAX_EXAMINED_WEIGHTS);
    return SFIT_OK;
  }
  if (errors && curvature->count < count) {
    *all = (sfit_selection){count, sfit_allocate(count, sizeof *all->weights)};
    SFIT_TRY(sfit_team_allocated(analysis->fitting->team, all->weights != NULL, error));
    for (size_t w = 0; w < count; w++) {
      all->weights[w] = w;
    }
    sfit_curvature_free(curvature);
    SFIT_TRY(sfit_curvature_measure(analysis, *all, analysis->model->weights, curvature, error));
  }
  SFIT_TRY(sfit_collinearity_find(analysis, all->count > 0 ? *all : analysis->unpenalised,
                                  curvature, warnings, unidentified, error));
  if (!errors) {
    return SFIT_OK;
  }
  warn_of_clusters(estimates, curvature->rank, warnings);
  return add_errors(analysis, curvature, estimates, error);
}

static sfit_status analyse(sfit_model *model, const sfit_dataset *data,
                           const sfit_fit_settings *fitting, const sfit_fit_result *fit,
                           const sfit_warnings *warnings, sfit_estimates *estimates,
                           sfit_error *error) {
  sfit_analysis analysis;
  SFIT_TRY(sfit_analysis_create(model, data, fitting, &analysis, error));
  estimates->untested = why_untested(&analysis, fit, estimates);
  sfit_selection all = {0};
  sfit_curvature curvature = {0};
  sfit_status status =
      examine(&analysis, warnings, &all, &curvature, &model->unidentified, estimates, error);
  if (status == SFIT_OK && !estimates->penalised) {
    estimates->has_criteria = true;
    status = sfit_criteria_measure(&analysis, fit->loss, &curvature, estimates->sampling,
                                   &estimates->criteria, error);
  }
  free(all.weights);
  sfit_curvature_free(&curvature);
  sfit_analysis_free(&analysis);
  return status;
}

sfit_status sfit_estimates_create(sfit_model *model, const sfit_dataset *data,
                                  const sfit_fit_settings *fitting, const sfit_fit_result *fit,
                                  sfit_estimating asked, const sfit_warnings *warnings,
                                  sfit_estimates *estimates, sfit_error *error) {
  SFIT_TRY(plan(model, data, fitting, asked, estimates, error));
  free(model->unidentified);
  model->unidentified = NULL;
  sfit_status status = SFIT_OK;
  if (estimates->kind != SFIT_ERRORS_NONE || !penalises_all(fitting->penalty)) {
    status = analyse(model, data, fitting, fit, warnings, estimates, error);
  }
  if (status == SFIT_OK && asked.expressions != NULL) {
    status = sfit_team_agree(fitting->team,
                             sfit_delta_method_apply(model, warnings, estimates, error), error);
  }
  if (status != SFIT_OK) {
    sfit_estimates_free(estimates);
  }
  return status;
}

sfit_status sfit_estimates_exist(const sfit_model *model, const sfit_dataset *data,
                                 const sfit_fit_settings *fitting, bool *separated,
                                 sfit_error *error) {
  *separated = false;
  if (penalises_all(fitting->penalty)) {
    return SFIT_OK;
  }
  sfit_analysis analysis;
  SFIT_TRY(sfit_analysis_create(model, data, fitting, &analysis, error));
  sfit_curvature curvature = {0};
  const sfit_status status =
      check_optimum(&analysis, SFIT_MAX_EXAMINED_WEIGHTS, &curvature, separated, error);
  sfit_curvature_free(&curvature);
  sfit_analysis_free(&analysis);
  return status;
}

void sfit_estimates_free(sfit_estimates *estimates) {
  free(estimates->weights);
  free(estimates->covariance);
  free(estimates->derived);
  *estimates = (sfit_estimates){0};
}
