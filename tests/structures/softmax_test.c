// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/support/oracle_fixture.h"

static test_oracle fixture;

static void close_fixture(void) {
  test_oracle_close(&fixture);
}

TestSuite(softmax, .fini = close_fixture);

static const test_structure choice = {.name = "enumerate", .task = SFIT_TASK_CHOICE};

Test(softmax, conforms_at_widths_around_a_vector) {
  static const size_t widths[] = {1, 2, 8, 9};
  for (size_t i = 0; i < 4; i++) {
    test_structure structure = {.name = "independent", .label_count = widths[i], .max_items = 2};
    test_conformance(structure);
    structure.task = SFIT_TASK_LABEL_SET;
    test_conformance(structure);
    structure.name = "powerset";
    test_conformance(structure);
  }
  test_conformance(
      (test_structure){.name = "enumerate", .task = SFIT_TASK_CHOICE, .max_items = 17});
}

Test(softmax, conforms_when_enumerated) {
  test_conformance((test_structure){.name = "enumerate", .options = "of=independent"});
  test_conformance(
      (test_structure){.name = "enumerate", .task = SFIT_TASK_TREE, .options = "of=independent"});
  test_conformance(
      (test_structure){.name = "enumerate", .task = SFIT_TASK_LABEL_SET, .options = "of=powerset"});
}

static void check_three_candidates(const double *exp_scores, double z, double shift) {
  sfit_example example = test_oracle_example(&fixture, 3);
  for (size_t c = 0; c < 3; c++) {
    *test_oracle_score(&example, 0, c, 0) = log(exp_scores[c]) + shift;
  }
  ASSERT_CLOSE(test_oracle_log_z(&fixture, &example) - shift, log(z), 1e-12);
  for (size_t c = 0; c < 3; c++) {
    ASSERT_CLOSE(example.marginals[0][c], exp_scores[c] / z, 1e-12);
  }
}

Test(softmax, a_choice_has_its_closed_form_whatever_constant_is_added) {
  ASSERT_OK(test_oracle_open(&fixture, choice));
  for (int shift = -1000; shift <= 1000; shift += 1000) {
    check_three_candidates((double[]){1, 2, 3}, 6, shift);
    check_three_candidates((double[]){2, 1, 5}, 8, shift);
  }
}

Test(softmax, one_label_is_a_logistic_regression) {
  ASSERT_OK(test_oracle_open(
      &fixture,
      (test_structure){.name = "independent", .task = SFIT_TASK_LABEL_SET, .label_count = 1}));
  sfit_example example = test_oracle_example(&fixture, 1);
  *test_oracle_score(&example, 0, 0, 0) = log(3);
  ASSERT_CLOSE(test_oracle_log_z(&fixture, &example), log(4), 1e-14);
  ASSERT_CLOSE(example.marginals[0][0], 0.75, 1e-14);
}

Test(softmax, a_choice_may_have_a_million_candidates) {
  enum { COUNT = 1000000 };
  ASSERT_OK(test_oracle_open(&fixture, choice));
  sfit_example example = test_oracle_example(&fixture, COUNT);
  *test_oracle_score(&example, 0, COUNT - 1, 0) = log(COUNT);
  *test_oracle_score(&example, 0, 7, 0) = log(3);
  ASSERT_CLOSE(test_oracle_log_z(&fixture, &example), log(2.0 * COUNT + 1), 1e-10);
  int32_t best[3];
  size_t found = 0;
  ASSERT_OK(sfit_oracle_top_k(fixture.oracle, &fixture.work, &example, 3, best, &found));
  cr_assert(found == 3 && best[0] == COUNT - 1 && best[1] == 7 && best[2] == 0);
}

Test(softmax, a_long_sequence_neither_overflows_nor_needs_a_search_per_item) {
  const size_t items = 100000;
  ASSERT_OK(test_oracle_open(&fixture, (test_structure){.name = "independent"}));
  sfit_example example = test_oracle_example(&fixture, items);
  ASSERT_CLOSE(test_oracle_log_z(&fixture, &example), (double)items * log(3), 1e-12);
  for (size_t i = 0; i < items; i++) {
    *test_oracle_score(&example, 0, i, 1) = i == 4321 ? 0.5 : 1;
  }
  int32_t *best = sfit_workspace_take(&fixture.work, 2 * items, sizeof(int32_t));
  size_t found = 0;
  ASSERT_OK(sfit_oracle_top_k(fixture.oracle, &fixture.work, &example, 2, best, &found));
  for (size_t i = 0; i < items; i++) {
    if (best[i] != 1 || best[items + i] != (i != 4321)) {
      cr_assert_fail("item %zu", i);
    }
  }
}

// Three labels, and four training outputs.
static void open_powerset(const int32_t *values, const char *const *labels) {
  const sfit_outputs seen = {sizeof seen, 4, (size_t[]){0, 3, 6, 9, 12}, values,
                             (double[]){1, 1, 1, 1}};
  ASSERT_OK(test_oracle_open(&fixture, (test_structure){.name = "powerset",
                                                        .task = SFIT_TASK_LABEL_SET,
                                                        .labels = labels,
                                                        .seen = &seen}));
}

static void assert_sets(const char *wanted) {
  sfit_buffer names = {0};
  for (size_t c = 0; c < fixture.oracle->tables[0].columns; c++) {
    sfit_table_column_name(&fixture.oracle->tables[0], c, &names);
  }
  cr_assert_str_eq(sfit_buffer_text(&names), wanted);
  sfit_buffer_free(&names);
}

Test(softmax, powerset_has_the_sets_seen_and_no_other) {
  open_powerset((int32_t[]){1, 0, 1, 0, 0, 0, 1, 0, 1, 0, 1, 0}, NULL);
  assert_sets("{}{b}{a, c}");
  sfit_example example = test_oracle_example(&fixture, 1);
  ASSERT_CLOSE(test_oracle_log_z(&fixture, &example), log(3), 1e-14);
  double score = 0;
  cr_assert_eq(
      sfit_oracle_score(fixture.oracle, &fixture.work, &example, (int32_t[]){1, 1, 0}, &score),
      SFIT_IMPOSSIBLE);
}

Test(softmax, powerset_adds_a_partly_known_set_only_if_none_fits) {
  const int32_t unknown = SFIT_UNKNOWN;
  open_powerset((int32_t[]){1, unknown, unknown, 1, 0, 1, 0, 1, unknown, unknown, 0, 1}, NULL);
  assert_sets("{b}{a, c}");
}

Test(softmax, powerset_names_differ_even_if_a_label_holds_a_comma) {
  open_powerset((int32_t[]){1, 1, 0, 0, 0, 1, 1, 1, 0, 0, 0, 1},
                (const char *[]){"a", "b", "a, b"});
  assert_sets("{a\\, b}{a, b}");
}

Test(softmax, powerset_refuses_damaged_learnt_state) {
  open_powerset((int32_t[12]){0}, NULL);
  static const struct {
    char bytes[9];
    size_t length;
  } damaged[] = {{"", 0},
                 {"010\0"
                  "1",
                  5},
                 {"0101", 4},
                 {"0x1", 4},
                 {"0\0"
                  "1",
                  4},
                 {"100\0"
                  "010",
                  8},
                 {"010\0"
                  "010",
                  8}};
  for (size_t i = 0; i < sizeof damaged / sizeof *damaged; i++) {
    sfit_blueprint blueprint = fixture.blueprint;
    blueprint.learnt = damaged[i].bytes;
    blueprint.learnt_bytes = damaged[i].length;
    sfit_oracle *oracle = NULL;
    ASSERT_FAILS(sfit_oracle_create(&blueprint, &oracle, &test_error), SFIT_INVALID, "damaged");
  }
}
