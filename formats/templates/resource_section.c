// SPDX-License-Identifier: GPL-3.0-or-later
// Resources as a section of a model. docs/model-format.md describes the bytes.
#include "core/base/memory.h"
#include "core/store/name_list.h"
#include "formats/templates/resources.h"

#include <math.h>

void sfit_resources_write(const sfit_resources *resources, sfit_buffer *body) {
  size_t used = 0;
  for (size_t i = 0; resources != NULL && i < resources->count; i++) {
    used += resources->items[i].used;
  }
  if (used == 0) {
    return;
  }
  sfit_buffer_add_u64(body, used);
  for (const sfit_resource *r = resources->items; r < resources->items + resources->count; r++) {
    if (!r->used) {
      continue;
    }
    sfit_buffer_add_u64(body, r->kind);
    sfit_buffer_add(body, r->name, strlen(r->name) + 1);
    sfit_buffer_add_names(body, &r->keys);
    if (r->kind == SFIT_RESOURCE_VECTORS) {
      sfit_buffer_add_u64(body, r->vectors.dimensions);
      sfit_buffer_add_words(body, r->vectors.values, r->keys.count * r->vectors.dimensions,
                            sizeof *r->vectors.values);
    } else if (r->kind == SFIT_RESOURCE_MAP) {
      sfit_buffer_add_names(body, &r->values);
      sfit_buffer_add_words(body, r->value_of, r->keys.count, sizeof *r->value_of);
    }
  }
}

// Each reader below is false if the cursor has failed or no memory is left.

static bool require(sfit_cursor *cursor, bool holds) {
  cursor->failed |= !holds;
  return holds && !cursor->failed;
}

static bool read_text(sfit_cursor *cursor, sfit_span *text) {
  text->length = strnlen(cursor->bytes, cursor->left);
  text->text = sfit_cursor_take(cursor, text->length + 1, 1);
  return text->text != NULL;
}

static bool read_names(sfit_cursor *cursor, sfit_names *names) {
  return sfit_cursor_names(cursor, names) && require(cursor, names->count > 0);
}

static bool read_vectors(sfit_cursor *cursor, size_t words, sfit_vectors *vectors) {
  const size_t dimensions = sfit_cursor_count(cursor, words * sizeof *vectors->values);
  if (!require(cursor, dimensions > 0 && dimensions <= SFIT_MAX_DIMENSIONS)) {
    return false;
  }
  const size_t count = words * dimensions;
  *vectors = (sfit_vectors){words, dimensions, sfit_allocate(count, sizeof *vectors->values)};
  if (vectors->values == NULL) {
    return false;
  }
  sfit_cursor_words(cursor, vectors->values, count, sizeof *vectors->values);
  bool finite = true;
  for (size_t i = 0; i < count; i++) {
    finite &= isfinite(vectors->values[i]) != 0;
  }
  return require(cursor, finite);
}

static bool read_map(sfit_cursor *cursor, sfit_resource *map) {
  map->value_of = sfit_allocate(map->keys.count, sizeof *map->value_of);
  if (map->value_of == NULL || !read_names(cursor, &map->values)) {
    return false;
  }
  sfit_cursor_words(cursor, map->value_of, map->keys.count, sizeof *map->value_of);
  bool known = true;
  for (size_t key = 0; key < map->keys.count; key++) {
    known &= map->value_of[key] < map->values.count;
  }
  return require(cursor, known);
}

static bool read_resource(sfit_cursor *cursor, sfit_resource *resource) {
  const uint64_t kind = sfit_cursor_u64(cursor);
  sfit_span name;
  if (!read_text(cursor, &name) ||
      !require(cursor, kind < SFIT_RESOURCE_KINDS && name.length <= SFIT_MAX_RESOURCE_NAME) ||
      !read_names(cursor, &resource->keys)) {
    return false;
  }
  resource->kind = (sfit_resource_kind)kind;
  resource->used = true;
  memcpy(resource->name, name.text, name.length + 1);
  if (kind == SFIT_RESOURCE_VECTORS) {
    return read_vectors(cursor, resource->keys.count, &resource->vectors);
  }
  return kind == SFIT_RESOURCE_MAP ? read_map(cursor, resource)
                                   : sfit_resource_list_starts(resource);
}

sfit_status sfit_resources_read(sfit_cursor *cursor, sfit_resources **resources,
                                sfit_error *error) {
  const size_t count = sfit_cursor_count(cursor, 1);
  *resources = require(cursor, count <= SFIT_MAX_RESOURCES) ? sfit_resources_create(count) : NULL;
  bool whole = *resources != NULL;
  for (size_t i = 0; whole && i < count; i++) {
    whole = read_resource(cursor, &(*resources)->items[i]);
  }
  if (whole) {
    (*resources)->loaded = true;
    return SFIT_OK;
  }
  sfit_resources_free(*resources);
  *resources = NULL;
  return cursor->failed ? SFIT_INVALID : SFIT_OUT_OF_MEMORY(error);
}
