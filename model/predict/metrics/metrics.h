// SPDX-License-Identifier: GPL-3.0-or-later
// The metrics, each defined once as a ratio of sums over the examples.
#ifndef SFIT_MODEL_PREDICT_METRICS_METRICS_H
#define SFIT_MODEL_PREDICT_METRICS_METRICS_H

#include <jansson.h>
#include <stdbool.h>

// What an example adds, times its weight. Variables whose gold value is unknown add nothing.
typedef enum sfit_tally {
  SFIT_TALLY_EXAMPLES, // 1 if any gold value is known
  SFIT_TALLY_EXACT,    // 1 if all of those are right
  SFIT_TALLY_VARIABLES,
  SFIT_TALLY_CORRECT,
  SFIT_TALLY_SCORED, // 1 if the model can express the gold output
  SFIT_TALLY_UNSCORED,
  SFIT_TALLY_LOSS, // NAN without an exact log Z
  SFIT_TALLY_GOLD_SPANS,
  SFIT_TALLY_FOUND_SPANS,
  SFIT_TALLY_RIGHT_SPANS,
  SFIT_TALLY_GOLD_LABELS, // that are on, in a label set
  SFIT_TALLY_FOUND_LABELS,
  SFIT_TALLY_RIGHT_LABELS,
  SFIT_TALLY_FLIPPED,
  SFIT_TALLY_ATTACHED,
  SFIT_TALLIES
} sfit_tally;

extern const char *const sfit_tally_names[SFIT_TALLIES];

// How often one label or span type is in the gold outputs, in the predictions, and in both.
typedef struct sfit_matches {
  double gold;
  double found;
  double right;
} sfit_matches;

// The tally `above` over the mean of the two tallies `below`.
typedef struct sfit_metric {
  const char *name;
  sfit_tally above;
  sfit_tally below[2];
  double if_empty; // the value of 0 / 0
  bool higher_is_better;
  bool per_label; // the mean of each label's own ratio
} sfit_metric;

// By index; then null.
const sfit_metric *sfit_metric_at(size_t index);
const sfit_metric *sfit_metric_named(const char *name);
// Whether a metric of that name exists, and whether more of it is better.
bool sfit_metric_find(const char *name, bool *higher_is_better);

static inline bool sfit_metric_applies(const sfit_metric *metric, unsigned kept) {
  const unsigned needed = 1U << metric->above | 1U << metric->below[0] | 1U << metric->below[1];
  return (kept & needed) == needed;
}

static inline double sfit_metric_below(const sfit_metric *metric, const double *tallies) {
  return (tallies[metric->below[0]] + tallies[metric->below[1]]) / 2;
}

static inline double sfit_ratio(double above, double below, double if_empty) {
  return below > 0 ? above / below : if_empty;
}

static inline double sfit_matches_f1(sfit_matches matches) {
  return sfit_ratio(2 * matches.right, matches.gold + matches.found, 0);
}

// The metrics that apply, from summed tallies and a label set's matches. Null if no memory is left.
json_t *sfit_metrics_json(const double *sums, unsigned kept, const sfit_matches *labels,
                          size_t label_count);

#endif
