// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/json_table.h"

#include <math.h>
#include <string.h>

static void add_scalar(sfit_buffer *cell, const json_t *value, sfit_digits digits) {
  if (json_is_string(value)) {
    sfit_buffer_add_text(cell, json_string_value(value));
  } else if (json_is_integer(value)) {
    sfit_buffer_print(cell, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
  } else if (json_is_real(value)) {
    sfit_buffer_print(cell, digits == SFIT_FOUR_DECIMALS ? "%.4f" : "%.6g", json_real_value(value));
  } else if (!json_is_false(value)) {
    sfit_buffer_add_text(cell, json_is_true(value) ? "*" : "n/a");
  }
}

void sfit_grid_add_json(sfit_grid *grid, const json_t *value, sfit_digits digits) {
  sfit_buffer cell = {0};
  if (!json_is_array(value)) {
    add_scalar(&cell, value, digits);
  } else if (json_array_size(value) == 0) {
    sfit_buffer_add_text(&cell, "(none)");
  }
  for (size_t i = 0; i < json_array_size(value); i++) {
    sfit_buffer_add_text(&cell, i > 0 ? " " : "");
    add_scalar(&cell, json_array_get(value, i), digits);
  }
  sfit_grid_add(grid, "%s", sfit_buffer_text(&cell));
  grid->cells.failed |= cell.failed;
  sfit_buffer_free(&cell);
}

void sfit_json_table_print(const json_t *rows, const char *align, const char *const *keys,
                           sfit_digits digits, sfit_buffer *text) {
  sfit_grid grid = {.align = align};
  const size_t columns = strlen(align);
  for (size_t c = 0; c < columns; c++) {
    sfit_grid_add(&grid, "%s", keys[c]);
  }
  for (size_t r = 0; r < json_array_size(rows); r++) {
    for (size_t c = 0; c < columns; c++) {
      sfit_grid_add_json(&grid, json_object_get(json_array_get(rows, r), keys[c]), digits);
    }
  }
  sfit_buffer_add_text(text, "\n");
  sfit_grid_print(&grid, SFIT_GRID_TERMINAL, text);
  sfit_grid_free(&grid);
}

static double size_of(const json_t *row, const char *key) {
  return fabs(json_number_value(json_object_get(row, key)));
}

json_t *sfit_json_largest(const json_t *rows, const char *key, size_t count) {
  json_t *largest = json_array();
  for (size_t r = 0; largest != NULL && r < json_array_size(rows); r++) {
    json_t *row = json_array_get(rows, r);
    size_t place = json_array_size(largest);
    while (place > 0 && size_of(json_array_get(largest, place - 1), key) < size_of(row, key)) {
      place--;
    }
    if (place < count && json_array_insert(largest, place, row) != 0) {
      json_decref(largest);
      return NULL;
    }
    json_array_remove(largest, count);
  }
  return largest;
}

json_t *sfit_json_context(const json_t *place) {
  const json_t *before = json_object_get(place, "before");
  const json_t *after = json_object_get(place, "after");
  return json_sprintf("%s%s[%s]%s%s", json_string_value(before),
                      json_string_length(before) > 0 ? " " : "",
                      json_string_value(json_object_get(place, "item")),
                      json_string_length(after) > 0 ? " " : "", json_string_value(after));
}
