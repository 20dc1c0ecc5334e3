// SPDX-License-Identifier: GPL-3.0-or-later
// Newton's step: the point y that minimizes the objective's quadratic model around x,
//
//   g . (y - x) + (y - x)' H (y - x) / 2 + l1 |y|
//
// by preconditioned conjugate gradients. Under l1 they hold a variable that reaches 0, and the
// directions found so far stay in use. A proximal step, which can free or hold many variables at
// once, takes their place whenever it promises much more.
#ifndef SFIT_OPTIM_QUADRATIC_H
#define SFIT_OPTIM_QUADRATIC_H

#include "optim/basis.h"
#include "optim/search.h"

typedef struct sfit_quadratic {
  sfit_search *search;
  sfit_basis basis;
  size_t most_products;
  // Each is [size]. The first owns them all. From `slopes` on they are free for use between solves.
  double *diagonal; // the caller's stand-in for that of H
  double *target;   // y
  double *gradient; // of the model's smooth part at y
  double *slopes;   // the model's smallest subgradient at y
  double *direction;
  double *product;
  double *centred;
  double *proximal; // under l1: the proximal step
  bool *held;       // [size] under l1
  double *falls;    // [most_products + 1]: the model's fall after each product
} sfit_quadratic;

bool sfit_quadratic_create(sfit_search *search, sfit_quadratic *self);
void sfit_quadratic_free(sfit_quadratic *self);

// How rough a step may be. The first three count only while the optimum is far.
typedef struct sfit_roughness {
  size_t least_products;
  double radius;  // a step that is longer than this is not refined
  double fall;    // nor is one that promises more than this
  double damping; // the share of the diagonal that is added to H
} sfit_roughness;

// Sets `target`. The function's inverse must be prepared, with `diagonal`.
sfit_decrement sfit_quadratic_solve(sfit_quadratic *self, const double *x, const double *gradient,
                                    double objective, sfit_roughness roughness);

// From x to the target, in the metric of the diagonal.
double sfit_quadratic_step_length(const sfit_quadratic *self, const double *x);

#endif
