// SPDX-License-Identifier: GPL-3.0-or-later
// Finds sentences in a table with a row per token.
#include "core/base/memory.h"
#include "formats/guess/table.h"

#include <strings.h>

enum { LEAST_WORDS = 30 }; // different values, in a column that no name marks as words

static void mark_starts(sfit_profile *profile, const sfit_division *sets) {
  for (size_t r = 1; r < profile->rows; r++) {
    profile->starts[r] = sets->groups[r] != sets->groups[r - 1];
  }
}

static bool names_text_unit(const sfit_column_profile *column) {
  return strncasecmp(column->name, "sent", 4) == 0 || strncasecmp(column->name, "doc", 3) == 0;
}

static bool is_filled(const sfit_column_profile *column, size_t row) {
  return sfit_names_length(&column->values, column->ids[row]) > 0;
}

// The column with a sentence's name on its first row alone.
static size_t find_first_row_names(const sfit_profile *profile) {
  size_t found = SFIT_NONE;
  for (size_t c = 0; c < profile->width; c++) {
    const sfit_column_profile *column = &profile->columns[c];
    const size_t empty = column->counts[SFIT_CELL_EMPTY];
    if (!column->taken && (c == 0 || names_text_unit(column)) && is_filled(column, 0) &&
        3 * empty >= profile->total &&
        (found == SFIT_NONE || empty < profile->columns[found].counts[SFIT_CELL_EMPTY])) {
      found = c;
    }
  }
  return found;
}

// The ids of documents and sentences stay the same for several rows, and stand before the words.
static void find_ids(sfit_profile *profile, sfit_division *sentences) {
  bool was_taken[SFIT_MOST_GROUPED_COLUMNS];
  for (size_t c = 0; c < profile->width; c++) {
    was_taken[c] = profile->columns[c].taken;
    profile->columns[c].taken |= 2 * profile->columns[c].runs <= profile->rows;
  }
  const size_t words = sfit_profile_find_words(profile);
  for (size_t c = 0; c < profile->width; c++) {
    sfit_column_profile *column = &profile->columns[c];
    const bool steady = column->taken && !was_taken[c];
    column->taken = was_taken[c];
    if (steady && column->runs > 1 && column->name[0] != '\0' &&
        column->counts[SFIT_CELL_MISSING] == 0 && (c < words || names_text_unit(column)) &&
        sentences->column_count < SFIT_COUNT_OF(sentences->columns)) {
      sentences->columns[sentences->column_count++] = c;
    }
  }
}

// Sets the profile's `starts`, and `grouping` to the value of data.grouping or to null.
static sfit_status split_sentences(sfit_profile *profile, sfit_division *sentences,
                                   const char **grouping, sfit_error *error) {
  const size_t named = find_first_row_names(profile);
  *grouping = sfit_profile_sequences(profile) > 1 ? "blank_lines" : NULL;
  if (named != SFIT_NONE) {
    *grouping = "first_row";
    sentences->columns[sentences->column_count++] = named;
    for (size_t r = 0; r < profile->rows; r++) {
      profile->starts[r] = is_filled(&profile->columns[named], r);
    }
    return SFIT_OK;
  }
  find_ids(profile, sentences);
  if (sentences->column_count > 0) {
    SFIT_TRY(sfit_division_make(profile, sentences, error));
    const bool finer = sentences->runs >= sfit_profile_sequences(profile);
    sentences->column_count = finer ? sentences->column_count : 0;
    if (finer) {
      *grouping = "adjacent";
      mark_starts(profile, sentences);
    }
  }
  return SFIT_OK;
}

static sfit_status take_sentences(sfit_table_guesser *self, sfit_division *sentences,
                                  sfit_error *error) {
  sfit_profile *profile = &self->profile;
  const char *grouping = NULL;
  bool named = sfit_profile_named(profile, SFIT_WORD_NAMES) != SFIT_NONE ||
               sfit_profile_is_spans(profile, self->label);
  SFIT_TRY(split_sentences(profile, sentences, &grouping, error));
  for (size_t i = 0; i < sentences->column_count; i++) {
    named |= names_text_unit(&profile->columns[sentences->columns[i]]);
    profile->columns[sentences->columns[i]].taken = true;
  }
  const size_t words = sfit_profile_find_words(profile);
  if (grouping == NULL || words == SFIT_NONE || sfit_profile_is_text(profile, words) ||
      !sfit_profile_holds_tokens(profile, self->label, true) ||
      !(named || sentences->column_count == 0 ||
        profile->columns[words].values.count >= LEAST_WORDS)) {
    for (size_t i = 0; i < sentences->column_count; i++) {
      profile->columns[sentences->columns[i]].taken = false;
    }
    return SFIT_OK;
  }
  self->rows_are = SFIT_ROWS_TOKENS;
  self->guess->grouped = true;
  SFIT_TRY(sfit_division_put(self, sentences, error));
  SFIT_TRY(sfit_entry_default(self->guess->data, "grouping", grouping, error));
  return sfit_profile_list_tokens(profile, words, self->label, self->guess->features, error);
}

sfit_status sfit_table_find_sentences(sfit_table_guesser *self, sfit_error *error) {
  sfit_division sentences;
  if (self->profile.width > SFIT_MOST_GROUPED_COLUMNS || self->file->format != &sfit_format_csv) {
    return SFIT_OK;
  }
  SFIT_TRY(sfit_division_start(&self->profile, &sentences, error));
  const sfit_status status = take_sentences(self, &sentences, error);
  free(sentences.groups);
  return status;
}
