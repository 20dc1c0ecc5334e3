// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/predict/explain.h"

#include "core/base/json.h"
#include "core/base/memory.h"
#include "core/loss/logistic.h"
#include "model/predict/output.h"
#include "model/weights.h"

#include <math.h>
#include <string.h>

// Failures are described in work.error.
typedef struct explainer {
  const sfit_model *model;
  const sfit_dataset *data;
  size_t index;
  const int32_t *gold;
  bool gold_whole;
  bool exact; // log Z is
  sfit_scorer *scorer;
  sfit_workspace work;
  double log_z;
  double loss;
  double *weights; // these three are [weight_count], in the data's own units
  double *observed;
  double *expected;
  json_t *json;
} explainer;

static sfit_status score_example(explainer *x, sfit_example *example) {
  return sfit_scorer_example(x->scorer, x->data, x->index, true, &x->work, example);
}

static void gather_features(const explainer *x, const sfit_example *example, double *features) {
  sfit_scorer_transpose(x->scorer, x->data, x->index, example, features);
  sfit_features_to_original(x->model, features);
}

static sfit_status find_expected(explainer *x) {
  sfit_example example;
  sfit_example *batch = &example;
  SFIT_TRY(score_example(x, &example));
  SFIT_TRY(sfit_oracle_expected(x->model->oracle, &x->work, &batch, 1));
  x->log_z = example.log_z;
  gather_features(x, &example, x->expected);
  example.marginals = NULL;
  return sfit_log_loss(x->model->oracle, &x->work, &batch, &x->gold, 1, &x->loss);
}

// Of a partly known output: their expectation over the outputs that agree with it.
static sfit_status find_observed(explainer *x) {
  sfit_example example;
  sfit_example *batch = &example;
  SFIT_TRY(score_example(x, &example));
  if (x->gold_whole && sfit_oracle_sums_parts(x->model->oracle)) {
    SFIT_TRY(sfit_logistic_observe(x->model->oracle, &x->work, &example, x->gold));
  } else {
    example.allowed = sfit_oracle_clamp(&x->work, &example, x->gold);
    if (example.allowed == NULL) {
      return SFIT_NO_MEMORY;
    }
    SFIT_TRY(sfit_oracle_expected(x->model->oracle, &x->work, &batch, 1));
  }
  gather_features(x, &example, x->observed);
  return SFIT_OK;
}

static sfit_status describe_output(explainer *x, const sfit_example *example, const int32_t *output,
                                   json_t **row) {
  double score = 0;
  SFIT_TRY(sfit_oracle_score(x->model->oracle, &x->work, example, output, &score));
  *row = json_object();
  sfit_json_put(row, "output", sfit_output_json(x->data, x->index, output));
  sfit_json_put(row, "score", sfit_json_number(score));
  sfit_json_put(row, "exp_score", sfit_json_number(exp(score)));
  sfit_json_put(row, "probability", sfit_json_number(exp(score - x->log_z)));
  sfit_json_put(row, "observed",
                json_boolean(memcmp(output, x->gold, example->variables * sizeof *output) == 0));
  return SFIT_OK;
}

// Asks for one output more than it shows, which tells whether those are all.
static sfit_status add_outputs(explainer *x, size_t top) {
  const sfit_oracle *oracle = x->model->oracle;
  sfit_example example;
  SFIT_TRY(score_example(x, &example));
  int32_t *outputs =
      sfit_arena_take(&x->work.scratch, top + 1, example.variables * sizeof *outputs);
  if (outputs == NULL) {
    return SFIT_OUT_OF_MEMORY(&x->work.error);
  }
  const unsigned used = (oracle->absent & SFIT_OP_TOP_K) == 0 ? SFIT_OP_TOP_K : SFIT_OP_ARGMAX;
  size_t found = 1;
  SFIT_TRY(used == SFIT_OP_TOP_K
               ? sfit_oracle_top_k(oracle, &x->work, &example, top + 1, outputs, &found)
               : sfit_oracle_argmax(oracle, &x->work, &example, outputs));
  const bool approximate = (oracle->approximate & used) != 0;
  json_t *rows = json_array();
  sfit_status status = SFIT_OK;
  for (size_t i = 0; status == SFIT_OK && i < sfit_min(found, top); i++) {
    json_t *row = NULL;
    status = describe_output(x, &example, outputs + i * example.variables, &row);
    sfit_json_append(&rows, row);
  }
  sfit_json_put(&x->json, "outputs", rows);
  sfit_json_put(&x->json, "all_outputs",
                json_boolean(used == SFIT_OP_TOP_K && !approximate && found <= top));
  if (approximate) {
    sfit_json_put(&x->json, "approximate", json_true());
  }
  json_t *gold = json_null();
  if (status == SFIT_OK && x->gold_whole) {
    status = describe_output(x, &example, x->gold, &gold);
  }
  sfit_json_put(&x->json, "observed", gold);
  return status;
}

// Where scores are log-probabilities, only the difference of observed and expected means anything.
static json_t *features_json(const explainer *x) {
  const bool counts = sfit_oracle_sums_parts(x->model->oracle);
  json_t *rows = json_array();
  for (size_t w = 0; w < x->model->layout.weight_count; w++) {
    if (x->observed[w] == 0 && x->expected[w] == 0) {
      continue;
    }
    const double expected = x->exact ? x->expected[w] : NAN;
    json_t *row = sfit_weight_json(x->model, w, x->weights[w]);
    sfit_json_put(&row, "observed", sfit_json_number(counts ? x->observed[w] : NAN));
    sfit_json_put(&row, "expected", sfit_json_number(counts ? expected : NAN));
    sfit_json_put(&row, "gradient", sfit_json_number(expected - x->observed[w]));
    sfit_json_append(&rows, row);
  }
  return rows;
}

static sfit_status explain(explainer *x, size_t top) {
  const sfit_record *record = &x->data->records[x->index];
  sfit_error *error = &x->work.error;
  if (x->weights == NULL || x->observed == NULL || x->expected == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  SFIT_TRY(sfit_scorer_create(x->model->oracle, &x->model->layout, x->model->weights, &x->scorer,
                              error));
  if (x->exact) {
    SFIT_TRY(find_expected(x));
  }
  if (x->loss == INFINITY) {
    return SFIT_IMPOSSIBLE;
  }
  if (x->exact || x->gold_whole) {
    SFIT_TRY(find_observed(x));
  }
  sfit_json_put(&x->json, "example", json_integer((json_int_t)record->index + 1));
  sfit_json_put(&x->json, "line", json_integer((json_int_t)record->line));
  sfit_json_put(&x->json, "example_weight", sfit_json_count(record->weight));
  sfit_json_put(&x->json, "log_z", sfit_json_number(x->log_z));
  sfit_json_put(&x->json, "loss", sfit_json_number(x->loss));
  SFIT_TRY(add_outputs(x, top));
  sfit_json_put(&x->json, "features", features_json(x));
  return x->json != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

sfit_status sfit_explain(const sfit_model *model, const sfit_dataset *data, size_t example,
                         size_t top, json_t **explanation, sfit_error *error) {
  explainer x = {.model = model,
                 .data = data,
                 .index = example,
                 .gold = sfit_dataset_gold(data, example),
                 .gold_whole = sfit_dataset_unknowns(data, example) == 0,
                 .exact = sfit_model_has_exact_log_z(model),
                 .log_z = NAN,
                 .loss = NAN,
                 .weights = sfit_weights_original(model),
                 .observed = sfit_allocate(model->layout.weight_count, sizeof(double)),
                 .expected = sfit_allocate(model->layout.weight_count, sizeof(double)),
                 .json = json_object()};
  sfit_workspace_init(&x.work);
  const sfit_status status = explain(&x, top);
  if (status == SFIT_IMPOSSIBLE) {
    sfit_error_write(error, sfit_dataset_place(data, example),
                     "the model cannot express this example's output (%s); explain another",
                     x.work.error.message);
  } else if (status != SFIT_OK) {
    sfit_error_write(error, (sfit_place){0}, "%s", x.work.error.message);
  }
  *explanation = status == SFIT_OK ? json_incref(x.json) : NULL;
  json_decref(x.json);
  sfit_workspace_free(&x.work);
  sfit_scorer_free(x.scorer);
  free(x.weights);
  free(x.observed);
  free(x.expected);
  return status;
}
