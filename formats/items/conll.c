// SPDX-License-Identifier: GPL-3.0-or-later
// An item a line, in columns split at white space, and a blank line after each sequence.
#include "core/base/number.h"
#include "formats/items/tokens.h"

enum { MOST_COLUMNS = 100000 };

typedef struct conll {
  sfit_expander expander;
  sfit_span *cells;         // [schema width]
  size_t width;             // of this file: the schema's, or one less with no labels
  size_t first_line;        // where that was seen
  size_t facts[SFIT_FACTS]; // their columns, or SFIT_NONE
  bool has_facts;
} conll;

static bool starts_document(sfit_span first_word) {
  return sfit_span_is_keyword(first_word, "-docstart-");
}

// Returns the number of words, and stores the first `room`.
static size_t split(sfit_span line, sfit_span *cells, size_t room) {
  size_t count = 0;
  for (sfit_span word = sfit_span_word(&line); word.length > 0; word = sfit_span_word(&line)) {
    if (count < room) {
      cells[count] = word;
    }
    count++;
  }
  return count;
}

static sfit_status find_width(sfit_lines *lines, size_t *width, sfit_error *error) {
  sfit_line line;
  sfit_span first = {0};
  do {
    SFIT_TRY(sfit_lines_next(lines, &line, error));
    if (line.text == NULL) {
      return sfit_refuse_empty(sfit_lines_name(lines), error);
    }
    *width = split(line.composed, &first, 1);
  } while (*width == 0 || starts_document(first));
  const sfit_place place = {sfit_lines_name(lines), line.number, 0};
  if (*width == 1) {
    return SFIT_REFUSE(error, place,
                       "this line has one column; conll needs a word and a label, with a space or "
                       "a tab between");
  }
  if (*width > MOST_COLUMNS) {
    return SFIT_REFUSE(error, place, "this line has %zu columns; the limit is %d", *width,
                       MOST_COLUMNS);
  }
  return SFIT_OK;
}

// SFIT_NONE if the key is absent.
static sfit_status find_column(const sfit_value *data, const char *key, size_t width,
                               size_t *column, sfit_error *error) {
  *column = SFIT_NONE;
  if (sfit_value_get(data, key) != NULL && !sfit_entry_index(data, key, width, column)) {
    return SFIT_REFUSE(error, sfit_value_place(data, key),
                       "data.%s is '%s'; a conll file's columns have numbers, here 0 to %zu", key,
                       sfit_value_text(data, key, ""), width - 1);
  }
  return SFIT_OK;
}

static sfit_status find_facts(const sfit_value *data, size_t width, size_t label, size_t *facts,
                              sfit_error *error) {
  for (size_t f = 0; f < SFIT_FACTS; f++) {
    SFIT_TRY(find_column(data, sfit_fact_keys[f], width, &facts[f], error));
    if (facts[f] == label) {
      return SFIT_REFUSE(error, sfit_value_place(data, sfit_fact_keys[f]),
                         "data.%s is the label's column; name another, or set data.label",
                         sfit_fact_keys[f]);
    }
  }
  return SFIT_OK;
}

// Of the columns with no role, the first holds words and the rest tags. `spare` is [width].
static sfit_status settle_columns(const sfit_settling *settling, size_t width, size_t *spare,
                                  sfit_error *error) {
  size_t label = 0;
  size_t facts[SFIT_FACTS];
  SFIT_TRY(sfit_entry_default_index(settling->kept.found, "width", width, error));
  SFIT_TRY(sfit_entry_default_index(settling->data, "label", width - 1, error));
  SFIT_TRY(find_column(settling->data, "label", width, &label, error));
  SFIT_TRY(find_facts(settling->data, width, label, facts, error));
  size_t count = 0;
  for (size_t c = 0; c < width; c++) {
    if (c != label && c != facts[SFIT_FACT_WEIGHT] && c != facts[SFIT_FACT_CLUSTER] &&
        c != facts[SFIT_FACT_FOLD]) {
      spare[count++] = c;
    }
  }
  if (count == 0) {
    return SFIT_REFUSE(error, settling->data->place,
                       "every column has a role, so none is left for the words; remove one");
  }
  const sfit_token_columns columns = {false, width, label, spare[0], spare + 1, count - 1};
  return sfit_tokens_settle(settling, &columns, error);
}

static sfit_status settle(const sfit_settling *settling, sfit_error *error) {
  sfit_lines *lines = NULL;
  size_t width = 0;
  SFIT_TRY(sfit_settling_open(settling, &lines, error));
  sfit_status status = find_width(lines, &width, error);
  sfit_lines_close(lines);
  SFIT_TRY(status);
  size_t *spare = sfit_allocate(width, sizeof *spare);
  status =
      spare != NULL ? settle_columns(settling, width, spare, error) : SFIT_OUT_OF_MEMORY(error);
  free(spare);
  return status;
}

static sfit_status load(sfit_schema *schema, sfit_error *error) {
  if (!sfit_entry_index(schema->kept.found, "width", MOST_COLUMNS + 1, &schema->width) ||
      schema->width < 2 ||
      !sfit_entry_index(schema->kept.data, "label", schema->width, &schema->label_column)) {
    return SFIT_FAIL(error, SFIT_INVALID, "the model's columns are damaged; fit it again");
  }
  return sfit_tokens_load(schema, error);
}

static sfit_status start(sfit_reader *reader, sfit_error *error) {
  conll *self = reader->state;
  const sfit_schema *schema = reader->schema;
  SFIT_TRY(find_facts(schema->kept.data, schema->width, schema->label_column, self->facts, error));
  for (size_t f = 0; f < SFIT_FACTS; f++) {
    self->has_facts |= self->facts[f] != SFIT_NONE;
  }
  self->cells = sfit_allocate(schema->width, sizeof *self->cells);
  return self->cells != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

static sfit_status check_width(sfit_reader *reader, size_t count, sfit_error *error) {
  conll *self = reader->state;
  const size_t width = reader->schema->width;
  const bool optional = reader->reading.gold_optional;
  if (self->width != 0) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                       "this line has %zu column%s, but line %zu has %zu; every item needs the "
                       "same columns, and a word cannot hold a space",
                       count, count == 1 ? "" : "s", self->first_line, self->width);
  }
  if (count != width && !(optional && count == width - 1)) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                       "this line has %zu column%s, but the training file has %zu; give the same "
                       "columns%s",
                       count, count == 1 ? "" : "s", width,
                       optional ? ", with or without the label" : ", the label too");
  }
  self->width = count;
  self->first_line = reader->line_number;
  return SFIT_OK;
}

static sfit_status read_facts(sfit_reader *reader, sfit_error *error) {
  const conll *self = reader->state;
  sfit_span cells[SFIT_FACTS] = {{0}};
  for (size_t f = 0; f < SFIT_FACTS; f++) {
    cells[f] = self->facts[f] != SFIT_NONE ? self->cells[self->facts[f]] : cells[f];
  }
  const sfit_span text = cells[SFIT_FACT_WEIGHT];
  double weight = 1;
  if (text.text != NULL && !sfit_number_parse(text.text, text.length, &weight)) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, text.text),
                       "the weight '%.*s' is not a number; %s", SFIT_SHOWN(text),
                       sfit_number_cure(text, "check data.weight"));
  }
  return sfit_reader_facts(reader, weight, cells[SFIT_FACT_CLUSTER], cells[SFIT_FACT_FOLD],
                           reader->record.items == 0, &reader->record, error);
}

static sfit_status read_item(sfit_reader *reader, size_t count, sfit_error *error) {
  conll *self = reader->state;
  const size_t label = reader->schema->label_column;
  if (count != self->width) {
    SFIT_TRY(check_width(reader, count, error));
  }
  int32_t gold = SFIT_UNKNOWN;
  if (count == reader->schema->width) {
    SFIT_TRY(sfit_reader_label(reader, self->cells[label], &gold, error));
  } else {
    memmove(self->cells + label + 1, self->cells + label, (count - label) * sizeof *self->cells);
  }
  if (self->has_facts) {
    SFIT_TRY(read_facts(reader, error));
  }
  sfit_expander_add(&self->expander, reader, self->cells);
  sfit_reader_add_item(reader, sfit_span_trim(reader->saved), &gold);
  return SFIT_OK;
}

// Where the file may have one column, a wide space alone on its line is a word, as in Japanese.
static sfit_span present_line(const sfit_reader *reader) {
  const conll *self = reader->state;
  const bool single =
      reader->reading.gold_optional && reader->schema->width == 2 && self->width != 2;
  return single && reader->line.length == 0 ? reader->saved : reader->line;
}

static sfit_status next(sfit_reader *reader, sfit_error *error) {
  conll *self = reader->state;
  for (;;) {
    SFIT_TRY(sfit_reader_line(reader, error));
    const size_t count = split(present_line(reader), self->cells, reader->schema->width);
    if (count > 0 && !starts_document(self->cells[0])) {
      SFIT_TRY(read_item(reader, count, error));
    } else if (reader->record.items > 0 || reader->ended) {
      reader->held = count > 0;
      sfit_expander_finish(&self->expander, reader);
      return sfit_reader_end_sequence(reader, error);
    } else if (count > 0) {
      sfit_reader_keep(reader, reader->saved, SFIT_PIECE_TEXT);
      sfit_reader_keep(reader, sfit_span_of(""), SFIT_PIECE_TEXT);
    }
  }
}

static void stop(sfit_reader *reader) {
  conll *self = reader->state;
  sfit_expander_free(&self->expander);
  free(self->cells);
}

static void write_item(const sfit_reader *reader, sfit_span line, const sfit_added_cells *added,
                       sfit_buffer *text) {
  (void)reader;
  const char separator = sfit_span_has(line, '\t') ? '\t' : ' ';
  sfit_span_append(text, line);
  sfit_buffer_add(text, &separator, 1);
  sfit_added_append(added, separator, text);
}

static sfit_span word(const sfit_reader *reader, sfit_span line) {
  const conll *self = reader->state;
  if (reader->schema->label_column == 0 && self->width == reader->schema->width) {
    sfit_span_word(&line);
  }
  return sfit_span_word(&line);
}

const sfit_file_format sfit_format_conll = {
    .info = {.name = "conll",
             .help = "an item a line in columns, read by CRF++ templates; a blank line ends a "
                     "sequence"},
    .extensions = "conll iob iob2 bio",
    .extension = "txt",
    .keys = "label weight cluster fold templates preset",
    .settle = settle,
    .load = load,
    .describe = sfit_tokens_describe,
    .state_bytes = sizeof(conll),
    .start = start,
    .next = next,
    .stop = stop,
    .write = write_item,
    .word = word,
};
