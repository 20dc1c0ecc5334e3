// SPDX-License-Identifier: GPL-3.0-or-later
// The steps of guessing a table's keys, in the order that table.c takes them.
#ifndef SFIT_FORMATS_GUESS_TABLE_H
#define SFIT_FORMATS_GUESS_TABLE_H

#include "formats/guess/guess.h"
#include "formats/guess/sample.h"
#include "formats/tables/sheet.h"

typedef struct sfit_table_guesser {
  sfit_guess *guess;
  const sfit_schema_draft *file;
  sfit_lines *lines;
  sfit_names wanted;
  sfit_sheet sheet;
  sfit_profile profile;
  sfit_names gaps;   // the texts of missing cells
  size_t total_rows; // those that start with a word such as Total
  bool ends_in_total;
  bool header_given;               // by the user
  size_t first_line;               // of the rows
  size_t units_line;               // of a row that the profile leaves out, or 0
  size_t label;                    // or SFIT_NONE
  const sfit_column_profile *gold; // the column of labels or of their lists, or null
  enum { SFIT_ROWS_EXAMPLES, SFIT_ROWS_CANDIDATES, SFIT_ROWS_CHOICES, SFIT_ROWS_TOKENS } rows_are;
} sfit_table_guesser;

sfit_status sfit_table_guess(sfit_guess *guess, const sfit_schema_draft *file,
                             const sfit_sample *sample, sfit_error *error);

// A division of the profile's rows by the values of some columns.
typedef struct sfit_division {
  size_t columns[3];
  size_t column_count;
  uint32_t *groups; // [rows]; the caller frees this
  uint32_t *notes;  // [rows], room for a number per group
  size_t count;
  size_t runs; // of adjacent rows in one group
} sfit_division;

enum { SFIT_MOST_GROUPED_COLUMNS = 300 }; // of a table that is searched for groups

sfit_status sfit_division_start(const sfit_profile *profile, sfit_division *division,
                                sfit_error *error);
sfit_status sfit_division_make(const sfit_profile *profile, sfit_division *division,
                               sfit_error *error);
// Writes its columns as data.group.
sfit_status sfit_division_put(sfit_table_guesser *self, const sfit_division *division,
                              sfit_error *error);

// layout.c: finds the keys that split the file into cells, and reads the profile with them.
sfit_status sfit_table_read_profile(sfit_table_guesser *self, const sfit_sample *sample,
                                    sfit_error *error);
void sfit_table_guesser_free(sfit_table_guesser *self);
// Puts an expression that starts with a column's name. A condition joins any earlier data.where.
sfit_status sfit_table_put_expression(sfit_value *map, const char *key, const char *column,
                                      const char *rest, sfit_error *error);

// choices.c and sentences.c: each looks for groups of rows, and if it finds them sets `rows_are`.
// The first heeds `label` if there is one, and the second needs it.
sfit_status sfit_table_find_choices(sfit_table_guesser *self, sfit_error *error);
sfit_status sfit_table_find_sentences(sfit_table_guesser *self, sfit_error *error);
// wide.c: the same for a row per choice. `given` is the user's column to predict, or SFIT_NONE.
sfit_status sfit_table_find_wide(sfit_table_guesser *self, size_t given, sfit_error *error);

#endif
