// SPDX-License-Identifier: GPL-3.0-or-later
// The best outputs, marginals of variables and samples, by enumeration.
#include "core/oracle/enumerate/enumerate.h"
#include "core/oracle/enumerate/group.h"

#include "core/base/memory.h"
#include "core/oracle/heap.h"

#include <math.h>
#include <string.h>

typedef struct decoder {
  sfit_example example;
  sfit_example *batch;
  sfit_group group;
  double *probabilities;
  int32_t *outputs;
  sfit_heap heap;
  size_t k;
  size_t seen;   // outputs so far
  double passed; // their probability
  int32_t *last; // the latest whose probability is not 0
} decoder;

static sfit_status start(decoder *self, const sfit_oracle *oracle, sfit_workspace *work,
                         const sfit_example *example) {
  *self = (decoder){.example = *example, .batch = &self->example};
  self->example.coefficient = 1;
  self->group = (sfit_group){.oracle = oracle, .work = work, .examples = &self->batch, .lanes = 1};
  return sfit_group_start(&self->group, false);
}

static sfit_status normalize(decoder *self) {
  SFIT_TRY(sfit_group_normalize(&self->group));
  return self->group.total[0] > 0 ? SFIT_OK : SFIT_IMPOSSIBLE;
}

static sfit_status walk(decoder *self, sfit_block_reader *read) {
  return sfit_listing_walk(self->group.oracle, self->group.work, &self->example, read, self);
}

static void copy_output(const decoder *self, int32_t *to, size_t i, const int32_t *from, size_t j) {
  const size_t variables = self->example.variables;
  memcpy(to + i * variables, from + j * variables, variables * sizeof(int32_t));
}

static void add_probabilities(void *reader, const sfit_output_block *block) {
  decoder *self = reader;
  sfit_group_weigh(&self->group, block);
  const int32_t *value = block->outputs;
  for (size_t y = 0; y < block->count; y++) {
    for (size_t v = 0; v < self->example.variables; v++) {
      self->probabilities[v * self->example.values + (size_t)*value++] += self->group.weights[y];
    }
  }
}

sfit_status sfit_enumerate_marginals(const sfit_oracle *oracle, sfit_workspace *work,
                                     const sfit_example *example, double *probabilities) {
  decoder self;
  SFIT_TRY(start(&self, oracle, work, example));
  SFIT_TRY(normalize(&self));
  self.probabilities = probabilities;
  memset(probabilities, 0, example->variables * example->values * sizeof(double));
  return walk(&self, add_probabilities);
}

// The heap holds the k best so far, with the worst, and among equals the latest, first. An entry's
// `minor` is its place in `outputs`.
static void keep_best(void *reader, const sfit_output_block *block) {
  decoder *self = reader;
  sfit_group_score(&self->group, block);
  for (size_t y = 0; y < block->count; y++) {
    const double score = self->group.weights[y];
    const bool full = self->heap.count == self->k;
    if (score > (full ? -self->heap.entries[0].priority : -INFINITY)) {
      const size_t place = full ? sfit_heap_pop(&self->heap).minor : self->heap.count;
      copy_output(self, self->outputs, place, block->outputs, y);
      sfit_heap_push(&self->heap, (sfit_heap_entry){-score, SIZE_MAX - self->seen++, place});
    }
  }
}

sfit_status sfit_enumerate_top_k(const sfit_oracle *oracle, sfit_workspace *work,
                                 const sfit_example *example, size_t k, int32_t *outputs,
                                 size_t *found) {
  decoder self;
  SFIT_TRY(start(&self, oracle, work, example));
  self.k = sfit_min(k, SFIT_MAX_ENUMERATED);
  self.heap.entries = sfit_workspace_take(work, self.k, sizeof(sfit_heap_entry));
  self.outputs = sfit_workspace_take(work, self.k, example->variables * sizeof(int32_t));
  if (self.heap.entries == NULL || self.outputs == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(walk(&self, keep_best));
  *found = self.heap.count;
  for (size_t i = *found; i-- > 0;) {
    copy_output(&self, outputs, i, self.outputs, sfit_heap_pop(&self.heap).minor);
  }
  return *found > 0 ? SFIT_OK : SFIT_IMPOSSIBLE;
}

// The heap holds the draws that still wait, the lowest random number first. Each takes the output
// at which the running sum of probabilities passes its number.
static void serve_draws(void *reader, const sfit_output_block *block) {
  decoder *self = reader;
  sfit_group_weigh(&self->group, block);
  for (size_t y = 0; y < block->count; y++) {
    if (self->group.weights[y] > 0) {
      self->passed += self->group.weights[y];
      copy_output(self, self->last, 0, block->outputs, y);
    }
    while (self->heap.count > 0 && -self->heap.entries[0].priority < self->passed) {
      copy_output(self, self->outputs, sfit_heap_pop(&self->heap).major, self->last, 0);
    }
  }
}

sfit_status sfit_enumerate_sample(const sfit_oracle *oracle, sfit_workspace *work,
                                  const sfit_example *example, size_t count, int32_t *outputs) {
  decoder self;
  SFIT_TRY(start(&self, oracle, work, example));
  SFIT_TRY(normalize(&self));
  self.outputs = outputs;
  self.heap.entries = sfit_workspace_take(work, count, sizeof(sfit_heap_entry));
  self.last = sfit_workspace_take(work, example->variables, sizeof(int32_t));
  if (self.heap.entries == NULL || self.last == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t i = 0; i < count; i++) {
    sfit_heap_push(&self.heap, (sfit_heap_entry){-sfit_random_uniform(&work->random), i, 0});
  }
  SFIT_TRY(walk(&self, serve_draws));
  while (self.heap.count > 0) { // rounding left the sum short of 1
    copy_output(&self, outputs, sfit_heap_pop(&self.heap).major, self.last, 0);
  }
  return SFIT_OK;
}
