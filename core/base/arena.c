// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/arena.h"

#include "core/base/memory.h"

#include <stdalign.h>
#include <stdint.h>

enum { ALIGNMENT = 64, SMALLEST_BLOCK = 1 << 16 };

typedef struct sfit_arena_block {
  struct sfit_arena_block *next;
  size_t capacity;
  alignas(ALIGNMENT) unsigned char bytes[];
} block;

static void free_from(block *first) {
  while (first != NULL) {
    block *next = first->next;
    free(first);
    first = next;
  }
}

// Moves on to the next block. One that is too small is replaced, with the spares after it.
static bool advance(sfit_arena *arena, size_t bytes) {
  block **link = arena->current != NULL ? &arena->current->next : &arena->first;
  if (*link == NULL || (*link)->capacity < bytes) {
    free_from(*link);
    const size_t spare = sfit_min(bytes / 8, SMALLEST_BLOCK); // for the small takes that follow
    const size_t capacity =
        sfit_max(bytes + spare, sfit_max(arena->least_block, SMALLEST_BLOCK) - sizeof(block));
    *link = sfit_allocate_aligned(1, sizeof(block) + capacity);
    if (*link == NULL) {
      return false;
    }
    (*link)->capacity = capacity;
  }
  arena->current = *link;
  arena->used = 0;
  return true;
}

void *sfit_arena_take(sfit_arena *arena, size_t count, size_t item_bytes) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes > PTRDIFF_MAX / 2) {
    return NULL;
  }
  bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  const bool full = arena->current == NULL || arena->current->capacity - arena->used < bytes;
  if (full && !advance(arena, bytes)) {
    return NULL;
  }
  void *taken = arena->current->bytes + arena->used;
  arena->used += bytes;
  return taken;
}

sfit_arena_mark sfit_arena_here(const sfit_arena *arena) {
  return (sfit_arena_mark){arena->current, arena->used};
}

void sfit_arena_rewind(sfit_arena *arena, sfit_arena_mark mark) {
  arena->current = mark.block;
  arena->used = mark.used;
}

size_t sfit_arena_bytes(const sfit_arena *arena) {
  size_t bytes = 0;
  for (const block *at = arena->first; arena->current != NULL && at != arena->current->next;
       at = at->next) {
    bytes += at->capacity;
  }
  return bytes;
}

void sfit_arena_free(sfit_arena *arena) {
  free_from(arena->first);
  *arena = (sfit_arena){0};
}
