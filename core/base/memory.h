// SPDX-License-Identifier: GPL-3.0-or-later
// Allocation with checked sizes. Whatever these return is released with free().
#ifndef SFIT_CORE_BASE_MEMORY_H
#define SFIT_CORE_BASE_MEMORY_H

#include "core/base/error.h"
#include "core/base/machine.h"

#include <stdbool.h>
#include <stdlib.h>

#define SFIT_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t sfit_min(size_t a, size_t b) {
  return a < b ? a : b;
}

static inline size_t sfit_max(size_t a, size_t b) {
  return a > b ? a : b;
}

// Zeroed memory, or null. A count of 0 still gives a pointer.
void *sfit_allocate(size_t count, size_t item_bytes);

// The same for arrays in hot loops: aligned to 64 bytes and, if large, on huge pages.
void *sfit_allocate_aligned(size_t count, size_t item_bytes);
// The same, not zeroed. The threads that fill it then share the cost of its new pages.
void *sfit_allocate_unset(size_t count, size_t item_bytes);

// Makes room for `needed` items in the array whose pointer is at `array`, growing by half at a
// time. New room is not zeroed. One that starts large gets huge pages. On failure it is as it was.
bool sfit_grow(void *array, size_t *capacity, size_t needed, size_t item_bytes);

#define SFIT_RESERVE(array, capacity, needed)                                                      \
  ((needed) <= (capacity) || sfit_grow(&(array), &(capacity), needed, sizeof *(array)))

// Refuses work that needs more than sfit_memory_limit, before anything is allocated. `what`
// completes
// "... need 40 GB of memory".
sfit_status sfit_memory_check(double bytes, const char *what, const char *cure, sfit_error *error);

#endif
