// SPDX-License-Identifier: GPL-3.0-or-later
// Whatever goes wrong during a run, nothing is lost.
#include "core/base/random.h"
#include "tests/support/runs.h"

#include <signal.h>
#include <stdlib.h>

#define RUN "sfit run experiment.yaml --set optimizer.checkpoint_seconds=0"
#define SWEEP                                                                                      \
  "--set 'sweep={structure: [independent, chain], objective.l2: [0.1, 1]}' "                       \
  "--set validation.folds=2 --set optimizer.max_iterations=4"

// A sanitized program is slow to start, so it gets a part of the moments.
#ifdef SFIT_SANITIZED
enum { STRIDE = 5 };
#else
enum { STRIDE = 1 };
#endif

// Runs unbroken into "whole", and returns how many moments that had for a fault.
static size_t run_whole(const char *command) {
  MUST_RUN("rm -rf whole; " WITH_FAULTS " %s --output whole", command);
  return strtoul(test_read(test_path("moments")), NULL, 10);
}

// The model holds the weights' bits. The trace shows that the way there was the same too.
static void assert_like_whole(const char *folder) {
  MUST_RUN("cmp whole/model.sfit %s/model.sfit && cmp whole/predictions.csv %s/predictions.csv && "
           "cut -f 1-4 whole/trace.tsv > a && cut -f 1-4 %s/trace.tsv > b && diff a b && "
           "ls -AR whole | grep -v : > a && ls -AR %s | grep -v : > b && diff a b",
           folder, folder, folder, folder);
}

// Each run is killed twice, the second time while it resumes.
static void kill_and_resume(const char *settings, size_t kills) {
  test_write_experiment(TEST_CHAIN, 30);
  const char *command = test_format(RUN " %s", settings);
  const size_t moments = run_whole(command);
  sfit_random random = sfit_random_start(moments, 0);
  for (size_t k = 0; k < kills; k += STRIDE) {
    const size_t first = 1 + sfit_random_below(&random, moments);
    const size_t second = 1 + sfit_random_below(&random, moments - first + 1);
    MUST_FAIL(128 + SIGKILL, "",
              "rm -rf broken; FAULT=9 FAULT_AT=%zu " WITH_FAULTS " %s --output broken", first,
              command);
    MUST_RUN("FAULT=9 FAULT_AT=%zu " WITH_FAULTS " %s --resume broken; " WITH_FAULTS
             " %s --resume broken",
             second, command, command);
    assert_like_whole("broken");
  }
}

Test(kills, lbfgs_resumes_to_the_same_bits) {
  kill_and_resume("", 30);
}

Test(kills, owlqn_resumes_to_the_same_bits) {
  kill_and_resume("--set objective.l1=0.3", 10);
}

Test(kills, the_other_optimizers_resume_to_the_same_bits) {
  static const char *const others[] = {"newton",       "bfgs2",        "bfgs",
                                       "conjugate_pr", "conjugate_fr", "steepest_descent"};
  for (size_t o = 0; o < sizeof others / sizeof *others; o++) {
    kill_and_resume(
        test_format("--set optimizer.type=%s --set optimizer.max_iterations=70", others[o]), 4);
  }
}

Test(kills, a_sweep_resumes_to_the_same_table) {
  kill_and_resume(SWEEP, 10);
  MUST_RUN("cmp whole/sweep.tsv broken/sweep.tsv && for s in chain independent; do "
           "cmp whole/$s/model.sfit broken/$s/model.sfit || exit; done");
}

// The files are replaced one by one, and "finished" must not be noted before the last is there.
Test(kills, a_run_that_was_publishing_resumes) {
  test_write_experiment(TEST_LABEL_SET, 20);
  const char *command = RUN " --set optimizer.max_iterations=1";
  const size_t moments = run_whole(command);
  for (size_t at = 1; at <= moments; at += 3 * STRIDE) {
    MUST_RUN("rm -rf broken; FAULT=9 FAULT_AT=%zu " WITH_FAULTS " %s --output broken; " WITH_FAULTS
             " %s --resume broken",
             at, command, command);
    assert_like_whole("broken");
  }
}

Test(signals, leave_a_usable_model_and_a_checkpoint) {
  test_write_experiment(TEST_CHAIN, 30);
  const size_t moments = run_whole(RUN);
  static const int signals[] = {SIGINT, SIGTERM};
  for (size_t s = 0; s < 2; s++) {
    MUST_FAIL(130, "go on with `sfit run --resume broken`",
              "rm -rf broken; FAULT=%d FAULT_AT=%zu " WITH_FAULTS " " RUN " --output broken",
              signals[s], moments / (2 + s));
    cr_assert(json_is_false(test_result_at("broken", "fit.converged")));
    const double reached = test_number("broken", "fit.iterations");
    cr_assert(reached > 0 && reached < test_number("whole", "fit.iterations"));
    MUST_RUN("sfit predict broken/model.sfit test.csv");
    const test_result resumed = MUST_RUN("cd / && sfit run --resume %s", test_path("broken"));
    cr_assert(strncmp(resumed.err, test_format("iteration %g,", reached), 12) == 0, "%s",
              resumed.err);
    assert_like_whole("broken");
  }
}

Test(signals, one_before_the_first_step_keeps_an_older_run) {
  test_write_experiment(TEST_CHAIN, 30);
  MUST_RUN(RUN " --output out && cp -r out older");
  MUST_FAIL(130, "the older model still in out",
            "FAULT=2 FAULT_AT=1 " WITH_FAULTS " " RUN " --set objective.l2=3 --output out");
  MUST_RUN("diff -r -x checkpoint.sfit older out");
}

Test(signals, a_sweep_does_not_repeat_finished_fits) {
  test_write_experiment(TEST_CHAIN, 30);
  const size_t moments = run_whole(RUN " " SWEEP);
  const test_result first = MUST_FAIL(
      130, "interrupted in fit ",
      "FAULT=15 FAULT_AT=%zu " WITH_FAULTS " " RUN " " SWEEP " --output broken", moments / 2);
  const test_result second = MUST_RUN("sfit run --resume broken");
  ASSERT_HOLDS(first.err, "[2/10]");
  for (size_t fit = 1; fit <= 10; fit++) {
    const char *mark = test_format("[%zu/10]", fit);
    cr_assert(test_count(first.err, mark) + test_count(second.err, mark) == 1, "%s%s", first.err,
              second.err);
  }
  MUST_RUN("cmp whole/sweep.tsv broken/sweep.tsv");
}

// An older run's files are in the folder. Only its checkpoint, which held no weights, may change.
static void fail_each_write(const char *kind, size_t stride, const char *settings) {
  test_write_experiment(TEST_LABEL_SET, 20);
  const char *command = test_format(RUN " --set optimizer.max_iterations=1 %s", settings);
  MUST_RUN("sfit run experiment.yaml --set objective.l2=9 --set standard_errors=robust "
           "--output older");
  run_whole(command);
  MUST_RUN("cp -r older out && " WITH_FAULTS " %s --output out", command);
  const size_t moments = strtoul(test_read(test_path("moments")), NULL, 10);
  cr_assert(moments > 40);
  for (size_t at = 1; at <= moments; at += stride * STRIDE) {
    const test_result result = test_shell(
        "rm -r out; cp -r older out; FAULT=%s FAULT_AT=%zu " WITH_FAULTS " %s --output out", kind,
        at, command);
    test_expect(result, 1, "No space left on device", test_format("moment %zu", at), 0);
    MUST_RUN("diff -r -x checkpoint.sfit older out");
    if (at % 4 != 1) {
      continue;
    }
    MUST_RUN(WITH_FAULTS
             " %s $(cmp -s older/checkpoint.sfit out/checkpoint.sfit && echo --output || "
             "echo --resume) out && cmp whole/model.sfit out/model.sfit",
             command);
  }
}

Test(writes, one_that_fails_loses_nothing) {
  fail_each_write("once", 1, "--set 'sweep={structure: [chain]}' --set data.dev=test.csv");
}

Test(writes, a_full_disk_loses_nothing) {
  fail_each_write("full", 7, "");
}

Test(writes, the_folder_is_tried_before_fitting) {
  test_write_experiment(TEST_CHAIN, 30);
  const test_result result =
      MUST_FAIL(1, "train.csv/out: cannot be written", RUN " --output train.csv/out");
  cr_assert(strstr(result.err, "iteration") == NULL);
}

Test(writes, two_runs_never_share_a_folder) {
  test_write_experiment(TEST_CHAIN, 30);
  run_whole(RUN);
  MUST_RUN("FAULT='!" RUN " --set objective.l2=5 --output same 2> second; echo $? >> second' "
           "FAULT_AT=20 " WITH_FAULTS " " RUN " --output same");
  ASSERT_HOLDS(test_read(test_path("second")), "same: another run is writing here");
  ASSERT_HOLDS(test_read(test_path("second")), "\n1\n");
  assert_like_whole("same");
  MUST_RUN("FAULT='!" RUN " --set objective.l2=5' FAULT_AT=20 " WITH_FAULTS " " RUN);
  assert_like_whole("runs/experiment");
  cr_assert(test_number("runs/experiment-2", "objective.l2") == 5);
}

// The reader is gone before sfit starts: the write to the pipe `go` comes after its close.
Test(pipes, a_closed_one_ends_quietly) {
  test_write_experiment(TEST_CHAIN, 30);
  static const char *const commands[] = {"sfit list", "sfit check experiment.yaml",
                                         "sfit run experiment.yaml --output out 2>&1"};
  for (size_t c = 0; c < 3; c++) {
    const test_result result =
        MUST_RUN("rm -f go; mkfifo go; { read -r word < go; %s; echo $? > status; } | "
                 "{ exec <&-; echo > go; }; cat status",
                 commands[c]);
    cr_assert_str_eq(result.out, "0\n");
    cr_assert_str_eq(result.err, "");
  }
  cr_assert(json_is_true(test_result_at("out", "fit.converged")));
}

#ifndef SFIT_SANITIZED
// ALLOCATION_STRIDE=1 fails every allocation in turn.
Test(memory, a_failed_allocation_is_an_error) {
  static const char *const settings[TEST_TASKS] = {
      "--set 'sweep={structure: [chain]}' --set validation.folds=2",
      "--set data.test= --set data.test_fraction=0.2 --set optimizer=newton",
      "--set data.cluster=person --set standard_errors=clustered"};
  const char *asked = getenv("ALLOCATION_STRIDE");
  for (test_task task = 0; task < TEST_TASKS; task++) {
    test_write_experiment(task, 15);
    const char *command = test_format("sfit run experiment.yaml --quiet %s", settings[task]);
    const size_t moments = run_whole(test_format("FAULT=memory %s", command));
    const size_t stride = asked != NULL ? strtoul(asked, NULL, 10) : moments / 30;
    for (size_t at = stride; at <= moments; at += stride) {
      const test_result result = test_shell(
          "rm -rf out; FAULT=memory FAULT_AT=%zu " WITH_FAULTS " %s --output out && "
          "diff -r -x results.json -x trace.tsv -x report.html -x .sfit-files whole out && test -s "
          "out/results.json",
          at, command);
      cr_expect(result.status == 0 || (result.status == 1 && strstr(result.err, "memory") != NULL),
                "task %d, allocation %zu of %zu: status %d, %s%s", task, at, moments, result.status,
                result.err, result.out);
    }
  }
}
#endif
