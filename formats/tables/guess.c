// SPDX-License-Identifier: GPL-3.0-or-later
// Guesses a table's settings from the profile of its first rows.
#include "core/base/memory.h"
#include "core/base/number.h"
#include "formats/tables/profile.h"

enum {
  MOST_CHOICE_COLUMNS = 300, // of a table that is searched for choice sets
  LEAST_SETS = 3,
};

typedef struct guesser {
  sfit_guess *guess;
  sfit_profile profile;
  bool *taken;  // [width]: the column has a role
  size_t group; // of a choice; else SFIT_NONE
} guesser;

static const char *name_of(const guesser *self, size_t column) {
  return self->profile.sheet.headings[column].name;
}

// A first row that has numbers over most of the columns of numbers is no header.
static bool lacks_header(const sfit_profile *profile) {
  size_t numeric = 0;
  size_t numbers = 0;
  size_t ordinals = 0; // as pandas names columns
  for (size_t c = 0; c < profile->width; c++) {
    const char *name = profile->sheet.headings[c].name;
    double number = 0;
    if (profile->columns[c].numbers == profile->rows) {
      const bool parsed = sfit_number_parse(name, strcspn(name, ","), &number);
      numeric++;
      numbers += parsed;
      ordinals += parsed && number == (double)c;
    }
  }
  return 2 * numbers > numeric && (ordinals < numbers || numbers < 3);
}

static sfit_status read_profile(guesser *self, const sfit_settling *file, sfit_error *error) {
  sfit_profile *profile = &self->profile;
  SFIT_TRY(sfit_profile_read(profile, file, error));
  if (file->format != &sfit_format_csv) {
    return SFIT_OK;
  }
  if (profile->commas > 0 && profile->points == 0 && profile->sheet.delimiter != ',') {
    SFIT_TRY(sfit_entry_default(file->data, "decimal", ",", error));
    SFIT_TRY(sfit_profile_read(profile, file, error));
  }
  if (lacks_header(profile)) {
    SFIT_TRY(sfit_entry_default(file->data, "header", "false", error));
    SFIT_TRY(sfit_profile_read(profile, file, error));
  }
  return SFIT_OK;
}

static bool is_one(const sfit_column_profile *column, size_t row) {
  return strchr("1tTyY", sfit_names_text(&column->values, column->ids[row])[0]) != NULL;
}

// Whether each run of equal cells in `group` has one 1 in `chosen`. The sample may cut the last.
static bool splits_choices(const sfit_profile *profile, size_t group, size_t chosen) {
  const uint32_t *ids = profile->columns[group].ids;
  size_t sets = 0;
  size_t ones = 0;
  for (size_t r = 0; r + 1 < profile->rows; r++) {
    ones += is_one(&profile->columns[chosen], r);
    if (ids[r + 1] != ids[r]) {
      if (ones != 1) {
        return false;
      }
      ones = 0;
      sets++;
    }
  }
  return sets + 1 >= LEAST_SETS && 2 * sets <= profile->rows &&
         profile->columns[group].values.count == sets + 1;
}

// Counts the rows whose cell is that of the row before, within a choice set.
static size_t repeats(const guesser *self, size_t column) {
  const uint32_t *groups = self->profile.columns[self->group].ids;
  const uint32_t *ids = self->profile.columns[column].ids;
  size_t count = 0;
  for (size_t r = 1; r < self->profile.rows; r++) {
    count += groups[r] == groups[r - 1] && ids[r] == ids[r - 1];
  }
  return count;
}

// The candidate's column has the fewest values of those that never repeat within a set.
static sfit_status take_choice(guesser *self, size_t group, size_t chosen, sfit_error *error) {
  const sfit_profile *profile = &self->profile;
  sfit_guess *guess = self->guess;
  size_t candidate = SFIT_NONE;
  size_t fewest = profile->rows / LEAST_SETS + 1;
  self->group = group;
  self->taken[group] = self->taken[chosen] = true;
  guess->task = sfit_task_for(SFIT_GOLD_CHOSEN);
  for (size_t c = 0; c < profile->width; c++) {
    if (!self->taken[c] && repeats(self, c) == 0 && profile->columns[c].values.count < fewest) {
      candidate = c;
      fewest = profile->columns[c].values.count;
    }
  }
  if (candidate != SFIT_NONE) {
    self->taken[candidate] = true;
    SFIT_TRY(sfit_entry_default(guess->hints, "candidate", name_of(self, candidate), error));
  }
  sfit_value_remove(guess->data, "label");
  SFIT_TRY(sfit_entry_default(guess->data, "chosen", name_of(self, chosen), error));
  return sfit_entry_default(guess->hints, "group", name_of(self, group), error);
}

// `label` is the user's column, or SFIT_NONE.
static sfit_status find_choice(guesser *self, size_t label, sfit_error *error) {
  const sfit_profile *profile = &self->profile;
  for (size_t chosen = 0; profile->width <= MOST_CHOICE_COLUMNS && chosen < profile->width;
       chosen++) {
    if (profile->columns[chosen].bits < profile->rows || (label != SFIT_NONE && label != chosen)) {
      continue;
    }
    for (size_t group = 0; group < profile->width; group++) {
      if (splits_choices(profile, group, chosen)) {
        return take_choice(self, group, chosen, error);
      }
    }
  }
  return SFIT_OK;
}

static sfit_status take_named(guesser *self, const sfit_value *list, size_t *last,
                              sfit_error *error) {
  for (size_t i = 0; i < sfit_entry_count(list); i++) {
    SFIT_TRY(sfit_sheet_find(&self->profile.sheet, sfit_entry_at(list, i)->text, last, error));
    if (*last < self->profile.width) {
      self->taken[*last] = true;
    }
  }
  return SFIT_OK;
}

// A column with a telling name, or the last.
static sfit_status take_label(guesser *self, sfit_error *error) {
  static const char *const names[] = {"label", "class", "target"};
  size_t label = SFIT_NONE;
  for (size_t n = 0; n < SFIT_COUNT_OF(names) && label >= self->profile.width; n++) {
    SFIT_TRY(sfit_sheet_find(&self->profile.sheet, names[n], &label, error));
  }
  label = sfit_min(label, self->profile.width - 1);
  self->taken[label] = true;
  return sfit_entry_default(self->guess->data, "label", name_of(self, label), error);
}

static sfit_status take_gold(guesser *self, sfit_error *error) {
  const sfit_value *label = sfit_value_get(self->guess->data, "label");
  const sfit_value *label_set = sfit_value_get(self->guess->data, "label_set");
  size_t column = SFIT_NONE;
  SFIT_TRY(take_named(self, label != NULL ? label : label_set, &column, error));
  if (label_set != NULL || (label == NULL && self->profile.sheet.label_count != 0)) {
    return SFIT_OK;
  }
  SFIT_TRY(find_choice(self, column, error));
  return label == NULL && self->group == SFIT_NONE ? take_label(self, error) : SFIT_OK;
}

static sfit_status list_column(const guesser *self, sfit_value *map, const char *key, size_t column,
                               sfit_error *error) {
  sfit_value *list = sfit_value_get(map, key);
  if (list == NULL) {
    SFIT_TRY(sfit_entry_open(map, key, SFIT_VALUE_LIST, &list, error));
  }
  return sfit_entry_append(list, name_of(self, column), error);
}

static sfit_status sort_column(const guesser *self, size_t c, sfit_error *error) {
  const sfit_guess *guess = self->guess;
  const sfit_column_profile *column = &self->profile.columns[c];
  const sfit_heading *heading = &self->profile.sheet.headings[c];
  const size_t rows = self->profile.rows;
  const bool counter = rows > 2 && column->counted == rows - 1;
  const bool numeric = !heading->category && (column->numbers == rows || column->truths == rows);
  // Numbers with gaps, and text that is new in most rows, make poor categories.
  const bool category = heading->category || (!numeric && 2 * column->numbers < rows &&
                                              2 * column->values.count <= rows + 1);
  if (self->group != SFIT_NONE && repeats(self, c) == repeats(self, self->group)) {
    SFIT_TRY(list_column(self, guess->features, "ignore", c, error));
    return numeric ? list_column(self, guess->hints, "per_candidate", c, error) : SFIT_OK;
  }
  if (!numeric && !category && heading->values.count == 0) {
    sfit_warn(guess->warnings,
              (sfit_place){sfit_lines_name(self->profile.lines), column->odd_line, c + 1},
              "column '%s' is put in features.ignore, since '%.80s' is no plain number and the "
              "column does not look like categories; to use it, mend such cells or move it to "
              "features.categorical",
              heading->name, sfit_names_text(&column->values, column->odd_id));
  }
  // A remark on every row, or no value on any. A sample could miss the other values.
  const bool blank = !numeric && column->values.count == 1 && self->profile.sheet.row.text == NULL;
  if (counter || blank || !(numeric || category)) {
    // An attribute with declared values may be a label that only the schema knows of.
    return heading->values.count > 0 ? SFIT_OK
                                     : list_column(self, guess->features, "ignore", c, error);
  }
  return category && !heading->category
             ? list_column(self, guess->features, "categorical", c, error)
             : SFIT_OK;
}

static sfit_status guess_table(guesser *self, const sfit_settling *file, sfit_error *error) {
  SFIT_TRY(read_profile(self, file, error));
  self->taken = sfit_allocate(self->profile.width, sizeof *self->taken);
  if (self->taken == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  SFIT_TRY(take_gold(self, error));
  for (size_t c = 0; c < self->profile.width; c++) {
    if (!self->taken[c] && name_of(self, c)[0] != '\0') {
      SFIT_TRY(sort_column(self, c, error));
    }
  }
  return SFIT_OK;
}

sfit_status sfit_table_guess(sfit_guess *guess, const sfit_settling *file, sfit_error *error) {
  guesser self = {.guess = guess, .group = SFIT_NONE};
  const sfit_status status = guess_table(&self, file, error);
  sfit_profile_free(&self.profile);
  free(self.taken);
  return status;
}
