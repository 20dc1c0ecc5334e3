// SPDX-License-Identifier: GPL-3.0-or-later
// The layer that turns a wide file's row into a row per entry of data.candidates. Each has the
// file's own cells, then the candidate's name, availability and attributes, and 1 or 0 in the
// column of data.chosen. The choices are set apart as if by blank lines.
#include "core/base/memory.h"
#include "core/base/number.h"
#include "formats/tables/formula.h"
#include "formats/tables/layers.h"

#include <strings.h>

typedef struct candidate {
  sfit_span name;
  const char *code;
  double code_number;
  bool code_is_number;
  sfit_formula available;
  sfit_formula *attributes; // [attribute count]; one with no source is 0
} candidate;

typedef struct wide_state {
  candidate *candidates;
  size_t count;
  sfit_names attributes;
  size_t *attribute_columns; // [attributes.count]
  size_t name_column;
  size_t available_column;
  size_t chosen_column; // or SFIT_NONE
  size_t next;          // the candidate to hand out
  size_t chosen;        // in this row, or SFIT_NONE if that is not known
} wide_state;

static bool is_attribute(const char *key) {
  return strcmp(key, "code") != 0 && strcmp(key, "available") != 0;
}

bool sfit_wide_has_attribute(const sfit_value *data, const char *name) {
  const sfit_value *varying = sfit_value_get(data, "varying");
  const sfit_value *candidates = sfit_value_get(data, "candidates");
  bool found = varying != NULL && strcmp(sfit_value_text(data, "available", ""), name) == 0;
  for (size_t v = 0; v < sfit_entry_count(varying); v++) {
    const char *stem = sfit_entry_at(varying, v)->text;
    found |= stem != NULL && strcmp(stem, name) == 0;
  }
  for (size_t k = 0; candidates != NULL && k < candidates->count; k++) {
    found |= is_attribute(name) && sfit_value_get(candidates->items[k], name) != NULL;
  }
  return found;
}

const char *sfit_wide_candidate_column(const sfit_sheet *file) {
  for (size_t c = 0; c < file->width; c++) {
    if (sfit_span_is_keyword(sfit_span_of(file->headings[c].name), "candidate")) {
      return "(candidate)";
    }
  }
  return "candidate";
}

static sfit_status list_attributes(wide_state *self, const sfit_value *candidates,
                                   sfit_error *error) {
  bool sound = candidates->kind == SFIT_VALUE_MAP && candidates->count >= 2;
  for (size_t k = 0; sound && k < candidates->count; k++) {
    const sfit_value *entry = candidates->items[k];
    const sfit_value *code = sfit_value_get(entry, "code");
    sound = entry->kind == SFIT_VALUE_MAP && (code == NULL || code->text != NULL);
    for (size_t a = 0; sound && a < entry->count; a++) {
      const char *key = entry->items[a]->key;
      if (is_attribute(key) && sfit_names_add(&self->attributes, key, strlen(key)) == SFIT_NO_ID) {
        return SFIT_OUT_OF_MEMORY(error);
      }
    }
  }
  return sound ? SFIT_OK
               : SFIT_REFUSE(error, candidates->place,
                             "data.candidates is malformed; give two or more, as {bus: {code: 1, "
                             "time: BUS_TIME}, car: {code: 2, time: CAR_TIME}}");
}

static sfit_status add_formula(sfit_sheet *sheet, const sfit_value *source, sfit_formula *formula,
                               sfit_error *error) {
  const wide_state *self = sheet->state;
  if (source == NULL) {
    return SFIT_OK;
  }
  SFIT_TRY(sfit_formula_create(source, sheet->below, formula, error));
  for (size_t i = 0; self->chosen_column != SFIT_NONE && i < formula->expression.count; i++) {
    if (formula->columns[i] == self->chosen_column) {
      return SFIT_REFUSE(error, source->place,
                         "'%s' is made from '%s', which holds what is predicted; remove it",
                         source->key, formula->expression.operands[i].name);
    }
  }
  return formula->absent != NULL ? sfit_formula_refuse_absent(formula, sheet->below, error)
                                 : SFIT_OK;
}

static bool has_code(const candidate *own, sfit_span text, bool is_number, double number) {
  return is_number && own->code_is_number ? number == own->code_number
                                          : sfit_span_is(text, own->code);
}

static sfit_status add_candidate(sfit_sheet *sheet, const sfit_value *entry, sfit_error *error) {
  wide_state *self = sheet->state;
  candidate *own = &self->candidates[self->count++];
  own->name = sfit_span_of(entry->key);
  own->code = sfit_wide_code(entry);
  own->code_is_number = sfit_number_parse(own->code, strlen(own->code), &own->code_number);
  for (const candidate *other = self->candidates; other < own; other++) {
    if (has_code(other, sfit_span_of(own->code), own->code_is_number, own->code_number)) {
      return SFIT_REFUSE(error, sfit_value_place(entry, "code"),
                         "'%s' has the code of '%s'; give each candidate its own", entry->key,
                         other->name.text);
    }
  }
  own->attributes = sfit_allocate(self->attributes.count, sizeof *own->attributes);
  if (own->attributes == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t a = 0; a < self->attributes.count; a++) {
    const sfit_value *source = sfit_value_get(entry, sfit_names_text(&self->attributes, a));
    SFIT_TRY(add_formula(sheet, source, &own->attributes[a], error));
  }
  return add_formula(sheet, sfit_value_get(entry, "available"), &own->available, error);
}

static sfit_status add_columns(sfit_sheet *sheet, sfit_error *error) {
  wide_state *self = sheet->state;
  SFIT_TRY(sfit_layer_copy_header(sheet, error));
  SFIT_TRY(sfit_layer_define(sheet, sfit_wide_candidate_column(sheet->below), &self->name_column,
                             error));
  SFIT_TRY(sfit_layer_define(sheet, SFIT_WIDE_AVAILABLE, &self->available_column, error));
  for (size_t c = 0; c < sheet->width; c++) {
    sheet->headings[c].only_if_named = true; // the same for all candidates
  }
  for (size_t a = 0; a < self->attributes.count; a++) {
    const char *name = sfit_names_text(&self->attributes, a);
    size_t *column = &self->attribute_columns[a];
    SFIT_TRY(sfit_layer_define(sheet, name, column, error));
    if (*column == self->chosen_column || *column == self->name_column) {
      return SFIT_REFUSE(error, sfit_value_place(sheet->layer->roles->data, "candidates"),
                         "an attribute cannot be named '%s'; give it another name", name);
    }
  }
  return SFIT_OK;
}

static sfit_status read_header(sfit_sheet *sheet, sfit_error *error) {
  wide_state *self = sheet->state;
  const sfit_value *data = sheet->layer->roles->data;
  const sfit_value *candidates = sfit_value_get(data, "candidates");
  SFIT_TRY(list_attributes(self, candidates, error));
  self->candidates = sfit_allocate(candidates->count, sizeof *self->candidates);
  self->attribute_columns = sfit_allocate(self->attributes.count, sizeof *self->attribute_columns);
  if (self->candidates == NULL || self->attribute_columns == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  SFIT_TRY(sfit_sheet_find(sheet->below, sfit_value_text(data, "chosen", ""), &self->chosen_column,
                           error));
  for (size_t k = 0; k < candidates->count; k++) {
    SFIT_TRY(add_candidate(sheet, candidates->items[k], error));
  }
  return add_columns(sheet, error);
}

// A cell that says "not known" stays in each candidate's row.
static sfit_status find_chosen(sfit_sheet *sheet, sfit_error *error) {
  wide_state *self = sheet->state;
  const size_t column = self->chosen_column;
  self->chosen = SFIT_NONE;
  if (column == SFIT_NONE) {
    return SFIT_OK;
  }
  const sfit_span cell = sfit_sheet_cell(sheet, column);
  double number = 0;
  const bool is_number = sfit_sheet_number(sheet, column, &number);
  for (size_t k = 0; k < self->count; k++) {
    if (has_code(&self->candidates[k], cell, is_number, number)) {
      self->chosen = k;
      return SFIT_OK;
    }
  }
  // With data.varying the codes come from the header, whose case does not count.
  size_t alike = 0;
  for (size_t k = 0; k < self->count; k++) {
    const char *code = self->candidates[k].code;
    if (strlen(code) == cell.length && strncasecmp(code, cell.text, cell.length) == 0) {
      self->chosen = alike++ == 0 ? k : SFIT_NONE;
    }
  }
  const char *unknown = sfit_value_text(sheet->data, "unknown", NULL);
  if (self->chosen != SFIT_NONE || sfit_sheet_is_missing(sheet, column) ||
      (unknown != NULL && sfit_span_is(cell, unknown))) {
    return SFIT_OK;
  }
  return SFIT_REFUSE(error, sfit_sheet_place(sheet, column),
                     "'%.*s' in column '%s' stands for no candidate, as '%s' does; give one that "
                     "code in data.candidates, or leave such rows out with data.where",
                     SFIT_SHOWN(cell), sheet->headings[column].name, self->candidates[0].code);
}

static sfit_status find_available(const sfit_sheet *sheet, const sfit_formula *formula,
                                  bool *available, sfit_error *error) {
  double value = 1;
  size_t missing = SFIT_NONE;
  if (formula->is_column && sfit_sheet_bit(sheet->below, formula->columns[0], available)) {
    return SFIT_OK;
  }
  if (formula->source != NULL) {
    SFIT_TRY(sfit_formula_evaluate(formula, sheet->below, &value, &missing, error));
    SFIT_TRY(sfit_formula_check(formula, sheet->below, value, missing, error));
  }
  *available = value != 0;
  return SFIT_OK;
}

static sfit_status fill_in(sfit_sheet *sheet, size_t k, sfit_error *error) {
  const wide_state *self = sheet->state;
  const candidate *own = &self->candidates[k];
  bool available = true;
  SFIT_TRY(find_available(sheet, &own->available, &available, error));
  sheet->cells[self->name_column] = own->name;
  sfit_sheet_set_number(sheet, self->available_column, available);
  if (self->chosen != SFIT_NONE) {
    sfit_sheet_set_number(sheet, self->chosen_column, k == self->chosen);
  }
  for (size_t a = 0; a < self->attributes.count; a++) {
    const size_t column = self->attribute_columns[a];
    if (available && own->attributes[a].source != NULL) {
      SFIT_TRY(sfit_formula_assign(&own->attributes[a], sheet->below, sheet, column, error));
    } else {
      sfit_sheet_set_number(sheet, column, 0);
    }
  }
  return SFIT_OK;
}

static sfit_status read_row(sfit_sheet *sheet, sfit_error *error) {
  wide_state *self = sheet->state;
  const size_t k = self->next;
  if (k == 0) {
    SFIT_TRY(sfit_layer_copy_next(sheet, error));
    if (sheet->row.text == NULL) {
      return SFIT_OK;
    }
    SFIT_TRY(find_chosen(sheet, error));
  }
  sheet->after_blank = k == 0;
  self->next = k + 1 < self->count ? k + 1 : 0;
  return fill_in(sheet, k, error);
}

static void stop(sfit_sheet *sheet) {
  wide_state *self = sheet->state;
  for (size_t k = 0; k < self->count; k++) {
    candidate *own = &self->candidates[k];
    for (size_t a = 0; own->attributes != NULL && a < self->attributes.count; a++) {
      sfit_formula_free(&own->attributes[a]);
    }
    sfit_formula_free(&own->available);
    free(own->attributes);
  }
  sfit_names_free(&self->attributes);
  free(self->candidates);
  free(self->attribute_columns);
}

const sfit_sheet_format sfit_sheet_wide = {.state_bytes = sizeof(wide_state),
                                           .read_header = read_header,
                                           .read_row = read_row,
                                           .stop = stop};
