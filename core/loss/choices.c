// SPDX-License-Identifier: GPL-3.0-or-later
// All of it takes time linear in the candidates. For the candidate in place t:
//
//   miss_t  = p(another is chosen there), or 0 if the place is not known
//   share_t = exp s_t / R_t
//   carry_t = sum over u < t of  miss_u R_t / R_u+1
//
//   gradient_t = carry_t share_t - miss_t        carry_t+1 = carry_t (1 - share_t) + miss_t
#include "core/loss/choices.h"

#include "core/base/logspace.h"

sfit_status sfit_choices_order(const int32_t *places, size_t items, size_t *order, size_t *ranked,
                               sfit_error *error) {
  *ranked = 0;
  for (size_t i = 0; i < items; i++) {
    order[i] = SIZE_MAX;
    *ranked += places[i] != SFIT_UNKNOWN;
  }
  for (size_t i = 0, rest = *ranked; i < items; i++) {
    const size_t place = places[i] == SFIT_UNKNOWN ? rest++ : (size_t)places[i];
    if (places[i] != SFIT_UNKNOWN && place >= *ranked && place < items) {
      return SFIT_FAIL(error, SFIT_INVALID,
                       "candidate %zu has a place after one that is not known; a ranking must be "
                       "known from the first place on, without a gap",
                       i + 1);
    }
    if (place >= items || order[place] != SIZE_MAX) {
      return SFIT_FAIL(error, SFIT_IMPOSSIBLE,
                       "the place of candidate %zu is another's, or beyond the last", i + 1);
    }
    order[place] = i;
  }
  return SFIT_OK;
}

// An output's choices, in their order.
typedef struct series {
  size_t *cells; // [items]: the candidate's, in table 0
  size_t ranked;
  double *odds; // [items]: log R_t+1 - s_t
} series;

static sfit_status start_series(sfit_context *context, const sfit_example *example,
                                const int32_t *places, series *self) {
  self->cells = context->take(context, example->items, sizeof *self->cells);
  self->odds = context->take(context, example->items, sizeof *self->odds);
  if (self->cells == NULL || self->odds == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(sfit_choices_order(places, example->items, self->cells, &self->ranked, context->error));
  double log_rest = -INFINITY;
  for (size_t t = example->items; t-- > 0;) {
    self->cells[t] *= example->strides[0];
    const double score = example->scores[0][self->cells[t]];
    if (score == -INFINITY) {
      return SFIT_FAIL(context->error, SFIT_IMPOSSIBLE,
                       "a candidate is forbidden, but every ranking has all; leave it out");
    }
    self->odds[t] = log_rest - score;
    log_rest = sfit_log_add(log_rest, score);
  }
  return SFIT_OK;
}

// A probability and its complement, each exact where it is small.
typedef struct chance {
  double yes;
  double no;
} chance;

static chance chance_of(double log_odds) {
  const double small = exp(-fabs(log_odds));
  const double large = 1 / (1 + small);
  return log_odds > 0 ? (chance){large, small * large} : (chance){small * large, large};
}

static chance miss_at(const series *self, const sfit_example *example, size_t t, chance passed) {
  if (t >= self->ranked) {
    return (chance){0, 1};
  }
  return example->cost == 0 ? passed : chance_of(self->odds[t] + example->cost);
}

sfit_status sfit_choices_loss(sfit_context *context, const sfit_example *example,
                              const int32_t *places, double *loss) {
  series self;
  SFIT_TRY(start_series(context, example, places, &self));
  *loss = 0;
  for (size_t t = 0; t < self.ranked; t++) {
    *loss += sfit_log_add(0, self.odds[t] + example->cost);
  }
  double carry = 0;
  for (size_t t = 0; example->marginals != NULL && t < example->items; t++) {
    const chance passed = chance_of(self.odds[t]); // its `no` is the share
    const double miss = miss_at(&self, example, t, passed).yes;
    example->marginals[0][self.cells[t]] += example->coefficient * (carry * passed.no - miss);
    carry = carry * passed.yes + miss;
  }
  return SFIT_OK;
}

static sfit_status evaluate(const sfit_loss_batch *batch, double *losses) {
  for (size_t i = 0; i < batch->count; i++) {
    const sfit_status status =
        sfit_choices_loss(&batch->work->context, batch->examples[i], batch->gold[i], &losses[i]);
    if (status == SFIT_IMPOSSIBLE) {
      losses[i] = INFINITY;
    } else {
      SFIT_TRY(status);
    }
  }
  return SFIT_OK;
}

// The derivative of each line of the gradient along the directions.
static sfit_status add_product(sfit_context *context, const sfit_example *example,
                               const int32_t *places) {
  series self;
  SFIT_TRY(start_series(context, example, places, &self));
  double *odds_slopes = context->take(context, example->items, sizeof *odds_slopes);
  if (odds_slopes == NULL) {
    return SFIT_NO_MEMORY;
  }
  double rest_slope = 0; // of log R_t+1
  for (size_t t = example->items; t-- > 0;) {
    const double direction = example->directions[0][self.cells[t]];
    odds_slopes[t] = rest_slope - direction;
    rest_slope = direction + chance_of(self.odds[t]).yes * odds_slopes[t];
  }
  double carry = 0;
  double carry_slope = 0;
  for (size_t t = 0; t < example->items; t++) {
    const chance passed = chance_of(self.odds[t]);
    const chance miss = miss_at(&self, example, t, passed);
    const double moved = (carry * passed.yes * passed.no + miss.yes * miss.no) * odds_slopes[t];
    example->marginals[0][self.cells[t]] +=
        example->coefficient * (carry_slope * passed.no - moved);
    carry_slope = carry_slope * passed.yes + moved;
    carry = carry * passed.yes + miss.yes;
  }
  return SFIT_OK;
}

static sfit_status hessian_product(const sfit_loss_batch *batch) {
  for (size_t i = 0; i < batch->count; i++) {
    SFIT_TRY(add_product(&batch->work->context, batch->examples[i], batch->gold[i]));
  }
  return SFIT_OK;
}

const sfit_loss_type sfit_plackett_luce_loss = {
    .name = "likelihood",
    .structure = "plackett_luce",
    .is_likelihood = true,
    .passes_cost = true,
    .evaluate = evaluate,
    .hessian_product = hessian_product,
    .has_own_hessian = true,
    .always_convex = true,
};
