// SPDX-License-Identifier: GPL-3.0-or-later
// All that comes before a fit, on several threads against one.
#include "core/base/memory.h"
#include "core/objective/merge.h"
#include "tests/support/sequences.h"

static bool same(const void *a, const void *b, size_t bytes) {
  return a == NULL || b == NULL ? a == b : memcmp(a, b, bytes) == 0;
}

static void assert_same_rows(const sfit_rows *a, const sfit_rows *b) {
  cr_assert(a->count == b->count && a->entries == b->entries);
  cr_assert(same(a->starts, b->starts, (a->count + 1) * sizeof *a->starts));
  cr_assert(same(a->ids, b->ids, a->entries * sizeof *a->ids));
  cr_assert(same(a->values, b->values, a->entries * sizeof *a->values));
}

static void assert_same_layout(const sfit_layout *a, const sfit_layout *b) {
  cr_assert_eq(a->weight_count, b->weight_count);
  for (size_t t = 0; t < a->block_count; t++) {
    const sfit_block *block = &a->blocks[t];
    cr_assert(block->count == b->blocks[t].count && block->attributes == b->blocks[t].attributes);
    cr_assert(same(block->starts, b->blocks[t].starts, (block->attributes + 1) * sizeof(size_t)));
    cr_assert(same(block->kept, b->blocks[t].kept, block->count * sizeof(uint32_t)));
  }
}

// Returns the mean of each group's weights, for every weight.
static double *merge_and_expand(const test_problem *problem, int threads, sfit_merge *merge) {
  const sfit_layout *layout = &problem->model->layout;
  const sfit_loss_setup setup =
      sfit_fitting_loss(&(sfit_fit_settings){.threads = threads}, problem->model, &problem->data);
  ASSERT_OK(sfit_merge_create(&setup, problem->data.vocabulary->sources, merge, &test_error));
  double *weights = sfit_allocate(layout->weight_count, sizeof *weights);
  double *merged = sfit_allocate(merge->layout.weight_count, sizeof *merged);
  for (size_t w = 0; w < layout->weight_count; w++) {
    weights[w] = 1 / (1 + (double)w);
  }
  sfit_merge_weights(merge, layout, weights, merged);
  sfit_merge_expand(merge, layout, merged, weights);
  free(merged);
  return weights;
}

// In the first every attribute occurs. The others drop many, and their steps are too many for bits.
static const test_sequences cases[] = {
    {.examples = 6000, .labels = 4, .attributes = 9, .scale = 2},
    {.examples = 4000,
     .labels = 12,
     .attributes = 90000,
     .per_item = 14,
     .steps = true,
     .seen = true},
    {.examples = 4000,
     .labels = 3,
     .attributes = 90000,
     .per_item = 14,
     .seen = true,
     .hidden = true},
};

Test(design, is_the_same_on_any_number_of_threads) {
  for (size_t c = 0; c < SFIT_COUNT_OF(cases); c++) {
    test_sequences sequences = cases[c];
    test_problem one = test_problem_create(sequences);
    sequences.threads = 3;
    test_problem many = test_problem_create(sequences);
    for (size_t s = 0; s < SFIT_SOURCES; s++) {
      assert_same_rows(&one.data.rows[s], &many.data.rows[s]);
    }
    assert_same_layout(&one.model->layout, &many.model->layout);
    sfit_merge merges[2] = {0};
    double *wanted = merge_and_expand(&one, 1, &merges[0]);
    double *found = merge_and_expand(&many, 3, &merges[1]);
    const size_t count = one.model->layout.weight_count;
    cr_assert(c == 0 || merges[0].layout.weight_count < count);
    assert_same_layout(&merges[0].layout, &merges[1].layout);
    cr_assert(same(found, wanted, count * sizeof *found));
    free(wanted);
    free(found);
    sfit_merge_free(&merges[0]);
    sfit_merge_free(&merges[1]);
    test_problem_free(&one);
    test_problem_free(&many);
  }
}

// The items' table is found by bits, and the steps' by keys.
Test(design, gives_weights_to_exactly_the_pairs_that_are_seen) {
  enum { ITEM_TABLE, STEP_TABLE = 4 };
  test_sequences sequences = cases[1];
  sequences.threads = 3;
  test_problem problem = test_problem_create(sequences);
  const sfit_layout *layout = &problem.model->layout;
  bool *hit = sfit_allocate(layout->weight_count + 1, sizeof *hit); // the last is for no weight
  for (size_t i = 0; i < problem.data.count; i++) {
    const int32_t *gold = sfit_dataset_gold(&problem.data, i);
    for (size_t t = ITEM_TABLE; t <= STEP_TABLE; t += STEP_TABLE) {
      const sfit_rows rows = sfit_dataset_rows(&problem.data, i, layout->blocks[t].source);
      for (size_t r = 0; r < rows.count; r++) {
        const int32_t column =
            t == ITEM_TABLE ? gold[r] : gold[r] * (int32_t)sequences.labels + gold[r + 1];
        for (size_t e = rows.starts[r]; e < rows.starts[r + 1]; e++) {
          const size_t w = sfit_layout_find(layout, (sfit_pair){t, rows.ids[e], (size_t)column});
          hit[sfit_min(w, layout->weight_count)] = true;
        }
      }
    }
  }
  cr_assert_not(hit[layout->weight_count]);
  for (size_t t = ITEM_TABLE; t <= STEP_TABLE; t += STEP_TABLE) {
    cr_assert_null(memchr(hit + layout->blocks[t].first, false, layout->blocks[t].count));
  }
  free(hit);
  test_problem_free(&problem);
}
