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

static json_t *spans_json(const sfit_answer *answer) {
  json_t *list = json_array();
  for (size_t s = 0; s < answer->span_count; s++) {
    const sfit_tagged_span *span = &answer->spans[s];
    json_t *object = json_object();
    sfit_json_put(&object, "start", json_integer((json_int_t)span->start));
    sfit_json_put(&object, "end", json_integer((json_int_t)span->end));
    sfit_json_put(&object, "type", sfit_json_text(span->type));
    sfit_json_put(&object, "probability", sfit_json_number(span->probability));
    sfit_json_append(&list, object);
  }
  return list;
}

json_t *sfit_answer_json(const sfit_dataset *data, size_t example, const sfit_answer *answer) {
  json_t *line =
      with_probability(sfit_output_json(data, example, answer->output), answer->probability);
  sfit_json_put(&line, "log_z", sfit_json_number(answer->log_z));
  sfit_json_put(&line, "entropy", sfit_json_number(answer->entropy));
  if (answer->approximate != 0) {
    sfit_json_put(&line, "approximate", json_true());
  }
  if (answer->spans != NULL) {
    sfit_json_put(&line, "spans", spans_json(answer));
  }
  if (answer->marginals != NULL) {
    const sfit_output output = {data, example, answer->output};
    sfit_json_put(&line, "marginals",
                  data->vocabulary->task->marginals_json(output, answer->marginals));
  }
  if (answer->top != NULL) {
    json_t *top = json_array();
    for (size_t i = 0; i < answer->top_count; i++) {
      json_t *output = sfit_output_json(data, example, answer->top + i * answer->variables);
      sfit_json_append(&top, with_probability(output, answer->top_probabilities[i]));
    }
    sfit_json_put(&line, "top", top);
  }
  if (answer->samples != NULL) {
    json_t *samples = json_array();
    for (size_t i = 0; i < answer->sample_count; i++) {
      sfit_json_append(&samples,
                       sfit_output_json(data, example, answer->samples + i * answer->variables));
    }
    sfit_json_put(&line, "samples", samples);
  }
  return line;
}
