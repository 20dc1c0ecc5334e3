// SPDX-License-Identifier: GPL-3.0-or-later
// LIBSVM's lines of `label index:value ...`, with SVM-hmm's qid and the multi-label comma list.
#include "formats/items/libsvm.h"

#include "core/base/number.h"
#include "formats/reading.h"
#include "formats/templates/tracks.h"

#include <stdio.h>

enum {
  MOST_DIRECT_INDEX = 1 << 22, // the attributes of smaller indices are remembered in an array
  STORED = 2,                  // added to those, so that SFIT_NO_ID is 1 and an empty slot is 0
};

typedef struct libsvm {
  sfit_id_map attributes;
  sfit_buffer qid;      // of the open sequence
  sfit_names past_qids; // in training data
  bool warned;
  size_t sizes_line; // or 0
  size_t announced;  // the examples that it counts
} libsvm;

typedef struct parts {
  sfit_span label; // empty if there is none
  sfit_span qid;   // the same
  sfit_span pairs;
} parts;

// False for a line with nothing but a comment. The label is all before the first word with a colon.
static bool split(sfit_span line, parts *found) {
  sfit_span rest = sfit_span_trim_cell(sfit_span_field(&line, '#'));
  const char *colon = memchr(rest.text, ':', rest.length);
  size_t end = colon != NULL ? (size_t)(colon - rest.text) : rest.length;
  while (colon != NULL && end > 0 && !sfit_is_space(rest.text[end - 1])) {
    end--;
  }
  *found = (parts){sfit_span_trim((sfit_span){rest.text, end}), {"", 0}, sfit_span_from(rest, end)};
  if (found->pairs.length > 4 && sfit_span_is_keyword((sfit_span){found->pairs.text, 4}, "qid:")) {
    found->qid = sfit_span_from(sfit_span_word(&found->pairs), 4);
  }
  return rest.length > 0;
}

bool sfit_libsvm_sizes(sfit_span line, size_t *examples) {
  size_t sizes[3];
  for (size_t i = 0; i < SFIT_COUNT_OF(sizes); i++) {
    if (!sfit_span_index(sfit_span_word(&line), &sizes[i])) {
      return false;
    }
  }
  if (examples != NULL) {
    *examples = sizes[0];
  }
  return sfit_span_word(&line).length == 0;
}

// Gives +1, 1 and 1.0 one spelling.
static sfit_span spell_label(sfit_span label, sfit_number_text *room) {
  size_t whole = 0;
  double number = 0;
  if ((sfit_span_index(label, &whole) && (label.text[0] != '0' || label.length == 1)) ||
      !sfit_number_parse(label.text, label.length, &number)) {
    return label;
  }
  *room = sfit_number_format(number == 0 ? 0 : number);
  return sfit_span_of(room->text);
}

static sfit_status check_label(sfit_span label, bool listed, sfit_place place, sfit_error *error) {
  sfit_span rest = label;
  if (!listed && sfit_libsvm_sizes(label, NULL)) {
    return SFIT_REFUSE(error, place,
                       "these look like the sizes that start a file of label sets; set "
                       "data.multilabel to true, or remove the line");
  }
  if (sfit_span_word(&rest).length < label.length) {
    return SFIT_REFUSE(error, place,
                       "'%.*s' is not one label; a line is a label and then index:value pairs",
                       SFIT_SHOWN(label));
  }
  if (!listed && sfit_span_has(label, ',')) {
    return SFIT_REFUSE(error, place, "'%.*s' is a list of labels; set data.multilabel to true",
                       SFIT_SHOWN(label));
  }
  return SFIT_OK;
}

static int compare_labels(const void *a, const void *b) {
  return strverscmp((*(sfit_value *const *)a)->text, (*(sfit_value *const *)b)->text);
}

static sfit_status gather_labels(sfit_lines *lines, const char *unknown, sfit_names *labels,
                                 sfit_error *error) {
  for (bool first = true;;) {
    sfit_line line;
    parts found;
    SFIT_TRY(sfit_lines_next(lines, &line, error));
    if (line.text == NULL) {
      break;
    }
    const bool filled = split(line.composed, &found);
    const bool sizes = first && sfit_libsvm_sizes(line.composed, NULL);
    first = (first && !filled) || line.number == 0; // another file of a list starts
    while (!sizes && found.label.text != NULL) {
      sfit_number_text room;
      const sfit_span typed = sfit_span_trim(sfit_span_field(&found.label, ','));
      const sfit_span name = spell_label(typed, &room);
      SFIT_TRY(
          check_label(name, true, (sfit_place){sfit_lines_name(lines), line.number, 0}, error));
      if (name.length > 0 && !sfit_span_is(typed, unknown) &&
          sfit_names_add(labels, name.text, name.length) == SFIT_NO_ID) {
        return SFIT_OUT_OF_MEMORY(error);
      }
    }
  }
  return labels->count > 0 ? SFIT_OK
                           : SFIT_REFUSE(error, ((sfit_place){sfit_lines_name(lines), 0, 0}),
                                         "no line has a label; check the path and data.format");
}

// A label set's size must be known before its first example, so that takes a pass of its own.
static sfit_status make_schema(const sfit_schema_draft *draft, sfit_error *error) {
  if (!sfit_value_flag(draft->data, "multilabel", false)) {
    return SFIT_OK;
  }
  sfit_lines *lines = NULL;
  sfit_value *list = NULL;
  sfit_names labels = {0};
  SFIT_TRY(sfit_entry_open(draft->kept.found, "labels", SFIT_VALUE_LIST, &list, error));
  SFIT_TRY(sfit_draft_open(draft, &lines, error));
  sfit_status status =
      gather_labels(lines, sfit_value_text(draft->data, "unknown", ""), &labels, error);
  for (size_t j = 0; status == SFIT_OK && j < labels.count; j++) {
    status = sfit_entry_append(list, sfit_names_text(&labels, j), error);
  }
  if (status == SFIT_OK) {
    qsort(list->items, list->count, sizeof *list->items, compare_labels);
  }
  sfit_names_free(&labels);
  sfit_lines_close(lines);
  return status;
}

static sfit_status load(sfit_schema *schema, sfit_error *error) {
  if (!sfit_value_flag(schema->kept.data, "multilabel", false)) {
    return SFIT_OK;
  }
  schema->task = sfit_task_for(SFIT_GOLD_LABEL_SET);
  return sfit_schema_load_labels(schema, sfit_value_get(schema->kept.found, "labels"), error);
}

static bool is_multilabel(const sfit_reader *reader) {
  return reader->schema->task->labels == SFIT_LABELS_VARIABLES;
}

static uint32_t find_attribute(sfit_reader *reader, size_t index) {
  sfit_id_map *known = &((libsvm *)reader->state)->attributes;
  if (index < known->count && known->slots[index] != 0) {
    return known->slots[index] - STORED;
  }
  char name[24];
  snprintf(name, sizeof name, "%zu", index);
  const uint32_t id = sfit_reader_attribute(reader, sfit_span_of(name), SFIT_ATTRIBUTE_NUMBER);
  if (index < MOST_DIRECT_INDEX && sfit_id_map_cover(known, index + 1)) {
    known->slots[index] = id + STORED;
  }
  return id;
}

static sfit_status refuse_pair(const sfit_reader *reader, sfit_span rest, sfit_error *error) {
  const sfit_span pair = sfit_span_word(&rest);
  const sfit_place place = sfit_reader_place(reader, pair.text);
  sfit_span value = pair;
  size_t index = 0;
  if (!sfit_span_index(sfit_span_field(&value, ':'), &index) || value.text == NULL) {
    return SFIT_REFUSE(error, place, "'%.*s' is not an index:value pair; write one such as 7:0.5",
                       SFIT_SHOWN(pair));
  }
  return SFIT_REFUSE(error, place, "in '%.*s', the value is not a finite number; %s",
                     SFIT_SHOWN(pair), sfit_number_cure(value, "write one such as 0.5"));
}

// The line ends with a NUL, and its pairs at that, a # or white space: none is a digit or a colon.
static sfit_status read_pairs(sfit_reader *reader, sfit_span pairs, sfit_error *error) {
  const char *const end = pairs.text + pairs.length;
  sfit_reader_put(reader, reader->bias, 1);
  for (const char *at = pairs.text; at < end; at++) {
    if (sfit_is_space(*at)) {
      continue;
    }
    const char *const start = at;
    size_t index = 0;
    for (; sfit_is_digit(*at); at++) {
      index = index * 10 + (size_t)(*at - '0');
    }
    bool sound = *at == ':' && at > start && at - start <= 18;
    const char *const text = at + sound;
    while (at < end && !sfit_is_space(*at)) {
      at++;
    }
    double value = 1;
    if (sound && (at - text != 1 || *text != '1')) {
      sound = sfit_number_parse(text, (size_t)(at - text), &value);
    }
    if (!sound) {
      return refuse_pair(reader, (sfit_span){start, (size_t)(end - start)}, error);
    }
    sfit_reader_put(reader, find_attribute(reader, index), value);
  }
  sfit_reader_end_row(reader, &reader->data->rows[reader->source]);
  return SFIT_OK;
}

static sfit_status read_label_set(sfit_reader *reader, sfit_span list, sfit_error *error) {
  libsvm *self = reader->state;
  const sfit_names *labels = &reader->schema->labels;
  const sfit_place place = sfit_reader_place(reader, NULL);
  const bool unknown = list.length > 0 && sfit_reader_is_unknown(reader, list);
  for (size_t j = 0; j < labels->count; j++) {
    reader->item_cells[j] = unknown ? SFIT_UNKNOWN : 0;
  }
  while (!unknown && list.text != NULL) {
    sfit_number_text room;
    const sfit_span name = spell_label(sfit_span_trim(sfit_span_field(&list, ',')), &room);
    const uint32_t j = sfit_names_find(labels, name.text, name.length);
    SFIT_TRY(check_label(name, true, place, error));
    SFIT_TRY(name.length > 0 ? sfit_reader_check_listed(reader, name, error) : SFIT_OK);
    reader->record.new_labels += j == SFIT_NO_ID && name.length > 0;
    if (j != SFIT_NO_ID) {
      reader->item_cells[j] = 1;
    } else if (name.length > 0 && !self->warned) {
      sfit_warn(reader->reading.warnings, place,
                "the label '%.*s' is not in the training file; such labels count as missed",
                SFIT_SHOWN(name));
      self->warned = true;
    }
  }
  return SFIT_OK;
}

static sfit_status read_item(sfit_reader *reader, const parts *found, sfit_error *error) {
  int32_t *cells = reader->item_cells;
  cells[0] = SFIT_UNKNOWN;
  if (is_multilabel(reader)) {
    if (found->qid.length > 0) {
      return SFIT_REFUSE(error, sfit_reader_place(reader, found->qid.text),
                         "a label set is no sequence; remove the qid, or data.multilabel");
    }
    SFIT_TRY(read_label_set(reader, found->label, error));
  } else if (!sfit_reader_is_unknown(reader, found->label)) {
    sfit_number_text room;
    SFIT_TRY(check_label(found->label, false, sfit_reader_place(reader, NULL), error));
    SFIT_TRY(sfit_reader_label(reader, spell_label(found->label, &room), cells, error));
  }
  SFIT_TRY(read_pairs(reader, found->pairs, error));
  sfit_reader_add_item(reader, reader->saved, cells);
  return SFIT_OK;
}

static void open_sequence(sfit_reader *reader, sfit_span qid) {
  libsvm *self = reader->state;
  sfit_buffer_clear(&self->qid);
  sfit_span_append(&self->qid, qid);
  reader->failed |= self->qid.failed;
  if (reader->reading.growing == NULL || qid.length == 0 || self->warned) {
    return;
  }
  const size_t before = self->past_qids.count;
  const uint32_t id = sfit_names_add(&self->past_qids, qid.text, qid.length);
  reader->failed |= id == SFIT_NO_ID;
  if (id < before) {
    sfit_warn(reader->reading.warnings, sfit_reader_place(reader, NULL),
              "qid:%.*s comes back after another, and starts a new sequence; to join them, put "
              "their lines together",
              SFIT_SHOWN(qid));
    self->warned = true;
  }
}

// Part of a file may be predicted, but a fit or a score of one that was cut short would be wrong.
static sfit_status check_sizes(const sfit_reader *reader, sfit_error *error) {
  const libsvm *self = reader->state;
  if (self->sizes_line == 0 || self->announced == reader->total || reader->reading.gold_optional) {
    return SFIT_OK;
  }
  return SFIT_REFUSE(error, ((sfit_place){sfit_lines_name(reader->lines), self->sizes_line, 0}),
                     "this line counts %zu examples, but the file has %zu; get the whole file, or "
                     "remove this line if a part is meant",
                     self->announced, reader->total);
}

static sfit_status next(sfit_reader *reader, sfit_error *error) {
  libsvm *self = reader->state;
  for (;;) {
    parts found;
    SFIT_TRY(sfit_reader_line(reader, error));
    if (reader->ended) {
      SFIT_TRY(check_sizes(reader, error));
      break;
    }
    if (reader->line_number == 0 && reader->record.items > 0) {
      break; // between two files of a list
    }
    if (!split(reader->line, &found)) {
      continue;
    }
    size_t announced = 0;
    if ((reader->line_number == 1 || (reader->total == 0 && self->sizes_line == 0)) &&
        is_multilabel(reader) && sfit_libsvm_sizes(reader->line, &announced)) {
      self->sizes_line = reader->line_number;
      self->announced += announced;
      sfit_reader_keep(reader, reader->saved, SFIT_PIECE_TEXT);
      continue;
    }
    size_t number = 0;
    if (found.qid.length > 0 && !sfit_span_index(found.qid, &number)) {
      return SFIT_REFUSE(
          error, sfit_reader_place(reader, found.qid.text),
          "the qid '%.*s' is not a whole number; give all lines of a sequence one, such as qid:7",
          SFIT_SHOWN(found.qid));
    }
    if (reader->record.items == 0) {
      open_sequence(reader, found.qid);
    } else if (!sfit_span_is(found.qid, sfit_buffer_text(&self->qid))) {
      reader->held = true;
      break;
    }
    SFIT_TRY(read_item(reader, &found, error));
    if (found.qid.length == 0) {
      break;
    }
  }
  return sfit_reader_end_example(reader, error);
}

static void stop(sfit_reader *reader) {
  libsvm *self = reader->state;
  free(self->attributes.slots);
  sfit_buffer_free(&self->qid);
  sfit_names_free(&self->past_qids);
}

// As a comment, so that the file stays readable to other tools.
static void write_item(const sfit_reader *reader, sfit_span line, const sfit_added_cells *added,
                       sfit_buffer *text) {
  sfit_span_append(text, line);
  sfit_buffer_add_text(text, " # ");
  if (!is_multilabel(reader)) {
    sfit_added_append(added, ' ', text);
    return;
  }
  const char *separator = "";
  for (size_t j = 0; j < added->count; j++) {
    if (added->values[j] == 1) {
      sfit_buffer_print(text, "%s%s", separator, sfit_dataset_label(added->data, j));
      separator = ",";
    }
  }
  for (size_t j = 0; added->probabilities != NULL && j < added->count; j++) {
    sfit_field room;
    sfit_buffer_print(text, " %s:", sfit_dataset_label(added->data, j));
    sfit_span_append(text, sfit_added_probability(added, j, &room));
  }
}

static void describe(const sfit_schema *schema, sfit_buffer *text) {
  (void)schema;
  sfit_buffer_add_text(text, "the file's numbered values");
}

static const sfit_option options[] = {
    {.name = "multilabel",
     .type = SFIT_OPTION_FLAG,
     .fallback = "false",
     .help = "a line starts with a label set, as a comma list that may be empty"},
    {0},
};

const sfit_file_format sfit_format_libsvm = {
    .info = {"libsvm", "a label and index:value pairs a line; qid:N groups lines into a sequence",
             options},
    .extensions = "libsvm svm svmlight",
    .extension = "txt",
    .keys = "",
    .tabular = true,
    .make_schema = make_schema,
    .load = load,
    .describe = describe,
    .state_bytes = sizeof(libsvm),
    .next = next,
    .stop = stop,
    .write = write_item,
};
