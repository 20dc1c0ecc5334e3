// SPDX-License-Identifier: GPL-3.0-or-later
// The covariance of the parts times a direction is the derivative of the marginals along it. So
// each line of rescaled.c is differentiated, with d_t the direction of item t and dE = E * its
// steps':
//
//   u_t = (dalpha_t-1 E + alpha_t-1 dE) * psi_t / c_t + alpha_t * d_t      mu_t = sum u_t
//   dalpha_t = u_t - mu_t alpha_t
//   dm_t = psi_t * dbeta_t / c_t + m_t * (d_t - mu_t)                      dbeta_t-1 = dm_t E' +
//   m_t dE'
#include "structures/chain/group.h"

#include <string.h>

typedef struct derivatives {
  double *from;  // [labels][width]: dE
  double *into;  // its transpose
  double *steps; // [labels][width]: the sum of alpha' m, which dE multiplies
  double *beta;  // [GROUP][width]
  double *alpha; // [rows][width]
  double *m;     // [rows][width]: d - mu, and then dm in its place
} derivatives;

static derivatives derivatives_of(const sfit_chain_group *g, size_t rows) {
  const size_t width = g->chain->width;
  const size_t square = g->chain->labels * width;
  double *beta = g->more + 3 * square;
  return (derivatives){g->more, g->more + square,     g->more + 2 * square,
                       beta,    beta + GROUP * width, beta + (GROUP + rows) * width};
}

bool sfit_covariance_reserve(sfit_chain_group *g, sfit_context *context, size_t rows,
                             const sfit_example *example) {
  const size_t labels = g->chain->labels;
  const size_t width = g->chain->width;
  g->more = context->take(context, 3 * labels + GROUP + 2 * rows, width * sizeof(double));
  if (g->more == NULL) {
    return false;
  }
  memset(g->more, 0, 3 * labels * width * sizeof(double));
  const derivatives d = derivatives_of(g, 0);
  for (size_t i = 0; g->chain->transitions && i < labels; i++) {
    for (size_t j = 0; j < labels; j++) {
      d.from[i * width + j] = d.into[j * width + i] =
          g->prepared->exp_from[i * width + j] * example->directions[TRANSITIONS][i * labels + j];
    }
  }
  return true;
}

// `dalpha` comes in as the first term of u. The direction's mean is taken out beforehand, or its
// rounding error would swamp the small covariance of an item that is nearly certain.
static void finish_row(double *restrict dalpha, double *restrict direction,
                       const double *restrict alpha, size_t width) {
  double mean = 0;
#pragma omp simd reduction(+ : mean) simdlen(8)
  for (size_t j = 0; j < width; j++) {
    mean += alpha[j] * direction[j];
  }
  double mu = 0;
#pragma omp simd reduction(+ : mu) simdlen(8)
  for (size_t j = 0; j < width; j++) {
    direction[j] -= mean;
    dalpha[j] += alpha[j] * direction[j];
    mu += dalpha[j];
  }
  for (size_t j = 0; j < width; j++) {
    dalpha[j] -= mu * alpha[j];
    direction[j] -= mu;
  }
}

static void forward(const sfit_chain_group *g, const derivatives *d) {
  const size_t width = g->chain->width;
  memset(d->alpha, 0, g->count * width * sizeof *d->alpha);
  for (size_t t = 0; t < g->length; t++) {
    const size_t rows = running(g, t);
    double *dalpha = row_at(g, d->alpha, t, 0);
    if (t > 0) {
      advance(g, dalpha, row_at(g, d->alpha, t - 1, 0), g->prepared->exp_from, rows, false);
      advance(g, dalpha, row_at(g, g->alpha, t - 1, 0), d->from, rows, true);
      g->kernels->multiply_rows(dalpha, dalpha, row_at(g, g->psi, t, 0), g->totals + g->starts[t],
                                rows, width);
    }
    for (size_t s = 0; s < rows; s++) {
      sfit_chain_item_direction(g->chain, g->examples[s], t, row_at(g, d->m, t, s));
      finish_row(dalpha + s * width, row_at(g, d->m, t, s), row_at(g, g->alpha, t, s), width);
    }
  }
}

static void backward(const sfit_chain_group *g, const derivatives *d) {
  const size_t width = g->chain->width;
  memset(d->beta, 0, g->count * width * sizeof *d->beta);
  for (size_t t = g->length; t-- > 0;) {
    sfit_group_add_items(g, t, d->alpha, g->beta);
    sfit_group_add_items(g, t, g->alpha, d->beta);
    if (t > 0) {
      const size_t rows = running(g, t);
      double *m = row_at(g, g->psi, t, 0);
      double *restrict dm = row_at(g, d->m, t, 0);
      for (size_t cell = 0; cell < rows * width; cell++) {
        dm[cell] = d->beta[cell] + g->beta[cell] * dm[cell];
      }
      g->kernels->multiply_rows(dm, dm, m, g->totals + g->starts[t], rows, width);
      g->kernels->multiply_rows(m, m, g->beta, g->totals + g->starts[t], rows, width);
      advance(g, g->beta, m, g->prepared->exp_into, rows, false);
      advance(g, d->beta, dm, g->prepared->exp_into, rows, false);
      advance(g, d->beta, m, d->into, rows, true);
    }
  }
}

void sfit_covariance_add(const sfit_chain_group *g) {
  const derivatives d = derivatives_of(g, g->starts[g->length]);
  forward(g, &d);
  backward(g, &d);
  sfit_group_sum_steps(g, g->alpha, g->psi, d.steps);
  sfit_group_sum_steps(g, d.alpha, g->psi, g->steps);
  sfit_group_sum_steps(g, g->alpha, d.m, g->steps);
}

void sfit_covariance_finish(const sfit_chain_group *g, double *transitions) {
  const derivatives d = derivatives_of(g, 0);
  const size_t labels = g->chain->labels;
  for (size_t i = 0; i < labels; i++) {
    for (size_t j = 0; j < labels; j++) {
      const size_t cell = i * g->chain->width + j;
      transitions[i * labels + j] += d.from[cell] * d.steps[cell];
    }
  }
}
