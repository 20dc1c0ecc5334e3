// SPDX-License-Identifier: GPL-3.0-or-later
// Examples of one size, side by side in lanes, so that each listed output serves them all.
#ifndef SFIT_CORE_ORACLE_ENUMERATE_GROUP_H
#define SFIT_CORE_ORACLE_ENUMERATE_GROUP_H

#include "core/oracle/enumerate/listing.h"

enum { SFIT_GROUP_LANES = 32 };

// A number for each part of each example.
typedef struct sfit_part_values {
  double *shared; // [cell]
  double *own;    // [cell][lanes]
} sfit_part_values;

typedef struct sfit_group {
  const sfit_oracle *oracle;
  sfit_workspace *work;
  sfit_example *const *examples; // [lanes]
  size_t lanes;
  sfit_part_values scores;
  sfit_part_values directions; // null unless a covariance is wanted
  sfit_part_values marginals;
  double *weights; // [SFIT_BLOCK_OUTPUTS][lanes]: of the present block's outputs
  double *slopes;  // the same shape: the sum of `directions` over each output's parts

  // Z = exp(top) * total, where `top` is the best score.
  double top[SFIT_GROUP_LANES];
  double total[SFIT_GROUP_LANES];
  double moment[SFIT_GROUP_LANES]; // E[slope] * total
} sfit_group;

// Copies in the scores of the examples that `self` names. Memory is from the workspace.
sfit_status sfit_group_start(sfit_group *self, bool with_directions);
// Walks over all outputs to find `top`, `total` and `moment`.
sfit_status sfit_group_normalize(sfit_group *self);

// Each sets `weights`: to the block's scores, -INFINITY where not allowed; to its probabilities
// times the coefficient, which needs sfit_group_normalize first.
void sfit_group_score(sfit_group *self, const sfit_output_block *block);
void sfit_group_weigh(sfit_group *self, const sfit_output_block *block);

#endif
