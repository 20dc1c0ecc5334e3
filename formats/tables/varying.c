// SPDX-License-Identifier: GPL-3.0-or-later
// data.varying, the short way to describe a wide file whose columns are named like ic.gc or ic_gc.
#include "formats/tables/layers.h"

#include "core/base/sort.h"

#include <stdlib.h>
#include <strings.h>

// Splits a column's name such as ic.gc or ic_gc after `stem`. Null if it is not of that form.
static const char *suffix_after(const char *column, const char *stem) {
  const size_t length = strlen(stem);
  const bool fits = strncasecmp(column, stem, length) == 0 &&
                    (column[length] == '.' || column[length] == '_') && column[length + 1] != '\0';
  return fits ? column + length + 1 : NULL;
}

// The longest, so that cost_fuel_car is car's cost_fuel even if cost varies too. May be null.
static const sfit_value *find_stem(const sfit_value *data, const char *column) {
  const sfit_value *varying = sfit_value_get(data, "varying");
  const sfit_value *best = NULL;
  for (size_t v = 0; v <= sfit_entry_count(varying); v++) {
    const sfit_value *stem =
        v == 0 ? sfit_value_get(data, "available") : sfit_entry_at(varying, v - 1);
    if (stem != NULL && stem->text != NULL && suffix_after(column, stem->text) != NULL &&
        (best == NULL || strlen(stem->text) > strlen(best->text))) {
      best = stem;
    }
  }
  return best;
}

static const char *key_of(const sfit_value *data, const char *stem) {
  return strcmp(stem, sfit_value_text(data, "available", "")) == 0 ? "available" : stem;
}

static sfit_status add_column(const sfit_value *data, const char *column, const sfit_value *stem,
                              sfit_value *candidates, sfit_error *error) {
  const char *name = suffix_after(column, stem->text);
  const char *key = key_of(data, stem->text);
  sfit_value *candidate = sfit_value_get(candidates, name);
  if (candidate == NULL) {
    SFIT_TRY(sfit_entry_open(candidates, name, SFIT_VALUE_MAP, &candidate, error));
  }
  if (sfit_value_get(candidate, key) != NULL || strcmp(key, "code") == 0) {
    return SFIT_REFUSE(error, stem->place,
                       "column '%s' cannot be the '%s' of '%s', which has one already; rename it, "
                       "or use data.candidates",
                       column, stem->text, name);
  }
  sfit_buffer expression = {0};
  sfit_buffer_print(&expression, "`%s`", column);
  sfit_value *source = expression.failed
                           ? NULL
                           : sfit_value_create(SFIT_VALUE_SCALAR, expression.bytes, stem->place);
  sfit_buffer_free(&expression);
  return sfit_value_put(candidate, key, source, error);
}

// `everywhere` says that each candidate must have it, and not just one.
static sfit_status check_stem(const sfit_value *data, const sfit_value *stem, bool everywhere,
                              const sfit_sheet *file, sfit_error *error) {
  const sfit_value *candidates = sfit_value_get(data, "candidates");
  const char *lacking = NULL;
  bool any = false;
  if (stem->text == NULL) {
    return SFIT_REFUSE(error, stem->place, "data.varying is no list of names; write [cost, time]");
  }
  for (size_t k = 0; k < candidates->count; k++) {
    const bool has = sfit_value_get(candidates->items[k], key_of(data, stem->text)) != NULL;
    lacking = has ? lacking : candidates->items[k]->key;
    any |= has;
  }
  if (!any || candidates->count < 2) {
    return SFIT_REFUSE(error, stem->place,
                       "%s has no columns %s.NAME or %s_NAME for two candidates; check the name, "
                       "or use data.candidates",
                       sfit_lines_name(file->lines), stem->text, stem->text);
  }
  if (everywhere && lacking != NULL) {
    return SFIT_REFUSE(error, stem->place,
                       "%s has no column '%s' for the candidate '%s'; add it, or use "
                       "data.candidates, where an attribute that is left out is 0",
                       sfit_lines_name(file->lines), stem->text, lacking);
  }
  return SFIT_OK;
}

static int compare_names(const void *left, const void *right) {
  const char *a = (*(const sfit_value *const *)left)->key;
  const char *b = (*(const sfit_value *const *)right)->key;
  return sfit_level_precedes(b, strlen(b), a, strlen(a)) -
         sfit_level_precedes(a, strlen(a), b, strlen(b));
}

sfit_status sfit_varying_spell_out(sfit_value *data, const sfit_sheet *file, sfit_error *error) {
  const sfit_value *varying = sfit_value_get(data, "varying");
  const sfit_value *available = sfit_value_get(data, "available");
  sfit_value *candidates = sfit_value_create(SFIT_VALUE_MAP, NULL, varying->place);
  SFIT_TRY(sfit_value_put(data, "candidates", candidates, error));
  for (size_t c = 0; c < file->width; c++) {
    const char *column = file->headings[c].name;
    const sfit_value *stem = find_stem(data, column);
    if (stem != NULL && strcasecmp(column, sfit_value_text(data, "chosen", "")) != 0) {
      SFIT_TRY(add_column(data, column, stem, candidates, error));
    }
  }
  for (size_t v = 0; v < sfit_entry_count(varying); v++) {
    SFIT_TRY(check_stem(data, sfit_entry_at(varying, v), true, file, error));
  }
  if (available != NULL) {
    SFIT_TRY(check_stem(data, available, false, file, error));
  }
  if (candidates->count > 1) { // the first is the default reference
    qsort(candidates->items, candidates->count, sizeof(sfit_value *), compare_names);
  }
  sfit_value_remove(data, "varying");
  sfit_value_remove(data, "available");
  return SFIT_OK;
}
