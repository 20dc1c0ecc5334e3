// SPDX-License-Identifier: GPL-3.0-or-later
// Segments, and the data's tags that spell them. A segment is a span, or one item outside any.
//
// Each segmentation has one spelling among a structure's outputs, so that Z counts it once: that of
// the scheme in which the training data is written. Reading is as lenient as core/data/tags.h: in
// IOB2, an I tag that continues nothing gives the same output as B.
#ifndef SFIT_STRUCTURES_SPELLING_H
#define SFIT_STRUCTURES_SPELLING_H

#include "core/data/tags.h"

#include <math.h>

// Models store these numbers. BILOU and BMES are IOBES in other letters.
typedef enum sfit_scheme {
  SFIT_SCHEME_IOB2,
  SFIT_SCHEME_IOBS, // IOBES without E
  SFIT_SCHEME_IOBES,
  SFIT_SCHEME_IOB1,
  SFIT_SCHEME_IOE2,
  SFIT_SCHEME_IOE1,
  SFIT_SCHEME_IOBE_B, // IOBES with B in place of S,
  SFIT_SCHEME_IOBE_E, // or with E
  SFIT_SCHEMES,
} sfit_scheme;

// The scheme that the fewest of the outputs' tags contradict. Null outputs leave it to the labels.
sfit_scheme sfit_scheme_of(const sfit_problem *problem, const sfit_outputs *outputs);

// The role of the tag that a scheme gives an item, in a segment that touches none of its type.
sfit_tag_role sfit_scheme_letter(sfit_scheme scheme, sfit_tag_role role);

#define SFIT_NO_TAG (-1)

// The label that spells each role, or SFIT_NO_TAG.
typedef struct sfit_segment_type {
  const char *name;
  int32_t tags[SFIT_TAG_ROLES];
  int32_t touching[SFIT_TAG_ROLES]; // where the next segment on the marked side has this type too
} sfit_segment_type;

typedef struct sfit_spelling {
  size_t label_count;
  sfit_tag *tags;      // [label_count]
  size_t *label_types; // [label_count]
  size_t type_count;
  size_t span_types; // all but O, which is the last type if the labels have it
  sfit_segment_type *types;
  bool marks_starts;    // as IOB1 and IOB2 do. The others mark ends
  bool reads_neighbour; // some tag depends on whether its segment touches one of its type
} sfit_spelling;

typedef struct sfit_segment {
  size_t start;
  size_t length;
  size_t type;
} sfit_segment;

// From the problem's labels, in memory of the instance. `user` names who needs them to be tags.
sfit_status sfit_spelling_create(sfit_problem *problem, const char *user, sfit_scheme scheme,
                                 sfit_spelling *spelling);

// Whether the labels hold the tags for such a segment.
bool sfit_spelling_has(const sfit_spelling *spelling, size_t type, size_t length);
// In IOB, a type with no B tag cannot follow itself, since the two segments would read as one.
bool sfit_spelling_may_follow(const sfit_spelling *spelling, size_t before, size_t after);
// SFIT_IMPOSSIBLE unless both hold, for a segment after one of the type `before`.
sfit_status sfit_spelling_check(const sfit_spelling *spelling, sfit_segment segment, size_t before,
                                sfit_error *error);

// Whether the tag of an item in that role may depend on the segment next to it.
static inline bool sfit_spelling_marks(const sfit_spelling *spelling, sfit_tag_role role) {
  return role == SFIT_TAG_SINGLE ||
         role == (spelling->marks_starts ? SFIT_TAG_FIRST : SFIT_TAG_LAST);
}

static inline sfit_tag_role sfit_role_at(bool first, bool last) {
  if (first) {
    return last ? SFIT_TAG_SINGLE : SFIT_TAG_FIRST;
  }
  return last ? SFIT_TAG_LAST : SFIT_TAG_MIDDLE;
}

static inline sfit_tag_role sfit_segment_role(sfit_segment segment, size_t item) {
  return sfit_role_at(item == segment.start, item + 1 == segment.start + segment.length);
}

// The segment that starts at `start`, in an output of n labels.
sfit_segment sfit_spelling_read(const sfit_spelling *spelling, const int32_t *output, size_t n,
                                size_t start);
// Writes tags that read as the segment, whatever is beside it. If the spelling reads neighbours,
// the whole output then needs sfit_spelling_respell.
void sfit_spelling_write(const sfit_spelling *spelling, sfit_segment segment, int32_t *output);
// Gives an output its one spelling. It keeps a tag for which the labels have no other.
void sfit_spelling_respell(const sfit_spelling *spelling, int32_t *output, size_t n);

// The gold tags that an example's cost counts from: respelt if all are known, and else as they are.
void sfit_spelling_gold(const sfit_spelling *spelling, const sfit_example *example, int32_t *gold);

// What a tag at an item adds to an output's score: -INFINITY if it is not allowed, and else its
// cost. `gold` is from sfit_spelling_gold, and may be null without a cost.
static inline double sfit_tag_score(const sfit_example *example, const int32_t *gold, size_t item,
                                    int32_t tag) {
  if (tag == SFIT_NO_TAG ||
      (example->allowed != NULL && !example->allowed[item * example->values + (size_t)tag])) {
    return -INFINITY;
  }
  return example->cost != 0 && gold[item] != SFIT_UNKNOWN && gold[item] != tag ? example->cost : 0;
}

// The longest segment in the training outputs, with any unknown tags that it may need.
size_t sfit_spelling_longest(const sfit_spelling *spelling, const sfit_outputs *outputs);

#endif
