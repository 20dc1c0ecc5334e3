// SPDX-License-Identifier: GPL-3.0-or-later
// What a statistician asks of a finished fit: standard errors, and whether the weights mean
// anything.
#ifndef SFIT_ANALYSIS_ESTIMATES_H
#define SFIT_ANALYSIS_ESTIMATES_H

#include "model/fit/fit.h"

// The Hessian takes a pass over the data for each weight, and its factor cubic time.
enum {
  SFIT_MAX_ESTIMATED_WEIGHTS = 4000, // for standard errors
  SFIT_MAX_EXAMINED_WEIGHTS = 1000,  // unpenalised ones, for collinearity without standard errors
};

typedef enum sfit_errors_kind {
  SFIT_ERRORS_NONE,
  SFIT_ERRORS_CLASSICAL,
  SFIT_ERRORS_ROBUST,
  SFIT_ERRORS_CLUSTERED,
  SFIT_ERRORS_AUTO, // whichever of those three the data and the loss call for
} sfit_errors_kind;

// As `standard_errors` spells it.
const char *sfit_errors_name(sfit_errors_kind kind);

// What is asked for. Zeroed, it asks only whether the weights exist and are unique.
typedef struct sfit_estimating {
  sfit_errors_kind kind;
  const char *weight_type;       // "frequency", "sampling", or null to go by the weights
  const sfit_value *expressions; // `estimates`: a map from a name to an expression; or null
} sfit_estimating;

// A weight, or an expression of weights. NAN stands for what it does not have.
typedef struct sfit_estimate {
  double value;
  double std_error;
  double z;   // or t
  double p;   // two-sided
  double low; // of the 95% interval
  double high;
} sfit_estimate;

// How well an unpenalised model fits. NAN stands for what does not apply.
typedef struct sfit_criteria {
  size_t identified;    // how many weights are
  double loss;          // if it is the likelihood's
  double null_loss;     // at zero weights
  double constant_loss; // at the best bias weights alone
  double mcfadden_r2;   // against that
  double aic;
  double bic;
} sfit_criteria;

// In the data's own units.
typedef struct sfit_estimates {
  sfit_errors_kind kind; // never SFIT_ERRORS_AUTO
  bool weighted;         // some example's weight is not 1
  bool sampling;         // the examples' weights are sampling weights, and not frequencies
  size_t clusters;       // that hold examples; 0 unless the errors are clustered
  size_t named_clusters; // in data.cluster, whatever the errors
  uint64_t examples;     // a fingerprint of them
  bool penalised;
  // Null if z, p and intervals hold. Else why not, to follow "no z, p or interval, since".
  const char *untested;

  sfit_estimate *weights;        // [weight_count]; null for SFIT_ERRORS_NONE
  double *covariance;            // [weight_count][weight_count], NAN where not identified; likewise
  const sfit_value *expressions; // as asked for, and borrowed
  sfit_estimate *derived;        // one for each of those

  bool has_criteria;
  sfit_criteria criteria;
} sfit_estimates;

// Before fitting: refuses what this model, penalty or data cannot have.
sfit_status sfit_estimates_check(const sfit_model *model, const sfit_dataset *data,
                                 const sfit_fit_settings *fitting, sfit_estimating asked,
                                 sfit_error *error);

// After any fit that was not interrupted, on the whole team. Where some weights have no penalty,
// separation is SFIT_FAILED ("no finite optimum", naming the feature), and collinear weights are
// named in a warning and marked in the model. It costs nothing for a wholly penalised fit without
// standard errors.
sfit_status sfit_estimates_create(sfit_model *model, const sfit_dataset *data,
                                  const sfit_fit_settings *fitting, const sfit_fit_result *fit,
                                  sfit_estimating asked, const sfit_warnings *warnings,
                                  sfit_estimates *estimates, sfit_error *error);
void sfit_estimates_free(sfit_estimates *estimates);

// Only the search for separation. `separated` tells that failure from any other.
sfit_status sfit_estimates_exist(const sfit_model *model, const sfit_dataset *data,
                                 const sfit_fit_settings *fitting, bool *separated,
                                 sfit_error *error);

// A value with its test and interval: normal, or Student's t with one degree of freedom fewer than
// there are clusters.
sfit_estimate sfit_estimates_test(const sfit_estimates *estimates, double value, double variance);

#endif
