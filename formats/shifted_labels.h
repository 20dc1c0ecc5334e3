// SPDX-License-Identifier: GPL-3.0-or-later
// Where columns go by their places, a file to predict that is one column short is taken to lack its
// labels. It may instead have them, and lack an input. Its labels are then read as the column
// before or after theirs, and that is found by what the column holds.
#ifndef SFIT_FORMATS_SHIFTED_LABELS_H
#define SFIT_FORMATS_SHIFTED_LABELS_H

#include "formats/format.h"

struct sfit_profile;

enum { SFIT_BEFORE_LABEL, SFIT_AFTER_LABEL, SFIT_LABEL_SIDES };

// Zero it to start.
typedef struct sfit_shifted_labels {
  size_t rows;
  size_t first_line;
  size_t label_column;
  struct {
    size_t labels;  // rows in which the column holds one
    uint32_t last;  // the latest of those
    bool differing; // they differ or are words, so this is no input that is held at one number
  } sides[SFIT_LABEL_SIDES];
} sfit_shifted_labels;

// Keeps in the schema, for each column beside the label, how many labels in a row are too many for
// chance. It keeps nothing for one that mostly holds labels in training too.
sfit_status sfit_shifted_labels_keep(const struct sfit_profile *profile, size_t label,
                                     sfit_value *found, sfit_error *error);
// Takes in a row with no label. `before` and `after` have null text where there is no such column.
void sfit_shifted_labels_add(sfit_reader *reader, size_t label_column, sfit_span before,
                             sfit_span after);
sfit_status sfit_shifted_labels_check(const sfit_reader *reader, sfit_error *error);

#endif
