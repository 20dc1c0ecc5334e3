// SPDX-License-Identifier: GPL-3.0-or-later
// A dictionary that numbers distinct strings from 0, in the order they were added.
// Zero-initialise to start. Many threads may look up at once.
#ifndef SFIT_CORE_BASE_NAMES_H
#define SFIT_CORE_BASE_NAMES_H

#include "core/base/buffer.h"

#define SFIT_NO_ID UINT32_MAX

typedef struct sfit_names {
  size_t count;
  sfit_buffer text; // the names, each followed by a NUL
  size_t *starts;   // [count + 1], into `text`
  size_t starts_capacity;
  struct sfit_names_slot {
    uint32_t hash;
    uint32_t id_plus_one; // 0 in an empty slot
  } * slots;
  size_t slot_count; // a power of two
} sfit_names;

// The name's number, new if need be; SFIT_NO_ID if no memory is left.
uint32_t sfit_names_add(sfit_names *names, const char *name, size_t length);
// The name's number, or SFIT_NO_ID.
uint32_t sfit_names_find(const sfit_names *names, const char *name, size_t length);

// The same in two steps, so that a caller with many names can hash them all, which also starts
// fetching their slots, before it waits for the first.
uint32_t sfit_names_hash(const sfit_names *names, const char *name, size_t length);
uint32_t sfit_names_add_hashed(sfit_names *names, const char *name, size_t length, uint32_t hash);
uint32_t sfit_names_find_hashed(const sfit_names *names, const char *name, size_t length,
                                uint32_t hash);

// Starts fetching the slot of a hash that was made long before.
static inline void sfit_names_prefetch_slot(const sfit_names *names, uint32_t hash) {
  if (names->slots != NULL) {
    __builtin_prefetch(&names->slots[hash & (names->slot_count - 1)]);
  }
}

// Between those steps, starts to fetch where the hash's likely name starts or, a pass later, its
// text.
void sfit_names_prefetch(const sfit_names *names, uint32_t hash, bool text);

// Sizes the table for `count` names in all, so that adding them never rebuilds it.
bool sfit_names_reserve(sfit_names *names, size_t count);

// For names whose `count`, `text` and `starts` were filled in directly: makes the slots, and says
// whether a name stands twice. False if no memory is left.
bool sfit_names_index(sfit_names *names, bool *repeated);

// Fills empty names, which the caller frees in any case. False if no memory is left.
bool sfit_names_copy(const sfit_names *names, int threads, sfit_names *copy);

// Valid until the next name is added.
static inline const char *sfit_names_text(const sfit_names *names, size_t id) {
  return names->text.bytes + names->starts[id];
}

static inline size_t sfit_names_length(const sfit_names *names, size_t id) {
  return names->starts[id + 1] - names->starts[id] - 1;
}

void sfit_names_free(sfit_names *names);

#endif
