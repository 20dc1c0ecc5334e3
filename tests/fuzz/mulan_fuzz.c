// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/tables/sheet.h"
#include "tests/fuzz/readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  sfit_value *labels = sfit_value_create(SFIT_VALUE_LIST, NULL, (sfit_place){0});
  sfit_error error;
  sfit_mulan_read(fuzz_file(data, size), labels, &error);
  sfit_value_free(labels);
  return 0;
}
