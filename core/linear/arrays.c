// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/linear/arrays.h"

#include <string.h>

double **sfit_example_arrays(const sfit_oracle *oracle, sfit_workspace *work, size_t items,
                             double *const *constants) {
  sfit_context *context = &work->context;
  double **arrays = context->take(context, oracle->table_count, sizeof *arrays);
  for (size_t t = 0; arrays != NULL && t < oracle->table_count; t++) {
    const sfit_source source = oracle->tables[t].source;
    if (source == SFIT_SOURCE_CONSTANT && constants != NULL) {
      arrays[t] = constants[t];
      continue;
    }
    const size_t rows = sfit_source_rows(source, items);
    const size_t row_bytes = oracle->strides[t] * sizeof(double);
    arrays[t] = context->take(context, rows, row_bytes);
    if (arrays[t] == NULL) {
      return NULL;
    }
    memset(arrays[t], 0, rows * row_bytes);
  }
  return arrays;
}
