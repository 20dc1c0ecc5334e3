// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/number.h"
#include "core/data/scoring.h"
#include "formats/reading.h"

#include <stdio.h>

static unsigned schema_sources(const sfit_schema *schema) {
  return 1U << schema->task->source | schema->templates.sources;
}

sfit_status sfit_reader_open(const sfit_reading *reading, sfit_reader **reader, sfit_error *error) {
  const sfit_schema *schema = reading->schema;
  *reader = NULL;
  SFIT_TRY(sfit_resources_load(schema->resources, reading->warnings, error));
  sfit_reader *self = *reader = sfit_allocate(1, sizeof *self);
  if (self == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  self->reading = *reading;
  self->schema = schema;
  for (size_t n = 0; n < SFIT_NAMINGS; n++) {
    self->spellings[n] = sfit_spellings_for(schema->kept.data, schema->format->tabular);
  }
  self->source = schema->task->source;
  self->state = sfit_allocate(1, schema->format->state_bytes);
  self->loads = sfit_allocate(sfit_team_size(reading->team), sizeof *self->loads);
  self->cell_count = sfit_task_cells(schema->task, schema->labels.count);
  self->item_cells = sfit_allocate(self->cell_count, sizeof *self->item_cells);
  const sfit_text_source source = {
      .path = reading->files != NULL ? sfit_first_file(reading->files) : reading->path,
      .files = reading->files,
      .memory = reading->memory,
      .encoding = reading->encoding != NULL ? reading->encoding : schema->encoding,
      .encoding_setting = reading->encoding != NULL ? "--encoding" : NULL,
      .joins_only = !sfit_value_flag(schema->kept.found, "nfc", false),
      .verbatim = sfit_value_flag(schema->kept.found, "verbatim", false)};
  const sfit_status status = self->state != NULL && self->loads != NULL && self->item_cells != NULL
                                 ? sfit_lines_open_source(&source, &self->lines, error)
                                 : SFIT_OUT_OF_MEMORY(error);
  if (status != SFIT_OK) {
    sfit_reader_close(self);
    *reader = NULL;
  } else if (reading->growing != NULL) {
    reading->growing->task = schema->task;
    reading->growing->sources = schema_sources(schema);
    sfit_templates_warn(&schema->templates, reading->warnings);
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
  sfit_queue_free(&reader->queue);
  sfit_lines_close(reader->lines);
  sfit_buffer_free(&reader->text);
  for (size_t n = 0; n < SFIT_NAMINGS; n++) {
    sfit_spellings_free(&reader->spellings[n]);
  }
  sfit_blank_columns_free(&reader->blank);
  free(reader->state);
  free(reader->label_places);
  free(reader->loads);
  free(reader->item_cells);
  free(reader->cells);
  free(reader->item_lines);
  free(reader->output);
  free(reader->ids);
  free(reader->values);
  free(reader->pieces);
  free(reader);
}

static sfit_status refuse_vocabulary(sfit_error *error) {
  return SFIT_FAIL(error, SFIT_INVALID,
                   "the model's names do not fit its data settings; fit it again");
}

// Listed labels, and those that are variables, are all known at the start and in their order.
static sfit_status name_labels(sfit_reader *reader, sfit_error *error) {
  const sfit_names *names = &reader->schema->labels;
  bool same = true;
  for (size_t j = 0; j < names->count; j++) {
    const sfit_span name = {sfit_names_text(names, j), sfit_names_length(names, j)};
    same &= sfit_reader_name_label(reader, name) == j;
  }
  if (reader->failed) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  return same && reader->data->vocabulary->labels.count == names->count ? SFIT_OK
                                                                        : refuse_vocabulary(error);
}

static sfit_status start(sfit_reader *reader, sfit_error *error) {
  const sfit_schema *schema = reader->schema;
  const sfit_vocabulary *vocabulary = reader->data->vocabulary;
  if (vocabulary->task != schema->task || (vocabulary->sources & ~schema_sources(schema)) != 0) {
    return refuse_vocabulary(error);
  }
  if (reader->reading.changes != NULL && schema->format->sheet == NULL) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "only a table's columns can be changed; this model reads %s",
                     schema->format->info.name);
  }
  if (schema->task->labels == SFIT_LABELS_VARIABLES || schema->labels_listed) {
    SFIT_TRY(name_labels(reader, error));
  }
  reader->bias = SFIT_NO_ID;
  if (schema->bias && reader->source != SFIT_SOURCE_CANDIDATE) {
    reader->bias = sfit_reader_attribute(reader, sfit_span_of(SFIT_BIAS_NAME), SFIT_ATTRIBUTE_BIAS);
  }
  SFIT_TRY(sfit_reader_end_example(reader, error)); // opens the first
  return schema->format->start != NULL ? schema->format->start(reader, error) : SFIT_OK;
}

// Once, at the file's end. The labels in a file to predict are not scored.
static void check_labels(sfit_reader *reader) {
  const sfit_scoring *scoring = reader->schema->task->scoring;
  reader->grouped |= reader->data->item_count > reader->data->count;
  if (reader->ended && reader->grouped && !reader->reading.gold_optional && scoring != NULL &&
      scoring->check_labels != NULL) {
    scoring->check_labels(reader->data, reader->label_places, reader->label_place_count,
                          reader->reading.warnings);
    reader->label_place_count = 0;
  }
}

static sfit_status read_examples(sfit_reader *reader, size_t items, sfit_error *error) {
  const sfit_dataset *data = reader->data;
  for (bool ready = true; ready && !reader->ended && data->item_count < sfit_max(items, 1);) {
    SFIT_TRY(reader->schema->format->next(reader, error));
    if (items != SIZE_MAX && data->count > 0) {
      SFIT_TRY(sfit_lines_ready(reader->lines, reader->held, &ready, error));
    }
  }
  return SFIT_OK;
}

sfit_status sfit_reader_read(sfit_reader *reader, size_t items, sfit_dataset *data,
                             sfit_error *error) {
  const char *name = sfit_lines_whole_name(reader->lines);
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
  const sfit_status status = read_examples(reader, items, error);
  reader->failed |= status != SFIT_OK && reader->queue.tracks != NULL; // so the queue is dropped
  sfit_queue_flush(&reader->queue, reader);
  SFIT_TRY(status);
  data->total = reader->total;
  if (reader->failed) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  check_labels(reader);
  SFIT_TRY(sfit_shifted_labels_check(reader, error));
  SFIT_TRY(sfit_blank_columns_check(&reader->blank, &reader->schema->templates, data->vocabulary,
                                    name, error));
  return reader->total > 0 ? SFIT_OK : sfit_refuse_empty(name, error);
}

uint64_t sfit_reader_hash(const sfit_reader *reader) {
  return sfit_lines_hash(reader->lines);
}

sfit_counts sfit_reader_counts(const sfit_reader *reader) {
  return reader->counts != NULL ? *reader->counts : (sfit_counts){0};
}

// ---- Writing back ----

sfit_span sfit_added_value(const sfit_added_cells *added, size_t index, sfit_field *room) {
  const int32_t value = added->values[index];
  if (value < 0) {
    return sfit_span_of("?");
  }
  if ((added->data->vocabulary->task->roles & SFIT_GOLD_LABEL) != 0 && index + 1 == added->count) {
    const sfit_names *labels = &added->data->vocabulary->labels;
    const size_t label = (size_t)value;
    return label < labels->count
               ? (sfit_span){sfit_names_text(labels, label), sfit_names_length(labels, label)}
               : sfit_span_of(sfit_dataset_label(added->data, label));
  }
  snprintf(room->text, sizeof room->text, "%d", value);
  return sfit_span_of(room->text);
}

sfit_span sfit_added_probability(const sfit_added_cells *added, size_t index, sfit_field *room) {
  sfit_format(room->text, sizeof room->text, "%.6g", added->probabilities[index]);
  return sfit_span_of(room->text);
}

void sfit_added_append(const sfit_added_cells *added, char separator, sfit_buffer *text) {
  sfit_field room;
  sfit_span_append(text, sfit_added_value(added, 0, &room));
  if (added->probabilities != NULL) {
    sfit_buffer_add(text, &separator, 1);
    sfit_span_append(text, sfit_added_probability(added, 0, &room));
  }
}

static sfit_span piece_text(const sfit_reader *reader, size_t index) {
  const size_t start = index > 0 ? reader->pieces[index - 1].end : 0;
  return (sfit_span){reader->text.bytes + start, reader->pieces[index].end - start};
}

// A candidate that is not available is never chosen.
static void write_item(sfit_reader *reader, size_t index, const sfit_dataset *data,
                       const int32_t *outputs, const double *probabilities, sfit_buffer *text) {
  const sfit_task_type *task = reader->schema->task;
  const sfit_piece *piece = &reader->pieces[index];
  const sfit_record *record = &data->records[piece->example];
  const sfit_output output = {data, piece->example, outputs + record->first_gold};
  const size_t count = reader->cell_count;
  const double never = 0;
  sfit_added_cells added = {data, count, reader->item_cells, probabilities != NULL ? &never : NULL,
                            output};
  if (piece->item == SFIT_NONE) {
    reader->item_cells[0] = 0;
  } else if (task->write_cells != NULL) {
    task->write_cells(output, piece->item, reader->item_cells);
  } else {
    added.values = output.values + piece->item * count;
  }
  if (probabilities != NULL && piece->item != SFIT_NONE) {
    added.probabilities = probabilities + (record->first_item + piece->item) * count;
  }
  reader->schema->format->write(reader, piece_text(reader, index), &added, text);
}

static void write_example(const sfit_reader *reader, size_t index, const sfit_dataset *data,
                          const int32_t *outputs, const double *probabilities, sfit_buffer *text) {
  const sfit_record *record = &data->records[reader->pieces[index].example];
  const sfit_added_cells added = {
      .data = data,
      .count = record->items,
      .values = outputs + record->first_gold,
      .probabilities =
          probabilities != NULL ? probabilities + record->first_item * reader->cell_count : NULL,
      .output = {data, reader->pieces[index].example, outputs + record->first_gold}};
  reader->schema->format->write_example(reader, piece_text(reader, index), &added, text);
}

void sfit_reader_write(sfit_reader *reader, const sfit_dataset *data, const bool *member,
                       const int32_t *outputs, const double *probabilities, sfit_buffer *text) {
  const sfit_added_cells all = {
      .data = data, .count = reader->cell_count, .probabilities = probabilities};
  for (size_t p = 0; p < reader->piece_count; p++) {
    const sfit_piece *piece = &reader->pieces[p];
    if (member != NULL && (piece->example < data->count ? !member[piece->example]
                                                        : piece->kind == SFIT_PIECE_LEFT_OUT)) {
      continue;
    }
    const bool by_example = reader->schema->format->write_example != NULL;
    if (by_example && piece->kind == SFIT_PIECE_ITEM) {
      continue;
    }
    if (by_example && piece->item > 0) {
      write_example(reader, p, data, outputs, probabilities, text);
    } else if (piece->kind == SFIT_PIECE_ITEM) {
      write_item(reader, p, data, outputs, probabilities, text);
    } else if (piece->kind == SFIT_PIECE_LEFT_OUT) {
      reader->schema->format->write(reader, piece_text(reader, p), &all, text);
    } else if (piece->kind == SFIT_PIECE_HEADER) {
      reader->schema->format->write_header(reader, piece_text(reader, p), &all, text);
    } else {
      sfit_span_append(text, piece_text(reader, p));
    }
    sfit_buffer_add_byte(text, '\n');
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
