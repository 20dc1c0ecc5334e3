// SPDX-License-Identifier: GPL-3.0-or-later
// One pass over the data, on threads: weights to part scores, some work on each batch, and the
// transpose of what that leaves in the marginals.
#ifndef SFIT_CORE_LOSS_PASS_H
#define SFIT_CORE_LOSS_PASS_H

#include "core/loss/loss.h"

// A batch as the work sees it, with its marginals zeroed.
typedef struct sfit_pass_batch {
  const sfit_loss *loss; // the job's
  sfit_loss_batch scored;
  const size_t *indices;    // of its examples in the data
  sfit_buffer *bytes;       // empty, for a job that has `bytes`
  const sfit_tiles *tables; // A table's marginals lie together, from the first example's
} sfit_pass_batch;

enum { SFIT_PASS_SUMS = 5 };

typedef struct sfit_pass_job {
  sfit_status (*work)(const sfit_pass_batch *batch, double *sums); // which start at 0
  const sfit_loss *loss;
  const double *weights;
  const double *direction; // or null; its part scores are the examples' `directions`
  double *result;          // like the weights, or null for no marginals and no transpose
  bool squares;            // the transpose squares each attribute's value
  sfit_buffer *bytes;      // or null; gets what this member's batches write to theirs, in order
} sfit_pass_job;

typedef struct sfit_pass sfit_pass;

// It borrows `setup`.
sfit_status sfit_pass_create(const sfit_loss_setup *setup, sfit_pass **made, sfit_error *error);
void sfit_pass_free(sfit_pass *pass);

// Adds up the batches' sums and results, on the whole team.
sfit_status sfit_pass_run(sfit_pass *pass, const sfit_pass_job *job, double sums[SFIT_PASS_SUMS],
                          sfit_error *error);

#endif
