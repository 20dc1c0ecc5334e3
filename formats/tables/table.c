// SPDX-License-Identifier: GPL-3.0-or-later
// Reads a sheet's rows into examples.
#include "formats/tables/table.h"

#include "formats/tables/label_lists.h"

#include <stdio.h>

// Marks the columns that hold gold values in a training file with no header.
static size_t mark_gold(const sfit_schema *schema, bool *gold) {
  static const char *const keys[] = {"label", "chosen", "rank", "label_set"};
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

static void keep_left_out(void *reader, sfit_span row) {
  sfit_reader_keep_for(reader, row, (sfit_piece){0, SFIT_NONE, 0, SFIT_PIECE_LEFT_OUT});
}

static sfit_status start_file(sfit_reader *reader, sfit_error *error) {
  sfit_table_state *self = reader->state;
  const sfit_schema *schema = reader->schema;
  sfit_sheet *file = &self->file;
  *file = (sfit_sheet){
      .format = schema->format->sheet,
      .lines = reader->lines,
      .data = schema->kept.data,
      .wanted = &self->wanted,
      .training_width = sfit_value_flag(schema->kept.found, "unpadded", false) ? schema->width : 0,
      .on_left_out = keep_left_out,
      .context = reader};
  reader->counts = &file->counts;
  SFIT_TRY(sfit_layers_want(&self->roles, &self->wanted, error));
  SFIT_TRY(sfit_sheet_start(file, error));
  if (!file->numbered) {
    const sfit_span header = {sfit_buffer_text(&file->header), file->header.length};
    sfit_reader_keep(reader, header, SFIT_PIECE_HEADER);
  }
  if (!file->numbered || file->width == schema->width) {
    return SFIT_OK;
  }
  const bool possible = reader->reading.gold_optional &&
                        schema->width <= file->width + sfit_max(schema->labels.count, 1);
  bool *gold = possible ? sfit_allocate(schema->width, sizeof *gold) : NULL;
  const sfit_status status =
      possible && gold == NULL ? SFIT_OUT_OF_MEMORY(error) : renumber(reader, file, gold, error);
  free(gold);
  size_t label = 0;
  if (sfit_entry_index(schema->kept.data, "label", schema->width, &label)) {
    self->absent_label = label;
  }
  return status;
}

sfit_status sfit_table_start(sfit_reader *reader, sfit_error *error) {
  sfit_table_state *self = reader->state;
  const sfit_sections kept = reader->schema->kept;
  const sfit_reading *reading = &reader->reading;
  self->absent_label = SFIT_NONE;
  self->wide = sfit_is_wide(kept.data);
  self->label_separator = sfit_label_separator(kept.data);
  self->roles = (sfit_roles){.sheet = &self->file,
                             .data = kept.data,
                             .features = kept.features,
                             .from_schema = true,
                             .gold_optional = reading->gold_optional};
  SFIT_TRY(start_file(reader, error));
  SFIT_TRY(sfit_layers_start(&self->layers, &self->roles, reading->changes,
                             reading->summed || !reading->gold_optional, error));
  SFIT_TRY(sfit_roles_bind(&self->roles, error));
  sfit_grouper_start(&self->grouper, &self->roles);
  SFIT_TRY(sfit_checks_start(&self->checks, &self->file, &self->roles, error));
  SFIT_TRY(self->roles.tokens.count > 0 ? sfit_table_tokens_start(reader, error) : SFIT_OK);
  return sfit_inputs_start(reader, error);
}

static sfit_status read_weight(const sfit_table_state *self, sfit_table_row *row,
                               sfit_error *error) {
  const sfit_sheet *sheet = self->roles.sheet;
  const size_t column = self->roles.columns[SFIT_ROLE_WEIGHT];
  if (column != SFIT_NONE && sfit_sheet_is_missing(sheet, column)) {
    row->incomplete = self->inputs.missing == SFIT_MISSING_DROP;
    return row->incomplete ? SFIT_OK
                           : SFIT_REFUSE(error, sfit_sheet_place(sheet, column),
                                         "the weight is missing; fill it in, or set "
                                         "features.missing to drop");
  }
  if (column != SFIT_NONE && !sfit_sheet_number(sheet, column, &row->weight)) {
    return sfit_sheet_refuse_number(sheet, column, "check data.weight", error);
  }
  row->weight *= sheet->weight;
  return SFIT_OK;
}

static sfit_status read_attributes(sfit_reader *reader, sfit_table_row *row, sfit_error *error) {
  sfit_table_state *self = reader->state;
  sfit_span candidate;
  SFIT_TRY(sfit_roles_cell(&self->roles, SFIT_ROLE_CANDIDATE, &candidate, error));
  if (candidate.text != NULL) {
    SFIT_TRY(sfit_reader_respell(reader, SFIT_NAMING_LABEL, &reader->data->vocabulary->labels,
                                 &candidate, error));
    row->candidate = sfit_reader_name_label(reader, candidate);
  }
  return sfit_inputs_read(reader, candidate, row, error);
}

// A choice counts once, and a file with no column for its labels lacks none.
static void count_unknowns(sfit_reader *reader) {
  sfit_table_state *self = reader->state;
  const sfit_roles *roles = &self->roles;
  const bool has_gold = roles->columns[SFIT_ROLE_LABEL] != SFIT_NONE ||
                        (roles->columns[SFIT_ROLE_CHOSEN] != SFIT_NONE && self->grouper.is_new) ||
                        (roles->labels.count > 0 && roles->labels.items[0].index != SFIT_NONE);
  for (size_t j = 0; has_gold && j < reader->cell_count; j++) {
    self->file.counts.of[SFIT_COUNT_MISSING_LABELS] += reader->item_cells[j] == SFIT_UNKNOWN;
  }
}

static sfit_status read_row(sfit_reader *reader, sfit_table_row *row, sfit_error *error) {
  sfit_table_state *self = reader->state;
  sfit_roles *roles = &self->roles;
  *row = (sfit_table_row){.weight = 1, .candidate = SFIT_NO_ID};
  SFIT_TRY(sfit_checks_row(&self->checks, error));
  SFIT_TRY(sfit_grouper_row(&self->grouper, error));
  SFIT_TRY(read_weight(self, row, error));
  SFIT_TRY(sfit_roles_available(roles, &row->available, error));
  SFIT_TRY(row->available ? read_attributes(reader, row, error) : SFIT_OK);
  if (row->incomplete) {
    return SFIT_OK;
  }
  SFIT_TRY(sfit_roles_cell(roles, SFIT_ROLE_CLUSTER, &row->cluster, error));
  SFIT_TRY(sfit_roles_cell(roles, SFIT_ROLE_FOLD, &row->fold, error));
  SFIT_TRY(sfit_gold_read(reader, row->available, error));
  if (row->available) {
    count_unknowns(reader);
  }
  return SFIT_OK;
}

static sfit_status add_single(sfit_reader *reader, const sfit_table_row *row, sfit_error *error) {
  sfit_table_state *self = reader->state;
  if (row->incomplete) {
    sfit_reader_end_row(reader, NULL);
    sfit_sheet_leave_out(&self->file, SFIT_COUNT_INCOMPLETE);
    return SFIT_OK;
  }
  SFIT_TRY(sfit_reader_facts(reader, row->weight, row->cluster, row->fold, true, &reader->record,
                             error));
  sfit_reader_end_row(reader, &reader->data->rows[reader->source]);
  sfit_reader_add_item(reader, self->file.row, reader->item_cells);
  return sfit_reader_end_example(reader, error);
}

static void warn_of_counts(sfit_reader *reader) {
  for (size_t k = SFIT_COUNT_TOTALS; k <= SFIT_COUNT_MISSING_NUMBERS; k++) {
    sfit_buffer text = {0};
    if (reader->counts->of[k] > 0) {
      sfit_count_describe(&sfit_count_infos[k], reader->counts->of[k], &text);
      sfit_warn(reader->reading.warnings, (sfit_place){sfit_lines_name(reader->lines), 0, 0}, "%s",
                sfit_buffer_text(&text));
    }
    reader->failed |= text.failed;
    sfit_buffer_free(&text);
  }
}

static sfit_status finish(sfit_reader *reader, sfit_error *error) {
  sfit_table_state *self = reader->state;
  const sfit_value *data = self->roles.data;
  const bool labelled = sfit_value_get(data, "label") != NULL;
  SFIT_TRY(sfit_checks_end(&self->checks, error));
  if (self->grouper.grouping != SFIT_GROUPING_NONE) {
    SFIT_TRY(labelled ? sfit_grouper_check(&self->grouper, error) : SFIT_OK);
    SFIT_TRY(sfit_groups_finish(reader, error));
  } else if (labelled && reader->reading.growing != NULL &&
             sfit_value_get(data, "label_separator") == NULL) {
    SFIT_TRY(sfit_label_lists_refuse(&reader->data->vocabulary->labels,
                                     sfit_lines_name(reader->lines), error));
  }
  if (reader->reading.warns_of_counts) {
    warn_of_counts(reader);
  }
  // The reader may stay open for writing back, which needs none of these.
  sfit_groups_free(&self->groups);
  sfit_grouper_free(&self->grouper);
  sfit_table_tokens_free(&self->tokens);
  reader->ended = true;
  return reader->total > 0 ? SFIT_OK : sfit_sheet_refuse_empty(&self->file, error);
}

sfit_status sfit_table_next(sfit_reader *reader, sfit_error *error) {
  sfit_table_state *self = reader->state;
  if (reader->failed) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  SFIT_TRY(sfit_sheet_next(self->roles.sheet, error));
  reader->line_number = self->file.line;
  if (self->file.row.text == NULL) {
    return finish(reader, error);
  }
  const size_t label = self->absent_label;
  if (label != SFIT_NONE) {
    const sfit_span *cells = self->file.cells;
    sfit_shifted_labels_add(reader, label, label > 0 ? cells[label - 1] : (sfit_span){0},
                            label < self->file.width ? cells[label] : (sfit_span){0});
  }
  sfit_table_row row;
  const sfit_status status = read_row(reader, &row, error);
  if (status == SFIT_INVALID) {
    sfit_checks_explain(&self->file, error);
  }
  SFIT_TRY(status);
  return self->grouper.grouping != SFIT_GROUPING_NONE ? sfit_groups_add(reader, &row, error)
                                                      : add_single(reader, &row, error);
}

void sfit_table_stop(sfit_reader *reader) {
  sfit_table_state *self = reader->state;
  sfit_table_tokens_free(&self->tokens);
  sfit_groups_free(&self->groups);
  sfit_inputs_free(&self->inputs);
  sfit_grouper_free(&self->grouper);
  sfit_checks_free(&self->checks);
  sfit_roles_free(&self->roles);
  sfit_layers_free(&self->layers);
  sfit_sheet_free(&self->file);
  sfit_names_free(&self->wanted);
}
