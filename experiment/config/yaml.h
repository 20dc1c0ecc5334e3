// SPDX-License-Identifier: GPL-3.0-or-later
// YAML text to a tree of values with their places, and back. A null is a scalar with null `text`.
#ifndef SFIT_EXPERIMENT_CONFIG_YAML_H
#define SFIT_EXPERIMENT_CONFIG_YAML_H

#include "core/base/buffer.h"
#include "core/base/value.h"

enum {
  SFIT_YAML_MAX_BYTES = 8 << 20,
  SFIT_YAML_MAX_DEPTH = 32,
  SFIT_YAML_MAX_KEYS = 1000,           // of one map
  SFIT_YAML_MAX_TREE_BYTES = 128 << 20 // with every alias expanded
};

// An empty text is a null. Without `lines`, places and messages have `file` alone.
sfit_status sfit_yaml_parse(const char *text, size_t length, const char *file, bool lines,
                            sfit_value **value, sfit_error *error);

static inline bool sfit_yaml_is_null(const sfit_value *value) {
  return value->kind == SFIT_VALUE_SCALAR && value->text == NULL;
}

// Whether this text, unquoted, means null.
bool sfit_yaml_spells_null(const char *text);

// Appends a document with a line per key.
sfit_status sfit_yaml_print(const sfit_value *value, sfit_buffer *text, sfit_error *error);
// Appends a value on one line and without quotes, for people.
void sfit_yaml_describe(const sfit_value *value, sfit_buffer *text);

// The order of a map's keys does not matter. Either may be null.
bool sfit_yaml_equal(const sfit_value *a, const sfit_value *b);

#endif
