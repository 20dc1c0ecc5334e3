// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/matrix.h"

#include "core/base/memory.h"
#include "core/base/reals.h"

#include <math.h>
#include <string.h>

static size_t row_start(const sfit_matrix *matrix, size_t row) {
  return matrix->starts != NULL ? (size_t)matrix->starts[row] : row * matrix->columns;
}

// Two columns of one name would silently be added together.
static sfit_status name_columns(sfit_matrix_reader *reader, sfit_attributes *attributes,
                                sfit_error *error) {
  const sfit_matrix *matrix = reader->matrix;
  const size_t count = matrix->columns + (matrix->bias != NULL);
  bool *taken = sfit_allocate(attributes->names.count + count, sizeof *taken);
  sfit_status status = taken != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
  const sfit_attribute_kind kind =
      matrix->values != NULL ? SFIT_ATTRIBUTE_NUMBER : SFIT_ATTRIBUTE_INDICATOR;
  for (size_t c = 0; status == SFIT_OK && c < count; c++) {
    const bool bias = c == matrix->columns;
    const char *name = bias ? matrix->bias : matrix->names[c];
    const uint32_t id =
        sfit_attributes_add(attributes, name, strlen(name), bias ? SFIT_ATTRIBUTE_BIAS : kind);
    *(bias ? &reader->bias : &reader->attributes[c]) = id;
    if (id == SFIT_NO_ID) {
      status = SFIT_OUT_OF_MEMORY(error);
    } else if (taken[id]) {
      status = SFIT_FAIL(error, SFIT_INVALID, "two columns are named '%s'; rename one", name);
    } else {
      taken[id] = true;
    }
  }
  free(taken);
  return status;
}

sfit_status sfit_matrix_start(const sfit_matrix *matrix, sfit_attributes *attributes,
                              sfit_matrix_reader *reader, sfit_error *error) {
  size_t longest = 0;
  for (size_t row = 0; row < matrix->rows; row++) {
    longest = sfit_max(longest, row_start(matrix, row + 1) - row_start(matrix, row));
  }
  *reader = (sfit_matrix_reader){.matrix = matrix,
                                 .attributes = sfit_allocate(matrix->columns, sizeof(uint32_t)),
                                 .bias = SFIT_NO_ID,
                                 .ids = sfit_allocate(longest + 1, sizeof(uint32_t)),
                                 .values = sfit_allocate(longest + 1, sizeof(double))};
  const sfit_status status =
      reader->attributes != NULL && reader->ids != NULL && reader->values != NULL
          ? name_columns(reader, attributes, error)
          : SFIT_OUT_OF_MEMORY(error);
  if (status != SFIT_OK) {
    sfit_matrix_reader_free(reader);
  }
  return status;
}

static sfit_status read_row(sfit_matrix_reader *reader, size_t row, sfit_rows *rows,
                            sfit_error *error) {
  const sfit_matrix *matrix = reader->matrix;
  const size_t first = row_start(matrix, row);
  const size_t end = row_start(matrix, row + 1);
  reader->ids[0] = reader->bias;
  reader->values[0] = 1;
  size_t count = reader->bias != SFIT_NO_ID;
  for (size_t e = first; e < end; e++) {
    const size_t column = matrix->starts != NULL ? (size_t)matrix->indices[e] : e - first;
    const double value =
        matrix->values != NULL ? sfit_real_get(matrix->values, matrix->precision, e) : 1;
    if (!isfinite(value)) {
      return SFIT_FAIL(error, SFIT_INVALID,
                       "the value of '%s' in row %zu is NaN or infinite; give a number",
                       matrix->names[column], row);
    }
    reader->ids[count] = reader->attributes[column];
    reader->values[count] = value;
    count += value != 0;
  }
  return sfit_rows_add(rows, reader->ids, reader->values, count) && sfit_rows_end(rows)
             ? SFIT_OK
             : SFIT_OUT_OF_MEMORY(error);
}

sfit_status sfit_matrix_read(sfit_matrix_reader *reader, size_t count, sfit_rows *rows,
                             sfit_error *error) {
  for (size_t r = 0; r < count; r++) {
    SFIT_TRY(read_row(reader, reader->next_row++, rows, error));
  }
  return SFIT_OK;
}

void sfit_matrix_reader_free(sfit_matrix_reader *reader) {
  free(reader->attributes);
  free(reader->ids);
  free(reader->values);
  *reader = (sfit_matrix_reader){0};
}
