// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/support/oracle_fixture.h"

// Labels that every structure for sequences can read, those for chunks included.
static const char *const tags[] = {"O", "B-x", "I-x"};

static void check_all_for(sfit_task task, size_t label_count, const char *const *labels) {
  size_t checked = 0;
  for (size_t i = 0; sfit_catalog_at(NULL, i) != NULL; i++) {
    const sfit_structure *structure = sfit_catalog_at(NULL, i);
    if (structure->task == task) {
      test_conformance((test_structure){
          .name = structure->name, .task = task, .label_count = label_count, .labels = labels});
      checked++;
    }
  }
  cr_assert(checked > 0);
}

Test(catalog, every_structure_for_sequences_conforms) {
  check_all_for(SFIT_TASK_SEQUENCE, 3, tags);
}

Test(catalog, every_structure_for_label_sets_conforms) {
  check_all_for(SFIT_TASK_LABEL_SET, 5, NULL);
}

Test(catalog, every_structure_for_choices_conforms) {
  check_all_for(SFIT_TASK_CHOICE, 0, NULL);
}

Test(catalog, every_structure_for_trees_conforms) {
  check_all_for(SFIT_TASK_TREE, 0, NULL);
}

Test(catalog, every_structure_for_subsets_conforms) {
  check_all_for(SFIT_TASK_SUBSET, 0, NULL);
}

Test(catalog, every_structure_for_levels_conforms) {
  check_all_for(SFIT_TASK_ORDINAL, 4, NULL);
}

Test(catalog, every_structure_for_rankings_conforms) {
  check_all_for(SFIT_TASK_RANKING, 0, NULL);
}

static void assert_refused(test_structure structure, const char *words) {
  test_oracle fixture;
  ASSERT_FAILS(test_oracle_open(&fixture, structure), SFIT_INVALID, words);
}

Test(catalog, a_name_that_does_not_fit_gets_those_that_do) {
  assert_refused(
      (test_structure){.name = "powerset", .task = SFIT_TASK_CHOICE},
      "'powerset' does not fit this data, whose task is choice; use one of enumerate, subset");
}

Test(catalog, an_unknown_name_gets_the_nearest_or_a_word_on_plugins) {
  assert_refused((test_structure){.name = "independant"}, "did you mean 'independent'?");
  assert_refused((test_structure){.name = "enumerate", .options = "of=indepedent"},
                 "did you mean 'independent'?");
  assert_refused((test_structure){.name = "lattice"}, "--plugin");
}

Test(catalog, options_belong_to_the_structure_that_is_named) {
  assert_refused((test_structure){.name = "independent", .options = "of=chain"},
                 "unknown key 'structure.of'");
  assert_refused((test_structure){.name = "enumerate", .options = "of=independent boundaries=true"},
                 "unknown key 'structure.boundaries'");
  assert_refused((test_structure){.name = "enumerate", .options = "of=enumerate"},
                 "cannot list its outputs");
}

Test(catalog, enumerate_lists_the_usual_structure_of_each_task) {
  static const char *const usual[] = {"chain", "pairwise", "enumerate", "spanning_tree"};
  for (size_t task = 0; task < sizeof usual / sizeof *usual; task++) {
    test_oracle fixture;
    ASSERT_OK(
        test_oracle_open(&fixture, (test_structure){.name = "enumerate", .task = (sfit_task)task}));
    cr_assert_str_eq(fixture.oracle->structure.name, usual[task]);
    cr_assert_str_eq(sfit_value_text(fixture.section, "of", "enumerate"), usual[task]);
    cr_assert_eq(fixture.oracle->enumerated, task != SFIT_TASK_CHOICE);
    test_oracle_close(&fixture);
  }
}
