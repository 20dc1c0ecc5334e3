// SPDX-License-Identifier: GPL-3.0-or-later
// Order 2 in log space: the sums for scores of any size, the best sequences, and samples.
//
//   a_t[k][j] = item_t[k] + step_t[j][k] + join_i (a_t-1[j][i] + triple[i][j][k])
//
// where join is a log-sum or a maximum. All pairs (j, k) in which no triple ends share one join for
// each j. As in logspace.c, a join's terms, normalised, are p(i | j, k), and lead the way back.
#include "core/base/logspace.h"
#include "core/base/memory.h"
#include "structures/chain/second/second.h"
#include "structures/decisions.h"

#include <string.h>

typedef struct lattice {
  sfit_decisions decisions; // first, so that the callbacks find the rest
  const sfit_chain *chain;
  const sfit_chain_prepared *prepared;
  const sfit_example *example;
  bool maximize;
  double *a;      // [items][labels][labels], each item's less its own join. Item 0 has j = 0 alone
  double *now;    // [labels][width]: p(j, k) at one item,
  double *before; // and at the one before
  double *terms;  // [width]
  double *item;   // [width]
} lattice;

// With room for examples of up to that many items.
static bool reserve(lattice *l, const sfit_chain *chain, sfit_context *context, size_t items) {
  const size_t cells = chain->labels * chain->width;
  *l = (lattice){.chain = chain,
                 .prepared = context->prepared,
                 .a = context->take(context, items, chain->labels * chain->labels * sizeof(double)),
                 .now = context->take(context, 2 * cells + 2 * chain->width, sizeof(double))};
  if (l->a == NULL || l->now == NULL) {
    return false;
  }
  l->before = l->now + cells;
  l->terms = l->before + cells;
  l->item = l->terms + chain->width;
  return true;
}

// a_t[k], over the label before k.
static double *a_of(const lattice *l, size_t t, size_t k) {
  return l->a + (t * l->chain->labels + k) * l->chain->labels;
}

static double join(const lattice *l, const double *terms, size_t count) {
  if (!l->maximize) {
    return sfit_log_sum(terms, count);
  }
  double top = -INFINITY;
  for (size_t i = 0; i < count; i++) {
    top = terms[i] > top ? terms[i] : top;
  }
  return top;
}

static size_t triples_at(const lattice *l, size_t t, size_t j, size_t k) {
  return t > 1 && t < l->example->items ? sfit_triples_into(l->chain, j, k) : 0;
}

// terms[i] = a_t-1[j][i] + triple[i][j][k]
static void find_terms(const lattice *l, size_t t, size_t j, size_t k, double *terms) {
  const double *scores = l->example->scores[l->chain->triples->table];
  memcpy(terms, a_of(l, t - 1, j), l->chain->labels * sizeof *terms);
  for (size_t n = 0, count = triples_at(l, t, j, k); n < count; n++) {
    const sfit_triple triple = sfit_triple_into(l->chain, j, k, n);
    terms[triple.first] += scores[triple.column];
  }
}

// The join over i for a pair that ends some triples. A maximum need not visit every i, if no triple
// lowers the best term.
static double join_with_triples(const lattice *l, size_t t, size_t j, size_t k, double shared) {
  const double *scores = l->example->scores[l->chain->triples->table];
  const double *a = a_of(l, t - 1, j);
  bool quick = l->maximize;
  double top = shared;
  for (size_t n = 0; quick && n < triples_at(l, t, j, k); n++) {
    const sfit_triple triple = sfit_triple_into(l->chain, j, k, n);
    top = fmax(top, a[triple.first] + scores[triple.column]);
    quick = a[triple.first] < shared || scores[triple.column] >= 0;
  }
  if (quick) {
    return top;
  }
  find_terms(l, t, j, k, l->terms);
  return join(l, l->terms, l->chain->labels);
}

// joined[k] = item_t[k] + the join over i
static void join_through(const lattice *l, size_t t, size_t j, double *joined) {
  const sfit_chain *chain = l->chain;
  const double *dense = l->prepared->triples->scores;
  if (l->maximize && t > 1 && dense != NULL) {
    sfit_kernels_active()->best_step(joined, a_of(l, t - 1, j),
                                     dense + j * chain->labels * chain->width, l->item,
                                     chain->labels, chain->width);
    return;
  }
  const double shared = join(l, a_of(l, t - 1, j), chain->labels);
  for (size_t k = 0; k < chain->labels; k++) {
    joined[k] = l->item[k] + shared;
    if (joined[k] > -INFINITY && triples_at(l, t, j, k) > 0) {
      joined[k] = l->item[k] + join_with_triples(l, t, j, k, shared);
    }
  }
}

// Returns log Z, or the best score.
static double forward(const lattice *l) {
  const sfit_chain *chain = l->chain;
  const size_t labels = chain->labels;
  double total = 0;
  for (size_t t = 0; t < l->example->items && isfinite(total); t++) {
    double *a = a_of(l, t, 0);
    sfit_chain_item_scores(chain, l->prepared, l->example, t, l->item);
    for (size_t cell = 0; t == 0 && cell < labels * labels; cell++) {
      a[cell] = cell % labels == 0 ? l->item[cell / labels] : -INFINITY;
    }
    for (size_t j = 0; t > 0 && j < labels; j++) {
      join_through(l, t, j, l->now);
      for (size_t k = 0; k < labels; k++) {
        a[k * labels + j] = l->now[k] + sfit_chain_step(chain, l->prepared, l->example, t, j, k);
      }
    }
    const double share = join(l, a, labels * labels);
    for (size_t cell = 0; cell < labels * labels; cell++) {
      a[cell] -= share;
    }
    total += share;
  }
  return total;
}

// ---- Marginals ----

// Turns the terms into shares of `amount`, and adds those to p(i, j).
static void share_out(const lattice *l, size_t j, double amount) {
  const size_t labels = l->chain->labels;
  const double total = sfit_log_sum(l->terms, labels);
  for (size_t i = 0; i < labels; i++) {
    l->terms[i] = amount * exp(l->terms[i] - total);
    l->before[i * l->chain->width + j] += l->terms[i];
  }
}

// From p(j, k) at item t to p(i, j, k) and p(i, j), for one j.
static void step_back(const lattice *l, size_t t, size_t j) {
  const sfit_chain *chain = l->chain;
  double *counts = l->example->marginals[chain->triples->table];
  double shared = 0;
  for (size_t k = 0; k < chain->labels; k++) {
    const double amount = l->now[j * chain->width + k];
    const size_t count = amount != 0 ? triples_at(l, t, j, k) : 0;
    if (count == 0) {
      shared += amount;
      continue;
    }
    find_terms(l, t, j, k, l->terms);
    share_out(l, j, amount);
    for (size_t n = 0; counts != NULL && n < count; n++) {
      const sfit_triple triple = sfit_triple_into(chain, j, k, n);
      counts[triple.column] += l->terms[triple.first];
    }
  }
  if (shared != 0) {
    memcpy(l->terms, a_of(l, t - 1, j), chain->labels * sizeof *l->terms);
    share_out(l, j, shared);
  }
}

static void backward(const lattice *l) {
  const sfit_chain *chain = l->chain;
  const sfit_example *example = l->example;
  const size_t labels = chain->labels;
  const size_t bytes = labels * chain->width * sizeof(double);
  for (size_t cell = 0; cell < labels * labels; cell++) {
    l->now[cell % labels * chain->width + cell / labels] =
        example->coefficient * exp(a_of(l, example->items - 1, 0)[cell]);
  }
  for (size_t t = example->items - 1;; t--) {
    memset(l->item, 0, labels * sizeof *l->item);
    for (size_t cell = 0; cell < labels * labels; cell++) {
      l->item[cell % labels] += l->now[cell / labels * chain->width + cell % labels];
    }
    sfit_second_add_item(chain, example, t, l->item);
    if (t == 0) {
      return;
    }
    sfit_second_add_pairs(chain, l->now, example->marginals[TRANSITIONS]);
    if (chain->steps && example->marginals[STEPS] != NULL) {
      sfit_second_add_pairs(chain, l->now,
                            example->marginals[STEPS] + (t - 1) * example->strides[STEPS]);
    }
    memset(l->before, 0, bytes);
    for (size_t j = 0; j < labels; j++) {
      step_back(l, t, j);
    }
    memcpy(l->now, l->before, bytes);
  }
}

sfit_status sfit_second_in_logs(const sfit_chain *chain, sfit_context *context,
                                sfit_example *const *batch, size_t count, bool expected) {
  size_t longest = 0;
  for (size_t e = 0; e < count; e++) {
    longest = isnan(batch[e]->log_z) ? sfit_max(longest, batch[e]->items) : longest;
  }
  lattice l;
  if (longest == 0 || !reserve(&l, chain, context, longest)) {
    return longest == 0 ? SFIT_OK : SFIT_NO_MEMORY;
  }
  for (size_t e = 0; e < count; e++) {
    if (isnan(batch[e]->log_z)) {
      l.example = batch[e];
      batch[e]->log_z = forward(&l);
      if (expected && isfinite(batch[e]->log_z)) {
        backward(&l);
      }
    }
  }
  return SFIT_OK;
}

// ---- Outputs. Step s decides the label of the item s places before the last ----

static size_t label_scores(sfit_decisions *decisions, size_t step, const int32_t *output,
                           double *scores) {
  const lattice *l = (const lattice *)decisions;
  const size_t labels = l->chain->labels;
  if (step == decisions->variables) {
    return 0;
  }
  const size_t t = decisions->variables - 1 - step;
  for (size_t k = 0; step == 0 && k < labels; k++) {
    scores[k] = join(l, a_of(l, t, k), labels);
  }
  if (step > 0) {
    find_terms(l, t + 2, (size_t)output[t + 1], step > 1 ? (size_t)output[t + 2] : 0, scores);
  }
  return labels;
}

static void take_label(sfit_decisions *decisions, size_t step, size_t label, int32_t *output) {
  output[decisions->variables - 1 - step] = (int32_t)label;
}

static sfit_status start_decoding(lattice *l, const sfit_chain *chain, sfit_context *context,
                                  const sfit_example *example, bool maximize) {
  if (!reserve(l, chain, context, example->items)) {
    return SFIT_NO_MEMORY;
  }
  l->decisions =
      (sfit_decisions){example->items, example->items, chain->labels, label_scores, take_label};
  l->example = example;
  l->maximize = maximize;
  return isfinite(forward(l)) ? SFIT_OK : sfit_chain_impossible(context);
}

sfit_status sfit_second_top_k(const sfit_chain *chain, sfit_context *context,
                              const sfit_example *example, size_t k, int32_t *outputs,
                              size_t *found) {
  lattice l;
  SFIT_TRY(start_decoding(&l, chain, context, example, true));
  return sfit_decisions_top_k(&l.decisions, context, k, outputs, found);
}

sfit_status sfit_second_sample_in_logs(const sfit_chain *chain, sfit_context *context,
                                       const sfit_example *example, size_t count,
                                       int32_t *outputs) {
  lattice l;
  SFIT_TRY(start_decoding(&l, chain, context, example, false));
  return sfit_decisions_sample(&l.decisions, context, count, outputs);
}
