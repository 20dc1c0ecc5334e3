// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/tables/sheet.h"

#include "core/base/memory.h"
#include "core/base/number.h"

const char sfit_sheet_gap[] = "?";
// The text of a cell whose value is in `numbers`. It too is known by its address.
static const char computed[] = "0";

// What may differ between the headers of two arff files.
static bool is_arff_remark(sfit_span line) {
  return line.text[0] == '%' || sfit_span_is_keyword(sfit_span_word(&line), "@relation");
}

sfit_status sfit_sheet_start(sfit_sheet *sheet, sfit_error *error) {
  sheet->state = sfit_allocate(1, sheet->format->state_bytes);
  if (sheet->state == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  sheet->weight = 1;
  sheet->missing_texts = sfit_value_get(sheet->data, "missing");
  for (size_t i = 0; i < sfit_entry_count(sheet->missing_texts); i++) {
    if (sfit_entry_at(sheet->missing_texts, i)->text == NULL) {
      return SFIT_REFUSE(error, sheet->missing_texts->place,
                         "data.missing is no list of texts; write it as [NA, \"\", -999]");
    }
  }
  SFIT_TRY(sheet->format->read_header(sheet, error));
  if (sheet->lines != NULL && sheet->below == NULL && !sheet->numbered) {
    sfit_lines_end_header(sheet->lines, sheet->missing != NULL ? is_arff_remark : NULL);
  }
  sheet->cells = sfit_allocate(sheet->width, sizeof *sheet->cells);
  sheet->listed = sfit_allocate(sheet->width, sizeof *sheet->listed);
  if (sheet->below != NULL) {
    sheet->numbers = sfit_allocate(sheet->width, sizeof *sheet->numbers);
    sheet->digits = sfit_allocate(sheet->width, sizeof *sheet->digits);
  }
  if (sheet->cells == NULL || sheet->listed == NULL ||
      (sheet->below != NULL && (sheet->numbers == NULL || sheet->digits == NULL))) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  return sfit_buffer_status(&sheet->header, error);
}

void sfit_sheet_clear_headings(sfit_sheet *sheet) {
  for (size_t c = 0; c < sheet->width; c++) {
    free(sheet->headings[c].name);
    sfit_names_free(&sheet->headings[c].values);
  }
  sheet->width = 0;
  sfit_names_free(&sheet->keys);
}

void sfit_sheet_free(sfit_sheet *sheet) {
  if (sheet->state != NULL && sheet->format->stop != NULL) {
    sheet->format->stop(sheet);
  }
  sfit_sheet_clear_headings(sheet);
  sfit_buffer_free(&sheet->header);
  sfit_buffer_free(&sheet->scratch);
  free(sheet->state);
  free(sheet->headings);
  free(sheet->key_columns);
  free(sheet->cells);
  free(sheet->listed);
  free(sheet->numbers);
  free(sheet->digits);
  *sheet = (sfit_sheet){0};
}

// Leaves the key in `scratch`. Its first byte keeps the two kinds apart.
static sfit_status make_key(sfit_sheet *sheet, sfit_span name, bool folded, sfit_error *error) {
  sfit_buffer_clear(&sheet->scratch);
  sfit_buffer_add(&sheet->scratch, folded ? "~" : "=", 1);
  if (folded) {
    sfit_span_fold(sfit_span_trim_cell(name), &sheet->scratch);
  } else {
    sfit_span_append(&sheet->scratch, name);
  }
  return sfit_buffer_status(&sheet->scratch, error);
}

sfit_status sfit_sheet_add_heading(sfit_sheet *sheet, sfit_span name, sfit_error *error) {
  for (int folded = 0; folded <= 1 && name.length > 0; folded++) {
    const size_t known = sheet->keys.count;
    SFIT_TRY(make_key(sheet, name, folded, error));
    const uint32_t key = sfit_names_add(&sheet->keys, sheet->scratch.bytes, sheet->scratch.length);
    if (key == SFIT_NO_ID ||
        !SFIT_RESERVE(sheet->key_columns, sheet->key_columns_capacity, known + 1)) {
      return SFIT_OUT_OF_MEMORY(error);
    }
    sheet->key_columns[key] = key == known ? sheet->width : SFIT_AMBIGUOUS;
  }
  char *copy = strndup(name.text, name.length);
  if (copy == NULL || !SFIT_RESERVE(sheet->headings, sheet->headings_capacity, sheet->width + 1)) {
    free(copy);
    return SFIT_OUT_OF_MEMORY(error);
  }
  sheet->headings[sheet->width] = (sfit_heading){.name = copy, .cell = sheet->width + 1};
  sheet->width++;
  return SFIT_OK;
}

sfit_status sfit_sheet_find(sfit_sheet *sheet, const char *name, size_t *column,
                            sfit_error *error) {
  *column = SFIT_NONE;
  for (int folded = 0; folded <= 1 && *column == SFIT_NONE; folded++) {
    SFIT_TRY(make_key(sheet, sfit_span_of(name), folded, error));
    const uint32_t key = sfit_names_find(&sheet->keys, sheet->scratch.bytes, sheet->scratch.length);
    *column = key != SFIT_NO_ID ? sheet->key_columns[key] : SFIT_NONE;
  }
  return SFIT_OK;
}

sfit_status sfit_sheet_refuse_twice(const sfit_sheet *sheet, const char *name, sfit_error *error) {
  return SFIT_REFUSE(error, ((sfit_place){sfit_lines_name(sheet->lines), sheet->header_line, 0}),
                     "two columns are named '%s'; give each a name of its own", name);
}

sfit_span sfit_sheet_cell(const sfit_sheet *sheet, size_t column) {
  if (sheet->cells[column].text != computed) {
    return sheet->cells[column];
  }
  char *text = sheet->digits[column].text;
  sfit_format(text, sizeof(sfit_digits), "%.15g", sheet->numbers[column]);
  return sfit_span_of(text);
}

void sfit_sheet_set_number(sfit_sheet *sheet, size_t column, double number) {
  sheet->cells[column] = (sfit_span){computed, 1};
  sheet->numbers[column] = number == 0 ? 0 : number; // never -0
}

sfit_span sfit_sheet_omitted(const sfit_sheet *sheet, size_t column) {
  const sfit_names *values = &sheet->headings[column].values;
  static const char zero[] = "0";
  return sfit_span_of(values->count > 0 ? sfit_names_text(values, 0) : zero);
}

sfit_place sfit_sheet_place(const sfit_sheet *sheet, size_t column) {
  return (sfit_place){sfit_lines_name(sheet->lines), sheet->line,
                      column != SFIT_NONE ? sheet->headings[column].cell : 0};
}

// Spreadsheets may write a decimal comma, and typeset tables the minus sign U+2212.
static bool parse_local(sfit_span cell, bool decimal_comma, double *number) {
  static const char minus[] = "\u2212";
  const size_t minus_bytes = sizeof minus - 1;
  char copy[128];
  size_t length = 0;
  if (cell.length > minus_bytes && memcmp(cell.text, minus, minus_bytes) == 0) {
    copy[length++] = '-';
    cell = sfit_span_from(cell, minus_bytes);
  }
  if (cell.length >= sizeof copy || (decimal_comma && sfit_span_has(cell, '.'))) {
    return false;
  }
  memcpy(copy + length, cell.text, cell.length);
  length += cell.length;
  char *comma = decimal_comma ? memchr(copy, ',', length) : NULL;
  if (comma != NULL) {
    *comma = '.';
  }
  return sfit_number_parse(copy, length, number);
}

bool sfit_sheet_number(const sfit_sheet *sheet, size_t column, double *number) {
  const sfit_span cell = sheet->cells[column];
  if (cell.text == computed) {
    *number = sheet->numbers[column];
    return true;
  }
  return (!sheet->decimal_comma && sfit_number_parse(cell.text, cell.length, number)) ||
         parse_local(cell, sheet->decimal_comma, number);
}

// A listed number stands for every way to write it: -999 for -999.0 too.
static bool is_listed_as_missing(const sfit_sheet *sheet, size_t column) {
  double number = 0;
  double listed = 0;
  for (size_t i = 0; i < sfit_entry_count(sheet->missing_texts); i++) {
    const char *text = sfit_entry_at(sheet->missing_texts, i)->text;
    if (sfit_span_is(sheet->cells[column], text) ||
        (sfit_number_parse(text, strlen(text), &listed) &&
         sfit_sheet_number(sheet, column, &number) && number == listed)) {
      return true;
    }
  }
  return false;
}

bool sfit_sheet_is_missing(const sfit_sheet *sheet, size_t column) {
  static const char *const usual[] = {"NA",  "N/A",  "n/a",  "#N/A", "<NA>", "NaN",
                                      "nan", "NULL", "null", "?",    "."};
  const sfit_span cell = sheet->cells[column];
  if (cell.text == sfit_sheet_gap || cell.text == computed) {
    return cell.text == sfit_sheet_gap;
  }
  if (sheet->missing_texts != NULL || sheet->missing != NULL) {
    return is_listed_as_missing(sheet, column);
  }
  if (cell.length == 0 || cell.length > 4 || sfit_is_digit(cell.text[cell.length - 1])) {
    return cell.length == 0;
  }
  for (size_t i = 0; i < SFIT_COUNT_OF(usual); i++) {
    if (cell.text[0] == usual[i][0] && sfit_span_is(cell, usual[i])) {
      return true;
    }
  }
  return false;
}

bool sfit_sheet_is_total(const sfit_sheet *sheet) {
  static const char *const words[] = {"total", "totals", "grand total", "subtotal", "sum"};
  size_t c = 0;
  while (c + 1 < sheet->width && sheet->cells[c].length == 0) {
    c++;
  }
  sfit_span word = sheet->cells[c];
  word.length -= word.length > 0 && word.text[word.length - 1] == ':';
  for (size_t i = 0; word.length > 0 && word.text[0] > '9' && i < SFIT_COUNT_OF(words); i++) {
    if (sfit_span_is_keyword(word, words[i])) {
      return true;
    }
  }
  return false;
}

sfit_status sfit_sheet_refuse_empty(const sfit_sheet *sheet, sfit_error *error) {
  while (sheet->below != NULL) {
    sheet = sheet->below;
  }
  const char *file = sfit_lines_name(sheet->lines);
  const bool incomplete = sheet->counts.of[SFIT_COUNT_INCOMPLETE] > 0;
  if (!incomplete && sheet->counts.of[SFIT_COUNT_WHERE] == 0) {
    return sfit_refuse_empty(file, error);
  }
  return SFIT_REFUSE(error, ((sfit_place){file, 0, 0}), "%s leaves no example of this file; %s",
                     incomplete ? "features.missing: drop" : "data.where",
                     incomplete ? "ignore the columns with most gaps, or use indicator"
                                : "check the expression");
}

void sfit_sheet_leave_out(sfit_sheet *sheet, sfit_count_kind reason) {
  while (sheet->below != NULL) {
    sheet = sheet->below;
  }
  sheet->counts.of[reason]++;
  if (sheet->on_left_out != NULL) {
    sheet->on_left_out(sheet->context, sheet->row);
  }
}

bool sfit_sheet_truth(const sfit_sheet *sheet, size_t column, bool *truth) {
  const sfit_span cell = sheet->cells[column];
  *truth = sfit_span_is_keyword(cell, "true") || sfit_span_is_keyword(cell, "yes");
  return *truth || sfit_span_is_keyword(cell, "false") || sfit_span_is_keyword(cell, "no");
}

bool sfit_sheet_bit(const sfit_sheet *sheet, size_t column, bool *bit) {
  const sfit_span cell = sheet->cells[column];
  double number = 0;
  if (sfit_sheet_number(sheet, column, &number)) {
    *bit = number == 1;
    return number == 0 || number == 1;
  }
  *bit = sfit_span_is_keyword(cell, "y");
  return *bit || sfit_span_is_keyword(cell, "n") || sfit_sheet_truth(sheet, column, bit);
}

sfit_status sfit_sheet_refuse_number(const sfit_sheet *sheet, size_t column, const char *cure,
                                     sfit_error *error) {
  const sfit_span cell = sheet->cells[column];
  const char *name = sheet->headings[column].name;
  double number = 0;
  if (sheet->missing == NULL && parse_local(cell, !sheet->decimal_comma, &number)) {
    cure =
        sheet->decimal_comma
            ? "data.decimal is \",\", so write a decimal comma and no point between thousands, or "
              "fit with another data.decimal"
            : "if that is a decimal comma, write a point or fit with data.decimal: \",\"; else "
              "remove it";
  } else if (sfit_span_has(cell, ',') && sfit_span_has(cell, '.') && sfit_is_digit(cell.text[0])) {
    cure = "save the numbers with no separator between thousands";
  } else {
    cure = sfit_number_cure(cell, cure);
  }
  return SFIT_REFUSE(error, sfit_sheet_place(sheet, column),
                     "'%.*s' in column '%s' is not a number; %s", SFIT_SHOWN(cell), name, cure);
}

sfit_status sfit_sheet_refuse_bit(const sfit_sheet *sheet, size_t column, sfit_error *error) {
  const sfit_span cell = sfit_sheet_cell(sheet, column);
  return SFIT_REFUSE(error, sfit_sheet_place(sheet, column),
                     "'%.*s' in column '%s' is not 0 or 1; write 0/1, true/false or yes/no",
                     SFIT_SHOWN(cell), sheet->headings[column].name);
}
