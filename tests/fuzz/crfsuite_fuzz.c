// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/fuzz/readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *path = fuzz_file(data, size);
  fuzz_read(path, "format: crfsuite", "");
  fuzz_read(path, "format: crfsuite, unknown: '', encoding: windows-1252", "bias: true");
  return 0;
}
