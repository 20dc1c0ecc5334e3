// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/support/oracle_fixture.h"

static test_oracle fixture;
static sfit_catalog catalog;

static void clean_up(void) {
  test_oracle_close(&fixture);
  sfit_catalog_free(&catalog);
}

TestSuite(oracle, .fini = clean_up);

// A built-in structure under the name "bare", with its required operations alone.
static sfit_structure *add_bare(const char *name, sfit_task task) {
  static sfit_structure bare[SFIT_TASK_TREE + 1];
  bare[task] = *sfit_catalog_find(NULL, name, task);
  bare[task].name = "bare";
  bare[task].size = offsetof(sfit_structure, marginals);
  ASSERT_OK(sfit_catalog_add(&catalog, &bare[task], &test_error));
  return &bare[task];
}

Test(oracle, derived_operations_conform) {
  add_bare("chain", SFIT_TASK_SEQUENCE);
  add_bare("powerset", SFIT_TASK_LABEL_SET);
  test_conformance((test_structure){.name = "bare", .max_items = 3, .catalog = &catalog});
  test_conformance((test_structure){
      .name = "bare", .task = SFIT_TASK_LABEL_SET, .label_count = 5, .catalog = &catalog});
}

static unsigned declared_approximate;
static unsigned declared_absent;

static sfit_status create_declaring(sfit_problem *problem, const void **self) {
  problem->approximate = declared_approximate;
  problem->absent = declared_absent;
  return sfit_catalog_find(NULL, "independent", SFIT_TASK_SEQUENCE)->create(problem, self);
}

Test(oracle, a_derived_operation_is_as_good_as_its_base) {
  const unsigned never = SFIT_OP_COVARIANCE | SFIT_OP_PSEUDOLIKELIHOOD;
  add_bare("independent", SFIT_TASK_SEQUENCE)->create = create_declaring;
  declared_approximate = SFIT_OP_ARGMAX;
  declared_absent = SFIT_OP_LOG_PARTITION;
  ASSERT_OK(test_oracle_open(&fixture, (test_structure){.name = "bare", .catalog = &catalog}));
  cr_assert_eq(fixture.oracle->approximate, SFIT_OP_ARGMAX | SFIT_OP_TOP_K);
  cr_assert_eq(fixture.oracle->absent,
               never | SFIT_OP_LOG_PARTITION | SFIT_OP_MARGINALS | SFIT_OP_SAMPLE);
  sfit_example example = test_oracle_example(&fixture, 2);
  double entropy = 0;
  cr_assert_eq(sfit_oracle_entropy(fixture.oracle, &fixture.work, &example, &entropy),
               SFIT_INVALID);
  ASSERT_HOLDS(fixture.work.error.message, "'bare' cannot compute log Z");
  test_oracle_close(&fixture);

  ASSERT_OK(test_oracle_open(
      &fixture, (test_structure){.name = "enumerate", .options = "of=bare", .catalog = &catalog}));
  cr_assert_eq(fixture.oracle->approximate, 0);
  cr_assert_eq(fixture.oracle->absent, SFIT_OP_PSEUDOLIKELIHOOD);
}

static void assert_unfit(sfit_structure structure, const char *words) {
  ASSERT_FAILS(sfit_structure_check(&structure, &test_error), SFIT_INVALID, words);
}

Test(oracle, an_incomplete_descriptor_is_refused) {
  const sfit_structure sound = *sfit_catalog_find(NULL, "enumerate", SFIT_TASK_CHOICE);
  sfit_structure changed = sound;
  changed.size = 0;
  assert_unfit(changed, "sizeof(sfit_structure)");
  changed = sound;
  changed.option_size = 0;
  assert_unfit(changed, "sizeof(sfit_option)");
  changed = sound;
  changed.expected = NULL;
  assert_unfit(changed, "give all three or none");
  changed = sound;
  changed.log_count = NULL;
  assert_unfit(changed, "give both");
  assert_unfit(
      (sfit_structure){
          .size = sizeof sound, .name = "x", .create = sound.create, .parts = sound.parts},
      "no way to compute Z");
}

Test(oracle, a_space_too_large_to_list_is_refused_with_its_size) {
  test_structure structure = {.name = "enumerate", .label_count = 9, .max_items = 20};
  ASSERT_FAILS(test_oracle_open(&fixture, structure), SFIT_INVALID,
               "9 labels on 20 items: 1.2e19 outputs");
  ASSERT_HOLDS(test_error.message, "use structure 'chain' instead");
  structure.label_count = 10;
  structure.max_items = 1000;
  ASSERT_FAILS(test_oracle_open(&fixture, structure), SFIT_INVALID, "1.0e1000 outputs");

  // An example to predict may be longer than any in training.
  structure.max_items = 2;
  ASSERT_OK(test_oracle_open(&fixture, structure));
  sfit_example example = test_oracle_example(&fixture, 30);
  int32_t output[30];
  cr_assert_eq(sfit_oracle_argmax(fixture.oracle, &fixture.work, &example, output), SFIT_INVALID);
  ASSERT_HOLDS(fixture.work.error.message, "10 labels on 30 items: 1.0e30 outputs");
}

// 512 outputs fill several blocks, both when they are kept and when they are streamed.
Test(oracle, enumeration_conforms_over_several_blocks) {
  test_conformance(
      (test_structure){.name = "enumerate", .task = SFIT_TASK_LABEL_SET, .label_count = 9});
  test_conformance((test_structure){.name = "enumerate",
                                    .options = "boundaries=true",
                                    .label_count = 8,
                                    .max_items = 3,
                                    .sources = 1U << SFIT_SOURCE_ITEM | 1U << SFIT_SOURCE_STEP});
}

Test(oracle, two_labels_that_interact_have_their_closed_form) {
  ASSERT_OK(test_oracle_open(
      &fixture,
      (test_structure){.name = "enumerate", .task = SFIT_TASK_LABEL_SET, .label_count = 2}));
  sfit_example example = test_oracle_example(&fixture, 1);
  *test_oracle_score(&example, 0, 0, 0) = log(2);
  *test_oracle_score(&example, 1, 0, 0) = log(3);
  ASSERT_CLOSE(test_oracle_log_z(&fixture, &example), log(10), 1e-14);
  ASSERT_CLOSE(example.marginals[0][0], 0.8, 1e-14);
  ASSERT_CLOSE(example.marginals[0][1], 0.7, 1e-14);
  ASSERT_CLOSE(example.marginals[1][0], 0.6, 1e-14);
  double entropy = 0;
  ASSERT_OK(sfit_oracle_entropy(fixture.oracle, &fixture.work, &example, &entropy));
  ASSERT_CLOSE(entropy, -0.2 * log(0.1) - 0.2 * log(0.2) - 0.6 * log(0.6), 1e-14);
}

Test(oracle, clamps_narrow_what_is_allowed_and_a_new_label_is_impossible) {
  ASSERT_OK(test_oracle_open(&fixture, (test_structure){.name = "independent"}));
  sfit_example example = test_oracle_example(&fixture, 4);
  example.allowed = (const uint8_t[]){1, 1, 0, 1, 1, 0, 1, 1, 0, 1, 1, 1};
  const int32_t output[] = {1, SFIT_UNKNOWN, 2, 3};
  const uint8_t wanted[] = {0, 1, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0};
  cr_assert_arr_eq(sfit_oracle_clamp(&fixture.work, &example, output), wanted, sizeof wanted);
  double score = 0;
  cr_assert_eq(
      sfit_oracle_score(fixture.oracle, &fixture.work, &example, (int32_t[]){0, 0, 0, 3}, &score),
      SFIT_IMPOSSIBLE);
}

Test(oracle, columns_are_named_in_three_ways) {
  const char *const names[] = {"a", "b", "c"};
  sfit_table table = {.names = names, .separator = ">"};
  sfit_buffer text = {0};
  sfit_table_column_name(&table, 1, &text);
  table.second_names = names;
  table.second_count = 3;
  sfit_table_column_name(&table, 7, &text);
  table.pairs = (const uint32_t[]){1, 1, 0, 2};
  sfit_table_column_name(&table, 1, &text);
  cr_assert_str_eq(sfit_buffer_text(&text), "bc>ba>c");
  sfit_buffer_free(&text);
}
