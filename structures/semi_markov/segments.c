// SPDX-License-Identifier: GPL-3.0-or-later
#include "structures/semi_markov/segments.h"

#include "core/base/memory.h"
#include "core/data/tags.h"

static size_t find_type(sfit_spelling *spelling, const char *name) {
  size_t type = 0;
  while (type < spelling->chunk_types && strcmp(spelling->types[type].name, name) != 0) {
    type++;
  }
  if (type == spelling->chunk_types) {
    spelling->types[spelling->chunk_types++] =
        (sfit_segment_type){name, {SFIT_NO_TAG, SFIT_NO_TAG, SFIT_NO_TAG, SFIT_NO_TAG}};
  }
  return type;
}

// Gives each label the role that it has under IOBES.
static sfit_status read_labels(sfit_problem *problem, sfit_spelling *spelling) {
  static const char prefixes[] = "SBEI"; // in the order of the roles
  int32_t outside = SFIT_NO_TAG;
  for (size_t label = 0; label < problem->label_count; label++) {
    const sfit_tag tag = sfit_tag_parse(problem->labels[label]);
    if (tag.prefix == 'O') {
      outside = (int32_t)label;
      continue;
    }
    if (tag.prefix == 0) {
      return SFIT_FAIL(problem->error, SFIT_INVALID,
                       "semi_markov needs chunk tags such as B-NP, I-NP and O, and the label '%s' "
                       "is none; point data.label at such a column, or use structure chain",
                       problem->labels[label]);
    }
    const size_t type = find_type(spelling, tag.type);
    int32_t *slot = &spelling->types[type].tags[strchr(prefixes, tag.prefix) - prefixes];
    if (*slot != SFIT_NO_TAG) {
      return SFIT_FAIL(problem->error, SFIT_INVALID,
                       "the labels '%s' and '%s' are the same tag; write it one way",
                       problem->labels[*slot], problem->labels[label]);
    }
    *slot = (int32_t)label;
    spelling->tags[label] = (sfit_segment_tag){tag.prefix, type};
  }
  spelling->type_count = spelling->chunk_types;
  if (outside != SFIT_NO_TAG) {
    spelling->tags[outside] = (sfit_segment_tag){'O', spelling->type_count};
    spelling->types[spelling->type_count++] =
        (sfit_segment_type){"O", {outside, SFIT_NO_TAG, SFIT_NO_TAG, SFIT_NO_TAG}};
  }
  return SFIT_OK;
}

// In a scheme that lacks a prefix, another stands in for it.
static void fill_roles(sfit_spelling *spelling) {
  bool has[SFIT_ROLES] = {false};
  for (size_t t = 0; t < spelling->chunk_types; t++) {
    for (size_t role = 0; role < SFIT_ROLES; role++) {
      has[role] |= spelling->types[t].tags[role] != SFIT_NO_TAG;
    }
  }
  for (size_t t = 0; t < spelling->chunk_types; t++) {
    int32_t *tags = spelling->types[t].tags;
    if (!has[SFIT_ROLE_LAST]) {
      tags[SFIT_ROLE_LAST] = tags[SFIT_ROLE_MIDDLE];
    }
    if (!has[SFIT_ROLE_LAST] && !has[SFIT_ROLE_SINGLE]) {
      if (tags[SFIT_ROLE_FIRST] == SFIT_NO_TAG) {
        tags[SFIT_ROLE_FIRST] = tags[SFIT_ROLE_MIDDLE];
      }
      tags[SFIT_ROLE_SINGLE] = tags[SFIT_ROLE_FIRST];
    }
  }
}

sfit_status sfit_spelling_create(sfit_problem *problem, sfit_spelling *spelling) {
  *spelling = (sfit_spelling){.label_count = problem->label_count};
  spelling->tags = problem->allocate(problem, problem->label_count + 1, sizeof *spelling->tags);
  spelling->types = problem->allocate(problem, problem->label_count + 1, sizeof *spelling->types);
  if (spelling->tags == NULL || spelling->types == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(read_labels(problem, spelling));
  fill_roles(spelling);
  return SFIT_OK;
}

bool sfit_spelling_has(const sfit_spelling *spelling, size_t type, size_t length) {
  const int32_t *tags = spelling->types[type].tags;
  if (length == 1) {
    return tags[SFIT_ROLE_SINGLE] != SFIT_NO_TAG;
  }
  return tags[SFIT_ROLE_FIRST] != SFIT_NO_TAG && tags[SFIT_ROLE_LAST] != SFIT_NO_TAG &&
         (length == 2 || tags[SFIT_ROLE_MIDDLE] != SFIT_NO_TAG);
}

bool sfit_spelling_may_follow(const sfit_spelling *spelling, size_t before, size_t after) {
  const int32_t opener = spelling->types[after].tags[SFIT_ROLE_FIRST];
  return before != after || opener == SFIT_NO_TAG || spelling->tags[opener].prefix != 'I';
}

static bool may_go_on(const sfit_segment_tag *tag) {
  return tag->prefix == 'B' || tag->prefix == 'I';
}

static bool goes_on(const sfit_segment_tag *tag) {
  return tag->prefix == 'I' || tag->prefix == 'E';
}

static bool joins(const sfit_segment_tag *before, const sfit_segment_tag *after) {
  return before->type == after->type && may_go_on(before) && goes_on(after);
}

sfit_segment sfit_spelling_read(const sfit_spelling *spelling, const int32_t *output, size_t n,
                                size_t start) {
  size_t end = start + 1;
  while (end < n && joins(&spelling->tags[output[end - 1]], &spelling->tags[output[end]])) {
    end++;
  }
  return (sfit_segment){start, end - start, spelling->tags[output[start]].type};
}

int32_t sfit_spelling_tag(const sfit_spelling *spelling, sfit_segment segment, size_t item) {
  const int32_t *tags = spelling->types[segment.type].tags;
  const bool last = item + 1 == segment.start + segment.length;
  if (item == segment.start) {
    return tags[last ? SFIT_ROLE_SINGLE : SFIT_ROLE_FIRST];
  }
  return tags[last ? SFIT_ROLE_LAST : SFIT_ROLE_MIDDLE];
}

void sfit_spelling_write(const sfit_spelling *spelling, sfit_segment segment, int32_t *output) {
  for (size_t i = segment.start; i < segment.start + segment.length; i++) {
    output[i] = sfit_spelling_tag(spelling, segment, i);
  }
}

// Unknown tags between two that join are taken to be inside their segment, and one beside an open
// end to be its first or last item.
static size_t longest_in(const sfit_spelling *spelling, const int32_t *output, size_t n) {
  size_t longest = 1;
  size_t start = 0;
  const sfit_segment_tag *before = NULL;
  for (size_t i = 0; i < n; i++) {
    if (output[i] < 0 || (size_t)output[i] >= spelling->label_count) {
      continue;
    }
    const sfit_segment_tag *tag = &spelling->tags[output[i]];
    if (before == NULL || !joins(before, tag)) {
      start = i - (goes_on(tag) && i > 0 && output[i - 1] == SFIT_UNKNOWN);
    }
    const size_t end = i + 1 + (may_go_on(tag) && i + 1 < n && output[i + 1] == SFIT_UNKNOWN);
    longest = sfit_max(longest, end - start);
    before = tag;
  }
  return longest;
}

size_t sfit_spelling_longest(const sfit_spelling *spelling, const sfit_outputs *outputs) {
  size_t longest = 1;
  for (size_t e = 0; e < outputs->count; e++) {
    const size_t n = outputs->starts[e + 1] - outputs->starts[e];
    longest = sfit_max(longest, longest_in(spelling, outputs->values + outputs->starts[e], n));
  }
  return longest;
}
