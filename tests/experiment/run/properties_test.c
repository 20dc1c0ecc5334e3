// SPDX-License-Identifier: GPL-3.0-or-later
// Changes to an experiment that must change its objective by rounding alone.
#include "core/base/buffer.h"
#include "core/base/random.h"
#include "tests/support/runs.h"

enum { EXAMPLES = 150, SEEDS = 2 };

#define RUN                                                                                        \
  "sfit run experiment.yaml --set data.weight=weight --set features.standardize=true "             \
  "--set features.min_count=3 --set data.test="

// Both at the same weights, where only the sums differ, and at each one's own optimum.
static void assert_same_objective(test_task task, const char *settings, uint64_t seed) {
  // The first candidate in the file is the reference, unless it is named.
  const char *command = task == TEST_CHOICE ? RUN " --set features.reference=car" : RUN;
  MUST_RUN("%s --output base && %s %s --output fitted && %s %s --set init=base/model.sfit "
           "--set optimizer.max_iterations=0 --output fixed",
           command, command, settings, command, settings);
  const double objective = test_number("base", "fit.objective");
  const double fixed = test_number("fixed", "fit.objective");
  const double fitted = test_number("fitted", "fit.objective");
  cr_assert(fabs(fixed - objective) < 1e-12 * objective &&
                fabs(fitted - objective) < 1e-9 * objective,
            "task %d, seed %zu: %.17g became %.17g, and %.17g when fitted", task, (size_t)seed,
            objective, fixed, fitted);
}

static void write_out(const char *name, sfit_buffer *text) {
  test_write(name, text->bytes);
  sfit_buffer_free(text);
}

Test(properties, the_order_of_examples) {
  for (uint64_t seed = 0; seed < TEST_TASKS * SEEDS; seed++) {
    const test_task task = (test_task)(seed % TEST_TASKS);
    sfit_random random = sfit_random_start(seed, 0);
    size_t order[EXAMPLES] = {0};
    for (size_t e = 0; e < EXAMPLES; e++) {
      const size_t other = sfit_random_below(&random, e + 1);
      order[e] = order[other];
      order[other] = e;
    }
    sfit_buffer text = {0};
    sfit_buffer_add_text(&text, test_header(task));
    for (size_t e = 0; e < EXAMPLES; e++) {
      sfit_buffer_add_text(&text, test_example(task, order[e], e, 1));
    }
    write_out("shuffled.csv", &text);
    test_write_experiment(task, EXAMPLES);
    assert_same_objective(task, "--set data.train=shuffled.csv", seed);
  }
}

Test(properties, copies_in_place_of_a_weight) {
  for (uint64_t seed = 0; seed < TEST_TASKS * SEEDS; seed++) {
    const test_task task = (test_task)(seed % TEST_TASKS);
    sfit_random random = sfit_random_start(seed, 1);
    sfit_buffer weighted = {0};
    sfit_buffer copied = {0};
    sfit_buffer_add_text(&weighted, test_header(task));
    sfit_buffer_add_text(&copied, test_header(task));
    for (size_t e = 0; e < EXAMPLES; e++) {
      const size_t weight = sfit_random_below(&random, 4);
      sfit_buffer_add_text(&weighted, test_example(task, e, e, (double)weight));
      for (size_t copy = 0; copy < weight; copy++) {
        sfit_buffer_add_text(&copied, test_example(task, e, e + copy * EXAMPLES, 1));
      }
    }
    test_write_experiment(task, 1);
    write_out("train.csv", &weighted);
    write_out("copied.csv", &copied);
    assert_same_objective(task, "--set data.train=copied.csv", seed);
    ASSERT_CLOSE(test_number("fixed", "metrics.train.log_loss"),
                 test_number("base", "metrics.train.log_loss"), 1e-12);
    ASSERT_CLOSE(test_number("fixed", "metrics.train.accuracy"),
                 test_number("base", "metrics.train.accuracy"), 1e-12);
  }
}

Test(properties, the_number_of_threads) {
  for (test_task task = 0; task < TEST_TASKS; task++) {
    test_write_experiment(task, 10 * EXAMPLES);
    assert_same_objective(task, test_format("--threads %d", 2 + task), 0);
  }
}
