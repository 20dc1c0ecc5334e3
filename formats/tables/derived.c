// SPDX-License-Identifier: GPL-3.0-or-later
// The layer that computes columns and leaves rows out. For each row it computes what data.where
// needs, applies that, and only then makes the changes and computes the rest. So a row that is left
// out causes no error, and a change does not alter which rows are read.
#include "core/base/memory.h"
#include "formats/tables/formula.h"
#include "formats/tables/layers.h"
#include "formats/text/spellings.h"

// Gives a column its value.
typedef struct step {
  sfit_formula formula;
  size_t column;
  bool is_change;
  sfit_span text;        // if not null, the value in place of a formula
  const char *candidate; // if not null, it is a change to that one's rows alone
  bool before_where;     // data.where reads it, or reads a column that does
} step;

typedef struct derived_state {
  step *steps;
  size_t count;
  size_t capacity;
  sfit_formula where;
  bool drops;       // features.missing is drop
  size_t available; // data.available's column, or SFIT_NONE
  // Where there are changes:
  size_t chosen;    // data.chosen's column, likewise
  size_t candidate; // data.candidate's
  sfit_names changed_candidates;
  sfit_spellings spellings; // of those
} derived_state;

// Null if no memory is left.
static step *add_step(derived_state *self) {
  if (!SFIT_RESERVE(self->steps, self->capacity, self->count + 1)) {
    return NULL;
  }
  self->steps[self->count] = (step){0};
  return &self->steps[self->count++];
}

// What stands between the quotes, if the expression is one quoted text; else null text.
static sfit_span quoted_text(const char *expression) {
  const sfit_span all = sfit_span_trim(sfit_span_of(expression != NULL ? expression : ""));
  const bool quoted = all.length > 1 && (all.text[0] == '"' || all.text[0] == '\'') &&
                      strchr(all.text + 1, all.text[0]) == all.text + all.length - 1;
  return quoted ? (sfit_span){all.text + 1, all.length - 2} : (sfit_span){0};
}

static sfit_status add_changing_step(sfit_sheet *sheet, const sfit_value *source, size_t column,
                                     const char *candidate, sfit_error *error) {
  step *change = add_step(sheet->state);
  if (change == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  *change = (step){.column = column,
                   .is_change = true,
                   .text = quoted_text(source->text),
                   .candidate = candidate};
  if (change->text.text != NULL) {
    return SFIT_OK;
  }
  SFIT_TRY(sfit_formula_create(source, sheet, &change->formula, error));
  return change->formula.absent != NULL ? sfit_formula_refuse_absent(&change->formula, sheet, error)
                                        : SFIT_OK;
}

static sfit_status add_change(sfit_sheet *sheet, const sfit_value *source, sfit_error *error) {
  derived_state *self = sheet->state;
  size_t column = 0;
  SFIT_TRY(sfit_sheet_find(sheet, source->key, &column, error));
  if (column >= sheet->width) {
    return SFIT_REFUSE(error, source->key_place,
                       "%s has no one column '%s' to change; name one as the header does, or a "
                       "derived one, or a wide file's attribute alone",
                       sfit_lines_name(sheet->lines), source->key);
  }
  if (source->kind != SFIT_VALUE_MAP) {
    return add_changing_step(sheet, source, column, NULL, error);
  }
  if (self->candidate >= sheet->width) {
    return SFIT_REFUSE(error, source->key_place,
                       "'%s' has one value for the whole example, and none for each candidate; "
                       "change it without a candidate's name",
                       source->key);
  }
  for (size_t k = 0; k < source->count; k++) {
    const char *name = source->items[k]->key;
    if (sfit_names_add(&self->changed_candidates, name, strlen(name)) == SFIT_NO_ID) {
      return SFIT_OUT_OF_MEMORY(error);
    }
    SFIT_TRY(add_changing_step(sheet, source->items[k], column, name, error));
  }
  return SFIT_OK;
}

// The column that a key of `data` names, or SFIT_NONE.
static sfit_status find_role(sfit_sheet *sheet, const char *key, size_t *column,
                             sfit_error *error) {
  const char *name = sfit_value_text(sheet->layer->roles->data, key, NULL);
  *column = SFIT_NONE;
  return name != NULL ? sfit_sheet_find(sheet, name, column, error) : SFIT_OK;
}

// A feature must not be made from what is predicted, nor the reverse. A weight may be.
static sfit_status keep_apart(sfit_sheet *sheet, const step *derived, sfit_error *error) {
  const sfit_roles *roles = sheet->layer->roles;
  const sfit_formula *formula = &derived->formula;
  const sfit_value *source = formula->source;
  const sfit_column_role role = sfit_roles_of(roles, source->key);
  for (size_t i = 0; i < formula->expression.count; i++) {
    sfit_heading *read = &sheet->headings[formula->columns[i]];
    read->only_if_named |= sfit_role_is_gold(role);
    if (sfit_role_is_gold(sfit_roles_of(roles, read->name)) && !sfit_role_is_fact(role)) {
      return SFIT_REFUSE(error, source->place,
                         "'%s' is made from '%s', which holds what is predicted; remove it",
                         source->key, read->name);
    }
  }
  return SFIT_OK;
}

static sfit_status add_derived(sfit_sheet *sheet, const sfit_value *source, sfit_error *error) {
  derived_state *self = sheet->state;
  const sfit_roles *roles = sheet->layer->roles;
  const size_t width = sheet->width;
  step *derived = add_step(self);
  if (derived == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  SFIT_TRY(sfit_formula_create(source, sheet, &derived->formula, error));
  if (derived->formula.absent != NULL && sfit_roles_can_lack(roles, source->key)) {
    sfit_formula_free(&self->steps[--self->count].formula);
    return SFIT_OK;
  }
  if (derived->formula.absent != NULL) {
    return sfit_formula_refuse_absent(&derived->formula, sheet, error);
  }
  SFIT_TRY(keep_apart(sheet, derived, error));
  SFIT_TRY(sfit_layer_define(sheet, source->key, &derived->column, error));
  if (derived->column < width && !roles->from_schema) {
    return SFIT_REFUSE(error, source->key_place,
                       "there is a column '%s' already; give the derived one another name",
                       source->key);
  }
  const sfit_value *change = sfit_value_get(sheet->layer->changes, source->key);
  return change != NULL ? add_change(sheet, change, error) : SFIT_OK;
}

static void mark_needs(derived_state *self, const sfit_formula *formula, size_t steps) {
  for (size_t s = 0; s < steps; s++) {
    step *earlier = &self->steps[s];
    for (size_t i = 0; !earlier->is_change && i < formula->expression.count; i++) {
      earlier->before_where |= formula->columns[i] == earlier->column;
    }
  }
}

// A row can be predicted though its label is not known. But a score or a share depends on just
// which rows there are, and so needs the weight, cluster or fold that chooses them.
static sfit_status check_absent(const sfit_sheet *sheet, const sfit_formula *where,
                                sfit_error *error) {
  const sfit_layer_settings *layer = sheet->layer;
  for (size_t i = 0; i < where->expression.count; i++) {
    sfit_formula one = *where;
    one.absent = where->expression.operands[i].name;
    if (where->columns[i] != SFIT_NONE) {
      continue;
    }
    if (!sfit_roles_can_lack(layer->roles, one.absent)) {
      return sfit_formula_refuse_absent(&one, sheet, error);
    }
    if (layer->summed && sfit_role_is_fact(sfit_roles_of(layer->roles, one.absent))) {
      return SFIT_REFUSE(error,
                         ((sfit_place){sfit_lines_name(sheet->lines), sheet->header_line, 0}),
                         "this file has no column '%s', so data.where, '%.200s', cannot tell which "
                         "rows count; add the column",
                         one.absent, where->source->text);
    }
  }
  return SFIT_OK;
}

static sfit_status add_where(sfit_sheet *sheet, sfit_error *error) {
  derived_state *self = sheet->state;
  const sfit_layer_settings *layer = sheet->layer;
  SFIT_TRY(sfit_formula_create(layer->where, sheet, &self->where, error));
  if (self->where.absent != NULL) {
    SFIT_TRY(check_absent(sheet, &self->where, error));
    SFIT_TRY(sfit_formula_allow_absent(&self->where, sheet, error));
  }
  mark_needs(self, &self->where, self->count);
  for (size_t s = self->count; s-- > 0;) {
    if (self->steps[s].before_where) {
      mark_needs(self, &self->steps[s].formula, s);
    }
  }
  return SFIT_OK;
}

static sfit_status read_header(sfit_sheet *sheet, sfit_error *error) {
  derived_state *self = sheet->state;
  const sfit_layer_settings *layer = sheet->layer;
  const sfit_roles *roles = layer->roles;
  SFIT_TRY(sfit_layer_copy_header(sheet, error));
  SFIT_TRY(find_role(sheet, "candidate", &self->candidate, error));
  self->spellings = sfit_spellings_for(roles->data, true);
  for (size_t c = 0; layer->changes != NULL && c < layer->changes->count; c++) {
    if (sfit_value_get(layer->derived, layer->changes->items[c]->key) == NULL) {
      SFIT_TRY(add_change(sheet, layer->changes->items[c], error));
    }
  }
  for (size_t d = 0; layer->derived != NULL && d < layer->derived->count; d++) {
    SFIT_TRY(add_derived(sheet, layer->derived->items[d], error));
  }
  self->drops = sfit_missing_rule_of(roles->features) == SFIT_MISSING_DROP;
  SFIT_TRY(sfit_sheet_find(sheet->below, sfit_value_text(roles->data, "available", ""),
                           &self->available, error));
  SFIT_TRY(find_role(sheet, "chosen", &self->chosen, error));
  return layer->where != NULL ? add_where(sheet, error) : SFIT_OK;
}

static bool is_row_of(sfit_sheet *sheet, const char *candidate) {
  derived_state *self = sheet->state;
  sfit_span rival;
  return sfit_span_is(sfit_spellings_choose(&self->spellings, &self->changed_candidates,
                                            sfit_sheet_cell(sheet, self->candidate), &rival),
                      candidate);
}

// A candidate that is not available may hold anything, and what is made from that is not used.
static sfit_status run_steps(sfit_sheet *sheet, bool before_where, sfit_error *error) {
  const derived_state *self = sheet->state;
  for (size_t i = 0; i < self->count; i++) {
    const step *s = &self->steps[i];
    if ((before_where && !s->before_where) ||
        (s->candidate != NULL && !is_row_of(sheet, s->candidate))) {
      continue;
    }
    if (s->text.text != NULL) {
      sheet->cells[s->column] = s->text;
      continue;
    }
    const sfit_status status = sfit_formula_assign(&s->formula, sheet, sheet, s->column, error);
    bool available = true;
    if (status != SFIT_OK && (self->available >= sheet->width ||
                              !sfit_sheet_bit(sheet, self->available, &available) || available)) {
      return status;
    }
    if (status != SFIT_OK) {
      sheet->cells[s->column] = sfit_span_of(sfit_sheet_gap);
    }
  }
  return self->spellings.failed ? SFIT_OUT_OF_MEMORY(error) : SFIT_OK;
}

static sfit_status apply_where(sfit_sheet *sheet, bool *kept, sfit_error *error) {
  const derived_state *self = sheet->state;
  double value = 0;
  size_t missing = SFIT_NONE;
  SFIT_TRY(run_steps(sheet, true, error));
  SFIT_TRY(sfit_formula_evaluate(&self->where, sheet, &value, &missing, error));
  *kept = missing == SFIT_NONE && value != 0;
  return missing != SFIT_NONE && self->drops
             ? SFIT_OK
             : sfit_formula_check(&self->where, sheet, value, missing, error);
}

// A sparse row stays so, unless a step replaces one of its cells.
static void list_cells(sfit_sheet *sheet) {
  const derived_state *self = sheet->state;
  const sfit_sheet *below = sheet->below;
  sheet->sparse = below->sparse && below->width + self->count == sheet->width;
  if (sheet->sparse) {
    memcpy(sheet->listed, below->listed, below->listed_count * sizeof *sheet->listed);
    sheet->listed_count = below->listed_count;
    for (size_t c = below->width; c < sheet->width; c++) {
      sheet->listed[sheet->listed_count++] = c;
    }
  }
}

static sfit_status read_row(sfit_sheet *sheet, sfit_error *error) {
  const derived_state *self = sheet->state;
  bool after_blank = false;
  for (;;) {
    SFIT_TRY(sfit_layer_copy_next(sheet, error));
    after_blank |= sheet->after_blank;
    sheet->after_blank = after_blank;
    if (sheet->row.text == NULL) {
      return SFIT_OK;
    }
    bool kept = true;
    if (self->where.source != NULL) {
      SFIT_TRY(apply_where(sheet, &kept, error));
    }
    if (kept) {
      break;
    }
    sfit_sheet_leave_out(sheet, SFIT_COUNT_WHERE);
  }
  list_cells(sheet);
  SFIT_TRY(run_steps(sheet, false, error));
  if (sheet->layer->changes != NULL && self->chosen < sheet->width) {
    sheet->cells[self->chosen] = sfit_span_of(sfit_sheet_gap);
  }
  return SFIT_OK;
}

static void stop(sfit_sheet *sheet) {
  derived_state *self = sheet->state;
  for (size_t s = 0; s < self->count; s++) {
    sfit_formula_free(&self->steps[s].formula);
  }
  sfit_formula_free(&self->where);
  sfit_names_free(&self->changed_candidates);
  sfit_spellings_free(&self->spellings);
  free(self->steps);
}

const sfit_sheet_format sfit_sheet_derived = {.state_bytes = sizeof(derived_state),
                                              .read_header = read_header,
                                              .read_row = read_row,
                                              .stop = stop};
