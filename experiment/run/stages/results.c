// SPDX-License-Identifier: GPL-3.0-or-later
// The entries of results.json.
#include "experiment/run/stages/session.h"

#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/kernels/kernels.h"
#include "model/predict/json.h"

#include <inttypes.h>

json_t *sfit_fit_json(const sfit_fit *fit) {
  json_t *object = json_object();
  sfit_json_put(&object, "objective", sfit_json_number(fit->last.objective));
  sfit_json_put(&object, "loss", sfit_json_number(fit->loss));
  sfit_json_put(&object, "gradient_norm", sfit_json_number(fit->last.gradient_norm));
  sfit_json_put(&object, "iterations", sfit_json_count((double)fit->last.iteration));
  sfit_json_put(&object, "evaluations", sfit_json_count((double)fit->last.evaluations));
  sfit_json_put(&object, "converged", json_boolean(fit->last.stop == SFIT_STOP_CONVERGED));
  sfit_json_put(&object, "stop", sfit_json_text(fit->last.stop_words));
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

json_t *sfit_model_json(const sfit_model *model) {
  size_t nonzero = 0;
  for (size_t w = 0; w < model->layout.weight_count; w++) {
    nonzero += model->weights[w] != 0;
  }
  json_t *object = json_object();
  sfit_json_put(&object, "structure",
                sfit_json_text(sfit_value_text(model->structure, "type", "")));
  sfit_json_put(&object, "task", json_string(model->vocabulary.task->name));
  sfit_json_put(&object, "labels", sfit_json_count((double)model->vocabulary.labels.count));
  sfit_json_put(&object, "parameters", sfit_json_count((double)model->layout.weight_count));
  sfit_json_put(&object, "nonzero", sfit_json_count((double)nonzero));
  sfit_json_put(&object, "approximate", approximations_json(model));
  return object;
}

json_t *sfit_results_create(const sfit_session *session, const sfit_candidate *candidate) {
  const sfit_value *config = candidate->trial->config;
  json_t *results = json_object();
  sfit_json_put(&results, "name", sfit_json_text(sfit_value_text(config, "name", "")));
  sfit_json_put(&results, "version", json_string(SFIT_VERSION));
  sfit_json_put(&results, "kernel", json_string(sfit_kernels_active()->name));
  sfit_json_put(&results, "threads", json_integer(candidate->fitting.threads));
  sfit_json_put(&results, "ranks", sfit_json_count((double)sfit_team_size(session->running.team)));
  sfit_json_put(&results, "seed", sfit_json_count(sfit_value_number(config, "seed", 0)));
  sfit_json_put(&results, "data", json_object());
  sfit_json_put(&results, "model", sfit_model_json(candidate->model));
  sfit_json_put(&results, "objective", sfit_settings_json(sfit_value_get(config, "objective")));
  sfit_json_put(&results, "fit", sfit_fit_json(&candidate->fit));
  sfit_json_put(&results, "metrics", json_object());
  return results;
}

void sfit_results_add_data(const sfit_session *session, json_t **results, const char *role,
                           const sfit_dataset *data, const char *path, uint64_t hash) {
  double sizes[] = {(double)data->count, (double)data->item_count};
  sfit_team_sum(session->running.team, sizes, SFIT_COUNT_OF(sizes));
  char digits[17];
  sfit_format(digits, sizeof digits, "%016" PRIx64, hash);
  json_t *entry = json_object();
  sfit_json_put(&entry, "path", sfit_json_text(path));
  sfit_json_put(&entry, "hash", json_string(digits));
  sfit_json_put(&entry, "examples", sfit_json_count(sizes[0]));
  sfit_json_put(&entry, "items", sfit_json_count(sizes[1]));
  sfit_results_put(results, "data", role, entry);
}

void sfit_results_put(json_t **results, const char *section, const char *key, json_t *item) {
  if (json_object_set_new(json_object_get(*results, section), key, item) != 0) {
    json_decref(*results);
    *results = NULL;
  }
}
