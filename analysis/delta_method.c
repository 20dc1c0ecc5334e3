// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/delta_method.h"

#include "core/base/expression.h"
#include "core/base/memory.h"
#include "model/weights.h"

#include <math.h>
#include <string.h>

typedef struct formula {
  sfit_expression expression;
  size_t *weights;  // of each operand
  double *gradient; // likewise
} formula;

static void free_formula(formula *self) {
  sfit_expression_free(&self->expression);
  free(self->weights);
  free(self->gradient);
}

static sfit_status find_weight(const sfit_model *model, const char *name, sfit_place place,
                               size_t *weight, sfit_error *error) {
  sfit_buffer full = {0}; // feature:part
  sfit_buffer part = {0};
  sfit_error example = {""};
  size_t found = 0;
  for (size_t w = 0; w < model->layout.weight_count; w++) {
    sfit_buffer_clear(&full);
    sfit_buffer_clear(&part);
    sfit_weight_names(model, w, &full, &part);
    const bool by_feature = strcmp(sfit_buffer_text(&full), name) == 0;
    if (w == 0) {
      sfit_error_write(&example, (sfit_place){0}, "%s", sfit_buffer_text(&full));
    }
    sfit_buffer_print(&full, ":%s", sfit_buffer_text(&part));
    if (by_feature || strcmp(sfit_buffer_text(&full), name) == 0) {
      *weight = w;
      found++;
      sfit_error_write(&example, (sfit_place){0}, "%s", sfit_buffer_text(&full));
    }
  }
  const bool failed = full.failed || part.failed;
  sfit_buffer_free(&full);
  sfit_buffer_free(&part);
  if (failed || found == 1) {
    return failed ? SFIT_OUT_OF_MEMORY(error) : SFIT_OK;
  }
  return SFIT_REFUSE(error, place,
                     found == 0 ? "no weight is named '%s' (a reference or a base level has none); "
                                  "use a feature of weights.tsv, such as `%.200s`"
                                : "several weights are named '%s'; add the part, as in `%.200s`",
                     name, example.message);
}

// The caller frees the formula.
static sfit_status read_formula(const sfit_model *model, const sfit_value *entry, formula *self,
                                sfit_error *error) {
  if (entry->text == NULL) {
    return SFIT_REFUSE(error, entry->place,
                       "estimates.%s is not an expression; write one such as a / b, in quotes if "
                       "it starts with a bracket or a backtick",
                       entry->key);
  }
  SFIT_TRY(sfit_expression_create(entry->text, entry->place, &self->expression, error));
  const size_t count = self->expression.count;
  self->weights = sfit_allocate(count, sizeof *self->weights);
  self->gradient = sfit_allocate(count, sizeof *self->gradient);
  if (self->weights == NULL || self->gradient == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t i = 0; i < count; i++) {
    const sfit_expression_input operand = self->expression.operands[i];
    if (operand.text != NULL) {
      return SFIT_REFUSE(error, entry->place,
                         "the weight '%s' is compared with text; use numbers alone", operand.name);
    }
    SFIT_TRY(find_weight(model, operand.name, entry->place, &self->weights[i], error));
  }
  return SFIT_OK;
}

sfit_status sfit_delta_method_check(const sfit_model *model, const sfit_value *expressions,
                                    sfit_error *error) {
  if (expressions != NULL && expressions->kind != SFIT_VALUE_MAP) {
    return SFIT_REFUSE(error, expressions->place,
                       "'estimates' is not a map; give each a name, as in {ratio: a / b}");
  }
  sfit_status status = SFIT_OK;
  for (size_t e = 0; status == SFIT_OK && expressions != NULL && e < expressions->count; e++) {
    formula self = {0};
    status = read_formula(model, expressions->items[e], &self, error);
    free_formula(&self);
  }
  return status;
}

// The gradient is by central differences, which are good to about 9 digits.
static double variance_of(const formula *self, const sfit_estimates *estimates, size_t n) {
  const sfit_expression *expression = &self->expression;
  double variance = 0;
  for (size_t i = 0; i < expression->count; i++) {
    const double value = expression->values[i];
    const double step =
        1e-5 * (fabs(value) + 1e-3 * estimates->weights[self->weights[i]].std_error);
    expression->values[i] = value + step;
    const double above = sfit_expression_evaluate(expression);
    expression->values[i] = value - step;
    self->gradient[i] = (above - sfit_expression_evaluate(expression)) / (2 * step);
    expression->values[i] = value;
    for (size_t j = 0; j <= i; j++) {
      variance += (j < i ? 2 : 1) * self->gradient[i] * self->gradient[j] *
                  estimates->covariance[self->weights[i] * n + self->weights[j]];
    }
  }
  return variance;
}

static sfit_estimate estimate(const formula *self, const sfit_model *model, const double *weights,
                              const sfit_estimates *estimates) {
  for (size_t i = 0; i < self->expression.count; i++) {
    if (sfit_weight_is_unidentified(model, self->weights[i])) {
      return sfit_estimates_test(estimates, NAN, NAN);
    }
    self->expression.values[i] = weights[self->weights[i]];
  }
  const double value = sfit_expression_evaluate(&self->expression);
  return sfit_estimates_test(estimates, value,
                             estimates->covariance != NULL
                                 ? variance_of(self, estimates, model->layout.weight_count)
                                 : NAN);
}

sfit_status sfit_delta_method_apply(const sfit_model *model, const sfit_warnings *warnings,
                                    sfit_estimates *estimates, sfit_error *error) {
  const sfit_value *expressions = estimates->expressions;
  double *weights = sfit_weights_original(model);
  estimates->derived = sfit_allocate(expressions->count, sizeof *estimates->derived);
  sfit_status status =
      weights != NULL && estimates->derived != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
  for (size_t e = 0; status == SFIT_OK && e < expressions->count; e++) {
    const sfit_value *entry = expressions->items[e];
    formula self = {0};
    status = read_formula(model, entry, &self, error);
    if (status == SFIT_OK) {
      estimates->derived[e] = estimate(&self, model, weights, estimates);
    }
    if (status == SFIT_OK && !isfinite(estimates->derived[e].value)) {
      sfit_warn(warnings, entry->place,
                "estimates.%s has no value: it is not finite at the fitted weights, or uses one "
                "that is not identified",
                entry->key);
    }
    free_formula(&self);
  }
  free(weights);
  return status;
}
