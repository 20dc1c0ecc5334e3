// SPDX-License-Identifier: GPL-3.0-or-later
// What the guess at a LIBSVM file shares with its reader.
#ifndef SFIT_FORMATS_ITEMS_LIBSVM_H
#define SFIT_FORMATS_ITEMS_LIBSVM_H

#include "formats/text/span.h"

// Whether the line is the counts of examples, attributes and labels with which the files of extreme
// classification start. `examples` may be null.
bool sfit_libsvm_sizes(sfit_span line, size_t *examples);

#endif
