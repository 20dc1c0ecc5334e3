// SPDX-License-Identifier: GPL-3.0-or-later
// A sparse random matrix G whose G'G is about the Hessian of log Z, for a preconditioner.
//
// That Hessian is the covariance of the features f. For two outputs drawn from the model,
//
//   covariance = E[d d'] / 2      with d = f(one) - f(other)
//
// and d is sparse, since they agree nearly everywhere. Each d is a row of G, or several if it is
// long.
#ifndef SFIT_CORE_LOSS_DIFFERENCES_H
#define SFIT_CORE_LOSS_DIFFERENCES_H

#include "core/base/compressed.h"
#include "core/loss/loss.h"

// The column of the entry that ends a row.
#define SFIT_END_OF_ROW UINT32_MAX

// Appends one example's rows to `entries`, as sfit_entry32 whose columns are weights or those of
// word_columns.h. It draws `pairs` pairs of outputs. With less than one, it draws one and keeps
// that share of its rows. `example` is the data's at `index`, with its scores.
sfit_status sfit_differences_draw(const sfit_loss_setup *setup, sfit_workspace *work, size_t index,
                                  const sfit_example *example, double pairs, sfit_buffer *entries);

#endif
