// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/json_table.h"
#include "cli/model_input.h"
#include "core/base/memory.h"

enum { SHOWN_CONFUSIONS = 10, DEFAULT_MISTAKES = 10, MAX_MISTAKES = 1000000 };
enum { DEFAULT_RESAMPLES = 2000, FEWEST_RESAMPLES = 100, MOST_RESAMPLES = 10000000 };

static void add_interval(sfit_grid *grid, const json_t *interval) {
  if (interval == NULL) {
    sfit_grid_add(grid, "%s", "");
    return;
  }
  sfit_grid_add(grid, "%.4f to %.4f", json_number_value(json_object_get(interval, "low")),
                json_number_value(json_object_get(interval, "high")));
}

static void print_metrics(json_t *metrics, sfit_buffer *text) {
  const json_t *intervals = json_object_get(metrics, "intervals");
  sfit_grid grid = {.align = intervals != NULL ? "lrr" : "lr"};
  if (intervals != NULL) {
    sfit_grid_add(&grid, "metric");
    sfit_grid_add(&grid, "value");
    sfit_grid_add(&grid, "95%% interval");
  }
  const char *name = NULL;
  json_t *value = NULL;
  json_object_foreach(metrics, name, value) {
    if (json_is_number(value) || json_is_null(value)) {
      sfit_grid_add(&grid, "%s", name);
      sfit_grid_add_json(&grid, value, SFIT_FOUR_DECIMALS);
      if (intervals != NULL) {
        add_interval(&grid, json_object_get(intervals, name));
      }
    }
  }
  sfit_grid_print(&grid, SFIT_GRID_TERMINAL, text);
  sfit_grid_free(&grid);
  if (json_is_true(json_object_get(metrics, "approximate"))) {
    sfit_buffer_add_text(text, "The predictions are approximate.\n");
  }
}

static void print_confusions(const json_t *confusion, sfit_buffer *text) {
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

static void print_mistakes(const json_t *mistakes, sfit_buffer *text) {
  if (json_array_size(mistakes) == 0) {
    return;
  }
  const json_t *first = json_array_get(mistakes, 0);
  const char *keys[] = {"line", "confidence", "gold", "predicted", "label"};
  json_t *rows = json_deep_copy(mistakes);
  const bool has_words = json_string_length(json_object_get(first, "item")) > 0;
  const bool has_item = json_object_get(first, "position") != NULL;
  keys[4] = has_words ? "context" : has_item ? "position" : keys[4];
  for (size_t i = 0; has_words && i < json_array_size(rows); i++) {
    json_t *row = json_array_get(rows, i);
    text->failed |= json_object_set_new(row, "context", sfit_json_context(row)) != 0;
  }
  sfit_buffer_add_text(text, "\nThe surest mistakes, at most one for each example:");
  sfit_json_table_print(rows,
                        has_item || json_object_get(first, "label") != NULL ? "rrlll" : "rrll",
                        keys, SFIT_FOUR_DECIMALS, text);
  text->failed |= rows == NULL;
  json_decref(rows);
}

static void print_tables(const char *json, sfit_buffer *text) {
  static const struct {
    const char *name;
    const char *align;
    const char *keys[6];
  } tables[] = {
      {"labels", "lrrrrr", {"label", "precision", "recall", "f1", "support", "predicted"}},
      {"span_errors", "lrrrr", {"spans", "boundary", "type", "missed", "spurious"}},
      {"words", "lrr", {"words", "count", "accuracy"}},
  };
  json_t *metrics = json_loads(json, 0, NULL);
  text->failed |= metrics == NULL;
  print_metrics(metrics, text);
  for (size_t t = 0; t < SFIT_COUNT_OF(tables); t++) {
    const json_t *rows = json_object_get(metrics, tables[t].name);
    if (rows != NULL) {
      sfit_json_table_print(rows, tables[t].align, tables[t].keys, SFIT_FOUR_DECIMALS, text);
    }
  }
  print_confusions(json_object_get(metrics, "confusion"), text);
  print_mistakes(json_object_get(metrics, "mistakes"), text);
  json_decref(metrics);
}

static sfit_status evaluate_model(const sfit_call *call, size_t resamples, char **json,
                                  sfit_error *error) {
  sfit_input input = {0};
  const sfit_data *data = NULL;
  size_t mistakes = DEFAULT_MISTAKES;
  SFIT_TRY(sfit_call_integer(call, "mistakes", 0, MAX_MISTAKES, &mistakes, error));
  SFIT_TRY(sfit_input_open(call, SFIT_READ_NEED_LABELS | (mistakes > 0 ? SFIT_READ_KEEP_TEXT : 0),
                           &input, error));
  input.how.top = mistakes;
  input.how.samples = resamples;
  sfit_status status = sfit_stream_read(input.stream, SIZE_MAX, &data, error);
  if (status == SFIT_OK) {
    status = sfit_model_evaluate(input.model, data, &input.how, json, error);
  }
  sfit_input_close(&input);
  return status;
}

static sfit_status evaluate_file(const sfit_call *call, size_t resamples, char **json,
                                 sfit_error *error) {
  size_t seed = 0;
  SFIT_TRY(sfit_call_integer(call, "seed", 0, SIZE_MAX, &seed, error));
  const sfit_read_options reading = sfit_call_reading(call, sfit_call_flag(call, "predictions"), 0);
  const sfit_file_scoring scoring = {.size = sizeof scoring,
                                     .gold = sfit_call_flag(call, "gold"),
                                     .label = sfit_call_flag(call, "label"),
                                     .resamples = resamples,
                                     .seed = seed};
  return sfit_file_evaluate(&reading, &scoring, json, error);
}

static bool has_flag(const sfit_call *call, const char *name) {
  return sfit_call_flag(call, name) != NULL;
}

static sfit_status check_call(const sfit_call *call, sfit_error *error) {
  const bool tagged = has_flag(call, "predictions");
  if (call->operand_count != (tagged ? 0 : 2)) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "eval takes MODEL FILE, or --predictions FILE alone; see sfit eval --help");
  }
  if (tagged &&
      (has_flag(call, "unknown") || has_flag(call, "decode") || has_flag(call, "mistakes"))) {
    return SFIT_FAIL(
        error, SFIT_INVALID,
        "--mistakes, --unknown and --decode need a model; leave them out with --predictions");
  }
  if (has_flag(call, "gold") ? !tagged : has_flag(call, "label")) {
    return SFIT_FAIL(
        error, SFIT_INVALID,
        "--gold and --label are for two CoNLL-U files; give --predictions FILE --gold FILE");
  }
  return SFIT_OK;
}

static sfit_status run(const sfit_call *call, sfit_error *error) {
  SFIT_TRY(check_call(call, error));
  size_t resamples = has_flag(call, "interval") ? DEFAULT_RESAMPLES : 0;
  SFIT_TRY(
      sfit_call_integer(call, "resamples", FEWEST_RESAMPLES, MOST_RESAMPLES, &resamples, error));
  char *json = NULL;
  SFIT_TRY(has_flag(call, "predictions") ? evaluate_file(call, resamples, &json, error)
                                         : evaluate_model(call, resamples, &json, error));
  return sfit_call_print_json(call, json, print_tables, error);
}

static const sfit_flag flags[] = {
    {"mistakes", "N", "how many of the surest mistakes to show (10)"},
    {"interval", NULL, "add each metric's 95% bootstrap interval"},
    {"resamples", "N", "for that interval (2000; implies --interval)"},
    {"predictions", "FILE",
     "with no model: score lines that end with the gold and the predicted label"},
    {"gold", "FILE", "with --predictions: both are CoNLL-U, and this one is right"},
    {"label", "FIELD", "with --gold: head, upos or another field (head with deprel)"},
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
