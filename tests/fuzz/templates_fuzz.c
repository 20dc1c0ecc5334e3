// SPDX-License-Identifier: GPL-3.0-or-later
// The input is a template file, which is tried on sequences and on trees.
#include "tests/fuzz/readers.h"

#include <stdio.h>

#define SEEDS SFIT_SOURCE_DIR "/tests/fuzz/seeds/"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char features[64];
  snprintf(features, sizeof features, "templates: %s", fuzz_file(data, size));
  fuzz_read(SEEDS "conll/chunks", "format: conll", features);
  fuzz_read(SEEDS "conllu/trees", "format: conllu, label: head", features);
  return 0;
}
