// SPDX-License-Identifier: GPL-3.0-or-later
// The best sequences of labels:
//
//   best_t[j] = item_t[j] + max_i (best_t-1[i] + step_t[i][j])
//
// No back-pointers are kept, which leaves the forward pass a plain vector maximum. The way back
// finds the best i again for the one j that it needs.
#include "structures/chain/chain.h"
#include "structures/decisions.h"

#include <math.h>
#include <string.h>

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

// Step s decides the label of the item s places before the last.
typedef struct way_back {
  sfit_decisions decisions;
  const sfit_chain *chain;
  const sfit_chain_prepared *prepared;
  const sfit_example *example;
  const double *best; // [items][width]
} way_back;

static size_t label_scores(sfit_decisions *decisions, size_t step, const int32_t *output,
                           double *scores) {
  const way_back *self = (const way_back *)decisions;
  if (step == decisions->variables) {
    return 0;
  }
  const sfit_chain *chain = self->chain;
  const size_t t = decisions->variables - 1 - step;
  const double *best = self->best + t * chain->width;
  if (step == 0) {
    memcpy(scores, best, chain->labels * sizeof *scores);
    return chain->labels;
  }
  const size_t next = (size_t)output[t + 1];
  const double *plain = self->prepared->into + next * chain->width;
  for (size_t i = 0; !chain->steps && i < chain->labels; i++) {
    scores[i] = best[i] + plain[i];
  }
  for (size_t i = 0; chain->steps && i < chain->labels; i++) {
    scores[i] = best[i] + sfit_chain_step(chain, self->prepared, self->example, t + 1, i, next);
  }
  return chain->labels;
}

static void take_label(sfit_decisions *decisions, size_t step, size_t label, int32_t *output) {
  output[decisions->variables - 1 - step] = (int32_t)label;
}

// Fills `best`, [items][width]. The items between the ends mostly need nothing but their scores.
static void find_best(const sfit_chain *chain, const sfit_chain_prepared *prepared,
                      const sfit_example *example, double *room, double *best) {
  const sfit_kernels *kernels = sfit_kernels_active();
  const size_t width = chain->width;
  size_t t = 1;
  sfit_chain_item_scores(chain, prepared, example, 0, best);
  if (!chain->steps && example->allowed == NULL && example->strides[ITEMS] == width &&
      example->items > 2) {
    t = example->items - 1;
    kernels->best_steps(best, prepared->from, example->scores[ITEMS] + width, t - 1, chain->labels,
                        width);
  }
  for (; t < example->items; t++) {
    double *now = best + t * width;
    sfit_chain_item_scores(chain, prepared, example, t, now);
    kernels->best_step(now, now - width, steps_into(chain, prepared, example, t, room), now,
                       chain->labels, width);
  }
}

sfit_status sfit_chain_viterbi(const void *self, sfit_context *context, const sfit_example *example,
                               size_t k, int32_t *outputs, size_t *found) {
  const sfit_chain *chain = self;
  const sfit_chain_prepared *prepared = context->prepared;
  const size_t width = chain->width;
  double *best = context->take(context, example->items, width * sizeof *best);
  double *room = context->take(context, chain->steps ? chain->labels : 0, width * sizeof *room);
  if (best == NULL || room == NULL) {
    return SFIT_NO_MEMORY;
  }
  find_best(chain, prepared, example, room, best);
  const size_t last = example->items - 1;
  size_t label = 0;
  double top = -INFINITY;
  for (size_t j = 0; j < chain->labels; j++) {
    label = best[last * width + j] > top ? j : label;
    top = best[last * width + j] > top ? best[last * width + j] : top;
  }
  if (top == -INFINITY) {
    return sfit_chain_impossible(context);
  }
  if (k == 1 && !chain->steps) {
    outputs[last] = (int32_t)label;
    sfit_kernels_active()->best_path(best, prepared->into, last, chain->labels, width, outputs);
    *found = 1;
    return SFIT_OK;
  }
  way_back back = {{example->items, example->items, chain->labels, label_scores, take_label},
                   chain,
                   prepared,
                   example,
                   best};
  return sfit_decisions_top_k(&back.decisions, context, k, outputs, found);
}
