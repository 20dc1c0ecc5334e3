// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/items/conll_line.h"

sfit_status sfit_conll_syntax_read(const sfit_value *data, sfit_conll_syntax *syntax,
                                   sfit_error *error) {
  const char *delimiter = sfit_value_text(data, "delimiter", "space");
  const char *comment = sfit_value_text(data, "comment", "none");
  *syntax = (sfit_conll_syntax){0, sfit_span_of(strcmp(comment, "none") != 0 ? comment : "")};
  if (strcmp(delimiter, "tab") == 0 || strcmp(delimiter, "\\t") == 0) {
    syntax->delimiter = '\t';
  } else if (strlen(delimiter) == 1) {
    syntax->delimiter = (char)(delimiter[0] != ' ' ? delimiter[0] : '\0');
  } else if (strcmp(delimiter, "space") != 0) {
    return SFIT_REFUSE(error, sfit_value_place(data, "delimiter"),
                       "data.delimiter cannot be '%s'; give tab, space or one character",
                       delimiter);
  }
  return SFIT_OK;
}

static size_t split_words(sfit_span line, sfit_span *cells, size_t room) {
  size_t count = 0;
  for (size_t start = 0, end = 0; end < line.length; start = ++end) {
    while (!sfit_is_space(line.text[end]) && ++end < line.length) {
    }
    if (end > start && count++ < room) {
      cells[count - 1] = (sfit_span){line.text + start, end - start};
    }
  }
  return count;
}

size_t sfit_conll_split(const sfit_conll_syntax *syntax, sfit_span line, sfit_span *cells,
                        size_t room) {
  if (syntax->delimiter == 0) {
    return split_words(line, cells, room);
  }
  size_t filled = 0;
  for (size_t c = 0; line.length > 0; c++) {
    const sfit_span cell = sfit_conll_take_cell(syntax, &line);
    if (c < room) {
      cells[c] = cell;
    }
    filled = cell.length > 0 ? c + 1 : filled;
  }
  return filled;
}

static bool has_letter_or_digit(sfit_span text) {
  for (size_t i = 0; i < text.length; i++) {
    const char lower = (char)(text.text[i] | 0x20);
    if (sfit_is_digit(text.text[i]) || (lower >= 'a' && lower <= 'z')) {
      return true;
    }
  }
  return false;
}

// A mark such as # can be a word or start one. So a line that fits is a comment only if the mark
// stands alone, before `name = value` or before a space that does not end a cell.
bool sfit_conll_is_comment(const sfit_conll_syntax *syntax, sfit_span line, bool fits) {
  const sfit_span start = syntax->comment;
  line = sfit_span_trim(line);
  if (start.length == 0 || line.length < start.length ||
      memcmp(line.text, start.text, start.length) != 0) {
    return false;
  }
  if (!fits || has_letter_or_digit(start)) {
    return true;
  }
  sfit_span rest = line;
  if (sfit_span_word(&rest).length > start.length) {
    return false;
  }
  sfit_span first = {"", 0};
  sfit_conll_split(syntax, line, &first, 1);
  return sfit_span_has(rest, '=') || sfit_span_has(first, ' ');
}
