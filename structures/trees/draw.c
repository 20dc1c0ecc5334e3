// SPDX-License-Identifier: GPL-3.0-or-later
// A random spanning tree. A walk steps from a word to a head drawn by the weights of its arcs.
//
// Wilson's algorithm walks from each word until it meets the tree so far, and adds that path less
// its loops. Words that much prefer each other can hold a walk for a very long time. How long it
// takes is independent of the tree that it gives, so it may be given up for an n^3 method.
#include "core/base/logspace.h"
#include "core/base/random.h"
#include "structures/trees/arcs.h"

#include <string.h>

// Replaces the scores by weights that sum to 1.
static void normalize(double *scores, size_t count) {
  const double total = sfit_log_sum(scores, count);
  for (size_t h = 0; h < count; h++) {
    scores[h] = exp(scores[h] - total);
  }
}

static void keep_only(double *scores, size_t count, size_t head) {
  for (size_t h = 0; h < count; h++) {
    scores[h] = h == head ? 0 : -INFINITY;
  }
}

// Draws the word under the root by its marginal, and takes the root from the others.
static void fix_root(const sfit_arcs *arcs, sfit_context *context, double *scores, double *room) {
  const size_t n = arcs->words;
  for (size_t i = 0; i < n; i++) {
    room[i] = arcs->marginals[i * (n + 1)];
    scores[i * (n + 1)] = -INFINITY;
  }
  keep_only(scores + sfit_draw(room, n, context->uniform(context)) * (n + 1), n + 1, 0);
}

// False if it gives up. A step costs about n, so that is after about 2 n^3.
static bool by_walks(sfit_arcs *arcs, sfit_context *context, const double *weights) {
  const size_t n = arcs->words;
  size_t *in_tree = memset(arcs->order, 0, (n + 1) * sizeof *in_tree);
  in_tree[0] = true;
  size_t steps_left = 2 * n * n;
  for (size_t start = 1; start <= n; start++) {
    for (size_t word = start; !in_tree[word]; word = (size_t)arcs->heads[word - 1]) {
      if (steps_left-- == 0) {
        return false;
      }
      arcs->heads[word - 1] =
          (int32_t)sfit_draw(weights + (word - 1) * (n + 1), n + 1, context->uniform(context));
    }
    for (size_t word = start; !in_tree[word]; word = (size_t)arcs->heads[word - 1]) {
      in_tree[word] = true;
    }
  }
  return true;
}

// Without walks, each word's head is drawn in turn, given those before it:
//
//   p(word takes h) ~ w[word][h] * P(a walk from h meets the root before it meets the word)
//
// Row h of a matrix `first` holds the log-probability that a walk from h meets each of some words,
// or the root, before the others. Dropping a word from that set needs no subtraction, and halving
// the set lets the words share the work. Words are numbered as heads are, from 1.
typedef struct drawing {
  size_t size;    // words + 1
  double *scores; // a word that has been drawn keeps only that arc
  double *row;    // [size]
  int32_t *heads;
  sfit_context *context;
} drawing;

// to += exp(shift) * from, in logs, for the root and the words low..high - 1.
static void add_shifted(double *to, const double *from, double shift, size_t low, size_t high) {
  for (size_t c = 0; shift > -INFINITY && c < high; c = c == 0 ? low : c + 1) {
    const double term = shift + from[c];
    if (term > to[c] + SFIT_LOG_NEGLIGIBLE) {
      to[c] = sfit_log_add(to[c], term);
    }
  }
}

// Lets walks pass through `word`, on to the root and the words low..high - 1.
static void pass_through(const drawing *d, double *first, size_t word, size_t low, size_t high) {
  double *onward = d->row;
  keep_only(onward, d->size, SIZE_MAX);
  for (size_t h = 0; h < d->size; h++) {
    add_shifted(onward, first + h * d->size, d->scores[(word - 1) * d->size + h], low, high);
  }
  const double total = sfit_log_sum(onward, d->size);
  for (double *row = first; row < first + d->size * d->size; row += d->size) {
    add_shifted(row, onward, row[word] - total, low, high);
  }
}

// `first` is for the words low..high - 1, and is followed by room for a matrix at each halving.
static void draw_words(const drawing *d, double *first, size_t low, size_t high) {
  const size_t cells = d->size * d->size;
  while (high - low > 1) {
    const size_t middle = low + (high - low) / 2;
    double *half = memcpy(first + cells, first, cells * sizeof *first);
    for (size_t word = high - 1; word >= middle; word--) {
      pass_through(d, half, word, low, word);
    }
    draw_words(d, half, low, middle);
    for (; low < middle; low++) {
      pass_through(d, first, low, low + 1, high);
    }
  }
  double *scores = d->scores + (low - 1) * d->size;
  for (size_t h = 0; h < d->size; h++) {
    d->row[h] = scores[h] + first[h * d->size];
  }
  normalize(d->row, d->size);
  const size_t head = sfit_draw(d->row, d->size, d->context->uniform(d->context));
  keep_only(scores, d->size, head);
  d->heads[low - 1] = (int32_t)head;
}

static sfit_status without_walks(sfit_arcs *arcs, const drawing *d) {
  const size_t matrices = 1 + (size_t)log2((double)d->size);
  if (arcs->hitting == NULL) {
    arcs->hitting = d->context->take(d->context, matrices * d->size, d->size * sizeof(double));
  }
  if (arcs->hitting == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t h = 0; h < d->size; h++) {
    keep_only(arcs->hitting + h * d->size, d->size, h);
  }
  draw_words(d, arcs->hitting, 1, d->size);
  return SFIT_OK;
}

sfit_status sfit_arcs_draw(sfit_arcs *arcs, sfit_context *context) {
  const size_t size = arcs->words + 1;
  const size_t cells = arcs->words * size;
  double *scores = memcpy(arcs->scratch, arcs->scores, cells * sizeof *scores);
  double *weights = scores + cells;
  if (arcs->single_root) {
    fix_root(arcs, context, scores, weights);
  }
  memcpy(weights, scores, cells * sizeof *weights);
  for (size_t i = 0; i < arcs->words; i++) {
    normalize(weights + i * size, size);
  }
  return by_walks(arcs, context, weights)
             ? SFIT_OK
             : without_walks(arcs, &(drawing){size, scores, weights, arcs->heads, context});
}
