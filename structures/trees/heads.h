// SPDX-License-Identifier: GPL-3.0-or-later
// Which lists of heads are outputs of a tree structure.
#ifndef SFIT_STRUCTURES_TREES_HEADS_H
#define SFIT_STRUCTURES_TREES_HEADS_H

#include "structures/trees/arcs.h"

// An instance of any structure in this folder. An output holds each word's head and, if there are
// relations, its relation after it.
typedef struct sfit_trees {
  const sfit_tree_algorithm *algorithm;
  bool acyclic;
  bool projective; // no two arcs cross, those from the root included
  bool single_root;
  size_t relations;
  size_t per_word; // variables: 1 or 2
} sfit_trees;

// SFIT_IMPOSSIBLE, with the reason, unless the output is one of the structure's.
sfit_status sfit_trees_check(const sfit_trees *trees, sfit_context *context, size_t words,
                             const int32_t *output);

// The contract's operations.
double sfit_trees_log_count(const void *self, const sfit_example *example);
sfit_status sfit_trees_walk(const void *self, sfit_context *context, const sfit_example *example,
                            sfit_visitor *visitor);
sfit_status sfit_trees_lift(const void *self, sfit_context *context, const sfit_example *example,
                            int32_t *output);

#endif
