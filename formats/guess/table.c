// SPDX-License-Identifier: GPL-3.0-or-later
// Guesses what a table predicts, and what each of its other columns is.
#include "formats/guess/table.h"

#include "core/base/memory.h"
#include "formats/tables/label_lists.h"

static sfit_place place_of(const sfit_table_guesser *self, size_t line, size_t column) {
  return (sfit_place){self->file->path, line, line > 0 ? self->sheet.headings[column].cell : 0};
}

// ---- What to predict ----

// What a separator cuts a column's different cells into.
typedef struct pieces {
  sfit_names names;
  size_t count;
  size_t phrases; // names of three words or more
  size_t single;  // cells of one piece
  size_t leaders; // the first `names`, which start some cell
  bool moving;    // one of those also stands later in a cell
} pieces;

// Adds each cell's first piece, or else its others. False if no memory is left.
static bool add_pieces(const sfit_names *cells, char separator, bool first, pieces *found) {
  for (size_t v = 0; v < cells->count; v++) {
    sfit_span rest = sfit_span_of(sfit_names_text(cells, v));
    size_t place = 0;
    for (sfit_span name; (name = sfit_label_list_next(&rest, separator)).length > 0; place++) {
      if ((place == 0) != first) {
        continue;
      }
      const size_t known = found->names.count;
      const uint32_t id = sfit_names_add(&found->names, name.text, name.length);
      if (id == SFIT_NO_ID) {
        return false;
      }
      found->count++;
      found->phrases += id == known && (sfit_cell_of(name).kinds >> SFIT_CELL_PHRASE & 1U) != 0;
      found->moving |= id < found->leaders;
    }
    found->single += first && place == 1;
  }
  found->leaders = first ? found->names.count : found->leaders;
  return true;
}

// Whether the cells are lists of a few names that recur in other lists. Spaces must show it more
// clearly, since they also stand inside names. Unless the column is `named` as lists are, prose is
// no list, nor is a name in parts that keep their places, as in "Portland, Maine".
static sfit_status is_split_by(const sfit_column_profile *column, char separator, bool named,
                               bool *split, sfit_error *error) {
  const sfit_names *cells = &column->values;
  pieces found = {0};
  const bool whole =
      add_pieces(cells, separator, true, &found) && add_pieces(cells, separator, false, &found);
  const size_t names = found.names.count;
  *split = found.count > cells->count && 3 * names <= 2 * found.count &&
           (separator == ' ' ? 3 * names : 2 * names / 3) <= cells->count &&
           (named || (2 * found.phrases <= names && (found.moving || found.single > 0)));
  sfit_names_free(&found.names);
  return whole ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

// `separator` is 0 if the column holds no lists.
static sfit_status find_separator(const sfit_table_guesser *self, size_t c, char *separator,
                                  sfit_error *error) {
  const bool plain = sfit_profile_is_numeric(&self->profile, c) || self->sheet.headings[c].category;
  const bool named = sfit_column_is_named(&self->profile.columns[c], "labels tags");
  bool split = false;
  for (const char *mark = named ? ",;| " : ",;|"; !plain && !split && *mark != '\0'; mark++) {
    SFIT_TRY(is_split_by(&self->profile.columns[c], *mark, named, &split, error));
    *separator = *mark;
  }
  *separator = (char)(split ? *separator : '\0');
  return SFIT_OK;
}

static sfit_status take_given(sfit_table_guesser *self, const sfit_value *list, size_t *last,
                              sfit_error *error) {
  for (size_t i = 0; i < sfit_entry_count(list); i++) {
    SFIT_TRY(sfit_sheet_find(&self->sheet, sfit_entry_at(list, i)->text, last, error));
    *last = *last < self->profile.width ? *last : SFIT_NONE;
    if (*last != SFIT_NONE) {
      self->profile.columns[*last].taken = true;
    }
  }
  return SFIT_OK;
}

// The last column that varies. But free text there is the input, after a label. A warning names any
// rival, unless the last is the label by custom: in arff, and often where there is no header.
static sfit_status find_label_by_place(const sfit_table_guesser *self, size_t *label,
                                       sfit_error *error) {
  const sfit_profile *profile = &self->profile;
  const bool whole = profile->rows == profile->total;
  char separator = 0;
  self->guess->label_placed = true;
  *label = profile->width - 1;
  while (*label > 1 && whole && profile->columns[*label].values.count == 1) {
    --*label;
  }
  SFIT_TRY(find_separator(self, *label, &separator, error));
  const size_t first = sfit_profile_find_classes(profile);
  if (first == SFIT_NONE || first == *label || separator != 0) {
    return SFIT_OK;
  }
  if (sfit_profile_is_text(profile, *label)) {
    *label = first;
    if (profile->width > 2) {
      sfit_warn(
          self->guess->warnings, place_of(self, 0, 0),
          "the last column is text, so '%s' is taken for the label; give --label if it is another",
          profile->columns[first].name);
    }
    return SFIT_OK;
  }
  const sfit_column_profile *last = &profile->columns[*label];
  const bool customary = self->file->format != &sfit_format_csv ||
                         (self->sheet.numbered && (first != 0 || last->values.count == 2));
  if (!customary && !sfit_profile_is_measure(profile, *label, SFIT_LABEL_PLACED) &&
      2 * last->values.count <= profile->rows) {
    sfit_warn(self->guess->warnings, place_of(self, 0, 0),
              "'%s' is taken for the label only because it is the last column; to predict another, "
              "such as '%s', give --label",
              last->name, profile->columns[first].name);
  }
  return SFIT_OK;
}

static sfit_status take_label(sfit_table_guesser *self, sfit_label_origin origin,
                              sfit_error *error) {
  sfit_profile *profile = &self->profile;
  sfit_value *data = self->guess->data;
  char separator[2] = "";
  self->gold = &profile->columns[self->label];
  SFIT_TRY(find_separator(self, self->label, separator, error));
  if (separator[0] != '\0') {
    sfit_value_remove(data, "label");
    SFIT_TRY(sfit_profile_put(profile, self->label, data, "label_set", error));
    self->label = SFIT_NONE;
    return sfit_entry_default(data, "label_separator", separator[0] == ' ' ? "space" : separator,
                              error);
  }
  if (!self->sheet.headings[self->label].category) {
    SFIT_TRY(sfit_profile_check_classes(profile, self->label, origin, self->file->path,
                                        self->guess->warnings, error));
  }
  SFIT_TRY(sfit_profile_put(profile, self->label, data, "label", error));
  return sfit_table_find_sentences(self, error);
}

static sfit_status take_gold(sfit_table_guesser *self, sfit_error *error) {
  const sfit_profile *profile = &self->profile;
  const sfit_value *label = sfit_value_get(self->guess->data, "label");
  const sfit_value *label_set = sfit_value_get(self->guess->data, "label_set");
  size_t column = SFIT_NONE;
  SFIT_TRY(take_given(self, label != NULL ? label : label_set, &column, error));
  if (label_set != NULL || (label == NULL ? self->sheet.label_count != 0 : column == SFIT_NONE)) {
    return SFIT_OK; // the schema finds the labels, or says why it cannot
  }
  if (profile->width < 2) {
    return SFIT_REFUSE(error, place_of(self, 0, 0),
                       "this file has one column, but a label and an input need two; check the "
                       "separator, or give --format");
  }
  sfit_label_origin origin = SFIT_LABEL_GIVEN;
  if (label == NULL) {
    column = sfit_profile_named(profile, "label labels class tag tags");
    column = column != SFIT_NONE ? column : sfit_profile_find_spans(profile);
    origin = column != SFIT_NONE ? SFIT_LABEL_NAMED : SFIT_LABEL_PLACED;
    column = column != SFIT_NONE ? column : sfit_profile_named(profile, "target outcome");
  }
  // A travel survey has a column `class` too.
  self->label = label != NULL || (column != SFIT_NONE &&
                                  profile->columns[column].counts[SFIT_CELL_BIT] == profile->total)
                    ? column
                    : SFIT_NONE;
  SFIT_TRY(sfit_table_find_choices(self, error));
  if (self->rows_are == SFIT_ROWS_EXAMPLES) {
    SFIT_TRY(sfit_table_find_wide(self, label != NULL ? column : SFIT_NONE, error));
  }
  if (self->rows_are != SFIT_ROWS_EXAMPLES) {
    return SFIT_OK;
  }
  SFIT_TRY(column == SFIT_NONE ? find_label_by_place(self, &column, error) : SFIT_OK);
  self->label = column;
  return take_label(self, origin, error);
}

// ---- Missing cells ----

// A spreadsheet's error, a dash, or ASCII text with no digit. Other text may be a number in
// disguise.
static bool is_gap_mark(const char *text) {
  bool plain = true;
  for (const char *at = text; *at != '\0'; at++) {
    plain &= (unsigned char)*at < 0x80 && !sfit_is_digit(*at);
  }
  return plain || text[0] == '#' || strcmp(text, "\u2013") == 0 || strcmp(text, "\u2014") == 0;
}

// data.missing holds for every column, so it must not list a class. Among labels that are numbers,
// a text is a gap too.
static bool is_class(const sfit_table_guesser *self, const char *text) {
  const sfit_column_profile *gold = self->gold;
  return gold != NULL && sfit_names_find(&gold->values, text, strlen(text)) != SFIT_NO_ID &&
         2 * gold->counts[SFIT_CELL_NUMBER] <= self->profile.total;
}

// A column of numbers with one other text in it, such as `-` or `unknown`, has that for its gaps.
static bool has_own_gap(const sfit_table_guesser *self, size_t c) {
  const sfit_column_profile *column = &self->profile.columns[c];
  const size_t numbers = column->counts[SFIT_CELL_NUMBER];
  return self->file->format == &sfit_format_csv && column->odd_count > 0 &&
         numbers > column->odd_count && column->values.count > 3 &&
         numbers + column->counts[SFIT_CELL_MISSING] + column->odd_count == self->profile.total &&
         is_gap_mark(column->odd) && !is_class(self, column->odd);
}

static sfit_status list_gaps(const sfit_table_guesser *self, sfit_error *error) {
  sfit_value *list = NULL;
  SFIT_TRY(sfit_entry_open(self->guess->data, "missing", SFIT_VALUE_LIST, &list, error));
  for (size_t g = 0; g < self->gaps.count; g++) {
    SFIT_TRY(sfit_entry_append(list, sfit_names_text(&self->gaps, g), error));
  }
  return SFIT_OK;
}

static sfit_status take_gaps(sfit_table_guesser *self, size_t usual_gaps, sfit_error *error) {
  const sfit_column_profile *label =
      self->label != SFIT_NONE ? &self->profile.columns[self->label] : NULL;
  if (self->file->format != &sfit_format_csv) {
    return SFIT_OK;
  }
  if (self->rows_are == SFIT_ROWS_TOKENS && !sfit_profile_is_spans(&self->profile, self->label)) {
    // `.` and `?` are words and parts of speech.
    sfit_value *list = NULL;
    SFIT_TRY(sfit_entry_open(self->guess->data, "missing", SFIT_VALUE_LIST, &list, error));
    return sfit_entry_append(list, "", error);
  }
  const size_t gaps = label != NULL ? label->counts[SFIT_CELL_MISSING] : 0;
  if (gaps > 0) {
    SFIT_TRY(sfit_entry_default(self->guess->data, "unknown", label->gap, error));
  }
  const bool mixed = gaps > 0 && label->gap_count < gaps;
  return mixed || self->gaps.count > usual_gaps ? list_gaps(self, error) : SFIT_OK;
}

// ---- The other columns ----

// The id with the most values, if rows share them.
static sfit_status take_cluster(sfit_table_guesser *self, sfit_error *error) {
  sfit_profile *profile = &self->profile;
  size_t found = SFIT_NONE;
  size_t most = SFIT_LEAST_CLUSTERS - 1;
  for (size_t c = 0; c < profile->width; c++) {
    const sfit_column_profile *column = &profile->columns[c];
    if (!column->taken && sfit_column_is_id(column) && column->values.count > most &&
        column->counts[SFIT_CELL_MISSING] == 0 && !sfit_profile_is_unique(profile, c) &&
        column->values.count < profile->rows) {
      found = c;
      most = column->values.count;
    }
  }
  if (found == SFIT_NONE) {
    return SFIT_OK;
  }
  const uint32_t *ids = profile->columns[found].ids;
  for (size_t r = 1; r < profile->rows; r++) {
    profile->starts[r] = ids[r] != ids[r - 1];
  }
  if (self->label != SFIT_NONE && 2 * profile->columns[found].runs <= profile->rows &&
      !sfit_profile_varies(profile, self->label)) {
    sfit_warn(self->guess->warnings, place_of(self, 0, 0),
              "the label '%s' is the same in all rows of each '%s'; if those rows are the "
              "candidates of a choice or a ranking, give --label with its column",
              profile->columns[self->label].name, profile->columns[found].name);
  }
  return sfit_profile_put(profile, found, self->guess->data, "cluster", error);
}

// As 19%, $5 and 12,500 are.
static bool is_dressed_number(const char *text) {
  return strpbrk(text, "0123456789") != NULL &&
         text[strspn(text, "0123456789.,' $%\u20ac\u00a3\u00a5\u00a0")] == '\0';
}

// The key of `features` that a column belongs under: null for plain numbers and declared
// categories.
static const char *key_for(const sfit_table_guesser *self, size_t c, bool *numeric) {
  const sfit_profile *profile = &self->profile;
  const sfit_column_profile *column = &profile->columns[c];
  const size_t *counts = column->counts;
  const bool few = 2 * column->values.count <= profile->rows + 1;
  const bool truths = counts[SFIT_CELL_TRUTH] > 0 &&
                      counts[SFIT_CELL_TRUTH] + counts[SFIT_CELL_MISSING] == profile->total;
  *numeric = !self->sheet.headings[c].category &&
             (sfit_profile_is_numeric(profile, c) || truths || has_own_gap(self, c));
  // An attribute with declared values may be a label that only the schema knows of.
  if (self->sheet.headings[c].values.count > 0) {
    return NULL;
  }
  const bool counter = profile->total > 2 && counts[SFIT_CELL_COUNTED] == profile->total - 1;
  const bool constant = column->values.count == 1 && profile->rows == profile->total;
  const bool id = sfit_column_is_id(column) && !sfit_profile_is_real(profile, c);
  if (counter && !id && column->least > 1) {
    sfit_warn(self->guess->warnings, place_of(self, 0, 0),
              "column '%s' is put in features.ignore, since it goes up by 1 a row; if it is an "
              "input, such as a year, take it out",
              column->name);
  }
  if (counter || (!*numeric && constant) || (id && !few) ||
      (self->rows_are == SFIT_ROWS_TOKENS && !sfit_profile_is_real(profile, c))) {
    return "ignore";
  }
  if (*numeric) {
    return id ? "categorical" : NULL;
  }
  if (sfit_profile_is_text(profile, c)) {
    return "text";
  }
  const bool words = sfit_column_is_named(column, SFIT_WORD_NAMES) ||
                     (self->label != SFIT_NONE && sfit_profile_is_spans(profile, self->label));
  if (words || (few && 2 * counts[SFIT_CELL_NUMBER] < profile->total)) {
    if (!words && is_dressed_number(column->odd)) {
      sfit_warn(self->guess->warnings, place_of(self, column->odd_line, c),
                "column '%s' is put in features.categorical, since '%s' is no plain number; to "
                "use it as a number, save it with no unit and no separator between thousands",
                column->name, column->odd);
    }
    return "categorical";
  }
  sfit_warn(self->guess->warnings, place_of(self, column->odd_line, c),
            "column '%s' is put in features.ignore, since '%s' is no plain number and the "
            "column does not look like categories; to use it, mend such cells or move it to "
            "features.categorical or features.text",
            column->name, column->odd);
  return "ignore";
}

static sfit_status sort_column(sfit_table_guesser *self, size_t c, sfit_error *error) {
  const sfit_column_profile *column = &self->profile.columns[c];
  bool numeric = false;
  const char *key = key_for(self, c, &numeric);
  if (key != NULL) {
    return sfit_profile_list(&self->profile, c, self->guess->features, key, error);
  }
  const bool own_gap = has_own_gap(self, c);
  if (own_gap && sfit_names_add(&self->gaps, column->odd, strlen(column->odd)) == SFIT_NO_ID) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  if (own_gap) {
    sfit_warn(self->guess->warnings, place_of(self, column->odd_line, c),
              "'%s' is taken for a missing number; if it is none, mend it and take it out of "
              "data.missing",
              column->odd);
  }
  return numeric && (own_gap || column->counts[SFIT_CELL_MISSING] > 0)
             ? sfit_entry_default(self->guess->features, "missing", "indicator", error)
             : SFIT_OK;
}

// A wide file's other columns are no features unless they are crossed with the candidates.
static sfit_status suggest_crossing(sfit_table_guesser *self, sfit_error *error) {
  sfit_profile *profile = &self->profile;
  for (size_t c = 0; c < profile->width; c++) {
    const sfit_column_profile *column = &profile->columns[c];
    if (!column->taken && column->name[0] != '\0' && column->values.count > 1 &&
        sfit_profile_is_numeric(profile, c) && !sfit_column_is_id(column) &&
        column->counts[SFIT_CELL_COUNTED] + 1 < profile->total) {
      SFIT_TRY(sfit_profile_list(profile, c, self->guess->suggestions, "per_candidate", error));
    }
  }
  return SFIT_OK;
}

static sfit_status guess_table(sfit_table_guesser *self, const sfit_sample *sample,
                               sfit_error *error) {
  sfit_profile *profile = &self->profile;
  SFIT_TRY(sfit_table_read_profile(self, sample, error));
  const size_t blocks = sfit_profile_sequences(profile);
  const size_t usual_gaps = self->gaps.count;
  SFIT_TRY(take_gold(self, error));
  if (self->rows_are == SFIT_ROWS_CHOICES) {
    SFIT_TRY(take_cluster(self, error));
    return suggest_crossing(self, error);
  }
  if (self->rows_are == SFIT_ROWS_EXAMPLES) {
    SFIT_TRY(take_cluster(self, error));
    SFIT_TRY(blocks > 1 && self->file->format == &sfit_format_csv
                 ? sfit_entry_default(self->guess->data, "grouping", "none", error)
                 : SFIT_OK);
    if (self->label != SFIT_NONE && sfit_profile_is_spans(profile, self->label)) {
      sfit_warn(self->guess->warnings, place_of(self, 0, 0),
                "the labels look like span tags, but nothing shows where a sentence ends, so each "
                "row is an example; put a blank line after each sentence, or set data.group");
    }
  }
  for (size_t c = 0; c < profile->width; c++) {
    if (!profile->columns[c].taken && profile->columns[c].name[0] != '\0') {
      SFIT_TRY(sort_column(self, c, error));
    }
  }
  return take_gaps(self, usual_gaps, error);
}

sfit_status sfit_table_guess(sfit_guess *guess, const sfit_schema_draft *file,
                             const sfit_sample *sample, sfit_error *error) {
  sfit_table_guesser self = {.guess = guess, .file = file};
  const sfit_status status = guess_table(&self, sample, error);
  sfit_table_guesser_free(&self);
  return status;
}
