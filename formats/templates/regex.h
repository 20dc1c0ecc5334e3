// SPDX-License-Identifier: GPL-3.0-or-later
// The regular expressions of templates, by PCRE2.
#ifndef SFIT_FORMATS_TEMPLATES_REGEX_H
#define SFIT_FORMATS_TEMPLATES_REGEX_H

#include "formats/text/span.h"

enum { SFIT_MAX_MATCH_STEPS = 1000000 };

// Read-only once compiled.
typedef struct sfit_regex sfit_regex;

// With `wapiti`, the text is in that program's smaller syntax.
sfit_status sfit_regex_compile(sfit_span text, bool wapiti, sfit_place place, sfit_regex **regex,
                               sfit_error *error);
void sfit_regex_free(sfit_regex *regex);

// Finds the first match in valid UTF-8. Its text is null if there is none. A search that passes the
// limit is refused.
sfit_status sfit_regex_find(const sfit_regex *regex, sfit_span text, sfit_place place,
                            sfit_span *match, sfit_error *error);

// The first character that stands for itself in Wapiti's syntax but not in PCRE2's, or 0.
char sfit_regex_plain_operator(sfit_span text);

#endif
