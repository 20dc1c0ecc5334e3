// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/support/runs.h"

#include "core/base/buffer.h"
#include "core/base/random.h"

#include <stdlib.h>

const char *test_header(test_task task) {
  static const char *const columns[TEST_TASKS] = {"x,word,tag", "x,z,red,green,blue",
                                                  "mode,cost,time,chosen"};
  return test_format("id,weight,person,fold,%s\n", columns[task]);
}

static double noise(sfit_random *random) {
  return 2 * sfit_random_uniform(random) - 1;
}

// Some words are rare, so that a share of the examples lacks them.
static void add_chain(sfit_random *random, const char *facts, sfit_buffer *rows) {
  size_t tag = 0;
  for (size_t items = 2 + sfit_random_below(random, 5); items > 0; items--) {
    tag = (tag + sfit_random_below(random, 2) + (sfit_random_below(random, 5) == 0)) % 3;
    const size_t word = 3 * tag + sfit_random_below(random, 2 + sfit_random_below(random, 12));
    sfit_buffer_print(rows, "%s,%.3f,w%zu,%c\n", facts, (double)tag + 2 * noise(random), word,
                      "ABC"[tag]);
  }
}

static void add_label_set(sfit_random *random, const char *facts, sfit_buffer *rows) {
  const double x = noise(random);
  const double z = noise(random);
  const int red = x + 2 * noise(random) > 0;
  const int green = z + 2 * red - 1 + 2 * noise(random) > 0;
  const int blue = x - z + 2 * red - 1 + 2 * noise(random) > 0;
  sfit_buffer_print(rows, "%s,%.3f,%.3f,%d,%d,%d\n", facts, x, 30 * z, red, green, blue);
}

static void add_choice(sfit_random *random, const char *facts, sfit_buffer *rows) {
  static const char *const modes[] = {"car", "bus", "train"};
  double cost[3];
  double time[3];
  double odds[3];
  for (size_t m = 0; m < 3; m++) {
    cost[m] = noise(random);
    time[m] = noise(random);
    odds[m] = exp(-cost[m] - time[m]);
  }
  const size_t chosen =
      sfit_draw(odds, 3, sfit_random_uniform(random) * (odds[0] + odds[1] + odds[2]));
  for (size_t m = 0; m < 3; m++) {
    sfit_buffer_print(rows, "%s,%s,%.3f,%.1f,%d\n", facts, modes[m], 2 + cost[m], 60 + 40 * time[m],
                      m == chosen);
  }
}

const char *test_example(test_task task, size_t number, size_t id, double weight) {
  static void (*const add[TEST_TASKS])(sfit_random *, const char *,
                                       sfit_buffer *) = {add_chain, add_label_set, add_choice};
  sfit_random random = sfit_random_start(task, number);
  sfit_buffer rows = {0};
  add[task](&random, test_format("e%zu,%g,p%zu,%c", id, weight, number / 3, "abc"[number / 3 % 3]),
            &rows);
  const char *text = test_format("%s", sfit_buffer_text(&rows));
  sfit_buffer_free(&rows);
  return text;
}

void test_write_examples(const char *name, test_task task, size_t first, size_t count) {
  sfit_buffer text = {0};
  sfit_buffer_add_text(&text, test_header(task));
  for (size_t number = first; number < first + count; number++) {
    sfit_buffer_add_text(&text, test_example(task, number, number, 1));
  }
  test_write(name, sfit_buffer_text(&text));
  sfit_buffer_free(&text);
}

void test_write_experiment(test_task task, size_t examples) {
  static const char *const rest[TEST_TASKS] = {
      "  group: id\n  label: tag\nfeatures: {columns: [x], categorical: [word]}\n"
      "structure: chain\n",
      "  label_set: [red, green, blue]\nfeatures: {columns: [x, z]}\nstructure: pairwise\n",
      "  group: id\n  candidate: mode\n  chosen: chosen\nfeatures: {columns: [cost, time]}\n"
      "structure: enumerate\n"};
  test_write_examples("train.csv", task, 0, examples);
  test_write_examples("test.csv", task, 100000, 7);
  test_write(
      "experiment.yaml",
      test_format("threads: 1\ndata:\n  train: train.csv\n  test: test.csv\n%s", rest[task]));
}

test_result test_expect(test_result result, int status, const char *words, const char *file,
                        int line) {
  cr_assert(result.status == status, "%s:%d: exit status %d, wanted %d: %.3000s%.1000s", file, line,
            result.status, status, result.err, result.out);
  test_assert_holds(result.err, words, file, line);
  return result;
}

const json_t *test_json_at(const json_t *value, const char *path) {
  for (const char *key = path; *key != '\0'; key += *key == '/') {
    const size_t length = strcspn(key, "/");
    value = json_is_array(value) ? json_array_get(value, strtoul(key, NULL, 10))
                                 : json_object_getn(value, key, length);
    key += length;
  }
  cr_assert_not_null(value, "no %s", path);
  return value;
}

const json_t *test_result_at(const char *folder, const char *key) {
  static json_t *loaded; // keeps every tree until the test ends
  loaded = loaded != NULL ? loaded : json_array();
  json_t *entry = json_load_file(test_path(test_format("%s/results.json", folder)), 0, NULL);
  cr_assert(json_array_append_new(loaded, entry) == 0, "%s has no results.json", folder);
  while (*key != '\0') {
    const size_t length = strcspn(key, ".");
    entry = json_is_array(entry) ? json_array_get(entry, strtoul(key, NULL, 10))
                                 : json_object_get(entry, test_format("%.*s", (int)length, key));
    key += length + (key[length] == '.');
  }
  return entry;
}

double test_number(const char *folder, const char *key) {
  const json_t *entry = test_result_at(folder, key);
  cr_assert(json_is_number(entry), "%s has no number %s", folder, key);
  return json_number_value(entry);
}

const char *test_text(const char *folder, const char *key) {
  const json_t *entry = test_result_at(folder, key);
  cr_assert(json_is_string(entry), "%s has no text %s", folder, key);
  return json_string_value(entry);
}

void test_assert_alike(const char *first, const char *second, double tolerance) {
  const char *a = test_read(test_path(first));
  const char *b = test_read(test_path(second));
  cr_assert(*a != '\0', "%s is empty", first);
  while (*a != '\0' || *b != '\0') {
    const size_t length_a = strcspn(a, "\t\n");
    const size_t length_b = strcspn(b, "\t\n");
    if (length_a != length_b || strncmp(a, b, length_a) != 0) {
      char *end_a = NULL;
      char *end_b = NULL;
      const double x = strtod(a, &end_a);
      const double y = strtod(b, &end_b);
      cr_assert(end_a == a + length_a && end_b == b + length_b &&
                    fabs(x - y) <= tolerance * fmax(1, fabs(y)),
                "%s has '%.*s' where %s has '%.*s'", first, (int)length_a, a, second, (int)length_b,
                b);
    }
    cr_assert(a[length_a] == b[length_b], "%s and %s differ in shape", first, second);
    a += length_a + (a[length_a] != '\0');
    b += length_b + (b[length_b] != '\0');
  }
}

size_t test_count(const char *text, const char *words) {
  size_t count = 0;
  for (text = strstr(text, words); text != NULL; text = strstr(text + 1, words)) {
    count++;
  }
  return count;
}
