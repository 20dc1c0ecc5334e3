// SPDX-License-Identifier: GPL-3.0-or-later
// Which attributes of a block are worth a whole row of weights.
//
// A wide attribute has a row with a cell for every column, 0 where it has no weight, and is added
// to scores with vector instructions. The others are added weight by weight.
//
// Prediction with short rows has no such others, since to add a row in registers is quicker than to
// add one weight in memory. There is then an identity matrix, and an attribute with a
// single weight is a multiple of one of its rows. Most rows have weights for the first labels
// alone, which are the common ones, so those rows share a tail of zeros.
#ifndef SFIT_CORE_LINEAR_WIDE_H
#define SFIT_CORE_LINEAR_WIDE_H

#include "core/kernels/kernels.h"
#include "core/linear/layout.h"

typedef struct sfit_wide {
  const sfit_block *block;
  size_t stride; // of the table's scores
  // For a block that lacks some weights, one of these two is [block->attributes]; else neither.
  sfit_scaled_row *scaled;
  uint32_t *slots; // an attribute's row, or SFIT_NO_ID
  // The rows: a padded copy or, if that is null, the block's part of the weight vector.
  double *packed;
  const double *rows;
  size_t step; // the distance between them, which is also how many cells of each count
} sfit_wide;

// Whether an attribute with that many weights, and entries in the data, is to be wide.
bool sfit_wide_pays(size_t weights, size_t stride, size_t uses);

// For prediction, where the rows are made once and used at will. `weights` is the whole vector.
// False if no memory is left. Free it in any case.
bool sfit_wide_create(const sfit_block *block, size_t stride, const double *weights,
                      sfit_wide *wide);
void sfit_wide_free(sfit_wide *wide);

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
