// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/predict/metrics/compare.h"

#include "core/base/json.h"
#include "core/base/memory.h"
#include "core/base/threads.h"

#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <string.h>

// Two sums of the same terms can differ by this much, which is no difference between runs.
static const double rounding = 1e-13;

sfit_status sfit_scores_check_pair(const sfit_scores runs[2], sfit_error *error) {
  static const char cure[] = "test both on the same examples";
  if (runs[0].count != runs[1].count) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "the runs have different test data: %zu examples and %zu; %s", runs[0].count,
                     runs[1].count, cure);
  }
  for (size_t e = 0; e < runs[0].count; e++) {
    const sfit_score_row *a = &runs[0].rows[e];
    const sfit_score_row *b = &runs[1].rows[e];
    if (strcmp(a->example, b->example) != 0 || strcmp(a->gold, b->gold) != 0 ||
        a->tallies[SFIT_TALLY_EXAMPLES] != b->tallies[SFIT_TALLY_EXAMPLES]) {
      return SFIT_FAIL(error, SFIT_INVALID,
                       "the runs have different test data, from example %.20s on; %s", a->example,
                       cure);
    }
  }
  return SFIT_OK;
}

static bool locate(const sfit_scores runs[2], const sfit_metric *metric,
                   sfit_fraction fractions[2]) {
  return sfit_metric_locate(metric, &runs[0].tally_names, &fractions[0]) &&
         sfit_metric_locate(metric, &runs[1].tally_names, &fractions[1]);
}

bool sfit_scores_have_metric(const sfit_scores runs[2], const sfit_metric *metric) {
  return locate(runs, metric, (sfit_fraction[2]){0});
}

sfit_status sfit_scores_check_metric(const sfit_scores runs[2], const sfit_metric *metric,
                                     sfit_error *error) {
  sfit_fraction f[2] = {0};
  const char *fault = locate(runs, metric, f) ? NULL : "it does not apply to their data";
  double below = 0;
  for (size_t e = 0; fault == NULL && e < runs[0].count; e++) {
    const double *a = runs[0].rows[e].tallies;
    const double *b = runs[1].rows[e].tallies;
    below += sfit_fraction_below(f[0], a);
    if (isnan(a[f[0].above]) || isnan(b[f[1].above])) {
      fault = "one of them has no value for it";
    } else if (f[0].above == SFIT_TALLY_LOSS && a[SFIT_TALLY_SCORED] != b[SFIT_TALLY_SCORED]) {
      fault = "they leave different examples unscored";
    }
  }
  if (fault == NULL && isnan(sfit_ratio(0, below, metric->if_empty))) {
    fault = "no example counts towards it";
  }
  return fault == NULL ? SFIT_OK
                       : SFIT_FAIL(error, SFIT_INVALID,
                                   "the runs cannot be compared by %s: %s; use the other metrics",
                                   metric->name, fault);
}

// A metric is the mean of some ratios: one, or one per label. Each example adds terms to them.
typedef struct term {
  size_t unit; // its cluster, or the example itself
  size_t ratio;
  double above;
  double below;
} term;

typedef struct side {
  term *terms;
  size_t count;
  size_t capacity;
  size_t ratios;
} side;

typedef struct bootstrap {
  const sfit_comparing *how;
  side sides[2];
  sfit_fraction fractions[2];
  size_t units;
  double *differences; // [resamples]
} bootstrap;

static bool add_term(side *s, term more) {
  if (!SFIT_RESERVE(s->terms, s->capacity, s->count + 1)) {
    return false;
  }
  s->terms[s->count++] = more;
  return true;
}

static bool add_terms(side *s, const sfit_metric *metric, sfit_fraction fraction,
                      const sfit_score_row *row, size_t unit) {
  s->ratios = sfit_max(s->ratios, metric->per_label ? sfit_max(strlen(row->labels), 1) : 1);
  if (!metric->per_label) {
    return add_term(s, (term){unit, 0, row->tallies[fraction.above],
                              sfit_fraction_below(fraction, row->tallies)});
  }
  bool whole = true;
  for (size_t label = 0; whole && row->labels[label] != '\0'; label++) {
    const char letter = row->labels[label];
    const double weight = row->tallies[SFIT_TALLY_EXAMPLES];
    // F1 = right / the mean of gold and found
    const term one = {unit, label, letter == 'b' ? weight : 0, letter == 'b' ? weight : weight / 2};
    whole = letter == '.' || add_term(s, one);
  }
  return whole;
}

static bool gather_terms(bootstrap *b, const sfit_scores runs[2], sfit_comparison *comparison) {
  const sfit_scores *clustered = &runs[runs[0].rows[0].cluster[0] == '\0'];
  sfit_names clusters = {0};
  bool whole = locate(runs, b->how->metric, b->fractions);
  for (size_t e = 0; whole && e < runs[0].count; e++) {
    const char *cluster = clustered->rows[e].cluster;
    const size_t unit = clustered->rows[0].cluster[0] != '\0'
                            ? sfit_names_add(&clusters, cluster, strlen(cluster))
                            : e;
    whole = unit != SFIT_NO_ID &&
            add_terms(&b->sides[0], b->how->metric, b->fractions[0], &runs[0].rows[e], unit) &&
            add_terms(&b->sides[1], b->how->metric, b->fractions[1], &runs[1].rows[e], unit);
  }
  comparison->clusters = clusters.count;
  b->units = clusters.count > 0 ? clusters.count : runs[0].count;
  sfit_names_free(&clusters);
  return whole;
}

// The metric with each unit counted `draws[unit]` times. `sums` is room for [ratios][2].
static double measure(const side *s, const double *draws, double *sums) {
  memset(sums, 0, 2 * s->ratios * sizeof *sums);
  for (size_t i = 0; i < s->count; i++) {
    const term *t = &s->terms[i];
    sums[2 * t->ratio] += draws[t->unit] * t->above;
    sums[2 * t->ratio + 1] += draws[t->unit] * t->below;
  }
  double total = 0;
  for (size_t r = 0; r < s->ratios; r++) {
    total += sfit_ratio(sums[2 * r], sums[2 * r + 1], 0);
  }
  return total / (double)s->ratios;
}

static void resample(const bootstrap *b, size_t number, double *draws) {
  double *sums = draws + b->units;
  sfit_random random = sfit_random_start(b->how->seed, number);
  memset(draws, 0, b->units * sizeof *draws);
  for (size_t i = 0; i < b->units; i++) {
    draws[sfit_random_below(&random, b->units)]++;
  }
  const double first = b->how->alone ? 0 : measure(&b->sides[0], draws, sums);
  b->differences[number] = measure(&b->sides[1], draws, sums) - first;
}

// p = 2 (1 + the resamples on the rarer side of 0) / (1 + all resamples)
static void summarize(const bootstrap *b, sfit_comparison *comparison) {
  const size_t count = b->how->resamples;
  size_t at_most = 0;
  size_t at_least = 0;
  for (size_t i = 0; i < count; i++) {
    at_most += b->differences[i] <= rounding;
    at_least += b->differences[i] >= -rounding;
  }
  gsl_sort(b->differences, 1, count);
  comparison->difference = comparison->values[1] - comparison->values[0];
  comparison->low = gsl_stats_quantile_from_sorted_data(b->differences, 1, count, 0.025);
  comparison->high = gsl_stats_quantile_from_sorted_data(b->differences, 1, count, 0.975);
  comparison->p = fmin(1, 2 * (double)(1 + sfit_min(at_most, at_least)) / (double)(1 + count));
}

typedef struct resampling {
  const bootstrap *b;
  size_t shares;
  double *rooms; // [shares][stride]
  size_t stride;
} resampling;

static void resample_share(void *context, size_t share) {
  const resampling *r = context;
  for (size_t number = share; number < r->b->how->resamples; number += r->shares) {
    resample(r->b, number, r->rooms + share * r->stride);
  }
}

static bool run_bootstrap(const bootstrap *b, sfit_comparison *comparison) {
  const size_t shares = b->how->threads > 1 ? (size_t)b->how->threads : 1;
  const size_t stride = b->units + 2 * sfit_max(b->sides[0].ratios, b->sides[1].ratios) + 8;
  double *rooms = sfit_allocate(shares, stride * sizeof *rooms);
  if (rooms == NULL) {
    return false;
  }
  for (size_t unit = 0; unit < b->units; unit++) {
    rooms[unit] = 1;
  }
  for (size_t s = 0; s < 2; s++) {
    comparison->values[s] = measure(&b->sides[s], rooms, rooms + b->units);
  }
  sfit_threads_run(shares, resample_share, &(resampling){b, shares, rooms, stride});
  summarize(b, comparison);
  free(rooms);
  return true;
}

sfit_status sfit_scores_compare(const sfit_scores runs[2], const sfit_comparing *how,
                                sfit_comparison *comparison, sfit_error *error) {
  bootstrap b = {.how = how, .differences = sfit_allocate(how->resamples, sizeof(double))};
  *comparison = (sfit_comparison){0};
  sfit_status status = SFIT_OK;
  const bool gathered = b.differences != NULL && gather_terms(&b, runs, comparison);
  if (gathered && b.units < 2) {
    status = SFIT_FAIL(error, SFIT_INVALID,
                       "the test data has one %s, and so nothing to resample; test on more",
                       comparison->clusters > 0 ? "cluster" : "example");
  } else if (!gathered || !run_bootstrap(&b, comparison)) {
    status = SFIT_OUT_OF_MEMORY(error);
  }
  free(b.sides[0].terms);
  free(b.sides[1].terms);
  free(b.differences);
  return status;
}

static sfit_status add_interval(const sfit_scores *run, const sfit_comparing *how,
                                json_t **intervals, sfit_error *error) {
  const sfit_scores twice[2] = {*run, *run};
  if (sfit_scores_check_metric(twice, how->metric, NULL) != SFIT_OK) {
    return SFIT_OK;
  }
  sfit_comparison found;
  SFIT_TRY(sfit_scores_compare(twice, how, &found, error));
  json_t *interval = json_object();
  sfit_json_put(&interval, "low", sfit_json_number(found.low));
  sfit_json_put(&interval, "high", sfit_json_number(found.high));
  sfit_json_put(intervals, how->metric->name, interval);
  return SFIT_OK;
}

sfit_status sfit_intervals_add(const sfit_dataset *data, sfit_comparing how,
                               sfit_evaluation *evaluation, sfit_error *error) {
  sfit_scores run = {0};
  json_t *intervals = json_object();
  sfit_status status = sfit_scores_of(evaluation, data, &run, error);
  how.alone = true;
  for (size_t m = 0; status == SFIT_OK && (how.metric = sfit_metric_at(m)) != NULL; m++) {
    if (json_is_number(json_object_get(evaluation->metrics, how.metric->name))) {
      status = add_interval(&run, &how, &intervals, error);
    }
  }
  sfit_scores_free(&run);
  sfit_json_put(&evaluation->details, "intervals", intervals);
  return status == SFIT_OK && evaluation->details == NULL ? SFIT_OUT_OF_MEMORY(error) : status;
}
