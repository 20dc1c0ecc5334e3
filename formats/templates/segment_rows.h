// SPDX-License-Identifier: GPL-3.0-or-later
// The rows of SFIT_SOURCE_SEGMENT, from the S templates. There a macro at offset 0 reads all of a
// segment's items, and any other offset counts from its nearer end.
#ifndef SFIT_FORMATS_TEMPLATES_SEGMENT_ROWS_H
#define SFIT_FORMATS_TEMPLATES_SEGMENT_ROWS_H

#include "formats/reading.h"
#include "formats/templates/tracks.h"

// Adds those of a closed sequence to the reader's data set. A failed allocation sets its `failed`.
void sfit_segment_rows_add(sfit_tracks *tracks, sfit_reader *reader);

#endif
