// SPDX-License-Identifier: GPL-3.0-or-later
// Zeroed arrays of part scores or marginals, shaped for one example.
#ifndef SFIT_CORE_LINEAR_ARRAYS_H
#define SFIT_CORE_LINEAR_ARRAYS_H

#include "core/oracle/oracle.h"

// [table][rows * stride], in work->scratch. Where `constants` is not null its entries stand for the
// constant tables. Null, with work->error set, if no memory is left.
double **sfit_example_arrays(const sfit_oracle *oracle, sfit_workspace *work, size_t items,
                             double *const *constants);

#endif
