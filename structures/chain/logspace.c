// SPDX-License-Identifier: GPL-3.0-or-later
// Forward-backward in log space, for scores of any size:
//
//   a_t[j] = item_t[j] + log sum_i exp(a_t-1[i] + step_t[i][j])
//
// The terms of that sum, normalised, are p(y_t-1 = i | y_t = j). So the way back needs no second
// recursion: marginals and samples both follow those probabilities from the last item.
#include "core/base/logspace.h"
#include "core/base/random.h"
#include "structures/chain/chain.h"

#include <string.h>

typedef struct lattice {
  const sfit_chain *chain;
  const sfit_chain_prepared *prepared;
  const sfit_example *example;
  double *terms;  // [labels][width]: row j has the terms of a_t[j], less shifts[j], exponentiated
  double *shifts; // [width]
  double *sums;   // [width], of those rows
  double *now;    // [width]: marginals at one item,
  double *before; // and at the one before
  double *a;      // [items][width], each row less its own log-sum
} lattice;

double *sfit_chain_log_memory(const sfit_chain *chain, sfit_context *context, size_t items,
                              sfit_chain_goal goal) {
  const size_t rows = goal == SFIT_CHAIN_COVARIANCE ? 2 * items + 2 : items;
  return context->take(context, chain->labels + 4 + rows, chain->width * sizeof(double));
}

static lattice lattice_in(const sfit_chain *chain, const sfit_chain_prepared *prepared,
                          const sfit_example *example, double *memory) {
  const size_t width = chain->width;
  double *rows = memory + chain->labels * width;
  return (lattice){chain,        prepared,         example,          memory,          rows,
                   rows + width, rows + 2 * width, rows + 3 * width, rows + 4 * width};
}

// Fills in the terms of a_t[j] for `count` labels j from `first`.
static void weigh_steps(const lattice *l, size_t t, size_t first, size_t count) {
  const size_t labels = l->chain->labels;
  const size_t width = l->chain->width;
  const double *previous = l->a + (t - 1) * width;
  for (size_t j = first; j < first + count; j++) {
    for (size_t i = 0; i < width; i++) {
      l->terms[j * width + i] =
          i < labels ? previous[i] + sfit_chain_step(l->chain, l->prepared, l->example, t, i, j)
                     : 0;
    }
  }
  double *terms = l->terms + first * width;
  sfit_kernels_active()->exp_rows(terms, terms, count, labels, width, l->shifts + first);
  for (size_t j = first; j < first + count; j++) {
    double sum = 0;
    for (size_t i = 0; i < labels; i++) {
      sum += l->terms[j * width + i];
    }
    l->sums[j] = sum;
  }
}

// Returns log Z, and leaves the last item's marginals in `now`.
static double forward(const lattice *l) {
  const size_t labels = l->chain->labels;
  double log_z = 0;
  for (size_t t = 0; t < l->example->items; t++) {
    double *a = l->a + t * l->chain->width;
    sfit_chain_item_scores(l->chain, l->prepared, l->example, t, a);
    if (t > 0) {
      weigh_steps(l, t, 0, labels);
    }
    for (size_t j = 0; t > 0 && j < labels; j++) {
      a[j] += l->shifts[j] + log(l->sums[j]);
    }
    const double total = sfit_log_sum(a, labels);
    if (!isfinite(total)) {
      return total;
    }
    for (size_t j = 0; j < labels; j++) {
      a[j] -= total;
    }
    log_z += total;
  }
  sfit_kernels_active()->exp(l->now, l->a + (l->example->items - 1) * l->chain->width, labels);
  return log_z;
}

static void add_to(double *table, size_t offset, const double *amounts, size_t count) {
  for (size_t j = 0; table != NULL && j < count; j++) {
    table[offset + j] += amounts[j];
  }
}

// From the marginals of item t to those of its step, and of the item before.
static void step_back(const lattice *l, size_t t) {
  const sfit_chain *chain = l->chain;
  const size_t labels = chain->labels;
  double *transitions = chain->transitions ? l->example->marginals[TRANSITIONS] : NULL;
  double *steps = chain->steps ? l->example->marginals[STEPS] : NULL;
  weigh_steps(l, t, 0, labels);
  for (size_t j = 0; j < labels; j++) {
    l->now[j] = l->now[j] != 0 ? l->now[j] / l->sums[j] : 0;
  }
  double *pairs = l->shifts; // free until the next step
  for (size_t i = 0; i < labels; i++) {
    double sum = 0;
    for (size_t j = 0; j < labels; j++) {
      pairs[j] = l->now[j] * l->terms[j * chain->width + i];
      sum += pairs[j];
    }
    l->before[i] = sum;
    add_to(transitions, i * labels, pairs, labels);
    add_to(steps, steps != NULL ? (t - 1) * l->example->strides[STEPS] + i * labels : 0, pairs,
           labels);
  }
  memcpy(l->now, l->before, labels * sizeof *l->now);
}

// ---- The covariance product ----
// With D the direction's score of a sequence, a part's result is p(part) (E[D | part] - E[D]). The
// past of y_t = j is E[D up to t | y_t = j], less its mean. A step's result is then its share of
// the later label's, plus what knowing the earlier label changes in that label's past.

static double step_direction(const lattice *l, size_t i, size_t j) {
  return l->chain->transitions ? l->example->directions[TRANSITIONS][i * l->chain->labels + j] : 0;
}

// The part of past_t[j] that comes before item t. It needs the terms of step t.
static double arriving(const lattice *l, const double *past, size_t j) {
  double sum = 0;
  for (size_t i = 0; l->sums[j] > 0 && i < l->chain->labels; i++) {
    sum += l->terms[j * l->chain->width + i] / l->sums[j] * (past[i] + step_direction(l, i, j));
  }
  return sum;
}

static void find_pasts(const lattice *l, double *pasts) {
  const size_t labels = l->chain->labels;
  const size_t width = l->chain->width;
  for (size_t t = 0; t < l->example->items; t++) {
    double *past = pasts + t * width;
    sfit_chain_item_direction(l->chain, l->example, t, past);
    if (t > 0) {
      weigh_steps(l, t, 0, labels);
    }
    for (size_t j = 0; t > 0 && j < labels; j++) {
      past[j] += arriving(l, past - width, j);
    }
    for (int pass = 0; pass < 2; pass++) { // the second takes out the first's rounding error
      double mean = 0;
      for (size_t j = 0; j < labels; j++) {
        mean += exp(l->a[t * width + j]) * past[j];
      }
      for (size_t j = 0; j < labels; j++) {
        past[j] -= mean;
      }
    }
  }
}

// `results` are item t's, and become those of the item before, as `now` does.
static void covariance_back(const lattice *l, size_t t, const double *past, double *results,
                            double *earlier) {
  const size_t labels = l->chain->labels;
  double *transitions = l->chain->transitions ? l->example->marginals[TRANSITIONS] : NULL;
  weigh_steps(l, t, 0, labels);
  memset(l->before, 0, labels * sizeof *l->before);
  memset(earlier, 0, labels * sizeof *earlier);
  for (size_t j = 0; j < labels; j++) {
    const double mean = arriving(l, past, j);
    for (size_t i = 0; l->now[j] != 0 && i < labels; i++) {
      const double given = l->terms[j * l->chain->width + i] / l->sums[j];
      const double pair =
          given * (results[j] + l->now[j] * (past[i] + step_direction(l, i, j) - mean));
      add_to(transitions, i * labels + j, &pair, 1);
      earlier[i] += pair;
      l->before[i] += given * l->now[j];
    }
  }
  memcpy(l->now, l->before, labels * sizeof *l->now);
  memcpy(results, earlier, labels * sizeof *results);
}

void sfit_chain_in_logs(const sfit_chain *chain, const sfit_chain_prepared *prepared,
                        sfit_example *example, sfit_chain_goal goal, double *memory) {
  const lattice l = lattice_in(chain, prepared, example, memory);
  example->log_z = forward(&l);
  if (goal == SFIT_CHAIN_LOG_Z || !isfinite(example->log_z)) {
    return;
  }
  const size_t width = chain->width;
  const bool covariance = goal == SFIT_CHAIN_COVARIANCE;
  double *pasts = l.a + example->items * width;
  double *results = covariance ? pasts + example->items * width : l.now;
  if (covariance) {
    find_pasts(&l, pasts);
  }
  for (size_t j = 0; j < chain->labels; j++) {
    l.now[j] *= example->coefficient;
    results[j] = covariance ? l.now[j] * pasts[(example->items - 1) * width + j] : l.now[j];
  }
  add_to(chain->boundaries ? example->marginals[LAST] : NULL, 0, results, chain->labels);
  for (size_t t = example->items; t-- > 0;) {
    add_to(example->marginals[ITEMS], t * example->strides[ITEMS], results, chain->labels);
    if (t > 0 && covariance) {
      covariance_back(&l, t, pasts + (t - 1) * width, results, results + width);
    } else if (t > 0) {
      step_back(&l, t);
    }
  }
  add_to(chain->boundaries ? example->marginals[FIRST] : NULL, 0, results, chain->labels);
}

sfit_status sfit_chain_sample_in_logs(const sfit_chain *chain, sfit_context *context,
                                      const sfit_example *example, size_t count, int32_t *outputs) {
  double *memory = sfit_chain_log_memory(chain, context, example->items, SFIT_CHAIN_LOG_Z);
  if (memory == NULL) {
    return SFIT_NO_MEMORY;
  }
  const lattice l = lattice_in(chain, context->prepared, example, memory);
  if (!isfinite(forward(&l))) {
    return sfit_chain_impossible(context);
  }
  for (int32_t *output = outputs; output < outputs + count * example->items;
       output += example->items) {
    size_t label = sfit_draw(l.now, chain->labels, context->uniform(context));
    for (size_t t = example->items - 1; t > 0; t--) {
      output[t] = (int32_t)label;
      weigh_steps(&l, t, label, 1);
      label = sfit_draw(l.terms + label * chain->width, chain->labels,
                        context->uniform(context) * l.sums[label]);
    }
    output[0] = (int32_t)label;
  }
  return SFIT_OK;
}
