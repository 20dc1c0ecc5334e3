// SPDX-License-Identifier: GPL-3.0-or-later
// A group of sequences that advance together in probability space. rescaled.c has the recurrences
// and their letters; steps.c, covariance.c and sample.c build on them.
#ifndef SFIT_STRUCTURES_CHAIN_GROUP_H
#define SFIT_STRUCTURES_CHAIN_GROUP_H

#include "structures/chain/chain.h"

enum { GROUP = 16 };

// Rows are stored by time: at time t, sequence s has row starts[t] + s. Sequences are sorted
// longest first, so those still running at t are the first running(t).
typedef struct sfit_chain_group {
  const sfit_chain *chain;
  const sfit_chain_prepared *prepared;
  const sfit_kernels *kernels;
  sfit_example *examples[GROUP];
  bool unsafe[GROUP]; // to be redone in log space
  size_t count;
  size_t length;         // of the longest
  size_t *starts;        // [length + 1]
  const double **scores; // [rows]
  double *psi;           // [rows][width], and then m in its place
  double *alpha;         // [rows][width]
  double *shifts;        // [rows], taken out of the item scores
  double *totals;        // [rows]: c, and after the forward pass 1 / c
  double *beta;          // [GROUP][width], at one time
  double *steps;         // [labels][width]: the sum of alpha' m, over the whole batch
  bool sparse_steps;     // `steps` holds a vector for each listed step instead
  double *scratch;       // for the sparse products
  double *more;          // the memory of steps.c or of covariance.c
} sfit_chain_group;

static inline size_t running(const sfit_chain_group *g, size_t t) {
  return g->starts[t + 1] - g->starts[t];
}

static inline double *row_at(const sfit_chain_group *g, double *matrix, size_t t, size_t sequence) {
  return matrix + (g->starts[t] + sequence) * g->chain->width;
}

// to = from * matrix, or to += that, for `rows` rows.
static inline void advance(const sfit_chain_group *g, double *to, const double *from,
                           const double *matrix, size_t rows, bool add) {
  const size_t width = g->chain->width;
  g->kernels->product(&(sfit_product){.rows = rows,
                                      .inner = g->chain->labels,
                                      .width = width,
                                      .a = from,
                                      .a_row_step = width,
                                      .a_inner_step = 1,
                                      .b = matrix,
                                      .b_stride = width,
                                      .c = to,
                                      .c_stride = width,
                                      .add = add});
}

// Makes a group of the one example and runs the forward pass, unless it finds it unsafe. False if
// no memory is left.
bool sfit_group_forward_alone(sfit_chain_group *g, sfit_context *context, sfit_example *example);

// Adds alpha_t * beta to the marginals of item t, and of its boundaries. Of the arrays in these two
// calls, `beta` has the rows of one time, `steps` a row per label, and the others all the rows.
void sfit_group_add_items(const sfit_chain_group *g, size_t t, double *alpha, const double *beta);
// steps += sum_t alpha_t-1' m_t
void sfit_group_sum_steps(const sfit_chain_group *g, double *alpha, double *m, double *steps);

// ---- Steps that read the input, for a group of one sequence ----

bool sfit_steps_reserve(sfit_chain_group *g, sfit_context *context, size_t rows);
// Sets alpha_t = alpha_t-1 E_t, and may find the sequence unsafe.
void sfit_steps_forward(sfit_chain_group *g, size_t t);
// E_t, once that has run: [labels][labels].
const double *sfit_steps_matrix(const sfit_chain_group *g, size_t t);
// Sets beta = m_t E_t', and adds to the step's marginals and to `steps`.
void sfit_steps_backward(const sfit_chain_group *g, size_t t);

// ---- The covariance product, which takes the place of the backward pass ----

// The batch's examples share their directions of the constant tables.
bool sfit_covariance_reserve(sfit_chain_group *g, sfit_context *context, size_t rows,
                             const sfit_example *example);
void sfit_covariance_add(const sfit_chain_group *g);
// At the batch's end, adds the part of the transitions' product that `steps` does not hold.
void sfit_covariance_finish(const sfit_chain_group *g, double *transitions);

#endif
