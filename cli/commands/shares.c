// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/json_table.h"
#include "cli/model_input.h"
#include "core/base/memory.h"

#include <math.h>
#include <string.h>

// So that a rounding error does not print as -0.0000.
static double shown(double number, int decimals) {
  return fabs(number) < 0.5 * pow(10, -decimals) ? 0 : number;
}

static void add_number(sfit_grid *grid, const json_t *number, int decimals) {
  if (json_is_number(number)) {
    sfit_grid_add(grid, "%.*f", decimals, shown(json_number_value(number), decimals));
  } else {
    sfit_grid_add(grid, "n/a");
  }
}

static void print_shares(const json_t *result, sfit_buffer *text) {
  static const char *const keys[] = {"observed", "predicted", "scenario"};
  json_t *predicted = json_object_get(result, "predicted");
  const json_t *scenario = json_object_get(result, "scenario");
  const size_t first = json_is_object(json_object_get(result, "observed")) ? 0 : 1;
  const size_t end = scenario != NULL ? 3 : 2;
  char align[] = "lrrrr";
  align[1 + end - first + (scenario != NULL)] = '\0';
  sfit_grid grid = {.align = align};
  sfit_grid_add(&grid, "share");
  for (size_t k = first; k < end + (scenario != NULL); k++) {
    sfit_grid_add(&grid, "%s", k < end ? keys[k] : "change");
  }
  const char *name = NULL;
  json_t *share = NULL;
  json_object_foreach(predicted, name, share) {
    sfit_grid_add(&grid, "%s", name);
    for (size_t k = first; k < end; k++) {
      add_number(&grid, json_object_get(json_object_get(result, keys[k]), name), 5);
    }
    if (scenario != NULL) {
      sfit_grid_add(
          &grid, "%+.5f",
          shown(json_number_value(json_object_get(scenario, name)) - json_number_value(share), 5));
    }
  }
  sfit_grid_print(&grid, SFIT_GRID_TERMINAL, text);
  sfit_grid_free(&grid);
}

static void print_elasticities(json_t *table, json_t *alternatives, sfit_buffer *text) {
  const size_t count = json_object_size(alternatives);
  char *align = sfit_allocate(count + 2, 1);
  if (align == NULL) {
    text->failed = true;
    return;
  }
  align[0] = 'l';
  memset(align + 1, 'r', count);
  sfit_grid grid = {.align = align};
  const char *name = NULL;
  const char *column = NULL;
  json_t *share = NULL;
  json_t *row = NULL;
  sfit_grid_add(&grid, "elasticity");
  json_object_foreach(alternatives, name, share) {
    sfit_grid_add(&grid, "%s", name);
  }
  json_object_foreach(table, column, row) {
    sfit_grid_add(&grid, "%s", column);
    json_object_foreach(alternatives, name, share) {
      add_number(&grid, json_object_get(row, name), 4);
    }
  }
  sfit_buffer_add_text(text, "\n");
  sfit_grid_print(&grid, SFIT_GRID_TERMINAL, text);
  sfit_buffer_add_text(text, "Each is the % change in a predicted share per 1% more of the row.\n");
  sfit_grid_free(&grid);
  free(align);
}

static void print_tables(const char *json, sfit_buffer *text) {
  json_t *result = json_loads(json, 0, NULL);
  json_t *elasticities = json_object_get(result, "elasticities");
  const json_int_t examples = json_integer_value(json_object_get(result, "examples"));
  text->failed |= result == NULL;
  sfit_buffer_print(text, "%" JSON_INTEGER_FORMAT " example%s, ", examples,
                    examples == 1 ? "" : "s");
  if (json_is_true(json_object_get(result, "weighted"))) {
    sfit_buffer_print(text, "of total weight %.10g\n\n",
                      json_number_value(json_object_get(result, "weight")));
  } else {
    sfit_buffer_add_text(text, "not weighted\n\n");
  }
  print_shares(result, text);
  if (elasticities != NULL) {
    print_elasticities(elasticities, json_object_get(result, "predicted"), text);
  }
  json_decref(result);
}

// Every value of a flag, then null; null if no memory is left.
static const char **list_values(const sfit_call *call, const char *flag) {
  const sfit_value *values = sfit_value_get(call->flags, flag);
  const size_t count = values != NULL ? values->count : 0;
  const char **list = sfit_allocate(count + 1, sizeof *list);
  for (size_t i = 0; list != NULL && i < count; i++) {
    list[i] = values->items[i]->text;
  }
  return list;
}

static sfit_status find_shares(const sfit_call *call, const sfit_model *model, char **json,
                               sfit_error *error) {
  const sfit_read_options input = sfit_call_reading(call, call->operands[1], 0);
  const char **changes = list_values(call, "change");
  const char **without = list_values(call, "without");
  const char **columns = list_values(call, "elasticity");
  const sfit_share_options options = {
      .size = sizeof options, .changes = changes, .without = without, .elasticities = columns};
  const sfit_status status = changes != NULL && without != NULL && columns != NULL
                                 ? sfit_model_shares(model, &input, &options, json, error)
                                 : SFIT_OUT_OF_MEMORY(error);
  free(changes);
  free(without);
  free(columns);
  return status;
}

static sfit_status run(const sfit_call *call, sfit_error *error) {
  sfit_model *model = NULL;
  char *json = NULL;
  SFIT_TRY(sfit_call_model(call, call->operands[0], &model, error));
  const sfit_status status = find_shares(call, model, &json, error);
  sfit_model_free(model);
  SFIT_TRY(status);
  return sfit_call_print_json(call, json, print_tables, error);
}

static const sfit_flag flags[] = {
    {"change", "COLUMN=EXPR", "a scenario's new values; COLUMN:CANDIDATE=EXPR changes one's alone"},
    {"without", "NAME", "a scenario that withdraws this candidate or class"},
    {"elasticity", "COLUMN", "add own and cross elasticities. All three may be repeated"},
    {"json", NULL, "print one JSON object"},
    {"encoding", "NAME", "of FILE, as iconv names it (UTF-8)"},
    {0},
};

const sfit_command sfit_command_shares = {
    .name = "shares",
    .operands = "MODEL FILE",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "market shares of choices or classes, with scenarios and elasticities",
    .example = "sfit shares runs/modes/model.sfit trips.csv --change 'cost:bus=1.2*cost' "
               "--elasticity cost",
    .flags = flags,
    .run = run,
};
