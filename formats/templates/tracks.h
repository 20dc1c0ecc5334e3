// SPDX-License-Identifier: GPL-3.0-or-later
// A sequence as small integers, in a track for each view. Each cell is looked up once, and each
// view of it is computed only when the cell is new.
#ifndef SFIT_FORMATS_TEMPLATES_TRACKS_H
#define SFIT_FORMATS_TEMPLATES_TRACKS_H

#include "core/base/names.h"
#include "formats/templates/key_map.h"
#include "formats/templates/templates.h"

// An array by id that reads 0 where nothing was stored. Zero-initialise to start.
typedef struct sfit_id_map {
  uint32_t *slots;
  size_t count;
  size_t capacity;
} sfit_id_map;

bool sfit_id_map_grow(sfit_id_map *map, size_t count);

static inline bool sfit_id_map_cover(sfit_id_map *map, size_t count) {
  return count <= map->count || sfit_id_map_grow(map, count);
}

// One view's values. The ids of %vector are the numbers of its words instead, or SFIT_NO_ID.
typedef struct sfit_track {
  sfit_names values;
  sfit_key_map of_short; // remembers a short cell's id, plus 1, by its bytes
  sfit_id_map of_input;  // remembers the value's id, by the id in the input's track
  uint32_t *ids;         // [reach + items + reach], with _B-1 and _B+1 beside the items
  size_t ids_capacity;
  double *numbers; // [items], for %value in place of ids
  size_t numbers_capacity;
  uint32_t after[SFIT_MAX_REACH]; // _B+1, _B+2, ...
  uint32_t root;                  // _ROOT
  bool early;
  uint32_t unknown; // _UNKNOWN, for a word that a map lacks; or SFIT_NO_ID
} sfit_track;

typedef struct sfit_tracks {
  const sfit_templates *templates;
  sfit_track *tracks; // [view_count]
  size_t *early;      // [early_count]: the views that are found item by item, in order
  size_t early_count;
  size_t items; // of the open sequence
  sfit_buffer scratch;
} sfit_tracks;

// Start from zeroed tracks, and free them also after a failure.
sfit_status sfit_tracks_start(sfit_tracks *self, const sfit_templates *templates,
                              sfit_error *error);
// `cells` is [templates->width]; those that no template reads may be anything.
sfit_status sfit_tracks_add(sfit_tracks *self, const sfit_span *cells, const sfit_place *place,
                            sfit_error *error);
// Finds the other views, matches lexicons, and puts the boundary marks after the last item. False
// if no memory is left.
bool sfit_tracks_close(sfit_tracks *self);
void sfit_tracks_free(sfit_tracks *self);

// The item that a macro reads for `item`. It may lie beyond either end.
static inline ptrdiff_t sfit_tracks_item(const sfit_tracks *self, const sfit_macro *macro,
                                         size_t item) {
  if (macro->absolute) {
    return macro->offset + (macro->offset < 0 ? (ptrdiff_t)self->items : -1);
  }
  return (ptrdiff_t)item + macro->offset;
}

// The id that a macro reads for an item. Unless it is absolute, those for later items follow.
static inline const uint32_t *sfit_tracks_at(const sfit_tracks *self, const sfit_macro *macro,
                                             size_t item) {
  const size_t reach = self->templates->views[macro->view].reach;
  return self->tracks[macro->view].ids + reach + sfit_tracks_item(self, macro, item);
}

// What %value reads for an item: 0 beyond the ends.
static inline double sfit_tracks_number(const sfit_tracks *self, const sfit_macro *macro,
                                        size_t item) {
  const ptrdiff_t at = sfit_tracks_item(self, macro, item);
  return at >= 0 && (size_t)at < self->items ? self->tracks[macro->view].numbers[at] : 0;
}

#endif
