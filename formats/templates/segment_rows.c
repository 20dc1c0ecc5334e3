// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/templates/segment_rows.h"

typedef struct segment {
  size_t first;
  size_t last;
} segment;

// `item` may lie beyond either end, as far as the view reaches.
static void add_value(const sfit_tracks *tracks, size_t view, ptrdiff_t item, sfit_buffer *name) {
  const sfit_track *track = &tracks->tracks[view];
  const uint32_t id = (track->ids + tracks->templates->views[view].reach)[item];
  sfit_buffer_add(name, sfit_names_text(&track->values, id), sfit_names_length(&track->values, id));
}

static void add_joined(const sfit_tracks *tracks, size_t view, segment s, sfit_buffer *name) {
  for (size_t item = s.first; item <= s.last; item++) {
    sfit_buffer_add(name, " ", item > s.first);
    add_value(tracks, view, (ptrdiff_t)item, name);
  }
}

// The end of `name` is room for the segment's text.
static void add_membership(sfit_tracks *tracks, const sfit_view *view, segment s,
                           sfit_buffer *name) {
  const size_t start = name->length;
  add_joined(tracks, view->input, s, name);
  const sfit_span text = {sfit_buffer_text(name) + start, name->length - start};
  const bool held = sfit_resource_find(view->resource, text, &tracks->scratch) != SFIT_NO_ID;
  name->length = start;
  sfit_buffer_add_text(name, held ? "true" : "false");
}

static void add_macro(sfit_tracks *tracks, const sfit_macro *macro, segment s, sfit_buffer *name) {
  const sfit_view *view = &tracks->templates->views[macro->view];
  if (macro->offset != 0 || macro->absolute) {
    const size_t from = macro->offset < 0 ? s.first : s.last;
    add_value(tracks, macro->view, sfit_tracks_item(tracks, macro, from), name);
  } else if (view->kind == SFIT_VIEW_LEXICON) {
    add_membership(tracks, view, s, name);
  } else {
    add_joined(tracks, macro->view, s, name);
  }
}

static void spell_name(sfit_tracks *tracks, const sfit_template *template, segment s,
                       sfit_buffer *name) {
  size_t done = 0;
  sfit_buffer_clear(name);
  for (size_t m = 0; m < template->macro_count; m++) {
    sfit_buffer_add(name, template->text.text + done, template->macros[m].start - done);
    add_macro(tracks, &template->macros[m], s, name);
    done = template->macros[m].end;
  }
  sfit_span_append(name, sfit_span_from(template->text, done));
}

static void add_row(sfit_tracks *tracks, segment s, sfit_buffer *name, sfit_reader *reader) {
  const sfit_templates *templates = tracks->templates;
  sfit_rows *rows = &reader->data->rows[SFIT_SOURCE_SEGMENT];
  for (size_t t = 0; s.last < tracks->items && t < templates->count && !reader->failed; t++) {
    if (templates->items[t].source != SFIT_SOURCE_SEGMENT) {
      continue;
    }
    spell_name(tracks, &templates->items[t], s, name);
    const sfit_span text = {sfit_buffer_text(name), name->length};
    const uint32_t id = sfit_reader_hashed(reader, SFIT_SOURCE_SEGMENT, text,
                                           sfit_reader_hash_name(reader, SFIT_SOURCE_SEGMENT, text),
                                           SFIT_ATTRIBUTE_INDICATOR);
    reader->failed |=
        name->failed || tracks->scratch.failed || !sfit_rows_add(rows, &id, NULL, id != SFIT_NO_ID);
  }
  reader->failed |= !sfit_rows_end(rows);
}

void sfit_segment_rows_add(sfit_tracks *tracks, sfit_reader *reader) {
  sfit_buffer name = {0};
  for (size_t first = 0; first < tracks->items && !reader->failed; first++) {
    for (size_t l = 0; l < SFIT_SEGMENT_REACH; l++) {
      add_row(tracks, (segment){first, first + l}, &name, reader);
    }
  }
  sfit_buffer_free(&name);
}
