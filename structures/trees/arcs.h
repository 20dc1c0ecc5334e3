// SPDX-License-Identifier: GPL-3.0-or-later
// The algorithms for dependency trees. A tree gives each word a head, and scores the sum of its
// arcs. Relations are summed or maximized out before these see an arc: see relations.h.
#ifndef SFIT_STRUCTURES_TREES_ARCS_H
#define SFIT_STRUCTURES_TREES_ARCS_H

#include "core/base/error.h"

#include <sfit/structure.h>

#include <math.h>
#include <stdbool.h>

// What the numbers of a chart are, and how two ways to build a span combine.
typedef enum sfit_arithmetic { SFIT_SUMS, SFIT_LOG_SUMS, SFIT_MAXIMA } sfit_arithmetic;

// One sentence. Each matrix is [words][words + 1]: row i holds the heads of word i, of which 0 is
// the root and j + 1 is word j.
typedef struct sfit_arcs {
  size_t words;
  bool single_root;
  double *scores; // -INFINITY where an arc is not allowed, and from a word to itself
  double *marginals;
  double log_z;
  int32_t *heads;  // [words]: the tree that was last found
  double *scratch; // the algorithm's `squares` of (words + 1)^2 numbers, and a vector more a row
  size_t *order;   // [6 words + 3], scratch

  sfit_arithmetic arithmetic; // of the chart in `scratch`, if there is one
  size_t open_spans;          // on a stack in `order`, while a tree is read off that chart
  bool walks_ready;           // `scratch` holds the tables of the random walks
  double *hitting;            // for drawing without walks; null until then
} sfit_arcs;

typedef struct sfit_tree_algorithm {
  size_t squares;
  // Sets `log_z` and, if that is finite, `marginals`.
  void (*sum)(sfit_arcs *arcs);
  // SFIT_IMPOSSIBLE if no tree is allowed. It may overwrite the scores.
  sfit_status (*maximize)(sfit_arcs *arcs, sfit_context *context);
  // After `sum`, any number of times: sets `heads` to a random tree.
  sfit_status (*draw)(sfit_arcs *arcs, sfit_context *context);

  // After `maximize`, a dynamic program sets `heads` by that many decisions a word: see
  // structures/decisions.h. Any other algorithm sets them in `maximize`.
  size_t steps_per_word;
  size_t (*options)(sfit_arcs *arcs, size_t step, double *scores);
  void (*take)(sfit_arcs *arcs, size_t step, size_t option);
} sfit_tree_algorithm;

extern const sfit_tree_algorithm sfit_matrix_tree, sfit_eisner, sfit_free_heads;

// The pieces of sfit_matrix_tree. The sum by elimination is right for any scores, where a
// determinant cannot be trusted.
void sfit_arcs_by_elimination(sfit_arcs *arcs);
sfit_status sfit_arcs_best(sfit_arcs *arcs, sfit_context *context);
sfit_status sfit_arcs_draw(sfit_arcs *arcs, sfit_context *context);

// Applies the example's allowed values and its cost to the scores of one variable's first values.
static inline void sfit_arcs_restrict(const sfit_example *example, size_t variable, size_t count,
                                      double *scores) {
  for (size_t v = 0; (example->allowed != NULL || example->cost != 0) && v < count; v++) {
    const bool allowed =
        example->allowed == NULL || example->allowed[variable * example->values + v];
    scores[v] = allowed ? scores[v] + sfit_example_cost(example, variable, v) : -INFINITY;
  }
}

#define SFIT_ARCS_NONE_ALLOWED(error)                                                              \
  SFIT_FAIL(error, SFIT_IMPOSSIBLE, "no tree meets the constraints")

#endif
