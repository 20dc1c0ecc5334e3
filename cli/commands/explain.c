// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/predict/explain.h"
#include "api/handles.h"
#include "cli/json_table.h"
#include "cli/model_input.h"
#include "core/base/json.h"
#include "core/base/memory.h"
#include "experiment/run/start.h"
#include "model/model_file.h"
#include "model/predict/decision.h"

#include <math.h>
#include <string.h>

enum {
  DEFAULT_TOP = 16,
  MAX_TOP = 100000,
  SHOWN_FEATURES = 40,
  SHOWN_WORDS = 60,
  PIECE_ITEMS = 4096
};

typedef struct session {
  const sfit_call *call;
  size_t number; // of the example in its file, from 1
  size_t item;   // from 1, or 0 for the whole example
  size_t top;
  sfit_value *config;
  sfit_start start;
  sfit_model *model;
  sfit_stream *stream;
  const sfit_data *piece; // of the file, with the example and its words
  size_t place;           // of the example in that piece
  size_t earlier;         // the examples in the files before that of the piece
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

static bool has_no_label(const json_t *explanation) {
  const json_t *loss = json_object_get(explanation, "loss");
  return json_is_null(json_object_get(explanation, "observed")) && json_is_number(loss) &&
         json_number_value(loss) == 0;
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
  if (has_no_label(explanation)) {
    sfit_buffer_add_text(text,
                         "\nNo label rules an output out, so the loss and the gradient are 0. "
                         "--item N shows why an item got its label.\n");
    return;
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

// ---- Words ----

// Only the one example is ever asked about.
static void append_word(const void *context, size_t example, size_t item, sfit_buffer *text) {
  const session *s = context;
  (void)example;
  sfit_reader_item_text(s->piece->reader, s->place, item, text);
}

// Adds "words", unless the format has none.
static void add_words(session *s) {
  json_t *words = json_array();
  sfit_buffer word = {0};
  bool any = false;
  for (size_t item = 0; item < s->piece->examples.records[s->place].items; item++) {
    sfit_buffer_clear(&word);
    append_word(s, s->place, item, &word);
    any |= word.length > 0 || word.failed;
    sfit_json_append(&words, word.failed ? NULL : sfit_json_text(sfit_buffer_text(&word)));
  }
  sfit_buffer_free(&word);
  if (any) {
    sfit_json_put(&s->explanation, "words", words);
  } else {
    json_decref(words);
  }
}

static void print_words(const json_t *words, sfit_buffer *text) {
  const size_t count = json_array_size(words);
  for (size_t i = 0; i < sfit_min(count, SHOWN_WORDS); i++) {
    sfit_buffer_add_text(text, i == 0 ? "Words: " : " ");
    sfit_visible_add(text, json_string_value(json_array_get(words, i)));
  }
  if (count > SHOWN_WORDS) {
    sfit_buffer_print(text, " (and %zu more)", count - SHOWN_WORDS);
  }
  sfit_buffer_add_text(text, count > 0 ? "\n" : "");
}

// ---- One item ----

static void print_value(const json_t *decision, const char *key, const char *probability_key,
                        sfit_buffer *text) {
  const json_t *value = json_object_get(decision, key);
  const json_t *probability = json_object_get(decision, probability_key);
  if (json_is_string(value)) {
    sfit_visible_add(text, json_string_value(value));
  } else {
    sfit_buffer_print(text, "%.0f", json_number_value(value));
  }
  if (json_is_number(probability)) {
    sfit_buffer_print(text, " (probability %.4g)", json_number_value(probability));
  }
}

static void print_subject(const session *s, const json_t *decision, sfit_buffer *text) {
  const bool has_word = json_string_length(json_object_get(decision, "item")) > 0;
  json_t *subject =
      has_word ? sfit_json_context(decision) : json_incref(json_object_get(decision, "label"));
  text->failed |= has_word && subject == NULL;
  sfit_buffer_print(text, "\nItem %zu%s", s->item, subject != NULL ? ": " : "");
  sfit_visible_add(text, subject != NULL ? json_string_value(subject) : "");
  json_decref(subject);
}

static void print_decision(const session *s, const json_t *decision, sfit_buffer *text) {
  static const char *const keys[] = {"feature", "part", "weight", "difference", "contribution"};
  print_subject(s, decision, text);
  sfit_buffer_add_text(text, "\nPredicted ");
  print_value(decision, "predicted", "probability", text);
  const bool wrong = json_is_true(json_object_get(decision, "rival_is_gold"));
  sfit_buffer_add_text(text, wrong ? ", and not the gold " : ", and not the runner-up ");
  print_value(decision, "rival", "rival_probability", text);
  sfit_buffer_print(text, "%s\nThe best output with that scores %.6g less",
                    json_object_get(decision, "approximate") != NULL ? ", approximately." : ".",
                    json_number_value(json_object_get(decision, "margin")));
  const json_int_t others = json_integer_value(json_object_get(decision, "other_changes"));
  if (others > 0) {
    sfit_buffer_print(text, ", and differs in %" JSON_INTEGER_FORMAT " more place%s", others,
                      others == 1 ? "" : "s");
  }
  const json_t *all = json_object_get(decision, "features");
  json_t *shown = sfit_json_largest(all, "contribution", s->top);
  sfit_buffer_print(
      text,
      ".\nThe largest %zu of the %zu terms of that margin; one above 0 speaks for the prediction:",
      json_array_size(shown), json_array_size(all));
  sfit_json_table_print(shown, "llrrr", keys, SFIT_SIX_DIGITS, text);
  text->failed |= shown == NULL;
  json_decref(shown);
}

static void print_decisions(const session *s, sfit_buffer *text) {
  const json_t *decisions = json_object_get(s->explanation, "decisions");
  for (size_t d = 0; d < json_array_size(decisions); d++) {
    print_decision(s, json_array_get(decisions, d), text);
  }
  if (json_array_size(decisions) == 0) {
    sfit_buffer_print(text, "\nThe structure allows item %zu no other value.\n", s->item);
  }
}

static sfit_status explain_item(session *s, const sfit_model *model, const sfit_dataset *data,
                                size_t e, sfit_error *error) {
  const size_t count = sfit_decision_count(data, e);
  if (s->item > count) {
    return SFIT_FAIL(error, SFIT_INVALID, "--item: there is no item %zu; choose from 1 to %zu",
                     s->item, count);
  }
  json_t *decisions = NULL;
  SFIT_TRY(sfit_explain_item(model, data, e, s->item - 1, &(sfit_words){append_word, s}, &decisions,
                             error));
  s->explanation = json_object();
  sfit_json_put(&s->explanation, "line", json_integer((json_int_t)data->records[e].line));
  sfit_json_put(&s->explanation, "decisions", decisions);
  return SFIT_OK;
}

// ---- Finding the example ----

static sfit_status explain(session *s, const sfit_model *model, const sfit_dataset *data, size_t e,
                           sfit_error *error) {
  SFIT_TRY(s->item > 0 ? explain_item(s, model, data, e, error)
                       : sfit_explain(model, data, e, s->top, &s->explanation, error));
  sfit_json_put(&s->explanation, "example", json_integer((json_int_t)s->number));
  add_words(s);
  if (s->explanation == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  if (sfit_call_flag(s->call, "json") != NULL) {
    sfit_json_print(s->explanation, JSON_INDENT(2), &s->text);
    return sfit_output_flush(&s->text, error);
  }
  const sfit_record *record = &data->records[e];
  sfit_buffer_print(&s->text, "Example %zu, at line %zu, under %s\n", s->number, record->line,
                    sfit_value_text(model->structure, "type", ""));
  print_words(json_object_get(s->explanation, "words"), &s->text);
  if (s->item > 0) {
    print_decisions(s, &s->text);
    return sfit_output_flush(&s->text, error);
  }
  if (record->weight != 1) {
    sfit_buffer_print(&s->text, "The objective multiplies its loss and gradient by %g.\n",
                      record->weight);
  }
  print_outputs(s->explanation, &s->text);
  print_totals(s->explanation, &s->text);
  if (!has_no_label(s->explanation)) {
    print_features(s->explanation, &s->text);
  }
  return sfit_output_flush(&s->text, error);
}

// The place of the example with that number, or data->count.
static size_t find_example(const sfit_dataset *data, size_t number) {
  size_t e = 0;
  while (e < data->count && data->records[e].index + 1 != number) {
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

// Reads up to the piece with the example. That piece is empty if the file lacks it.
static sfit_status read_file(session *s, const sfit_model *model, const sfit_read_options *reading,
                             sfit_error *error) {
  s->earlier += s->piece != NULL ? s->piece->examples.total : 0;
  sfit_stream_free(s->stream);
  SFIT_TRY(sfit_stream_open(model, reading, &s->stream, error));
  do {
    SFIT_TRY(sfit_stream_read(s->stream, PIECE_ITEMS, &s->piece, error));
    s->place = find_example(&s->piece->examples, s->number - s->earlier);
  } while (s->piece->examples.count > 0 && s->place == s->piece->examples.count);
  return SFIT_OK;
}

static sfit_status check_found(const session *s, sfit_error *error) {
  const sfit_dataset *data = &s->piece->examples;
  return data->count > 0 ? SFIT_OK : refuse_number(s, s->earlier + data->total, error);
}

// The model reads the files in its own way, so the experiment only has to name them.
static sfit_status read_training_files(session *s, const sfit_model *model, bool warns,
                                       sfit_error *error) {
  const sfit_value *section = sfit_value_get(s->config, "data");
  const sfit_value *files = sfit_value_get(section, "train");
  sfit_read_options reading = sfit_call_reading(s->call, sfit_first_file(files),
                                                SFIT_READ_NEED_LABELS | SFIT_READ_KEEP_TEXT);
  reading.encoding = sfit_value_text(section, "encoding", NULL);
  reading.input = model->schema != NULL ? sfit_schema_format(model->schema) : NULL;
  reading.warning = warns ? reading.warning : NULL;
  if (reading.path == NULL) {
    return SFIT_REFUSE(error, (sfit_place){.file = s->call->operands[0]},
                       "data.train is missing; name the file with the example");
  }
  SFIT_TRY(read_file(s, model, &reading, error));
  for (size_t f = 1; f < files->count && s->piece->examples.count == 0; f++) {
    reading.path = files->items[f]->text;
    SFIT_TRY(read_file(s, model, &reading, error));
  }
  return check_found(s, error);
}

static sfit_status explain_start(session *s, sfit_error *error) {
  SFIT_TRY(
      sfit_start_create(s->config, s->call->catalog, NULL, s->call->warnings, &s->start, error));
  const sfit_dataset *data = &s->start.train;
  if (sfit_call_flag(s->call, "example") == NULL) {
    s->number = data->records[0].index + 1;
  }
  const size_t e = find_example(data, s->number);
  SFIT_TRY(e < data->count ? SFIT_OK : refuse_number(s, data->total, error));
  SFIT_TRY(read_training_files(s, s->start.model, false, error)); // for the words
  return explain(s, s->start.model, data, e, error);
}

static sfit_status explain_model(session *s, const char *path, sfit_error *error) {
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
  SFIT_TRY(read_training_files(s, s->model, true, error));
  return explain(s, s->model, &s->piece->examples, s->place, error);
}

static sfit_status explain_file(session *s, sfit_error *error) {
  if (sfit_call_flag(s->call, "model") != NULL || sfit_call_flag(s->call, "set") != NULL) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "--model and --set are for an experiment; leave them out with MODEL FILE");
  }
  const sfit_read_options reading =
      sfit_call_reading(s->call, s->call->operands[1], SFIT_READ_KEEP_TEXT);
  SFIT_TRY(sfit_model_read(s->call->operands[0], s->call->catalog, &s->model, error));
  SFIT_TRY(read_file(s, s->model, &reading, error));
  SFIT_TRY(check_found(s, error));
  return explain(s, s->model, &s->piece->examples, s->place, error);
}

static sfit_status begin(session *s, sfit_error *error) {
  SFIT_TRY(sfit_call_integer(s->call, "example", 1, SIZE_MAX, &s->number, error));
  SFIT_TRY(sfit_call_integer(s->call, "item", 1, SIZE_MAX, &s->item, error));
  SFIT_TRY(sfit_call_integer(s->call, "top", 1, MAX_TOP, &s->top, error));
  if (s->call->operand_count == 2) {
    return explain_file(s, error);
  }
  if (sfit_call_flag(s->call, "input") != NULL || sfit_call_flag(s->call, "encoding") != NULL) {
    return SFIT_FAIL(
        error, SFIT_INVALID,
        "--input and --encoding are for MODEL FILE; leave them out with an experiment");
  }
  SFIT_TRY(sfit_call_config(s->call, s->call->operands[0], &s->config, error));
  const char *model = sfit_call_flag(s->call, "model");
  return model != NULL ? explain_model(s, model, error) : explain_start(s, error);
}

static sfit_status run(const sfit_call *call, sfit_error *error) {
  session s = {.call = call, .number = 1, .top = DEFAULT_TOP};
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
    {"example", "N", "of FILE or the training file, from 1 (the first)"},
    {"item", "N", "show the attributes that decided this item's label, from 1"},
    {"model", "FILE", "explain this fitted model (the experiment at its `init` weights)"},
    {"top", "K", "how many outputs or, with --item, attributes to list (16)"},
    SFIT_WORDS_FLAG,
    {"encoding", "NAME", "of FILE, as iconv names it (UTF-8)"},
    {"set", "KEY=VALUE", "change a setting of the experiment; repeatable"},
    {"json", NULL, "print one JSON object, with every feature"},
    {0},
};

const sfit_command sfit_command_explain = {
    .name = "explain",
    .operands = "EXPERIMENT.yaml | MODEL FILE",
    .min_operands = 1,
    .max_operands = 2,
    .summary =
        "show one example's scores, probabilities, loss and gradient, or why an item got its label",
    .example = "sfit explain configs/worked/two-labels/experiment.yaml",
    .flags = flags,
    .run = run,
};
