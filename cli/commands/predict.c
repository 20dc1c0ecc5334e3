// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/model_input.h"

// A thread's share of one piece of the file: enough to be worth waking it, and still in the cache.
enum { ITEMS_PER_THREAD = 4096, MAX_OUTPUTS = 1000000 };

static sfit_status answer_piece(const sfit_call *call, sfit_input *input, const sfit_data *data,
                                bool json, sfit_error *error) {
  sfit_answers *answers = NULL;
  SFIT_TRY(sfit_model_predict_with(input->model, data, &input->how, &answers, error));
  const sfit_answer *first = sfit_answers_at(answers, 0);
  if (first != NULL && first->approximate != 0) {
    sfit_warn(call->warnings, (sfit_place){0}, "these predictions are approximate");
  }
  const sfit_status status =
      json ? sfit_stream_write_json(input->stream, answers, sfit_output_write, NULL, error)
           : sfit_stream_write(input->stream, answers, sfit_output_write, NULL, error);
  sfit_answers_free(answers);
  return status;
}

static sfit_status predict(const sfit_call *call, sfit_input *input, sfit_error *error) {
  size_t top = 0;
  size_t samples = 0;
  SFIT_TRY(sfit_call_integer(call, "top", 1, MAX_OUTPUTS, &top, error));
  SFIT_TRY(sfit_call_integer(call, "samples", 1, MAX_OUTPUTS, &samples, error));
  const bool json = sfit_call_flag(call, "json") != NULL || top + samples > 0;
  SFIT_TRY(sfit_input_open(call, SFIT_READ_KEEP_TEXT, input, error));
  input->how.top = top;
  input->how.samples = samples;
  input->how.flags =
      json ? SFIT_PREDICT_PROBABILITY | SFIT_PREDICT_ENTROPY | SFIT_PREDICT_SPANS : 0;
  if (sfit_call_flag(call, "marginals") != NULL) {
    input->how.flags |= json ? SFIT_PREDICT_MARGINALS : SFIT_PREDICT_CONFIDENCE;
  }
  if (sfit_call_flag(call, "keep-known") != NULL) {
    input->how.flags |= SFIT_PREDICT_KEEP_KNOWN;
  }
  const size_t items = (size_t)call->threads * ITEMS_PER_THREAD / (1 + (top + samples) / 64) + 1;
  const sfit_data *data = NULL;
  do {
    SFIT_TRY(sfit_stream_read(input->stream, items, &data, error));
    SFIT_TRY(answer_piece(call, input, data, json, error));
  } while (sfit_data_count(data) > 0);
  return SFIT_OK;
}

static sfit_status run(const sfit_call *call, sfit_error *error) {
  sfit_input input = {0};
  const sfit_status status = predict(call, &input, error);
  sfit_input_close(&input);
  return status;
}

static const sfit_flag flags[] = {
    SFIT_WORDS_FLAG,
    {"json", NULL, "print a JSON line per example, with its tokens, spans and probabilities"},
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
