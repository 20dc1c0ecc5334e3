// SPDX-License-Identifier: GPL-3.0-or-later
// The paired bootstrap: how much of the difference between two runs is the luck of the test set.
#ifndef SFIT_MODEL_PREDICT_METRICS_COMPARE_H
#define SFIT_MODEL_PREDICT_METRICS_COMPARE_H

#include "model/predict/metrics/scores.h"

typedef struct sfit_comparing {
  const sfit_metric *metric;
  size_t resamples;
  uint64_t seed;
  int threads;
  bool alone; // the interval is of the second run's own value, not of a difference
} sfit_comparing;

typedef struct sfit_comparison {
  double values[2];
  double difference; // the second less the first
  double low;        // its 95% percentile interval
  double high;
  double p;        // two-sided
  size_t clusters; // that were resampled whole; 0 if examples were
} sfit_comparison;

// Refuses two runs that were not tested on the same examples.
sfit_status sfit_scores_check_pair(const sfit_scores runs[2], sfit_error *error);
bool sfit_scores_have_metric(const sfit_scores runs[2], const sfit_metric *metric);
// Refuses a metric that the pair lacks, or that would not be fair to it.
sfit_status sfit_scores_check_metric(const sfit_scores runs[2], const sfit_metric *metric,
                                     sfit_error *error);

// For a pair and a metric that passed those. The result does not depend on the threads.
sfit_status sfit_scores_compare(const sfit_scores runs[2], const sfit_comparing *how,
                                sfit_comparison *comparison, sfit_error *error);

// Adds "intervals" to the details: for each metric that has a value, the `low` and `high` ends of
// its 95% percentile interval. `how` gives the resamples, the seed and the threads.
sfit_status sfit_intervals_add(const sfit_dataset *data, sfit_comparing how,
                               sfit_evaluation *evaluation, sfit_error *error);

#endif
