// SPDX-License-Identifier: GPL-3.0-or-later
// The operations that csv and arff share, and their reader's state.
#ifndef SFIT_FORMATS_TABLES_TABLE_H
#define SFIT_FORMATS_TABLES_TABLE_H

#include "formats/reading.h"
#include "formats/tables/roles.h"

// How one feature column becomes attributes.
typedef struct sfit_feature_column {
  sfit_column column;
  // For a number, the attribute: one, or if it is crossed one per candidate, SFIT_NO_ID where there
  // is no weight. For a category, only whether it is SFIT_NO_ID counts.
  uint32_t *ids;
  bool has_truths; // it has held true or false, and so can hold only 0 and 1 besides
  bool has_numbers;
} sfit_feature_column;

typedef struct sfit_inputs {
  sfit_feature_column *items;
  size_t count;
  uint32_t *constants; // [candidates]; also owns every `ids`
  // A sparse row visits only the inputs of the columns that it lists, and the `steady` ones, which
  // have a value where it does not.
  size_t *of_column; // [sheet width]; SFIT_NONE for a steady one
  size_t *steady;
  size_t steady_count;
  sfit_buffer name;
  bool met_new_candidate;
} sfit_inputs;

// Rows that wait for the rest of their group.
typedef struct sfit_groups {
  sfit_names names;
  size_t *places; // [names.count]: an index into `own`, or SFIT_NONE less the owner's rank
  size_t places_capacity;
  struct sfit_row_group *own;
  size_t own_count;
  size_t own_capacity;
  struct sfit_group_row *members;
  size_t members_capacity;
  sfit_rows rows;
} sfit_groups;

typedef struct sfit_table_state {
  sfit_names wanted;
  sfit_sheet sheet;
  sfit_roles roles;
  sfit_inputs inputs;
  sfit_groups groups;
  size_t totals;     // rows that start with a word such as "Total"
  size_t total_line; // of the last row, if it is one
} sfit_table_state;

sfit_status sfit_table_settle(const sfit_settling *settling, sfit_error *error);
sfit_status sfit_table_load(sfit_schema *schema, sfit_error *error);
void sfit_table_describe(const sfit_schema *schema, sfit_buffer *text);
sfit_status sfit_table_start(sfit_reader *reader, sfit_error *error);
sfit_status sfit_table_next(sfit_reader *reader, sfit_error *error);
void sfit_table_stop(sfit_reader *reader);

// The part of a format's descriptor that names those.
#define SFIT_TABLE_FORMAT                                                                          \
  .keys = "label label_set chosen candidate available group weight cluster fold columns "          \
          "categorical ignore per_candidate reference",                                            \
  .tabular = true, .settle = sfit_table_settle, .load = sfit_table_load,                           \
  .describe = sfit_table_describe, .state_bytes = sizeof(sfit_table_state),                        \
  .start = sfit_table_start, .next = sfit_table_next, .stop = sfit_table_stop

// The columns that predictions add: `predicted`, then any `probability`, or for a label set each of
// those per label, as in `predicted_LABEL`. A name lasts until `room` changes.
size_t sfit_table_field_count(const sfit_added_cells *added);
sfit_span sfit_table_field_name(const sfit_added_cells *added, size_t field, sfit_buffer *room);

// Reads the rest of a choice's training file, for its candidates and the columns that vary among
// them, and keeps features.per_candidate with the candidates of each entry spelled out.
sfit_status sfit_choice_settle(const sfit_settling *settling, const sfit_roles *roles,
                               sfit_error *error);

// Names the attributes, in column order.
sfit_status sfit_inputs_start(sfit_reader *reader, sfit_error *error);
// Puts the present row's attributes in the reader's open row. `candidate` has null text if there is
// no such column.
sfit_status sfit_inputs_read(sfit_reader *reader, sfit_span candidate, sfit_error *error);
void sfit_inputs_free(sfit_inputs *inputs);

// One row, less its attributes, which are in the reader's open row.
typedef struct sfit_table_row {
  bool available;
  int32_t gold; // a label, or whether the candidate is chosen
  uint32_t candidate;
  double weight;
  sfit_span group;
  sfit_span cluster;
  sfit_span fold;
} sfit_table_row;

sfit_status sfit_groups_add(sfit_reader *reader, const sfit_table_row *row, sfit_error *error);
// Adds every group of this member's to the data set, in the order of their first rows.
sfit_status sfit_groups_finish(sfit_reader *reader, sfit_error *error);
void sfit_groups_free(sfit_groups *groups);

#endif
