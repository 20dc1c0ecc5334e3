// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/model_input.h"
#include "core/base/memory.h"
#include "model/predict/json.h"
#include "model/predict/output.h"

#include <string.h>

// A thread's share of one piece of the file: enough to be worth waking it, and still in the cache.
enum { ITEMS_PER_THREAD = 4096, FLUSH_BYTES = 1 << 16, MAX_OUTPUTS = 1000000 };

typedef struct session {
  const sfit_call *call;
  sfit_input input;
  sfit_predictor predictor;
  sfit_predicting how;
  sfit_predictions predictions;
  sfit_buffer text;
} session;

static sfit_status print_json(session *s, sfit_error *error) {
  for (size_t e = 0; e < s->input.data.count; e++) {
    json_t *line = sfit_prediction_json(&s->input.data, e, &s->how, &s->predictions);
    sfit_json_print(line, JSON_COMPACT, &s->text);
    json_decref(line);
    if (s->text.length >= FLUSH_BYTES) {
      SFIT_TRY(sfit_output_flush(&s->text, error));
    }
  }
  return SFIT_OK;
}

static sfit_status print_layout(session *s, sfit_error *error) {
  const sfit_dataset *data = &s->input.data;
  double *by_candidate = s->how.marginals ? sfit_allocate(data->item_count, sizeof(double)) : NULL;
  if (s->how.marginals && by_candidate == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t e = 0; by_candidate != NULL && e < data->count; e++) {
    for (size_t i = 0; i < data->records[e].items; i++) {
      by_candidate[data->records[e].first_item + i] =
          data->vocabulary->task->item_probability(s->predictions.examples[e].marginals, i);
    }
  }
  sfit_reader_write(s->input.reader, data, NULL, s->predictions.outputs,
                    by_candidate != NULL ? by_candidate : s->predictions.confidence, &s->text);
  free(by_candidate);
  return SFIT_OK;
}

// JSON is asked for by `probability`, which nothing else needs.
static void settle_wishes(session *s) {
  const bool marginals = sfit_call_flag(s->call, "marginals") != NULL;
  sfit_predicting *how = &s->how;
  how->decode = s->input.decode;
  how->seed = s->input.seed;
  how->keep_known = sfit_call_flag(s->call, "keep-known") != NULL;
  how->probability = sfit_call_flag(s->call, "json") != NULL || how->top > 0 || how->samples > 0;
  how->marginals =
      marginals && (how->probability || s->input.model->vocabulary.task->item_probability != NULL);
  how->confidence = marginals && !how->marginals;
}

static sfit_status predict(session *s, sfit_error *error) {
  const sfit_call *call = s->call;
  SFIT_TRY(sfit_call_integer(call, "top", 1, MAX_OUTPUTS, &s->how.top, error));
  SFIT_TRY(sfit_call_integer(call, "samples", 1, MAX_OUTPUTS, &s->how.samples, error));
  sfit_reading reading = {.path = call->operands[1], .gold_optional = true};
  reading.keep_text = sfit_call_flag(call, "json") == NULL && s->how.top + s->how.samples == 0;
  SFIT_TRY(sfit_input_open(call, call->operands[0], reading, &s->input, error));
  SFIT_TRY(sfit_predictor_init(&s->predictor, s->input.model, error));
  settle_wishes(s);
  const size_t items =
      (size_t)call->threads * ITEMS_PER_THREAD / (1 + (s->how.top + s->how.samples) / 64) + 1;
  for (bool first = true;; first = false) {
    SFIT_TRY(sfit_input_read(&s->input, items, error));
    sfit_predictions_free(&s->predictions);
    SFIT_TRY(sfit_predict(&s->predictor, &s->input.data, &s->how, &s->predictions, error));
    if (first && s->predictions.approximate != 0) {
      sfit_warn(call->warnings, (sfit_place){0}, "these predictions are approximate");
    }
    SFIT_TRY(s->how.probability ? print_json(s, error) : print_layout(s, error));
    SFIT_TRY(sfit_output_flush(&s->text, error));
    if (s->input.data.count == 0) {
      return SFIT_OK;
    }
  }
}

static sfit_status run(const sfit_call *call, sfit_error *error) {
  session s = {.call = call, .how = {.threads = call->threads}};
  const sfit_status status = predict(&s, error);
  sfit_buffer_free(&s.text);
  sfit_predictions_free(&s.predictions);
  sfit_predictor_free(&s.predictor);
  sfit_input_close(&s.input);
  return status;
}

static const sfit_flag flags[] = {
    {"json", NULL, "print a JSON line per example, with its probability and entropy"},
    {"marginals", NULL, "add each prediction's probability; with --json, every value's"},
    {"top", "K", "add the K best outputs (implies --json)"},
    {"samples", "N", "add N random outputs (implies --json)"},
    {"keep-known", NULL, "keep the labels that FILE has, and predict the rest"},
    SFIT_INPUT_FLAGS,
    {0},
};

const sfit_command sfit_command_predict = {
    .name = "predict",
    .operands = "MODEL FILE",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "label new data; a FILE of - is standard input",
    .example = "sfit predict runs/chain/model.sfit new.txt --top 3",
    .flags = flags,
    .run = run,
};
