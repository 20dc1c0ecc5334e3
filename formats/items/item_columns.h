// SPDX-License-Identifier: GPL-3.0-or-later
// The roles of the columns of conll and jsonl, and how an item's cells become its row.
#ifndef SFIT_FORMATS_ITEMS_ITEM_COLUMNS_H
#define SFIT_FORMATS_ITEMS_ITEM_COLUMNS_H

#include "formats/guess/profile.h"
#include "formats/items/tokens.h"

// Gives each column of the training file its role, and keeps the templates. With `named`, the
// profile's names are kept as found.names, and keys may use them. data.label must be set.
sfit_status sfit_item_columns_keep(const sfit_schema_draft *draft, sfit_profile *profile,
                                   bool named, sfit_error *error);
sfit_status sfit_item_columns_load(sfit_schema *schema, sfit_error *error);

// Zero-initialise to start.
typedef struct sfit_item_reader {
  sfit_expander expander;
  const sfit_value *names;  // [schema width], or null
  sfit_span *cells;         // [schema width], for the format to fill in
  size_t words;             // the column
  size_t facts[SFIT_FACTS]; // their columns, or SFIT_NONE
  bool has_facts;
  size_t number_count;
  size_t *numbers;      // [number_count], their columns
  uint32_t *number_ids; // [number_count], their attributes
} sfit_item_reader;

sfit_status sfit_item_reader_start(sfit_item_reader *items, sfit_reader *reader, sfit_error *error);
// Adds the cells to the open sequence. `kept` is the text to keep for the item.
sfit_status sfit_item_reader_add(sfit_item_reader *items, sfit_reader *reader, bool labelled,
                                 sfit_span kept, sfit_error *error);
// Whether a template or a key reads the column.
bool sfit_item_reader_needs(const sfit_item_reader *items, const sfit_schema *schema,
                            size_t column);
void sfit_item_reader_free(sfit_item_reader *items);

#endif
