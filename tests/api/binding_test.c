// SPDX-License-Identifier: GPL-3.0-or-later
// What a binding needs: arrays in, and weights, bytes, answers and metrics out.
#include "core/base/buffer.h"
#include "tests/support/runs.h"

#include <sfit/sfit.h>

static const char *const ab[] = {"a", "b"};
static const char *const xy[] = {"x", "y"};
static sfit_experiment *experiment;
static sfit_data *data;
static sfit_model *model;
static sfit_answers *answers;
static sfit_weights *weights;
static json_t *json;

static void begin(void) {
  ASSERT_OK(sfit_experiment_create(NULL, &experiment, &test_error));
  ASSERT_OK(sfit_data_create(SFIT_TASK_SEQUENCE, ab, 2, 0, &data, &test_error));
}

static void end(void) {
  json_decref(json);
  sfit_weights_free(weights);
  sfit_answers_free(answers);
  sfit_data_free(data);
  sfit_model_free(model);
  sfit_experiment_free(experiment);
}

TestSuite(binding, .init = begin, .fini = end);

static void set(const char *key, const char *value) {
  ASSERT_OK(sfit_experiment_set(experiment, key, value, &test_error));
}

static sfit_status add(sfit_matrix matrix, sfit_arrays arrays) {
  matrix.size = sizeof matrix;
  matrix.source = SFIT_SOURCE_ITEM;
  matrix.names = matrix.names != NULL ? matrix.names : xy;
  arrays.size = sizeof arrays;
  arrays.matrices = (const sfit_matrix *[]){&matrix, NULL};
  return sfit_data_add_arrays(data, &arrays, &test_error);
}

static sfit_status predict(sfit_predict_options how) {
  how.size = sizeof how;
  sfit_answers_free(answers);
  return sfit_model_predict_with(model, data, &how, &answers, &test_error);
}

static void keep_json(char *text) {
  json_decref(json);
  json = json_loads(text, 0, NULL);
  sfit_free(text);
  cr_assert_not_null(json);
}

static double number(const char *key) {
  cr_assert(json_is_number(json_object_get(json, key)), "%s", key);
  return json_number_value(json_object_get(json, key));
}

static double weight_of(const char *feature, const char *part) {
  for (size_t w = 0; w < weights->count; w++) {
    if (strcmp(weights->features[weights->feature_of[w]], feature) == 0 &&
        strcmp(weights->parts[weights->part_of[w]], part) == 0) {
      return weights->values[w];
    }
  }
  return 0;
}

static void load_stored_chain(void) {
  ASSERT_OK(
      sfit_model_load(NULL, SFIT_SOURCE_DIR "/tests/stored/chain/model.sfit", &model, &test_error));
}

static void parse(const char *text) {
  sfit_data_free(data);
  ASSERT_OK(sfit_data_parse(model, text, strlen(text), &data, &test_error));
}

// The odds of b are 1 to 3 at x = 0 and 2 to 1 at x = 2, which a logit fits exactly.
Test(binding, dense_and_sparse_arrays_fit_the_closed_form) {
  ASSERT_OK(add((sfit_matrix){.rows = 2,
                              .columns = 1,
                              .precision = SFIT_FLOAT,
                              .values = (float[]){0, 2},
                              .bias = "one"},
                (sfit_arrays){.count = 2,
                              .outputs = (int32_t[]){0, 0},
                              .output_count = 2,
                              .weights = (double[]){3, 1}}));
  ASSERT_OK(add((sfit_matrix){.rows = 3,
                              .columns = 2,
                              .names = (const char *[]){"unused", "x"},
                              .values = (double[]){2, 2},
                              .entries = 2,
                              .starts = (int64_t[]){0, 1, 1, 2},
                              .indices = (int32_t[]){1, 1},
                              .bias = "one"},
                (sfit_arrays){.count = 2,
                              .items = (int64_t[]){2, 1},
                              .outputs = (int32_t[]){1, 1, 1},
                              .output_count = 3}));
  cr_assert_eq(sfit_data_count(data), 4);
  set("structure", "independent");
  set("objective.l2", "0");
  set("features.standardize", "true");
  ASSERT_OK(sfit_experiment_fit(experiment, data, &model, &test_error));

  void *bytes = NULL;
  size_t length = 0;
  ASSERT_OK(sfit_model_to_bytes(model, &bytes, &length, &test_error));
  ASSERT_OK(sfit_model_save(model, test_path("saved"), &test_error));
  test_write_bytes("given", bytes, length);
  MUST_RUN("cmp saved given");
  sfit_model_free(model);
  ASSERT_FAILS(sfit_model_from_bytes(NULL, bytes, length - 1, &model, &test_error), SFIT_INVALID,
               "damaged");
  ASSERT_OK(sfit_model_from_bytes(NULL, bytes, length, &model, &test_error));
  sfit_free(bytes);

  ASSERT_OK(predict((sfit_predict_options){.flags = SFIT_PREDICT_LOSS}));
  ASSERT_CLOSE(sfit_answers_at(answers, 2)->loss, -log(2.0 / 3 / 4), 1e-5);
  ASSERT_OK(sfit_model_weights(model, &weights, &test_error));
  sfit_model_free(model);
  model = NULL;
  ASSERT_CLOSE(weight_of("one", "b") - weight_of("one", "a"), log(1.0 / 3), 1e-5);
  ASSERT_CLOSE(weight_of("x", "b") - weight_of("x", "a"), log(6) / 2, 1e-5);
}

Test(binding, refused_arrays_add_nothing) {
  const sfit_matrix two = {.rows = 2, .columns = 1, .values = (double[]){1, NAN}};
  ASSERT_FAILS(add(two, (sfit_arrays){.count = 2}), SFIT_INVALID,
               "examples[1]: the value of 'x' in row 1");
  ASSERT_FAILS(add(two, (sfit_arrays){.count = 3}), SFIT_INVALID, "these examples need 3");
  ASSERT_FAILS(add(two, (sfit_arrays){.count = 1, .items = (int64_t[]){-2}}), SFIT_INVALID,
               "at least 1");
  ASSERT_FAILS(add(two, (sfit_arrays){.count = 2, .outputs = (int32_t[]){0}, .output_count = 1}),
               SFIT_INVALID, "`outputs` has 1");
  ASSERT_FAILS(add((sfit_matrix){.rows = 2},
                   (sfit_arrays){.count = 2, .outputs = (int32_t[]){0, 2}, .output_count = 2}),
               SFIT_INVALID, "examples[1]: output[0] is 2");
  sfit_matrix sparse = {.rows = 1,
                        .columns = 2,
                        .entries = 1,
                        .starts = (int64_t[]){0, 2},
                        .indices = (int32_t[]){2}};
  ASSERT_FAILS(add(sparse, (sfit_arrays){.count = 1}), SFIT_INVALID, "starts[1] is 2");
  sparse.starts = (int64_t[]){0, 1};
  ASSERT_FAILS(add(sparse, (sfit_arrays){.count = 1}), SFIT_INVALID, "indices[0] is 2");
  ASSERT_FAILS(add((sfit_matrix){.rows = 1, .columns = 1, .values = (double[]){1}, .bias = "x"},
                   (sfit_arrays){.count = 1}),
               SFIT_INVALID, "two columns are named 'x'");
  cr_assert_eq(sfit_data_count(data), 0);
  ASSERT_OK(sfit_data_add_row(data, SFIT_SOURCE_ITEM, xy, NULL, 1, &test_error));
  ASSERT_FAILS(add((sfit_matrix){.rows = 1}, (sfit_arrays){.count = 1}), SFIT_INVALID, "is open");
  ASSERT_OK(sfit_data_end_example(data, 1, NULL, 1, &test_error));
}

// tests/stored/chain gives the outputs of "x y" the odds 30, 3, 2 and 1.
Test(binding, an_answer_has_the_known_distribution) {
  load_stored_chain();
  parse("x\ny\n");
  ASSERT_OK(predict((sfit_predict_options){0}));
  cr_assert(isnan(sfit_answers_at(answers, 0)->probability));
  const unsigned flags = SFIT_PREDICT_PROBABILITY | SFIT_PREDICT_ENTROPY | SFIT_PREDICT_CONFIDENCE;
  ASSERT_OK(predict((sfit_predict_options){.flags = flags, .top = 9, .samples = 900}));
  const sfit_answer *answer = sfit_answers_at(answers, 0);
  ASSERT_CLOSE(answer->log_z, log(36), 1e-12);
  ASSERT_CLOSE(answer->entropy, log(36) - (30 * log(30) + 3 * log(3) + 2 * log(2)) / 36, 1e-12);
  ASSERT_CLOSE(answer->confidence[1], 33.0 / 36, 1e-12);
  cr_assert_eq(answer->top_count, 4);
  ASSERT_CLOSE(answer->top_probabilities[2], 2.0 / 36, 1e-12);
  double best = 0;
  for (size_t s = 0; s < answer->sample_count; s++) {
    best += memcmp(answer->samples + 2 * s, answer->output, 2 * sizeof(int32_t)) == 0;
  }
  ASSERT_CLOSE(best / 900, 30.0 / 36, 0.05);

  char *text = NULL;
  ASSERT_OK(sfit_model_describe(model, &text, &test_error));
  keep_json(text);
  ASSERT_OK(sfit_model_weights(model, &weights, &test_error));
  cr_assert_eq(number("weights"), (double)weights->count);
  cr_assert_eq(json_array_size(json_object_get(json, "labels")), 2);
}

static int stop_at_once(void *calls, size_t done, size_t examples) {
  cr_assert(done > 0 && done <= examples);
  return ++*(int *)calls;
}

Test(binding, threads_change_no_answer_and_progress_can_interrupt) {
  load_stored_chain();
  sfit_buffer text = {0};
  for (size_t e = 0; e < 500; e++) {
    sfit_buffer_add_text(&text, e % 3 ? "x\ny\n\n" : "y\ny\nx\n\n");
  }
  parse(text.bytes);
  sfit_buffer_free(&text);
  ASSERT_OK(predict((sfit_predict_options){.samples = 4}));
  sfit_answers *alone = answers;
  answers = NULL;
  ASSERT_OK(predict((sfit_predict_options){.samples = 4, .threads = -1}));
  for (size_t e = 0; e < 500; e++) {
    cr_assert_arr_eq(sfit_answers_at(alone, e)->samples, sfit_answers_at(answers, e)->samples,
                     8 * sizeof(int32_t));
  }
  sfit_answers_free(alone);
  int calls = 0;
  ASSERT_FAILS(predict((sfit_predict_options){.progress = stop_at_once, .context = &calls}),
               SFIT_INTERRUPTED, "interrupted");
  cr_assert(calls == 1 && answers == NULL);
}

// Of ten sequences, four are a a, three b b and three b a: the best output is a a, while the
// likeliest values are b and a.
Test(binding, a_model_decodes_as_it_was_trained_to) {
  const char *const pairs[] = {"a\tx\na\ty\n\n", "b\tx\nb\ty\n\n", "b\tx\na\ty\n\n"};
  sfit_buffer train = {0};
  for (size_t e = 0; e < 10; e++) {
    sfit_buffer_add_text(&train, pairs[e % 3]);
  }
  test_write("train.txt", train.bytes);
  test_write("e.yaml", "data: {format: crfsuite, train: train.txt}\nstructure: chain\n"
                       "decode: marginal\nobjective: {l2: 0.001}\nfeatures: {combinations: all}\n");
  MUST_RUN("sfit run e.yaml --output out");
  ASSERT_OK(sfit_model_load(NULL, test_path("out/model.sfit"), &model, &test_error));
  parse(train.bytes);
  sfit_buffer_free(&train);
  ASSERT_OK(sfit_model_predict(model, data, 0, &answers, &test_error));
  cr_assert_str_eq(sfit_model_label(model, (size_t)sfit_answers_at(answers, 0)->output[0]), "b");
  ASSERT_OK(predict((sfit_predict_options){.decode = SFIT_DECODE_JOINT}));
  cr_assert_str_eq(sfit_model_label(model, (size_t)sfit_answers_at(answers, 0)->output[0]), "a");
  char *text = NULL;
  ASSERT_OK(sfit_model_evaluate(model, data, NULL, &text, &test_error));
  keep_json(text);
  ASSERT_CLOSE(number("exact_match"), 0.3, 1e-12);
  ASSERT_CLOSE(number("accuracy"), 0.65, 1e-12);
}

Test(binding, scores_predictions_from_anywhere) {
  sfit_data_free(data);
  ASSERT_OK(sfit_data_create(SFIT_TASK_SEQUENCE, (const char *[]){"O", "B-X", "I-X"}, 3, 0, &data,
                             &test_error));
  ASSERT_OK(add((sfit_matrix){.rows = 5}, (sfit_arrays){.count = 2,
                                                        .items = (int64_t[]){3, 2},
                                                        .outputs = (int32_t[]){1, 2, 0, 0, 1},
                                                        .output_count = 5}));
  char *text = NULL;
  ASSERT_OK(sfit_data_evaluate(data, (int32_t[]){1, 0, 1, 0, 1}, 5, &text, &test_error));
  keep_json(text);
  ASSERT_CLOSE(number("accuracy"), 0.6, 1e-12);
  ASSERT_CLOSE(number("span_f1"), 2.0 / 5, 1e-12);
  ASSERT_FAILS(sfit_data_evaluate(data, (int32_t[]){1, 0, 1, 0, 3}, 5, &text, &test_error),
               SFIT_INVALID, "examples[1]");
  ASSERT_FAILS(sfit_data_evaluate(data, (int32_t[]){1}, 1, &text, &test_error), SFIT_INVALID,
               "need 5");
}

// A two-by-two table with the counts 3, 1, 2 and 4. The slope is the log of its odds ratio, and
// its variance the sum of the counts' reciprocals.
static void add_table_of_counts(const int64_t *clusters) {
  ASSERT_OK(
      add((sfit_matrix){.rows = 4, .columns = 1, .values = (double[]){0, 0, 1, 1}, .bias = "one"},
          (sfit_arrays){.count = 4,
                        .outputs = (int32_t[]){0, 1, 0, 1},
                        .output_count = 4,
                        .weights = (double[]){3, 1, 2, 4},
                        .clusters = clusters}));
  set("structure", "independent");
}

static const double *fit_slope(void) {
  sfit_model_free(model);
  sfit_weights_free(weights);
  ASSERT_OK(sfit_experiment_fit(experiment, data, &model, &test_error));
  ASSERT_OK(sfit_model_weights(model, &weights, &test_error));
  const sfit_coefficients *found = sfit_experiment_coefficients(experiment);
  cr_assert(found != NULL && found->count == 2 && weights->count == 2);
  const size_t slope = strcmp(weights->features[weights->feature_of[1]], "x") == 0;
  ASSERT_CLOSE(found->covariance[3 * slope], pow(found->table[6 * slope + 1], 2), 1e-12);
  return found->table + 6 * slope;
}

Test(binding, a_fit_from_memory_has_standard_errors) {
  add_table_of_counts(NULL);
  set("standard_errors", "classical");
  const double *slope = fit_slope();
  const double spread = sqrt(1.0 / 3 + 1 + 1.0 / 2 + 1.0 / 4);
  ASSERT_CLOSE(slope[0], log(6), 1e-6);
  ASSERT_CLOSE(slope[1], spread, 1e-6);
  ASSERT_CLOSE(slope[5], log(6) + 1.959964 * spread, 1e-6);
  set("data.weight_type", "sampling");
  sfit_model *other = NULL;
  ASSERT_FAILS(sfit_experiment_fit(experiment, data, &other, &test_error), SFIT_INVALID,
               "sampling");
  cr_assert_null(sfit_experiment_coefficients(experiment));
}

// Each of the four rows moves the slope by 1, so alone in their clusters they give the variance
// 4 G / (G - 1).
Test(binding, clusters_come_with_the_arrays) {
  add_table_of_counts((int64_t[]){7, -1, 0, 1LL << 40});
  set("standard_errors", "auto");
  ASSERT_CLOSE(fit_slope()[1], sqrt(4 * 4.0 / 3), 1e-6);
}

Test(binding, a_fit_starts_from_another_model) {
  add_table_of_counts(NULL);
  set("objective.l2", "0");
  sfit_model *start = NULL;
  ASSERT_OK(sfit_experiment_fit(experiment, data, &start, &test_error));
  cr_assert_null(sfit_experiment_coefficients(experiment));
  set("optimizer.max_iterations", "0");
  ASSERT_OK(sfit_experiment_fit_from(experiment, data, start, &model, &test_error));
  sfit_model_free(start);
  ASSERT_OK(sfit_model_weights(model, &weights, &test_error));
  ASSERT_CLOSE(weight_of("x", "b") - weight_of("x", "a"), log(6), 1e-5);
}

// The sequences ab, ab and aa, in which x is 1 at every item and y is -2 at each b. So the pairs
// seen are x-a 4 times, x-b 2, y-b 4 by its size, a-b 2 and a-a 1.
Test(binding, transitions_and_min_frequency_choose_the_weights) {
  ASSERT_OK(add((sfit_matrix){.rows = 6,
                              .columns = 2,
                              .values = (double[]){1, 0, 1, -2, 1, 0, 1, -2, 1, 0, 1, 0}},
                (sfit_arrays){.count = 3,
                              .items = (int64_t[]){2, 2, 2},
                              .outputs = (int32_t[]){0, 1, 0, 1, 0, 0},
                              .output_count = 6}));
  const struct {
    const char *features;
    size_t weights;
  } cases[] = {{"{combinations: seen}", 3 + 2},
               {"{combinations: seen, transitions: all}", 3 + 4},
               {"{combinations: all, transitions: seen}", 4 + 2},
               {"{combinations: all, min_frequency: 2}", 3 + 1},
               {"{combinations: seen, min_frequency: 2.5}", 2}};
  set("structure", "chain");
  for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
    set("features", cases[c].features);
    sfit_model_free(model);
    sfit_weights_free(weights);
    ASSERT_OK(sfit_experiment_fit(experiment, data, &model, &test_error));
    ASSERT_OK(sfit_model_weights(model, &weights, &test_error));
    cr_assert_eq(weights->count, cases[c].weights, "%s", cases[c].features);
  }
}

static int count_down(void *left) {
  return --*(int *)left <= 0;
}

Test(binding, a_poll_stops_one_fit_and_not_the_next) {
  ASSERT_OK(add((sfit_matrix){.rows = 2, .columns = 1, .values = (double[]){1, 2}},
                (sfit_arrays){.count = 2, .outputs = (int32_t[]){0, 1}, .output_count = 2}));
  set("structure", "independent");
  int left = 2;
  sfit_experiment_on_poll(experiment, count_down, &left);
  cr_assert_eq(sfit_experiment_fit(experiment, data, &model, &test_error), SFIT_INTERRUPTED);
  cr_assert_eq(left, 0);
  left = 1000000;
  ASSERT_OK(sfit_experiment_fit(experiment, data, &model, &test_error));
}
