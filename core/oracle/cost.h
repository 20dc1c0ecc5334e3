// SPDX-License-Identifier: GPL-3.0-or-later
// The cost of softmax-margin: each output's score rises by `amount` for each variable in which it
// differs from the gold output. An unknown variable costs nothing. There are four exact ways to get
// that into a structure's sums, and an example takes the first that applies:
//
//   1. The structure declares a table with a part for each variable and value. Their scores move.
//   2. The structure reads example->cost, or the host lists its outputs in any case.
//   3. The host finds parts that count whether a variable has its gold value, and proves that with
//      `argmax`. Their scores move.
//   4. The host lists the outputs, or sums over which variables are wrong: sfit_derived_cost_sum.
#ifndef SFIT_CORE_ORACLE_COST_H
#define SFIT_CORE_ORACLE_COST_H

#include "core/base/names.h"
#include "core/oracle/oracle.h"

// Set the first three fields and zero the rest. Once every example is added, threads may share it.
typedef struct sfit_cost {
  const sfit_oracle *oracle;
  double amount;
  bool moves_scores_only; // ways 1 and 3 alone, for a loss that does not go through log Z
  bool derived;           // some example takes way 4, which has no `covariance_product`

  // Way 3. Each question is an example's sizes, a variable and a value.
  sfit_names questions;
  struct sfit_indicator *indicators; // [questions.count]
  size_t indicator_capacity;
  size_t *cells;
  size_t cell_count;
  size_t cell_capacity;
} sfit_cost;

// Finds the way for an example of these sizes and this gold output, or refuses it.
sfit_status sfit_cost_add(sfit_cost *cost, sfit_workspace *work, const sfit_example *sizes,
                          const int32_t *gold);

// Puts the cost into an example that was added: by its `cost` field, or by new scores in
// work->scratch. Those may also move all outputs alike, the gold one included, which no loss sees.
sfit_status sfit_cost_apply(const sfit_cost *cost, sfit_workspace *work, sfit_example *example,
                            const int32_t *gold);

void sfit_cost_free(sfit_cost *cost);

#endif
