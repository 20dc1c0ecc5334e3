// SPDX-License-Identifier: GPL-3.0-or-later
// The probabilities of spans under a chain of either order: a forward pass in log space over the
// states of span_walk.h, whose terms, normalised, lead the way back.
//
//   a_t[state] = item_t[k] + log sum_i exp(a_t-1[the state that i leads from] + its scores)
#include "core/base/logspace.h"
#include "structures/chain/second/second.h"
#include "structures/span_walk.h"

typedef struct lattice {
  sfit_span_walk walk; // first, so that the callback finds the rest
  const sfit_chain *chain;
  const sfit_chain_prepared *prepared;
  const sfit_example *example;
  size_t states;
  double *terms; // [width]
  double *a;     // [items][states], each row less its own log-sum
} lattice;

// Sets terms[i] to exp(term i - shift), and returns their sum.
static double weigh(const lattice *l, size_t t, size_t state, double *shift) {
  const sfit_chain *chain = l->chain;
  const size_t labels = chain->labels;
  const bool second = l->walk.order == 2;
  const size_t k = second ? state / labels : state;
  const size_t j = state % labels;
  const double *previous = l->a + (t - 1) * l->states + (second ? j * labels : 0);
  for (size_t i = 0; i < chain->width; i++) {
    l->terms[i] = i < labels ? previous[i] + sfit_chain_step(chain, l->prepared, l->example, t,
                                                             second ? j : i, k)
                             : 0;
  }
  for (size_t n = 0; second && t > 1 && n < sfit_triples_into(chain, j, k); n++) {
    const sfit_triple triple = sfit_triple_into(chain, j, k, n);
    l->terms[triple.first] += l->example->scores[chain->triples->table][triple.column];
  }
  sfit_kernels_active()->exp_rows(l->terms, l->terms, 1, labels, chain->width, shift);
  double sum = 0;
  for (size_t i = 0; i < labels; i++) {
    sum += l->terms[i];
  }
  return sum;
}

static const double *label_before(sfit_span_walk *walk, size_t t, size_t state) {
  const lattice *l = (const lattice *)walk;
  const double inverse = 1 / weigh(l, t, state, &(double){0});
  for (size_t i = 0; i < walk->labels; i++) {
    l->terms[i] *= inverse;
  }
  return l->terms;
}

// False if no sequence is allowed. `item` is room for [width].
static bool forward(const lattice *l, double *item) {
  const size_t per_label = l->states / l->chain->labels;
  for (size_t t = 0; t < l->walk.items; t++) {
    double *a = l->a + t * l->states;
    sfit_chain_item_scores(l->chain, l->prepared, l->example, t, item);
    for (size_t state = 0; state < l->states; state++) {
      double shift = 0;
      const double sum = t > 0 ? weigh(l, t, state, &shift) : state % per_label == 0;
      a[state] = sum > 0 ? item[state / per_label] + shift + log(sum) : -INFINITY;
    }
    const double total = sfit_log_sum(a, l->states);
    if (!isfinite(total)) {
      return false;
    }
    for (size_t state = 0; state < l->states; state++) {
      a[state] -= total;
    }
  }
  return true;
}

sfit_status sfit_chain_span_probabilities(const void *self, sfit_context *context,
                                          const sfit_example *example, sfit_tagged_span *spans,
                                          size_t count) {
  const sfit_chain *chain = self;
  const size_t order = chain->triples != NULL ? 2 : 1;
  const size_t states = order == 2 ? chain->labels * chain->labels : chain->labels;
  double *rows = context->take(context, 2 * chain->width, sizeof *rows);
  double *a = context->take(context, example->items, states * sizeof *a);
  if (rows == NULL || a == NULL) {
    return SFIT_NO_MEMORY;
  }
  double *last = a + (example->items - 1) * states;
  lattice l = {{example->items, chain->labels, chain->names, order, last, label_before},
               chain,
               context->prepared,
               example,
               states,
               rows,
               a};
  if (!forward(&l, rows + chain->width)) {
    return sfit_chain_impossible(context);
  }
  for (size_t state = 0; state < states; state++) {
    last[state] = exp(last[state]);
  }
  return sfit_span_walk_run(&l.walk, context, spans, count);
}
