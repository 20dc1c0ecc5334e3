// SPDX-License-Identifier: GPL-3.0-or-later
// For tests of `sfit run`: generated experiments, and reading a run's folder back.
#ifndef SFIT_TESTS_SUPPORT_RUNS_H
#define SFIT_TESTS_SUPPORT_RUNS_H

#include "tests/support/support.h"

#include <jansson.h>
#include <stdint.h>

// Put before `sfit` in a command, after FAULT and FAULT_AT: see tests/faults/faults.c.
#define WITH_FAULTS "LD_PRELOAD=" SFIT_BINARY_DIR "/tests/faults/libfaults.so"

// Where SFIT_MPIEXEC is defined. A hang ends with status 124. The variables let Open MPI run in a
// small container.
#define MPIEXEC                                                                                    \
  "OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_ALLOW_RUN_AS_ROOT=1 "                                  \
  "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 timeout 120 " SFIT_MPIEXEC

// All are tables whose first columns are id, weight, person (three examples each) and fold (a, b or
// c, by person). Only `id` has a role until a test gives the others one.
typedef enum test_task { TEST_CHAIN, TEST_LABEL_SET, TEST_CHOICE, TEST_TASKS } test_task;

const char *test_header(test_task task);
// The rows of one example, which depend on `number` alone.
const char *test_example(test_task task, size_t number, size_t id, double weight);
// Writes the examples with `count` numbers from `first`.
void test_write_examples(const char *name, test_task task, size_t first, size_t count);
// Writes experiment.yaml, with that many examples in train.csv and 7 in test.csv.
void test_write_experiment(test_task task, size_t examples);

// Like test_shell, but the command must succeed; or fail with that status and those words.
#define MUST_RUN(...) test_expect(test_shell(__VA_ARGS__), 0, "", __FILE__, __LINE__)
#define MUST_FAIL(status, words, ...)                                                              \
  test_expect(test_shell(__VA_ARGS__), status, words, __FILE__, __LINE__)
test_result test_expect(test_result result, int status, const char *words, const char *file,
                        int line);

// The entry at a path such as "top/0/output", which must be there.
const json_t *test_json_at(const json_t *value, const char *path);

// An entry of the folder's results.json, such as "sweep.0.fit.loss"; null if it is absent.
const json_t *test_result_at(const char *folder, const char *key);
// The same for one that must be a number, or text.
double test_number(const char *folder, const char *key);
const char *test_text(const char *folder, const char *key);

// The two files must have the same text, but for numbers, which must be close.
void test_assert_alike(const char *first, const char *second, double tolerance);

size_t test_count(const char *text, const char *words);

#endif
