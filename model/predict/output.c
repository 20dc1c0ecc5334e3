// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/predict/output.h"

#include "core/base/json.h"

json_t *sfit_output_json(const sfit_dataset *data, size_t example, const int32_t *output) {
  return data->vocabulary->task->output_json((sfit_output){data, example, output});
}

static json_t *with_probability(json_t *output, double probability) {
  json_t *object = json_object();
  sfit_json_put(&object, "output", output);
  sfit_json_put(&object, "probability", sfit_json_number(probability));
  return object;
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
    const sfit_output output = {data, example, predictions->outputs + record->first_gold};
    sfit_json_put(&line, "marginals",
                  data->vocabulary->task->marginals_json(output, prediction->marginals));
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
