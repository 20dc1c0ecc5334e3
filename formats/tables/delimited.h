// SPDX-License-Identifier: GPL-3.0-or-later
// The parser of a csv file, which delimited.c (the rows) and header.c share.
#ifndef SFIT_FORMATS_TABLES_DELIMITED_H
#define SFIT_FORMATS_TABLES_DELIMITED_H

#include "formats/tables/sheet.h"

#include <csv.h>

typedef struct sfit_csv_state {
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
} sfit_csv_state;

static inline sfit_span sfit_csv_cell_at(const sfit_csv_state *self, size_t index) {
  const size_t start = index > 0 ? self->ends[index - 1] : 0;
  const sfit_span cell = {self->text.bytes + start, self->ends[index] - start};
  const bool bare =
      cell.length > 0 && sfit_is_digit(cell.text[0]) && sfit_is_digit(cell.text[cell.length - 1]);
  return bare ? cell : sfit_span_trim_cell(cell);
}

// The cells up to the last that is not empty.
size_t sfit_csv_filled_count(const sfit_csv_state *self);
void sfit_csv_start_row(const sfit_sheet *sheet, char delimiter);
// SFIT_INVALID, with no message, for a misplaced quote.
sfit_status sfit_csv_feed(sfit_csv_state *self, sfit_span saved, sfit_span line, sfit_error *error);
sfit_status sfit_csv_refuse_quote(sfit_sheet *sheet, size_t cell, const char *fault,
                                  sfit_error *error);
// Cuts off the separators of the empty cells beyond the header's.
void sfit_csv_cut_row(sfit_csv_state *self, size_t width, char delimiter);

sfit_status sfit_csv_read_header(sfit_sheet *sheet, sfit_error *error);

#endif
