// SPDX-License-Identifier: GPL-3.0-or-later
#include "structures/walk.h"

#include "core/base/error.h"

#include <math.h>
#include <string.h>

double sfit_walk_log_count(const void *self, const sfit_example *example) {
  (void)self;
  return (double)example->variables * log((double)example->values);
}

// Counts up like an odometer whose fastest wheel is the first variable.
sfit_status sfit_walk_outputs(const void *self, sfit_context *context, const sfit_example *example,
                              sfit_visitor *visitor) {
  (void)self;
  int32_t *output = context->take(context, example->variables, sizeof(int32_t));
  if (output == NULL) {
    return SFIT_NO_MEMORY;
  }
  memset(output, 0, example->variables * sizeof(int32_t));
  for (size_t v = 0; example->values > 0;) {
    SFIT_TRY(visitor->visit(visitor, output));
    for (v = 0; v < example->variables && (size_t)++output[v] == example->values; v++) {
      output[v] = 0;
    }
    if (v == example->variables) {
      break;
    }
  }
  return SFIT_OK;
}
