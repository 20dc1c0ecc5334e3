// SPDX-License-Identifier: GPL-3.0-or-later
// An oracle on a caller's padded batch of scores. <sfit/space.h> gives the arrays' shapes.
#ifndef SFIT_MODEL_SPACE_BATCH_H
#define SFIT_MODEL_SPACE_BATCH_H

#include "model/space/padded.h"

typedef struct sfit_batch_job sfit_batch_job;

// Some consecutive examples of the batch, whose tables fit the cache together.
typedef struct sfit_batch_group {
  const sfit_batch_job *job;
  sfit_workspace *work;
  sfit_example *const *examples; // with `marginals` if the job has derivatives
  size_t first;                  // the first one's place in the batch
  size_t count;
  size_t at; // the example that a failure is about, from 0 in the group; SIZE_MAX for none
} sfit_batch_group;

typedef struct sfit_batch_operation {
  unsigned exact; // the SFIT_OP_* bits that it needs, with no approximation
  // After SFIT_IMPOSSIBLE the other groups are still done.
  sfit_status (*run)(sfit_batch_group *group);
} sfit_batch_operation;

extern const sfit_batch_operation sfit_batch_op_log_partition, sfit_batch_op_loss,
    sfit_batch_op_entropy, sfit_batch_op_covariance, sfit_batch_op_marginals, sfit_batch_op_argmax,
    sfit_batch_op_top_k, sfit_batch_op_sample;

// One call. What its operation does not use is 0.
struct sfit_batch_job {
  const sfit_batch_operation *operation;
  const sfit_oracle *oracle;
  const sfit_score_batch *batch;
  const int32_t *gold;
  const void *const *directions;
  size_t output_count; // for each example
  uint64_t seed;
  // Results:
  void *numbers;
  int32_t *outputs;
  void *const *derivatives;
};

// The caller has checked the lengths and the gold values. Each call has a workspace of its own,
// which is what lets threads share the oracle.
sfit_status sfit_batch_run(const sfit_batch_job *job, sfit_error *error);

#endif
