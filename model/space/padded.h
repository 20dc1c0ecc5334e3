// SPDX-License-Identifier: GPL-3.0-or-later
// Copies between a caller's padded arrays of floats or doubles and the oracle's own tables.
#ifndef SFIT_MODEL_SPACE_PADDED_H
#define SFIT_MODEL_SPACE_PADDED_H

#include "core/base/reals.h"
#include "core/oracle/oracle.h"

#include <sfit/space.h>

static inline size_t sfit_padded_length(const sfit_score_batch *batch, size_t example) {
  return batch->lengths != NULL ? (size_t)batch->lengths[example] : batch->items;
}

// One example's share of one table. For a constant table `example` is 0.
typedef struct sfit_padded_table {
  const sfit_oracle *oracle;
  const sfit_score_batch *batch;
  size_t table;
  size_t example;
} sfit_padded_table;

// Fills all of `cells`, with zeros if `padded` is null. It refuses NaN and huge numbers; only
// scores may be -INFINITY.
sfit_status sfit_padded_read(sfit_padded_table at, const void *padded, bool are_scores,
                             double *cells, sfit_error *error);
// The way back, which zeroes the padding.
void sfit_padded_write(sfit_padded_table at, const double *cells, void *padded);

#endif
