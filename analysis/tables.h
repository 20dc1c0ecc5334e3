// SPDX-License-Identifier: GPL-3.0-or-later
// Estimates as text and as JSON. A failed allocation is left in `text`, or gives null.
#ifndef SFIT_ANALYSIS_TABLES_H
#define SFIT_ANALYSIS_TABLES_H

#include "analysis/estimates.h"
#include "core/base/grid.h"

#include <jansson.h>

// Appends weights.tsv. `estimates` may be null, or without standard errors.
sfit_status sfit_estimates_print_weights(const sfit_model *model, const sfit_estimates *estimates,
                                         sfit_buffer *text, sfit_error *error);
// Appends covariance.tsv.
sfit_status sfit_estimates_print_covariance(const sfit_model *model,
                                            const sfit_estimates *estimates, sfit_buffer *text,
                                            sfit_error *error);

// Appends the table of coefficients, if there are standard errors, and of expressions, with its
// notes. A terminal gets the first 60 weights.
sfit_status sfit_estimates_print_table(const sfit_model *model, const sfit_estimates *estimates,
                                       sfit_grid_form form, sfit_buffer *text, sfit_error *error);
// Appends those notes, each ended by a newline: what the weights are measured against, which errors
// these are, and how the examples' weights were counted.
void sfit_estimates_print_notes(const sfit_model *model, const sfit_estimates *estimates,
                                sfit_buffer *text);

// Appends "log-likelihood -12.3456, at zero weights ...", or nothing for another loss.
void sfit_criteria_describe(const sfit_criteria *criteria, sfit_buffer *text);

// {"value", "std_error", "z", "p", "low", "high"}, with null for those that it lacks.
json_t *sfit_estimate_json(sfit_estimate estimate);
// Adds the estimates' entries to results.json and to its "fit". On failure it frees `results`, and
// leaves null in its place.
void sfit_estimates_add_results(const sfit_estimates *estimates, json_t **results);

#endif
