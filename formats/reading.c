// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/reading.h"

const char *const sfit_fact_keys[SFIT_FACTS] = {"weight", "cluster", "fold"};

sfit_status sfit_reader_line(sfit_reader *reader, sfit_error *error) {
  if (reader->failed) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  if (reader->held) {
    reader->held = false;
    return SFIT_OK;
  }
  sfit_line line;
  SFIT_TRY(sfit_lines_next(reader->lines, &line, error));
  reader->line = (sfit_span){line.text != NULL ? line.composed.text : "",
                             line.text != NULL ? line.composed.length : 0};
  reader->saved =
      (sfit_span){line.text != NULL ? line.text : "", line.text != NULL ? line.length : 0};
  reader->line_number = line.number;
  reader->ended = line.text == NULL;
  return SFIT_OK;
}

sfit_place sfit_reader_place(const sfit_reader *reader, const char *at) {
  return (sfit_place){sfit_lines_name(reader->lines), reader->line_number,
                      at != NULL ? sfit_span_column(reader->line, at) : 0};
}

uint32_t sfit_reader_hashed(sfit_reader *reader, sfit_source source, sfit_span name, uint32_t hash,
                            sfit_attribute_kind kind) {
  sfit_vocabulary *growing = reader->reading.growing;
  if (growing == NULL) {
    const sfit_names *names = &reader->data->vocabulary->attributes[source].names;
    return sfit_names_find_hashed(names, name.text, name.length, hash);
  }
  const uint32_t id =
      sfit_attributes_add_hashed(&growing->attributes[source], name.text, name.length, hash, kind);
  reader->failed |= id == SFIT_NO_ID;
  return id;
}

uint32_t sfit_reader_attribute(sfit_reader *reader, sfit_span name, sfit_attribute_kind kind) {
  const uint32_t hash = sfit_reader_hash_name(reader, reader->source, name);
  return sfit_reader_hashed(reader, reader->source, name, hash, kind);
}

void sfit_reader_end_row(sfit_reader *reader, sfit_rows *rows) {
  if (rows != NULL &&
      !(sfit_rows_add(rows, reader->ids, reader->values, reader->entries) && sfit_rows_end(rows))) {
    reader->failed = true;
  }
  reader->entries = 0;
}

bool sfit_reader_is_unknown(const sfit_reader *reader, sfit_span cell) {
  const char *unknown = reader->schema->unknown;
  return (cell.length == 0 && reader->reading.gold_optional) ||
         (unknown != NULL && sfit_span_is(cell, unknown));
}

// A table stops at a rival. The exceptions are a category, which splits a weight in two at worst,
// and a label in a file to predict, which is not used.
static bool refuses_rivals(const sfit_reader *reader, sfit_naming naming) {
  const bool unused =
      reader->reading.gold_optional &&
      (naming == SFIT_NAMING_CLUSTER || reader->schema->task->labels != SFIT_LABELS_CANDIDATES);
  return reader->schema->format->tabular && naming != SFIT_NAMING_CATEGORY && !unused;
}

sfit_status sfit_reader_respell(sfit_reader *reader, sfit_naming naming, const sfit_names *known,
                                sfit_span *name, sfit_error *error) {
  sfit_span rival;
  *name = sfit_spellings_choose(&reader->spellings[naming], known, *name, &rival);
  reader->failed |= reader->spellings[naming].failed;
  if (rival.text != NULL && refuses_rivals(reader, naming)) {
    return sfit_spellings_refuse(*name, rival, sfit_reader_place(reader, NULL), error);
  }
  if (rival.text != NULL && !reader->misspelt[naming]) {
    sfit_warn(reader->reading.warnings, sfit_reader_place(reader, NULL),
              "'%.*s' is read as different from '%.*s'; if they are the same, set data.spellings "
              "to merge",
              SFIT_SHOWN(*name), SFIT_SHOWN(rival));
    reader->misspelt[naming] = true;
  }
  return SFIT_OK;
}

uint32_t sfit_reader_name_label(sfit_reader *reader, sfit_span name) {
  sfit_vocabulary *growing = reader->reading.growing;
  const uint32_t id = growing != NULL ? sfit_names_add(&growing->labels, name.text, name.length)
                                      : sfit_dataset_label_id(reader->data, name.text, name.length);
  reader->failed |= id == SFIT_NO_ID;
  return id;
}

static void note_place(sfit_reader *reader, uint32_t label) {
  if (!SFIT_RESERVE(reader->label_places, reader->label_places_capacity, (size_t)label + 1)) {
    reader->failed = true;
    return;
  }
  while (reader->label_place_count <= label) {
    reader->label_places[reader->label_place_count++] = (sfit_place){0};
  }
  if (reader->label_places[label].line == 0) {
    reader->label_places[label] = sfit_reader_place(reader, NULL);
  }
}

sfit_status sfit_reader_label(sfit_reader *reader, sfit_span cell, int32_t *gold,
                              sfit_error *error) {
  cell = sfit_span_trim_cell(cell);
  if (sfit_reader_is_unknown(reader, cell)) {
    *gold = SFIT_UNKNOWN;
    return SFIT_OK;
  }
  if (cell.length == 0) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                       "the label is missing; fill it in, remove the line, or set data.unknown to "
                       "\"\" if it is not known");
  }
  const sfit_names *labels = &reader->data->vocabulary->labels;
  uint32_t id = sfit_names_find(labels, cell.text, cell.length);
  if (id == SFIT_NO_ID && cell.length >= 3 && memcmp(cell.text, "```", 3) == 0) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                       "this is a Markdown fence, not a label; remove the line");
  }
  if (id == SFIT_NO_ID) {
    SFIT_TRY(sfit_reader_respell(reader, SFIT_NAMING_LABEL, labels, &cell, error));
    SFIT_TRY(sfit_reader_check_listed(reader, cell, error));
    id = sfit_reader_name_label(reader, cell);
  }
  if (id != SFIT_NO_ID) {
    note_place(reader, id);
  }
  *gold = (int32_t)id;
  return SFIT_OK;
}

sfit_status sfit_reader_facts(sfit_reader *reader, double weight, sfit_span cluster, sfit_span fold,
                              bool first, sfit_record *record, sfit_error *error) {
  const sfit_place place = sfit_reader_place(reader, NULL);
  if (cluster.text != NULL) {
    SFIT_TRY(
        sfit_reader_respell(reader, SFIT_NAMING_CLUSTER, &reader->data->clusters, &cluster, error));
  }
  const sfit_span names[SFIT_FACTS] = {{0}, cluster, fold};
  sfit_names *const dictionaries[SFIT_FACTS] = {NULL, &reader->data->clusters,
                                                &reader->data->folds};
  uint32_t ids[SFIT_FACTS] = {SFIT_NO_ID, SFIT_NO_ID, SFIT_NO_ID};
  if (weight < 0) {
    return SFIT_REFUSE(error, place, "the weight is negative; use 0 to leave an example out");
  }
  for (size_t f = SFIT_FACT_CLUSTER; f < SFIT_FACTS; f++) {
    if (names[f].text != NULL && names[f].length == 0) {
      return SFIT_REFUSE(error, place, "the %s is empty; fill it in", sfit_fact_keys[f]);
    }
    if (names[f].text != NULL) {
      ids[f] = sfit_names_add(dictionaries[f], names[f].text, names[f].length);
      reader->failed |= ids[f] == SFIT_NO_ID;
    }
  }
  const bool same[SFIT_FACTS] = {record->weight == weight,
                                 record->cluster == ids[SFIT_FACT_CLUSTER],
                                 record->fold == ids[SFIT_FACT_FOLD]};
  for (size_t f = 0; !first && !reader->failed && f < SFIT_FACTS; f++) {
    if (!same[f]) {
      return SFIT_REFUSE(error, place,
                         "the %s differs from that on line %zu; give all rows of an example the "
                         "same one",
                         sfit_fact_keys[f], record->line);
    }
  }
  record->weight = weight;
  record->cluster = ids[SFIT_FACT_CLUSTER];
  record->fold = ids[SFIT_FACT_FOLD];
  return SFIT_OK;
}

void sfit_reader_keep_for(sfit_reader *reader, sfit_span line, sfit_piece piece) {
  if (!reader->reading.keep_text) {
    return;
  }
  sfit_span_append(&reader->text, line);
  if (reader->text.failed ||
      !SFIT_RESERVE(reader->pieces, reader->pieces_capacity, reader->piece_count + 1)) {
    reader->failed = true;
    return;
  }
  piece.end = reader->text.length;
  reader->pieces[reader->piece_count++] = piece;
}

void sfit_reader_keep(sfit_reader *reader, sfit_span line, sfit_piece_kind kind) {
  const size_t example = kind == SFIT_PIECE_HEADER ? SFIT_NONE : reader->data->count;
  sfit_reader_keep_for(reader, line, (sfit_piece){0, example, reader->record.items, kind});
}

void sfit_reader_set_cells(sfit_reader *reader, size_t item, size_t line, const int32_t *cells) {
  const size_t end = (item + 1) * reader->cell_count;
  if (!SFIT_RESERVE(reader->cells, reader->cells_capacity, end) ||
      !SFIT_RESERVE(reader->item_lines, reader->item_lines_capacity, item + 1)) {
    reader->failed = true;
    return;
  }
  if (reader->cell_count == 1) {
    reader->cells[item] = cells[0];
  } else {
    memcpy(reader->cells + item * reader->cell_count, cells, reader->cell_count * sizeof *cells);
  }
  reader->item_lines[item] = line;
}

void sfit_reader_add_item(sfit_reader *reader, sfit_span line, const int32_t *cells) {
  sfit_record *record = &reader->record;
  sfit_reader_keep(reader, line, SFIT_PIECE_ITEM);
  record->line = record->items == 0 ? reader->line_number : record->line;
  sfit_reader_set_cells(reader, record->items++, reader->line_number, cells);
}

sfit_status sfit_reader_add_example(sfit_reader *reader, sfit_record record, const char *group,
                                    const uint32_t *candidates, sfit_error *error) {
  const sfit_task_type *task = reader->schema->task;
  // An output has no more variables than it has cells.
  if (reader->failed ||
      !SFIT_RESERVE(reader->output, reader->output_capacity, record.items * reader->cell_count)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  const sfit_gold_cells gold = {.items = record.items,
                                .cells = reader->cells,
                                .lines = reader->item_lines,
                                .file = sfit_lines_name(reader->lines),
                                .group = group,
                                .optional = reader->reading.gold_optional,
                                .warnings = reader->reading.warnings,
                                .warned = &reader->task_warned};
  SFIT_TRY(task->read_gold != NULL ? task->read_gold(&gold, reader->output, error) : SFIT_OK);
  return sfit_dataset_add(reader->data, record,
                          task->read_gold != NULL ? reader->output : reader->cells, candidates,
                          error);
}

size_t sfit_reader_idlest(const sfit_reader *reader) {
  size_t idlest = 0;
  for (size_t m = 1; m < sfit_team_size(reader->reading.team); m++) {
    idlest = reader->loads[m] < reader->loads[idlest] ? m : idlest;
  }
  return idlest;
}

void sfit_reader_take_back_rows(sfit_reader *reader, size_t items) {
  sfit_dataset *data = reader->data;
  for (sfit_source s = 0; s < (sfit_source)SFIT_SOURCES; s++) {
    sfit_rows *rows = &data->rows[s];
    if (rows->count > 0) {
      rows->count -= sfit_source_rows(s, items);
      rows->entries = rows->starts[rows->count];
    }
  }
}

static void take_back(sfit_reader *reader, size_t items) {
  sfit_reader_take_back_rows(reader, items);
  size_t count = reader->piece_count;
  while (count > 0 && reader->pieces[count - 1].example == reader->data->count) {
    count--;
  }
  reader->piece_count = count;
  reader->text.length = count > 0 ? reader->pieces[count - 1].end : 0;
}

sfit_status sfit_reader_end_example(sfit_reader *reader, sfit_error *error) {
  sfit_record record = reader->record;
  reader->record = (sfit_record){.weight = 1, .cluster = SFIT_NO_ID, .fold = SFIT_NO_ID};
  if (reader->failed) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  if (record.items == 0) {
    return SFIT_OK;
  }
  const size_t owner = sfit_reader_idlest(reader);
  reader->loads[owner] += sfit_source_rows(reader->source, record.items);
  record.index = reader->total++;
  if (owner != sfit_team_rank(reader->reading.team)) {
    take_back(reader, record.items);
    return SFIT_OK;
  }
  return sfit_reader_add_example(reader, record, "", NULL, error);
}

sfit_status sfit_reader_end_sequence(sfit_reader *reader, sfit_error *error) {
  if (reader->record.items > 0) {
    sfit_reader_keep(reader, sfit_span_of(""), SFIT_PIECE_TEXT);
  }
  return sfit_reader_end_example(reader, error);
}
