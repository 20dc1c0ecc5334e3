// SPDX-License-Identifier: GPL-3.0-or-later
// CRFsuite's format: an item a line, with its label and then ready attributes, split at tabs.
#include "core/base/number.h"
#include "formats/reading.h"

typedef struct attribute {
  sfit_span name;
  uint32_t hash;
  double value;
} attribute;

typedef struct crfsuite {
  sfit_buffer names; // the line's, unescaped
  attribute *attributes;
  size_t capacity;
  bool verbatim; // spaces around an attribute belong to its name, as for CRFsuite itself
} crfsuite;

static const char weight_mark[] = "@weight";

// Unescapes the field into `room`, which it advances, up to the first plain colon if `value` is not
// null. That is then what follows the colon, or has null text.
static sfit_span unescape(sfit_span field, char **room, sfit_span *value) {
  char *const start = *room;
  size_t length = 0;
  for (size_t i = 0; i < field.length; i++) {
    if (field.text[i] == ':' && value != NULL) {
      *value = sfit_span_trim_cell(sfit_span_from(field, i + 1));
      break;
    }
    i += field.text[i] == '\\' && i + 1 < field.length &&
         (field.text[i + 1] == ':' || field.text[i + 1] == '\\');
    start[length++] = field.text[i];
  }
  *room += length;
  return (sfit_span){start, length};
}

static sfit_status read_number(const sfit_reader *reader, sfit_span field, sfit_span text,
                               double *number, sfit_error *error) {
  if (sfit_number_parse(text.text, text.length, number)) {
    return SFIT_OK;
  }
  const char *escape = "write a colon inside a name as \\:";
  return SFIT_REFUSE(error, sfit_reader_place(reader, text.text),
                     "in '%.*s', the value '%.*s' is not a finite number; %s", SFIT_SHOWN(field),
                     SFIT_SHOWN(text), text.length > 0 ? sfit_number_cure(text, escape) : escape);
}

// All names are hashed before the first is looked up, so that their waits for memory overlap.
static sfit_status read_attributes(sfit_reader *reader, sfit_span rest, char *room,
                                   sfit_error *error) {
  crfsuite *self = reader->state;
  size_t count = 0;
  while (rest.text != NULL) {
    const sfit_span whole = sfit_span_field(&rest, '\t');
    const sfit_span field = self->verbatim ? whole : sfit_span_trim(whole);
    if (field.length == 0) {
      continue;
    }
    if (!SFIT_RESERVE(self->attributes, self->capacity, count + 1)) {
      return SFIT_OUT_OF_MEMORY(error);
    }
    attribute *found = &self->attributes[count++];
    sfit_span value = {0};
    found->name = unescape(field, &room, &value);
    found->hash = sfit_reader_hash_name(reader, SFIT_SOURCE_ITEM, found->name);
    found->value = 1;
    if (value.length > 0) {
      SFIT_TRY(read_number(reader, field, value, &found->value, error));
    }
  }
  sfit_reader_put(reader, reader->bias, 1);
  for (size_t i = 0; i < count; i++) {
    const attribute *found = &self->attributes[i];
    const sfit_attribute_kind kind =
        found->value == 1 ? SFIT_ATTRIBUTE_INDICATOR : SFIT_ATTRIBUTE_NUMBER;
    sfit_reader_put(reader,
                    sfit_reader_hashed(reader, SFIT_SOURCE_ITEM, found->name, found->hash, kind),
                    found->value);
  }
  sfit_reader_end_row(reader, &reader->data->rows[SFIT_SOURCE_ITEM]);
  return SFIT_OK;
}

// `@weight:2`, on a line of its own or in front of an item's label. `rest` gets that item, or
// nothing.
static sfit_status read_weight(sfit_reader *reader, sfit_span *rest, sfit_error *error) {
  *rest = sfit_span_trim(*rest);
  const sfit_span field = sfit_span_trim(sfit_span_field(rest, '\t'));
  const sfit_span text = sfit_span_trim(sfit_span_from(field, sizeof weight_mark));
  double weight = 1;
  SFIT_TRY(read_number(reader, field, text, &weight, error));
  sfit_reader_keep(reader, field, SFIT_PIECE_TEXT);
  return sfit_reader_facts(reader, weight, (sfit_span){0}, (sfit_span){0}, true, &reader->record,
                           error);
}

// A bare @ is a tag of tweets, and a model may have been given any label.
static bool is_declaration(const sfit_reader *reader, sfit_span field) {
  return field.length > 1 && field.text[0] == '@' && !sfit_reader_is_unknown(reader, field) &&
         sfit_names_find(&reader->data->vocabulary->labels, field.text, field.length) == SFIT_NO_ID;
}

// A file to predict may leave out the label's field. An attribute that is not known either can pass
// for a label, since it would be ignored anyway.
static bool is_attribute(const sfit_reader *reader, sfit_span field, char *room) {
  const sfit_vocabulary *vocabulary = reader->data->vocabulary;
  const sfit_span label = unescape(field, &(char *){room}, NULL);
  if (!reader->reading.gold_optional || sfit_reader_is_unknown(reader, label) ||
      sfit_names_find(&vocabulary->labels, label.text, label.length) != SFIT_NO_ID) {
    return false;
  }
  sfit_span value;
  const sfit_span name = unescape(field, &room, &value);
  return sfit_names_find(&vocabulary->attributes[SFIT_SOURCE_ITEM].names, name.text, name.length) !=
         SFIT_NO_ID;
}

static sfit_status read_line(sfit_reader *reader, sfit_error *error) {
  crfsuite *self = reader->state;
  sfit_span line = reader->line;
  sfit_span saved = reader->saved;
  sfit_span rest = sfit_span_trim(line);
  if (sfit_span_is_keyword(sfit_span_field(&rest, ':'), weight_mark) && rest.text != NULL) {
    SFIT_TRY(read_weight(reader, &line, error));
    if (line.text == NULL) {
      return SFIT_OK;
    }
    saved = sfit_span_trim(saved);
    sfit_span_field(&saved, '\t');
  }
  rest = line;
  const sfit_span label = sfit_span_trim(sfit_span_field(&rest, '\t'));
  sfit_buffer_clear(&self->names);
  char *room = sfit_buffer_extend(&self->names, reader->line.length);
  if (room == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  int32_t gold = SFIT_UNKNOWN;
  if (is_attribute(reader, label, room)) {
    rest = line;
  } else if (is_declaration(reader, label)) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                       "'%.*s' is no known declaration; the only one is written @weight:2.5",
                       SFIT_SHOWN(label));
  } else if (rest.text == NULL && sfit_span_has(label, ' ')) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                       "this line has spaces but no tab; crfsuite splits its fields at tabs only");
  } else {
    SFIT_TRY(sfit_reader_label(reader, unescape(label, &room, NULL), &gold, error));
  }
  SFIT_TRY(read_attributes(reader, rest, room, error));
  sfit_reader_add_item(reader, saved, &gold);
  return SFIT_OK;
}

static sfit_status start(sfit_reader *reader, sfit_error *error) {
  (void)error;
  crfsuite *self = reader->state;
  self->verbatim = sfit_value_flag(reader->schema->kept.found, "verbatim", false);
  return SFIT_OK;
}

static sfit_status next(sfit_reader *reader, sfit_error *error) {
  for (;;) {
    SFIT_TRY(sfit_reader_line(reader, error));
    if (sfit_span_trim(reader->line).length > 0) {
      SFIT_TRY(read_line(reader, error));
    } else if (reader->record.items > 0 || reader->ended) {
      return sfit_reader_end_sequence(reader, error);
    }
  }
}

static void stop(sfit_reader *reader) {
  crfsuite *self = reader->state;
  sfit_buffer_free(&self->names);
  free(self->attributes);
}

// In front, where it stands beside the gold label.
static void write_item(const sfit_reader *reader, sfit_span line, const sfit_added_cells *added,
                       sfit_buffer *text) {
  (void)reader;
  sfit_added_append(added, '\t', text);
  sfit_buffer_add(text, "\t", 1);
  sfit_span_append(text, line);
}

static void describe(const sfit_schema *schema, sfit_buffer *text) {
  (void)schema;
  sfit_buffer_add_text(text, "the file's own attributes");
}

const sfit_file_format sfit_format_crfsuite = {
    .info = {.name = "crfsuite",
             .help = "an item a line: its label, then name:value attributes, split at tabs"},
    .extensions = "crfsuite",
    .extension = "txt",
    .keys = "",
    .describe = describe,
    .state_bytes = sizeof(crfsuite),
    .start = start,
    .next = next,
    .stop = stop,
    .write = write_item,
};
