// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/templates/vector_rows.h"

static bool reads_vectors(const sfit_template *template, sfit_source source) {
  return template->source == source && template->kind == SFIT_ATTRIBUTE_DIMENSION;
}

static void add_use(sfit_reader *reader, const sfit_template *template, sfit_buffer *name) {
  const sfit_source source = template->source;
  const sfit_view *view = &reader->schema->templates.views[template->numbers.view];
  const sfit_vectors *vectors = &view->resource->vectors;
  uint32_t *ids = sfit_rows_use_vectors(&reader->data->rows[source], vectors);
  for (size_t d = 0; ids != NULL && d < vectors->dimensions; d++) {
    sfit_buffer_clear(name);
    sfit_span_append(name, template->text);
    sfit_buffer_print(name, "#%zu", d + 1);
    const sfit_span text = {sfit_buffer_text(name), name->length};
    ids[d] = sfit_reader_hashed(reader, source, text, sfit_reader_hash_name(reader, source, text),
                                SFIT_ATTRIBUTE_DIMENSION);
  }
  reader->failed |= ids == NULL || name->failed;
}

void sfit_vector_rows_start(sfit_reader *reader, sfit_source source) {
  const sfit_templates *templates = &reader->schema->templates;
  if (reader->data->rows[source].use_count > 0) {
    return;
  }
  sfit_buffer name = {0};
  for (size_t t = 0; t < templates->count && !reader->failed; t++) {
    if (reads_vectors(&templates->items[t], source)) {
      add_use(reader, &templates->items[t], &name);
    }
  }
  sfit_buffer_free(&name);
}

void sfit_vector_rows_fill(const sfit_tracks *tracks, sfit_source source, size_t first,
                           size_t count, sfit_rows *rows) {
  const sfit_template *template = tracks->templates->items;
  for (size_t u = 0; u < rows->use_count; u++, template ++) {
    while (!reads_vectors(template, source)) {
      template ++;
    }
    for (size_t r = 0; r < count; r++) {
      rows->words[(rows->count - count + r) * rows->use_count + u] =
          *sfit_tracks_at(tracks, &template->numbers, first + r);
    }
  }
}
