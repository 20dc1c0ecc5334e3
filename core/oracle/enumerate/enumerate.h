// SPDX-License-Identifier: GPL-3.0-or-later
// The oracle of any structure that can list its outputs: the definition of Z, summed term by term.
// Arguments are those of oracle.h. Each call leaves scratch memory for its caller to take back.
#ifndef SFIT_CORE_ORACLE_ENUMERATE_ENUMERATE_H
#define SFIT_CORE_ORACLE_ENUMERATE_ENUMERATE_H

#include "core/oracle/oracle.h"

typedef enum sfit_sum { SFIT_SUM_LOG_Z, SFIT_SUM_EXPECTED, SFIT_SUM_COVARIANCE } sfit_sum;

sfit_status sfit_enumerate_sum(const sfit_oracle *oracle, sfit_workspace *work, sfit_sum sum,
                               sfit_example *const *batch, size_t count);
sfit_status sfit_enumerate_marginals(const sfit_oracle *oracle, sfit_workspace *work,
                                     const sfit_example *example, double *probabilities);
sfit_status sfit_enumerate_top_k(const sfit_oracle *oracle, sfit_workspace *work,
                                 const sfit_example *example, size_t k, int32_t *outputs,
                                 size_t *found);
sfit_status sfit_enumerate_sample(const sfit_oracle *oracle, sfit_workspace *work,
                                  const sfit_example *example, size_t count, int32_t *outputs);

#endif
