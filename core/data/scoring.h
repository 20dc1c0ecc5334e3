// SPDX-License-Identifier: GPL-3.0-or-later
// A task's metrics. Each example adds to some named sums, the tallies, and a metric is a ratio of
// those. So a team can add up its shares, and `sfit compare` can resample the examples.
#ifndef SFIT_CORE_DATA_SCORING_H
#define SFIT_CORE_DATA_SCORING_H

#include "core/base/team.h"
#include "core/data/dataset.h"

// The tally `above` over the mean of the tallies `below`, of which the second may be null. Every
// task has the tallies "examples" and "variables", which count those with a known gold value. Tasks
// that share a metric's name must define it alike.
typedef struct sfit_metric {
  const char *name;
  const char *above;
  const char *below[2];
  double if_empty; // the value of 0 / 0
  bool higher_is_better;
  bool per_label; // in place of the ratio, the mean of each class's F1
} sfit_metric;

// How often one class is in the gold outputs, in the predictions, and in both.
typedef struct sfit_matches {
  double gold;
  double found;
  double right;
} sfit_matches;

// One pass over a data set's predictions.
typedef struct sfit_counter {
  const sfit_dataset *data;
  const sfit_team *team;
  const sfit_warnings *warnings;
  const int32_t *outputs; // the predictions, laid out like the data's gold values
  bool ungrouped;         // the examples are single rows, in training too

  // `start` may set these three.
  bool inapplicable;      // this data has none of the task's own tallies
  sfit_names class_names; // of what gets a precision and a recall, if not the labels
  void *state;            // released with free()

  size_t class_count;
  sfit_matches *matches; // [class_count], weighted
} sfit_counter;

enum { SFIT_MAX_OWN_TALLIES = 8 };

struct json_t;

typedef struct sfit_scoring {
  const char *tallies[SFIT_MAX_OWN_TALLIES]; // their columns' names in scores.tsv
  const sfit_metric *metrics;                // ends with a null name
  bool (*start)(sfit_counter *counter);      // may be null. False if no memory is left
  // Sets the tallies of an example that has a known gold value, before its weight is applied.
  void (*count)(sfit_counter *counter, sfit_output found, double *tallies);
  // May be null. Every member of the team calls it, with the team's sums.
  void (*finish)(sfit_counter *counter, double *sums);
  // May be null. Warns of labels that it cannot read, once a file of grouped items has ended.
  // `places`, [labels], has where each first stands in the file, or the line 0.
  void (*check_labels)(const sfit_dataset *data, const sfit_place *places, size_t labels,
                       const sfit_warnings *warnings);
  // May be null. Every member calls it after that, for an evaluation with details, which it adds to
  // as sfit_json_put does. `outputs` is laid out like the data's gold values.
  void (*add_details)(const sfit_counter *counter, const int32_t *outputs, struct json_t **details);
} sfit_scoring;

#endif
