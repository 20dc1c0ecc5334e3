// SPDX-License-Identifier: GPL-3.0-or-later
// The input is an expression.
#include "core/base/expression.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = strndup((const char *)data, size);
  sfit_expression expression;
  sfit_error error;
  if (text != NULL &&
      sfit_expression_create(text, (sfit_place){0}, &expression, &error) == SFIT_OK) {
    for (size_t i = 0; i < expression.count; i++) {
      expression.values[i] = (double)(data[i % size] % 3);
    }
    sfit_expression_evaluate(&expression);
    sfit_expression_free(&expression);
  }
  free(text);
  return 0;
}
