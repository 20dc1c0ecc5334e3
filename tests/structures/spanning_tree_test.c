// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/memory.h"
#include "tests/support/oracle_fixture.h"

static test_structure trees(bool single_root) {
  return (test_structure){"spanning_tree", SFIT_TASK_TREE,
                          .options = single_root ? NULL : "single_root=false"};
}

static double *arc(const sfit_example *example, size_t word, size_t head) {
  return test_oracle_score(example, 0, word * (example->items + 1) + head, 0);
}

Test(spanning_tree, conforms) {
  for (int single_root = 0; single_root <= 1; single_root++) {
    test_structure structure = trees(single_root);
    structure.max_items = 5;
    test_conformance(structure);
  }
}

Test(spanning_tree, counts_trees_by_cayleys_formula) {
  const size_t lengths[] = {1, 2, 3, 7, 30, 150};
  for (int single_root = 0; single_root <= 1; single_root++) {
    test_oracle fixture;
    ASSERT_OK(test_oracle_open(&fixture, trees(single_root)));
    for (size_t i = 0; i < SFIT_COUNT_OF(lengths); i++) {
      const double n = (double)lengths[i];
      sfit_example example = test_oracle_example(&fixture, lengths[i]);
      ASSERT_CLOSE(test_oracle_log_z(&fixture, &example), (n - 1) * log(single_root ? n : n + 1),
                   1e-12);
    }
    test_oracle_close(&fixture);
  }
}

// The words come in couples whose arcs to each other have weight c, and the rest weigh 1. With n
// words, the Laplacian's eigenvalues are 1, n + 1 (n / 2 - 1 times) and n - 1 + 2c (n / 2 times). A
// single root drops the first and takes 1 from the others. From c = e^37 on, c + 1 rounds to c.
Test(spanning_tree, stays_exact_on_long_sentences_with_strong_cycles) {
  enum { WORDS = 60 };
  const double bonds[] = {2, 9, 14, 25, 50, 5000};
  for (int single_root = 0; single_root <= 1; single_root++) {
    test_oracle fixture;
    ASSERT_OK(test_oracle_open(&fixture, trees(single_root)));
    for (size_t b = 0; b < SFIT_COUNT_OF(bonds); b++) {
      sfit_example example = test_oracle_example(&fixture, WORDS);
      for (size_t word = 0; word < WORDS; word++) {
        *arc(&example, word, (word ^ 1) + 1) = bonds[b];
      }
      const double couples = WORDS / 2.0;
      const double across = WORDS + 1 - single_root;
      const double within = 2 + (across - 2) * exp(-bonds[b]); // divided by c
      ASSERT_CLOSE(test_oracle_log_z(&fixture, &example),
                   (couples - 1) * log(across) + couples * (bonds[b] + log(within)), 1e-12);
      for (size_t word = 0; word < WORDS; word++) {
        const double *heads = example.marginals[0] + word * (WORDS + 1);
        double total = 0;
        for (size_t head = 0; head <= WORDS; head++) {
          total += heads[head];
        }
        ASSERT_CLOSE(total, 1, 1e-10);
        ASSERT_CLOSE(heads[(word ^ 1) + 1], 1 / within, 1e-10);
      }
    }
    test_oracle_close(&fixture);
  }
}

// Each word would rather take the word before it, but the root is reached only from the last, so
// the cycles nest as deep as the sentence is long.
Test(spanning_tree, decodes_deeply_nested_cycles) {
  enum { WORDS = 400 };
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, trees(true)));
  sfit_example example = test_oracle_example(&fixture, WORDS);
  for (size_t word = 0; word < WORDS; word++) {
    for (size_t head = 0; head <= WORDS; head++) {
      *arc(&example, word, head) = head == word + 2 ? 1 : head == word && head > 0 ? 2 : -INFINITY;
    }
  }
  *arc(&example, WORDS - 1, 0) = 0;
  int32_t heads[WORDS];
  ASSERT_OK(sfit_oracle_argmax(fixture.oracle, &fixture.work, &example, heads));
  for (int32_t word = 0; word < WORDS; word++) {
    cr_assert_eq(heads[word], word + 1 < WORDS ? word + 2 : 0);
  }
  test_oracle_close(&fixture);
}

Test(spanning_tree, says_why_heads_are_no_tree) {
  static const struct {
    int32_t heads[3];
    const char *words;
  } cases[] = {{{0, 3, 2}, "cycle through word 2"},
               {{1, 0, 2}, "cycle through word 1"},
               {{0, 1, 0}, "words 1 and 3 are both roots"}};
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, trees(true)));
  const sfit_example example = test_oracle_example(&fixture, 3);
  for (size_t i = 0; i < SFIT_COUNT_OF(cases); i++) {
    double score = 0;
    cr_assert_eq(sfit_oracle_score(fixture.oracle, &fixture.work, &example, cases[i].heads, &score),
                 SFIT_IMPOSSIBLE);
    ASSERT_HOLDS(fixture.work.error.message, cases[i].words);
  }
  test_oracle_close(&fixture);
}
