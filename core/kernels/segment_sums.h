// SPDX-License-Identifier: GPL-3.0-or-later
// The argument of the kernel that sums over the segmentations of a sequence.
#ifndef SFIT_CORE_KERNELS_SEGMENT_SUMS_H
#define SFIT_CORE_KERNELS_SEGMENT_SUMS_H

#include <stdbool.h>
#include <stddef.h>

// An item's place in its segment.
enum { SFIT_ROLE_SINGLE, SFIT_ROLE_FIRST, SFIT_ROLE_LAST, SFIT_ROLE_MIDDLE, SFIT_ROLES };

// A number for each term of a segmentation's score. A row has one for each type of segment.
typedef struct sfit_segment_terms {
  double *roles;   // [items][SFIT_ROLES][width]
  double *lengths; // [longest][width]
  double *steps;   // [items - 1][types][width], or one such matrix for all
  double *wholes;  // [items][reach][width]
} sfit_segment_terms;

typedef struct sfit_segment_sums {
  size_t items;
  size_t types;
  size_t width;       // `types`, rounded up to whole vectors
  size_t longest;     // at most `items`
  size_t reach;       // the longest segment with a term in `wholes`, or 0
  size_t step_stride; // 0 if one matrix serves all steps
  bool constrained;   // the example itself rules something out

  const double *role_scores;  // padded with -INFINITY
  sfit_segment_terms factors; // exp of the scores; the kernel sets those of the roles
  sfit_segment_terms counts;  // expected. Zero all but `roles` first; the middle role is unset

  // Scratch
  double *enter; // [items][width]
  double *leave; // [items][width]
  double *open;  // [longest + 2][width]
  size_t *live;  // [types]
} sfit_segment_sums;

#endif
