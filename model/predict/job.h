// SPDX-License-Identifier: GPL-3.0-or-later
// One call of sfit_predict: predict.c deals its batches out to threads, and answer.c answers them.
#ifndef SFIT_MODEL_PREDICT_JOB_H
#define SFIT_MODEL_PREDICT_JOB_H

#include "core/data/tags.h"
#include "model/predict/predict.h"

#include <pthread.h>
#include <stdatomic.h>

// Oracles are faster on several examples at once, while their scores still fit in the cache.
enum { SFIT_PREDICT_BATCH_EXAMPLES = 64, SFIT_PREDICT_BATCH_ITEMS = 512 };

typedef struct sfit_predict_job {
  const sfit_scorer *scorer;
  const sfit_oracle *oracle;
  const sfit_dataset *data;
  const sfit_predict_options *how;
  uint64_t seed;
  bool exact;           // log Z is
  bool needs_marginals; // for itself, for confidence or for decoding
  sfit_tag *tags;       // of the labels, if spans are wanted and there are any; else null
  size_t *batch_starts; // [batch_count + 1]
  size_t batch_count;
  atomic_size_t next_batch;
  atomic_size_t examples_done;
  sfit_answers *answers;
  pthread_mutex_t failure_lock; // for the next three
  size_t failed_example;        // the first, whichever thread met it
  sfit_status status;
  sfit_error *error;
} sfit_predict_job;

typedef struct sfit_predict_worker {
  const sfit_predict_job *job;
  sfit_workspace work;
  size_t index; // of the example at hand
} sfit_predict_worker;

static inline bool sfit_predict_wants(const sfit_predict_job *job, unsigned flags) {
  return (job->how->flags & flags) != 0;
}

// Fills in the answers for these examples. A failure is described in the worker's workspace.
sfit_status sfit_predict_batch(sfit_predict_worker *w, size_t first, size_t count);

#endif
