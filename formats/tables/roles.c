// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/tables/roles.h"

#include "core/base/memory.h"
#include "formats/text/spellings.h"

#include <strings.h>

const char *const sfit_role_keys[SFIT_ROLES] = {
    "label", "rank", "chosen", "candidate", "available", "group", "weight", "cluster", "fold"};

// What a column has been named as.
enum {
  GOLD = 1,
  ROLE = 2,
  IGNORED = 4,
  CATEGORY = 8,
  PLAIN = 16,
  CROSSED = 32,
  TEXT = 64,
  TOKEN = 128
};

sfit_missing_rule sfit_missing_rule_of(const sfit_value *features) {
  const char *rule = sfit_value_text(features, "missing", "");
  if (strcmp(rule, "drop") == 0) {
    return SFIT_MISSING_DROP;
  }
  return strcmp(rule, "indicator") == 0 ? SFIT_MISSING_INDICATOR : SFIT_MISSING_ERROR;
}

bool sfit_has_templates(const sfit_value *features) {
  return sfit_value_get(features, "tokens") != NULL ||
         sfit_value_get(features, "templates") != NULL ||
         sfit_value_get(features, "preset") != NULL;
}

static bool is_optional(const sfit_roles *roles, size_t role) {
  return sfit_role_is_gold(role) ? roles->gold_optional
                                 : roles->from_schema && role >= SFIT_ROLE_WEIGHT;
}

static bool lists(const sfit_value *list, const char *name) {
  for (size_t i = 0; i < sfit_entry_count(list); i++) {
    const char *text = sfit_entry_at(list, i)->text;
    if (text != NULL && strcasecmp(text, name) == 0) {
      return true;
    }
  }
  return false;
}

sfit_column_role sfit_roles_of(const sfit_roles *roles, const char *name) {
  size_t role = 0;
  while (role < SFIT_ROLES && !lists(sfit_value_get(roles->data, sfit_role_keys[role]), name)) {
    role++;
  }
  return lists(sfit_value_get(roles->data, "label_set"), name) ? SFIT_ROLE_LABEL
                                                               : (sfit_column_role)role;
}

bool sfit_roles_can_lack(const sfit_roles *roles, const char *name) {
  const sfit_column_role role = sfit_roles_of(roles, name);
  return role < SFIT_ROLES && is_optional(roles, role);
}

static sfit_status want(const sfit_value *list, sfit_names *wanted, sfit_error *error) {
  for (size_t i = 0; i < sfit_entry_count(list); i++) {
    const sfit_value *entry = sfit_entry_at(list, i);
    const char *name = sfit_value_text(entry, "column", entry->text);
    if (name != NULL && sfit_names_add(wanted, name, strlen(name)) == SFIT_NO_ID) {
      return SFIT_OUT_OF_MEMORY(error);
    }
  }
  return SFIT_OK;
}

sfit_status sfit_roles_want(const sfit_roles *roles, sfit_names *wanted, sfit_error *error) {
  static const char *const keys[] = {"columns",       "categorical", "ignore",
                                     "per_candidate", "text",        "tokens"};
  for (size_t r = 0; r < SFIT_ROLES; r++) {
    if (!is_optional(roles, r)) {
      SFIT_TRY(want(sfit_value_get(roles->data, sfit_role_keys[r]), wanted, error));
    }
  }
  for (size_t l = 0; l < SFIT_COUNT_OF(keys); l++) {
    SFIT_TRY(want(sfit_value_get(roles->features, keys[l]), wanted, error));
  }
  return roles->gold_optional ? SFIT_OK
                              : want(sfit_value_get(roles->data, "label_set"), wanted, error);
}

static sfit_place header_place(const sfit_sheet *sheet) {
  return (sfit_place){sfit_lines_name(sheet->lines), sheet->header_line, 0};
}

static sfit_status refuse_missing(const sfit_roles *roles, const sfit_value *name,
                                  sfit_error *error) {
  enum { MOST_SHOWN = 12 };
  const sfit_sheet *sheet = roles->sheet;
  const char *file = sfit_lines_name(sheet->lines);
  sfit_nearest nearest = {.typed = name->text};
  sfit_buffer cure = {0};
  for (size_t c = 0; c < sheet->width; c++) {
    const char *heading = sheet->headings[c].name;
    sfit_nearest_offer(&nearest, heading, strlen(heading));
    if (c <= MOST_SHOWN && sheet->headings[c].cell != 0) {
      sfit_buffer_print(&cure, "%s%.40s", c == 0 ? "its columns are " : ", ",
                        c < MOST_SHOWN ? heading : "...");
    }
  }
  if (sheet->numbered) {
    sfit_buffer_clear(&cure);
    sfit_buffer_print(&cure, "with no header, its columns are 0 to %zu", sheet->width - 1);
  } else if (nearest.name[0] != '\0' && !roles->from_schema) {
    sfit_buffer_clear(&cure);
    sfit_buffer_print(&cure, "did you mean '%s'?", nearest.name);
  }
  if (roles->from_schema) {
    sfit_error_write(error, header_place(sheet),
                     "the column '%s' of the training file is missing; add it (%s)", name->text,
                     sfit_buffer_text(&cure));
  } else {
    sfit_error_write(error, name->place, "%s has no column '%s'; %s", file, name->text,
                     sfit_buffer_text(&cure));
  }
  sfit_buffer_free(&cure);
  return SFIT_INVALID;
}

static sfit_status find(const sfit_roles *roles, const sfit_value *name, bool optional,
                        size_t *column, sfit_error *error) {
  if (name->text == NULL) {
    return SFIT_REFUSE(error, name->place, "this is no column's name; give a name, or a list");
  }
  SFIT_TRY(sfit_sheet_find(roles->sheet, name->text, column, error));
  if (*column == SFIT_AMBIGUOUS) {
    return sfit_sheet_refuse_twice(roles->sheet, name->text, error);
  }
  return *column == SFIT_NONE && !optional ? refuse_missing(roles, name, error) : SFIT_OK;
}

// Marks a column, and adds it to the list if there is one. `entry` is where the user named it.
static sfit_status take(sfit_roles *roles, sfit_column column, unsigned mark,
                        const sfit_value *entry, sfit_columns *list, sfit_error *error) {
  uint8_t absent = 0;
  uint8_t *marks = column.index != SFIT_NONE ? &roles->marks[column.index] : &absent;
  const sfit_place place = entry != NULL ? entry->place : (sfit_place){0};
  if ((*marks & GOLD) != 0) {
    return SFIT_REFUSE(error, place,
                       "column '%s' holds what is predicted, so it can have no other role; name "
                       "it once",
                       column.name);
  }
  if ((*marks & IGNORED) != 0 && mark > IGNORED) {
    return SFIT_REFUSE(error, place,
                       "column '%s' is both used and in features.ignore; take it out of one",
                       column.name);
  }
  if ((*marks & mark & (PLAIN | CROSSED | TOKEN)) != 0 ||
      ((*marks | mark) & (CATEGORY | TEXT)) == (CATEGORY | TEXT)) {
    return SFIT_REFUSE(error, place, "column '%s' is listed twice; list it once", column.name);
  }
  *marks |= (uint8_t)mark;
  if (list == NULL) {
    return SFIT_OK;
  }
  if (!SFIT_RESERVE(list->items, list->capacity, list->count + 1)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  column.category = (*marks & CATEGORY) != 0;
  column.text = (*marks & TEXT) != 0;
  list->items[list->count++] = column;
  return SFIT_OK;
}

// In a file with no header, "6..133" stands for those columns.
static bool is_range(const sfit_roles *roles, const sfit_value *entry, size_t *first,
                     size_t *last) {
  const char *dots = entry->text != NULL ? strstr(entry->text, "..") : NULL;
  return dots != NULL && roles->sheet->numbered && !roles->from_schema &&
         sfit_span_index((sfit_span){entry->text, (size_t)(dots - entry->text)}, first) &&
         sfit_span_index(sfit_span_of(dots + 2), last);
}

static sfit_status take_entry(sfit_roles *roles, const sfit_value *entry, const sfit_value *only,
                              unsigned mark, sfit_columns *list, sfit_error *error) {
  const sfit_sheet *sheet = roles->sheet;
  sfit_column column = {.name = entry->text, .crossed = mark == CROSSED, .only = only};
  size_t last = 0;
  if (!is_range(roles, entry, &column.index, &last)) {
    SFIT_TRY(find(roles, entry, mark == GOLD && roles->gold_optional, &column.index, error));
    return take(roles, column, mark, entry, list, error);
  }
  if (column.index > last || last >= sheet->width) {
    return SFIT_REFUSE(error, entry->place, "the range %s does not fit; the columns are 0..%zu",
                       entry->text, sheet->width - 1);
  }
  for (; column.index <= last; column.index++) {
    column.name = sheet->headings[column.index].name;
    SFIT_TRY(take(roles, column, mark, entry, list, error));
  }
  return SFIT_OK;
}

static sfit_status take_list(sfit_roles *roles, const sfit_value *entries, unsigned mark,
                             sfit_columns *list, sfit_error *error) {
  for (size_t i = 0; i < sfit_entry_count(entries); i++) {
    const sfit_value *entry = sfit_entry_at(entries, i);
    const sfit_value *only = NULL;
    if (mark == CROSSED && entry->kind == SFIT_VALUE_MAP) {
      const sfit_value *name = sfit_value_get(entry, "column");
      only = sfit_value_get(entry, "only");
      if (name == NULL || entry->count != 1U + (only != NULL)) {
        return SFIT_REFUSE(error, entry->place,
                           "this entry of features.per_candidate is malformed; write a column's "
                           "name, or {column: NAME, only: [CANDIDATE, ...]}");
      }
      entry = name;
    }
    if (mark == CATEGORY && entry->kind == SFIT_VALUE_MAP) {
      const sfit_value *name = sfit_value_get(entry, "column");
      if (name == NULL || entry->count != 1U + (sfit_value_text(entry, "base", NULL) != NULL)) {
        return SFIT_REFUSE(error, entry->place,
                           "this entry of features.categorical is malformed; write a column's "
                           "name, or {column: NAME, base: VALUE}");
      }
      entry = name;
    }
    SFIT_TRY(take_entry(roles, entry, only, mark, list, error));
  }
  return SFIT_OK;
}

// If the file lacks one of several columns, and may, it has none.
static sfit_status take_role(sfit_roles *roles, size_t role, sfit_error *error) {
  const sfit_value *names = sfit_value_get(roles->data, sfit_role_keys[role]);
  sfit_columns *parts = &roles->parts[role];
  bool whole = true;
  if (names != NULL && sfit_entry_count(names) == 0) {
    return SFIT_REFUSE(error, names->place, "data.%s names no column; name one, or remove the key",
                       sfit_role_keys[role]);
  }
  for (size_t i = 0; i < sfit_entry_count(names); i++) {
    const sfit_value *name = sfit_entry_at(names, i);
    sfit_column column = {.name = name->text};
    SFIT_TRY(find(roles, name, is_optional(roles, role), &column.index, error));
    SFIT_TRY(take(roles, column, sfit_role_is_gold(role) ? GOLD : ROLE, name, parts, error));
    whole &= column.index != SFIT_NONE;
  }
  parts->count = whole ? parts->count : 0;
  roles->columns[role] = parts->count > 0 ? parts->items[0].index : SFIT_NONE;
  return SFIT_OK;
}

// Takes the columns that no list of features names: those in features.categorical or features.text,
// and as `others` any that have no role.
static sfit_status take_rest(sfit_roles *roles, unsigned others, sfit_error *error) {
  sfit_sheet *sheet = roles->sheet;
  for (size_t c = 0; c < sheet->width; c++) {
    const unsigned marks = roles->marks[c];
    const char *name = sheet->headings[c].name;
    const bool spare = marks == 0 && !sheet->headings[c].only_if_named;
    const bool named = (marks & (CATEGORY | TEXT)) != 0 && (marks & (PLAIN | CROSSED)) == 0;
    if (!named && !(spare && others != 0)) {
      continue;
    }
    if (name[0] == '\0') {
      roles->unnamed++;
      continue;
    }
    size_t found = 0;
    SFIT_TRY(sfit_sheet_find(sheet, name, &found, error));
    if (found != c) {
      return sfit_sheet_refuse_twice(sheet, name, error);
    }
    const unsigned mark = named ? PLAIN : others;
    SFIT_TRY(take(roles, (sfit_column){.index = c, .name = name}, mark, NULL,
                  mark == TOKEN ? &roles->tokens : &roles->inputs, error));
  }
  return SFIT_OK;
}

// What the columns that no key names are read as, or 0 if they are left out.
static unsigned default_mark(const sfit_roles *roles) {
  const sfit_value *features = roles->features;
  if (roles->from_schema) {
    return 0;
  }
  if (sfit_has_templates(features) && sfit_value_get(features, "tokens") == NULL) {
    return TOKEN;
  }
  return sfit_value_get(features, "columns") == NULL ? PLAIN : 0;
}

sfit_status sfit_roles_bind(sfit_roles *roles, sfit_error *error) {
  const sfit_value *features = roles->features;
  const sfit_value *columns = sfit_value_get(features, "columns");
  const sfit_value *crossed = sfit_value_get(features, "per_candidate");
  roles->marks = sfit_allocate(roles->sheet->width, sizeof *roles->marks);
  if (roles->marks == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  SFIT_TRY(take_list(roles, sfit_value_get(roles->data, "label_set"), GOLD, &roles->labels, error));
  for (size_t r = 0; r < SFIT_ROLES; r++) {
    SFIT_TRY(take_role(roles, r, error));
  }
  SFIT_TRY(take_list(roles, sfit_value_get(features, "ignore"), IGNORED, NULL, error));
  SFIT_TRY(take_list(roles, sfit_value_get(features, "categorical"), CATEGORY, NULL, error));
  SFIT_TRY(take_list(roles, sfit_value_get(features, "text"), TEXT, NULL, error));
  SFIT_TRY(take_list(roles, sfit_value_get(features, "tokens"), TOKEN, &roles->tokens, error));
  // Marked before the rest is taken, and listed after it.
  SFIT_TRY(take_list(roles, crossed, CROSSED, NULL, error));
  SFIT_TRY(take_list(roles, columns, PLAIN, &roles->inputs, error));
  SFIT_TRY(take_rest(roles, default_mark(roles), error));
  for (size_t c = 0; c < roles->sheet->width; c++) {
    roles->marks[c] &= (uint8_t)~CROSSED;
  }
  SFIT_TRY(take_list(roles, crossed, CROSSED, &roles->inputs, error));
  for (size_t i = 0; i < roles->inputs.count && !roles->from_schema; i++) {
    sfit_column *input = &roles->inputs.items[i];
    input->category |= !input->text && roles->sheet->headings[input->index].category;
  }
  return SFIT_OK;
}

void sfit_roles_free(sfit_roles *roles) {
  for (size_t r = 0; r < SFIT_ROLES; r++) {
    free(roles->parts[r].items);
    sfit_buffer_free(&roles->joined[r]);
  }
  free(roles->tokens.items);
  free(roles->labels.items);
  free(roles->inputs.items);
  free(roles->marks);
  *roles = (sfit_roles){0};
}

sfit_status sfit_roles_available(const sfit_roles *roles, bool *available, sfit_error *error) {
  const size_t column = roles->columns[SFIT_ROLE_AVAILABLE];
  *available = true;
  if (column != SFIT_NONE && !sfit_sheet_bit(roles->sheet, column, available)) {
    return sfit_sheet_refuse_bit(roles->sheet, column, error);
  }
  return SFIT_OK;
}

sfit_status sfit_roles_cell(sfit_roles *roles, sfit_column_role role, sfit_span *cell,
                            sfit_error *error) {
  const sfit_sheet *sheet = roles->sheet;
  const sfit_columns *parts = &roles->parts[role];
  sfit_buffer *joined = &roles->joined[role];
  *cell = (sfit_span){0};
  for (size_t p = 0; p < parts->count; p++) {
    const size_t column = parts->items[p].index;
    *cell = sfit_sheet_cell(sheet, column);
    if (cell->length == 0 || cell->text == sfit_sheet_gap) {
      return SFIT_REFUSE(
          error, sfit_sheet_place(sheet, column),
          "column '%s' is empty here; every row needs its %s%s", sheet->headings[column].name,
          sfit_role_keys[role],
          role == SFIT_ROLE_GROUP
              ? ", unless data.grouping is first_row, where only a group's first has it"
              : "");
    }
    if (role != SFIT_ROLE_CANDIDATE &&
        sfit_sheet_is_missing(sheet, column)) { // they would all be one
      return SFIT_REFUSE(
          error, sfit_sheet_place(sheet, column),
          "'%.*s' in column '%s' marks a missing %s; fill it in or, if it is a name, "
          "list the real marks in data.missing",
          SFIT_SHOWN(*cell), sheet->headings[column].name, sfit_role_keys[role]);
    }
    if (parts->count == 1) {
      return SFIT_OK;
    }
    joined->length = p > 0 ? joined->length : 0;
    sfit_buffer_add(joined, "\t", p > 0);
    sfit_span_append(joined, sfit_spellings_whole(*cell));
    *cell = (sfit_span){sfit_buffer_text(joined), joined->length};
  }
  return joined->failed ? SFIT_OUT_OF_MEMORY(error) : SFIT_OK;
}
