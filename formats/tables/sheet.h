// SPDX-License-Identifier: GPL-3.0-or-later
// A file with named columns, row by row: what csv and arff have in common.
#ifndef SFIT_FORMATS_TABLES_SHEET_H
#define SFIT_FORMATS_TABLES_SHEET_H

#include "formats/counts.h"
#include "formats/format.h"

#define SFIT_AMBIGUOUS (SIZE_MAX - 1) // in place of a column: several have the name

typedef struct sfit_heading {
  char *name;         // may be empty
  bool category;      // the file declares it one
  sfit_names values;  // those that the file declares, if any
  size_t cell;        // its place in a row of the file, from 1; 0 for a column that is computed
  bool only_if_named; // it is no feature unless a key names it as one
  bool changed;       // by a scenario, itself or through what it is made from; top layer only
} sfit_heading;

typedef struct sfit_digits {
  char text[32];
} sfit_digits;

// Set the first group, and zero the rest.
typedef struct sfit_sheet {
  const struct sfit_sheet_format *format;
  sfit_lines *lines;        // borrowed
  const sfit_value *data;   // the settings
  const sfit_names *wanted; // names that stand in the header
  size_t least_width;       // of a line that can be the header
  size_t training_width;    // or 0. With no header, empty cells up to it end no row early
  // If not null, it is called with each row of data that is left out.
  void (*on_left_out)(void *context, sfit_span row);
  void *context;
  // For a layer (layers.h): the sheet whose rows it changes, and how.
  struct sfit_sheet *below;
  const struct sfit_layer_settings *layer;

  size_t width;
  sfit_heading *headings; // [width]
  size_t headings_capacity;
  sfit_names keys;     // each name, as it is and folded
  size_t *key_columns; // [keys.count]
  size_t key_columns_capacity;
  sfit_buffer header; // as the file has it
  size_t header_line;
  bool padded;   // its first row ends in separators, with no text after them
  bool numbered; // the file has no header, and its columns are named from 0
  char delimiter;
  char quote; // or 0
  bool decimal_comma;
  const char *missing;             // the format's own mark of a cell with no value, or null
  const sfit_value *missing_texts; // data.missing, or null
  ptrdiff_t label_count;           // MEKA's -C: the first so many columns, or if negative the last

  // The present row.
  sfit_span row; // as the file has it; its text is null at the end
  size_t line;
  sfit_span *cells;    // [width], trimmed. For the text of a layer's cell, use sfit_sheet_cell
  double *numbers;     // [width] in a layer: the values of the cells that it computed
  sfit_digits *digits; // [width] in a layer: room for those as text
  double weight;
  bool after_blank; // an empty row lies between it and the row before
  bool sparse;      // only the `listed` cells differ from their column's first value, or 0
  size_t *listed;   // [width]
  size_t listed_count;

  sfit_counts counts;
  // After a refusal: whether data.quote, data.row_names or data.delimiter may cure it.
  bool bare_quotes;
  bool short_header;
  bool ragged;

  void *state; // the format's
  sfit_buffer scratch;
} sfit_sheet;

typedef struct sfit_sheet_format {
  size_t state_bytes;
  sfit_status (*read_header)(sfit_sheet *sheet, sfit_error *error);
  sfit_status (*read_row)(sfit_sheet *sheet, sfit_error *error);
  void (*stop)(sfit_sheet *sheet); // may be null
} sfit_sheet_format;

extern const sfit_sheet_format sfit_sheet_delimited;

// The text of a cell that its format marks as having no value. It is known by its address.
extern const char sfit_sheet_gap[];

// Reads the header. Free the sheet, also after a failure.
sfit_status sfit_sheet_start(sfit_sheet *sheet, sfit_error *error);
void sfit_sheet_free(sfit_sheet *sheet);

static inline sfit_status sfit_sheet_next(sfit_sheet *sheet, sfit_error *error) {
  return sheet->format->read_row(sheet, error);
}

sfit_status sfit_sheet_add_heading(sfit_sheet *sheet, sfit_span name, sfit_error *error);
void sfit_sheet_clear_headings(sfit_sheet *sheet);
// The column with just that name or, failing that, with it in another case: else SFIT_NONE, or
// SFIT_AMBIGUOUS.
sfit_status sfit_sheet_find(sfit_sheet *sheet, const char *name, size_t *column, sfit_error *error);
sfit_status sfit_sheet_refuse_twice(const sfit_sheet *sheet, const char *name, sfit_error *error);
// What a sparse row has in a column that it does not list.
sfit_span sfit_sheet_omitted(const sfit_sheet *sheet, size_t column);

// The text of a cell of the present row.
sfit_span sfit_sheet_cell(const sfit_sheet *sheet, size_t column);
// Gives a layer's cell a value, which is turned into text only if that is asked for.
void sfit_sheet_set_number(sfit_sheet *sheet, size_t column, double number);

// A cell of the present row, or with SFIT_NONE the row. Cells count from 1.
sfit_place sfit_sheet_place(const sfit_sheet *sheet, size_t column);
// Whether a cell has no value: by its format's mark, by data.missing or, without either, by being
// empty or a usual text such as NA.
bool sfit_sheet_is_missing(const sfit_sheet *sheet, size_t column);
// Whether the first filled cell of the present row is a word such as "Total".
bool sfit_sheet_is_total(const sfit_sheet *sheet);
// Refuses a file that gave no example, and says if rows were left out.
sfit_status sfit_sheet_refuse_empty(const sfit_sheet *sheet, sfit_error *error);
// Counts the present row as left out.
void sfit_sheet_leave_out(sfit_sheet *sheet, sfit_count_kind reason);

// Each is false for a cell of another kind. Truth is true/false or yes/no; a bit is that, y/n or a
// number that is 0 or 1.
bool sfit_sheet_number(const sfit_sheet *sheet, size_t column, double *number);
bool sfit_sheet_truth(const sfit_sheet *sheet, size_t column, bool *truth);
bool sfit_sheet_bit(const sfit_sheet *sheet, size_t column, bool *bit);
// Says why a cell is no number, or no bit. `cure` is for a cell that looks nothing like a number.
sfit_status sfit_sheet_refuse_number(const sfit_sheet *sheet, size_t column, const char *cure,
                                     sfit_error *error);
sfit_status sfit_sheet_refuse_bit(const sfit_sheet *sheet, size_t column, sfit_error *error);

// Appends the labels of a Mulan .xml file to a list.
sfit_status sfit_mulan_read(const char *path, sfit_value *list, sfit_error *error);

#endif
