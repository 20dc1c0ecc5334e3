// SPDX-License-Identifier: GPL-3.0-or-later
#include "experiment/criterion.h"

#include "core/base/json.h"
#include "core/base/memory.h"
#include "experiment/training.h"

#include <math.h>
#include <string.h>

static double aic(const sfit_training *training, const sfit_estimates *estimates,
                  const sfit_value *validation) {
  (void)training, (void)validation;
  return estimates->criteria.aic;
}

static double bic(const sfit_training *training, const sfit_estimates *estimates,
                  const sfit_value *validation) {
  (void)training, (void)validation;
  return estimates->criteria.bic;
}

// With k of the model's p weights not 0, and examples of total weight n:
//   EBIC = 2 loss + k log n + 2 gamma k log p
static double ebic(const sfit_training *training, const sfit_estimates *estimates,
                   const sfit_value *validation) {
  double n = 0;
  for (size_t e = 0; e < training->data.count; e++) {
    n += training->data.records[e].weight;
  }
  sfit_team_sum(training->fitting.team, &n, 1);
  const double k = estimates->sampling ? NAN : (double)sfit_model_nonzero(training->model);
  const double p = (double)training->model->layout.weight_count;
  const double gamma = sfit_value_number(validation, "gamma", 0.25);
  return 2 * training->fit.loss + k * log(n) + 2 * gamma * k * log(p);
}

static const sfit_criterion criteria[] = {
    {"aic", false, aic}, {"bic", false, bic}, {"ebic", true, ebic}};

const sfit_criterion *sfit_criterion_named(const char *name) {
  for (size_t c = 0; c < SFIT_COUNT_OF(criteria); c++) {
    if (strcmp(criteria[c].name, name) == 0) {
      return &criteria[c];
    }
  }
  return NULL;
}

void sfit_criterion_put(json_t **metrics, const sfit_training *training,
                        const sfit_estimates *estimates, const sfit_value *validation) {
  const bool sparse = sfit_criterion_named(sfit_value_text(validation, "metric", ""))->sparse;
  for (const sfit_criterion *c = criteria; c < criteria + SFIT_COUNT_OF(criteria); c++) {
    if (c->sparse == sparse) {
      sfit_json_put(metrics, c->name, sfit_json_number(c->value(training, estimates, validation)));
    }
  }
  if (sparse) {
    sfit_json_put(metrics, "nonzero", sfit_json_count((double)sfit_model_nonzero(training->model)));
  }
}
