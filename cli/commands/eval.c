// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/json_table.h"
#include "cli/model_input.h"
#include "model/predict/json.h"
#include "model/predict/metrics/tagged.h"

enum { SHOWN_CONFUSIONS = 10 };

static void print_metrics(json_t *metrics, sfit_buffer *text) {
  sfit_grid grid = {.align = "lr"};
  const char *name = NULL;
  json_t *value = NULL;
  json_object_foreach(metrics, name, value) {
    if (!json_is_boolean(value)) {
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
      sfit_json_append(&mistakes, json_incref(row));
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

static sfit_status print_evaluation(const sfit_call *call, const sfit_evaluation *evaluation,
                                    sfit_error *error) {
  static const char *const keys[] = {"label", "precision", "recall", "f1", "support", "predicted"};
  const json_t *labels = json_object_get(evaluation->details, "labels");
  sfit_buffer text = {0};
  if (sfit_call_flag(call, "json") != NULL) {
    text.failed = json_object_update(evaluation->metrics, evaluation->details) != 0;
    sfit_json_print(evaluation->metrics, JSON_INDENT(2), &text);
  } else {
    print_metrics(evaluation->metrics, &text);
    if (labels != NULL) {
      sfit_json_table_print(labels, "lrrrrr", keys, SFIT_FOUR_DECIMALS, &text);
    }
    print_mistakes(json_object_get(evaluation->details, "confusion"), &text);
  }
  return sfit_output_finish(&text, SFIT_OK, error);
}

static sfit_status evaluate_model(const sfit_call *call, sfit_input *input,
                                  sfit_evaluation *evaluation, sfit_error *error) {
  const sfit_reading reading = {.path = call->operands[1]};
  SFIT_TRY(sfit_input_open(call, call->operands[0], reading, input, error));
  SFIT_TRY(sfit_input_read(input, SIZE_MAX, error));
  const sfit_evaluating how = {.decode = input->decode,
                               .detailed = true,
                               .seed = input->seed,
                               .threads = call->threads,
                               .warnings = call->warnings};
  return sfit_evaluate(input->model, &input->data, &how, evaluation, error);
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
  sfit_input input = {0};
  sfit_evaluation evaluation = {0};
  sfit_status status = tagged != NULL
                           ? sfit_evaluate_tagged(tagged, sfit_call_flag(call, "encoding"),
                                                  call->warnings, &evaluation, error)
                           : evaluate_model(call, &input, &evaluation, error);
  if (status == SFIT_OK) {
    status = print_evaluation(call, &evaluation, error);
  }
  sfit_evaluation_free(&evaluation);
  sfit_input_close(&input);
  return status;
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
