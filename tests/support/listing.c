// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/support/listing.h"

#include "experiment/config/yaml.h"
#include "formats/reader.h"

#include <unistd.h>

typedef struct session {
  sfit_value *data;
  sfit_value *features;
  sfit_value *changes;
  sfit_schema *schema;
  sfit_vocabulary vocabulary;
  sfit_reader *reader;
  sfit_dataset examples;
  sfit_buffer text;
  sfit_warnings warnings;
  int threads;
} session;

bool test_is_reading;

void test_assert_text(const char *found, const char *wanted, const char *file, int line) {
  cr_assert(strcmp(found, wanted) == 0, "%s:%d: found\n%.2000s\nwanted\n%.2000s", file, line, found,
            wanted);
}

static void say(void *text, const char *message) {
  sfit_buffer_print(text, "warning: %s\n", message);
}

static sfit_value *parse_map(const char *inside) {
  const char *text = test_format("{%s}", inside != NULL ? inside : "");
  sfit_value *map = NULL;
  ASSERT_OK(sfit_yaml_parse(text, strlen(text), "settings", false, &map, &test_error));
  return map;
}

static sfit_status read_file(session *s, sfit_reading reading) {
  sfit_reader_close(s->reader);
  sfit_dataset_free(&s->examples);
  s->examples.vocabulary = &s->vocabulary;
  reading.schema = s->schema;
  reading.keep_text = true;
  reading.threads = s->threads;
  reading.warnings = &s->warnings;
  SFIT_TRY(sfit_reader_open(&reading, &s->reader, &test_error));
  return sfit_reader_read(s->reader, SIZE_MAX, &s->examples, &test_error);
}

// Some file systems wait for the disk when a file is overwritten.
static void replace(const char *name, const char *text) {
  unlink(name);
  test_write(name, text);
}

static sfit_status read_files(session *s, test_files files) {
  cr_assert_eq(chdir(test_path("")), 0);
  if (files.train != NULL) {
    replace("train", files.train);
  }
  s->warnings = (sfit_warnings){say, &s->text};
  s->data = parse_map(test_format("train: train, %s", files.data));
  s->features = parse_map(files.features);
  if (files.other != NULL) {
    replace("other", files.other);
  }
  test_is_reading = true;
  SFIT_TRY(sfit_schema_create(s->data, s->features, &s->schema, &test_error));
  SFIT_TRY(read_file(s, (sfit_reading){.path = "train", .growing = &s->vocabulary}));
  if (files.other == NULL) {
    return SFIT_OK;
  }
  return read_file(s,
                   (sfit_reading){.path = "other", .gold_optional = true, .changes = s->changes});
}

static void list_rows(session *s, size_t example, sfit_source source) {
  const sfit_rows rows = sfit_dataset_rows(&s->examples, example, source);
  for (size_t r = 0; r < rows.count; r++) {
    sfit_buffer_add_text(&s->text, " [");
    const char *gap = "";
    for (sfit_row_entry e = sfit_row_entries(&rows, r, r + 1); sfit_row_entry_next(&e); gap = " ") {
      sfit_buffer_add_text(&s->text, gap);
      if (s->threads != 0) {
        sfit_buffer_print(&s->text, "%u=", e.id);
      }
      sfit_buffer_add_text(&s->text,
                           sfit_names_text(&s->vocabulary.attributes[source].names, e.id));
      if (e.value != 1) {
        sfit_buffer_print(&s->text, ":%g", e.value);
      }
    }
    sfit_buffer_add_text(&s->text, "]");
  }
}

static void list_example(session *s, size_t example) {
  const sfit_dataset *data = &s->examples;
  for (size_t v = 0; v < sfit_dataset_variables(data, example); v++) {
    const int32_t gold = sfit_dataset_gold(data, example)[v];
    const bool named = s->vocabulary.task->id == SFIT_TASK_SEQUENCE && gold != SFIT_UNKNOWN;
    const char *value = named ? sfit_dataset_label(data, (size_t)gold) : test_format("%d", gold);
    sfit_buffer_print(&s->text, "%s%s", v > 0 ? " " : "", gold != SFIT_UNKNOWN ? value : "?");
  }
  if (data->records[example].weight != 1) {
    sfit_buffer_print(&s->text, " *%g", data->records[example].weight);
  }
  for (sfit_source source = 0; source < (sfit_source)SFIT_SOURCES; source++) {
    if (sfit_vocabulary_has(&s->vocabulary, source)) {
      list_rows(s, example, source);
    }
  }
  sfit_buffer_add_text(&s->text, "\n");
}

static const char *finish(session *s, sfit_status status) {
  const char *text = status == SFIT_OK ? test_format("%s", sfit_buffer_text(&s->text))
                                       : test_format("error: %s", test_error.message);
  cr_assert(status == SFIT_OK || status == SFIT_INVALID || status == SFIT_NO_MEMORY, "%s", text);
  sfit_reader_close(s->reader);
  sfit_dataset_free(&s->examples);
  sfit_vocabulary_free(&s->vocabulary);
  sfit_schema_free(s->schema);
  sfit_value_free(s->data);
  sfit_value_free(s->features);
  sfit_value_free(s->changes);
  sfit_buffer_free(&s->text);
  return text;
}

static const char *list_files(test_files files, const char *changes, int threads) {
  session s = {.changes = changes != NULL ? parse_map(changes) : NULL, .threads = threads};
  const sfit_status status = read_files(&s, files);
  test_is_reading = false;
  for (size_t e = 0; status == SFIT_OK && e < s.examples.count; e++) {
    list_example(&s, e);
  }
  return finish(&s, status);
}

const char *test_listing(test_files files) {
  return list_files(files, NULL, 0);
}

const char *test_numbered(test_files files, int threads) {
  return list_files(files, NULL, threads);
}

const char *test_changed(test_files files, const char *changes) {
  return list_files(files, changes, 0);
}

const char *test_written(test_files files) {
  session s = {0};
  const sfit_status status = read_files(&s, files);
  test_is_reading = false;
  if (status == SFIT_OK) {
    sfit_reader_write(s.reader, &s.examples, NULL, s.examples.gold, NULL, &s.text);
  }
  return finish(&s, status);
}
