// SPDX-License-Identifier: GPL-3.0-or-later
// The csv format: its keys, and how predictions are written back. delimited.c reads it.
#include "core/base/grid.h"
#include "formats/tables/table.h"

// The apostrophe keeps a spreadsheet from running the text as a formula.
static void append_cell(const sfit_sheet *sheet, sfit_span cell, sfit_buffer *text) {
  const char quote = sheet->quote;
  const bool quoted = quote != '\0' && (sfit_span_has(cell, sheet->delimiter) ||
                                        sfit_span_has(cell, quote) || sfit_span_has(cell, '\n'));
  const bool guarded = sfit_cell_needs_guard(cell.text, cell.length);
  const bool wrapped = quoted || (guarded && quote == '\'');
  sfit_buffer_add(text, &sheet->delimiter, 1);
  sfit_buffer_add(text, &quote, wrapped);
  sfit_buffer_add(text, "''", guarded ? 1U + (quote == '\'') : 0);
  for (sfit_span rest = cell; rest.text != NULL;) { // each quote is doubled
    sfit_span_append(text, sfit_span_field(&rest, quote));
    sfit_buffer_add(text, (char[]){quote, quote}, rest.text != NULL ? 2 : 0);
  }
  sfit_buffer_add(text, &quote, wrapped);
}

static void write_row(const sfit_reader *reader, sfit_span row, const sfit_added_cells *added,
                      sfit_buffer *text) {
  const sfit_sheet *sheet = &((const sfit_table_state *)reader->state)->file;
  sfit_span_append(text, row);
  for (size_t f = 0; f < sfit_table_field_count(reader, added); f++) {
    sfit_field room = {""};
    const sfit_span cell = sfit_table_field_value(reader, added, f, &room);
    char *point = f >= added->count && sheet->decimal_comma ? strchr(room.text, '.') : NULL;
    if (point != NULL) {
      *point = ',';
    }
    append_cell(sheet, cell, text);
  }
}

static void write_header(const sfit_reader *reader, sfit_span header, const sfit_added_cells *added,
                         sfit_buffer *text) {
  const sfit_sheet *sheet = &((const sfit_table_state *)reader->state)->file;
  sfit_buffer name = {0};
  sfit_span_append(text, header);
  for (size_t f = 0; f < sfit_table_field_count(reader, added); f++) {
    append_cell(sheet, sfit_table_field_name(reader, added, f, &name), text);
  }
  text->failed |= name.failed;
  sfit_buffer_free(&name);
}

static const sfit_option options[] = {
    {.name = "delimiter",
     .type = SFIT_OPTION_TEXT,
     .help = "the character between cells, or tab (found from the header: , ; tab or |)"},
    {.name = "decimal", .type = SFIT_OPTION_TEXT, .choices = ".|,", .help = "the decimal mark (.)"},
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
