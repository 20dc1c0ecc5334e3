// SPDX-License-Identifier: GPL-3.0-or-later
// Which way a batch is summed, and the steps that the ways share.
#include "core/base/memory.h"
#include "structures/chain/second/second.h"

#include <math.h>

enum { GROUP = 16, GROUP_CELLS = 1 << 19 };

sfit_status sfit_second_sum(const sfit_chain *chain, sfit_context *context,
                            sfit_example *const *batch, size_t count, bool expected) {
  const sfit_triples_prepared *triples = ((const sfit_chain_prepared *)context->prepared)->triples;
  for (size_t e = 0; e < count; e++) {
    batch[e]->log_z = NAN;
  }
  if (count > 0 && !triples->needs_logs) {
    SFIT_TRY((triples->pairs != NULL ? sfit_second_few : sfit_second_scaled)(chain, context, batch,
                                                                             count, expected));
  }
  return sfit_second_in_logs(chain, context, batch, count, expected);
}

size_t sfit_second_group_size(sfit_example *const *batch, size_t count, size_t cells) {
  size_t size = 1;
  while (size < sfit_min(count, GROUP) && batch[size]->items == batch[0]->items &&
         size * batch[0]->items * cells < GROUP_CELLS) {
    size++;
  }
  return size;
}

double sfit_second_scale_item(const sfit_chain *chain, const sfit_chain_prepared *prepared,
                              const sfit_example *example, size_t t, const double *reached,
                              double *room, double *s) {
  double shift = 0;
  sfit_chain_item_scores(chain, prepared, example, t, room);
  sfit_kernels_active()->exp_rows(s, room, 1, chain->labels, chain->width, &shift);
  bool safe = true;
  for (size_t k = 0; prepared->triples->gaps && k < chain->labels; k++) {
    safe &= room[k] == -INFINITY || shift - room[k] <= SFIT_SECOND_SAFE_SPREAD;
  }
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (size_t k = 0; k < chain->width; k++) {
    total += s[k] * reached[k];
  }
  const double scale = 1 / total;
#pragma omp simd
  for (size_t k = 0; k < chain->width; k++) {
    s[k] *= scale;
  }
  return safe ? shift + log(total) : NAN;
}

static void add_row(const double *p, size_t count, double *row) {
  for (size_t k = 0; row != NULL && k < count; k++) {
    row[k] += p[k];
  }
}

void sfit_second_add_item(const sfit_chain *chain, const sfit_example *example, size_t t,
                          const double *p) {
  double *const *tables = example->marginals;
  add_row(p, chain->labels, tables[ITEMS] + t * example->strides[ITEMS]);
  add_row(p, chain->labels, chain->boundaries && t == 0 ? tables[FIRST] : NULL);
  add_row(p, chain->labels, chain->boundaries && t + 1 == example->items ? tables[LAST] : NULL);
}

void sfit_second_add_pairs(const sfit_chain *chain, const double *p, double *table) {
  for (size_t j = 0; table != NULL && j < chain->labels; j++) {
    add_row(p + j * chain->width, chain->labels, table + j * chain->labels);
  }
}

void sfit_second_add_sparse(const sfit_chain *chain, const sfit_triples_prepared *triples,
                            const double *sums, double *table) {
  for (size_t c = 0; c < chain->triples->count; c++) {
    table[c] += (1 + triples->sparse[c].excess) * sums[c];
  }
}

void sfit_second_add_dense(const sfit_chain *chain, const sfit_triples_prepared *triples,
                           const double *sums, double *table) {
  for (size_t j = 0; j < chain->labels; j++) {
    for (size_t k = 0; k < chain->labels; k++) {
      for (size_t n = 0; n < sfit_triples_into(chain, j, k); n++) {
        const sfit_triple triple = sfit_triple_into(chain, j, k, n);
        const size_t cell = (j * chain->labels + triple.first) * chain->width + k;
        table[triple.column] += triples->exp_forward[cell] * sums[cell];
      }
    }
  }
}
