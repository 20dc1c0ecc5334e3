// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/loss/parts.h"

#include "core/base/memory.h"

typedef struct writer {
  sfit_parts parts;
  const size_t *strides;
  sfit_part_list *list;
  bool too_large;
  bool failed;
} writer;

static void write_part(sfit_parts *parts, size_t table, size_t row, size_t column) {
  writer *self = (writer *)parts;
  sfit_part_list *list = self->list;
  const size_t cell = row * self->strides[table] + column;
  self->too_large |= cell > UINT32_MAX;
  self->failed |= !SFIT_RESERVE(list->parts, list->capacity, list->count + 1);
  if (!self->failed) {
    list->parts[list->count++] = (sfit_part){(uint32_t)table, (uint32_t)cell};
  }
}

sfit_status sfit_part_list_add(sfit_part_list *list, const sfit_oracle *oracle,
                               sfit_workspace *work, const sfit_example *example,
                               const int32_t *output) {
  writer self = {{sizeof(sfit_parts), write_part}, oracle->strides, list, false, false};
  SFIT_TRY(sfit_oracle_parts(oracle, work, example, output, &self.parts));
  if (self.too_large) {
    return SFIT_FAIL(&work->error, SFIT_INVALID,
                     "this example has over 4 billion part scores, which is the limit; split it, "
                     "or use fewer labels");
  }
  return self.failed ? SFIT_OUT_OF_MEMORY(&work->error) : SFIT_OK;
}
