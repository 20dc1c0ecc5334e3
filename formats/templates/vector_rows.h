// SPDX-License-Identifier: GPL-3.0-or-later
// Gives rows the words that their %vector templates read.
#ifndef SFIT_FORMATS_TEMPLATES_VECTOR_ROWS_H
#define SFIT_FORMATS_TEMPLATES_VECTOR_ROWS_H

#include "formats/reading.h"
#include "formats/templates/tracks.h"

// Before a source's first row, gives the data set a use of vectors for each such template. Its
// dimensions are the attributes TEMPLATE#1, TEMPLATE#2, ... A failure sets the reader's `failed`.
void sfit_vector_rows_start(sfit_reader *reader, sfit_source source);
// Sets the words of the last `count` rows, which are those of the items from `first` on.
void sfit_vector_rows_fill(const sfit_tracks *tracks, sfit_source source, size_t first,
                           size_t count, sfit_rows *rows);

#endif
