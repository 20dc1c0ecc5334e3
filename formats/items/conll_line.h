// SPDX-License-Identifier: GPL-3.0-or-later
// How a line of a conll file is split, and which lines are no items.
#ifndef SFIT_FORMATS_ITEMS_CONLL_LINE_H
#define SFIT_FORMATS_ITEMS_CONLL_LINE_H

#include "formats/format.h"

enum { SFIT_MAX_CONLL_COLUMNS = 100000 };

typedef struct sfit_conll_syntax {
  char delimiter;    // or 0 for any run of white space
  sfit_span comment; // borrowed from the settings; empty if there are no comments
} sfit_conll_syntax;

// From data.delimiter and data.comment.
sfit_status sfit_conll_syntax_read(const sfit_value *data, sfit_conll_syntax *syntax,
                                   sfit_error *error);

static inline sfit_span sfit_conll_take_cell(const sfit_conll_syntax *syntax, sfit_span *rest) {
  return syntax->delimiter == 0 ? sfit_span_word(rest)
                                : sfit_span_trim(sfit_span_field(rest, syntax->delimiter));
}

// Returns the number of cells up to the last that is not empty, and stores the first `room`.
size_t sfit_conll_split(const sfit_conll_syntax *syntax, sfit_span line, sfit_span *cells,
                        size_t room);
// `fits` says that the line has the columns of an item, as one for the word `#` or `#tag` does.
bool sfit_conll_is_comment(const sfit_conll_syntax *syntax, sfit_span line, bool fits);

static inline bool sfit_conll_starts_document(sfit_span line) {
  static const char mark[] = "-docstart-";
  return line.length >= sizeof mark - 1 && sfit_span_is_keyword(sfit_span_word(&line), mark);
}

#endif
