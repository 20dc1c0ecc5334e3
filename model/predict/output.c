// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/predict/output.h"

#include "model/predict/json.h"

static json_t *value_json(const sfit_dataset *data, size_t example, int32_t value) {
  const sfit_task task = data->vocabulary->task;
  if (value == SFIT_UNKNOWN) {
    return json_null();
  }
  if (task == SFIT_TASK_SEQUENCE) {
    return sfit_json_text(sfit_dataset_label(data, (size_t)value));
  }
  if (task == SFIT_TASK_CHOICE && data->candidates != NULL) {
    const uint32_t name = data->candidates[data->records[example].first_item + (size_t)value];
    return sfit_json_text(sfit_dataset_label(data, name));
  }
  return json_integer(task == SFIT_TASK_CHOICE ? value + 1 : value);
}

json_t *sfit_output_json(const sfit_dataset *data, size_t example, const int32_t *output) {
  if (data->vocabulary->task == SFIT_TASK_CHOICE) {
    return value_json(data, example, output[0]);
  }
  json_t *list = json_array();
  for (size_t v = 0; v < sfit_dataset_variables(data, example); v++) {
    if (data->vocabulary->task != SFIT_TASK_LABEL_SET) {
      sfit_json_append(&list, value_json(data, example, output[v]));
    } else if (output[v] == 1) {
      sfit_json_append(&list, sfit_json_text(sfit_dataset_label(data, v)));
    }
  }
  return list;
}

static json_t *by_label(const sfit_dataset *data, const double *probabilities, size_t stride) {
  json_t *object = json_object();
  for (size_t label = 0; label < data->vocabulary->labels.count; label++) {
    sfit_json_put(&object, sfit_dataset_label(data, label),
                  sfit_json_number(probabilities[label * stride]));
  }
  return object;
}

static json_t *by_head(const double *probabilities, size_t heads) {
  json_t *list = json_array();
  for (size_t head = 0; head < heads; head++) {
    sfit_json_append(&list, sfit_json_number(probabilities[head]));
  }
  return list;
}

static json_t *with_probability(json_t *output, double probability) {
  json_t *object = json_object();
  sfit_json_put(&object, "output", output);
  sfit_json_put(&object, "probability", sfit_json_number(probability));
  return object;
}

static json_t *marginals_json(const sfit_dataset *data, size_t example, const double *marginals) {
  const sfit_task task = data->vocabulary->task;
  const size_t items = data->records[example].items;
  const size_t values = sfit_task_values(task, data->vocabulary->labels.count, items);
  if (task == SFIT_TASK_LABEL_SET) {
    return by_label(data, marginals + 1, values);
  }
  json_t *list = json_array();
  for (size_t i = 0; i < items; i++) {
    if (task == SFIT_TASK_SEQUENCE) {
      sfit_json_append(&list, by_label(data, marginals + i * values, 1));
    } else if (task == SFIT_TASK_TREE) {
      sfit_json_append(&list, by_head(marginals + i * values, values));
    } else { // a list, since two candidates of one choice may share a name
      sfit_json_append(&list,
                       with_probability(value_json(data, example, (int32_t)i), marginals[i]));
    }
  }
  return list;
}

json_t *sfit_prediction_json(const sfit_dataset *data, size_t example, const sfit_predicting *how,
                             const sfit_predictions *predictions) {
  const sfit_record *record = &data->records[example];
  const sfit_prediction *prediction = &predictions->examples[example];
  const size_t variables = sfit_dataset_variables(data, example);
  json_t *line =
      with_probability(sfit_output_json(data, example, predictions->outputs + record->first_gold),
                       prediction->probability);
  sfit_json_put(&line, "log_z", sfit_json_number(prediction->log_z));
  sfit_json_put(&line, "entropy", sfit_json_number(prediction->entropy));
  if (predictions->approximate != 0) {
    sfit_json_put(&line, "approximate", json_true());
  }
  if (how->marginals) {
    sfit_json_put(&line, "marginals", marginals_json(data, example, prediction->marginals));
  }
  if (how->top > 0) {
    json_t *top = json_array();
    for (size_t i = 0; i < prediction->top_count; i++) {
      json_t *output = sfit_output_json(data, example, prediction->top + i * variables);
      sfit_json_append(&top, with_probability(output, prediction->top_probabilities[i]));
    }
    sfit_json_put(&line, "top", top);
  }
  if (how->samples > 0) {
    json_t *samples = json_array();
    for (size_t i = 0; i < how->samples; i++) {
      sfit_json_append(&samples,
                       sfit_output_json(data, example, prediction->samples + i * variables));
    }
    sfit_json_put(&line, "samples", samples);
  }
  return line;
}
