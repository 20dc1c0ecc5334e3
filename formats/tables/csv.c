// SPDX-License-Identifier: GPL-3.0-or-later
// RFC 4180 through libcsv, as spreadsheets save it.
#include "formats/tables/table.h"

#include <csv.h>
#include <stdio.h>

enum { MOST_TITLE_LINES = 100, MOST_WRAPPED_BYTES = 1 << 20 };

typedef struct csv_state {
  struct csv_parser parser;
  char forced;       // data.delimiter, or 0
  sfit_buffer row;   // as the file has it
  sfit_buffer text;  // its cells, one after another
  sfit_buffer tried; // a row that may be the header
  sfit_buffer composed;
  size_t *ends; // [count], in `text`
  size_t count;
  size_t ends_capacity;
  bool whole; // the row's last line was seen
  bool held;  // the row is still to be handed out
} csv_state;

static void take_cell(void *bytes, size_t length, void *context) {
  csv_state *self = context;
  sfit_buffer_add(&self->text, bytes, length);
  if (SFIT_RESERVE(self->ends, self->ends_capacity, self->count + 1)) {
    self->ends[self->count++] = self->text.length;
  } else {
    self->text.failed = true;
  }
}

static void take_row_end(int character, void *context) {
  (void)character;
  ((csv_state *)context)->whole = true;
}

static sfit_span cell_at(const csv_state *self, size_t index) {
  const size_t start = index > 0 ? self->ends[index - 1] : 0;
  const sfit_span cell = {self->text.bytes + start, self->ends[index] - start};
  const bool bare =
      cell.length > 0 && sfit_is_digit(cell.text[0]) && sfit_is_digit(cell.text[cell.length - 1]);
  return bare ? cell : sfit_span_trim_cell(cell);
}

// The cells up to the last that is not empty.
static size_t filled_count(const csv_state *self) {
  size_t count = self->count;
  while (count > 0 && cell_at(self, count - 1).length == 0) {
    count--;
  }
  return count;
}

static void start_row(csv_state *self, char delimiter) {
  if (!self->whole || csv_get_delim(&self->parser) != (unsigned char)delimiter) {
    csv_free(&self->parser);
    csv_init(&self->parser, CSV_STRICT | CSV_REPALL_NL);
    csv_set_delim(&self->parser, (unsigned char)delimiter);
  }
  sfit_buffer_clear(&self->row);
  sfit_buffer_clear(&self->text);
  self->count = 0;
  self->whole = false;
}

// SFIT_INVALID, with no message, for a misplaced quote.
static sfit_status feed(csv_state *self, sfit_span saved, sfit_span line, sfit_error *error) {
  struct csv_parser *parser = &self->parser;
  sfit_span_append(&self->row, saved);
  // libcsv grows its buffer by this step, so a constant one would take quadratic time.
  csv_set_blk_size(parser, self->row.length + 128);
  const bool parsed =
      csv_parse(parser, line.text, line.length, take_cell, take_row_end, self) == line.length &&
      csv_parse(parser, "\n", 1, take_cell, take_row_end, self) == 1;
  if (self->row.failed || self->text.failed || (!parsed && csv_error(parser) != CSV_EPARSE)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  return parsed ? SFIT_OK : SFIT_INVALID;
}

// Parses the row that starts on this line, which goes on while a quote is open.
static sfit_status parse_row(sfit_sheet *sheet, sfit_line line, sfit_error *error) {
  csv_state *self = sheet->state;
  sheet->line = line.number;
  start_row(self, sheet->delimiter);
  while (line.text != NULL && self->row.length < SFIT_MAX_LINE_BYTES) {
    const sfit_status status =
        feed(self, (sfit_span){line.text, line.length}, line.composed, error);
    if (status == SFIT_INVALID) {
      return SFIT_REFUSE(error, sfit_sheet_place(sheet, self->count),
                         "a quote is out of place; put the whole cell in quotes, and double each "
                         "quote inside it");
    }
    if (status != SFIT_OK || self->whole) {
      return status;
    }
    sfit_buffer_add(&self->row, "\n", 1);
    SFIT_TRY(sfit_lines_next(sheet->lines, &line, error));
  }
  return SFIT_REFUSE(error, sfit_sheet_place(sheet, self->count),
                     "the quote that opens this cell is never closed; close it");
}

// How well a line does as the header.
typedef struct fit {
  char delimiter;
  size_t found; // of the wanted names
  size_t width; // 0 for a line that is empty, or no row
} fit;

// Leaves the line's cells as the sheet's headings.
static sfit_status try_header(sfit_sheet *sheet, sfit_span line, char delimiter, fit *result,
                              sfit_error *error) {
  csv_state *self = sheet->state;
  *result = (fit){.delimiter = delimiter};
  sfit_sheet_clear_headings(sheet);
  start_row(self, delimiter);
  const sfit_status status = feed(self, line, sfit_span_compose(line, &self->composed), error);
  if (status == SFIT_NO_MEMORY || self->composed.failed) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  result->width = status == SFIT_OK && self->whole ? filled_count(self) : 0;
  for (size_t c = 0; c < result->width; c++) {
    char number[24];
    snprintf(number, sizeof number, "%zu", c);
    const sfit_span name = sheet->numbered ? sfit_span_of(number) : cell_at(self, c);
    SFIT_TRY(sfit_sheet_add_heading(sheet, name, error));
  }
  for (size_t w = 0; !sheet->numbered && w < sheet->wanted->count; w++) {
    size_t column = 0;
    SFIT_TRY(sfit_sheet_find(sheet, sfit_names_text(sheet->wanted, w), &column, error));
    result->found += column != SFIT_NONE;
  }
  return SFIT_OK;
}

static sfit_status try_delimiters(sfit_sheet *sheet, sfit_span line, fit *best, sfit_error *error) {
  const char forced[] = {((csv_state *)sheet->state)->forced, '\0'};
  const char *usual = sheet->decimal_comma ? ";\t|," : ",;\t|";
  const char *const delimiters = forced[0] != '\0' ? forced : usual;
  *best = (fit){.delimiter = delimiters[0]};
  for (const char *delimiter = delimiters; *delimiter != '\0'; delimiter++) {
    // In a row of numbers, decimal commas outnumber the real separators.
    const bool decimal = *delimiter == ',' && sheet->decimal_comma && best->width > 1;
    fit tried = {0};
    if (delimiter == delimiters || sfit_span_has(line, *delimiter)) {
      SFIT_TRY(try_header(sheet, line, *delimiter, &tried, error));
    }
    if (tried.found > best->found ||
        (tried.found == best->found && tried.width > best->width && !decimal)) {
      *best = tried;
    }
  }
  return SFIT_OK;
}

static sfit_status read_settings(sfit_sheet *sheet, sfit_error *error) {
  csv_state *self = sheet->state;
  const char *delimiter = sfit_value_text(sheet->data, "delimiter", "");
  const bool tab = strcmp(delimiter, "tab") == 0 || strcmp(delimiter, "\\t") == 0;
  sheet->numbered = !sfit_value_flag(sheet->data, "header", true);
  sheet->decimal_comma = strcmp(sfit_value_text(sheet->data, "decimal", "."), ",") == 0;
  if (!tab && (strlen(delimiter) > 1 || strpbrk(delimiter, "\"\r\n") != NULL)) {
    return SFIT_REFUSE(error, sfit_value_place(sheet->data, "delimiter"),
                       "data.delimiter cannot be '%s'; give one character such as \";\", or tab",
                       delimiter);
  }
  self->forced = (tab ? "\t" : delimiter)[0];
  return SFIT_OK;
}

// Cuts off the separators of the empty cells beyond the header's.
static void cut_row(csv_state *self, size_t width, char delimiter) {
  for (; self->count > width; self->count--) {
    const char *last = memrchr(self->row.bytes, delimiter, self->row.length);
    self->row.length = last != NULL ? (size_t)(last - self->row.bytes) : self->row.length;
  }
}

static sfit_status take_header(sfit_sheet *sheet, fit best, sfit_error *error) {
  csv_state *self = sheet->state;
  if (best.width == 0 && sheet->header_line == 0) {
    return sfit_refuse_empty(sfit_lines_name(sheet->lines), error);
  }
  if (best.width == 0) {
    return SFIT_REFUSE(error, ((sfit_place){sfit_lines_name(sheet->lines), sheet->header_line, 0}),
                       "the quotes of the first row do not pair up; mend them");
  }
  const sfit_span header = {sheet->header.bytes, sheet->header.length};
  sheet->delimiter = best.delimiter;
  sheet->line = sheet->header_line;
  SFIT_TRY(try_header(sheet, header, best.delimiter, &best, error));
  cut_row(self, sheet->width, sheet->delimiter);
  sheet->header.length = self->row.length;
  self->held = sheet->numbered;
  return SFIT_OK;
}

// Whether a quote is open after the line. One opens only at the start of a cell, so that a title
// can hold an inch mark.
static bool ends_in_quote(const csv_state *self, sfit_span line, bool open) {
  char last = ',';
  for (size_t i = 0; i < line.length; i++) {
    const char byte = line.text[i];
    if (byte == '"' && (open || last == self->forced || strchr(",;\t|\"", last) != NULL)) {
      open = !open;
    }
    last = (char)(byte != ' ' ? byte : last);
  }
  return open;
}

// Takes the next line into `tried`, with those that a column's wrapped name spills onto. `number`
// is the first one's, or 0 at the end of the file.
static sfit_status gather_row(sfit_sheet *sheet, size_t *number, sfit_error *error) {
  csv_state *self = sheet->state;
  sfit_buffer_clear(&self->tried);
  *number = 0;
  bool open = false;
  do {
    sfit_line line;
    SFIT_TRY(sfit_lines_next(sheet->lines, &line, error));
    if (line.text == NULL) {
      break;
    }
    *number = open ? *number : line.number;
    sfit_buffer_add(&self->tried, "\n", open);
    sfit_buffer_add(&self->tried, line.text, line.length);
    open = ends_in_quote(self, line.composed, open);
  } while (open && self->tried.length < MOST_WRAPPED_BYTES);
  return sfit_buffer_status(&self->tried, error);
}

// The header is the first line with all the wanted names. If there is none, the line with the most
// stands in, so that the caller can say which name is missing.
static sfit_status read_header(sfit_sheet *sheet, sfit_error *error) {
  const csv_state *self = sheet->state;
  SFIT_TRY(read_settings(sheet, error));
  fit best = {0};
  for (size_t titles = 0; titles <= MOST_TITLE_LINES;) {
    size_t line = 0;
    SFIT_TRY(gather_row(sheet, &line, error));
    if (line == 0) {
      break;
    }
    const sfit_span text = {sfit_buffer_text(&self->tried), self->tried.length};
    fit tried = {0};
    if (text.length != 5 || !sfit_span_is_keyword((sfit_span){text.text, 4}, "sep=")) { // Excel's
      SFIT_TRY(try_delimiters(sheet, text, &tried, error));
    }
    const bool filled = tried.width > 0 || sfit_span_has(text, '"');
    const bool done = sheet->numbered ? filled
                                      : tried.found == sheet->wanted->count &&
                                            tried.width >= sfit_max(sheet->least_width, 1);
    if (done || (filled && sheet->header_line == 0) || tried.found > best.found ||
        (tried.found == best.found && best.width < 2 && tried.width > best.width)) {
      best = tried;
      sheet->header_line = line;
      sfit_buffer_clear(&sheet->header);
      sfit_span_append(&sheet->header, text);
    }
    if (done) {
      break;
    }
    titles += filled;
  }
  SFIT_TRY(sfit_buffer_status(&sheet->header, error));
  return take_header(sheet, best, error);
}

// As where files were joined end to end. Numbers for names could be a row's values too.
static bool repeats_header(const sfit_sheet *sheet) {
  const csv_state *self = sheet->state;
  bool words = false;
  if (sheet->numbered || sheet->width < 2 || self->count < sheet->width) {
    return false;
  }
  for (size_t c = 0; c < sheet->width; c++) {
    const char *name = sheet->headings[c].name;
    if (!sfit_span_is(cell_at(self, c), name)) {
      return false;
    }
    words |= name[strspn(name, "0123456789.")] != '\0';
  }
  return words;
}

static sfit_status read_row(sfit_sheet *sheet, sfit_error *error) {
  csv_state *self = sheet->state;
  size_t filled = self->held ? self->count : 0;
  self->held = false;
  while (filled == 0) {
    sfit_line line;
    SFIT_TRY(sfit_lines_next(sheet->lines, &line, error));
    if (line.text == NULL) {
      sheet->row = (sfit_span){0};
      return SFIT_OK;
    }
    SFIT_TRY(parse_row(sheet, line, error));
    filled = repeats_header(sheet) ? 0 : filled_count(self);
  }
  if (filled > sheet->width || self->count < sheet->width) {
    const size_t count = filled > sheet->width ? filled : self->count;
    return SFIT_REFUSE(
        error, sfit_sheet_place(sheet, SFIT_NONE),
        "this row has %zu cell%s, but line %zu has %zu; %s", count, count == 1 ? "" : "s",
        sheet->header_line, sheet->width,
        filled > sheet->width
            ? "put a cell that holds the separator in quotes, or give every column a name"
            : "fill in the missing ones, or remove the row");
  }
  cut_row(self, sheet->width, sheet->delimiter);
  for (size_t c = 0; c < sheet->width; c++) {
    sheet->cells[c] = cell_at(self, c);
  }
  sheet->row = (sfit_span){self->row.bytes, self->row.length};
  return SFIT_OK;
}

static void stop(sfit_sheet *sheet) {
  csv_state *self = sheet->state;
  csv_free(&self->parser);
  sfit_buffer_free(&self->row);
  sfit_buffer_free(&self->text);
  sfit_buffer_free(&self->tried);
  sfit_buffer_free(&self->composed);
  free(self->ends);
}

static void append_cell(const sfit_sheet *sheet, sfit_span cell, sfit_buffer *text) {
  sfit_buffer_add(text, &sheet->delimiter, 1);
  if (!sfit_span_has(cell, sheet->delimiter) && !sfit_span_has(cell, '"') &&
      !sfit_span_has(cell, '\n')) {
    sfit_span_append(text, cell);
    return;
  }
  const size_t length = csv_write(NULL, 0, cell.text, cell.length);
  char *room = sfit_buffer_extend(text, length);
  if (room != NULL) {
    csv_write(room, length, cell.text, cell.length);
  }
}

static void write_row(const sfit_reader *reader, sfit_span row, const sfit_prediction *prediction,
                      sfit_buffer *text) {
  const sfit_sheet *sheet = &((const sfit_table_state *)reader->state)->sheet;
  sfit_field room;
  sfit_span_append(text, row);
  for (size_t j = 0; j < prediction->count; j++) {
    append_cell(sheet, sfit_prediction_value(prediction, j, &room), text);
  }
  for (size_t j = 0; prediction->probabilities != NULL && j < prediction->count; j++) {
    const sfit_span probability = sfit_prediction_probability(prediction, j, &room);
    char *point = strchr(room.text, '.');
    if (point != NULL && sheet->decimal_comma) {
      *point = ',';
    }
    append_cell(sheet, probability, text);
  }
}

static void write_header(const sfit_reader *reader, sfit_span header,
                         const sfit_prediction *prediction, sfit_buffer *text) {
  const sfit_sheet *sheet = &((const sfit_table_state *)reader->state)->sheet;
  sfit_buffer name = {0};
  sfit_span_append(text, header);
  for (size_t f = 0; f < sfit_table_field_count(prediction); f++) {
    append_cell(sheet, sfit_table_field_name(prediction, f, &name), text);
  }
  text->failed |= name.failed;
  sfit_buffer_free(&name);
}

static const sfit_option options[] = {
    {.name = "delimiter",
     .type = SFIT_OPTION_TEXT,
     .help = "the character between cells, or tab (found from the header: , ; tab or |)"},
    {.name = "decimal",
     .type = SFIT_OPTION_TEXT,
     .fallback = ".",
     .choices = ".|,",
     .help = "the decimal mark"},
    {.name = "header",
     .type = SFIT_OPTION_FLAG,
     .fallback = "true",
     .help = "a row names the columns; else they are numbered from 0, and 6..133 is a range"},
    {0},
};

static const sfit_sheet_format sheet_format = {sizeof(csv_state), read_header, read_row, stop};

const sfit_file_format sfit_format_csv = {
    .info = {"csv", "a table with a row per example, item or candidate", options},
    .extensions = "csv tsv",
    .extension = "csv",
    .sheet = &sheet_format,
    .write = write_row,
    .write_header = write_header,
    SFIT_TABLE_FORMAT,
};
