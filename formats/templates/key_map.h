// SPDX-License-Identifier: GPL-3.0-or-later
// A hash table from 64-bit keys to numbers above 0. Zero-initialise to start, and free `slots`.
#ifndef SFIT_FORMATS_TEMPLATES_KEY_MAP_H
#define SFIT_FORMATS_TEMPLATES_KEY_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct sfit_key_slot {
  uint64_t key;
  uint32_t number; // 0 in an empty slot
} sfit_key_slot;

typedef struct sfit_key_map {
  sfit_key_slot *slots;
  size_t slot_count; // a power of two
  size_t count;
  unsigned shift; // 64 less the logarithm of `slot_count`
} sfit_key_map;

// Doubles the slots until they have room for `more` keys. False if no memory is left.
bool sfit_key_map_grow(sfit_key_map *map, size_t more);

// The slots are kept at most two thirds full.
static inline bool sfit_key_map_reserve(sfit_key_map *map, size_t more) {
  return 3 * (map->count + more) <= 2 * map->slot_count || sfit_key_map_grow(map, more);
}

// Where the search for a key starts.
static inline size_t sfit_key_map_home(const sfit_key_map *map, uint64_t key) {
  return (size_t)((key ^ key >> 29) * 0x9e3779b97f4a7c15U >> map->shift);
}

// The key's slot, or the empty one for the caller to fill and count.
static inline sfit_key_slot *sfit_key_map_probe(const sfit_key_map *map, uint64_t key, size_t at) {
  while (map->slots[at].key != key && map->slots[at].number != 0) {
    at = (at + 1) & (map->slot_count - 1);
  }
  return &map->slots[at];
}

#endif
