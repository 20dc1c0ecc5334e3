// SPDX-License-Identifier: GPL-3.0-or-later
// What the first rows of a table show of its columns, and the guess at its settings.
#ifndef SFIT_FORMATS_TABLES_PROFILE_H
#define SFIT_FORMATS_TABLES_PROFILE_H

#include "formats/guess.h"
#include "formats/tables/sheet.h"

typedef struct sfit_column_profile {
  sfit_names values;
  uint32_t *ids; // [rows], into `values`
  // How many rows hold each. A cell can count for several.
  size_t numbers;
  size_t truths;
  size_t bits;
  size_t counted; // one more than in the row before
  double last;
  size_t odd_line; // of the first cell that is no number, or 0
  uint32_t odd_id;
} sfit_column_profile;

typedef struct sfit_profile {
  sfit_lines *lines;
  sfit_names wanted;
  sfit_sheet sheet;
  size_t width;
  size_t rows;
  sfit_column_profile *columns; // [width]
  size_t commas;                // cells that would be numbers with the other decimal mark
  size_t points;                // numbers with a point
} sfit_profile;

// Starts from a zeroed profile, or one that was read before. Free it, also after a failure.
sfit_status sfit_profile_read(sfit_profile *profile, const sfit_settling *file, sfit_error *error);
void sfit_profile_free(sfit_profile *profile);

sfit_status sfit_table_guess(sfit_guess *guess, const sfit_settling *file, sfit_error *error);

#endif
