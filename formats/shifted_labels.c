// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/number.h"
#include "formats/guess/profile.h"
#include "formats/reading.h"

#include <math.h>

enum { ENOUGH_ROWS = 1000 }; // to decide before the file ends

static const char *const keys[SFIT_LABEL_SIDES] = {"rows_before_label", "rows_after_label"};

static double share_of_labels(const sfit_profile *profile, size_t c, size_t label) {
  const sfit_column_profile *column = &profile->columns[c];
  size_t count = 0;
  for (size_t r = 0; r < profile->rows; r++) {
    const char *text = sfit_names_text(&column->values, column->ids[r]);
    count += sfit_names_find(&profile->columns[label].values, text, strlen(text)) != SFIT_NO_ID;
  }
  return (double)count / (double)profile->rows;
}

sfit_status sfit_shifted_labels_keep(const sfit_profile *profile, size_t label, sfit_value *found,
                                     sfit_error *error) {
  const double chance = 1e-4;
  const double least_share = 0.04; // so it takes three rows or more
  const double most_share = 0.8;
  // The first rows of a sorted file may have a single label, and so tell nothing.
  if (profile->width < 3 || profile->columns[label].values.count < 2) {
    return SFIT_OK;
  }
  const size_t columns[SFIT_LABEL_SIDES] = {label > 0 ? label - 1 : SFIT_NONE, label + 1};
  for (size_t s = 0; s < SFIT_LABEL_SIDES; s++) {
    const double share =
        columns[s] < profile->width ? share_of_labels(profile, columns[s], label) : 1;
    if (share <= most_share) {
      const double rows = ceil(log(chance) / log(fmax(share, least_share)));
      SFIT_TRY(sfit_entry_default_index(found, keys[s], (size_t)rows, error));
    }
  }
  return SFIT_OK;
}

void sfit_shifted_labels_add(sfit_reader *reader, size_t label_column, sfit_span before,
                             sfit_span after) {
  sfit_shifted_labels *self = &reader->shifted;
  const sfit_span cells[SFIT_LABEL_SIDES] = {before, after};
  self->first_line = self->rows == 0 ? reader->line_number : self->first_line;
  self->label_column = label_column;
  self->rows++;
  for (size_t s = 0; s < SFIT_LABEL_SIDES; s++) {
    const bool cleared = self->rows > ENOUGH_ROWS && 2 * self->sides[s].labels < self->rows;
    const uint32_t label =
        cleared || cells[s].text == NULL
            ? SFIT_NO_ID
            : sfit_names_find(&reader->data->vocabulary->labels, cells[s].text, cells[s].length);
    if (label != SFIT_NO_ID) {
      double number = 0;
      self->sides[s].differing |= (self->sides[s].labels > 0 && label != self->sides[s].last) ||
                                  !sfit_number_parse(cells[s].text, cells[s].length, &number);
      self->sides[s].labels++;
      self->sides[s].last = label;
    }
  }
}

// A few of a file's labels may be missing, or new.
sfit_status sfit_shifted_labels_check(const sfit_reader *reader, sfit_error *error) {
  const sfit_shifted_labels *self = &reader->shifted;
  for (size_t s = 0; s < SFIT_LABEL_SIDES && (reader->ended || self->rows >= ENOUGH_ROWS); s++) {
    size_t least = 0;
    if (self->sides[s].differing && 20 * self->sides[s].labels >= 19 * self->rows &&
        sfit_entry_index(reader->schema->kept.found, keys[s], SIZE_MAX, &least) &&
        self->rows >= least) {
      return SFIT_REFUSE(error, ((sfit_place){sfit_lines_name(reader->lines), self->first_line, 0}),
                         "this file has one column less than the training file, but column %zu "
                         "holds labels, so an input seems to be missing; give all %zu columns, "
                         "with any label where it is not known",
                         self->label_column - (s == SFIT_BEFORE_LABEL), reader->schema->width);
    }
  }
  return SFIT_OK;
}
