// SPDX-License-Identifier: GPL-3.0-or-later
// A model's input: read as its training file was, and written back with the answers.
#include "api/handles.h"

#include "core/base/json.h"
#include "core/base/memory.h"
#include "core/data/select.h"
#include "formats/items/sentences.h"
#include "model/predict/output.h"

#include <string.h>

enum { SINK_BYTES = 1 << 16 };

// `unknown` may be null.
static sfit_status copy_schema(const sfit_schema *schema, const char *unknown,
                               sfit_schema **changed, sfit_error *error) {
  sfit_value *settings = sfit_value_copy(sfit_schema_settings(schema));
  sfit_value *data = sfit_value_get(settings, "data");
  sfit_status status = data != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
  if (status == SFIT_OK && unknown != NULL) {
    status = sfit_value_put_text(data, "unknown", unknown, error);
  }
  if (status == SFIT_OK) {
    status = sfit_schema_restore_with(settings, sfit_schema_resources(schema), changed, error);
  }
  sfit_value_free(settings);
  return status;
}

sfit_status sfit_reading_for(const sfit_model *model, const sfit_read_options *how,
                             sfit_warnings *warnings, sfit_reading *reading, sfit_error *error) {
  if (how->text == NULL) {
    SFIT_NEED(how->path);
  }
  SFIT_TRY(sfit_check_threads(how->threads, error));
  if (model->schema == NULL) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "this model was fitted on examples in memory, and has no file format; build "
                     "its input with the library's sfit_data_create");
  }
  *warnings = (sfit_warnings){how->warning, how->context};
  *reading = (sfit_reading){.schema = model->schema,
                            .path = how->path != NULL ? how->path : "text",
                            .memory = {how->text, how->length},
                            .encoding = how->encoding != NULL ? how->encoding : "UTF-8",
                            .gold_optional = (how->flags & SFIT_READ_NEED_LABELS) == 0,
                            .keep_text = (how->flags & SFIT_READ_KEEP_TEXT) != 0,
                            .warns_of_counts = true,
                            .threads = how->threads < 0 ? sfit_usable_cores() : how->threads,
                            .warnings = how->warning != NULL ? warnings : NULL};
  return SFIT_OK;
}

static sfit_status open_reader(const sfit_model *model, const sfit_read_options *how,
                               sfit_stream *stream, sfit_error *error) {
  sfit_reading reading;
  SFIT_TRY(sfit_reading_for(model, how, &stream->warnings, &reading, error));
  const char *input = how->input == NULL && how->text == NULL
                          ? sfit_schema_input_of_path(model->schema, how->path)
                          : how->input;
  if (how->unknown != NULL || input != NULL) {
    SFIT_TRY(copy_schema(model->schema, how->unknown, &stream->schema, error));
    SFIT_TRY(input != NULL ? sfit_schema_set_input(stream->schema, input, error) : SFIT_OK);
    reading.schema = stream->schema;
  }
  stream->keeps_text = reading.keep_text;
  stream->data.examples.vocabulary = &model->vocabulary;
  return sfit_reader_open(&reading, &stream->reader, error);
}

sfit_status sfit_stream_open(const sfit_model *model, const sfit_read_options *options,
                             sfit_stream **stream, sfit_error *error) {
  SFIT_NEED_ROOM(stream);
  SFIT_NEED(model);
  SFIT_NEED(options);
  sfit_read_options how;
  SFIT_TRY(SFIT_COPY_STRUCT(sfit_read_options, &how, options, error));
  SFIT_TRY(sfit_check_flags(how.flags, SFIT_READ_KEEP_TEXT, error));
  sfit_stream *made = sfit_allocate(1, sizeof *made);
  const sfit_status status =
      made != NULL ? open_reader(model, &how, made, error) : SFIT_OUT_OF_MEMORY(error);
  if (status == SFIT_OK) {
    *stream = made;
  } else {
    sfit_stream_free(made);
  }
  return status;
}

sfit_status sfit_stream_read(sfit_stream *stream, size_t items, const sfit_data **data,
                             sfit_error *error) {
  SFIT_NEED_ROOM(data);
  SFIT_NEED(stream);
  if (stream->failed) {
    return SFIT_FAIL(error, SFIT_INVALID, "an earlier read of this stream failed; open another");
  }
  stream->failed = true;
  SFIT_TRY(sfit_reader_read(stream->reader, items, &stream->data.examples, error));
  SFIT_TRY(sfit_dataset_standardize(&stream->data.examples, error));
  stream->failed = false;
  stream->data.reader = stream->keeps_text ? stream->reader : NULL;
  *data = &stream->data;
  return SFIT_OK;
}

void sfit_stream_free(sfit_stream *stream) {
  if (stream != NULL) {
    sfit_reader_close(stream->reader);
    sfit_dataset_free(&stream->data.examples);
    sfit_schema_free(stream->schema);
    free(stream);
  }
}

static sfit_status read_whole(const sfit_model *model, sfit_read_options how, sfit_data **data,
                              sfit_error *error) {
  sfit_stream *stream = NULL;
  const sfit_data *read = NULL;
  how.size = sizeof how;
  SFIT_TRY(sfit_stream_open(model, &how, &stream, error));
  sfit_status status = sfit_stream_read(stream, SIZE_MAX, &read, error);
  *data = status == SFIT_OK ? sfit_allocate(1, sizeof **data) : NULL;
  if (*data != NULL) {
    (*data)->examples = stream->data.examples;
    stream->data.examples = (sfit_dataset){0};
  } else if (status == SFIT_OK) {
    status = SFIT_OUT_OF_MEMORY(error);
  }
  sfit_stream_free(stream);
  return status;
}

sfit_status sfit_data_read(const sfit_model *model, const char *path, sfit_data **data,
                           sfit_error *error) {
  SFIT_NEED_ROOM(data);
  SFIT_NEED(path);
  return read_whole(model, (sfit_read_options){.path = path}, data, error);
}

sfit_status sfit_data_parse(const sfit_model *model, const char *text, size_t length,
                            sfit_data **data, sfit_error *error) {
  SFIT_NEED_ROOM(data);
  SFIT_NEED(text);
  return read_whole(model, (sfit_read_options){.text = text, .length = length}, data, error);
}

// ---- Writing ----

static sfit_status check_answers(const sfit_stream *stream, const sfit_answers *answers,
                                 sfit_sink *sink, sfit_error *error) {
  SFIT_NEED(stream);
  SFIT_NEED(answers);
  SFIT_NEED(sink);
  const sfit_dataset *data = &stream->data.examples;
  if (stream->failed || answers->data != data || answers->total != data->total ||
      answers->count != data->count) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "these are not the answers for the examples that this stream read last");
  }
  return SFIT_OK;
}

sfit_status sfit_stream_write(sfit_stream *stream, const sfit_answers *answers, sfit_sink *sink,
                              void *context, sfit_error *error) {
  SFIT_TRY(check_answers(stream, answers, sink, error));
  if (!stream->keeps_text) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "this stream has not kept its lines; open it with SFIT_READ_KEEP_TEXT");
  }
  sfit_buffer text = {0};
  const double *probabilities =
      answers->item_probabilities != NULL ? answers->item_probabilities : answers->confidence;
  sfit_reader_write(stream->reader, answers->data, NULL, answers->outputs, probabilities, &text);
  const sfit_status status = sfit_text_drain(&text, sink, context, error);
  sfit_buffer_free(&text);
  return status;
}

// Adds nothing if the examples have no words, or the stream has not kept them.
static void add_tokens(const sfit_stream *stream, size_t example, json_t **line) {
  json_t *tokens = json_array();
  sfit_buffer word = {0};
  bool any = false;
  for (size_t i = 0; stream->keeps_text && i < stream->data.examples.records[example].items; i++) {
    sfit_buffer_clear(&word);
    sfit_reader_item_text(stream->reader, example, i, &word);
    sfit_json_append(&tokens, word.failed ? NULL : sfit_json_text(sfit_buffer_text(&word)));
    any |= word.length > 0;
  }
  if (any || tokens == NULL) {
    sfit_json_put(line, "tokens", tokens);
  } else {
    json_decref(tokens);
  }
  sfit_buffer_free(&word);
}

sfit_status sfit_stream_write_json(const sfit_stream *stream, const sfit_answers *answers,
                                   sfit_sink *sink, void *context, sfit_error *error) {
  SFIT_TRY(check_answers(stream, answers, sink, error));
  sfit_buffer text = {0};
  sfit_status status = SFIT_OK;
  for (size_t e = 0; status == SFIT_OK && e < answers->count; e++) {
    json_t *line = sfit_answer_json(answers->data, e, &answers->each[e]);
    add_tokens(stream, e, &line);
    sfit_json_print(line, JSON_COMPACT, &text);
    json_decref(line);
    if (text.length >= SINK_BYTES || e + 1 == answers->count) {
      status = sfit_text_drain(&text, sink, context, error);
    }
  }
  sfit_buffer_free(&text);
  return status;
}
