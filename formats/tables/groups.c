// SPDX-License-Identifier: GPL-3.0-or-later
// Gathers the rows of each sequence or choice, which may be scattered over the file. A member of a
// team holds only its own groups' rows, unless templates must name the attributes of all.
#include "formats/tables/table.h"

#include <stdio.h>

// What every member knows of every group.
typedef struct sfit_group_entry {
  size_t held; // an index into `held`, or SFIT_NONE
  uint32_t owner;
  uint32_t cluster;
  uint32_t fold;
  bool dropped; // it has a missing number, and features.missing is drop
} group_entry;

typedef struct sfit_held_group {
  sfit_record record;
  size_t first; // its rows are chained through `next`
  size_t last;
} held_group;

typedef struct sfit_held_row {
  size_t next;
  size_t line;
  int32_t gold;
  uint32_t candidate;
} held_row;

static bool has_tokens(const sfit_reader *reader) {
  return ((const sfit_table_state *)reader->state)->roles.tokens.count > 0;
}

static sfit_status open_group(sfit_reader *reader, size_t g, sfit_error *error) {
  sfit_table_state *table = reader->state;
  sfit_groups *self = &table->groups;
  const sfit_reading *reading = &reader->reading;
  if (!SFIT_RESERVE(self->entries, self->entries_capacity, g + 1) ||
      !SFIT_RESERVE(self->held, self->held_capacity, self->held_count + 1)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  group_entry *entry = &self->entries[g];
  *entry = (group_entry){.held = SFIT_NONE, .owner = (uint32_t)sfit_reader_idlest(reader)};
  // Where groups can be dropped, an example's number is known only at the end.
  const bool needed = reading->needs == NULL || table->inputs.missing == SFIT_MISSING_DROP ||
                      reading->needs(reading->context, g);
  if (has_tokens(reader) || (needed && entry->owner == sfit_team_rank(reading->team))) {
    entry->held = self->held_count++;
    self->held[entry->held] = (held_group){.record = {.line = reader->line_number}};
  }
  return SFIT_OK;
}

static void keep_line(sfit_reader *reader, size_t g, size_t item) {
  const sfit_table_state *table = reader->state;
  const bool mine = table->groups.entries[g].owner == sfit_team_rank(reader->reading.team);
  if (mine && (!table->wide || table->grouper.is_new)) {
    const sfit_piece piece = {0, g, table->wide ? 0 : item, SFIT_PIECE_ITEM};
    sfit_reader_keep_for(reader, table->file.row, piece);
  }
}

static sfit_status hold_row(sfit_reader *reader, const sfit_table_row *row, held_group *group,
                            sfit_error *error) {
  sfit_table_state *table = reader->state;
  sfit_groups *self = &table->groups;
  const size_t r = self->rows.count;
  if (!SFIT_RESERVE(self->members, self->members_capacity, r + 1)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  self->members[r] =
      (held_row){SFIT_NONE, reader->line_number, reader->item_cells[0], row->candidate};
  *(group->record.items++ == 0 ? &group->first : &self->members[group->last].next) = r;
  group->last = r;
  sfit_reader_end_row(reader, &self->rows);
  return has_tokens(reader) ? sfit_table_tokens_hold(reader, error) : SFIT_OK;
}

sfit_status sfit_groups_add(sfit_reader *reader, const sfit_table_row *row, sfit_error *error) {
  sfit_table_state *table = reader->state;
  sfit_groups *self = &table->groups;
  const size_t g = table->grouper.present;
  if (table->grouper.is_new) {
    SFIT_TRY(open_group(reader, g, error));
  }
  group_entry *entry = &self->entries[g];
  held_group *group = entry->held != SFIT_NONE ? &self->held[entry->held] : NULL;
  reader->loads[entry->owner]++;
  entry->dropped |= row->incomplete;
  if (!entry->dropped) { // every member numbers the clusters and folds of every group
    sfit_record unheld = {0};
    sfit_record *record = group != NULL ? &group->record : &unheld;
    SFIT_TRY(sfit_reader_facts(reader, row->weight, row->cluster, row->fold,
                               table->grouper.is_new || group == NULL, record, error));
    entry->cluster = record->cluster;
    entry->fold = record->fold;
  }
  if (!entry->dropped && !row->available && reader->item_cells[0] > 0) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                       "this candidate is %s, but not available; correct one of the two",
                       table->roles.columns[SFIT_ROLE_RANK] != SFIT_NONE ? "ranked" : "chosen");
  }
  if (group != NULL) {
    keep_line(reader, g, row->available ? group->record.items : SFIT_NONE);
  }
  if (group == NULL || entry->dropped || !row->available) {
    sfit_reader_end_row(reader, NULL);
    return SFIT_OK;
  }
  return hold_row(reader, row, group, error);
}

// ---- At the end of the file ----

static bool rename_id(const sfit_names *from, sfit_names *to, uint32_t *id) {
  if (*id == SFIT_NO_ID) {
    return true;
  }
  *id = sfit_names_add(to, sfit_names_text(from, *id), sfit_names_length(from, *id));
  return *id != SFIT_NO_ID;
}

// A cluster or a fold that only dropped groups had must not be counted.
static sfit_status renumber_facts(sfit_reader *reader, sfit_error *error) {
  sfit_table_state *table = reader->state;
  sfit_dataset *data = reader->data;
  sfit_names clusters = data->clusters;
  sfit_names folds = data->folds;
  bool whole = true;
  data->clusters = data->folds = (sfit_names){0};
  for (size_t g = 0; whole && g < table->grouper.count; g++) {
    group_entry *entry = &table->groups.entries[g];
    whole = entry->dropped || (rename_id(&clusters, &data->clusters, &entry->cluster) &&
                               rename_id(&folds, &data->folds, &entry->fold));
  }
  sfit_names_free(&clusters);
  sfit_names_free(&folds);
  return whole ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

// Whether the held rows are already in the order of their groups.
static bool is_in_order(const sfit_groups *self) {
  size_t first = 0;
  for (const held_group *group = self->held; group < self->held + self->held_count; group++) {
    if (group->first != first || group->last + 1 != first + group->record.items) {
      return false;
    }
    first += group->record.items;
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
static sfit_status add_rows(sfit_reader *reader, const held_group *group, bool moved,
                            sfit_error *error) {
  const sfit_groups *self = &((const sfit_table_state *)reader->state)->groups;
  sfit_rows *rows = &reader->data->rows[reader->source];
  for (size_t i = 0, r = group->first; i < group->record.items; i++, r = self->members[r].next) {
    if (moved) {
      rows->count++;
    } else if (has_tokens(reader)) {
      SFIT_TRY(sfit_table_tokens_add(reader, &self->rows, r, self->members[r].line, error));
    } else {
      reader->failed |= !copy_row(&self->rows, r, rows);
    }
  }
  if (has_tokens(reader)) {
    sfit_expander_finish(&((sfit_table_state *)reader->state)->tokens.expander, reader);
  }
  return reader->failed ? SFIT_OUT_OF_MEMORY(error) : SFIT_OK;
}

static sfit_status add_example(sfit_reader *reader, size_t g, const held_group *group,
                               sfit_error *error) {
  const sfit_table_state *table = reader->state;
  const held_row *members = table->groups.members;
  char unnamed[40];
  const char *name = unnamed;
  if (table->grouper.grouping == SFIT_GROUPING_VALUE) {
    name = sfit_names_text(&table->grouper.names, g);
  } else {
    snprintf(unnamed, sizeof unnamed, "from line %zu", group->record.line);
  }
  if (group->record.items == 0) {
    return SFIT_REFUSE(error, ((sfit_place){sfit_lines_name(reader->lines), group->record.line, 0}),
                       "group '%.80s' has no available candidate; remove its rows", name);
  }
  // No row is open, so its ids are free to hold the candidates.
  if (!SFIT_RESERVE(reader->ids, reader->ids_capacity, group->record.items)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t i = 0, r = group->first; i < group->record.items; i++, r = members[r].next) {
    sfit_reader_set_cells(reader, i, members[r].line, &members[r].gold);
    reader->ids[i] = members[r].candidate;
  }
  const bool named = table->roles.columns[SFIT_ROLE_CANDIDATE] != SFIT_NONE;
  return sfit_reader_add_example(reader, group->record, name, named ? reader->ids : NULL, error);
}

// Leaves the example's place in the data set in the entry's `held`.
static sfit_status add_group(sfit_reader *reader, size_t g, bool moved, sfit_error *error) {
  sfit_groups *self = &((sfit_table_state *)reader->state)->groups;
  group_entry *entry = &self->entries[g];
  const size_t index = reader->total++;
  if (entry->held == SFIT_NONE) {
    return SFIT_OK;
  }
  held_group *group = &self->held[entry->held];
  group->record.index = index;
  group->record.cluster = entry->cluster;
  group->record.fold = entry->fold;
  entry->held = reader->data->count;
  SFIT_TRY(add_rows(reader, group, moved, error));
  if (entry->owner != sfit_team_rank(reader->reading.team)) {
    sfit_reader_take_back_rows(reader, group->record.items);
    return SFIT_OK;
  }
  return add_example(reader, g, group, error);
}

// Until now the kept lines had their group's number.
static void number_pieces(sfit_reader *reader) {
  const group_entry *entries = ((const sfit_table_state *)reader->state)->groups.entries;
  for (sfit_piece *piece = reader->pieces; piece < reader->pieces + reader->piece_count; piece++) {
    if (piece->kind == SFIT_PIECE_ITEM) {
      const group_entry *entry = &entries[piece->example];
      piece->kind = entry->dropped ? SFIT_PIECE_LEFT_OUT : SFIT_PIECE_ITEM;
      piece->example = entry->dropped ? SFIT_NONE : entry->held;
    }
  }
}

sfit_status sfit_groups_finish(sfit_reader *reader, sfit_error *error) {
  sfit_table_state *table = reader->state;
  sfit_groups *self = &table->groups;
  size_t dropped = 0;
  for (size_t g = 0; g < table->grouper.count; g++) {
    dropped += self->entries[g].dropped;
  }
  table->file.counts.of[SFIT_COUNT_INCOMPLETE] += dropped;
  SFIT_TRY(dropped > 0 ? renumber_facts(reader, error) : SFIT_OK);
  const bool moved =
      self->held_count > 0 && dropped == 0 && !has_tokens(reader) && is_in_order(self);
  if (moved) {
    sfit_rows *rows = &reader->data->rows[reader->source];
    sfit_rows_free(rows);
    *rows = self->rows;
    rows->count = 0;
    self->rows = (sfit_rows){0};
  }
  for (size_t g = 0; g < table->grouper.count; g++) {
    SFIT_TRY(self->entries[g].dropped ? SFIT_OK : add_group(reader, g, moved, error));
  }
  if (reader->piece_count > 0) {
    number_pieces(reader);
  }
  return SFIT_OK;
}

void sfit_groups_free(sfit_groups *groups) {
  free(groups->entries);
  free(groups->held);
  free(groups->members);
  sfit_rows_free(&groups->rows);
  *groups = (sfit_groups){0};
}
