// SPDX-License-Identifier: GPL-3.0-or-later
// Reads a table into a profile, again and again until no key of its layout changes.
#include "core/base/memory.h"
#include "core/base/number.h"
#include "formats/guess/table.h"
#include "formats/tables/roles.h"

enum { MOST_CELLS = 50000000 }; // that are looked at; a sparse file may stand for far more
enum { LEAST_NUMBERS = 3 };     // below a unit

void sfit_table_guesser_free(sfit_table_guesser *self) {
  sfit_profile_free(&self->profile);
  sfit_sheet_free(&self->sheet);
  sfit_names_free(&self->wanted);
  sfit_names_free(&self->gaps);
  sfit_lines_close(self->lines);
  *self = (sfit_table_guesser){
      .guess = self->guess, .file = self->file, .units_line = self->units_line, .label = SFIT_NONE};
}

static void add_cell(sfit_table_guesser *self, size_t c) {
  sfit_sheet *sheet = &self->sheet;
  sfit_cell cell = {.text = sheet->cells[c]};
  bool flag = false;
  if (sfit_sheet_is_missing(sheet, c)) {
    cell.kinds = 1U << SFIT_CELL_MISSING;
    self->profile.failed |=
        sfit_names_add(&self->gaps, cell.text.text, cell.text.length) == SFIT_NO_ID;
  } else if (sfit_sheet_number(sheet, c, &cell.number)) {
    const bool bit = cell.number == 0 || cell.number == 1;
    cell.kinds = 1U << SFIT_CELL_NUMBER | (unsigned)bit << SFIT_CELL_BIT;
  } else {
    cell.kinds = (unsigned)sfit_sheet_truth(sheet, c, &flag) << SFIT_CELL_TRUTH |
                 (unsigned)sfit_sheet_bit(sheet, c, &flag) << SFIT_CELL_BIT;
    sheet->decimal_comma = !sheet->decimal_comma;
    cell.kinds |= (unsigned)sfit_sheet_number(sheet, c, &cell.number) << SFIT_CELL_COMMA;
    sheet->decimal_comma = !sheet->decimal_comma;
  }
  sfit_profile_add(&self->profile, c, cell, sheet->line);
}

static sfit_status read_rows(sfit_table_guesser *self, sfit_error *error) {
  sfit_sheet *sheet = &self->sheet;
  sfit_profile *profile = &self->profile;
  SFIT_TRY(sfit_profile_start(profile, sheet->width, error));
  for (size_t c = 0; c < sheet->width; c++) {
    sfit_profile_name(profile, c, sfit_span_of(sheet->headings[c].name));
  }
  while (profile->total * sheet->width <= MOST_CELLS) {
    SFIT_TRY(sfit_sheet_next(sheet, error));
    if (sheet->row.text == NULL) {
      break;
    }
    if (sheet->line == self->units_line) {
      continue;
    }
    self->first_line = profile->total == 0 ? sheet->line : self->first_line;
    for (size_t c = 0; c < sheet->width; c++) {
      add_cell(self, c);
    }
    self->ends_in_total = sfit_sheet_is_total(sheet);
    self->total_rows += self->ends_in_total;
    SFIT_TRY(sfit_profile_end_row(profile, sheet->after_blank, error));
  }
  return profile->rows > 0 ? SFIT_OK : sfit_refuse_empty(self->file->path, error);
}

// With no name to look for, the header is the first line of two cells or more.
static sfit_status read_once(sfit_table_guesser *self, sfit_error *error) {
  const sfit_schema_draft *file = self->file;
  const char *label = sfit_value_text(file->data, "label", NULL);
  size_t number = 0;
  const bool numbered = label != NULL && sfit_span_index(sfit_span_of(label), &number);
  sfit_table_guesser_free(self);
  SFIT_TRY(sfit_draft_open(file, &self->lines, error));
  if (!numbered) {
    SFIT_TRY(sfit_roles_want(&(sfit_roles){.data = file->data}, &self->wanted, error));
  }
  self->sheet = (sfit_sheet){.format = file->format->sheet,
                             .lines = self->lines,
                             .data = file->data,
                             .wanted = &self->wanted,
                             .least_width = 2};
  SFIT_TRY(sfit_sheet_start(&self->sheet, error));
  if (label != NULL && !numbered) {
    sfit_roles roles = {.sheet = &self->sheet, .data = file->data};
    const sfit_status status = sfit_roles_bind(&roles, error);
    sfit_roles_free(&roles);
    SFIT_TRY(status);
  }
  return read_rows(self, error);
}

// Some column is numbers only with a decimal comma, and none has a decimal point.
static bool has_decimal_commas(const sfit_table_guesser *self) {
  const sfit_profile *profile = &self->profile;
  bool found = false;
  for (size_t c = 0; c < profile->width; c++) {
    const size_t *counts = profile->columns[c].counts;
    const size_t fitting =
        counts[SFIT_CELL_COMMA] + counts[SFIT_CELL_NUMBER] + counts[SFIT_CELL_MISSING];
    if (counts[SFIT_CELL_FRACTION] > 0) {
      return false;
    }
    found |= counts[SFIT_CELL_COMMA] > 0 && 10 * fitting >= 9 * profile->total &&
             !sfit_column_is_named(&profile->columns[c], "labels tags");
  }
  return found && self->sheet.delimiter != ',';
}

// As in 12,500.
static bool may_hold_thousands(const char *text) {
  text += *text == '-' || *text == '+';
  const size_t digits = strspn(text, "0123456789");
  return digits >= 1 && digits <= 3 && text[0] != '0' && strlen(text + digits) == 4;
}

// Semicolons stand for the countries that write decimal commas. Elsewhere, some number must show
// that its comma does not stand between thousands.
static sfit_status check_decimal_commas(const sfit_table_guesser *self, sfit_error *error) {
  const sfit_profile *profile = &self->profile;
  const char *doubtful = NULL;
  const char *name = NULL;
  for (size_t c = 0; self->sheet.delimiter != ';' && c < profile->width; c++) {
    const sfit_column_profile *column = &profile->columns[c];
    for (size_t v = 0; column->counts[SFIT_CELL_COMMA] > 0 && v < column->values.count; v++) {
      const char *text = sfit_names_text(&column->values, v);
      const char *comma = strchr(text, ',');
      if (comma == NULL || comma != strrchr(text, ',') || !sfit_is_digit(comma[1]) ||
          strchr(text, '.') != NULL) {
        continue;
      }
      if (!may_hold_thousands(text)) {
        return SFIT_OK;
      }
      name = doubtful == NULL ? column->name : name;
      doubtful = doubtful == NULL ? text : doubtful;
    }
  }
  return doubtful == NULL
             ? SFIT_OK
             : SFIT_REFUSE(error, ((sfit_place){self->file->path, 0, 0}),
                           "the comma of '%s' in column '%.80s' seems to stand between thousands; "
                           "save the numbers without it, or if it is a decimal comma write "
                           "data.decimal in an experiment by hand",
                           doubtful, name);
}

sfit_status sfit_table_put_expression(sfit_value *map, const char *key, const char *column,
                                      const char *rest, sfit_error *error) {
  bool plain = !sfit_is_digit(column[0]);
  for (const char *at = column; *at != '\0'; at++) {
    plain &= sfit_is_digit(*at) || *at == '_' || *at == '.' ||
             ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z');
  }
  sfit_buffer text = {0};
  if (strcmp(key, "where") == 0 && sfit_value_get(map, key) != NULL) {
    sfit_buffer_print(&text, "%s && ", sfit_value_text(map, key, ""));
  }
  sfit_buffer_print(&text, plain ? "%s%s" : "`%s`%s", column, rest);
  const sfit_status status =
      text.failed ? SFIT_OUT_OF_MEMORY(error) : sfit_value_put_text(map, key, text.bytes, error);
  sfit_buffer_free(&text);
  return status;
}

// A row of units stands under the header: it holds no number, none of its texts comes again, and
// some column has numbers alone below it. Returns that column, or SFIT_NONE.
static size_t find_units(const sfit_table_guesser *self) {
  const sfit_profile *profile = &self->profile;
  size_t found = SFIT_NONE;
  for (size_t c = profile->width; !self->sheet.numbered && c-- > 0;) {
    const sfit_column_profile *column = &profile->columns[c];
    const size_t numbers = column->counts[SFIT_CELL_NUMBER] + column->counts[SFIT_CELL_COMMA];
    const char *first = sfit_names_text(&column->values, column->ids[0]);
    if (sfit_names_find(&self->gaps, first, strlen(first)) != SFIT_NO_ID) {
      continue;
    }
    if (column->odd_line != self->first_line || column->odd_count > 1 || sfit_is_digit(first[0])) {
      return SFIT_NONE;
    }
    const bool nameable = column->name[0] != '\0' && strchr(column->name, '`') == NULL &&
                          strpbrk(first, "\"\\") == NULL && column->odd_count == 1;
    if (nameable && numbers >= LEAST_NUMBERS &&
        numbers + column->counts[SFIT_CELL_MISSING] + 1 == profile->total) {
      found = c;
    }
  }
  return found;
}

// The condition goes by the row's text, so a file to predict need not have such a row.
static sfit_status leave_out_units(sfit_table_guesser *self, size_t c, sfit_error *error) {
  const sfit_column_profile *column = &self->profile.columns[c];
  char condition[sizeof column->odd + 8];
  sfit_format(condition, sizeof condition, " != \"%s\"", column->odd);
  self->units_line = self->first_line;
  sfit_warn(self->guess->warnings, (sfit_place){self->file->path, self->units_line, 0},
            "this row is taken for the columns' units, so data.where leaves it out");
  return sfit_table_put_expression(self->file->data, "where", column->name, condition, error);
}

// The separators that stand outside quotes.
static size_t count_marks(sfit_span line, char mark) {
  size_t count = 0;
  bool quoted = false;
  for (size_t i = 0; i < line.length; i++) {
    quoted ^= line.text[i] == '"';
    count += !quoted && line.text[i] == mark;
  }
  return count;
}

// The first line alone can mislead. Returns a separator that nine lines in ten hold as often as the
// line before, or 0.
static char find_even_delimiter(const sfit_sample *sample) {
  for (const char *mark = "\t;|,"; *mark != '\0'; mark++) {
    size_t alike = 0;
    size_t before = 0;
    for (size_t i = 0; i < sample->count; i++) {
      const size_t count = count_marks(sample->lines[i].text, *mark);
      alike += count > 0 && (count == before || before == 0);
      before = count;
    }
    if (10 * alike >= 9 * sample->count) {
      return *mark;
    }
  }
  return 0;
}

static sfit_status put_delimiter(sfit_value *data, char delimiter, sfit_error *error) {
  return sfit_entry_default(data, "delimiter", delimiter == '\t' ? "tab" : (char[]){delimiter, 0},
                            error);
}

// A key that the last reading calls for and that is not set yet, with its value; else null.
static const char *const *next_key(const sfit_table_guesser *self, sfit_status status) {
  static const char *const keys[][2] = {{"quote", "none"},  {"row_names", "true"},
                                        {"decimal", ","},   {"header", "false"},
                                        {"totals", "skip"}, {"totals", "keep"}};
  const sfit_value *data = self->file->data;
  const bool read = status == SFIT_OK;
  const bool label_named = self->wanted.count > 0;
  const bool wanted[] = {
      status == SFIT_INVALID && self->sheet.bare_quotes,
      status == SFIT_INVALID && self->sheet.short_header,
      read && has_decimal_commas(self),
      read && !label_named && !self->header_given && sfit_profile_header_score(&self->profile) < 0,
      read && self->ends_in_total && self->total_rows == 1,
      read && self->ends_in_total,
  };
  for (size_t k = 0; k < SFIT_COUNT_OF(keys); k++) {
    const char *set = sfit_value_text(data, keys[k][0], NULL);
    // The header is presumed, so that the sheet hands its first row over as names.
    if (wanted[k] &&
        (set == NULL || (strcmp(keys[k][0], "header") == 0 && !self->sheet.numbered))) {
      return keys[k];
    }
  }
  return NULL;
}

// The sheet tries the usual separators itself.
static sfit_status find_spaces(sfit_value *data, const sfit_sample *sample, sfit_error *error) {
  size_t separated = 0;
  size_t padded = 0; // the first such line
  for (size_t i = 0; i < sample->count; i++) {
    separated += strpbrk(sample->lines[i].text.text, ",;\t|") != NULL;
    const sfit_span line = sfit_span_trim(sample->lines[i].text);
    const bool wide =
        sample->lines[i].text.text[0] == ' ' || memmem(line.text, line.length, "  ", 2) != NULL;
    padded = padded == 0 && wide ? sample->lines[i].number : padded;
  }
  bool even = false;
  if (2 * separated < sample->count &&
      sfit_sample_width(sample, &(sfit_conll_syntax){0}, &even) > 1 && even) {
    return padded == 0 ? sfit_entry_default(data, "delimiter", " ", error)
                       : SFIT_REFUSE(error, ((sfit_place){sample->file, padded, 0}),
                                     "runs of spaces line up this table's columns; put a comma "
                                     "between them instead, as `awk -v OFS=, '{$1=$1} 1'` does");
  }
  return separated > 0 ? SFIT_OK
                       : SFIT_REFUSE(error, ((sfit_place){sample->file, 0, 0}),
                                     "its lines do not split into even columns; give a label and "
                                     "an input on each, with a comma or a tab between");
}

// fastText's lines are labels and a text, with only spaces between.
static sfit_status refuse_fasttext(const sfit_sample *sample, sfit_error *error) {
  size_t count = 0;
  for (size_t i = 0; i < sample->count; i++) {
    const char *line = sample->lines[i].text.text;
    const char *after = line + strcspn(line, " \t,;|");
    const char *next = after + strspn(after, " ");
    count += strncmp(line, "__label__", strlen("__label__")) == 0 && next > after &&
             strchr("\t,;|", *next) == NULL;
  }
  return 2 * count <= sample->count
             ? SFIT_OK
             : SFIT_REFUSE(error, ((sfit_place){sample->file, sample->lines[0].number, 0}),
                           "this is fastText's format; put a tab between the labels and the text, "
                           "as `sed -E 's/ +__label__/,/g; s/^__label__//; s/ +/\\t/'` does");
}

// Sets one key that the last reading calls for, if there is any. `status` is that reading's.
static sfit_status set_next_key(sfit_table_guesser *self, const sfit_sample *sample,
                                sfit_status status, bool *set, sfit_error *error) {
  sfit_value *data = self->file->data;
  const bool uneven = status == SFIT_INVALID && (self->sheet.ragged || self->sheet.bare_quotes) &&
                      sfit_value_get(data, "delimiter") == NULL;
  const char delimiter = (char)(uneven ? find_even_delimiter(sample) : 0);
  const size_t units = status == SFIT_OK && self->units_line == 0 ? find_units(self) : SFIT_NONE;
  const char *const *key = next_key(self, status);
  *set = true;
  if (delimiter != 0 && delimiter != self->sheet.delimiter) {
    return put_delimiter(data, delimiter, error);
  }
  if (units != SFIT_NONE) {
    return leave_out_units(self, units, error);
  }
  *set = key != NULL;
  SFIT_TRY(*set && strcmp(key[0], "decimal") == 0 ? check_decimal_commas(self, error) : SFIT_OK);
  return *set ? sfit_value_put_text(data, key[0], key[1], error) : SFIT_OK;
}

sfit_status sfit_table_read_profile(sfit_table_guesser *self, const sfit_sample *sample,
                                    sfit_error *error) {
  sfit_value *data = self->file->data;
  if (self->file->format != &sfit_format_csv) {
    return read_once(self, error);
  }
  self->header_given = sfit_value_get(data, "header") != NULL;
  SFIT_TRY(sfit_entry_default(data, "header", "true", error));
  SFIT_TRY(refuse_fasttext(sample, error));
  SFIT_TRY(find_spaces(data, sample, error));
  sfit_status status = SFIT_OK;
  sfit_error first_error;
  bool failed = false;
  for (bool again = true; again;) {
    const char delimiter = self->sheet.delimiter;
    status = read_once(self, error);
    // If no key cures the file, the fault to mend is the first with the right separator.
    if (status == SFIT_INVALID && (!failed || delimiter != self->sheet.delimiter)) {
      failed = true;
      first_error = *error;
    }
    SFIT_TRY(set_next_key(self, sample, status, &again, error));
  }
  *error = status == SFIT_INVALID ? first_error : *error;
  // Without names or quotes, nothing in a file of texts to predict shows that a comma is text.
  return status == SFIT_OK && (self->sheet.numbered || self->sheet.quote == '\0')
             ? put_delimiter(data, self->sheet.delimiter, error)
             : status;
}

// ---- Divisions ----

sfit_status sfit_division_start(const sfit_profile *profile, sfit_division *division,
                                sfit_error *error) {
  *division = (sfit_division){.groups = sfit_allocate(2 * profile->rows, sizeof *division->groups)};
  division->notes = division->groups != NULL ? division->groups + profile->rows : NULL;
  return division->groups != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

sfit_status sfit_division_make(const sfit_profile *profile, sfit_division *division,
                               sfit_error *error) {
  uint32_t *groups = division->groups;
  if (!sfit_profile_group(profile, division->columns, division->column_count, groups,
                          &division->count)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  division->runs = 0;
  for (size_t r = 0; r < profile->rows; r++) {
    division->runs += r == 0 || groups[r] != groups[r - 1];
  }
  return SFIT_OK;
}

sfit_status sfit_division_put(sfit_table_guesser *self, const sfit_division *division,
                              sfit_error *error) {
  sfit_value *data = self->guess->data;
  if (division->column_count == 1) {
    return sfit_profile_put(&self->profile, division->columns[0], data, "group", error);
  }
  for (size_t i = 0; i < division->column_count; i++) {
    SFIT_TRY(sfit_profile_list(&self->profile, division->columns[i], data, "group", error));
  }
  return SFIT_OK;
}
