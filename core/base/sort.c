// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/sort.h"

#include "core/base/memory.h"
#include "core/base/number.h"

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

bool sfit_level_precedes(const char *name, size_t length, const char *other, size_t other_length) {
  double values[2] = {0};
  const bool numbers[2] = {sfit_number_parse(name, length, &values[0]),
                           sfit_number_parse(other, other_length, &values[1])};
  if (numbers[0] != numbers[1] || (numbers[0] && values[0] != values[1])) {
    return numbers[0] != numbers[1] ? numbers[0] : values[0] < values[1];
  }
  const int order = memcmp(name, other, sfit_min(length, other_length));
  return order != 0 ? order < 0 : length < other_length;
}
