// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/json.h"

#include "core/base/grid.h"

#include <math.h>

json_t *sfit_json_number(double number) {
  return isfinite(number) ? json_real(number) : json_null();
}

json_t *sfit_json_count(double count) {
  const bool whole = fabs(count) < 0x1p53 && count == floor(count);
  return whole ? json_integer((json_int_t)count) : sfit_json_number(count);
}

json_t *sfit_json_text(const char *text) {
  json_t *string = json_string(text);
  if (string == NULL) {
    sfit_buffer visible = {0};
    sfit_visible_add(&visible, text);
    string = visible.failed ? NULL : json_string(sfit_buffer_text(&visible));
    sfit_buffer_free(&visible);
  }
  return string;
}

void sfit_json_put(json_t **object, const char *key, json_t *item) {
  json_t *name = sfit_json_text(key);
  if (json_object_set_new(*object, json_string_value(name), item) != 0) {
    json_decref(*object);
    *object = NULL;
  }
  json_decref(name);
}

void sfit_json_append(json_t **array, json_t *item) {
  if (json_array_append_new(*array, item) != 0) {
    json_decref(*array);
    *array = NULL;
  }
}

static int add_bytes(const char *bytes, size_t length, void *text) {
  sfit_buffer_add(text, bytes, length);
  return 0;
}

void sfit_json_print(const json_t *value, size_t flags, sfit_buffer *text) {
  if (value == NULL || json_dump_callback(value, add_bytes, text, flags) != 0) {
    text->failed = true;
  }
  sfit_buffer_add_text(text, "\n");
}
