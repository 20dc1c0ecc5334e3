// SPDX-License-Identifier: GPL-3.0-or-later
// Reads scores.tsv, which sfit_evaluation_print_scores writes.
#ifndef SFIT_MODEL_PREDICT_METRICS_SCORES_H
#define SFIT_MODEL_PREDICT_METRICS_SCORES_H

#include "model/predict/evaluate.h"

typedef struct sfit_score_row {
  const char *example; // its number in the file
  const char *cluster; // empty if it has none
  const char *gold;    // a hash of its gold output
  // Of a label set, a letter per label: 'b' on in both outputs, 'g' in the gold one alone, 'p' in
  // the predicted one alone, '.' in neither or not known.
  const char *labels;
  double tallies[SFIT_MAX_TALLIES];
} sfit_score_row;

// Zero-initialise to start.
typedef struct sfit_scores {
  sfit_buffer text;             // which the rows point into
  sfit_tally_names tally_names; // the shared ones in their places, and then the others
  bool approximate;             // the predictions were
  size_t count;
  size_t capacity;
  sfit_score_row *rows;
} sfit_scores;

sfit_status sfit_scores_read(const char *path, sfit_scores *scores, sfit_error *error);
// The same rows for an evaluation in memory, in one process. Free them after a failure too.
sfit_status sfit_scores_of(const sfit_evaluation *evaluation, const sfit_dataset *data,
                           sfit_scores *scores, sfit_error *error);
void sfit_scores_free(sfit_scores *scores);

#endif
