// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/linear/plan.h"

#include "core/base/memory.h"
#include "core/base/sort.h"

enum {
  // A batch's scores and their gradient stay in a core's second-level cache.
  BATCH_CELLS = 1 << 15,
  BATCH_EXAMPLES = 256,
  // Oracles run several examples side by side, which is worth more than the cache up to this size.
  FEW_EXAMPLES = 8,
  LARGE_BATCH_CELLS = 1 << 19,
  // Examples are sorted by length only within windows, since neighbours share their rare
  // attributes.
  WINDOW = 512,
  // Small data is cut finer, so that threads have batches to share.
  BATCHES_PER_THREAD = 8,
  SMALLEST_BATCH = 32,
};

static size_t cells_of(const sfit_oracle *oracle, size_t items, bool constant) {
  size_t cells = 0;
  for (size_t t = 0; t < oracle->table_count; t++) {
    const sfit_source source = oracle->tables[t].source;
    if ((source == SFIT_SOURCE_CONSTANT) == constant) {
      cells += sfit_source_rows(source, items) * oracle->strides[t];
    }
  }
  return cells;
}

static bool has_steps(const sfit_oracle *oracle) {
  bool found = false;
  for (size_t t = 0; t < oracle->table_count; t++) {
    found |= oracle->tables[t].source == SFIT_SOURCE_STEP && oracle->tables[t].columns > 0;
  }
  return found;
}

// Sorts up to a window of examples, longest first.
static void sort_window(const sfit_dataset *data, size_t *examples, size_t count) {
  uint64_t keys[WINDOW];
  uint64_t spare[WINDOW];
  size_t unsorted[WINDOW];
  for (size_t i = 0; i < count; i++) {
    unsorted[i] = examples[i];
    keys[i] = sfit_key(sfit_min(data->records[examples[i]].items, UINT32_MAX), count - 1 - i);
  }
  sfit_sort_by_high(keys, spare, count);
  for (size_t i = 0; i < count; i++) {
    examples[i] = unsorted[count - 1 - sfit_key_low(keys[count - 1 - i])];
  }
}

static bool cut_batches(const sfit_oracle *oracle, const sfit_dataset *data, size_t threads,
                        sfit_plan *plan) {
  plan->order = sfit_allocate(data->count, sizeof *plan->order);
  if (plan->order == NULL) {
    return false;
  }
  size_t count = 0;
  for (size_t i = 0; i < data->count; i++) {
    plan->order[count] = i;
    count += data->records[i].weight != 0;
  }
  // Each batch has its own row of every constant table, which should be the lesser part of it.
  const size_t budget = sfit_max(BATCH_CELLS, 4 * cells_of(oracle, 1, true));
  const size_t most =
      sfit_min(BATCH_EXAMPLES, sfit_max(SMALLEST_BATCH, count / (threads * BATCHES_PER_THREAD)));
  // Long examples too are left for other threads.
  // Examples whose steps have scores of their own share no work.
  const size_t few = has_steps(oracle) ? 1 : sfit_min(FEW_EXAMPLES, sfit_max(count / threads, 1));
  size_t capacity = 0;
  size_t cells = 0;
  sfit_batch *batch = NULL;
  for (size_t i = 0; i < count; i++) {
    if (i % WINDOW == 0) {
      sort_window(data, plan->order + i, sfit_min(WINDOW, count - i));
    }
    const size_t own = cells_of(oracle, data->records[plan->order[i]].items, false);
    if (batch == NULL || i % WINDOW == 0 || batch->count == most ||
        cells + own > sfit_max(budget, LARGE_BATCH_CELLS) ||
        (cells + own > budget && batch->count >= few &&
         (few < FEW_EXAMPLES || batch->count % 4 == 0))) {
      if (!SFIT_RESERVE(plan->batches, capacity, plan->batch_count + 1)) {
        return false;
      }
      batch = &plan->batches[plan->batch_count++];
      *batch = (sfit_batch){.examples = plan->order + i};
      cells = 0;
    }
    batch->count++;
    cells += own;
  }
  return true;
}

// Part scores and attribute entries, as a measure of the work.
static double cost_of(const sfit_oracle *oracle, const sfit_dataset *data,
                      const sfit_batch *batch) {
  size_t cost = cells_of(oracle, 1, true);
  for (size_t i = 0; i < batch->count; i++) {
    cost += cells_of(oracle, data->records[batch->examples[i]].items, false);
    for (size_t t = 0; t < oracle->table_count; t++) {
      cost += sfit_dataset_rows(data, batch->examples[i], oracle->tables[t].source).entries;
    }
  }
  return (double)cost;
}

// A batch goes to the shard in whose share of the work its middle lies.
static void cut_shards(const sfit_oracle *oracle, const sfit_dataset *data, sfit_plan *plan) {
  double total = 0;
  for (size_t b = 0; b < plan->batch_count; b++) {
    total += cost_of(oracle, data, &plan->batches[b]);
  }
  double before = 0;
  for (size_t b = 0; b < plan->batch_count; b++) {
    sfit_batch *batch = &plan->batches[b];
    const double cost = cost_of(oracle, data, batch);
    const double share = (before + cost / 2) / (total + 1);
    sfit_shard *shard = &plan->shards[(size_t)(share * (double)plan->shard_count)];
    shard->batches = shard->count++ == 0 ? batch : shard->batches;
    before += cost;
  }
}

bool sfit_plan_create(const sfit_oracle *oracle, const sfit_dataset *data, size_t threads,
                      sfit_plan *plan) {
  *plan = (sfit_plan){0};
  const bool cut = cut_batches(oracle, data, threads, plan);
  const size_t count = sfit_max(sfit_min(threads, plan->batch_count), 1);
  plan->shards = cut ? sfit_allocate(count, sizeof *plan->shards) : NULL;
  if (plan->shards == NULL) {
    sfit_plan_free(plan);
    *plan = (sfit_plan){0};
    return false;
  }
  plan->shard_count = count;
  cut_shards(oracle, data, plan);
  return true;
}

void sfit_plan_free(sfit_plan *plan) {
  for (size_t s = 0; s < plan->shard_count; s++) {
    sfit_arena_free(&plan->shards[s].store);
  }
  free(plan->shards);
  free(plan->batches);
  free(plan->order);
  *plan = (sfit_plan){0};
}
