// SPDX-License-Identifier: GPL-3.0-or-later
// Loads the input as a model with its checksum mended, so that the checks behind the checksum are
// reached. A model that loads must then be usable: it names its weights, and reads and labels data.
#include "core/base/memory.h"
#include "core/data/select.h"
#include "formats/reader.h"
#include "model/model_file.h"
#include "model/predict/evaluate.h"
#include "model/weights.h"

#include <xxhash.h>

#define STORED SFIT_SOURCE_DIR "/tests/stored/"

// The seeds are the models of these folders.
static const char *const files[] = {STORED "chain/train.txt",     STORED "choice/train.csv",
                                    STORED "label_set/train.csv", STORED "powerset/train.csv",
                                    STORED "segments/train.txt",  STORED "tree/train.conllu"};

static void evaluate_file(const sfit_model *model, const char *path) {
  const sfit_reading reading = {
      .schema = model->schema, .path = path, .gold_optional = true, .keep_text = true};
  const sfit_evaluating how = {.detailed = true, .threads = 1};
  sfit_dataset data = {.vocabulary = &model->vocabulary};
  sfit_evaluation evaluation = {0};
  sfit_buffer text = {0};
  sfit_reader *reader = NULL;
  sfit_error error;
  if (sfit_reader_open(&reading, &reader, &error) != SFIT_OK) {
    return;
  }
  if (sfit_reader_read(reader, SIZE_MAX, &data, &error) == SFIT_OK &&
      sfit_dataset_standardize(&data, &error) == SFIT_OK &&
      sfit_evaluate(model, &data, &how, &evaluation, &error) == SFIT_OK) {
    sfit_reader_write(reader, &data, NULL, evaluation.outputs, NULL, &text);
  }
  sfit_buffer_free(&text);
  sfit_evaluation_free(&evaluation);
  sfit_dataset_free(&data);
  sfit_reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  sfit_buffer bytes = {0};
  sfit_buffer_add(&bytes, data, size < sizeof(uint64_t) ? size : size - sizeof(uint64_t));
  sfit_buffer_add_u64(&bytes, XXH3_64bits(bytes.bytes, bytes.length));
  sfit_model *model = NULL;
  sfit_error error;
  if (sfit_model_parse(&bytes, "model", NULL, &model, &error) == SFIT_OK) {
    sfit_weights_print(model, NULL, &bytes, &error);
    for (size_t i = 0; model->schema != NULL && i < SFIT_COUNT_OF(files); i++) {
      evaluate_file(model, files[i]);
    }
  }
  sfit_model_free(model);
  sfit_buffer_free(&bytes);
  return 0;
}
