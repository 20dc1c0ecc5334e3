// SPDX-License-Identifier: GPL-3.0-or-later
// A sequence as small integers. Each cell is looked up once, and each view of it is computed only
// when the cell is new.
#ifndef SFIT_FORMATS_TEMPLATES_LEXICON_H
#define SFIT_FORMATS_TEMPLATES_LEXICON_H

#include "core/base/names.h"
#include "formats/templates/templates.h"

// An array by id that reads 0 where nothing was stored. Zero-initialise to start.
typedef struct sfit_id_map {
  uint32_t *slots;
  size_t count;
  size_t capacity;
} sfit_id_map;

bool sfit_id_map_cover(sfit_id_map *map, size_t count);

// One view's values.
typedef struct sfit_track {
  sfit_names values;
  sfit_id_map of_cell; // the value's id plus one, by the id of the plain cell
  uint32_t *ids;       // [reach + items + reach], with _B-1 and _B+1 beside the items
  size_t ids_capacity;
  uint32_t after[SFIT_MAX_REACH]; // _B+1, _B+2, ...
  uint32_t root;                  // _ROOT
} sfit_track;

typedef struct sfit_lexicon {
  const sfit_templates *templates;
  sfit_track *tracks; // [view_count]
  size_t items;       // of the open sequence
  sfit_buffer scratch;
} sfit_lexicon;

// Each is false if no memory is left. Start from a zeroed lexicon.
bool sfit_lexicon_start(sfit_lexicon *lexicon, const sfit_templates *templates);
// `cells` is [templates->width]; those that no template reads may be anything.
bool sfit_lexicon_add(sfit_lexicon *lexicon, const sfit_span *cells);
// Puts the boundary marks after the last item.
void sfit_lexicon_close(sfit_lexicon *lexicon);
void sfit_lexicon_free(sfit_lexicon *lexicon);

// The ids that a macro reads for an item and those after it.
static inline const uint32_t *sfit_lexicon_at(const sfit_lexicon *lexicon, const sfit_macro *macro,
                                              size_t item) {
  const size_t reach = lexicon->templates->views[macro->view].reach;
  return lexicon->tracks[macro->view].ids + reach + item + macro->offset;
}

#endif
