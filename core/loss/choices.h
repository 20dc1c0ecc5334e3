// SPDX-License-Identifier: GPL-3.0-or-later
// The Plackett-Luce loss. A ranking is a series of choices, each among the candidates that are not
// ranked yet. With s_t the score of the candidate in place t, and R_t the sum of exp(score) over
// that candidate and all after it:
//
//   loss = sum over the known places t of  log(exp s_t + exp(cost) R_t+1) - s_t
//
// Without a cost that is -log p(these first places). An output holds each candidate's place from 0.
#ifndef SFIT_CORE_LOSS_CHOICES_H
#define SFIT_CORE_LOSS_CHOICES_H

#include "core/loss/logistic.h"

extern const sfit_loss_type sfit_plackett_luce_loss;

// Lists the candidates in `order`, [items]: the `*ranked` with a known place by that place, and
// then the rest. Two in one place are SFIT_IMPOSSIBLE, and a gap is SFIT_INVALID.
sfit_status sfit_choices_order(const int32_t *places, size_t items, size_t *order, size_t *ranked,
                               sfit_error *error);

// Sets the loss, and adds coefficient * its gradient to any `marginals`.
sfit_status sfit_choices_loss(sfit_context *context, const sfit_example *example,
                              const int32_t *places, double *loss);

#endif
