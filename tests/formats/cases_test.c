// SPDX-License-Identifier: GPL-3.0-or-later
// Faults that users of other tools have met, from the data file to the result.
#include "core/base/memory.h"
#include "tests/support/listing.h"

#include <jansson.h>
#include <locale.h>
#include <unistd.h>

static test_result run(const char *text, const char *data, const char *rest) {
  test_write("train", text);
  test_write("e.yaml", test_format("{data: {train: train, %s}, %s}", data, rest));
  return test_shell("sfit run e.yaml --output run --threads 1 --quiet");
}

static void fit(const char *text, const char *data, const char *rest) {
  const test_result result = run(text, data, rest);
  cr_assert_eq(result.status, 0, "%s", result.err);
}

static double result_of(const char *section, const char *key) {
  json_t *results = json_load_file(test_path("run/results.json"), 0, NULL);
  const json_t *value = json_object_get(json_object_get(results, section), key);
  cr_assert(json_is_number(value), "no %s.%s", section, key);
  const double number = json_number_value(value);
  json_decref(results);
  return number;
}

// `start` is the feature and the part.
static double weight_of(const char *start) {
  const char *row = strstr(test_read(test_path("run/weights.tsv")), test_format("\n%s\t", start));
  cr_assert_not_null(row, "no weight %s", start);
  return strtod(row + strlen(start) + 2, NULL);
}

static void assert_one_line(test_result result, int status, const char *words) {
  cr_assert_eq(result.status, status, "%s", result.err);
  ASSERT_HOLDS(result.err, words);
  cr_assert_str_eq(strchr(result.err, '\n'), "\n", "%s", result.err);
  cr_assert_neq(access(test_path("run/model.sfit"), F_OK), 0);
}

// The objectives are CRFsuite's.
Test(cases, one_sequence_of_two_items) {
  fit("a\tx\nb\ty\n", "format: crfsuite", "structure: chain");
  cr_assert_eq(result_of("model", "parameters"), 3);
  ASSERT_CLOSE(result_of("fit", "objective"), 1.1665925, 1e-6);
  fit("a\tx\nb\ty\n", "format: crfsuite", "structure: chain, features: {combinations: all}");
  cr_assert_eq(result_of("model", "parameters"), 8);
  ASSERT_CLOSE(result_of("fit", "objective"), 1.064542, 1e-6);
}

// With weights w and -w the objective is 2 log(1 + exp(-2w)) + 2w^2, least where w (1 + exp(2w))
// = 1.
Test(cases, a_seen_pair_with_a_negative_value_keeps_its_weight) {
  fit("a\tx:1\n\nb\tx:-1\n", "format: crfsuite", "structure: chain");
  ASSERT_CLOSE(weight_of("x\ta"), 0.3374158, 1e-5);
  ASSERT_CLOSE(weight_of("x\tb"), -0.3374158, 1e-5);
  ASSERT_CLOSE(result_of("fit", "objective"), 1.0509141, 1e-6);
}

// The outputs AB, AA, BB and BA score 800, 0, 0 and -800, and the last is observed.
Test(cases, steps_that_score_800_overflow_nothing) {
  test_write("start.tsv",
             "feature\tpart\tweight\n[transition]\tA -> B\t800\n[transition]\tB -> A\t-800\n");
  fit("B\tx\nA\tx\n", "format: crfsuite",
      "structure: chain, features: {combinations: all}, init: start.tsv, "
      "optimizer: {max_iterations: 0}");
  ASSERT_CLOSE(result_of("fit", "loss"), 1600, 1e-12);
  const char *line = test_shell("sfit predict run/model.sfit train --json --marginals").out;
  ASSERT_HOLDS(line, "\"output\":[\"A\",\"B\"]");
  ASSERT_HOLDS(line, "\"log_z\":800");
  cr_assert(strstr(line, "nan") == NULL && strstr(line, "null") == NULL, "%s", line);
}

Test(cases, bad_data_gets_one_line_and_leaves_no_model) {
  assert_one_line(run("", "format: crfsuite", "structure: chain"), 2,
                  "train: this file holds no examples");
  assert_one_line(run("\n\n", "format: conll", "structure: chain"), 2,
                  "train: this file holds no examples");
  assert_one_line(run("A\tf:nan\n", "format: crfsuite", "structure: chain"), 2,
                  "train:1:5: in 'f:nan'");
  assert_one_line(run("x,y\n1,a\n2\n", "format: csv, label: y", "structure: chain"), 2,
                  "train:3: this row has 1 cell");
  assert_one_line(run("a A\n", "format: conll, test: absent", "structure: chain"), 2, "absent");
  assert_one_line(run("a A\n", "format: conll", "structure: chain, features: {templates: absent}"),
                  2, "absent");
}

Test(cases, a_label_unseen_in_training_is_echoed) {
  fit("A\tx\nA\tx\nA\tx\n\nB\ty\n", "format: crfsuite", "structure: chain");
  test_write("new", "A\tx\nC\tx\nA\tx\n");
  ASSERT_TEXT(test_shell("sfit predict run/model.sfit new").out, "A\tA\tx\nA\tC\tx\nA\tA\tx\n\n");
}

Test(cases, labels_and_paths_in_any_script_are_exact) {
  test_shell("mkdir 'Höhe über Null'");
  test_write("Höhe über Null/a b.conll", "田中 B-人名\n\nqué B-qué\n");
  const test_result result =
      test_shell("cd Höhe* && sfit new 'a b.conll' | grep -v test_fraction > ../e.yaml && "
                 "sfit run ../e.yaml --quiet --output 'ö run' && cut -d' ' -f1 'a b.conll' | "
                 "LC_ALL=C sfit predict 'ö run/model.sfit' -");
  ASSERT_TEXT(result.out, "田中 B-人名\n\nqué B-qué\n\n");
}

Test(cases, an_output_that_cannot_be_written_fails_before_fitting) {
  test_write("run", "a file in the folder's way");
  const test_result result = run("x,y\n0,1\n2,0\n", "format: csv, label_set: y",
                                 "structure: independent, objective: {l2: 0}");
  cr_assert_neq(result.status, 0);
  cr_assert_null(strstr(result.err, "optimum"), "%s", result.err); // which a fit would have found
  ASSERT_HOLDS(result.err, "run");
  ASSERT_TEXT(test_read(test_path("run")), "a file in the folder's way");
}

// Permissions do not bind root, but a limit on the size of files does.
Test(cases, an_older_model_outlives_a_run_that_cannot_write) {
  fit("a\tx\nb\ty\n", "format: crfsuite", "structure: chain");
  test_shell("cp run/model.sfit older");
  const test_result result =
      test_shell("(trap '' XFSZ; ulimit -f 0; sfit run e.yaml --output run --set objective.l2=2; "
                 "echo status $?) 2>&1 | cat");
  ASSERT_HOLDS(result.out, "status 1\n");
  cr_assert_null(strstr(result.out, "iteration"), "%s", result.out);
  cr_assert_eq(test_shell("cmp older run/model.sfit").status, 0);
}

Test(cases, five_billion_weights_are_declined) {
  const char *text = test_shell("seq 0 5000 | awk '{print $1, $1 %% 1000}'").out;
  assert_one_line(run(text, "format: conll",
                      "structure: chain, features: {templates: ['B%x[0,0]'], combinations: all}"),
                  1, "5e+09 weights");
  ASSERT_HOLDS(test_read(test_path(".err")), " GB");
}

Test(cases, separation_is_named_and_a_penalty_cures_it) {
  const char *text = "dose,y\n0,1\n0,1\n2,0\n1,0\n";
  const test_result result =
      run(text, "format: csv, label_set: y", "structure: independent, objective: {l2: 0}");
  cr_assert_eq(result.status, 1);
  ASSERT_HOLDS(result.err, "no finite optimum");
  ASSERT_HOLDS(result.err, "dose");
  fit(text, "format: csv, label_set: y", "structure: independent, objective: {l2: 0.1}");
  cr_assert_lt(weight_of("dose\ty"), 0);
}

// At the optimum, the expected x of the two sets add up to the chosen 2 + 3.5.
Test(cases, choice_sets_of_two_sizes) {
  fit("g,x,y\n1,1,0\n1,2,1\n1,3,0\n2,1.5,0\n2,3.5,1\n", "format: csv, group: g, chosen: y",
      "structure: enumerate");
  ASSERT_CLOSE(weight_of("x\tchosen"), 0.6690135, 1e-5);
  ASSERT_CLOSE(result_of("fit", "loss"), 1.4755605, 1e-6);
}

Test(cases, a_host_with_a_decimal_comma_reads_the_same_numbers) {
  // The other categories are missing, which localedef forgives with a warning.
  test_write(
      "comma.def",
      "LC_NUMERIC\ndecimal_point \"<U002C>\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n");
  test_shell("localedef -c -i ./comma.def ./comma");
  setenv("LOCPATH", test_path("."), 1);
  cr_assert_not_null(setlocale(LC_NUMERIC, "comma"));
  ASSERT_LISTS("0.5 [1:1.25 2:0.0025]\n", "format: libsvm", "bias: false",
               "0.50 1:1.25 2:2.5e-3\n");
  ASSERT_REFUSES("train:1:5: in 'f:1,5e0'", "format: crfsuite", "", "A\tf:1,5e0\n");
  setlocale(LC_NUMERIC, "C");
}
