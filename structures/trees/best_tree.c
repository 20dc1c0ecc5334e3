// SPDX-License-Identifier: GPL-3.0-or-later
// Chu-Liu-Edmonds in O(n^2). Each node takes its best arc; a cycle of such arcs becomes a new node,
// whose arcs score what they gain over the arc that they would replace.
//
// For a single root, a node takes the root only if it has no other arc left. That finds the best
// of the trees with the fewest root arcs.
#include "structures/trees/arcs.h"

#define NONE SIZE_MAX

// A word, or a contracted cycle of earlier nodes.
typedef struct node {
  double *scores;  // [words + 1]: its best arc to each head
  size_t *words;   // [words + 1]: the word inside it that this arc belongs to
  size_t head;     // of the arc it took; NONE until then
  size_t cycle;    // the node that it became part of, or NONE
  bool superseded; // by the arc of a cycle that holds it
} node;

typedef struct forest {
  size_t words;
  node *nodes; // [2 words]
  size_t count;
  size_t *top; // [words + 1]: the outermost node that holds each head; NONE for the root
} forest;

// Returns false if the node has no arc.
static bool take_best_arc(forest *f, size_t v, bool single_root) {
  node *taker = &f->nodes[v];
  double best = single_root ? -INFINITY : taker->scores[0];
  taker->head = 0;
  for (size_t h = 1; h <= f->words; h++) {
    if (f->top[h] != v && taker->scores[h] > best) {
      best = taker->scores[h];
      taker->head = h;
    }
  }
  return taker->scores[taker->head] > -INFINITY;
}

static size_t above(const forest *f, size_t v) {
  return f->nodes[v].head != NONE ? f->top[f->nodes[v].head] : NONE;
}

static bool closes_cycle(const forest *f, size_t v) {
  size_t u = above(f, v);
  while (u != NONE && u != v) {
    u = above(f, u);
  }
  return u == v;
}

// The new node takes over v's arrays. Heads inside the cycle are left alone, which keeps the word
// of the arc that v took.
static void contract(forest *f, size_t v) {
  const size_t id = f->count++;
  node *cycle = &f->nodes[id];
  *cycle = (node){f->nodes[v].scores, f->nodes[v].words, NONE, NONE, false};
  for (size_t u = v; f->nodes[u].cycle == NONE; u = above(f, u)) {
    f->nodes[u].cycle = id;
  }
  size_t u = v;
  do {
    const node *member = &f->nodes[u];
    const double replaced = member->scores[member->head];
    for (size_t h = 0; h <= f->words; h++) {
      const bool outside = h == 0 || f->nodes[f->top[h]].cycle != id;
      if (outside && (u == v || member->scores[h] - replaced > cycle->scores[h])) {
        cycle->scores[h] = member->scores[h] - replaced;
        cycle->words[h] = member->words[h];
      }
    }
    u = above(f, u);
  } while (u != v);
  for (size_t h = 1; h <= f->words; h++) {
    f->top[h] = f->nodes[f->top[h]].cycle == id ? id : f->top[h];
  }
}

// From the outermost cycles in. Returns the number of root arcs.
static size_t expand(forest *f, int32_t *heads) {
  size_t roots = 0;
  for (size_t v = f->count; v-- > 0;) {
    const node *taker = &f->nodes[v];
    if (taker->superseded) {
      continue;
    }
    const size_t word = taker->words[taker->head];
    heads[word] = (int32_t)taker->head;
    roots += taker->head == 0;
    for (size_t u = word; u != v; u = f->nodes[u].cycle) {
      f->nodes[u].superseded = true;
    }
  }
  return roots;
}

sfit_status sfit_arcs_best(sfit_arcs *arcs, sfit_context *context) {
  const size_t n = arcs->words;
  forest f = {.words = n, .count = n};
  f.nodes = context->take(context, 2 * n, sizeof *f.nodes);
  f.top = context->take(context, n + 1, sizeof *f.top);
  size_t *words = context->take(context, n * (n + 1), sizeof *words);
  if (f.nodes == NULL || f.top == NULL || words == NULL) {
    return SFIT_NO_MEMORY;
  }
  f.top[0] = NONE;
  for (size_t i = 0; i < n; i++) {
    f.nodes[i] = (node){arcs->scores + i * (n + 1), words + i * (n + 1), NONE, NONE, false};
    f.top[i + 1] = i;
    for (size_t h = 0; h <= n; h++) {
      f.nodes[i].words[h] = i;
    }
  }
  for (size_t v = 0; v < f.count; v++) {
    if (!take_best_arc(&f, v, arcs->single_root)) {
      return SFIT_ARCS_NONE_ALLOWED(context->error);
    }
    if (closes_cycle(&f, v)) {
      contract(&f, v);
    }
  }
  if (expand(&f, arcs->heads) > 1 && arcs->single_root) {
    return SFIT_ARCS_NONE_ALLOWED(context->error);
  }
  return SFIT_OK;
}
