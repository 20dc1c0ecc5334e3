// SPDX-License-Identifier: GPL-3.0-or-later
// Reads the rows of a csv file: RFC 4180 through libcsv, as spreadsheets save it.
#include "formats/tables/delimited.h"

#include "core/base/memory.h"

static void take_cell(void *bytes, size_t length, void *context) {
  sfit_csv_state *self = context;
  sfit_buffer_add(&self->text, bytes, length);
  if (SFIT_RESERVE(self->ends, self->ends_capacity, self->count + 1)) {
    self->ends[self->count++] = self->text.length;
  } else {
    self->text.failed = true;
  }
}

static void take_row_end(int character, void *context) {
  (void)character;
  ((sfit_csv_state *)context)->whole = true;
}

size_t sfit_csv_filled_count(const sfit_csv_state *self) {
  size_t count = self->count;
  while (count > 0 && sfit_csv_cell_at(self, count - 1).length == 0) {
    count--;
  }
  return count;
}

void sfit_csv_start_row(const sfit_sheet *sheet, char delimiter) {
  sfit_csv_state *self = sheet->state;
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

sfit_status sfit_csv_feed(sfit_csv_state *self, sfit_span saved, sfit_span line,
                          sfit_error *error) {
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

sfit_status sfit_csv_refuse_quote(sfit_sheet *sheet, size_t cell, const char *fault,
                                  sfit_error *error) {
  sheet->bare_quotes = true;
  return SFIT_REFUSE(error, ((sfit_place){sfit_lines_name(sheet->lines), sheet->line, cell}),
                     "%s, or set data.quote to none if quotes are plain text here", fault);
}

// Whether each line of a row that spans several would be a whole row if quotes were plain text.
// Prose can have the right number of commas by chance, so without tabs a quote must also stand
// alone in a cell of the first line, as a token does.
static bool swallows_rows(const sfit_sheet *sheet) {
  const sfit_csv_state *self = sheet->state;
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
  sfit_csv_state *self = sheet->state;
  sheet->line = line.number;
  sfit_csv_start_row(sheet, sheet->delimiter);
  while (line.text != NULL && self->row.length < SFIT_MAX_LINE_BYTES) {
    const sfit_status status =
        sfit_csv_feed(self, (sfit_span){line.text, line.length}, line.composed, error);
    if (status == SFIT_INVALID) {
      return sfit_csv_refuse_quote(
          sheet, self->count + 1,
          "a quote is out of place; put the whole cell in quotes and double each "
          "quote inside it",
          error);
    }
    if (self->whole && line.number > sheet->line && sfit_value_get(sheet->data, "quote") == NULL &&
        swallows_rows(sheet)) {
      return sfit_csv_refuse_quote(sheet, 0,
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
  return sfit_csv_refuse_quote(sheet, self->count + 1,
                               "the quote that opens this cell is never closed; close it", error);
}

void sfit_csv_cut_row(sfit_csv_state *self, size_t width, char delimiter) {
  for (; self->count > width; self->count--) {
    const char *last = memrchr(self->row.bytes, delimiter, self->row.length);
    self->row.length = last != NULL ? (size_t)(last - self->row.bytes) : self->row.length;
  }
}

// ---- The rows ----

// As where files were joined end to end. Numbers for names could be a row's values too.
static bool repeats_header(const sfit_sheet *sheet) {
  const sfit_csv_state *self = sheet->state;
  bool words = false;
  if (sheet->numbered || sheet->width < 2 || self->count < sheet->width) {
    return false;
  }
  for (size_t c = 0; c < sheet->width; c++) {
    const char *name = sheet->headings[c].name;
    if (!sfit_span_is(sfit_csv_cell_at(self, c), name)) {
      return false;
    }
    words |= name[strspn(name, "0123456789.")] != '\0';
  }
  return words && sfit_csv_filled_count(self) == sheet->width;
}

static sfit_status refuse_ragged(sfit_sheet *sheet, size_t filled, sfit_error *error) {
  const sfit_csv_state *self = sheet->state;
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
  sfit_csv_state *self = sheet->state;
  self->first_cell = sfit_value_flag(sheet->data, "row_names", false) && !sheet->numbered &&
                     self->count == self->header_cells + 1;
  for (size_t c = 0; c < sheet->width; c++) {
    sheet->headings[c].cell += self->first_cell;
  }
}

static sfit_status take_row(sfit_sheet *sheet, size_t filled, sfit_error *error) {
  sfit_csv_state *self = sheet->state;
  if (!self->has_rows) {
    find_row_names(sheet);
  }
  const size_t count = self->first_cell + sheet->width;
  if (filled > count || self->count < count) {
    return refuse_ragged(sheet, filled, error);
  }
  self->has_rows = true;
  sfit_csv_cut_row(self, count, sheet->delimiter);
  for (size_t c = 0; c < sheet->width; c++) {
    sheet->cells[c] = sfit_csv_cell_at(self, self->first_cell + c);
  }
  sheet->row = (sfit_span){self->row.bytes, self->row.length};
  return SFIT_OK;
}

static sfit_status read_row(sfit_sheet *sheet, sfit_error *error) {
  sfit_csv_state *self = sheet->state;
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
    const size_t filled = sfit_csv_filled_count(self);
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
  sfit_csv_state *self = sheet->state;
  csv_free(&self->parser);
  sfit_buffer_free(&self->row);
  sfit_buffer_free(&self->text);
  sfit_buffer_free(&self->tried);
  sfit_buffer_free(&self->composed);
  free(self->ends);
}

const sfit_sheet_format sfit_sheet_delimited = {.state_bytes = sizeof(sfit_csv_state),
                                                .read_header = sfit_csv_read_header,
                                                .read_row = read_row,
                                                .stop = stop};
