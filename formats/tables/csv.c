// SPDX-License-Identifier: GPL-3.0-or-later
// The csv format: its keys, and how predictions are written back. delimited.c reads it.
#include "formats/tables/table.h"

#include <csv.h>

static void append_cell(const sfit_sheet *sheet, sfit_span cell, sfit_buffer *text) {
  const unsigned char quote = (unsigned char)sheet->quote;
  sfit_buffer_add(text, &sheet->delimiter, 1);
  if (quote == '\0' || (!sfit_span_has(cell, sheet->delimiter) &&
                        !sfit_span_has(cell, sheet->quote) && !sfit_span_has(cell, '\n'))) {
    sfit_span_append(text, cell);
    return;
  }
  const size_t length = csv_write2(NULL, 0, cell.text, cell.length, quote);
  char *room = sfit_buffer_extend(text, length);
  if (room != NULL) {
    csv_write2(room, length, cell.text, cell.length, quote);
  }
}

static void write_row(const sfit_reader *reader, sfit_span row, const sfit_added_cells *added,
                      sfit_buffer *text) {
  const sfit_sheet *sheet = &((const sfit_table_state *)reader->state)->sheet;
  sfit_field room;
  sfit_span_append(text, row);
  for (size_t j = 0; j < added->count; j++) {
    append_cell(sheet, sfit_added_value(added, j, &room), text);
  }
  for (size_t j = 0; added->probabilities != NULL && j < added->count; j++) {
    const sfit_span probability = sfit_added_probability(added, j, &room);
    char *point = strchr(room.text, '.');
    if (point != NULL && sheet->decimal_comma) {
      *point = ',';
    }
    append_cell(sheet, probability, text);
  }
}

static void write_header(const sfit_reader *reader, sfit_span header, const sfit_added_cells *added,
                         sfit_buffer *text) {
  const sfit_sheet *sheet = &((const sfit_table_state *)reader->state)->sheet;
  sfit_buffer name = {0};
  sfit_span_append(text, header);
  for (size_t f = 0; f < sfit_table_field_count(added); f++) {
    append_cell(sheet, sfit_table_field_name(added, f, &name), text);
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
     .help = "a row names the columns (true); else they are numbered from 0, and 6..133 is a "
             "range"},
    {.name = "quote",
     .type = SFIT_OPTION_TEXT,
     .help = "the character around a cell that holds the separator (\"), or none"},
    {.name = "row_names",
     .type = SFIT_OPTION_FLAG,
     .help = "each row may start with a name that the header has no cell for, as R writes it"},
    {.name = "totals",
     .type = SFIT_OPTION_TEXT,
     .choices = "skip|keep",
     .help = "what to do with rows that start with Total or Sum (a last one stops the run)"},
    {0},
};

const sfit_file_format sfit_format_csv = {
    .info = {"csv", "a table with a row per example, item or candidate", options},
    .extensions = "csv tsv",
    .extension = "csv",
    .sheet = &sfit_sheet_delimited,
    .write = write_row,
    .write_header = write_header,
    SFIT_TABLE_FORMAT,
};
