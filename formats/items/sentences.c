// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/items/sentences.h"

#include "formats/items/conllu_fields.h"
#include "formats/items/jsonl_line.h"
#include "formats/items/tokens.h"

#include <utf8proc.h>

typedef struct sentences {
  sfit_expander expander;
  sfit_span *cells; // up to the words' column, which alone is read
  size_t column;
  sfit_buffer room;
  bool warned;
} sentences;

size_t sfit_schema_word_column(const sfit_schema *schema) {
  const sfit_value *found = schema->kept.found;
  const sfit_value *tokens = sfit_value_get(schema->kept.features, "tokens");
  const char *format = sfit_value_text(schema->kept.data, "format", "");
  size_t column = schema->label_column == 0;
  if (schema->templates.count == 0) {
    return SFIT_NONE;
  }
  if (sfit_format_named(format) == &sfit_format_conllu) {
    return SFIT_FIELD_FORM;
  }
  const char *name = sfit_entry_count(tokens) > 0 ? sfit_entry_at(tokens, 0)->text : NULL;
  size_t stored = 0;
  if (sfit_entry_index(found, "words", schema->width, &stored) ||
      (name != NULL &&
       sfit_entry_index(sfit_value_get(found, "tokens"), name, schema->width, &stored))) {
    column = stored;
  }
  return column;
}

static sfit_status start(sfit_reader *reader, sfit_error *error) {
  sentences *self = reader->state;
  if (!reader->reading.gold_optional) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "words alone have no labels to score; give a file in the training format");
  }
  self->column = sfit_schema_word_column(reader->schema);
  self->cells = sfit_allocate(self->column + 1, sizeof *self->cells);
  return self->cells != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

static void stop(sfit_reader *reader) {
  sentences *self = reader->state;
  sfit_expander_free(&self->expander);
  sfit_buffer_free(&self->room);
  free(self->cells);
}

static sfit_status add_word(sfit_reader *reader, sfit_span word, sfit_span as_written,
                            sfit_error *error) {
  static const int32_t unknown[] = {SFIT_UNKNOWN, SFIT_UNKNOWN}; // a head and a label at most
  sentences *self = reader->state;
  if (reader->source == SFIT_SOURCE_ARC && reader->record.items == SFIT_MAX_TREE_ITEMS) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                       "this sentence has over %d words, which is the limit for a tree; split it",
                       SFIT_MAX_TREE_ITEMS);
  }
  self->cells[self->column] = word;
  SFIT_TRY(sfit_expander_add(&self->expander, reader, self->cells, reader->line_number, error));
  sfit_reader_add_item(reader, as_written, unknown);
  return SFIT_OK;
}

static sfit_status next_sentence(sfit_reader *reader,
                                 sfit_status (*read_line)(sfit_reader *, sfit_error *),
                                 sfit_error *error) {
  sentences *self = reader->state;
  while (reader->record.items == 0 && !reader->ended) {
    SFIT_TRY(sfit_reader_line(reader, error));
    SFIT_TRY(sfit_span_trim(reader->line).length > 0 ? read_line(reader, error) : SFIT_OK);
    if (reader->record.items == 0 && !reader->ended && !self->warned) {
      sfit_warn(reader->reading.warnings, sfit_reader_place(reader, NULL),
                "this line has no words; such lines get no prediction");
      self->warned = true;
    }
  }
  sfit_expander_finish(&self->expander, reader);
  return sfit_reader_end_example(reader, error);
}

static sfit_span word_of(const sfit_reader *reader, sfit_span kept) {
  (void)reader;
  return kept;
}

// ---- A sentence a line ----

// Takes the next word off valid UTF-8; it is empty at the end. Any of Unicode's spaces ends one,
// since pasted text has no-break spaces where a reader sees plain ones.
static sfit_span take_word(sfit_span *rest) {
  sfit_span word = {rest->text, 0};
  while (rest->length > 0) {
    int32_t character = 0;
    const size_t bytes =
        (size_t)utf8proc_iterate((const uint8_t *)rest->text, (ptrdiff_t)rest->length, &character);
    const bool space =
        sfit_is_space(rest->text[0]) || utf8proc_category(character) == UTF8PROC_CATEGORY_ZS;
    *rest = sfit_span_from(*rest, bytes);
    if (!space) {
      word.length += bytes;
    } else if (word.length > 0) {
      break;
    } else {
      word.text = rest->text;
    }
  }
  return word;
}

static sfit_status read_words(sfit_reader *reader, sfit_error *error) {
  sfit_span rest = reader->line;
  sfit_span written = reader->saved;
  if (reader->total == 0 && sfit_jsonl_looks_like_object(rest)) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                       "this is a JSON object, not a sentence; give --input jsonl");
  }
  for (sfit_span word = take_word(&rest); word.length > 0; word = take_word(&rest)) {
    SFIT_TRY(add_word(reader, word, take_word(&written), error));
  }
  sfit_reader_keep(reader, sfit_span_of(""), SFIT_PIECE_TEXT);
  return SFIT_OK;
}

static sfit_status next_words(sfit_reader *reader, sfit_error *error) {
  return next_sentence(reader, read_words, error);
}

static void write_word(const sfit_reader *reader, sfit_span word, const sfit_added_cells *added,
                       sfit_buffer *text) {
  (void)reader;
  sfit_field room;
  sfit_span_append(text, word);
  for (size_t c = 0; c < added->count; c++) {
    sfit_buffer_add(text, "\t", 1);
    sfit_span_append(text, sfit_added_value(added, c, &room));
  }
  for (size_t c = 0; added->probabilities != NULL && c < added->count; c++) {
    sfit_buffer_add(text, "\t", 1);
    sfit_span_append(text, sfit_added_probability(added, c, &room));
  }
}

// ---- JSON lines ----

// Under the name that the training file gave the words, or a usual one.
static const json_t *find_words(const sfit_reader *reader, const json_t *record) {
  const sentences *self = reader->state;
  const sfit_value *names = sfit_value_get(reader->schema->kept.found, "names");
  const char *own =
      self->column < sfit_entry_count(names) ? sfit_entry_at(names, self->column)->text : NULL;
  const char *const keys[] = {own, "tokens", "words"};
  for (size_t k = 0; k < SFIT_COUNT_OF(keys); k++) {
    if (keys[k] != NULL && sfit_jsonl_is_column(json_object_get(record, keys[k]))) {
      return json_object_get(record, keys[k]);
    }
  }
  return NULL;
}

static sfit_status read_list(sfit_reader *reader, const json_t *words, sfit_error *error) {
  sentences *self = reader->state;
  if (words == NULL) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                       "this object has no list 'tokens' or 'words'; write it like "
                       "{\"tokens\": [\"Hello\", \"!\"]}");
  }
  for (size_t i = 0; i < json_array_size(words); i++) {
    const sfit_span word = sfit_jsonl_cell(json_array_get(words, i), &self->room);
    SFIT_TRY(sfit_buffer_status(&self->room, error));
    SFIT_TRY(add_word(reader, word, word, error));
  }
  sfit_reader_keep(reader, sfit_span_trim(reader->saved), SFIT_PIECE_TEXT);
  return SFIT_OK;
}

static sfit_status read_object(sfit_reader *reader, sfit_error *error) {
  json_t *record = NULL;
  SFIT_TRY(sfit_jsonl_parse(sfit_span_trim_cell(reader->saved), sfit_reader_place(reader, NULL),
                            &record, error));
  const sfit_status status = read_list(reader, find_words(reader, record), error);
  json_decref(record);
  return status;
}

static sfit_status next_object(sfit_reader *reader, sfit_error *error) {
  return next_sentence(reader, read_object, error);
}

static void write_object(const sfit_reader *reader, sfit_span line, const sfit_added_cells *added,
                         sfit_buffer *text) {
  sfit_format_jsonl.write_example(reader, line, added, text);
}

// ---- The choice of input ----

static const sfit_file_format inputs[] = {
    {.info = {.name = "words"},
     .state_bytes = sizeof(sentences),
     .describe = sfit_tokens_describe,
     .start = start,
     .next = next_words,
     .stop = stop,
     .write = write_word,
     .word = word_of},
    {.info = {.name = "jsonl"},
     .state_bytes = sizeof(sentences),
     .describe = sfit_tokens_describe,
     .start = start,
     .next = next_object,
     .stop = stop,
     .write_example = write_object,
     .word = word_of},
};

static sfit_status check_words_suffice(const sfit_schema *schema, sfit_error *error) {
  static const char *const other_inputs[] = {"columns", "categorical", "text"};
  const char *format = schema->format->info.name;
  const size_t column = sfit_schema_word_column(schema);
  if (column == SFIT_NONE) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "this model has no templates, and so cannot read words; give it a %s file "
                     "like the one that it was trained on",
                     format);
  }
  for (size_t v = 0; v < schema->templates.view_count; v++) {
    if (schema->templates.views[v].column != column) {
      return SFIT_FAIL(error, SFIT_INVALID,
                       "this model's templates read column %zu as well as the words in column %zu "
                       "(from 0); give it a %s file with that column, or fit a model whose "
                       "templates read the words alone",
                       schema->templates.views[v].column, column, format);
    }
  }
  for (size_t k = 0; k < SFIT_COUNT_OF(other_inputs); k++) {
    if (sfit_entry_count(sfit_value_get(schema->kept.features, other_inputs[k])) > 0) {
      return SFIT_FAIL(error, SFIT_INVALID,
                       "this model reads features.%s as well as the words; give it a %s file with "
                       "those columns, or fit a model without them",
                       other_inputs[k], format);
    }
  }
  return SFIT_OK;
}

sfit_status sfit_schema_set_input(sfit_schema *schema, const char *input, sfit_error *error) {
  if (strcmp(input, schema->format->info.name) == 0) {
    return SFIT_OK;
  }
  for (size_t i = 0; i < SFIT_COUNT_OF(inputs); i++) {
    if (strcmp(input, inputs[i].info.name) == 0) {
      SFIT_TRY(check_words_suffice(schema, error));
      schema->format = &inputs[i];
      return SFIT_OK;
    }
  }
  return SFIT_FAIL(error, SFIT_INVALID,
                   "the input '%.80s' is not known; use words, jsonl, or this model's own %s",
                   input, schema->format->info.name);
}

const char *sfit_schema_input_of_path(const sfit_schema *schema, const char *path) {
  const bool other = schema->format != &sfit_format_jsonl;
  return other && sfit_format_of_path(path) == &sfit_format_jsonl ? "jsonl" : NULL;
}
