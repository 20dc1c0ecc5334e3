// SPDX-License-Identifier: GPL-3.0-or-later
// A finished fit, made ready for statistics: its loss, its attributes' sizes, each example's
// gradient.
#ifndef SFIT_ANALYSIS_ANALYSIS_H
#define SFIT_ANALYSIS_ANALYSIS_H

#include "model/fit/fit.h"

// Some of the weights, in rising order.
typedef struct sfit_selection {
  size_t count;
  size_t *weights;
} sfit_selection;

// The examples with a weight above 0, on the whole team.
typedef struct sfit_sample_size {
  double count;
  double total_weight;
  bool weighted;   // some weight is not 1
  bool fractional; // some weight is not a whole number
  // Of their places in the file, weights and outputs: the same for two fits of the same examples.
  uint64_t fingerprint;
} sfit_sample_size;

sfit_sample_size sfit_sample_measure(const sfit_dataset *data, const sfit_team *team);

// Everything in it is the same on all members of the team, but for `data`.
typedef struct sfit_analysis {
  const sfit_model *model;
  const sfit_dataset *data;
  const sfit_fit_settings *fitting;
  sfit_loss *loss;
  sfit_selection unpenalised;
  sfit_sample_size sample;
  double *sizes;    // [weight_count]: the root mean square of the attribute where it is not 0
  double *squares;  // [weight_count]: its weighted sum of squares over the data
  double *ordinary; // [weight_count]: the share of that sum, at most, that is not from outliers
} sfit_analysis;

sfit_status sfit_analysis_create(const sfit_model *model, const sfit_dataset *data,
                                 const sfit_fit_settings *fitting, sfit_analysis *analysis,
                                 sfit_error *error);
void sfit_analysis_free(sfit_analysis *analysis);

// Zeroed numbers on every member of the team, or a failure on all.
sfit_status sfit_analysis_allocate(const sfit_analysis *analysis, size_t count, double **numbers,
                                   sfit_error *error);

// Receives the entries of one example's gradient that are not 0, without the example's weight.
typedef void sfit_gradient_visitor(void *context, size_t example, size_t weight, double value);

// Visits the gradients at `weights` of this member's examples: those listed, or all if `examples`
// is null. Its time follows the examples' own sizes, not the number of weights. It may fail on one
// member alone.
sfit_status sfit_analysis_gradients(const sfit_analysis *analysis, const double *weights,
                                    const size_t *examples, size_t count,
                                    sfit_gradient_visitor *visit, void *context, sfit_error *error);

// The weighted sum of the squared part scores that `weights` give, on the whole team. `scores` is
// room for the columns of any table.
double sfit_analysis_score_squares(const sfit_analysis *analysis, const double *weights,
                                   double *scores);

// Whether a weight is that of a bias attribute.
bool sfit_weight_is_bias(const sfit_model *model, size_t weight);

#endif
