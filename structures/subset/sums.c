// SPDX-License-Identifier: GPL-3.0-or-later
// Sums over the subsets of k of n candidates, in O(n k).
//
// Z itself overflows: there are 1e139 subsets of 100 in 1,000. So each candidate is a coin that
// falls "in" with the odds u exp(score). Given that k coins fall in, the subsets have their softmax
// probabilities, whatever u is, and
//
//   Z = P(k fall in) prod_i (1 + u exp(score_i)) / u^k
//
// With u set so that k are expected, that probability is about 1 / sqrt(n) or more, and every
// number on the way is a probability too. What underflows is too small to count.
#include "core/base/memory.h"
#include "structures/subset/subset.h"

#include <math.h>
#include <string.h>

typedef enum goal { LOG_Z, MARGINALS, COVARIANCE } goal;

typedef struct coins {
  sfit_pool pool;
  double *in; // [pool.count], each coin's probabilities
  double *out;
  // Rows of `width` = wanted + 2 numbers, for a count of -1 (always 0) up to `wanted`.
  size_t width;
  size_t rows;          // of `before`: one more than the items, or 2 that take turns
  double *before;       // row i: P(j of the coins before i fall in)
  double *before_slope; // its derivative along the direction
  double *after;        // one row: P(j of the coins after the present one fall in)
  double *after_slope;
  double *slopes;  // [pool.count], see find_slopes
  double *results; // [pool.count]
} coins;

// Takes room for the largest example, which all then use in turn.
static sfit_status take_room(coins *self, sfit_context *context, const sfit_example *const *batch,
                             size_t count, goal wanted) {
  size_t items = 0;
  size_t cells = 0;
  for (size_t e = 0; e < count; e++) {
    const size_t rows = wanted == LOG_Z ? 2 : batch[e]->items + 1;
    items = sfit_max(items, batch[e]->items);
    cells = sfit_max(cells, rows * (sfit_min(batch[e]->chosen, batch[e]->items) + 2));
  }
  double *vectors = context->take(context, 6 * (items + 2), sizeof(double));
  double *tables = context->take(context, cells, (wanted == COVARIANCE ? 2 : 1) * sizeof(double));
  *self = (coins){.pool.free = context->take(context, items, sizeof(sfit_candidate)),
                  .rows = wanted == LOG_Z ? 2 : items + 1};
  if (vectors == NULL || tables == NULL || self->pool.free == NULL) {
    return SFIT_NO_MEMORY;
  }
  double **const parts[] = {&self->in,          &self->out,    &self->after,
                            &self->after_slope, &self->slopes, &self->results};
  for (size_t p = 0; p < SFIT_COUNT_OF(parts); p++) {
    *parts[p] = vectors + p * (items + 2);
  }
  self->before = tables;
  self->before_slope = wanted == COVARIANCE ? tables + cells : NULL;
  return SFIT_OK;
}

// The u at which the coins' odds, u in / out, make `wanted` expected to within a third. The odds of
// the last one wanted start at 1, so it lies between 1 / 4n and 4n.
static double find_tilt(const coins *self) {
  const sfit_pool *pool = &self->pool;
  double high = 4 * (double)pool->count;
  double low = 1 / high;
  double u = 1;
  for (int halvings = 0; halvings < 64; halvings++) {
    double excess = -(double)pool->wanted;
    for (size_t i = 0; i < pool->count; i++) {
      excess += u * self->in[i] / (u * self->in[i] + self->out[i]);
    }
    if (fabs(excess) < 1.0 / 3) {
      break;
    }
    *(excess > 0 ? &high : &low) = u;
    u = sqrt(low * high);
  }
  return u;
}

// Sets the coins' probabilities, and returns log Z less log P(k fall in).
static double make_coins(coins *self) {
  const sfit_pool *pool = &self->pool;
  if (pool->count == 0) {
    return pool->forced_score;
  }
  const double pivot = pool->free[pool->wanted - 1].score;
  double total = pool->forced_score;
  for (size_t i = 0; i < pool->count; i++) {
    const bool leads = i < pool->wanted;
    const double lesser = exp(-fabs(pool->free[i].score - pivot));
    self->in[i] = leads ? 1 : lesser;
    self->out[i] = leads ? lesser : 1;
    total += leads ? pool->free[i].score : 0;
  }
  const double u = find_tilt(self);
  for (size_t i = 0; i < pool->count; i++) {
    const double both = u * self->in[i] + self->out[i];
    self->in[i] *= u / both;
    self->out[i] /= both;
    total += log(i < pool->wanted ? both / u : both);
  }
  return total;
}

static double *row_of(const coins *self, double *table, size_t i) {
  return table + i % self->rows * self->width;
}

static void start_row(const coins *self, double *row, double none_in) {
  memset(row, 0, self->width * sizeof *row);
  row[1] = none_in;
}

// to[j] = out from[j] + in from[j - 1]. The two rows may be the same.
static void toss(const coins *self, size_t i, const double *from, double *to) {
  for (size_t j = self->width - 1; j > 0; j--) {
    to[j] = self->out[i] * from[j] + self->in[i] * from[j - 1];
  }
  to[0] = 0;
}

// The derivative of that, where `from` has the derivative `from_slope`.
static void toss_slope(const coins *self, size_t i, const double *from, const double *from_slope,
                       double *to_slope) {
  toss(self, i, from_slope, to_slope);
  for (size_t j = 1; j < self->width; j++) {
    to_slope[j] += self->slopes[i] * (from[j - 1] - from[j]);
  }
}

// P(k fall in)
static double last_of(const coins *self, double *table) {
  return row_of(self, table, self->pool.count)[self->width - 1];
}

// Fills `before`, and returns log Z.
static double forward(coins *self, const sfit_example *example) {
  if (!sfit_pool_fill(&self->pool, example)) {
    return -INFINITY;
  }
  const double rest = make_coins(self);
  self->width = self->pool.wanted + 2;
  start_row(self, self->before, 1);
  for (size_t i = 0; i < self->pool.count; i++) {
    toss(self, i, row_of(self, self->before, i), row_of(self, self->before, i + 1));
  }
  return rest + log(last_of(self, self->before));
}

// sum_j before[j] after[k - 1 - j]: that the other coins leave just one place.
static double one_short(const coins *self, const double *before, const double *after) {
  double sum = 0;
  for (size_t j = 1; j + 1 < self->width; j++) {
    sum += before[j] * after[self->width - 1 - j];
  }
  return sum;
}

// P(i is chosen) = in_i P(k - 1 of the others fall in) / P(k fall in)
static void find_marginals(coins *self) {
  const double whole = last_of(self, self->before);
  start_row(self, self->after, 1);
  for (size_t i = self->pool.count; i-- > 0;) {
    const double others = one_short(self, row_of(self, self->before, i), self->after);
    self->results[i] = fmin(self->in[i] * others / whole, 1);
    toss(self, i, self->after, self->after);
  }
}

// The derivative of each `in` along the direction. Adding a constant to the direction changes no
// subset's probability, so its mean is taken out, which saves digits.
static void find_slopes(coins *self, const sfit_example *example) {
  double variance = 0;
  double mean = 0;
  for (size_t i = 0; i < self->pool.count; i++) {
    self->slopes[i] = example->directions[0][self->pool.free[i].item * example->strides[0]];
    variance += self->in[i] * self->out[i];
    mean += self->in[i] * self->out[i] * self->slopes[i];
  }
  mean = variance > 0 ? mean / variance : 0;
  for (size_t i = 0; i < self->pool.count; i++) {
    self->slopes[i] = self->in[i] * self->out[i] * (self->slopes[i] - mean);
  }
}

// The covariance times a direction is the derivative of the marginals along it.
static void find_covariance(coins *self, const sfit_example *example) {
  find_slopes(self, example);
  start_row(self, self->before_slope, 0);
  for (size_t i = 0; i < self->pool.count; i++) {
    toss_slope(self, i, row_of(self, self->before, i), row_of(self, self->before_slope, i),
               row_of(self, self->before_slope, i + 1));
  }
  const double whole = last_of(self, self->before);
  const double growth = last_of(self, self->before_slope) / whole;
  start_row(self, self->after, 1);
  start_row(self, self->after_slope, 0);
  for (size_t i = self->pool.count; i-- > 0;) {
    const double *before = row_of(self, self->before, i);
    const double others = one_short(self, before, self->after);
    const double others_slope = one_short(self, before, self->after_slope) +
                                one_short(self, row_of(self, self->before_slope, i), self->after);
    self->results[i] =
        (self->slopes[i] * others + self->in[i] * (others_slope - others * growth)) / whole;
    toss_slope(self, i, self->after, self->after_slope, self->after_slope);
    toss(self, i, self->after, self->after);
  }
}

static void add_results(coins *self, const sfit_example *example, goal wanted) {
  double *marginals = example->marginals[0];
  if (wanted == COVARIANCE) {
    find_covariance(self, example);
  } else {
    find_marginals(self);
    for (size_t item = 0; item < example->items; item++) {
      marginals[item * example->strides[0]] +=
          example->coefficient * sfit_subset_forces(example, item);
    }
  }
  for (size_t i = 0; i < self->pool.count; i++) {
    marginals[self->pool.free[i].item * example->strides[0]] +=
        example->coefficient * self->results[i];
  }
}

static sfit_status sum_batch(sfit_context *context, sfit_example *const *batch, size_t count,
                             goal wanted) {
  coins self;
  SFIT_TRY(take_room(&self, context, (const sfit_example *const *)batch, count, wanted));
  for (size_t e = 0; e < count; e++) {
    batch[e]->log_z = forward(&self, batch[e]);
    if (wanted != LOG_Z && batch[e]->log_z > -INFINITY) {
      add_results(&self, batch[e], wanted);
    }
  }
  return SFIT_OK;
}

sfit_status sfit_subset_log_partition(const void *self, sfit_context *context,
                                      sfit_example *const *batch, size_t count) {
  (void)self;
  return sum_batch(context, batch, count, LOG_Z);
}

sfit_status sfit_subset_expected(const void *self, sfit_context *context,
                                 sfit_example *const *batch, size_t count) {
  (void)self;
  return sum_batch(context, batch, count, MARGINALS);
}

sfit_status sfit_subset_covariance_product(const void *self, sfit_context *context,
                                           sfit_example *const *batch, size_t count) {
  (void)self;
  return sum_batch(context, batch, count, COVARIANCE);
}

static sfit_status forward_alone(coins *self, sfit_context *context, const sfit_example *example) {
  SFIT_TRY(take_room(self, context, &example, 1, MARGINALS));
  return forward(self, example) > -INFINITY ? SFIT_OK : SFIT_IMPOSSIBLE;
}

sfit_status sfit_subset_marginals(const void *self, sfit_context *context,
                                  const sfit_example *example, double *probabilities) {
  (void)self;
  coins c;
  SFIT_TRY(forward_alone(&c, context, example));
  find_marginals(&c);
  for (size_t item = 0; item < example->items; item++) {
    probabilities[2 * item + 1] = sfit_subset_forces(example, item);
  }
  for (size_t i = 0; i < c.pool.count; i++) {
    probabilities[2 * c.pool.free[i].item + 1] = c.results[i];
  }
  for (size_t item = 0; item < example->items; item++) {
    probabilities[2 * item] = 1 - probabilities[2 * item + 1];
  }
  return SFIT_OK;
}

// From the last coin back, each given how many of it and those before it fall in.
sfit_status sfit_subset_sample(const void *self, sfit_context *context, const sfit_example *example,
                               size_t count, int32_t *outputs) {
  (void)self;
  coins c;
  SFIT_TRY(forward_alone(&c, context, example));
  for (int32_t *output = outputs; output < outputs + count * example->items;
       output += example->items) {
    sfit_subset_start_output(example, output);
    for (size_t i = c.pool.count, left = c.pool.wanted; left > 0 && i-- > 0;) {
      const double *before = row_of(&c, c.before, i);
      const double in = c.in[i] * before[left];
      const double out = c.out[i] * before[left + 1];
      if (out == 0 || context->uniform(context) * (in + out) < in) {
        output[c.pool.free[i].item] = 1;
        left--;
      }
    }
  }
  return SFIT_OK;
}
