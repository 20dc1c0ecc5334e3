// SPDX-License-Identifier: GPL-3.0-or-later
// Which tags may stand before a span depends on whether its first tag could join them, and likewise
// after it. In each of those four cases the outputs with the span are those that a table allows.
#include "core/oracle/spans.h"

#include <math.h>

typedef struct span_case {
  const sfit_tagged_span *span;
  bool first_may_join;
  bool last_may_go_on;
} span_case;

// For an item in the span or next to it.
static bool fits(span_case c, size_t item, sfit_tag tag) {
  const bool typed = sfit_tag_is_in_span(tag) && strcmp(tag.type, c.span->type) == 0;
  if (item < c.span->start) {
    return !(c.first_may_join && typed && sfit_tag_may_go_on(tag));
  }
  if (item >= c.span->end) {
    return !(c.last_may_go_on && typed && sfit_tag_may_join(tag));
  }
  return typed && sfit_tag_may_join(tag) == (item > c.span->start || c.first_may_join) &&
         sfit_tag_may_go_on(tag) == (item + 1 < c.span->end || c.last_may_go_on);
}

static sfit_status log_z_with(const sfit_oracle *oracle, sfit_workspace *work, sfit_example example,
                              const sfit_tag *tags, span_case c, double *log_z) {
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  uint8_t *allowed = sfit_oracle_clamp(work, &example, NULL);
  if (allowed == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t i = c.span->start - (c.span->start > 0); i <= c.span->end && i < example.items; i++) {
    for (size_t label = 0; label < example.values; label++) {
      allowed[i * example.values + label] &= fits(c, i, tags[label]);
    }
  }
  example.allowed = allowed;
  const sfit_status status =
      sfit_oracle_log_partition(oracle, work, &(sfit_example *){&example}, 1);
  *log_z = example.log_z;
  sfit_arena_rewind(&work->scratch, mark);
  return status;
}

sfit_status sfit_oracle_span_probabilities(const sfit_oracle *oracle, sfit_workspace *work,
                                           const sfit_example *example, const sfit_tag *tags,
                                           sfit_tagged_span *spans, size_t count) {
  if (count == 0) {
    return SFIT_OK;
  }
  if (!oracle->enumerated && oracle->structure.span_probabilities != NULL) {
    const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
    const sfit_status status =
        oracle->structure.span_probabilities(oracle->self, &work->context, example, spans, count);
    sfit_arena_rewind(&work->scratch, mark);
    return status;
  }
  sfit_example whole = *example;
  SFIT_TRY(sfit_oracle_log_partition(oracle, work, &(sfit_example *){&whole}, 1));
  for (size_t s = 0; s < count; s++) {
    spans[s].probability = 0;
    for (unsigned bits = 0; bits < 4; bits++) {
      const span_case c = {&spans[s], (bits & 1) != 0, (bits & 2) != 0};
      double log_z = 0;
      SFIT_TRY(log_z_with(oracle, work, whole, tags, c, &log_z));
      spans[s].probability += exp(log_z - whole.log_z);
    }
  }
  return SFIT_OK;
}
