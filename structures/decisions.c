// SPDX-License-Identifier: GPL-3.0-or-later
// An output's score is the best score less the regrets of its decisions, where an option's regret
// is how far it lies below the best option. So every output but the best is its parent with one
// more detour: it follows the parent up to a step after the parent's own detour, takes a worse
// option there, and the best options from there on. Its successors, none better than it, are the
// same detour with the next option, and the second best option at each later step.
#include "structures/decisions.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/kernels/kernels.h"
#include "core/oracle/heap.h"

#include <math.h>

#define NO_OPTION SIZE_MAX

// In a detour's entry the priority is the output's score less the best score, `major` is the
// parent's rank, and `minor` is step * most_options + option.
typedef struct ranking {
  sfit_decisions *decisions;
  size_t k;
  sfit_heap_entry *ranked; // [k]: the detour of each output found; the best has none
  sfit_heap waiting;       // with room for 2 k
  double floor;            // a detour no better than this cannot be among the k best
  size_t *planned;         // [most_steps]: the option to take, or NO_OPTION for the best
  double *scores;          // [most_options]
} ranking;

// The first of the best.
static size_t best_option(const double *scores, size_t count) {
  size_t best = 0;
  double top = scores[0];
  for (size_t o = 1; o < count; o++) {
    best = scores[o] > top ? o : best;
    top = scores[o] > top ? scores[o] : top;
  }
  return best;
}

// The option that ranks next below `taken`, where equals rank by number.
static size_t next_option(const double *scores, size_t count, size_t taken) {
  size_t next = NO_OPTION;
  double top = -INFINITY;
  for (size_t o = 0; o < count; o++) {
    if (scores[o] > top &&
        (scores[o] < scores[taken] || (scores[o] == scores[taken] && o > taken))) {
      top = scores[o];
      next = o;
    }
  }
  return next;
}

// Only the k best of the waiting detours can be needed. In order, they are still a heap.
static void offer(ranking *self, sfit_heap_entry detour) {
  sfit_heap *waiting = &self->waiting;
  if (waiting->count == 2 * self->k) {
    qsort(waiting->entries, waiting->count, sizeof detour, sfit_heap_compare);
    waiting->count = self->k;
    self->floor = waiting->entries[self->k - 1].priority;
  }
  if (detour.priority > self->floor) {
    sfit_heap_push(waiting, detour);
  }
}

// Writes the output of this rank, and offers its successors.
static void build_output(ranking *self, size_t rank, int32_t *output) {
  sfit_decisions *decisions = self->decisions;
  const size_t most = decisions->most_options;
  const sfit_heap_entry own = self->ranked[rank];
  for (size_t r = rank; r > 0; r = self->ranked[r].major) {
    self->planned[self->ranked[r].minor / most] = self->ranked[r].minor % most;
  }
  const double *scores = self->scores;
  size_t count = 0;
  for (size_t step = 0; (count = decisions->options(decisions, step, output, self->scores)) > 0;
       step++) {
    const bool detours = self->planned[step] != NO_OPTION;
    const size_t option = detours ? self->planned[step] : best_option(scores, count);
    const bool branches = rank + 1 < self->k && step >= own.minor / most;
    const size_t next = branches ? next_option(scores, count, option) : NO_OPTION;
    if (next != NO_OPTION) {
      offer(self, (sfit_heap_entry){own.priority + (scores[next] - scores[option]),
                                    detours ? own.major : rank, step * most + next});
    }
    self->planned[step] = NO_OPTION;
    decisions->take(decisions, step, option, output);
  }
}

sfit_status sfit_decisions_top_k(sfit_decisions *decisions, sfit_context *context, size_t k,
                                 int32_t *outputs, size_t *found) {
  ranking self = {.decisions = decisions,
                  .k = k,
                  .ranked = context->take(context, k, 3 * sizeof(sfit_heap_entry)),
                  .floor = -INFINITY,
                  .planned = context->take(context, decisions->most_steps, sizeof(size_t)),
                  .scores = context->take(context, decisions->most_options, sizeof(double))};
  if (self.ranked == NULL || self.planned == NULL || self.scores == NULL) {
    return SFIT_NO_MEMORY;
  }
  self.waiting.entries = self.ranked + k;
  for (size_t step = 0; step < decisions->most_steps; step++) {
    self.planned[step] = NO_OPTION;
  }
  sfit_heap_push(&self.waiting, (sfit_heap_entry){0});
  for (*found = 0; *found < k && self.waiting.count > 0; ++*found) {
    self.ranked[*found] = sfit_heap_pop(&self.waiting);
    build_output(&self, *found, outputs + *found * decisions->variables);
  }
  return SFIT_OK;
}

// Replaces the scores by weights.
static size_t draw_option(double *scores, size_t count, sfit_context *context) {
  const double top = scores[best_option(scores, count)];
  for (size_t o = 0; o < count; o++) {
    scores[o] -= top;
  }
  sfit_kernels_active()->exp(scores, scores, count);
  double total = 0;
  for (size_t o = 0; o < count; o++) {
    total += scores[o];
  }
  return sfit_draw(scores, count, context->uniform(context) * total);
}

sfit_status sfit_decisions_sample(sfit_decisions *decisions, sfit_context *context, size_t count,
                                  int32_t *outputs) {
  double *scores = context->take(context, decisions->most_options, sizeof *scores);
  if (scores == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t i = 0; i < count; i++) {
    int32_t *output = outputs + i * decisions->variables;
    size_t options = 0;
    for (size_t step = 0; (options = decisions->options(decisions, step, output, scores)) > 0;
         step++) {
      decisions->take(decisions, step, draw_option(scores, options, context), output);
    }
  }
  return SFIT_OK;
}
