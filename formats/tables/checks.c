// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/tables/checks.h"

#include "core/base/memory.h"
#include "core/base/number.h"

#include <math.h>

enum {
  LEAST_SUMMED = 5,  // numbers above a total; fewer add up to the next one by chance
  LEAST_REPEATS = 3, // of a header that may be data
};

static const char totals_message[] =
    "this looks like a row of totals; set data.totals to skip, or to keep if it is data";

sfit_status sfit_checks_start(sfit_table_checks *checks, const sfit_sheet *file,
                              const sfit_roles *roles, sfit_error *error) {
  const sfit_value *data = roles->data;
  const bool checked = file->format == &sfit_sheet_delimited && !roles->gold_optional;
  const bool labelled = checked && roles->columns[SFIT_ROLE_LABEL] < file->width;
  bool only_text = roles->inputs.count + roles->tokens.count > 0;
  for (size_t i = 0; i < roles->inputs.count; i++) {
    only_text &= roles->inputs.items[i].category || roles->inputs.items[i].text;
  }
  *checks = (sfit_table_checks){
      .file = file,
      .roles = roles,
      .columns = sfit_allocate(roles->inputs.count, sizeof *checks->columns),
      .watch_header = labelled && sfit_value_get(data, "header") == NULL,
      .watch_points = checked && file->delimiter == ';' && sfit_value_get(data, "decimal") == NULL,
      .watch_totals = checked && sfit_value_get(data, "totals") == NULL,
      .watch_blanks = labelled && only_text && sfit_value_get(data, "group") == NULL &&
                      sfit_value_get(data, "grouping") == NULL};
  return checks->columns != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

void sfit_checks_free(sfit_table_checks *checks) {
  free(checks->columns);
  *checks = (sfit_table_checks){0};
}

static sfit_place place_of(const sfit_table_checks *checks, size_t line) {
  return (sfit_place){sfit_lines_name(checks->file->lines), line, 0};
}

static sfit_status refuse_header(const sfit_table_checks *checks, sfit_error *error) {
  return SFIT_REFUSE(error, place_of(checks, checks->file->header_line),
                     "this row is read as the header, but its cells are values in other rows; set "
                     "data.header to false and give columns by number from 0, or to true if these "
                     "are names");
}

// A label can be its column's name, as with spam and ham, so it takes a second such sign.
static bool header_is_data(const sfit_table_checks *checks) {
  const sfit_sheet *file = checks->file;
  const size_t label = checks->roles->columns[SFIT_ROLE_LABEL];
  if (!sfit_span_is(file->cells[label], file->headings[label].name)) {
    return false;
  }
  for (size_t c = 0; c < file->width; c++) {
    const char *name = file->headings[c].name;
    double number = 0;
    if (c != label && name[0] != '\0' &&
        (sfit_span_is(file->cells[c], name) || sfit_number_parse(name, strlen(name), &number))) {
      return true;
    }
  }
  return false;
}

sfit_status sfit_checks_row(sfit_table_checks *checks, sfit_error *error) {
  const sfit_sheet *file = checks->file;
  const char *name = sfit_lines_name(file->lines);
  const bool next_file = checks->name != NULL && name != checks->name; // of a list
  if (next_file && checks->last_is_total && checks->totals == 1) {
    return SFIT_REFUSE(error, ((sfit_place){checks->name, checks->last_line, 0}), "%s",
                       totals_message);
  }
  checks->name = name;
  if (file->line == checks->last_line && !next_file) {
    return SFIT_OK; // another candidate of a wide file's row
  }
  checks->rows++;
  checks->last_line = file->line;
  checks->last_is_total = checks->watch_totals && sfit_sheet_is_total(file);
  checks->totals += checks->last_is_total;
  if (file->after_blank && !next_file && checks->blanks++ == 0) {
    checks->first_blank_line = file->line - 1;
  }
  // A row of pandas' numbered columns is a header.
  const bool named_by_number = file->width > 0 && strcmp(file->headings[0].name, "0") == 0;
  return checks->watch_header && !named_by_number && header_is_data(checks)
             ? refuse_header(checks, error)
             : SFIT_OK;
}

// A program that writes 1.200 as a fraction writes 980 as 980.000.
static void watch_points(sfit_column_facts *column, sfit_span cell, double number, size_t line) {
  const char *point = memchr(cell.text, '.', cell.length);
  const bool grouped = point != NULL && point + 4 == cell.text + cell.length && fabs(number) >= 1 &&
                       fabs(number) < 1000;
  column->has_whole |= point == NULL && number != 0;
  column->has_fraction |= (point != NULL && !grouped) || (point == NULL && fabs(number) >= 1000);
  if (grouped && point[3] == '0' && column->thousands_line == 0) {
    column->thousands_line = line;
  }
}

void sfit_checks_number(sfit_table_checks *checks, size_t input, double number) {
  sfit_column_facts *column = &checks->columns[input];
  const sfit_sheet *sheet = checks->roles->sheet;
  const size_t index = checks->roles->inputs.items[input].index;
  column->sum += number >= 0 ? number : (double)NAN;
  column->last = number;
  column->nonzero += number != 0;
  if (checks->watch_points && sheet->headings[index].cell != 0) {
    watch_points(column, sheet->cells[index], number, sheet->line);
  }
}

static sfit_status check_points(const sfit_table_checks *checks, sfit_error *error) {
  for (size_t i = 0; i < checks->roles->inputs.count; i++) {
    const sfit_column_facts *column = &checks->columns[i];
    if (column->thousands_line != 0 && column->has_whole && !column->has_fraction) {
      return SFIT_REFUSE(
          error, place_of(checks, column->thousands_line),
          "the point in column '%s' seems to stand between thousands; save the "
          "numbers without it, or set data.decimal to \".\" if it is a decimal point",
          checks->roles->inputs.items[i].name);
    }
  }
  return SFIT_OK;
}

static sfit_status refuse_total(const sfit_table_checks *checks, size_t line, sfit_error *error) {
  return SFIT_REFUSE(error, place_of(checks, line), "%s", totals_message);
}

static bool may_be_units(const sfit_sheet *sheet) {
  bool words = !sheet->numbered && sheet->width > 1 && sheet->line == sheet->header_line + 1;
  double number = 0;
  for (size_t c = 0; words && c < sheet->width; c++) {
    words = !sfit_sheet_number(sheet, c, &number);
  }
  return words;
}

void sfit_checks_explain(const sfit_sheet *sheet, sfit_error *error) {
  if (error == NULL || sheet->missing != NULL) {
    return;
  }
  if (sfit_value_get(sheet->data, "totals") == NULL && sfit_sheet_is_total(sheet)) {
    sfit_error_write(error, (sfit_place){0},
                     "%s. If this is a row of totals, set data.totals to skip", error->message);
  } else if (may_be_units(sheet)) {
    sfit_error_write(error, (sfit_place){0},
                     "%s. If this is a row of units, leave it out with data.where", error->message);
  }
}

// Whether the last row holds the sums of the others, whatever word it starts with.
static bool ends_with_sums(const sfit_table_checks *checks) {
  bool telling = false;
  for (size_t i = 0; i < checks->roles->inputs.count; i++) {
    const sfit_column_facts *column = &checks->columns[i];
    if (checks->roles->inputs.items[i].index >= checks->file->width || isnan(column->sum)) {
      continue;
    }
    if (fabs(column->sum - 2 * column->last) > 1e-6 * column->last) {
      return false;
    }
    telling |= column->nonzero > LEAST_SUMMED;
  }
  return telling;
}

sfit_status sfit_checks_end(const sfit_table_checks *checks, sfit_error *error) {
  const size_t repeats = checks->file->counts.of[SFIT_COUNT_REPEATED_HEADERS];
  if (checks->watch_blanks && checks->blanks >= 2 && checks->rows >= 2 * (checks->blanks + 1)) {
    return SFIT_REFUSE(error, place_of(checks, checks->first_blank_line),
                       "blank lines split this table as if into sentences; set data.format to "
                       "conll, or data.grouping to blank_lines, or to none if they mean nothing");
  }
  if (checks->watch_header && repeats >= LEAST_REPEATS && 10 * repeats > checks->rows) {
    return refuse_header(checks, error);
  }
  if (checks->last_is_total && checks->totals == 1) {
    return refuse_total(checks, checks->last_line, error);
  }
  if (checks->watch_totals && ends_with_sums(checks)) {
    return SFIT_REFUSE(error, place_of(checks, checks->last_line),
                       "this row holds the sums of those above it; remove it, or set data.totals "
                       "to keep if it is data");
  }
  return check_points(checks, error);
}
