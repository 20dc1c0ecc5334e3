// SPDX-License-Identifier: GPL-3.0-or-later
// The probabilities of spans, for a structure under which the labels form a Markov chain.
//
// A state is an item's label k or, with order 2, k * labels + j, where j is the label before. The
// walk goes from the last item to the first with p(state), and with the part of it in which the
// span at hand is whole from this item on. Spans do not overlap, so one walk serves them all.
#ifndef SFIT_STRUCTURES_SPAN_WALK_H
#define SFIT_STRUCTURES_SPAN_WALK_H

#include <sfit/structure.h>

// A structure puts this first in a struct of its own, where the callback finds its tables.
typedef struct sfit_span_walk sfit_span_walk;
struct sfit_span_walk {
  size_t items;
  size_t labels;
  const char *const *names;
  size_t order;       // 1 or 2
  const double *last; // p(state) at the last item
  // [labels]: the probability of each label at item t - order, given the state of item t > 0. With
  // order 2 and t = 1 the label 0 stands in.
  const double *(*before)(sfit_span_walk *self, size_t t, size_t state);
};

// The contract's `span_probabilities`.
sfit_status sfit_span_walk_run(sfit_span_walk *walk, sfit_context *context, sfit_tagged_span *spans,
                               size_t count);

#endif
