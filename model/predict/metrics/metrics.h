// SPDX-License-Identifier: GPL-3.0-or-later
// The metrics of every task, and how to work one out from named tallies.
#ifndef SFIT_MODEL_PREDICT_METRICS_METRICS_H
#define SFIT_MODEL_PREDICT_METRICS_METRICS_H

#include "core/data/scoring.h"

#include <jansson.h>

// The tallies of every task, which come before its own. Unknown gold values add nothing.
enum {
  SFIT_TALLY_EXAMPLES, // 1 if any gold value is known
  SFIT_TALLY_EXACT,    // 1 if all of those are right
  SFIT_TALLY_VARIABLES,
  SFIT_TALLY_CORRECT,
  SFIT_TALLY_SCORED, // 1 if the model can express the gold output
  SFIT_TALLY_UNSCORED,
  SFIT_TALLY_LOSS, // NAN without an exact log Z
  SFIT_SHARED_TALLIES,
  SFIT_MAX_TALLIES = SFIT_SHARED_TALLIES + SFIT_MAX_OWN_TALLIES
};

// The name of each tally in a row of them; null for one that is not kept.
typedef struct sfit_tally_names {
  const char *of[SFIT_MAX_TALLIES];
} sfit_tally_names;

extern const sfit_tally_names sfit_shared_tallies;

// The metrics of all tasks by index, each name once; then null.
const sfit_metric *sfit_metric_at(size_t index);
const sfit_metric *sfit_metric_named(const char *name);
// Whether a metric of that name exists, and whether more of it is better.
bool sfit_metric_find(const char *name, bool *higher_is_better);
// Whether a run of this task can give the metric, if its data allows.
bool sfit_task_has_metric(const sfit_task_type *task, const char *name);

// Where a metric's tallies stand in a row.
typedef struct sfit_fraction {
  size_t above;
  size_t below[2];
} sfit_fraction;

// False if one of them is not kept.
bool sfit_metric_locate(const sfit_metric *metric, const sfit_tally_names *names,
                        sfit_fraction *fraction);

static inline double sfit_fraction_below(sfit_fraction fraction, const double *tallies) {
  return (tallies[fraction.below[0]] + tallies[fraction.below[1]]) / 2;
}

static inline double sfit_ratio(double above, double below, double if_empty) {
  return below != 0 ? above / below : if_empty;
}

static inline double sfit_matches_f1(sfit_matches matches) {
  return sfit_ratio(2 * matches.right, matches.gold + matches.found, 0);
}

// The metrics that apply, from summed tallies. Null if no memory is left.
json_t *sfit_metrics_json(const sfit_counter *counter, const sfit_tally_names *names,
                          const double *sums);

#endif
