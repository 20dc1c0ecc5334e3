// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/tables/profile.h"

#include "core/base/memory.h"
#include "formats/tables/roles.h"

enum { MOST_ROWS = 5000, MOST_CELLS = 2000000 };

void sfit_profile_free(sfit_profile *profile) {
  for (size_t c = 0; c < profile->width; c++) {
    sfit_names_free(&profile->columns[c].values);
    free(profile->columns[c].ids);
  }
  free(profile->columns);
  sfit_sheet_free(&profile->sheet);
  sfit_names_free(&profile->wanted);
  sfit_lines_close(profile->lines);
  *profile = (sfit_profile){0};
}

static bool add_cell(sfit_profile *profile, size_t c) {
  sfit_sheet *sheet = &profile->sheet;
  sfit_column_profile *column = &profile->columns[c];
  const sfit_span cell = sheet->cells[c];
  double number = 0;
  bool flag = false;
  column->truths += sfit_sheet_truth(sheet, c, &flag);
  column->bits += sfit_sheet_bit(sheet, c, &flag);
  column->ids[profile->rows] = sfit_names_add(&column->values, cell.text, cell.length);
  if (sfit_sheet_number(sheet, c, &number)) {
    column->numbers++;
    column->counted += profile->rows > 0 && number == column->last + 1;
    column->last = number;
    profile->points += sfit_span_has(cell, '.');
  } else {
    sheet->decimal_comma = !sheet->decimal_comma;
    profile->commas += sfit_sheet_number(sheet, c, &number);
    sheet->decimal_comma = !sheet->decimal_comma;
    if (column->odd_line == 0) {
      column->odd_line = sheet->line;
      column->odd_id = column->ids[profile->rows];
    }
  }
  return column->ids[profile->rows] != SFIT_NO_ID;
}

static sfit_status read_rows(sfit_profile *profile, sfit_error *error) {
  sfit_sheet *sheet = &profile->sheet;
  const size_t most_rows = sfit_min(MOST_ROWS, MOST_CELLS / sheet->width + 1);
  profile->columns = sfit_allocate(sheet->width, sizeof *profile->columns);
  if (profile->columns == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (; profile->width < sheet->width; profile->width++) {
    profile->columns[profile->width].ids = sfit_allocate(most_rows, sizeof(uint32_t));
    if (profile->columns[profile->width].ids == NULL) {
      return SFIT_OUT_OF_MEMORY(error);
    }
  }
  for (; profile->rows < most_rows; profile->rows++) {
    SFIT_TRY(sfit_sheet_next(sheet, error));
    if (sheet->row.text == NULL) {
      break;
    }
    for (size_t c = 0; c < sheet->width; c++) {
      if (!add_cell(profile, c)) {
        return SFIT_OUT_OF_MEMORY(error);
      }
    }
  }
  return profile->rows > 0 ? SFIT_OK : sfit_refuse_empty(sfit_lines_name(sheet->lines), error);
}

// With no name to look for, the header is the first line of two cells or more.
sfit_status sfit_profile_read(sfit_profile *profile, const sfit_settling *file, sfit_error *error) {
  const sfit_value *label = sfit_value_get(file->data, "label");
  size_t number = 0;
  const bool numbered = label != NULL && sfit_span_index(sfit_span_of(label->text), &number);
  sfit_profile_free(profile);
  SFIT_TRY(sfit_settling_open(file, &profile->lines, error));
  if (!numbered) {
    SFIT_TRY(sfit_roles_want(&(sfit_roles){.data = file->data}, &profile->wanted, error));
  }
  profile->sheet = (sfit_sheet){.format = file->format->sheet,
                                .lines = profile->lines,
                                .data = file->data,
                                .wanted = &profile->wanted,
                                .least_width = 2};
  SFIT_TRY(sfit_sheet_start(&profile->sheet, error));
  if (label != NULL && !numbered) {
    sfit_roles roles = {.sheet = &profile->sheet, .data = file->data};
    const sfit_status status = sfit_roles_bind(&roles, error);
    sfit_roles_free(&roles);
    SFIT_TRY(status);
  }
  return read_rows(profile, error);
}
