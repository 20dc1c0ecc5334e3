// SPDX-License-Identifier: GPL-3.0-or-later
// What --resume accepts and what it refuses.
#include "tests/support/runs.h"

#define RUN "sfit run experiment.yaml --set optimizer.checkpoint_seconds=0"

static void interrupt(const char *settings) {
  MUST_FAIL(130, "interrupted", "FAULT=2 FAULT_AT=40 " WITH_FAULTS " " RUN " %s --output out",
            settings);
}

Test(resume, refuses_other_settings_with_the_difference) {
  test_write_experiment(TEST_CHAIN, 30);
  interrupt("");
  MUST_RUN("cp -r out before");
  MUST_FAIL(2, "objective.l2 was 1 and is now 2", RUN " --resume out --set objective.l2=2");
  MUST_FAIL(2, "structure.type was chain and is now independent",
            "sfit run --resume out --set structure=independent");
  MUST_FAIL(2, "features.columns was [x] and is now []",
            RUN " --resume out --set 'features.columns=[]'");
  MUST_FAIL(2, "validation.folds was unset and is now 3",
            RUN " --resume out --set validation.folds=3");
  MUST_FAIL(2, "leave out --output", RUN " --resume out --output other");
  MUST_RUN("diff -r before out");
}

Test(resume, refuses_other_data) {
  test_write_experiment(TEST_CHAIN, 30);
  MUST_RUN("cp test.csv dev.csv && sfit run experiment.yaml --set objective.l2=50 --output start");
  interrupt("--set data.dev=dev.csv --set init=start/weights.tsv");
  MUST_RUN("cp -r out before");
  static const char *const files[][2] = {
      {"train.csv", "data.train"}, {"dev.csv", "data.dev"}, {"start/weights.tsv", "init"}};
  for (size_t f = 0; f < 3; f++) {
    MUST_FAIL(2, test_format("%s has changed since the run began: its hash was", files[f][1]),
              "cp %s kept && sed -i '$d' %s && sfit run --resume out", files[f][0], files[f][0]);
    MUST_RUN("mv kept %s && diff -r before out", files[f][0]);
  }
  MUST_RUN("sfit run --resume out");
}

Test(resume, accepts_moved_files_other_threads_and_other_spellings) {
  test_write_experiment(TEST_CHAIN, 30);
  interrupt("");
  MUST_RUN(RUN " --output whole && mv train.csv moved.csv && sfit run experiment.yaml --resume out "
               "--set data.train=moved.csv --threads 2 --set objective.l2=1.0");
  test_assert_alike("out/weights.tsv", "whole/weights.tsv", 1e-5);
  MUST_FAIL(0, "nothing to resume", "sfit run --resume out");
}

// The interrupt replaces the file that `init` names.
Test(resume, goes_on_from_a_start_in_its_own_folder) {
  test_write_experiment(TEST_CHAIN, 30);
  MUST_RUN("sfit run experiment.yaml --set objective.l2=50 --output out");
  interrupt("--set init=out/model.sfit");
  MUST_RUN("sfit run --resume out");
}

Test(resume, refuses_a_damaged_or_missing_checkpoint) {
  test_write_experiment(TEST_CHAIN, 30);
  MUST_FAIL(2, "holds no checkpoint", "sfit run --resume out");
  interrupt("");
  MUST_FAIL(2, "out/checkpoint.sfit: ", "truncate -s -9 out/checkpoint.sfit; sfit run --resume out");
  MUST_FAIL(2, "out/checkpoint.sfit: ",
            "cp out/model.sfit out/checkpoint.sfit; sfit run --resume out");
}

Test(resume, a_forgotten_flag_does_not_cost_the_run) {
  test_write_experiment(TEST_CHAIN, 30);
  interrupt("");
  MUST_FAIL(130, "an unfinished run was here",
            "cp out/checkpoint.sfit first; FAULT=2 FAULT_AT=9 " WITH_FAULTS " " RUN " --output out");
  MUST_RUN("cmp first out/checkpoint.older.sfit");
}

Test(resume, a_bad_line_late_in_the_test_file_does_not_cost_the_fit) {
  test_write_experiment(TEST_LABEL_SET, 30);
  test_write_examples("test.csv", TEST_LABEL_SET, 1000, 1500);
  MUST_FAIL(2, "test.csv:1502", "echo e0,1 >> test.csv; sfit run experiment.yaml --output out");
  const test_result resumed = MUST_RUN("sed -i '$d' test.csv; sfit run --resume out");
  cr_assert(strstr(resumed.err, "iteration") == NULL, "%s", resumed.err);
  cr_assert(test_number("out", "data.test.examples") == 1500);
}

// Later versions may take other steps, so each is held to the optimum of a fresh run. A fit that
// began again would not have the stored rows in its trace.
Test(resume, the_stored_checkpoints_of_version_1_go_on) {
  static const char *const names[] = {"lbfgs", "sweep"};
  for (size_t n = 0; n < 2; n++) {
    MUST_RUN("rm -rf stored; cp -r " SFIT_SOURCE_DIR "/tests/stored stored; cd stored/checkpoints; "
             "sfit run %s.yaml --output ../../fresh",
             names[n]);
    const test_result resumed = MUST_RUN(
        "cd stored/checkpoints; sfit run --resume %s && head -n 3 %s/trace.tsv | cut -f 3,5 | "
        "diff - %s/begun.tsv", names[n], names[n], names[n]);
    cr_assert(strstr(resumed.err, "[1/") == NULL, "%s", resumed.err);
    const char *folder = test_format("stored/checkpoints/%s", names[n]);
    cr_assert(json_is_true(test_result_at(folder, "fit.converged")));
    ASSERT_CLOSE(test_number(folder, "fit.objective"), test_number("fresh", "fit.objective"), 1e-9);
    test_assert_alike(test_format("%s/weights.tsv", folder), "fresh/weights.tsv", 1e-4);
  }
}
