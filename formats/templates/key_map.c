// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/templates/key_map.h"

#include "core/base/memory.h"

bool sfit_key_map_grow(sfit_key_map *map, size_t more) {
  sfit_key_map grown = {.slot_count = 64, .count = map->count, .shift = 64 - 6};
  while (2 * grown.slot_count < 3 * (map->count + more)) {
    grown.slot_count *= 2;
    grown.shift--;
  }
  grown.slots = sfit_allocate_aligned(grown.slot_count, sizeof *grown.slots);
  if (grown.slots == NULL) {
    return false;
  }
  for (size_t i = 0; i < map->slot_count; i++) {
    const sfit_key_slot old = map->slots[i];
    if (old.number != 0) {
      *sfit_key_map_probe(&grown, old.key, sfit_key_map_home(&grown, old.key)) = old;
    }
  }
  free(map->slots);
  *map = grown;
  return true;
}
