// SPDX-License-Identifier: GPL-3.0-or-later
// Which (attribute, column) pairs have a weight, and where each stands in the weight vector:
// table by table, then attribute by attribute, then by column.
#ifndef SFIT_CORE_LINEAR_LAYOUT_H
#define SFIT_CORE_LINEAR_LAYOUT_H

#include "core/base/team.h"
#include "core/data/dataset.h"
#include "core/oracle/oracle.h"

// The weights of one table. A constant table has one attribute, which is always 1.
typedef struct sfit_block {
  sfit_source source;
  size_t attributes;
  size_t columns;
  size_t first; // of its weights
  size_t count;
  // Both null if every attribute has every column. Else attribute a has the block's weights
  // starts[a] up to starts[a + 1], and weight w is for column kept[w], in rising order.
  size_t *starts;
  uint32_t *kept;
} sfit_block;

typedef struct sfit_layout {
  size_t block_count; // one per table of the oracle
  sfit_block *blocks;
  size_t weight_count;
} sfit_layout;

// Where attribute a's weights start within the block; `attributes` gives their end.
static inline size_t sfit_block_start(const sfit_block *block, size_t a) {
  return block->starts != NULL ? block->starts[a] : a * block->columns;
}

// The column of the block's weight w.
static inline size_t sfit_block_column(const sfit_block *block, size_t w) {
  return block->kept != NULL ? block->kept[w] : w % block->columns;
}

// Every attribute with every column. It allocates nothing per weight.
sfit_status sfit_layout_all(const sfit_oracle *oracle, const sfit_vocabulary *vocabulary,
                            sfit_layout *layout, sfit_error *error);

// Which pairs get a weight. A pair is seen if a gold output switches it on.
typedef struct sfit_pair_choice {
  bool seen_combinations; // only those, in the tables that read attributes
  bool seen_transitions;  // only those, in the constant tables
  // The least sum of |value| times the example's weight, over the places where a pair is seen.
  double min_frequency;
} sfit_pair_choice;

// The chosen pairs, on the whole team.
sfit_status sfit_layout_choose(const sfit_oracle *oracle, const sfit_dataset *data,
                               sfit_pair_choice choice, int threads, const sfit_team *team,
                               sfit_layout *layout, sfit_error *error);
// A copy without the weights that are marked in `left_out` [weight_count].
sfit_status sfit_layout_without(const sfit_layout *whole, const bool *left_out, sfit_layout *layout,
                                sfit_error *error);
void sfit_layout_free(sfit_layout *layout);

typedef struct sfit_pair {
  size_t table;
  size_t attribute;
  size_t column;
} sfit_pair;

// Gives weights to more pairs, which must be distinct and have none yet. It sorts them. False if no
// memory is left; the layout can then only be freed.
bool sfit_layout_add(sfit_layout *layout, sfit_pair *pairs, size_t count);

// A pair's place in the weight vector, or SIZE_MAX if it has no weight; and the way back.
size_t sfit_layout_find(const sfit_layout *layout, sfit_pair pair);
sfit_pair sfit_layout_pair(const sfit_layout *layout, size_t weight);

#endif
