// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/templates/lexicon.h"

#include "core/base/memory.h"

#include <stdio.h>

bool sfit_id_map_cover(sfit_id_map *map, size_t count) {
  if (count <= map->count) {
    return true;
  }
  if (!SFIT_RESERVE(map->slots, map->capacity, count)) {
    return false;
  }
  memset(map->slots + map->count, 0, (map->capacity - map->count) * sizeof *map->slots);
  map->count = map->capacity;
  return true;
}

static bool add_mark(sfit_track *track, char side, size_t distance, uint32_t *id) {
  char mark[32];
  const int length = snprintf(mark, sizeof mark, "_B%c%zu", side, distance);
  *id = sfit_names_add(&track->values, mark, (size_t)length);
  return *id != SFIT_NO_ID;
}

static bool start_track(sfit_track *track, size_t reach) {
  track->root = sfit_names_add(&track->values, "_ROOT", strlen("_ROOT"));
  bool whole =
      track->root != SFIT_NO_ID && SFIT_RESERVE(track->ids, track->ids_capacity, reach + 1);
  for (size_t r = 0; whole && r < reach; r++) {
    whole = add_mark(track, '-', r + 1, &track->ids[reach - 1 - r]) &&
            add_mark(track, '+', r + 1, &track->after[r]);
  }
  return whole;
}

bool sfit_lexicon_start(sfit_lexicon *lexicon, const sfit_templates *templates) {
  lexicon->templates = templates;
  lexicon->tracks = sfit_allocate(templates->view_count, sizeof *lexicon->tracks);
  bool whole = lexicon->tracks != NULL;
  for (size_t v = 0; whole && v < templates->view_count; v++) {
    whole = start_track(&lexicon->tracks[v], templates->views[v].reach);
  }
  return whole;
}

static uint32_t derive(sfit_lexicon *lexicon, const sfit_view *view, sfit_track *track,
                       sfit_span cell) {
  const size_t cell_reach = lexicon->templates->views[view->cells].reach;
  const size_t cell_id = lexicon->tracks[view->cells].ids[cell_reach + lexicon->items];
  if (!sfit_id_map_cover(&track->of_cell, cell_id + 1)) {
    return SFIT_NO_ID;
  }
  uint32_t *known = &track->of_cell.slots[cell_id];
  if (*known == 0) {
    sfit_buffer *value = &lexicon->scratch;
    sfit_buffer_clear(value);
    sfit_view_apply(view, cell, value);
    if (!value->failed) {
      *known = sfit_names_add(&track->values, sfit_buffer_text(value), value->length) + 1;
    }
  }
  return *known - 1;
}

bool sfit_lexicon_add(sfit_lexicon *lexicon, const sfit_span *cells) {
  for (size_t v = 0; v < lexicon->templates->view_count; v++) {
    const sfit_view *view = &lexicon->templates->views[v];
    sfit_track *track = &lexicon->tracks[v];
    const sfit_span cell = cells[view->column];
    const uint32_t id = view->kind == SFIT_VIEW_CELL
                            ? sfit_names_add(&track->values, cell.text, cell.length)
                            : derive(lexicon, view, track, cell);
    if (id == SFIT_NO_ID ||
        !SFIT_RESERVE(track->ids, track->ids_capacity, 2 * view->reach + lexicon->items + 1)) {
      return false;
    }
    track->ids[view->reach + lexicon->items] = id;
  }
  lexicon->items++;
  return true;
}

void sfit_lexicon_close(sfit_lexicon *lexicon) {
  for (size_t v = 0; v < lexicon->templates->view_count; v++) {
    const size_t reach = lexicon->templates->views[v].reach;
    sfit_track *track = &lexicon->tracks[v];
    memcpy(track->ids + reach + lexicon->items, track->after, reach * sizeof *track->ids);
  }
}

void sfit_lexicon_free(sfit_lexicon *lexicon) {
  for (size_t v = 0; lexicon->tracks != NULL && v < lexicon->templates->view_count; v++) {
    sfit_names_free(&lexicon->tracks[v].values);
    free(lexicon->tracks[v].of_cell.slots);
    free(lexicon->tracks[v].ids);
  }
  free(lexicon->tracks);
  sfit_buffer_free(&lexicon->scratch);
  *lexicon = (sfit_lexicon){0};
}
