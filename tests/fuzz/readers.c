// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/fuzz/readers.h"

#include "core/base/memory.h"
#include "experiment/config/yaml.h"
#include "formats/guess/guess.h"
#include "formats/reader.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static sfit_error error;

static void require(bool holds, const char *claim) {
  if (!holds) {
    fprintf(stderr, "not so: %s (last error: %s)\n", claim, error.message);
    abort();
  }
}

const char *fuzz_file(const uint8_t *bytes, size_t size) {
  static int file = -1;
  static char path[32];
  if (file < 0) {
    file = memfd_create("input", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  }
  require(ftruncate(file, 0) == 0 && pwrite(file, bytes, size, 0) == (ssize_t)size,
          "the input can be written");
  return path;
}

// What two readings of one file must agree on.
typedef struct tally {
  size_t examples;
  size_t items;
  size_t entries;
  uint64_t ids;
} tally;

static void count_rows(const sfit_dataset *data, size_t example, sfit_source source, tally *sums) {
  const sfit_rows rows = sfit_dataset_rows(data, example, source);
  for (size_t i = rows.starts[0]; i < rows.starts[rows.count]; i++) {
    require(rows.ids[i] < data->vocabulary->attributes[source].names.count, "ids have names");
    const double value = sfit_rows_value(&rows, i);
    require(isfinite(value) || (isnan(value) && data->vocabulary->attributes[source].has_gaps),
            "values are finite, or marked as missing");
    sums->entries++;
    sums->ids = sums->ids * 31 + rows.ids[i];
  }
}

static void count(const sfit_dataset *data, tally *sums) {
  const sfit_vocabulary *vocabulary = data->vocabulary;
  for (size_t e = 0; e < data->count; e++) {
    const sfit_record *record = &data->records[e];
    const size_t values =
        vocabulary->task->shape(vocabulary->labels.count + data->new_labels.count, record->items)
            .values;
    require(isfinite(record->weight) && record->weight >= 0, "weights are finite, from 0 up");
    for (size_t v = 0; v < sfit_dataset_variables(data, e); v++) {
      const int32_t gold = sfit_dataset_gold(data, e)[v];
      require(gold == SFIT_UNKNOWN || (size_t)gold < values, "gold values are in range");
    }
    for (sfit_source s = 0; s < (sfit_source)SFIT_SOURCES; s++) {
      if (sfit_vocabulary_has(vocabulary, s)) {
        count_rows(data, e, s, sums);
      }
    }
    sums->examples++;
    sums->items += record->items;
  }
}

static void write_back(sfit_reader *reader, const sfit_dataset *data) {
  double *probabilities = sfit_allocate(data->gold_count + data->item_count, sizeof(double));
  sfit_buffer text = {0};
  sfit_reader_write(reader, data, NULL, data->gold, probabilities, &text);
  sfit_reader_item_text(reader, 0, 0, &text);
  sfit_buffer_free(&text);
  free(probabilities);
}

static bool read_file(const sfit_reading *reading, const sfit_vocabulary *vocabulary, size_t items,
                      tally *sums) {
  sfit_dataset data = {.vocabulary = vocabulary};
  sfit_reader *reader = NULL;
  bool sound = sfit_reader_open(reading, &reader, &error) == SFIT_OK;
  while (sound && (sound = sfit_reader_read(reader, items, &data, &error) == SFIT_OK) &&
         data.count > 0) {
    count(&data, sums);
    write_back(reader, &data);
  }
  sfit_reader_close(reader);
  sfit_dataset_free(&data);
  return sound;
}

static void read_and_compare(const sfit_schema *schema, const char *path) {
  sfit_vocabulary vocabulary = {0};
  const sfit_reading training = {.schema = schema, .path = path, .growing = &vocabulary};
  tally first = {0};
  if (read_file(&training, &vocabulary, SIZE_MAX, &first)) {
    sfit_schema *stored = NULL;
    require(sfit_schema_restore_with(sfit_schema_settings(schema), sfit_schema_resources(schema),
                                     &stored, &error) == SFIT_OK,
            "a schema loads from its own settings");
    sfit_reading again = {.schema = stored, .path = path, .keep_text = true};
    tally second = {0};
    require(read_file(&again, &vocabulary, 2, &second), "a training file can be evaluated");
    require(memcmp(&first, &second, sizeof first) == 0, "both readings give the same examples");
    again.gold_optional = true; // with fewer names to look for, a title may pass for a header
    read_file(&again, &vocabulary, 2, &second);
    sfit_schema_free(stored);
  }
  sfit_vocabulary_free(&vocabulary);
}

// Takes the maps over.
static void create_and_read(const char *path, sfit_value *data, sfit_value *features) {
  sfit_schema *schema = NULL;
  if (sfit_schema_create(data, features, &schema, &error) == SFIT_OK) {
    read_and_compare(schema, path);
  }
  sfit_schema_free(schema);
  sfit_value_free(data);
  sfit_value_free(features);
}

static sfit_value *parse_map(const char *train, const char *inside) {
  sfit_buffer text = {0};
  sfit_value *map = NULL;
  sfit_buffer_print(&text, "{%s}", inside);
  require(sfit_yaml_parse(text.bytes, text.length, "settings", false, &map, &error) == SFIT_OK &&
              (train == NULL || sfit_value_put_text(map, "train", train, &error) == SFIT_OK),
          "the target's settings are sound");
  sfit_buffer_free(&text);
  return map;
}

void fuzz_read(const char *path, const char *data, const char *features) {
  create_and_read(path, parse_map(path, data), parse_map(NULL, features));
}

void fuzz_guess(const char *path, const char *format) {
  sfit_guess guess = {.data = parse_map(path, format),
                      .features = parse_map(NULL, ""),
                      .suggestions = parse_map(NULL, "")};
  if (sfit_guess_settings(&guess, &error) == SFIT_OK) {
    create_and_read(path, guess.data, guess.features);
  } else {
    sfit_value_free(guess.data);
    sfit_value_free(guess.features);
  }
  sfit_value_free(guess.suggestions);
}
