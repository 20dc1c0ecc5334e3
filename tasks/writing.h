// SPDX-License-Identifier: GPL-3.0-or-later
// Pieces of JSON that several tasks write. Each takes its JSON arguments over, and gives null if no
// memory is left.
#ifndef SFIT_TASKS_WRITING_H
#define SFIT_TASKS_WRITING_H

#include "core/base/json.h"
#include "core/data/dataset.h"

// A list with an entry for each variable: null for an unknown value, else `value_json` of it.
json_t *sfit_values_json(sfit_output output, json_t *(*value_json)(sfit_output, size_t value));
json_t *sfit_label_json(sfit_output output, size_t label);
// Its name or, without names, its number from 1.
json_t *sfit_candidate_json(sfit_output output, size_t item);
// The same for a person to read: its name, or "candidate 3".
json_t *sfit_candidate_title(sfit_output output, size_t item);

// A map from each label to probabilities[label * stride].
json_t *sfit_by_label_json(sfit_output output, const double *probabilities, size_t stride);
// A list of each candidate with its `item_probability`. Two candidates may share a name.
json_t *sfit_by_candidate_json(sfit_output output, const double *marginals);

// A mistake, with the name of its variable if `label` is not null.
json_t *sfit_mistake_json(json_t *gold, json_t *predicted, const char *label);
// A mistake at an item, among the words around it.
json_t *sfit_item_mistake_json(json_t *gold, json_t *predicted, sfit_output found, size_t item,
                               const sfit_words *words);
// Frees the buffer.
json_t *sfit_buffer_json(sfit_buffer *text);

#endif
