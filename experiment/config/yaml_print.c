// SPDX-License-Identifier: GPL-3.0-or-later
#include "experiment/config/yaml.h"

#include <errno.h>
#include <string.h>
#include <yaml.h>

static int write_bytes(void *text, unsigned char *bytes, size_t length) {
  sfit_buffer_add(text, bytes, length);
  return 1;
}

static bool emit_scalar(yaml_emitter_t *emitter, const char *text) {
  const bool quoted = text != NULL && sfit_yaml_spells_null(text);
  yaml_event_t event;
  return yaml_scalar_event_initialize(
             &event, NULL, NULL, (yaml_char_t *)(text != NULL ? text : "null"), -1, 1, 1,
             quoted ? YAML_SINGLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE) &&
         yaml_emitter_emit(emitter, &event);
}

// A list goes on one line, with all that it holds.
// NOLINTNEXTLINE(misc-no-recursion): bounded depth
static bool emit(yaml_emitter_t *emitter, const sfit_value *value) {
  if (value->kind == SFIT_VALUE_SCALAR) {
    return emit_scalar(emitter, value->text);
  }
  const bool map = value->kind == SFIT_VALUE_MAP;
  yaml_event_t event;
  bool whole =
      (map ? yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, YAML_ANY_MAPPING_STYLE)
           : yaml_sequence_start_event_initialize(&event, NULL, NULL, 1,
                                                  YAML_FLOW_SEQUENCE_STYLE)) &&
      yaml_emitter_emit(emitter, &event);
  for (size_t i = 0; whole && i < value->count; i++) {
    whole = (!map || emit_scalar(emitter, value->items[i]->key)) && emit(emitter, value->items[i]);
  }
  return whole &&
         (map ? yaml_mapping_end_event_initialize(&event)
              : yaml_sequence_end_event_initialize(&event)) &&
         yaml_emitter_emit(emitter, &event);
}

sfit_status sfit_yaml_print(const sfit_value *value, sfit_buffer *text, sfit_error *error) {
  yaml_emitter_t emitter;
  if (!yaml_emitter_initialize(&emitter)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  yaml_emitter_set_output(&emitter, write_bytes, text);
  yaml_emitter_set_unicode(&emitter, 1);
  yaml_emitter_set_width(&emitter, 100);
  yaml_event_t event;
  errno = 0; // making an event fails alike for bad text and for lack of memory
  const bool whole = yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING) &&
                     yaml_emitter_emit(&emitter, &event) &&
                     yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1) &&
                     yaml_emitter_emit(&emitter, &event) && emit(&emitter, value) &&
                     yaml_document_end_event_initialize(&event, 1) &&
                     yaml_emitter_emit(&emitter, &event) && yaml_emitter_flush(&emitter);
  const bool starved = !whole && errno == ENOMEM;
  yaml_emitter_delete(&emitter);
  if (!whole && !starved) {
    return SFIT_REFUSE(error, (sfit_place){.file = value->place.file},
                       "a path or name in this experiment is not UTF-8; rename it");
  }
  return starved ? SFIT_OUT_OF_MEMORY(error) : sfit_buffer_status(text, error);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded depth
void sfit_yaml_describe(const sfit_value *value, sfit_buffer *text) {
  if (value->kind == SFIT_VALUE_SCALAR) {
    sfit_buffer_add_text(text, value->text != NULL ? value->text : "null");
    return;
  }
  const bool map = value->kind == SFIT_VALUE_MAP;
  sfit_buffer_add_text(text, map ? "{" : "[");
  for (size_t i = 0; i < value->count; i++) {
    sfit_buffer_print(text, "%s%s%s", i > 0 ? ", " : "", map ? value->items[i]->key : "",
                      map ? ": " : "");
    sfit_yaml_describe(value->items[i], text);
  }
  sfit_buffer_add_text(text, map ? "}" : "]");
}

// NOLINTNEXTLINE(misc-no-recursion): bounded depth
bool sfit_yaml_equal(const sfit_value *a, const sfit_value *b) {
  if (a == NULL || b == NULL) {
    return a == b;
  }
  if (a->kind != b->kind || a->count != b->count) {
    return false;
  }
  if (a->kind == SFIT_VALUE_SCALAR) {
    return a->text != NULL && b->text != NULL ? strcmp(a->text, b->text) == 0 : a->text == b->text;
  }
  for (size_t i = 0; i < a->count; i++) {
    const sfit_value *item = a->items[i];
    if (!sfit_yaml_equal(item,
                         a->kind == SFIT_VALUE_MAP ? sfit_value_get(b, item->key) : b->items[i])) {
      return false;
    }
  }
  return true;
}
