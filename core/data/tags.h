// SPDX-License-Identifier: GPL-3.0-or-later
// Span tags, such as O and B-PER, and the spans that a sequence of them marks. One rule reads IOB1,
// IOB2, IOE1, IOE2, IOBES, BILOU and BMES, and agrees with conlleval where the tags are ill-formed.
#ifndef SFIT_CORE_DATA_TAGS_H
#define SFIT_CORE_DATA_TAGS_H

#include "core/data/dataset.h"

#include <string.h>

// An item's place in its span, and the letters that name it.
typedef enum sfit_tag_role {
  SFIT_TAG_SINGLE,  // S, U
  SFIT_TAG_FIRST,   // B
  SFIT_TAG_LAST,    // E, L
  SFIT_TAG_MIDDLE,  // I, M
  SFIT_TAG_OUTSIDE, // O
  SFIT_TAG_NONE,    // the label is no tag, and is in no span
} sfit_tag_role;

#define SFIT_TAG_ROLES SFIT_TAG_OUTSIDE // how many lie within a span

typedef struct sfit_tag {
  sfit_tag_role role;
  const char *type; // the label's end, after - or _; empty if it has none
} sfit_tag;

sfit_tag sfit_tag_parse(const char *label);

static inline bool sfit_tag_is_in_span(sfit_tag tag) {
  return tag.role < SFIT_TAG_OUTSIDE;
}

// Such as B-PER.
static inline bool sfit_label_is_typed_tag(const char *label) {
  return sfit_tag_parse(label).type[0] != '\0';
}

static inline bool sfit_tag_may_go_on(sfit_tag tag) {
  return tag.role == SFIT_TAG_FIRST || tag.role == SFIT_TAG_MIDDLE;
}

static inline bool sfit_tag_may_join(sfit_tag tag) {
  return tag.role == SFIT_TAG_MIDDLE || tag.role == SFIT_TAG_LAST;
}

// Whether two adjacent items with these tags are in one span.
static inline bool sfit_tags_join(sfit_tag before, sfit_tag after) {
  return sfit_tag_may_go_on(before) && sfit_tag_may_join(after) &&
         strcmp(before.type, after.type) == 0;
}

// Whether the labels are span tags, but for a few strays. Parts of speech such as S_NOM are not.
bool sfit_labels_are_tags(const sfit_names *labels);

// The tag of each of the data's labels, new ones included, to free. Null if no memory is left.
sfit_tag *sfit_dataset_tags(const sfit_dataset *data);

// Items `start` to `end` - 1. Its type is that of their tags.
typedef struct sfit_item_range {
  size_t start;
  size_t end;
} sfit_item_range;

// Moves `span`, which is zeroed at first, to the output's next span. False if none is left. `tags`
// has an entry for each label, and an unknown label is in no span.
bool sfit_tags_next_span(const sfit_tag *tags, const int32_t *output, size_t items,
                         sfit_item_range *span);

#endif
