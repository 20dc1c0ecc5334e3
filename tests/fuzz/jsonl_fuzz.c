// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/fuzz/readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *path = fuzz_file(data, size);
  fuzz_read(path, "format: jsonl, label: tags", "templates: ['U:%shape[0,0]', 'B:%x[-1,0]']");
  fuzz_read(path, "format: jsonl, label: tags, unknown: ''", "columns: x, templates: []");
  return 0;
}
