// SPDX-License-Identifier: GPL-3.0-or-later
// The public API, through <sfit/sfit.h> alone.
#include "tests/support/support.h"

#include <sfit/sfit.h>

#include <jansson.h>

static const char *const ab[] = {"a", "b"};
static const char *const xy[] = {"x", "y"};
static sfit_experiment *experiment;
static sfit_data *data;
static sfit_model *model;
static sfit_answers *answers;
static sfit_space *space;

static void begin(void) {
  ASSERT_OK(sfit_experiment_create(NULL, &experiment, &test_error));
}

static void end(void) {
  sfit_answers_free(answers);
  sfit_data_free(data);
  sfit_model_free(model);
  sfit_space_free(space);
  sfit_experiment_free(experiment);
}

TestSuite(api, .init = begin, .fini = end);

static void set(const char *key, const char *value) {
  ASSERT_OK(sfit_experiment_set(experiment, key, value, &test_error));
}

static void create(sfit_task task, size_t labels, unsigned more_sources) {
  sfit_data_free(data);
  ASSERT_OK(sfit_data_create(task, ab, labels, more_sources, &data, &test_error));
}

static void add_x(sfit_source source, double value) {
  ASSERT_OK(sfit_data_add_row(data, source, xy, &value, 1, &test_error));
}

static void close_example(size_t items, const int32_t *output, double weight) {
  ASSERT_OK(sfit_data_end_example(data, items, output, weight, &test_error));
}

static sfit_status fit(void) {
  sfit_model_free(model);
  return sfit_experiment_fit(experiment, data, &model, &test_error);
}

static sfit_status predict(unsigned flags) {
  sfit_answers_free(answers);
  return sfit_model_predict(model, data, flags, &answers, &test_error);
}

static double result(const char *section, const char *key) {
  json_t *results = json_loads(sfit_experiment_results(experiment), 0, NULL);
  const json_t *entry = json_object_get(json_object_get(results, section), key);
  cr_assert(json_is_number(entry), "%s.%s", section, key);
  const double number = json_number_value(entry);
  json_decref(results);
  return number;
}

// The sequence x/a y/b.
static void build_pair(void) {
  create(SFIT_TASK_SEQUENCE, 2, 0);
  ASSERT_OK(sfit_data_add_row(data, SFIT_SOURCE_ITEM, &xy[0], NULL, 1, &test_error));
  ASSERT_OK(sfit_data_add_row(data, SFIT_SOURCE_ITEM, &xy[1], NULL, 1, &test_error));
  close_example(2, (int32_t[]){0, 1}, 1);
  set("structure", "chain");
}

Test(api, fits_a_chain_to_the_known_optimum) {
  build_pair();
  set("features.combinations", "seen");
  ASSERT_OK(fit());
  cr_assert_eq(result("model", "parameters"), 3);
  ASSERT_CLOSE(result("fit", "objective"), 1.1665925, 1e-6);
  set("features.combinations", "all");
  ASSERT_OK(fit());
  cr_assert_eq(result("model", "parameters"), 8);
  ASSERT_CLOSE(result("fit", "objective"), 1.064542, 1e-6);
}

Test(api, a_saved_model_predicts_by_name) {
  create(SFIT_TASK_SEQUENCE, 2, 0);
  for (int32_t label = 0; label < 2; label++) {
    add_x(SFIT_SOURCE_ITEM, label == 0 ? 1 : -1);
    close_example(1, &label, 1);
  }
  set("structure", "independent");
  set("features.combinations", "all");
  ASSERT_OK(fit());
  ASSERT_OK(sfit_model_save(model, test_path("m.sfit"), &test_error));
  sfit_model_free(model);
  ASSERT_OK(sfit_model_load(NULL, test_path("m.sfit"), &model, &test_error));
  cr_assert_str_eq(sfit_model_label(model, 1), "b");
  cr_assert_null(sfit_model_label(model, 2));

  // x now has another number, and y is unknown. The weights are 0.3374158 and its negative.
  create(SFIT_TASK_SEQUENCE, 1, 0);
  ASSERT_OK(sfit_data_add_row(data, SFIT_SOURCE_ITEM, (const char *[]){"y", "x"}, (double[]){5, -2},
                              2, &test_error));
  close_example(1, NULL, 1);
  ASSERT_OK(predict(SFIT_PREDICT_MARGINALS));
  const sfit_answer *answer = sfit_answers_at(answers, 0);
  const double wanted = 1 / (1 + exp(-4 * 0.3374158));
  cr_assert(answer->variables == 1 && answer->values == 2 && answer->output[0] == 1);
  ASSERT_CLOSE(answer->probability, wanted, 1e-5);
  ASSERT_CLOSE(answer->marginals[0], 1 - wanted, 1e-5);
  cr_assert_null(sfit_answers_at(answers, 1));

  sfit_data *parsed = NULL;
  ASSERT_FAILS(sfit_data_parse(model, "x", 1, &parsed, &test_error), SFIT_INVALID, "in memory");
}

Test(api, fits_a_choice_and_names_separation) {
  const double sets[] = {1, 2, 3, 1.5, 3.5};
  create(SFIT_TASK_CHOICE, 0, 0);
  for (size_t i = 0; i < 5; i++) {
    add_x(SFIT_SOURCE_CANDIDATE, sets[i]);
    if (i == 2 || i == 4) {
      close_example(i == 2 ? 3 : 2, (int32_t[]){1}, 1);
    }
  }
  set("structure", "enumerate");
  ASSERT_OK(fit());
  ASSERT_CLOSE(result("fit", "loss"), 1.4755605, 1e-6);

  create(SFIT_TASK_CHOICE, 0, 0);
  add_x(SFIT_SOURCE_CANDIDATE, 1);
  add_x(SFIT_SOURCE_CANDIDATE, 2);
  close_example(2, (int32_t[]){1}, 1);
  ASSERT_FAILS(fit(), SFIT_FAILED, "no finite optimum");
  cr_assert(model == NULL && sfit_experiment_results(experiment) == NULL);
}

// With a weight for each of a, b and their pair, the unpenalised fit is the table of counts.
Test(api, fits_a_label_set_and_keeps_known_labels) {
  create(SFIT_TASK_LABEL_SET, 2, 0);
  const double counts[] = {1, 2, 1, 6};
  for (int32_t set = 0; set < 4; set++) {
    add_x(SFIT_SOURCE_EXAMPLE, 1);
    close_example(1, (int32_t[]){set & 1, set >> 1}, counts[set]);
  }
  set("structure", "pairwise");
  set("objective.l2", "0");
  ASSERT_OK(fit());

  create(SFIT_TASK_LABEL_SET, 2, 0);
  add_x(SFIT_SOURCE_EXAMPLE, 1);
  close_example(1, (int32_t[]){SFIT_UNKNOWN, 0}, 1);
  ASSERT_OK(predict(0));
  ASSERT_CLOSE(sfit_answers_at(answers, 0)->probability, 0.6, 1e-5);
  ASSERT_OK(predict(SFIT_PREDICT_KEEP_KNOWN));
  cr_assert_arr_eq(sfit_answers_at(answers, 0)->output, ((int32_t[]){1, 0}), 2 * sizeof(int32_t));
  ASSERT_CLOSE(sfit_answers_at(answers, 0)->probability, 2.0 / 3, 1e-5);

  ASSERT_FAILS(predict(1U << 9), SFIT_INVALID, "flags");
  create(SFIT_TASK_LABEL_SET, 1, 0);
  ASSERT_FAILS(predict(0), SFIT_INVALID, "not the model's");
  create(SFIT_TASK_TREE, 0, 0);
  ASSERT_FAILS(predict(0), SFIT_INVALID, "predicts a label set");
}

Test(api, a_refused_example_leaves_no_trace) {
  build_pair();
  add_x(SFIT_SOURCE_ITEM, 7);
  ASSERT_FAILS(sfit_data_end_example(data, 2, NULL, 1, &test_error), SFIT_INVALID, "it needs 2");
  add_x(SFIT_SOURCE_ITEM, 7);
  ASSERT_FAILS(sfit_data_end_example(data, 1, (int32_t[]){2}, 1, &test_error), SFIT_INVALID,
               "output[0] is 2");
  add_x(SFIT_SOURCE_ITEM, 7);
  ASSERT_FAILS(sfit_data_end_example(data, 1, NULL, NAN, &test_error), SFIT_INVALID, "weight");
  ASSERT_FAILS(sfit_data_end_example(data, 0, NULL, 1, &test_error), SFIT_INVALID, "at least 1");
  ASSERT_FAILS(sfit_data_add_row(data, SFIT_SOURCE_ITEM, xy, (double[]){1, NAN}, 2, &test_error),
               SFIT_INVALID, "'y' is not finite");
  ASSERT_FAILS(
      sfit_data_add_row(data, SFIT_SOURCE_ITEM, (const char *[]){"\xe9"}, NULL, 1, &test_error),
      SFIT_INVALID, "not UTF-8");
  ASSERT_FAILS(sfit_data_add_row(data, SFIT_SOURCE_STEP, xy, NULL, 1, &test_error), SFIT_INVALID,
               "more_sources");
  set("features.combinations", "seen");
  ASSERT_OK(fit());
  ASSERT_CLOSE(result("fit", "objective"), 1.1665925, 1e-6);
}

Test(api, mistakes_are_statuses) {
  ASSERT_FAILS(
      sfit_data_create(SFIT_TASK_SEQUENCE, (const char *[]){"a", "a"}, 2, 0, &data, &test_error),
      SFIT_INVALID, "twice");
  ASSERT_FAILS(sfit_data_create(SFIT_TASK_TREE, ab, 2, 0, &data, &test_error), SFIT_INVALID,
               "no labels");
  ASSERT_FAILS(fit(), SFIT_INVALID, "`data` is null");
  cr_assert_eq(sfit_model_load(NULL, test_path("absent"), &model, NULL), SFIT_INVALID);
  cr_assert_eq(sfit_experiment_run(experiment, NULL), SFIT_INVALID);
  build_pair();
  set("objective.l3", "1");
  ASSERT_FAILS(fit(), SFIT_INVALID, "l3");
  set("objective.l3", NULL);
  set("sweep", "{objective.l2: [1, 2]}");
  ASSERT_FAILS(fit(), SFIT_INVALID, "sfit_experiment_run");
}

static int stop_at_one(void *context, size_t iteration, double objective) {
  if (iteration == 0) {
    *(double *)context = objective;
  }
  return iteration == 1;
}

static void count_warning(void *context, const char *message) {
  *(int *)context += strstr(message, "iteration") != NULL;
}

Test(api, callbacks_hear_of_progress_and_warnings) {
  build_pair();
  double first = 0;
  sfit_experiment_on_progress(experiment, stop_at_one, &first);
  ASSERT_FAILS(fit(), SFIT_INTERRUPTED, "interrupted");
  ASSERT_CLOSE(first, log(4), 1e-12);

  int warnings = 0;
  sfit_experiment_on_progress(experiment, NULL, NULL);
  sfit_experiment_on_warning(experiment, count_warning, &warnings);
  set("optimizer.max_iterations", "1");
  ASSERT_OK(fit());
  cr_assert_eq(warnings, 1);
}

Test(api, runs_an_experiment_and_predicts_text) {
  test_write("train.txt", "a\tx\nb\ty\n");
  sfit_experiment_free(experiment);
  const char *path =
      test_write("e.yaml", "data: {format: crfsuite, train: train.txt}\nstructure: chain\n");
  ASSERT_OK(sfit_experiment_create(path, &experiment, &test_error));
  set("output", test_path("out"));
  ASSERT_OK(sfit_experiment_run(experiment, &test_error));
  ASSERT_CLOSE(result("fit", "objective"), 1.1665925, 1e-6);

  ASSERT_OK(sfit_model_load(experiment, test_path("out/model.sfit"), &model, &test_error));
  const char *text = "a\tx:1\n\nb\tx:oops\n";
  ASSERT_FAILS(sfit_data_parse(model, text, strlen(text), &data, &test_error), SFIT_INVALID,
               "text:3:");
  text = "b\ty\n\nb\tx\na\ty\n";
  ASSERT_OK(sfit_data_parse(model, text, strlen(text), &data, &test_error));
  ASSERT_OK(predict(0));
  cr_assert_eq(sfit_answers_at(answers, 0)->output[0], 1);
  cr_assert_arr_eq(sfit_answers_at(answers, 1)->output, ((int32_t[]){0, 1}), 2 * sizeof(int32_t));
  ASSERT_FAILS(sfit_data_end_example(data, 1, NULL, 1, &test_error), SFIT_INVALID, "take no more");
}

static size_t find_table(sfit_source source, size_t columns) {
  size_t t = 0;
  while (sfit_space_table(space, t)->source != source ||
         sfit_space_table(space, t)->columns != columns) {
    cr_assert_not_null(sfit_space_table(space, ++t));
  }
  return t;
}

Test(api, a_chain_on_given_scores_matches_brute_force) {
  set("structure", "chain");
  ASSERT_OK(sfit_space_create(experiment, SFIT_TASK_SEQUENCE, ab, 2, 0, &space, &test_error));
  double unary[6] = {0.3, -1, 0.5, 2, 1, 0.25};
  const double steps[4] = {0.5, -0.75, -INFINITY, 0.1};
  double z = 0;
  double on[6] = {0};
  for (int y = 0; y < 8; y++) {
    const int a = y & 1, b = y >> 1 & 1, c = y >> 2;
    const double mass =
        exp(unary[a] + unary[2 + b] + unary[4 + c] + steps[2 * a + b] + steps[2 * b + c]);
    z += mass, on[a] += mass, on[2 + b] += mass, on[4 + c] += mass;
  }

  const double *scores[8] = {0};
  double *derivatives[8] = {0};
  double found[6];
  scores[find_table(SFIT_SOURCE_ITEM, 2)] = unary;
  scores[find_table(SFIT_SOURCE_CONSTANT, 4)] = steps;
  derivatives[find_table(SFIT_SOURCE_ITEM, 2)] = found;
  double value = 0;
  ASSERT_OK(sfit_space_log_partition(space, 3, scores, NULL, &value, derivatives, &test_error));
  ASSERT_CLOSE(value, log(z), 1e-12);
  ASSERT_CLOSE(found[3], on[3] / z, 1e-12);
  ASSERT_OK(sfit_space_loss(space, 3, scores, (int32_t[]){0, 0, 1}, &value, derivatives, NULL));
  ASSERT_CLOSE(value, log(z) - (0.3 + 0.5 + 0.25 + 0.5 - 0.75), 1e-12);
  ASSERT_CLOSE(found[5], on[5] / z - 1, 1e-12);
  ASSERT_OK(sfit_space_loss(space, 3, scores, (int32_t[]){SFIT_UNKNOWN, 1, SFIT_UNKNOWN}, &value,
                            NULL, &test_error));
  ASSERT_CLOSE(value, -log(on[3] / z), 1e-12);

  int32_t best[3];
  ASSERT_OK(sfit_space_argmax(space, 3, scores, (uint8_t[]){1, 1, 1, 1, 0, 1}, best, &test_error));
  cr_assert_arr_eq(best, ((int32_t[]){0, 1, 1}), sizeof best);
  ASSERT_FAILS(sfit_space_loss(space, 3, scores, (int32_t[]){1, 0, 0}, &value, NULL, &test_error),
               SFIT_IMPOSSIBLE, "forbid");
  ASSERT_FAILS(sfit_space_log_partition(space, 2, scores, (uint8_t[]){0, 1, 1, 0}, &value, NULL,
                                        &test_error),
               SFIT_IMPOSSIBLE, "no output");
  unary[2] = NAN;
  ASSERT_FAILS(sfit_space_argmax(space, 3, scores, NULL, best, &test_error), SFIT_INVALID,
               "row 1, column 0");
}

Test(api, other_structures_count_their_outputs_at_zero_scores) {
  const struct {
    const char *structure;
    sfit_task task;
    size_t labels, items;
    double outputs;
  } cases[] = {{"{type: spanning_tree, single_root: true}", SFIT_TASK_TREE, 0, 5, 625},
               {"enumerate", SFIT_TASK_CHOICE, 0, 7, 7},
               {"enumerate", SFIT_TASK_SEQUENCE, 2, 5, 32},
               {"pairwise", SFIT_TASK_LABEL_SET, 2, 1, 4}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    sfit_space_free(space);
    set("structure", cases[i].structure);
    ASSERT_OK(sfit_space_create(experiment, cases[i].task, ab, cases[i].labels, 0, &space, NULL));
    double log_z = 0;
    ASSERT_OK(sfit_space_log_partition(space, cases[i].items, (const double *[8]){0}, NULL, &log_z,
                                       NULL, &test_error));
    ASSERT_CLOSE(log_z, log(cases[i].outputs), 1e-12);
  }
}

// A structure of the caller's own: both labels on, or both off.

static sfit_status twins_create(sfit_problem *problem, const void **self) {
  static const char *const names[] = {"on"};
  *self = names;
  return problem->add_table(problem, &(sfit_table){.size = sizeof(sfit_table),
                                                   .name = "twins",
                                                   .source = SFIT_SOURCE_EXAMPLE,
                                                   .columns = 1,
                                                   .names = names});
}

static sfit_status twins_parts(const void *self, sfit_context *context, const sfit_example *example,
                               const int32_t *output, sfit_parts *parts) {
  (void)self, (void)context, (void)example;
  if (output[0] == 1) {
    parts->add(parts, 0, 0, 0);
  }
  return output[0] == output[1] ? SFIT_OK : SFIT_IMPOSSIBLE;
}

static double twins_log_count(const void *self, const sfit_example *example) {
  (void)self, (void)example;
  return log(2);
}

static sfit_status twins_outputs(const void *self, sfit_context *context,
                                 const sfit_example *example, sfit_visitor *visitor) {
  (void)self, (void)context, (void)example;
  SFIT_TRY(visitor->visit(visitor, (int32_t[]){0, 0}));
  return visitor->visit(visitor, (int32_t[]){1, 1});
}

Test(api, fits_an_added_structure) {
  static const sfit_structure twins = {.size = sizeof twins,
                                       .name = "twins",
                                       .task = SFIT_TASK_LABEL_SET,
                                       .create = twins_create,
                                       .parts = twins_parts,
                                       .log_count = twins_log_count,
                                       .outputs = twins_outputs};
  ASSERT_OK(sfit_experiment_add_structure(experiment, &twins, &test_error));
  create(SFIT_TASK_LABEL_SET, 2, 0);
  for (int32_t on = 0; on < 2; on++) {
    add_x(SFIT_SOURCE_EXAMPLE, 1);
    close_example(1, (int32_t[]){on, on}, on ? 3 : 1);
  }
  set("structure", "twins");
  set("objective.l2", "0");
  ASSERT_OK(fit());
  ASSERT_OK(sfit_model_save(model, test_path("m.sfit"), &test_error));
  sfit_model_free(model);
  ASSERT_FAILS(sfit_model_load(NULL, test_path("m.sfit"), &model, &test_error), SFIT_INVALID,
               "twins");
  ASSERT_OK(sfit_model_load(experiment, test_path("m.sfit"), &model, &test_error));
  ASSERT_OK(predict(0));
  ASSERT_CLOSE(sfit_answers_at(answers, 0)->probability, 0.75, 1e-5);
}
