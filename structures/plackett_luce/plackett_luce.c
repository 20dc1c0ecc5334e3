// SPDX-License-Identifier: GPL-3.0-or-later
// The Plackett-Luce distribution over rankings: see core/loss/choices.h. It is normalised choice by
// choice, so an output's score is its log-probability. `allowed` may fix the first few places.
#include "core/base/logspace.h"
#include "core/loss/choices.h"
#include "structures/plackett_luce/race.h"

#include <stdlib.h>
#include <string.h>

static sfit_status create(sfit_problem *problem, const void **self) {
  static const char *const names[] = {"chosen"}; // as in a choice, whose weights can start a fit
  *self = NULL;
  return problem->add_table(problem, &(sfit_table){.size = sizeof(sfit_table),
                                                   .name = "candidate",
                                                   .source = SFIT_SOURCE_CANDIDATE,
                                                   .columns = 1,
                                                   .names = names});
}

// Every candidate is chosen once.
static sfit_status parts_of(const void *self, sfit_context *context, const sfit_example *example,
                            const int32_t *output, sfit_parts *parts) {
  (void)self;
  size_t *order = context->take(context, example->items, sizeof *order);
  if (order == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(sfit_choices_order(output, example->items, order, &(size_t){0}, context->error));
  for (size_t item = 0; item < example->items; item++) {
    parts->add(parts, 0, item, 0);
  }
  return SFIT_OK;
}

static sfit_status log_probability(const void *self, sfit_context *context,
                                   const sfit_example *example, const int32_t *output,
                                   double *result) {
  (void)self;
  sfit_example alone = *example;
  alone.marginals = NULL;
  double loss = 0;
  SFIT_TRY(sfit_choices_loss(context, &alone, output, &loss));
  *result = 0 - loss;
  return SFIT_OK;
}

static double log_count(const void *self, const sfit_example *example) {
  (void)self;
  double sum = 0;
  for (size_t i = 2; i <= example->items; i++) {
    sum += log((double)i);
  }
  return sum;
}

// Heap's algorithm: each ranking is one swap from the last.
static sfit_status outputs_of(const void *self, sfit_context *context, const sfit_example *example,
                              sfit_visitor *visitor) {
  (void)self;
  int32_t *output = context->take(context, example->items, sizeof *output);
  size_t *swaps = context->take(context, example->items, sizeof *swaps);
  if (output == NULL || swaps == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t i = 0; i < example->items; i++) {
    output[i] = (int32_t)i;
    swaps[i] = 0;
  }
  for (;;) {
    SFIT_TRY(visitor->visit(visitor, output));
    size_t i = 1;
    for (; i < example->items && swaps[i] == i; i++) {
      swaps[i] = 0;
    }
    if (i == example->items) {
      return SFIT_OK;
    }
    const size_t other = i % 2 == 1 ? swaps[i] : 0;
    const int32_t place = output[other];
    output[other] = output[i];
    output[i] = place;
    swaps[i]++;
  }
}

// ---- Known places ----

// The one place that each candidate is allowed, or SFIT_UNKNOWN if it may have any.
static sfit_status read_allowed(sfit_context *context, const sfit_example *example,
                                int32_t *places) {
  const size_t n = example->items;
  for (size_t item = 0; item < n; item++) {
    size_t count = example->allowed != NULL ? 0 : n;
    for (size_t place = 0; example->allowed != NULL && place < n; place++) {
      if (example->allowed[item * n + place]) {
        places[item] = (int32_t)place;
        count++;
      }
    }
    if (count == 0 || example->scores[0][item * example->strides[0]] == -INFINITY) {
      return SFIT_IMPOSSIBLE;
    }
    if (count > 1 && count < n) {
      return SFIT_FAIL(context->error, SFIT_INVALID,
                       "plackett_luce can hold only the first places of a ranking fixed; allow "
                       "candidate %zu one place, or all",
                       item + 1);
    }
    places[item] = count == n ? SFIT_UNKNOWN : places[item];
  }
  return SFIT_OK;
}

// Writes the known places, [items], and enters the other candidates in the race.
static sfit_status open_race(sfit_context *context, const sfit_example *example, int32_t *places,
                             sfit_race *race) {
  size_t *order = context->take(context, example->items, sizeof *order);
  *race = (sfit_race){.runners = context->take(context, example->items, sizeof *race->runners)};
  if (order == NULL || race->runners == NULL || places == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(read_allowed(context, example, places));
  SFIT_TRY(sfit_choices_order(places, example->items, order, &race->first_place, context->error));
  for (size_t t = race->first_place; t < example->items; t++) {
    race->runners[race->count++] =
        (sfit_heap_entry){example->scores[0][order[t] * example->strides[0]], order[t], 0};
  }
  qsort(race->runners, race->count, sizeof *race->runners, sfit_heap_compare);
  return SFIT_OK;
}

static int32_t *take_places(sfit_context *context, const sfit_example *example) {
  return context->take(context, example->items, sizeof(int32_t));
}

// log Z is the log-probability of the known places, and `expected` adds its gradient.
static sfit_status sum(sfit_context *context, sfit_example *const *batch, size_t count,
                       bool gradient) {
  for (size_t e = 0; e < count; e++) {
    sfit_example negated = *batch[e];
    negated.coefficient = -negated.coefficient;
    negated.marginals = gradient ? negated.marginals : NULL;
    int32_t *places = take_places(context, batch[e]);
    double loss = INFINITY;
    sfit_status status = places != NULL ? read_allowed(context, batch[e], places) : SFIT_NO_MEMORY;
    status = status == SFIT_OK ? sfit_choices_loss(context, &negated, places, &loss) : status;
    SFIT_TRY(status == SFIT_IMPOSSIBLE ? SFIT_OK : status);
    batch[e]->log_z = 0 - loss;
  }
  return SFIT_OK;
}

static sfit_status log_partition(const void *self, sfit_context *context,
                                 sfit_example *const *batch, size_t count) {
  (void)self;
  return sum(context, batch, count, false);
}

static sfit_status expected(const void *self, sfit_context *context, sfit_example *const *batch,
                            size_t count) {
  (void)self;
  return sum(context, batch, count, true);
}

static sfit_status marginals(const void *self, sfit_context *context, const sfit_example *example,
                             double *probabilities) {
  (void)self;
  const size_t n = example->items;
  int32_t *places = take_places(context, example);
  sfit_race race;
  SFIT_TRY(open_race(context, example, places, &race));
  memset(probabilities, 0, n * n * sizeof *probabilities);
  for (size_t item = 0; item < n; item++) {
    if (places[item] != SFIT_UNKNOWN) {
      probabilities[item * n + (size_t)places[item]] = 1;
    }
  }
  return sfit_race_marginals(context, &race, n, probabilities);
}

static sfit_status entropy(const void *self, sfit_context *context, const sfit_example *example,
                           double *nats) {
  (void)self;
  sfit_race race;
  SFIT_TRY(open_race(context, example, take_places(context, example), &race));
  return sfit_race_entropy(context, &race, nats);
}

// Runs the race: sorting by the scores plus Gumbel noise is sorting by the times.
static sfit_status sample(const void *self, sfit_context *context, const sfit_example *example,
                          size_t count, int32_t *outputs) {
  (void)self;
  int32_t *places = take_places(context, example);
  sfit_race race;
  SFIT_TRY(open_race(context, example, places, &race));
  sfit_heap_entry *finish = context->take(context, example->items, sizeof *finish);
  if (finish == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (; count > 0; count--, outputs += example->items) {
    for (size_t i = 0; i < race.count; i++) {
      finish[i] = race.runners[i];
      finish[i].priority -= race.runners[0].priority;
      finish[i].priority -= log(-log1p(-context->uniform(context)));
    }
    qsort(finish, race.count, sizeof *finish, sfit_heap_compare);
    memcpy(outputs, places, example->items * sizeof *outputs);
    for (size_t i = 0; i < race.count; i++) {
      outputs[finish[i].major] = (int32_t)(race.first_place + i);
    }
  }
  return SFIT_OK;
}

// ---- The most probable rankings ----
//
// The best sorts by score. Any other has a first pair of neighbours in the wrong order, and
// swapping them back gives its parent, which is no less probable. So a best-first search of that
// tree lists rankings in order. In a heap entry, `major` is the parent and `minor` the pair.

// `order` is room for the runners in the parent's order. A swap changes one denominator.
static void offer_children(const sfit_race *race, const int32_t *output, sfit_heap_entry parent,
                           size_t *order, sfit_heap *heap) {
  for (size_t i = 0; i < race->count; i++) {
    order[(size_t)output[race->runners[i].major] - race->first_place] = i;
  }
  size_t sorted = 1;
  while (sorted < race->count && order[sorted - 1] < order[sorted]) {
    sorted++;
  }
  double log_rest = -INFINITY;
  for (size_t second = race->count; second-- > 1;) {
    const size_t first = second - 1;
    const double with_second = sfit_log_add(log_rest, race->runners[order[second]].priority);
    if (first <= sorted && order[first] < order[second] &&
        (first == 0 || order[first - 1] < order[second])) {
      const double with_first = sfit_log_add(log_rest, race->runners[order[first]].priority);
      sfit_heap_push(heap, (sfit_heap_entry){parent.priority + (with_second - with_first),
                                             parent.major, race->first_place + first});
    }
    log_rest = with_second;
  }
}

static sfit_status top_k(const void *self, sfit_context *context, const sfit_example *example,
                         size_t k, int32_t *outputs, size_t *found) {
  (void)self;
  const size_t n = example->items;
  sfit_race race;
  SFIT_TRY(open_race(context, example, outputs, &race));
  size_t *order = context->take(context, n, sizeof *order);
  sfit_heap heap = {.entries = context->take(context, k, n * sizeof *heap.entries)};
  if (order == NULL || heap.entries == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t i = 0; i < race.count; i++) {
    outputs[race.runners[i].major] = (int32_t)(race.first_place + i);
  }
  sfit_heap_entry last = {0};
  for (*found = 1; *found < k; ++*found) {
    last.major = *found - 1;
    offer_children(&race, outputs + last.major * n, last, order, &heap);
    if (heap.count == 0) {
      break;
    }
    last = sfit_heap_pop(&heap);
    const int32_t first = (int32_t)last.minor;
    for (size_t item = 0; item < n; item++) {
      const int32_t place = outputs[last.major * n + item];
      outputs[*found * n + item] = place + (place == first) - (place == first + 1);
    }
  }
  return SFIT_OK;
}

static sfit_status argmax(const void *self, sfit_context *context, const sfit_example *example,
                          int32_t *output) {
  return top_k(self, context, example, 1, output, &(size_t){0});
}

const sfit_structure sfit_plackett_luce = {
    .size = sizeof(sfit_structure),
    .name = "plackett_luce",
    .task = SFIT_TASK_RANKING,
    .help = "the rank-ordered logit: each place is a choice among the candidates that are left",
    .create = create,
    .parts = parts_of,
    .log_partition = log_partition,
    .expected = expected,
    .argmax = argmax,
    .log_count = log_count,
    .outputs = outputs_of,
    .marginals = marginals,
    .top_k = top_k,
    .sample = sample,
    .costs = SFIT_COSTS_OWN,
    .log_probability = log_probability,
    .entropy = entropy,
};
