// SPDX-License-Identifier: GPL-3.0-or-later
// Tests whether the weights that one fit has beyond another's are all 0, from two runs' folders.
#ifndef SFIT_ANALYSIS_NESTED_H
#define SFIT_ANALYSIS_NESTED_H

#include "core/base/error.h"

#include <stdbool.h>

typedef struct sfit_nested_test {
  size_t larger; // 0 or 1: the run with more weights
  // With clusters, sampling weights or another loss than the likelihood, the likelihood ratio has
  // no chi-squared distribution. The test is then Wald's, by the larger run's covariance.
  bool wald;
  double statistic; // chi-squared; or, with clusters, F
  size_t freedom;
  size_t denominator_freedom; // of F; else 0
  double p;
} sfit_nested_test;

// SFIT_INVALID, with the reason, unless both are converged unpenalised fits of the same examples
// and one has all the other's weights.
sfit_status sfit_nested_test_runs(const char *const folders[2], sfit_nested_test *test,
                                  sfit_error *error);
// Null if no memory is left.
struct json_t *sfit_nested_test_json(const sfit_nested_test *test);

#endif
