// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/fuzz/readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *path = fuzz_file(data, size);
  fuzz_guess(path, "format: csv");
  fuzz_read(path, "format: csv, label: y, group: g, weight: w, cluster: g", "categorical: c");
  fuzz_read(path, "format: csv, label_set: [a, b], decimal: ',', unknown: ''", "");
  fuzz_read(path, "format: csv, chosen: y, group: g, candidate: c, available: a",
            "per_candidate: [w, {column: x, only: p}], categorical: x");
  fuzz_read(path, "format: csv, header: false, label: 0", "columns: [1..2]");
  fuzz_read(path, "format: csv, label: y, group: g, grouping: first_row, cluster: g, quote: none",
            "tokens: c, missing: drop");
  fuzz_read(path, "format: csv, label_set: y, label_separator: ',', row_names: true, totals: skip",
            "text: c, columns: x, missing: indicator");
  fuzz_read(path, "format: csv, chosen: y, varying: x, available: a, where: 'c != \"p\"'",
            "derived: {z: x / w}, per_candidate: w, missing: drop");
  return 0;
}
