// SPDX-License-Identifier: GPL-3.0-or-later
// A random spanning tree. A walk steps from a word to a head drawn by the weights of its arcs.
//
// Wilson's algorithm walks from each word until it meets the tree so far, and adds that path less
// its loops. Words that much prefer each other can hold a walk for a very long time. How long it
// takes is independent of the tree that it gives, so it may be given up for an n^3 method.
#include "core/base/logspace.h"
#include "core/base/random.h"
#include "core/kernels/kernels.h"
#include "structures/trees/arcs.h"

#include <float.h>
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

// Draws the word under a single root by its marginal. Words are numbered as heads are, from 1.
static size_t draw_top_word(const sfit_arcs *arcs, sfit_context *context) {
  const size_t n = arcs->words;
  double *room = arcs->scratch + n * (n + 1);
  for (size_t i = 0; i < n; i++) {
    room[i] = arcs->marginals[i * (n + 1)];
  }
  return 1 + sfit_draw(room, n, context->uniform(context));
}

// Fills `scratch` with the running sums of each word's weights. A single root is drawn apart.
static void prepare_walks(sfit_arcs *arcs) {
  const size_t size = arcs->words + 1;
  double *sums = memcpy(arcs->scratch, arcs->scores, arcs->words * size * sizeof *sums);
  for (double *row = sums; row < sums + arcs->words * size; row += size) {
    row[0] = arcs->single_root ? -INFINITY : row[0];
    double top = -DBL_MAX;
    for (size_t h = 0; h < size; h++) {
      top = row[h] > top ? row[h] : top;
    }
    for (size_t h = 0; h < size; h++) {
      row[h] -= top;
    }
    sfit_kernels_active()->exp(row, row, size);
    for (size_t h = 1; h < size; h++) {
      row[h] += row[h - 1];
    }
  }
  arcs->walks_ready = true;
}

// The first of the running sums that is above that share of the last.
static size_t draw_head(const double *sums, size_t size, double uniform) {
  const double mark = uniform * sums[size - 1];
  size_t head = 0;
  for (size_t left = size; left > 1; left -= left / 2) {
    head += sums[head + left / 2 - 1] <= mark ? left / 2 : 0;
  }
  return head;
}

// False if it gives up, after about as long as the other way takes. `top_word` may be 0, the root.
static bool by_walks(sfit_arcs *arcs, sfit_context *context, size_t top_word) {
  const size_t n = arcs->words;
  size_t *in_tree = memset(arcs->order, 0, (n + 1) * sizeof *in_tree);
  in_tree[0] = in_tree[top_word] = true;
  if (top_word > 0) {
    arcs->heads[top_word - 1] = 0;
  }
  size_t steps_left = n * n * (2 + n / 2);
  for (size_t start = 1; start <= n; start++) {
    for (size_t word = start; !in_tree[word]; word = (size_t)arcs->heads[word - 1]) {
      if (steps_left-- == 0) {
        return false;
      }
      arcs->heads[word - 1] = (int32_t)draw_head(arcs->scratch + (word - 1) * (n + 1), n + 1,
                                                 context->uniform(context));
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
// the set lets the words share the work.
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

static sfit_status without_walks(sfit_arcs *arcs, sfit_context *context, size_t top_word) {
  const size_t size = arcs->words + 1;
  const size_t cells = arcs->words * size;
  const size_t matrices = 1 + (size_t)log2((double)size);
  if (arcs->hitting == NULL) {
    arcs->hitting = context->take(context, matrices * size, size * sizeof(double));
  }
  if (arcs->hitting == NULL) {
    return SFIT_NO_MEMORY;
  }
  double *scores = memcpy(arcs->scratch + cells, arcs->scores, cells * sizeof *scores);
  for (size_t i = 0; top_word > 0 && i < arcs->words; i++) {
    scores[i * size] = -INFINITY;
  }
  if (top_word > 0) {
    keep_only(scores + (top_word - 1) * size, size, 0);
  }
  for (size_t h = 0; h < size; h++) {
    keep_only(arcs->hitting + h * size, size, h);
  }
  draw_words(&(drawing){size, scores, scores + cells, arcs->heads, context}, arcs->hitting, 1,
             size);
  return SFIT_OK;
}

sfit_status sfit_arcs_draw(sfit_arcs *arcs, sfit_context *context) {
  if (!arcs->walks_ready) {
    prepare_walks(arcs);
  }
  const size_t top_word = arcs->single_root ? draw_top_word(arcs, context) : 0;
  return by_walks(arcs, context, top_word) ? SFIT_OK : without_walks(arcs, context, top_word);
}
