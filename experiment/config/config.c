// SPDX-License-Identifier: GPL-3.0-or-later
// A config as typed. The file, --set and a sweep all build it through sfit_config_put.
#include "experiment/config/config.h"

#include "core/base/memory.h"
#include "core/store/file.h"
#include "experiment/config/paths.h"
#include "experiment/config/yaml.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_KEY = 120 };

// Within a map a null means absent. Within a list it can only be a name, such as a column's.
// NOLINTNEXTLINE(misc-no-recursion): bounded depth
static sfit_status drop_nulls(sfit_value *value, sfit_error *error) {
  for (size_t i = value->count; i-- > 0;) {
    sfit_value *item = value->items[i];
    if (!sfit_yaml_is_null(item)) {
      SFIT_TRY(drop_nulls(item, error));
    } else if (value->kind == SFIT_VALUE_MAP) {
      sfit_value_remove(value, item->key);
    } else {
      return SFIT_REFUSE(error, item->place,
                         "this list has an empty or null item; remove it, or put it in quotes");
    }
  }
  return SFIT_OK;
}

// The map under that key, new if need be.
static sfit_status enter(sfit_value **map, const char *key, const sfit_value *origin,
                         sfit_error *error) {
  if (sfit_value_get(*map, key) == NULL) {
    SFIT_TRY(sfit_value_put(*map, key, sfit_value_create(SFIT_VALUE_MAP, NULL, origin->key_place),
                            error));
  }
  *map = sfit_value_get(*map, key);
  if ((*map)->kind != SFIT_VALUE_MAP) {
    return SFIT_REFUSE(error, origin->key_place, "'%.200s' holds no keys; set it as a whole", key);
  }
  return SFIT_OK;
}

// A sweep is kept flat: {objective: {l2: [1, 2]}} is {objective.l2: [1, 2]}. Its lists keep their
// nulls, which leave a key unset.
// NOLINTNEXTLINE(misc-no-recursion): bounded depth
static sfit_status put_swept(sfit_value *sweep, const char *key, const sfit_value *value,
                             sfit_error *error) {
  if (sfit_yaml_is_null(value)) {
    sfit_value_remove(sweep, key);
    return SFIT_OK;
  }
  if (value->kind != SFIT_VALUE_MAP) {
    return sfit_value_put(sweep, key, sfit_value_copy(value), error);
  }
  for (size_t i = 0; i < value->count; i++) {
    char inner[2 * LONGEST_KEY];
    snprintf(inner, sizeof inner, "%s%s%s", key, key[0] != '\0' ? "." : "", value->items[i]->key);
    SFIT_TRY(put_swept(sweep, inner, value->items[i], error));
  }
  return SFIT_OK;
}

static sfit_status put_entry(sfit_value *map, const char *key, const sfit_value *value,
                             sfit_error *error) {
  if (sfit_yaml_is_null(value)) {
    sfit_value_remove(map, key);
    return SFIT_OK;
  }
  SFIT_TRY(sfit_value_put(map, key, sfit_value_copy(value), error));
  return drop_nulls(sfit_value_get(map, key), error);
}

sfit_status sfit_config_put(sfit_value *config, const char *key, const sfit_value *value,
                            sfit_error *error) {
  const size_t length = strlen(key);
  if (length == 0 || length > LONGEST_KEY || key[0] == '.' || key[length - 1] == '.' ||
      strstr(key, "..") != NULL) {
    return SFIT_REFUSE(error, value->key_place,
                       "'%.200s' is no key; write one such as objective.l2", key);
  }
  sfit_value *map = config;
  const bool sweep = strcmp(key, "sweep") == 0 && value->kind == SFIT_VALUE_MAP;
  const bool shorthand = (strcmp(key, "structure") == 0 || strcmp(key, "optimizer") == 0) &&
                         value->kind == SFIT_VALUE_SCALAR && value->text != NULL;
  if (sweep || shorthand) {
    sfit_value_remove(config, key);
    SFIT_TRY(enter(&map, key, value, error));
    return sweep ? put_swept(map, "", value, error) : put_entry(map, "type", value, error);
  }
  for (const char *dot = strchr(key, '.'); dot != NULL; dot = strchr(key, '.')) {
    char section[LONGEST_KEY + 1];
    snprintf(section, sizeof section, "%.*s", (int)(dot - key), key);
    const bool swept = map == config && strcmp(section, "sweep") == 0;
    SFIT_TRY(enter(&map, section, value, error));
    key = dot + 1;
    if (swept) {
      return put_swept(map, key, value, error);
    }
  }
  return put_entry(map, key, value, error);
}

sfit_status sfit_config_set(sfit_value *config, const char *key, const char *yaml,
                            const char *origin, sfit_error *error) {
  const sfit_place place = {.file = origin};
  sfit_value *value = NULL;
  if (yaml == NULL || (strlen(yaml) == 1 && yaml[0] != '~')) { // "," "?" and "|" mean themselves
    value = sfit_value_create(SFIT_VALUE_SCALAR, yaml, place);
  } else {
    SFIT_TRY(sfit_yaml_parse(yaml, strlen(yaml), origin, false, &value, error));
  }
  sfit_status status =
      value != NULL ? sfit_paths_open(key, value, NULL, error) : SFIT_OUT_OF_MEMORY(error);
  if (status == SFIT_OK) {
    status = sfit_config_put(config, key, value, error);
  }
  sfit_value_free(value);
  return status;
}

const sfit_value *sfit_config_get(const sfit_value *config, const char *key) {
  for (const char *dot = strchr(key, '.'); dot != NULL; dot = strchr(key, '.')) {
    char section[LONGEST_KEY + 1];
    snprintf(section, sizeof section, "%.*s", (int)sfit_min((size_t)(dot - key), LONGEST_KEY), key);
    config = sfit_value_get(config, section);
    key = dot + 1;
  }
  return sfit_value_get(config, key);
}

static sfit_status name_after_file(sfit_value *config, const char *path, sfit_error *error) {
  const char *slash = strrchr(path, '/');
  const char *name = slash != NULL ? slash + 1 : path;
  const char *dot = strrchr(name, '.');
  // Passing through a message makes it valid UTF-8.
  sfit_error stem;
  sfit_error_write(
      &stem, (sfit_place){0}, "%.*s",
      (int)sfit_min(dot != NULL && dot > name ? (size_t)(dot - name) : strlen(name), 200), name);
  return sfit_value_put_text(config, "name", stem.message, error);
}

// Sections come first, and then keys written as objective.l2, which add to them.
static sfit_status take_document(sfit_value *document, const char *path, sfit_value *config,
                                 sfit_error *error) {
  if (document->kind != SFIT_VALUE_MAP) {
    return SFIT_REFUSE(error, document->place,
                       "this is no experiment, which has the keys 'data' and 'structure'; "
                       "`sfit new DATA-FILE` writes one");
  }
  SFIT_TRY(sfit_paths_open("", document, path, error));
  for (int dotted = 0; dotted <= 1; dotted++) {
    for (size_t i = 0; i < document->count; i++) {
      const sfit_value *entry = document->items[i];
      if ((strchr(entry->key, '.') != NULL) != dotted) {
        continue;
      }
      const sfit_value *first = sfit_config_get(config, entry->key);
      if (first != NULL) {
        return SFIT_REFUSE(error, entry->key_place,
                           "key '%.200s' is also on line %zu; keep one of them", entry->key,
                           first->key_place.line);
      }
      SFIT_TRY(sfit_config_put(config, entry->key, entry, error));
    }
  }
  return sfit_value_get(config, "name") == NULL ? name_after_file(config, path, error) : SFIT_OK;
}

sfit_status sfit_config_parse(const char *text, size_t length, const char *path,
                              sfit_value **config, sfit_error *error) {
  sfit_value *document = NULL;
  *config = NULL;
  SFIT_TRY(sfit_yaml_parse(text, length, path, true, &document, error));
  sfit_value *typed = sfit_value_create(SFIT_VALUE_MAP, NULL, document->place);
  const sfit_status status =
      typed != NULL ? take_document(document, path, typed, error) : SFIT_OUT_OF_MEMORY(error);
  sfit_value_free(document);
  if (status != SFIT_OK) {
    sfit_value_free(typed);
    return status;
  }
  *config = typed;
  return SFIT_OK;
}

sfit_status sfit_config_read(const char *path, sfit_value **config, sfit_error *error) {
  sfit_buffer text = {0};
  *config = NULL;
  sfit_status status = sfit_file_load(path, SFIT_YAML_MAX_BYTES, &text, error);
  if (status == SFIT_OK) {
    status = sfit_config_parse(sfit_buffer_text(&text), text.length, path, config, error);
  }
  sfit_buffer_free(&text);
  return status;
}

sfit_status sfit_config_load_plugins(const sfit_value *config, sfit_catalog *catalog,
                                     sfit_error *error) {
  const sfit_value *plugins = sfit_value_get(config, "plugins");
  if (plugins == NULL) {
    return SFIT_OK;
  }
  const bool several = plugins->kind == SFIT_VALUE_LIST;
  for (size_t i = 0; i < (several ? plugins->count : 1); i++) {
    const sfit_value *plugin = several ? plugins->items[i] : plugins;
    if (plugin->kind != SFIT_VALUE_SCALAR) {
      return SFIT_REFUSE(error, plugin->place, "plugins is a list of files; write [library.so]");
    }
    SFIT_TRY(sfit_catalog_load(catalog, plugin->text, error));
  }
  return SFIT_OK;
}
