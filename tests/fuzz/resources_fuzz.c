// SPDX-License-Identifier: GPL-3.0-or-later
// The input is tried as a file of vectors, as a map and as a lexicon.
#include "tests/fuzz/readers.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char *const keys[] = {"vectors", "maps", "lexicons"};
  const char *path = fuzz_file(data, size);
  for (size_t k = 0; k < sizeof keys / sizeof *keys; k++) {
    char features[96];
    snprintf(features, sizeof features, "%s: {a: %s}", keys[k], path);
    fuzz_read(SFIT_SOURCE_DIR "/tests/fuzz/seeds/conll/chunks", "format: conll", features);
  }
  return 0;
}
