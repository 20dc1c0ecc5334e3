// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/known_names.h"

#include "core/base/memory.h"
#include "formats/format.h"
#include "formats/items/sentences.h"
#include "formats/templates/blank.h"

// The text that all of a template's attributes start with.
static sfit_span lead_of(const sfit_template *template) {
  return (sfit_span){template->text.text,
                     template->macro_count > 0 ? template->macros[0].start : template->text.length};
}

static bool starts_with(const char *name, sfit_span lead) {
  return strncmp(name, lead.text, lead.length) == 0;
}

// Whether the start of a name tells this template's attributes from those of every other.
static bool has_own_lead(const sfit_templates *templates, const sfit_template *template) {
  const sfit_span lead = lead_of(template);
  for (size_t i = 0; i < templates->count; i++) {
    const sfit_template *t = &templates->items[i];
    const sfit_span other = lead_of(t);
    if (t != template && (other.length >= lead.length || t->macro_count > 0) &&
        memcmp(lead.text, other.text, sfit_min(lead.length, other.length)) == 0) {
      return false;
    }
  }
  return true;
}

static const sfit_template *find_word_template(const sfit_schema *schema, sfit_view_kind kind) {
  const sfit_templates *templates = &schema->templates;
  const size_t column = sfit_schema_word_column(schema);
  for (size_t i = 0; i < templates->count; i++) {
    const sfit_template *t = &templates->items[i];
    const sfit_macro *macro = &t->macros[0];
    if (t->source != SFIT_SOURCE_ITEM || t->macro_count != 1 || macro->kind != SFIT_MACRO_ITEM ||
        macro->offset != 0 || macro->absolute || t->kind != SFIT_ATTRIBUTE_INDICATOR) {
      continue;
    }
    const sfit_view *view = &templates->views[macro->view];
    const bool of_cell =
        view->input == SFIT_NO_VIEW || templates->views[view->input].kind == SFIT_VIEW_CELL;
    if (view->kind == kind && of_cell && view->column == column && has_own_lead(templates, t)) {
      return t;
    }
  }
  return NULL;
}

static void mark_lead(const sfit_names *names, sfit_span lead, bool *marks) {
  for (size_t a = 0; a < names->count; a++) {
    marks[a] |= starts_with(sfit_names_text(names, a), lead);
  }
}

bool sfit_schema_mark_words(const sfit_schema *schema, const sfit_vocabulary *vocabulary,
                            bool *marks) {
  const sfit_template *template = find_word_template(schema, SFIT_VIEW_CELL);
  template = template != NULL ? template : find_word_template(schema, SFIT_VIEW_LOWER);
  if (template != NULL) {
    mark_lead(&vocabulary->attributes[SFIT_SOURCE_ITEM].names, lead_of(template), marks);
  }
  return template != NULL;
}

// Whether a template or a column of free text made the attribute.
static bool comes_from_text(const sfit_schema *schema, const char *name) {
  const sfit_value *columns = sfit_value_get(schema->kept.features, "text");
  for (size_t c = 0; c < sfit_entry_count(columns); c++) {
    const char *column = sfit_entry_at(columns, c)->text;
    if (column != NULL && starts_with(name, sfit_span_of(column)) && name[strlen(column)] == '=') {
      return true;
    }
  }
  for (size_t t = 0; t < schema->templates.count; t++) {
    const sfit_span lead = lead_of(&schema->templates.items[t]);
    if (starts_with(name, lead) && lead.text[lead.length - 1] == ':') {
      return true;
    }
  }
  return false;
}

bool sfit_schema_mark_needed(const sfit_schema *schema, const sfit_vocabulary *vocabulary,
                             sfit_source source, bool *marks) {
  const sfit_names *names = &vocabulary->attributes[source].names;
  for (size_t a = 0; schema->format->sheet != NULL && a < names->count; a++) {
    marks[a] |= !comes_from_text(schema, sfit_names_text(names, a));
  }
  if (source == SFIT_SOURCE_ITEM) {
    sfit_schema_mark_words(schema, vocabulary, marks);
  }
  return sfit_blank_columns_mark(&schema->templates, source, names, marks);
}
