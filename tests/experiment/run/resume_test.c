// SPDX-License-Identifier: GPL-3.0-or-later
// What --resume accepts and what it refuses.
#include "experiment/run/store/checkpoint.h"
#include "tests/support/runs.h"

#include <stdlib.h>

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

Test(resume, refuses_a_damaged_or_missing_checkpoint) {
  test_write_experiment(TEST_CHAIN, 30);
  MUST_FAIL(2, "holds no checkpoint", "sfit run --resume out");
  interrupt("");
  MUST_FAIL(2,
            "out/checkpoint.sfit: ", "truncate -s -9 out/checkpoint.sfit; sfit run --resume out");
  MUST_FAIL(
      2, "out/checkpoint.sfit: ", "cp out/model.sfit out/checkpoint.sfit; sfit run --resume out");
}

Test(resume, a_forgotten_flag_does_not_cost_the_run) {
  test_write_experiment(TEST_CHAIN, 30);
  interrupt("");
  MUST_FAIL(130, "an unfinished run was here",
            "cp out/checkpoint.sfit first; FAULT=2 FAULT_AT=9 " WITH_FAULTS " " RUN
            " --output out");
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

// The run in `folder` must go on at the objective in the file `reached`, and end at the optimum.
static test_result assert_goes_on(const char *folder, const char *reached, const char *experiment) {
  MUST_RUN("sfit run %s --output fresh", experiment);
  const test_result resumed = MUST_RUN("sfit run --resume %s", folder);
  const double objective = strtod(test_read(test_path(reached)), NULL);
  bool passed = false;
  for (const char *word = test_read(test_path(test_format("%s/trace.tsv", folder))); word != NULL;
       word = strchr(word + 1, '\t')) {
    passed |= fabs(strtod(word, NULL) - objective) < 1e-12 * objective;
  }
  cr_assert(passed, "the trace does not hold %.17g", objective);
  cr_assert(json_is_true(test_result_at(folder, "fit.converged")));
  ASSERT_CLOSE(test_number(folder, "fit.objective"), test_number("fresh", "fit.objective"), 1e-9);
  test_assert_alike(test_format("%s/weights.tsv", folder), "fresh/weights.tsv", 1e-4);
  return resumed;
}

Test(resume, an_optimizer_state_of_another_version_leaves_the_weights) {
  test_write_experiment(TEST_CHAIN, 30);
  interrupt("");
  test_write("reached", test_format("%.17g", test_number("out", "fit.objective")));
  const char *path = test_path("out/checkpoint.sfit");
  sfit_checkpoint checkpoint = {0};
  ASSERT_OK(sfit_file_load(path, SIZE_MAX, &checkpoint.bytes, &test_error));
  ASSERT_OK(sfit_checkpoint_parse(&checkpoint, path, &test_error));
  checkpoint.state = (sfit_cursor){.bytes = "something else", .left = 14};
  sfit_file *file = NULL;
  ASSERT_OK(sfit_file_begin(path, &file, &test_error));
  ASSERT_OK(sfit_checkpoint_fill(&checkpoint, file, &test_error));
  ASSERT_OK(sfit_file_publish(file, &test_error));
  sfit_file_free(file);
  sfit_checkpoint_free(&checkpoint);
  ASSERT_HOLDS(assert_goes_on("out", "reached", "experiment.yaml").err, "from the saved weights");
}

// Later versions may take other steps, so they are held to the optimum and not to the bits.
Test(resume, the_stored_checkpoints_go_on) {
  MUST_RUN("cp -r " SFIT_SOURCE_DIR "/tests/stored/checkpoints/* .");
  MUST_RUN("cp -r single copy && sfit run single.yaml --resume copy");
  assert_goes_on("single", "single/reached", "single.yaml");
  const test_result resumed = assert_goes_on("sweep", "sweep/reached", "sweep.yaml");
  cr_assert(strstr(resumed.err, "fold") == NULL, "a finished fit was repeated: %s", resumed.err);
  test_assert_alike("sweep/sweep.tsv", "fresh/sweep.tsv", 1e-4);
}

Test(resume, the_stored_checkpoints_of_format_2_go_on) {
  static const char *const names[] = {"lbfgs", "newton"};
  MUST_RUN("cp -r " SFIT_SOURCE_DIR "/tests/stored/format-2/checkpoints/* .");
  for (size_t i = 0; i < 2; i++) {
    assert_goes_on(names[i], test_format("%s/reached", names[i]), test_format("%s.yaml", names[i]));
  }
}
