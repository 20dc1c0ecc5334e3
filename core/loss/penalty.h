// SPDX-License-Identifier: GPL-3.0-or-later
// The penalty: l1 |w| + l2 w^2 for each weight, with no half.
#ifndef SFIT_CORE_LOSS_PENALTY_H
#define SFIT_CORE_LOSS_PENALTY_H

#include "core/data/vocabulary.h"

typedef struct sfit_penalty {
  double l1;
  double l2;
  bool on_bias; // false spares the weights of SFIT_ATTRIBUTE_BIAS attributes
} sfit_penalty;

static inline bool sfit_penalty_spares(sfit_penalty penalty, const sfit_vocabulary *vocabulary,
                                       sfit_source source, size_t attribute) {
  return !penalty.on_bias && source != SFIT_SOURCE_CONSTANT &&
         vocabulary->attributes[source].kinds[attribute] == SFIT_ATTRIBUTE_BIAS;
}

#endif
