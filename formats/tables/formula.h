// SPDX-License-Identifier: GPL-3.0-or-later
// An expression whose names are a sheet's columns.
#ifndef SFIT_FORMATS_TABLES_FORMULA_H
#define SFIT_FORMATS_TABLES_FORMULA_H

#include "core/base/expression.h"
#include "formats/tables/sheet.h"

typedef struct sfit_formula {
  const sfit_value *source; // the setting; null for no formula
  sfit_expression expression;
  size_t *columns;    // [expression.count]; SFIT_NONE for a name that the sheet lacks
  const char *absent; // the first such name, or null
  bool is_column;     // it is a bare name, and so can give text too
} sfit_formula;

// Names that the sheet lacks are no failure, but must be refused or allowed before it is evaluated.
sfit_status sfit_formula_create(const sfit_value *source, sfit_sheet *sheet, sfit_formula *formula,
                                sfit_error *error);
sfit_status sfit_formula_refuse_absent(const sfit_formula *formula, const sfit_sheet *sheet,
                                       sfit_error *error);
// For a condition. Its value is then 0 only in rows where it is so whatever those columns hold.
sfit_status sfit_formula_allow_absent(sfit_formula *formula, sfit_sheet *sheet, sfit_error *error);
void sfit_formula_free(sfit_formula *formula);

// The value in the present row, which need not be finite. It is of no use unless `missing` is
// SFIT_NONE; else that is a column whose number is missing.
sfit_status sfit_formula_evaluate(const sfit_formula *formula, const sfit_sheet *sheet,
                                  double *value, size_t *missing, sfit_error *error);
// Refuses a value that is missing or not finite.
sfit_status sfit_formula_check(const sfit_formula *formula, const sfit_sheet *sheet, double value,
                               size_t missing, sfit_error *error);
// Puts the value in a cell of `to`. It is missing if a number that it needs is.
sfit_status sfit_formula_assign(const sfit_formula *formula, const sfit_sheet *from, sfit_sheet *to,
                                size_t column, sfit_error *error);

#endif
