// SPDX-License-Identifier: GPL-3.0-or-later
// The functions of a cell that macros can read. Models depend on them, so they never change.
#include "formats/templates/templates.h"

#include <utf8proc.h>

static int32_t shape_of(int32_t character) {
  switch (utf8proc_category(character)) {
  case UTF8PROC_CATEGORY_LU:
  case UTF8PROC_CATEGORY_LT:
    return 'X';
  case UTF8PROC_CATEGORY_LL:
  case UTF8PROC_CATEGORY_LM:
  case UTF8PROC_CATEGORY_LO:
    return 'x';
  case UTF8PROC_CATEGORY_ND:
    return 'd';
  case UTF8PROC_CATEGORY_MN:
  case UTF8PROC_CATEGORY_MC:
    return 0; // an accent belongs to its letter
  default:
    return character;
  }
}

// A shape keeps one character of each run: "McDonald's" is "XxXx'x".
static void map_characters(sfit_span cell, bool shape, sfit_buffer *value) {
  int32_t last = 0;
  while (cell.length > 0) {
    int32_t character = 0;
    const ptrdiff_t size =
        utf8proc_iterate((const uint8_t *)cell.text, (ptrdiff_t)cell.length, &character);
    if (size <= 0) {
      return;
    }
    cell = sfit_span_from(cell, (size_t)size);
    character = shape ? shape_of(character) : utf8proc_tolower(character);
    if (!shape || (character != 0 && character != last)) {
      uint8_t bytes[4];
      sfit_buffer_add(value, bytes, (size_t)utf8proc_encode_char(character, bytes));
      last = character;
    }
  }
}

static bool starts_character(char byte) {
  return (byte & 0xc0) != 0x80;
}

static sfit_span prefix(sfit_span cell, size_t characters) {
  size_t end = 0;
  while (end < cell.length && (!starts_character(cell.text[end]) || characters-- > 0)) {
    end++;
  }
  return (sfit_span){cell.text, end};
}

static sfit_span suffix(sfit_span cell, size_t characters) {
  size_t start = cell.length;
  while (start > 0 && characters > 0) {
    characters -= starts_character(cell.text[--start]);
  }
  return sfit_span_from(cell, start);
}

void sfit_view_apply(const sfit_view *view, sfit_span cell, sfit_buffer *value) {
  if (view->kind == SFIT_VIEW_PREFIX) {
    sfit_span_append(value, prefix(cell, view->length));
  } else if (view->kind == SFIT_VIEW_SUFFIX) {
    sfit_span_append(value, suffix(cell, view->length));
  } else if (view->kind == SFIT_VIEW_CELL) {
    sfit_span_append(value, cell);
  } else {
    map_characters(cell, view->kind == SFIT_VIEW_SHAPE, value);
  }
}

sfit_status sfit_view_search(const sfit_view *view, sfit_span cell, sfit_place place,
                             sfit_buffer *value, sfit_error *error) {
  sfit_span match;
  SFIT_TRY(sfit_regex_find(view->regex, cell, place, &match, error));
  if (view->kind == SFIT_VIEW_TEST) {
    sfit_buffer_add_text(value, match.text != NULL ? "true" : "false");
  } else if (view->lowered) {
    map_characters(match, false, value);
  } else if (match.text != NULL) {
    sfit_span_append(value, match);
  }
  return SFIT_OK;
}
