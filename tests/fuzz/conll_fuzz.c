// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/fuzz/readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *path = fuzz_file(data, size);
  fuzz_read(path, "format: conll, unknown: '?'",
            "templates: ['U:%shape[0,0]/%suffix[1,0,2]', 'B:%lower[-1,0]']");
  fuzz_read(path, "format: conll, label: 0, weight: 2, cluster: 3, fold: 3",
            "templates: ['U:%x[0,1]']");
  fuzz_read(path, "format: conll, encoding: UTF-16", "templates: ['U:%prefix[0,0,1]']");
  fuzz_read(path, "format: conll, delimiter: tab, comment: '#', header: true",
            "columns: 0, templates: ['U:%x[0,1]']");
  return 0;
}
