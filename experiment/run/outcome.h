// SPDX-License-Identifier: GPL-3.0-or-later
// A finished fit and all that is known of it, lent to whoever presents it.
#ifndef SFIT_EXPERIMENT_RUN_OUTCOME_H
#define SFIT_EXPERIMENT_RUN_OUTCOME_H

#include "analysis/estimates.h"
#include "formats/reader.h"
#include "model/predict/evaluate.h"

typedef struct sfit_outcome {
  const char *name;
  // results.json. After a sweep or folds, each entry of its "sweep" has "rank" from 1, "settings",
  // "parameters", "fit", "metrics" and, with folds, "spread": each validation metric's standard
  // deviation over them. "validation" then holds {"metric", "folds"}.
  const json_t *results;
  const sfit_model *model;
  const sfit_fit_settings *fitting;
  const sfit_fit_result *fit;
  const sfit_estimates *estimates;
  const sfit_dataset *train;
  // The test examples or, without any, the training ones; and their evaluation.
  const sfit_dataset *shown;
  const sfit_evaluation *evaluation;
  // Holds the shown examples' text, or is null. Its example numbers are their records' `index`.
  const sfit_reader *reader;
} sfit_outcome;

#endif
