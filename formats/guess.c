// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/guess.h"

#include "formats/tables/profile.h"

#include <unistd.h>

enum { SAMPLE_LINES = 1000 };

// Puts the path under the key if there is such a file.
static sfit_status offer_file(sfit_value *data, const char *key, sfit_span start,
                              const char *middle, const char *end, sfit_error *error) {
  sfit_buffer path = {0};
  sfit_span_append(&path, start);
  sfit_buffer_print(&path, "%s%s", middle, end);
  sfit_status status = sfit_buffer_status(&path, error);
  if (status == SFIT_OK && access(path.bytes, R_OK) == 0) {
    status = sfit_entry_default(data, key, path.bytes, error);
  }
  sfit_buffer_free(&path);
  return status;
}

// Beside birds-train.arff there may be birds-test.arff, and Mulan's birds.xml.
static sfit_status find_neighbours(sfit_value *data, const char *path, bool mulan,
                                   sfit_error *error) {
  const char *slash = strrchr(path, '/');
  const char *name = slash != NULL ? slash + 1 : path;
  const char *train = strstr(name, "train");
  if (train != NULL) {
    const sfit_span start = {path, (size_t)(train - path)};
    SFIT_TRY(offer_file(data, "test", start, "test", train + strlen("train"), error));
  }
  for (const char *end = name + strlen(name); mulan && end > name; end--) {
    if (*end == '.' || *end == '-' || *end == '_') {
      SFIT_TRY(offer_file(data, "label_set", (sfit_span){path, (size_t)(end - path)}, ".xml", "",
                          error));
    }
  }
  return SFIT_OK;
}

static sfit_status guess_libsvm(sfit_guess *guess, sfit_lines *lines, sfit_error *error) {
  for (size_t i = 0; i < SAMPLE_LINES; i++) {
    sfit_line line;
    SFIT_TRY(sfit_lines_next(lines, &line, error));
    if (line.text == NULL) {
      break;
    }
    const sfit_span start = {line.text, strcspn(line.text, ":#")};
    guess->grouped |=
        start.length >= 3 && sfit_span_is_keyword(sfit_span_from(start, start.length - 3), "qid");
    if (sfit_span_has(start, ',')) {
      return sfit_entry_default(guess->data, "multilabel", "true", error);
    }
  }
  return SFIT_OK;
}

// The schema has the last word on the task, and finds whatever is wrong with the settings.
static sfit_status try_settings(sfit_guess *guess, sfit_error *error) {
  sfit_value *data = sfit_value_copy(guess->data);
  sfit_value *features = sfit_value_copy(guess->features);
  sfit_schema *schema = NULL;
  sfit_status status = data != NULL && features != NULL
                           ? sfit_schema_create(data, features, &schema, error)
                           : SFIT_OUT_OF_MEMORY(error);
  if (status == SFIT_OK) {
    const char *preset = sfit_value_text(features, "preset", NULL);
    guess->task = schema->task;
    guess->labels = schema->labels.count;
    status = preset != NULL ? sfit_entry_default(guess->features, "preset", preset, error) : status;
  }
  sfit_schema_free(schema);
  sfit_value_free(data);
  sfit_value_free(features);
  return status;
}

// Reads to the end, so that a wrong encoding shows now and not in the first run.
static sfit_status read_rest(sfit_lines *lines, sfit_error *error) {
  sfit_line line;
  do {
    SFIT_TRY(sfit_lines_next(lines, &line, error));
  } while (line.text != NULL);
  return SFIT_OK;
}

sfit_status sfit_guess_settings(sfit_guess *guess, sfit_error *error) {
  const sfit_format_info *info = NULL;
  SFIT_TRY(sfit_format_find(guess->data, &info, error));
  SFIT_TRY(sfit_entry_default(guess->data, "format", info->name, error));
  const sfit_settling file = {.format = sfit_format_named(info->name),
                              .data = guess->data,
                              .path = sfit_value_text(guess->data, "train", "")};
  const bool mulan =
      file.format == &sfit_format_arff && sfit_value_get(guess->data, "label") == NULL;
  SFIT_TRY(find_neighbours(guess->data, file.path, mulan, error));
  guess->grouped = !file.format->tabular;
  sfit_lines *lines = NULL;
  SFIT_TRY(sfit_settling_open(&file, &lines, error));
  sfit_status status = SFIT_OK;
  if (file.format->sheet != NULL) {
    status = sfit_table_guess(guess, &file, error);
  } else if (file.format == &sfit_format_libsvm) {
    status = guess_libsvm(guess, lines, error);
  }
  status = status == SFIT_OK ? read_rest(lines, error) : status;
  sfit_lines_close(lines);
  SFIT_TRY(status);
  // Where the task is known already, the settings have blanks for a person to fill in.
  return guess->task != NULL ? SFIT_OK : try_settings(guess, error);
}
