// SPDX-License-Identifier: GPL-3.0-or-later
// The ways in which a cost reaches a structure that declares none. The conformance suite holds each
// against brute force; these tests make sure which way it took.
#include "core/oracle/cost.h"

#include "core/oracle/conformance.h"
#include "tests/support/oracle_fixture.h"

static sfit_catalog catalog;
static sfit_structure undeclared;
static test_oracle fixture;

static void close_all(void) {
  test_oracle_close(&fixture);
  sfit_catalog_free(&catalog);
}

TestSuite(cost, .fini = close_all);

static test_structure without_costs(const char *name) {
  undeclared = *sfit_catalog_find(NULL, name, SFIT_TASK_SEQUENCE);
  undeclared.name = "undeclared";
  undeclared.costs = SFIT_COSTS_DERIVED;
  ASSERT_OK(sfit_catalog_add(&catalog, &undeclared, &test_error));
  return (test_structure){.name = "undeclared", .catalog = &catalog};
}

// Adds an example whose gold output is all 0, and says whether it needs a derived sum.
static sfit_status add(test_structure structure, size_t items, bool *derived) {
  static const int32_t gold[64];
  test_oracle_close(&fixture);
  ASSERT_OK(test_oracle_open(&fixture, structure));
  const sfit_example example = test_oracle_example(&fixture, items);
  sfit_cost cost = {.oracle = fixture.oracle, .amount = 1};
  const sfit_status status = sfit_cost_add(&cost, &fixture.work, &example, gold);
  *derived = cost.derived;
  test_error = fixture.work.error;
  sfit_cost_free(&cost);
  return status;
}

Test(cost, the_parts_of_a_value_are_found_at_any_length) {
  const test_structure structure = without_costs("chain");
  bool derived = true;
  ASSERT_OK(add(structure, 60, &derived));
  cr_assert(!derived);
  test_conformance(structure);
}

// As `independent`, but the output 1 1 1 ... also has the part "item 1 has label 0".
static sfit_status parts_with_an_exception(const void *self, sfit_context *context,
                                           const sfit_example *example, const int32_t *output,
                                           sfit_parts *parts) {
  size_t ones = 0;
  for (size_t t = 0; t < example->items; t++) {
    ones += output[t] == 1;
  }
  if (ones == example->items) {
    parts->add(parts, 0, 0, 0);
  }
  return sfit_catalog_find(NULL, "independent", SFIT_TASK_SEQUENCE)
      ->parts(self, context, example, output, parts);
}

Test(cost, a_table_that_only_looks_right_is_neither_used_nor_may_be_declared) {
  test_structure structure = without_costs("independent");
  undeclared.parts = parts_with_an_exception;
  undeclared.log_partition = undeclared.expected = NULL;
  undeclared.argmax = NULL;
  undeclared.pseudolikelihood = NULL;
  test_conformance(structure);
  ASSERT_OK(test_oracle_open(&fixture, structure));
  sfit_example example = test_oracle_example(&fixture, 2);
  sfit_cost cost = {.oracle = fixture.oracle, .amount = 1, .moves_scores_only = true};
  const int32_t gold[] = {0, SFIT_UNKNOWN};
  ASSERT_OK(sfit_cost_add(&cost, &fixture.work, &example, gold));
  ASSERT_OK(sfit_cost_apply(&cost, &fixture.work, &example, gold));
  cr_assert(example.scores[0][0] == 0 && example.scores[0][1] == 1 && example.scores[0][2] == 1);
  sfit_cost_free(&cost);
  test_oracle_close(&fixture);

  undeclared.costs = SFIT_COSTS_IN_TABLE;
  ASSERT_OK(test_oracle_open(&fixture, structure));
  ASSERT_FAILS(sfit_conformance_check(fixture.oracle, 4, 1, NULL, &test_error), SFIT_FAILED,
               "with a cost");
}

// Under IOBES no sum of segment parts tells S-x from B-x.
Test(cost, without_such_parts_the_outputs_are_listed_or_clamped_or_else_refused) {
  test_structure structure = without_costs("semi_markov");
  structure.labels = (const char *[]){"S-x", "B-x", "I-x", "E-x", "O"};
  structure.label_count = 5;
  structure.options = "max_length=4";
  bool derived = false;
  ASSERT_OK(add(structure, 14, &derived));
  cr_assert(derived);
  test_conformance(structure);
  ASSERT_FAILS(add(structure, 60, &derived), SFIT_INVALID, "cannot be added exactly");

  // With no list of outputs only clamping is left, which must agree with the structure's own sum.
  undeclared.outputs = NULL;
  undeclared.log_count = NULL;
  ASSERT_FAILS(add(structure, 13, &derived), SFIT_INVALID, "declare `costs`");
  double losses[2];
  double counts[2];
  const int32_t gold[] = {1, 3, SFIT_UNKNOWN, 0, 4};
  for (size_t way = 0; way < 2; way++) {
    structure.name = way == 0 ? "undeclared" : "semi_markov";
    ASSERT_OK(add(structure, 5, &derived));
    sfit_example example = test_oracle_example(&fixture, 5);
    *test_oracle_score(&example, 0, 2, 0) = 0.4;
    example.cost = 1.5;
    example.gold = gold;
    losses[way] = test_oracle_log_z(&fixture, &example);
    counts[way] = example.marginals[1][1];
  }
  ASSERT_CLOSE(losses[0], losses[1], 1e-13);
  ASSERT_CLOSE(counts[0], counts[1], 1e-13);
}

// The outputs of one item are B-x and O, and I-x is another way to write the first.
Test(cost, a_segment_costs_nothing_however_the_data_spells_it) {
  ASSERT_OK(
      test_oracle_open(&fixture, (test_structure){.name = "semi_markov",
                                                  .labels = (const char *[]){"B-x", "I-x", "O"}}));
  sfit_example example = test_oracle_example(&fixture, 1);
  example.cost = 2;
  example.gold = (const int32_t[]){1};
  ASSERT_CLOSE(test_oracle_log_z(&fixture, &example), log(1 + exp(2)), 1e-14);
}
