// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/guess/profile.h"

#include "core/base/memory.h"
#include "core/base/number.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>

enum { MOST_KEPT_CELLS = 2000000 };

void sfit_profile_free(sfit_profile *profile) {
  const size_t width = profile->columns != NULL ? profile->width : 0;
  for (size_t c = 0; c < width; c++) {
    sfit_names_free(&profile->columns[c].values);
    free(profile->columns[c].name);
  }
  free(width > 0 ? profile->columns[0].ids : NULL);
  free(profile->columns);
  free(profile->starts);
  *profile = (sfit_profile){0};
}

void sfit_profile_name(sfit_profile *profile, size_t column, sfit_span name) {
  free(profile->columns[column].name);
  profile->columns[column].name = strndup(name.text, name.length);
  profile->failed |= profile->columns[column].name == NULL;
}

sfit_status sfit_profile_start(sfit_profile *profile, size_t width, sfit_error *error) {
  assert(width > 0);
  const size_t most_rows = sfit_min(SFIT_PROFILE_ROWS, MOST_KEPT_CELLS / width + 1);
  *profile = (sfit_profile){.columns = sfit_allocate(width, sizeof *profile->columns),
                            .starts = sfit_allocate(most_rows, sizeof *profile->starts),
                            .most_rows = most_rows};
  uint32_t *ids = sfit_allocate(width * most_rows, sizeof *ids);
  if (profile->columns == NULL || profile->starts == NULL || ids == NULL) {
    free(ids);
    sfit_profile_free(profile);
    return SFIT_OUT_OF_MEMORY(error);
  }
  profile->width = width;
  for (size_t c = 0; c < width; c++) {
    char number[24];
    snprintf(number, sizeof number, "%zu", c);
    profile->columns[c] = (sfit_column_profile){
        .ids = ids + c * most_rows, .least = INFINITY, .most = -INFINITY, .last = NAN};
    sfit_profile_name(profile, c, sfit_span_of(number));
  }
  if (profile->failed) {
    sfit_profile_free(profile);
    return SFIT_OUT_OF_MEMORY(error);
  }
  return SFIT_OK;
}

static bool is_span_tag(sfit_span text) {
  if (text.length == 1) {
    return strchr("BIO", text.text[0]) != NULL;
  }
  return text.length > 2 && strchr("BIESLUM", text.text[0]) != NULL &&
         (text.text[1] == '-' || text.text[1] == '_');
}

static unsigned kinds_of_text(sfit_span text) {
  sfit_span rest = text;
  sfit_span_word(&rest);
  sfit_span_word(&rest);
  const bool phrase = sfit_span_word(&rest).length > 0;
  return (unsigned)phrase << SFIT_CELL_PHRASE | (unsigned)is_span_tag(text) << SFIT_CELL_SPAN_TAG |
         (unsigned)(text.length == 0) << SFIT_CELL_EMPTY;
}

sfit_cell sfit_cell_of(sfit_span text) {
  static const char *const gaps[] = {"", "_", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"};
  sfit_cell cell = {text, kinds_of_text(text), 0};
  if (sfit_number_parse(text.text, text.length, &cell.number)) {
    cell.kinds |= 1U << SFIT_CELL_NUMBER;
  }
  for (size_t g = 0; g < SFIT_COUNT_OF(gaps); g++) {
    cell.kinds |= (unsigned)sfit_span_is_keyword(text, gaps[g]) << SFIT_CELL_MISSING;
  }
  return cell;
}

static void count_odd(sfit_column_profile *column, sfit_span text, size_t line) {
  if (column->odd_line == 0) {
    size_t length = sfit_min(text.length, sizeof column->odd - 1);
    while (length < text.length && (text.text[length] & 0xc0) == 0x80) {
      length--; // a character is not cut in two
    }
    memcpy(column->odd, text.text, length);
    column->odd_line = line;
  }
  column->odd_count += sfit_span_is(text, column->odd);
}

void sfit_profile_add(sfit_profile *profile, size_t c, sfit_cell cell, size_t line) {
  sfit_column_profile *column = &profile->columns[c];
  if ((cell.kinds >> SFIT_CELL_NUMBER & 1U) != 0) {
    column->counts[SFIT_CELL_FRACTION] += cell.number != floor(cell.number);
    column->counts[SFIT_CELL_COUNTED] += cell.number == column->last + 1;
    column->least = fmin(column->least, cell.number);
    column->most = fmax(column->most, cell.number);
    column->last = cell.number;
  } else {
    cell.kinds |= kinds_of_text(cell.text);
    if ((cell.kinds >> SFIT_CELL_MISSING & 1U) == 0) {
      count_odd(column, cell.text, line);
    } else {
      if (column->gap_count == 0) {
        memcpy(column->gap, cell.text.text, sfit_min(cell.text.length, sizeof column->gap - 1));
      }
      column->gap_count += sfit_span_is(cell.text, column->gap);
    }
  }
  for (size_t k = 0; k < SFIT_CELL_KINDS; k++) {
    column->counts[k] += cell.kinds >> k & 1U;
  }
  const size_t row = profile->total;
  if (row < profile->most_rows) {
    column->ids[row] = sfit_names_add(&column->values, cell.text.text, cell.text.length);
    column->runs += row == 0 || column->ids[row] != column->ids[row - 1];
    profile->failed |= column->ids[row] == SFIT_NO_ID;
  }
}

sfit_status sfit_profile_end_row(sfit_profile *profile, bool starts, sfit_error *error) {
  if (profile->total++ < profile->most_rows) {
    profile->starts[profile->rows] = starts || profile->rows == 0;
    profile->rows++;
  }
  return profile->failed ? SFIT_OUT_OF_MEMORY(error) : SFIT_OK;
}

bool sfit_profile_group(const sfit_profile *profile, const size_t *columns, size_t count,
                        uint32_t *groups, size_t *group_count) {
  bool whole = true;
  memset(groups, 0, profile->rows * sizeof *groups);
  for (size_t i = 0; i < count; i++) {
    sfit_names pairs = {0};
    for (size_t r = 0; whole && r < profile->rows; r++) {
      const uint32_t pair[] = {groups[r], profile->columns[columns[i]].ids[r]};
      groups[r] = sfit_names_add(&pairs, (const char *)pair, sizeof pair);
      whole = groups[r] != SFIT_NO_ID;
    }
    *group_count = pairs.count;
    sfit_names_free(&pairs);
  }
  return whole;
}

sfit_status sfit_profile_put(sfit_profile *profile, size_t column, sfit_value *map, const char *key,
                             sfit_error *error) {
  profile->columns[column].taken = true;
  return sfit_value_put_text(map, key, profile->columns[column].name, error);
}

sfit_status sfit_profile_list(sfit_profile *profile, size_t column, sfit_value *map,
                              const char *key, sfit_error *error) {
  sfit_value *list = sfit_value_get(map, key);
  if (list == NULL) {
    SFIT_TRY(sfit_entry_open(map, key, SFIT_VALUE_LIST, &list, error));
  }
  profile->columns[column].taken = true;
  return sfit_entry_append(list, profile->columns[column].name, error);
}
