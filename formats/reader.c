// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/number.h"
#include "formats/reading.h"

#include <stdio.h>

static unsigned schema_sources(const sfit_schema *schema) {
  return 1U << sfit_task_source(schema->task) | schema->templates.sources;
}

sfit_status sfit_reader_open(const sfit_reading *reading, sfit_reader **reader, sfit_error *error) {
  const sfit_schema *schema = reading->schema;
  sfit_reader *self = *reader = sfit_allocate(1, sizeof *self);
  if (self == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  self->reading = *reading;
  self->schema = schema;
  self->source = sfit_task_source(schema->task);
  self->state = sfit_allocate(1, schema->format->state_bytes);
  self->loads = sfit_allocate(sfit_team_size(reading->team), sizeof *self->loads);
  self->label_ids = sfit_allocate(schema->labels.count, sizeof *self->label_ids);
  const sfit_status status =
      self->state != NULL && self->loads != NULL && self->label_ids != NULL
          ? sfit_lines_open(reading->path, schema->encoding, &self->lines, error)
          : SFIT_OUT_OF_MEMORY(error);
  if (status != SFIT_OK) {
    sfit_reader_close(self);
    *reader = NULL;
  } else if (reading->growing != NULL) {
    reading->growing->task = schema->task;
    reading->growing->sources = schema_sources(schema);
  }
  return status;
}

void sfit_reader_close(sfit_reader *reader) {
  if (reader == NULL) {
    return;
  }
  if (reader->state != NULL) {
    reader->schema->format->stop(reader);
  }
  sfit_lines_close(reader->lines);
  sfit_buffer_free(&reader->text);
  for (size_t n = 0; n < SFIT_NAMINGS; n++) {
    sfit_spellings_free(&reader->spellings[n]);
  }
  free(reader->state);
  free(reader->loads);
  free(reader->label_ids);
  free(reader->gold);
  free(reader->ids);
  free(reader->values);
  free(reader->pieces);
  free(reader);
}

static sfit_status refuse_vocabulary(sfit_error *error) {
  return SFIT_FAIL(error, SFIT_INVALID,
                   "the model's names do not fit its data settings; fit it again");
}

static sfit_status start_label_set(sfit_reader *reader, sfit_error *error) {
  const sfit_names *names = &reader->schema->labels;
  const sfit_names *variables = &reader->data->vocabulary->labels;
  for (size_t j = 0; j < names->count; j++) {
    const sfit_span name = {sfit_names_text(names, j), sfit_names_length(names, j)};
    reader->label_ids[j] = sfit_reader_name_label(reader, name);
  }
  if (reader->failed || !SFIT_RESERVE(reader->gold, reader->gold_capacity, names->count)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  const bool same = variables->count == names->count && reader->data->new_labels.count == 0;
  return same ? SFIT_OK : refuse_vocabulary(error);
}

static sfit_status start(sfit_reader *reader, sfit_error *error) {
  const sfit_schema *schema = reader->schema;
  const sfit_vocabulary *vocabulary = reader->data->vocabulary;
  if (vocabulary->task != schema->task || (vocabulary->sources & ~schema_sources(schema)) != 0) {
    return refuse_vocabulary(error);
  }
  if (schema->task == SFIT_TASK_LABEL_SET) {
    SFIT_TRY(start_label_set(reader, error));
  }
  reader->bias = SFIT_NO_ID;
  if (schema->bias && schema->task != SFIT_TASK_CHOICE) {
    reader->bias = sfit_reader_attribute(reader, sfit_span_of(SFIT_BIAS_NAME), SFIT_ATTRIBUTE_BIAS);
  }
  SFIT_TRY(sfit_reader_end_example(reader, error)); // opens the first
  return schema->format->start != NULL ? schema->format->start(reader, error) : SFIT_OK;
}

sfit_status sfit_reader_read(sfit_reader *reader, size_t items, sfit_dataset *data,
                             sfit_error *error) {
  const char *name = sfit_lines_name(reader->lines);
  reader->data = data;
  reader->piece_count = 0;
  sfit_buffer_clear(&reader->text);
  sfit_dataset_clear(data);
  if (reader->reading.growing != NULL) {
    data->vocabulary = reader->reading.growing;
  }
  if (data->path == NULL && (data->path = strdup(name)) == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  if (!reader->started) {
    SFIT_TRY(start(reader, error));
    reader->started = true;
  }
  while (!reader->ended && data->item_count < sfit_max(items, 1)) {
    SFIT_TRY(reader->schema->format->next(reader, error));
  }
  data->total = reader->total;
  if (reader->failed) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  return reader->total > 0 ? SFIT_OK : sfit_refuse_empty(name, error);
}

uint64_t sfit_reader_hash(const sfit_reader *reader) {
  return sfit_lines_hash(reader->lines);
}

// ---- Writing back ----

sfit_span sfit_prediction_value(const sfit_prediction *prediction, size_t index, sfit_field *room) {
  const int32_t value = prediction->values[index];
  if (value < 0) {
    return sfit_span_of("?");
  }
  if (prediction->data->vocabulary->task == SFIT_TASK_SEQUENCE) {
    return sfit_span_of(sfit_dataset_label(prediction->data, (size_t)value));
  }
  snprintf(room->text, sizeof room->text, "%d", value);
  return sfit_span_of(room->text);
}

sfit_span sfit_prediction_probability(const sfit_prediction *prediction, size_t index,
                                      sfit_field *room) {
  sfit_format(room->text, sizeof room->text, "%.6g", prediction->probabilities[index]);
  return sfit_span_of(room->text);
}

void sfit_prediction_append(const sfit_prediction *prediction, char separator, sfit_buffer *text) {
  sfit_field room;
  sfit_span_append(text, sfit_prediction_value(prediction, 0, &room));
  if (prediction->probabilities != NULL) {
    sfit_buffer_add(text, &separator, 1);
    sfit_span_append(text, sfit_prediction_probability(prediction, 0, &room));
  }
}

static sfit_span piece_text(const sfit_reader *reader, size_t index) {
  const size_t start = index > 0 ? reader->pieces[index - 1].end : 0;
  return (sfit_span){reader->text.bytes + start, reader->pieces[index].end - start};
}

// `all` holds the values of every example.
static void write_item(const sfit_reader *reader, size_t index, sfit_prediction all,
                       sfit_buffer *text) {
  static const double never = 0;
  const sfit_piece *piece = &reader->pieces[index];
  const sfit_record *record = &all.data->records[piece->example];
  const bool choice = reader->schema->task == SFIT_TASK_CHOICE;
  const bool available = piece->item != SFIT_NONE;
  const int32_t chosen = available && all.values[record->first_gold] == (int32_t)piece->item;
  sfit_prediction own = all;
  own.values = choice ? &chosen : all.values + record->first_gold + piece->item;
  if (all.probabilities != NULL) {
    const size_t first = choice ? record->first_item : record->first_gold;
    own.probabilities = available ? all.probabilities + first + piece->item : &never;
  }
  reader->schema->format->write(reader, piece_text(reader, index), &own, text);
}

void sfit_reader_write(sfit_reader *reader, const sfit_dataset *data, const bool *member,
                       const int32_t *outputs, const double *probabilities, sfit_buffer *text) {
  const bool label_set = reader->schema->task == SFIT_TASK_LABEL_SET;
  const sfit_prediction all = {data, label_set ? data->vocabulary->labels.count : 1, outputs,
                               probabilities};
  for (size_t p = 0; p < reader->piece_count; p++) {
    const sfit_piece *piece = &reader->pieces[p];
    if (member != NULL && piece->example < data->count && !member[piece->example]) {
      continue;
    }
    if (piece->kind == SFIT_PIECE_ITEM) {
      write_item(reader, p, all, text);
    } else if (piece->kind == SFIT_PIECE_HEADER) {
      reader->schema->format->write_header(reader, piece_text(reader, p), &all, text);
    } else {
      sfit_span_append(text, piece_text(reader, p));
    }
    sfit_buffer_add(text, "\n", 1);
  }
}

void sfit_reader_item_text(const sfit_reader *reader, size_t example, size_t item,
                           sfit_buffer *text) {
  if (reader->schema->format->word == NULL) {
    return;
  }
  // Formats with words keep their pieces in order, and an item is the last piece with its number.
  size_t after = 0;
  for (size_t end = reader->piece_count; after < end;) {
    const size_t middle = after + (end - after) / 2;
    const sfit_piece *piece = &reader->pieces[middle];
    if (piece->example < example || (piece->example == example && piece->item <= item)) {
      after = middle + 1;
    } else {
      end = middle;
    }
  }
  if (after > 0 && reader->pieces[after - 1].kind == SFIT_PIECE_ITEM) {
    sfit_span_append(text, reader->schema->format->word(reader, piece_text(reader, after - 1)));
  }
}
