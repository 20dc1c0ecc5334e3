// SPDX-License-Identifier: GPL-3.0-or-later
#include "structures/plackett_luce/race.h"

#include <math.h>
#include <stdbool.h>

// A runner arrives while log(w t) is between these, but for a chance of 1e-15.
static const double EARLIEST = -35;
static const double LATEST = 3.6;
// Two scores this far apart fix their runners' order to within rounding, and so do any further.
static const double CERTAIN_GAP = 40;
static const double NEGLIGIBLE = 1e-19;

// Falling from 0, with no gap above CERTAIN_GAP.
static void find_log_rates(const sfit_race *race, double *log_rates) {
  for (size_t i = 0; i < race->count; i++) {
    const double gap = i > 0 ? race->runners[i - 1].priority - race->runners[i].priority : 0;
    log_rates[i] = i > 0 ? log_rates[i - 1] - fmin(gap, CERTAIN_GAP) : 0;
  }
}

// ---- Few runners: a sum over the sets S of those that still run ----
//
//   p(i is next | S) = w_i / sum_{j in S} w_j        p(S less i) += p(S) p(i is next | S)

// Up to here that is quicker than the integrals, and no rate underflows.
enum { FEW_RUNNERS = 12 };

// Adds to `probabilities` as sfit_race_marginals does, and to `entropy`. Either may be null.
static sfit_status sum_over_sets(sfit_context *context, const sfit_race *race, size_t values,
                                 double *probabilities, double *entropy) {
  const unsigned all = (1U << race->count) - 1;
  double *chances = context->take(context, (size_t)all + 1, 2 * sizeof *chances);
  if (chances == NULL) {
    return SFIT_NO_MEMORY;
  }
  double *totals = chances + all + 1;
  double log_rates[FEW_RUNNERS];
  double rates[FEW_RUNNERS];
  find_log_rates(race, log_rates);
  for (size_t i = 0; i < race->count; i++) {
    rates[i] = exp(log_rates[i]);
  }
  for (unsigned set = 0; set <= all; set++) {
    totals[set] = set > 0 ? totals[set & (set - 1)] + rates[__builtin_ctz(set)] : 0;
    chances[set] = set == all;
  }
  for (unsigned set = all; set > 0; set--) {
    const size_t place = race->first_place + race->count - (size_t)__builtin_popcount(set);
    const int best = __builtin_ctz(set);
    const double scale = chances[set] / totals[set];
    double behind = 0; // p(S) times how far the next runner's log rate is below the best's
    for (unsigned rest = set; rest != 0; rest &= rest - 1) {
      const int i = __builtin_ctz(rest);
      const double next = scale * rates[i];
      chances[set ^ 1U << i] += next;
      behind += next * (log_rates[best] - log_rates[i]);
      if (probabilities != NULL) {
        probabilities[race->runners[i].major * values + place] += next;
      }
    }
    if (entropy != NULL) {
      *entropy += behind + chances[set] * log(totals[set] / rates[best]);
    }
  }
  return SFIT_OK;
}

// ---- More runners: integrals ----

// The race at one node of the integral over log t.
typedef struct moment {
  size_t count;
  double *log_rates; // [count]
  double step;
  double log_time;
  size_t first; // the runners before this one have arrived,
  size_t end;   // and those from this one on have not
  // For those between, each [count]:
  double *arrived;
  double *running;
  double *weights; // the chance of arriving within this step
} moment;

// The count of arrivals can be as sharp as 1.2 / sqrt(n) in log t, which sets the step.
static sfit_status start_race(sfit_context *context, const sfit_race *race, moment *now) {
  const size_t n = race->count;
  double *arrays = context->take(context, n, 4 * sizeof *arrays);
  if (arrays == NULL) {
    return SFIT_NO_MEMORY;
  }
  *now = (moment){.count = n,
                  .log_rates = arrays,
                  .step = 1 / (4 + sqrt((double)n)),
                  .log_time = EARLIEST,
                  .arrived = arrays + n,
                  .running = arrays + 2 * n,
                  .weights = arrays + 3 * n};
  find_log_rates(race, arrays);
  return SFIT_OK;
}

// False once all have arrived.
static bool advance(moment *now) {
  now->log_time += now->step;
  while (now->first < now->count && now->log_rates[now->first] + now->log_time > LATEST) {
    now->first++;
  }
  while (now->end < now->count && now->log_rates[now->end] + now->log_time > EARLIEST) {
    now->end++;
  }
  for (size_t i = now->first; i < now->end; i++) {
    const double exposure = exp(now->log_rates[i] + now->log_time);
    now->arrived[i] = -expm1(-exposure);
    now->running[i] = exposure < 1 ? 1 - now->arrived[i] : exp(-exposure);
    now->weights[i] = now->step * exposure * now->running[i];
  }
  return now->first < now->count;
}

// ---- Marginals:  p(i in place r) = integral of  p(i arrives at t) p(r others have by t) ----

// The distribution of the number that have arrived. It is negligible outside low..high.
typedef struct arrivals {
  double *chances; // [count + 1]
  size_t low;
  size_t high;
} arrivals;

static void count_arrivals(const moment *now, arrivals *all) {
  double *chances = all->chances;
  size_t low = now->first;
  size_t high = low;
  chances[low] = 1;
  for (size_t i = now->first; i < now->end; i++) {
    chances[++high] = 0;
    for (size_t r = high; r > low; r--) {
      chances[r] = chances[r] * now->running[i] + chances[r - 1] * now->arrived[i];
    }
    chances[low] *= now->running[i];
    low += chances[low] < NEGLIGIBLE;
    high -= chances[high] < NEGLIGIBLE;
  }
  *all = (arrivals){chances, low, high};
}

// Divides runner i out:  all[r] = others[r] running + others[r - 1] arrived.  That is solved from
// the end at which errors shrink.
static void add_places(const moment *now, const arrivals *all, size_t i, double *places) {
  const double arrived = now->arrived[i];
  const double running = now->running[i];
  const double scale = now->weights[i] / fmax(arrived, running);
  const double ratio = fmin(arrived, running) / fmax(arrived, running);
  double others = 0; // times the weight
  if (arrived <= running) {
    for (size_t r = all->low; r <= all->high && r < now->count; r++) {
      others = all->chances[r] * scale - others * ratio;
      places[r] += others;
    }
    return;
  }
  for (size_t r = all->high; r >= all->low && r > 0; r--) {
    others = all->chances[r] * scale - others * ratio;
    places[r - 1] += others;
  }
}

static sfit_status integrate_places(sfit_context *context, const sfit_race *race, size_t values,
                                    double *probabilities) {
  moment now;
  SFIT_TRY(start_race(context, race, &now));
  arrivals all = {.chances = context->take(context, race->count + 1, sizeof(double))};
  if (all.chances == NULL) {
    return SFIT_NO_MEMORY;
  }
  probabilities += race->first_place;
  while (advance(&now)) {
    count_arrivals(&now, &all);
    for (size_t i = now.first; i < now.end; i++) {
      add_places(&now, &all, i, probabilities + race->runners[i].major * values);
    }
  }
  return SFIT_OK;
}

sfit_status sfit_race_marginals(sfit_context *context, const sfit_race *race, size_t values,
                                double *probabilities) {
  SFIT_TRY(race->count <= FEW_RUNNERS ? sum_over_sets(context, race, values, probabilities, NULL)
                                      : integrate_places(context, race, values, probabilities));
  for (size_t i = 0; i < race->count; i++) {
    double *places = probabilities + race->runners[i].major * values + race->first_place;
    for (size_t r = 0; r < race->count; r++) {
      places[r] = fmin(fmax(places[r], 0), 1);
    }
  }
  return SFIT_OK;
}

// ---- The entropy ----
//
// It is sum_i E log(1 + W / w_i), where W sums the rates of the others that still run when i
// arrives. Frullani's integral turns the logarithm into a product over those runners:
//
//   log(1 + W / w_i) = integral of  exp(-w_i x) (1 - exp(-W x))  over log x
//   E exp(-W x)      = product over j != i of  1 - running_j (1 - exp(-w_j x))

static const double X_STEP = 0.3;
// The integrand is below both t / x and n x / t, so this many nodes around x = t hold all of it.
enum { X_BEFORE = 130, X_NODES = 250 };

// Row j holds 1 - exp(-w_j x) at all nodes where runner j is needed. Those start at its `origin`.
enum { ROW_NODES = X_NODES + 134 };

static double node_at(double log_time) {
  return floor(log_time / X_STEP) - X_BEFORE;
}

static double origin_of(const moment *now, size_t j) {
  return node_at(EARLIEST - now->log_rates[j]) - 1;
}

// The sum over i and x, by one pass over the runners so far: `all` is the product of their factors,
// and `terms` the sum over them of weight_i exp(-w_i x) (1 - the product of the others' factors).
static double entropy_at(const moment *now, const double *rows) {
  double all[X_NODES];
  double weights[X_NODES] = {0};
  double terms[X_NODES] = {0};
  for (size_t x = 0; x < X_NODES; x++) {
    all[x] = 1;
  }
  for (size_t j = now->first; j < now->end; j++) {
    const double *row = rows + j * ROW_NODES + (size_t)(node_at(now->log_time) - origin_of(now, j));
    const double running = now->running[j];
    const double weight = now->weights[j];
#pragma omp simd
    for (size_t x = 0; x < X_NODES; x++) {
      const double lost = running * row[x];
      const double own = weight * (1 - row[x]);
      terms[x] += lost * (weights[x] - terms[x]) + own * (1 - all[x]);
      weights[x] += own;
      all[x] -= all[x] * lost;
    }
  }
  double sum = 0;
  for (size_t x = 0; x < X_NODES; x++) {
    sum += terms[x];
  }
  return sum * X_STEP;
}

sfit_status sfit_race_entropy(sfit_context *context, const sfit_race *race, double *entropy) {
  *entropy = 0;
  if (race->count <= FEW_RUNNERS) {
    return sum_over_sets(context, race, 0, NULL, entropy);
  }
  moment now;
  SFIT_TRY(start_race(context, race, &now));
  double *rows = context->take(context, race->count, ROW_NODES * sizeof *rows);
  if (rows == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t j = 0; j < race->count; j++) {
    for (size_t x = 0; x < ROW_NODES; x++) {
      const double log_x = (origin_of(&now, j) + (double)x) * X_STEP;
      rows[j * ROW_NODES + x] = -expm1(-exp(now.log_rates[j] + log_x));
    }
  }
  while (advance(&now)) {
    *entropy += entropy_at(&now, rows);
  }
  return SFIT_OK;
}
