// SPDX-License-Identifier: GPL-3.0-or-later
// Seeded random sequences in memory, and a chain model of them.
#ifndef SFIT_TESTS_SUPPORT_SEQUENCES_H
#define SFIT_TESTS_SUPPORT_SEQUENCES_H

#include "model/fit/fit.h"
#include "tests/support/support.h"

typedef struct test_sequences {
  uint64_t seed;
  size_t examples;
  size_t labels;
  size_t attributes; // the first is a bias; later ones are ever rarer
  size_t per_item;   // draws of an attribute; 0 gives every item all of them
  double scale;      // of the attributes' values; 0 makes them all 1
  bool steps;        // step rows too
  bool seen;
  bool standardize;
  bool reversed; // the same examples, last first
  bool doubled;  // each example twice, in place of once with weight 2
  bool hidden;   // a third of the labels unknown
  int threads;   // of the design
} test_sequences;

typedef struct test_problem {
  sfit_model *model;
  sfit_dataset data;
} test_problem;

test_problem test_problem_create(test_sequences sequences);
void test_problem_free(test_problem *problem);

// The summed loss at `weights`, by listing every output, and its gradient unless that is null.
double test_problem_brute_force(const test_problem *problem, const double *weights,
                                double *gradient);

#endif
