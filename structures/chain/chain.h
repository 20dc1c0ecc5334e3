// SPDX-License-Identifier: GPL-3.0-or-later
// The linear chain, shared among its files. With y_t the label of item t,
//
//   S(y) = sum_t item[t][y_t] + sum_t>0 step_t[y_t-1][y_t]
//
// where step_t is the plain transition plus, with `B` templates, a score that reads the input. The
// first and the last item also take the boundary scores. second/ adds the triples of order 2.
#ifndef SFIT_STRUCTURES_CHAIN_CHAIN_H
#define SFIT_STRUCTURES_CHAIN_CHAIN_H

#include "core/kernels/kernels.h"

#include <sfit/structure.h>

// The tables. STEPS is there only if the data has step rows. Any triples come last.
enum { ITEMS, TRANSITIONS, FIRST, LAST, STEPS, CHAIN_TABLES };

typedef struct sfit_chain {
  size_t labels;
  size_t width; // `labels`, padded to whole vectors
  bool transitions;
  bool boundaries;
  bool steps;
  // What a tag scheme forbids: [labels + 1][labels + 1], where label `labels` is the sequence's
  // edge. Null without a scheme.
  const char *scheme;
  bool *forbidden;
  const char *const *names;
  const struct sfit_triples *triples; // null for order 1
} sfit_chain;

// The constant tables in the forms that the recursions want. Matrices are [labels][width].
typedef struct sfit_chain_prepared {
  double *from;  // [i][j]: the score of the step i -> j
  double *into;  // [j][i]: the same, transposed
  double *first; // [width]
  double *last;
  double shift;     // the largest step score
  double spread;    // how far the smallest that is not forbidden lies below that
  double *exp_from; // exp(from - shift)
  double *exp_into;
  bool gaps;             // some step is forbidden
  bool wild;             // step scores lie too far apart for probability space
  bool sparse;           // the two matrices below are exp_from and exp_into again: see sparse.c
  bool sparse_marginals; // only their listed steps need a marginal
  sfit_scattered sparse_from;
  sfit_scattered sparse_into;
  const struct sfit_triples_prepared *triples;
} sfit_chain_prepared;

// A ratio of weights up to exp(this) is safe: three such factors still multiply without underflow.
#define SFIT_CHAIN_SAFE_SPREAD 220.0

// Sets the sparse fields, where they pay.
sfit_status sfit_chain_prepare_sparse(const sfit_chain *chain, sfit_context *context,
                                      const double *scores, sfit_chain_prepared *p);

// Item t's scores, with its boundary scores and -INFINITY where a label is not allowed: [width].
void sfit_chain_item_scores(const sfit_chain *chain, const sfit_chain_prepared *prepared,
                            const sfit_example *example, size_t t, double *scores);

// The same of its direction, for a covariance product.
void sfit_chain_item_direction(const sfit_chain *chain, const sfit_example *example, size_t t,
                               double *direction);

// The score of the step i -> j into item t.
static inline double sfit_chain_step(const sfit_chain *chain, const sfit_chain_prepared *prepared,
                                     const sfit_example *example, size_t t, size_t i, size_t j) {
  const double plain = prepared->into[j * chain->width + i];
  return chain->steps
             ? plain +
                   example->scores[STEPS][(t - 1) * example->strides[STEPS] + i * chain->labels + j]
             : plain;
}

typedef enum sfit_chain_goal {
  SFIT_CHAIN_LOG_Z,
  SFIT_CHAIN_EXPECTED,
  SFIT_CHAIN_COVARIANCE, // not with steps that read the input
} sfit_chain_goal;

// Forward-backward, in probability space for a batch and in log space for one example. They set
// log_z, and add the rest of the goal to those of the examples' marginals that are not null.
sfit_status sfit_chain_rescaled(const sfit_chain *chain, sfit_context *context,
                                sfit_example *const *batch, size_t count, sfit_chain_goal goal);

// Log space works in memory that one call can reuse for examples of up to `items` items.
double *sfit_chain_log_memory(const sfit_chain *chain, sfit_context *context, size_t items,
                              sfit_chain_goal goal);
void sfit_chain_in_logs(const sfit_chain *chain, const sfit_chain_prepared *prepared,
                        sfit_example *example, sfit_chain_goal goal, double *memory);

// The first turns to the second where probability space is not safe.
sfit_status sfit_chain_sample(const sfit_chain *chain, sfit_context *context,
                              const sfit_example *example, size_t count, int32_t *outputs);
sfit_status sfit_chain_sample_in_logs(const sfit_chain *chain, sfit_context *context,
                                      const sfit_example *example, size_t count, int32_t *outputs);

sfit_status sfit_chain_viterbi(const void *self, sfit_context *context, const sfit_example *example,
                               size_t k, int32_t *outputs, size_t *found);

sfit_status sfit_chain_span_probabilities(const void *self, sfit_context *context,
                                          const sfit_example *example, sfit_tagged_span *spans,
                                          size_t count);

extern const sfit_option sfit_chain_options[];

// Sets `forbidden` from the labels' names.
sfit_status sfit_chain_read_scheme(sfit_problem *problem, sfit_chain *chain);
// The first item that breaks the scheme: `items` if it is the end, and SIZE_MAX if none does.
size_t sfit_chain_scheme_fault(const sfit_chain *chain, const int32_t *output, size_t items);
double sfit_chain_log_count(const void *self, const sfit_example *example);
sfit_status sfit_chain_outputs(const void *self, sfit_context *context, const sfit_example *example,
                               sfit_visitor *visitor);

static inline sfit_status sfit_chain_impossible(sfit_context *context) {
  return SFIT_FAIL(context->error, SFIT_IMPOSSIBLE,
                   "no sequence of labels is allowed; the known labels contradict the scheme or "
                   "each other");
}

#endif
