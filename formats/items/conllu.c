// SPDX-License-Identifier: GPL-3.0-or-later
// Universal Dependencies' CoNLL-U: ten fields a word, for tagging or for trees.
#include "formats/items/tokens.h"

enum { ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC, FIELDS };

static const char *const field_names[FIELDS] = {"id",    "form", "lemma",  "upos", "xpos",
                                                "feats", "head", "deprel", "deps", "misc"};

static sfit_status find_label(const sfit_value *data, size_t *label, sfit_error *error) {
  const char *name = sfit_value_text(data, "label", "");
  for (*label = LEMMA; *label < FIELDS; ++*label) {
    if (sfit_span_is_keyword(sfit_span_of(name), field_names[*label])) {
      return SFIT_OK;
    }
  }
  return SFIT_REFUSE(error, sfit_value_place(data, "label"),
                     "data.label cannot be '%s' in conllu; use head for trees, or upos, xpos, "
                     "feats, deprel, lemma, deps or misc",
                     name);
}

// A tagger's preset reads the forms alone: the other fields were annotated along with its label.
static sfit_status settle(const sfit_settling *settling, sfit_error *error) {
  static const size_t tags[] = {UPOS};
  size_t label = 0;
  SFIT_TRY(sfit_entry_default(settling->data, "label", field_names[UPOS], error));
  SFIT_TRY(find_label(settling->data, &label, error));
  const sfit_token_columns columns = {label == HEAD, FIELDS, label, FORM, tags, label == HEAD};
  return sfit_tokens_settle(settling, &columns, error);
}

static sfit_status load(sfit_schema *schema, sfit_error *error) {
  SFIT_TRY(find_label(schema->kept.data, &schema->label_column, error));
  schema->width = FIELDS;
  schema->task = sfit_task_for(schema->label_column == HEAD ? SFIT_GOLD_HEAD : SFIT_GOLD_LABEL);
  return sfit_tokens_load(schema, error);
}

// Returns the number of fields, and stores the first ten.
static size_t split(sfit_span line, sfit_span *fields) {
  size_t count = 0;
  for (; line.text != NULL; count++) {
    const sfit_span field = sfit_span_trim(sfit_span_field(&line, '\t'));
    if (count < FIELDS) {
      fields[count] = field;
    }
  }
  return count;
}

static sfit_status read_gold(sfit_reader *reader, sfit_span field, int32_t *gold,
                             sfit_error *error) {
  const size_t label = reader->schema->label_column;
  // In the other fields an underscore is a value: no features, say.
  const bool blank =
      sfit_span_is(field, "_") && (label == UPOS || label == HEAD || label == DEPREL);
  if (sfit_reader_is_unknown(reader, field) || (blank && reader->reading.gold_optional)) {
    *gold = SFIT_UNKNOWN;
    return SFIT_OK;
  }
  if (blank) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, field.text),
                       "this word has no %s; fill it in, or set data.unknown to _",
                       field_names[label]);
  }
  if (label != HEAD) {
    return sfit_reader_label(reader, field, gold, error);
  }
  size_t head = 0;
  if (!sfit_span_index(field, &head) || head > INT32_MAX || head == reader->record.items + 1) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, field.text),
                       "the head cannot be '%.*s'; give another word's number, or 0 for the root",
                       SFIT_SHOWN(field));
  }
  *gold = (int32_t)head;
  return SFIT_OK;
}

static sfit_status read_word(sfit_reader *reader, sfit_span line, sfit_error *error) {
  sfit_span fields[FIELDS];
  const size_t count = split(line, fields);
  if (count != FIELDS) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                       "this line has %zu field%s; conllu needs 10, split by tabs, with _ for an "
                       "empty one",
                       count, count == 1 ? "" : "s");
  }
  const sfit_span id = fields[ID];
  if (sfit_is_digit(line.text[0]) && (sfit_span_has(id, '-') || sfit_span_has(id, '.'))) {
    sfit_reader_keep(reader, reader->saved, SFIT_PIECE_TEXT); // a range or an empty node
    return SFIT_OK;
  }
  size_t number = 0;
  if (!sfit_span_index(id, &number) || number != reader->record.items + 1) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, id.text),
                       "this word's id is '%.*s' where %zu is due; number the words from 1, and "
                       "put a blank line after each sentence",
                       SFIT_SHOWN(id), reader->record.items + 1);
  }
  if (reader->source == SFIT_SOURCE_ARC && number > SFIT_MAX_TREE_ITEMS) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                       "this sentence has over %d words, which is the limit for a tree; split it",
                       SFIT_MAX_TREE_ITEMS);
  }
  int32_t gold = SFIT_UNKNOWN;
  SFIT_TRY(read_gold(reader, fields[reader->schema->label_column], &gold, error));
  sfit_expander_add(reader->state, reader, fields);
  sfit_reader_add_item(reader, sfit_span_trim(reader->saved), &gold);
  return SFIT_OK;
}

static sfit_status next(sfit_reader *reader, sfit_error *error) {
  for (;;) {
    SFIT_TRY(sfit_reader_line(reader, error));
    const sfit_span line = sfit_span_trim(reader->line);
    if (line.length > 0 && line.text[0] == '#') {
      sfit_reader_keep(reader, reader->saved, SFIT_PIECE_TEXT);
    } else if (line.length > 0) {
      SFIT_TRY(read_word(reader, line, error));
    } else if (reader->record.items > 0 || reader->ended) {
      break;
    }
  }
  sfit_expander_finish(reader->state, reader);
  return sfit_reader_end_sequence(reader, error);
}

static void stop(sfit_reader *reader) {
  sfit_expander_free(reader->state);
}

// The file stays CoNLL-U: the prediction takes the label's field, and its probability joins MISC.
static void write_word(const sfit_reader *reader, sfit_span line, const sfit_added_cells *added,
                       sfit_buffer *text) {
  sfit_span fields[FIELDS] = {{0}};
  sfit_field room;
  split(line, fields);
  fields[reader->schema->label_column] = sfit_added_value(added, 0, &room);
  for (size_t f = 0; f < MISC; f++) {
    sfit_span_append(text, fields[f]);
    sfit_buffer_add(text, "\t", 1);
  }
  const bool alone = added->probabilities != NULL && sfit_span_is(fields[MISC], "_");
  if (!alone) {
    sfit_span_append(text, fields[MISC]);
  }
  if (added->probabilities != NULL) {
    sfit_buffer_add_text(text, alone ? "Probability=" : "|Probability=");
    sfit_span_append(text, sfit_added_probability(added, 0, &room));
  }
}

static sfit_span word(const sfit_reader *reader, sfit_span line) {
  (void)reader;
  sfit_span fields[FIELDS] = {{0}};
  split(line, fields);
  return fields[FORM];
}

const sfit_file_format sfit_format_conllu = {
    .info = {.name = "conllu",
             .help = "Universal Dependencies' ten fields, read by templates, for tags or trees"},
    .extensions = "conllu",
    .extension = "conllu",
    .keys = "label templates preset",
    .settle = settle,
    .load = load,
    .describe = sfit_tokens_describe,
    .state_bytes = sizeof(sfit_expander),
    .next = next,
    .stop = stop,
    .write = write_word,
    .word = word,
};
