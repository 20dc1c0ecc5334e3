// SPDX-License-Identifier: GPL-3.0-or-later
// Imports the input as a model of CRFsuite's, with the size in its header mended. One that imports
// must give a file that sfit reads back.
#include "model/import.h"
#include "model/model_file.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  sfit_buffer bytes = {0};
  sfit_buffer_add(&bytes, data, size);
  for (size_t i = 0; !bytes.failed && size >= 8 && i < 4; i++) {
    bytes.bytes[4 + i] = (char)(size >> (8 * i));
  }
  sfit_model *model = NULL;
  sfit_model *again = NULL;
  sfit_error error;
  if (sfit_model_import(&bytes, "model", &model, &error) == SFIT_OK) {
    sfit_buffer_clear(&bytes);
    if (sfit_model_append(model, &bytes, &error) != SFIT_OK ||
        sfit_model_parse(&bytes, "model", NULL, &again, &error) != SFIT_OK ||
        sfit_model_prepare(again, &error) != SFIT_OK) {
      abort();
    }
  }
  sfit_model_free(again);
  sfit_model_free(model);
  sfit_buffer_free(&bytes);
  return 0;
}
