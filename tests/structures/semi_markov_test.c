// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/memory.h"
#include "core/kernels/kernels.h"
#include "tests/support/oracle_fixture.h"

enum { O, B_X, I_X, B_Y, I_Y };
enum { ITEM, LENGTH, TRANSITION };

static const char *const iob2[] = {"O", "B-X", "I-X", "B-Y", "I-Y"};

static test_structure segments(const char *const *labels, size_t count, const char *options) {
  return (test_structure){"semi_markov", SFIT_TASK_SEQUENCE, options, .label_count = count,
                          .labels = labels};
}

Test(semi_markov, conforms) {
  test_structure structure = segments(iob2, 5, "max_length=3");
  structure.max_items = 5;
  test_conformance(structure);
  structure.max_items = 1;
  test_conformance(structure);
  structure = segments(iob2, 3, "max_length=9");
  structure.sources = 1U << SFIT_SOURCE_ITEM | 1U << SFIT_SOURCE_STEP;
  test_conformance(structure);
}

Test(semi_markov, conforms_under_other_schemes_and_with_tags_missing) {
  static const char *const iobes[] = {"S-X", "B-X", "I-X", "E-X", "O", "B-Y", "E-Y"};
  static const char *const sparse[] = {"I-X", "O", "B-Y"};
  static const char *const bare[] = {"B", "I"};
  test_conformance(segments(iobes, SFIT_COUNT_OF(iobes), "max_length=4"));
  test_conformance(segments(sparse, SFIT_COUNT_OF(sparse), "max_length=3"));
  test_conformance(segments(bare, SFIT_COUNT_OF(bare), "max_length=2"));
}

// The kernel takes the types a vector at a time, and has copies for one vector of spans. O then has
// a vector to itself if there are 2, 4 or 8 types of span.
Test(semi_markov, conforms_with_more_types_than_a_vector_holds) {
  static const char *const labels[] = {"O",   "B-A", "I-A", "B-B", "B-C", "B-D",
                                       "B-E", "I-E", "B-F", "B-G", "B-H", "I-H"};
  static const size_t counts[] = {6, 9, SFIT_COUNT_OF(labels)};
  for (size_t i = 0; i < SFIT_COUNT_OF(counts); i++) {
    test_structure structure = segments(labels, counts[i], "max_length=3");
    structure.max_items = 3;
    test_conformance(structure);
  }
}

// With one type, the suite can list sequences that hold segments too long for attributes.
Test(semi_markov, conforms_with_attributes_of_whole_segments) {
  static const char *const bare[] = {"B", "I"};
  test_structure structure = segments(iob2, 5, "max_length=3");
  structure.sources = 1U << SFIT_SOURCE_ITEM | 1U << SFIT_SOURCE_STEP | 1U << SFIT_SOURCE_SEGMENT;
  test_conformance(structure);
  structure = segments(bare, 2, "max_length=8");
  structure.sources = 1U << SFIT_SOURCE_ITEM | 1U << SFIT_SOURCE_SEGMENT;
  structure.max_items = SFIT_SEGMENT_REACH + 2;
  test_conformance(structure);
}

// In IOB1 and IOE1 a tag depends on the segment beside it.
Test(semi_markov, conforms_in_the_scheme_of_the_training_tags) {
  static const char *const ioe[] = {"O", "E-X", "I-X", "E-Y", "I-Y"};
  static const int32_t values[][4] = {{O, I_X, O, I_Y}, {O, I_X, O, I_Y}, {I_X, B_X, O, B_Y}};
  for (size_t i = 0; i < 3; i++) {
    test_structure structure = segments(i == 0 ? iob2 : ioe, 5, "max_length=3");
    structure.seen =
        &(sfit_outputs){sizeof(sfit_outputs), 1, (size_t[]){0, 4}, values[i], (double[]){1}};
    test_conformance(structure);
  }
}

// O, or X of one or two items: a(n) = 2 a(n - 1) + a(n - 2), the Pell numbers. A bonus for each
// item only shifts log Z. Paid through the lengths, it is large enough to send the sum to log
// space.
Test(semi_markov, counts_each_segmentation_of_a_long_sequence_once) {
  enum { ITEMS = 20000 };
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, segments(iob2, 3, "max_length=2")));
  for (int bonus = 0; bonus <= 60; bonus += 60) {
    sfit_example example = test_oracle_example(&fixture, ITEMS);
    for (size_t i = 0; i < ITEMS; i++) {
      *test_oracle_score(&example, ITEM, i, 1) = bonus;
    }
    *test_oracle_score(&example, LENGTH, 0, 0) = bonus;
    *test_oracle_score(&example, LENGTH, 0, 1) = 2 * bonus;
    ASSERT_CLOSE(test_oracle_log_z(&fixture, &example),
                 (ITEMS + 1) * log(1 + sqrt(2)) - log(2 * sqrt(2)) + (double)ITEMS * bonus, 1e-11);
    ASSERT_CLOSE(example.marginals[ITEM][ITEMS / 2 * example.strides[ITEM] + 1], 1 / (2 * sqrt(2)),
                 1e-6);
  }
  test_oracle_close(&fixture);
}

// ---- Sequences that are long enough to be rescaled ----

enum { TYPES = 5, LONGEST = 40, BATCH = 4 };
static const char *const four_types[] = {"O",   "B-A", "I-A", "B-B", "I-B",
                                         "B-C", "I-C", "B-D", "I-D"};

// A batch with seeded scores of up to `scale`, one example of which has some labels ruled out. The
// `bonus` for each item is paid to the spans through their lengths.
static void make_batch(test_oracle *fixture, double scale, double bonus, sfit_example *batch) {
  static const size_t sizes[BATCH] = {3, 150, 70, 100};
  sfit_random random = sfit_random_start(1, (uint64_t)scale);
  for (size_t e = 0; e < BATCH; e++) {
    batch[e] = test_oracle_example(fixture, sizes[e]);
    for (size_t table = ITEM; table <= TRANSITION; table++) {
      const size_t columns = fixture->oracle->tables[table].columns;
      if (table != ITEM && e > 0) {
        ((const double **)batch[e].scores)[table] = batch[0].scores[table];
        ((double **)batch[e].marginals)[table] = batch[0].marginals[table];
        continue;
      }
      for (size_t c = 0; c < (table == ITEM ? sizes[e] : 1) * columns; c++) {
        const size_t items =
            table == LENGTH ? c % LONGEST + 1 : table == ITEM && c % columns == TYPES - 1;
        *test_oracle_score(&batch[e], table, c / columns, c % columns) =
            scale * (2 * sfit_random_uniform(&random) - 1) + bonus * (double)items;
      }
    }
  }
  int32_t known[70];
  for (size_t i = 0; i < SFIT_COUNT_OF(known); i++) {
    known[i] = i % 9 == 4 ? (int32_t)(i / 9) : SFIT_UNKNOWN;
  }
  batch[2].allowed = sfit_oracle_clamp(&fixture->work, &batch[2], known);
  cr_assert_not_null(batch[2].allowed);
}

static void sum_batch(test_oracle *fixture, double scale, double bonus, sfit_example *batch) {
  make_batch(fixture, scale, bonus, batch);
  test_oracle_prepare(fixture, batch);
  sfit_example *const pointers[BATCH] = {batch, batch + 1, batch + 2, batch + 3};
  ASSERT_OK(sfit_oracle_expected(fixture->oracle, &fixture->work, pointers, BATCH));
}

// The bonus changes no probability, and sends the sum to the plain code in log space.
Test(semi_markov, sums_long_sequences_as_the_log_space_code_does) {
  const sfit_kernels *usual = sfit_kernels_active();
  for (size_t k = 0; sfit_kernels_available(k) != NULL; k++) {
    sfit_kernels_use(sfit_kernels_available(k));
    test_oracle fixture;
    ASSERT_OK(test_oracle_open(&fixture, segments(four_types, 9, "max_length=40")));
    for (int scale = 1; scale <= 25; scale *= 5) {
      sfit_example tuned[BATCH];
      sfit_example plain[BATCH];
      sum_batch(&fixture, scale, 0, tuned);
      sum_batch(&fixture, scale, 60, plain);
      for (size_t e = 0; e < BATCH; e++) {
        ASSERT_CLOSE(tuned[e].log_z + 60 * (double)tuned[e].items, plain[e].log_z, 1e-13);
        for (size_t t = ITEM; t <= TRANSITION; t++) {
          for (size_t c = 0; c < sfit_oracle_cells(fixture.oracle, t, tuned[e].items); c++) {
            ASSERT_CLOSE(tuned[e].marginals[t][c], plain[e].marginals[t][c], 1e-9);
          }
        }
      }
    }
    test_oracle_close(&fixture);
  }
  sfit_kernels_use(usual);
}

// Each frequency is within five standard errors of its probability.
Test(semi_markov, samples_a_long_sequence_by_its_marginals) {
  enum { DRAWS = 2000, ITEMS = 70, LABELS = 9 };
  static int32_t outputs[DRAWS * ITEMS];
  double marginals[ITEMS * LABELS];
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, segments(four_types, LABELS, "max_length=40")));
  sfit_example batch[BATCH];
  sum_batch(&fixture, 1, 0, batch);
  ASSERT_OK(sfit_oracle_marginals(fixture.oracle, &fixture.work, &batch[2], marginals));
  ASSERT_OK(sfit_oracle_sample(fixture.oracle, &fixture.work, &batch[2], DRAWS, outputs));
  for (size_t cell = 0; cell < SFIT_COUNT_OF(marginals); cell++) {
    double count = 0;
    for (size_t d = 0; d < DRAWS; d++) {
      count += (size_t)outputs[d * ITEMS + cell / LABELS] == cell % LABELS;
    }
    const double p = marginals[cell];
    cr_assert_leq(fabs(count - DRAWS * p), 5 * sqrt(DRAWS * p * fabs(1 - p)) + (p > 0));
  }
  test_oracle_close(&fixture);
}

// X may only span everything. It falls far behind O, and ends further ahead.
Test(semi_markov, keeps_a_segment_that_underflows_on_its_way) {
  enum { ITEMS = 40 };
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, segments(iob2, 3, "max_length=40")));
  sfit_example example = test_oracle_example(&fixture, ITEMS);
  for (size_t i = 0; i < ITEMS; i++) {
    *test_oracle_score(&example, ITEM, i, 0) = i < 9 || i >= ITEMS - 9 ? -100 : 100;
    *test_oracle_score(&example, LENGTH, 0, i) = i + 1 < ITEMS ? -INFINITY : 0;
  }
  ASSERT_CLOSE(test_oracle_log_z(&fixture, &example), 400, 1e-12);
  test_oracle_close(&fixture);
}

Test(semi_markov, reads_an_opening_inside_tag_as_the_same_segment) {
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, segments(iob2, 5, "max_length=2")));
  const sfit_example example = test_oracle_example(&fixture, 4);
  *test_oracle_score(&example, ITEM, 1, 3) = 1;          // first X
  *test_oracle_score(&example, ITEM, 2, 5) = 10;         // last X
  *test_oracle_score(&example, LENGTH, 0, 1) = 100;      // X of length 2
  *test_oracle_score(&example, TRANSITION, 0, 1) = 1000; // X to Y
  const int32_t spellings[][4] = {{O, B_X, I_X, B_Y}, {O, I_X, I_X, I_Y}};
  for (size_t i = 0; i < 2; i++) {
    double score = 0;
    ASSERT_OK(sfit_oracle_score(fixture.oracle, &fixture.work, &example, spellings[i], &score));
    cr_assert_eq(score, 1111);
  }
  test_oracle_close(&fixture);
}

Test(semi_markov, admits_the_longest_training_segment_and_no_longer) {
  const int32_t values[] = {B_X, I_X, B_X, I_X, I_X, I_X, O, I_Y, SFIT_UNKNOWN, I_Y};
  const size_t starts[] = {0, 4, 10};
  test_structure structure = segments(iob2, 5, NULL);
  structure.seen = &(sfit_outputs){sizeof(sfit_outputs), 2, starts, values, (double[]){1, 1}};
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, structure));
  const sfit_example example = test_oracle_example(&fixture, 4);
  double score = 0;
  ASSERT_OK(sfit_oracle_score(fixture.oracle, &fixture.work, &example,
                              (int32_t[]){B_X, I_X, I_X, O}, &score));
  cr_assert_eq(sfit_oracle_score(fixture.oracle, &fixture.work, &example,
                                 (int32_t[]){B_X, I_X, I_X, I_X}, &score),
               SFIT_IMPOSSIBLE);
  ASSERT_HOLDS(fixture.work.error.message, "has 4 items, and max_length is 3");
  test_oracle_close(&fixture);
}

Test(semi_markov, refuses_labels_that_are_no_chunk_tags) {
  static const char *const labels[] = {"O", "NOUN"};
  test_oracle fixture;
  ASSERT_FAILS(test_oracle_open(&fixture, segments(labels, 2, NULL)), SFIT_INVALID, "'NOUN'");
}
