// SPDX-License-Identifier: GPL-3.0-or-later
// The argument of the kernels that sum over the segmentations of a sequence.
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
  size_t span_types;  // the first types. One more, O, may follow, which has only the single role
  size_t width;       // `types`, rounded up to whole vectors
  size_t longest;     // at most `items`
  size_t reach;       // the longest segment with a term in `wholes`, or 0
  size_t step_stride; // 0 if one matrix serves all steps
  size_t tag_stride;  // 0 if all items have the same scores of tags
  bool constrained;   // the example rules something out, other than in its table

  // The items' scores. A row has `types` columns for any item of a segment, then `span_types` for
  // its first item, and as many for its last. A role's score is the sum of those that apply.
  const double *table;
  size_t table_stride;
  // [items][SFIT_ROLES][width]: what a role's tag adds to that, and its exp. It is -INFINITY where
  // the role is ruled out, and in the padding.
  const double *tag_scores;
  const double *tag_factors;

  sfit_segment_terms factors; // exp of the scores; the kernel sets those of the roles
  const double *steps_back;   // the factors of the steps, with each matrix transposed
  // Expected. Zero all but `roles` first. sum_segments leaves the middle role to count_roles, and
  // in a vector with no span type both set only the single role.
  sfit_segment_terms counts;

  // The forward values. They and the factors of the roles are rescaled alike.
  double *enter; // [items][width]
  double *leave; // [items][width]

  // Scratch
  double *packed;     // [items + 1][3 * width]
  double *enter_back; // [items][width]: the backward values of `enter`
  double *open;       // [longest][width]
  size_t *live;       // [types]
} sfit_segment_sums;

#endif
