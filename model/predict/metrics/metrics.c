// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/predict/metrics/metrics.h"

#include "core/base/memory.h"
#include "model/predict/json.h"

#include <math.h>
#include <string.h>

const char *const sfit_tally_names[SFIT_TALLIES] = {
    "examples",    "exact",        "variables",    "correct",     "scored",
    "unscored",    "loss",         "gold_spans",   "found_spans", "right_spans",
    "gold_labels", "found_labels", "right_labels", "flipped",     "attached"};

#define RATIO(above, first, second)                                                                \
  SFIT_TALLY_##above, {                                                                            \
    SFIT_TALLY_##first, SFIT_TALLY_##second                                                        \
  }

static const sfit_metric metrics[] = {
    {"log_loss", RATIO(LOSS, SCORED, SCORED), NAN, false, false},
    {"accuracy", RATIO(CORRECT, VARIABLES, VARIABLES), NAN, true, false},
    {"exact_match", RATIO(EXACT, EXAMPLES, EXAMPLES), NAN, true, false},
    {"span_precision", RATIO(RIGHT_SPANS, FOUND_SPANS, FOUND_SPANS), 0, true, false},
    {"span_recall", RATIO(RIGHT_SPANS, GOLD_SPANS, GOLD_SPANS), 0, true, false},
    {"span_f1", RATIO(RIGHT_SPANS, GOLD_SPANS, FOUND_SPANS), 0, true, false},
    {"hamming_loss", RATIO(FLIPPED, VARIABLES, VARIABLES), NAN, false, false},
    {"micro_f1", RATIO(RIGHT_LABELS, GOLD_LABELS, FOUND_LABELS), 0, true, false},
    {"macro_f1", RATIO(RIGHT_LABELS, GOLD_LABELS, FOUND_LABELS), 0, true, true},
    {"uas", RATIO(ATTACHED, VARIABLES, VARIABLES), NAN, true, false},
};

const sfit_metric *sfit_metric_at(size_t index) {
  return index < SFIT_COUNT_OF(metrics) ? &metrics[index] : NULL;
}

const sfit_metric *sfit_metric_named(const char *name) {
  for (size_t m = 0; m < SFIT_COUNT_OF(metrics); m++) {
    if (strcmp(metrics[m].name, name) == 0) {
      return &metrics[m];
    }
  }
  return NULL;
}

bool sfit_metric_find(const char *name, bool *higher_is_better) {
  const sfit_metric *metric = sfit_metric_named(name);
  if (metric != NULL && higher_is_better != NULL) {
    *higher_is_better = metric->higher_is_better;
  }
  return metric != NULL;
}

static double mean_f1(const sfit_matches *labels, size_t count) {
  double sum = 0;
  for (size_t label = 0; label < count; label++) {
    sum += sfit_matches_f1(labels[label]);
  }
  return sum / (double)count;
}

json_t *sfit_metrics_json(const double *sums, unsigned kept, const sfit_matches *labels,
                          size_t label_count) {
  json_t *object = json_object();
  for (const sfit_metric *m = metrics; m < metrics + SFIT_COUNT_OF(metrics); m++) {
    if (sfit_metric_applies(m, kept)) {
      const double value =
          m->per_label ? mean_f1(labels, label_count)
                       : sfit_ratio(sums[m->above], sfit_metric_below(m, sums), m->if_empty);
      sfit_json_put(&object, m->name, sfit_json_number(value));
    }
  }
  if ((kept >> SFIT_TALLY_UNSCORED & 1U) != 0) {
    sfit_json_put(&object, "unscored", sfit_json_count(sums[SFIT_TALLY_UNSCORED]));
  }
  return object;
}
