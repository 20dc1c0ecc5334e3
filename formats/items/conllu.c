// SPDX-License-Identifier: GPL-3.0-or-later
// Universal Dependencies' CoNLL-U, and CoNLL-U Plus, for tagging or for trees.
#include "formats/items/conllu_fields.h"
#include "formats/items/tokens.h"

typedef struct conllu {
  sfit_expander expander;
  sfit_conllu_layout layout;
  bool has_words; // so the layout can no longer change
} conllu;

static sfit_value *extras_of(const sfit_schema *schema) {
  return sfit_value_get(schema->kept.found, "extras");
}

static size_t field_at(const sfit_value *list, size_t index, const sfit_value *extras) {
  const char *name = index < sfit_entry_count(list) ? sfit_entry_at(list, index)->text : NULL;
  return name != NULL ? sfit_conllu_field(extras, sfit_span_of(name)) : SFIT_NONE;
}

// The fields of data.label: one, or the head and the relation, which comes next.
static size_t label_count(const sfit_value *data) {
  return sfit_entry_count(sfit_value_get(data, "label"));
}

static sfit_status find_label(const sfit_value *data, const sfit_value *extras, size_t *label,
                              sfit_error *error) {
  const sfit_value *names = sfit_value_get(data, "label");
  *label = field_at(names, 0, extras);
  if (label_count(data) == 1 ? *label != SFIT_NONE && *label >= SFIT_FIELD_LEMMA
                             : label_count(data) == 2 && *label == SFIT_FIELD_HEAD &&
                                   field_at(names, 1, extras) == SFIT_FIELD_DEPREL) {
    return SFIT_OK;
  }
  return SFIT_REFUSE(
      error, sfit_value_place(data, "label"),
      "data.label cannot be '%s' in conllu; use head or [head, deprel] for trees, or "
      "upos, xpos, feats, deprel, lemma, deps, misc or another field of global.columns",
      sfit_value_text(data, "label", "this list"));
}

// Reads the training file as far as its first label, since one with none would score 100%.
static sfit_status scan(const sfit_schema_draft *draft, sfit_lines *lines, sfit_value *extras,
                        size_t *label, sfit_error *error) {
  sfit_conllu_layout layout;
  sfit_conllu_standard_layout(&layout);
  for (*label = SFIT_NONE;;) {
    sfit_line line;
    SFIT_TRY(sfit_lines_next(lines, &line, error));
    if (line.text == NULL) {
      break;
    }
    const sfit_span text = sfit_span_trim(line.composed);
    const sfit_span names = sfit_conllu_column_names(text);
    if (names.text != NULL && *label == SFIT_NONE) {
      const sfit_place place = {draft->path, line.number, 0};
      SFIT_TRY(sfit_conllu_read_layout(names, extras, true, place, &layout, error));
    } else if (text.length > 0 && text.text[0] != '#') {
      sfit_span cells[SFIT_MAX_FIELDS];
      SFIT_TRY(find_label(draft->data, extras, label, error));
      if (sfit_conllu_split(text, cells) != layout.count || layout.places[*label] == SFIT_NONE ||
          !sfit_span_is(cells[layout.places[*label]], "_")) {
        return SFIT_OK; // the reader refuses the first two
      }
    }
  }
  if (*label == SFIT_NONE) {
    return sfit_refuse_empty(draft->path, error);
  }
  return SFIT_REFUSE(error, ((sfit_place){draft->path, 0, 0}),
                     "every word's %s is '_', which means not available; set data.label to a field "
                     "that is filled in",
                     sfit_conllu_field_name(extras, *label));
}

// A tagger's preset reads the forms alone: the other fields were annotated along with its label.
static sfit_status make_schema(const sfit_schema_draft *draft, sfit_error *error) {
  static const size_t tags[] = {SFIT_FIELD_UPOS};
  sfit_value *extras = NULL;
  sfit_lines *lines = NULL;
  size_t label = 0;
  SFIT_TRY(sfit_entry_default(draft->data, "label", "upos", error));
  SFIT_TRY(sfit_entry_open(draft->kept.found, "extras", SFIT_VALUE_LIST, &extras, error));
  SFIT_TRY(sfit_draft_open(draft, &lines, error));
  const sfit_status status = scan(draft, lines, extras, &label, error);
  sfit_lines_close(lines);
  SFIT_TRY(status);
  SFIT_TRY(sfit_value_put(draft->kept.data, "label",
                          sfit_value_copy(sfit_value_get(draft->data, "label")), error));
  const bool arcs = label == SFIT_FIELD_HEAD;
  const sfit_token_columns columns = {
      arcs, SFIT_STANDARD_FIELDS + extras->count, label, SFIT_FIELD_FORM, tags, arcs};
  return sfit_tokens_keep(draft, &columns, error);
}

static sfit_status load(sfit_schema *schema, sfit_error *error) {
  schema->width = SFIT_STANDARD_FIELDS + sfit_entry_count(extras_of(schema));
  if (schema->width > SFIT_MAX_FIELDS) {
    return SFIT_FAIL(error, SFIT_INVALID, "the model's columns are damaged; fit it again");
  }
  SFIT_TRY(find_label(schema->kept.data, extras_of(schema), &schema->label_column, error));
  const unsigned first = schema->label_column == SFIT_FIELD_HEAD ? SFIT_GOLD_HEAD : SFIT_GOLD_LABEL;
  schema->task =
      sfit_task_for(label_count(schema->kept.data) > 1 ? first | SFIT_GOLD_LABEL : first);
  return sfit_tokens_load(schema, error);
}

static sfit_status start(sfit_reader *reader, sfit_error *error) {
  (void)error;
  sfit_conllu_standard_layout(&((conllu *)reader->state)->layout);
  return SFIT_OK;
}

static sfit_status read_comment(sfit_reader *reader, sfit_span line, sfit_error *error) {
  conllu *self = reader->state;
  const sfit_span names = sfit_conllu_column_names(line);
  const sfit_place place = sfit_reader_place(reader, NULL);
  sfit_reader_keep(reader, reader->saved, SFIT_PIECE_TEXT);
  if (names.text == NULL) {
    return SFIT_OK;
  }
  sfit_conllu_layout layout;
  SFIT_TRY(sfit_conllu_read_layout(names, extras_of(reader->schema), false, place, &layout, error));
  if (self->has_words && memcmp(&layout, &self->layout, sizeof layout) != 0) {
    return SFIT_REFUSE(error, place,
                       "these columns differ from those of the words above; give the whole file "
                       "the same ones");
  }
  self->layout = layout;
  return SFIT_OK;
}

// The label's field is needed in a file to predict too, to hold the prediction.
static sfit_status check_layout(const sfit_reader *reader, sfit_error *error) {
  const conllu *self = reader->state;
  const sfit_templates *templates = &reader->schema->templates;
  const size_t labels = reader->cell_count;
  for (size_t v = 0; v < labels + templates->view_count; v++) {
    const size_t field =
        v >= labels ? templates->views[v - labels].column : reader->schema->label_column + v;
    if (self->layout.places[field] == SFIT_NONE) {
      return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                         "this file has no field %s, which %s; add it to every word and to a first "
                         "line `# global.columns = ...`",
                         sfit_conllu_field_name(extras_of(reader->schema), field),
                         v >= labels ? "a template reads" : "is data.label");
    }
  }
  return SFIT_OK;
}

// An underscore is a lemma where it is the word too, and a label of any model that was given it.
static bool is_unavailable(const sfit_reader *reader, const sfit_span *fields, size_t label) {
  if (!sfit_span_is(fields[label], "_") || !sfit_conllu_can_be_unavailable(label)) {
    return false;
  }
  if (label == SFIT_FIELD_LEMMA && sfit_span_is(fields[SFIT_FIELD_FORM], "_")) {
    return false;
  }
  return reader->reading.growing != NULL ||
         sfit_names_find(&reader->data->vocabulary->labels, "_", 1) == SFIT_NO_ID;
}

static sfit_status read_gold(sfit_reader *reader, const sfit_span *fields, size_t label,
                             int32_t *gold, sfit_error *error) {
  const sfit_span field = fields[label];
  const bool blank = is_unavailable(reader, fields, label);
  if (sfit_reader_is_unknown(reader, field) || (blank && reader->reading.gold_optional)) {
    *gold = SFIT_UNKNOWN;
    return SFIT_OK;
  }
  if (blank) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, field.text),
                       "this word has no %s, since '_' means not available; fill it in, or set "
                       "data.unknown to _",
                       sfit_conllu_field_name(NULL, label));
  }
  if (label != SFIT_FIELD_HEAD) {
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

// Puts the line's fields in the order of their numbers.
static sfit_status split_fields(sfit_reader *reader, sfit_span line, sfit_span *fields,
                                sfit_error *error) {
  conllu *self = reader->state;
  sfit_span cells[SFIT_MAX_FIELDS];
  const size_t count = sfit_conllu_split(line, cells);
  if (count != self->layout.count) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                       "this line has %zu field%s; conllu needs %zu, split by tabs, with _ for an "
                       "empty one, or a first line `# global.columns = ...` that names others",
                       count, count == 1 ? "" : "s", self->layout.count);
  }
  SFIT_TRY(self->has_words ? SFIT_OK : check_layout(reader, error));
  self->has_words = true;
  for (size_t f = 0; f < sfit_max(reader->schema->width, SFIT_STANDARD_FIELDS); f++) {
    const size_t place = self->layout.places[f];
    fields[f] = place != SFIT_NONE ? cells[place] : (sfit_span){"", 0};
  }
  return SFIT_OK;
}

static sfit_status read_word(sfit_reader *reader, sfit_span line, sfit_error *error) {
  conllu *self = reader->state;
  sfit_span fields[SFIT_MAX_FIELDS];
  SFIT_TRY(split_fields(reader, line, fields, error));
  const sfit_span id = fields[SFIT_FIELD_ID];
  const bool empty_node = sfit_span_has(id, '.');
  if (id.length > 0 && sfit_is_digit(id.text[0]) && (sfit_span_has(id, '-') || empty_node)) {
    // An empty node belongs to DEPS, which a new tree replaces.
    if (!empty_node || reader->source != SFIT_SOURCE_ARC) {
      sfit_reader_keep(reader, reader->saved, SFIT_PIECE_TEXT);
    }
    return SFIT_OK;
  }
  const size_t due = reader->record.items + 1;
  size_t number = 0;
  if (self->layout.places[SFIT_FIELD_ID] != SFIT_NONE &&
      (!sfit_span_index(id, &number) || number != due)) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, id.text),
                       "this word's id is '%.*s' where %zu is due; number the words from 1, and "
                       "put a blank line after each sentence",
                       SFIT_SHOWN(id), due);
  }
  if (reader->source == SFIT_SOURCE_ARC && due > SFIT_MAX_TREE_ITEMS) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                       "this sentence has over %d words, which is the limit for a tree; split it",
                       SFIT_MAX_TREE_ITEMS);
  }
  for (size_t c = 0; c < reader->cell_count; c++) {
    SFIT_TRY(
        read_gold(reader, fields, reader->schema->label_column + c, &reader->item_cells[c], error));
  }
  SFIT_TRY(sfit_expander_add(&self->expander, reader, fields, reader->line_number, error));
  sfit_reader_add_item(reader, sfit_span_trim(reader->saved), reader->item_cells);
  return SFIT_OK;
}

// Where CoNLL-U Plus puts the word first, `#` before a tab is that word.
static bool is_comment(const conllu *self, sfit_span line) {
  sfit_span cells[SFIT_MAX_FIELDS];
  return line.text[0] == '#' &&
         (self->layout.places[SFIT_FIELD_ID] == 0 || (line.length > 1 && line.text[1] == ' ') ||
          sfit_conllu_split(line, cells) != self->layout.count);
}

static sfit_status next(sfit_reader *reader, sfit_error *error) {
  conllu *self = reader->state;
  for (;;) {
    SFIT_TRY(sfit_reader_line(reader, error));
    const sfit_span line = sfit_span_trim(reader->line);
    if (line.length > 0) {
      SFIT_TRY(is_comment(self, line) ? read_comment(reader, line, error)
                                      : read_word(reader, line, error));
    } else if (reader->record.items > 0 || reader->ended) {
      break;
    }
  }
  sfit_expander_finish(&self->expander, reader);
  return sfit_reader_end_sequence(reader, error);
}

static void stop(sfit_reader *reader) {
  sfit_expander_free(&((conllu *)reader->state)->expander);
}

// An earlier prediction's probability goes.
static void write_misc(sfit_span misc, const sfit_added_cells *added, sfit_buffer *text) {
  static const char *const keys[] = {"Probability", "RelationProbability"};
  const size_t start = text->length;
  while (misc.text != NULL) {
    const sfit_span entry = sfit_span_field(&misc, '|');
    sfit_span value = entry;
    const sfit_span key = sfit_span_field(&value, '=');
    if (!sfit_span_is(entry, "_") && !sfit_span_is(key, keys[0]) && !sfit_span_is(key, keys[1])) {
      sfit_buffer_add(text, "|", text->length > start);
      sfit_span_append(text, entry);
    }
  }
  for (size_t c = 0; added->probabilities != NULL && c < added->count; c++) {
    sfit_field room;
    sfit_buffer_print(text, "%s%s=", text->length > start ? "|" : "", keys[c > 0]);
    sfit_span_append(text, sfit_added_probability(added, c, &room));
  }
  sfit_buffer_add(text, "_", text->length == start);
}

// The file stays CoNLL-U: the prediction takes the label's field, and its probability joins MISC
// or, without that, follows the fields. The relations of the old tree do not fit a new one.
static void write_word(const sfit_reader *reader, sfit_span line, const sfit_added_cells *added,
                       sfit_buffer *text) {
  const sfit_conllu_layout *layout = &((const conllu *)reader->state)->layout;
  const size_t *places = layout->places;
  sfit_field room;
  for (size_t c = 0; line.text != NULL; c++) {
    sfit_span cell = sfit_span_trim(sfit_span_field(&line, '\t'));
    if (c == places[reader->schema->label_column]) {
      cell = sfit_added_value(added, 0, &room);
    } else if (added->count > 1 && c == places[SFIT_FIELD_DEPREL]) {
      cell = sfit_added_value(added, 1, &room);
    } else if (reader->source == SFIT_SOURCE_ARC &&
               (c == places[SFIT_FIELD_DEPREL] || c == places[SFIT_FIELD_DEPS])) {
      cell = sfit_span_of("_");
    }
    sfit_buffer_add(text, "\t", c > 0);
    if (c == places[SFIT_FIELD_MISC]) {
      write_misc(cell, added, text);
    } else {
      sfit_span_append(text, cell);
    }
  }
  if (places[SFIT_FIELD_MISC] == SFIT_NONE && added->probabilities != NULL) {
    sfit_buffer_add(text, "\t", 1);
    write_misc(sfit_span_of("_"), added, text);
  }
}

static sfit_span word(const sfit_reader *reader, sfit_span line) {
  const size_t place = ((const conllu *)reader->state)->layout.places[SFIT_FIELD_FORM];
  sfit_span cells[SFIT_MAX_FIELDS];
  return place < sfit_conllu_split(line, cells) ? cells[place] : (sfit_span){"", 0};
}

const sfit_file_format sfit_format_conllu = {
    .info = {.name = "conllu",
             .help = "Universal Dependencies' ten fields, read by templates, for tags or trees"},
    .extensions = "conllu conllup cupt",
    .extension = "conllu",
    .keys = "label several_labels templates preset",
    .make_schema = make_schema,
    .load = load,
    .describe = sfit_tokens_describe,
    .state_bytes = sizeof(conllu),
    .start = start,
    .next = next,
    .stop = stop,
    .write = write_word,
    .word = word,
};
