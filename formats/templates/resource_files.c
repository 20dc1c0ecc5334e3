// SPDX-License-Identifier: GPL-3.0-or-later
// Reads the text files of word vectors, maps and lexicons.
#include "core/base/memory.h"
#include "core/base/number.h"
#include "formats/templates/resources.h"
#include "formats/text/lines.h"

#include <float.h>
#include <math.h>

typedef struct file_reader {
  sfit_resource *resource;
  sfit_place place; // of the line
  sfit_span line;
  size_t entries;    // lines so far, apart from blank ones and a header
  size_t promised;   // by word2vec's header
  size_t shape_line; // the line that set the vectors' dimensions
  bool has_header;
  size_t capacity; // of the vectors' values, or of a map's value_of
  sfit_buffer text;
} file_reader;

static size_t count_words(sfit_span text) {
  size_t count = 0;
  while (sfit_span_word(&text).length > 0) {
    count++;
  }
  return count;
}

static sfit_place place_of(const file_reader *self, sfit_span field) {
  return (sfit_place){self->place.file, self->place.line, sfit_span_column(self->line, field.text)};
}

// ---- Vectors ----

static bool is_number(sfit_span field) {
  double number = 0;
  return sfit_number_parse(field.text, field.length, &number);
}

// word2vec's first line is "COUNT DIMENSIONS". GloVe's is a vector already.
static sfit_status read_shape(file_reader *self, sfit_error *error) {
  size_t *dimensions = &self->resource->vectors.dimensions;
  sfit_span rest = self->line;
  const size_t fields = count_words(rest);
  self->shape_line = self->place.line;
  self->has_header = fields == 2 && sfit_span_index(sfit_span_word(&rest), &self->promised) &&
                     sfit_span_index(sfit_span_word(&rest), dimensions);
  *dimensions = self->has_header ? *dimensions : fields - 1;
  if (*dimensions == 0) {
    return SFIT_REFUSE(error, self->place,
                       "this line has no vector; give each line a word and then its numbers, with "
                       "spaces between");
  }
  if (*dimensions > SFIT_MAX_DIMENSIONS) {
    return SFIT_REFUSE(error, self->place,
                       "these vectors have %zu dimensions; the limit is %d, so use shorter ones",
                       *dimensions, SFIT_MAX_DIMENSIONS);
  }
  return SFIT_OK;
}

static sfit_status refuse_ragged(const file_reader *self, sfit_error *error) {
  return SFIT_REFUSE(error, self->place,
                     "this line has %zu fields after its word, but line %zu sets %zu dimensions; "
                     "give every word that many numbers",
                     count_words(self->line) - 1, self->shape_line,
                     self->resource->vectors.dimensions);
}

// Some of GloVe's words hold spaces, such as ". . .". Only a line with fields to spare can have
// one.
static sfit_span take_word(const file_reader *self, sfit_span *rest) {
  sfit_span word = sfit_span_word(rest);
  for (;;) {
    sfit_span after = *rest;
    const sfit_span next = sfit_span_word(&after);
    if (is_number(next) || count_words(after) < self->resource->vectors.dimensions) {
      return word;
    }
    word.length = (size_t)(after.text - word.text);
    *rest = after;
    if (count_words(word) > SFIT_MAX_ENTRY_WORDS) {
      return word;
    }
  }
}

static sfit_status read_numbers(const file_reader *self, sfit_span rest, float *values,
                                sfit_error *error) {
  for (size_t d = 0; d < self->resource->vectors.dimensions; d++) {
    const sfit_span field = sfit_span_word(&rest);
    double number = 0;
    if (field.length == 0) {
      return refuse_ragged(self, error);
    }
    if (!sfit_number_parse(field.text, field.length, &number) || fabs(number) > FLT_MAX) {
      return SFIT_REFUSE(error, place_of(self, field),
                         "'%.*s' is not a number that a vector can hold; write each with a decimal "
                         "point, and below 3e38",
                         SFIT_SHOWN(field));
    }
    values[d] = (float)number;
  }
  return sfit_span_word(&rest).length == 0 ? SFIT_OK : refuse_ragged(self, error);
}

// A word that comes again keeps its first vector, since such files start with the commonest.
static sfit_status read_vector(file_reader *self, sfit_error *error) {
  sfit_vectors *vectors = &self->resource->vectors;
  if (self->shape_line == 0) {
    SFIT_TRY(read_shape(self, error));
    if (self->has_header) {
      self->entries = 0;
      return SFIT_OK;
    }
  }
  if (!SFIT_RESERVE(vectors->values, self->capacity, (vectors->count + 1) * vectors->dimensions)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  sfit_span rest = self->line;
  const sfit_span word = take_word(self, &rest);
  SFIT_TRY(read_numbers(self, rest, vectors->values + vectors->count * vectors->dimensions, error));
  if (sfit_names_add(&self->resource->keys, word.text, word.length) == SFIT_NO_ID) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  vectors->count = self->resource->keys.count;
  return SFIT_OK;
}

// ---- Maps and lexicons ----

static bool is_quoted(sfit_span text) {
  return text.length > 2 && text.text[0] == '"' && text.text[text.length - 1] == '"';
}

// A quote is a word like any other, but a line with quotes around each column was saved that way.
static sfit_status refuse_quotes(const file_reader *self, sfit_error *error) {
  return SFIT_REFUSE(
      error, self->place,
      "the columns are in quotes, so they would match no word; save the file without quotes");
}

static sfit_status read_pair(file_reader *self, sfit_error *error) {
  sfit_resource *map = self->resource;
  sfit_span rest = sfit_span_trim(self->line);
  const bool tabs = sfit_span_has(rest, '\t');
  const sfit_span word =
      sfit_span_trim(tabs ? sfit_span_field(&rest, '\t') : sfit_span_word(&rest));
  const sfit_span value = sfit_span_trim(rest);
  if (value.length == 0 || sfit_span_has(value, tabs ? '\t' : ' ')) {
    return SFIT_REFUSE(error, self->place,
                       "a map has two columns, and this line has %s; give a word and then its "
                       "entry, with a tab between them if either holds a space",
                       value.length == 0 ? "one" : "more");
  }
  if (is_quoted(word) && is_quoted(value)) {
    return refuse_quotes(self, error);
  }
  const size_t before = map->keys.count;
  const uint32_t key = sfit_names_add(&map->keys, word.text, word.length);
  const uint32_t entry = sfit_names_add(&map->values, value.text, value.length);
  if (key == SFIT_NO_ID || entry == SFIT_NO_ID ||
      !SFIT_RESERVE(map->value_of, self->capacity, before + 1)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  if (key < before && map->value_of[key] != entry) {
    return SFIT_REFUSE(
        error, self->place,
        "'%.*s' has the entry '%s' already; list each word once, in the first column",
        SFIT_SHOWN(word), sfit_names_text(&map->values, map->value_of[key]));
  }
  map->value_of[key] = entry;
  return SFIT_OK;
}

static sfit_status read_phrase(file_reader *self, sfit_error *error) {
  sfit_span rest = sfit_span_trim_cell(self->line);
  if (sfit_span_has(rest, '\t')) {
    return SFIT_REFUSE(error, self->place,
                       "a lexicon has one column, and this line has a tab; put spaces between an "
                       "entry's words, or list the file in features.maps");
  }
  if (count_words(rest) > SFIT_MAX_ENTRY_WORDS) {
    return SFIT_REFUSE(error, self->place,
                       "this entry has over %d words, which is the limit; put one entry on a line",
                       SFIT_MAX_ENTRY_WORDS);
  }
  sfit_buffer_clear(&self->text);
  for (sfit_span word = sfit_span_word(&rest); word.length > 0; word = sfit_span_word(&rest)) {
    sfit_buffer_add(&self->text, " ", self->text.length > 0);
    sfit_span_append(&self->text, word);
  }
  SFIT_TRY(sfit_buffer_status(&self->text, error));
  return sfit_names_add(&self->resource->keys, self->text.bytes, self->text.length) != SFIT_NO_ID
             ? SFIT_OK
             : SFIT_OUT_OF_MEMORY(error);
}

// ---- The file ----

static sfit_status finish(const file_reader *self, sfit_error *error) {
  sfit_resource *resource = self->resource;
  if (self->has_header && self->entries != self->promised) {
    return SFIT_REFUSE(error, ((sfit_place){self->place.file, self->shape_line, 0}),
                       "this line announces %zu words, but %zu follow; get the whole file, or "
                       "correct or remove the line",
                       self->promised, self->entries);
  }
  if (self->entries == 0) {
    return SFIT_REFUSE(error, ((sfit_place){.file = self->place.file}),
                       "this file holds no words; check features.%s.%s",
                       sfit_resource_keys[resource->kind], resource->name);
  }
  return resource->kind != SFIT_RESOURCE_LEXICON || sfit_resource_list_starts(resource)
             ? SFIT_OK
             : SFIT_OUT_OF_MEMORY(error);
}

static sfit_status read_lines(file_reader *self, sfit_lines *lines, sfit_error *error) {
  static sfit_status (*const readers[SFIT_RESOURCE_KINDS])(file_reader *, sfit_error *) = {
      read_vector, read_pair, read_phrase};
  for (;;) {
    sfit_line line;
    SFIT_TRY(sfit_lines_next(lines, &line, error));
    if (line.text == NULL) {
      self->resource->hash = sfit_lines_hash(lines);
      return finish(self, error);
    }
    self->line = line.composed;
    self->place.line = line.number;
    // In a file of vectors, even a no-break space may be a word, but numbers follow it.
    if (sfit_span_trim_cell(self->line).length > 0) {
      self->entries++;
      SFIT_TRY(readers[self->resource->kind](self, error));
    }
  }
}

sfit_status sfit_resource_read_file(sfit_resource *resource, sfit_error *error) {
  sfit_lines *lines = NULL;
  const sfit_text_source source = {.path = resource->path, .encoding_setting = ""};
  SFIT_TRY(sfit_lines_open_source(&source, &lines, error));
  file_reader self = {.resource = resource, .place = {.file = sfit_lines_name(lines)}};
  const sfit_status status = read_lines(&self, lines, error);
  sfit_buffer_free(&self.text);
  sfit_lines_close(lines);
  return status;
}
