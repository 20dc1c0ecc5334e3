// SPDX-License-Identifier: GPL-3.0-or-later
// Attributes that occur in exactly the same rows, with the same values, are fitted as one.
//
// The loss sees only the sum u of their k weights, and a penalty is least when they are equal, so
// nothing is approximated: the penalty becomes l1 |u| + l2 u^2 / k. In text, about a third of all
// attributes go, most of them words and word pairs that meet once, at one token.
#ifndef SFIT_CORE_OBJECTIVE_MERGE_H
#define SFIT_CORE_OBJECTIVE_MERGE_H

#include "core/loss/loss.h"

typedef struct sfit_merge {
  sfit_layout layout;     // of the merged attributes
  sfit_renaming renaming; // of the first attribute of each group; the others are left out
  sfit_renaming groups;   // of every attribute, to its group
  float *copies;          // [layout.weight_count]: k
  int threads;
} sfit_merge;

// `sources` has bit 1 << s set for each source to look at.
sfit_status sfit_merge_create(const sfit_loss_setup *setup, unsigned sources, sfit_merge *merge,
                              sfit_error *error);
void sfit_merge_free(sfit_merge *merge);

// Sums each group's weights; and shares the sums out again.
void sfit_merge_weights(const sfit_merge *merge, const sfit_layout *layout, const double *weights,
                        double *merged);
void sfit_merge_expand(const sfit_merge *merge, const sfit_layout *layout, const double *merged,
                       double *weights);

#endif
