// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/value.h"

#include "core/base/memory.h"
#include "core/base/number.h"

#include <string.h>
#include <strings.h>

static bool copy_text(const char *text, char **copy) {
  *copy = text != NULL ? strdup(text) : NULL;
  return text == NULL || *copy != NULL;
}

sfit_value *sfit_value_create(sfit_value_kind kind, const char *text, sfit_place place) {
  sfit_value *value = sfit_allocate(1, sizeof *value);
  if (value == NULL) {
    return NULL;
  }
  char *file = NULL;
  const bool copied = copy_text(place.file, &file) && copy_text(text, &value->text);
  value->kind = kind;
  value->place = value->key_place = (sfit_place){file, place.line, place.column};
  if (!copied) {
    sfit_value_free(value);
    return NULL;
  }
  return value;
}

sfit_value *sfit_value_copy(const sfit_value *value) { // NOLINT(misc-no-recursion): bounded depth
  sfit_value *copy = sfit_value_create(value->kind, value->text, value->place);
  if (copy == NULL) {
    return NULL;
  }
  copy->key_place.line = value->key_place.line;
  copy->key_place.column = value->key_place.column;
  bool whole = copy_text(value->key, &copy->key);
  for (size_t i = 0; whole && i < value->count; i++) {
    whole = sfit_value_append(copy, sfit_value_copy(value->items[i]), NULL) == SFIT_OK;
  }
  if (!whole) {
    sfit_value_free(copy);
    return NULL;
  }
  return copy;
}

void sfit_value_free(sfit_value *value) { // NOLINT(misc-no-recursion): bounded depth
  if (value == NULL) {
    return;
  }
  for (size_t i = 0; i < value->count; i++) {
    sfit_value_free(value->items[i]);
  }
  free(value->items);
  free(value->text);
  free(value->key);
  free((char *)value->place.file);
  free(value);
}

sfit_status sfit_value_append(sfit_value *list, sfit_value *item, sfit_error *error) {
  if (item == NULL || !SFIT_RESERVE(list->items, list->capacity, list->count + 1)) {
    sfit_value_free(item);
    return SFIT_OUT_OF_MEMORY(error);
  }
  list->items[list->count++] = item;
  return SFIT_OK;
}

static size_t position(const sfit_value *map, const char *key) {
  size_t i = 0;
  while (i < map->count && strcmp(map->items[i]->key, key) != 0) {
    i++;
  }
  return i;
}

sfit_status sfit_value_put(sfit_value *map, const char *key, sfit_value *item, sfit_error *error) {
  char *name = NULL;
  if (item == NULL || !copy_text(key, &name)) {
    sfit_value_free(item);
    return SFIT_OUT_OF_MEMORY(error);
  }
  free(item->key);
  item->key = name;
  const size_t i = position(map, name);
  if (i == map->count) {
    return sfit_value_append(map, item, error);
  }
  sfit_value_free(map->items[i]);
  map->items[i] = item;
  return SFIT_OK;
}

sfit_status sfit_value_put_text(sfit_value *map, const char *key, const char *text,
                                sfit_error *error) {
  return sfit_value_put(map, key, sfit_value_create(SFIT_VALUE_SCALAR, text, map->place), error);
}

void sfit_value_remove(sfit_value *map, const char *key) {
  const size_t i = position(map, key);
  if (i < map->count) {
    sfit_value_free(map->items[i]);
    map->count--;
    memmove(&map->items[i], &map->items[i + 1], (map->count - i) * sizeof(sfit_value *));
  }
}

sfit_value *sfit_value_get(const sfit_value *map, const char *key) {
  if (map == NULL || map->kind != SFIT_VALUE_MAP) {
    return NULL;
  }
  const size_t i = position(map, key);
  return i < map->count ? map->items[i] : NULL;
}

sfit_place sfit_value_place(const sfit_value *map, const char *key) {
  const sfit_value *entry = sfit_value_get(map, key);
  if (entry != NULL) {
    return entry->place;
  }
  return map != NULL ? map->place : (sfit_place){0};
}

const char *sfit_value_text(const sfit_value *map, const char *key, const char *fallback) {
  const sfit_value *entry = sfit_value_get(map, key);
  return entry != NULL && entry->kind == SFIT_VALUE_SCALAR ? entry->text : fallback;
}

double sfit_value_number(const sfit_value *map, const char *key, double fallback) {
  const char *text = sfit_value_text(map, key, "");
  double number = 0;
  return sfit_number_parse(text, strlen(text), &number) ? number : fallback;
}

bool sfit_value_flag(const sfit_value *map, const char *key, bool fallback) {
  bool flag = false;
  return sfit_flag_parse(sfit_value_text(map, key, ""), &flag) ? flag : fallback;
}

bool sfit_flag_parse(const char *text, bool *flag) {
  static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
  for (size_t i = 0; i < SFIT_COUNT_OF(words); i++) {
    if (strcasecmp(text, words[i]) == 0) {
      *flag = i % 2 == 1;
      return true;
    }
  }
  return false;
}
