// SPDX-License-Identifier: GPL-3.0-or-later
// A first guess at the settings that read a file, for a person to check.
#ifndef SFIT_FORMATS_GUESS_H
#define SFIT_FORMATS_GUESS_H

#include "core/base/value.h"
#include "core/data/task.h"

typedef struct sfit_guess {
  // Maps with the keys of an experiment file. The caller sets `train` and any of `format`,
  // `encoding`, and `label` or `label_set`; the rest is added.
  sfit_value *data;
  sfit_value *features;
  // For a choice: the likeliest columns for `group`, `candidate` and `per_candidate`, which are
  // not put into the settings.
  sfit_value *hints;
  const sfit_warnings *warnings; // of columns that are left out for what they hold; may be null
  const sfit_task_type *task;
  bool grouped;  // an example has several items
  size_t labels; // of a label set; 0 if that takes reading the whole file
} sfit_guess;

// Looks at the start of the file, and at the names of the files beside it.
sfit_status sfit_guess_settings(sfit_guess *guess, sfit_error *error);

#endif
