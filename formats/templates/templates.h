// SPDX-License-Identifier: GPL-3.0-or-later
// Feature templates: CRF++'s U and B lines with more macros, and A lines for the arcs of a tree.
#ifndef SFIT_FORMATS_TEMPLATES_TEMPLATES_H
#define SFIT_FORMATS_TEMPLATES_TEMPLATES_H

#include "core/base/value.h"
#include "core/data/task.h"
#include "formats/text/lines.h"
#include "formats/text/span.h"

enum {
  SFIT_MAX_TEMPLATES = 10000,
  SFIT_MAX_MACROS = 16, // in one template
  SFIT_MAX_VIEWS = 4096,
  SFIT_MAX_REACH = 100, // of an offset, and the length of an affix
};

typedef enum sfit_view_kind {
  SFIT_VIEW_CELL,
  SFIT_VIEW_LOWER,
  SFIT_VIEW_SHAPE,
  SFIT_VIEW_PREFIX,
  SFIT_VIEW_SUFFIX,
} sfit_view_kind;

// A column, or a function of it, such as its last three characters. Macros share views.
typedef struct sfit_view {
  sfit_view_kind kind;
  size_t column;
  size_t length; // of an affix
  size_t reach;  // the largest offset at which it is read
  size_t cells;  // the view of the plain column, which comes no later
} sfit_view;

typedef enum sfit_macro_kind {
  SFIT_MACRO_ITEM, // in an arc, the dependent
  SFIT_MACRO_HEAD,
  SFIT_MACRO_BETWEEN,
  SFIT_MACRO_DIRECTION, // these two have no view
  SFIT_MACRO_DISTANCE,
} sfit_macro_kind;

typedef struct sfit_macro {
  sfit_macro_kind kind;
  size_t view;
  ptrdiff_t offset;
  size_t start; // it stands for text[start..end) of its template
  size_t end;
} sfit_macro;

typedef struct sfit_template {
  sfit_span text;
  sfit_source source;
  size_t macro_count;
  sfit_macro macros[SFIT_MAX_MACROS];
} sfit_template;

// Zero-initialise, then set the first four.
typedef struct sfit_templates {
  bool arcs;      // for a tree
  bool relations; // which is labelled. Those are in the column after the label's
  size_t width;
  size_t label_column;

  sfit_template *items;
  size_t count;
  size_t capacity;
  sfit_view *views;
  size_t view_count;
  size_t views_capacity;
  unsigned sources; // a bit for each that has a template
} sfit_templates;

// Compiles a line that is neither blank nor a comment, and borrows it. `place` is where it starts.
sfit_status sfit_templates_add(sfit_templates *templates, sfit_span line, sfit_place place,
                               sfit_error *error);
void sfit_templates_free(sfit_templates *templates);

// The template's %between macro, or null.
const sfit_macro *sfit_template_between(const sfit_template *template);

// Appends a view of a cell, which is valid UTF-8.
void sfit_view_apply(const sfit_view *view, sfit_span cell, sfit_buffer *value);

// Appends a preset's lines, with those for `relations` or without, for a file with words in one
// column and `tag_count` columns of tags.
void sfit_preset_expand(const char *name, bool relations, size_t word_column,
                        const size_t *tag_columns, size_t tag_count, sfit_buffer *lines);

#endif
