// SPDX-License-Identifier: GPL-3.0-or-later
// Segments, and the chunk tags that spell them.
//
// Each segmentation has one spelling among the outputs, so that Z counts it once: IOBES if the
// labels have E or S tags, and else IOB2. Reading is as lenient as conlleval's: an I tag that
// continues nothing opens a segment, which is the same output as if it were B.
#ifndef SFIT_STRUCTURES_SEMI_MARKOV_SEGMENTS_H
#define SFIT_STRUCTURES_SEMI_MARKOV_SEGMENTS_H

#include "core/base/error.h"

#include <sfit/structure.h>

#include <stdbool.h>

enum { SFIT_SEGMENT_MAX_LENGTH = 1 << 20 };

// An item's place in its segment.
typedef enum sfit_role {
  SFIT_ROLE_SINGLE,
  SFIT_ROLE_FIRST,
  SFIT_ROLE_LAST,
  SFIT_ROLE_MIDDLE,
  SFIT_ROLES,
} sfit_role;

#define SFIT_NO_TAG (-1)

typedef struct sfit_segment_type {
  const char *name;
  int32_t tags[SFIT_ROLES]; // the label that spells each role, or SFIT_NO_TAG
} sfit_segment_type;

typedef struct sfit_segment_tag {
  char prefix;
  size_t type;
} sfit_segment_tag;

typedef struct sfit_spelling {
  size_t label_count;
  sfit_segment_tag *tags; // [label_count]
  size_t type_count;
  size_t chunk_types; // all but O, which is the last type if the labels have it
  sfit_segment_type *types;
} sfit_spelling;

typedef struct sfit_segment {
  size_t start;
  size_t length;
  size_t type;
} sfit_segment;

// From the problem's labels, in memory of the instance.
sfit_status sfit_spelling_create(sfit_problem *problem, sfit_spelling *spelling);

// Whether the labels hold the tags for such a segment.
bool sfit_spelling_has(const sfit_spelling *spelling, size_t type, size_t length);
// A type with no B tag cannot follow itself, since the two segments would read as one.
bool sfit_spelling_may_follow(const sfit_spelling *spelling, size_t before, size_t after);

// The segment that starts at `start`, in an output of n labels.
sfit_segment sfit_spelling_read(const sfit_spelling *spelling, const int32_t *output, size_t n,
                                size_t start);
// The tag of one of a segment's items, and of all.
int32_t sfit_spelling_tag(const sfit_spelling *spelling, sfit_segment segment, size_t item);
void sfit_spelling_write(const sfit_spelling *spelling, sfit_segment segment, int32_t *output);

// The longest segment in the training outputs, with any unknown tags that it may need.
size_t sfit_spelling_longest(const sfit_spelling *spelling, const sfit_outputs *outputs);

#endif
