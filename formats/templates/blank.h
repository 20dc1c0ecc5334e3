// SPDX-License-Identifier: GPL-3.0-or-later
// Refuses a model's input if a column that its templates read is all `_`, as in a CoNLL-U file that
// was never tagged, while the training data had values there.
#ifndef SFIT_FORMATS_TEMPLATES_BLANK_H
#define SFIT_FORMATS_TEMPLATES_BLANK_H

#include "core/data/vocabulary.h"
#include "formats/templates/templates.h"

// Zero-initialise to start.
typedef struct sfit_blank_columns {
  size_t items;
  size_t *columns; // [count]: those that were `_` in every item so far
  size_t count;
} sfit_blank_columns;

// Whether more items can make a difference.
static inline bool sfit_blank_columns_watch(const sfit_blank_columns *blank) {
  return blank->items == 0 || blank->count > 0;
}

// Takes in an item's cells. False if no memory is left.
bool sfit_blank_columns_add(sfit_blank_columns *blank, const sfit_templates *templates,
                            const sfit_span *cells);
sfit_status sfit_blank_columns_check(sfit_blank_columns *blank, const sfit_templates *templates,
                                     const sfit_vocabulary *vocabulary, const char *file,
                                     sfit_error *error);
void sfit_blank_columns_free(sfit_blank_columns *blank);

// Sets `marks` for the few of a source's attributes that the check depends on. False if no memory
// is left.
bool sfit_blank_columns_mark(const sfit_templates *templates, sfit_source source,
                             const sfit_names *names, bool *marks);

#endif
