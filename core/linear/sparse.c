// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/linear/sparse.h"

#include "core/base/sort.h"

// Finds each target's keys: starts[l] up to starts[l + 1]. Returns the number of lists.
static size_t find_lists(const sfit_entries *entries, size_t listed, uint32_t *targets,
                         uint32_t *starts) {
  size_t count = 0;
  if (listed > 0) {
    for (size_t i = 0; count < listed; count++) {
      targets[count] = (uint32_t)count;
      starts[count] = (uint32_t)i;
      while (i < entries->count && sfit_key_high(entries->keys[i]) == count) {
        i++;
      }
    }
  } else {
    for (size_t i = 0; i < entries->count; i++) {
      targets[count] = sfit_key_high(entries->keys[i]);
      starts[count] = (uint32_t)i;
      count += i == 0 || targets[count] != sfit_key_high(entries->keys[i - 1]);
    }
  }
  starts[count] = (uint32_t)entries->count;
  return count;
}

bool sfit_sparse_build(const sfit_entries *entries, size_t listed, sfit_arena *scratch,
                       sfit_arena *store, sfit_sparse *sparse) {
  const size_t most = entries->count + listed + 1;
  uint64_t *spare = sfit_arena_take(scratch, most, sizeof *spare);
  uint64_t *order = sfit_arena_take(scratch, most, sizeof *order); // (length, list)
  uint32_t *targets = sfit_arena_take(scratch, most, sizeof *targets);
  uint32_t *starts = sfit_arena_take(scratch, most, sizeof *starts);
  if (spare == NULL || order == NULL || targets == NULL || starts == NULL) {
    return false;
  }
  sfit_sort_by_high(entries->keys, spare, listed > 0 ? 0 : entries->count);
  const size_t count = find_lists(entries, listed, targets, starts);
  for (size_t l = 0; l < count; l++) {
    order[l] = sfit_key(starts[l + 1] - starts[l], l);
  }
  sfit_sort_by_high(order, spare, count);
  size_t run_count = 0;
  for (size_t l = 0; l < count; l++) {
    run_count += l == 0 || sfit_key_high(order[l]) != sfit_key_high(order[l - 1]);
  }
  *sparse = (sfit_sparse){sfit_arena_take(store, run_count, sizeof *sparse->runs), 0};
  uint32_t *ids = sfit_arena_take(store, count + entries->count + SFIT_LISTS_SLACK, sizeof *ids);
  double *values =
      entries->values != NULL ? sfit_arena_take(store, entries->count, sizeof *values) : NULL;
  if (sparse->runs == NULL || ids == NULL || (entries->values != NULL && values == NULL)) {
    return false;
  }
  for (size_t l = 0; l < count; l++) {
    const uint32_t length = sfit_key_high(order[l]);
    if (l == 0 || length != sfit_key_high(order[l - 1])) {
      sparse->runs[sparse->run_count++] = (sfit_lists){0, length, ids, values};
    }
    sparse->runs[sparse->run_count - 1].count++;
    *ids++ = targets[sfit_key_low(order[l])];
    const uint64_t *keys = entries->keys + starts[sfit_key_low(order[l])];
    for (size_t k = 0; k < length; k++) {
      *ids++ = entries->sources[sfit_key_low(keys[k])];
      if (values != NULL) {
        *values++ = entries->values[sfit_key_low(keys[k])];
      }
    }
  }
  for (size_t i = 0; i < SFIT_LISTS_SLACK; i++) {
    ids[i] = 0;
  }
  return true;
}

// Ids between asking for a source and using it: a whole number of lists, for lengths up to 5.
enum { AHEAD = 60 };
_Static_assert((int)AHEAD <= SFIT_LISTS_SLACK, "the ids ahead must be there");

// The sources are far apart, so they are asked for ahead of time.
static inline __attribute__((always_inline)) void run_lists(sfit_lists run, size_t length,
                                                            const double *values, bool transposed,
                                                            const double *from, double *to) {
  const uint32_t *ids = run.ids;
  for (size_t l = 0; l < run.count; l++, ids += length + 1) {
    double cell = transposed ? from[ids[0]] : to[ids[0]];
    for (size_t k = 1; k <= length; k++) {
      const double value = values != NULL ? values[l * length + k - 1] : 1;
      __builtin_prefetch((transposed ? to : from) + ids[k + AHEAD]);
      if (transposed) {
        to[ids[k]] += value * cell;
      } else {
        cell += value * from[ids[k]];
      }
    }
    if (!transposed) {
      to[ids[0]] = cell;
    }
  }
}

static inline __attribute__((always_inline)) void run_any(sfit_lists run, bool transposed,
                                                          const double *from, double *to) {
  if (run.values != NULL) {
    run_lists(run, run.length, run.values, transposed, from, to);
    return;
  }
  switch (run.length) { // most lists are this short
  case 1:
    run_lists(run, 1, NULL, transposed, from, to);
    break;
  case 2:
    run_lists(run, 2, NULL, transposed, from, to);
    break;
  case 3:
    run_lists(run, 3, NULL, transposed, from, to);
    break;
  default:
    run_lists(run, run.length, NULL, transposed, from, to);
  }
}

void sfit_lists_apply(const sfit_lists *lists, const double *sources, double *targets) {
  run_any(*lists, false, sources, targets);
}

void sfit_lists_transpose(const sfit_lists *lists, const double *targets, double *sources) {
  run_any(*lists, true, targets, sources);
}
