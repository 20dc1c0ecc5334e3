// SPDX-License-Identifier: GPL-3.0-or-later
#include "structures/pairwise/local.h"

#include "core/base/logspace.h"

#include <string.h>

enum {
  COOLING_SWEEPS = 50, // in each round of the search for the best output
  THINNING = 10,       // sweeps between two samples
  MAX_CLIMBS = 100,    // rounding could otherwise flip a tied label for ever
};
#define HOTTEST 2.0

static double logistic(double field) {
  return 1 / (1 + exp(-field));
}

// ---- Pseudolikelihood ----

sfit_status sfit_pairwise_pseudolikelihood(const sfit_graph *graph, sfit_context *context,
                                           const sfit_example *example, const int32_t *output,
                                           double *loss) {
  double *fields = context->take(context, graph->labels, sizeof *fields);
  if (fields == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t j = 0; j < graph->labels; j++) {
    fields[j] = sfit_pairwise_on(example, j);
  }
  for (size_t end = 0; end < 2 * graph->edges; end++) {
    if (output[graph->pairs[end ^ 1]]) {
      fields[graph->pairs[end]] += example->scores[SFIT_PAIRWISE_EDGE][end / 2];
    }
  }
  *loss = 0;
  for (size_t j = 0; j < graph->labels; j++) {
    const double off = sfit_pairwise_off(example, j);
    if ((output[j] ? fields[j] : off) == -INFINITY) {
      return SFIT_FAIL(context->error, SFIT_IMPOSSIBLE, "the label set breaks the constraints");
    }
    const double against = output[j] ? off - fields[j] : fields[j] - off;
    *loss += sfit_log_add(0, against);
    // From here on, the derivative of the loss in this field.
    fields[j] = example->coefficient * (output[j] ? -logistic(against) : logistic(against));
  }
  if (example->marginals == NULL) {
    return SFIT_OK;
  }
  for (size_t j = 0; j < graph->labels; j++) {
    example->marginals[SFIT_PAIRWISE_UNARY][j] += fields[j];
  }
  for (size_t end = 0; end < 2 * graph->edges; end++) {
    if (output[graph->pairs[end ^ 1]]) {
      example->marginals[SFIT_PAIRWISE_EDGE][end / 2] += fields[graph->pairs[end]];
    }
  }
  return SFIT_OK;
}

// ---- Gibbs sampling ----

// Label j's far ends of edges are pairs[ends[i]], for i from starts[j] up to starts[j + 1].
typedef struct sfit_neighbours {
  size_t *starts;
  uint32_t *ends;
} sfit_neighbours;

sfit_status sfit_gibbs_plan(sfit_problem *problem, sfit_pairwise_model *model) {
  const sfit_graph *graph = &model->graph;
  sfit_neighbours *neighbours = problem->allocate(problem, 1, sizeof *neighbours);
  size_t *starts = problem->allocate(problem, graph->labels + 2, sizeof *starts);
  uint32_t *ends = problem->allocate(problem, 2 * graph->edges + 1, sizeof *ends);
  if (neighbours == NULL || starts == NULL || ends == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t end = 0; end < 2 * graph->edges; end++) {
    starts[graph->pairs[end] + 2]++;
  }
  for (size_t j = 2; j < graph->labels + 2; j++) {
    starts[j] += starts[j - 1];
  }
  for (size_t end = 0; end < 2 * graph->edges; end++) {
    ends[starts[graph->pairs[end] + 1]++] = (uint32_t)(end ^ 1);
  }
  *neighbours = (sfit_neighbours){starts, ends};
  model->neighbours = neighbours;
  return SFIT_OK;
}

// Scores of -INFINITY are counted apart from the field, since they could not be taken out again.
typedef struct site {
  double field;
  int32_t vetoes;
  bool fixed; // on, since off is not allowed
} site;

typedef struct walk {
  const sfit_pairwise_model *model;
  sfit_context *context;
  const double *edges;
  site *sites;     // [labels]
  int32_t *output; // [labels]
  double score;    // of `output`
} walk;

static void set_label(walk *w, size_t j, bool on) {
  if (w->output[j] == on) {
    return;
  }
  const sfit_neighbours *neighbours = w->model->neighbours;
  const int32_t sign = on ? 1 : -1;
  w->output[j] = on;
  w->score += sign * w->sites[j].field;
  for (size_t i = neighbours->starts[j]; i < neighbours->starts[j + 1]; i++) {
    site *other = &w->sites[w->model->graph.pairs[neighbours->ends[i]]];
    const double edge = w->edges[neighbours->ends[i] / 2];
    if (edge == -INFINITY) {
      other->vetoes += sign;
    } else {
      other->field += sign * edge;
    }
  }
}

static double field_of(const site *s) {
  if (s->vetoes > 0) {
    return -INFINITY;
  }
  return s->fixed ? INFINITY : s->field;
}

// Starts with only the labels that must be on. Scores forbid nothing by its being off, so if that
// set is not allowed then none is.
static sfit_status start_walk(walk *w, const sfit_pairwise_model *model, sfit_context *context,
                              const sfit_example *example) {
  const size_t n = model->graph.labels;
  *w = (walk){.model = model, .context = context, .edges = example->scores[SFIT_PAIRWISE_EDGE]};
  w->sites = context->take(context, n, sizeof *w->sites);
  w->output = context->take(context, n, sizeof *w->output);
  if (w->sites == NULL || w->output == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t j = 0; j < n; j++) {
    const double on = sfit_pairwise_on(example, j);
    w->sites[j] = (site){on, on == -INFINITY, sfit_pairwise_off(example, j) == -INFINITY};
    w->output[j] = 0;
  }
  for (size_t j = 0; j < n; j++) {
    if (w->sites[j].fixed && w->sites[j].vetoes > 0) {
      return SFIT_PAIRWISE_NONE_ALLOWED(context->error);
    }
    set_label(w, j, w->sites[j].fixed);
  }
  return SFIT_OK;
}

// Draws each label in turn. `sums`, if not null, gathers the probabilities of the draws, which
// vary less than the draws do.
static void sweep(walk *w, double temperature, double *sums) {
  for (size_t j = 0; j < w->model->graph.labels; j++) {
    const double p = logistic(field_of(&w->sites[j]) / temperature);
    set_label(w, j, w->context->uniform(w->context) < p);
    if (sums != NULL) {
      sums[2 * j] += 1 - p;
      sums[2 * j + 1] += p;
    }
  }
}

static void wander(walk *w, size_t sweeps) {
  for (size_t i = 0; i < sweeps; i++) {
    sweep(w, 1, NULL);
  }
}

// Until no change of one label gains.
static void climb(walk *w) {
  double before = -INFINITY;
  for (size_t i = 0; i < MAX_CLIMBS && w->score > before; i++) {
    before = w->score;
    for (size_t j = 0; j < w->model->graph.labels; j++) {
      set_label(w, j, field_of(&w->sites[j]) > 0);
    }
  }
}

// Simulated annealing, in rounds that each end on a local maximum.
sfit_status sfit_gibbs_argmax(const sfit_pairwise_model *model, sfit_context *context,
                              const sfit_example *example, int32_t *output) {
  walk w;
  SFIT_TRY(start_walk(&w, model, context, example));
  double best = -INFINITY;
  for (size_t done = 0;; done += COOLING_SWEEPS) {
    climb(&w);
    if (done == 0 || w.score > best) {
      best = w.score;
      memcpy(output, w.output, model->graph.labels * sizeof *output);
    }
    if (done >= model->sweeps) {
      return SFIT_OK;
    }
    for (size_t left = COOLING_SWEEPS; left > 0; left--) {
      sweep(&w, HOTTEST * (double)left / COOLING_SWEEPS, NULL);
    }
  }
}

sfit_status sfit_gibbs_marginals(const sfit_pairwise_model *model, sfit_context *context,
                                 const sfit_example *example, double *probabilities) {
  walk w;
  SFIT_TRY(start_walk(&w, model, context, example));
  wander(&w, model->sweeps / 5);
  memset(probabilities, 0, 2 * model->graph.labels * sizeof *probabilities);
  for (size_t i = 0; i < model->sweeps; i++) {
    sweep(&w, 1, probabilities);
  }
  for (size_t i = 0; i < 2 * model->graph.labels; i++) {
    probabilities[i] /= (double)model->sweeps;
  }
  return SFIT_OK;
}

sfit_status sfit_gibbs_sample(const sfit_pairwise_model *model, sfit_context *context,
                              const sfit_example *example, size_t count, int32_t *outputs) {
  walk w;
  SFIT_TRY(start_walk(&w, model, context, example));
  wander(&w, model->sweeps / 5);
  for (size_t i = 0; i < count; i++) {
    wander(&w, THINNING);
    memcpy(outputs + i * model->graph.labels, w.output, model->graph.labels * sizeof *outputs);
  }
  return SFIT_OK;
}
