// SPDX-License-Identifier: GPL-3.0-or-later
// Notices a new name that is another spelling of a known one.
#ifndef SFIT_FORMATS_TEXT_SPELLINGS_H
#define SFIT_FORMATS_TEXT_SPELLINGS_H

#include "core/base/names.h"
#include "core/base/value.h"
#include "formats/text/span.h"

// An index into one dictionary, which may grow.
typedef struct sfit_spellings {
  bool merge;    // data.spellings is merge
  bool distinct; // it is distinct
  bool tabular;  // 1 and 1.0 are one value, and true and TRUE, as programs that save tables rewrite
                 // them

  sfit_names keys;
  uint32_t *firsts; // [keys.count], the first name with that key
  size_t firsts_capacity;
  size_t indexed; // names so far
  sfit_buffer key;
  bool failed; // an allocation did
} sfit_spellings;

sfit_spellings sfit_spellings_for(const sfit_value *data, bool tabular);
void sfit_spellings_free(sfit_spellings *spellings);

// The spelling to use: `name`, or a known one that differs only in case, in the width of its
// letters or by a final "." or ".0". If data.spellings leaves that open, the known one is put in
// `rival`, whose text is otherwise null. Among very many names such a pair is no slip, and is not
// looked for.
sfit_span sfit_spellings_choose(sfit_spellings *spellings, const sfit_names *known, sfit_span name,
                                sfit_span *rival);
sfit_status sfit_spellings_refuse(sfit_span name, sfit_span rival, sfit_place place,
                                  sfit_error *error);
// Adds the spelling to use, and refuses a name that has a rival.
sfit_status sfit_spellings_add(sfit_spellings *spellings, sfit_names *names, sfit_span name,
                               sfit_place place, uint32_t *id, sfit_error *error);

// A whole number without its ".0". Any other name is left as it is.
sfit_span sfit_spellings_whole(sfit_span name);

#endif
