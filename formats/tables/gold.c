// SPDX-License-Identifier: GPL-3.0-or-later
// Turns the cells of a row that hold what is predicted into the reader's `item_cells`.
#include "formats/tables/label_lists.h"
#include "formats/tables/table.h"

// Whether a text that would mark a missing label is a label after all.
static bool is_label(const sfit_reader *reader, sfit_span cell) {
  const sfit_table_state *table = reader->state;
  const bool tag = table->grouper.grouping != SFIT_GROUPING_NONE &&
                   (sfit_span_is(cell, "?") || sfit_span_is(cell, "."));
  return sfit_value_get(table->roles.data, "label") != NULL &&
         (tag ||
          sfit_names_find(&reader->data->vocabulary->labels, cell.text, cell.length) != SFIT_NO_ID);
}

// Sets `*unknown` if the cell says "not known", and refuses one that only seems to. An empty one
// is left to the caller, unless a key lists it.
static sfit_status find_unknown(const sfit_reader *reader, size_t column, bool *unknown,
                                sfit_error *error) {
  const sfit_sheet *sheet = ((const sfit_table_state *)reader->state)->roles.sheet;
  *unknown = column == SFIT_NONE;
  if (*unknown) {
    return SFIT_OK;
  }
  const sfit_span cell = sheet->cells[column];
  const bool missing = sfit_sheet_is_missing(sheet, column);
  *unknown = (missing && (cell.text == sfit_sheet_gap || sheet->missing_texts != NULL)) ||
             ((missing || reader->schema->unknown != NULL) &&
              sfit_reader_is_unknown(reader, sfit_sheet_cell(sheet, column)));
  if (*unknown || !missing || cell.length == 0 || is_label(reader, cell)) {
    return SFIT_OK;
  }
  *unknown = reader->reading.gold_optional;
  return *unknown
             ? SFIT_OK
             : SFIT_REFUSE(error, sfit_sheet_place(sheet, column),
                           "'%.*s' in column '%s' marks a missing label; set data.unknown to "
                           "\"%.*s\" or, if it is a class, list the real marks in data.missing",
                           SFIT_SHOWN(cell), sheet->headings[column].name, SFIT_SHOWN(cell));
}

static sfit_status read_bit(const sfit_reader *reader, size_t column, int32_t *gold,
                            sfit_error *error) {
  const sfit_sheet *sheet = ((const sfit_table_state *)reader->state)->roles.sheet;
  bool unknown = false;
  bool bit = false;
  SFIT_TRY(find_unknown(reader, column, &unknown, error));
  if (!unknown && sheet->cells[column].length == 0) {
    return SFIT_REFUSE(
        error, sfit_sheet_place(sheet, column),
        "column '%s' is empty here; fill it in, or set data.unknown to \"\" if it is "
        "not known",
        sheet->headings[column].name);
  }
  if (!unknown && !sfit_sheet_bit(sheet, column, &bit)) {
    return sfit_sheet_refuse_bit(sheet, column, error);
  }
  *gold = unknown ? SFIT_UNKNOWN : bit;
  return SFIT_OK;
}

// In a file to predict with no header, a text with one separator in it has the cells of a label and
// a text.
static bool is_cut_text(const sfit_reader *reader, sfit_span label) {
  const sfit_table_state *table = reader->state;
  const sfit_names *labels = &reader->data->vocabulary->labels;
  return reader->reading.gold_optional && reader->reading.growing == NULL && table->file.numbered &&
         table->file.line == table->file.header_line && table->file.width == 2 &&
         table->roles.inputs.count == 1 && table->roles.inputs.items[0].text &&
         sfit_names_find(labels, label.text, label.length) == SFIT_NO_ID;
}

static sfit_status read_label(sfit_reader *reader, size_t column, int32_t *gold,
                              sfit_error *error) {
  const sfit_sheet *sheet = ((const sfit_table_state *)reader->state)->roles.sheet;
  bool unknown = false;
  SFIT_TRY(find_unknown(reader, column, &unknown, error));
  *gold = SFIT_UNKNOWN;
  if (!unknown && is_cut_text(reader, sheet->cells[column])) {
    return SFIT_REFUSE(error, sfit_sheet_place(sheet, column),
                       "'%.*s' stands where the label does, but is none of the model's; put a text "
                       "that holds the separator in quotes, or leave the label empty",
                       SFIT_SHOWN(sheet->cells[column]));
  }
  return unknown ? SFIT_OK : sfit_reader_label(reader, sfit_sheet_cell(sheet, column), gold, error);
}

// A missing cell is an unranked candidate, as is the 0 that predictions give an unavailable one.
static sfit_status read_rank(const sfit_reader *reader, size_t column, bool available,
                             int32_t *gold, sfit_error *error) {
  const sfit_sheet *sheet = ((const sfit_table_state *)reader->state)->roles.sheet;
  const sfit_span cell = sfit_sheet_cell(sheet, column);
  *gold = SFIT_UNKNOWN;
  if (cell.length == 0 || sfit_sheet_is_missing(sheet, column) ||
      sfit_reader_is_unknown(reader, cell)) {
    return SFIT_OK;
  }
  double rank = 0;
  if (!sfit_sheet_number(sheet, column, &rank) || !(rank >= available && rank < INT32_MAX) ||
      rank != (int32_t)rank) {
    return SFIT_REFUSE(error, sfit_sheet_place(sheet, column),
                       "'%.*s' in column '%s' is no rank; write 1 for the best, then 2, 3 and so "
                       "on without ties, or set data.unknown to it if it means unranked",
                       SFIT_SHOWN(cell), sheet->headings[column].name);
  }
  *gold = (int32_t)rank;
  return SFIT_OK;
}

// An empty list is a set of no labels.
static sfit_status read_list(sfit_reader *reader, size_t column, sfit_error *error) {
  sfit_table_state *table = reader->state;
  const sfit_names *labels = &reader->schema->labels;
  bool unknown = false;
  SFIT_TRY(find_unknown(reader, column, &unknown, error));
  for (size_t j = 0; j < labels->count; j++) {
    reader->item_cells[j] = unknown ? SFIT_UNKNOWN : 0;
  }
  reader->record.new_labels = 0;
  sfit_span rest = unknown ? (sfit_span){0} : sfit_sheet_cell(table->roles.sheet, column);
  for (sfit_span name; (name = sfit_label_list_next(&rest, table->label_separator)).length > 0;) {
    SFIT_TRY(sfit_reader_respell(reader, SFIT_NAMING_LABEL, labels, &name, error));
    SFIT_TRY(sfit_reader_check_listed(reader, name, error));
    const uint32_t j = sfit_names_find(labels, name.text, name.length);
    reader->record.new_labels += j == SFIT_NO_ID;
    if (j != SFIT_NO_ID) {
      reader->item_cells[j] = 1;
    } else if (!table->met_new_label) {
      sfit_warn(reader->reading.warnings, sfit_reader_place(reader, NULL),
                "the label '%.*s' is not in the training file; such labels count as missed",
                SFIT_SHOWN(name));
      table->met_new_label = true;
    }
  }
  return SFIT_OK;
}

sfit_status sfit_gold_read(sfit_reader *reader, bool available, sfit_error *error) {
  const sfit_table_state *table = reader->state;
  const sfit_roles *roles = &table->roles;
  const size_t label = roles->columns[SFIT_ROLE_LABEL];
  const size_t chosen = roles->columns[SFIT_ROLE_CHOSEN];
  int32_t *cells = reader->item_cells;
  if (table->label_separator != '\0') {
    return read_list(reader, roles->labels.items[0].index, error);
  }
  for (size_t j = 0; j < roles->labels.count; j++) {
    SFIT_TRY(read_bit(reader, roles->labels.items[j].index, &cells[j], error));
  }
  if (roles->labels.count > 0) {
    return SFIT_OK;
  }
  if (label != SFIT_NONE) {
    return read_label(reader, label, cells, error);
  }
  if (roles->columns[SFIT_ROLE_RANK] != SFIT_NONE) {
    return read_rank(reader, roles->columns[SFIT_ROLE_RANK], available, cells, error);
  }
  // A candidate that is not available may have nothing but its group filled in.
  const bool blank =
      !available && chosen != SFIT_NONE && sfit_sheet_is_missing(roles->sheet, chosen);
  return read_bit(reader, blank ? SFIT_NONE : chosen, cells, error);
}
