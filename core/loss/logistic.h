// SPDX-License-Identifier: GPL-3.0-or-later
// The structured logistic loss, in part scores. This is its one definition:
//
//   loss     = log Z - S(y)                 gradient = marginals - the parts of y
//
// Where y is partly known, S(y) is the log Z of the outputs that agree with it.
#ifndef SFIT_CORE_LOSS_LOGISTIC_H
#define SFIT_CORE_LOSS_LOGISTIC_H

#include "core/oracle/oracle.h"

typedef enum sfit_loss_kind { SFIT_LOSS_LIKELIHOOD, SFIT_LOSS_PSEUDOLIKELIHOOD } sfit_loss_kind;

// Sets losses[i] for each example, whose `allowed` must be null. Where `marginals` is not null it
// adds coefficient * the gradient to them; all of a batch have them or none does. A gold output
// that the structure cannot express has the loss INFINITY, with the reason in work->error.
sfit_status sfit_logistic_loss(const sfit_oracle *oracle, sfit_loss_kind kind, sfit_workspace *work,
                               sfit_example *const *batch, const int32_t *const *gold, size_t count,
                               double *losses);

// Adds coefficient * the parts of a wholly known output to the example's `marginals`.
sfit_status sfit_logistic_observe(const sfit_oracle *oracle, sfit_workspace *work,
                                  const sfit_example *example, const int32_t *output);

#endif
