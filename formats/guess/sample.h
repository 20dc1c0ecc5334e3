// SPDX-License-Identifier: GPL-3.0-or-later
// The first lines of a training file, and the profile of a token file that is made from them.
#ifndef SFIT_FORMATS_GUESS_SAMPLE_H
#define SFIT_FORMATS_GUESS_SAMPLE_H

#include "formats/guess/profile.h"
#include "formats/items/conll_line.h"

typedef struct sfit_sample_line {
  sfit_span text;  // in NFC, and followed by a NUL
  sfit_span saved; // as the file has it
  size_t number;
  bool starts; // it is the first, or comes after a blank line or -DOCSTART-
} sfit_sample_line;

// Blank lines and -DOCSTART- are left out. There is at least one line.
typedef struct sfit_sample {
  const char *file;
  sfit_sample_line *lines; // [count]
  size_t count;
  size_t capacity;
  sfit_buffer text;
} sfit_sample;

sfit_status sfit_sample_read(const sfit_schema_draft *file, sfit_sample *sample, sfit_error *error);
void sfit_sample_free(sfit_sample *sample);

// The number of cells that most lines have, those that start with # aside, and whether nine in ten
// have it.
size_t sfit_sample_width(const sfit_sample *sample, const sfit_conll_syntax *syntax, bool *even);

// Lines of another width are left out; the reader refuses them. With `header`, the first line names
// the columns.
sfit_status sfit_profile_conll(const sfit_sample *sample, const sfit_conll_syntax *syntax,
                               bool header, sfit_profile *profile, sfit_error *error);
// The columns are the lists that in most lines are as long as the one named `label` or, if that is
// null, as the longest of the first line.
sfit_status sfit_profile_jsonl(const sfit_sample *sample, const char *label, sfit_profile *profile,
                               sfit_error *error);

#endif
