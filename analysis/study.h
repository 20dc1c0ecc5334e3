// SPDX-License-Identifier: GPL-3.0-or-later
// What the statistics of a fit share: its loss, its attributes' sizes, each example's gradient.
#ifndef SFIT_ANALYSIS_STUDY_H
#define SFIT_ANALYSIS_STUDY_H

#include "model/fit/fit.h"

// Some of the weights, in rising order.
typedef struct sfit_selection {
  size_t count;
  size_t *weights;
} sfit_selection;

// Everything in it is the same on all members of the team, but for `data`.
typedef struct sfit_study {
  const sfit_model *model;
  const sfit_dataset *data;
  const sfit_fitting *fitting;
  sfit_loss *loss;
  sfit_selection unpenalised;
  double total_weight; // of the examples
  double mean_weight;  // of those that have any
  double *sizes;       // [weight_count]: the root mean square of the attribute where it is not 0
  double *squares;     // [weight_count]: its weighted sum of squares over the data
} sfit_study;

// Free it after a failure too.
sfit_status sfit_study_create(const sfit_model *model, const sfit_dataset *data,
                              const sfit_fitting *fitting, sfit_study *study, sfit_error *error);
void sfit_study_free(sfit_study *study);

// Zeroed numbers on every member of the team, or a failure on all.
sfit_status sfit_study_allocate(const sfit_study *study, size_t count, double **numbers,
                                sfit_error *error);

// Receives the entries of one example's gradient that are not 0, without the example's weight.
typedef void sfit_gradient_visitor(void *context, size_t example, size_t weight, double value);

// Visits the gradients at `weights` of this member's examples: those listed, or all if `examples`
// is null. Its time follows the examples' own sizes, not the number of weights.
sfit_status sfit_study_gradients(const sfit_study *study, const double *weights,
                                 const size_t *examples, size_t count, sfit_gradient_visitor *visit,
                                 void *context, sfit_error *error);

// Appends a weight's name for a message: 'feature', with its part if the feature has several.
void sfit_study_name(const sfit_model *model, size_t weight, sfit_buffer *text);

#endif
