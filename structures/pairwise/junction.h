// SPDX-License-Identifier: GPL-3.0-or-later
// Exact inference on a junction tree, in log space, so that no score is too large for it.
//
// Labels are eliminated one at a time. Each leaves a clique: itself and its separator, the
// neighbours that it still had. A clique's table has a cell for each of their joint values. The
// separator takes the low bits and the label the top one, so the table is an "off" half and then
// an "on" half.
#ifndef SFIT_STRUCTURES_PAIRWISE_JUNCTION_H
#define SFIT_STRUCTURES_PAIRWISE_JUNCTION_H

#include "structures/pairwise/pairwise.h"

#define SFIT_NO_EDGE UINT32_MAX

typedef struct sfit_clique {
  size_t label;
  size_t width;                                 // of the separator
  uint32_t separator[SFIT_PAIRWISE_MAX_CLIQUE]; // [width], the last to be eliminated first
  uint32_t edges[SFIT_PAIRWISE_MAX_CLIQUE];     // [width], from the label, or SFIT_NO_EDGE
  size_t first;                                 // of its cells
  const struct sfit_clique *parent;             // holds all the separator; null if that is empty
  size_t mask;                                  // the separator's bits in the parent's table
} sfit_clique;

typedef struct sfit_junction {
  size_t count;
  sfit_clique *cliques; // [count], in the order of elimination: children before parents
  size_t cells;
  size_t width; // the largest
} sfit_junction;

// In memory of the instance. A graph that is too dense is refused with its treewidth.
sfit_status sfit_junction_plan(sfit_problem *problem, const sfit_graph *graph,
                               const sfit_junction **junction);

// Scratch memory for one example after another. Set `tree` and zero the rest to start.
typedef struct sfit_junction_work {
  const sfit_junction *tree;
  double *cells;
  double *message; // over one separator, with room for its derivative
  double *changes; // [cells], the derivatives of a covariance product
} sfit_junction_work;

// What to compute beside log Z.
typedef enum sfit_pairwise_goal {
  SFIT_PAIRWISE_LOG_Z,
  SFIT_PAIRWISE_EXPECTED,
  SFIT_PAIRWISE_COVARIANCE,
} sfit_pairwise_goal;

sfit_status sfit_junction_sum(sfit_junction_work *work, sfit_context *context,
                              sfit_example *example, sfit_pairwise_goal goal);
sfit_status sfit_junction_top_k(const sfit_junction *tree, sfit_context *context,
                                const sfit_example *example, size_t k, int32_t *outputs,
                                size_t *found);
sfit_status sfit_junction_sample(const sfit_junction *tree, sfit_context *context,
                                 const sfit_example *example, size_t count, int32_t *outputs);

#endif
