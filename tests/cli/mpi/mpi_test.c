// SPDX-License-Identifier: GPL-3.0-or-later
// Several ranks on this machine, held against one process.
#include "core/base/memory.h"
#include "tests/support/runs.h"

#define RUN "sfit run experiment.yaml"

#ifndef SFIT_MPIEXEC

Test(without_mpi, refuses_to_run_once_on_each_rank) {
  test_write_experiment(TEST_CHAIN, 9);
  MUST_FAIL(2, "built without MPI", "PMI_SIZE=2 PMI_RANK=0 " RUN);
  MUST_RUN("SFIT_MPI=off PMI_SIZE=2 PMI_RANK=0 " RUN);
}

#else

static const char *const everything[TEST_TASKS] = {
    "--set features.min_count=2 --set features.combinations=seen --set features.standardize=true",
    "--set structure.graph=tree --set features.standardize=true --set standard_errors=robust",
    "--set data.cluster=person --set standard_errors=clustered"};

static void assert_same_number(const char *key, double tolerance) {
  ASSERT_CLOSE(test_number("many", key), test_number("one", key), tolerance);
}

static void assert_same_run(int ranks, const char *settings) {
  const test_result result = MUST_RUN(MPIEXEC " -n %d " RUN " %s --output many", ranks, settings);
  cr_assert(test_count(result.out, "saved in") == 1, "%s", result.out);
  cr_assert(test_number("many", "ranks") == ranks);
  assert_same_number("fit.objective", 1e-10);
  assert_same_number("data.train.items", 0);
  assert_same_number("metrics.train.accuracy", 1e-12);
  assert_same_number("metrics.test.log_loss", 1e-4);
  test_assert_alike("many/weights.tsv", "one/weights.tsv", 1e-4);
  test_assert_alike("many/scores.tsv", "one/scores.tsv", 1e-4);
  MUST_RUN("cmp one/predictions.csv many/predictions.csv");
}

Test(ranks, fit_the_model_of_one_process) {
  for (test_task task = 0; task < TEST_TASKS; task++) {
    test_write_experiment(task, 50);
    MUST_RUN(RUN " %s --output one", everything[task]);
    for (int ranks = 1; ranks <= 3; ranks += 2) { // tests/tasks has 2
      assert_same_run(ranks, everything[task]);
    }
    if (task != TEST_CHAIN) {
      test_assert_alike("many/covariance.tsv", "one/covariance.tsv", 1e-5);
    }
    const double talk = test_number("many", "communication_seconds");
    cr_assert(talk > 0 && talk < 2 * test_number("many", "seconds") + 1);
  }
}

// One step of steepest descent moves each weight in proportion to its entry of the gradient. The
// chain has enough weights for the sum of long vectors.
Test(ranks, agree_on_the_loss_and_gradient_at_the_same_weights) {
  static const char *const wide[TEST_TASKS] = {
      "--set 'features.categorical=[word, x]' --set 'features.columns=[]'", "", ""};
  for (test_task task = 0; task < TEST_TASKS; task++) {
    test_write_experiment(task, task == TEST_CHAIN ? 500 : 50);
    MUST_RUN(RUN " %s --set objective.l2=30 --output start", wide[task]);
    const char *settings = test_format("%s --set init=start/model.sfit --set standard_errors=none "
                                       "--set optimizer=steepest_descent "
                                       "--set optimizer.max_iterations=1",
                                       wide[task]);
    MUST_RUN(RUN " %s --output one && cut -f 1-4 one/trace.tsv > one/sums", settings);
    cr_assert(task != TEST_CHAIN || test_number("one", "model.parameters") > 4200);
    for (int ranks = 2; ranks <= 3; ranks++) {
      MUST_RUN(MPIEXEC " -n %d " RUN " %s --output many && cut -f 1-4 many/trace.tsv > many/sums",
               ranks, settings);
      test_assert_alike("many/sums", "one/sums", 1e-10);
      test_assert_alike("many/weights.tsv", "one/weights.tsv", 1e-10);
    }
  }
}

Test(ranks, may_outnumber_the_examples) {
  for (test_task task = 0; task < TEST_TASKS; task++) {
    test_write_experiment(task, 2);
    test_write_examples("test.csv", task, 0, 1);
    MUST_RUN(RUN " --set objective.l2=1 --output one");
    assert_same_run(3, "--set objective.l2=1");
  }
}

Test(ranks, sweep_on_the_same_folds_and_split) {
  const char *settings = "--set 'sweep={structure: [independent, chain], objective.l1: [0.1, 1]}' "
                         "--set validation.folds=2 --set data.cluster=person --set data.test= "
                         "--set data.test_fraction=0.2";
  test_write_experiment(TEST_LABEL_SET, 60);
  MUST_RUN(RUN " %s --output one", settings);
  assert_same_run(3, settings);
  test_assert_alike("many/sweep.tsv", "one/sweep.tsv", 1e-4);
}

Test(ranks, take_newton_steps_and_check) {
  test_write_experiment(TEST_CHAIN, 40);
  MUST_RUN(RUN " --set optimizer=newton --output one");
  assert_same_run(2, "--set optimizer=newton");
  const test_result result = MUST_RUN(MPIEXEC " -n 2 sfit check experiment.yaml");
  cr_assert(test_count(result.out, "40 sequences") == 1);
  cr_assert(test_count(result.out, "matches finite differences") == 1);
}

static void assert_one_message(test_result result, const char *words) {
  cr_assert(test_count(result.err, words) == 1, "%s", result.err);
}

Test(ranks, end_together_on_bad_input) {
  test_write_experiment(TEST_CHOICE, 30);
  assert_one_message(MUST_FAIL(2, "", MPIEXEC " -n 3 " RUN " --set sed=1"), "unknown key 'sed'");
  // The second choice is the second rank's, and it has two chosen candidates.
  MUST_RUN("sed '5,7s/,0$/,1/' train.csv > bad.csv");
  assert_one_message(MUST_FAIL(2, "", MPIEXEC " -n 3 " RUN " --set data.train=bad.csv"),
                     "bad.csv:");
  // Here one rank alone lacks the file, or has another.
  MUST_RUN("mkdir other && cp experiment.yaml test.csv other");
  const char *apart = MPIEXEC " -n 1 " RUN " : -n 1 sfit run other/experiment.yaml";
  assert_one_message(MUST_FAIL(2, "", "%s", apart), "cannot read 'other/train.csv'");
  test_write_examples("other/train.csv", TEST_CHOICE, 1, 30);
  assert_one_message(MUST_FAIL(2, "", "%s", apart), "train.csv differs between the ranks");
  assert_one_message(MUST_FAIL(2, "", MPIEXEC " -n 1 " RUN " : -n 1 " RUN " --set objective.l2=1"),
                     "the experiment differs between the ranks");
  MUST_RUN("test ! -e runs/experiment");
}

Test(launcher, a_script_may_check_and_then_run) {
  test_write_experiment(TEST_CHAIN, 20);
  MUST_RUN(MPIEXEC " -n 2 sh -c 'sfit check experiment.yaml && " RUN " --output many'");
  cr_assert(test_number("many", "ranks") == 2);
}

Test(launcher, variables_that_lead_nowhere_name_the_cure) {
  test_write_experiment(TEST_CHAIN, 20);
  MUST_FAIL(2, "SFIT_MPI=off", "SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=1 " RUN);
  MUST_FAIL(2, "SFIT_MPI=off", "PMI_SIZE=2 PMI_RANK=1 PMI_FD=99 " RUN);
  ASSERT_HOLDS(test_shell(MPIEXEC " -n 2 sh -c '" RUN " && " RUN "'").err, "SFIT_MPI=off");
  MUST_RUN("SFIT_MPI=off SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=1 " RUN);
}

Test(launcher, a_rank_does_not_wait_for_ever_for_the_others) {
  test_write_experiment(TEST_CHAIN, 20);
  const test_result result = test_shell(MPIEXEC " -n 1 " RUN " : -n 1 true");
  cr_assert(result.status != 0 && result.status != 124, "status %d", result.status);
  ASSERT_HOLDS(result.err, "SFIT_MPI=off");
}

#define SAVING RUN " --set optimizer.checkpoint_seconds=0"

// The first rank writes, and halfway through that sends the last a signal. MPI's own start writes
// too, so a first run counts the moments.
static test_result signal_last_rank(const char *signal) {
  test_write("first", WITH_FAULTS " exec " SAVING " --output many\n");
  test_write("last", "echo $$ > pid; exec " SAVING " --output many\n");
  MUST_RUN(MPIEXEC " -n 1 sh first : -n 1 sh last");
  test_write("signalling",
             test_format("FAULT='!kill -%s $(cat pid)' FAULT_AT=$(($(cat moments) / 2)) "
                         "exec sh first\n",
                         signal));
  return test_shell("rm -rf many; " MPIEXEC " -n 1 sh signalling : -n 1 sh last");
}

static void assert_resumes(const char *launcher) {
  const test_result resumed = MUST_RUN("%s sfit run --resume many", launcher);
  cr_assert(strstr(resumed.err, "iteration 0,") == NULL && strstr(resumed.err, "warning") == NULL,
            "%s", resumed.err);
  assert_same_number("fit.objective", 1e-10);
}

Test(ranks, a_checkpoint_resumes_on_another_number) {
  test_write_experiment(TEST_CHAIN, 60);
  MUST_RUN(SAVING " --output one");
  assert_one_message(test_expect(signal_last_rank("TERM"), 130, "", __FILE__, __LINE__),
                     "interrupted at iteration");
  MUST_RUN("cp -r many saved && sfit predict many/model.sfit test.csv");
  assert_resumes(MPIEXEC " -n 3");
  MUST_RUN("rm -r many && cp -r saved many");
  assert_resumes("");
  MUST_RUN("rm -r many && cp -r saved many");
  assert_resumes(MPIEXEC " -n 2");
  MUST_RUN(MPIEXEC " -n 2 " SAVING " --output whole && cmp whole/model.sfit many/model.sfit");
}

Test(ranks, one_that_dies_ends_all_and_leaves_the_checkpoint) {
  test_write_experiment(TEST_CHAIN, 60);
  MUST_RUN(SAVING " --output one");
  const test_result died = signal_last_rank("KILL");
  cr_assert(died.status != 0 && died.status != 124, "status %d", died.status);
  MUST_RUN("test ! -e many/results.json");
  assert_resumes(MPIEXEC " -n 3");
}

#endif
