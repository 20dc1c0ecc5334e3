// SPDX-License-Identifier: GPL-3.0-or-later
// Signs that a csv file is not the table that its keys describe. Each refusal names the key that
// decides the matter, and a check is made only while that key is unset.
#ifndef SFIT_FORMATS_TABLES_CHECKS_H
#define SFIT_FORMATS_TABLES_CHECKS_H

#include "formats/tables/roles.h"

#include <math.h>

// Of one column of numbers, for telling a row of totals.
typedef struct sfit_column_sum {
  double sum; // NAN once it has held a negative number
  double last;
  size_t nonzero;
} sfit_column_sum;

static inline void sfit_column_sum_add(sfit_column_sum *column, double number) {
  column->sum += number >= 0 ? number : (double)NAN;
  column->last = number;
  column->nonzero += number != 0;
}

typedef struct sfit_table_checks {
  const sfit_sheet *file;
  const sfit_roles *roles;
  sfit_column_sum *sums; // [roles->inputs.count]
  bool watch_header;
  bool watch_totals;
  bool watch_blanks;
  size_t rows;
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
// Puts the likelier cause in the message, if the present row failed because it holds totals.
void sfit_checks_explain(const sfit_sheet *sheet, sfit_error *error);
sfit_status sfit_checks_end(const sfit_table_checks *checks, sfit_error *error);
void sfit_checks_free(sfit_table_checks *checks);

#endif
