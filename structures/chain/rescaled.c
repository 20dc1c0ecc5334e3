// SPDX-License-Identifier: GPL-3.0-or-later
// Forward-backward in probability space, rescaled at each item. With psi_t = exp(item scores) and
// E = exp(step scores), as row vectors and a matrix, and * for the product cell by cell:
//
//   alpha_t = (alpha_t-1 E) * psi_t / c_t      c_t makes it sum to 1, and Z = prod_t c_t
//   beta_t-1 = m_t E'                          m_t = psi_t * beta_t / c_t
//   p(y_t) = alpha_t * beta_t                  sum_t p(y_t-1, y_t) = E * sum_t alpha_t-1' m_t
//
// A group of sequences advances together, so that each line is a small matrix product.
#include "core/base/memory.h"
#include "structures/chain/group.h"

#include <math.h>
#include <string.h>

enum { GROUP_CELLS = 1 << 14, SMALLEST_GROUP = 4 };

// ---- Underflow ----
// If no step is forbidden, E's spread bounds beta, so whatever underflows in alpha could not have
// mattered. A forbidden step can make a label that was negligible the only way on. Then nothing
// may come near underflow, or the sequence is redone.

static bool spread_is_safe(const double *scores, size_t labels) {
  double highest = -INFINITY;
  double lowest = INFINITY;
  for (size_t j = 0; j < labels; j++) {
    highest = scores[j] > highest ? scores[j] : highest;
    lowest = scores[j] < lowest && scores[j] > -INFINITY ? scores[j] : lowest;
  }
  return highest - lowest <= SFIT_CHAIN_SAFE_SPREAD;
}

// It also closes the labels that cannot be reached, whose beta has no bound.
static bool alpha_is_safe(const double *alpha, double *psi, size_t labels) {
  bool safe = true;
  for (size_t j = 0; j < labels; j++) {
    safe &= (alpha[j] == 0) | (alpha[j] > exp(-SFIT_CHAIN_SAFE_SPREAD));
    psi[j] *= alpha[j] > 0;
  }
  return safe;
}

// ---- The recursions ----

static void exponentiate(sfit_chain_group *g) {
  const sfit_chain *chain = g->chain;
  for (size_t s = 0; s < g->count; s++) {
    const sfit_example *example = g->examples[s];
    g->unsafe[s] = false;
    for (size_t t = 0; t < example->items; t++) {
      const double *scores = example->scores[ITEMS] + t * chain->width;
      if (t == 0 || t + 1 == example->items || example->allowed != NULL) {
        scores = row_at(g, g->psi, t, s);
        sfit_chain_item_scores(chain, g->prepared, example, t, row_at(g, g->psi, t, s));
      }
      g->scores[g->starts[t] + s] = scores;
      g->unsafe[s] |= g->prepared->gaps && !spread_is_safe(scores, chain->labels);
    }
  }
  g->kernels->exp_listed_rows(g->psi, g->scores, g->starts[g->length], chain->labels, chain->width,
                              g->shifts);
}

// to = from E, or from E' on the way back.
static void multiply_by_steps(const sfit_chain_group *g, double *to, const double *from,
                              size_t rows, bool back) {
  const sfit_chain_prepared *p = g->prepared;
  if (p->sparse) {
    g->kernels->scattered_product(back ? &p->sparse_into : &p->sparse_from, to, from, rows,
                                  g->scratch);
  } else {
    advance(g, to, from, back ? p->exp_into : p->exp_from, rows, false);
  }
}

static void forward(sfit_chain_group *g) {
  const size_t width = g->chain->width;
  for (size_t cell = 0; cell < g->count * width; cell++) {
    g->alpha[cell] = 1;
  }
  for (size_t t = 0; t < g->length; t++) {
    double *alpha = row_at(g, g->alpha, t, 0);
    if (t > 0 && g->chain->steps) {
      sfit_steps_forward(g, t);
    } else if (t > 0) {
      multiply_by_steps(g, alpha, row_at(g, g->alpha, t - 1, 0), running(g, t), false);
    }
    g->kernels->normalize_rows(alpha, row_at(g, g->psi, t, 0), running(g, t), width,
                               g->totals + g->starts[t]);
  }
}

// Sets log Z, and turns each c into 1 / c. An unsafe sequence is zeroed, so that it adds nothing.
static void find_log_z(sfit_chain_group *g, size_t s) {
  sfit_example *example = g->examples[s];
  const size_t labels = g->chain->labels;
  double log_z = (double)(example->items - 1) * g->prepared->shift;
  double product = 1; // of the c since the last logarithm
  for (size_t t = 0; t < example->items; t++) {
    const size_t row = g->starts[t] + s;
    log_z += g->shifts[row];
    product *= g->totals[row];
    g->totals[row] = 1 / g->totals[row];
    if (!(product > 1e-10 && product < 1e10)) {
      log_z += log(product);
      product = 1;
    }
    g->unsafe[s] |= g->prepared->gaps &&
                    !alpha_is_safe(row_at(g, g->alpha, t, s), row_at(g, g->psi, t, s), labels);
  }
  example->log_z = log_z + log(product);
  g->unsafe[s] |= !isfinite(example->log_z);
  for (size_t t = 0; g->unsafe[s] && t < example->items; t++) {
    memset(row_at(g, g->alpha, t, s), 0, g->chain->width * sizeof(double));
    memset(row_at(g, g->psi, t, s), 0, g->chain->width * sizeof(double));
    g->totals[g->starts[t] + s] = 0;
  }
}

void sfit_group_add_items(const sfit_chain_group *g, size_t t, double *alpha, const double *beta) {
  const size_t width = g->chain->width;
  double *rows[GROUP];
  for (size_t s = 0; s < running(g, t); s++) {
    rows[s] = g->examples[s]->marginals[ITEMS] + t * width;
  }
  g->kernels->add_products(rows, row_at(g, alpha, t, 0), beta, running(g, t), width);
  for (size_t s = 0; g->chain->boundaries && s < running(g, t); s++) {
    double *const *tables = g->examples[s]->marginals;
    if (t == 0 && tables[FIRST] != NULL) {
      g->kernels->add_products(&tables[FIRST], row_at(g, alpha, t, s), beta + s * width, 1, width);
    }
    if (t + 1 == g->examples[s]->items && tables[LAST] != NULL) {
      g->kernels->add_products(&tables[LAST], row_at(g, alpha, t, s), beta + s * width, 1, width);
    }
  }
}

// Each sequence's beta starts at its coefficient, which so reaches all its marginals.
static void start_beta(const sfit_chain_group *g) {
  const size_t width = g->chain->width;
  for (size_t s = 0; s < g->count; s++) {
    for (size_t j = 0; j < width; j++) {
      g->beta[s * width + j] = g->examples[s]->coefficient;
    }
  }
}

static void backward(const sfit_chain_group *g) {
  for (size_t t = g->length - 1; t > 0; t--) {
    sfit_group_add_items(g, t, g->alpha, g->beta);
    double *m = row_at(g, g->psi, t, 0);
    g->kernels->multiply_rows(m, m, g->beta, g->totals + g->starts[t], running(g, t),
                              g->chain->width);
    if (g->chain->steps) {
      sfit_steps_backward(g, t);
    } else {
      multiply_by_steps(g, g->beta, m, running(g, t), true);
    }
  }
  sfit_group_add_items(g, 0, g->alpha, g->beta);
}

// While no sequence ends, the rows of alpha_t-1 and of m_t pair off in order, so one product does
// many times at once.
void sfit_group_sum_steps(const sfit_chain_group *g, double *alpha, double *m, double *steps) {
  enum { ROWS_IN_CACHE = 64 };
  const size_t width = g->chain->width;
  for (size_t t = 1, end = 2; t < g->length; t = end++) {
    while (end < g->length && running(g, end - 1) == running(g, t - 1) &&
           g->starts[end] - g->starts[t] < ROWS_IN_CACHE) {
      end++;
    }
    if (g->sparse_steps) {
      g->kernels->scattered_sums(&g->prepared->sparse_from, steps, row_at(g, alpha, t - 1, 0),
                                 row_at(g, m, t, 0), g->starts[end] - g->starts[t], g->scratch);
      continue;
    }
    g->kernels->product(&(sfit_product){.rows = g->chain->labels,
                                        .inner = g->starts[end] - g->starts[t],
                                        .width = width,
                                        .a = row_at(g, alpha, t - 1, 0),
                                        .a_row_step = 1,
                                        .a_inner_step = width,
                                        .b = row_at(g, m, t, 0),
                                        .b_stride = width,
                                        .c = steps,
                                        .c_stride = width,
                                        .add = true});
  }
}

// ---- Groups ----

// How many of the batch's next examples form a group, and their rows.
static size_t group_size(const sfit_chain_group *g, sfit_example *const *batch, size_t count,
                         size_t *rows) {
  const size_t lanes = g->prepared->sparse ? g->kernels->lanes : 0;
  const sfit_chain *chain = g->chain;
  size_t size = 0;
  *rows = 0;
  while (size < sfit_min(count, chain->steps ? 1 : GROUP) &&
         (size % sfit_max(SMALLEST_GROUP, lanes) != 0 || *rows * chain->width < GROUP_CELLS / 4)) {
    *rows += batch[size++]->items;
  }
  return size;
}

static void arrange(sfit_chain_group *g, sfit_example *const *batch) {
  for (size_t s = 0; s < g->count; s++) {
    size_t place = s;
    for (; place > 0 && g->examples[place - 1]->items < batch[s]->items; place--) {
      g->examples[place] = g->examples[place - 1];
    }
    g->examples[place] = batch[s];
  }
  g->length = g->examples[0]->items;
  g->starts[0] = 0;
  for (size_t t = 0, still = g->count; t < g->length; t++) {
    while (still > 1 && g->examples[still - 1]->items <= t) {
      still--;
    }
    g->starts[t + 1] = g->starts[t] + still;
  }
}

static bool take_memory(sfit_chain_group *g, sfit_context *context, sfit_example *const *batch,
                        size_t count, sfit_chain_goal goal) {
  const size_t row_bytes = g->chain->width * sizeof(double);
  size_t most = 0;
  for (size_t first = 0, rows = 0; first < count; most = sfit_max(most, rows)) {
    first += group_size(g, batch + first, count - first, &rows);
  }
  g->starts = context->take(context, most + 1, sizeof *g->starts);
  g->scores = context->take(context, most, sizeof *g->scores);
  g->psi = context->take(context, most, row_bytes);
  g->alpha = context->take(context, most, row_bytes);
  g->shifts = context->take(context, most, sizeof *g->shifts);
  g->totals = context->take(context, most, sizeof *g->totals);
  g->beta = context->take(context, GROUP, row_bytes);
  g->steps = context->take(context, g->chain->labels, row_bytes);
  g->scratch = context->take(context, 2 * g->kernels->lanes, row_bytes);
  return g->scratch != NULL && g->starts != NULL && g->scores != NULL && g->psi != NULL &&
         g->alpha != NULL && g->shifts != NULL && g->totals != NULL && g->beta != NULL &&
         g->steps != NULL && (!g->chain->steps || sfit_steps_reserve(g, context, most)) &&
         (goal != SFIT_CHAIN_COVARIANCE || sfit_covariance_reserve(g, context, most, batch[0]));
}

static void add_listed_transitions(const sfit_chain_group *g, double *transitions) {
  const sfit_scattered *listed = &g->prepared->sparse_from;
  const size_t lanes = g->kernels->lanes;
  for (size_t k = 0; k < listed->count; k++) {
    const size_t i = listed->rows[k];
    const size_t j = listed->columns[k];
    double sum = 0;
    for (size_t lane = 0; lane < lanes; lane++) {
      sum += g->steps[k * lanes + lane];
    }
    transitions[i * listed->size + j] += g->prepared->exp_from[i * listed->width + j] * sum;
  }
}

static void add_transitions(const sfit_chain_group *g, double *transitions) {
  const size_t labels = g->chain->labels;
  for (size_t i = 0; i < labels; i++) {
    for (size_t j = 0; j < labels; j++) {
      const size_t cell = i * g->chain->width + j;
      transitions[i * labels + j] +=
          g->chain->steps ? g->steps[i * labels + j] : g->prepared->exp_from[cell] * g->steps[cell];
    }
  }
}

// Leaves log_z NAN in the examples that it could not do safely.
static void run_forward(sfit_chain_group *g, sfit_example *const *batch) {
  arrange(g, batch);
  exponentiate(g);
  forward(g);
  for (size_t s = 0; s < g->count; s++) {
    find_log_z(g, s);
    g->examples[s]->log_z = g->unsafe[s] ? NAN : g->examples[s]->log_z;
  }
}

static bool suits_probabilities(const sfit_chain_group *g) {
  return !g->prepared->wild && g->chain->labels > 1;
}

bool sfit_group_forward_alone(sfit_chain_group *g, sfit_context *context, sfit_example *example) {
  g->unsafe[0] = !suits_probabilities(g);
  if (g->unsafe[0]) {
    return true;
  }
  if (!take_memory(g, context, &example, 1, SFIT_CHAIN_LOG_Z)) {
    return false;
  }
  g->count = 1;
  run_forward(g, &example);
  return true;
}

static void run_groups(sfit_chain_group *g, sfit_example *const *batch, size_t count,
                       sfit_chain_goal goal) {
  const bool wanted = goal != SFIT_CHAIN_LOG_Z && g->chain->transitions;
  double *transitions = wanted ? batch[0]->marginals[TRANSITIONS] : NULL;
  g->sparse_steps = g->prepared->sparse_marginals && goal == SFIT_CHAIN_EXPECTED;
  const size_t cells = g->sparse_steps ? g->prepared->sparse_from.count * g->kernels->lanes
                                       : g->chain->labels * g->chain->width;
  memset(g->steps, 0, cells * sizeof *g->steps);
  for (size_t first = 0, rows = 0; first < count; first += g->count) {
    g->count = group_size(g, batch + first, count - first, &rows);
    run_forward(g, batch + first);
    if (goal == SFIT_CHAIN_LOG_Z || (g->count == 1 && g->unsafe[0])) {
      continue;
    }
    start_beta(g);
    (goal == SFIT_CHAIN_COVARIANCE ? sfit_covariance_add : backward)(g);
    if (goal == SFIT_CHAIN_EXPECTED && transitions != NULL && !g->chain->steps) {
      sfit_group_sum_steps(g, g->alpha, g->psi, g->steps);
    }
  }
  if (transitions != NULL) {
    (g->sparse_steps ? add_listed_transitions : add_transitions)(g, transitions);
  }
  if (transitions != NULL && goal == SFIT_CHAIN_COVARIANCE) {
    sfit_covariance_finish(g, transitions);
  }
}

sfit_status sfit_chain_rescaled(const sfit_chain *chain, sfit_context *context,
                                sfit_example *const *batch, size_t count, sfit_chain_goal goal) {
  sfit_chain_group g = {
      .chain = chain, .prepared = context->prepared, .kernels = sfit_kernels_active()};
  const bool suits = suits_probabilities(&g) && count > 0;
  if (suits) {
    if (!take_memory(&g, context, batch, count, goal)) {
      return SFIT_NO_MEMORY;
    }
    run_groups(&g, batch, count, goal);
  }
  size_t longest = 0;
  for (size_t i = 0; i < count; i++) {
    longest = !suits || isnan(batch[i]->log_z) ? sfit_max(longest, batch[i]->items) : longest;
  }
  double *memory = longest > 0 ? sfit_chain_log_memory(chain, context, longest, goal) : NULL;
  for (size_t i = 0; memory != NULL && i < count; i++) {
    if (!suits || isnan(batch[i]->log_z)) {
      sfit_chain_in_logs(chain, g.prepared, batch[i], goal, memory);
    }
  }
  return longest == 0 || memory != NULL ? SFIT_OK : SFIT_NO_MEMORY;
}
