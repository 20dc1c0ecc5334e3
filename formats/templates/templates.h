// SPDX-License-Identifier: GPL-3.0-or-later
// Feature templates: the lines of CRF++ and Wapiti with more macros, and A lines for a tree's arcs.
#ifndef SFIT_FORMATS_TEMPLATES_TEMPLATES_H
#define SFIT_FORMATS_TEMPLATES_TEMPLATES_H

#include "core/base/value.h"
#include "core/data/vocabulary.h"
#include "formats/templates/regex.h"
#include "formats/templates/resources.h"
#include "formats/text/lines.h"
#include "formats/text/span.h"

enum {
  SFIT_MAX_TEMPLATES = 10000,
  SFIT_MAX_MACROS = 16, // in one template, and inside each other
  SFIT_MAX_VIEWS = 4096,
  SFIT_MAX_REACH = 100, // of an offset, and the length of an affix
};

typedef enum sfit_view_kind {
  SFIT_VIEW_CELL,
  SFIT_VIEW_LOWER,
  SFIT_VIEW_SHAPE,
  SFIT_VIEW_PREFIX,
  SFIT_VIEW_SUFFIX,
  SFIT_VIEW_TEST,
  SFIT_VIEW_MATCH,
  SFIT_VIEW_MAP,
  // The rest cannot be another view's input.
  SFIT_VIEW_LEXICON,
  SFIT_VIEW_VALUE,
  SFIT_VIEW_VECTOR,
} sfit_view_kind;

#define SFIT_NO_VIEW SIZE_MAX

// A column, or a function of another view, such as its last three characters. Macros share views.
typedef struct sfit_view {
  sfit_view_kind kind;
  size_t column;
  size_t input;  // an earlier view, or SFIT_NO_VIEW if it reads the cell itself
  size_t length; // of an affix
  size_t reach;  // the largest offset at which it is read
  const sfit_resource *resource;
  sfit_span pattern;
  sfit_regex *regex; // compiled from that
  bool wapiti;       // the pattern is in Wapiti's syntax
  bool lowered;      // the match is put in lower case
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
  bool absolute; // the offset counts from the start, 1 being the first item; or back from the end
  size_t start;  // it stands for text[start..end) of its template
  size_t end;
} sfit_macro;

static inline bool sfit_macro_has_view(const sfit_macro *macro) {
  return macro->kind != SFIT_MACRO_DIRECTION && macro->kind != SFIT_MACRO_DISTANCE;
}

typedef struct sfit_template {
  sfit_span text;
  sfit_source source;
  sfit_attribute_kind kind; // a number with %value, and dimensions with %vector
  sfit_macro numbers;       // that macro, which stays in the attributes' names as it is
  size_t macro_count;
  sfit_macro macros[SFIT_MAX_MACROS];
} sfit_template;

// Zero-initialise, then set the first five.
typedef struct sfit_templates {
  bool arcs;      // for a tree
  bool relations; // which is labelled. Those are in the column after the label's
  size_t width;
  size_t label_column;
  sfit_resources *resources; // borrowed; those that a macro names are marked as used

  sfit_template *items;
  size_t count;
  size_t capacity;
  sfit_view *views;
  size_t view_count;
  size_t views_capacity;
  unsigned sources; // a bit for each that has a template
  bool numeric;     // some template gives more than indicators
} sfit_templates;

// Compiles a line that is neither blank nor a comment, and borrows it. `place` is where it starts.
sfit_status sfit_templates_add(sfit_templates *templates, sfit_span line, sfit_place place,
                               sfit_error *error);
// Warns of a Wapiti pattern that looks as if it was meant for PCRE2.
void sfit_templates_warn(const sfit_templates *templates, const sfit_warnings *warnings);
void sfit_templates_free(sfit_templates *templates);

// Compiles the macro whose % is at `macro->start`.
sfit_status sfit_macro_compile(sfit_templates *templates, const sfit_template *template,
                               sfit_place place, sfit_macro *macro, sfit_error *error);
// The length of the "quoted text" that `text` starts with, quotes included; or 0.
size_t sfit_quoted_length(sfit_span text);

// The template's %between macro, or null.
const sfit_macro *sfit_template_between(const sfit_template *template);

// Each appends a view of valid UTF-8: the first for kinds up to the suffix, and the second for
// those with a pattern.
void sfit_view_apply(const sfit_view *view, sfit_span cell, sfit_buffer *value);
sfit_status sfit_view_search(const sfit_view *view, sfit_span cell, sfit_place place,
                             sfit_buffer *value, sfit_error *error);

// Appends a preset's lines, with those for `relations` or without, for a file with words in one
// column and `tag_count` columns of tags.
void sfit_preset_expand(const char *name, bool relations, size_t word_column,
                        const size_t *tag_columns, size_t tag_count, sfit_buffer *lines);
// Appends the lines by which the `words` preset reads each resource.
void sfit_preset_add_resources(const sfit_resources *resources, size_t word_column,
                               sfit_buffer *lines);

#endif
