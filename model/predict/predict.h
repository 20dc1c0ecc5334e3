// SPDX-License-Identifier: GPL-3.0-or-later
// Outputs for a data set's examples, and how sure the model is of them.
#ifndef SFIT_MODEL_PREDICT_PREDICT_H
#define SFIT_MODEL_PREDICT_PREDICT_H

#include "model/model.h"

// What was not asked for is null.
struct sfit_answers {
  size_t count;
  sfit_answer *each;          // [count]
  int32_t *outputs;           // laid out like data->gold
  double *confidence;         // likewise
  double *item_probabilities; // [data->item_count], with `confidence` if the task has such
  double *losses;             // [count]
  unsigned approximate;
  // Which examples they answer, for comparing alone: the data set may be gone.
  const sfit_dataset *data;
  size_t total;
};

// The one way to predict. `data` is in the model's vocabulary, and standardised. An example with no
// allowed output is refused with its place.
sfit_status sfit_predict(const sfit_model *model, const sfit_dataset *data,
                         const sfit_predict_options *how, sfit_answers *answers, sfit_error *error);
// Frees what the answers hold.
void sfit_answers_release(sfit_answers *answers);

// The seed that the model was trained with.
uint64_t sfit_model_seed(const sfit_model *model);

static inline bool sfit_model_has_exact_log_z(const sfit_model *model) {
  return ((model->oracle->approximate | model->oracle->absent) & SFIT_OP_LOG_PARTITION) == 0;
}

#endif
