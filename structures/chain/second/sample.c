// SPDX-License-Identifier: GPL-3.0-or-later
// Samples of order 2 in probability space. After the forward pass of scaled.c, labels are drawn
// from the last item, t, to the first. Each is in proportion to
//
//   p(k) = s_t[k] sum_j u_t[j][k]      p(j | k) = u_t[j][k]      p(i | j, k) = u_t-1[i][j]
//   T[i][j][k]
#include "core/base/random.h"
#include "structures/chain/second/second.h"

typedef struct sampler {
  const sfit_chain *chain;
  const sfit_triples_prepared *triples;
  sfit_second_forward forward;
  size_t items;
  double *last;    // [labels]: p(k)
  double *weights; // [labels]
} sampler;

static double u_at(const sampler *self, size_t t, size_t j, size_t k) {
  return self->forward.u[(t * self->chain->labels + j) * self->chain->width + k];
}

static void weigh_last(const sampler *self) {
  const size_t t = self->items - 1;
  for (size_t k = 0; k < self->chain->labels; k++) {
    double reached = t == 0;
    for (size_t j = 0; t > 0 && j < self->chain->labels; j++) {
      reached += u_at(self, t, j, k);
    }
    self->last[k] = reached * self->forward.s[t * self->chain->width + k];
  }
}

// weights[i] *= T[i][j][k]
static void apply_triples(const sampler *self, size_t j, size_t k) {
  const sfit_chain *chain = self->chain;
  if (self->triples->sparse == NULL) {
    const double *factors = self->triples->exp_backward + (j * chain->labels + k) * chain->width;
    for (size_t i = 0; i < chain->labels; i++) {
      self->weights[i] *= factors[i];
    }
    return;
  }
  for (size_t n = 0; n < sfit_triples_into(chain, j, k); n++) {
    const sfit_triple triple = sfit_triple_into(chain, j, k, n);
    self->weights[triple.first] *= 1 + self->triples->sparse[triple.column].excess;
  }
}

static int32_t draw(const double *weights, size_t count, sfit_context *context) {
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (size_t i = 0; i < count; i++) {
    total += weights[i];
  }
  return (int32_t)sfit_draw(weights, count, context->uniform(context) * total);
}

static void draw_output(const sampler *self, sfit_context *context, int32_t *output) {
  const size_t labels = self->chain->labels;
  output[self->items - 1] = draw(self->last, labels, context);
  for (size_t t = self->items - 1; t > 0; t--) {
    for (size_t i = 0; i < labels; i++) {
      self->weights[i] = u_at(self, t, i, (size_t)output[t]);
    }
    if (t + 1 < self->items) {
      apply_triples(self, (size_t)output[t], (size_t)output[t + 1]);
    }
    output[t - 1] = draw(self->weights, labels, context);
  }
}

sfit_status sfit_second_sample(const sfit_chain *chain, sfit_context *context,
                               const sfit_example *example, size_t count, int32_t *outputs) {
  sampler self = {.chain = chain,
                  .triples = ((const sfit_chain_prepared *)context->prepared)->triples,
                  .items = example->items,
                  .last = context->take(context, 2 * chain->labels, sizeof(double))};
  if (self.last == NULL) {
    return SFIT_NO_MEMORY;
  }
  self.weights = self.last + chain->labels;
  SFIT_TRY(sfit_second_forward_alone(chain, context, example, &self.forward));
  if (self.forward.u == NULL) {
    return sfit_second_sample_in_logs(chain, context, example, count, outputs);
  }
  weigh_last(&self);
  for (size_t s = 0; s < count; s++) {
    draw_output(&self, context, outputs + s * example->items);
  }
  return SFIT_OK;
}
