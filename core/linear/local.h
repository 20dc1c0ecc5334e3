// SPDX-License-Identifier: GPL-3.0-or-later
// A shard's own copy of the weights that it uses in one table, laid out for the cache. Its gradient
// has the same layout.
//
// First come the wide attributes (wide.h), a padded row each, and then the weights of the narrow
// ones. In both parts the attributes used most come first.
#ifndef SFIT_CORE_LINEAR_LOCAL_H
#define SFIT_CORE_LINEAR_LOCAL_H

#include "core/linear/wide.h"

typedef struct sfit_local_link {
  uint32_t shared; // a weight of a sparse block, or an attribute of a dense one
  uint32_t own;    // its cell, or its row
} sfit_local_link;

typedef struct sfit_local {
  const sfit_block *block;
  size_t stride; // of the table's scores, and of the rows
  size_t wide_count;
  size_t size; // in doubles
  // Most of the rows are used too seldom to repay a copy, so scores are summed from the whole
  // weight vector. Only the gradient is local.
  bool in_place;
  sfit_local_link *links; // in rising order of `shared`
  size_t link_count;
} sfit_local;

// `places` is [block->attributes]. It comes in with each attribute's number of entries in the
// shard, and goes out with its row, if that is below wide_count, or else with its first cell.
sfit_status sfit_local_create(const sfit_block *block, size_t stride, uint32_t *places,
                              sfit_arena *store, sfit_local *local, sfit_error *error);

// Copies from the whole weight vector. Cells without a weight are left alone.
void sfit_local_fill(const sfit_local *local, const double *shared, double *own);

// Adds to the whole vector, for the block's attributes from `first` up to `end`.
void sfit_local_add(const sfit_local *local, size_t first, size_t end, const double *own,
                    double *shared);

#endif
