// SPDX-License-Identifier: GPL-3.0-or-later
// Weka's ARFF, dense and sparse, with MEKA's -C.
#include "core/base/number.h"
#include "formats/tables/table.h"

typedef struct arff_state {
  sfit_buffer line; // a copy, whose quoted values are unescaped in place
  size_t at;
  bool open_quote;
} arff_state;

// A value, a brace, or with null text the line's end.
typedef struct token {
  sfit_span text;
  char brace;
} token;

static bool separates(char byte) {
  return byte == ',' || sfit_is_space(byte);
}

static bool ends_word(char byte) {
  return separates(byte) || byte == '\0' || byte == '{' || byte == '}' || byte == '%';
}

static char unescaped(char byte) {
  const char *letter = strchr("n\nt\tr\r", byte);
  return (char)(letter != NULL && byte > ' ' ? letter[1] : byte);
}

static sfit_span take_quoted(arff_state *self) {
  char *const start = self->line.bytes + self->at;
  const char quote = *start;
  const char *from = start + 1;
  size_t length = 0;
  for (; *from != quote && *from != '\0'; from++) {
    const bool escape = *from == '\\' && from[1] != '\0';
    from += escape;
    start[length++] = (char)(escape ? unescaped(*from) : *from);
  }
  self->open_quote = *from == '\0';
  self->at = (size_t)(from - self->line.bytes) + !self->open_quote;
  return (sfit_span){start, length};
}

// As in Weka, commas and white space both separate, and % starts a comment.
static token take(arff_state *self) {
  const char *const line = self->line.bytes;
  while (separates(line[self->at])) {
    self->at++;
  }
  const size_t start = self->at;
  const char first = line[start];
  if (first == '\0' || first == '%') {
    return (token){{0}, 0};
  }
  if (first == '\'' || first == '"') {
    return (token){take_quoted(self), 0};
  }
  if (first == '{' || first == '}') {
    return (token){{line + self->at++, 1}, first};
  }
  size_t end = start;
  while (!ends_word(line[end])) {
    end++;
  }
  self->at = end;
  const bool gap = first == '?' && end == start + 1; // in quotes it is a value
  return (token){{gap ? sfit_sheet_gap : line + start, end - start}, 0};
}

static bool is_value(token found) {
  return found.text.text != NULL && found.brace == 0;
}

// Moves to the next line, and takes its first token.
static sfit_status next_line(sfit_sheet *sheet, token *first, sfit_error *error) {
  arff_state *self = sheet->state;
  sfit_line line;
  SFIT_TRY(sfit_lines_next(sheet->lines, &line, error));
  sheet->line = line.number;
  sheet->row = (sfit_span){line.text, line.length};
  sfit_buffer_clear(&self->line);
  sfit_span_append(&self->line, line.composed);
  SFIT_TRY(sfit_buffer_status(&self->line, error));
  self->at = 0;
  self->open_quote = false;
  *first = take(self);
  return SFIT_OK;
}

static sfit_status refuse(const sfit_sheet *sheet, const char *message, sfit_error *error) {
  const arff_state *self = sheet->state;
  return SFIT_REFUSE(error, sfit_sheet_place(sheet, SFIT_NONE), "%s",
                     self->open_quote ? "a quote is never closed; close it" : message);
}

// MEKA's options follow a colon in the relation's name.
static void read_relation(sfit_sheet *sheet) {
  for (const char *at = strchr(sheet->row.text, ':'); at != NULL && (at = strstr(at, "-C")) != NULL;
       at += 2) {
    const char *number = at + 2 + strspn(at + 2, " \t");
    const bool negative = *number == '-';
    const sfit_span digits = {number + negative, strspn(number + negative, "0123456789")};
    size_t count = 0;
    if (number > at + 2 && strchr(" \t:'\"", at[-1]) != NULL && sfit_span_index(digits, &count)) {
      sheet->label_count = negative ? -(ptrdiff_t)count : (ptrdiff_t)count;
      return;
    }
  }
}

static sfit_status read_values(sfit_sheet *sheet, sfit_heading *heading, sfit_error *error) {
  sfit_names *values = &heading->values;
  token value = take(sheet->state);
  for (; is_value(value); value = take(sheet->state)) {
    if (sfit_names_add(values, value.text.text, value.text.length) == SFIT_NO_ID) {
      return SFIT_OUT_OF_MEMORY(error);
    }
  }
  if (value.brace != '}' || values->count == 0) {
    return refuse(sheet, "this list of values is malformed; write it on one line, as {a,b}", error);
  }
  heading->category = values->count != 2 || sfit_names_find(values, "0", 1) == SFIT_NO_ID ||
                      sfit_names_find(values, "1", 1) == SFIT_NO_ID;
  return SFIT_OK;
}

static sfit_status read_attribute(sfit_sheet *sheet, sfit_error *error) {
  static const char *const types[] = {"numeric", "real", "integer", "string", "date"};
  const token name = take(sheet->state);
  const token type = take(sheet->state);
  if (!is_value(name) || name.text.length == 0 || type.text.text == NULL) {
    return refuse(sheet, "this attribute lacks a name or a type; write @attribute NAME numeric",
                  error);
  }
  SFIT_TRY(sfit_sheet_add_heading(sheet, name.text, error));
  if (type.brace == '{') {
    return read_values(sheet, &sheet->headings[sheet->width - 1], error);
  }
  for (size_t t = 0; t < SFIT_COUNT_OF(types); t++) {
    if (sfit_span_is_keyword(type.text, types[t])) {
      return SFIT_OK;
    }
  }
  return SFIT_REFUSE(error, sfit_sheet_place(sheet, SFIT_NONE),
                     "the type '%.*s' is not read; use numeric, string, date or {a,b}, and put a "
                     "name with spaces in quotes",
                     SFIT_SHOWN(type.text));
}

static sfit_status read_header(sfit_sheet *sheet, sfit_error *error) {
  sheet->missing = sfit_sheet_gap;
  for (;;) {
    token first;
    SFIT_TRY(next_line(sheet, &first, error));
    if (sheet->row.text == NULL) {
      return sfit_refuse_empty(sfit_lines_name(sheet->lines), error);
    }
    if (sfit_span_is_keyword(first.text, "@data")) {
      break;
    }
    if (sfit_span_is_keyword(first.text, "@relation")) {
      read_relation(sheet);
    } else if (sfit_span_is_keyword(first.text, "@attribute")) {
      SFIT_TRY(read_attribute(sheet, error));
    } else if (first.text.text != NULL) {
      return refuse(sheet, "this is no @relation, @attribute or @data line; start a comment with %",
                    error);
    }
    if (first.text.text != NULL || sfit_span_has(sheet->row, '%')) {
      sfit_span_append(&sheet->header, sheet->row);
      sfit_buffer_add(&sheet->header, "\n", 1);
    }
  }
  if (take(sheet->state).text.text != NULL) {
    return refuse(sheet, "something follows @data; start the rows on the next line", error);
  }
  return sheet->width > 0
             ? SFIT_OK
             : refuse(sheet, "no @attribute comes before @data; declare each column", error);
}

static sfit_status set_cell(sfit_sheet *sheet, size_t column, sfit_span value, sfit_error *error) {
  const sfit_heading *heading = &sheet->headings[column];
  sheet->cells[column] = value;
  if (heading->values.count > 0 &&
      sfit_names_find(&heading->values, value.text, value.length) == SFIT_NO_ID &&
      value.text != sfit_sheet_gap) {
    return SFIT_REFUSE(error, sfit_sheet_place(sheet, column),
                       "'%.*s' is not a value of the attribute '%s'; add it to its @attribute line",
                       SFIT_SHOWN(value), heading->name);
  }
  return SFIT_OK;
}

// Each of the two leaves the token after the row's values in `next`.
static sfit_status read_dense(sfit_sheet *sheet, token *next, sfit_error *error) {
  size_t count = 0;
  for (; is_value(*next); *next = take(sheet->state), count++) {
    if (count < sheet->width) {
      sheet->cells[count] = next->text;
    }
  }
  if (((arff_state *)sheet->state)->open_quote) {
    return refuse(sheet, "", error);
  }
  if (count != sheet->width) {
    return SFIT_REFUSE(error, sfit_sheet_place(sheet, SFIT_NONE),
                       "this row has %zu value%s, but there are %zu attributes; write ? for a "
                       "missing one, and put one with spaces or commas in quotes",
                       count, count == 1 ? "" : "s", sheet->width);
  }
  sheet->sparse = false;
  for (size_t c = 0; c < count; c++) {
    SFIT_TRY(set_cell(sheet, c, sheet->cells[c], error));
  }
  return SFIT_OK;
}

static sfit_status read_sparse(sfit_sheet *sheet, token *next, sfit_error *error) {
  for (size_t i = 0; i < (sheet->sparse ? sheet->listed_count : sheet->width); i++) {
    const size_t column = sheet->sparse ? sheet->listed[i] : i;
    sheet->cells[column] = sfit_sheet_omitted(sheet, column);
  }
  sheet->sparse = true;
  sheet->listed_count = 0;
  for (token index = take(sheet->state); index.brace != '}'; index = take(sheet->state)) {
    const token value = take(sheet->state);
    size_t column = 0;
    if (!sfit_span_index(index.text, &column) || !is_value(value)) {
      return refuse(sheet, "this sparse row is malformed; write it as {3 1, 17 0.5}", error);
    }
    if (column >= sheet->width) {
      return SFIT_REFUSE(error, sfit_sheet_place(sheet, SFIT_NONE),
                         "there is no attribute %zu; the indices are 0 to %zu", column,
                         sheet->width - 1);
    }
    if (sheet->cells[column].text != sfit_sheet_omitted(sheet, column).text) {
      return SFIT_REFUSE(error, sfit_sheet_place(sheet, SFIT_NONE),
                         "this row has the index %zu twice; give it once", column);
    }
    sheet->listed[sheet->listed_count++] = column;
    SFIT_TRY(set_cell(sheet, column, value.text, error));
  }
  *next = take(sheet->state);
  return SFIT_OK;
}

static sfit_status read_row(sfit_sheet *sheet, sfit_error *error) {
  token next;
  do {
    SFIT_TRY(next_line(sheet, &next, error));
  } while (sheet->row.text != NULL && next.text.text == NULL);
  if (sheet->row.text == NULL) {
    return SFIT_OK;
  }
  SFIT_TRY(next.brace == '{' ? read_sparse(sheet, &next, error) : read_dense(sheet, &next, error));
  sheet->weight = 1;
  if (next.text.text == NULL) {
    return SFIT_OK;
  }
  const sfit_span weight = take(sheet->state).text;
  if (next.brace != '{' || !sfit_number_parse(weight.text, weight.length, &sheet->weight) ||
      take(sheet->state).brace != '}' || take(sheet->state).text.text != NULL) {
    return refuse(sheet, "only a weight can follow a row's values; write it as {2.5}", error);
  }
  return SFIT_OK;
}

static void stop(sfit_sheet *sheet) {
  sfit_buffer_free(&((arff_state *)sheet->state)->line);
}

// ---- Writing back ----

static void append_value(sfit_span value, sfit_buffer *text) {
  bool plain = value.length > 0 && !sfit_span_is(value, "?");
  for (size_t i = 0; i < value.length; i++) {
    plain &= !ends_word(value.text[i]) && strchr("'\"\\", value.text[i]) == NULL;
  }
  if (plain) {
    sfit_span_append(text, value);
    return;
  }
  sfit_buffer_add(text, "'", 1);
  for (size_t i = 0; i < value.length; i++) {
    const char *escape = strchr("\nn\rr''\\\\", value.text[i]);
    const bool special = escape != NULL && value.text[i] != 'n' && value.text[i] != 'r';
    sfit_buffer_add(text, "\\", special);
    sfit_buffer_add(text, special ? escape + 1 : value.text + i, 1);
  }
  sfit_buffer_add(text, "'", 1);
}

// The length of a row up to the end of its last value.
static size_t values_end(sfit_span row, bool *sparse, size_t *count, bool *failed) {
  arff_state copy = {0};
  size_t end = 0;
  sfit_span_append(&copy.line, row);
  *failed |= copy.line.failed;
  if (!copy.line.failed) {
    token next = take(&copy);
    *sparse = next.brace == '{';
    end = copy.at;
    for (next = *sparse ? take(&copy) : next; is_value(next); next = take(&copy)) {
      end = copy.at;
      ++*count;
    }
  }
  sfit_buffer_free(&copy.line);
  return end;
}

static void write_row(const sfit_reader *reader, sfit_span row, const sfit_added_cells *added,
                      sfit_buffer *text) {
  const size_t width = ((const sfit_table_state *)reader->state)->file.width;
  bool sparse = false;
  size_t count = 0;
  const size_t end = values_end(row, &sparse, &count, &text->failed);
  sfit_buffer_add(text, row.text, end);
  for (size_t f = 0; f < sfit_table_field_count(reader, added); f++) {
    sfit_field room;
    sfit_buffer_add(text, ",", count + f > 0);
    if (sparse) {
      sfit_buffer_print(text, "%zu ", width + f);
    }
    const sfit_span value = sfit_table_field_value(reader, added, f, &room);
    if (value.text == sfit_sheet_gap) {
      sfit_buffer_add_text(text, sfit_sheet_gap);
    } else {
      append_value(value, text);
    }
  }
  sfit_span_append(text, sfit_span_from(row, end));
}

static void write_header(const sfit_reader *reader, sfit_span header, const sfit_added_cells *added,
                         sfit_buffer *text) {
  const sfit_names *labels = &added->data->vocabulary->labels;
  sfit_buffer name = {0};
  sfit_span_append(text, header);
  for (size_t f = 0; f < sfit_table_field_count(reader, added); f++) {
    sfit_buffer_add_text(text, "@attribute ");
    append_value(sfit_table_field_name(reader, added, f, &name), text);
    if (f < added->count && sfit_is_wide(reader->schema->kept.data)) {
      sfit_buffer_add_text(text, " string\n");
      continue;
    }
    if (f >= added->count || (reader->schema->task->roles & SFIT_GOLD_LABEL) == 0) {
      sfit_buffer_add_text(text, f >= added->count ? " numeric\n" : " {0,1}\n");
      continue;
    }
    for (size_t l = 0; l < labels->count; l++) {
      sfit_buffer_add_text(text, l == 0 ? " {" : ",");
      append_value(sfit_span_of(sfit_names_text(labels, l)), text);
    }
    sfit_buffer_add_text(text, "}\n");
  }
  sfit_buffer_add_text(text, "@data");
  text->failed |= name.failed;
  sfit_buffer_free(&name);
}

static const sfit_sheet_format sheet_format = {.state_bytes = sizeof(arff_state),
                                               .read_header = read_header,
                                               .read_row = read_row,
                                               .stop = stop};

const sfit_file_format sfit_format_arff = {
    .info = {.name = "arff",
             .help = "Weka's table, dense or sparse, with Mulan's or MEKA's labels"},
    .extensions = "arff",
    .extension = "arff",
    .sheet = &sheet_format,
    .write = write_row,
    .write_header = write_header,
    SFIT_TABLE_FORMAT,
};
