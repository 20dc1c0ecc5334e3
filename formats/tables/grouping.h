// SPDX-License-Identifier: GPL-3.0-or-later
// Tells which group each row of a table belongs to.
#ifndef SFIT_FORMATS_TABLES_GROUPING_H
#define SFIT_FORMATS_TABLES_GROUPING_H

#include "formats/tables/roles.h"
#include "formats/text/spellings.h"

typedef enum sfit_grouping {
  SFIT_GROUPING_NONE,
  SFIT_GROUPING_VALUE,
  SFIT_GROUPING_ADJACENT, // from here on, a group starts at a row that is `after_blank`
  SFIT_GROUPING_FIRST_ROW,
  SFIT_GROUPING_BLANK_LINES,
} sfit_grouping;

// data.grouping or, without it, what data.group implies.
sfit_grouping sfit_grouping_of(const sfit_value *data);

typedef struct sfit_grouper {
  sfit_roles *roles;
  sfit_grouping grouping;
  size_t count;   // groups so far
  size_t present; // the group of the present row, numbered in the order of first rows
  bool is_new;    // that row is the group's first

  // When grouping by value.
  sfit_names names;
  sfit_spellings spellings;
  size_t rows;
  size_t runs;        // of adjacent rows of one group
  size_t return_line; // where a group first comes back after another, or 0
  size_t returned;    // that group
} sfit_grouper;

void sfit_grouper_start(sfit_grouper *grouper, sfit_roles *roles);
// Takes in the present row. Call it for every row.
sfit_status sfit_grouper_row(sfit_grouper *grouper, sfit_error *error);
// Refuses sequences whose numbers seem to restart, unless data.grouping is set.
sfit_status sfit_grouper_check(const sfit_grouper *grouper, sfit_error *error);
void sfit_grouper_free(sfit_grouper *grouper);

#endif
