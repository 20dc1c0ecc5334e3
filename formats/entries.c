// SPDX-License-Identifier: GPL-3.0-or-later
// Small steps on settings that every format takes.
#include "formats/format.h"

#include <stdio.h>

size_t sfit_entry_count(const sfit_value *value) {
  if (value == NULL) {
    return 0;
  }
  return value->kind == SFIT_VALUE_LIST ? value->count : 1;
}

const sfit_value *sfit_entry_at(const sfit_value *value, size_t index) {
  return value->kind == SFIT_VALUE_LIST ? value->items[index] : value;
}

sfit_status sfit_entry_open(sfit_value *map, const char *key, sfit_value_kind kind,
                            sfit_value **opened, sfit_error *error) {
  *opened = sfit_value_create(kind, NULL, (sfit_place){0});
  return sfit_value_put(map, key, *opened, error);
}

sfit_status sfit_entry_append(sfit_value *list, const char *text, sfit_error *error) {
  return sfit_value_append(list, sfit_value_create(SFIT_VALUE_SCALAR, text, (sfit_place){0}),
                           error);
}

sfit_status sfit_entry_default(sfit_value *map, const char *key, const char *text,
                               sfit_error *error) {
  return sfit_value_get(map, key) == NULL ? sfit_value_put_text(map, key, text, error) : SFIT_OK;
}

sfit_status sfit_entry_default_index(sfit_value *map, const char *key, size_t index,
                                     sfit_error *error) {
  char text[24];
  snprintf(text, sizeof text, "%zu", index);
  return sfit_entry_default(map, key, text, error);
}

bool sfit_entry_index(const sfit_value *map, const char *key, size_t bound, size_t *index) {
  return sfit_span_index(sfit_span_of(sfit_value_text(map, key, "")), index) && *index < bound;
}
