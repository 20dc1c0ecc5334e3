// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/guess/tokens.h"

#include "core/base/memory.h"
#include "core/data/tags.h"

enum { HEADER_SCORE = 3 };

// Tabs, unless spaces split the lines into more columns, and as evenly.
static char find_delimiter(const sfit_sample *sample, bool *even) {
  bool even_tabs = false;
  const size_t by_tabs =
      sfit_sample_width(sample, &(sfit_conll_syntax){.delimiter = '\t'}, &even_tabs);
  const size_t by_spaces = sfit_sample_width(sample, &(sfit_conll_syntax){0}, even);
  if (by_tabs > 1 && even_tabs && (by_spaces <= by_tabs || !*even)) {
    *even = true;
    return '\t';
  }
  *even = *even && by_spaces > 1;
  return 0;
}

static sfit_span last_word(sfit_span line) {
  line = sfit_span_trim(line);
  size_t start = line.length;
  while (start > 0 && !sfit_is_space(line.text[start - 1])) {
    start--;
  }
  return sfit_span_from(line, start);
}

// A line such as `# doc 7` may have the columns of an item. It is a comment if other sequences
// start with the same two words, and no other item ends in its last. Returns those two, or nothing.
static sfit_span find_heading(const sfit_sample *sample, sfit_span line) {
  sfit_span rest = line;
  const bool alone = sfit_span_word(&rest).length == 1;
  const sfit_span second = sfit_span_word(&rest);
  const sfit_span start = {line.text, line.length - rest.length};
  const sfit_span end = last_word(line);
  size_t alike = 0;
  for (size_t i = 0; alone && second.length > 1 && i < sample->count; i++) {
    const sfit_sample_line *other = &sample->lines[i];
    const sfit_span other_end = last_word(other->text);
    if (strncmp(other->text.text, start.text, start.length) == 0 && other->starts) {
      alike++;
    } else if (other_end.length == end.length &&
               memcmp(other_end.text, end.text, end.length) == 0) {
      return (sfit_span){0};
    }
  }
  return alike > 1 && sfit_span_word(&rest).length > 0 ? start : (sfit_span){0};
}

// What starts the first comment that the syntax takes for an item; its text is null if there is
// none.
static sfit_span find_comment(const sfit_sample *sample, const sfit_conll_syntax *syntax,
                              size_t *number) {
  const sfit_conll_syntax commented = {syntax->delimiter, sfit_span_of("#")};
  bool even = false;
  const size_t width = sfit_sample_width(sample, syntax, &even);
  bool first = true;
  for (size_t i = 0; i < sample->count; i++) {
    const sfit_sample_line *line = &sample->lines[i];
    if (line->text.text[0] != '#') {
      continue;
    }
    const bool fits = sfit_conll_split(syntax, line->text, NULL, 0) == width;
    *number = line->number;
    if (sfit_conll_is_comment(syntax, line->text, fits)) {
      continue;
    }
    if (sfit_conll_is_comment(&commented, line->text, fits)) {
      return commented.comment;
    }
    const sfit_span heading =
        first && line->starts ? find_heading(sample, line->text) : (sfit_span){0};
    if (heading.text != NULL) {
      return heading;
    }
    first = first && !line->starts;
  }
  return (sfit_span){0};
}

// By its name, by its tags, or else the last column that varies. But if that has the words or
// measurements, the first.
static size_t find_label(const sfit_profile *profile) {
  size_t label = sfit_profile_named(profile, "ner_tags labels label tags tag ner");
  label = label != SFIT_NONE ? label : sfit_profile_find_spans(profile);
  if (label != SFIT_NONE) {
    return label;
  }
  size_t most = 0;
  label = profile->width - 1;
  while (label > 1 && profile->columns[label].values.count < 2) {
    label--;
  }
  for (size_t c = 0; c < profile->width; c++) {
    most = sfit_max(most, profile->columns[c].values.count);
  }
  const size_t first_count = profile->columns[0].values.count;
  const bool first_fits = first_count > 1 && !sfit_profile_is_real(profile, 0) &&
                          !sfit_profile_counts_items(profile, 0);
  const bool many = profile->columns[label].values.count == most && most >= 3 * first_count;
  const bool words = sfit_profile_named(profile, SFIT_WORD_NAMES) == label;
  return first_fits && (many || words || sfit_profile_is_real(profile, label)) ? 0 : label;
}

// A title with as many words as there are columns is a header too. Its word above the labels is
// none of them, and is written unlike them or has a blank line below it.
static bool has_title(const sfit_sample *sample, const sfit_profile *profile) {
  const sfit_column_profile *labels = &profile->columns[find_label(profile)];
  const sfit_span name = sfit_span_of(labels->name);
  const bool alone = sample->lines[0].number == profile->header_line && sample->lines[1].starts;
  return profile->rows >= SFIT_LEAST_TITLED_ITEMS && 5 * labels->values.count <= profile->rows &&
         (sfit_cell_of(name).kinds >> SFIT_CELL_MISSING & 1U) == 0 &&
         sfit_names_find(&labels->values, name.text, name.length) == SFIT_NO_ID &&
         (alone || sfit_label_is_foreign(&labels->values, name));
}

// `line` is the header's, or 0 if there is none.
static sfit_status find_header(const sfit_sample *sample, const sfit_conll_syntax *syntax,
                               size_t *line, sfit_error *error) {
  sfit_profile profile;
  SFIT_TRY(sfit_profile_conll(sample, syntax, true, &profile, error));
  const bool found = profile.rows > 0 && (sfit_profile_header_score(&profile) >= HEADER_SCORE ||
                                          has_title(sample, &profile));
  *line = found ? profile.header_line : 0;
  sfit_profile_free(&profile);
  return SFIT_OK;
}

// Whether no later row has the first one's value.
static bool starts_alone(const sfit_profile *profile, size_t c) {
  const uint32_t *ids = profile->columns[c].ids;
  size_t r = 1;
  while (r < profile->rows && ids[r] != ids[0]) {
    r++;
  }
  return r >= profile->rows;
}

// A title in the labels' own letters, such as TAGGED TEXT above NN and VB, shows only in this:
// none of its cells comes again, though nearly every other label does. So may a rare item.
static sfit_status check_first_item(const sfit_sample *sample, const sfit_profile *profile,
                                    size_t label, sfit_error *error) {
  const sfit_column_profile *column = &profile->columns[label];
  bool doubtful = profile->rows > 0;
  for (size_t c = 0; doubtful && c < profile->width; c++) {
    doubtful = starts_alone(profile, c);
  }
  const char *name = doubtful ? sfit_names_text(&column->values, column->ids[0]) : "";
  if (!doubtful || sfit_label_is_typed_tag(name)) {
    return SFIT_OK;
  }
  size_t *uses = sfit_allocate(column->values.count, sizeof *uses);
  if (uses == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  size_t rare = 0;
  for (size_t r = 1; r < profile->rows; r++) {
    const size_t seen = ++uses[column->ids[r]];
    rare = rare + (seen == 1) - (seen == 2);
  }
  free(uses);
  if (!sfit_rare_labels_are_few(rare, profile->rows)) {
    return SFIT_OK;
  }
  size_t i = 0;
  while (i + 1 < sample->count && (sample->lines[i].number <= profile->header_line ||
                                   strstr(sample->lines[i].text.text, name) == NULL)) {
    i++;
  }
  return SFIT_REFUSE(error, ((sfit_place){sample->file, sample->lines[i].number, 0}),
                     "this line may be a title, since no other of the first %zu items has the "
                     "label '%.80s'; %s",
                     profile->rows, name,
                     profile->header_line != 0
                         ? "remove it, or set data.header to true if it is an item under the header"
                         : "set data.header to true if it is one, or false if it is an item");
}

// ---- For sfit new ----

// With `titled`, the file may start with a title, and is refused if it seems to.
static sfit_status guess_columns(sfit_guess *guess, const sfit_sample *sample, bool titled,
                                 sfit_profile *profile, sfit_error *error) {
  const char *given = sfit_value_text(guess->data, "label", NULL);
  size_t label = given == NULL ? find_label(profile) : 0;
  while (given != NULL && label < profile->width &&
         strcmp(profile->columns[label].name, given) != 0) {
    label++;
  }
  if (label == profile->width && !sfit_entry_index(guess->data, "label", profile->width, &label)) {
    return SFIT_OK; // the schema says what is wrong
  }
  SFIT_TRY(sfit_profile_check_classes(profile, label, SFIT_LABEL_NAMED,
                                      sfit_value_text(guess->data, "train", ""), guess->warnings,
                                      error));
  SFIT_TRY(titled ? check_first_item(sample, profile, label, error) : SFIT_OK);
  SFIT_TRY(sfit_profile_put(profile, label, guess->data, "label", error));
  const sfit_names *labels = &profile->columns[label].values;
  if (sfit_names_find(labels, "-100", 4) != SFIT_NO_ID) { // PyTorch's mark of a token to skip
    SFIT_TRY(sfit_entry_default(guess->data, "unknown", "-100", error));
  } else if (profile->columns[label].counts[SFIT_CELL_EMPTY] > 0) {
    SFIT_TRY(sfit_entry_default(guess->data, "unknown", "", error));
  }
  const size_t words = sfit_profile_find_words(profile);
  if (words != SFIT_NONE) {
    SFIT_TRY(sfit_profile_list_tokens(profile, words, label, guess->features, error));
  }
  for (size_t c = 0; c < profile->width; c++) {
    if (!profile->columns[c].taken && sfit_profile_is_real(profile, c)) {
      SFIT_TRY(sfit_profile_list(profile, c, guess->features, "columns", error));
    }
  }
  return SFIT_OK;
}

// Finds the syntax and, unless `data` says, the header, and makes the profile with them.
static sfit_status profile_sample(const sfit_value *data, const sfit_sample *sample,
                                  sfit_conll_syntax *syntax, sfit_profile *profile,
                                  sfit_error *error) {
  size_t line = 0;
  syntax->comment = find_comment(sample, syntax, &line);
  SFIT_TRY(find_header(sample, syntax, &line, error));
  return sfit_profile_conll(sample, syntax, sfit_value_flag(data, "header", line != 0), profile,
                            error);
}

sfit_status sfit_sample_holds_tokens(const sfit_sample *sample, bool *tokens, sfit_error *error) {
  sfit_conll_syntax syntax = {.delimiter = find_delimiter(sample, tokens)};
  for (const char *mark = ",;|"; *tokens && syntax.delimiter == 0 && *mark != '\0'; mark++) {
    size_t marked = 0;
    for (size_t i = 0; i < sample->count; i++) {
      marked += sfit_span_has(sample->lines[i].text, *mark);
    }
    *tokens = 10 * marked < 9 * sample->count; // else the spaces are inside a table's cells
  }
  size_t quoted = 0;
  for (size_t i = 0; i < sample->count; i++) {
    const sfit_span line = sfit_span_trim(sample->lines[i].text);
    quoted += line.length > 2 && line.text[line.length - 1] == '"';
  }
  *tokens = *tokens && 2 * quoted < sample->count; // only a table has its cells in quotes
  if (*tokens) {
    sfit_profile profile;
    SFIT_TRY(profile_sample(NULL, sample, &syntax, &profile, error));
    *tokens = sfit_profile_holds_tokens(&profile, find_label(&profile), syntax.delimiter != 0);
    sfit_profile_free(&profile);
  }
  return SFIT_OK;
}

static sfit_status put_syntax(sfit_value *data, const sfit_conll_syntax *syntax, bool header,
                              sfit_error *error) {
  SFIT_TRY(sfit_entry_default(data, "delimiter", syntax->delimiter != 0 ? "tab" : "space", error));
  SFIT_TRY(sfit_entry_default(data, "header", header ? "true" : "false", error));
  if (syntax->comment.text == NULL) {
    return SFIT_OK;
  }
  char *text = strndup(syntax->comment.text, syntax->comment.length);
  const sfit_status status =
      text != NULL ? sfit_entry_default(data, "comment", text, error) : SFIT_OUT_OF_MEMORY(error);
  free(text);
  return status;
}

sfit_status sfit_conll_guess(sfit_guess *guess, const sfit_sample *sample, sfit_error *error) {
  bool even = false;
  sfit_conll_syntax syntax = {.delimiter = find_delimiter(sample, &even)};
  sfit_profile profile;
  const bool undecided = sfit_value_get(guess->data, "header") == NULL;
  SFIT_TRY(profile_sample(guess->data, sample, &syntax, &profile, error));
  sfit_status status = put_syntax(guess->data, &syntax, profile.header_line != 0, error);
  if (status == SFIT_OK) {
    status = guess_columns(guess, sample, undecided, &profile, error);
  }
  sfit_profile_free(&profile);
  return status;
}

sfit_status sfit_jsonl_guess(sfit_guess *guess, const sfit_sample *sample, sfit_error *error) {
  sfit_profile profile;
  SFIT_TRY(
      sfit_profile_jsonl(sample, sfit_value_text(guess->data, "label", NULL), &profile, error));
  const sfit_status status = guess_columns(guess, sample, false, &profile, error);
  sfit_profile_free(&profile);
  return status;
}

// ---- For sfit run ----

sfit_status sfit_conll_refuse_comment(sfit_place place, sfit_span start, sfit_error *error) {
  return SFIT_REFUSE(error, place,
                     "this line looks like a comment; set data.comment to \"%.*s\", or to none if "
                     "it is an item",
                     SFIT_SHOWN(start));
}

sfit_status sfit_conll_check(const sfit_value *data, const sfit_sample *sample,
                             const sfit_conll_syntax *syntax, sfit_profile *profile,
                             bool label_given, sfit_error *error) {
  sfit_place place = {sample->file, 0, 0};
  const sfit_span comment = find_comment(sample, syntax, &place.line);
  if (comment.text != NULL && strcmp(sfit_value_text(data, "comment", ""), "none") != 0) {
    return sfit_conll_refuse_comment(place, comment, error);
  }
  place.line = 0;
  if (sfit_value_get(data, "header") == NULL) {
    SFIT_TRY(find_header(sample, syntax, &place.line, error));
  }
  if (place.line != 0) {
    return SFIT_REFUSE(error, place,
                       "this line looks like the names of the columns; set data.header to true, as "
                       "also for a title, or to false if it is an item");
  }
  for (size_t c = 0; c < profile->width; c++) {
    profile->columns[c].taken = false;
  }
  const size_t last = profile->width - 1;
  const size_t label = find_label(profile);
  const bool blank = profile->columns[last].values.count == 1;
  if (!label_given && label != last &&
      (label == 0 || (blank && sfit_profile_is_spans(profile, label)))) {
    return SFIT_REFUSE(error, place,
                       "the labels seem to be in column %zu, not in the last; set data.label to "
                       "%zu, or to %zu",
                       label, label, last);
  }
  size_t column = last;
  return sfit_value_get(data, "header") == NULL &&
                 sfit_entry_index(data, "label", profile->width, &column)
             ? check_first_item(sample, profile, column, error)
             : SFIT_OK;
}
