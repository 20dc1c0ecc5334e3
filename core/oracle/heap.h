// SPDX-License-Identifier: GPL-3.0-or-later
// A priority queue for ranking outputs. Its user provides the room.
#ifndef SFIT_CORE_ORACLE_HEAP_H
#define SFIT_CORE_ORACLE_HEAP_H

#include <stdbool.h>
#include <stddef.h>

// The highest priority comes out first and, among equals, the lowest `major`, then `minor`.
typedef struct sfit_heap_entry {
  double priority;
  size_t major;
  size_t minor;
} sfit_heap_entry;

typedef struct sfit_heap {
  sfit_heap_entry *entries;
  size_t count;
} sfit_heap;

static inline bool sfit_heap_before(sfit_heap_entry a, sfit_heap_entry b) {
  if (a.priority != b.priority) {
    return a.priority > b.priority;
  }
  return a.major != b.major ? a.major < b.major : a.minor < b.minor;
}

// The same order, for qsort.
static inline int sfit_heap_compare(const void *a, const void *b) {
  const sfit_heap_entry *first = a;
  const sfit_heap_entry *second = b;
  return sfit_heap_before(*second, *first) - sfit_heap_before(*first, *second);
}

static inline void sfit_heap_push(sfit_heap *heap, sfit_heap_entry entry) {
  size_t i = heap->count++;
  for (; i > 0 && sfit_heap_before(entry, heap->entries[(i - 1) / 2]); i = (i - 1) / 2) {
    heap->entries[i] = heap->entries[(i - 1) / 2];
  }
  heap->entries[i] = entry;
}

static inline sfit_heap_entry sfit_heap_pop(sfit_heap *heap) {
  sfit_heap_entry *entries = heap->entries;
  const sfit_heap_entry first = entries[0];
  const sfit_heap_entry last = entries[--heap->count];
  size_t i = 0;
  for (size_t child = 1; child < heap->count; i = child, child = 2 * i + 1) {
    child += child + 1 < heap->count && sfit_heap_before(entries[child + 1], entries[child]);
    if (!sfit_heap_before(entries[child], last)) {
      break;
    }
    entries[i] = entries[child];
  }
  entries[i] = last;
  return first;
}

#endif
