// SPDX-License-Identifier: GPL-3.0-or-later
// Compiles one macro of a template into views:
//
//   macro  = "%" name "[" source ["," argument] "]"
//   source = ["@"] row "," column | macro
#include "core/base/memory.h"
#include "formats/templates/templates.h"

typedef enum argument { NO_ARGUMENT, LENGTH, PATTERN, NAME } argument;

typedef struct macro_form {
  const char *name;
  sfit_view_kind view;
  argument argument;
  sfit_macro_kind kind;
  sfit_resource_kind resource; // that a NAME is of
  bool wapiti;
  bool lowered;
} macro_form;

static const macro_form forms[] = {
    {"x", .view = SFIT_VIEW_CELL},
    {"lower", .view = SFIT_VIEW_LOWER},
    {"shape", .view = SFIT_VIEW_SHAPE},
    {"prefix", .view = SFIT_VIEW_PREFIX, LENGTH},
    {"suffix", .view = SFIT_VIEW_SUFFIX, LENGTH},
    {"test", .view = SFIT_VIEW_TEST, PATTERN},
    {"match", .view = SFIT_VIEW_MATCH, PATTERN},
    {"map", .view = SFIT_VIEW_MAP, NAME, .resource = SFIT_RESOURCE_MAP},
    {"lexicon", .view = SFIT_VIEW_LEXICON, NAME, .resource = SFIT_RESOURCE_LEXICON},
    {"vector", .view = SFIT_VIEW_VECTOR, NAME, .resource = SFIT_RESOURCE_VECTORS},
    {"value", .view = SFIT_VIEW_VALUE},
    {"between", .kind = SFIT_MACRO_BETWEEN},
    {"direction", .kind = SFIT_MACRO_DIRECTION},
    {"distance", .kind = SFIT_MACRO_DISTANCE},
    // Wapiti's, in which a capital puts the result in lower case.
    {"X", .view = SFIT_VIEW_LOWER},
    {"t", .view = SFIT_VIEW_TEST, PATTERN, .wapiti = true},
    {"T", .view = SFIT_VIEW_TEST, PATTERN, .wapiti = true},
    {"m", .view = SFIT_VIEW_MATCH, PATTERN, .wapiti = true},
    {"M", .view = SFIT_VIEW_MATCH, PATTERN, .wapiti = true, .lowered = true},
};

static const char head_prefix[] = "head.";

typedef struct parser {
  sfit_templates *templates;
  sfit_source source; // of the template
  sfit_span rest;
  sfit_place place;
  sfit_error *error;
} parser;

// ---- Text ----

static void skip_spaces(parser *self) {
  while (self->rest.length > 0 && sfit_is_space(self->rest.text[0])) {
    self->rest = sfit_span_from(self->rest, 1);
  }
}

static bool take(parser *self, char byte) {
  skip_spaces(self);
  const bool found = self->rest.length > 0 && self->rest.text[0] == byte;
  self->rest = sfit_span_from(self->rest, found);
  return found;
}

// All up to the next comma or closing bracket.
static sfit_span take_field(parser *self) {
  sfit_span field = {self->rest.text, 0};
  while (field.length < self->rest.length && strchr(",]", field.text[field.length]) == NULL) {
    field.length++;
  }
  self->rest = sfit_span_from(self->rest, field.length);
  return sfit_span_trim(field);
}

static bool take_number(parser *self, ptrdiff_t *number) {
  const sfit_span field = take_field(self);
  const bool negative = field.length > 0 && field.text[0] == '-';
  const bool sign = negative || (field.length > 0 && field.text[0] == '+');
  size_t size = 0;
  const bool whole = sfit_span_index(sfit_span_from(field, sign), &size);
  *number = negative ? -(ptrdiff_t)size : (ptrdiff_t)size;
  return whole;
}

// Backslashes stay in, since both syntaxes read \" as a quote.
static bool take_quoted(parser *self, sfit_span *text) {
  skip_spaces(self);
  const size_t length = sfit_quoted_length(self->rest);
  if (length > 0) {
    *text = (sfit_span){self->rest.text + 1, length - 2};
    self->rest = sfit_span_from(self->rest, length);
  }
  return length > 0;
}

size_t sfit_quoted_length(sfit_span text) {
  for (size_t i = 1; i < text.length && text.text[0] == '"'; i += text.text[i] == '\\' ? 2 : 1) {
    if (text.text[i] == '"') {
      return i + 1;
    }
  }
  return 0;
}

static sfit_status refuse_malformed(const parser *self, const macro_form *form) {
  static const char *const arguments[] = {"", ",length", ",\"expression\"", ",name"};
  const char *source = form->kind == SFIT_MACRO_BETWEEN ? "column" : "";
  return SFIT_REFUSE(self->error, self->place, "this macro is malformed; write it as %%%s[%s%s]",
                     form->name, form->kind == SFIT_MACRO_ITEM ? "row,column" : source,
                     arguments[form->argument]);
}

// ---- Views ----

static bool is_same_view(const sfit_view *a, const sfit_view *b) {
  return a->kind == b->kind && a->column == b->column && a->input == b->input &&
         a->length == b->length && a->resource == b->resource && a->wapiti == b->wapiti &&
         a->lowered == b->lowered && a->pattern.length == b->pattern.length &&
         (a->pattern.length == 0 ||
          memcmp(a->pattern.text, b->pattern.text, a->pattern.length) == 0);
}

static sfit_status find_view(const parser *self, sfit_view view, size_t *index) {
  sfit_templates *templates = self->templates;
  for (*index = 0; *index < templates->view_count; ++*index) {
    if (is_same_view(&templates->views[*index], &view)) {
      return SFIT_OK;
    }
  }
  if (*index == SFIT_MAX_VIEWS) {
    return SFIT_REFUSE(self->error, self->place,
                       "the templates read over %d different columns and affixes, which is the "
                       "limit; use fewer",
                       SFIT_MAX_VIEWS);
  }
  if (!SFIT_RESERVE(templates->views, templates->views_capacity, *index + 1)) {
    return SFIT_OUT_OF_MEMORY(self->error);
  }
  if (view.pattern.text != NULL) {
    SFIT_TRY(sfit_regex_compile(view.pattern, view.wapiti, self->place, &view.regex, self->error));
  }
  templates->views[templates->view_count++] = view;
  return SFIT_OK;
}

static sfit_status check_column(const parser *self, ptrdiff_t number) {
  const sfit_templates *templates = self->templates;
  const size_t column = (size_t)number;
  if (column >= templates->width) {
    return SFIT_REFUSE(self->error, self->place,
                       "this template reads column %td, which is not there; the file's columns are "
                       "0 to %zu",
                       number, templates->width - 1);
  }
  if (column == templates->label_column ||
      column == templates->label_column + templates->relations) {
    return SFIT_REFUSE(self->error, self->place,
                       "this template reads column %zu, which is the label; columns count from 0",
                       column);
  }
  return SFIT_OK;
}

static sfit_status bind_resource(const parser *self, const macro_form *form, sfit_span name,
                                 sfit_view *view) {
  sfit_resource *resource = sfit_resources_named(self->templates->resources, form->resource, name);
  if (resource == NULL) {
    return SFIT_REFUSE(self->error, self->place,
                       "features.%s has no '%.*s'; declare it as {%.*s: FILE}",
                       sfit_resource_keys[form->resource], SFIT_SHOWN(name), SFIT_SHOWN(name));
  }
  if (!resource->used) { // once it is, threads may share it
    resource->used = true;
  }
  view->resource = resource;
  return SFIT_OK;
}

// Reads on to the closing bracket.
static sfit_status take_argument(parser *self, const macro_form *form, sfit_view *view) {
  ptrdiff_t length = 0;
  bool sound = form->argument == NO_ARGUMENT || take(self, ',');
  const sfit_span name = form->argument == NAME ? take_field(self) : (sfit_span){0};
  sound = sound && (form->argument != LENGTH || take_number(self, &length));
  sound = sound && (form->argument != PATTERN || take_quoted(self, &view->pattern));
  if (!sound || !take(self, ']')) {
    return refuse_malformed(self, form);
  }
  if (form->argument == LENGTH && (length < 1 || length > SFIT_MAX_REACH)) {
    return SFIT_REFUSE(self->error, self->place, "an affix cannot have %td characters; use 1 to %d",
                       length, SFIT_MAX_REACH);
  }
  view->length = (size_t)length;
  return form->argument == NAME ? bind_resource(self, form, name, view) : SFIT_OK;
}

// A number is read straight from its cell, since few of them come twice.
static sfit_status bind_column(parser *self, const macro_form *form, sfit_view view,
                               sfit_macro *macro) {
  ptrdiff_t column = 0;
  const bool has_row = form->kind == SFIT_MACRO_ITEM;
  macro->absolute = has_row && take(self, '@');
  if ((has_row && !(take_number(self, &macro->offset) && take(self, ','))) ||
      !take_number(self, &column)) {
    return refuse_malformed(self, form);
  }
  SFIT_TRY(take_argument(self, form, &view));
  SFIT_TRY(check_column(self, column));
  view.column = (size_t)column;
  if (view.kind != SFIT_VIEW_CELL && view.kind != SFIT_VIEW_VALUE) {
    SFIT_TRY(
        find_view(self, (sfit_view){.column = view.column, .input = SFIT_NO_VIEW}, &view.input));
  }
  return find_view(self, view, &macro->view);
}

// `macro` is the inner one, and becomes the outer.
static sfit_status bind_macro(parser *self, const macro_form *form, sfit_view view,
                              sfit_macro *macro) {
  if (!sfit_macro_has_view(macro) || self->templates->views[macro->view].kind > SFIT_VIEW_MAP) {
    return SFIT_REFUSE(self->error, self->place,
                       "%%%s cannot take this macro, which gives no word's text; give it a row and "
                       "a column, or a macro such as %%lower or %%map",
                       form->name);
  }
  SFIT_TRY(take_argument(self, form, &view));
  view.column = self->templates->views[macro->view].column;
  view.input = macro->view;
  return view.kind == SFIT_VIEW_CELL ? SFIT_OK : find_view(self, view, &macro->view);
}

// ---- Macros ----

static sfit_status take_form(parser *self, const macro_form **form, sfit_macro_kind *kind) {
  sfit_span name = {self->rest.text, 0};
  while (name.length < self->rest.length &&
         (sfit_is_letter(name.text[name.length]) || name.text[name.length] == '.')) {
    name.length++;
  }
  self->rest = sfit_span_from(self->rest, name.length);
  const size_t prefix = sizeof head_prefix - 1;
  const bool head = name.length > prefix && memcmp(name.text, head_prefix, prefix) == 0;
  for (*form = forms; *form < forms + SFIT_COUNT_OF(forms); ++*form) {
    if (sfit_span_is(sfit_span_from(name, head ? prefix : 0), (*form)->name) &&
        (!head || (*form)->kind == SFIT_MACRO_ITEM)) {
      *kind = head ? SFIT_MACRO_HEAD : (*form)->kind;
      return *kind == SFIT_MACRO_ITEM || self->source == SFIT_SOURCE_ARC
                 ? SFIT_OK
                 : SFIT_REFUSE(self->error, self->place,
                               "%%%.*s is for the A templates of a tree; remove it",
                               SFIT_SHOWN(name));
    }
  }
  return SFIT_REFUSE(self->error, self->place,
                     "there is no macro %%%.*s; use %%x, %%lower, %%shape, %%prefix, %%suffix, "
                     "%%test, %%match, %%value, %%map, %%lexicon or %%vector",
                     SFIT_SHOWN(name));
}

// Starts after the %.
// NOLINTNEXTLINE(misc-no-recursion): bounded depth
static sfit_status take_macro(parser *self, size_t depth, sfit_macro *macro) {
  if (depth == SFIT_MAX_MACROS) {
    return SFIT_REFUSE(self->error, self->place, "macros nest at most %d deep; use fewer",
                       SFIT_MAX_MACROS);
  }
  const macro_form *form = NULL;
  sfit_macro_kind kind = SFIT_MACRO_ITEM;
  SFIT_TRY(take_form(self, &form, &kind));
  if (!take(self, '[')) {
    return refuse_malformed(self, form);
  }
  const sfit_view view = {
      .kind = form->view, .input = SFIT_NO_VIEW, .wapiti = form->wapiti, .lowered = form->lowered};
  if (form->kind == SFIT_MACRO_ITEM && take(self, '%')) {
    SFIT_TRY(take_macro(self, depth + 1, macro));
    macro->kind = macro->kind == SFIT_MACRO_ITEM ? kind : macro->kind;
    return bind_macro(self, form, view, macro);
  }
  macro->kind = kind;
  if (sfit_macro_has_view(macro)) {
    return bind_column(self, form, view, macro);
  }
  return take(self, ']') ? SFIT_OK : refuse_malformed(self, form);
}

sfit_status sfit_macro_compile(sfit_templates *templates, const sfit_template *template,
                               sfit_place place, sfit_macro *macro, sfit_error *error) {
  parser self = {templates, template->source, sfit_span_from(template->text, macro->start + 1),
                 place, error};
  SFIT_TRY(take_macro(&self, 0, macro));
  macro->end = template->text.length - self.rest.length;
  const size_t reach = (size_t)(macro->offset < 0 ? -macro->offset : macro->offset);
  if (reach > SFIT_MAX_REACH) {
    return SFIT_REFUSE(error, place, "this template looks %zu items away; the limit is %d", reach,
                       SFIT_MAX_REACH);
  }
  if (sfit_macro_has_view(macro)) {
    sfit_view *view = &templates->views[macro->view];
    view->reach = sfit_max(view->reach, sfit_max(reach, macro->absolute));
  }
  return SFIT_OK;
}
