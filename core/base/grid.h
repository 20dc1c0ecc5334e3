// SPDX-License-Identifier: GPL-3.0-or-later
// Tables of text. Whatever a cell holds stays text in every form.
#ifndef SFIT_CORE_BASE_GRID_H
#define SFIT_CORE_BASE_GRID_H

#include "core/base/buffer.h"

// Whether to write an apostrophe before the cell, so that a spreadsheet takes it as text and not as
// a formula. Numbers and a bare + or - need none.
bool sfit_cell_needs_guard(const char *cell, size_t length);

// Appends one field of a TSV file, guarded if need be: a backslash, tab, newline or carriage return
// becomes \\, \t, \n or \r. Unescaping undoes both in place, and returns the new length.
void sfit_tsv_escape(sfit_buffer *text, const char *field);
size_t sfit_tsv_unescape(char *field);
// Splits a line in place and unescapes its first `room` fields. Returns how many the line has.
size_t sfit_tsv_split(char *line, char **fields, size_t room);

// Appends a name as valid UTF-8 with its control characters spelt out, and returns its width on a
// terminal.
size_t sfit_visible_add(sfit_buffer *text, const char *name);

typedef enum sfit_grid_form {
  SFIT_GRID_TERMINAL, // aligned, with control characters made visible
  SFIT_GRID_TSV,      // by sfit_tsv_escape
  SFIT_GRID_MARKDOWN,
  SFIT_GRID_LATEX,
} sfit_grid_form;

// A table for people. Zero-initialise and set `align`; the first row is the header.
typedef struct sfit_grid {
  const char *align; // a letter per column: 'l' for text, 'r' for numbers
  sfit_buffer cells; // each followed by a NUL
  size_t count;
} sfit_grid;

// Adds the next cell, row by row.
void sfit_grid_add(sfit_grid *grid, const char *pattern, ...) SFIT_PRINTF(2, 3);
// A failed allocation, here or earlier, is left in `text`.
void sfit_grid_print(const sfit_grid *grid, sfit_grid_form form, sfit_buffer *text);
// Appends lines to stand below a table in that form. They hold no control character but newlines.
void sfit_grid_print_notes(const char *lines, sfit_grid_form form, sfit_buffer *text);
void sfit_grid_free(sfit_grid *grid);

#endif
