// SPDX-License-Identifier: GPL-3.0-or-later
// The loss of a whole data set as a function of the weights: sum_i weight_i * loss_i, on threads
// and on the whole team. The same number of threads gives the same bits.
#ifndef SFIT_CORE_LOSS_LOSS_H
#define SFIT_CORE_LOSS_LOSS_H

#include "core/linear/plan.h"
#include "core/loss/logistic.h"

// What `objective` asks for, but for the penalty. Zeroed, it is the likelihood.
typedef struct sfit_loss_settings {
  const sfit_loss_type *type; // null for the structure's likelihood
  double cost;                // of each wrong variable: see core/oracle/cost.h
} sfit_loss_settings;

// Whether the loss is -log p(gold), as classical standard errors, AIC and BIC assume.
static inline bool sfit_loss_is_likelihood(sfit_loss_settings settings) {
  return (settings.type == NULL || settings.type->is_likelihood) && settings.cost == 0;
}

// The loss of one example that the caller has scored, as the type's `evaluate` gives it.
sfit_status sfit_loss_of_example(sfit_loss_settings settings, const sfit_oracle *oracle,
                                 sfit_workspace *work, const sfit_example *example,
                                 const int32_t *gold, double *value);

// Everything here is borrowed for the life of the loss.
typedef struct sfit_loss_setup {
  const sfit_oracle *oracle;
  const sfit_layout *layout;
  const sfit_dataset *data;
  sfit_loss_settings settings;
  int threads;
  const sfit_team *team;
  const sfit_renaming *renaming; // null unless the layout is for renamed attributes
  // May be null. Any thread asks it between batches, and true ends a call with SFIT_INTERRUPTED.
  bool (*interrupted)(const void *context);
  const void *context;
} sfit_loss_setup;

// An attribute's number in the setup's layout, or SFIT_NO_ID if it is that or another stands for
// it.
static inline uint32_t sfit_layout_attribute(const sfit_loss_setup *setup, sfit_source source,
                                             uint32_t attribute) {
  const uint32_t *ids = setup->renaming != NULL ? setup->renaming->ids[source] : NULL;
  return ids != NULL && attribute != SFIT_NO_ID ? ids[attribute] : attribute;
}

// The weight of one of the data's attributes, or of SFIT_NO_ID, in a table's column; or SIZE_MAX.
static inline size_t sfit_weight_of(const sfit_loss_setup *setup, size_t table, uint32_t attribute,
                                    size_t column) {
  const uint32_t a = sfit_layout_attribute(setup, setup->layout->blocks[table].source, attribute);
  return a != SFIT_NO_ID ? sfit_layout_find(setup->layout, (sfit_pair){table, a, column})
                         : SIZE_MAX;
}

typedef struct sfit_loss sfit_loss;

// A gold output that the structure cannot express is refused here, with its line.
sfit_status sfit_loss_create(const sfit_loss_setup *setup, sfit_loss **loss, sfit_error *error);
void sfit_loss_free(sfit_loss *loss);

// `gradient` may be null. Weights so large that scores overflow give the value INFINITY.
sfit_status sfit_loss_evaluate(sfit_loss *loss, const double *weights, double *value,
                               double *gradient, sfit_error *error);

// product = Hessian * direction, where the Hessian is the summed covariance of the features. Exact
// with the structure's `covariance_product` and wholly known outputs; else a central difference of
// gradients, good to about 1e-8.
sfit_status sfit_loss_hessian_product(sfit_loss *loss, const double *weights,
                                      const double *direction, double *product, sfit_error *error);
bool sfit_loss_has_exact_hessian(const sfit_loss *loss);

// A cheap stand-in for the Hessian's diagonal, which takes the parts as independent of each other.
sfit_status sfit_loss_curvature(sfit_loss *loss, const double *weights, double *diagonal,
                                sfit_error *error);

// Whether the Hessian is a covariance, over outputs that the structure can draw by itself.
bool sfit_loss_can_sample(const sfit_loss *loss);
// These two follow sfit_loss_curvature at the same weights. The first is the typical square of an
// entry of G, below which it shows no curvature; or NAN. If it is finite, the second can write the
// whole team's G of differences.h to an empty buffer.
double sfit_loss_sample_noise(const sfit_loss *loss);
sfit_status sfit_loss_sample_hessian(sfit_loss *loss, const double *weights, sfit_buffer *entries,
                                     sfit_error *error);

#endif
