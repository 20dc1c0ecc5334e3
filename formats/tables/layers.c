// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/tables/layers.h"

#include "core/base/expression.h"

static size_t entry_count(const sfit_value *map) {
  return map != NULL && map->kind == SFIT_VALUE_MAP ? map->count : 0;
}

static bool is_made(const sfit_roles *roles, const char *name) {
  return sfit_value_get(sfit_value_get(roles->features, "derived"), name) != NULL ||
         sfit_wide_has_attribute(roles->data, name) ||
         (sfit_is_wide(roles->data) && strcmp(name, "candidate") == 0);
}

static sfit_status add_operands(const sfit_value *source, sfit_names *names, sfit_error *error) {
  if (source == NULL || source->text == NULL) {
    return SFIT_OK;
  }
  sfit_expression expression = {0};
  SFIT_TRY(sfit_expression_create(source->text, source->place, &expression, error));
  bool added = true;
  for (size_t i = 0; added && i < expression.count; i++) {
    const char *name = expression.operands[i].name;
    added = sfit_names_add(names, name, strlen(name)) != SFIT_NO_ID;
  }
  sfit_expression_free(&expression);
  return added ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

static sfit_status list_names(const sfit_roles *roles, sfit_names *names, sfit_error *error) {
  const sfit_value *derived = sfit_value_get(roles->features, "derived");
  const sfit_value *candidates = sfit_value_get(roles->data, "candidates");
  SFIT_TRY(sfit_roles_want(roles, names, error));
  SFIT_TRY(add_operands(sfit_value_get(roles->data, "where"), names, error));
  for (size_t d = 0; d < entry_count(derived); d++) {
    if (!sfit_roles_can_lack(roles, derived->items[d]->key)) {
      SFIT_TRY(add_operands(derived->items[d], names, error));
    }
  }
  for (size_t k = 0; k < entry_count(candidates); k++) {
    const sfit_value *candidate = candidates->items[k];
    for (size_t a = 0; a < entry_count(candidate); a++) {
      if (strcmp(candidate->items[a]->key, "code") != 0) {
        SFIT_TRY(add_operands(candidate->items[a], names, error));
      }
    }
  }
  return SFIT_OK;
}

sfit_status sfit_layers_want(const sfit_roles *roles, sfit_names *wanted, sfit_error *error) {
  sfit_names names = {0};
  sfit_status status = list_names(roles, &names, error);
  for (size_t n = 0; status == SFIT_OK && n < names.count; n++) {
    const char *name = sfit_names_text(&names, n);
    if (!is_made(roles, name) && !sfit_roles_can_lack(roles, name) &&
        sfit_names_add(wanted, name, strlen(name)) == SFIT_NO_ID) {
      status = SFIT_OUT_OF_MEMORY(error);
    }
  }
  sfit_names_free(&names);
  return status;
}

// Whether a column has a value for each candidate of a wide file, not one for each row.
static bool is_per_candidate(const sfit_layers *self, const sfit_roles *roles, const char *name) {
  return sfit_is_wide(roles->data) &&
         (sfit_wide_has_attribute(roles->data, name) ||
          strcmp(name, sfit_wide_candidate_column(roles->sheet)) == 0 ||
          sfit_value_get(self->upper.derived, name) != NULL);
}

static sfit_status put_copy(sfit_value **map, const sfit_value *entry, sfit_error *error) {
  *map = *map != NULL ? *map : sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
  return *map != NULL ? sfit_value_put(*map, entry->key, sfit_value_copy(entry), error)
                      : SFIT_OUT_OF_MEMORY(error);
}

// Gives each derived column and each change to the lower layer or the upper.
static sfit_status share_out(sfit_layers *self, const sfit_roles *roles, const sfit_value *changes,
                             sfit_error *error) {
  const sfit_value *derived = sfit_value_get(roles->features, "derived");
  if (derived != NULL && derived->kind != SFIT_VALUE_MAP) {
    return SFIT_REFUSE(error, derived->place,
                       "features.derived is no map; write it as {square: year ^ 2}");
  }
  for (size_t d = 0; d < entry_count(derived); d++) {
    sfit_names names = {0};
    const sfit_status status = add_operands(derived->items[d], &names, error);
    bool upper = false;
    for (size_t n = 0; n < names.count; n++) {
      upper |= is_per_candidate(self, roles, sfit_names_text(&names, n));
    }
    sfit_names_free(&names);
    SFIT_TRY(status);
    SFIT_TRY(
        put_copy(upper ? &self->upper.derived : &self->lower.derived, derived->items[d], error));
  }
  for (size_t c = 0; c < entry_count(changes); c++) {
    const bool upper = is_per_candidate(self, roles, changes->items[c]->key);
    SFIT_TRY(
        put_copy(upper ? &self->upper.changes : &self->lower.changes, changes->items[c], error));
  }
  return SFIT_OK;
}

static sfit_status add_layer(sfit_layers *self, sfit_roles *roles, const sfit_sheet_format *format,
                             const sfit_layer_settings *settings, sfit_error *error) {
  sfit_sheet *below = roles->sheet;
  sfit_sheet *sheet = &self->sheets[self->count++];
  *sheet = (sfit_sheet){.format = format,
                        .lines = below->lines,
                        .data = below->data,
                        .below = below,
                        .layer = settings};
  SFIT_TRY(sfit_sheet_start(sheet, error));
  roles->sheet = sheet;
  return SFIT_OK;
}

static sfit_status add_wide_layer(sfit_layers *self, sfit_roles *roles, sfit_error *error) {
  const char *candidate = sfit_wide_candidate_column(roles->sheet);
  SFIT_TRY(add_layer(self, roles, &sfit_sheet_wide, &self->lower, error));
  self->long_data = sfit_value_copy(roles->data);
  if (self->long_data == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  roles->data = self->long_data;
  SFIT_TRY(sfit_value_put_text(self->long_data, "candidate", candidate, error));
  SFIT_TRY(sfit_value_put_text(self->long_data, "available", SFIT_WIDE_AVAILABLE, error));
  return sfit_value_put_text(self->long_data, "grouping", "blank_lines", error);
}

// Marks the columns that a map of expressions defines: all, or those made from a changed one.
static sfit_status mark_changed(sfit_sheet *sheet, const sfit_value *expressions, bool all,
                                sfit_error *error) {
  for (size_t e = 0; e < entry_count(expressions); e++) {
    const sfit_value *source = expressions->items[e];
    sfit_names names = {0};
    size_t column = 0;
    bool changed = all;
    sfit_status status =
        all || strcmp(source->key, "code") == 0 ? SFIT_OK : add_operands(source, &names, error);
    for (size_t n = 0; status == SFIT_OK && n < names.count; n++) {
      status = sfit_sheet_find(sheet, sfit_names_text(&names, n), &column, error);
      changed |= column < sheet->width && sheet->headings[column].changed;
    }
    sfit_names_free(&names);
    SFIT_TRY(status);
    SFIT_TRY(sfit_sheet_find(sheet, source->key, &column, error));
    if (column < sheet->width) {
      sheet->headings[column].changed |= changed;
    }
  }
  return SFIT_OK;
}

// In the order in which the columns are computed.
static sfit_status follow_changes(const sfit_layers *self, const sfit_roles *roles,
                                  const sfit_value *changes, sfit_error *error) {
  const sfit_value *candidates = sfit_value_get(roles->data, "candidates");
  SFIT_TRY(mark_changed(roles->sheet, changes, true, error));
  SFIT_TRY(mark_changed(roles->sheet, self->lower.derived, false, error));
  for (size_t k = 0; k < entry_count(candidates); k++) {
    SFIT_TRY(mark_changed(roles->sheet, candidates->items[k], false, error));
  }
  return mark_changed(roles->sheet, self->upper.derived, false, error);
}

sfit_status sfit_layers_start(sfit_layers *layers, sfit_roles *roles, const sfit_value *changes,
                              bool summed, sfit_error *error) {
  const sfit_layer_settings *lower = &layers->lower;
  layers->lower = layers->upper = (sfit_layer_settings){.roles = roles, .summed = summed};
  layers->lower.where = sfit_value_get(roles->data, "where");
  SFIT_TRY(share_out(layers, roles, changes, error));
  const sfit_grouping grouping = sfit_grouping_of(roles->data);
  if (grouping == SFIT_GROUPING_ADJACENT || grouping == SFIT_GROUPING_FIRST_ROW) {
    SFIT_TRY(add_layer(layers, roles, &sfit_sheet_runs, lower, error));
  }
  if (lower->where != NULL || lower->derived != NULL || lower->changes != NULL) {
    SFIT_TRY(add_layer(layers, roles, &sfit_sheet_derived, lower, error));
  }
  if (sfit_is_wide(roles->data)) {
    SFIT_TRY(add_wide_layer(layers, roles, error));
  }
  if (layers->upper.derived != NULL || layers->upper.changes != NULL) {
    SFIT_TRY(add_layer(layers, roles, &sfit_sheet_derived, &layers->upper, error));
  }
  return changes != NULL ? follow_changes(layers, roles, changes, error) : SFIT_OK;
}

void sfit_layers_free(sfit_layers *layers) {
  for (size_t s = 0; s < layers->count; s++) {
    sfit_sheet_free(&layers->sheets[s]);
  }
  sfit_value_free(layers->lower.derived);
  sfit_value_free(layers->lower.changes);
  sfit_value_free(layers->upper.derived);
  sfit_value_free(layers->upper.changes);
  sfit_value_free(layers->long_data);
  *layers = (sfit_layers){0};
}

// ---- For the layers ----

sfit_status sfit_layer_copy_header(sfit_sheet *sheet, sfit_error *error) {
  const sfit_sheet *below = sheet->below;
  sheet->header_line = below->header_line;
  sheet->numbered = below->numbered;
  sheet->decimal_comma = below->decimal_comma;
  sheet->missing = below->missing;
  for (size_t c = 0; c < below->width; c++) {
    const sfit_heading *from = &below->headings[c];
    SFIT_TRY(sfit_sheet_add_heading(sheet, sfit_span_of(from->name), error));
    sfit_heading *to = &sheet->headings[c];
    to->category = from->category;
    to->only_if_named = from->only_if_named;
    for (size_t v = 0; v < from->values.count; v++) {
      if (sfit_names_add(&to->values, sfit_names_text(&from->values, v),
                         sfit_names_length(&from->values, v)) == SFIT_NO_ID) {
        return SFIT_OUT_OF_MEMORY(error);
      }
    }
  }
  return SFIT_OK;
}

sfit_status sfit_layer_define(sfit_sheet *sheet, const char *name, size_t *column,
                              sfit_error *error) {
  SFIT_TRY(sfit_sheet_find(sheet, name, column, error));
  if (*column >= sheet->width || strcmp(sheet->headings[*column].name, name) != 0) {
    *column = sheet->width;
    SFIT_TRY(sfit_sheet_add_heading(sheet, sfit_span_of(name), error));
  }
  sfit_heading *heading = &sheet->headings[*column];
  sfit_names_free(&heading->values);
  *heading = (sfit_heading){.name = heading->name};
  return SFIT_OK;
}

sfit_status sfit_layer_copy_next(sfit_sheet *sheet, sfit_error *error) {
  sfit_sheet *below = sheet->below;
  SFIT_TRY(sfit_sheet_next(below, error));
  sheet->row = below->row;
  sheet->line = below->line;
  sheet->weight = below->weight;
  sheet->after_blank = below->after_blank;
  for (size_t c = 0; c < below->width; c++) {
    sheet->cells[c] = below->cells[c];
    sheet->numbers[c] = below->numbers != NULL ? below->numbers[c] : 0;
    sheet->headings[c].cell = below->headings[c].cell;
  }
  return SFIT_OK;
}
