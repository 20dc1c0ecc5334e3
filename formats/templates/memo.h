// SPDX-License-Identifier: GPL-3.0-or-later
// Remembers which attribute a template gives for the ids of its macros, so that an attribute's
// name is spelled out only the first time. Failed allocations set the reader's `failed`.
#ifndef SFIT_FORMATS_TEMPLATES_MEMO_H
#define SFIT_FORMATS_TEMPLATES_MEMO_H

#include "formats/reading.h"
#include "formats/templates/tracks.h"

// What a macro reads for a run of rows: row i has ids[i * stride].
typedef struct sfit_operand {
  const uint32_t *ids;
  size_t stride;
} sfit_operand;

// The ids of %direction and %distance, for a head that stands `offset` items from its dependent.
// An offset of 0 stands for the root.
uint32_t sfit_arc_direction(ptrdiff_t offset);
uint32_t sfit_arc_distance(ptrdiff_t offset);

typedef struct sfit_memo {
  sfit_reader *reader;
  const sfit_tracks *tracks;
  struct sfit_memo_page *pages; // [templates]
  struct sfit_memo_miss *misses;
  size_t miss_count;
  size_t misses_capacity;
  sfit_buffer names; // of the misses
  bool remembering;  // from the second block of rows on, since a short text has only one
} sfit_memo;

// Start from a zeroed memo.
bool sfit_memo_start(sfit_memo *memo, sfit_reader *reader, const sfit_tracks *tracks);
// Sets found[i * stride] to the attribute of each of `count` rows, or SFIT_NO_ID. New ones are set
// only by sfit_memo_resolve, so that their waits for memory overlap. Ask the templates of items or
// steps in their order, each for the same rows.
void sfit_memo_ask(sfit_memo *memo, size_t template, const sfit_operand *operands, size_t count,
                   uint32_t *found, size_t stride);
void sfit_memo_resolve(sfit_memo *memo);
// What a fresh memo on the same tracks would save.
size_t sfit_memo_tuple_bytes(const sfit_memo *memo);
// That, and a slot for each value that a template with one macro can read. Any memo on these tracks
// needs those at once, so they count even before it is asked.
size_t sfit_memo_bytes(const sfit_memo *memo);
void sfit_memo_free(sfit_memo *memo);

#endif
