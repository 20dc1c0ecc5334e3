// SPDX-License-Identifier: GPL-3.0-or-later
// The best sequence of labels:
//
//   best_t[j] = item_t[j] + max_i (best_t-1[i] + step_t[i][j])
//
// No back-pointers are kept, which leaves the forward pass a plain vector maximum. The way back
// finds the best i again for the one j that it needs.
#include "structures/chain/chain.h"

#include <math.h>

static const double *steps_into(const sfit_chain *chain, const sfit_chain_prepared *prepared,
                                const sfit_example *example, size_t t, double *room) {
  if (!chain->steps) {
    return prepared->from;
  }
  for (size_t i = 0; i < chain->labels; i++) {
    for (size_t j = 0; j < chain->width; j++) {
      room[i * chain->width + j] =
          j < chain->labels ? sfit_chain_step(chain, prepared, example, t, i, j) : 0;
    }
  }
  return room;
}

sfit_status sfit_chain_viterbi(const void *self, sfit_context *context, const sfit_example *example,
                               int32_t *output) {
  const sfit_chain *chain = self;
  const sfit_chain_prepared *prepared = context->prepared;
  const sfit_kernels *kernels = sfit_kernels_active();
  const size_t width = chain->width;
  double *best = context->take(context, example->items, width * sizeof *best);
  double *room = context->take(context, chain->steps ? chain->labels : 0, width * sizeof *room);
  if (best == NULL || room == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t t = 0; t < example->items; t++) {
    double *now = best + t * width;
    sfit_chain_item_scores(chain, prepared, example, t, now);
    if (t > 0) {
      kernels->best_step(now, now - width, steps_into(chain, prepared, example, t, room), now,
                         chain->labels, width);
    }
  }
  for (size_t t = example->items, next = 0; t-- > 0;) {
    const bool last = t + 1 == example->items;
    double top = -INFINITY;
    size_t label = 0;
    for (size_t i = 0; i < chain->labels; i++) {
      const double score = best[t * width + i] +
                           (last ? 0 : sfit_chain_step(chain, prepared, example, t + 1, i, next));
      label = score > top ? i : label;
      top = score > top ? score : top;
    }
    if (top == -INFINITY) {
      return sfit_chain_impossible(context);
    }
    output[t] = (int32_t)label;
    next = label;
  }
  return SFIT_OK;
}
