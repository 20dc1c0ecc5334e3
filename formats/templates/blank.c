// SPDX-License-Identifier: GPL-3.0-or-later
// What training had in a column is read from the names of the model's attributes.
#include "formats/templates/blank.h"

#include "core/base/memory.h"

#include <fnmatch.h>

// Where training had `_` among other values, as in FEATS, it takes this many items to be sure.
enum { SURE_ITEMS = 200 };

bool sfit_blank_columns_add(sfit_blank_columns *blank, const sfit_templates *templates,
                            const sfit_span *cells) {
  if (blank->items++ == 0) {
    blank->columns = sfit_allocate(templates->view_count, sizeof *blank->columns);
    for (size_t v = 0; blank->columns != NULL && v < templates->view_count; v++) {
      blank->columns[blank->count] = templates->views[v].column;
      blank->count += templates->views[v].kind == SFIT_VIEW_CELL;
    }
  }
  for (size_t i = blank->count; blank->columns != NULL && i-- > 0;) {
    if (!sfit_span_is(cells[blank->columns[i]], "_")) {
      blank->columns[i] = blank->columns[--blank->count];
    }
  }
  return blank->columns != NULL;
}

// A macro that spells the column's `_` as `_` in its template's attributes.
typedef struct witness {
  const sfit_template *template; // null if there is none
  size_t macro;
} witness;

static bool keeps_blank(const sfit_templates *templates, size_t view) {
  while (view != SFIT_NO_VIEW && templates->views[view].kind <= SFIT_VIEW_SUFFIX) {
    view = templates->views[view].input;
  }
  return view == SFIT_NO_VIEW;
}

// The fewer macros a template has, the less its attributes' names can mislead.
static witness find_witness(const sfit_templates *templates, size_t column) {
  witness best = {0};
  for (const sfit_template *t = templates->items; t < templates->items + templates->count; t++) {
    for (size_t m = 0; m < t->macro_count; m++) {
      const size_t view = t->macros[m].view;
      if (sfit_macro_has_view(&t->macros[m]) && keeps_blank(templates, view) &&
          templates->views[view].column == column &&
          (best.template == NULL || t->macro_count < best.template->macro_count)) {
        best = (witness){t, m};
      }
    }
  }
  return best;
}

// Appends a pattern for the template's attributes, with `value` for that macro, and a NUL.
static void add_pattern(witness w, const char *value, sfit_buffer *patterns) {
  const sfit_template *template = w.template;
  for (size_t at = 0, m = 0; at < template->text.length;) {
    if (m < template->macro_count && at == template->macros[m].start) {
      sfit_buffer_add_text(patterns, m == w.macro ? value : "*");
      at = template->macros[m++].end;
    } else {
      const char *byte = &template->text.text[at++];
      sfit_buffer_add(patterns, "\\", strchr("*?[\\", *byte) != NULL);
      sfit_buffer_add(patterns, byte, 1);
    }
  }
  sfit_buffer_add(patterns, "", 1);
}

// The first name that matches `pattern`, but not `unless`, which may be null; or SFIT_NO_ID.
static uint32_t find_match(const sfit_names *names, const char *pattern, const char *unless) {
  for (uint32_t id = 0; id < names->count; id++) {
    const char *name = sfit_names_text(names, id);
    if (fnmatch(pattern, name, 0) == 0 && (unless == NULL || fnmatch(unless, name, 0) != 0)) {
      return id;
    }
  }
  return SFIT_NO_ID;
}

// Finds an attribute made from `_` in the column, and one made from a value. The marks _ROOT and
// _B-1 are no values either, hence `_*`. False if no memory is left.
static bool find_evidence(witness w, const sfit_names *names, uint32_t *blank, uint32_t *filled) {
  static const char *const values[] = {"_", "*", "_*"};
  size_t starts[SFIT_COUNT_OF(values)];
  sfit_buffer patterns = {0};
  for (size_t p = 0; p < SFIT_COUNT_OF(values); p++) {
    starts[p] = patterns.length;
    add_pattern(w, values[p], &patterns);
  }
  const bool whole = !patterns.failed;
  if (whole) {
    *blank = find_match(names, patterns.bytes, NULL);
    *filled = find_match(names, patterns.bytes + starts[1], patterns.bytes + starts[2]);
  }
  sfit_buffer_free(&patterns);
  return whole;
}

static sfit_status check_column(witness w, const sfit_names *names, bool sure, bool *missing,
                                sfit_error *error) {
  uint32_t blank = SFIT_NO_ID;
  uint32_t filled = SFIT_NO_ID;
  SFIT_TRY(find_evidence(w, names, &blank, &filled) ? SFIT_OK : SFIT_OUT_OF_MEMORY(error));
  *missing = (sure || blank == SFIT_NO_ID) && filled != SFIT_NO_ID;
  return SFIT_OK;
}

bool sfit_blank_columns_mark(const sfit_templates *templates, sfit_source source,
                             const sfit_names *names, bool *marks) {
  for (size_t v = 0; v < templates->view_count; v++) {
    const sfit_view *view = &templates->views[v];
    const witness w =
        view->kind == SFIT_VIEW_CELL ? find_witness(templates, view->column) : (witness){0};
    uint32_t ids[] = {SFIT_NO_ID, SFIT_NO_ID};
    if (w.template != NULL && w.template->source == source &&
        !find_evidence(w, names, &ids[0], &ids[1])) {
      return false;
    }
    for (size_t i = 0; i < SFIT_COUNT_OF(ids); i++) {
      if (ids[i] != SFIT_NO_ID) {
        marks[ids[i]] = true;
      }
    }
  }
  return true;
}

sfit_status sfit_blank_columns_check(sfit_blank_columns *blank, const sfit_templates *templates,
                                     const sfit_vocabulary *vocabulary, const char *file,
                                     sfit_error *error) {
  const bool sure = blank->items >= SURE_ITEMS;
  for (size_t i = 0; blank->items > 1 && i < blank->count; i++) {
    const witness w = find_witness(templates, blank->columns[i]);
    bool missing = false;
    if (w.template != NULL) {
      SFIT_TRY(check_column(w, &vocabulary->attributes[w.template->source].names, sure, &missing,
                            error));
    }
    if (missing) {
      return SFIT_REFUSE(error, ((sfit_place){.file = file}),
                         "column %zu (from 0) is all _, but the model learnt from its values, by "
                         "the template '%.*s'; fill the column in, or fit a model whose templates "
                         "do not read it",
                         blank->columns[i], SFIT_SHOWN(w.template->text));
    }
  }
  blank->count = sure ? 0 : blank->count;
  return SFIT_OK;
}

void sfit_blank_columns_free(sfit_blank_columns *blank) {
  free(blank->columns);
  *blank = (sfit_blank_columns){0};
}
