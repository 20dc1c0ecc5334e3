// SPDX-License-Identifier: GPL-3.0-or-later
// The passes over a junction tree. Going up turns each table into p(label | separator). All the
// rest multiplies those probabilities, and so cannot overflow.
#include "structures/pairwise/junction.h"

#include "core/kernels/kernels.h"
#include "structures/decisions.h"
#include "structures/pairwise/subsets.h"

#include <string.h>

static sfit_status reserve(sfit_junction_work *work, sfit_context *context, bool with_changes) {
  if (work->cells == NULL) {
    work->cells = context->take(context, work->tree->cells, sizeof(double));
    work->message =
        context->take(context, sfit_subset_count(work->tree->width), 2 * sizeof(double));
  }
  if (with_changes && work->changes == NULL) {
    work->changes = context->take(context, work->tree->cells, sizeof(double));
  }
  const bool taken = work->cells != NULL && work->message != NULL;
  return taken && (!with_changes || work->changes != NULL) ? SFIT_OK : SFIT_NO_MEMORY;
}

// The clique's share of the score: its label's own, and that of its edges.
static void fill(const sfit_clique *clique, double off, double on, const double *edges,
                 double *cells) {
  const size_t half = sfit_subset_count(clique->width);
  double terms[SFIT_PAIRWISE_MAX_CLIQUE];
  for (size_t a = 0; a < clique->width; a++) {
    terms[a] = clique->edges[a] != SFIT_NO_EDGE ? edges[clique->edges[a]] : 0;
  }
  for (size_t s = 0; s < half; s++) {
    cells[clique->first + s] = off;
  }
  sfit_subset_sums(cells + clique->first + half, on, terms, clique->width);
}

// The next larger number with no bit outside `mask`; 0 after the last.
static size_t next_within(size_t x, size_t mask) {
  return (x - mask) & mask;
}

// Adds message[s] to each of the parent's cells that agree with s. A root returns its one value.
static double send_up(const sfit_clique *clique, const double *message, double *cells) {
  if (clique->parent == NULL) {
    return message[0];
  }
  const size_t mask = clique->mask;
  const size_t others = (sfit_subset_count(clique->parent->width + 1) - 1) & ~mask;
  const size_t half = sfit_subset_count(clique->width);
  double *parent = cells + clique->parent->first;
  if (others == 0) {
#pragma omp simd
    for (size_t s = 0; s < half; s++) {
      parent[s] += message[s];
    }
    return 0;
  }
  size_t rest = 0;
  do {
    for (size_t s = 0, x = 0; s < half; s++, x = next_within(x, mask)) {
      parent[rest | x] += message[s];
    }
    rest = next_within(rest, others);
  } while (rest != 0);
  return 0;
}

// message[s] = the sum of the parent's cells that agree with s, or `at_root`.
static void send_down(const sfit_clique *clique, const double *cells, double at_root,
                      double *message) {
  if (clique->parent == NULL) {
    message[0] = at_root;
    return;
  }
  const size_t mask = clique->mask;
  const size_t others = (sfit_subset_count(clique->parent->width + 1) - 1) & ~mask;
  const size_t half = sfit_subset_count(clique->width);
  const double *parent = cells + clique->parent->first;
  memset(message, 0, half * sizeof *message);
  size_t rest = 0;
  do {
    for (size_t s = 0, x = 0; s < half; s++, x = next_within(x, mask)) {
      message[s] += parent[rest | x];
    }
    rest = next_within(rest, others);
  } while (rest != 0);
}

// message[s] = log(exp off[s] + exp on[s]), and the two become p(label | s).
static void sum_out(double *off, double *on, size_t half, double *message) {
  const sfit_kernels *kernels = sfit_kernels_active();
  if (half >= kernels->lanes) { // both are powers of 2
    kernels->softmax_pairs(off, on, half, message);
    return;
  }
  for (size_t s = 0; s < half; s++) {
    const bool on_wins = on[s] > off[s];
    const double top = on_wins ? on[s] : off[s];
    const double odds = top > -INFINITY ? exp(-fabs(on[s] - off[s])) : 0;
    const double winner = 1 / (1 + odds);
    message[s] = top - log(winner);
    on[s] = on_wins ? winner : odds * winner;
    off[s] = on_wins ? odds * winner : winner;
  }
}

static void max_out(const double *off, const double *on, size_t half, double *message) {
#pragma omp simd
  for (size_t s = 0; s < half; s++) {
    message[s] = on[s] > off[s] ? on[s] : off[s];
  }
}

// Returns log Z, or the best score.
static double pass_up(sfit_junction_work *work, const sfit_example *example, bool maximize) {
  const sfit_clique *end = work->tree->cliques + work->tree->count;
  for (const sfit_clique *clique = work->tree->cliques; clique < end; clique++) {
    fill(clique, sfit_pairwise_off(example, clique->label),
         sfit_pairwise_on(example, clique->label), example->scores[SFIT_PAIRWISE_EDGE],
         work->cells);
  }
  double total = 0;
  for (const sfit_clique *clique = work->tree->cliques; clique < end; clique++) {
    const size_t half = sfit_subset_count(clique->width);
    double *table = work->cells + clique->first;
    if (maximize) {
      max_out(table, table + half, half, work->message);
    } else {
      sum_out(table, table + half, half, work->message);
    }
    total += send_up(clique, work->message, work->cells);
  }
  return total;
}

// The derivative of that pass as the scores move along the directions. It leaves
// d log p(label | s) in `changes`.
static void pass_changes_up(sfit_junction_work *work, const sfit_example *example) {
  const sfit_clique *end = work->tree->cliques + work->tree->count;
  for (const sfit_clique *clique = work->tree->cliques; clique < end; clique++) {
    fill(clique, 0, example->directions[SFIT_PAIRWISE_UNARY][clique->label],
         example->directions[SFIT_PAIRWISE_EDGE], work->changes);
  }
  for (const sfit_clique *clique = work->tree->cliques; clique < end; clique++) {
    const size_t half = sfit_subset_count(clique->width);
    const double *p = work->cells + clique->first;
    double *change = work->changes + clique->first;
    for (size_t s = 0; s < half; s++) {
      work->message[s] = p[s] * change[s] + p[half + s] * change[half + s];
      change[s] -= work->message[s];
      change[half + s] -= work->message[s];
    }
    send_up(clique, work->message, work->changes);
  }
}

// p(label, s) = p(s) p(label | s), whose derivative is
// dp(s) p(label | s) + p(label, s) d log p(label | s).
static void pass_down(sfit_junction_work *work, bool with_changes) {
  const size_t most = sfit_subset_count(work->tree->width);
  for (size_t c = work->tree->count; c-- > 0;) {
    const sfit_clique *clique = &work->tree->cliques[c];
    const size_t half = sfit_subset_count(clique->width);
    double *p = work->cells + clique->first;
    double *separator = work->message;
    send_down(clique, work->cells, 1, separator);
    if (with_changes) {
      double *change = work->changes + clique->first;
      double *separator_change = work->message + most;
      send_down(clique, work->changes, 0, separator_change);
      for (size_t x = 0; x < 2 * half; x++) {
        const size_t s = x & (half - 1);
        change[x] = p[x] * (separator_change[s] + separator[s] * change[x]);
      }
    }
    for (size_t x = 0; x < 2 * half; x++) {
      p[x] *= separator[x & (half - 1)];
    }
  }
}

// A label and its edges count only in the "on" half of its table.
static void add_moments(const sfit_junction *tree, double *cells, const sfit_example *example) {
  for (const sfit_clique *clique = tree->cliques; clique < tree->cliques + tree->count; clique++) {
    double moments[SFIT_PAIRWISE_MAX_CLIQUE];
    double *on = cells + clique->first + sfit_subset_count(clique->width);
    example->marginals[SFIT_PAIRWISE_UNARY][clique->label] +=
        example->coefficient * sfit_subset_moments(on, clique->width, moments);
    for (size_t a = 0; a < clique->width; a++) {
      if (clique->edges[a] != SFIT_NO_EDGE) {
        example->marginals[SFIT_PAIRWISE_EDGE][clique->edges[a]] +=
            example->coefficient * moments[a];
      }
    }
  }
}

sfit_status sfit_junction_sum(sfit_junction_work *work, sfit_context *context,
                              sfit_example *example, sfit_pairwise_goal goal) {
  const bool with_changes = goal == SFIT_PAIRWISE_COVARIANCE;
  SFIT_TRY(reserve(work, context, with_changes));
  example->log_z = pass_up(work, example, false);
  if (goal == SFIT_PAIRWISE_LOG_Z || example->log_z == -INFINITY) {
    return SFIT_OK;
  }
  if (with_changes) {
    pass_changes_up(work, example);
  }
  pass_down(work, with_changes);
  add_moments(work->tree, with_changes ? work->changes : work->cells, example);
  return SFIT_OK;
}

// The cell of the clique's label being `on` or off, given the labels of its separator.
static double cell_given(const sfit_junction_work *work, const sfit_clique *clique,
                         const int32_t *output, bool on) {
  size_t cell = clique->first + on * sfit_subset_count(clique->width);
  for (size_t a = 0; a < clique->width; a++) {
    cell += (size_t)output[clique->separator[a]] << a;
  }
  return work->cells[cell];
}

// The labels are decided from the roots down, the last clique's first.
typedef struct way_down {
  sfit_decisions decisions;
  sfit_junction_work work;
} way_down;

static const sfit_clique *clique_at(const way_down *self, size_t step) {
  return &self->work.tree->cliques[self->work.tree->count - 1 - step];
}

static size_t value_scores(sfit_decisions *decisions, size_t step, const int32_t *output,
                           double *scores) {
  const way_down *self = (const way_down *)decisions;
  if (step == decisions->variables) {
    return 0;
  }
  scores[0] = cell_given(&self->work, clique_at(self, step), output, false);
  scores[1] = cell_given(&self->work, clique_at(self, step), output, true);
  return 2;
}

static void take_value(sfit_decisions *decisions, size_t step, size_t value, int32_t *output) {
  output[clique_at((const way_down *)decisions, step)->label] = (int32_t)value;
}

sfit_status sfit_junction_top_k(const sfit_junction *tree, sfit_context *context,
                                const sfit_example *example, size_t k, int32_t *outputs,
                                size_t *found) {
  way_down down = {{tree->count, tree->count, 2, value_scores, take_value}, {.tree = tree}};
  SFIT_TRY(reserve(&down.work, context, false));
  if (pass_up(&down.work, example, true) == -INFINITY) {
    return SFIT_PAIRWISE_NONE_ALLOWED(context->error);
  }
  return sfit_decisions_top_k(&down.decisions, context, k, outputs, found);
}

sfit_status sfit_junction_sample(const sfit_junction *tree, sfit_context *context,
                                 const sfit_example *example, size_t count, int32_t *outputs) {
  sfit_junction_work work = {.tree = tree};
  SFIT_TRY(reserve(&work, context, false));
  if (pass_up(&work, example, false) == -INFINITY) {
    return SFIT_PAIRWISE_NONE_ALLOWED(context->error);
  }
  for (int32_t *output = outputs; output < outputs + count * tree->count; output += tree->count) {
    for (size_t c = tree->count; c-- > 0;) {
      const sfit_clique *clique = &tree->cliques[c];
      output[clique->label] = cell_given(&work, clique, output, true) > context->uniform(context);
    }
  }
  return SFIT_OK;
}
