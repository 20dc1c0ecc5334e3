// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/predict/explain.h"
#include "api/handles.h"
#include "cli/json_table.h"
#include "cli/model_input.h"
#include "core/base/json.h"
#include "experiment/run/start.h"
#include "model/model_file.h"

#include <math.h>
#include <string.h>

enum { DEFAULT_TOP = 16, MAX_TOP = 100000, SHOWN_FEATURES = 40, PIECE_ITEMS = 4096 };

typedef struct session {
  const sfit_call *call;
  size_t number; // of the example in its file, from 1
  size_t top;
  sfit_value *config;
  sfit_start start;
  sfit_model *model;
  sfit_stream *stream;
  json_t *explanation;
  sfit_buffer text;
} session;

static void print_outputs(const json_t *explanation, sfit_buffer *text) {
  static const char *const keys[] = {"score", "exp_score", "probability", "observed", "output"};
  json_t *observed = json_object_get(explanation, "observed");
  json_t *rows = json_deep_copy(json_object_get(explanation, "outputs"));
  const size_t count = json_array_size(rows);
  bool missing = !json_is_null(observed);
  for (size_t i = 0; i < count; i++) {
    missing &= !json_is_true(json_object_get(json_array_get(rows, i), "observed"));
  }
  if (missing) {
    sfit_json_append(&rows, json_incref(observed));
  }
  const bool all = json_is_true(json_object_get(explanation, "all_outputs"));
  sfit_buffer_print(text, "\n%s %zu output%s%s%s:", all ? "All" : "The best", count,
                    count == 1 ? "" : "s",
                    json_object_get(explanation, "approximate") != NULL ? " (approximate)" : "",
                    missing ? ", and the observed one" : "");
  sfit_json_table_print(rows, "rrrrl", keys, SFIT_SIX_DIGITS, text);
  text->failed |= rows == NULL;
  json_decref(rows);
}

static void print_totals(const json_t *explanation, sfit_buffer *text) {
  const json_t *log_z = json_object_get(explanation, "log_z");
  if (json_is_null(log_z)) {
    sfit_buffer_add_text(text,
                         "\nThis model has no exact log Z, and so no probabilities or loss.\n");
    return;
  }
  sfit_buffer_print(text, "\nlog Z = %.7g", json_real_value(log_z));
  if (isnormal(exp(json_real_value(log_z)))) {
    sfit_buffer_print(text, "   (Z = %.7g, the sum of exp_score over all outputs)",
                      exp(json_real_value(log_z)));
  }
  sfit_buffer_print(text, "\nloss  = %.7g   (log Z - %s)\n",
                    json_real_value(json_object_get(explanation, "loss")),
                    json_is_null(json_object_get(explanation, "observed"))
                        ? "log Z of the outputs that agree with the known labels"
                        : "the observed output's score");
}

static void print_features(const json_t *explanation, sfit_buffer *text) {
  static const char *const keys[] = {"feature",  "part",     "weight",
                                     "observed", "expected", "gradient"};
  json_t *all = json_object_get(explanation, "features");
  const bool many = json_array_size(all) > SHOWN_FEATURES;
  const bool exact = !json_is_null(json_object_get(explanation, "log_z"));
  json_t *shown = many ? sfit_json_largest(all, exact ? "gradient" : "weight", SHOWN_FEATURES)
                       : json_incref(all);
  sfit_buffer_add_text(text, "\ngradient = expected - observed");
  if (many) {
    sfit_buffer_print(text, ", for the %s %d of %zu features (--json has them all)",
                      exact ? "steepest" : "heaviest", SHOWN_FEATURES, json_array_size(all));
  }
  sfit_buffer_add_text(text, ":");
  sfit_json_table_print(shown, "llrrrr", keys, SFIT_SIX_DIGITS, text);
  text->failed |= shown == NULL;
  json_decref(shown);
}

static sfit_status explain(session *s, const sfit_model *model, const sfit_dataset *data, size_t e,
                           sfit_error *error) {
  SFIT_TRY(sfit_explain(model, data, e, s->top, &s->explanation, error));
  if (sfit_call_flag(s->call, "json") != NULL) {
    sfit_json_print(s->explanation, JSON_INDENT(2), &s->text);
    return sfit_output_flush(&s->text, error);
  }
  const sfit_record *record = &data->records[e];
  sfit_buffer_print(&s->text, "Example %zu, at line %zu, under %s\n", record->index + 1,
                    record->line, sfit_value_text(model->structure, "type", ""));
  if (record->weight != 1) {
    sfit_buffer_print(&s->text, "The objective multiplies its loss and gradient by %g.\n",
                      record->weight);
  }
  print_outputs(s->explanation, &s->text);
  print_totals(s->explanation, &s->text);
  print_features(s->explanation, &s->text);
  return sfit_output_flush(&s->text, error);
}

// The wanted example, or without --example the first; else data->count.
static size_t find_example(const session *s, const sfit_dataset *data) {
  size_t e = 0;
  while (e < data->count && s->number != 0 && data->records[e].index + 1 != s->number) {
    e++;
  }
  return e;
}

static sfit_status refuse_number(const session *s, size_t total, sfit_error *error) {
  if (s->number <= total) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "--example: example %zu is held out of training; choose another", s->number);
  }
  return SFIT_FAIL(error, SFIT_INVALID, "--example: there is no example %zu; choose from 1 to %zu",
                   s->number, total);
}

static sfit_status explain_start(session *s, sfit_error *error) {
  SFIT_TRY(
      sfit_start_create(s->config, s->call->catalog, NULL, s->call->warnings, &s->start, error));
  const sfit_dataset *data = &s->start.train;
  const size_t e = find_example(s, data);
  return e < data->count ? explain(s, s->start.model, data, e, error)
                         : refuse_number(s, data->total, error);
}

// The model reads the file in its own way, so the experiment only has to name it.
static sfit_status explain_model(session *s, const char *path, sfit_error *error) {
  const sfit_value *section = sfit_value_get(s->config, "data");
  sfit_read_options reading = sfit_call_reading(
      s->call, sfit_first_file(sfit_value_get(section, "train")), SFIT_READ_NEED_LABELS);
  reading.encoding = sfit_value_text(section, "encoding", NULL);
  if (reading.path == NULL) {
    return SFIT_REFUSE(error, (sfit_place){.file = s->call->operands[0]},
                       "data.train is missing; name the file with the example");
  }
  const sfit_value *changes = sfit_value_get(s->call->flags, "set");
  for (size_t i = 0; changes != NULL && i < changes->count; i++) {
    const char *change = changes->items[i]->text;
    if (strncmp(change, "data.train=", strlen("data.train=")) != 0) {
      return SFIT_FAIL(error, SFIT_INVALID,
                       "--set %.80s: with --model only data.train can change; to use the model's "
                       "weights under other settings, give --set init=FILE",
                       change);
    }
  }
  SFIT_TRY(sfit_config_load_plugins(s->config, s->call->catalog, error));
  SFIT_TRY(sfit_model_read(path, s->call->catalog, &s->model, error));
  SFIT_TRY(sfit_stream_open(s->model, &reading, &s->stream, error));
  const sfit_dataset *data = NULL;
  do {
    const sfit_data *piece = NULL;
    SFIT_TRY(sfit_stream_read(s->stream, PIECE_ITEMS, &piece, error));
    data = &piece->examples;
  } while (data->count > 0 && find_example(s, data) == data->count);
  return data->count > 0 ? explain(s, s->model, data, find_example(s, data), error)
                         : refuse_number(s, data->total, error);
}

static sfit_status begin(session *s, sfit_error *error) {
  SFIT_TRY(sfit_call_integer(s->call, "example", 1, SIZE_MAX, &s->number, error));
  SFIT_TRY(sfit_call_integer(s->call, "top", 1, MAX_TOP, &s->top, error));
  SFIT_TRY(sfit_call_config(s->call, s->call->operands[0], &s->config, error));
  const char *model = sfit_call_flag(s->call, "model");
  return model != NULL ? explain_model(s, model, error) : explain_start(s, error);
}

static sfit_status run(const sfit_call *call, sfit_error *error) {
  session s = {.call = call, .top = DEFAULT_TOP};
  const sfit_status status = begin(&s, error);
  sfit_buffer_free(&s.text);
  json_decref(s.explanation);
  sfit_stream_free(s.stream);
  sfit_model_free(s.model);
  sfit_start_free(&s.start);
  sfit_value_free(s.config);
  return status;
}

static const sfit_flag flags[] = {
    {"example", "N", "of the training file, from 1 (the first)"},
    {"model", "FILE", "explain this fitted model (the experiment at its `init` weights)"},
    {"top", "K", "how many outputs to list (16)"},
    {"set", "KEY=VALUE", "change a setting of the experiment; repeatable"},
    {"json", NULL, "print one JSON object, with every feature"},
    {0},
};

const sfit_command sfit_command_explain = {
    .name = "explain",
    .operands = "EXPERIMENT.yaml",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "show one example's scores, probabilities, loss and gradient",
    .example = "sfit explain configs/worked/two-labels/experiment.yaml",
    .flags = flags,
    .run = run,
};
