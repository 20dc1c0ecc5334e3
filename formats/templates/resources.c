// SPDX-License-Identifier: GPL-3.0-or-later
// Declaring, sharing and searching resources. resource_files.c reads them, and resource_section.c
// stores them.
#include "formats/templates/resources.h"

#include "core/base/memory.h"
#include "formats/templates/templates.h"

const char *const sfit_resource_keys[SFIT_RESOURCE_KINDS] = {"vectors", "maps", "lexicons"};

// A name stands inside macros and in the dotted keys of --set.
static bool is_name(const char *name) {
  const size_t length = strlen(name);
  for (size_t i = 0; i < length; i++) {
    const char byte = name[i];
    if (!sfit_is_digit(byte) && !sfit_is_letter(byte) && byte != '_' && byte != '-' &&
        (byte & 0x80) == 0) {
      return false;
    }
  }
  return length > 0 && length <= SFIT_MAX_RESOURCE_NAME;
}

static sfit_status check_declared(const sfit_value *map, const char *key, sfit_error *error) {
  if (map->kind != SFIT_VALUE_MAP) {
    return SFIT_REFUSE(error, map->place,
                       "features.%s gives each file a name; write it as {mine: %s}", key,
                       map->text != NULL && map->text[0] != '\0' ? map->text : "file.txt");
  }
  for (size_t i = 0; i < map->count; i++) {
    const sfit_value *entry = map->items[i];
    if (!is_name(entry->key)) {
      return SFIT_REFUSE(error, entry->key_place,
                         "'%s' cannot be a name in features.%s; use up to %d letters, digits, _ "
                         "and -",
                         entry->key, key, SFIT_MAX_RESOURCE_NAME);
    }
    if (entry->text == NULL || entry->text[0] == '\0') {
      return SFIT_REFUSE(error, entry->place, "features.%s.%s needs the path of one file", key,
                         entry->key);
    }
  }
  return SFIT_OK;
}

sfit_resources *sfit_resources_create(size_t count) {
  sfit_resources *resources = sfit_allocate(1, sizeof *resources + count * sizeof(sfit_resource));
  if (resources != NULL) {
    atomic_init(&resources->owners, 1);
    resources->count = count;
  }
  return resources;
}

static bool list_declared(const sfit_value *features, sfit_resource *next) {
  for (sfit_resource_kind kind = 0; kind < SFIT_RESOURCE_KINDS; kind++) {
    const sfit_value *map = sfit_value_get(features, sfit_resource_keys[kind]);
    for (size_t i = 0; map != NULL && i < map->count; i++, next++) {
      next->kind = kind;
      memcpy(next->name, map->items[i]->key, strlen(map->items[i]->key) + 1);
      next->path = strdup(map->items[i]->text);
      if (next->path == NULL) {
        return false;
      }
    }
  }
  return true;
}

sfit_status sfit_resources_declare(const sfit_value *features, sfit_resources **resources,
                                   sfit_error *error) {
  size_t count = 0;
  *resources = NULL;
  for (size_t kind = 0; kind < SFIT_RESOURCE_KINDS; kind++) {
    const sfit_value *map = sfit_value_get(features, sfit_resource_keys[kind]);
    if (map != NULL) {
      SFIT_TRY(check_declared(map, sfit_resource_keys[kind], error));
      count += map->count;
    }
  }
  if (count > SFIT_MAX_RESOURCES) {
    return SFIT_REFUSE(
        error, features->place,
        "there are over %d vectors, maps and lexicons, which is the limit; use fewer",
        SFIT_MAX_RESOURCES);
  }
  if (count == 0) {
    return SFIT_OK;
  }
  sfit_resources *made = sfit_resources_create(count);
  if (made == NULL || !list_declared(features, made->items)) {
    sfit_resources_free(made);
    return SFIT_OUT_OF_MEMORY(error);
  }
  *resources = made;
  return SFIT_OK;
}

static void free_contents(sfit_resources *resources) {
  for (sfit_resource *r = resources->items; r < resources->items + resources->count; r++) {
    sfit_names_free(&r->keys);
    sfit_names_free(&r->values);
    sfit_names_free(&r->starts);
    free(r->vectors.values);
    free(r->value_of);
    r->vectors = (sfit_vectors){0};
    r->value_of = NULL;
  }
}

sfit_status sfit_resources_load(sfit_resources *resources, const sfit_warnings *warnings,
                                sfit_error *error) {
  if (resources == NULL || resources->loaded) {
    return SFIT_OK;
  }
  for (sfit_resource *r = resources->items; r < resources->items + resources->count; r++) {
    if (!r->used) {
      sfit_warn(warnings, (sfit_place){.file = r->path},
                "no template reads features.%s.%s, so it is left out; add its macro to "
                "features.templates, or set features.preset to words",
                sfit_resource_keys[r->kind], r->name);
      continue;
    }
    const sfit_status status = sfit_resource_read_file(r, error);
    if (status != SFIT_OK) {
      free_contents(resources);
      return status;
    }
  }
  resources->loaded = true;
  return SFIT_OK;
}

sfit_resources *sfit_resources_share(sfit_resources *resources) {
  if (resources != NULL) {
    atomic_fetch_add(&resources->owners, 1);
  }
  return resources;
}

void sfit_resources_free(sfit_resources *resources) {
  if (resources == NULL || atomic_fetch_sub(&resources->owners, 1) > 1) {
    return;
  }
  free_contents(resources);
  for (size_t i = 0; i < resources->count; i++) {
    free(resources->items[i].path);
  }
  free(resources);
}

sfit_resource *sfit_resources_named(sfit_resources *resources, sfit_resource_kind kind,
                                    sfit_span name) {
  for (size_t i = 0; resources != NULL && i < resources->count; i++) {
    if (resources->items[i].kind == kind && sfit_span_is(name, resources->items[i].name)) {
      return &resources->items[i];
    }
  }
  return NULL;
}

uint32_t sfit_resource_find(const sfit_resource *resource, sfit_span text, sfit_buffer *scratch) {
  const uint32_t key = sfit_names_find(&resource->keys, text.text, text.length);
  if (key != SFIT_NO_ID) {
    return key;
  }
  sfit_buffer_clear(scratch);
  sfit_view_apply(&(sfit_view){.kind = SFIT_VIEW_LOWER}, text, scratch);
  return sfit_names_find(&resource->keys, sfit_buffer_text(scratch), scratch->length);
}

bool sfit_resource_list_starts(sfit_resource *lexicon) {
  for (size_t key = 0; key < lexicon->keys.count; key++) {
    const char *entry = sfit_names_text(&lexicon->keys, key);
    const char *space = strchr(entry, ' ');
    for (size_t words = 1; space != NULL && words < SFIT_MAX_ENTRY_WORDS; words++) {
      if (sfit_names_add(&lexicon->starts, entry, (size_t)(space - entry)) == SFIT_NO_ID) {
        return false;
      }
      space = strchr(space + 1, ' ');
    }
  }
  return true;
}
