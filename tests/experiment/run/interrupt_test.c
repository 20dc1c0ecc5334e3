// SPDX-License-Identifier: GPL-3.0-or-later
// An interrupt does not wait for the iteration under way, and loses nothing of those before it.
#include "core/base/memory.h"
#include "experiment/config/config.h"
#include "experiment/run/run.h"
#include "tests/support/runs.h"

static size_t asked;
static size_t patience;
static size_t observed_late;

static bool interrupted(void *context) {
  (void)context;
  return ++asked > patience;
}

static bool observe(void *context, const sfit_progress *progress) {
  (void)context, (void)progress;
  observed_late += asked > patience;
  return false;
}

static sfit_status run_until(size_t batches, const char *folder) {
  sfit_value *config = NULL;
  sfit_catalog catalog = {0};
  ASSERT_OK(sfit_config_read(test_path("e.yaml"), &config, &test_error));
  ASSERT_OK(sfit_value_put_text(config, "output", test_path(folder), &test_error));
  asked = 0;
  patience = batches;
  const sfit_running running = {
      .catalog = &catalog, .threads = 1, .observe = observe, .interrupted = interrupted};
  const sfit_status status = sfit_run(config, &running, NULL, &test_error);
  sfit_value_free(config);
  sfit_catalog_free(&catalog);
  return status;
}

Test(interrupt, in_the_middle_of_an_iteration_resumes_to_the_same_bits) {
  static const char *const settings[] = {"optimizer: lbfgs", "optimizer: newton",
                                         "optimizer: bfgs2", "objective: {l1: 0.5}"};
  test_write_experiment(TEST_CHAIN, 30);
  for (size_t s = 0; s < SFIT_COUNT_OF(settings); s++) {
    test_write("e.yaml",
               test_format("%s%s\n", test_read(test_path("experiment.yaml")), settings[s]));
    ASSERT_OK(run_until(SIZE_MAX, "whole"));
    const size_t all = asked;
    for (size_t batches = 0; batches < all; batches += 1 + all / 5) {
      ASSERT_FAILS(run_until(batches, "cut"), SFIT_INTERRUPTED, "interrupted at iteration");
      cr_assert(asked == batches + 1 && observed_late == 0);
      MUST_RUN("sfit run --resume cut --threads 1 && cmp cut/weights.tsv whole/weights.tsv");
    }
  }
}
