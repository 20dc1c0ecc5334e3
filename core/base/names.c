// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/names.h"

#include "core/base/memory.h"
#include "core/base/threads.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct sfit_names_slot slot;

// The slot that holds the name, or the empty one where it would go.
static inline slot *probe(const sfit_names *names, const char *name, size_t length, uint32_t hash) {
  const size_t mask = names->slot_count - 1;
  for (size_t i = hash & mask;; i = (i + 1) & mask) {
    slot *found = &names->slots[i];
    const size_t id = (size_t)found->id_plus_one - 1;
    if (found->id_plus_one == 0 || (found->hash == hash && sfit_names_length(names, id) == length &&
                                    memcmp(sfit_names_text(names, id), name, length) == 0)) {
      return found;
    }
  }
}

bool sfit_names_reserve(sfit_names *names, size_t count) {
  if (count >= SFIT_NO_ID / 2) {
    return false;
  }
  size_t slot_count = sfit_max(names->slot_count, 16);
  while (slot_count / 3 * 2 < count) {
    slot_count *= 2;
  }
  if (slot_count == names->slot_count) {
    return true;
  }
  slot *slots = sfit_allocate_aligned(slot_count, sizeof *slots);
  if (slots == NULL) {
    return false;
  }
  for (size_t old = 0; old < names->slot_count; old++) {
    if (names->slots[old].id_plus_one != 0) {
      size_t i = names->slots[old].hash & (slot_count - 1);
      while (slots[i].id_plus_one != 0) {
        i = (i + 1) & (slot_count - 1);
      }
      slots[i] = names->slots[old];
    }
  }
  free(names->slots);
  names->slots = slots;
  names->slot_count = slot_count;
  return true;
}

uint32_t sfit_names_hash(const sfit_names *names, const char *name, size_t length) {
  const uint32_t hash = (uint32_t)XXH3_64bits(name, length);
  sfit_names_prefetch_slot(names, hash);
  return hash;
}

void sfit_names_prefetch(const sfit_names *names, uint32_t hash, bool text) {
  const size_t mask = names->slot_count - 1;
  for (size_t i = hash & mask; names->slots != NULL && names->slots[i].id_plus_one != 0;
       i = (i + 1) & mask) {
    if (names->slots[i].hash == hash) {
      const size_t *start = &names->starts[names->slots[i].id_plus_one - 1];
      __builtin_prefetch(text ? (const void *)(names->text.bytes + *start) : start);
      return;
    }
  }
}

uint32_t sfit_names_find_hashed(const sfit_names *names, const char *name, size_t length,
                                uint32_t hash) {
  return names->slots != NULL ? probe(names, name, length, hash)->id_plus_one - 1 : SFIT_NO_ID;
}

uint32_t sfit_names_add_hashed(sfit_names *names, const char *name, size_t length, uint32_t hash) {
  slot *place = names->slots != NULL ? probe(names, name, length, hash) : NULL;
  if (place != NULL && place->id_plus_one != 0) {
    return place->id_plus_one - 1;
  }
  if (place == NULL || names->count >= names->slot_count / 3 * 2) {
    if (!sfit_names_reserve(names, names->count + 1)) {
      return SFIT_NO_ID;
    }
    place = probe(names, name, length, hash);
  }
  char *room = SFIT_RESERVE(names->starts, names->starts_capacity, names->count + 2)
                   ? sfit_buffer_extend(&names->text, length + 1)
                   : NULL;
  if (room == NULL) {
    return SFIT_NO_ID;
  }
  sfit_copy_short(room, name, length);
  room[length] = '\0';
  const uint32_t id = (uint32_t)names->count++;
  names->starts[id] = names->text.length - length - 1;
  names->starts[id + 1] = names->text.length;
  *place = (slot){hash, id + 1};
  return id;
}

bool sfit_names_index(sfit_names *names, bool *repeated) {
  enum { AHEAD = 16 }; // names between asking for a slot and filling it
  uint32_t hashes[AHEAD];
  *repeated = false;
  if (!sfit_names_reserve(names, names->count)) {
    return false;
  }
  for (size_t next = 0; next < names->count + AHEAD; next++) {
    if (next >= AHEAD) {
      const size_t id = next - AHEAD;
      const uint32_t hash = hashes[next % AHEAD];
      slot *place = probe(names, sfit_names_text(names, id), sfit_names_length(names, id), hash);
      *repeated |= place->id_plus_one != 0;
      *place = (slot){hash, (uint32_t)id + 1};
    }
    if (next < names->count) {
      hashes[next % AHEAD] =
          sfit_names_hash(names, sfit_names_text(names, next), sfit_names_length(names, next));
    }
  }
  return true;
}

uint32_t sfit_names_find(const sfit_names *names, const char *name, size_t length) {
  return sfit_names_find_hashed(names, name, length, sfit_names_hash(names, name, length));
}

uint32_t sfit_names_add(sfit_names *names, const char *name, size_t length) {
  return sfit_names_add_hashed(names, name, length, sfit_names_hash(names, name, length));
}

bool sfit_names_copy(const sfit_names *names, int threads, sfit_names *copy) {
  if (names->count == 0) {
    return true;
  }
  const size_t length = names->text.length;
  const size_t starts = names->count + 1;
  *copy = (sfit_names){
      .count = names->count,
      .text = {sfit_threads_copy(names->text.bytes, length + 1, threads), length, length + 1,
               false},
      .starts = sfit_threads_copy(names->starts, starts * sizeof *names->starts, threads),
      .starts_capacity = starts,
      .slots = sfit_threads_copy(names->slots, names->slot_count * sizeof(slot), threads),
      .slot_count = names->slot_count};
  return copy->text.bytes != NULL && copy->starts != NULL && copy->slots != NULL;
}

void sfit_names_free(sfit_names *names) {
  sfit_buffer_free(&names->text);
  free(names->starts);
  free(names->slots);
  *names = (sfit_names){0};
}
