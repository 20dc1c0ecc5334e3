// SPDX-License-Identifier: GPL-3.0-or-later
// Projective trees, relations, lifting and draws.
#include "core/base/memory.h"
#include "tests/support/oracle_fixture.h"
#include "tests/support/runs.h"

static test_structure trees(const char *name, sfit_task task, bool single_root) {
  return (test_structure){name, task, .options = single_root ? NULL : "single_root=false"};
}

static double *arc(const sfit_example *example, size_t word, size_t head) {
  return test_oracle_score(example, 0, word * (example->items + 1) + head, 0);
}

Test(projective_tree, conforms) {
  for (int single_root = 0; single_root <= 1; single_root++) {
    test_structure structure = trees("projective_tree", SFIT_TASK_TREE, single_root);
    structure.max_items = 5;
    test_conformance(structure);
  }
}

Test(labelled_trees, conform) {
  const test_structure all[] = {trees("spanning_tree", SFIT_TASK_LABELLED_TREE, true),
                                trees("spanning_tree", SFIT_TASK_LABELLED_TREE, false),
                                trees("projective_tree", SFIT_TASK_LABELLED_TREE, true),
                                trees("independent", SFIT_TASK_LABELLED_TREE, true)};
  for (size_t i = 0; i < SFIT_COUNT_OF(all); i++) {
    test_structure structure = all[i];
    structure.max_items = 3;
    structure.label_count = i == 0 ? 5 : 2; // more relations than heads, and fewer
    test_conformance(structure);
  }
}

// At 230 words the sums underflow, and are done in logs.
Test(projective_tree, counts_its_trees) {
  const size_t lengths[] = {1, 2, 3, 7, 40, 230};
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, trees("projective_tree", SFIT_TASK_TREE, true)));
  for (size_t i = 0; i < SFIT_COUNT_OF(lengths); i++) {
    const double n = (double)lengths[i];
    sfit_example example = test_oracle_example(&fixture, lengths[i]);
    ASSERT_CLOSE(test_oracle_log_z(&fixture, &example),
                 lgamma(3 * n - 1) - lgamma(n) - lgamma(2 * n) - log(n), 1e-11);
    double heads = 0;
    for (size_t head = 0; head <= lengths[i]; head++) {
      heads += example.marginals[0][head];
    }
    ASSERT_CLOSE(heads, 1, 1e-10);
  }
  test_oracle_close(&fixture);
}

static void lift(test_oracle *fixture, size_t words, int32_t *heads) {
  const sfit_example example = sfit_oracle_example(fixture->oracle, words);
  ASSERT_OK(fixture->oracle->structure.adjust(fixture->oracle->self, &fixture->work.context,
                                              &example, heads));
}

// "A hearing is scheduled on the issue today": "on" depends on "hearing" and "today" on
// "scheduled".
Test(lifting, moves_crossing_arcs_up) {
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, trees("projective_tree", SFIT_TASK_TREE, true)));
  int32_t heads[] = {2, 3, 0, 3, 2, 7, 5, 4};
  const int32_t lifted[] = {2, 3, 0, 3, 3, 7, 5, 3};
  lift(&fixture, 8, heads);
  cr_assert_arr_eq(heads, lifted, sizeof lifted);
  test_oracle_close(&fixture);
}

static bool is_possible(test_oracle *fixture, size_t words, const int32_t *heads) {
  sfit_example example = test_oracle_example(fixture, words);
  example.allowed = sfit_oracle_clamp(&fixture->work, &example, heads);
  return test_oracle_log_z(fixture, &example) > -INFINITY;
}

Test(lifting, makes_any_tree_possible_and_leaves_possible_ones_alone) {
  enum { WORDS = 7 };
  test_oracle spanning;
  test_oracle projective;
  ASSERT_OK(test_oracle_open(&spanning, trees("spanning_tree", SFIT_TASK_TREE, true)));
  ASSERT_OK(test_oracle_open(&projective, trees("projective_tree", SFIT_TASK_TREE, true)));
  const sfit_example uniform = test_oracle_example(&spanning, WORDS);
  size_t untouched = 0;
  for (size_t trial = 0; trial < 3000; trial++) {
    int32_t heads[WORDS];
    int32_t lifted[WORDS];
    ASSERT_OK(sfit_oracle_sample(spanning.oracle, &spanning.work, &uniform, 1, heads));
    for (size_t word = 0; word < WORDS; word++) {
      const bool hidden = sfit_random_uniform(&spanning.work.random) < 0.2 * (double)(trial % 4);
      lifted[word] = heads[word] = hidden ? SFIT_UNKNOWN : heads[word];
    }
    lift(&projective, WORDS, lifted);
    const bool same = memcmp(heads, lifted, sizeof heads) == 0;
    cr_assert(is_possible(&projective, WORDS, lifted), "trial %zu", trial);
    cr_assert(same == is_possible(&projective, WORDS, heads), "trial %zu", trial);
    untouched += same;
  }
  cr_assert(untouched > 100 && untouched < 2900);
  test_oracle_close(&spanning);
  test_oracle_close(&projective);
}

// Couples of words that hold a walk for e^bond steps. The marginals come from the determinant.
Test(draws, follow_the_marginals_with_and_without_walks) {
  enum { WORDS = 7, DRAWS = 4000 };
  static int32_t drawn[DRAWS][WORDS];
  const double bonds[] = {0, 3, 6, 2000};
  for (size_t trial = 0; trial < 2 * SFIT_COUNT_OF(bonds); trial++) {
    test_oracle fixture;
    ASSERT_OK(test_oracle_open(&fixture, trees("spanning_tree", SFIT_TASK_TREE, trial % 2)));
    sfit_example example = test_oracle_example(&fixture, WORDS);
    for (size_t word = 0; word < WORDS; word++) {
      for (size_t head = 0; head <= WORDS; head++) {
        *arc(&example, word, head) = 2 * sfit_random_uniform(&fixture.work.random) +
                                     (head == (word ^ 1) + 1 ? bonds[trial / 2] : 0);
      }
    }
    test_oracle_log_z(&fixture, &example);
    ASSERT_OK(sfit_oracle_sample(fixture.oracle, &fixture.work, &example, DRAWS, drawn[0]));
    double shares[WORDS * (WORDS + 1)] = {0};
    for (size_t d = 0; d < DRAWS; d++) {
      double score = 0;
      ASSERT_OK(sfit_oracle_score(fixture.oracle, &fixture.work, &example, drawn[d], &score));
      for (size_t word = 0; word < WORDS; word++) {
        shares[word * (WORDS + 1) + (size_t)drawn[d][word]] += 1.0 / DRAWS;
      }
    }
    for (size_t a = 0; a < SFIT_COUNT_OF(shares); a++) {
      const double p = example.marginals[0][a];
      ASSERT_CLOSE(shares[a], p, 4.5 * sqrt(p * (1 - p) / DRAWS) + 1e-9);
    }
    test_oracle_close(&fixture);
  }
}

#define CROSSING                                                                                   \
  "1\ta\t_\tN\t_\t_\t3\tx\t_\t_\n2\tb\t_\tV\t_\t_\t0\troot\t_\t_\n3\tc\t_\tN\t_\t_\t2\tx:sub\t_"   \
  "\t_\n\n"

Test(lifting, is_counted_and_leaves_the_test_trees_alone) {
  test_write("d.conllu", CROSSING);
  test_write("e.yaml", "data: {train: d.conllu, test: d.conllu, label: head}\n"
                       "structure: projective_tree\nobjective: {l2: 0.01}\n");
  ASSERT_HOLDS(MUST_RUN("sfit run e.yaml --output r").out, "crossing arcs lifted: 1\n");
  cr_assert(test_number("r", "data.train.adjusted") == 1);
  ASSERT_CLOSE(test_number("r", "metrics.test.uas"), 2.0 / 3, 1e-12);
}

// The model learns its one sentence. Of the test's three words, one has another subtype, one
// another relation and one another head.
Test(labelled_trees, las_needs_the_head_and_the_relation_less_its_subtype) {
  test_write("d.conllu", CROSSING);
  test_write("t.conllu", "1\ta\t_\tN\t_\t_\t2\tx\t_\t_\n2\tb\t_\tV\t_\t_\t0\tnew\t_\t_\n"
                         "3\tc\t_\tN\t_\t_\t2\tx:other\t_\t_\n\n");
  test_write("e.yaml", "data: {train: d.conllu, test: t.conllu, label: [head, deprel]}\n"
                       "structure: spanning_tree\nobjective: {l2: 0.01}\n");
  MUST_RUN("sfit run e.yaml --output r && cmp r/predictions.conllu d.conllu");
  ASSERT_CLOSE(test_number("r", "metrics.test.uas"), 2.0 / 3, 1e-12);
  ASSERT_CLOSE(test_number("r", "metrics.test.las"), 1.0 / 3, 1e-12);
  MUST_FAIL(2, "need U templates", "sfit run e.yaml --set 'features.templates=[A]'");
  MUST_FAIL(2, "which is the label", "sfit run e.yaml --set 'features.templates=[\"U%%x[0,7]\"]'");
}
