// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/templates/tracks.h"

#include "core/base/memory.h"
#include "core/base/number.h"

#include <stdio.h>

enum { STORED = 2 }; // added to a remembered id, so that SFIT_NO_ID is 1 and an empty slot is 0

bool sfit_id_map_grow(sfit_id_map *map, size_t count) {
  if (!SFIT_RESERVE(map->slots, map->capacity, count)) {
    return false;
  }
  memset(map->slots + map->count, 0, (map->capacity - map->count) * sizeof *map->slots);
  map->count = map->capacity;
  return true;
}

static sfit_status add_value(sfit_track *track, sfit_span text, uint32_t *id, sfit_error *error) {
  *id = sfit_names_add(&track->values, text.text, text.length);
  return *id != SFIT_NO_ID ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

static sfit_span value_of(const sfit_track *track, uint32_t id) {
  return (sfit_span){sfit_names_text(&track->values, id), sfit_names_length(&track->values, id)};
}

// The id that view v gives for its input's text.
static sfit_status compute(sfit_tracks *self, size_t v, sfit_span text, sfit_place place,
                           uint32_t *id, sfit_error *error) {
  const sfit_view *view = &self->templates->views[v];
  sfit_track *track = &self->tracks[v];
  sfit_buffer *value = &self->scratch;
  if (view->resource != NULL) {
    *id = sfit_resource_find(view->resource, text, value);
    SFIT_TRY(sfit_buffer_status(value, error));
    if (view->kind == SFIT_VIEW_VECTOR || *id == SFIT_NO_ID) {
      *id = *id != SFIT_NO_ID ? *id : track->unknown;
      return SFIT_OK;
    }
    const char *entry = sfit_names_text(&view->resource->values, view->resource->value_of[*id]);
    return add_value(track, sfit_span_of(entry), id, error);
  }
  sfit_buffer_clear(value);
  if (view->regex != NULL) {
    SFIT_TRY(sfit_view_search(view, text, place, value, error));
  } else {
    sfit_view_apply(view, text, value);
  }
  SFIT_TRY(sfit_buffer_status(value, error));
  return add_value(track, (sfit_span){sfit_buffer_text(value), value->length}, id, error);
}

// Wapiti searches its own marks as if they were words.
static sfit_status add_mark(sfit_tracks *self, size_t v, char side, size_t distance, uint32_t *id,
                            sfit_error *error) {
  const sfit_view *view = &self->templates->views[v];
  char mark[32];
  if (view->kind == SFIT_VIEW_VECTOR) {
    *id = SFIT_NO_ID;
    return SFIT_OK;
  }
  if (view->wapiti) {
    snprintf(mark, sizeof mark, "_x%c%c", side, "1234#"[sfit_min(distance, 5) - 1]);
    return compute(self, v, sfit_span_of(mark), (sfit_place){0}, id, error);
  }
  snprintf(mark, sizeof mark, "_B%c%zu", side, distance);
  return add_value(&self->tracks[v], sfit_span_of(mark), id, error);
}

static sfit_status start_track(sfit_tracks *self, size_t v, sfit_error *error) {
  const sfit_view *view = &self->templates->views[v];
  sfit_track *track = &self->tracks[v];
  const bool inherits =
      view->input != SFIT_NO_VIEW && self->tracks[view->input].unknown != SFIT_NO_ID;
  track->unknown = SFIT_NO_ID;
  SFIT_TRY(add_value(track, sfit_span_of("_ROOT"), &track->root, error));
  if (view->kind == SFIT_VIEW_MAP || (inherits && view->kind < SFIT_VIEW_MAP)) {
    SFIT_TRY(add_value(track, sfit_span_of("_UNKNOWN"), &track->unknown, error));
  }
  if (!SFIT_RESERVE(track->ids, track->ids_capacity, view->reach + 1)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t r = 0; r < view->reach; r++) {
    SFIT_TRY(add_mark(self, v, '-', r + 1, &track->ids[view->reach - 1 - r], error));
    SFIT_TRY(add_mark(self, v, '+', r + 1, &track->after[r], error));
  }
  return SFIT_OK;
}

// A view that reads the line, or may refuse it, is found as the item comes, and so are its inputs.
// The others are quicker to find for a whole sequence.
static void mark_early(sfit_tracks *self) {
  for (size_t v = self->templates->view_count; v-- > 0;) {
    const sfit_view *view = &self->templates->views[v];
    self->tracks[v].early |=
        view->kind == SFIT_VIEW_CELL || view->kind == SFIT_VIEW_VALUE || view->regex != NULL;
    if (self->tracks[v].early && view->input != SFIT_NO_VIEW) {
      self->tracks[view->input].early = true;
    }
  }
}

sfit_status sfit_tracks_start(sfit_tracks *self, const sfit_templates *templates,
                              sfit_error *error) {
  self->templates = templates;
  self->tracks = sfit_allocate(templates->view_count, sizeof *self->tracks);
  self->early = sfit_allocate(templates->view_count, sizeof *self->early);
  if (self->tracks == NULL || self->early == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  mark_early(self);
  for (size_t v = 0; v < templates->view_count; v++) {
    self->early[self->early_count] = v;
    self->early_count += self->tracks[v].early;
    SFIT_TRY(start_track(self, v, error));
  }
  return SFIT_OK;
}

// ---- An item ----

// Most cells fit in a key with their length. That is found in one access to memory, not three.
static sfit_status add_cell(sfit_track *track, sfit_span cell, uint32_t *id, sfit_error *error) {
  enum { SHORT = 7 };
  if (cell.length == 0 || cell.length > SHORT) {
    return add_value(track, cell, id, error);
  }
  const unsigned char *bytes = (const unsigned char *)cell.text;
  uint32_t head = 0;
  if (cell.length >= 4) {
    memcpy(&head, bytes, 4);
    bytes += cell.length - 3;
  }
  const size_t last = cell.length >= 4 ? 2 : cell.length - 1;
  const uint64_t key = (uint64_t)head << 32 | cell.length << 24 | (uint64_t)bytes[0] << 16 |
                       (uint64_t)bytes[(last + 1) / 2] << 8 | bytes[last];
  sfit_key_map *map = &track->of_short;
  if (!sfit_key_map_reserve(map, 1)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  sfit_key_slot *slot = sfit_key_map_probe(map, key, sfit_key_map_home(map, key));
  if (slot->number == 0) {
    SFIT_TRY(add_value(track, cell, id, error));
    *slot = (sfit_key_slot){key, *id + 1};
    map->count++;
  }
  *id = slot->number - 1;
  return SFIT_OK;
}

static uint32_t input_id(const sfit_tracks *self, const sfit_view *view, size_t item) {
  return self->tracks[view->input].ids[self->templates->views[view->input].reach + item];
}

static sfit_status derive(sfit_tracks *self, size_t v, uint32_t from, const sfit_place *place,
                          uint32_t *id, sfit_error *error) {
  const sfit_view *view = &self->templates->views[v];
  sfit_track *track = &self->tracks[v];
  if (from < track->of_input.count && track->of_input.slots[from] != 0) {
    *id = track->of_input.slots[from] - STORED;
    return SFIT_OK;
  }
  if (!sfit_id_map_cover(&track->of_input, (size_t)from + 1)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  const sfit_track *input = &self->tracks[view->input];
  *id = track->unknown;
  if (from != input->unknown) {
    SFIT_TRY(compute(self, v, value_of(input, from), *place, id, error));
  }
  track->of_input.slots[from] = *id + STORED;
  return SFIT_OK;
}

static sfit_status add_number(sfit_tracks *self, size_t v, sfit_span cell, sfit_place place,
                              sfit_error *error) {
  const sfit_view *view = &self->templates->views[v];
  sfit_track *track = &self->tracks[v];
  if (view->input != SFIT_NO_VIEW) {
    const sfit_track *input = &self->tracks[view->input];
    const uint32_t from = input_id(self, view, self->items);
    cell = from != input->unknown ? value_of(input, from) : sfit_span_of("0");
  }
  cell = sfit_span_trim_cell(cell);
  if (!SFIT_RESERVE(track->numbers, track->numbers_capacity, self->items + 1)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  if (!sfit_number_parse(cell.text, cell.length, &track->numbers[self->items])) {
    return SFIT_REFUSE(error, place,
                       "%%value gets '%.*s' from column %zu, which is not a number; correct it, or "
                       "use %%x for a category",
                       SFIT_SHOWN(cell), view->column);
  }
  return SFIT_OK;
}

sfit_status sfit_tracks_add(sfit_tracks *self, const sfit_span *cells, const sfit_place *place,
                            sfit_error *error) {
  for (size_t i = 0; i < self->early_count; i++) {
    const size_t v = self->early[i];
    const sfit_view *view = &self->templates->views[v];
    sfit_track *track = &self->tracks[v];
    if (!SFIT_RESERVE(track->ids, track->ids_capacity, 2 * view->reach + self->items + 1)) {
      return SFIT_OUT_OF_MEMORY(error);
    }
    uint32_t *id = &track->ids[view->reach + self->items];
    if (view->kind == SFIT_VIEW_CELL) {
      SFIT_TRY(add_cell(track, cells[view->column], id, error));
    } else if (view->kind == SFIT_VIEW_VALUE) {
      SFIT_TRY(add_number(self, v, cells[view->column], *place, error));
    } else {
      SFIT_TRY(derive(self, v, input_id(self, view, self->items), place, id, error));
    }
  }
  self->items++;
  return SFIT_OK;
}

// ---- The whole sequence ----

// How many items from `first` on make the lexicon's longest entry, each taken by way of `spelling`.
static size_t longest_entry(sfit_tracks *self, const sfit_view *view, size_t first,
                            sfit_view_kind spelling) {
  sfit_buffer *text = &self->scratch;
  size_t longest = 0;
  sfit_buffer_clear(text);
  for (size_t item = first; item < self->items; item++) {
    sfit_buffer_add(text, " ", item > first);
    sfit_view_apply(&(sfit_view){.kind = spelling},
                    value_of(&self->tracks[view->input], input_id(self, view, item)), text);
    const char *words = sfit_buffer_text(text);
    if (sfit_names_find(&view->resource->keys, words, text->length) != SFIT_NO_ID) {
      longest = item + 1 - first;
    }
    if (sfit_names_find(&view->resource->starts, words, text->length) == SFIT_NO_ID) {
      break;
    }
  }
  return longest;
}

// From the left, each match is the longest that starts after the last one.
static bool mark_entries(sfit_tracks *self, size_t v) {
  const sfit_view *view = &self->templates->views[v];
  sfit_track *track = &self->tracks[v];
  const uint32_t begins = sfit_names_add(&track->values, "B", 1);
  const uint32_t inside = sfit_names_add(&track->values, "I", 1);
  const uint32_t outside = sfit_names_add(&track->values, "O", 1);
  uint32_t *ids = track->ids + view->reach;
  for (size_t item = 0; item < self->items;) {
    const size_t end = item + sfit_max(longest_entry(self, view, item, SFIT_VIEW_CELL),
                                       longest_entry(self, view, item, SFIT_VIEW_LOWER));
    ids[item] = end > item ? begins : outside;
    while (++item < end) {
      ids[item] = inside;
    }
  }
  return begins != SFIT_NO_ID && inside != SFIT_NO_ID && outside != SFIT_NO_ID &&
         !self->scratch.failed;
}

static bool derive_all(sfit_tracks *self, size_t v) {
  const sfit_view *view = &self->templates->views[v];
  sfit_track *track = &self->tracks[v];
  if (!sfit_id_map_cover(&track->of_input, self->tracks[view->input].values.count)) {
    return false;
  }
  const uint32_t *stored = track->of_input.slots;
  const uint32_t *from = self->tracks[view->input].ids + self->templates->views[view->input].reach;
  uint32_t *ids = track->ids + view->reach;
  for (size_t item = 0, items = self->items; item < items; item++) {
    ids[item] = stored[from[item]] - STORED;
    if (stored[from[item]] == 0 &&
        derive(self, v, from[item], &(sfit_place){0}, &ids[item], NULL) != SFIT_OK) {
      return false;
    }
  }
  return true;
}

bool sfit_tracks_close(sfit_tracks *self) {
  for (size_t v = 0; v < self->templates->view_count; v++) {
    const sfit_view *view = &self->templates->views[v];
    sfit_track *track = &self->tracks[v];
    if (!SFIT_RESERVE(track->ids, track->ids_capacity, 2 * view->reach + self->items)) {
      return false;
    }
    memcpy(track->ids + view->reach + self->items, track->after, view->reach * sizeof *track->ids);
    if (!track->early &&
        !(view->kind == SFIT_VIEW_LEXICON ? mark_entries(self, v) : derive_all(self, v))) {
      return false;
    }
  }
  return true;
}

void sfit_tracks_free(sfit_tracks *self) {
  for (size_t v = 0; self->tracks != NULL && v < self->templates->view_count; v++) {
    sfit_names_free(&self->tracks[v].values);
    free(self->tracks[v].of_short.slots);
    free(self->tracks[v].of_input.slots);
    free(self->tracks[v].ids);
    free(self->tracks[v].numbers);
  }
  free(self->tracks);
  free(self->early);
  sfit_buffer_free(&self->scratch);
  *self = (sfit_tracks){0};
}
