// SPDX-License-Identifier: GPL-3.0-or-later
// Finds a csv file's separator, and its header or first row below any titles.
#include "core/base/memory.h"
#include "formats/tables/delimited.h"

#include <stdio.h>

enum { MOST_TITLE_ROWS = 100, MOST_HEADER_LINES = 100 };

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
  sfit_csv_state *self = sheet->state;
  sfit_sheet_clear_headings(sheet);
  sfit_csv_start_row(sheet, delimiter);
  const sfit_status status =
      sfit_csv_feed(self, row, sfit_span_compose(row, &self->composed), error);
  if (status == SFIT_NO_MEMORY || self->composed.failed) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  *match =
      (header_match){.delimiter = delimiter,
                     .width = status == SFIT_OK && self->whole ? sfit_csv_filled_count(self) : 0,
                     .open = status == SFIT_OK && !self->whole};
  if (sheet->numbered && match->width > 0) {
    match->width = sfit_max(match->width, sfit_min(self->count, sheet->training_width));
  }
  size_t filled = 0;
  for (size_t c = 0; c < match->width; c++) {
    char number[24];
    filled += sfit_csv_cell_at(self, c).length > 0;
    snprintf(number, sizeof number, "%zu", c);
    const sfit_span name = sheet->numbered ? sfit_span_of(number) : sfit_csv_cell_at(self, c);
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
  const char forced[] = {((sfit_csv_state *)sheet->state)->forced, '\0'};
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
  sfit_buffer *tried = &((sfit_csv_state *)sheet->state)->tried;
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
  sfit_csv_state *self = sheet->state;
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
  sfit_csv_state *self = sheet->state;
  sheet->line = sheet->header_line;
  if (sheet->header_line == 0) {
    return sfit_refuse_empty(sfit_lines_name(sheet->lines), error);
  }
  if (best.width == 0) {
    return sfit_csv_refuse_quote(sheet, 0, "the quotes of the first row do not pair up; mend them",
                                 error);
  }
  const sfit_span header = {sheet->header.bytes, sheet->header.length};
  sheet->delimiter = best.delimiter;
  SFIT_TRY(try_header(sheet, header, best.delimiter, &best, error));
  self->header_cells = self->count;
  sheet->padded = self->count > sheet->width;
  sfit_csv_cut_row(self, sheet->width, sheet->delimiter);
  sheet->header.length = self->row.length;
  self->held = sheet->numbered;
  return SFIT_OK;
}

// The header is the first row with all the wanted names. If there is none, the first row with the
// most stands in, so that the caller can say which name is missing. A file with no header starts at
// the first row that is not a lone cell.
sfit_status sfit_csv_read_header(sfit_sheet *sheet, sfit_error *error) {
  const sfit_buffer *tried = &((const sfit_csv_state *)sheet->state)->tried;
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
  if (sheet->numbered && sheet->least_width > 0 && best.width == 1) {
    return SFIT_REFUSE(error, ((sfit_place){sfit_lines_name(sheet->lines), sheet->header_line, 0}),
                       "only the first cell of this first row is filled; remove it if it is a "
                       "title, or write NA in the others");
  }
  return take_header(sheet, best, error);
}
