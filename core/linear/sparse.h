// SPDX-License-Identifier: GPL-3.0-or-later
// A small sparse matrix, as a list of sources for each target. Lists of one length lie together, so
// that the processor foresees where each ends.
#ifndef SFIT_CORE_LINEAR_SPARSE_H
#define SFIT_CORE_LINEAR_SPARSE_H

#include "core/base/arena.h"
#include "core/kernels/kernels.h"

typedef struct sfit_sparse {
  sfit_lists *runs;
  size_t run_count;
} sfit_sparse;

// Entry i leads from sources[i] with values[i]. Null `values` are all 1.
typedef struct sfit_entries {
  size_t count;
  uint64_t *keys; // sfit_key(target, i)
  uint32_t *sources;
  double *values;
} sfit_entries;

// Either the keys come sorted, and each target below `listed` gets a list even if it is empty; or
// `listed` is 0, and it sorts them.
bool sfit_sparse_build(const sfit_entries *entries, size_t listed, sfit_arena *scratch,
                       sfit_arena *store, sfit_sparse *sparse);

// For a matrix on single cells: targets += M sources, and sources += M' targets.
void sfit_lists_apply(const sfit_lists *lists, const double *sources, double *targets);
void sfit_lists_transpose(const sfit_lists *lists, const double *targets, double *sources);

#endif
