// SPDX-License-Identifier: GPL-3.0-or-later
// An item's scores as every recursion sees them.
#include "structures/chain/chain.h"

#include <math.h>
#include <string.h>

void sfit_chain_item_scores(const sfit_chain *chain, const sfit_chain_prepared *prepared,
                            const sfit_example *example, size_t t, double *scores) {
  const size_t labels = chain->labels;
  const size_t stride = example->strides[ITEMS];
  if (stride < chain->width) { // a single label is not padded
    memset(scores, 0, chain->width * sizeof *scores);
  }
  memcpy(scores, example->scores[ITEMS] + t * stride, stride * sizeof *scores);
  for (size_t j = 0; t == 0 && j < labels; j++) {
    scores[j] += prepared->first[j];
  }
  for (size_t j = 0; t + 1 == example->items && j < labels; j++) {
    scores[j] += prepared->last[j];
  }
  for (size_t j = 0; example->allowed != NULL && j < labels; j++) {
    scores[j] = example->allowed[t * labels + j] ? scores[j] : -INFINITY;
  }
}

void sfit_chain_item_direction(const sfit_chain *chain, const sfit_example *example, size_t t,
                               double *direction) {
  const size_t stride = example->strides[ITEMS];
  memcpy(direction, example->directions[ITEMS] + t * stride, stride * sizeof *direction);
  for (size_t j = 0; chain->boundaries && j < chain->labels; j++) {
    direction[j] += (t == 0 ? example->directions[FIRST][j] : 0) +
                    (t + 1 == example->items ? example->directions[LAST][j] : 0);
  }
}
