// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/items/jsonl_line.h"

#include "core/base/number.h"

#include <errno.h>

sfit_status sfit_jsonl_parse(sfit_span line, sfit_place place, json_t **record, sfit_error *error) {
  json_error_t fault;
  errno = 0; // jansson reports some failed allocations as bad syntax, and others not at all
  *record = json_loadb(line.text, line.length, JSON_REJECT_DUPLICATES, &fault);
  const bool failed = errno == ENOMEM;
  if (json_is_object(*record) && !failed) {
    return SFIT_OK;
  }
  const char *cause = *record != NULL ? "it is a list" : fault.text;
  place.column = *record == NULL && fault.column > 0 ? (size_t)fault.column : 0;
  json_decref(*record);
  *record = NULL;
  return failed ? SFIT_OUT_OF_MEMORY(error)
                : SFIT_REFUSE(error, place,
                              "this line is no JSON object (%s); write one whole object on each "
                              "line, as `jq -c` does",
                              cause);
}

bool sfit_jsonl_looks_like_object(sfit_span line) {
  line = sfit_span_trim(line);
  return line.length > 2 && memcmp(line.text, "{\"", 2) == 0 && line.text[line.length - 1] == '}';
}

bool sfit_jsonl_is_column(const json_t *value) {
  for (size_t i = 0; i < json_array_size(value); i++) {
    if (json_is_array(json_array_get(value, i)) || json_is_object(json_array_get(value, i))) {
      return false;
    }
  }
  return json_is_array(value);
}

sfit_span sfit_jsonl_cell(const json_t *value, sfit_buffer *room) {
  if (json_is_string(value)) {
    const sfit_span text = {json_string_value(value), json_string_length(value)};
    for (size_t i = 0; i < text.length; i++) {
      if ((unsigned char)text.text[i] >= 0x80) {
        return sfit_span_compose(text, room);
      }
    }
    return text;
  }
  if (!json_is_number(value)) {
    return sfit_span_of(json_is_boolean(value) ? (json_is_true(value) ? "true" : "false") : "");
  }
  sfit_buffer_clear(room);
  if (json_is_integer(value)) {
    sfit_buffer_print(room, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
  } else {
    sfit_buffer_add_text(room, sfit_number_format(json_real_value(value)).text);
  }
  return (sfit_span){sfit_buffer_text(room), room->length};
}
