// SPDX-License-Identifier: GPL-3.0-or-later
#include "experiment/training.h"

#include "core/base/json.h"
#include "core/base/memory.h"
#include "core/base/number.h"

#include <math.h>

sfit_status sfit_config_training(const sfit_value *config, sfit_design context,
                                 sfit_subset examples, sfit_training *training, sfit_error *error) {
  sfit_design design = sfit_config_design(config);
  design.schema = context.schema;
  design.catalog = context.catalog;
  design.init = context.init;
  design.team = context.team;
  design.warnings = context.warnings;
  sfit_fit_settings fitting = sfit_config_fitting(config);
  fitting.team = context.team;
  return sfit_training_create(&design, &fitting, examples, sfit_value_text(config, "init", NULL),
                              training, error);
}

// It holds nothing that differs between two runs of one experiment, so neither do their models.
sfit_status sfit_training_record_history(const sfit_training *training, const sfit_value *config,
                                         sfit_error *error) {
  static const char *const keys[] = {"seed",
                                     "decode",
                                     "objective",
                                     "optimizer.type",
                                     "optimizer.tolerance",
                                     "features.combinations",
                                     "features.min_count",
                                     "features.standardize"};
  sfit_model *model = training->model;
  sfit_value_free(model->history);
  model->history = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
  if (model->history == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  SFIT_TRY(sfit_value_put_text(model->history, "version", SFIT_VERSION, error));
  for (size_t k = 0; k < SFIT_COUNT_OF(keys); k++) {
    const sfit_value *setting = sfit_config_get(config, keys[k]);
    SFIT_TRY(setting != NULL ? sfit_config_put(model->history, keys[k], setting, error) : SFIT_OK);
  }
  const sfit_progress *last = &training->fit.last;
  const sfit_number_text objective = sfit_number_format(last->objective);
  const sfit_number_text iterations = sfit_number_format((double)last->iteration);
  const char *const facts[][2] = {{"fit.objective", objective.text},
                                  {"fit.iterations", iterations.text},
                                  {"fit.stop", last->stop_words}};
  for (size_t f = 0; f < SFIT_COUNT_OF(facts); f++) {
    const sfit_value fact = {.text = (char *)facts[f][1]};
    SFIT_TRY(sfit_config_put(model->history, facts[f][0], &fact, error));
  }
  return SFIT_OK;
}

json_t *sfit_fit_json(const sfit_fit_result *fit) {
  json_t *object = json_object();
  sfit_json_put(&object, "objective", sfit_json_number(fit->last.objective));
  sfit_json_put(&object, "loss", sfit_json_number(fit->loss));
  sfit_json_put(&object, "gradient_norm", sfit_json_number(fit->last.gradient_norm));
  sfit_json_put(&object, "iterations", sfit_json_count((double)fit->last.iteration));
  sfit_json_put(&object, "evaluations", sfit_json_count((double)fit->last.evaluations));
  sfit_json_put(&object, "converged", json_boolean(fit->last.stop == SFIT_STOP_CONVERGED));
  sfit_json_put(&object, "stop", sfit_json_text(fit->last.stop_words));
  const bool known = fit->last.evidence != NULL; // not for a fit that version 0.1.0 finished
  sfit_json_put(&object, "evidence", known ? sfit_json_text(fit->last.evidence) : json_null());
  sfit_json_put(&object, "gap", sfit_json_number(known ? fit->last.gap : NAN));
  sfit_json_put(&object, "seconds", sfit_json_number(fit->last.seconds));
  return object;
}

static json_t *scalar_json(const char *text) {
  double number = 0;
  if (text == NULL) {
    return json_null();
  }
  if (sfit_number_parse(text, strlen(text), &number)) {
    return sfit_json_count(number);
  }
  const bool flag = strcmp(text, "true") == 0 || strcmp(text, "false") == 0;
  return flag ? json_boolean(text[0] == 't') : sfit_json_text(text);
}

json_t *sfit_settings_json(const sfit_value *value) { // NOLINT(misc-no-recursion): bounded depth
  if (value->kind == SFIT_VALUE_SCALAR) {
    return scalar_json(value->text);
  }
  json_t *json = value->kind == SFIT_VALUE_MAP ? json_object() : json_array();
  for (size_t i = 0; i < value->count; i++) {
    if (value->kind == SFIT_VALUE_MAP) {
      sfit_json_put(&json, value->items[i]->key, sfit_settings_json(value->items[i]));
    } else {
      sfit_json_append(&json, sfit_settings_json(value->items[i]));
    }
  }
  return json;
}

static json_t *approximations_json(const sfit_model *model) {
  static const struct {
    unsigned operation;
    const char *name;
  } names[] = {{SFIT_OP_LOG_PARTITION, "log_z"},
               {SFIT_OP_ARGMAX, "predictions"},
               {SFIT_OP_MARGINALS, "marginals"},
               {SFIT_OP_TOP_K, "top"},
               {SFIT_OP_SAMPLE, "samples"}};
  json_t *list = json_array();
  for (size_t i = 0; i < SFIT_COUNT_OF(names); i++) {
    if ((model->oracle->approximate & names[i].operation) != 0) {
      sfit_json_append(&list, json_string(names[i].name));
    }
  }
  return list;
}

size_t sfit_model_nonzero(const sfit_model *model) {
  size_t nonzero = 0;
  for (size_t w = 0; w < model->layout.weight_count; w++) {
    nonzero += model->weights[w] != 0;
  }
  return nonzero;
}

json_t *sfit_model_json(const sfit_model *model) {
  json_t *object = json_object();
  sfit_json_put(&object, "structure",
                sfit_json_text(sfit_value_text(model->structure, "type", "")));
  sfit_json_put(&object, "task", json_string(model->vocabulary.task->name));
  sfit_json_put(&object, "labels", sfit_json_count((double)model->vocabulary.labels.count));
  sfit_json_put(&object, "parameters", sfit_json_count((double)model->layout.weight_count));
  sfit_json_put(&object, "nonzero", sfit_json_count((double)sfit_model_nonzero(model)));
  sfit_json_put(&object, "approximate", approximations_json(model));
  return object;
}
