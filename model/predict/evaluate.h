// SPDX-License-Identifier: GPL-3.0-or-later
// Predicts examples whose gold outputs are known, and scores the predictions.
#ifndef SFIT_MODEL_PREDICT_EVALUATE_H
#define SFIT_MODEL_PREDICT_EVALUATE_H

#include "core/base/team.h"
#include "model/predict/metrics/metrics.h"
#include "model/predict/predict.h"

typedef struct sfit_evaluating {
  sfit_decode decode;
  bool detailed; // also per-label scores, the confusion table and calibration, which need marginals
  size_t resamples; // if not 0, the details get bootstrap intervals. Not on a team
  uint64_t seed;
  int threads;
  int (*progress)(void *context, size_t examples_done, size_t examples); // may be null
  void *context;
  const sfit_team *team;         // metrics cover the whole team, and the arrays this member's share
  const sfit_warnings *warnings; // may be null
} sfit_evaluating;

typedef struct sfit_evaluation {
  // The metrics of results.json, a flat object of numbers: log_loss, accuracy, unscored and so on.
  // One that cannot be had is null, and "approximate" is true where decoding is.
  json_t *metrics;
  // Null unless `detailed`. Else an object, in which "labels" and "confusion" are left out where
  // the task has none:
  //   "labels":      [{"label", "precision", "recall", "f1", "support"}], per span type for chunks
  //   "confusion":   [{"gold", "predicted", "count"}], for the counts that are not 0
  //   "reliability": [{"low", "high", "count", "confidence", "accuracy"}], for bins that are not
  //   empty
  // and `metrics` gains calibration_error.
  json_t *details;
  int32_t *outputs;   // laid out like data->gold
  double *confidence; // likewise, the probability of each predicted value; null unless `detailed`
  // [data->count][SFIT_MAX_TALLIES]: what each example adds to the sums behind the metrics.
  double *tallies;
  sfit_tally_names tally_names;
} sfit_evaluation;

sfit_status sfit_evaluate(const sfit_model *model, const sfit_dataset *data,
                          const sfit_evaluating *how, sfit_evaluation *evaluation,
                          sfit_error *error);
// The same for predictions from anywhere, whose `outputs` and `confidence` it takes over. Of `how`
// it reads neither `decode` nor `progress`.
sfit_status sfit_evaluate_predictions(const sfit_dataset *data, sfit_answers *predictions,
                                      const sfit_evaluating *how, sfit_evaluation *evaluation,
                                      sfit_error *error);
// The same for a file whose lines each end with a gold and a predicted label.
// `encoding` may be null.
sfit_status sfit_evaluate_file(const char *path, const char *encoding, const sfit_evaluating *how,
                               sfit_evaluation *evaluation, sfit_error *error);

typedef struct sfit_conllu_pair {
  const char *gold;
  const char *predicted;
  const char *label;    // the field to score, or null for the head and the relation
  const char *encoding; // may be null
} sfit_conllu_pair;

// The same for two CoNLL-U files with the same words.
sfit_status sfit_evaluate_conllu(const sfit_conllu_pair *files, const sfit_evaluating *how,
                                 sfit_evaluation *evaluation, sfit_error *error);
void sfit_evaluation_free(sfit_evaluation *evaluation);

// Appends scores.tsv, the row per example that `sfit compare` resamples. On a team every member
// calls it, and gets all rows in the file's order.
sfit_status sfit_evaluation_print_scores(const sfit_evaluation *evaluation,
                                         const sfit_dataset *data, const sfit_team *team,
                                         sfit_buffer *text, sfit_error *error);

#endif
