// SPDX-License-Identifier: GPL-3.0-or-later
// Signs that a csv file is not the table that its keys describe. Each refusal names the key that
// decides the matter, and a check is made only while that key is unset.
#ifndef SFIT_FORMATS_TABLES_CHECKS_H
#define SFIT_FORMATS_TABLES_CHECKS_H

#include "formats/tables/roles.h"

// What one column of numbers has held.
typedef struct sfit_column_facts {
  double sum; // NAN once it has held a negative number
  double last;
  size_t nonzero;
  // In a file with semicolons:
  bool has_whole;        // a number above 0 with no point
  bool has_fraction;     // a number that shows that points do not stand between thousands
  size_t thousands_line; // of a cell such as 1.200, or 0
} sfit_column_facts;

typedef struct sfit_table_checks {
  const sfit_sheet *file;
  const sfit_roles *roles;
  sfit_column_facts *columns; // [roles->inputs.count]
  bool watch_header;
  bool watch_totals;
  bool watch_blanks;
  bool watch_points;
  size_t rows;
  const char *name; // of the last row's file
  size_t last_line;
  size_t totals; // rows that start with a word such as "Total"
  bool last_is_total;
  size_t blanks; // runs of blank lines between rows
  size_t first_blank_line;
} sfit_table_checks;

// The roles are bound. A file to predict, where a wrong row harms no other, is not checked.
sfit_status sfit_checks_start(sfit_table_checks *checks, const sfit_sheet *file,
                              const sfit_roles *roles, sfit_error *error);
// Before each row is read.
sfit_status sfit_checks_row(sfit_table_checks *checks, sfit_error *error);
// Takes in the present row's number in one of the roles' inputs.
void sfit_checks_number(sfit_table_checks *checks, size_t input, double number);
// Puts the likelier cause in the message, if the present row failed because it holds totals or
// units.
void sfit_checks_explain(const sfit_sheet *sheet, sfit_error *error);
sfit_status sfit_checks_end(const sfit_table_checks *checks, sfit_error *error);
void sfit_checks_free(sfit_table_checks *checks);

#endif
