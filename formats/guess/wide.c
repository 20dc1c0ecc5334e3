// SPDX-License-Identifier: GPL-3.0-or-later
// Finds choices in a table with a row per choice. The names of its columns are split in one of a
// few ways into an attribute and a candidate, and some other column must name those candidates.
#include "core/base/memory.h"
#include "core/base/number.h"
#include "formats/guess/table.h"

#include <math.h>
#include <strings.h>

enum { MOST_CANDIDATES = 64 };

typedef enum naming {
  ATTRIBUTE_FIRST, // cost.bus, cost_night_bus
  CANDIDATE_LAST,  // fuel_cost_bus
  CANDIDATE_FIRST, // BUS_COST
  NUMBERED,        // cost1
  NAMINGS
} naming;

// How the cells of the choice's column stand for the candidates.
typedef enum coding {
  BY_NAME,
  BY_NUMBER,  // 2 for alt2
  AS_GIVEN,   // by the user
  NOT_STATED, // by numbers, but nothing in the file says which is whose
} coding;

typedef struct wide_layout {
  naming naming;
  const sfit_value *codes; // the user's, or null
  sfit_names attributes;
  sfit_names candidates;
  uint32_t attribute_of[SFIT_MOST_GROUPED_COLUMNS]; // each column's, or SFIT_NO_ID
  uint32_t candidate_of[SFIT_MOST_GROUPED_COLUMNS];
  size_t sizes[SFIT_MOST_GROUPED_COLUMNS]; // each attribute's columns
  // Once a column is found to hold the choice:
  size_t chosen;
  bool is_candidate[SFIT_MOST_GROUPED_COLUMNS];
  size_t count;
  size_t full; // attributes that every candidate has, and nothing else
  coding coding;
} wide_layout;

static bool split_name(const char *name, naming how, sfit_span *attribute, sfit_span *candidate) {
  const sfit_span whole = sfit_span_of(name);
  size_t at = strcspn(name, "._");
  if (how == CANDIDATE_LAST || how == NUMBERED) {
    for (at = whole.length; at > 0 && (how == NUMBERED ? sfit_is_digit(name[at - 1])
                                                       : strchr("._", name[at - 1]) == NULL);) {
      at--;
    }
    at -= how == CANDIDATE_LAST && at > 0;
  }
  const size_t rest = at + (how != NUMBERED);
  *(how == CANDIDATE_FIRST ? candidate : attribute) = (sfit_span){name, at};
  *(how == CANDIDATE_FIRST ? attribute : candidate) =
      sfit_span_from(whole, sfit_min(rest, whole.length));
  return at > 0 && rest < whole.length && !sfit_span_has(whole, '`') &&
         !sfit_span_is(*attribute, "code");
}

static sfit_status split_names(const sfit_profile *profile, wide_layout *layout,
                               sfit_error *error) {
  for (size_t c = 0; c < profile->width; c++) {
    sfit_span attribute;
    sfit_span candidate;
    layout->attribute_of[c] = SFIT_NO_ID;
    if (split_name(profile->columns[c].name, layout->naming, &attribute, &candidate)) {
      layout->attribute_of[c] =
          sfit_names_add(&layout->attributes, attribute.text, attribute.length);
      layout->candidate_of[c] =
          sfit_names_add(&layout->candidates, candidate.text, candidate.length);
      if (layout->attribute_of[c] == SFIT_NO_ID || layout->candidate_of[c] == SFIT_NO_ID) {
        return SFIT_OUT_OF_MEMORY(error);
      }
      layout->sizes[layout->attribute_of[c]]++;
    }
  }
  return SFIT_OK;
}

// The columns of an attribute that belong to the candidates.
static size_t count_columns(const sfit_profile *profile, const wide_layout *layout,
                            size_t attribute) {
  size_t count = 0;
  for (size_t c = 0; c < profile->width; c++) {
    count += layout->attribute_of[c] == attribute && layout->is_candidate[layout->candidate_of[c]];
  }
  return count;
}

// Takes the candidates to be those that have this attribute.
static void take_candidates(const sfit_profile *profile, wide_layout *layout, size_t attribute) {
  memset(layout->is_candidate, 0, sizeof layout->is_candidate);
  for (size_t c = 0; c < profile->width; c++) {
    if (layout->attribute_of[c] == attribute) {
      layout->is_candidate[layout->candidate_of[c]] = true;
    }
  }
  layout->count = layout->sizes[attribute];
  layout->full = 0;
  for (size_t a = 0; a < layout->attributes.count; a++) {
    layout->full +=
        layout->sizes[a] == layout->count && count_columns(profile, layout, a) == layout->count;
  }
}

static bool is_candidate_name(const wide_layout *layout, const char *name) {
  for (size_t k = 0; k < layout->candidates.count; k++) {
    if (layout->is_candidate[k] && strcasecmp(sfit_names_text(&layout->candidates, k), name) == 0) {
      return true;
    }
  }
  return false;
}

// The digits that end a name.
static const char *number_in(const char *name) {
  const char *at = name + strlen(name);
  while (at > name && sfit_is_digit(at[-1])) {
    at--;
  }
  return at;
}

// What the choice's column holds for a candidate, unless the coding is NOT_STATED. Null if the user
// gave it no code.
static const char *code_of(const wide_layout *layout, const char *name) {
  for (size_t k = 0; layout->coding == AS_GIVEN && k < layout->codes->count; k++) {
    if (strcasecmp(layout->codes->items[k]->key, name) == 0) {
      return layout->codes->items[k]->text;
    }
  }
  return layout->coding == AS_GIVEN ? NULL : layout->coding == BY_NUMBER ? number_in(name) : name;
}

static bool is_same_code(const char *a, const char *b) {
  double x = 0;
  double y = 0;
  return sfit_number_parse(a, strlen(a), &x) && sfit_number_parse(b, strlen(b), &y)
             ? x == y
             : strcmp(a, b) == 0;
}

// The candidates with this code.
static size_t count_coded(const wide_layout *layout, const char *value) {
  size_t count = 0;
  for (size_t k = 0; k < layout->candidates.count; k++) {
    const char *code = code_of(layout, sfit_names_text(&layout->candidates, k));
    count += layout->is_candidate[k] && code != NULL && is_same_code(code, value);
  }
  return count;
}

// How many of a column's values are codes; or 0 if any other is there but a gap or 0.
static size_t count_codes(const wide_layout *layout, const sfit_column_profile *column) {
  size_t count = 0;
  for (size_t v = 0; v < column->values.count; v++) {
    const char *value = sfit_names_text(&column->values, v);
    if (strcmp(value, column->gap) == 0) {
      continue;
    }
    const size_t owners = count_coded(layout, value);
    if (owners > 1 || (owners == 0 && !is_same_code(value, "0"))) {
      return 0;
    }
    count += owners;
  }
  return count;
}

static bool holds_given_codes(const sfit_column_profile *column, wide_layout *layout) {
  layout->coding = AS_GIVEN;
  bool fits = layout->codes->count == layout->count;
  for (size_t k = 0; fits && k < layout->codes->count; k++) {
    fits = is_candidate_name(layout, layout->codes->items[k]->key);
  }
  return fits && count_codes(layout, column) >= 2;
}

// Without a telling name it takes more evidence, since x_1 and x_2 beside a class of 1 or 2 are
// common enough, as are rate_male and rate_female beside a sex.
static bool holds_choice(const sfit_profile *profile, wide_layout *layout, size_t c, bool given) {
  const sfit_column_profile *column = &profile->columns[c];
  const bool telling = sfit_column_is_named(column, "choice chosen choose mode depvar alt");
  const bool classes = sfit_profile_named(profile, "label class target outcome y") != SFIT_NONE;
  const double count = (double)layout->count;
  layout->chosen = c;
  if (layout->codes != NULL) {
    return (given || telling) && holds_given_codes(column, layout);
  }
  size_t named = 0;
  bool others = false;
  for (size_t v = 0; v < column->values.count && !others; v++) {
    const char *value = sfit_names_text(&column->values, v);
    const bool known = is_candidate_name(layout, value);
    named += known;
    others = !known && strcmp(value, column->gap) != 0;
  }
  layout->coding = BY_NAME;
  if (!sfit_profile_is_numeric(profile, c)) {
    return !others && named >= 2 && 2 * named >= layout->count &&
           (given || telling || (!classes && (layout->full >= 2 || c + 1 == profile->width)));
  }
  if (!others && named == layout->count) {
    return telling || (layout->full >= 2 && !classes &&
                       !sfit_column_is_named(column, "label class target outcome y") &&
                       (given || c + 1 == profile->width));
  }
  if (!telling || layout->full < 2) {
    return false;
  }
  layout->coding = BY_NUMBER;
  if (count_codes(layout, column) == layout->count) {
    return true;
  }
  layout->coding = NOT_STATED;
  return column->counts[SFIT_CELL_FRACTION] == 0 && (column->least == 0 || column->least == 1) &&
         column->values.count >= layout->count &&
         (column->most == count || (column->most == count - 1 && column->least == 0));
}

// As colour_red and colour_blue are for the values of a colour.
static bool are_dummies(const sfit_profile *profile, const wide_layout *layout, size_t attribute) {
  for (size_t c = 0; c < profile->width; c++) {
    if (layout->attribute_of[c] == attribute &&
        profile->columns[c].counts[SFIT_CELL_BIT] < profile->total) {
      return false;
    }
  }
  return true;
}

static bool find_choice(const sfit_table_guesser *self, wide_layout *layout, size_t given) {
  const sfit_profile *profile = &self->profile;
  for (size_t a = 0; a < layout->attributes.count; a++) {
    if (layout->sizes[a] < 2 || layout->sizes[a] > MOST_CANDIDATES ||
        are_dummies(profile, layout, a)) {
      continue;
    }
    take_candidates(profile, layout, a);
    for (size_t c = 0; c < profile->width; c++) {
      const bool is_attribute =
          layout->attribute_of[c] != SFIT_NO_ID && layout->is_candidate[layout->candidate_of[c]];
      if ((given == SFIT_NONE || c == given) && !is_attribute &&
          holds_choice(profile, layout, c, c == given)) {
        return true;
      }
    }
  }
  return false;
}

// ---- The keys ----

// An attribute that one candidate alone has may be anything, and is left to the user.
static bool is_used(const sfit_profile *profile, const wide_layout *layout, size_t c) {
  return layout->attribute_of[c] != SFIT_NO_ID && layout->is_candidate[layout->candidate_of[c]] &&
         count_columns(profile, layout, layout->attribute_of[c]) >= 2;
}

static bool is_availability(const char *attribute) {
  return strcasecmp(attribute, "av") == 0 || strncasecmp(attribute, "avail", 5) == 0;
}

static sfit_status add_once(sfit_value *map, const char *key, const char *name, sfit_error *error) {
  sfit_value *list = sfit_value_get(map, key);
  for (size_t i = 0; i < sfit_entry_count(list); i++) {
    if (strcmp(sfit_entry_at(list, i)->text, name) == 0) {
      return SFIT_OK;
    }
  }
  SFIT_TRY(list == NULL ? sfit_entry_open(map, key, SFIT_VALUE_LIST, &list, error) : SFIT_OK);
  return sfit_entry_append(list, name, error);
}

static sfit_status spell_out(const sfit_table_guesser *self, const wide_layout *layout, size_t c,
                             const char *attribute, sfit_error *error) {
  const char *name = sfit_names_text(&layout->candidates, layout->candidate_of[c]);
  sfit_value *all = sfit_value_get(self->guess->data, "candidates");
  SFIT_TRY(all == NULL
               ? sfit_entry_open(self->guess->data, "candidates", SFIT_VALUE_MAP, &all, error)
               : SFIT_OK);
  sfit_value *own = sfit_value_get(all, name);
  if (own == NULL) {
    SFIT_TRY(sfit_entry_open(all, name, SFIT_VALUE_MAP, &own, error));
    SFIT_TRY(layout->coding != BY_NAME
                 ? sfit_entry_default(own, "code", code_of(layout, name), error)
                 : SFIT_OK);
  }
  return sfit_table_put_expression(own, is_availability(attribute) ? "available" : attribute,
                                   self->profile.columns[c].name, "", error);
}

// Whether data.varying can say it all.
static bool is_regular(const sfit_profile *profile, const wide_layout *layout) {
  bool regular = layout->naming <= CANDIDATE_LAST && layout->coding == BY_NAME;
  for (size_t c = 0; regular && c < profile->width; c++) {
    const size_t a = layout->attribute_of[c];
    regular = !is_used(profile, layout, c) ||
              (layout->sizes[a] == count_columns(profile, layout, a) &&
               (layout->sizes[a] == layout->count ||
                is_availability(sfit_names_text(&layout->attributes, a))));
  }
  return regular;
}

static sfit_status put_column(sfit_table_guesser *self, const wide_layout *layout, size_t c,
                              bool regular, sfit_error *error) {
  const sfit_profile *profile = &self->profile;
  const sfit_column_profile *column = &profile->columns[c];
  const sfit_guess *guess = self->guess;
  const char *attribute = sfit_names_text(&layout->attributes, layout->attribute_of[c]);
  const size_t plain = column->counts[SFIT_CELL_NUMBER] + column->counts[SFIT_CELL_TRUTH] +
                       column->counts[SFIT_CELL_MISSING];
  if (2 * plain < profile->total) {
    SFIT_TRY(add_once(guess->features, "categorical", attribute, error));
  }
  if (!regular) {
    return spell_out(self, layout, c, attribute, error);
  }
  return is_availability(attribute) ? sfit_entry_default(guess->data, "available", attribute, error)
                                    : add_once(guess->data, "varying", attribute, error);
}

static sfit_status refuse_codes(const sfit_table_guesser *self, const wide_layout *layout,
                                sfit_error *error) {
  const sfit_column_profile *chosen = &self->profile.columns[layout->chosen];
  size_t code = chosen->most == (double)layout->count;
  sfit_buffer list = {0};
  for (size_t k = 0; k < layout->candidates.count; k++) {
    if (layout->is_candidate[k]) {
      sfit_buffer_print(&list, "%s%s=%zu", list.length > 0 ? "," : "",
                        sfit_names_text(&layout->candidates, k), code++);
    }
  }
  const sfit_status status =
      list.failed
          ? SFIT_OUT_OF_MEMORY(error)
          : SFIT_REFUSE(error, ((sfit_place){self->file->path, self->first_line, 0}),
                        "nothing in this file says which candidate each number in '%.80s' stands "
                        "for; look that up and give --codes. In the order of the columns it would "
                        "be --codes '%s'",
                        chosen->name, list.bytes);
  sfit_buffer_free(&list);
  return status;
}

// A 0 that is no candidate's code says that none was chosen.
static sfit_status leave_out_zeros(const sfit_table_guesser *self, const wide_layout *layout,
                                   sfit_error *error) {
  const sfit_column_profile *chosen = &self->profile.columns[layout->chosen];
  return layout->coding != BY_NAME && chosen->least == 0 && count_coded(layout, "0") == 0
             ? sfit_table_put_expression(self->guess->data, "where", chosen->name, " != 0", error)
             : SFIT_OK;
}

static sfit_status put_keys(sfit_table_guesser *self, const wide_layout *layout,
                            sfit_error *error) {
  sfit_profile *profile = &self->profile;
  sfit_value *data = self->guess->data;
  const bool regular = is_regular(profile, layout);
  const sfit_column_profile *chosen = &profile->columns[layout->chosen];
  self->rows_are = SFIT_ROWS_CHOICES;
  self->label = SFIT_NONE;
  sfit_value_remove(data, "label");
  SFIT_TRY(sfit_profile_put(profile, layout->chosen, data, "chosen", error));
  SFIT_TRY(chosen->counts[SFIT_CELL_MISSING] > 0
               ? sfit_entry_default(data, "unknown", chosen->gap, error)
               : SFIT_OK);
  for (size_t c = 0; c < profile->width; c++) {
    if (is_used(profile, layout, c)) {
      profile->columns[c].taken = true;
      SFIT_TRY(put_column(self, layout, c, regular, error));
    }
  }
  return leave_out_zeros(self, layout, error);
}

// Numbers alone cannot tell whether BUS or COST is the candidate in BUS_COST. But the columns of
// one attribute are of a like size, so the better layout has the smaller mean ratio among those.
static double misfit(const sfit_profile *profile, const wide_layout *layout) {
  double sum = 0;
  size_t pairs = 0;
  for (size_t a = 0; layout->coding == NOT_STATED && a < profile->width; a++) {
    for (size_t b = 0; b < a; b++) {
      if (layout->attribute_of[a] == layout->attribute_of[b] && is_used(profile, layout, a)) {
        sum += fabs(log1p(fabs(profile->columns[a].most)) - log1p(fabs(profile->columns[b].most)));
        pairs++;
      }
    }
  }
  return pairs > 0 ? sum / (double)pairs : -1;
}

sfit_status sfit_table_find_wide(sfit_table_guesser *self, size_t given, sfit_error *error) {
  const sfit_profile *profile = &self->profile;
  if (profile->width > SFIT_MOST_GROUPED_COLUMNS) {
    return SFIT_OK;
  }
  wide_layout *layouts = sfit_allocate(NAMINGS, sizeof *layouts);
  if (layouts == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  const wide_layout *best = NULL;
  sfit_status status = SFIT_OK;
  for (size_t how = 0; status == SFIT_OK && how < NAMINGS; how++) {
    wide_layout *layout = &layouts[how];
    layout->naming = (naming)how;
    layout->codes = self->guess->codes;
    status = split_names(profile, layout, error);
    if (status == SFIT_OK && find_choice(self, layout, given) &&
        (best == NULL || misfit(profile, layout) < misfit(profile, best))) {
      best = layout;
    }
  }
  if (status == SFIT_OK && best != NULL) {
    status =
        best->coding == NOT_STATED ? refuse_codes(self, best, error) : put_keys(self, best, error);
  }
  for (size_t how = 0; how < NAMINGS; how++) {
    sfit_names_free(&layouts[how].attributes);
    sfit_names_free(&layouts[how].candidates);
  }
  free(layouts);
  return status;
}
