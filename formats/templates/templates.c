// SPDX-License-Identifier: GPL-3.0-or-later
// Compiles template lines. macros.c compiles their macros.
#include "formats/templates/templates.h"

#include "core/base/memory.h"

// The sources that a line's first letter stands for, as bits.
static sfit_status find_sources(const sfit_templates *templates, char letter, sfit_place place,
                                unsigned *sources, sfit_error *error) {
  const bool items = letter == 'U' || letter == 'u';
  if (templates->arcs) {
    const bool of_word = templates->relations && items;
    *sources = 1U << (of_word ? SFIT_SOURCE_ITEM : SFIT_SOURCE_ARC);
    return of_word || letter == 'A' || letter == 'a'
               ? SFIT_OK
               : SFIT_REFUSE(error, place,
                             "a tree's template starts with A or, for the relations of a labelled "
                             "one, with U; `sfit list arcs` shows some");
  }
  if (letter == 'S' || letter == 's') {
    *sources = 1U << SFIT_SOURCE_SEGMENT;
    return SFIT_OK;
  }
  const bool steps = letter == 'B' || letter == 'b';
  *sources = (items || letter == '*' ? 1U << SFIT_SOURCE_ITEM : 0) |
             (steps || letter == '*' ? 1U << SFIT_SOURCE_STEP : 0);
  if (*sources == 0) {
    return SFIT_REFUSE(error, place,
                       "a template starts with U (a weight per label), B (per label pair), * "
                       "(both) or S (per type of segment); start a comment with #");
  }
  return SFIT_OK;
}

static sfit_status add_macro(const sfit_templates *templates, sfit_macro macro, sfit_place place,
                             sfit_template *template, sfit_error *error) {
  const sfit_view_kind kind =
      sfit_macro_has_view(&macro) ? templates->views[macro.view].kind : SFIT_VIEW_CELL;
  const bool numeric = kind == SFIT_VIEW_VALUE || kind == SFIT_VIEW_VECTOR;
  const bool first = template->macro_count == 0 && template->kind == SFIT_ATTRIBUTE_INDICATOR;
  if (numeric && template->source == SFIT_SOURCE_ARC) {
    return SFIT_REFUSE(error, place, "an A template takes no %%value or %%vector; remove it");
  }
  if (numeric && template->source == SFIT_SOURCE_SEGMENT) {
    return SFIT_REFUSE(error, place, "an S template takes no %%value or %%vector; remove it");
  }
  if (template->kind == SFIT_ATTRIBUTE_DIMENSION || (kind == SFIT_VIEW_VECTOR && !first)) {
    return SFIT_REFUSE(error, place, "%%vector must be its template's only macro; split it");
  }
  if (numeric && template->kind == SFIT_ATTRIBUTE_NUMBER) {
    return SFIT_REFUSE(error, place, "a template takes one %%value; split it in two");
  }
  if (macro.kind == SFIT_MACRO_BETWEEN && sfit_template_between(template) != NULL) {
    return SFIT_REFUSE(error, place, "a template takes one %%between; split it in two");
  }
  if (numeric) {
    template->kind = kind == SFIT_VIEW_VALUE ? SFIT_ATTRIBUTE_NUMBER : SFIT_ATTRIBUTE_DIMENSION;
    template->numbers = macro;
    return SFIT_OK;
  }
  if (template->macro_count == SFIT_MAX_MACROS) {
    return SFIT_REFUSE(error, place, "a template takes at most %d macros; split it",
                       SFIT_MAX_MACROS);
  }
  template->macros[template->macro_count++] = macro;
  return SFIT_OK;
}

static sfit_status add_template(sfit_templates *templates, sfit_span line, sfit_source source,
                                sfit_place place, sfit_error *error) {
  sfit_template template = {.text = line, .source = source};
  if (source == SFIT_SOURCE_STEP && line.length == 1) {
    return SFIT_OK; // a chain has plain transitions anyway
  }
  for (size_t i = 0; i + 1 < line.length; i++) {
    if (line.text[i] != '%' || !sfit_is_letter(line.text[i + 1])) {
      continue;
    }
    sfit_place at = place;
    at.column += place.column > 0 ? sfit_span_column(line, line.text + i) - 1 : 0;
    sfit_macro macro = {.start = i};
    SFIT_TRY(sfit_macro_compile(templates, &template, at, &macro, error));
    SFIT_TRY(add_macro(templates, macro, at, &template, error));
    i = macro.end - 1;
  }
  if (templates->count == SFIT_MAX_TEMPLATES) {
    return SFIT_REFUSE(error, place, "there are over %d templates, which is the limit; use fewer",
                       SFIT_MAX_TEMPLATES);
  }
  if (!SFIT_RESERVE(templates->items, templates->capacity, templates->count + 1)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  templates->items[templates->count++] = template;
  templates->sources |= 1U << source;
  templates->numeric |= template.kind != SFIT_ATTRIBUTE_INDICATOR;
  return SFIT_OK;
}

sfit_status sfit_templates_add(sfit_templates *templates, sfit_span line, sfit_place place,
                               sfit_error *error) {
  unsigned sources = 0;
  SFIT_TRY(find_sources(templates, line.text[0], place, &sources, error));
  for (sfit_source s = 0; s < (sfit_source)SFIT_SOURCES; s++) {
    SFIT_TRY((sources >> s & 1U) != 0 ? add_template(templates, line, s, place, error) : SFIT_OK);
  }
  return SFIT_OK;
}

const sfit_macro *sfit_template_between(const sfit_template *template) {
  for (size_t m = 0; m < template->macro_count; m++) {
    if (template->macros[m].kind == SFIT_MACRO_BETWEEN) {
      return &template->macros[m];
    }
  }
  return NULL;
}

void sfit_templates_warn(const sfit_templates *templates, const sfit_warnings *warnings) {
  for (size_t i = 0; i < templates->view_count; i++) {
    const sfit_view *v = &templates->views[i];
    const int plain = v->wapiti ? sfit_regex_plain_operator(v->pattern) : 0;
    if (plain != 0) {
      sfit_warn(warnings, (sfit_place){0},
                "in \"%.*s\", %c stands for itself, since %%t and %%m have Wapiti's syntax; write "
                "\\%c if that is meant, or use %%test or %%match for PCRE2's",
                SFIT_SHOWN(v->pattern), plain, plain);
      return;
    }
  }
}

void sfit_templates_free(sfit_templates *templates) {
  for (size_t v = 0; v < templates->view_count; v++) {
    sfit_regex_free(templates->views[v].regex);
  }
  free(templates->items);
  free(templates->views);
  *templates = (sfit_templates){0};
}
