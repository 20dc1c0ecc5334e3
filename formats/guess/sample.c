// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/guess/sample.h"

#include "core/base/memory.h"
#include "formats/items/jsonl_line.h"

enum { MOST_BYTES = 1 << 21, MOST_RECORDS = 200 };

void sfit_sample_free(sfit_sample *sample) {
  free(sample->lines);
  sfit_buffer_free(&sample->text);
  *sample = (sfit_sample){0};
}

// The spans get their lengths now, and their text once the buffer has stopped moving.
static sfit_status read_lines(sfit_lines *lines, sfit_sample *sample, sfit_error *error) {
  bool starts = true;
  while (sample->count < SFIT_PROFILE_ROWS && sample->text.length < MOST_BYTES) {
    sfit_line line;
    SFIT_TRY(sfit_lines_next(lines, &line, error));
    if (line.text == NULL) {
      break;
    }
    if (sfit_span_trim(line.composed).length == 0 || sfit_conll_starts_document(line.composed)) {
      starts = true;
      continue;
    }
    if (!SFIT_RESERVE(sample->lines, sample->capacity, sample->count + 1)) {
      return SFIT_OUT_OF_MEMORY(error);
    }
    sample->lines[sample->count++] =
        (sfit_sample_line){{NULL, line.composed.length}, {NULL, line.length}, line.number, starts};
    sfit_buffer_add(&sample->text, line.composed.text, line.composed.length + 1);
    sfit_buffer_add(&sample->text, line.text, line.length);
    starts = false;
  }
  SFIT_TRY(sfit_buffer_status(&sample->text, error));
  const char *text = sample->text.bytes;
  for (size_t i = 0; i < sample->count; i++) {
    sfit_sample_line *line = &sample->lines[i];
    line->text.text = text;
    line->saved.text = text + line->text.length + 1;
    text = line->saved.text + line->saved.length;
  }
  return sample->count > 0 ? SFIT_OK : sfit_refuse_empty(sample->file, error);
}

sfit_status sfit_sample_read(const sfit_schema_draft *file, sfit_sample *sample,
                             sfit_error *error) {
  sfit_lines *lines = NULL;
  *sample = (sfit_sample){.file = file->path};
  SFIT_TRY(sfit_draft_open(file, &lines, error));
  const sfit_status status = read_lines(lines, sample, error);
  sfit_lines_close(lines);
  if (status != SFIT_OK) {
    sfit_sample_free(sample);
  }
  return status;
}

// ---- conll ----

// 0 for a line that may be a comment.
static size_t plain_width(const sfit_conll_syntax *syntax, sfit_span line) {
  const bool marked = line.text[0] == '#' || sfit_conll_is_comment(syntax, line, false);
  return marked ? 0 : sfit_conll_split(syntax, line, NULL, 0);
}

// Boyer and Moore's majority vote, in which the earlier line wins a tie.
size_t sfit_sample_width(const sfit_sample *sample, const sfit_conll_syntax *syntax, bool *even) {
  size_t width = sfit_conll_split(syntax, sample->lines[0].text, NULL, 0);
  size_t lead = 0;
  size_t voters = 0;
  for (size_t i = 0; i < sample->count; i++) {
    const size_t own = plain_width(syntax, sample->lines[i].text);
    if (own > 0) {
      width = lead == 0 ? own : width;
      lead = own == width ? lead + 1 : lead - 1;
      voters++;
    }
  }
  size_t votes = 0;
  for (size_t i = 0; i < sample->count; i++) {
    votes += plain_width(syntax, sample->lines[i].text) == width;
  }
  *even = 10 * votes >= 9 * voters;
  return width;
}

static sfit_status add_items(const sfit_sample *sample, const sfit_conll_syntax *syntax,
                             bool header, sfit_span *cells, sfit_profile *profile,
                             sfit_error *error) {
  const char *names = NULL; // the header's line, which may come again
  bool starts = true;
  for (size_t i = 0; i < sample->count; i++) {
    const sfit_sample_line *line = &sample->lines[i];
    const bool fits = sfit_conll_split(syntax, line->text, cells, profile->width) == profile->width;
    starts |= line->starts;
    if (!fits || sfit_conll_is_comment(syntax, line->text, fits) ||
        (names != NULL && sfit_span_is(line->text, names))) {
      continue;
    }
    const bool naming = header && names == NULL;
    profile->header_line = naming ? line->number : profile->header_line;
    for (size_t c = 0; c < profile->width; c++) {
      if (naming) {
        sfit_profile_name(profile, c, cells[c]);
      } else {
        sfit_profile_add(profile, c, sfit_cell_of(cells[c]), line->number);
      }
    }
    names = naming ? line->text.text : names;
    SFIT_TRY(naming ? SFIT_OK : sfit_profile_end_row(profile, starts, error));
    starts = false;
  }
  return profile->failed ? SFIT_OUT_OF_MEMORY(error) : SFIT_OK;
}

sfit_status sfit_profile_conll(const sfit_sample *sample, const sfit_conll_syntax *syntax,
                               bool header, sfit_profile *profile, sfit_error *error) {
  bool even = false;
  const size_t width = sfit_sample_width(sample, syntax, &even);
  size_t i = 0;
  while (i + 1 < sample->count && plain_width(syntax, sample->lines[i].text) != width) {
    i++;
  }
  const sfit_place place = {sample->file, sample->lines[i].number, 0};
  if (width < 2) {
    return SFIT_REFUSE(error, place,
                       "this line has one column; conll needs a word and a label, with %s between",
                       syntax->delimiter == 0 ? "a space or a tab" : "data.delimiter");
  }
  if (width > SFIT_MAX_CONLL_COLUMNS) {
    return SFIT_REFUSE(error, place, "this line has %zu columns; the limit is %d", width,
                       SFIT_MAX_CONLL_COLUMNS);
  }
  SFIT_TRY(sfit_profile_start(profile, width, error));
  sfit_span *cells = sfit_allocate(width, sizeof *cells);
  const sfit_status status = cells != NULL
                                 ? add_items(sample, syntax, header, cells, profile, error)
                                 : SFIT_OUT_OF_MEMORY(error);
  free(cells);
  if (status != SFIT_OK) {
    sfit_profile_free(profile);
  }
  return status;
}

// ---- jsonl ----

typedef struct records {
  json_t *objects[MOST_RECORDS]; // those with items
  size_t lines[MOST_RECORDS];
  size_t count;
  const char *label;
} records;

static const char *longest_list(json_t *record) {
  const char *longest = NULL;
  size_t most = 0;
  const char *key = NULL;
  json_t *value = NULL;
  json_object_foreach(record, key, value) {
    if (sfit_jsonl_is_column(value) && json_array_size(value) > most) {
      longest = key;
      most = json_array_size(value);
    }
  }
  return longest;
}

static size_t length_of(const records *self, size_t r, const char *key) {
  const json_t *value = json_object_get(self->objects[r], key);
  return sfit_jsonl_is_column(value) ? json_array_size(value) : 0;
}

static sfit_status parse_records(const sfit_sample *sample, records *self, sfit_error *error) {
  for (size_t i = 0; i < sample->count && self->count < MOST_RECORDS; i++) {
    const sfit_sample_line *line = &sample->lines[i];
    json_t **record = &self->objects[self->count];
    SFIT_TRY(sfit_jsonl_parse(sfit_span_trim_cell(line->saved),
                              (sfit_place){sample->file, line->number, 0}, record, error));
    self->label = self->label != NULL ? self->label : longest_list(*record);
    if (self->label != NULL && length_of(self, self->count, self->label) > 0) {
      self->lines[self->count++] = line->number;
    } else {
      json_decref(*record);
    }
  }
  return SFIT_OK;
}

static bool is_column(const records *self, const char *key) {
  size_t fitting = 0;
  for (size_t r = 0; r < self->count; r++) {
    fitting += length_of(self, r, key) == length_of(self, r, self->label);
  }
  return 2 * fitting >= self->count;
}

static sfit_status add_record(const records *self, size_t r, sfit_profile *profile,
                              sfit_buffer *room, sfit_error *error) {
  for (size_t i = 0; i < length_of(self, r, self->label) && profile->total < profile->most_rows;
       i++) {
    for (size_t c = 0; c < profile->width; c++) {
      const json_t *list = json_object_get(self->objects[r], profile->columns[c].name);
      const sfit_span cell = sfit_jsonl_cell(json_array_get(list, i), room);
      profile->failed |= room->failed;
      sfit_profile_add(profile, c, sfit_cell_of(cell), self->lines[r]);
    }
    SFIT_TRY(sfit_profile_end_row(profile, i == 0, error));
  }
  return SFIT_OK;
}

static sfit_status add_records(const records *self, const char *file, sfit_profile *profile,
                               sfit_error *error) {
  json_t *first = self->count > 0 ? self->objects[0] : NULL;
  const char *key = NULL;
  json_t *value = NULL;
  size_t width = 0;
  json_object_foreach(first, key, value) {
    width += is_column(self, key);
  }
  if (width < 2) {
    return SFIT_REFUSE(error, ((sfit_place){file, self->lines[0], 0}),
                       "found no list of labels%s%.80s%s beside a list of tokens of the same "
                       "length; check data.label, or for one label a line save the file as CSV",
                       self->label != NULL ? " '" : "", self->label != NULL ? self->label : "",
                       self->label != NULL ? "'" : "");
  }
  SFIT_TRY(sfit_profile_start(profile, width, error));
  size_t c = 0;
  json_object_foreach(first, key, value) {
    if (is_column(self, key)) {
      sfit_profile_name(profile, c++, sfit_span_of(key));
    }
  }
  sfit_buffer room = {0};
  sfit_status status = profile->failed ? SFIT_OUT_OF_MEMORY(error) : SFIT_OK;
  for (size_t r = 0; status == SFIT_OK && r < self->count; r++) {
    status = add_record(self, r, profile, &room, error);
  }
  sfit_buffer_free(&room);
  if (status != SFIT_OK) {
    sfit_profile_free(profile);
  }
  return status;
}

sfit_status sfit_profile_jsonl(const sfit_sample *sample, const char *label, sfit_profile *profile,
                               sfit_error *error) {
  records self = {.label = label};
  sfit_status status = parse_records(sample, &self, error);
  if (status == SFIT_OK) {
    status = add_records(&self, sample->file, profile, error);
  }
  for (size_t r = 0; r < self.count; r++) {
    json_decref(self.objects[r]);
  }
  return status;
}
