// SPDX-License-Identifier: GPL-3.0-or-later
// Every optimizer, held to the optimality conditions of a gradient that brute force computes.
#include "core/base/memory.h"
#include "optim/history.h"
#include "tests/support/sequences.h"

typedef struct watcher {
  size_t stop_at;
  size_t questions_left; // to `interrupt`
  sfit_buffer state;
} watcher;

static bool interrupt(void *context) {
  watcher *w = context;
  return w->questions_left == 0 || --w->questions_left == 0;
}

static sfit_request watch(void *context, const sfit_progress *progress) {
  return progress->iteration == ((watcher *)context)->stop_at ? SFIT_REQUEST_INTERRUPT
                                                              : SFIT_REQUEST_CONTINUE;
}

static sfit_status keep(void *context, const sfit_buffer *state, sfit_error *error) {
  sfit_buffer_add(&((watcher *)context)->state, state->bytes, state->length);
  return sfit_buffer_status(&((watcher *)context)->state, error);
}

static sfit_status try_fit(test_problem *problem, const char *name, sfit_fit_settings fitting,
                           sfit_progress *last) {
  sfit_value *section = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
  ASSERT_OK(sfit_value_put_text(section, "type", name, &test_error));
  ASSERT_OK(sfit_value_put_text(section, "tolerance", "1e-13", &test_error));
  sfit_status status = sfit_optimizer_check(section, fitting.penalty.l1, &test_error);
  sfit_fit_result result = {0};
  fitting.optimizer = section;
  if (status == SFIT_OK) {
    status = sfit_model_fit(problem->model, &problem->data, &fitting, &result, &test_error);
  }
  *last = result.last;
  free(result.trace.rows);
  sfit_value_free(section);
  return status;
}

static sfit_progress fit(test_problem *problem, const char *name, sfit_fit_settings fitting) {
  sfit_progress last;
  ASSERT_OK(try_fit(problem, name, fitting, &last));
  return last;
}

// Returns how many weights are 0.
static size_t check_optimum(test_sequences sequences, const char *name, sfit_penalty penalty) {
  test_problem problem = test_problem_create(sequences);
  const sfit_model *model = problem.model;
  const sfit_progress last =
      fit(&problem, name, (sfit_fit_settings){.penalty = penalty, .threads = 2});
  cr_assert(last.stop == SFIT_STOP_CONVERGED, "%s: %s", name, last.stop_words);
  double *gradient = sfit_allocate(model->layout.weight_count, sizeof *gradient);
  double objective = test_problem_brute_force(&problem, model->weights, gradient);
  double worst = 0;
  size_t zeros = 0;
  for (size_t w = 0; w < model->layout.weight_count; w++) {
    const sfit_pair pair = sfit_layout_pair(&model->layout, w);
    const double x = model->weights[w];
    const double on = penalty.on_bias || pair.table != 0 || pair.attribute != 0;
    const double smooth = gradient[w] + on * 2 * penalty.l2 * x;
    const double excess =
        x != 0 ? fabs(smooth + copysign(on * penalty.l1, x)) : fabs(smooth) - on * penalty.l1;
    const double unit = pair.table == 0 && pair.attribute % 2 == 1 ? fmax(sequences.scale, 1) : 1;
    objective += on * (penalty.l1 * fabs(x) + penalty.l2 * x * x);
    worst = fmax(worst, excess / unit);
    zeros += x == 0;
  }
  ASSERT_CLOSE(last.objective, objective, 1e-11);
  cr_assert(worst < 2e-3, "%s leaves a gradient of %g", name, worst);
  free(gradient);
  test_problem_free(&problem);
  return zeros;
}

static const test_sequences table = {.examples = 120, .labels = 3, .attributes = 5, .scale = 1e4};
// Enough rare attributes that many occur at the same items, and are merged.
static const test_sequences text = {
    .examples = 60, .labels = 3, .attributes = 20000, .per_item = 12, .seen = true};

Test(optimizers, all_reach_the_optimum_whatever_the_columns_scales) {
  for (size_t i = 0; sfit_optimizer_at(i) != NULL; i++) {
    check_optimum(table, sfit_optimizer_at(i)->name, (sfit_penalty){.l2 = 0.5, .on_bias = true});
    check_optimum(text, sfit_optimizer_at(i)->name, (sfit_penalty){.l2 = 2, .on_bias = true});
  }
}

Test(optimizers, need_no_penalty_or_one_that_spares_the_bias) {
  check_optimum(table, "lbfgs", (sfit_penalty){0});
  check_optimum(table, "newton", (sfit_penalty){0});
  check_optimum(text, "lbfgs", (sfit_penalty){.l2 = 1});
}

Test(optimizers, l1_gives_exact_zeros_at_the_optimum) {
  cr_assert_gt(check_optimum(text, "lbfgs", (sfit_penalty){.l1 = 0.7, .l2 = 0.1, .on_bias = true}),
               20);
  cr_assert_gt(check_optimum(text, "lbfgs", (sfit_penalty){.l1 = 1}), 20);
  cr_assert_gt(check_optimum(table, "lbfgs", (sfit_penalty){.l1 = 3, .on_bias = true}), 2);
}

Test(optimizers, partly_known_outputs_are_fitted_to_a_stationary_point) {
  test_sequences hidden = table;
  hidden.hidden = true;
  check_optimum(hidden, "lbfgs", (sfit_penalty){.l2 = 0.5, .on_bias = true});
  check_optimum(hidden, "newton", (sfit_penalty){.l2 = 0.5, .on_bias = true});
}

// Returns whether Newton's method had taken over.
static bool check_resume(test_sequences sequences, const char *name, sfit_penalty penalty,
                         size_t stop_at) {
  test_problem unbroken = test_problem_create(sequences);
  test_problem broken = test_problem_create(sequences);
  const sfit_progress wanted =
      fit(&unbroken, name, (sfit_fit_settings){.penalty = penalty, .threads = 3});
  watcher w = {.stop_at = stop_at};
  sfit_progress found = fit(
      &broken, name,
      (sfit_fit_settings){
          .penalty = penalty, .threads = 3, .context = &w, .observe = watch, .checkpoint = keep});
  cr_assert_eq(found.stop, SFIT_STOP_INTERRUPTED, "%s", name);
  const bool after_change = w.state.bytes[0] == 2;
  sfit_fit_settings again = {
      .penalty = penalty, .threads = 3, .resume = {w.state.bytes, w.state.length - 1, false}};
  ASSERT_FAILS(try_fit(&broken, name, again, &found), SFIT_INVALID, "checkpoint");
  again.resume.left++;
  found = fit(&broken, name, again);
  cr_assert(found.iteration == wanted.iteration && found.evaluations == wanted.evaluations, "%s",
            name);
  cr_assert_arr_eq(broken.model->weights, unbroken.model->weights,
                   broken.model->layout.weight_count * sizeof(double), "%s", name);
  sfit_buffer_free(&w.state);
  test_problem_free(&broken);
  test_problem_free(&unbroken);
  return after_change;
}

Test(optimizers, all_resume_to_the_same_bits) {
  const sfit_penalty ridge = {.l2 = 0.5, .on_bias = true};
  for (size_t i = 0; sfit_optimizer_at(i) != NULL; i++) {
    check_resume(text, sfit_optimizer_at(i)->name, ridge, 5);
    check_resume(text, sfit_optimizer_at(i)->name, ridge,
                 strcmp(sfit_optimizer_at(i)->name, "newton") == 0 ? 2
                                                                   : 8); // with a sampled Hessian
    check_resume(table, sfit_optimizer_at(i)->name, ridge, 0);
    check_resume(table, sfit_optimizer_at(i)->name, ridge, 3);
  }
  check_resume(text, "lbfgs", (sfit_penalty){.l1 = 0.1, .l2 = 0.01}, 50); // its history has wrapped
}

// With so many weights the history starts short, and is full before it is lengthened.
Test(optimizers, resume_to_the_same_bits_around_the_change_to_a_long_history) {
  const test_sequences wide = {.examples = 300, .labels = 40, .attributes = 1500, .per_item = 8};
  const sfit_penalty weak = {.l2 = 1e-5, .on_bias = true};
  check_resume(wide, "lbfgs", weak, 80);
  check_resume(wide, "lbfgs", weak, 105);
}

// Every pass of the first iterations is cut short in turn, those that sample the Hessian too.
Test(optimizers, resume_to_the_same_bits_from_within_an_iteration) {
  const test_sequences few = {.examples = 30, .labels = 3, .attributes = 900, .per_item = 20};
  test_problem problem = test_problem_create(few);
  const size_t bytes = problem.model->layout.weight_count * sizeof(double);
  const sfit_fit_settings plain = {.penalty = {.l2 = 2, .on_bias = true}, .threads = 1};
  double *wanted = sfit_allocate(1, bytes);
  for (const char *const *name = (const char *[]){"lbfgs", "bfgs2", NULL}; *name != NULL; name++) {
    memset(problem.model->weights, 0, bytes);
    fit(&problem, *name, plain);
    memcpy(wanted, problem.model->weights, bytes);
    for (size_t passes = 7; passes < 17; passes++) {
      watcher w = {.stop_at = SIZE_MAX, .questions_left = passes};
      sfit_fit_settings settings = plain;
      settings.context = settings.interrupt_context = &w;
      settings.checkpoint = keep;
      settings.interrupted = interrupt;
      memset(problem.model->weights, 0, bytes);
      cr_assert_eq(fit(&problem, *name, settings).stop, SFIT_STOP_INTERRUPTED);
      settings = plain;
      settings.resume = (sfit_cursor){w.state.bytes, w.state.length, false};
      fit(&problem, *name, settings);
      cr_assert_arr_eq(problem.model->weights, wanted, bytes, "%s, pass %zu", *name, passes);
      sfit_buffer_free(&w.state);
    }
  }
  free(wanted);
  test_problem_free(&problem);
}

// Pair k's numbers all start with k. An earlier version may have kept more pairs.
static void add_pairs(size_t first, size_t end, sfit_buffer *bytes) {
  sfit_buffer_add_u64(bytes, end - first);
  for (size_t k = first; k < end; k++) {
    sfit_buffer_add_f64(bytes, (double)k);
    for (size_t older = first; older <= k; older++) {
      sfit_buffer_add_f64(bytes, (double)(10 * k + older));
    }
    sfit_buffer_add_words(bytes, (float[]){(float)k, 1, 2, (float)k}, 4, sizeof(float));
  }
}

Test(optimizers, a_history_that_is_too_long_loses_its_oldest_pairs) {
  sfit_buffer stored = {0};
  sfit_buffer wanted = {0};
  sfit_buffer found = {0};
  add_pairs(0, 5, &stored);
  add_pairs(2, 5, &wanted);
  sfit_history history;
  sfit_cursor cursor = {stored.bytes, stored.length, false};
  cr_assert(sfit_history_create(2, 3, &history));
  sfit_history_load(&history, &cursor);
  cr_assert(sfit_history_lengthen(&history, 7) && history.capacity == 7); // which loses no more
  sfit_history_store(&history, &found);
  cr_assert(!cursor.failed && cursor.left == 0 && found.length == wanted.length);
  cr_assert_arr_eq(found.bytes, wanted.bytes, wanted.length);
  sfit_history_free(&history);
  sfit_buffer_free(&stored);
  sfit_buffer_free(&wanted);
  sfit_buffer_free(&found);
}

// Without l2 only Newton's method has evidence, so the last steps are its own.
Test(optimizers, resume_to_the_same_bits_around_the_change_to_newton) {
  const char *const names[] = {"lbfgs", "lbfgs", "bfgs2"};
  for (size_t i = 0; i < SFIT_COUNT_OF(names); i++) {
    const sfit_penalty penalty = {.l1 = i == 0 ? 3 : 0};
    test_problem problem = test_problem_create(table);
    const sfit_progress last =
        fit(&problem, names[i], (sfit_fit_settings){.penalty = penalty, .threads = 3});
    cr_assert_str_eq(last.evidence, "newton_decrement");
    check_resume(table, names[i], penalty, last.iteration - 1);
    test_problem_free(&problem);
  }
  // Here it takes over at iteration 400 or before, and has several steps to go.
  const test_sequences hard = {.examples = 12, .labels = 3, .attributes = 30, .scale = 1e6};
  const sfit_penalty lasso = {.l1 = 0.5, .on_bias = true};
  test_problem problem = test_problem_create(hard);
  const sfit_progress last =
      fit(&problem, "lbfgs", (sfit_fit_settings){.penalty = lasso, .threads = 3});
  cr_assert(check_resume(hard, "lbfgs", lasso, last.iteration - 1));
  test_problem_free(&problem);
}

Test(optimizers, a_wrong_choice_is_refused) {
  test_problem problem = test_problem_create(table);
  sfit_progress last;
  ASSERT_FAILS(try_fit(&problem, "newton", (sfit_fit_settings){.penalty.l1 = 1}, &last),
               SFIT_INVALID, "use lbfgs");
  ASSERT_FAILS(try_fit(&problem, "lbgfs", (sfit_fit_settings){0}, &last), SFIT_INVALID,
               "did you mean 'lbfgs'?");
  test_problem_free(&problem);
}
