// SPDX-License-Identifier: GPL-3.0-or-later
// Gathers the rows of each sequence or choice, which may be scattered over the file. A member of a
// team holds only its own groups' rows.
#include "formats/tables/table.h"

typedef struct sfit_row_group {
  sfit_record record;
  size_t first; // its rows are chained through `next`
  size_t last;
} group;

typedef struct sfit_group_row {
  size_t next;
  size_t line;
  int32_t gold;
  uint32_t candidate;
} group_row;

static sfit_status open_group(sfit_reader *reader, sfit_groups *self, size_t g, sfit_error *error) {
  const size_t owner = sfit_reader_idlest(reader);
  if (!SFIT_RESERVE(self->places, self->places_capacity, g + 1) ||
      !SFIT_RESERVE(self->own, self->own_capacity, self->own_count + 1)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  reader->total++;
  self->places[g] = SFIT_NONE - owner;
  const sfit_reading *reading = &reader->reading;
  if (owner == sfit_team_rank(reading->team) &&
      (reading->needs == NULL || reading->needs(reading->context, g))) {
    self->places[g] = self->own_count++;
    self->own[self->places[g]] = (group){.record = {.index = g, .line = reader->line_number}};
  }
  return SFIT_OK;
}

static sfit_status hold_row(sfit_reader *reader, const sfit_table_row *row, size_t example,
                            sfit_error *error) {
  sfit_table_state *table = reader->state;
  sfit_groups *self = &table->groups;
  group *own = &self->own[example];
  const size_t r = self->rows.count;
  const size_t item = row->available ? own->record.items : SFIT_NONE;
  if (!row->available && row->gold > 0) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                       "this candidate is chosen, but not available; correct one of the two");
  }
  sfit_reader_keep_for(reader, table->sheet.row, (sfit_piece){0, example, item, SFIT_PIECE_ITEM});
  if (!row->available) {
    return SFIT_OK;
  }
  if (!SFIT_RESERVE(self->members, self->members_capacity, r + 1)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  self->members[r] = (group_row){SFIT_NONE, reader->line_number, row->gold, row->candidate};
  *(item == 0 ? &own->first : &self->members[own->last].next) = r;
  own->last = r;
  own->record.items++;
  sfit_reader_end_row(reader, &self->rows);
  return SFIT_OK;
}

sfit_status sfit_groups_add(sfit_reader *reader, const sfit_table_row *row, sfit_error *error) {
  sfit_groups *self = &((sfit_table_state *)reader->state)->groups;
  const size_t known = self->names.count;
  const sfit_span name = sfit_reader_respell(reader, SFIT_NAMING_GROUP, &self->names, row->group);
  const size_t g = sfit_names_add(&self->names, name.text, name.length);
  if (g == SFIT_NO_ID) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  if (g == known) {
    SFIT_TRY(open_group(reader, self, g, error));
  }
  const size_t place = self->places[g];
  const bool mine = place < self->own_count;
  reader->loads[mine ? sfit_team_rank(reader->reading.team) : SFIT_NONE - place]++;
  // Every member numbers the clusters and folds of every group.
  sfit_record unheld = {0};
  SFIT_TRY(sfit_reader_facts(reader, row->weight, row->cluster, row->fold, g == known || !mine,
                             mine ? &self->own[place].record : &unheld, error));
  if (!mine) {
    sfit_reader_end_row(reader, NULL);
    return SFIT_OK;
  }
  return hold_row(reader, row, place, error);
}

// Whether the rows are already in the order of their groups.
static bool is_in_order(const sfit_groups *self) {
  size_t first = 0;
  for (const group *own = self->own; own < self->own + self->own_count; own++) {
    if (own->first != first || own->last + 1 != first + own->record.items) {
      return false;
    }
    first += own->record.items;
  }
  return true;
}

static bool copy_row(const sfit_rows *from, size_t r, sfit_rows *to) {
  const size_t start = from->starts[r];
  const size_t count = from->starts[r + 1] - start;
  const double *values = from->values != NULL ? from->values + start : NULL;
  return (count == 0 || sfit_rows_add(to, from->ids + start, values, count)) && sfit_rows_end(to);
}

// If the rows were `moved`, the data set has them beyond its count.
static sfit_status add_group(sfit_reader *reader, const group *own, bool moved, sfit_error *error) {
  const sfit_table_state *table = reader->state;
  const sfit_groups *self = &table->groups;
  sfit_rows *rows = &reader->data->rows[reader->source];
  const char *name = sfit_names_text(&self->names, own->record.index);
  if (own->record.items == 0) {
    return SFIT_REFUSE(error, ((sfit_place){sfit_lines_name(reader->lines), own->record.line, 0}),
                       "group '%.80s' has no available candidate; remove its rows", name);
  }
  // No row is open, so its ids are free to hold the candidates.
  if (!SFIT_RESERVE(reader->ids, reader->ids_capacity, own->record.items)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t i = 0, r = own->first; i < own->record.items; i++, r = self->members[r].next) {
    rows->count += moved;
    if (!moved && !copy_row(&self->rows, r, rows)) {
      return SFIT_OUT_OF_MEMORY(error);
    }
    sfit_reader_set_cells(reader, i, self->members[r].line, &self->members[r].gold);
    reader->ids[i] = self->members[r].candidate;
  }
  const bool named = table->roles.columns[SFIT_ROLE_CANDIDATE] != SFIT_NONE;
  return sfit_reader_add_example(reader, own->record, name, named ? reader->ids : NULL, error);
}

sfit_status sfit_groups_finish(sfit_reader *reader, sfit_error *error) {
  sfit_groups *self = &((sfit_table_state *)reader->state)->groups;
  const bool moved = self->own_count > 0 && is_in_order(self);
  if (moved) {
    sfit_rows *rows = &reader->data->rows[reader->source];
    sfit_rows_free(rows);
    *rows = self->rows;
    rows->count = 0;
    self->rows = (sfit_rows){0};
  }
  for (size_t g = 0; g < self->own_count; g++) {
    SFIT_TRY(add_group(reader, &self->own[g], moved, error));
  }
  sfit_groups_free(self);
  return SFIT_OK;
}

void sfit_groups_free(sfit_groups *groups) {
  sfit_names_free(&groups->names);
  free(groups->places);
  free(groups->own);
  free(groups->members);
  sfit_rows_free(&groups->rows);
  *groups = (sfit_groups){0};
}
