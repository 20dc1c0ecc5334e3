// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/fuzz/readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *path = fuzz_file(data, size);
  fuzz_guess(path, "format: libsvm");
  fuzz_read(path, "format: libsvm, multilabel: true, unknown: '?'", "");
  return 0;
}
