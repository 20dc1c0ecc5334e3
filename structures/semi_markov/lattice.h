// SPDX-License-Identifier: GPL-3.0-or-later
// The sum over all segmentations of one sequence. A segment of type t over items i..j scores
//
//   lengths[j - i][t] + (i = j ? single[i][t] : first[i][t] + middle[i+1..j-1][t] + last[j][t])
//
// and wholes[i][j - i][t] more if it is short enough to have attributes of its own, and
// steps[i - 1][s][t] more after a segment of type s. Forward and backward values are kept at
// the segments' boundaries:
//
//   enter[i][t] = sum_s leave[i - 1][s] steps[i - 1][s][t]
//   leave[j][t] = sum_i enter[i][t] segment(i..j, t)
#ifndef SFIT_STRUCTURES_SEMI_MARKOV_LATTICE_H
#define SFIT_STRUCTURES_SEMI_MARKOV_LATTICE_H

#include "core/kernels/segment_sums.h"
#include "structures/decisions.h"
#include "structures/spelling.h"

typedef struct sfit_term_state {
  bool shared;        // the scores are loaded, and hold for the next example too
  bool rules_out;     // the example itself rules something out
  bool exponentiated; // the factors are those of the scores
} sfit_term_state;

typedef struct sfit_lattice {
  size_t items;
  size_t types;
  size_t span_types;  // all but O
  size_t width;       // of a row of terms: `types`, rounded up to whole vectors
  size_t longest;     // at most `items`
  size_t length_rows; // `longest` of the longest sequence that there is room for
  size_t reach;       // the longest segment with a score in `wholes`, or 0
  size_t step_stride; // 0 if one matrix serves all steps
  bool tags_in_steps; // the steps hold the costs and constraints of the tags that they tell
  sfit_segment_terms scores;
  sfit_segment_terms counts; // expected. Zero all but `roles` first; the middle role is unset
  double log_z;

  // A role's score is the sum of its columns in the example's table and of its tag's score. Only
  // the code in log space adds them up, into scores.roles.
  const double *table;
  size_t table_stride;
  double *tag_scores; // [items][SFIT_TAG_ROLES][width]
  size_t tag_stride;  // 0 if all items have the same

  // The examples of a batch mostly share these, and then only the first has to load them.
  sfit_term_state tags_state;
  sfit_term_state lengths_state;
  sfit_term_state steps_state;

  // Scratch
  sfit_segment_terms factors;
  double *steps_back;  // the factors of the steps, with each matrix transposed
  double *tag_factors; // like `tag_scores`
  double *packed;      // [items + 1][3 * width]
  double *enter;       // [items][width]
  double *enter_back;  // [items][width]
  double *leave;       // [items][width]
  double *open;        // [longest][width]
  size_t *live;        // [types]
  int32_t *gold;       // [items]
} sfit_lattice;

static inline size_t sfit_lattice_role(const sfit_lattice *lattice, size_t item,
                                       sfit_tag_role role) {
  return (item * SFIT_TAG_ROLES + role) * lattice->width;
}

// For the segment of l + 1 items from `start`.
static inline size_t sfit_lattice_whole(const sfit_lattice *lattice, size_t start, size_t l) {
  return (start * lattice->reach + l) * lattice->width;
}

static inline size_t sfit_lattice_step_cells(const sfit_lattice *lattice) {
  return lattice->step_stride != 0 ? (lattice->items - 1) * lattice->step_stride
                                   : lattice->types * lattice->width;
}

// Each sets `log_z` and, if that is finite, the counts. The first is quick, and returns false if it
// may have lost something to underflow. The second is right for any scores.
bool sfit_lattice_sum_scaled(sfit_lattice *lattice, bool constrained);
void sfit_lattice_sum_logs(sfit_lattice *lattice, bool with_counts);

// After either: sets the counts of the middle role. Unless `marginals` is null, it adds the counts
// of all roles, times the coefficient, to that, which is laid out like the table.
void sfit_lattice_count_roles(const sfit_lattice *lattice, double coefficient, double *marginals);

// After sfit_lattice_sum_scaled has returned true: draws one output.
void sfit_lattice_sample_scaled(const sfit_lattice *lattice, const sfit_spelling *spelling,
                                sfit_context *context, int32_t *output);

// The probability of a segment, given that one of its type ends where it does. The first comes
// after sfit_lattice_sum_scaled, and the second after sfit_lattice_sum_logs without counts.
double sfit_lattice_share_scaled(const sfit_lattice *lattice, sfit_segment segment);
double sfit_lattice_share(const sfit_lattice *lattice, sfit_segment segment);

// Sets `log_z` to the best segmentation's score.
void sfit_lattice_maximize(sfit_lattice *lattice);

// The decisions that build a segmentation from its end: a segment's type, then its length.
typedef struct sfit_segment_decisions {
  sfit_decisions decisions;
  const sfit_lattice *lattice;
  const sfit_spelling *spelling;
  size_t end; // of the segment being decided
  size_t type;
} sfit_segment_decisions;

// After sfit_lattice_maximize, or sfit_lattice_sum_logs without counts. `log_z` must be finite.
sfit_segment_decisions sfit_lattice_decisions(const sfit_lattice *lattice,
                                              const sfit_spelling *spelling);

#endif
