// SPDX-License-Identifier: GPL-3.0-or-later
// The linear map at fixed weights, one example at a time: for prediction and explanation.
#ifndef SFIT_CORE_LINEAR_SCORER_H
#define SFIT_CORE_LINEAR_SCORER_H

#include "core/linear/layout.h"

// Read-only once made, so many threads may share it. It borrows its arguments.
typedef struct sfit_scorer sfit_scorer;

sfit_status sfit_scorer_create(const sfit_oracle *oracle, const sfit_layout *layout,
                               const double *weights, sfit_scorer **scorer, sfit_error *error);
void sfit_scorer_free(sfit_scorer *scorer);

// Sets up example `index` for any sfit_oracle_* call with this workspace: its scores, zeroed
// marginals if asked, and work->context.prepared. The arrays are in work->scratch, so rewind that
// between examples. Scores that overflow are refused.
sfit_status sfit_scorer_example(const sfit_scorer *scorer, const sfit_dataset *data, size_t index,
                                bool with_marginals, sfit_workspace *work, sfit_example *example);

// The transpose: adds the example's `marginals`, as features, to `features` [weight_count].
void sfit_scorer_transpose(const sfit_scorer *scorer, const sfit_dataset *data, size_t index,
                           const sfit_example *example, double *features);

#endif
