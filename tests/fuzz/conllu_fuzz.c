// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/fuzz/readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *path = fuzz_file(data, size);
  fuzz_read(path, "format: conllu", "");
  fuzz_read(path, "format: conllu, label: head, unknown: _",
            "templates: ['A:%head.x[0,1]>%between[3]/%distance[]']");
  return 0;
}
