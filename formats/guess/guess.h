// SPDX-License-Identifier: GPL-3.0-or-later
// A first guess at the settings that read a file, for a person to check. Each guess is a test on a
// profile of the file (profile.h), and each decision becomes a key.
#ifndef SFIT_FORMATS_GUESS_GUESS_H
#define SFIT_FORMATS_GUESS_GUESS_H

#include "core/base/value.h"
#include "core/data/task.h"

typedef struct sfit_guess {
  // Maps with the keys of an experiment file. The caller sets `train` and any of `format`,
  // `encoding`, `header`, and `label` or `label_set`; the rest is added.
  sfit_value *data;
  sfit_value *features;
  sfit_value *suggestions; // more keys of `features`, which a person may want
  sfit_value *codes;       // from the caller, or null: a map from a wide file's candidates to codes
  const sfit_warnings *warnings; // of what the file leaves in doubt; may be null
  const sfit_task_type *task;
  bool several_chosen; // in some sets of candidates
  bool label_placed;   // only its place in a table speaks for the label
  bool grouped;        // an example has several items
  size_t labels;       // of a label set
} sfit_guess;

// Looks at the file's contents, and at the names of the files beside it. It refuses a file in which
// it finds nothing to predict.
sfit_status sfit_guess_settings(sfit_guess *guess, sfit_error *error);

#endif
