// SPDX-License-Identifier: GPL-3.0-or-later
// Makes the rows of a closed sequence's items, steps and arcs from its tracks. Failed allocations
// set the reader's `failed`.
#ifndef SFIT_FORMATS_TEMPLATES_ROW_MAKER_H
#define SFIT_FORMATS_TEMPLATES_ROW_MAKER_H

#include "formats/templates/memo.h"

enum {
  SFIT_MAX_TREE_ITEMS = 2000, // a tree has a row for each pair of items
  SFIT_MAX_BETWEEN = 32,      // the distinct values that %between gives, from the dependent on
  // What is remembered is dropped at this size, so a stream of any length takes bounded memory.
  SFIT_MOST_REMEMBERED_BYTES = 1 << 26,
};

typedef struct sfit_row_maker {
  sfit_memo memo; // with the reader and the tracks
  uint32_t *grid; // [rows][width], the attributes of some rows
  size_t grid_capacity;
  uint32_t *geometry; // for a tree: the direction, then the distance, of every offset
  sfit_rows numbers;  // the numbers of the sequence, a row for each item; empty if it has none
} sfit_row_maker;

// Start from a zeroed maker, and free it also after a failure. False if no memory is left.
bool sfit_row_maker_start(sfit_row_maker *maker, sfit_reader *reader, const sfit_tracks *tracks);
// Whether it makes rows of that source.
bool sfit_row_maker_makes(const sfit_templates *templates, sfit_source source);
// Adds the rows to the reader's data set.
void sfit_row_maker_add(sfit_row_maker *maker);
void sfit_row_maker_free(sfit_row_maker *maker);

#endif
