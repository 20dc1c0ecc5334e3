// SPDX-License-Identifier: GPL-3.0-or-later
// Samples in probability space. After the forward pass of rescaled.c, labels are drawn from the
// last item to the first:
//
//   p(y_t = i | y_t+1 = j)  is in proportion to  alpha_t[i] E_t+1[i][j]
#include "core/base/random.h"
#include "structures/chain/group.h"

// An item's last draw. Most items are nearly certain, so the next draw usually falls in its range.
typedef struct last_draw {
  int32_t after; // the label of the item after it
  int32_t label;
  double low; // the uniform numbers that give that label
  double high;
} last_draw;

static last_draw draw(const sfit_chain_group *g, size_t t, int32_t after, double uniform) {
  const size_t labels = g->chain->labels;
  const double *alpha = row_at(g, g->alpha, t, 0);
  const double *weights = alpha;
  if (t + 1 < g->length && g->chain->steps) {
    const double *step = sfit_steps_matrix(g, t + 1) + after;
    for (size_t i = 0; i < labels; i++) {
      g->beta[i] = alpha[i] * step[i * labels];
    }
    weights = g->beta;
  } else if (t + 1 < g->length) {
    g->kernels->multiply_rows(g->beta, alpha,
                              g->prepared->exp_into + (size_t)after * g->chain->width, &(double){1},
                              1, g->chain->width);
    weights = g->beta;
  }
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (size_t i = 0; i < labels; i++) {
    total += weights[i];
  }
  const size_t label = sfit_draw(weights, labels, uniform * total);
  double before = 0;
  for (size_t i = 0; i < label; i++) {
    before += weights[i];
  }
  return (last_draw){after, (int32_t)label, before / total, (before + weights[label]) / total};
}

sfit_status sfit_chain_sample(const sfit_chain *chain, sfit_context *context,
                              const sfit_example *example, size_t count, int32_t *outputs) {
  sfit_chain_group g = {
      .chain = chain, .prepared = context->prepared, .kernels = sfit_kernels_active()};
  sfit_example copy = *example;
  const size_t items = example->items;
  last_draw *last = context->take(context, items, sizeof *last);
  if (last == NULL || !sfit_group_forward_alone(&g, context, &copy)) {
    return SFIT_NO_MEMORY;
  }
  if (g.unsafe[0]) {
    return sfit_chain_sample_in_logs(chain, context, example, count, outputs);
  }
  for (size_t s = 0; s < count; s++, outputs += items) {
    int32_t label = 0;
    for (size_t t = items; t-- > 0;) {
      const double uniform = context->uniform(context);
      if (s == 0 || last[t].after != label || uniform < last[t].low || uniform >= last[t].high) {
        last[t] = draw(&g, t, label, uniform);
      }
      outputs[t] = label = last[t].label;
    }
  }
  return SFIT_OK;
}
