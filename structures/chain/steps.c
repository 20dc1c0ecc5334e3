// SPDX-License-Identifier: GPL-3.0-or-later
// Steps that read the input, in probability space. Each has a matrix of its own,
//
//   E_t = E * exp(the step's scores)       p(y_t-1, y_t) = E_t * (alpha_t-1' m_t)
//
// whose rows are not padded, as in the table of scores. `steps` sums those probabilities likewise.
#include "structures/chain/group.h"

#include <string.h>

// The matrices in `more`. That of step t follows them.
enum { PLAIN, PAIRS, UNWANTED };

static size_t cell_count(const sfit_chain_group *g) {
  return sfit_kernels_width(g->chain->labels * g->chain->labels);
}

// A vector of zeros follows each, for the last row to run over into.
static double *matrix(const sfit_chain_group *g, size_t index) {
  return g->more + index * (cell_count(g) + g->kernels->lanes);
}

bool sfit_steps_reserve(sfit_chain_group *g, sfit_context *context, size_t rows) {
  const size_t labels = g->chain->labels;
  const size_t bytes = (cell_count(g) + g->kernels->lanes) * sizeof(double);
  g->more = context->take(context, UNWANTED + rows, bytes);
  if (g->more == NULL) {
    return false;
  }
  memset(g->more, 0, (UNWANTED + 1) * bytes);
  for (size_t i = 0; i < labels; i++) {
    memcpy(matrix(g, PLAIN) + i * labels, g->prepared->exp_from + i * g->chain->width,
           labels * sizeof(double));
  }
  return true;
}

void sfit_steps_forward(sfit_chain_group *g, size_t t) {
  const size_t cells = cell_count(g);
  double *weights = matrix(g, UNWANTED + t);
  const double *scores = g->examples[0]->scores[STEPS] + (t - 1) * cells;
  const double largest = g->kernels->scale_by_exp(weights, matrix(g, PLAIN), scores, cells);
  memset(weights + cells, 0, g->kernels->lanes * sizeof *weights);
  g->unsafe[0] |= !(g->prepared->spread + 2 * largest <= SFIT_CHAIN_SAFE_SPREAD);
  g->kernels->product(&(sfit_product){.rows = 1,
                                      .inner = g->chain->labels,
                                      .width = g->chain->width,
                                      .a = row_at(g, g->alpha, t - 1, 0),
                                      .a_inner_step = 1,
                                      .b = weights,
                                      .b_stride = g->chain->labels,
                                      .c = row_at(g, g->alpha, t, 0)});
}

const double *sfit_steps_matrix(const sfit_chain_group *g, size_t t) {
  return matrix(g, UNWANTED + t);
}

void sfit_steps_backward(const sfit_chain_group *g, size_t t) {
  double *marginals = g->examples[0]->marginals[STEPS];
  double *own = marginals != NULL ? marginals + (t - 1) * cell_count(g) : matrix(g, UNWANTED);
  g->kernels->step_back(&(sfit_step_back){.count = g->chain->labels,
                                          .weights = matrix(g, UNWANTED + t),
                                          .before = row_at(g, g->alpha, t - 1, 0),
                                          .after = row_at(g, g->psi, t, 0),
                                          .sums = g->beta,
                                          .pairs = matrix(g, PAIRS),
                                          .totals = {own, g->steps}},
                        g->chain->width);
}
