// SPDX-License-Identifier: GPL-3.0-or-later
// Guesses the keys of a token file. A run uses the same tests to stop where a key is lacking.
#ifndef SFIT_FORMATS_GUESS_TOKENS_H
#define SFIT_FORMATS_GUESS_TOKENS_H

#include "formats/guess/guess.h"
#include "formats/guess/sample.h"

// Whether a file whose name does not tell holds sequences of tokens, rather than a table.
sfit_status sfit_sample_holds_tokens(const sfit_sample *sample, bool *tokens, sfit_error *error);

sfit_status sfit_conll_guess(sfit_guess *guess, const sfit_sample *sample, sfit_error *error);
sfit_status sfit_jsonl_guess(sfit_guess *guess, const sfit_sample *sample, sfit_error *error);

// Refuses a training file with comments, a header or a first column of labels that no key tells of.
sfit_status sfit_conll_check(const sfit_value *data, const sfit_sample *sample,
                             const sfit_conll_syntax *syntax, sfit_profile *profile,
                             bool label_given, sfit_error *error);
sfit_status sfit_conll_refuse_comment(sfit_place place, sfit_span start, sfit_error *error);

enum { SFIT_LEAST_TITLED_ITEMS = 50 }; // in fewer, a label that comes once is no sign of a title

// Whether so few items have a rare label that the first is unlikely to be one of them by chance.
static inline bool sfit_rare_labels_are_few(size_t rare, size_t items) {
  return items >= SFIT_LEAST_TITLED_ITEMS && 200 * rare <= items;
}

#endif
