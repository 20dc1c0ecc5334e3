// SPDX-License-Identifier: GPL-3.0-or-later
// Memory that is handed out piece by piece and taken back all at once. Zero-initialise to start.
#ifndef SFIT_CORE_BASE_ARENA_H
#define SFIT_CORE_BASE_ARENA_H

#include <stddef.h>

typedef struct sfit_arena {
  struct sfit_arena_block *first;
  struct sfit_arena_block *current;
  size_t used;        // of the current block
  size_t least_block; // in bytes; may be raised to have memory in fewer pieces
} sfit_arena;

typedef struct sfit_arena_mark {
  struct sfit_arena_block *block;
  size_t used;
} sfit_arena_mark;

// Aligned to 64 bytes and not zeroed; null if no memory is left.
void *sfit_arena_take(sfit_arena *arena, size_t count, size_t item_bytes);

// Takes back all that was taken since the mark, and keeps the memory for reuse. A zeroed mark is
// the start.
sfit_arena_mark sfit_arena_here(const sfit_arena *arena);
void sfit_arena_rewind(sfit_arena *arena, sfit_arena_mark mark);

// The size of the blocks in use.
size_t sfit_arena_bytes(const sfit_arena *arena);

void sfit_arena_free(sfit_arena *arena);

#endif
