// SPDX-License-Identifier: GPL-3.0-or-later
// A model as it is stored: without the attributes whose weights are all 0.
#ifndef SFIT_MODEL_PRUNE_H
#define SFIT_MODEL_PRUNE_H

#include "model/model.h"

// A model for writing alone. It borrows from the whole one, and owns only what `sources` says.
typedef struct sfit_pruned {
  sfit_model model;
  unsigned sources; // a bit for each that lost attributes. With any, the layout and weights are new
} sfit_pruned;

// An attribute that stays keeps its place in the order and, if one is not 0, all its weights. So
// the same terms are added in the same order, and scores keep their bits.
sfit_status sfit_pruned_create(const sfit_model *whole, sfit_pruned *pruned, sfit_error *error);
void sfit_pruned_free(sfit_pruned *pruned);

#endif
