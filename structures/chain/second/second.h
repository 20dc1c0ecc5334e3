// SPDX-License-Identifier: GPL-3.0-or-later
// The chain of order 2, which adds a score for each triple of adjacent labels:
//
//   S(y) = the score of order 1 + sum_t>1 triple[y_t-2][y_t-1][y_t]
//
// Its recursions run on pairs of adjacent labels. Throughout, i, j and k are the labels of items
// t - 2, t - 1 and t. A triple that has no column scores 0.
#ifndef SFIT_STRUCTURES_CHAIN_SECOND_SECOND_H
#define SFIT_STRUCTURES_CHAIN_SECOND_SECOND_H

#include "structures/chain/chain.h"

// The triples that have a column: all, in the order of (i, j, k), or those seen in training, in the
// order of (j, k, i).
typedef struct sfit_triples {
  size_t table;
  size_t count;
  // Both null for all triples. Else those that end in (j, k) have the columns starts[j * labels +
  // k] up to the next start, and column c has i = firsts[c].
  uint32_t *starts;
  uint32_t *firsts;
} sfit_triples;

typedef struct sfit_triple {
  size_t first; // i
  size_t column;
} sfit_triple;

// How many triples end in (j, k), and the nth of them.
static inline size_t sfit_triples_into(const sfit_chain *chain, size_t j, size_t k) {
  const uint32_t *starts = chain->triples->starts;
  const size_t pair = j * chain->labels + k;
  return starts != NULL ? starts[pair + 1] - starts[pair] : chain->labels;
}

static inline sfit_triple sfit_triple_into(const sfit_chain *chain, size_t j, size_t k, size_t n) {
  const sfit_triples *triples = chain->triples;
  const size_t pair = j * chain->labels + k;
  if (triples->starts == NULL) {
    return (sfit_triple){n, n * chain->labels * chain->labels + pair};
  }
  return (sfit_triple){triples->firsts[triples->starts[pair] + n], triples->starts[pair] + n};
}

// A triple as the sparse sums want it. `before` and `after` are the places of (i, j) and of (j, k):
// in `pairs` or, if the steps read the input, in a matrix of [labels][width].
typedef struct sfit_sparse_triple {
  uint32_t before;
  uint32_t after;
  double excess; // exp(score) - 1
} sfit_sparse_triple;

// A pair that is part of some triple.
typedef struct sfit_listed_pair {
  uint32_t j;
  uint32_t k;
  double step; // its cell of `exp_from`
} sfit_listed_pair;

// The triples' table in the forms that the recursions want: `sparse` if there are few, and else the
// three dense arrays.
typedef struct sfit_triples_prepared {
  sfit_sparse_triple *sparse; // [count], by column
  sfit_listed_pair *pairs;    // with `sparse`, unless the steps read the input
  size_t pair_count;
  double *scores;       // [j][i][width of k]
  double *exp_forward;  // exp of those
  double *exp_backward; // [j][k][width of i]
  bool gaps;            // some step or triple is forbidden
  bool needs_logs;      // the scores lie too far apart for probability space
} sfit_triples_prepared;

// The most by which the scores of the steps, or of the triples, may differ in probability space.
#define SFIT_SECOND_SAFE_SPREAD 80.0
// As in rescaled.c: with nothing forbidden, that spread bounds the backward values, so a forward
// one that underflows could not have mattered. Otherwise no item's scores may spread further, and
// no forward value may fall below this.
#define SFIT_SECOND_LEAST_SAFE 1e-130

// The chain's `learn`: the triples seen, if the order is 2 and only those are to have weights.
sfit_status sfit_triples_learn(sfit_problem *problem, const sfit_outputs *outputs,
                               const void **learnt, size_t *learnt_bytes);
// Adds the table and sets chain->triples, unless the order is 1 or there is no triple to weigh.
sfit_status sfit_triples_create(sfit_problem *problem, sfit_chain *chain);
// Adds the part of three adjacent labels, if they have one.
void sfit_triple_part(const sfit_chain *chain, const int32_t *labels, sfit_parts *parts);
// Sets prepared->triples, once the rest of `prepared` is filled in.
sfit_status sfit_triples_prepare(const sfit_chain *chain, sfit_context *context,
                                 const double *scores, sfit_chain_prepared *prepared);

// Forward-backward. Each sets log_z and, if `expected`, adds to those of the examples' marginals
// that are not null. The first two work in probability space, `few` if there are listed pairs, and
// leave log_z NAN and add nothing where that is not safe. The third does those examples in log
// space.
sfit_status sfit_second_few(const sfit_chain *chain, sfit_context *context,
                            sfit_example *const *batch, size_t count, bool expected);
sfit_status sfit_second_scaled(const sfit_chain *chain, sfit_context *context,
                               sfit_example *const *batch, size_t count, bool expected);
sfit_status sfit_second_in_logs(const sfit_chain *chain, sfit_context *context,
                                sfit_example *const *batch, size_t count, bool expected);

sfit_status sfit_second_top_k(const sfit_chain *chain, sfit_context *context,
                              const sfit_example *example, size_t k, int32_t *outputs,
                              size_t *found);
// The forward values of scaled.c for one example.
typedef struct sfit_second_forward {
  const double *u; // [items][labels][width]; null if probability space is not safe
  const double *s; // [items][width]
} sfit_second_forward;

sfit_status sfit_second_forward_alone(const sfit_chain *chain, sfit_context *context,
                                      const sfit_example *example, sfit_second_forward *values);
// The first falls back on the second where probability space is not safe.
sfit_status sfit_second_sample(const sfit_chain *chain, sfit_context *context,
                               const sfit_example *example, size_t count, int32_t *outputs);
sfit_status sfit_second_sample_in_logs(const sfit_chain *chain, sfit_context *context,
                                       const sfit_example *example, size_t count, int32_t *outputs);

// ---- What the three share, in sums.c ----

// Does a batch by the quickest of them that is safe.
sfit_status sfit_second_sum(const sfit_chain *chain, sfit_context *context,
                            sfit_example *const *batch, size_t count, bool expected);
// How many of the batch's next examples advance together, if an item takes that many cells.
size_t sfit_second_group_size(sfit_example *const *batch, size_t count, size_t cells);
// Sets s = exp(item t's scores) / c, where c makes s . reached = 1. Returns log c, or NAN if that
// is not safe. The arrays are [width], and `room` is overwritten.
double sfit_second_scale_item(const sfit_chain *chain, const sfit_chain_prepared *prepared,
                              const sfit_example *example, size_t t, const double *reached,
                              double *room, double *s);
// Adds p(y_t), [labels], to the example's marginals of item t and of any boundary there.
void sfit_second_add_item(const sfit_chain *chain, const sfit_example *example, size_t t,
                          const double *p);
// Adds p(y_t-1, y_t), [labels][width], to a row of the transitions or of the steps, unless it is
// null.
void sfit_second_add_pairs(const sfit_chain *chain, const double *p, double *table);
// Adds exp(score) times each sparse triple's sum to the triples' table.
void sfit_second_add_sparse(const sfit_chain *chain, const sfit_triples_prepared *triples,
                            const double *sums, double *table);
// The same, from sums that are laid out as `exp_forward`.
void sfit_second_add_dense(const sfit_chain *chain, const sfit_triples_prepared *triples,
                           const double *sums, double *table);

#endif
