// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/data/tags.h"

#include "core/base/memory.h"

sfit_tag sfit_tag_parse(const char *label) {
  static const char letters[] = "SBEIU LM"; // by role, twice
  if (strcmp(label, "O") == 0) {
    return (sfit_tag){SFIT_TAG_OUTSIDE, ""};
  }
  const char *letter = label[0] > ' ' ? strchr(letters, label[0]) : NULL;
  if (letter == NULL || (label[1] != '\0' && label[1] != '-' && label[1] != '_')) {
    return (sfit_tag){SFIT_TAG_NONE, ""};
  }
  return (sfit_tag){(sfit_tag_role)((letter - letters) % SFIT_TAG_ROLES),
                    label + (label[1] != '\0' ? 2 : 1)};
}

// Whether a label of another role continues this one's span.
static bool has_continuation(const sfit_names *labels, const char *label) {
  const sfit_tag tag = sfit_tag_parse(label);
  for (size_t other = 0; other < labels->count; other++) {
    const sfit_tag next = sfit_tag_parse(sfit_names_text(labels, other));
    if (next.role != tag.role && sfit_tags_join(tag, next)) {
      return true;
    }
  }
  return false;
}

typedef struct census {
  size_t roles[SFIT_TAG_NONE + 1]; // labels of each
  bool typed;                      // some tag has a type,
  bool typed_open;                 // and may go on
  bool outside;                    // O, or a misprint of it
  bool rare_letter;                // U, L or M
} census;

static census count_labels(const sfit_names *labels) {
  census c = {0};
  for (size_t i = 0; i < labels->count; i++) {
    const char *label = sfit_names_text(labels, i);
    const sfit_tag tag = sfit_tag_parse(label);
    c.roles[tag.role]++;
    c.typed |= tag.type[0] != '\0';
    c.typed_open |= tag.type[0] != '\0' && sfit_tag_may_go_on(tag) && label[0] != 'M';
    c.outside |= label[0] != '\0' && label[1] == '\0' && strchr("O0o", label[0]) != NULL;
    c.rare_letter |= sfit_tag_is_in_span(tag) && strchr("ULM", label[0]) != NULL;
  }
  return c;
}

// Single letters name many things, such as the sizes S, M and L, so they must form a scheme.
static bool letters_are_tags(const census *c, size_t tags) {
  const size_t *roles = c->roles;
  if (roles[SFIT_TAG_NONE] == 0 && !c->rare_letter) {
    return roles[SFIT_TAG_FIRST] + roles[SFIT_TAG_MIDDLE] > 0;
  }
  const bool scheme = c->rare_letter ? roles[SFIT_TAG_LAST] == 1 && tags > 2
                                     : roles[SFIT_TAG_MIDDLE] > 0 && c->outside;
  return scheme && roles[SFIT_TAG_FIRST] == 1 && roles[SFIT_TAG_MIDDLE] <= 1 &&
         roles[SFIT_TAG_NONE] <= 1;
}

bool sfit_labels_are_tags(const sfit_names *labels) {
  const census c = count_labels(labels);
  const size_t strays = c.roles[SFIT_TAG_NONE];
  const size_t tags = labels->count - strays;
  if (!c.typed) {
    return letters_are_tags(&c, tags);
  }
  if (strays == 0) {
    return c.typed_open || c.outside || c.roles[SFIT_TAG_FIRST] > 0;
  }
  if (!c.typed_open || strays > tags) {
    return false;
  }
  bool evidence = c.outside;
  for (size_t i = 0; !evidence && i < labels->count; i++) {
    evidence = has_continuation(labels, sfit_names_text(labels, i));
  }
  return evidence;
}

sfit_tag *sfit_dataset_tags(const sfit_dataset *data) {
  const size_t count = data->vocabulary->labels.count + data->new_labels.count;
  sfit_tag *tags = sfit_allocate(count, sizeof *tags);
  for (size_t label = 0; tags != NULL && label < count; label++) {
    tags[label] = sfit_tag_parse(sfit_dataset_label(data, label));
  }
  return tags;
}

bool sfit_tags_next_span(const sfit_tag *tags, const int32_t *output, size_t items,
                         sfit_item_range *span) {
  size_t start = span->end;
  while (start < items &&
         (output[start] == SFIT_UNKNOWN || !sfit_tag_is_in_span(tags[output[start]]))) {
    start++;
  }
  size_t end = sfit_min(start + 1, items);
  while (end < items && output[end] != SFIT_UNKNOWN &&
         sfit_tags_join(tags[output[end - 1]], tags[output[end]])) {
    end++;
  }
  *span = (sfit_item_range){start, end};
  return start < items;
}
