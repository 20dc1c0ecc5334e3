// SPDX-License-Identifier: GPL-3.0-or-later
// The loss and the penalty, as a function for an optimizer. Its variables are the weights, but that
// equal attributes may share them. Under a penalty that pulls toward other weights than 0, they
// are the differences from those, so that an optimizer's steps and proofs hold unchanged.
#ifndef SFIT_CORE_OBJECTIVE_OBJECTIVE_H
#define SFIT_CORE_OBJECTIVE_OBJECTIVE_H

#include "core/loss/loss.h"
#include "core/loss/penalty.h"
#include "core/objective/function.h"

typedef struct sfit_objective sfit_objective;

// `toward` is null or [weight_count], and borrowed. With `may_merge`, starting weights that should
// be equal are made so.
sfit_status sfit_objective_create(const sfit_loss_setup *setup, sfit_penalty penalty,
                                  const double *toward, bool may_merge, sfit_objective **objective,
                                  sfit_error *error);
void sfit_objective_free(sfit_objective *objective);

const sfit_function *sfit_objective_function(const sfit_objective *objective);

void sfit_objective_variables(const sfit_objective *objective, const double *weights, double *x);
void sfit_objective_weights(const sfit_objective *objective, const double *x, double *weights);

#endif
