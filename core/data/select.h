// SPDX-License-Identifier: GPL-3.0-or-later
// From a file as it was read to what one model may see of it.
#ifndef SFIT_CORE_DATA_SELECT_H
#define SFIT_CORE_DATA_SELECT_H

#include "core/base/team.h"
#include "core/data/dataset.h"

// Some of a data set's examples.
typedef struct sfit_subset {
  const sfit_dataset *data;
  const bool *member; // [data->count], or null for all
} sfit_subset;

static inline bool sfit_subset_has(sfit_subset subset, size_t example) {
  return subset.member == NULL || subset.member[example];
}

// Draws a vocabulary from these examples alone, on the whole team: the labels that occur, the
// attributes that occur `min_count` times or more, and if asked the numbers' means and deviations.
// Names keep their order. An example of weight 2 counts twice, and one of weight 0 not at all.
// With `labels_listed`, it also keeps the labels that these examples lack.
sfit_status sfit_vocabulary_learn(sfit_subset training, bool labels_listed, double min_count,
                                  bool standardize, int threads, const sfit_team *team,
                                  sfit_vocabulary *vocabulary, sfit_error *error);

// Copies the examples into a zeroed data set with another vocabulary, by name: unknown attributes
// are dropped, unknown labels become `new_labels`, and numbers are standardised.
sfit_status sfit_dataset_translate(sfit_subset examples, const sfit_vocabulary *vocabulary,
                                   int threads, sfit_dataset *translated, sfit_error *error);

// Standardises, once, examples that were read straight into a model's vocabulary, and fills in
// their missing numbers. It does nothing if that has neither scales nor fills.
sfit_status sfit_dataset_standardize(sfit_dataset *data, sfit_error *error);

#endif
