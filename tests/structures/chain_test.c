// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/kernels/kernels.h"
#include "tests/support/oracle_fixture.h"

enum { ITEM_TABLE, TRANSITION_TABLE };

static const unsigned with_steps = 1U << SFIT_SOURCE_ITEM | 1U << SFIT_SOURCE_STEP;
static const char *const iob2[] = {"O", "B-x", "I-x", "B-y", "I-y"};
static const char *const iobes[] = {"O", "B-x", "I-x", "E-x", "S-x"};

Test(chain, conforms) {
  test_conformance((test_structure){.name = "chain", .options = "boundaries=true"});
  test_conformance((test_structure){.name = "chain", .label_count = 1});
  test_conformance((test_structure){.name = "chain", .label_count = 9, .max_items = 2});
  test_conformance((test_structure){.name = "chain", .max_items = 1});
}

Test(chain, conforms_with_steps_that_read_the_input) {
  test_conformance(
      (test_structure){.name = "chain", .options = "boundaries=true", .sources = with_steps});
}

Test(chain, conforms_under_a_scheme) {
  test_conformance((test_structure){
      .name = "chain", .options = "scheme=iob2", .label_count = 5, .labels = iob2});
  test_conformance((test_structure){.name = "chain",
                                    .options = "scheme=iobes",
                                    .label_count = 5,
                                    .labels = iobes,
                                    .sources = with_steps});
}

Test(chain, conforms_at_order_2) {
  test_conformance(
      (test_structure){.name = "chain", .options = "order=2 boundaries=true", .max_items = 5});
  test_conformance((test_structure){.name = "chain", .options = "order=2", .label_count = 1});
  test_conformance(
      (test_structure){.name = "chain", .options = "order=2", .label_count = 9, .max_items = 3});
  test_conformance((test_structure){.name = "chain",
                                    .options = "order=2 scheme=iob2",
                                    .label_count = 3,
                                    .labels = iob2,
                                    .sources = with_steps});
}

// Six triples, of which the last two end alike. An unknown label gives none.
static const int32_t tagged[] = {0, 1, 2, 2, 0, 1, 2, SFIT_UNKNOWN, 0, 0, 1, 0, 1, 0};
static const sfit_outputs two_sequences = {sizeof(sfit_outputs), 2, (const size_t[]){0, 11, 14},
                                           tagged, (const double[]){1, 1}};

// With 3 labels the sums are dense, and with 5 sparse.
Test(chain, conforms_with_the_triples_seen) {
  test_structure structure = {
      .name = "chain", .options = "order=2", .seen = &two_sequences, .seen_only = true};
  test_conformance(structure);
  structure.label_count = 5;
  test_conformance(structure);
  structure.options = "order=2 scheme=iob2 boundaries=true";
  structure.labels = iob2;
  structure.max_items = 5;
  test_conformance(structure);
  structure.sources = with_steps;
  structure.max_items = 4;
  test_conformance(structure);
}

Test(chain, only_the_triples_seen_have_a_column) {
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, (test_structure){.name = "chain",
                                                        .options = "order=2",
                                                        .label_count = 2000,
                                                        .seen = &two_sequences,
                                                        .seen_only = true}));
  const sfit_table *table = &fixture.oracle->tables[fixture.oracle->table_count - 1];
  const char *const wanted[] = {"a -> a -> b", "c -> a -> b", "a -> b -> a",
                                "a -> b -> c", "c -> c -> a", "b -> c -> c"};
  cr_assert_eq(table->columns, 6);
  for (size_t c = 0; c < 6; c++) {
    cr_assert_str_eq(table->names[c], wanted[c]);
  }
  for (size_t byte = 0; byte < fixture.learnt.length; byte += 8) {
    sfit_oracle *oracle = NULL;
    fixture.learnt.bytes[byte + 7] ^= 1;
    ASSERT_FAILS(sfit_oracle_create(&fixture.blueprint, &oracle, &test_error), SFIT_INVALID,
                 "damaged");
    fixture.learnt.bytes[byte + 7] ^= 1;
  }
  test_oracle_close(&fixture);
  ASSERT_FAILS(
      test_oracle_open(
          &fixture, (test_structure){.name = "chain", .options = "order=2", .label_count = 2000}),
      SFIT_INVALID, "to seen");
}

static double log_z_at_zero(test_structure structure, size_t items) {
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, structure));
  sfit_example example = test_oracle_example(&fixture, items);
  const double log_z = test_oracle_log_z(&fixture, &example);
  test_oracle_close(&fixture);
  return log_z;
}

// A label that is never allowed takes a step with the score -9, which turns the sparse products
// off.
Test(chain, few_steps_among_many_labels_give_what_the_dense_products_do) {
  enum { LABELS = 53, COUNT = 11, STEPS = 150, LONGEST = 6 };
  static char names[LABELS][2];
  const char *labels[LABELS];
  static uint8_t allowed[LONGEST][LABELS];
  for (size_t j = 0; j < (size_t)LONGEST * LABELS; j++) {
    names[j % LABELS][0] = (char)('A' + j % LABELS);
    labels[j % LABELS] = names[j % LABELS];
    allowed[j / LABELS][j % LABELS] = j % LABELS != 0;
  }
  uint32_t columns[STEPS];
  for (size_t k = 0; k < STEPS; k++) {
    columns[k] = (uint32_t)(1 + 18 * k);
  }
  const sfit_used_columns *used[4] = {[TRANSITION_TABLE] = &(sfit_used_columns){STEPS, columns}};
  for (size_t kernel = 0; sfit_kernels_available(kernel) != NULL; kernel++) {
    sfit_kernels_use(sfit_kernels_available(kernel));
    test_oracle fixture;
    ASSERT_OK(test_oracle_open(&fixture,
                               (test_structure){"chain", .label_count = LABELS, .labels = labels}));
    fixture.work.context.used = used;
    sfit_example examples[2][COUNT];
    for (size_t dense = 0; dense < 2; dense++) {
      sfit_example *batch[COUNT];
      for (size_t e = 0; e < COUNT; e++) {
        batch[e] = &examples[dense][e];
        *batch[e] = test_oracle_example(&fixture, 1 + e % LONGEST);
        batch[e]->allowed = allowed[0];
        for (size_t cell = 0; cell < batch[e]->items * LABELS; cell++) {
          *test_oracle_score(batch[e], ITEM_TABLE, cell / LABELS, cell % LABELS) =
              4 * sin((double)(cell + e));
        }
      }
      for (size_t k = 0; k < STEPS; k += 2) { // the others have a weight of 0
        *test_oracle_score(batch[0], TRANSITION_TABLE, 0, columns[k]) = 7 * cos((double)k);
      }
      *test_oracle_score(batch[0], TRANSITION_TABLE, 0, 0) = dense ? -9 : 0;
      test_oracle_prepare(&fixture, batch[0]);
      ASSERT_OK(sfit_oracle_expected(fixture.oracle, &fixture.work, batch, COUNT));
    }
    for (size_t e = 0; e < COUNT; e++) {
      ASSERT_CLOSE(examples[0][e].log_z, examples[1][e].log_z, 1e-13);
      for (size_t cell = 0; cell < examples[0][e].items * examples[0][e].strides[0]; cell++) {
        ASSERT_CLOSE(examples[0][e].marginals[0][cell], examples[1][e].marginals[0][cell], 1e-12);
      }
    }
    const double *sparse = examples[0][0].marginals[TRANSITION_TABLE];
    for (size_t k = 0; k < STEPS; k++) {
      ASSERT_CLOSE(sparse[columns[k]], examples[1][0].marginals[TRANSITION_TABLE][columns[k]],
                   1e-12);
    }
    cr_assert(sparse[LABELS + 1] == 0 &&
              examples[1][0].marginals[TRANSITION_TABLE][LABELS + 1] > 0);
    test_oracle_close(&fixture);
  }
}

Test(chain, zero_scores_count_the_sequences) {
  ASSERT_CLOSE(log_z_at_zero((test_structure){.name = "chain", .label_count = 9}, 20), 20 * log(9),
               1e-14);
  ASSERT_CLOSE(log_z_at_zero((test_structure){.name = "chain"}, 200000), 200000 * log(3), 1e-11);
  ASSERT_CLOSE(log_z_at_zero((test_structure){.name = "chain", .options = "order=2"}, 20000),
               20000 * log(3), 1e-11);
  // With one type, well-formed taggings of n items number the Fibonacci number F(2n + 1).
  const test_structure one_type = {
      .name = "chain", .options = "scheme=iob2", .label_count = 3, .labels = iob2};
  ASSERT_CLOSE(log_z_at_zero(one_type, 10), log(10946), 1e-14);
}

Test(chain, huge_scores_give_no_nan) {
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, (test_structure){.name = "chain", .label_count = 2}));
  sfit_example example = test_oracle_example(&fixture, 1);
  *test_oracle_score(&example, ITEM_TABLE, 0, 0) = 1000;
  *test_oracle_score(&example, TRANSITION_TABLE, 0, 1) = 800;
  *test_oracle_score(&example, TRANSITION_TABLE, 0, 2) = -800;
  ASSERT_CLOSE(test_oracle_log_z(&fixture, &example), 1000, 1e-15);
  cr_assert(example.marginals[ITEM_TABLE][0] == 1 && example.marginals[ITEM_TABLE][1] == 0);
  test_oracle_close(&fixture);
}

// Only B-x can lead to I-x, and I-x only then repays what it has cost, bit by bit. No single item's
// scores lie far apart, yet the one path that matters underflows on the way.
static void keep_negligible_label(const char *options) {
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(
      &fixture,
      (test_structure){.name = "chain", .options = options, .label_count = 3, .labels = iob2}));
  sfit_example example = test_oracle_example(&fixture, 60);
  for (size_t t = 0; t < 60; t++) {
    *test_oracle_score(&example, ITEM_TABLE, t, 1) = t == 0 ? 0 : -INFINITY;
    *test_oracle_score(&example, ITEM_TABLE, t, 2) = t < 20 ? -50 : 50;
  }
  ASSERT_CLOSE(test_oracle_log_z(&fixture, &example), 1050, 1e-14);
  test_oracle_close(&fixture);
}

Test(chain, a_negligible_label_that_becomes_the_only_way_on_is_kept) {
  keep_negligible_label("scheme=iob2");
  keep_negligible_label("scheme=iob2 order=2");
}

// The k best of 20,000 items, where only the first has scores that differ by less than 10.
Test(chain, ranks_a_long_sequence) {
  enum { LENGTH = 20000, K = 4 };
  static int32_t outputs[K][LENGTH];
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, (test_structure){.name = "chain"}));
  const sfit_example example = test_oracle_example(&fixture, LENGTH);
  for (size_t t = 0; t < LENGTH; t++) {
    *test_oracle_score(&example, ITEM_TABLE, t, 0) = t == 0 ? 2 : 10 + (double)(t * 7 % LENGTH);
  }
  *test_oracle_score(&example, ITEM_TABLE, 0, 2) = 1;
  test_oracle_prepare(&fixture, &example);
  size_t found = 0;
  ASSERT_OK(sfit_oracle_top_k(fixture.oracle, &fixture.work, &example, K, outputs[0], &found));
  cr_assert(found == K && outputs[0][0] == 0 && outputs[1][0] == 2 && outputs[2][0] == 1);
  cr_assert(outputs[3][0] == 0 && outputs[3][17143] != 0); // 17143 * 7 = 6 * 20000 + 1
  test_oracle_close(&fixture);
}

Test(chain, no_prediction_or_sample_is_ill_formed) {
  enum { LENGTH = 12, DRAWS = 300 };
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(
      &fixture, (test_structure){
                    .name = "chain", .options = "scheme=iob2", .label_count = 5, .labels = iob2}));
  const sfit_example example = test_oracle_example(&fixture, LENGTH);
  for (size_t t = 0; t < LENGTH; t++) {
    *test_oracle_score(&example, ITEM_TABLE, t, t % 2 == 0 ? 2 : 4) = 3; // I-x I-y I-x ...
  }
  test_oracle_prepare(&fixture, &example);
  static int32_t outputs[DRAWS + 1][LENGTH];
  ASSERT_OK(sfit_oracle_sample(fixture.oracle, &fixture.work, &example, DRAWS, outputs[0]));
  ASSERT_OK(sfit_oracle_argmax(fixture.oracle, &fixture.work, &example, outputs[DRAWS]));
  size_t inside = 0;
  size_t orphans = 0;
  for (size_t i = 0; i <= DRAWS; i++) {
    for (size_t t = 0; t < LENGTH; t++) {
      const char *tag = iob2[outputs[i][t]];
      const char *before = t > 0 ? iob2[outputs[i][t - 1]] : "O";
      inside += tag[0] == 'I';
      orphans += tag[0] == 'I' && strcmp(before + 1, tag + 1) != 0;
    }
  }
  cr_assert(inside > DRAWS && orphans == 0);
  test_oracle_close(&fixture);
}

Test(chain, a_scheme_refuses_labels_that_are_no_tags) {
  test_oracle fixture;
  ASSERT_FAILS(
      test_oracle_open(&fixture, (test_structure){.name = "chain", .options = "scheme=iob2"}),
      SFIT_INVALID, "the label 'a' is none");
}
