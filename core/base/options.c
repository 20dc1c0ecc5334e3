// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/options.h"

#include "core/base/buffer.h"
#include "core/base/memory.h"
#include "core/base/number.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 127 };

// The edit distance without regard to case, where swapping two neighbours is one edit.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
  size_t rows[3][LONGEST_NAME + 1] = {{0}};
  for (size_t i = 0; i <= a_length; i++) {
    size_t *row = rows[i % 3];
    const size_t *above = rows[(i + 2) % 3];
    for (size_t j = 0; j <= b_length; j++) {
      if (i == 0 || j == 0) {
        row[j] = i + j;
        continue;
      }
      const bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
      row[j] = sfit_min(above[j - 1] + differ, sfit_min(above[j], row[j - 1]) + 1);
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = sfit_min(row[j], rows[(i + 1) % 3][j - 2] + 1);
      }
    }
  }
  return rows[a_length % 3][b_length];
}

void sfit_nearest_offer(sfit_nearest *nearest, const char *name, size_t length) {
  const size_t typed_length = strlen(nearest->typed);
  if (length > LONGEST_NAME || typed_length > LONGEST_NAME) {
    return;
  }
  const size_t distance = edit_distance(nearest->typed, typed_length, name, length);
  const bool close = distance <= (sfit_max(length, typed_length) + 2) / 3;
  if (close && (nearest->name[0] == '\0' || distance < nearest->distance)) {
    snprintf(nearest->name, sizeof nearest->name, "%.*s", (int)length, name);
    nearest->distance = distance;
  }
}

static const sfit_option *find_option(const sfit_option *const *tables, const char *key) {
  for (; *tables != NULL; tables++) {
    for (const sfit_option *option = *tables; option->name != NULL; option++) {
      if (strcmp(option->name, key) == 0) {
        return option;
      }
    }
  }
  return NULL;
}

static sfit_status refuse_key(const sfit_option *const *tables, const char *path,
                              const sfit_value *entry, sfit_error *error) {
  sfit_nearest nearest = {.typed = entry->key};
  sfit_buffer known = {0};
  for (; *tables != NULL; tables++) {
    for (const sfit_option *option = *tables; option->name != NULL; option++) {
      sfit_nearest_offer(&nearest, option->name, strlen(option->name));
      sfit_buffer_print(&known, "%s%s", known.length > 0 ? ", " : "", option->name);
    }
  }
  if (nearest.name[0] != '\0') {
    sfit_error_write(error, entry->key_place, "unknown key '%s'; did you mean '%s'?", path,
                     nearest.name);
  } else {
    sfit_error_write(error, entry->key_place, "unknown key '%s'; the keys here are %s", path,
                     sfit_buffer_text(&known));
  }
  sfit_buffer_free(&known);
  return SFIT_INVALID;
}

static sfit_status check_choice(const sfit_option *option, const char *path,
                                const sfit_value *entry, sfit_error *error) {
  sfit_nearest nearest = {.typed = entry->text};
  for (const char *choice = option->choices; *choice != '\0';) {
    const size_t length = strcspn(choice, "|");
    if (strlen(entry->text) == length && strncmp(entry->text, choice, length) == 0) {
      return SFIT_OK;
    }
    sfit_nearest_offer(&nearest, choice, length);
    choice += length + (choice[length] == '|');
  }
  if (nearest.name[0] != '\0') {
    return SFIT_REFUSE(error, entry->place, "%s cannot be '%s'; did you mean '%s'?", path,
                       entry->text, nearest.name);
  }
  return SFIT_REFUSE(error, entry->place, "%s cannot be '%s'; use one of %s", path, entry->text,
                     option->choices);
}

static sfit_status check_number(const sfit_option *option, const char *path,
                                const sfit_value *entry, sfit_error *error) {
  const bool whole = option->type == SFIT_OPTION_INTEGER;
  double number = 0;
  if (!sfit_number_parse(entry->text, strlen(entry->text), &number) ||
      (whole && number != floor(number))) {
    return SFIT_REFUSE(error, entry->place, "%s is '%s', which is not a %s; write one such as %s",
                       path, entry->text, whole ? "whole number" : "number", whole ? "10" : "0.5");
  }
  const bool bounded = option->minimum != 0 || option->maximum != 0;
  const double largest = whole ? 0x1p53 - 1 : HUGE_VAL; // beyond it a double skips whole numbers
  const double minimum = bounded ? fmax(option->minimum, -largest) : -largest;
  const double maximum = bounded ? fmin(option->maximum, largest) : largest;
  if (number < minimum || number > maximum) {
    return SFIT_REFUSE(error, entry->place, "%s is %s; it must be at %s %s", path, entry->text,
                       number < minimum ? "least" : "most",
                       sfit_number_format(number < minimum ? minimum : maximum).text);
  }
  return SFIT_OK;
}

static sfit_status check_entry(const sfit_option *option, const char *path, const sfit_value *entry,
                               sfit_error *error) {
  if (option->type == SFIT_OPTION_ANY) {
    return SFIT_OK;
  }
  if (entry->kind != SFIT_VALUE_SCALAR) {
    return SFIT_REFUSE(error, entry->place, "%s is a %s; give one value%s", path,
                       entry->kind == SFIT_VALUE_LIST ? "list" : "map",
                       entry->kind == SFIT_VALUE_LIST ? ", or list several under 'sweep'" : "");
  }
  bool flag = false;
  if (option->type == SFIT_OPTION_FLAG && !sfit_flag_parse(entry->text, &flag)) {
    return SFIT_REFUSE(error, entry->place, "%s is '%s'; write true or false", path, entry->text);
  }
  if (option->type == SFIT_OPTION_INTEGER || option->type == SFIT_OPTION_REAL) {
    return check_number(option, path, entry, error);
  }
  return option->choices != NULL ? check_choice(option, path, entry, error) : SFIT_OK;
}

sfit_status sfit_options_apply(const sfit_option *const *tables, const char *section,
                               sfit_value *map, sfit_error *error) {
  if (map->kind != SFIT_VALUE_MAP) {
    return SFIT_REFUSE(error, map->place, "%s must hold keys with values; write it as 'key: value'",
                       section[0] != '\0' ? section : "an experiment");
  }
  for (size_t i = 0; i < map->count; i++) {
    const sfit_value *entry = map->items[i];
    char path[256];
    snprintf(path, sizeof path, "%s%s%s", section, section[0] != '\0' ? "." : "", entry->key);
    const sfit_option *option = find_option(tables, entry->key);
    SFIT_TRY(option != NULL ? check_entry(option, path, entry, error)
                            : refuse_key(tables, path, entry, error));
  }
  for (; *tables != NULL; tables++) {
    for (const sfit_option *option = *tables; option->name != NULL; option++) {
      if (option->fallback != NULL && sfit_value_get(map, option->name) == NULL) {
        SFIT_TRY(sfit_value_put_text(map, option->name, option->fallback, error));
      }
    }
  }
  return SFIT_OK;
}
