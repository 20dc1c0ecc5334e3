// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/model_input.h"

#include "core/base/memory.h"
#include "core/data/select.h"
#include "model/model_file.h"

#include <string.h>

static sfit_status choose_decoding(const sfit_call *call, sfit_input *input, sfit_error *error) {
  const sfit_value *config = input->model->history;
  const char *decode = sfit_call_flag(call, "decode");
  decode = decode != NULL ? decode : sfit_value_text(config, "decode", "joint");
  if (strcmp(decode, "joint") != 0 && strcmp(decode, "marginal") != 0) {
    return SFIT_FAIL(error, SFIT_INVALID, "--decode: '%.80s' is not known; use joint or marginal",
                     decode);
  }
  input->decode = strcmp(decode, "joint") == 0 ? SFIT_DECODE_JOINT : SFIT_DECODE_MARGINAL;
  const double stored = sfit_value_number(config, "seed", 0);
  size_t seed = stored >= 0 && stored < 0x1p64 ? (size_t)stored : 0;
  SFIT_TRY(sfit_call_integer(call, "seed", 0, SIZE_MAX, &seed, error));
  input->seed = seed;
  return SFIT_OK;
}

// These flags stand for the `data` keys of the same names.
static sfit_status change_schema(const sfit_call *call, sfit_input *input, sfit_error *error) {
  static const char *const keys[] = {"unknown", "encoding"};
  if (sfit_call_flag(call, keys[0]) == NULL && sfit_call_flag(call, keys[1]) == NULL) {
    return SFIT_OK;
  }
  sfit_value *settings = sfit_value_copy(sfit_schema_settings(input->model->schema));
  sfit_value *data = sfit_value_get(settings, "data");
  sfit_status status = data != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
  for (size_t k = 0; status == SFIT_OK && k < SFIT_COUNT_OF(keys); k++) {
    const char *text = sfit_call_flag(call, keys[k]);
    status = text != NULL ? sfit_value_put_text(data, keys[k], text, error) : SFIT_OK;
  }
  if (status == SFIT_OK) {
    status = sfit_schema_restore(settings, &input->schema, error);
  }
  sfit_value_free(settings);
  return status;
}

sfit_status sfit_input_open(const sfit_call *call, const char *model_path, sfit_reading reading,
                            sfit_input *input, sfit_error *error) {
  SFIT_TRY(sfit_model_read(model_path, call->catalog, &input->model, error));
  if (input->model->schema == NULL) {
    return SFIT_REFUSE(error, (sfit_place){.file = model_path},
                       "the model was fitted on data in memory, and so reads no file; use it "
                       "through the C library");
  }
  SFIT_TRY(choose_decoding(call, input, error));
  SFIT_TRY(change_schema(call, input, error));
  reading.schema = input->schema != NULL ? input->schema : input->model->schema;
  reading.warnings = call->warnings;
  input->data.vocabulary = &input->model->vocabulary;
  return sfit_reader_open(&reading, &input->reader, error);
}

sfit_status sfit_input_read(sfit_input *input, size_t items, sfit_error *error) {
  SFIT_TRY(sfit_reader_read(input->reader, items, &input->data, error));
  return sfit_dataset_standardize(&input->data, error);
}

void sfit_input_close(sfit_input *input) {
  sfit_dataset_free(&input->data);
  if (input->reader != NULL) {
    sfit_reader_close(input->reader);
  }
  sfit_schema_free(input->schema);
  sfit_model_free(input->model);
  *input = (sfit_input){0};
}
