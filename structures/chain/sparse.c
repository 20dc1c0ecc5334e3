// SPDX-License-Identifier: GPL-3.0-or-later
// Many labels, of whose steps few have a weight. The others score 0, so E is a constant matrix plus
// a sparse one, and a product with it costs the steps that have a weight:
//
//   (alpha E)[j] = exp(-shift) (sum_i alpha[i] + sum_i alpha[i] (exp step[i][j] - 1))
#include "structures/chain/chain.h"

#include <math.h>

enum { FEWEST_LABELS = 48, CELLS_PER_STEP = 10 };

// A step far below 0 nearly cancels its share of the first sum. Down to here 12 digits are left.
#define LOWEST_SCORE (-8.0)

// Marks the steps to list. False if they are too many, or one is too low.
static bool mark_steps(const sfit_chain *chain, const sfit_used_columns *used, const double *scores,
                       bool *listed, size_t *count) {
  const size_t cells = chain->labels * chain->labels;
  bool safe = true;
  for (size_t cell = 0; cell < cells; cell++) {
    listed[cell] = scores[cell] != 0;
    safe &= scores[cell] >= LOWEST_SCORE;
  }
  for (size_t c = 0; used != NULL && c < used->count; c++) {
    listed[used->columns[c]] = true;
  }
  *count = 0;
  for (size_t cell = 0; cell < cells; cell++) {
    *count += listed[cell];
  }
  return safe && *count * CELLS_PER_STEP <= cells;
}

sfit_status sfit_chain_prepare_sparse(const sfit_chain *chain, sfit_context *context,
                                      const double *scores, sfit_chain_prepared *p) {
  const size_t labels = chain->labels;
  if (labels < FEWEST_LABELS || !chain->transitions || chain->steps || p->gaps || p->wild) {
    return SFIT_OK;
  }
  const sfit_used_columns *used = context->used != NULL ? context->used[TRANSITIONS] : NULL;
  bool *listed = context->take(context, labels, labels);
  size_t count = 0;
  if (listed == NULL || !mark_steps(chain, used, scores, listed, &count)) {
    return listed != NULL ? SFIT_OK : SFIT_NO_MEMORY;
  }
  uint32_t *from = context->take(context, 2 * count, sizeof *from);
  double *values = context->take(context, count, sizeof *values);
  if (from == NULL || values == NULL) {
    return SFIT_NO_MEMORY;
  }
  uint32_t *into = from + count;
  const double base = exp(-p->shift);
  // Diagonal by diagonal, so that no step has to wait for the sum of the one before it.
  for (size_t diagonal = 0, k = 0; diagonal < labels; diagonal++) {
    for (size_t i = 0, j = diagonal; i < labels; i++, j = j + 1 < labels ? j + 1 : 0) {
      if (listed[i * labels + j]) {
        from[k] = (uint32_t)i;
        into[k] = (uint32_t)j;
        values[k++] = base * expm1(scores[i * labels + j]);
      }
    }
  }
  p->sparse_from = (sfit_scattered){labels, chain->width, base, count, from, into, values};
  p->sparse_into = (sfit_scattered){labels, chain->width, base, count, into, from, values};
  p->sparse = true;
  p->sparse_marginals = used != NULL;
  return SFIT_OK;
}
