// SPDX-License-Identifier: GPL-3.0-or-later
// Finds choices, matched sets or rankings in a table with a row per candidate.
#include "core/base/memory.h"
#include "formats/guess/table.h"

#include <strings.h>

enum {
  MOST_TRIES = 2000, // of columns and pairs as the id of a choice
  LEAST_SETS = 3,
  LEAST_SCATTERED_SETS = 20, // fewer can fit by chance when their rows are not adjacent
  MOST_MATCHED_ROWS = 20,    // on average; the strata of a survey are larger
};

static bool is_one(const sfit_column_profile *column, size_t row) {
  const char *text = sfit_names_text(&column->values, column->ids[row]);
  return text[0] != '\0' && strchr("1tTyY", text[0]) != NULL && !sfit_is_digit(text[1]);
}

// The sets that have one chosen row.
static size_t sound_sets(const sfit_profile *profile, const sfit_division *sets, size_t chosen) {
  size_t sound = 0;
  memset(sets->notes, 0, sets->count * sizeof *sets->notes);
  for (size_t r = 0; r < profile->rows; r++) {
    sets->notes[sets->groups[r]] += is_one(&profile->columns[chosen], r);
  }
  for (size_t s = 0; s < sets->count; s++) {
    sound += sets->notes[s] == 1;
  }
  return sound;
}

// Whether the ones always stand at the same place in their sets, as those of a dummy for a
// candidate or for a panel's first wave do.
static bool is_dummy(const sfit_profile *profile, const sfit_division *sets, size_t chosen) {
  size_t first_place = SFIT_NONE;
  memset(sets->notes, 0, sets->count * sizeof *sets->notes);
  for (size_t r = 0; r < profile->rows; r++) {
    const size_t place = sets->notes[sets->groups[r]]++;
    if (is_one(&profile->columns[chosen], r)) {
      if (first_place != SFIT_NONE && place != first_place) {
        return false;
      }
      first_place = place;
    }
  }
  return true;
}

typedef struct choice_search {
  sfit_division sets;
  size_t tries;
  // The best so far:
  size_t chosen;
  size_t ids[2];
  double score;
} choice_search;

// A few faulty sets do not hide a table of choices; the run will name them. `outer` may be none.
static sfit_status try_id(sfit_table_guesser *self, choice_search *search, size_t chosen,
                          size_t outer, size_t inner, sfit_error *error) {
  sfit_profile *profile = &self->profile;
  sfit_division *sets = &search->sets;
  sets->column_count = outer != SFIT_NONE ? 2 : 1;
  sets->columns[0] = outer != SFIT_NONE ? outer : inner;
  sets->columns[1] = inner;
  search->tries++;
  SFIT_TRY(sfit_division_make(profile, sets, error));
  const size_t sound = sound_sets(profile, sets, chosen);
  const size_t least = sets->runs > sets->count ? LEAST_SCATTERED_SETS : LEAST_SETS;
  if (sound < least || 10 * sound < 9 * sets->count || 2 * sets->count > profile->rows + 1) {
    return SFIT_OK;
  }
  const bool named =
      chosen == self->label ||
      sfit_column_is_named(&profile->columns[chosen],
                           "chosen choice choose selected case res mode rank ranking");
  const bool dummy = is_dummy(profile, sets, chosen);
  const double score = (double)sound / (double)sets->count + 2 * named + !dummy;
  if (score > search->score && (named || !dummy || chosen + 1 == profile->width)) {
    search->chosen = chosen;
    search->ids[0] = outer;
    search->ids[1] = inner;
    search->score = score;
  }
  return SFIT_OK;
}

static bool is_about(size_t count, size_t wanted) {
  return 10 * count <= 12 * wanted + 10 && 10 * count + 10 >= 8 * wanted;
}

// There are about as many sets as ones, which rules most columns out at no cost.
static sfit_status try_chosen(sfit_table_guesser *self, choice_search *search, size_t chosen,
                              sfit_error *error) {
  const sfit_profile *profile = &self->profile;
  const sfit_column_profile *columns = profile->columns;
  size_t ones = 0;
  for (size_t r = 0; r < profile->rows; r++) {
    ones += is_one(&columns[chosen], r);
  }
  for (size_t c = 0; c < profile->width && search->tries < MOST_TRIES; c++) {
    if (c != chosen && columns[c].name[0] != '\0' && is_about(columns[c].values.count, ones)) {
      SFIT_TRY(try_id(self, search, chosen, SFIT_NONE, c, error));
    }
  }
  for (size_t inner = 0; inner < profile->width; inner++) {
    for (size_t outer = 0; inner != chosen && is_about(columns[inner].runs, ones) &&
                           outer < profile->width && search->tries < MOST_TRIES;
         outer++) {
      if (outer != chosen && columns[outer].runs < columns[inner].runs) {
        SFIT_TRY(try_id(self, search, chosen, outer, inner, error));
      }
    }
  }
  return SFIT_OK;
}

// The rows whose cell is that of the row before them in their set.
static size_t repeats(const sfit_profile *profile, const sfit_division *sets, size_t column) {
  size_t count = 0;
  memset(sets->notes, 0xff, sets->count * sizeof *sets->notes); // SFIT_NO_ID
  for (size_t r = 0; r < profile->rows; r++) {
    count += sets->notes[sets->groups[r]] == profile->columns[column].ids[r];
    sets->notes[sets->groups[r]] = profile->columns[column].ids[r];
  }
  return count;
}

// It is 1 wherever a candidate was chosen. Without a telling name, many zeros must show that.
static bool is_availability(const sfit_profile *profile, size_t column, size_t chosen) {
  const sfit_column_profile *own = &profile->columns[column];
  size_t zeros = 0;
  for (size_t r = 0; r < profile->rows; r++) {
    if (!is_one(own, r) && is_one(&profile->columns[chosen], r)) {
      return false;
    }
    zeros += !is_one(own, r);
  }
  const bool named = strcasestr(own->name, "avail") != NULL || strcasecmp(own->name, "av") == 0;
  size_t unchosen = 0;
  for (size_t r = 0; r < profile->rows; r++) {
    unchosen += !is_one(&profile->columns[chosen], r);
  }
  return own->counts[SFIT_CELL_BIT] == profile->total &&
         (named || (zeros >= LEAST_SCATTERED_SETS && zeros < unchosen));
}

// Of the columns that are the same for all of a set's rows, a panel's id has each of its values in
// one run of several sets. Any other has no effect on a choice, unless it is crossed with the
// candidates.
static sfit_status take_constant_columns(sfit_table_guesser *self, const sfit_division *sets,
                                         sfit_error *error) {
  sfit_profile *profile = &self->profile;
  sfit_guess *guess = self->guess;
  size_t cluster = sets->column_count == 2 ? sets->columns[0] : SFIT_NONE;
  const bool given = cluster != SFIT_NONE;
  size_t best = 0;
  for (size_t c = 0; !given && c < profile->width; c++) {
    const sfit_column_profile *column = &profile->columns[c];
    const size_t count = column->values.count;
    const size_t score = sfit_column_is_id(column) ? profile->rows + count : count;
    if (!column->taken && repeats(profile, sets, c) + sets->count == profile->rows &&
        count < sets->count && score > best &&
        (sfit_column_is_id(column) || (column->runs == count && 3 * count <= 2 * sets->count))) {
      cluster = c;
      best = score;
    }
  }
  if (cluster != SFIT_NONE && profile->columns[cluster].values.count >= SFIT_LEAST_CLUSTERS) {
    SFIT_TRY(sfit_profile_put(profile, cluster, guess->data, "cluster", error));
  }
  for (size_t c = 0; c < profile->width; c++) {
    const sfit_column_profile *column = &profile->columns[c];
    if (column->taken || column->name[0] == '\0' ||
        repeats(profile, sets, c) + sets->count != profile->rows) {
      continue;
    }
    SFIT_TRY(sfit_profile_list(profile, c, guess->features, "ignore", error));
    if (sfit_profile_is_numeric(profile, c) && !sfit_column_is_id(column) &&
        column->values.count > 1 && sfit_value_get(guess->data, "candidate") != NULL) {
      SFIT_TRY(sfit_profile_list(profile, c, guess->suggestions, "per_candidate", error));
    }
  }
  return SFIT_OK;
}

// The candidate's column never repeats within a set. It has a telling name, or else text, or whole
// numbers that are about as many as a set's rows.
static size_t find_candidate(const sfit_profile *profile, const sfit_division *sets) {
  size_t found = SFIT_NONE;
  int best = 0;
  for (size_t c = 0; c < profile->width; c++) {
    const sfit_column_profile *column = &profile->columns[c];
    const size_t count = column->values.count;
    if (column->taken || column->name[0] == '\0' || 2 * count > profile->rows ||
        repeats(profile, sets, c) > 0) {
      continue;
    }
    const bool codes = column->counts[SFIT_CELL_FRACTION] == 0 &&
                       count * sets->count <= 2 * profile->rows &&
                       column->counts[SFIT_CELL_COUNTED] * 3 >= profile->total;
    const int rank = 4 * sfit_column_is_named(column, "alt alternative option mode candidate") +
                     (sfit_profile_is_numeric(profile, c) ? codes : 2);
    if (rank > best || (rank == best && rank > 0 && count < profile->columns[found].values.count)) {
      found = c;
      best = rank;
    }
  }
  return found;
}

static sfit_status take_choice(sfit_table_guesser *self, choice_search *search, const char *key,
                               sfit_error *error) {
  sfit_profile *profile = &self->profile;
  sfit_value *data = self->guess->data;
  sfit_division *sets = &search->sets;
  SFIT_TRY(try_id(self, search, search->chosen, search->ids[0], search->ids[1], error));
  self->rows_are = SFIT_ROWS_CANDIDATES;
  self->label = SFIT_NONE;
  sfit_value_remove(data, "label");
  SFIT_TRY(sfit_profile_put(profile, search->chosen, data, key, error));
  SFIT_TRY(sfit_division_put(self, sets, error));
  SFIT_TRY(sfit_entry_default(data, "grouping", "value", error));
  const size_t candidate = find_candidate(profile, sets);
  SFIT_TRY(candidate != SFIT_NONE ? sfit_profile_put(profile, candidate, data, "candidate", error)
                                  : SFIT_OK);
  for (size_t c = 0; c < profile->width; c++) {
    // A bit that is 1 for every winner may still be 0 for a lower rank.
    const bool trusted =
        strcmp(key, "chosen") == 0 || strcasestr(profile->columns[c].name, "avail");
    if (trusted && !profile->columns[c].taken && is_availability(profile, c, search->chosen)) {
      SFIT_TRY(sfit_profile_put(profile, c, data, "available", error));
      break;
    }
  }
  return take_constant_columns(self, sets, error);
}

// Matched sets have any number of cases, so only their columns' names tell of them. By design each
// has a case and a control.
static sfit_status try_matched_sets(sfit_table_guesser *self, choice_search *search,
                                    sfit_error *error) {
  sfit_profile *profile = &self->profile;
  sfit_division *sets = &search->sets;
  const size_t id = sfit_profile_named(profile, "stratum strata set matched_set set_id match_id");
  const size_t cases =
      self->label != SFIT_NONE ? self->label : sfit_profile_named(profile, "case chosen");
  if (id == SFIT_NONE || cases == SFIT_NONE ||
      profile->columns[cases].counts[SFIT_CELL_BIT] != profile->total) {
    return SFIT_OK;
  }
  sets->column_count = 1;
  sets->columns[0] = id;
  SFIT_TRY(sfit_division_make(profile, sets, error));
  memset(sets->notes, 0, sets->count * sizeof *sets->notes);
  for (size_t r = 0; r < profile->rows; r++) {
    sets->notes[sets->groups[r]] |= is_one(&profile->columns[cases], r) ? 2U : 1U;
  }
  size_t mixed = 0;
  for (size_t s = 0; s < sets->count; s++) {
    mixed += sets->notes[s] == 3;
  }
  if (mixed >= LEAST_SETS && 10 * mixed >= 9 * sets->count &&
      profile->rows <= MOST_MATCHED_ROWS * sets->count) {
    search->chosen = cases;
    search->ids[0] = SFIT_NONE;
    search->ids[1] = id;
    search->score = 1;
    self->guess->several_chosen = true;
  }
  return SFIT_OK;
}

sfit_status sfit_table_find_choices(sfit_table_guesser *self, sfit_error *error) {
  const sfit_profile *profile = &self->profile;
  choice_search search = {0};
  SFIT_TRY(sfit_division_start(profile, &search.sets, error));
  sfit_status status = SFIT_OK;
  for (size_t c = 0;
       status == SFIT_OK && c < profile->width && profile->width <= SFIT_MOST_GROUPED_COLUMNS;
       c++) {
    if (profile->columns[c].counts[SFIT_CELL_BIT] == profile->total &&
        (self->label == SFIT_NONE || self->label == c)) {
      status = try_chosen(self, &search, c, error);
    }
  }
  // Rank 1 marks one row of each set, as being chosen does.
  const size_t rank = sfit_profile_named(profile, "rank ranking");
  const bool may_rank =
      search.score == 0 && rank != SFIT_NONE && sfit_profile_is_numeric(profile, rank) &&
      (self->label == rank ||
       (self->label == SFIT_NONE &&
        sfit_profile_named(profile, "label labels class tag tags target outcome") == SFIT_NONE));
  if (status == SFIT_OK && may_rank) {
    status = try_chosen(self, &search, rank, error);
  }
  if (status == SFIT_OK && search.score == 0 && !may_rank) {
    status = try_matched_sets(self, &search, error);
  }
  if (status == SFIT_OK && search.score > 0) {
    status = take_choice(self, &search, may_rank ? "rank" : "chosen", error);
  }
  free(search.sets.groups);
  return status;
}
