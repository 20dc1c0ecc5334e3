// SPDX-License-Identifier: GPL-3.0-or-later
// Builds the junction tree. The next label to go is the one that adds the fewest edges between
// its neighbours (min-fill), which is optimal for chains, trees and all chordal graphs.
#include "core/base/memory.h"
#include "structures/pairwise/junction.h"
#include "structures/pairwise/subsets.h"

#define MAX_CELLS sfit_subset_count(SFIT_PAIRWISE_MAX_CLIQUE + 1)
#define TOO_WIDE SIZE_MAX
#define WAYS_OUT                                                                                   \
  "set structure.graph to tree, chain or fewer pairs, or set structure.inference to gibbs and "    \
  "objective.loss to pseudolikelihood"

typedef struct vertex {
  size_t degree;
  size_t cost; // of eliminating it now, if `costed`
  bool costed;
  sfit_clique *clique; // null until it is eliminated
} vertex;

// The graph that is left.
typedef struct remainder_graph {
  size_t n;
  size_t words;
  uint64_t *adjacent; // [n][words], a bit per label
  vertex *vertices;   // [n]
} remainder_graph;

static bool adjacent(const remainder_graph *left, size_t j, size_t k) {
  return left->adjacent[j * left->words + k / 64] >> (k % 64) & 1;
}

static void toggle(remainder_graph *left, size_t j, size_t k) {
  left->adjacent[j * left->words + k / 64] ^= (uint64_t)1 << (k % 64);
  left->vertices[j].degree += adjacent(left, j, k) ? 1 : SIZE_MAX;
  left->vertices[j].costed = false;
}

static size_t list_neighbours(const remainder_graph *left, size_t j, uint32_t *neighbours) {
  size_t count = 0;
  for (size_t w = 0; w < left->words; w++) {
    for (uint64_t bits = left->adjacent[j * left->words + w]; bits != 0; bits &= bits - 1) {
      neighbours[count++] = (uint32_t)(64 * w + (size_t)__builtin_ctzll(bits));
    }
  }
  return count;
}

// The edges that eliminating j would add, and then its degree.
static size_t cost_of(const remainder_graph *left, size_t j) {
  if (left->vertices[j].degree >= SFIT_PAIRWISE_MAX_CLIQUE) {
    return TOO_WIDE;
  }
  uint32_t neighbours[SFIT_PAIRWISE_MAX_CLIQUE];
  const size_t degree = list_neighbours(left, j, neighbours);
  size_t fill = 0;
  for (size_t a = 0; a < degree; a++) {
    for (size_t b = 0; b < a; b++) {
      fill += !adjacent(left, neighbours[a], neighbours[b]);
    }
  }
  return fill * SFIT_PAIRWISE_MAX_CLIQUE + degree;
}

// Among labels that are all too wide, the one of least degree.
static size_t cheapest(remainder_graph *left) {
  const vertex *best = NULL;
  for (size_t j = 0; j < left->n && (best == NULL || best->cost > 1); j++) {
    vertex *v = &left->vertices[j];
    if (v->clique != NULL) {
      continue;
    }
    if (!v->costed) {
      v->cost = cost_of(left, j);
      v->costed = true;
    }
    if (best == NULL || v->cost < best->cost ||
        (v->cost == best->cost && v->degree < best->degree)) {
      best = v;
    }
  }
  return (size_t)(best - left->vertices);
}

// A new edge lowers the cost of the labels that are next to both its ends.
static void fill_in(remainder_graph *left, size_t j, size_t k) {
  toggle(left, j, k);
  toggle(left, k, j);
  for (size_t w = 0; w < left->words; w++) {
    uint64_t both = left->adjacent[j * left->words + w] & left->adjacent[k * left->words + w];
    for (; both != 0; both &= both - 1) {
      left->vertices[64 * w + (size_t)__builtin_ctzll(both)].costed = false;
    }
  }
}

static void eliminate(remainder_graph *left, size_t label, sfit_clique *clique) {
  left->vertices[label].clique = clique;
  clique->label = label;
  clique->width = list_neighbours(left, label, clique->separator);
  for (size_t a = 0; a < clique->width; a++) {
    toggle(left, clique->separator[a], label);
    for (size_t b = 0; b < a; b++) {
      if (!adjacent(left, clique->separator[a], clique->separator[b])) {
        fill_in(left, clique->separator[a], clique->separator[b]);
      }
    }
  }
}

// A label's bit in the clique's table.
static size_t bit_of(const sfit_clique *clique, size_t label) {
  size_t bit = 0;
  while (bit < clique->width && clique->separator[bit] != label) {
    bit++;
  }
  return bit;
}

// Every table orders its labels alike, so a separator's cells rise with those of its parent.
static void attach(const vertex *vertices, sfit_clique *clique) {
  uint32_t *labels = clique->separator;
  for (size_t a = 1; a < clique->width; a++) {
    for (size_t b = a; b > 0 && vertices[labels[b]].clique > vertices[labels[b - 1]].clique; b--) {
      const uint32_t moved = labels[b];
      labels[b] = labels[b - 1];
      labels[b - 1] = moved;
    }
  }
  for (size_t a = 0; a < clique->width; a++) {
    clique->parent = vertices[labels[clique->width - 1]].clique;
    clique->mask |= sfit_subset_count(bit_of(clique->parent, labels[a]));
    clique->edges[a] = SFIT_NO_EDGE;
  }
}

static sfit_status plan(const sfit_graph *graph, remainder_graph *left, sfit_junction *tree,
                        sfit_error *error) {
  for (size_t end = 0; end < 2 * graph->edges; end++) {
    toggle(left, graph->pairs[end], graph->pairs[end ^ 1]);
  }
  for (sfit_clique *clique = tree->cliques; clique < tree->cliques + tree->count; clique++) {
    const size_t label = cheapest(left);
    tree->width = sfit_max(tree->width, left->vertices[label].degree);
    if (tree->width >= SFIT_PAIRWISE_MAX_CLIQUE) {
      return SFIT_FAIL(error, SFIT_INVALID,
                       "the graph of %zu labels has a treewidth of %zu or more in the best order "
                       "found, and exact inference stops at %d; " WAYS_OUT,
                       graph->labels, tree->width, SFIT_PAIRWISE_MAX_CLIQUE - 1);
    }
    eliminate(left, label, clique);
    clique->first = tree->cells;
    tree->cells += sfit_subset_count(clique->width + 1);
  }
  if (tree->cells > MAX_CELLS) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "the graph of %zu labels has a treewidth of %zu in the best order found, and "
                     "its junction tree %zu cells, over the limit of %zu; " WAYS_OUT,
                     graph->labels, tree->width, tree->cells, MAX_CELLS);
  }
  for (size_t c = tree->count; c-- > 0;) {
    attach(left->vertices, &tree->cliques[c]);
  }
  // An edge belongs to the end that goes first.
  for (size_t e = 0; e < graph->edges; e++) {
    sfit_clique *a = left->vertices[graph->pairs[2 * e]].clique;
    sfit_clique *b = left->vertices[graph->pairs[2 * e + 1]].clique;
    sfit_clique *owner = a < b ? a : b;
    owner->edges[bit_of(owner, (a < b ? b : a)->label)] = (uint32_t)e;
  }
  return SFIT_OK;
}

sfit_status sfit_junction_plan(sfit_problem *problem, const sfit_graph *graph,
                               const sfit_junction **junction) {
  const size_t n = graph->labels;
  sfit_junction *tree = problem->allocate(problem, 1, sizeof *tree);
  sfit_clique *cliques = problem->allocate(problem, n, sizeof *cliques);
  if (tree == NULL || cliques == NULL) {
    return SFIT_NO_MEMORY;
  }
  *tree = (sfit_junction){.count = n, .cliques = cliques};
  *junction = tree;
  remainder_graph left = {.n = n, .words = (n + 63) / 64};
  left.adjacent = sfit_allocate(n * left.words, sizeof *left.adjacent);
  left.vertices = sfit_allocate(n, sizeof *left.vertices);
  sfit_status status;
  if (left.adjacent != NULL && left.vertices != NULL) {
    status = plan(graph, &left, tree, problem->error);
  } else {
    status = SFIT_OUT_OF_MEMORY(problem->error);
  }
  free(left.adjacent);
  free(left.vertices);
  return status;
}
