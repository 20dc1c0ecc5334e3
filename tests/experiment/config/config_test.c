// SPDX-License-Identifier: GPL-3.0-or-later
// Reading an experiment file, changing it, and its limits.
#include "core/base/memory.h"
#include "experiment/config/config.h"
#include "experiment/config/yaml.h"
#include "tests/support/runs.h"

static sfit_value *config;

static void free_config(void) {
  sfit_value_free(config);
  config = NULL;
}

TestSuite(config, .fini = free_config);

static sfit_status parse(const char *text) {
  free_config();
  return sfit_config_parse(text, strlen(text), "folder/trial.yaml", &config, &test_error);
}

static const char *shown(const char *key) {
  const sfit_value *value = sfit_config_get(config, key);
  if (value == NULL) {
    return "absent";
  }
  sfit_buffer text = {0};
  sfit_yaml_describe(value, &text);
  const char *words = test_format("%s", sfit_buffer_text(&text));
  sfit_buffer_free(&text);
  return words;
}

static void set(const char *key, const char *yaml) {
  ASSERT_OK(sfit_config_set(config, key, yaml, "--set", &test_error));
}

Test(config, spells_out_shorthands_and_dotted_keys) {
  ASSERT_OK(parse("objective.l1: 2\nstructure: chain\nobjective: {l2: 3}\nseed:\n"
                  "sweep: {features: {min_count: [1, null]}}\n"));
  cr_assert_str_eq(shown("structure"), "{type: chain}");
  cr_assert_str_eq(shown("objective"), "{l2: 3, l1: 2}");
  cr_assert_str_eq(shown("sweep"), "{features.min_count: [1, null]}");
  cr_assert_str_eq(shown("name"), "trial");
  cr_assert_str_eq(shown("seed"), "absent");
}

Test(config, paths_are_relative_to_the_file_but_not_in_set) {
  ASSERT_OK(parse("data: {train: a.csv, test: /b.csv, label_set: l.xml, label: c.csv}\n"
                  "features: {templates: ['U:%x[0,0]']}\nsweep: {data.dev: [d.csv]}\n"));
  set("init", "w.tsv");
  cr_assert_str_eq(shown("data"),
                   "{train: folder/a.csv, test: /b.csv, label_set: folder/l.xml, label: c.csv}");
  cr_assert_str_eq(shown("features.templates"), "[U:%x[0,0]]");
  cr_assert_str_eq(shown("sweep"), "{data.dev: [folder/d.csv]}");
  cr_assert_str_eq(shown("init"), "w.tsv");
}

Test(config, set_replaces_a_section_or_changes_one_key) {
  ASSERT_OK(parse("structure: {type: pairwise, graph: chain, sweeps: 3}\n"));
  set("structure.graph", "[[a, b]]");
  set("structure.sweeps", "null");
  cr_assert_str_eq(shown("structure"), "{type: pairwise, graph: [[a, b]]}");
  set("structure", "chain");
  cr_assert_str_eq(shown("structure"), "{type: chain}");
  set("data.delimiter", "|");
  cr_assert_str_eq(shown("data"), "{delimiter: |}");
  ASSERT_FAILS(sfit_config_set(config, "name.x", "1", "--set", &test_error), SFIT_INVALID,
               "'name' holds no keys");
}

Test(config, expands_aliases_and_merges) {
  ASSERT_OK(parse("structure: &s {type: pairwise, graph: tree}\n"
                  "sweep: {structure: [*s, {<<: *s, graph: full}]}\n"));
  cr_assert_str_eq(shown("sweep"),
                   "{structure: [{type: pairwise, graph: tree}, {graph: full, type: pairwise}]}");
}

Test(config, refuses_a_merge_in_a_dotted_key) {
  static const char *const texts[] = {"<<.l2: 1\n", "objective.<<: {l2: 1}\n"};
  for (size_t i = 0; i < SFIT_COUNT_OF(texts); i++) {
    cr_assert_eq(parse(texts[i]), SFIT_INVALID);
    ASSERT_HOLDS(test_error.message, "cannot be part of a dotted key");
  }
  ASSERT_OK(parse("sweep: {a.<<b: [1]}\n"));
}

Test(config, reads_the_same_however_it_was_saved) {
  static const char *const texts[] = {
      "name: é\r\nstructure: chain\r\n", "\xEF\xBB\xBFname: é\nstructure: chain",
      "---\nname: é  \n\nstructure:   chain # why\n---\n", "name: é\rstructure: chain\r",
      "{\"name\": \"\\u00e9\", \"structure\": \"chain\"}"};
  for (size_t t = 0; t < sizeof texts / sizeof *texts; t++) {
    ASSERT_OK(parse(texts[t]));
    cr_assert_str_eq(shown("name"), "é");
    cr_assert_str_eq(shown("structure.type"), "chain");
  }
  free_config();
  static const char utf16[] = "\xFF\xFEn\0a\0m\0e\0:\0 \0\xE9\0\r\0\n\0";
  ASSERT_OK(sfit_config_parse(utf16, sizeof utf16 - 1, "x.yaml", &config, &test_error));
  cr_assert_str_eq(shown("name"), "é");
}

Test(config, refuses_bad_yaml_at_its_place) {
  static const char *const cases[][2] = {
      {"seed: 1\nname: a\nseed: 2\n", "trial.yaml:3:1: key 'seed' is also on line 1"},
      {"objective: {l2: 1}\nobjective.l2: 2\n", ":2:1: key 'objective.l2' is also on line 1"},
      {"data:\n\ttrain: a\n", ":2:1: not valid YAML"},
      {"data:\n\ttrain: a\n", "indent with spaces"},
      {"```yaml\nseed: 1\n```\n", ":1:1: not valid YAML: this is a Markdown fence"},
      {"# a\u00a0b\né:\u00a0 a\nseed: 1\n", ":2:3: not valid YAML, and this is a no-break space"},
      {"init: \"C:\\data\"\n", "single quotes"},
      {"name: a\nseed: caf\xE9\n\n\n", ":2:"},
      {"name: caf\xE9\n\n\n", "save the file as UTF-8"},
      {"a: &a [*a]\n", ":1:8: alias '*a' follows no finished"},
      {"seed: 1\n---\nseed: 2\n", ":3:1: a second YAML document"},
      {"name: !odd a\n", "is a YAML tag"},
      {"name: \"a\\0b\"\n", "NUL"},
      {"[a]: 1\n", "a key must be a name"},
      {"features: {columns: [a, ~]}\n", ":1:25: this list has an empty or null item"},
      {"a,b\n1,2\n", "this is no experiment"},
      {"", "this is no experiment"}};
  for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
    ASSERT_FAILS(parse(cases[c][0]), SFIT_INVALID, cases[c][1]);
  }
}

Test(config, prints_what_reads_back_the_same) {
  ASSERT_OK(parse("name: 'null'\nx: ['', '~', 'a: b', \"l\\n\\t#\", '*a', ' s', 人名, {k: []}]\n"));
  sfit_buffer text = {0};
  sfit_value *again = NULL;
  ASSERT_OK(sfit_yaml_print(config, &text, &test_error));
  ASSERT_OK(sfit_yaml_parse(text.bytes, text.length, "again", true, &again, &test_error));
  cr_assert(sfit_yaml_equal(config, again), "%s", text.bytes);
  sfit_value_free(again);
  sfit_buffer_free(&text);
}

static void assert_one_line(const char *command, const char *words) {
  const test_result result = MUST_FAIL(2, words, "%s", command);
  cr_assert(test_count(result.err, "\n") == 1 && strstr(result.err, "; ") != NULL, "%s",
            result.err);
  cr_assert_str_eq(result.out, "");
  MUST_RUN("test ! -e runs/bad");
}

Test(mistakes, each_gets_one_line_and_status_2) {
  static const char *const cases[][2] = {
      {"s/^structure/structur/", "bad.yaml:7:1: unknown key 'structur'; did you mean 'structure'?"},
      {"s/  train:/  trian:/", "bad.yaml:3:3: unknown key 'data.trian'; did you mean 'train'?"},
      {"s/train.csv/gone.csv/", "bad.yaml:3:10: cannot read 'gone.csv': No such file"},
      {"s/test.csv/gone.csv/", "bad.yaml:4:9: cannot read 'gone.csv': No such file"},
      {"s/train.csv/ragged.csv/", "ragged.csv:4"},
      {"s/test.csv/ragged.csv/", "ragged.csv:4"},
      {"s/pairwise/spanning_tree/", "bad.yaml:7:12: structure 'spanning_tree' does not fit"},
      {"/^structure/d", "'structure' is missing"},
      {"$a objective: {l2: -1}", "bad.yaml:8:17: objective.l2 is -1"},
      {"$a objective: {l1: 1}\\noptimizer: bfgs", "bad.yaml:9:12: "},
      {"$a version: 2", "bad.yaml:8:10: version is 2"},
      {"$a sweep: {objective.l2: [1, 2]}", "bad.yaml:8:9: the sweep has no held-out data"},
      {"$a sweep: {objective.l2: [1, x]}", "bad.yaml:8:27: objective.l2 is 'x'"},
      {"$a sweep: {threads: [1, 2]}", "threads is the same for the whole run"},
      {"$a validation: {metric: bic}", "bic needs a likelihood without a penalty"},
      {"$a validation: {folds: 21}", "21 folds are more than the 20 examples"}};
  test_write_experiment(TEST_LABEL_SET, 20);
  MUST_RUN("sed '4s/,[01]$//' train.csv > ragged.csv");
  for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
    MUST_RUN("sed '%s' experiment.yaml > bad.yaml", cases[c][0]);
    assert_one_line("sfit run bad.yaml", cases[c][1]);
    assert_one_line("sfit check bad.yaml", cases[c][1]);
  }
}

#ifdef SFIT_SANITIZED
#define CAPPED "timeout 100 "
#else
#define CAPPED "ulimit -v 400000; ulimit -s 512; timeout 100 "
#endif

static void add_copies(sfit_buffer *text, const char *words, size_t count) {
  for (size_t i = 0; i < count; i++) {
    sfit_buffer_add_text(text, words);
  }
}

static void assert_refused(sfit_buffer *text, const char *words) {
  test_write("bad.yaml", test_format("%s%s", test_read(test_path("experiment.yaml")), text->bytes));
  sfit_buffer_free(text);
  assert_one_line(CAPPED "sfit run bad.yaml", words);
}

Test(limits, are_refused_under_a_cap_on_memory) {
  test_write_experiment(TEST_LABEL_SET, 20);
  sfit_buffer text = {0};
  add_copies(&text, "# a comment\n", 800000);
  assert_refused(&text, "larger than the limit of 8388608 bytes");
  assert_one_line(CAPPED "sfit run /dev/zero", "larger than the limit");

  sfit_buffer_add_text(&text, "name: ");
  add_copies(&text, "[", 1000000);
  assert_refused(&text, "nested over 32 deep");

  sfit_buffer_add_text(&text, "a0: &a0 [x]\n");
  for (int level = 1; level < 40; level++) {
    sfit_buffer_print(&text, "a%d: &a%d [*a%d]\n", level, level, level - 1);
  }
  assert_refused(&text, "nested over 32 deep");

  sfit_buffer_add_text(&text, "a0: &a0 x\n");
  for (int level = 1; level < 20; level++) {
    sfit_buffer_print(&text, "a%d: &a%d [", level, level);
    add_copies(&text, test_format("*a%d, ", level - 1), 9);
    sfit_buffer_add_text(&text, "x]\n");
  }
  assert_refused(&text, "with its aliases expanded");

  for (int key = 0; key < 100000; key++) {
    sfit_buffer_print(&text, "k%d: 1\n", key);
  }
  assert_refused(&text, "over 1000 keys");

  static const char *const keys[] = {"seed", "objective.l1", "objective.l2", "features.min_count"};
  for (size_t k = 0; k < 4; k++) {
    sfit_buffer_print(&text, "sweep.%s: [", keys[k]);
    add_copies(&text, "1, ", 999);
    sfit_buffer_add_text(&text, "1]\n");
  }
  assert_refused(&text, "1e+12 combinations, and the limit is 10000");
}

Test(limits, leave_room_for_a_wide_table) {
  enum { COLUMNS = 50000 };
  sfit_buffer names = {0};
  sfit_buffer cells = {0};
  for (int c = 0; c < COLUMNS; c++) {
    sfit_buffer_print(&names, "gene%d,", c);
    sfit_buffer_print(&cells, "%d,", c % 3);
  }
  test_write("wide.csv", test_format("%sy\n%sa\n%sb\n", names.bytes, cells.bytes, cells.bytes));
  test_write("wide.yaml", test_format("data: {train: wide.csv, label: y}\nstructure: independent\n"
                                      "threads: 1\nfeatures: {bias: false, columns: [%s]}\n",
                                      names.bytes));
  sfit_buffer_free(&names);
  sfit_buffer_free(&cells);
  MUST_RUN(CAPPED "sfit run wide.yaml --output out");
  ASSERT_CLOSE(test_number("out", "fit.objective"), 2 * log(2), 1e-12);
}

// Either would overflow the small stack if it took 8 bytes of it for each item.
Test(limits, leave_room_for_a_long_sequence_and_a_large_choice) {
  MUST_RUN("awk 'BEGIN { print \"g,x,y\"; for (i = 0; i < 100000; i++) "
           "print 1 \",\" i %% 7 \",\" (i == 5) }' > long.csv");
  test_write("long.yaml", "data: {train: long.csv, group: g}\nthreads: 1\nobjective: {l2: 1}\n"
                          "optimizer: {max_iterations: 0}\n");
  MUST_RUN(CAPPED "sfit run long.yaml --set data.label=y --set structure=chain --output out");
  ASSERT_CLOSE(test_number("out", "fit.loss"), 100000 * log(2), 1e-10);
  MUST_RUN(CAPPED "sfit run long.yaml --set data.chosen=y --set structure=enumerate --output out");
  ASSERT_CLOSE(test_number("out", "fit.loss"), log(100000), 1e-10);
}

#ifndef SFIT_SANITIZED
Test(limits, refuse_more_weights_than_memory_holds) {
  MUST_RUN(
      "awk 'BEGIN { for (i = 0; i < 20000; i++) print \"w\" i, \"l\" i %% 1000, \"\\n\" }' > t");
  test_write("big.yaml", "data: {format: conll, train: t}\nstructure: independent\nthreads: 1\n"
                         "features: {templates: ['U:%x[0,0]'], combinations: all}\n");
  MUST_FAIL(1, "2e+07 weights need", CAPPED "sfit run big.yaml");
}
#endif
