// SPDX-License-Identifier: GPL-3.0-or-later
// Outputs for a data set's examples, and how sure the model is of them.
#ifndef SFIT_MODEL_PREDICT_PREDICT_H
#define SFIT_MODEL_PREDICT_PREDICT_H

#include "core/linear/scorer.h"
#include "model/model.h"

typedef enum sfit_decode { SFIT_DECODE_JOINT, SFIT_DECODE_MARGINAL } sfit_decode;

// Read-only once made, so many threads may predict with it at once. It borrows the model.
typedef struct sfit_predictor {
  const sfit_model *model;
  sfit_scorer *scorer;
} sfit_predictor;

sfit_status sfit_predictor_init(sfit_predictor *predictor, const sfit_model *model,
                                sfit_error *error);
void sfit_predictor_free(sfit_predictor *predictor);

// What to work out. All zero gives the best outputs alone, on one thread.
typedef struct sfit_predicting {
  sfit_decode decode;
  bool keep_known; // only outputs that agree with the known gold values count, in Z too
  bool losses;     // of the gold outputs
  bool confidence;
  bool probability; // with log_z and entropy
  bool marginals;
  size_t top;
  size_t samples;
  uint64_t seed; // each example has its own stream, from this and its record's `index`
  int threads;
} sfit_predicting;

// More about one example. The three numbers, and those in `top_probabilities`, are NAN without an
// exact log Z.
typedef struct sfit_prediction {
  double probability; // 0 for a marginal decoding that is no valid output
  double log_z;
  double entropy;
  double *marginals; // [variables][values]
  size_t top_count;
  int32_t *top;              // [top_count][variables], best first
  double *top_probabilities; // [top_count]
  int32_t *samples;          // [samples][variables]
} sfit_prediction;

// What was not asked for is null.
typedef struct sfit_predictions {
  size_t count;
  int32_t *outputs;   // laid out like data->gold
  double *confidence; // likewise: the probability of each predicted value
  // [count]: INFINITY if the model cannot express the gold output; else NAN without an exact log Z.
  double *losses;
  sfit_prediction *examples; // [count], with `probability`, `marginals`, `top` or `samples`
  unsigned approximate;      // SFIT_OP_* bits of the inexact operations behind these results
} sfit_predictions;

// `data` is in the model's vocabulary, and standardised. Results do not depend on the threads. An
// example with no allowed output is refused with its place. Free `predictions` after a failure too.
sfit_status sfit_predict(const sfit_predictor *predictor, const sfit_dataset *data,
                         const sfit_predicting *how, sfit_predictions *predictions,
                         sfit_error *error);
void sfit_predictions_free(sfit_predictions *predictions);

static inline bool sfit_model_has_exact_log_z(const sfit_model *model) {
  return ((model->oracle->approximate | model->oracle->absent) & SFIT_OP_LOG_PARTITION) == 0;
}

#endif
