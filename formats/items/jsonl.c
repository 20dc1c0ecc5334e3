// SPDX-License-Identifier: GPL-3.0-or-later
// JSON lines: a sequence is an object, whose lists of one length are its columns.
#include "core/base/json.h"
#include "core/base/number.h"
#include "formats/guess/sample.h"
#include "formats/items/item_columns.h"
#include "formats/items/jsonl_line.h"

typedef struct column {
  const json_t *list; // in the present line; null if it is absent or not read
  sfit_buffer room;
} column;

typedef struct jsonl {
  sfit_item_reader items;
  column *columns; // [schema width]
  bool warned;
} jsonl;

static sfit_status keep_profile(const sfit_schema_draft *draft, sfit_profile *profile,
                                sfit_error *error) {
  const char *label = sfit_value_text(draft->data, "label", NULL);
  if (label == NULL) {
    return SFIT_REFUSE(error, draft->data->place,
                       "set data.label to the list of labels, such as '%.80s'",
                       profile->columns[profile->width - 1].name);
  }
  for (size_t c = 0; c < profile->width; c++) {
    if (strcmp(profile->columns[c].name, label) == 0 && sfit_profile_is_numeric(profile, c) &&
        !sfit_profile_is_real(profile, c)) {
      SFIT_TRY(sfit_entry_default(draft->kept.found, "whole_labels", "true", error));
    }
  }
  return sfit_item_columns_keep(draft, profile, true, error);
}

static sfit_status make_schema(const sfit_schema_draft *draft, sfit_error *error) {
  sfit_sample sample;
  sfit_profile profile;
  SFIT_TRY(sfit_sample_read(draft, &sample, error));
  sfit_status status =
      sfit_profile_jsonl(&sample, sfit_value_text(draft->data, "label", NULL), &profile, error);
  sfit_sample_free(&sample);
  SFIT_TRY(status);
  status = keep_profile(draft, &profile, error);
  sfit_profile_free(&profile);
  return status;
}

static sfit_status start(sfit_reader *reader, sfit_error *error) {
  jsonl *self = reader->state;
  SFIT_TRY(sfit_item_reader_start(&self->items, reader, error));
  if (self->items.names == NULL) {
    return SFIT_FAIL(error, SFIT_INVALID, "the model's columns are damaged; fit it again");
  }
  self->columns = sfit_allocate(reader->schema->width, sizeof *self->columns);
  return self->columns != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

static const char *name_of(const jsonl *self, size_t c) {
  return self->items.names->items[c]->text;
}

// Finds the lists that are read, and their one length.
static sfit_status find_lists(const sfit_reader *reader, const json_t *record, size_t *length,
                              sfit_error *error) {
  const jsonl *self = reader->state;
  const sfit_schema *schema = reader->schema;
  const sfit_place place = sfit_reader_place(reader, NULL);
  size_t first = SFIT_NONE;
  for (size_t c = 0; c < schema->width; c++) {
    const json_t *list = json_object_get(record, name_of(self, c));
    const bool absent = list == NULL || json_is_null(list);
    const bool read =
        c == schema->label_column
            ? !(absent && reader->reading.gold_optional)
            : c == self->items.words || sfit_item_reader_needs(&self->items, schema, c);
    self->columns[c].list = read ? list : NULL;
    if (!read) {
      continue;
    }
    if (!sfit_jsonl_is_column(list)) {
      return SFIT_REFUSE(error, place, "'%.80s' is %s; give it a list of strings or numbers",
                         name_of(self, c), absent ? "missing" : "no plain list");
    }
    if (first != SFIT_NONE && json_array_size(list) != *length) {
      return SFIT_REFUSE(error, place,
                         "'%.80s' has %zu entries, but '%.80s' has %zu; give each token one",
                         name_of(self, c), json_array_size(list), name_of(self, first), *length);
    }
    first = c;
    *length = json_array_size(list);
  }
  return SFIT_OK;
}

static sfit_status read_record(sfit_reader *reader, const json_t *record, sfit_error *error) {
  jsonl *self = reader->state;
  sfit_span *cells = self->items.cells;
  size_t length = 0;
  SFIT_TRY(find_lists(reader, record, &length, error));
  const bool labelled = self->columns[reader->schema->label_column].list != NULL;
  for (size_t i = 0; i < length; i++) {
    for (size_t c = 0; c < reader->schema->width; c++) {
      cells[c] = sfit_jsonl_cell(json_array_get(self->columns[c].list, i), &self->columns[c].room);
      SFIT_TRY(sfit_buffer_status(&self->columns[c].room, error));
    }
    SFIT_TRY(sfit_item_reader_add(&self->items, reader, labelled, cells[self->items.words], error));
  }
  if (length == 0 && !self->warned && !reader->reading.gold_optional) {
    sfit_warn(reader->reading.warnings, sfit_reader_place(reader, NULL),
              "this line has no tokens; such lines are no examples");
    self->warned = true;
  }
  sfit_reader_keep(reader, sfit_span_trim(reader->saved), SFIT_PIECE_TEXT);
  return SFIT_OK;
}

static sfit_status next(sfit_reader *reader, sfit_error *error) {
  jsonl *self = reader->state;
  while (reader->record.items == 0 && !reader->ended) {
    SFIT_TRY(sfit_reader_line(reader, error));
    if (sfit_span_trim(reader->line).length > 0) {
      json_t *record = NULL;
      SFIT_TRY(sfit_jsonl_parse(sfit_span_trim_cell(reader->saved), sfit_reader_place(reader, NULL),
                                &record, error));
      const sfit_status status = read_record(reader, record, error);
      json_decref(record);
      SFIT_TRY(status);
    }
  }
  sfit_expander_finish(&self->items.expander, reader);
  return sfit_reader_end_example(reader, error);
}

static void stop(sfit_reader *reader) {
  jsonl *self = reader->state;
  for (size_t c = 0; self->columns != NULL && c < reader->schema->width; c++) {
    sfit_buffer_free(&self->columns[c].room);
  }
  free(self->columns);
  sfit_item_reader_free(&self->items);
}

static int append_json(const char *bytes, size_t length, void *text) {
  sfit_buffer_add(text, bytes, length);
  return 0;
}

// Takes the value over.
static void write_json(json_t *value, size_t flags, sfit_buffer *text) {
  text->failed |= json_dump_callback(value, append_json, text, flags | JSON_COMPACT) != 0;
  json_decref(value);
}

// The line up to its closing brace: as it came, unless it holds an earlier prediction.
static void write_fields(sfit_span line, sfit_buffer *text) {
  line = sfit_span_trim_cell(line);
  const bool suspect = memmem(line.text, line.length, "\"predicted\"", 11) != NULL;
  json_t *record = suspect ? json_loadb(line.text, line.length, 0, NULL) : NULL;
  text->failed |= suspect && record == NULL;
  if (json_object_del(record, "predicted") == 0) {
    json_object_del(record, "probability");
    write_json(record, 0, text);
  } else {
    json_decref(record);
    sfit_span_append(text, line);
  }
  text->length -= !text->failed;
}

// Labels that were whole numbers in the training file go back as numbers.
static json_t *label_json(const sfit_reader *reader, const sfit_added_cells *added, size_t item) {
  if (added->values[item] < 0) {
    return json_null();
  }
  const char *label = sfit_dataset_label(added->data, (size_t)added->values[item]);
  const bool negative = label[0] == '-';
  size_t size = 0;
  if (sfit_value_flag(reader->schema->kept.found, "whole_labels", false) &&
      sfit_span_index(sfit_span_of(label + negative), &size)) {
    return json_integer(negative ? -(json_int_t)size : (json_int_t)size);
  }
  return json_string(label);
}

static json_t *output_json(const sfit_reader *reader, const sfit_added_cells *added) {
  if (reader->schema->task->roles != SFIT_GOLD_LABEL) {
    return reader->schema->task->output_json(added->output);
  }
  json_t *labels = json_array();
  for (size_t i = 0; i < added->count; i++) {
    sfit_json_append(&labels, label_json(reader, added, i));
  }
  return labels;
}

static void write_example(const sfit_reader *reader, sfit_span line, const sfit_added_cells *added,
                          sfit_buffer *text) {
  write_fields(line, text);
  sfit_buffer_add_text(text, ",\"predicted\":");
  write_json(output_json(reader, added), 0, text);
  const size_t count = added->probabilities != NULL ? added->count * reader->cell_count : 0;
  for (size_t i = 0; i < count; i++) {
    sfit_field room;
    sfit_buffer_add_text(text, i == 0 ? ",\"probability\":[" : ",");
    sfit_span_append(text, sfit_added_probability(added, i, &room));
  }
  sfit_buffer_add_text(text, count > 0 ? "]}" : "}");
}

static sfit_span word(const sfit_reader *reader, sfit_span kept) {
  (void)reader;
  return kept;
}

const sfit_file_format sfit_format_jsonl = {
    .info = {.name = "jsonl",
             .help = "a sequence a line, as a JSON object with a list of tokens and one of labels"},
    .extensions = "jsonl ndjson",
    .extension = "jsonl",
    .keys = "label templates preset tokens columns",
    .make_schema = make_schema,
    .load = sfit_item_columns_load,
    .describe = sfit_tokens_describe,
    .state_bytes = sizeof(jsonl),
    .start = start,
    .next = next,
    .stop = stop,
    .write_example = write_example,
    .word = word,
};
