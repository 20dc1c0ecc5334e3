// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/model_input.h"

#include <string.h>

sfit_status sfit_call_model(const sfit_call *call, const char *path, sfit_model **model,
                            sfit_error *error) {
  const sfit_value *plugins = sfit_value_get(call->flags, "plugin");
  sfit_experiment *experiment = NULL;
  sfit_status status = sfit_experiment_create(NULL, &experiment, error);
  for (size_t i = 0; status == SFIT_OK && plugins != NULL && i < plugins->count; i++) {
    status = sfit_experiment_load_plugin(experiment, plugins->items[i]->text, error);
  }
  status = status == SFIT_OK ? sfit_model_load(experiment, path, model, error) : status;
  sfit_experiment_free(experiment);
  return status;
}

sfit_read_options sfit_call_reading(const sfit_call *call, const char *path, unsigned flags) {
  const sfit_warnings warnings = call->warnings != NULL ? *call->warnings : (sfit_warnings){0};
  return (sfit_read_options){.size = sizeof(sfit_read_options),
                             .path = path,
                             .encoding = sfit_call_flag(call, "encoding"),
                             .unknown = sfit_call_flag(call, "unknown"),
                             .flags = flags,
                             .warning = warnings.say,
                             .context = warnings.context,
                             .input = sfit_call_flag(call, "input"),
                             .threads = call->threads};
}

static sfit_status read_decoding(const sfit_call *call, sfit_input *input, sfit_error *error) {
  const char *decode = sfit_call_flag(call, "decode");
  if (decode != NULL && strcmp(decode, "joint") != 0 && strcmp(decode, "marginal") != 0) {
    return SFIT_FAIL(error, SFIT_INVALID, "--decode: '%.80s' is not known; use joint or marginal",
                     decode);
  }
  if (decode != NULL) {
    input->how.decode = strcmp(decode, "joint") == 0 ? SFIT_DECODE_JOINT : SFIT_DECODE_MARGINAL;
  }
  size_t seed = 0;
  SFIT_TRY(sfit_call_integer(call, "seed", 0, SIZE_MAX, &seed, error));
  input->seed = seed;
  input->how.seed = sfit_call_flag(call, "seed") != NULL ? &input->seed : NULL;
  return SFIT_OK;
}

sfit_status sfit_input_open(const sfit_call *call, unsigned flags, sfit_input *input,
                            sfit_error *error) {
  const sfit_read_options reading = sfit_call_reading(call, call->operands[1], flags);
  input->how = (sfit_predict_options){.size = sizeof input->how,
                                      .threads = call->threads,
                                      .warning = reading.warning,
                                      .context = reading.context};
  SFIT_TRY(read_decoding(call, input, error));
  SFIT_TRY(sfit_call_model(call, call->operands[0], &input->model, error));
  const sfit_status status = sfit_stream_open(input->model, &reading, &input->stream, error);
  if (status != SFIT_OK) {
    sfit_input_close(input);
  }
  return status;
}

void sfit_input_close(sfit_input *input) {
  sfit_stream_free(input->stream);
  sfit_model_free(input->model);
  *input = (sfit_input){0};
}

sfit_status sfit_call_print_json(const sfit_call *call, char *json,
                                 void (*print_tables)(const char *json, sfit_buffer *text),
                                 sfit_error *error) {
  sfit_buffer text = {0};
  if (sfit_call_flag(call, "json") != NULL) {
    sfit_buffer_add_text(&text, json);
  } else {
    print_tables(json, &text);
  }
  sfit_free(json);
  return sfit_output_finish(&text, SFIT_OK, error);
}
