// SPDX-License-Identifier: GPL-3.0-or-later
// Builds an oracle by name, and examples to call it on.
#ifndef SFIT_TESTS_SUPPORT_ORACLE_FIXTURE_H
#define SFIT_TESTS_SUPPORT_ORACLE_FIXTURE_H

#include "structures/structures.h"
#include "tests/support/support.h"

// What to build. A field left at 0 takes the default in brackets.
typedef struct test_structure {
  const char *name;
  sfit_task task;
  const char *options;        // "key=value key=value"
  const sfit_value *settings; // a map of more options, for those that are lists
  size_t label_count;         // (3, for a sequence or a label set)
  const char *const *labels;  // (a, b, c, ...)
  unsigned sources;           // (the task's own: no steps)
  size_t max_items;           // (4; 1 for a label set)
  const sfit_outputs *seen;   // for `learn` (seeded random outputs of one item)
  bool seen_only;
  const sfit_catalog *catalog;
} test_structure;

// It must not move once it is open.
typedef struct test_oracle {
  sfit_oracle *oracle;
  sfit_workspace work;
  sfit_blueprint blueprint;
  sfit_value *section;
  sfit_buffer learnt;
} test_oracle;

// Failures are in test_error, and leave nothing to close.
sfit_status test_oracle_open(test_oracle *fixture, test_structure structure);
void test_oracle_close(test_oracle *fixture);

// An example whose scores, directions and marginals are 0. It lasts until the fixture is closed.
// Call test_oracle_prepare once its constant tables are set.
sfit_example test_oracle_example(test_oracle *fixture, size_t items);
double *test_oracle_score(const sfit_example *example, size_t table, size_t row, size_t column);
void test_oracle_prepare(test_oracle *fixture, const sfit_example *example);

// Prepares, and calls `expected` on the example alone.
double test_oracle_log_z(test_oracle *fixture, sfit_example *example);

// Asserts that the structure passes the conformance suite under every kernel that this processor
// runs, and that the suite had something to check.
void test_conformance(test_structure structure);

#endif
