// SPDX-License-Identifier: GPL-3.0-or-later
// Dependency trees, projective or not. A tree gives each word a head and scores the sum of its
// arcs.
#ifndef SFIT_STRUCTURES_SPANNING_TREE_ARCS_H
#define SFIT_STRUCTURES_SPANNING_TREE_ARCS_H

#include "core/base/error.h"

#include <sfit/structure.h>

#include <math.h>
#include <stdbool.h>

// One sentence. Each matrix is [words][words + 1]: row i holds the heads of word i, of which 0 is
// the root and j + 1 is word j.
typedef struct sfit_arcs {
  size_t words;
  bool single_root;
  double *scores; // -INFINITY where an arc is not allowed, and from a word to itself
  double *marginals;
  double log_z;
  double *scratch; // 2 matrices
  size_t *order;   // [words], scratch
} sfit_arcs;

// Each sets `log_z` and, if that is finite, `marginals`. The first is quick, and returns false
// where its determinant cannot be trusted. The second is right for any scores.
bool sfit_arcs_by_determinant(sfit_arcs *arcs);
void sfit_arcs_by_elimination(sfit_arcs *arcs);

// The best tree, or SFIT_IMPOSSIBLE. It overwrites the scores.
sfit_status sfit_arcs_best(sfit_arcs *arcs, sfit_context *context, int32_t *heads);

#define SFIT_ARCS_NONE_ALLOWED(error)                                                              \
  SFIT_FAIL(error, SFIT_IMPOSSIBLE, "no tree meets the constraints")

#endif
