// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/sort.h"

#include <string.h>

enum { DIGIT_BITS = 10, DIGITS = 1 << DIGIT_BITS };

void sfit_sort_by_high(uint64_t *keys, uint64_t *spare, size_t count) {
  uint64_t used = 0;
  for (size_t i = 0; i < count; i++) {
    used |= keys[i];
  }
  uint64_t *from = keys;
  uint64_t *to = spare;
  for (unsigned shift = 32; shift < 64 && used >> shift != 0; shift += DIGIT_BITS) {
    size_t next[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
      next[(from[i] >> shift) % DIGITS + 1]++;
    }
    for (size_t digit = 1; digit < DIGITS; digit++) {
      next[digit] += next[digit - 1];
    }
    for (size_t i = 0; i < count; i++) {
      to[next[(from[i] >> shift) % DIGITS]++] = from[i];
    }
    uint64_t *sorted = to;
    to = from;
    from = sorted;
  }
  if (from != keys) {
    memcpy(keys, from, count * sizeof *keys);
  }
}
