// SPDX-License-Identifier: GPL-3.0-or-later
// The losses, in part scores. Each is a constant descriptor in the list at the end of logistic.c.
// The usual one is the structured logistic loss, the negative log-likelihood:
//
//   loss     = log Z - S(y)                 gradient = marginals - the parts of y
//
// Where y is partly known, S(y) is the log Z of the outputs that agree with it.
#ifndef SFIT_CORE_LOSS_LOGISTIC_H
#define SFIT_CORE_LOSS_LOGISTIC_H

#include "core/loss/parts.h"

// Examples with their gold outputs. Their `allowed` is null, and all have `marginals` or none does.
typedef struct sfit_loss_batch {
  const sfit_oracle *oracle;
  sfit_workspace *work;
  sfit_example *const *examples; // [count]
  const int32_t *const *gold;    // [count][variables]
  size_t count;
  // Null, or [count]: the gold outputs' parts, where a list that is not empty saves asking for
  // them.
  const sfit_part_list *gold_parts;
} sfit_loss_batch;

// Its operations may leave scratch memory for their caller to take back.
typedef struct sfit_loss_type {
  const char *name;      // the value of objective.loss
  const char *structure; // the one structure that it is for, or null for any
  bool is_likelihood;    // so that classical standard errors, AIC and BIC hold
  bool passes_cost;      // an example's `cost` reaches its result. Else a cost must move the scores
  unsigned needs;        // the SFIT_OP_* bit without which a structure is refused,
  const char *refusal;   // in these words, after the structure's name

  // Sets each example's loss, and adds coefficient * its gradient to any `marginals`. A gold output
  // that the structure cannot express has the loss INFINITY, with the reason in work->error.
  sfit_status (*evaluate)(const sfit_loss_batch *batch, double *losses);
  // Adds coefficient * Hessian * directions to `marginals`, for wholly known outputs and a
  // structure with `covariance_product`. If it is null, a difference of gradients stands in.
  sfit_status (*hessian_product)(const sfit_loss_batch *batch);
  bool has_own_hessian; // the product needs neither of those two conditions
  bool is_covariance;   // the Hessian is the covariance of the parts, or less with unknown labels
  bool always_convex;   // with partly known outputs too
  // Adds coefficient * each part's probability to `marginals`, for an estimate of the Hessian's
  // diagonal. If it is null, the gradient stands in.
  sfit_status (*probabilities)(const sfit_loss_batch *batch);
} sfit_loss_type;

// The loss of that name for the structure of that name, or null.
const sfit_loss_type *sfit_loss_type_find(const char *name, const char *structure);

// -log p(gold) under the model, whichever loss it was fitted by: `evaluate` of the structure's
// likelihood. It takes its scratch memory back.
sfit_status sfit_log_loss(const sfit_oracle *oracle, sfit_workspace *work,
                          sfit_example *const *examples, const int32_t *const *gold, size_t count,
                          double *losses);

// Adds coefficient * the parts of a wholly known output to the example's `marginals`.
sfit_status sfit_logistic_observe(const sfit_oracle *oracle, sfit_workspace *work,
                                  const sfit_example *example, const int32_t *output);

#endif
