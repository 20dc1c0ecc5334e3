// SPDX-License-Identifier: GPL-3.0-or-later
// Turns the cells of a sequence into rows of attributes, by the schema's templates. Failed
// allocations set the reader's `failed`.
#ifndef SFIT_FORMATS_TEMPLATES_EXPANDER_H
#define SFIT_FORMATS_TEMPLATES_EXPANDER_H

#include "formats/templates/row_maker.h"

// Zero-initialise to start.
typedef struct sfit_expander {
  sfit_tracks tracks;
  sfit_row_maker maker;
} sfit_expander;

// Adds an item to the open sequence. `cells` has a place for each column of a labelled line.
sfit_status sfit_expander_add(sfit_expander *expander, sfit_reader *reader, const sfit_span *cells,
                              size_t line, sfit_error *error);
// Adds an attribute with a value to the item that was added last.
void sfit_expander_add_number(sfit_expander *expander, sfit_reader *reader, uint32_t id,
                              double value);
// Closes the sequence, and adds its rows to the reader's data set or leaves it in the reader's
// queue.
void sfit_expander_finish(sfit_expander *expander, sfit_reader *reader);
void sfit_expander_free(sfit_expander *expander);

#endif
