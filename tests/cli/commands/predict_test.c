// SPDX-License-Identifier: GPL-3.0-or-later
// The commands that use a model. A stored model's experiment.yaml derives its numbers.
#include "core/base/memory.h"
#include "tests/support/runs.h"
#include "tests/support/support.h"

#include <jansson.h>

#define STORED "'" SFIT_SOURCE_DIR "/tests/stored/'"
#define CHAIN STORED "chain/model.sfit"
#define LABEL_SET STORED "label_set/model.sfit"
#define WORKED "'" SFIT_SOURCE_DIR "/configs/worked/'"

static json_t *latest; // what the last call of `run_json` printed

static const char *output_of(const char *command) {
  const test_result result = test_shell("%s", command);
  cr_assert_eq(result.status, 0, "%s: %s", command, result.err);
  return result.out;
}

static void refused(const char *command, const char *words) {
  const test_result result = test_shell("%s", command);
  cr_assert_eq(result.status, 2, "%s: %s", command, result.err);
  ASSERT_HOLDS(result.err, words);
}

static void run_json(const char *command) {
  json_decref(latest);
  latest = json_loads(output_of(command), 0, NULL);
  cr_assert_not_null(latest, "%s", command);
}

static const json_t *at(const char *path) {
  return test_json_at(latest, path);
}

static void number_is(const char *path, double wanted) {
  cr_assert(json_is_number(at(path)), "%s", path);
  test_assert_close(json_number_value(at(path)), wanted, 1e-12, path, __FILE__, __LINE__);
}

static void json_is(const char *path, const char *wanted) {
  char *found = json_dumps(at(path), JSON_COMPACT | JSON_ENCODE_ANY);
  cr_assert_str_eq(found, wanted, "%s is %s", path, found);
  free(found);
}

// ---- predict ----

Test(predict, a_stored_chain_gives_its_known_distribution) {
  const double odds[] = {30, 3, 2, 1};
  run_json("printf 'x\\ny\\n' | sfit predict " CHAIN " - --top 9 --marginals --samples 2000");
  json_is("output", "[\"B-人名\",\"B-qué\"]");
  json_is("top/1/output", "[\"B-qué\",\"B-qué\"]");
  number_is("log_z", log(36));
  number_is("probability", 30. / 36);
  number_is("marginals/0/B-人名", 32. / 36);
  number_is("marginals/1/B-人名", 3. / 36);
  cr_assert_eq(json_array_size(at("top")), 4);
  double entropy = 0;
  for (size_t i = 0; i < 4; i++) {
    const double p = odds[i] / 36;
    const json_t *output = at(test_format("top/%zu/output", i));
    double drawn = 0;
    for (size_t s = 0; s < 2000; s++) {
      drawn += json_equal(json_array_get(at("samples"), s), output);
    }
    number_is(test_format("top/%zu/probability", i), p);
    cr_assert_lt(fabs(drawn - 2000 * p), 4 * sqrt(2000 * p * (1 - p)));
    entropy -= p * log(p);
  }
  number_is("entropy", entropy);
}

Test(predict, a_stored_label_set_keeps_its_tree_and_scaling) {
  run_json("printf 'x\\n2\\n' | sfit predict " LABEL_SET " - --json --marginals");
  json_is("output", "[\"a\",\"b\",\"c\"]");
  number_is("log_z", log(90.5));
  number_is("probability", 45 / 90.5);
  number_is("marginals/c", 60.5 / 90.5);
  ASSERT_HOLDS(output_of("sfit inspect " LABEL_SET " --all"), "[pair]\ta & c\t1.6094379124341");
  ASSERT_HOLDS(output_of("sfit inspect " CHAIN " --top 1"), "B-qué  1.60944\n");
  ASSERT_HOLDS(output_of("sfit inspect " LABEL_SET " --top 2"),
               "x        b      1.09861\n(bias)   a     0.693147\n\n");
}

Test(predict, stored_models_of_the_other_structures_give_their_known_z) {
  static const struct {
    const char *folder;
    double z;
    double best;
  } cases[] = {{"choice", 11, 6}, {"powerset", 8, 5}, {"segments", 20, 3}, {"tree", 7, 6}};
  for (size_t i = 0; i < SFIT_COUNT_OF(cases); i++) {
    run_json(test_format("cd " STORED "%s && sfit predict model.sfit train.* --json | head -n 1",
                         cases[i].folder));
    number_is("log_z", log(cases[i].z));
    number_is("probability", cases[i].best / cases[i].z);
  }
}

Test(predict, stored_models_of_format_2_give_their_known_outputs) {
  static const struct {
    const char *folder;
    double z;
    double best; // its exp score
    const char *output;
  } cases[] = {
      {"tagger", 102, 35, "[\"B-X\",\"I-X\",\"I-X\"]"},
      {"segments", 16.875, 6, "[\"B-X\",\"L-X\",\"O\"]"},
      {"labelled_tree", 56, 30,
       "[{\"head\":2,\"relation\":\"nsubj\"},{\"head\":0,\"relation\":\"root\"}]"},
      {"subset", 14, 8, "[2,3]"},
      {"ordinal", 67, 60, "[\"high\"]"},
      {"ranking", 1, 24. / 55, "[\"b\",\"c\",\"a\"]"},
      {"wide", 21, 16, "\"c\""},
      {"table", 61, 60, "[\"yes\"]"},
      {"collinear", 7, 4, "3"},
  };
  for (size_t i = 0; i < SFIT_COUNT_OF(cases); i++) {
    // The copy leaves the model's vectors, maps and lexicons behind.
    run_json(test_format("from=" STORED "format-2/%s; rm -f input.*; "
                         "cp \"$from\"/model.sfit \"$from\"/input.* . && "
                         "sfit predict model.sfit input.* --json",
                         cases[i].folder));
    json_is("output", cases[i].output);
    number_is("log_z", log(cases[i].z));
    number_is("probability", cases[i].best / cases[i].z);
  }
}

Test(predict, a_stored_model_knows_which_weights_are_not_identified) {
  ASSERT_HOLDS(output_of("sfit inspect " STORED "format-2/collinear/model.sfit --all"),
               "age\tchosen\t1.0986122886681");
  ASSERT_HOLDS(output_of("sfit inspect " STORED "format-2/collinear/model.sfit --top 1"),
               "chosen  0.693147\n");
}

Test(predict, keeps_known_labels_and_names_a_contradiction) {
  test_write("some", "x ?\ny B-人名\n");
  run_json("sfit predict " CHAIN " some --keep-known --unknown '?' --json");
  json_is("output", "[\"B-人名\",\"B-人名\"]");
  number_is("probability", 2. / 3);
  run_json("sfit eval " CHAIN " some --unknown '?' --json");
  number_is("log_loss", log(36. / 3));
  number_is("confusion/0/count", 1);
  cr_assert_eq(json_array_size(at("confusion")), 1);
  test_write("odd", "x B-qué\n\nx B-new\n");
  refused("sfit predict " CHAIN " odd --keep-known", "odd:3: no output of example 2");
}

Test(predict, streams_the_same_on_any_threads_and_ends_quietly) {
  output_of("awk 'BEGIN { for (i = 0; i < 5000; i++) print \"x\\ny\\n\" }' > long");
  const char *command = "sfit predict " CHAIN " long --samples 2";
  const char *alone = output_of(test_format("%s --threads 1 | cksum", command));
  cr_assert_str_eq(output_of(test_format("%s --threads 3 | cksum", command)), alone);
  cr_assert_str_neq(output_of(test_format("%s --seed 1 | cksum", command)), alone);
  cr_assert_str_eq(output_of("sfit predict " CHAIN " long | grep -c 'y.B-qué'"), "5000\n");
  cr_assert_str_eq(test_shell("%s | head -n 1", command).err, "");
}

// p(00, 10, 01, 11) = (4, 3, 0.4, 3) / 10.4: the best set is empty, but a is likelier on than off.
Test(predict, a_moved_model_decodes_as_its_run_did) {
  test_write("dätä 1.csv", "x,a,b\n0,1,0\n1,0,1\n");
  test_write(
      "w.tsv",
      test_format(
          "feature\tpart\tweight\n(bias)\ta\t%.17g\n(bias)\tb\t%.17g\n[pair]\ta & b\t%.17g\n",
          log(0.75), log(0.1), log(10)));
  test_write(
      "e.yaml",
      "data: {train: dätä 1.csv, test: dätä 1.csv, label_set: [a, b]}\n"
      "structure: pairwise\ninit: w.tsv\noptimizer: {max_iterations: 0}\ndecode: marginal\n");
  output_of("sfit run e.yaml --quiet --output r && mkdir 'ö dir' && mv r/model.sfit 'ö dir' && rm "
            "e.yaml w.tsv");
  cr_assert_str_eq(output_of("sfit predict 'ö dir/model.sfit' 'dätä 1.csv'"),
                   output_of("cat r/predictions.csv"));
  run_json("sfit predict 'ö dir/model.sfit' 'dätä 1.csv' --json | head -n 1");
  json_is("output", "[\"a\"]");
  number_is("probability", 3 / 10.4);
  run_json("sfit predict 'ö dir/model.sfit' 'dätä 1.csv' --json --decode joint | head -n 1");
  json_is("output", "[]");
}

Test(predict, marks_what_is_approximate) {
  test_write("d.csv", "x,a,b\n0,1,0\n1,0,1\n");
  test_write(
      "e.yaml",
      "data: {train: d.csv, test: d.csv, label_set: [a, b]}\nobjective: {loss: pseudolikelihood}\n"
      "structure: {type: pairwise, inference: gibbs}\n");
  const char *summary = output_of("sfit run e.yaml --output r");
  ASSERT_HOLDS(summary, "approximate");
  ASSERT_HOLDS(summary, "pseudolikelihood");
  ASSERT_HOLDS(test_shell("sfit predict r/model.sfit d.csv").err, "approximate");
  const char *const tables[] = {"sfit eval r/model.sfit d.csv", "sfit inspect r/model.sfit",
                                "sfit explain e.yaml", "sfit compare r r"};
  for (size_t i = 0; i < SFIT_COUNT_OF(tables); i++) {
    ASSERT_HOLDS(output_of(tables[i]), "approximate");
  }
  run_json("sfit compare r r --json");
  json_is("approximate", "true");
  const char *const commands[][2] = {
      {"sfit predict r/model.sfit d.csv --json | head -n 1", "probability"},
      {"sfit eval r/model.sfit d.csv --json", "log_loss"},
      {"sfit explain e.yaml --json", "log_z"}};
  for (size_t i = 0; i < SFIT_COUNT_OF(commands); i++) {
    run_json(commands[i][0]);
    json_is("approximate", "true");
    json_is(commands[i][1], "null");
  }
}

// ---- eval ----

Test(eval, scores_a_chain_with_its_calibration) {
  test_write("gold", "x B-人名\ny B-qué\n\nx B-人名\ny B-人名\n");
  run_json("sfit eval " CHAIN " gold --json");
  number_is("log_loss", (log(36. / 30) + log(36. / 2)) / 2);
  number_is("accuracy", 0.75);
  number_is("exact_match", 0.5);
  number_is("calibration_error", ((1 - 32. / 36) + (33. / 36 - 0.5)) / 2);
  json_is("labels/0/label", "\"人名\"");
  number_is("labels/0/recall", 2. / 3);
  number_is("labels/1/precision", 0.5);
  json_is("confusion/1", "{\"gold\":\"B-人名\",\"predicted\":\"B-qué\",\"count\":1}");
}

Test(eval, counts_a_new_label_as_wrong_and_unscored) {
  test_write("train", "A\tx\n\nB\ty\n");
  test_write("test", "A\tx\nC\tx\nA\tx\n");
  test_write("e.yaml", "data: {format: crfsuite, train: train}\nstructure: chain\n");
  output_of("sfit run e.yaml --quiet --output r");
  run_json("sfit eval r/model.sfit test --json");
  number_is("accuracy", 2. / 3);
  json_is("unscored", "1");
  json_is("log_loss", "null");
  cr_assert_str_eq(output_of("sfit predict r/model.sfit test"), "A\tA\tx\nA\tC\tx\nA\tA\tx\n\n");
}

// The prediction is {a} where x is 1 and {b} where it is -1.
Test(eval, weighs_label_sets_and_leaves_out_the_unknown) {
  test_write("d.csv", "x,w,a,b\n1,2,1,0\n1,1,0,1\n-1,1,1,1\n-1,1,?,1\n1,1,?,?\n");
  test_write("w.tsv",
             test_format("feature\tpart\tweight\nx\ta\t%.17g\nx\tb\t%.17g\n", log(3), -log(3)));
  test_write("e.yaml",
             "data: {train: d.csv, test: d.csv, label_set: [a, b], weight: w, unknown: '?'}\n"
             "structure: independent\ninit: w.tsv\noptimizer: {max_iterations: 0}\n");
  output_of("sfit run e.yaml --quiet --output r");
  run_json("sfit eval r/model.sfit d.csv --json");
  number_is("hamming_loss", 3. / 9);
  number_is("exact_match", 3. / 5);
  number_is("micro_f1", 8. / 11);
  number_is("macro_f1", (4. / 6 + 4. / 5) / 2);
  number_is("log_loss", -(6 * log(0.75) + 3 * log(0.25)) / 5);
  run_json("sfit compare r r --json --resamples 100");
  number_is("metrics/macro_f1/a", (4. / 6 + 4. / 5) / 2);
  number_is("metrics/micro_f1/b", 8. / 11);
  number_is("metrics/log_loss/p", 1);
}

Test(eval, ungrouped_rows_have_no_spans) {
  test_write("d.csv", "s,x,y\n1,1,B\n1,2,I\n2,-1,O\n2,1,B\n");
  test_write("e.yaml",
             "data: {train: d.csv, label: y}\nfeatures: {columns: [x]}\nstructure: independent\n");
  const test_result rows = test_shell("sfit run e.yaml --output rows");
  ASSERT_HOLDS(rows.out, "accuracy");
  cr_assert_null(strstr(rows.out, "span_f1"));
  ASSERT_HOLDS(test_shell("sfit run e.yaml --set data.group=s --output grouped").out, "span_f1");
}

Test(eval, finds_spans_as_conlleval_and_seqeval_do) {
  static const struct {
    const char *lines;
    double precision;
    double recall;
  } cases[] = {
      {"B B\nE I\nB I\nE E\n", 0, 0},
      {"B I\nI I\n", 1, 1},
      {"# = B B\n", 1, 1},
      {"w B-X I-X\r\nw B-Y I-Y\r\nw O O\r\nw I-Y B-Y\r\nw I-Y B-Y", 2. / 4, 2. / 3},
      {"S-X B-X\nB-X S-X\nE-X S-X\n", 1. / 3, 1. / 2},
      {"B-X B-X\n\nI-X B-X\n-DOCSTART- -X- O\nI-X B-Y\n", 2. / 3, 2. / 3},
      {"-X- O\n# B-X B-X\n-X- O O\n# I-X B-X\n#a B-X B-x\n", 2. / 3, 2. / 3},
  };
  for (size_t i = 0; i < SFIT_COUNT_OF(cases); i++) {
    const double p = cases[i].precision;
    const double r = cases[i].recall;
    test_write("tagged", cases[i].lines);
    run_json("sfit eval --predictions tagged --json");
    number_is("span_precision", p);
    number_is("span_recall", r);
    number_is("span_f1", p > 0 ? 2 * p * r / (p + r) : 0);
  }
  refused("printf 'a O O\\nb O\\n' | sfit eval --predictions -",
          ":2: this line has 2 columns, but line 1 has 3");
  refused("echo | sfit eval --predictions -", "has no items");
}

// ---- compare ----

// A run on 100 examples, of which it gets the first few wrong; in clusters of 20 if asked.
static void write_run(const char *name, int wrong, bool clustered) {
  output_of(
      test_format("mkdir %s && awk 'BEGIN { print \"example\\tcluster\\tgold\\texamples\\texact\";"
                  "for (i = 0; i < 100; i++) print i + 1 \"\\t\" %s \"\\tx0\\t1\\t\" (i >= %d) }' "
                  "> %s/scores.tsv",
                  name, clustered ? "int(i / 20)" : "", wrong, name));
}

static double compared(const char *field) {
  return json_number_value(at(test_format("metrics/exact_match/%s", field)));
}

// Against a perfect run, the resampled difference is binomial, and p is twice its chance of 0.
Test(compare, resamples_examples_or_whole_clusters) {
  write_run("perfect", 0, false);
  write_run("two", 2, false);
  write_run("twenty", 20, false);
  write_run("cluster", 20, true);
  run_json("sfit compare twenty perfect --json");
  ASSERT_CLOSE(compared("difference"), 0.2, 1e-12);
  ASSERT_CLOSE(compared("low"), 0.125, 0.0051); // P(at most 12) = 0.0253, on the edge
  ASSERT_CLOSE(compared("high"), 0.28, 1e-12);
  cr_assert_lt(compared("p"), 0.001);
  run_json("sfit compare perfect two --json --metric exact_match");
  ASSERT_CLOSE(compared("p"), 2 * pow(0.98, 100), 0.025);
  run_json("sfit compare perfect cluster --json");
  ASSERT_CLOSE(compared("p"), 2 * pow(0.8, 5), 0.035);
  cr_assert_str_eq(output_of("sfit compare two perfect --threads 1"),
                   output_of("sfit compare two perfect --threads 3"));
  refused("sfit compare two perfect --metric uas", "use one of exact_match");
  refused("sed -i 8s/x0/x1/ two/scores.tsv && sfit compare two perfect",
          "different test data, from example 7");
  refused("sfit compare two .", "has no scores.tsv");
}

// ---- explain ----

// `odds` are the outputs' exp scores, best first.
static void explains(const char *arguments, const double *odds, size_t count, double observed) {
  run_json(test_format("sfit explain " WORKED "%s --json", arguments));
  double z = 0;
  for (size_t i = 0; i < count; i++) {
    z += odds[i];
  }
  number_is("log_z", log(z));
  number_is("loss", log(z / observed));
  json_is("all_outputs", "true");
  cr_assert_eq(json_array_size(at("outputs")), count);
  for (size_t i = 0; i < count; i++) {
    number_is(test_format("outputs/%zu/exp_score", i), odds[i]);
    number_is(test_format("outputs/%zu/probability", i), odds[i] / z);
  }
}

Test(explain, prints_the_worked_examples) {
  explains("three-candidates/experiment.yaml", (double[]){3, 2, 1}, 3, 1);
  explains("best-candidate/experiment.yaml", (double[]){5, 2, 1}, 3, 5);
  explains("one-label/experiment.yaml", (double[]){3, 1}, 2, 1);
  number_is("features/0/gradient", 0.75);
  const char *const structures[] = {"pairwise", "chain", "enumerate"};
  for (size_t s = 0; s < SFIT_COUNT_OF(structures); s++) {
    explains(test_format("two-labels/experiment.yaml --set structure=%s", structures[s]),
             (double[]){6, 2, 1, 1}, 4, 6);
    number_is("features/0/gradient", -0.2);
    number_is("features/1/gradient", -0.3);
    number_is("features/2/gradient", -0.4);
  }
  ASSERT_HOLDS(output_of("sfit explain " WORKED "two-labels/experiment.yaml"), "Z = 10,");
}

// The third row has x = 2 and the labels b and c. Features are in the data's own units.
Test(explain, takes_a_model_and_an_example) {
  const char *command = "sfit explain " STORED "label_set/experiment.yaml --model " LABEL_SET;
  run_json(test_format("%s --example 3 --top 2 --json", command));
  json_is("all_outputs", "false");
  number_is("loss", log(90.5 / 4.5));
  size_t row = 0;
  while (strcmp(json_string_value(at(test_format("features/%zu/feature", row))), "x") != 0) {
    row++;
  }
  json_is(test_format("features/%zu/part", row + 1), "\"b\"");
  number_is(test_format("features/%zu/observed", row + 1), 2);
  number_is(test_format("features/%zu/expected", row + 1), 2 * (27 + 49.5) / 90.5);
  refused(test_format("%s --example 5", command), "choose from 1 to 4");
}

Test(predict, names_a_label_to_keep_that_the_model_lacks) {
  test_write("train.conll", "a X\nb Y\n");
  test_write("new.conll", "a X\nb Z\n");
  test_write("e.yaml", "data: {train: train.conll}\nstructure: chain\n");
  output_of("sfit run e.yaml --output r");
  const test_result result = test_shell("sfit predict r/model.sfit new.conll --keep-known");
  cr_assert_eq(result.status, 2);
  ASSERT_HOLDS(result.err, "the model has no label 'Z'");
}
