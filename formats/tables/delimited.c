// SPDX-License-Identifier: GPL-3.0-or-later
// Reads the header and the rows of a csv file: RFC 4180 through libcsv, as spreadsheets save it.
#include "core/base/memory.h"
#include "formats/tables/sheet.h"

#include <csv.h>
#include <stdio.h>

enum { MOST_TITLE_ROWS = 100, MOST_HEADER_LINES = 100 };

typedef struct csv_state {
  struct csv_parser parser;
  char forced; // data.delimiter, or 0
  bool skips_totals;
  size_t header_cells; // with any empty ones at its end
  size_t first_cell;   // 1 if each row starts with a name that has no heading, else 0
  bool has_rows;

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

static void start_row(const sfit_sheet *sheet, char delimiter) {
  csv_state *self = sheet->state;
  if (!self->whole || csv_get_delim(&self->parser) != (unsigned char)delimiter) {
    csv_free(&self->parser);
    csv_init(&self->parser, CSV_STRICT | CSV_REPALL_NL);
    csv_set_delim(&self->parser, (unsigned char)delimiter);
    csv_set_quote(&self->parser, (unsigned char)sheet->quote); // no line holds a NUL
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

static sfit_status refuse_quote(sfit_sheet *sheet, size_t cell, const char *fault,
                                sfit_error *error) {
  sheet->bare_quotes = true;
  return SFIT_REFUSE(error, ((sfit_place){sfit_lines_name(sheet->lines), sheet->line, cell}),
                     "%s, or set data.quote to none if quotes are plain text here", fault);
}

// Whether each line of a row that spans several would be a whole row if quotes were plain text.
// Prose can have the right number of commas by chance, so without tabs a quote must also stand
// alone in a cell of the first line, as a token does.
static bool swallows_rows(const sfit_sheet *sheet) {
  const csv_state *self = sheet->state;
  bool likely = sheet->delimiter == '\t';
  for (sfit_span lines = {self->row.bytes, self->row.length}; lines.text != NULL;) {
    sfit_span rest = sfit_span_field(&lines, '\n');
    const bool blank = rest.length == 0;
    size_t cells = 0;
    for (; rest.text != NULL; cells++) {
      const sfit_span cell = sfit_span_field(&rest, sheet->delimiter);
      likely |= cell.length == 1 && cell.text[0] == sheet->quote;
    }
    if (!likely || (!blank && cells != self->count)) {
      return false;
    }
  }
  return self->count > 1;
}

// Parses the row that starts on this line, which goes on while a quote is open.
static sfit_status parse_row(sfit_sheet *sheet, sfit_line line, sfit_error *error) {
  csv_state *self = sheet->state;
  sheet->line = line.number;
  start_row(sheet, sheet->delimiter);
  while (line.text != NULL && self->row.length < SFIT_MAX_LINE_BYTES) {
    const sfit_status status =
        feed(self, (sfit_span){line.text, line.length}, line.composed, error);
    if (status == SFIT_INVALID) {
      return refuse_quote(sheet, self->count + 1,
                          "a quote is out of place; put the whole cell in quotes and double each "
                          "quote inside it",
                          error);
    }
    if (self->whole && line.number > sheet->line && sfit_value_get(sheet->data, "quote") == NULL &&
        swallows_rows(sheet)) {
      return refuse_quote(sheet, 0,
                          "a quote here makes one cell of lines that look like rows; set "
                          "data.quote to '\"' if that is meant",
                          error);
    }
    if (status != SFIT_OK || self->whole) {
      return status;
    }
    sfit_buffer_add(&self->row, "\n", 1);
    SFIT_TRY(sfit_lines_next(sheet->lines, &line, error));
  }
  return refuse_quote(sheet, self->count + 1,
                      "the quote that opens this cell is never closed; close it", error);
}

// Cuts off the separators of the empty cells beyond the header's.
static void cut_row(csv_state *self, size_t width, char delimiter) {
  for (; self->count > width; self->count--) {
    const char *last = memrchr(self->row.bytes, delimiter, self->row.length);
    self->row.length = last != NULL ? (size_t)(last - self->row.bytes) : self->row.length;
  }
}

// ---- The header ----

// How well a row does as the header.
typedef struct header_match {
  char delimiter;
  size_t found; // of the wanted names
  size_t width; // 0 for a row that is empty or malformed
  bool lone;    // it has one cell with text, and fewer cells than the table must have
  bool open;    // it ends inside a quote, so the next line may belong to it
} header_match;

// Leaves the row's cells as the sheet's headings.
static sfit_status try_header(sfit_sheet *sheet, sfit_span row, char delimiter, header_match *match,
                              sfit_error *error) {
  csv_state *self = sheet->state;
  sfit_sheet_clear_headings(sheet);
  start_row(sheet, delimiter);
  const sfit_status status = feed(self, row, sfit_span_compose(row, &self->composed), error);
  if (status == SFIT_NO_MEMORY || self->composed.failed) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  *match = (header_match){.delimiter = delimiter,
                          .width = status == SFIT_OK && self->whole ? filled_count(self) : 0,
                          .open = status == SFIT_OK && !self->whole};
  if (sheet->numbered && match->width > 0) {
    match->width = sfit_max(match->width, sfit_min(self->count, sheet->training_width));
  }
  size_t filled = 0;
  for (size_t c = 0; c < match->width; c++) {
    char number[24];
    filled += cell_at(self, c).length > 0;
    snprintf(number, sizeof number, "%zu", c);
    const sfit_span name = sheet->numbered ? sfit_span_of(number) : cell_at(self, c);
    SFIT_TRY(sfit_sheet_add_heading(sheet, name, error));
  }
  // A training file has at least a label and an input.
  match->lone =
      filled == 1 && self->count < sfit_max(sheet->wanted->count, sheet->least_width > 0 ? 2 : 0);
  for (size_t w = 0; !sheet->numbered && w < sheet->wanted->count; w++) {
    size_t column = 0;
    SFIT_TRY(sfit_sheet_find(sheet, sfit_names_text(sheet->wanted, w), &column, error));
    match->found += column != SFIT_NONE;
  }
  return SFIT_OK;
}

// Whether a later delimiter splits the row better than the best so far. The names decide, and then
// the number of cells, but for two marks that stand inside cells: commas in numbers and in prose.
static bool splits_better(const sfit_sheet *sheet, sfit_span row, header_match tried,
                          header_match best) {
  if (tried.found != best.found) {
    return tried.found > best.found;
  }
  const char padded[] = {best.delimiter, '\t'};
  if (tried.delimiter == '\t' && tried.width > 1 &&
      memmem(row.text, row.length, padded, 2) == NULL) {
    return true;
  }
  const bool inside = best.width > 1 &&
                      (best.delimiter == '\t' || (tried.delimiter == ',' && sheet->decimal_comma));
  return tried.width > best.width && !inside;
}

static sfit_status try_delimiters(sfit_sheet *sheet, sfit_span row, header_match *best,
                                  sfit_error *error) {
  const char forced[] = {((csv_state *)sheet->state)->forced, '\0'};
  const char *usual = sheet->decimal_comma ? ";\t|," : ",;\t|";
  const char *const delimiters = forced[0] != '\0' ? forced : usual;
  bool open = false;
  *best = (header_match){.delimiter = delimiters[0]};
  for (const char *delimiter = delimiters; *delimiter != '\0'; delimiter++) {
    header_match tried = {0};
    if (delimiter == delimiters || sfit_span_has(row, *delimiter)) {
      SFIT_TRY(try_header(sheet, row, *delimiter, &tried, error));
    }
    if (splits_better(sheet, row, tried, *best)) {
      *best = tried;
    }
    open |= tried.open;
  }
  best->open = open && best->width == 0;
  return SFIT_OK;
}

// Takes the next line into `tried`, with those that a column's wrapped name spills onto. `number`
// is the first one's, or 0 at the end of the file.
static sfit_status try_next_row(sfit_sheet *sheet, size_t *number, header_match *match,
                                sfit_error *error) {
  sfit_buffer *tried = &((csv_state *)sheet->state)->tried;
  sfit_buffer_clear(tried);
  *number = 0;
  *match = (header_match){.open = true};
  for (size_t lines = 0; match->open && lines < MOST_HEADER_LINES; lines++) {
    sfit_line line;
    SFIT_TRY(sfit_lines_next(sheet->lines, &line, error));
    if (line.text == NULL) {
      break;
    }
    if (line.length == 5 && sfit_span_is_keyword((sfit_span){line.text, 4}, "sep=")) { // Excel's
      continue;
    }
    sfit_buffer_add(tried, "\n", *number != 0);
    sfit_buffer_add(tried, line.text, line.length);
    *number = *number != 0 ? *number : line.number;
    SFIT_TRY(sfit_buffer_status(tried, error));
    SFIT_TRY(
        try_delimiters(sheet, (sfit_span){sfit_buffer_text(tried), tried->length}, match, error));
  }
  return SFIT_OK;
}

static sfit_status read_settings(sfit_sheet *sheet, sfit_error *error) {
  csv_state *self = sheet->state;
  const char *delimiter = sfit_value_text(sheet->data, "delimiter", "");
  const char *quote = sfit_value_text(sheet->data, "quote", "\"");
  const bool tab = strcmp(delimiter, "tab") == 0 || strcmp(delimiter, "\\t") == 0;
  const bool unquoted = strcmp(quote, "none") == 0;
  if (!unquoted && (strlen(quote) != 1 || strpbrk(quote, " ,;|\t\r\n") != NULL)) {
    return SFIT_REFUSE(error, sfit_value_place(sheet->data, "quote"),
                       "data.quote cannot be '%s'; give one character such as \"'\", or none",
                       quote);
  }
  if (!tab && (strlen(delimiter) > 1 || strpbrk(delimiter, "\"\r\n") != NULL ||
               strcmp(delimiter, quote) == 0)) {
    return SFIT_REFUSE(error, sfit_value_place(sheet->data, "delimiter"),
                       "data.delimiter cannot be '%s'; give one character such as \";\", or tab",
                       delimiter);
  }
  sheet->numbered = !sfit_value_flag(sheet->data, "header", true);
  sheet->decimal_comma = strcmp(sfit_value_text(sheet->data, "decimal", "."), ",") == 0;
  sheet->quote = (unquoted ? "" : quote)[0];
  self->forced = (tab ? "\t" : delimiter)[0];
  self->skips_totals = strcmp(sfit_value_text(sheet->data, "totals", ""), "skip") == 0;
  return SFIT_OK;
}

static sfit_status take_header(sfit_sheet *sheet, header_match best, sfit_error *error) {
  csv_state *self = sheet->state;
  sheet->line = sheet->header_line;
  if (sheet->header_line == 0) {
    return sfit_refuse_empty(sfit_lines_name(sheet->lines), error);
  }
  if (best.width == 0) {
    return refuse_quote(sheet, 0, "the quotes of the first row do not pair up; mend them", error);
  }
  const sfit_span header = {sheet->header.bytes, sheet->header.length};
  sheet->delimiter = best.delimiter;
  SFIT_TRY(try_header(sheet, header, best.delimiter, &best, error));
  self->header_cells = self->count;
  sheet->padded = self->count > sheet->width;
  cut_row(self, sheet->width, sheet->delimiter);
  sheet->header.length = self->row.length;
  self->held = sheet->numbered;
  return SFIT_OK;
}

// The header is the first row with all the wanted names. If there is none, the first row with the
// most stands in, so that the caller can say which name is missing. A file with no header starts at
// the first row that is not a lone cell.
static sfit_status read_header(sfit_sheet *sheet, sfit_error *error) {
  const sfit_buffer *tried = &((const csv_state *)sheet->state)->tried;
  SFIT_TRY(read_settings(sheet, error));
  header_match best = {0};
  size_t best_score = 0;
  bool done = false;
  for (size_t titles = 0; !done && titles <= MOST_TITLE_ROWS;) {
    size_t line = 0;
    header_match match;
    SFIT_TRY(try_next_row(sheet, &line, &match, error));
    if (line == 0) {
      break;
    }
    const sfit_span row = {sfit_buffer_text(tried), tried->length};
    if (match.width == 0 && !sfit_span_has(row, sheet->quote)) {
      continue; // an empty row
    }
    const size_t score = 1 + 2 * match.found + (match.width > 1);
    done = sheet->numbered ? !match.lone
                           : match.found == sheet->wanted->count &&
                                 match.width >= sfit_max(sheet->least_width, 1);
    if (done || score > best_score) {
      best = match;
      best_score = score;
      sheet->header_line = line;
      sheet->counts.of[SFIT_COUNT_TITLES] = titles;
      sfit_buffer_clear(&sheet->header);
      sfit_span_append(&sheet->header, row);
    }
    if (!done && sheet->numbered && sheet->on_left_out != NULL) {
      sheet->on_left_out(sheet->context, row); // it may be a row of data that was cut short
    }
    titles++;
  }
  SFIT_TRY(sfit_buffer_status(&sheet->header, error));
  if (!done && best.lone && sheet->numbered) {
    return SFIT_REFUSE(error, ((sfit_place){sfit_lines_name(sheet->lines), sheet->header_line, 0}),
                       "this row has 1 cell, and so have those after it; give all the columns, "
                       "with the same separator as data.delimiter or the training file has");
  }
  return take_header(sheet, best, error);
}

// ---- The rows ----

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
  return words && filled_count(self) == sheet->width;
}

static sfit_status refuse_ragged(sfit_sheet *sheet, size_t filled, sfit_error *error) {
  const csv_state *self = sheet->state;
  const bool long_row = filled > self->first_cell + sheet->width;
  const size_t count = long_row ? filled : self->count;
  const char *cure = "fill in the missing ones, or remove the row";
  const bool first = !self->has_rows || (sheet->numbered && sheet->line == sheet->header_line + 1);
  sheet->ragged = true;
  sheet->short_header = first && !sheet->numbered && sheet->width > 1 && count == sheet->width + 1;
  if (long_row && count <= self->header_cells) {
    sheet->short_header = false;
    cure = "the first line's last cells are empty, so write a name or NA in each";
  } else if (sheet->short_header) {
    cure = "set data.row_names to true if each row starts with its name, as R writes them; else "
           "put a cell that holds the separator in quotes";
  } else if (long_row) {
    cure = "put a cell that holds the separator in quotes, or give every column a name";
  }
  return SFIT_REFUSE(error, sfit_sheet_place(sheet, SFIT_NONE),
                     "this row has %zu cell%s, but line %zu has %zu; %s%s", count,
                     count == 1 ? "" : "s", sheet->header_line, sheet->width, cure,
                     first && sheet->width < count ? ". If the earlier line is a title, remove it"
                                                   : "");
}

// The first row tells whether this file has the row names that data.row_names allows.
static void find_row_names(sfit_sheet *sheet) {
  csv_state *self = sheet->state;
  self->first_cell = sfit_value_flag(sheet->data, "row_names", false) && !sheet->numbered &&
                     self->count == self->header_cells + 1;
  for (size_t c = 0; c < sheet->width; c++) {
    sheet->headings[c].cell += self->first_cell;
  }
}

static sfit_status take_row(sfit_sheet *sheet, size_t filled, sfit_error *error) {
  csv_state *self = sheet->state;
  if (!self->has_rows) {
    find_row_names(sheet);
  }
  const size_t count = self->first_cell + sheet->width;
  if (filled > count || self->count < count) {
    return refuse_ragged(sheet, filled, error);
  }
  self->has_rows = true;
  cut_row(self, count, sheet->delimiter);
  for (size_t c = 0; c < sheet->width; c++) {
    sheet->cells[c] = cell_at(self, self->first_cell + c);
  }
  sheet->row = (sfit_span){self->row.bytes, self->row.length};
  return SFIT_OK;
}

static sfit_status read_row(sfit_sheet *sheet, sfit_error *error) {
  csv_state *self = sheet->state;
  sheet->after_blank = false;
  for (;;) {
    if (!self->held) {
      sfit_line line;
      SFIT_TRY(sfit_lines_next(sheet->lines, &line, error));
      if (line.text == NULL) {
        sheet->row = (sfit_span){0};
        return SFIT_OK;
      }
      SFIT_TRY(parse_row(sheet, line, error));
    }
    self->held = false;
    const size_t filled = filled_count(self);
    if (filled == 0) {
      sheet->after_blank = self->has_rows;
    } else if (repeats_header(sheet)) {
      sheet->counts.of[SFIT_COUNT_REPEATED_HEADERS]++;
    } else {
      SFIT_TRY(take_row(sheet, filled, error));
      if (!self->skips_totals || !sfit_sheet_is_total(sheet)) {
        return SFIT_OK;
      }
      sfit_sheet_leave_out(sheet, SFIT_COUNT_TOTALS);
    }
  }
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

const sfit_sheet_format sfit_sheet_delimited = {.state_bytes = sizeof(csv_state),
                                                .read_header = read_header,
                                                .read_row = read_row,
                                                .stop = stop};
