// SPDX-License-Identifier: GPL-3.0-or-later
// What run, check and list print and write.
#include "core/base/memory.h"
#include "tests/support/runs.h"

// Three of four examples are "a", and there is only a constant.
static void write_coin(void) {
  test_write("coin.csv", "y,x\na,0\nb,0\na,0\na,0\n");
  test_write("coin.yaml", "data: {train: coin.csv, test: coin.csv, label_set: null, label: y}\n"
                          "features: {columns: []}\nstructure: independent\nobjective: {l2: 0}\n");
}

Test(run, reports_a_closed_form) {
  write_coin();
  const test_result result = MUST_RUN("sfit run coin.yaml");
  const double loss = -3 * log(0.75) - log(0.25);
  ASSERT_CLOSE(test_number("runs/coin", "fit.objective"), loss, 1e-10);
  ASSERT_CLOSE(test_number("runs/coin", "fit.loss"), loss, 1e-10);
  ASSERT_CLOSE(test_number("runs/coin", "fit.null_loss"), 4 * log(2), 1e-12);
  ASSERT_CLOSE(test_number("runs/coin", "fit.aic"), 2 * loss + 2, 1e-10);
  ASSERT_CLOSE(test_number("runs/coin", "fit.bic"), 2 * loss + log(4), 1e-10);
  ASSERT_CLOSE(test_number("runs/coin", "metrics.test.log_loss"), loss / 4, 1e-10);
  cr_assert(test_number("runs/coin", "metrics.train.accuracy") == 0.75);
  ASSERT_HOLDS(result.out, "train     4 examples\n");
  ASSERT_HOLDS(result.out, "objective 2.24934057");
  ASSERT_HOLDS(result.out, "0.7500  0.7500\n");
  ASSERT_HOLDS(result.out, "saved in  runs/coin;");
  ASSERT_HOLDS(result.err, "iteration 0, objective 2.772588722");
  cr_assert(strchr(result.out, '\033') == NULL && strchr(result.err, '\r') == NULL);
}

// Names that scripts rely on: none may ever go.
Test(run, writes_the_promised_files_and_fields) {
  static const char *const fields[] = {"name",
                                       "version",
                                       "kernel",
                                       "threads",
                                       "ranks",
                                       "seed",
                                       "seconds",
                                       "files",
                                       "standard_errors",
                                       "objective.l1",
                                       "objective.l2",
                                       "data.train.hash",
                                       "data.test.hash",
                                       "data.train.path",
                                       "data.train.examples",
                                       "data.train.items",
                                       "model.structure",
                                       "model.task",
                                       "model.labels",
                                       "model.parameters",
                                       "model.nonzero",
                                       "model.approximate",
                                       "fit.objective",
                                       "fit.loss",
                                       "fit.gradient_norm",
                                       "fit.iterations",
                                       "fit.evaluations",
                                       "fit.converged",
                                       "fit.stop",
                                       "fit.seconds",
                                       "metrics.train.log_loss",
                                       "metrics.validation.accuracy",
                                       "metrics.test.exact_match",
                                       "metrics.test.unscored",
                                       "validation.metric",
                                       "validation.folds",
                                       "sweep.1.rank",
                                       "sweep.1.settings.structure",
                                       "sweep.1.parameters",
                                       "sweep.1.fit.objective",
                                       "sweep.1.metrics.validation.log_loss",
                                       "sweep.1.spread.log_loss",
                                       "sweep.1.folds.1",
                                       "sweep.1.folder"};
  test_write_experiment(TEST_CHAIN, 20);
  const test_result result =
      MUST_RUN("sfit run experiment.yaml --quiet --set 'sweep={structure: [chain, independent]}' "
               "--set validation.folds=2 --output out && LC_ALL=C ls -A out | tr '\\n' ' '");
  cr_assert_str_eq(result.err, "");
  cr_assert_str_eq(result.out,
                   ".sfit-files chain checkpoint.sfit experiment.yaml independent model.sfit "
                   "predictions.csv report.html results.json scores.tsv sweep.md "
                   "sweep.tex sweep.tsv trace.tsv weights.tsv ");
  for (size_t f = 0; f < SFIT_COUNT_OF(fields); f++) {
    cr_assert(test_result_at("out", fields[f]) != NULL, "%s is missing", fields[f]);
  }
}

Test(run, replaces_its_own_files_and_no_others) {
  test_write_experiment(TEST_CHOICE, 40);
  MUST_RUN(
      "sfit run experiment.yaml --output out && test -s out/covariance.tsv && "
      "echo mine > out/notes.txt && sfit run experiment.yaml --set objective.l2=1 --output out "
      "&& test ! -e out/covariance.tsv && test -s out/notes.txt");
}

Test(run, warns_at_the_iteration_limit) {
  test_write_experiment(TEST_CHAIN, 20);
  MUST_FAIL(0, "raise optimizer.max_iterations",
            "sfit run experiment.yaml --set optimizer.max_iterations=2 --output out");
  cr_assert(json_is_false(test_result_at("out", "fit.converged")));
}

Test(run, changing_the_structure_alone_is_enough) {
  static const char *const structures[] = {"independent", "chain", "pairwise", "enumerate"};
  double objectives[4];
  test_write_experiment(TEST_LABEL_SET, 80);
  for (size_t s = 0; s < 4; s++) {
    MUST_RUN("sfit run experiment.yaml --set structure=%s --output out", structures[s]);
    objectives[s] = test_number("out", "fit.objective");
  }
  // Each model holds the one before, and the last two are the same.
  cr_assert(objectives[0] > objectives[1] + 0.1 && objectives[1] > objectives[2] + 0.1);
  ASSERT_CLOSE(objectives[3], objectives[2], 1e-10);
}

Test(list, names_everything_and_gives_options) {
  const char *all = MUST_RUN("sfit list").out;
  static const char *const names[] = {"\nchain ", "\nnewton ", "\nconllu ", "\nwords "};
  for (size_t n = 0; n < SFIT_COUNT_OF(names); n++) {
    ASSERT_HOLDS(all, names[n]);
  }
  ASSERT_HOLDS(MUST_RUN("sfit list pairwise").out, "structure.graph ");
  ASSERT_HOLDS(MUST_RUN("sfit list csv").out, "data.delimiter ");
  ASSERT_HOLDS(MUST_RUN("sfit list words").out, "%x[");
  MUST_FAIL(2, "did you mean 'chain'?", "sfit list chian");
}

Test(list, every_key_is_in_the_config_reference) {
  const test_result result = MUST_RUN(
      "for name in experiment data features objective validation $(sfit list | cut -d ' ' -f 1 | "
      "grep -vxE 'structure|format|preset|words|arcs|`sfit'); do sfit list $name; done | "
      "grep -oE '^[a-z_.0-9]+  ' | sort -u > keys; test $(wc -l < keys) -gt 50 && "
      "for key in $(grep -v '^key ' keys); do "
      "grep -qF \"\\`$key\\`\" " SFIT_SOURCE_DIR "/docs/config.md || echo $key; done");
  cr_assert_str_eq(result.out, "", "docs/config.md lacks %s", result.out);
}

Test(usage, mistakes_get_status_2) {
  MUST_FAIL(2, "no experiment was given", "sfit run");
  MUST_FAIL(2, "did you mean 'run'?", "sfit rnu");
  MUST_FAIL(2, "did you mean --output?", "sfit run x.yaml --outptu y");
  MUST_FAIL(2, "--threads is '0'", "sfit run x.yaml --threads 0");
  write_coin();
  MUST_FAIL(2, "has no value", "sfit run coin.yaml --set seed");
  ASSERT_HOLDS(MUST_RUN("sfit run --help").out, "example:");
}

Test(run, counts_the_clusters_and_warns_of_too_few) {
  test_write_experiment(TEST_CHOICE, 60);
  const char *command = "sfit run experiment.yaml --set standard_errors=clustered --set";
  const test_result many = MUST_RUN("%s data.cluster=person", command);
  ASSERT_HOLDS(many.out, "from 20 clusters");
  cr_assert_null(strstr(many.err, "too few"), "%s", many.err);
  ASSERT_HOLDS(MUST_RUN("%s data.cluster=fold", command).err, "3 clusters are too few");
}

Test(run, warns_once_of_a_candidate_that_training_did_not_have) {
  test_write("train.csv", "trip,mode,chosen\n1,air,1\n1,bus,0\n2,air,0\n2,bus,1\n");
  test_write("test.csv", "trip,mode,chosen\n1,air,1\n1,tram,0\n2,air,0\n2,tram,1\n");
  test_write("experiment.yaml", "data: {train: train.csv, test: test.csv, group: trip, candidate: "
                                "mode, chosen: chosen}\nstructure: enumerate\n");
  const char *warnings = MUST_RUN("sfit run experiment.yaml").err;
  ASSERT_HOLDS(warnings, "test.csv:3: the candidate 'tram' is not in the training data");
  cr_assert_eq(test_count(warnings, "the candidate"), 1);
}

// The model always predicts label 1 alone. That is right for the first test example, and the second
// has the new labels 3 and 4 too: 2 of 4 gold labels are found, and 4 of 6 decisions are right.
Test(run, a_label_that_training_lacks_counts_as_missed_in_a_label_set) {
  static const char *const files[][3] = {
      {"format: libsvm, multilabel: true", "1 1:1\n2 1:1\n", "1 1:1\n1,3,4 1:1\n"},
      {"format: csv, label_set: y, label_separator: '|'", "x,y\n1,1\n2,2\n",
       "x,y\n1,1\n2,1|3|4\n"}};
  test_write("w.tsv", "feature\tpart\tweight\n(bias)\t1\t2\n(bias)\t2\t-2\n");
  for (size_t f = 0; f < sizeof files / sizeof *files; f++) {
    test_write("a", files[f][1]);
    test_write("b", files[f][2]);
    test_write("e.yaml", test_format("data: {train: a, test: b, %s}\nstructure: independent\n"
                                     "init: w.tsv\noptimizer: {max_iterations: 0}\n",
                                     files[f][0]));
    MUST_RUN("sfit run e.yaml --output out");
    cr_assert_eq(test_number("out", "metrics.test.exact_match"), 0.5);
    cr_assert_eq(test_number("out", "metrics.test.unscored"), 1);
    ASSERT_CLOSE(test_number("out", "metrics.test.micro_f1"), 2. * 2 / (4 + 2), 1e-12);
    ASSERT_CLOSE(test_number("out", "metrics.test.hamming_loss"), 2. / 6, 1e-12);
    ASSERT_CLOSE(test_number("out", "metrics.test.log_loss"), 2 * log1p(exp(-2)), 1e-12);
  }
}
