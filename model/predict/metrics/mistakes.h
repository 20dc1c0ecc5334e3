// SPDX-License-Identifier: GPL-3.0-or-later
// Where a model goes wrong: its surest mistakes, and the words that it was not trained on.
#ifndef SFIT_MODEL_PREDICT_METRICS_MISTAKES_H
#define SFIT_MODEL_PREDICT_METRICS_MISTAKES_H

#include "model/predict/evaluate.h"

// The wrong predictions with the highest confidence, at most one for each example and `count` in
// all. Each is the task's `mistake_json` with "example", "line" and "confidence". The list is empty
// if the evaluation has no confidence, and null if no memory is left.
json_t *sfit_mistakes_json(const sfit_dataset *data, const sfit_evaluation *evaluation,
                           const sfit_words *words, size_t count);

// Adds "words" to the details: the count and accuracy of the words that the model knows, and of the
// others. It adds nothing for a model that does not tell them apart. False if no memory is left.
bool sfit_unseen_words_add(const sfit_model *model, const sfit_dataset *data,
                           sfit_evaluation *evaluation);

#endif
