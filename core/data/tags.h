// SPDX-License-Identifier: GPL-3.0-or-later
// Chunk tags: O, or a prefix and a type such as B-NP.
#ifndef SFIT_CORE_DATA_TAGS_H
#define SFIT_CORE_DATA_TAGS_H

#include <stdbool.h>
#include <string.h>

typedef struct sfit_tag {
  char prefix;      // 'B', 'I', 'E', 'S' or 'O'; 0 if the label is no chunk tag
  const char *type; // within the label; empty for O and for a bare prefix
} sfit_tag;

static inline sfit_tag sfit_tag_parse(const char *label) {
  const bool bare = label[0] != '\0' && label[1] == '\0';
  if (bare && strchr("BIESO", label[0]) != NULL) {
    return (sfit_tag){label[0], ""};
  }
  if (label[0] != '\0' && label[1] == '-' && strchr("BIES", label[0]) != NULL) {
    return (sfit_tag){label[0], label + 2};
  }
  return (sfit_tag){0, label};
}

#endif
