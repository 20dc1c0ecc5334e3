// SPDX-License-Identifier: GPL-3.0-or-later
// The penalty: l1 |w| + l2 w^2 for each weight, with no half.
#ifndef SFIT_CORE_LOSS_PENALTY_H
#define SFIT_CORE_LOSS_PENALTY_H

#include "core/data/vocabulary.h"

typedef struct sfit_penalty {
  double l1;
  double l2;
  bool on_bias; // false spares the weights of a bias, and the intercepts of levels
} sfit_penalty;

// Whether an attribute's weights are constants: those of a bias, or the intercepts of levels.
static inline bool sfit_vocabulary_is_bias(const sfit_vocabulary *vocabulary, sfit_source source,
                                           size_t attribute) {
  return source == SFIT_SOURCE_CONSTANT
             ? vocabulary->task->has_levels
             : vocabulary->attributes[source].kinds[attribute] == SFIT_ATTRIBUTE_BIAS;
}

static inline bool sfit_penalty_spares(sfit_penalty penalty, const sfit_vocabulary *vocabulary,
                                       sfit_source source, size_t attribute) {
  return !penalty.on_bias && sfit_vocabulary_is_bias(vocabulary, source, attribute);
}

#endif
