// SPDX-License-Identifier: GPL-3.0-or-later
// A file's examples with the score, or utility, of each of their alternatives. Private to shares/.
#ifndef SFIT_ANALYSIS_SHARES_UTILITIES_H
#define SFIT_ANALYSIS_SHARES_UTILITIES_H

#include "analysis/shares/shares.h"

// Reads one file as often as is needed.
typedef struct sfit_share_source {
  const sfit_model *model;
  sfit_reading reading;
  const sfit_share_options *options;
  size_t readings_done;
  size_t readings;
} sfit_share_source;

// The alternatives of all examples in turn are its cells.
typedef struct sfit_utilities {
  sfit_dataset data;
  size_t *starts;          // [data.count + 1], into the cells
  double *scores;          // [cells]; -INFINITY for one that is ruled out
  bool changed_candidates; // the changes were made to each candidate's own row
} sfit_utilities;

// `changes` is as in sfit_reading.
sfit_status sfit_utilities_read(sfit_share_source *source, const sfit_value *changes,
                                sfit_utilities *utilities, sfit_error *error);
void sfit_utilities_free(sfit_utilities *utilities);

static inline size_t sfit_utilities_cells(const sfit_utilities *utilities) {
  return utilities->starts[utilities->data.count];
}

// Alternatives are numbered as the data set's labels are.
static inline size_t sfit_utilities_alternatives(const sfit_utilities *utilities) {
  return utilities->data.vocabulary->labels.count + utilities->data.new_labels.count;
}

static inline size_t sfit_utilities_alternative(const sfit_utilities *utilities, size_t example,
                                                size_t cell) {
  const uint32_t *candidates = utilities->data.candidates;
  return candidates != NULL ? candidates[cell] : cell - utilities->starts[example];
}

// Each cell's probability within its example, to free. An example with no alternative is refused.
sfit_status sfit_utilities_probabilities(const sfit_utilities *utilities, double **probabilities,
                                         sfit_error *error);

// An object from each alternative's name to sums[i] / totals[i * stride]; null without memory.
json_t *sfit_utilities_ratios(const sfit_utilities *utilities, const double *sums,
                              const double *totals, size_t stride);

// ---- changes.c ----

// Turns the texts of sfit_share_options into a map for sfit_reading, which is null for none.
sfit_status sfit_changes_parse(const char *const *texts, const sfit_utilities *base,
                               sfit_value **changes, sfit_error *error);
// The number of the alternative with this name.
sfit_status sfit_alternative_find(const sfit_utilities *utilities, const char *name, size_t *found,
                                  sfit_error *error);

// ---- elasticities.c ----

enum { SFIT_ELASTICITY_READINGS = 4 };

// Adds the entry `column` to `table`, and before it `column:CANDIDATE` if candidates have their own
// values. `demands` is [alternatives]: the sums of weight times probability.
sfit_status sfit_elasticities_add(sfit_share_source *source, const sfit_utilities *base,
                                  const double *probabilities, const double *demands,
                                  const char *column, json_t **table, sfit_error *error);

#endif
