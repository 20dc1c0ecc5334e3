// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/predict/decision.h"

#include "core/base/json.h"
#include "core/base/memory.h"
#include "core/loss/logistic.h"
#include "model/weights.h"

#include <math.h>
#include <string.h>

enum { BEST, RIVAL, SIDES };

// Failures are described in work.error.
typedef struct decider {
  const sfit_model *model;
  const sfit_dataset *data;
  size_t index;
  const sfit_words *words;
  sfit_scorer *scorer;
  sfit_workspace work;
  sfit_example examples[SIDES]; // the same one, each with room for its output's parts
  int32_t *outputs[SIDES];
  double *weights;     // these two are [weight_count], in the data's own units
  double *differences; // of the two outputs' features
} decider;

static size_t variables_per_decision(const sfit_dataset *data, size_t example) {
  const sfit_record *record = &data->records[example];
  const bool by_label = data->vocabulary->task->labels == SFIT_LABELS_VARIABLES;
  return by_label ? 1 : sfit_max(record->variables / record->items, 1);
}

size_t sfit_decision_count(const sfit_dataset *data, size_t example) {
  return data->records[example].variables / variables_per_decision(data, example);
}

// The best output that has the value `wanted` at v or, for SFIT_UNKNOWN, any but the best output's.
static sfit_status find_rival(decider *d, size_t v, int32_t wanted) {
  sfit_example example = d->examples[RIVAL];
  uint8_t *allowed = sfit_arena_take(&d->work.scratch, example.variables, example.values);
  if (allowed == NULL) {
    return SFIT_OUT_OF_MEMORY(&d->work.error);
  }
  memset(allowed, 1, example.variables * example.values);
  for (int32_t value = 0; (size_t)value < example.values; value++) {
    allowed[v * example.values + (size_t)value] =
        wanted != SFIT_UNKNOWN ? value == wanted : value != d->outputs[BEST][v];
  }
  example.allowed = allowed;
  return sfit_oracle_argmax(d->model->oracle, &d->work, &example, d->outputs[RIVAL]);
}

// The rival has the gold value where the prediction is wrong, if an output can.
static sfit_status find_outputs(decider *d, size_t v) {
  for (size_t side = 0; side < SIDES; side++) {
    SFIT_TRY(sfit_scorer_example(d->scorer, d->data, d->index, true, &d->work, &d->examples[side]));
    d->outputs[side] =
        sfit_arena_take(&d->work.scratch, d->examples[side].variables, sizeof(int32_t));
    SFIT_TRY(d->outputs[side] != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(&d->work.error));
  }
  SFIT_TRY(sfit_oracle_argmax(d->model->oracle, &d->work, &d->examples[BEST], d->outputs[BEST]));
  const int32_t gold = sfit_dataset_gold(d->data, d->index)[v];
  const bool wrong = gold != SFIT_UNKNOWN && gold != d->outputs[BEST][v];
  const sfit_status status = wrong ? find_rival(d, v, gold) : SFIT_IMPOSSIBLE;
  return status == SFIT_IMPOSSIBLE ? find_rival(d, v, SFIT_UNKNOWN) : status;
}

// Parts are subtracted before they become features, so that those in both cancel exactly.
static sfit_status find_differences(decider *d) {
  const sfit_oracle *oracle = d->model->oracle;
  for (size_t side = 0; side < SIDES; side++) {
    SFIT_TRY(sfit_logistic_observe(oracle, &d->work, &d->examples[side], d->outputs[side]));
  }
  const sfit_example *best = &d->examples[BEST];
  for (size_t t = 0; t < oracle->table_count; t++) {
    const size_t cells = sfit_source_rows(oracle->tables[t].source, best->items) * best->strides[t];
    for (size_t cell = 0; cell < cells; cell++) {
      best->marginals[t][cell] -= d->examples[RIVAL].marginals[t][cell];
    }
  }
  memset(d->differences, 0, d->model->layout.weight_count * sizeof *d->differences);
  sfit_scorer_transpose(d->scorer, d->data, d->index, best, d->differences);
  sfit_features_to_original(d->model, d->differences);
  return SFIT_OK;
}

// The task names two values of a variable as a mistake, so the rival stands in for the gold output.
static json_t *name_values(const decider *d, size_t v) {
  sfit_record record = d->data->records[d->index];
  record.first_gold = 0;
  sfit_dataset view = *d->data;
  view.count = 1;
  view.records = &record;
  view.gold = d->outputs[RIVAL];
  json_t *names = d->data->vocabulary->task->mistake_json((sfit_output){&view, 0, d->outputs[BEST]},
                                                          v, d->words);
  sfit_json_put(&names, "rival", json_incref(json_object_get(names, "gold")));
  json_object_del(names, "gold");
  return names;
}

static void add_features(const decider *d, json_t **decision) {
  json_t *rows = json_array();
  double margin = 0;
  for (size_t w = 0; w < d->model->layout.weight_count; w++) {
    const double contribution = d->differences[w] * d->weights[w];
    if (contribution != 0) {
      json_t *row = sfit_weight_json(d->model, w, d->weights[w]);
      sfit_json_put(&row, "difference", sfit_json_count(d->differences[w]));
      sfit_json_put(&row, "contribution", sfit_json_number(contribution));
      sfit_json_append(&rows, row);
      margin += contribution;
    }
  }
  sfit_json_put(decision, "margin", sfit_json_number(margin));
  sfit_json_put(decision, "features", rows);
}

static sfit_status add_probabilities(decider *d, size_t v, json_t **decision) {
  static const char *const keys[SIDES] = {"probability", "rival_probability"};
  const sfit_oracle *oracle = d->model->oracle;
  sfit_example example = d->examples[BEST];
  example.marginals = NULL;
  double *marginals = NULL;
  if ((oracle->absent & SFIT_OP_MARGINALS) == 0) {
    marginals =
        sfit_arena_take(&d->work.scratch, example.variables, example.values * sizeof(double));
    SFIT_TRY(marginals != NULL ? sfit_oracle_marginals(oracle, &d->work, &example, marginals)
                               : SFIT_OUT_OF_MEMORY(&d->work.error));
  }
  for (size_t side = 0; side < SIDES; side++) {
    const size_t at = v * example.values + (size_t)d->outputs[side][v];
    sfit_json_put(decision, keys[side], sfit_json_number(marginals != NULL ? marginals[at] : NAN));
  }
  if ((oracle->approximate & (SFIT_OP_ARGMAX | SFIT_OP_MARGINALS)) != 0) {
    sfit_json_put(decision, "approximate", json_true());
  }
  return SFIT_OK;
}

// A variable that can take just one value adds nothing.
static sfit_status add_decision(decider *d, size_t v, json_t **decisions) {
  sfit_arena_rewind(&d->work.scratch, (sfit_arena_mark){0});
  sfit_status status = find_outputs(d, v);
  if (status != SFIT_OK) {
    return status == SFIT_IMPOSSIBLE ? SFIT_OK : status;
  }
  SFIT_TRY(find_differences(d));
  json_int_t changed = 0;
  for (size_t u = 0; u < d->examples[BEST].variables; u++) {
    changed += u != v && d->outputs[BEST][u] != d->outputs[RIVAL][u];
  }
  json_t *decision = name_values(d, v);
  const int32_t gold = sfit_dataset_gold(d->data, d->index)[v];
  sfit_json_put(&decision, "rival_is_gold", json_boolean(gold == d->outputs[RIVAL][v]));
  sfit_json_put(&decision, "other_changes", json_integer(changed));
  status = add_probabilities(d, v, &decision);
  add_features(d, &decision);
  sfit_json_append(decisions, decision);
  return status;
}

static sfit_status decide(decider *d, size_t item, json_t **decisions) {
  const sfit_model *model = d->model;
  sfit_error *error = &d->work.error;
  if (d->weights == NULL || d->differences == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  SFIT_TRY(sfit_scorer_create(model->oracle, &model->layout, model->weights, &d->scorer, error));
  const size_t count = variables_per_decision(d->data, d->index);
  for (size_t v = item * count; v < (item + 1) * count; v++) {
    SFIT_TRY(add_decision(d, v, decisions));
  }
  return *decisions != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

sfit_status sfit_explain_item(const sfit_model *model, const sfit_dataset *data, size_t example,
                              size_t item, const sfit_words *words, json_t **decisions,
                              sfit_error *error) {
  *decisions = NULL;
  if (!sfit_oracle_sums_parts(model->oracle)) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "--item splits the margin between two outputs into a term for each weight, "
                     "but under %s a score is no such sum; leave it out to see the likeliest "
                     "outputs and each weight's gradient, or use sfit predict --json --marginals "
                     "for each %s's probabilities",
                     model->oracle->structure.name, data->vocabulary->task->item_noun);
  }
  decider d = {.model = model,
               .data = data,
               .index = example,
               .words = words,
               .weights = sfit_weights_original(model),
               .differences = sfit_allocate(model->layout.weight_count, sizeof(double))};
  sfit_workspace_init(&d.work);
  *decisions = json_array();
  const sfit_status status = decide(&d, item, decisions);
  if (status != SFIT_OK) {
    sfit_error_write(error, (sfit_place){0}, "%s", d.work.error.message);
    json_decref(*decisions);
    *decisions = NULL;
  }
  sfit_workspace_free(&d.work);
  sfit_scorer_free(d.scorer);
  free(d.weights);
  free(d.differences);
  return status;
}
