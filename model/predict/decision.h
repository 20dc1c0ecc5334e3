// SPDX-License-Identifier: GPL-3.0-or-later
// Why an item got its label: what sets the best output apart from the best one with another label
// there. The features' contributions add up to the difference of the two scores.
#ifndef SFIT_MODEL_PREDICT_DECISION_H
#define SFIT_MODEL_PREDICT_DECISION_H

#include "model/model.h"

#include <jansson.h>

// How many decisions an example has: its items, or the labels of a label set, or one for a choice.
size_t sfit_decision_count(const sfit_dataset *data, size_t example);

// The list "decisions" of `sfit explain --item`, which docs/commands.md describes, with an entry
// for each variable of that item. `item` counts from 0, and `words` is asked about example 0. The
// caller json_decrefs it.
sfit_status sfit_explain_item(const sfit_model *model, const sfit_dataset *data, size_t example,
                              size_t item, const sfit_words *words, json_t **decisions,
                              sfit_error *error);

#endif
