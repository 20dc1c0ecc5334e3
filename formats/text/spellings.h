// SPDX-License-Identifier: GPL-3.0-or-later
// Notices a new name that is another spelling of a known one.
#ifndef SFIT_FORMATS_TEXT_SPELLINGS_H
#define SFIT_FORMATS_TEXT_SPELLINGS_H

#include "core/base/names.h"
#include "formats/text/span.h"

// An index into one dictionary, which may grow. Zero-initialise to start.
typedef struct sfit_spellings {
  sfit_names keys;
  uint32_t *firsts; // [keys.count], the first name with that key
  size_t firsts_capacity;
  size_t indexed; // names so far
  sfit_buffer key;
  bool failed; // an allocation did
} sfit_spellings;

// The known name that differs from this one only in case, in the width of its letters or by a final
// "." or ".0". Null text if there is none, or if there are too many names for that to be a slip.
sfit_span sfit_spellings_find(sfit_spellings *spellings, const sfit_names *known, sfit_span name);
void sfit_spellings_free(sfit_spellings *spellings);

// Whether two such names are one value, as programs that save tables rewrite it: 1 and 1.0, or true
// and TRUE. They may follow `column=`.
bool sfit_spellings_agree(sfit_span a, sfit_span b);

#endif
