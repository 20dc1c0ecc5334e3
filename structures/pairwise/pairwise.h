// SPDX-License-Identifier: GPL-3.0-or-later
// Binary labels that interact in pairs:
//
//   S(y) = sum_j unary[j] y_j + sum_(j,k) edge[jk] y_j y_k     over the edges of a graph
//
// graph.c reads the graph and chow_liu.c learns one. halves.c and junction.c are the two exact
// ways to sum over y, and local.c holds what needs only one label's conditional at a time.
#ifndef SFIT_STRUCTURES_PAIRWISE_PAIRWISE_H
#define SFIT_STRUCTURES_PAIRWISE_PAIRWISE_H

#include "core/base/error.h"

#include <sfit/structure.h>

#include <math.h>
#include <stdbool.h>

enum { SFIT_PAIRWISE_UNARY, SFIT_PAIRWISE_EDGE }; // the tables

enum {
  SFIT_PAIRWISE_MAX_LABELS = 1 << 15,
  SFIT_PAIRWISE_MAX_EDGES = 1 << 24,
  SFIT_PAIRWISE_MAX_CLIQUE = 24, // labels whose joint table may be held
};

typedef struct sfit_graph {
  size_t labels;
  size_t edges;
  uint32_t *pairs; // [edges][2], each rising, and sorted
} sfit_graph;

typedef struct sfit_pairwise_model {
  sfit_graph graph;
  const struct sfit_junction *junction;     // null under Gibbs sampling
  bool by_halves;                           // cheaper than the junction tree for this graph
  const struct sfit_neighbours *neighbours; // for Gibbs sampling only
  size_t sweeps;
} sfit_pairwise_model;

// The scores of a label's two values, with `allowed` applied.
static inline double sfit_pairwise_off(const sfit_example *example, size_t label) {
  return example->allowed == NULL || example->allowed[2 * label] ? 0 : -INFINITY;
}

static inline double sfit_pairwise_on(const sfit_example *example, size_t label) {
  const bool allowed = example->allowed == NULL || example->allowed[2 * label + 1];
  return allowed ? example->scores[SFIT_PAIRWISE_UNARY][label] : -INFINITY;
}

#define SFIT_PAIRWISE_NONE_ALLOWED(error)                                                          \
  SFIT_FAIL(error, SFIT_IMPOSSIBLE, "no label set meets the constraints")

// In memory of the instance. A null `setting` gives the chain.
sfit_status sfit_graph_read(sfit_problem *problem, const sfit_setting *setting, sfit_graph *graph);

// The spanning tree of greatest mutual information, as the state that `graph: tree` reads: for
// each label but the first, its parent, in 4 bytes with the lowest first.
sfit_status sfit_chow_liu(sfit_problem *problem, const sfit_outputs *outputs, const void **learnt,
                          size_t *learnt_bytes);

#endif
