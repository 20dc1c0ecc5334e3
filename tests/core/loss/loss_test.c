// SPDX-License-Identifier: GPL-3.0-or-later
// The compiled linear map and the loss, against a sum over every output.
#include "core/base/memory.h"
#include "tests/support/sequences.h"

// Between them these take every path: dense tiles, wide rows, single weights, with
// values and without, and one batch or many.
static const test_sequences cases[] = {
    {.examples = 150, .labels = 3, .attributes = 6, .scale = 3},
    {.examples = 150, .labels = 3, .attributes = 400, .per_item = 5},
    {.examples = 150, .labels = 2, .attributes = 400, .per_item = 5, .scale = 2, .steps = true},
    {.examples = 40, .labels = 9, .attributes = 300, .per_item = 4, .seen = true},
    {.examples = 40,
     .labels = 5,
     .attributes = 300,
     .per_item = 4,
     .scale = 2,
     .steps = true,
     .seen = true},
    {.examples = 150, .labels = 3, .attributes = 50, .per_item = 4, .seen = true, .hidden = true},
    {.examples = 20, .labels = 5, .attributes = 100000, .per_item = 300, .steps = true},
};

typedef struct result {
  size_t count;
  double *weights;
  double value;
  double *gradient;
} result;

static result evaluate(const test_problem *problem, int threads) {
  const size_t count = problem->model->layout.weight_count;
  result r = {count, sfit_allocate(count, sizeof(double)), 0, sfit_allocate(count, sizeof(double))};
  sfit_random random = {7};
  for (size_t w = 0; w < count; w++) {
    r.weights[w] = 0.4 * sfit_random_uniform(&random) - 0.2;
  }
  const sfit_loss_setup setup =
      sfit_fitting_loss(&(sfit_fit_settings){.threads = threads}, problem->model, &problem->data);
  sfit_loss *loss = NULL;
  double alone = 0;
  ASSERT_OK(sfit_loss_create(&setup, &loss, &test_error));
  ASSERT_OK(sfit_loss_evaluate(loss, r.weights, &r.value, r.gradient, &test_error));
  ASSERT_OK(sfit_loss_evaluate(loss, r.weights, &alone, NULL, &test_error));
  ASSERT_OK(
      sfit_loss_evaluate(loss, r.weights, &r.value, r.gradient, &test_error)); // nothing lingers
  ASSERT_CLOSE(alone, r.value, 1e-14);
  sfit_loss_free(loss);
  return r;
}

static void release(result r) {
  free(r.weights);
  free(r.gradient);
}

static double largest_difference(const double *a, const double *b, size_t count) {
  double largest = 0;
  for (size_t i = 0; i < count; i++) {
    largest = fabs(a[i] - b[i]) <= largest ? largest : fabs(a[i] - b[i]);
  }
  return largest;
}

Test(loss, equals_brute_force_under_every_kernel) {
  for (size_t c = 0; c < SFIT_COUNT_OF(cases); c++) {
    double *wanted = NULL;
    double wanted_value = 0;
    for (size_t k = 0; sfit_kernels_available(k) != NULL; k++) {
      sfit_kernels_use(sfit_kernels_available(k));
      test_problem problem = test_problem_create(cases[c]);
      const result r = evaluate(&problem, 2);
      if (wanted == NULL) {
        wanted = sfit_allocate(r.count, sizeof *wanted);
        wanted_value = test_problem_brute_force(&problem, r.weights, wanted);
      }
      ASSERT_CLOSE(r.value, wanted_value, 1e-12);
      cr_assert(largest_difference(r.gradient, wanted, r.count) < 1e-9, "case %zu, kernel %zu", c,
                k);
      release(r);
      test_problem_free(&problem);
    }
    free(wanted);
  }
}

Test(loss, threads_change_it_only_by_rounding_and_repeat_their_bits) {
  for (size_t c = 0; c + 1 < SFIT_COUNT_OF(cases); c++) {
    test_sequences many = cases[c];
    many.examples = 7000; // several batches a shard
    test_problem problem = test_problem_create(many);
    const result one = evaluate(&problem, 1);
    for (int threads = 5; threads >= 2; threads -= 3) {
      const result r = evaluate(&problem, threads);
      const result again = evaluate(&problem, threads);
      cr_assert(r.value == again.value &&
                largest_difference(r.gradient, again.gradient, r.count) == 0);
      ASSERT_CLOSE(r.value, one.value, 1e-13);
      cr_assert(largest_difference(r.gradient, one.gradient, r.count) < 1e-9);
      release(again);
      release(r);
    }
    release(one);
    test_problem_free(&problem);
  }
}

static bool reads_steps_in_place(const test_problem *problem, size_t threads) {
  const sfit_model *model = problem->model;
  sfit_plan plan;
  cr_assert(sfit_plan_create(model->oracle, &problem->data, threads, &plan));
  ASSERT_OK(sfit_shard_compile(model->oracle, &model->layout, &problem->data, NULL, plan.shards,
                               &test_error));
  const bool in_place = plan.shards[0].locals[model->layout.block_count - 1].in_place;
  sfit_plan_free(&plan);
  return in_place;
}

Test(loss, is_the_same_from_weights_read_in_place_as_from_copies) {
  for (int scale = 0; scale <= 2; scale += 2) {
    test_problem problem = test_problem_create((test_sequences){.examples = 200,
                                                                .labels = 31,
                                                                .attributes = 2500,
                                                                .per_item = 24,
                                                                .scale = scale,
                                                                .steps = true});
    cr_assert(reads_steps_in_place(&problem, 1) && !reads_steps_in_place(&problem, 4));
    const result in_place = evaluate(&problem, 1);
    const result copied = evaluate(&problem, 4);
    ASSERT_CLOSE(in_place.value, copied.value, 1e-13);
    cr_assert(largest_difference(in_place.gradient, copied.gradient, copied.count) < 1e-10);
    release(in_place);
    release(copied);
    test_problem_free(&problem);
  }
}

Test(loss, example_order_and_duplicates_change_it_only_by_rounding) {
  for (size_t c = 0; c + 1 < SFIT_COUNT_OF(cases); c++) {
    test_sequences sequences = cases[c];
    sequences.seed = 100 + c;
    sequences.standardize = c == 0;
    test_problem plain = test_problem_create(sequences);
    sequences.reversed = sequences.doubled = true;
    test_problem other = test_problem_create(sequences);
    const result a = evaluate(&plain, 1);
    const result b = evaluate(&other, 2);
    cr_assert_eq(a.count, b.count);
    ASSERT_CLOSE(b.value, a.value, 1e-13);
    cr_assert(largest_difference(a.gradient, b.gradient, a.count) < 1e-10, "seed %zu", 100 + c);
    release(a);
    release(b);
    test_problem_free(&plain);
    test_problem_free(&other);
  }
}

Test(loss, seen_keeps_exactly_the_pairs_that_gold_outputs_switch_on) {
  test_problem problem = test_problem_create(cases[3]);
  const sfit_layout *layout = &problem.model->layout;
  bool *hit = sfit_allocate(layout->blocks[0].count, sizeof *hit);
  const sfit_rows *rows = &problem.data.rows[SFIT_SOURCE_ITEM];
  size_t distinct = 0;
  for (size_t r = 0; r < rows->count; r++) {
    for (size_t e = rows->starts[r]; e < rows->starts[r + 1]; e++) {
      const sfit_pair pair = {0, rows->ids[e], (size_t)problem.data.gold[r]};
      const size_t w = sfit_layout_find(layout, pair);
      cr_assert(w < layout->blocks[0].count &&
                sfit_layout_pair(layout, w).attribute == pair.attribute);
      distinct += !hit[w];
      hit[w] = true;
    }
  }
  cr_assert_eq(distinct, layout->blocks[0].count);
  free(hit);
  test_problem_free(&problem);
}

Test(loss, standardised_numbers_have_mean_0_and_deviation_1) {
  test_problem problem = test_problem_create((test_sequences){
      .examples = 60, .labels = 2, .attributes = 3, .scale = 1e9, .standardize = true});
  const sfit_rows *rows = &problem.data.rows[SFIT_SOURCE_ITEM];
  double sums[3][2] = {{0}};
  for (size_t e = 0; e < rows->entries; e++) {
    sums[rows->ids[e]][0] += rows->values[e] / (double)rows->count;
    sums[rows->ids[e]][1] += rows->values[e] * rows->values[e] / (double)rows->count;
  }
  for (size_t a = 0; a < 3; a++) {
    ASSERT_CLOSE(sums[a][0], a == 0, 1e-12); // the bias stays 1
    ASSERT_CLOSE(sums[a][1], 1, 1e-12);
  }
  test_problem_free(&problem);
}
