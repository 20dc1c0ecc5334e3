// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/support/sequences.h"

#include "core/base/memory.h"

enum { LONGEST = 3 };

static void add_row(test_sequences s, sfit_random *random, size_t label, sfit_rows *rows) {
  for (size_t i = 0; i < (s.per_item > 0 ? s.per_item : s.attributes); i++) {
    const size_t rare = (size_t)pow((double)s.attributes - 1, sfit_random_uniform(random));
    const uint32_t id = (uint32_t)(s.per_item > 0 && i > 0 ? rare : i);
    // Numbers lean towards the label, and odd attributes are far from 0 on a scale of their own.
    const double noise = sfit_random_uniform(random) + (id % s.labels == label ? 0.2 : 0);
    const double value = s.scale == 0 || id == 0 ? 1 : (noise + id % 2) * pow(s.scale, id % 2);
    if (!sfit_rows_add(rows, &id, &value, 1)) {
      abort();
    }
  }
  if (!sfit_rows_end(rows)) {
    abort();
  }
}

static void add_example(test_sequences s, size_t number, sfit_dataset *data) {
  sfit_random random = sfit_random_start(s.seed, number);
  const sfit_record record = {.index = data->total++,
                              .items = 1 + (number + 2) % LONGEST,
                              .weight = s.doubled ? 1 : 2,
                              .cluster = SFIT_NO_ID,
                              .fold = SFIT_NO_ID};
  int32_t gold[LONGEST];
  for (size_t t = 0; t < record.items; t++) {
    const size_t label = number < s.labels ? number : sfit_random_below(&random, s.labels);
    gold[t] = s.hidden && number >= s.labels && sfit_random_below(&random, 3) == 0 ? SFIT_UNKNOWN
                                                                                   : (int32_t)label;
    add_row(s, &random, label, &data->rows[SFIT_SOURCE_ITEM]);
    if (s.steps && t > 0) {
      add_row(s, &random, label, &data->rows[SFIT_SOURCE_STEP]);
    }
  }
  if (sfit_dataset_add(data, record, gold, NULL, NULL) != SFIT_OK) {
    abort();
  }
}

test_problem test_problem_create(test_sequences s) {
  sfit_vocabulary vocabulary = {.task = sfit_task_at(SFIT_TASK_SEQUENCE),
                                .sources = 1U << SFIT_SOURCE_ITEM | (unsigned)s.steps
                                                                        << SFIT_SOURCE_STEP};
  for (size_t i = 0; i < sfit_max(s.labels, s.attributes); i++) {
    const char *name = test_format("n%zu", i);
    if (i < s.labels) {
      sfit_names_add(&vocabulary.labels, name, strlen(name));
    }
    for (size_t source = 0; i < s.attributes && source < SFIT_SOURCES; source++) {
      sfit_attributes_add(&vocabulary.attributes[source], name, strlen(name),
                          i == 0 ? SFIT_ATTRIBUTE_BIAS : SFIT_ATTRIBUTE_NUMBER);
    }
  }
  sfit_dataset read = {.vocabulary = &vocabulary};
  for (size_t i = 0; i < s.examples * (s.doubled ? 2 : 1); i++) {
    add_example(s, s.reversed ? s.examples - 1 - i % s.examples : i % s.examples, &read);
  }
  sfit_value *structure = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
  ASSERT_OK(sfit_value_put_text(structure, "type", "chain", &test_error));
  test_problem problem = {0};
  const sfit_design design = {.structure = structure,
                              .pairs = {s.seen, s.seen, 0},
                              .standardize = s.standardize,
                              .threads = s.threads};
  ASSERT_OK(sfit_model_design(&design, (sfit_subset){&read, NULL}, &problem.model, &problem.data,
                              &test_error));
  sfit_value_free(structure);
  sfit_dataset_free(&read);
  sfit_vocabulary_free(&vocabulary);
  return problem;
}

void test_problem_free(test_problem *problem) {
  sfit_dataset_free(&problem->data);
  sfit_model_free(problem->model);
}

// Returns weights . features of one part, and adds amount * its features to `gradient`.
static double part(const test_problem *problem, size_t example, size_t table, size_t row,
                   size_t column, const double *weights, double amount, double *gradient) {
  const sfit_layout *layout = &problem->model->layout;
  const sfit_rows rows = sfit_dataset_rows(&problem->data, example, layout->blocks[table].source);
  double score = 0;
  for (size_t e = rows.starts[row]; e < rows.starts[row + 1]; e++) {
    const size_t w = sfit_layout_find(layout, (sfit_pair){table, rows.ids[e], column});
    if (w != SIZE_MAX) {
      score += weights[w] * sfit_rows_value(&rows, e);
    }
    if (w != SIZE_MAX && gradient != NULL) {
      gradient[w] += amount * sfit_rows_value(&rows, e);
    }
  }
  return score;
}

// The same for the output whose labels are the digits of `code`.
static double output(const test_problem *problem, size_t example, size_t code,
                     const double *weights, double amount, double *gradient, bool *agrees) {
  enum { ITEM_TABLE, TRANSITION_TABLE, STEP_TABLE = 4 };
  const size_t labels = problem->model->vocabulary.labels.count;
  double score = 0;
  *agrees = true;
  for (size_t t = 0, before = 0; t < problem->data.records[example].items;
       t++, before = code % labels, code /= labels) {
    const int32_t gold = sfit_dataset_gold(&problem->data, example)[t];
    const size_t step = before * labels + code % labels;
    *agrees &= gold == SFIT_UNKNOWN || (size_t)gold == code % labels;
    score += part(problem, example, ITEM_TABLE, t, code % labels, weights, amount, gradient);
    if (t > 0) {
      score += part(problem, example, TRANSITION_TABLE, 0, step, weights, amount, gradient);
    }
    if (t > 0 && problem->model->layout.block_count > STEP_TABLE) {
      score += part(problem, example, STEP_TABLE, t - 1, step, weights, amount, gradient);
    }
  }
  return score;
}

double test_problem_brute_force(const test_problem *problem, const double *weights,
                                double *gradient) {
  double loss = 0;
  for (size_t i = 0; i < problem->data.count; i++) {
    const sfit_record *record = &problem->data.records[i];
    const size_t outputs =
        (size_t)lround(pow((double)problem->model->vocabulary.labels.count, (double)record->items));
    double z = 0;
    double z_agreeing = 0;
    bool agrees = false;
    for (size_t code = 0; code < outputs; code++) {
      const double mass = exp(output(problem, i, code, weights, 0, NULL, &agrees));
      z += mass;
      z_agreeing += agrees ? mass : 0;
    }
    loss += record->weight * log(z / z_agreeing);
    for (size_t code = 0; gradient != NULL && code < outputs; code++) {
      const double mass = record->weight * exp(output(problem, i, code, weights, 0, NULL, &agrees));
      output(problem, i, code, weights, mass / z - (agrees ? mass / z_agreeing : 0), gradient,
             &agrees);
    }
  }
  return loss;
}
