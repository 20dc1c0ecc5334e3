// SPDX-License-Identifier: GPL-3.0-or-later
// Sorting keys in linear time, and the order of names.
#ifndef SFIT_CORE_BASE_SORT_H
#define SFIT_CORE_BASE_SORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Two 32-bit numbers as one key that sorts by the first.
static inline uint64_t sfit_key(size_t high, size_t low) {
  return (uint64_t)high << 32 | low;
}

static inline uint32_t sfit_key_high(uint64_t key) {
  return (uint32_t)(key >> 32);
}

static inline uint32_t sfit_key_low(uint64_t key) {
  return (uint32_t)key;
}

// A stable sort by the keys' high halves. `spare` is scratch space of the same size.
void sfit_sort_by_high(uint64_t *keys, uint64_t *spare, size_t count);

// Whether one name sorts before another: numbers first and by value, then text by its bytes.
bool sfit_level_precedes(const char *name, size_t length, const char *other, size_t other_length);

#endif
