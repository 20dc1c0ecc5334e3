// SPDX-License-Identifier: GPL-3.0-or-later
// The descriptor of `subset`, its list of outputs, and its best ones.
#include "structures/subset/subset.h"

#include "core/oracle/heap.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int by_score(const void *left, const void *right) {
  const sfit_candidate *a = left;
  const sfit_candidate *b = right;
  if (a->score > b->score || a->score < b->score) {
    return a->score > b->score ? -1 : 1;
  }
  return (a->item > b->item) - (a->item < b->item);
}

bool sfit_pool_fill(sfit_pool *pool, const sfit_example *example) {
  *pool = (sfit_pool){.free = pool->free, .wanted = example->chosen};
  for (size_t item = 0; item < example->items; item++) {
    const double score = example->scores[0][item * example->strides[0]];
    const bool may_be_in =
        score != -INFINITY && (example->allowed == NULL || example->allowed[2 * item + 1]);
    if (sfit_subset_forces(example, item)) {
      if (!may_be_in || pool->wanted-- == 0) {
        return false;
      }
      pool->forced_score += score;
    } else if (may_be_in) {
      pool->free[pool->count++] = (sfit_candidate){score, item};
    }
  }
  pool->count = pool->wanted > 0 ? pool->count : 0;
  qsort(pool->free, pool->count, sizeof *pool->free, by_score);
  return pool->wanted <= pool->count;
}

void sfit_subset_start_output(const sfit_example *example, int32_t *output) {
  for (size_t item = 0; item < example->items; item++) {
    output[item] = sfit_subset_forces(example, item);
  }
}

static sfit_status create(sfit_problem *problem, const void **self) {
  static const char *const names[] = {"chosen"};
  *self = NULL;
  return problem->add_table(problem, &(sfit_table){.size = sizeof(sfit_table),
                                                   .name = "candidate",
                                                   .source = SFIT_SOURCE_CANDIDATE,
                                                   .columns = 1,
                                                   .names = names});
}

static sfit_status parts_of(const void *self, sfit_context *context, const sfit_example *example,
                            const int32_t *output, sfit_parts *parts) {
  (void)self;
  size_t chosen = 0;
  for (size_t item = 0; item < example->items; item++) {
    chosen += output[item] == 1;
  }
  if (chosen != example->chosen) {
    return SFIT_FAIL(context->error, SFIT_IMPOSSIBLE, "%zu candidates are chosen, and not %zu",
                     chosen, example->chosen);
  }
  for (size_t item = 0; item < example->items; item++) {
    if (output[item] == 1) {
      parts->add(parts, 0, item, 0);
    }
  }
  return SFIT_OK;
}

static double log_count(const void *self, const sfit_example *example) {
  (void)self;
  double sum = 0;
  for (size_t j = 0; j < example->chosen; j++) {
    sum += log((double)(example->items - j) / (double)(j + 1));
  }
  return sum;
}

// Each step moves the first 1 that has a 0 after it, and packs the ones before it at the start.
static sfit_status outputs_of(const void *self, sfit_context *context, const sfit_example *example,
                              sfit_visitor *visitor) {
  (void)self;
  int32_t *output = context->take(context, example->items, sizeof *output);
  if (output == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t packed = example->chosen, end = example->items;;) {
    for (size_t item = 0; item < end; item++) {
      output[item] = item < packed;
    }
    SFIT_TRY(visitor->visit(visitor, output));
    for (end = 1, packed = 0; end < example->items && output[end - 1] <= output[end]; end++) {
      packed += output[end - 1] == 1;
    }
    if (end == example->items) {
      return SFIT_OK;
    }
    output[end] = 1;
  }
}

// Every subset comes from the best one in just one way: its last member moves down the pool step by
// step, then the member before that, and so on. No step raises the score.
typedef struct ranked {
  double score; // less the best subset's
  size_t start; // of the member that is moving
  size_t place;
  size_t limit; // the next member's place
} ranked;

enum { SAME_MEMBER, MEMBER_BEFORE };

static ranked step(const sfit_pool *pool, ranked from, size_t move) {
  ranked to =
      move == SAME_MEMBER ? from : (ranked){from.score, from.start - 1, from.start - 1, from.place};
  to.score += pool->free[to.place + 1].score - pool->free[to.place].score;
  to.place++;
  return to;
}

static void offer_steps(const sfit_pool *pool, const ranked *found, size_t index, sfit_heap *heap) {
  const ranked from = found[index];
  const bool possible[] = {from.place + 1 < from.limit, from.place > from.start && from.start > 0};
  for (size_t move = SAME_MEMBER; pool->wanted > 0 && move <= MEMBER_BEFORE; move++) {
    if (possible[move]) {
      sfit_heap_push(heap, (sfit_heap_entry){step(pool, from, move).score, index, move});
    }
  }
}

static sfit_status top_k(const void *self, sfit_context *context, const sfit_example *example,
                         size_t k, int32_t *outputs, size_t *found) {
  (void)self;
  const size_t items = example->items;
  sfit_pool pool = {.free = context->take(context, items, sizeof *pool.free)};
  ranked *subsets = context->take(context, k, sizeof *subsets);
  sfit_heap heap = {.entries = context->take(context, k, sizeof *heap.entries)};
  if (pool.free == NULL || subsets == NULL || heap.entries == NULL) {
    return SFIT_NO_MEMORY;
  }
  if (!sfit_pool_fill(&pool, example)) {
    return SFIT_IMPOSSIBLE;
  }
  sfit_subset_start_output(example, outputs);
  for (size_t i = 0; i < pool.wanted; i++) {
    outputs[pool.free[i].item] = 1;
  }
  subsets[0] = (ranked){0, pool.wanted - 1, pool.wanted - 1, pool.count};
  for (*found = 1; *found < k; ++*found) {
    offer_steps(&pool, subsets, *found - 1, &heap);
    if (heap.count == 0) {
      break;
    }
    const sfit_heap_entry best = sfit_heap_pop(&heap);
    const ranked next = subsets[*found] = step(&pool, subsets[best.major], best.minor);
    int32_t *output =
        memcpy(outputs + *found * items, outputs + best.major * items, items * sizeof *output);
    output[pool.free[next.place - 1].item] = 0;
    output[pool.free[next.place].item] = 1;
  }
  return SFIT_OK;
}

static sfit_status argmax(const void *self, sfit_context *context, const sfit_example *example,
                          int32_t *output) {
  return top_k(self, context, example, 1, output, &(size_t){0});
}

const sfit_structure sfit_subset_structure = {
    .size = sizeof(sfit_structure),
    .name = "subset",
    .task = SFIT_TASK_SUBSET,
    .help = "several chosen candidates: a softmax over the subsets of that size",
    .create = create,
    .parts = parts_of,
    .log_partition = sfit_subset_log_partition,
    .expected = sfit_subset_expected,
    .argmax = argmax,
    .log_count = log_count,
    .outputs = outputs_of,
    .marginals = sfit_subset_marginals,
    .top_k = top_k,
    .sample = sfit_subset_sample,
    .covariance_product = sfit_subset_covariance_product,
    .costs = SFIT_COSTS_IN_TABLE,
};
