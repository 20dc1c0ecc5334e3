// SPDX-License-Identifier: GPL-3.0-or-later
// Holds a caller's arrays to the rules that readers enforce on files.
#include "api/handles.h"

#include "core/base/json.h"
#include "core/base/memory.h"

#include <string.h>
#include <utf8proc.h>

// Values are int32_t, and a tree's go up to its number of items.
enum { MOST_VALUES = INT32_MAX - 1 };

sfit_status sfit_check_name(const char *name, const char *what, sfit_error *error) {
  if (name == NULL || name[0] == '\0') {
    return SFIT_FAIL(error, SFIT_INVALID, "%s is null or empty; give it a name", what);
  }
  const uint8_t *rest = (const uint8_t *)name;
  while (*rest != 0 && *rest < 0x80) {
    rest++;
  }
  // With no room for the result, this only validates and counts.
  if (*rest != 0 && utf8proc_decompose(rest, 0, NULL, 0, UTF8PROC_NULLTERM) < 0) {
    return SFIT_FAIL(error, SFIT_INVALID, "%s, '%s', is not UTF-8; convert it", what, name);
  }
  return SFIT_OK;
}

static sfit_status add_labels(const char *const *labels, size_t count, sfit_names *names,
                              sfit_error *error) {
  for (size_t label = 0; label < count; label++) {
    SFIT_TRY(sfit_check_name(labels[label], "a label", error));
    const uint32_t id = sfit_names_add(names, labels[label], strlen(labels[label]));
    if (id == SFIT_NO_ID) {
      return SFIT_OUT_OF_MEMORY(error);
    }
    if (id != label) {
      return SFIT_FAIL(error, SFIT_INVALID, "the label '%s' is given twice; give each once",
                       labels[label]);
    }
  }
  return SFIT_OK;
}

sfit_status sfit_check_shape(sfit_task task, const char *const *labels, size_t label_count,
                             unsigned more_sources, sfit_vocabulary *vocabulary,
                             sfit_error *error) {
  const sfit_task_type *type = sfit_task_at(task);
  if (type == NULL) {
    return SFIT_FAIL(error, SFIT_INVALID, "there is no task %d; give a SFIT_TASK_*", (int)task);
  }
  if (more_sources >> SFIT_SOURCES != 0 || (more_sources & 1U << SFIT_SOURCE_CONSTANT) != 0) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "`more_sources` is %#x; give 0, or bits such as 1 << SFIT_SOURCE_STEP",
                     more_sources);
  }
  const bool labelled = sfit_task_has_labels(type);
  if (labelled && (labels == NULL || label_count == 0 || label_count > MOST_VALUES)) {
    return SFIT_FAIL(error, SFIT_INVALID, "a %s needs labels; give 1 to %d", type->name,
                     MOST_VALUES);
  }
  if (!labelled && label_count != 0) {
    return SFIT_FAIL(error, SFIT_INVALID, "a %s has no labels; give 0", type->name);
  }
  vocabulary->task = type;
  vocabulary->sources = more_sources | type->more_sources | 1U << type->source;
  return add_labels(labels, label_count, &vocabulary->labels, error);
}

sfit_status sfit_check_example(const sfit_vocabulary *vocabulary, size_t items,
                               const int32_t *output, sfit_error *error) {
  const sfit_task_type *type = vocabulary->task;
  const size_t most = sfit_task_max_items(type);
  if (items == 0 || items > most) {
    return SFIT_FAIL(error, SFIT_INVALID, "`items` is %zu; a %s has at least 1 and at most %zu",
                     items, type->name, most);
  }
  const sfit_shape shape = type->shape(vocabulary->labels.count, items);
  for (size_t v = 0; output != NULL && v < shape.variables; v++) {
    if (output[v] != SFIT_UNKNOWN && (output[v] < 0 || (size_t)output[v] >= shape.values)) {
      return SFIT_FAIL(error, SFIT_INVALID, "output[%zu] is %d; give 0 to %zu, or SFIT_UNKNOWN", v,
                       (int)output[v], shape.values - 1);
    }
  }
  return SFIT_OK;
}

sfit_status sfit_check_flags(unsigned flags, unsigned highest, sfit_error *error) {
  return flags < 2 * highest ? SFIT_OK
                             : SFIT_FAIL(error, SFIT_INVALID,
                                         "libsfit " SFIT_VERSION
                                         " does not know all of the flags %#x; leave out the "
                                         "newer ones",
                                         flags);
}

sfit_status sfit_check_precision(sfit_precision precision, sfit_error *error) {
  return precision == SFIT_DOUBLE || precision == SFIT_FLOAT
             ? SFIT_OK
             : SFIT_FAIL(error, SFIT_INVALID, "`precision` is %d; give SFIT_DOUBLE or SFIT_FLOAT",
                         (int)precision);
}

sfit_status sfit_copy_struct(const char *type, void *to, size_t size, const void *from,
                             sfit_error *error) {
  enum { LARGEST_STRUCT = 4096 };
  size_t given = 0;
  memcpy(&given, from, sizeof given);
  if (given < sizeof given || given > LARGEST_STRUCT) {
    return SFIT_FAIL(error, SFIT_INVALID, "this %s has the size %zu; set it to sizeof(%s)", type,
                     given, type);
  }
  for (size_t i = size; i < given; i++) {
    if (((const char *)from)[i] != 0) {
      return SFIT_FAIL(error, SFIT_INVALID,
                       "libsfit " SFIT_VERSION
                       " does not know all the fields of this %s; leave the newer ones 0",
                       type);
    }
  }
  memset(to, 0, size);
  memcpy(to, from, sfit_min(size, given));
  return SFIT_OK;
}

sfit_status sfit_give_json(json_t *json, char **text, sfit_error *error) {
  sfit_buffer printed = {0};
  sfit_json_print(json, JSON_INDENT(2), &printed);
  json_decref(json);
  if (printed.failed) {
    sfit_buffer_free(&printed);
    return SFIT_OUT_OF_MEMORY(error);
  }
  *text = printed.bytes;
  return SFIT_OK;
}

void sfit_free(void *bytes) {
  free(bytes);
}
