// SPDX-License-Identifier: GPL-3.0-or-later
#include "experiment/config/paths.h"

#include "core/base/buffer.h"
#include "core/base/memory.h"
#include "formats/templates/resources.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

// Appends the changed path to `changed`.
typedef void (*path_change)(const char *path, const char *base, sfit_buffer *changed);

bool sfit_setting_is_path(const char *key, const sfit_value *value) {
  static const char *const keys[] = {"output",   "init",      "plugins",           "data.train",
                                     "data.dev", "data.test", "features.templates"};
  if (value->kind != SFIT_VALUE_SCALAR || value->text == NULL || value->text[0] == '\0') {
    return false;
  }
  for (size_t i = 0; i < SFIT_COUNT_OF(keys); i++) {
    if (strcmp(key, keys[i]) == 0) {
      return true;
    }
  }
  for (size_t kind = 0; kind < SFIT_RESOURCE_KINDS; kind++) {
    char start[32];
    const int length = snprintf(start, sizeof start, "features.%s.", sfit_resource_keys[kind]);
    if (strncmp(key, start, (size_t)length) == 0) {
      return true;
    }
  }
  const char *extension = strrchr(value->text, '.');
  return strcmp(key, "data.label_set") == 0 && extension != NULL &&
         strcasecmp(extension, ".xml") == 0;
}

static sfit_status change_path(sfit_value *path, path_change change, const char *base,
                               sfit_error *error) {
  sfit_buffer changed = {0};
  change(path->text, base, &changed);
  if (changed.failed || changed.bytes == NULL) {
    sfit_buffer_free(&changed);
    return SFIT_OUT_OF_MEMORY(error);
  }
  free(path->text);
  path->text = changed.bytes;
  return SFIT_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded depth
static sfit_status change_paths(const char *key, sfit_value *value, path_change change,
                                const char *base, sfit_error *error) {
  static const char swept[] = "sweep.";
  if (sfit_setting_is_path(key, value)) {
    return change_path(value, change, base, error);
  }
  for (size_t i = 0; i < value->count; i++) {
    sfit_value *item = value->items[i];
    char inner[128];
    if (value->kind == SFIT_VALUE_MAP) {
      snprintf(inner, sizeof inner, "%s%s%s", key, key[0] != '\0' ? "." : "", item->key);
      SFIT_TRY(change_paths(inner, item, change, base, error));
    } else if (strncmp(key, swept, sizeof swept - 1) == 0) {
      SFIT_TRY(change_paths(key + sizeof swept - 1, item, change, base, error));
    } else if (strcmp(key, "plugins") == 0 || strcmp(key, "data.train") == 0 ||
               strcmp(key, "data.dev") == 0 || strcmp(key, "data.test") == 0) {
      SFIT_TRY(change_paths(key, item, change, base, error));
    }
  }
  return SFIT_OK;
}

static void open_path(const char *path, const char *file, sfit_buffer *changed) {
  const char *home = strncmp(path, "~/", 2) == 0 ? getenv("HOME") : NULL;
  const char *slash = file != NULL && path[0] != '/' ? strrchr(file, '/') : NULL;
  if (home != NULL) {
    sfit_buffer_print(changed, "%s%s", home, path + 1);
    return;
  }
  if (slash != NULL) {
    sfit_buffer_add(changed, file, (size_t)(slash - file) + 1);
  } else if (strcmp(path, "-") == 0) {
    sfit_buffer_add_text(changed, "./"); // a run reads its files twice, so never standard input
  }
  sfit_buffer_add_text(changed, path);
}

sfit_status sfit_paths_open(const char *key, sfit_value *value, const char *file,
                            sfit_error *error) {
  return change_paths(key, value, open_path, file, error);
}

// Resolves the folder alone: the name of a link to a data file may be what tells its format.
static void absolute_path(const char *path, sfit_buffer *absolute) {
  const char *slash = strrchr(path, '/');
  sfit_buffer folder = {0};
  sfit_buffer_print(&folder, "%.*s.", slash != NULL ? (int)(slash - path) + 1 : 0, path);
  char *real = realpath(sfit_buffer_text(&folder), NULL);
  absolute->failed |= real == NULL && errno == ENOMEM;
  if (real != NULL) {
    sfit_buffer_print(absolute, "%s/%s", strcmp(real, "/") != 0 ? real : "",
                      slash != NULL ? slash + 1 : path);
  } else {
    sfit_buffer_add_text(absolute, path);
  }
  absolute->failed |= folder.failed;
  free(real);
  sfit_buffer_free(&folder);
}

// Relative where the two share a folder below the root, so that a project can move as a whole.
static void rebase_path(const char *path, const char *folder, sfit_buffer *changed) {
  sfit_buffer inside = {0};
  sfit_buffer from = {0};
  sfit_buffer to = {0};
  sfit_buffer_print(&inside, "%s/", folder);
  absolute_path(sfit_buffer_text(&inside), &from);
  absolute_path(path, &to);
  const char *start = sfit_buffer_text(&from);
  const char *end = sfit_buffer_text(&to);
  size_t shared = 0;
  for (size_t i = 0; start[i] != '\0' && start[i] == end[i]; i++) {
    shared = start[i] == '/' && i > 0 ? i + 1 : shared;
  }
  for (size_t i = shared; shared > 0 && start[i] != '\0'; i++) {
    sfit_buffer_add_text(changed, start[i] == '/' ? "../" : "");
  }
  sfit_buffer_add_text(changed, end + shared);
  changed->failed |= inside.failed || from.failed || to.failed;
  sfit_buffer_free(&inside);
  sfit_buffer_free(&from);
  sfit_buffer_free(&to);
}

sfit_status sfit_paths_rebase(const char *key, sfit_value *value, const char *folder,
                              sfit_error *error) {
  return change_paths(key, value, rebase_path, folder, error);
}

static void hide_path(const char *path, const char *words, sfit_buffer *changed) {
  (void)path;
  sfit_buffer_add_text(changed, words);
}

sfit_status sfit_paths_hide(const char *key, sfit_value *value, sfit_error *error) {
  return change_paths(key, value, hide_path, "a file", error);
}

static void anchor_path(const char *path, const char *file, sfit_buffer *changed) {
  sfit_buffer ready = {0};
  open_path(path, file, &ready);
  absolute_path(sfit_buffer_text(&ready), changed);
  changed->failed |= ready.failed;
  sfit_buffer_free(&ready);
}

sfit_status sfit_path_anchor(sfit_value *path, sfit_error *error) {
  return change_path(path, anchor_path, path->place.line > 0 ? path->place.file : NULL, error);
}
