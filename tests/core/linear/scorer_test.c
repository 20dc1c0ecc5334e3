// SPDX-License-Identifier: GPL-3.0-or-later
// The linear map of prediction, against a sum over each attribute's weights.
#include "core/base/memory.h"
#include "tests/support/sequences.h"

static double plain_score(const sfit_model *model, const sfit_rows *rows, size_t r,
                          sfit_pair pair) {
  double score = 0;
  for (sfit_row_entry e = sfit_row_entries(rows, r, r + 1); sfit_row_entry_next(&e);) {
    pair.attribute = e.id;
    const size_t w = sfit_layout_find(&model->layout, pair);
    score += w != SIZE_MAX ? e.value * model->weights[w] : 0;
  }
  return score;
}

static double largest_error(const test_problem *problem, size_t index, sfit_workspace *work) {
  const sfit_model *model = problem->model;
  sfit_example example;
  if (sfit_scorer_example(model->scorer, &problem->data, index, false, work, &example) != SFIT_OK) {
    return INFINITY;
  }
  double largest = 0;
  for (size_t t = 0; t < model->layout.block_count; t++) {
    const sfit_block *block = &model->layout.blocks[t];
    const sfit_rows rows = sfit_dataset_rows(&problem->data, index, block->source);
    for (size_t cell = 0; cell < rows.count * block->columns; cell++) {
      const size_t r = cell / block->columns;
      const sfit_pair pair = {t, 0, cell % block->columns};
      const double error = fabs(example.scores[t][r * example.strides[t] + pair.column] -
                                plain_score(model, &rows, r, pair));
      largest = error <= largest ? largest : error;
    }
  }
  return largest;
}

// The numbers of labels give rows with a head alone, with a tail too, and too long for either.
Test(scorer, equals_a_plain_sum_under_every_kernel) {
  static const size_t label_counts[] = {1, 2, 5, 8, 9, 22, 32, 33};
  for (size_t k = 0; sfit_kernels_available(k) != NULL; k++) {
    sfit_kernels_use(sfit_kernels_available(k));
    for (size_t c = 0; c < 3 * SFIT_COUNT_OF(label_counts); c++) {
      const size_t labels = label_counts[c / 3];
      test_problem problem = test_problem_create((test_sequences){.seed = c,
                                                                  .examples = 60,
                                                                  .labels = labels,
                                                                  .attributes = 200,
                                                                  .per_item = 6,
                                                                  .scale = c % 3 == 1 ? 2 : 0,
                                                                  .steps = labels < 9,
                                                                  .seen = c % 3 < 2,
                                                                  .hidden = true});
      sfit_random random = {c};
      for (size_t w = 0; w < problem.model->layout.weight_count; w++) {
        problem.model->weights[w] = sfit_random_uniform(&random) - 0.5;
      }
      ASSERT_OK(sfit_model_prepare(problem.model, &test_error));
      sfit_workspace work;
      sfit_workspace_init(&work);
      size_t wrong = 0;
      for (size_t e = 0; e < problem.data.count; e++) {
        wrong += !(largest_error(&problem, e, &work) < 1e-13);
      }
      cr_assert_eq(wrong, 0, "case %zu, kernel %zu", c, k);
      sfit_workspace_free(&work);
      test_problem_free(&problem);
    }
  }
}
