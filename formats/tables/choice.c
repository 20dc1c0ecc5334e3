// SPDX-License-Identifier: GPL-3.0-or-later
// Finds what only a choice's training rows tell: the candidates, and which of them have a weight on
// each per-candidate column.
#include "formats/tables/table.h"

#include <xxhash.h>

typedef struct survey {
  sfit_roles *roles;
  const sfit_column *crossed; // [count]
  size_t count;
  bool *varies; // [count], among the candidates of some set
  sfit_names candidates;
  sfit_spellings spellings;
  sfit_grouper grouper;
  uint64_t *firsts; // [groups][count], a hash of each cell of the group's first candidate, or 0
  size_t firsts_capacity;
} survey;

static uint64_t hash_cell(const sfit_sheet *sheet, const sfit_column *column) {
  double number = 0;
  if (column->category || !sfit_sheet_number(sheet, column->index, &number)) {
    const sfit_span cell = sfit_sheet_cell(sheet, column->index);
    return XXH3_64bits(cell.text, cell.length);
  }
  number = number == 0 ? 0 : number;
  return XXH3_64bits(&number, sizeof number);
}

static sfit_status compare_cells(survey *self, bool available, sfit_error *error) {
  SFIT_TRY(sfit_grouper_row(&self->grouper, error));
  if (!SFIT_RESERVE(self->firsts, self->firsts_capacity, self->grouper.count * self->count)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  uint64_t *firsts = self->firsts + self->grouper.present * self->count;
  if (self->grouper.is_new) {
    memset(firsts, 0, self->count * sizeof *firsts);
  }
  for (size_t i = 0; available && i < self->count; i++) {
    const uint64_t hash = hash_cell(self->roles->sheet, &self->crossed[i]) | 1;
    firsts[i] = firsts[i] == 0 ? hash : firsts[i];
    self->varies[i] |= firsts[i] != hash;
  }
  return SFIT_OK;
}

static sfit_status add_candidate(survey *self, sfit_span name, sfit_place place,
                                 sfit_error *error) {
  uint32_t id = 0;
  return sfit_spellings_add(&self->spellings, &self->candidates, name, place, &id, error);
}

static sfit_status survey_row(survey *self, sfit_error *error) {
  bool available = true;
  sfit_span candidate;
  SFIT_TRY(sfit_roles_available(self->roles, &available, error));
  if (available) {
    SFIT_TRY(sfit_roles_cell(self->roles, SFIT_ROLE_CANDIDATE, &candidate, error));
    SFIT_TRY(
        add_candidate(self, candidate, sfit_sheet_place(self->roles->sheet, SFIT_NONE), error));
  }
  return self->count > 0 ? compare_cells(self, available, error) : SFIT_OK;
}

// A wide file's keys list its candidates, in their order.
static sfit_status survey_rows(survey *self, sfit_error *error) {
  const sfit_value *listed = sfit_value_get(self->roles->data, "candidates");
  sfit_sheet *sheet = self->roles->sheet;
  for (size_t k = 0; listed != NULL && k < listed->count; k++) {
    const sfit_value *entry = listed->items[k];
    SFIT_TRY(add_candidate(self, sfit_span_of(entry->key), entry->key_place, error));
  }
  if (listed != NULL && self->count == 0) {
    return SFIT_OK;
  }
  for (;;) {
    SFIT_TRY(sfit_sheet_next(sheet, error));
    if (sheet->row.text == NULL) {
      return SFIT_OK;
    }
    const sfit_status status = survey_row(self, error);
    if (status == SFIT_INVALID) {
      sfit_checks_explain(sheet, error);
    }
    SFIT_TRY(status);
  }
}

static sfit_status check_candidate(const survey *self, const sfit_value *name, sfit_error *error) {
  const sfit_names *candidates = &self->candidates;
  if (name->text == NULL) {
    return SFIT_REFUSE(error, name->place, "this is no candidate's name; give one, or a list");
  }
  if (sfit_names_find(candidates, name->text, strlen(name->text)) != SFIT_NO_ID) {
    return SFIT_OK;
  }
  sfit_nearest nearest = {.typed = name->text};
  for (size_t k = 0; k < candidates->count; k++) {
    sfit_nearest_offer(&nearest, sfit_names_text(candidates, k), sfit_names_length(candidates, k));
  }
  const bool near = nearest.name[0] != '\0';
  return SFIT_REFUSE(error, name->place,
                     near ? "no candidate is named '%s'; did you mean '%s'?"
                          : "no candidate is named '%s'; use a name such as '%s'",
                     name->text, near ? nearest.name : sfit_names_text(candidates, 0));
}

// Lists every candidate but the one named `except`, if that is not null.
static sfit_status keep_candidates(const survey *self, sfit_value *map, const char *key,
                                   const char *except, sfit_error *error) {
  sfit_value *list = NULL;
  SFIT_TRY(sfit_entry_open(map, key, SFIT_VALUE_LIST, &list, error));
  for (size_t k = 0; k < self->candidates.count; k++) {
    const char *name = sfit_names_text(&self->candidates, k);
    if (except == NULL || strcmp(name, except) != 0) {
      SFIT_TRY(sfit_entry_append(list, name, error));
    }
  }
  return SFIT_OK;
}

// A column that is the same for all candidates of a set cannot have a weight for each of them,
// since adding one constant to all would change no probability.
static sfit_status keep_crossed(const survey *self, size_t i, const char *reference,
                                sfit_value *list, sfit_error *error) {
  const sfit_column *column = &self->crossed[i];
  sfit_value *entry = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
  SFIT_TRY(sfit_value_append(list, entry, error));
  SFIT_TRY(sfit_value_put_text(entry, "column", column->name, error));
  if (column->only == NULL) {
    return self->varies[i] ? SFIT_OK : keep_candidates(self, entry, "only", reference, error);
  }
  sfit_value *only = NULL;
  SFIT_TRY(sfit_entry_open(entry, "only", SFIT_VALUE_LIST, &only, error));
  for (size_t k = 0; k < sfit_entry_count(column->only); k++) {
    const sfit_value *name = sfit_entry_at(column->only, k);
    SFIT_TRY(check_candidate(self, name, error));
    SFIT_TRY(sfit_entry_append(only, name->text, error));
  }
  return SFIT_OK;
}

static sfit_status keep_findings(survey *self, const sfit_schema_draft *draft, sfit_error *error) {
  const sfit_sections kept = draft->kept;
  SFIT_TRY(survey_rows(self, error));
  if (self->candidates.count == 0) {
    return sfit_sheet_refuse_empty(self->roles->sheet, error);
  }
  SFIT_TRY(sfit_entry_default(draft->features, "reference", sfit_names_text(&self->candidates, 0),
                              error));
  const sfit_value *reference = sfit_value_get(draft->features, "reference");
  SFIT_TRY(check_candidate(self, reference, error));
  SFIT_TRY(sfit_entry_default(kept.features, "reference", reference->text, error));
  sfit_value *list = NULL;
  SFIT_TRY(sfit_entry_open(kept.features, "per_candidate", SFIT_VALUE_LIST, &list, error));
  for (size_t i = 0; i < self->count; i++) {
    SFIT_TRY(keep_crossed(self, i, reference->text, list, error));
  }
  const bool needed = self->count > 0 || sfit_value_flag(draft->features, "bias", true);
  return needed ? keep_candidates(self, kept.found, "candidates", NULL, error) : SFIT_OK;
}

sfit_status sfit_choice_survey(const sfit_schema_draft *draft, sfit_roles *roles,
                               sfit_error *error) {
  if (roles->columns[SFIT_ROLE_CANDIDATE] == SFIT_NONE) {
    return sfit_entry_default(draft->features, "bias", "false", error);
  }
  survey self = {.roles = roles, .spellings = sfit_spellings_for(roles->data, true)};
  sfit_grouper_start(&self.grouper, roles);
  for (size_t i = roles->inputs.count; i > 0 && roles->inputs.items[i - 1].crossed; i--) {
    self.crossed = &roles->inputs.items[i - 1];
    self.count++;
  }
  self.varies = sfit_allocate(self.count, sizeof *self.varies);
  const sfit_status status =
      self.varies != NULL ? keep_findings(&self, draft, error) : SFIT_OUT_OF_MEMORY(error);
  sfit_names_free(&self.candidates);
  sfit_spellings_free(&self.spellings);
  sfit_grouper_free(&self.grouper);
  free(self.firsts);
  free(self.varies);
  return status;
}
