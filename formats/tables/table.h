// SPDX-License-Identifier: GPL-3.0-or-later
// The operations that csv and arff share, and their reader's state. A row passes through:
//
//   sheet.h, layers.h   the file's cells, then derived columns and a wide file's candidates
//   checks.h            signs that the file is not what the keys say
//   inputs.c, gold.c    the row's attributes, and what is predicted
//   groups.c, tokens.c  for a sequence or a choice: its other rows, and templates
#ifndef SFIT_FORMATS_TABLES_TABLE_H
#define SFIT_FORMATS_TABLES_TABLE_H

#include "formats/reading.h"
#include "formats/tables/checks.h"
#include "formats/tables/layers.h"
#include "formats/templates/expander.h"

// The feature columns, and how each becomes attributes.
typedef struct sfit_inputs {
  struct sfit_feature_column *items;
  size_t count;
  uint32_t *constants; // [candidates]; also owns every item's `ids`
  // A sparse row visits only the inputs of the columns that it lists, and the `steady` ones, which
  // have a value where it does not.
  size_t *of_column; // [sheet width]; SFIT_NONE for a steady one
  size_t *steady;
  size_t steady_count;
  sfit_missing_rule missing;
  sfit_buffer name;
  sfit_buffer word;
  bool met_new_candidate;
} sfit_inputs;

// Rows that wait for the rest of their group.
typedef struct sfit_groups {
  struct sfit_group_entry *entries; // [groups]
  size_t entries_capacity;
  struct sfit_held_group *held;
  size_t held_count;
  size_t held_capacity;
  struct sfit_held_row *members; // [rows.count]
  size_t members_capacity;
  sfit_rows rows;
} sfit_groups;

// The cells of features.tokens in those rows.
typedef struct sfit_table_tokens {
  sfit_buffer text; // each followed by a NUL
  size_t *starts;   // [rows], in `text`
  size_t rows;
  size_t starts_capacity;
  size_t *numbers;  // [tokens], by which templates read them
  sfit_span *cells; // one row's, by those numbers
  sfit_expander expander;
} sfit_table_tokens;

typedef struct sfit_table_state {
  sfit_names wanted;
  sfit_sheet file;
  sfit_layers layers;
  sfit_roles roles; // their sheet is the top layer, or the file
  sfit_table_checks checks;
  sfit_grouper grouper;
  sfit_inputs inputs;
  sfit_groups groups;
  sfit_table_tokens tokens;
  size_t absent_label; // its column in training, if a file with no header lacks it; or SFIT_NONE
  bool wide;
  char label_separator; // or 0
  bool met_new_label;
} sfit_table_state;

sfit_status sfit_table_make_schema(const sfit_schema_draft *draft, sfit_error *error);
sfit_status sfit_table_load(sfit_schema *schema, sfit_error *error);
void sfit_table_describe(const sfit_schema *schema, sfit_buffer *text);
sfit_status sfit_table_start(sfit_reader *reader, sfit_error *error);
sfit_status sfit_table_next(sfit_reader *reader, sfit_error *error);
void sfit_table_stop(sfit_reader *reader);

// The part of a format's descriptor that names those.
#define SFIT_TABLE_FORMAT                                                                          \
  .keys = "rank "                                                                                  \
          "label label_set label_separator chosen candidate available varying candidates group "   \
          "grouping weight cluster fold where missing columns categorical text tokens templates "  \
          "preset derived ignore per_candidate reference",                                         \
  .tabular = true, .make_schema = sfit_table_make_schema, .load = sfit_table_load,                 \
  .describe = sfit_table_describe, .state_bytes = sizeof(sfit_table_state),                        \
  .start = sfit_table_start, .next = sfit_table_next, .stop = sfit_table_stop

// ---- fields.c ----

// The columns that predictions add: `predicted`, then any `probability`, each per label for a label
// set, and the latter per candidate for a wide file. A name lasts until `room` changes.
size_t sfit_table_field_count(const sfit_reader *reader, const sfit_added_cells *added);
sfit_span sfit_table_field_name(const sfit_reader *reader, const sfit_added_cells *added,
                                size_t field, sfit_buffer *room);
// Its text is sfit_sheet_gap if it is not known, and that with no length in a row that was left
// out.
sfit_span sfit_table_field_value(const sfit_reader *reader, const sfit_added_cells *added,
                                 size_t field, sfit_field *room);

// ---- choice.c ----

// Reads the rest of a choice's training file, for its candidates and the columns that vary among
// them, and keeps features.per_candidate with the candidates of each entry spelled out.
sfit_status sfit_choice_survey(const sfit_schema_draft *draft, sfit_roles *roles,
                               sfit_error *error);

// ---- One row ----

// What is left of a row once its attributes are in the reader's open row and its gold values in the
// reader's `item_cells`.
typedef struct sfit_table_row {
  bool available;
  bool incomplete; // a number is missing, and features.missing is drop
  uint32_t candidate;
  double weight;
  sfit_span cluster;
  sfit_span fold;
} sfit_table_row;

// Names the attributes, in column order.
sfit_status sfit_inputs_start(sfit_reader *reader, sfit_error *error);
// `candidate` has null text if there is no such column.
sfit_status sfit_inputs_read(sfit_reader *reader, sfit_span candidate, sfit_table_row *row,
                             sfit_error *error);
void sfit_inputs_free(sfit_inputs *inputs);

sfit_status sfit_gold_read(sfit_reader *reader, bool available, sfit_error *error);

// ---- groups.c ----

// Adds the row to the grouper's present group.
sfit_status sfit_groups_add(sfit_reader *reader, const sfit_table_row *row, sfit_error *error);
// Adds every group of this member's to the data set, in the order of their first rows.
sfit_status sfit_groups_finish(sfit_reader *reader, sfit_error *error);
void sfit_groups_free(sfit_groups *groups);

// ---- tokens.c ----

// Keeps the tokens and the templates in the schema. `width` is the file's.
sfit_status sfit_table_tokens_keep(const sfit_schema_draft *draft, const sfit_roles *roles,
                                   size_t width, sfit_error *error);
sfit_status sfit_table_tokens_load(sfit_schema *schema, sfit_error *error);
sfit_status sfit_table_tokens_start(sfit_reader *reader, sfit_error *error);
// Holds the present row's tokens.
sfit_status sfit_table_tokens_hold(sfit_reader *reader, sfit_error *error);
// Gives a held row to the expander, with its attributes from `others`.
sfit_status sfit_table_tokens_add(sfit_reader *reader, const sfit_rows *others, size_t row,
                                  size_t line, sfit_error *error);
void sfit_table_tokens_free(sfit_table_tokens *tokens);

#endif
