// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/json_table.h"
#include "cli/model_input.h"

enum { SHOWN_CONFUSIONS = 10 };

static void print_metrics(json_t *metrics, sfit_buffer *text) {
  sfit_grid grid = {.align = "lr"};
  const char *name = NULL;
  json_t *value = NULL;
  json_object_foreach(metrics, name, value) {
    if (json_is_number(value) || json_is_null(value)) {
      sfit_grid_add(&grid, "%s", name);
      sfit_grid_add_json(&grid, value, SFIT_FOUR_DECIMALS);
    }
  }
  sfit_grid_print(&grid, SFIT_GRID_TERMINAL, text);
  sfit_grid_free(&grid);
  if (json_is_true(json_object_get(metrics, "approximate"))) {
    sfit_buffer_add_text(text, "The predictions are approximate.\n");
  }
}

static void print_mistakes(const json_t *confusion, sfit_buffer *text) {
  static const char *const keys[] = {"gold", "predicted", "count"};
  json_t *mistakes = json_array();
  for (size_t i = 0; i < json_array_size(confusion); i++) {
    json_t *row = json_array_get(confusion, i);
    if (!json_equal(json_object_get(row, "gold"), json_object_get(row, "predicted"))) {
      text->failed |= json_array_append(mistakes, row) != 0;
    }
  }
  json_t *shown = sfit_json_largest(mistakes, "count", SHOWN_CONFUSIONS);
  if (json_array_size(shown) > 0) {
    sfit_buffer_add_text(text, "\nThe commonest confusions (--json has them all):");
    sfit_json_table_print(shown, "llr", keys, SFIT_FOUR_DECIMALS, text);
  }
  text->failed |= mistakes == NULL || shown == NULL;
  json_decref(shown);
  json_decref(mistakes);
}

static void print_tables(const char *json, sfit_buffer *text) {
  static const char *const keys[] = {"label", "precision", "recall", "f1", "support", "predicted"};
  json_t *metrics = json_loads(json, 0, NULL);
  const json_t *labels = json_object_get(metrics, "labels");
  text->failed |= metrics == NULL;
  print_metrics(metrics, text);
  if (labels != NULL) {
    sfit_json_table_print(labels, "lrrrrr", keys, SFIT_FOUR_DECIMALS, text);
  }
  print_mistakes(json_object_get(metrics, "confusion"), text);
  json_decref(metrics);
}

static sfit_status evaluate_model(const sfit_call *call, char **json, sfit_error *error) {
  sfit_input input = {0};
  const sfit_data *data = NULL;
  SFIT_TRY(sfit_input_open(call, SFIT_READ_NEED_LABELS, &input, error));
  sfit_status status = sfit_stream_read(input.stream, SIZE_MAX, &data, error);
  if (status == SFIT_OK) {
    status = sfit_model_evaluate(input.model, data, &input.how, json, error);
  }
  sfit_input_close(&input);
  return status;
}

static sfit_status run(const sfit_call *call, sfit_error *error) {
  const char *tagged = sfit_call_flag(call, "predictions");
  if (call->operand_count != (tagged != NULL ? 0 : 2)) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "eval takes MODEL FILE, or --predictions FILE alone; see sfit eval --help");
  }
  if (tagged != NULL &&
      (sfit_call_flag(call, "unknown") != NULL || sfit_call_flag(call, "decode") != NULL)) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "--unknown and --decode need a model; leave them out with --predictions");
  }
  const sfit_read_options reading = sfit_call_reading(call, tagged, 0);
  char *json = NULL;
  SFIT_TRY(tagged != NULL ? sfit_file_evaluate(&reading, &json, error)
                          : evaluate_model(call, &json, error));
  sfit_buffer text = {0};
  if (sfit_call_flag(call, "json") != NULL) {
    sfit_buffer_add_text(&text, json);
  } else {
    print_tables(json, &text);
  }
  sfit_free(json);
  return sfit_output_finish(&text, SFIT_OK, error);
}

static const sfit_flag flags[] = {
    {"predictions", "FILE",
     "with no model: score lines that end with the gold and the predicted label"},
    {"json", NULL, "print one JSON object, with the whole confusion table and the calibration"},
    SFIT_INPUT_FLAGS,
    {0},
};

const sfit_command sfit_command_eval = {
    .name = "eval",
    .operands = "MODEL FILE",
    .max_operands = 2,
    .summary = "score a model on labelled data, overall and per label",
    .example = "sfit eval runs/chain/model.sfit test.txt",
    .flags = flags,
    .run = run,
};
