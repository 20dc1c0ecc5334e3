// SPDX-License-Identifier: GPL-3.0-or-later
// Tests on a profile that serve token files and tables alike.
#include "formats/guess/profile.h"

#include "core/base/memory.h"

#include <math.h>
#include <strings.h>

enum {
  LEAST_SEQUENCES = 3,
  LEAST_UNIQUE_ROWS = 20,     // in fewer, classes need not recur
  MOST_FRACTION_CLASSES = 10, // such as half stars
  MOST_WHOLE_CLASSES = 20,    // unless the column is known to be the label
};

static bool is_named(const sfit_column_profile *column, sfit_span name) {
  char keyword[32] = "";
  memcpy(keyword, name.text, sfit_min(name.length, sizeof keyword - 1));
  return sfit_span_is_keyword(sfit_span_of(column->name), keyword);
}

bool sfit_column_is_named(const sfit_column_profile *column, const char *names) {
  sfit_span rest = sfit_span_of(names);
  sfit_span name = sfit_span_word(&rest);
  while (name.length > 0 && !is_named(column, name)) {
    name = sfit_span_word(&rest);
  }
  return name.length > 0;
}

size_t sfit_profile_named(const sfit_profile *profile, const char *names) {
  sfit_span rest = sfit_span_of(names);
  for (sfit_span name = sfit_span_word(&rest); name.length > 0; name = sfit_span_word(&rest)) {
    for (size_t c = 0; c < profile->width; c++) {
      if (!profile->columns[c].taken && is_named(&profile->columns[c], name)) {
        return c;
      }
    }
  }
  return SFIT_NONE;
}

bool sfit_column_is_id(const sfit_column_profile *column) {
  const sfit_span name = sfit_span_of(column->name);
  if (name.length > 2 && sfit_span_is_keyword(sfit_span_from(name, name.length - 2), "id")) {
    const char before = name.text[name.length - 3];
    const bool camel = before >= 'a' && before <= 'z' && name.text[name.length - 2] == 'I';
    return camel || strchr(" ._-", before) != NULL;
  }
  return sfit_column_is_named(column,
                              "id subject person individual respondent participant patient");
}

size_t sfit_profile_sequences(const sfit_profile *profile) {
  size_t count = 0;
  for (size_t r = 0; r < profile->rows; r++) {
    count += profile->starts[r];
  }
  return count;
}

bool sfit_profile_varies(const sfit_profile *profile, size_t column) {
  const uint32_t *ids = profile->columns[column].ids;
  for (size_t r = 1; r < profile->rows; r++) {
    if (!profile->starts[r] && ids[r] != ids[r - 1]) {
      return true;
    }
  }
  return false;
}

bool sfit_profile_is_numeric(const sfit_profile *profile, size_t column) {
  const size_t *counts = profile->columns[column].counts;
  return counts[SFIT_CELL_NUMBER] > 0 &&
         counts[SFIT_CELL_NUMBER] + counts[SFIT_CELL_MISSING] >= profile->total;
}

bool sfit_profile_is_real(const sfit_profile *profile, size_t column) {
  const sfit_column_profile *own = &profile->columns[column];
  return sfit_profile_is_numeric(profile, column) && own->counts[SFIT_CELL_FRACTION] > 0 &&
         own->values.count > 1;
}

// Long names of categories come again and again, and sentences seldom do.
bool sfit_profile_is_text(const sfit_profile *profile, size_t column) {
  const sfit_column_profile *own = &profile->columns[column];
  const size_t filled = profile->total - own->counts[SFIT_CELL_MISSING];
  return 2 * own->counts[SFIT_CELL_PHRASE] >= sfit_max(filled, 1) &&
         4 * own->values.count * profile->total > profile->rows * filled;
}

bool sfit_profile_is_unique(const sfit_profile *profile, size_t column) {
  return profile->rows >= LEAST_UNIQUE_ROWS &&
         10 * profile->columns[column].values.count > 9 * profile->rows;
}

// A stray tag or two do not hide them.
bool sfit_profile_is_spans(const sfit_profile *profile, size_t column) {
  const sfit_column_profile *own = &profile->columns[column];
  const size_t filled = profile->total - own->counts[SFIT_CELL_MISSING];
  return 20 * own->counts[SFIT_CELL_SPAN_TAG] >= 19 * sfit_max(filled, 1) && own->values.count > 1;
}

// Each sequence starts at 0 or 1, or the numbers run on through the file.
bool sfit_profile_counts_items(const sfit_profile *profile, size_t column) {
  const sfit_column_profile *own = &profile->columns[column];
  size_t fitting = own->counts[SFIT_CELL_COUNTED];
  for (size_t r = 0; r < profile->rows; r++) {
    const char *text = sfit_names_text(&own->values, own->ids[r]);
    fitting += profile->starts[r] && (strcmp(text, "0") == 0 || strcmp(text, "1") == 0);
  }
  return own->counts[SFIT_CELL_COUNTED] > 0 && 10 * fitting >= 9 * profile->rows;
}

static int score_name(const sfit_profile *profile, size_t c) {
  const sfit_column_profile *column = &profile->columns[c];
  const sfit_cell name = sfit_cell_of(sfit_span_of(column->name));
  const bool closed = 5 * column->values.count <= profile->rows; // a new value would be a surprise
  if ((name.kinds >> SFIT_CELL_MISSING & 1U) != 0) {
    return 0;
  }
  if (sfit_profile_is_numeric(profile, c)) {
    const sfit_cell whole = sfit_cell_of((sfit_span){column->name, strcspn(column->name, ",")});
    return (whole.kinds >> SFIT_CELL_NUMBER & 1U) != 0 ? 0 : 3;
  }
  if (sfit_profile_is_spans(profile, c)) {
    return (name.kinds >> SFIT_CELL_SPAN_TAG & 1U) != 0 ? -3 : 3;
  }
  if (sfit_profile_is_text(profile, c)) {
    return (name.kinds >> SFIT_CELL_PHRASE & 1U) != 0 ? -1 : 1;
  }
  if (sfit_names_find(&column->values, name.text.text, name.text.length) != SFIT_NO_ID) {
    return closed ? -2 : -1;
  }
  for (size_t v = 0; closed && v < column->values.count; v++) {
    if (strcasecmp(column->name, sfit_names_text(&column->values, v)) == 0) {
      return 0; // `Spam` may head the column of `spam`, or be one of its values
    }
  }
  return closed ? 2 : 0;
}

// The columns whose name is a fraction among their own values. Fractions that are in order, as
// wavelengths are, may be names.
static int count_fractions(const sfit_profile *profile) {
  int count = 0;
  size_t rises = 0;
  size_t falls = 0;
  double last = NAN;
  for (size_t c = 0; c < profile->width; c++) {
    const sfit_column_profile *column = &profile->columns[c];
    const sfit_cell name = sfit_cell_of(sfit_span_of(column->name));
    if ((name.kinds >> SFIT_CELL_NUMBER & 1U) != 0) {
      rises += name.number > last;
      falls += name.number < last;
      last = name.number;
      count += last != floor(last) && last >= column->least && last <= column->most;
    }
  }
  return rises + falls >= 2 && (rises == 0 || falls == 0) ? 0 : count;
}

// Numbers above numbers count once, and only as a little, since years can name columns. They do not
// count where they go up from 0, as pandas names them.
int sfit_profile_header_score(const sfit_profile *profile) {
  size_t numbers = 0;
  size_t ordinals = 0;
  int score = -3 * count_fractions(profile);
  for (size_t c = 0; c < profile->width; c++) {
    const sfit_column_profile *column = &profile->columns[c];
    const int own = score_name(profile, c);
    if (own == 0 && sfit_profile_is_numeric(profile, c) && column->name[0] != '\0') {
      size_t index = 0;
      numbers++;
      ordinals += sfit_span_index(sfit_span_of(column->name), &index) && index == c;
    }
    score +=
        own + sfit_column_is_named(column, SFIT_WORD_NAMES " tag tags label labels pos ner class");
  }
  return score - (numbers > 0 && (ordinals < numbers || numbers < 3));
}

// A bit for each kind of character in the text, and another for that of the first.
static unsigned character_kinds(sfit_span text) {
  unsigned kinds = 0;
  for (size_t i = 0; i < text.length; i++) {
    const char byte = text.text[i];
    const unsigned kind = (byte >= 'a' && byte <= 'z' ? 1U : 0U) |
                          (byte >= 'A' && byte <= 'Z' ? 2U : 0U) | (sfit_is_digit(byte) ? 4U : 0U);
    kinds |= i == 0 ? kind | kind << 3 : kind;
  }
  return kinds;
}

bool sfit_label_is_foreign(const sfit_names *labels, sfit_span text) {
  unsigned kinds = character_kinds(text);
  for (size_t v = 0; v < labels->count; v++) {
    kinds &= ~character_kinds(sfit_span_of(sfit_names_text(labels, v)));
  }
  return kinds != 0;
}

// Whole numbers that rise within each sequence, as the tokens' offsets in their text do.
static bool holds_offsets(const sfit_profile *profile, size_t c) {
  const sfit_column_profile *column = &profile->columns[c];
  size_t before = 0;
  for (size_t r = 0; r < profile->rows; r++) {
    size_t offset = 0;
    if (!sfit_span_index(sfit_span_of(sfit_names_text(&column->values, column->ids[r])), &offset) ||
        (!profile->starts[r] && offset <= before)) {
      return false;
    }
    before = offset;
  }
  return true;
}

static bool share_a_span(const sfit_profile *profile, size_t a, size_t b) {
  const sfit_names *values = &profile->columns[a].values;
  for (size_t v = 0; v < values->count; v++) {
    const size_t length = sfit_names_length(values, v);
    if (length > 2 && sfit_names_find(&profile->columns[b].values, sfit_names_text(values, v),
                                      length) != SFIT_NO_ID) {
      return sfit_profile_is_spans(profile, a) && sfit_profile_is_spans(profile, b);
    }
  }
  return false;
}

// The last such column. But of layers with the same tags, the outer one comes first.
size_t sfit_profile_find_spans(const sfit_profile *profile) {
  size_t found = SFIT_NONE;
  for (size_t c = profile->width; c-- > 0;) {
    if (sfit_profile_is_spans(profile, c) &&
        (found == SFIT_NONE || share_a_span(profile, c, found))) {
      found = c;
    }
  }
  return found;
}

// The first column that could hold words, unless a later one has over twice its values. Text comes
// before whole numbers, and a column that changes within a sequence before one that does not.
size_t sfit_profile_find_words(const sfit_profile *profile) {
  size_t best = sfit_profile_named(profile, SFIT_WORD_NAMES);
  if (best != SFIT_NONE) {
    return best;
  }
  int best_rank = -1;
  for (size_t c = 0; c < profile->width; c++) {
    const sfit_column_profile *column = &profile->columns[c];
    if (column->taken || sfit_profile_is_real(profile, c) || column->name[0] == '\0') {
      continue;
    }
    const int rank =
        sfit_profile_counts_items(profile, c)
            ? 0
            : 1 + 2 * sfit_profile_varies(profile, c) + !sfit_profile_is_numeric(profile, c);
    if (rank > best_rank ||
        (rank == best_rank && column->values.count > 2 * profile->columns[best].values.count)) {
      best = c;
      best_rank = rank;
    }
  }
  return best;
}

bool sfit_profile_holds_tokens(const sfit_profile *profile, size_t label, bool strict) {
  const size_t sequences = sfit_profile_sequences(profile);
  if (sfit_profile_is_spans(profile, label)) {
    return sequences > 1 || !strict;
  }
  strict = strict && sfit_profile_named(profile, SFIT_WORD_NAMES) == SFIT_NONE;
  for (size_t c = 0; strict && c < profile->width; c++) {
    const bool numbers =
        sfit_profile_is_numeric(profile, c) && !sfit_profile_counts_items(profile, c);
    if (c != label && !profile->columns[c].taken && (numbers || sfit_profile_is_text(profile, c))) {
      return false;
    }
  }
  return sequences + !strict >= LEAST_SEQUENCES && sfit_profile_varies(profile, label);
}

// What stands beyond the label was annotated with it or after it, and new text will not have it.
sfit_status sfit_profile_list_tokens(sfit_profile *profile, size_t words, size_t label,
                                     sfit_value *features, sfit_error *error) {
  SFIT_TRY(sfit_profile_list(profile, words, features, "tokens", error));
  for (size_t c = 0; c < profile->width; c++) {
    const sfit_column_profile *column = &profile->columns[c];
    if (!column->taken && column->name[0] != '\0' && (c < label || label < words) &&
        sfit_profile_varies(profile, c) && !sfit_profile_counts_items(profile, c) &&
        !sfit_profile_is_real(profile, c) && !holds_offsets(profile, c) &&
        !share_a_span(profile, c, label)) {
      SFIT_TRY(sfit_profile_list(profile, c, features, "tokens", error));
    }
  }
  return SFIT_OK;
}

// ---- Classes ----

// Many whole numbers are classes only if each recurs, and they go up from 0 or 1 with few gaps.
bool sfit_profile_is_measure(const sfit_profile *profile, size_t column, sfit_label_origin origin) {
  const sfit_column_profile *own = &profile->columns[column];
  const size_t count = own->values.count;
  if (!sfit_profile_is_numeric(profile, column)) {
    return false;
  }
  if (own->counts[SFIT_CELL_FRACTION] > 0) {
    return count > MOST_FRACTION_CLASSES || (count > 2 && 2 * count > profile->rows);
  }
  if (count <= MOST_WHOLE_CLASSES) {
    return false;
  }
  const bool dense = own->least <= 1 && own->most - own->least < 1.1 * (double)count;
  return 3 * count > profile->rows ||
         !(origin == SFIT_LABEL_NAMED || (origin == SFIT_LABEL_GIVEN && dense));
}

size_t sfit_profile_find_classes(const sfit_profile *profile) {
  for (size_t c = 0; c < profile->width; c++) {
    const sfit_column_profile *column = &profile->columns[c];
    if (column->name[0] != '\0' && !sfit_column_is_id(column) && column->values.count > 1 &&
        2 * column->values.count <= profile->rows + 1 && !sfit_profile_is_text(profile, c) &&
        !sfit_profile_is_measure(profile, c, SFIT_LABEL_PLACED)) {
      return c;
    }
  }
  return SFIT_NONE;
}

sfit_status sfit_profile_check_classes(const sfit_profile *profile, size_t label,
                                       sfit_label_origin origin, const char *file,
                                       const sfit_warnings *warnings, sfit_error *error) {
  const sfit_column_profile *column = &profile->columns[label];
  const sfit_place place = {file, 0, 0};
  const bool numeric = sfit_profile_is_numeric(profile, label);
  const bool names = origin == SFIT_LABEL_PLACED ? profile->rows >= LEAST_UNIQUE_ROWS &&
                                                       2 * column->values.count > profile->rows
                                                 : sfit_profile_is_unique(profile, label);
  if (!sfit_profile_is_measure(profile, label, origin) && !names) {
    if (numeric && origin == SFIT_LABEL_GIVEN && column->values.count > MOST_WHOLE_CLASSES) {
      sfit_warn(warnings, place,
                "each of the %zu numbers in column '%s' becomes a class, with no order among them",
                column->values.count, column->name);
    }
    return SFIT_OK;
  }
  const size_t other = sfit_profile_find_classes(profile);
  const bool found = other != SFIT_NONE && other != label;
  return SFIT_REFUSE(error, place,
                     "column '%.80s' has %zu different %s in %zu rows, so it looks like %s, and "
                     "sfit predicts classes; give --label with a column of classes%s%.80s%s, or if "
                     "these are classes write data.label in an experiment by hand",
                     column->name, column->values.count, numeric ? "numbers" : "texts",
                     profile->rows, numeric ? "a numeric measurement" : "an input",
                     found ? " such as '" : "", found ? profile->columns[other].name : "",
                     found ? "'" : "");
}
