// SPDX-License-Identifier: GPL-3.0-or-later
// The guesses of `sfit new` at a file of any format, and the reading that they lead to.
#include "tests/fuzz/readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  fuzz_guess(fuzz_file(data, size), "");
  return 0;
}
