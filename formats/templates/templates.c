// SPDX-License-Identifier: GPL-3.0-or-later
// Compiles template lines.
#include "formats/templates/templates.h"

#include "core/base/memory.h"

typedef struct macro_form {
  const char *name;
  sfit_macro_kind kind;
  sfit_view_kind view;
  size_t arguments;
  const char *usage;
} macro_form;

static const macro_form forms[] = {
    {"x", SFIT_MACRO_ITEM, SFIT_VIEW_CELL, 2, "%x[row,column]"},
    {"lower", SFIT_MACRO_ITEM, SFIT_VIEW_LOWER, 2, "%lower[row,column]"},
    {"shape", SFIT_MACRO_ITEM, SFIT_VIEW_SHAPE, 2, "%shape[row,column]"},
    {"prefix", SFIT_MACRO_ITEM, SFIT_VIEW_PREFIX, 3, "%prefix[row,column,length]"},
    {"suffix", SFIT_MACRO_ITEM, SFIT_VIEW_SUFFIX, 3, "%suffix[row,column,length]"},
    {"between", SFIT_MACRO_BETWEEN, SFIT_VIEW_CELL, 1, "%between[column]"},
    {"direction", SFIT_MACRO_DIRECTION, SFIT_VIEW_CELL, 0, "%direction[]"},
    {"distance", SFIT_MACRO_DISTANCE, SFIT_VIEW_CELL, 0, "%distance[]"},
};

static const char head_prefix[] = "head.";

static bool is_letter(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

// Reads "[1,-2]" off the front of `rest`. False unless it holds `count` whole numbers.
static bool take_arguments(sfit_span *rest, size_t count, ptrdiff_t *numbers) {
  if (rest->length == 0 || rest->text[0] != '[' || !sfit_span_has(*rest, ']')) {
    return false;
  }
  *rest = sfit_span_from(*rest, 1);
  sfit_span list = sfit_span_trim(sfit_span_field(rest, ']'));
  if (count == 0) {
    return list.length == 0;
  }
  for (size_t i = 0; i < count; i++) {
    if (list.text == NULL) {
      return false;
    }
    const sfit_span number = sfit_span_trim(sfit_span_field(&list, ','));
    const bool negative = number.length > 0 && number.text[0] == '-';
    const bool sign = negative || (number.length > 0 && number.text[0] == '+');
    size_t size = 0;
    if (!sfit_span_index(sfit_span_from(number, sign), &size)) {
      return false;
    }
    numbers[i] = negative ? -(ptrdiff_t)size : (ptrdiff_t)size;
  }
  return list.text == NULL;
}

static sfit_status find_view(sfit_templates *templates, sfit_view view, sfit_place place,
                             size_t *index, sfit_error *error) {
  for (*index = 0; *index < templates->view_count; ++*index) {
    sfit_view *known = &templates->views[*index];
    if (known->kind == view.kind && known->column == view.column && known->length == view.length) {
      known->reach = sfit_max(known->reach, view.reach);
      return SFIT_OK;
    }
  }
  if (*index == SFIT_MAX_VIEWS) {
    return SFIT_REFUSE(error, place,
                       "the templates read over %d different columns and affixes, which is the "
                       "limit; use fewer",
                       SFIT_MAX_VIEWS);
  }
  if (!SFIT_RESERVE(templates->views, templates->views_capacity, *index + 1)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  view.cells = view.kind == SFIT_VIEW_CELL ? *index : view.cells;
  templates->views[templates->view_count++] = view;
  return SFIT_OK;
}

// `numbers` are the row, the column and the length.
static sfit_status bind_view(sfit_templates *templates, const macro_form *form,
                             const ptrdiff_t *numbers, sfit_place place, sfit_macro *macro,
                             sfit_error *error) {
  const size_t column = (size_t)numbers[1];
  const size_t reach = (size_t)(numbers[0] < 0 ? -numbers[0] : numbers[0]);
  if (column >= templates->width) {
    return SFIT_REFUSE(error, place,
                       "this template reads column %td, which is not there; the file's columns are "
                       "0 to %zu",
                       numbers[1], templates->width - 1);
  }
  if (column == templates->label_column ||
      column == templates->label_column + templates->relations) {
    return SFIT_REFUSE(error, place,
                       "this template reads column %zu, which is the label; columns count from 0",
                       column);
  }
  if (reach > SFIT_MAX_REACH) {
    return SFIT_REFUSE(error, place, "this template looks %zu items away; the limit is %d", reach,
                       SFIT_MAX_REACH);
  }
  if (form->arguments == 3 && (numbers[2] < 1 || numbers[2] > SFIT_MAX_REACH)) {
    return SFIT_REFUSE(error, place, "an affix cannot have %td characters; use 1 to %d", numbers[2],
                       SFIT_MAX_REACH);
  }
  sfit_view view = {form->view, column, (size_t)numbers[2], reach, 0};
  SFIT_TRY(find_view(templates, (sfit_view){.column = column}, place, &view.cells, error));
  macro->offset = numbers[0];
  return find_view(templates, view, place, &macro->view, error);
}

static const macro_form *find_form(sfit_span name, sfit_macro_kind *kind) {
  const size_t prefix = sizeof head_prefix - 1;
  const bool head = name.length > prefix && memcmp(name.text, head_prefix, prefix) == 0;
  for (size_t i = 0; i < SFIT_COUNT_OF(forms); i++) {
    if (sfit_span_is(sfit_span_from(name, head ? prefix : 0), forms[i].name) &&
        (!head || forms[i].kind == SFIT_MACRO_ITEM)) {
      *kind = head ? SFIT_MACRO_HEAD : forms[i].kind;
      return &forms[i];
    }
  }
  return NULL;
}

// Compiles the macro whose % is at `macro->start`.
static sfit_status compile_macro(sfit_templates *templates, const sfit_template *template,
                                 sfit_place place, sfit_macro *macro, sfit_error *error) {
  sfit_span rest = sfit_span_from(template->text, macro->start + 1);
  sfit_span name = {rest.text, 0};
  while (name.length < rest.length &&
         (is_letter(name.text[name.length]) || name.text[name.length] == '.')) {
    name.length++;
  }
  rest = sfit_span_from(rest, name.length);
  const macro_form *form = find_form(name, &macro->kind);
  if (form == NULL) {
    return SFIT_REFUSE(error, place,
                       "there is no macro %%%.*s; use %%x, %%lower, %%shape, %%prefix or %%suffix",
                       SFIT_SHOWN(name));
  }
  if (macro->kind != SFIT_MACRO_ITEM && template->source != SFIT_SOURCE_ARC) {
    return SFIT_REFUSE(error, place, "%%%.*s is for the A templates of a tree; remove it",
                       SFIT_SHOWN(name));
  }
  if (macro->kind == SFIT_MACRO_BETWEEN && sfit_template_between(template) != NULL) {
    return SFIT_REFUSE(error, place, "a template takes one %%between; split it in two");
  }
  ptrdiff_t numbers[3] = {0};
  if (!take_arguments(&rest, form->arguments, numbers + (form->arguments == 1))) {
    return SFIT_REFUSE(error, place, "this macro is malformed; write it as %s", form->usage);
  }
  macro->end = template->text.length - rest.length;
  return form->arguments > 0 ? bind_view(templates, form, numbers, place, macro, error) : SFIT_OK;
}

static sfit_status find_source(const sfit_templates *templates, char letter, sfit_place place,
                               sfit_source *source, sfit_error *error) {
  if (templates->arcs) {
    const bool of_word = templates->relations && (letter == 'U' || letter == 'u');
    *source = of_word ? SFIT_SOURCE_ITEM : SFIT_SOURCE_ARC;
    return of_word || letter == 'A' || letter == 'a'
               ? SFIT_OK
               : SFIT_REFUSE(error, place,
                             "a tree's template starts with A or, for the relations of a labelled "
                             "one, with U; `sfit list arcs` shows some");
  }
  *source = letter == 'B' || letter == 'b' ? SFIT_SOURCE_STEP : SFIT_SOURCE_ITEM;
  if (*source == SFIT_SOURCE_ITEM && letter != 'U' && letter != 'u') {
    return SFIT_REFUSE(error, place,
                       "a template starts with U (a weight per label) or B (per label pair); "
                       "start a comment with #");
  }
  return SFIT_OK;
}

sfit_status sfit_templates_add(sfit_templates *templates, sfit_span line, sfit_place place,
                               sfit_error *error) {
  sfit_template template = {.text = line};
  SFIT_TRY(find_source(templates, line.text[0], place, &template.source, error));
  if (template.source == SFIT_SOURCE_STEP && line.length == 1) {
    return SFIT_OK; // a chain has plain transitions anyway
  }
  for (size_t i = 0; i + 1 < line.length; i++) {
    if (line.text[i] != '%' || !is_letter(line.text[i + 1])) {
      continue;
    }
    sfit_place at = place;
    at.column += place.column > 0 ? sfit_span_column(line, line.text + i) - 1 : 0;
    if (template.macro_count == SFIT_MAX_MACROS) {
      return SFIT_REFUSE(error, at, "a template takes at most %d macros; split it",
                         SFIT_MAX_MACROS);
    }
    sfit_macro macro = {.start = i};
    SFIT_TRY(compile_macro(templates, &template, at, &macro, error));
    template.macros[template.macro_count++] = macro;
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
  templates->sources |= 1U << template.source;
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

void sfit_templates_free(sfit_templates *templates) {
  free(templates->items);
  free(templates->views);
  *templates = (sfit_templates){0};
}
