// SPDX-License-Identifier: GPL-3.0-or-later
// A semi-Markov instance and its tables, for K types of which the first T are not O.
#ifndef SFIT_STRUCTURES_SEMI_MARKOV_MODEL_H
#define SFIT_STRUCTURES_SEMI_MARKOV_MODEL_H

#include "structures/spelling.h"

enum { SFIT_SEGMENT_MAX_LENGTH = 1 << 20 };

enum {
  SFIT_SEGMENTS_ITEM,       // [K] any item of a segment, [T] its first item, [T] its last
  SFIT_SEGMENTS_LENGTH,     // [T][max_length], constant
  SFIT_SEGMENTS_TRANSITION, // [K][K], constant, with `has_transitions`
  SFIT_SEGMENTS_STEP,       // [K][K] per step, with `has_steps`
};

typedef struct sfit_segment_model {
  sfit_spelling spelling;
  size_t max_length;
  bool has_transitions;
  bool has_steps;
  size_t whole_table; // [T] per row of SFIT_SOURCE_SEGMENT, after the others; 0 if there is none
} sfit_segment_model;

static inline size_t sfit_segments_first_column(const sfit_spelling *spelling, size_t type) {
  return spelling->type_count + type;
}

static inline size_t sfit_segments_last_column(const sfit_spelling *spelling, size_t type) {
  return spelling->type_count + spelling->span_types + type;
}

// The descriptor's operations that run on the lattice.
sfit_status sfit_segments_log_partition(const void *self, sfit_context *context,
                                        sfit_example *const *batch, size_t count);
sfit_status sfit_segments_expected(const void *self, sfit_context *context,
                                   sfit_example *const *batch, size_t count);
sfit_status sfit_segments_marginals(const void *self, sfit_context *context,
                                    const sfit_example *example, double *probabilities);
sfit_status sfit_segments_argmax(const void *self, sfit_context *context,
                                 const sfit_example *example, int32_t *output);
sfit_status sfit_segments_top_k(const void *self, sfit_context *context,
                                const sfit_example *example, size_t k, int32_t *outputs,
                                size_t *found);
sfit_status sfit_segments_sample(const void *self, sfit_context *context,
                                 const sfit_example *example, size_t count, int32_t *outputs);
sfit_status sfit_segments_span_probabilities(const void *self, sfit_context *context,
                                             const sfit_example *example, sfit_tagged_span *spans,
                                             size_t count);

#endif
