// SPDX-License-Identifier: GPL-3.0-or-later
// Splits free text into words. Models depend on this, so it never changes.
#ifndef SFIT_FORMATS_TEXT_WORDS_H
#define SFIT_FORMATS_TEXT_WORDS_H

#include "formats/text/span.h"

// Takes the next word off `rest`, which is valid UTF-8, and appends it in lower case. False if none
// is left. A word is a run of letters and digits, with any apostrophes inside it. A pictograph, or
// a character of Chinese or Japanese, is a word by itself.
bool sfit_words_next(sfit_span *rest, sfit_buffer *word);

#endif
