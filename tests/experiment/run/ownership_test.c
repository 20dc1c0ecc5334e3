// SPDX-License-Identifier: GPL-3.0-or-later
// A run harms no file that it did not write, and `check` refuses what `run` would.
#include "tests/support/runs.h"

#include <stdlib.h>

#define RUN "sfit run experiment.yaml --set optimizer.max_iterations=2"
#define SWEEP " --set 'sweep={structure: [independent, chain]}' --set data.dev=test.csv"
#define ERRORS " --set standard_errors=robust"
#define FOREIGN "was not written by sfit or has changed since"
#define INPUT "the run reads this file and would replace it"

// Both commands must refuse the arguments alike, before any fit, and leave "out" as it was.
static void assert_refused(const char *words, const char *arguments) {
  MUST_RUN("rm -rf before; mkdir -p out; cp -a out before");
  const test_result run = MUST_FAIL(2, words, "sfit run %s --set output=out", arguments);
  cr_assert(strstr(run.err, "iteration") == NULL, "%s", run.err);
  cr_assert_str_eq(MUST_FAIL(2, words, "sfit check %s --set output=out", arguments).err, run.err);
  MUST_RUN("diff -r --no-dereference before out");
}

Test(ownership, a_users_file_of_any_name_that_the_run_needs_stops_it) {
  static const char *const names[] = {"model.sfit",
                                      "experiment.yaml",
                                      "trace.tsv",
                                      "weights.tsv",
                                      "covariance.tsv",
                                      "predictions.csv",
                                      "scores.tsv",
                                      "sweep.tsv",
                                      "sweep.md",
                                      "sweep.tex",
                                      "report.html",
                                      "results.json",
                                      "checkpoint.sfit",
                                      "checkpoint.older.sfit",
                                      "chain",
                                      "chain/experiment.yaml",
                                      "independent/results.json"};
  test_write_experiment(TEST_CHAIN, 12);
  for (size_t n = 0; n < sizeof names / sizeof *names; n++) {
    MUST_RUN("rm -rf out; mkdir -p $(dirname out/%s); echo mine > out/%s", names[n], names[n]);
    assert_refused(test_format("out/%s: the run needs this name", names[n]),
                   "experiment.yaml" SWEEP ERRORS);
  }
  MUST_FAIL(2, FOREIGN, "rm -r out/*; echo mine > out/.sfit-lock; " RUN " --output out");
  MUST_FAIL(2, "is not sfit's list", "mv out/.sfit-lock out/.sfit-files; " RUN " --output out");
  MUST_RUN("grep -x mine out/.sfit-files");
}

Test(ownership, files_that_the_run_does_not_need_stay) {
  test_write_experiment(TEST_CHAIN, 12);
  MUST_RUN("mkdir out; cp train.csv out/scores.tsv; echo mine > out/sweep.md; echo mine > "
           "out/.sfit-1-1.tmp");
  for (int again = 0; again < 2; again++) {
    MUST_RUN(
        RUN
        " --output out --set data.test= --set data.train=out/scores.tsv --set data.delimiter=,");
  }
  MUST_RUN("cmp train.csv out/scores.tsv && grep -x mine out/sweep.md && grep -x mine "
           "out/.sfit-1-1.tmp");
}

Test(ownership, another_programs_results_name_nothing_to_remove) {
  test_write_experiment(TEST_CHAIN, 12);
  MUST_RUN("mkdir out; echo mine > out/thesis.tex");
  test_write("out/results.json", "{\"files\": [\"thesis.tex\", \"results.json\"]}");
  assert_refused("out/results.json: the run needs", "experiment.yaml");
}

Test(ownership, an_edited_or_replaced_file_is_the_users) {
  test_write_experiment(TEST_CHAIN, 12);
  MUST_RUN(RUN SWEEP " --output first; " RUN " --set objective.l2=9 --output other");
  static const char *const changes[] = {
      "echo note >> out/report.html",
      "cp other/model.sfit out",
      "cp other/model.sfit out/checkpoint.sfit",
      "sed -i s/feature/FEATURE/ out/weights.tsv && touch -r first/weights.tsv out/weights.tsv",
      "ln -sf ../first/trace.tsv out/trace.tsv",
      "ln -sf nowhere out/trace.tsv",
      "rm -r out/chain && ln -s ../first/chain out/chain"};
  for (size_t c = 0; c < sizeof changes / sizeof *changes; c++) {
    MUST_RUN("rm -rf out; cp -r first out; %s", changes[c]);
    assert_refused(FOREIGN, "experiment.yaml" SWEEP);
  }
  // Of the files that the next run has no use for, only the unchanged ones go.
  MUST_RUN("rm -r out; cp -r first out; echo note >> out/sweep.md; echo mine > out/chain/notes; "
           "ln out/model.sfit linked; " RUN " --set objective.l2=3 --output out");
  cr_assert_str_eq(MUST_RUN("cd out; ls -d sweep.* */*").out, "chain/notes\nsweep.md\n");
  MUST_RUN("cmp linked first/model.sfit && ! cmp -s linked out/model.sfit");
}

Test(ownership, an_input_is_never_replaced_or_removed) {
  test_write_experiment(TEST_CHAIN, 12);
  MUST_RUN(RUN SWEEP " --output out && ln -s out/weights.tsv link.tsv");
  assert_refused(INPUT, "experiment.yaml --set init=out/model.sfit");
  assert_refused(INPUT, "experiment.yaml --set init=link.tsv");
  assert_refused(INPUT, "experiment.yaml --set data.test=out/predictions.csv");
  assert_refused(INPUT,
                 "experiment.yaml --set data.dev=test.csv --set 'sweep={init: [null, link.tsv]}'");
  assert_refused(INPUT, "out/experiment.yaml --set objective.l2=3");
  MUST_RUN("cp out/experiment.yaml kept; sfit run out/experiment.yaml --output out && cmp kept "
           "out/experiment.yaml");
  MUST_RUN("cp out/chain/model.sfit kept; " RUN " --set init=out/chain/model.sfit --output out");
  MUST_RUN("cmp kept out/chain/model.sfit && test ! -e out/independent");
}

Test(ownership, a_file_that_appears_during_the_fit_stays_and_so_does_the_fit) {
  test_write_experiment(TEST_CHAIN, 12);
  MUST_FAIL(2, FOREIGN,
            "FAULT='!echo mine > out/report.html' FAULT_AT=3 " WITH_FAULTS " " RUN " --output out");
  const test_result resumed =
      MUST_RUN("grep -x mine out/report.html && rm out/report.html && sfit run --resume out");
  cr_assert(strstr(resumed.err, "iteration 2,") == NULL, "%s", resumed.err);
}

// Publishing is the last 45 moments or so.
Test(ownership, a_kill_between_two_renames_leaves_every_file_accounted_for) {
  test_write_experiment(TEST_CHAIN, 5);
  MUST_RUN(RUN ERRORS " --set objective.l2=9 --output older; cp -r older whole; " WITH_FAULTS
                      " " RUN " --output whole");
  const size_t moments = strtoul(test_read(test_path("moments")), NULL, 10);
  for (size_t at = moments - 45; at <= moments; at += 3) {
    MUST_RUN("rm -rf out; cp -r older out; FAULT=9 FAULT_AT=%zu " WITH_FAULTS " " RUN
             " --output out; " RUN
             " --set objective.l2=2 --output out && ls -A out > a && ls -A whole | diff a -",
             at);
  }
}

// The first release wrote the same files in the same order, and no manifest.
Test(ownership, a_folder_without_a_manifest_is_judged_by_its_times) {
  test_write_experiment(TEST_CHAIN, 12);
  const char *release =
      "rm -rf out; echo mine > early; " RUN SWEEP " --output out; rm out/.sfit-files; sleep 0.02";
  MUST_RUN("%s; " RUN " --output out && test ! -e out/chain && test ! -e out/sweep.md", release);
  static const char *const changes[] = {"echo note >> out/report.html", "mv early out/report.html",
                                        "sed -i s/experiment/mine/ out/results.json"};
  for (size_t c = 0; c < sizeof changes / sizeof *changes; c++) {
    MUST_RUN("%s; %s", release, changes[c]);
    assert_refused(FOREIGN, "experiment.yaml");
  }
}

Test(check, refuses_what_run_would) {
  test_write_experiment(TEST_CHAIN, 12);
  assert_refused("uas", "experiment.yaml --set validation.folds=2 --set validation.metric=uas");
  assert_refused("span_f1", "experiment.yaml --set validation.metric=span_f1" SWEEP);
  MUST_RUN("head -4 train.csv > few.csv; echo 'a,b' > bad.tsv");
  // Each is wrong only in a later setting.
  static const char *const cases[][2] = {
      {"objective.l1: [0, 1], standard_errors: [robust]", "has no standard errors"},
      {"standard_errors: [none, clustered]", "data.cluster"},
      {"data.train: [train.csv, few.csv]", "folds are more than"},
      {"data.test_fraction: [0.2, 0.001], data.test: [null]", "leaves none"},
      {"init: [null, bad.tsv]", "bad.tsv"}};
  for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
    const char *arguments =
        test_format("experiment.yaml --set validation.folds=4 --set 'sweep={%s}'", cases[c][0]);
    MUST_FAIL(2, cases[c][1], "sfit run %s", arguments);
    MUST_FAIL(2, cases[c][1], "sfit check %s", arguments);
  }
}
