// SPDX-License-Identifier: GPL-3.0-or-later
// Which attributes of a block are worth a whole row of weights.
//
// A wide attribute has a row with a cell for every column, 0 where it has no weight, and is added
// to scores with vector instructions. The others are added weight by weight.
#ifndef SFIT_CORE_LINEAR_WIDE_H
#define SFIT_CORE_LINEAR_WIDE_H

#include "core/kernels/kernels.h"
#include "core/linear/layout.h"

typedef struct sfit_wide {
  const sfit_block *block;
  size_t stride; // of the table's scores
  size_t count;
  uint32_t *slots;      // [block->attributes]: its row or SFIT_NO_ID. Null if all are wide
  uint32_t *attributes; // [count], the way back; null likewise
  // False if the weight vector itself serves as the rows. Else they are a padded copy.
  bool packed;
} sfit_wide;

// Whether an attribute with that many weights, and entries in the data, is to be wide.
bool sfit_wide_pays(size_t weights, size_t stride, size_t uses);

// For prediction, where the rows are made once and used at will.
bool sfit_wide_choose(const sfit_block *block, size_t stride, sfit_wide *wide);
void sfit_wide_free(sfit_wide *wide);

// The distance between rows, which is also how many cells of each count.
static inline size_t sfit_wide_step(const sfit_wide *wide) {
  return wide->packed ? wide->stride : wide->block->columns;
}

// Memory for packed rows, or for none; null if none is left.
double *sfit_wide_allocate(const sfit_wide *wide);

// Copies one row from the whole weight vector to zeroed `rows`.
void sfit_wide_pack(const sfit_wide *wide, size_t slot, const double *weights, double *rows);

// Adds scale * an attribute's weights to a row of scores, weight by weight.
static inline void sfit_block_add(const sfit_block *block, const double *weights, size_t attribute,
                                  double scale, double *scores) {
  const size_t start = sfit_block_start(block, attribute);
  const size_t end = sfit_block_start(block, attribute + 1);
  for (size_t w = start; w < end; w++) {
    scores[block->kept != NULL ? block->kept[w] : w - start] += scale * weights[block->first + w];
  }
}

#endif
