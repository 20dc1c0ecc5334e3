// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/support/oracle_fixture.h"

#include "core/base/memory.h"
#include "core/kernels/kernels.h"
#include "core/oracle/conformance.h"

enum { SEEN = 12 };

static void *take_zeroed(test_oracle *fixture, size_t count, size_t item_bytes) {
  void *memory = sfit_workspace_take(&fixture->work, count, item_bytes);
  cr_assert_not_null(memory);
  return memset(memory, 0, count * item_bytes);
}

static sfit_value *make_section(const test_structure *structure) {
  sfit_value *section = structure->settings != NULL
                            ? sfit_value_copy(structure->settings)
                            : sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
  ASSERT_OK(sfit_value_put_text(section, "type", structure->name, &test_error));
  for (const char *next = structure->options; next != NULL && *next != '\0';) {
    const int key = (int)strcspn(next, "=");
    const int length = (int)strcspn(next, " ");
    ASSERT_OK(sfit_value_put_text(section, test_format("%.*s", key, next),
                                  test_format("%.*s", length - key - 1, next + key + 1),
                                  &test_error));
    next += length + (next[length] == ' ');
  }
  return section;
}

static void describe_data(test_oracle *fixture, const test_structure *structure) {
  const sfit_task_type *task = sfit_task_at(structure->task);
  sfit_blueprint *blueprint = &fixture->blueprint;
  if (sfit_task_has_labels(task)) {
    blueprint->label_count = structure->label_count > 0 ? structure->label_count : 3;
  }
  const char **labels = take_zeroed(fixture, blueprint->label_count, sizeof(char *));
  for (size_t j = 0; j < blueprint->label_count; j++) {
    labels[j] = j < 26 ? test_format("%c", (int)('a' + j)) : test_format("l%zu", j);
  }
  blueprint->seen_only = structure->seen_only;
  blueprint->labels = structure->labels != NULL ? structure->labels : labels;
  blueprint->sources =
      structure->sources != 0 ? structure->sources : 1U << task->source | task->more_sources;
  blueprint->max_items = structure->max_items > 0 ? structure->max_items : 4;
  blueprint->max_items = sfit_min(blueprint->max_items, sfit_task_max_items(task));
}

static sfit_outputs random_outputs(test_oracle *fixture, sfit_task task) {
  const sfit_shape shape = sfit_task_at(task)->shape(fixture->blueprint.label_count, 1);
  const size_t variables = shape.variables;
  // A lone word's head is the root.
  const size_t range = sfit_task_at(task)->source == SFIT_SOURCE_ARC ? 1 : shape.values;
  size_t *starts = take_zeroed(fixture, SEEN + 1, sizeof(size_t));
  int32_t *values = take_zeroed(fixture, SEEN * variables, sizeof(int32_t));
  double *weights = take_zeroed(fixture, SEEN, sizeof(double));
  sfit_random random = sfit_random_start(1, 0);
  for (size_t e = 0; e < SEEN; e++) {
    starts[e + 1] = (e + 1) * variables;
    weights[e] = 1;
    for (size_t v = 0; v < variables; v++) {
      values[e * variables + v] = (int32_t)sfit_random_below(&random, range);
    }
  }
  // Random tags would suggest a tag scheme.
  const size_t count = task == SFIT_TASK_SEQUENCE ? 0 : SEEN;
  return (sfit_outputs){sizeof(sfit_outputs), count, starts, values, weights};
}

static sfit_status build(test_oracle *fixture, const test_structure *structure) {
  sfit_blueprint *blueprint = &fixture->blueprint;
  SFIT_TRY(sfit_catalog_resolve(structure->catalog, fixture->section, sfit_task_at(structure->task),
                                blueprint, &test_error));
  const sfit_outputs seen =
      structure->seen != NULL ? *structure->seen : random_outputs(fixture, structure->task);
  SFIT_TRY(sfit_oracle_learn(blueprint, &seen, &fixture->learnt, &test_error));
  blueprint->learnt = fixture->learnt.bytes;
  blueprint->learnt_bytes = fixture->learnt.length;
  return sfit_oracle_create(blueprint, &fixture->oracle, &test_error);
}

sfit_status test_oracle_open(test_oracle *fixture, test_structure structure) {
  *fixture = (test_oracle){.section = make_section(&structure)};
  sfit_workspace_init(&fixture->work);
  fixture->work.random = sfit_random_start(1, 1);
  describe_data(fixture, &structure);
  const sfit_status status = build(fixture, &structure);
  if (status != SFIT_OK) {
    test_oracle_close(fixture);
  }
  return status;
}

void test_oracle_close(test_oracle *fixture) {
  sfit_oracle_free(fixture->oracle);
  sfit_workspace_free(&fixture->work);
  sfit_value_free(fixture->section);
  sfit_buffer_free(&fixture->learnt);
  *fixture = (test_oracle){0};
}

static double **zeroed_tables(test_oracle *fixture, size_t items) {
  double **tables = sfit_oracle_tables(fixture->oracle, &fixture->work, items);
  cr_assert_not_null(tables);
  return tables;
}

sfit_example test_oracle_example(test_oracle *fixture, size_t items) {
  sfit_example example = sfit_oracle_example(fixture->oracle, items);
  example.scores = (const double *const *)zeroed_tables(fixture, items);
  example.directions = (const double *const *)zeroed_tables(fixture, items);
  example.marginals = zeroed_tables(fixture, items);
  return example;
}

double *test_oracle_score(const sfit_example *example, size_t table, size_t row, size_t column) {
  return (double *)&example->scores[table][row * example->strides[table] + column];
}

void test_oracle_prepare(test_oracle *fixture, const sfit_example *example) {
  cr_assert(sfit_oracle_prepare(fixture->oracle, &fixture->work, example->scores) == SFIT_OK, "%s",
            fixture->work.error.message);
}

double test_oracle_log_z(test_oracle *fixture, sfit_example *example) {
  test_oracle_prepare(fixture, example);
  cr_assert(sfit_oracle_expected(fixture->oracle, &fixture->work, &example, 1) == SFIT_OK, "%s",
            fixture->work.error.message);
  return example->log_z;
}

void test_conformance(test_structure structure) {
  const sfit_kernels *usual = sfit_kernels_active();
  for (size_t i = 0; sfit_kernels_available(i) != NULL; i++) {
    sfit_kernels_use(sfit_kernels_available(i));
    test_oracle fixture;
    ASSERT_OK(test_oracle_open(&fixture, structure));
    size_t checks = 0;
    const sfit_status status = sfit_conformance_check(fixture.oracle, fixture.blueprint.max_items,
                                                      1 + i, &checks, &test_error);
    cr_assert(status == SFIT_OK, "%s, %s kernel: %s", sfit_task_at(structure.task)->name,
              sfit_kernels_active()->name, test_error.message);
    cr_assert(checks > 0, "%s has too many outputs to check", structure.name);
    test_oracle_close(&fixture);
  }
  sfit_kernels_use(usual);
}
