// SPDX-License-Identifier: GPL-3.0-or-later
// One attribute's weights in a table, laid out as the table names its columns: a "grid" of names
// by second names, a "graph" of pairs, or a plain "list".
#include "experiment/report/gather.h"

#include "core/base/memory.h"

#include <math.h>

enum { MOST_CELLS = 1 << 16 }; // a grid of 256 labels

typedef struct cell {
  size_t row;
  size_t column;
} cell;

static cell cell_of(const sfit_table *table, size_t column) {
  if (table->second_names == NULL) {
    return (cell){column, 0};
  }
  if (table->pairs != NULL) {
    return (cell){table->pairs[2 * column], table->pairs[2 * column + 1]};
  }
  return (cell){column / table->second_count, column % table->second_count};
}

// A size that at most MOST_CELLS weights exceed, found by halving.
static double least_size(const double *weights, size_t count) {
  if (count <= MOST_CELLS) {
    return 0;
  }
  double low = 0;
  double high = 0;
  for (size_t w = 0; w < count; w++) {
    high = fmax(high, fabs(weights[w]));
  }
  for (int halving = 0; halving < 12; halving++) {
    const double middle = (low + high) / 2;
    size_t above = 0;
    for (size_t w = 0; w < count; w++) {
      above += fabs(weights[w]) > middle;
    }
    *(above > MOST_CELLS ? &low : &high) = middle;
  }
  return high;
}

static void put_names(sfit_gathering *self, json_t *matrix, const char *key,
                      const char *const *names, size_t count) {
  json_t *list = sfit_gather_put(self, matrix, key, json_array());
  for (size_t i = 0; names != NULL && i < count; i++) {
    sfit_gather_append(self, list, sfit_gather_text(names[i]));
  }
}

static const char *shape_of(const sfit_table *table) {
  if (table->second_names == NULL) {
    return "list";
  }
  return table->pairs != NULL ? "graph" : "grid";
}

void sfit_gather_matrix(sfit_gathering *self, json_t *matrices, size_t table, size_t attribute) {
  const sfit_model *model = self->outcome->model;
  const sfit_table *named = &model->oracle->tables[table];
  const sfit_block *block = &model->layout.blocks[table];
  const size_t start = sfit_block_start(block, attribute);
  const size_t count = sfit_block_start(block, attribute + 1) - start;
  const double *weights = model->weights + block->first + start;
  const double scale = sfit_gather_scale(model, (sfit_pair){table, attribute, 0});
  const double least = least_size(weights, count);

  json_t *matrix = sfit_gather_append(
      self, matrices,
      json_pack("{s:o, s:s, s:o, s:b}", "table", sfit_gather_text(named->name), "shape",
                shape_of(named), "separator",
                sfit_gather_text(named->separator != NULL ? named->separator : " "), "cut",
                least > 0));
  if (block->source != SFIT_SOURCE_CONSTANT) {
    const sfit_names *names = &model->vocabulary.attributes[block->source].names;
    sfit_gather_put(self, matrix, "feature", sfit_gather_text(sfit_names_text(names, attribute)));
    sfit_gather_put(self, matrix, "features", json_integer((json_int_t)block->attributes));
  }
  // Row, column and weight, one cell after another.
  json_t *cells = sfit_gather_put(self, matrix, "cells", json_array());
  cell extent = {0};
  for (size_t w = 0; w < count; w++) {
    const cell at = cell_of(named, sfit_block_column(block, start + w));
    extent = (cell){sfit_max(extent.row, at.row + 1), sfit_max(extent.column, at.column + 1)};
    if (fabs(weights[w]) > least) {
      sfit_gather_append(self, cells, json_integer((json_int_t)at.row));
      sfit_gather_append(self, cells, json_integer((json_int_t)at.column));
      sfit_gather_append(self, cells, sfit_gather_number(weights[w] / scale));
    }
  }
  if (named->second_names != NULL && named->pairs == NULL) {
    extent = (cell){named->columns / named->second_count, named->second_count};
  }
  put_names(self, matrix, "rows", named->names, extent.row);
  put_names(self, matrix, "columns", named->second_names, extent.column);
}
