// SPDX-License-Identifier: GPL-3.0-or-later
// Reads a sheet's rows into examples.
#include "formats/tables/table.h"

#include <stdio.h>

// Marks the columns that hold gold values in a training file with no header.
static size_t mark_gold(const sfit_schema *schema, bool *gold) {
  static const char *const keys[] = {"label", "chosen", "label_set"};
  size_t marked = 0;
  for (size_t k = 0; k < SFIT_COUNT_OF(keys); k++) {
    const sfit_value *list = sfit_value_get(schema->kept.data, keys[k]);
    for (size_t i = 0; i < sfit_entry_count(list); i++) {
      const char *name = sfit_entry_at(list, i)->text;
      size_t column = 0;
      if (name != NULL && sfit_span_index(sfit_span_of(name), &column) && column < schema->width &&
          !gold[column]) {
        gold[column] = true;
        marked++;
      }
    }
  }
  return marked;
}

// Gives the columns of a file that lacks the gold ones the numbers they had in training.
static sfit_status renumber(const sfit_reader *reader, sfit_sheet *sheet, bool *gold,
                            sfit_error *error) {
  const size_t width = reader->schema->width;
  if (gold == NULL || sheet->width + mark_gold(reader->schema, gold) != width) {
    return SFIT_REFUSE(error, ((sfit_place){sfit_lines_name(sheet->lines), sheet->header_line, 0}),
                       "this row has %zu cells, but the training file has %zu; with no header, "
                       "give the same columns in the same order",
                       sheet->width, width);
  }
  sfit_sheet_clear_headings(sheet);
  for (size_t c = 0; c < width; c++) {
    char name[24];
    snprintf(name, sizeof name, "%zu", c);
    if (!gold[c]) {
      SFIT_TRY(sfit_sheet_add_heading(sheet, sfit_span_of(name), error));
    }
  }
  return SFIT_OK;
}

sfit_status sfit_table_start(sfit_reader *reader, sfit_error *error) {
  sfit_table_state *self = reader->state;
  const sfit_schema *schema = reader->schema;
  sfit_sheet *sheet = &self->sheet;
  *sheet = (sfit_sheet){.format = schema->format->sheet,
                        .lines = reader->lines,
                        .data = schema->kept.data,
                        .wanted = &self->wanted};
  self->roles = (sfit_roles){.sheet = sheet,
                             .data = schema->kept.data,
                             .features = schema->kept.features,
                             .settled = true,
                             .gold_optional = reader->reading.gold_optional};
  SFIT_TRY(sfit_roles_want(&self->roles, &self->wanted, error));
  SFIT_TRY(sfit_sheet_start(sheet, error));
  if (sheet->numbered && sheet->width != schema->width) {
    const bool possible = reader->reading.gold_optional &&
                          schema->width <= sheet->width + sfit_max(schema->labels.count, 1);
    bool *gold = possible ? sfit_allocate(schema->width, sizeof *gold) : NULL;
    const sfit_status status =
        possible && gold == NULL ? SFIT_OUT_OF_MEMORY(error) : renumber(reader, sheet, gold, error);
    free(gold);
    SFIT_TRY(status);
  }
  SFIT_TRY(sfit_roles_bind(&self->roles, error));
  if (!sheet->numbered) {
    const sfit_span header = {sfit_buffer_text(&sheet->header), sheet->header.length};
    sfit_reader_keep(reader, header, SFIT_PIECE_HEADER);
  }
  return sfit_inputs_start(reader, error);
}

// A gold 0 or 1.
static sfit_status read_bit(const sfit_reader *reader, size_t column, int32_t *gold,
                            sfit_error *error) {
  const sfit_sheet *sheet = &((const sfit_table_state *)reader->state)->sheet;
  bool bit = false;
  if (column == SFIT_NONE || sfit_reader_is_unknown(reader, sheet->cells[column])) {
    *gold = SFIT_UNKNOWN;
    return SFIT_OK;
  }
  if (!sfit_sheet_bit(sheet, column, &bit)) {
    return sfit_sheet_refuse_bit(sheet, column, error);
  }
  *gold = bit;
  return SFIT_OK;
}

static sfit_status read_gold(sfit_reader *reader, sfit_table_row *row, sfit_error *error) {
  const sfit_table_state *self = reader->state;
  const sfit_roles *roles = &self->roles;
  for (size_t j = 0; j < roles->labels.count; j++) {
    SFIT_TRY(read_bit(reader, roles->labels.items[j].index, &reader->item_cells[j], error));
  }
  const size_t label = roles->columns[SFIT_ROLE_LABEL];
  const size_t chosen = roles->columns[SFIT_ROLE_CHOSEN];
  if (label != SFIT_NONE) {
    return sfit_reader_label(reader, self->sheet.cells[label], &row->gold, error);
  }
  // A candidate that is not available may have nothing but its group filled in.
  const bool blank =
      !row->available && chosen != SFIT_NONE && self->sheet.cells[chosen].length == 0;
  return read_bit(reader, blank ? SFIT_NONE : chosen, &row->gold, error);
}

static sfit_status read_row(sfit_reader *reader, sfit_table_row *row, sfit_error *error) {
  const sfit_table_state *self = reader->state;
  const sfit_roles *roles = &self->roles;
  const size_t weight = roles->columns[SFIT_ROLE_WEIGHT];
  *row = (sfit_table_row){.weight = 1, .candidate = SFIT_NO_ID};
  if (weight != SFIT_NONE && !sfit_sheet_number(&self->sheet, weight, &row->weight)) {
    return sfit_sheet_refuse_number(&self->sheet, weight, "check data.weight", error);
  }
  row->weight *= self->sheet.weight;
  SFIT_TRY(sfit_roles_cell(roles, SFIT_ROLE_GROUP, &row->group, error));
  SFIT_TRY(sfit_roles_cell(roles, SFIT_ROLE_CLUSTER, &row->cluster, error));
  SFIT_TRY(sfit_roles_cell(roles, SFIT_ROLE_FOLD, &row->fold, error));
  SFIT_TRY(sfit_roles_available(roles, &row->available, error));
  SFIT_TRY(read_gold(reader, row, error));
  if (!row->available) {
    return SFIT_OK;
  }
  sfit_span candidate;
  SFIT_TRY(sfit_roles_cell(roles, SFIT_ROLE_CANDIDATE, &candidate, error));
  if (candidate.text != NULL) {
    candidate = sfit_reader_respell(reader, SFIT_NAMING_LABEL, &reader->data->vocabulary->labels,
                                    candidate);
    row->candidate = sfit_reader_name_label(reader, candidate);
  }
  return sfit_inputs_read(reader, candidate, error);
}

// A spreadsheet's row of sums is a valid example if its word falls in a column of text.
static void watch_for_total(sfit_reader *reader) {
  sfit_table_state *self = reader->state;
  if (!reader->ended) {
    const sfit_span first = self->sheet.cells[0];
    const bool total =
        sfit_span_is_keyword(first, "total") || sfit_span_is_keyword(first, "totals") ||
        sfit_span_is_keyword(first, "grand total") || sfit_span_is_keyword(first, "sum");
    self->totals += total;
    self->total_line = total ? self->sheet.line : 0;
  } else if (self->totals == 1 && self->total_line != 0) {
    sfit_warn(reader->reading.warnings,
              (sfit_place){sfit_lines_name(reader->lines), self->total_line, 0},
              "this row is read as data, but looks like a total; if it is one, remove it");
  }
}

sfit_status sfit_table_next(sfit_reader *reader, sfit_error *error) {
  sfit_table_state *self = reader->state;
  if (reader->failed) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  SFIT_TRY(sfit_sheet_next(&self->sheet, error));
  reader->line_number = self->sheet.line;
  reader->ended = self->sheet.row.text == NULL;
  watch_for_total(reader);
  if (reader->ended) {
    return sfit_groups_finish(reader, error);
  }
  sfit_table_row row;
  SFIT_TRY(read_row(reader, &row, error));
  if (row.group.text != NULL) {
    return sfit_groups_add(reader, &row, error);
  }
  SFIT_TRY(
      sfit_reader_facts(reader, row.weight, row.cluster, row.fold, true, &reader->record, error));
  sfit_reader_end_row(reader, &reader->data->rows[reader->source]);
  sfit_reader_add_item(reader, self->sheet.row,
                       self->roles.labels.count > 0 ? reader->item_cells : &row.gold);
  return sfit_reader_end_example(reader, error);
}

void sfit_table_stop(sfit_reader *reader) {
  sfit_table_state *self = reader->state;
  sfit_groups_free(&self->groups);
  sfit_inputs_free(&self->inputs);
  sfit_roles_free(&self->roles);
  sfit_sheet_free(&self->sheet);
  sfit_names_free(&self->wanted);
}

size_t sfit_table_field_count(const sfit_added_cells *added) {
  return added->count * (added->probabilities != NULL ? 2 : 1);
}

sfit_span sfit_table_field_name(const sfit_added_cells *added, size_t field, sfit_buffer *room) {
  sfit_buffer_clear(room);
  sfit_buffer_add_text(room, field < added->count ? "predicted" : "probability");
  if (added->data->vocabulary->task->labels == SFIT_LABELS_VARIABLES) {
    sfit_buffer_print(room, "_%s", sfit_dataset_label(added->data, field % added->count));
  }
  return sfit_span_of(sfit_buffer_text(room));
}
