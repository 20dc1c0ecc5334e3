// SPDX-License-Identifier: GPL-3.0-or-later
// What a statistician asks of a fit: standard errors, and whether the weights mean anything.
#ifndef SFIT_ANALYSIS_ESTIMATES_H
#define SFIT_ANALYSIS_ESTIMATES_H

#include "model/fit/fit.h"

#include <jansson.h>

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
} sfit_errors_kind;

// As `standard_errors` spells it.
const char *sfit_errors_name(sfit_errors_kind kind);

// In the data's own units, with NAN for a weight that is not identified.
typedef struct sfit_estimates {
  sfit_errors_kind kind;
  double *std_errors; // [weight_count]; null for SFIT_ERRORS_NONE
  double *covariance; // [weight_count][weight_count]; likewise
  bool *collinear;    // [weight_count]; null if that was not examined
  size_t clusters;    // that hold examples; 0 unless the errors are clustered
  // Null for a penalised fit. Else {"null_loss", "aic", "bic"}, to merge into "fit" of
  // results.json. The last two are null for a pseudolikelihood.
  json_t *criteria;
} sfit_estimates;

// Before fitting: refuses standard errors that this model, penalty or data cannot have.
sfit_status sfit_estimates_check(const sfit_model *model, const sfit_dataset *data,
                                 const sfit_fitting *fitting, sfit_errors_kind kind,
                                 sfit_error *error);

// After any fit that was not interrupted, on the whole team. Where some weights have no penalty,
// separation is SFIT_FAILED ("no finite optimum", naming the feature), and collinear weights are
// named in a warning. It costs nothing for a wholly penalised fit without standard errors.
sfit_status sfit_estimates_create(const sfit_model *model, const sfit_dataset *data,
                                  const sfit_fitting *fitting, const sfit_fit *fit,
                                  sfit_errors_kind kind, const sfit_warnings *warnings,
                                  sfit_estimates *estimates, sfit_error *error);
void sfit_estimates_free(sfit_estimates *estimates);

// Only the search for separation. `separated` tells that failure from any other.
sfit_status sfit_estimates_exist(const sfit_model *model, const sfit_dataset *data,
                                 const sfit_fitting *fitting, bool *separated, sfit_error *error);

// Append covariance.tsv, and the coefficient table for a terminal.
sfit_status sfit_estimates_print_covariance(const sfit_model *model,
                                            const sfit_estimates *estimates, sfit_buffer *text,
                                            sfit_error *error);
sfit_status sfit_estimates_print_table(const sfit_model *model, const sfit_estimates *estimates,
                                       sfit_buffer *text, sfit_error *error);

#endif
