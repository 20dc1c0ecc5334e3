// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/tables/formula.h"

#include "core/base/memory.h"
#include "core/base/number.h"

#include <math.h>

void sfit_formula_free(sfit_formula *formula) {
  sfit_expression_free(&formula->expression);
  free(formula->columns);
  *formula = (sfit_formula){0};
}

static bool is_bare_name(const sfit_formula *formula) {
  sfit_span text = sfit_span_trim(sfit_span_of(formula->source->text));
  if (text.length > 2 && text.text[0] == '`') {
    text = (sfit_span){text.text + 1, text.length - 2};
  }
  return formula->expression.count == 1 && sfit_span_is(text, formula->expression.operands[0].name);
}

static sfit_status find_columns(sfit_formula *formula, sfit_sheet *sheet, sfit_error *error) {
  formula->columns = sfit_allocate(formula->expression.count, sizeof *formula->columns);
  if (formula->columns == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t i = 0; i < formula->expression.count; i++) {
    const char *name = formula->expression.operands[i].name;
    SFIT_TRY(sfit_sheet_find(sheet, name, &formula->columns[i], error));
    if (formula->columns[i] == SFIT_AMBIGUOUS) {
      return sfit_sheet_refuse_twice(sheet, name, error);
    }
    if (formula->columns[i] == SFIT_NONE && formula->absent == NULL) {
      formula->absent = name;
    }
  }
  formula->is_column = is_bare_name(formula);
  return SFIT_OK;
}

sfit_status sfit_formula_create(const sfit_value *source, sfit_sheet *sheet, sfit_formula *formula,
                                sfit_error *error) {
  *formula = (sfit_formula){0};
  if (source->text == NULL) {
    return SFIT_REFUSE(error, source->place,
                       "this is no expression; write one such as cost / 100, in quotes if it holds "
                       "a colon or a comma");
  }
  SFIT_TRY(sfit_expression_create(source->text, source->place, &formula->expression, error));
  formula->source = source;
  const sfit_status status = find_columns(formula, sheet, error);
  if (status != SFIT_OK) {
    sfit_formula_free(formula);
  }
  return status;
}

sfit_status sfit_formula_allow_absent(sfit_formula *formula, sfit_sheet *sheet, sfit_error *error) {
  const sfit_value *source = formula->source;
  sfit_names absent = {0};
  sfit_buffer text = {0};
  for (size_t i = 0; i < formula->expression.count; i++) {
    const char *name = formula->expression.operands[i].name;
    text.failed |= formula->columns[i] == SFIT_NONE &&
                   sfit_names_add(&absent, name, strlen(name)) == SFIT_NO_ID;
  }
  sfit_formula_free(formula);
  formula->source = source;
  sfit_status status = sfit_expression_replace_tests(source->text, &absent, &text, error);
  if (status == SFIT_OK) {
    status = sfit_expression_create(text.bytes, source->place, &formula->expression, error);
  }
  status = status == SFIT_OK ? find_columns(formula, sheet, error) : status;
  if (status != SFIT_OK) {
    sfit_formula_free(formula);
  }
  sfit_names_free(&absent);
  sfit_buffer_free(&text);
  return status;
}

sfit_status sfit_formula_refuse_absent(const sfit_formula *formula, const sfit_sheet *sheet,
                                       sfit_error *error) {
  sfit_nearest nearest = {.typed = formula->absent};
  for (size_t c = 0; c < sheet->width; c++) {
    sfit_nearest_offer(&nearest, sheet->headings[c].name, strlen(sheet->headings[c].name));
  }
  const bool near = nearest.name[0] != '\0';
  return SFIT_REFUSE(error, formula->source->place,
                     "%s has no column '%s', which '%.200s' reads; %s%s%s",
                     sfit_lines_name(sheet->lines), formula->absent, formula->source->text,
                     near ? "did you mean '" : "check the name, and put text in double quotes",
                     nearest.name, near ? "'?" : "");
}

// Whether the expression looks for this very cell as text, as in  x == "NA" ? 0 : x.
static bool matches_text(const sfit_formula *formula, const sfit_sheet *sheet, size_t column) {
  for (size_t i = 0; i < formula->expression.count; i++) {
    const char *text = formula->expression.operands[i].text;
    if (formula->columns[i] == column && text != NULL &&
        sfit_span_is(sfit_sheet_cell(sheet, column), text)) {
      return true;
    }
  }
  return false;
}

// The first value other than 0 under any outcome of the tests that cannot be made, or else 0.
// Beyond MOST_TESTS, tests share outcomes; all of them true is still tried, which decides && and
// ||.
static double try_outcomes(const sfit_formula *formula) {
  enum { MOST_TESTS = 10 };
  const sfit_expression *expression = &formula->expression;
  for (size_t failed = 0;; failed++) { // a bit for each test
    size_t tests = 0;
    for (size_t i = 0; i < expression->count; i++) {
      if (formula->columns[i] == SFIT_NONE) {
        expression->values[i] = (failed >> (tests++ % MOST_TESTS) & 1U) == 0;
      }
    }
    const double value = sfit_expression_evaluate(expression);
    if (value != 0 || (failed + 1) >> sfit_min(tests, MOST_TESTS) != 0) {
      return value;
    }
  }
}

sfit_status sfit_formula_evaluate(const sfit_formula *formula, const sfit_sheet *sheet,
                                  double *value, size_t *missing, sfit_error *error) {
  const sfit_expression *expression = &formula->expression;
  *missing = SFIT_NONE;
  for (size_t i = 0; i < expression->count; i++) {
    const size_t column = formula->columns[i];
    const char *text = expression->operands[i].text;
    double *operand = &expression->values[i];
    if (column == SFIT_NONE) {
      continue;
    }
    if (text != NULL) {
      *operand = sfit_span_is(sfit_sheet_cell(sheet, column), text);
      continue;
    }
    const bool gap = sfit_sheet_is_missing(sheet, column);
    bool truth = false;
    if (!gap && sfit_sheet_number(sheet, column, operand)) {
      continue;
    }
    const bool is_truth = !gap && sfit_sheet_truth(sheet, column, &truth);
    *operand = is_truth ? (double)truth : (double)NAN;
    if (is_truth || matches_text(formula, sheet, column)) {
      continue;
    }
    if (!gap) {
      return sfit_sheet_refuse_number(
          sheet, column, "an expression can only compare text, as in NAME == \"text\"", error);
    }
    *missing = column;
  }
  *value = formula->absent != NULL ? try_outcomes(formula) : sfit_expression_evaluate(expression);
  return SFIT_OK;
}

sfit_status sfit_formula_check(const sfit_formula *formula, const sfit_sheet *sheet, double value,
                               size_t missing, sfit_error *error) {
  if (missing == SFIT_NONE && isfinite(value)) {
    return SFIT_OK;
  }
  const sfit_value *source = formula->source;
  char place[256] = "";
  if (source->place.file != NULL && source->place.line > 0) {
    sfit_format(place, sizeof place, " (%.200s:%zu)", source->place.file, source->place.line);
  }
  if (missing != SFIT_NONE) {
    const char *name = sheet->headings[missing].name;
    return SFIT_REFUSE(error, sfit_sheet_place(sheet, missing),
                       "'%.200s'%s needs column '%s', which has no value here; fill it in, or test "
                       "for it with %s == \"%.*s\"",
                       source->text, place, name, name, SFIT_SHOWN(sheet->cells[missing]));
  }
  return SFIT_REFUSE(error, sfit_sheet_place(sheet, SFIT_NONE),
                     "'%.200s'%s is not finite here; guard it, as in x > 0 ? log(x) : 0, or leave "
                     "the row out with data.where",
                     source->text, place);
}

sfit_status sfit_formula_assign(const sfit_formula *formula, const sfit_sheet *from, sfit_sheet *to,
                                size_t column, sfit_error *error) {
  if (formula->is_column) {
    const size_t source = formula->columns[0];
    to->cells[column] = from->cells[source];
    to->numbers[column] = from->numbers != NULL ? from->numbers[source] : 0;
    to->headings[column].cell = from->headings[source].cell;
    return SFIT_OK;
  }
  double value = 0;
  size_t missing = SFIT_NONE;
  SFIT_TRY(sfit_formula_evaluate(formula, from, &value, &missing, error));
  to->headings[column].cell = missing != SFIT_NONE ? from->headings[missing].cell : 0;
  if (missing != SFIT_NONE) {
    to->cells[column] = sfit_span_of(sfit_sheet_gap);
    return SFIT_OK;
  }
  sfit_sheet_set_number(to, column, value);
  return sfit_formula_check(formula, from, value, missing, error);
}
