// SPDX-License-Identifier: GPL-3.0-or-later
// What a reader left out of a file, or found missing in it.
#ifndef SFIT_FORMATS_COUNTS_H
#define SFIT_FORMATS_COUNTS_H

#include "core/base/buffer.h"

typedef enum sfit_count_kind {
  SFIT_COUNT_TITLES, // rows above the header
  SFIT_COUNT_REPEATED_HEADERS,
  SFIT_COUNT_TOTALS,
  SFIT_COUNT_WHERE,      // rows where data.where is 0
  SFIT_COUNT_INCOMPLETE, // examples that `features.missing: drop` left out
  SFIT_COUNT_MISSING_NUMBERS,
  SFIT_COUNT_MISSING_CATEGORIES,
  SFIT_COUNT_MISSING_LABELS,
  SFIT_COUNT_NEW_CATEGORIES, // cells whose value the model has no weight for
  SFIT_COUNT_KINDS
} sfit_count_kind;

typedef struct sfit_counts {
  size_t of[SFIT_COUNT_KINDS];
} sfit_counts;

// A count is `section.key` in results.json. In a sentence it is a number, `one` or `many`, and
// `outcome`.
typedef struct sfit_count_info {
  const char *section;
  const char *key;
  const char *one;
  const char *many;
  const char *outcome;
} sfit_count_info;

extern const sfit_count_info sfit_count_infos[SFIT_COUNT_KINDS];

// Appends that sentence.
void sfit_count_describe(const sfit_count_info *info, size_t count, sfit_buffer *text);

#endif
