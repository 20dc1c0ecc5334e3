// SPDX-License-Identifier: GPL-3.0-or-later
// The descriptors of `pairwise` and of `chain` on label sets, and the choice of algorithm.
#include "structures/pairwise/pairwise.h"

#include "structures/pairwise/halves.h"
#include "structures/pairwise/local.h"
#include "structures/pairwise/subsets.h"
#include "structures/walk.h"

#include <string.h>

// A cell of the junction tree takes an exp and a log, in vector lanes if its clique is wide. A
// label set in the halves takes three multiplications, and about this many cost as much.
enum { SETS_PER_CELL = 32 };

static const sfit_option options[] = {
    {.name = "graph",
     .type = SFIT_OPTION_ANY,
     .fallback = "full",
     .help = "which labels interact: full, chain, tree (Chow-Liu), or a list of label pairs"},
    {.name = "inference",
     .type = SFIT_OPTION_TEXT,
     .fallback = "exact",
     .choices = "exact|gibbs",
     .help = "gibbs predicts approximately on any graph, and needs the pseudolikelihood loss"},
    {.name = "sweeps",
     .type = SFIT_OPTION_INTEGER,
     .fallback = "500",
     .minimum = 1,
     .maximum = 1e9,
     .help = "passes over the labels for each prediction by gibbs"},
    {0},
};

static bool is_set_to(const sfit_problem *problem, const char *name, const char *text) {
  const sfit_setting *setting = problem->setting(problem, name);
  return setting != NULL && setting->text != NULL && strcmp(setting->text, text) == 0;
}

static sfit_status check_labels(sfit_problem *problem) {
  if (problem->label_count == 0 || problem->label_count > SFIT_PAIRWISE_MAX_LABELS) {
    return SFIT_FAIL(problem->error, SFIT_INVALID,
                     "labels can interact in sets of 1 to %d, and this one has %zu; use structure "
                     "independent",
                     SFIT_PAIRWISE_MAX_LABELS, problem->label_count);
  }
  return SFIT_OK;
}

static sfit_status learn(sfit_problem *problem, const sfit_outputs *outputs, const void **learnt,
                         size_t *learnt_bytes) {
  SFIT_TRY(check_labels(problem));
  *learnt = NULL;
  *learnt_bytes = 0;
  return is_set_to(problem, "graph", "tree") ? sfit_chow_liu(problem, outputs, learnt, learnt_bytes)
                                             : SFIT_OK;
}

// `sweeps` is 0 for exact inference.
static sfit_status create_model(sfit_problem *problem, const sfit_setting *graph, size_t sweeps,
                                const void **self) {
  SFIT_TRY(check_labels(problem));
  const size_t n = problem->label_count;
  sfit_pairwise_model *model = problem->allocate(problem, 1, sizeof *model);
  if (model == NULL) {
    return SFIT_NO_MEMORY;
  }
  *self = model;
  SFIT_TRY(sfit_graph_read(problem, graph, &model->graph));
  if (sweeps > 0) {
    model->sweeps = sweeps;
    problem->absent = SFIT_OP_LOG_PARTITION | SFIT_OP_COVARIANCE | SFIT_OP_TOP_K;
    problem->approximate = SFIT_OP_ARGMAX | SFIT_OP_MARGINALS | SFIT_OP_SAMPLE;
    SFIT_TRY(sfit_gibbs_plan(problem, model));
  } else {
    SFIT_TRY(sfit_junction_plan(problem, &model->graph, &model->junction));
    model->by_halves = n >= SFIT_HALVES_MIN_LABELS && n <= SFIT_PAIRWISE_MAX_CLIQUE &&
                       sfit_subset_count(n) < SETS_PER_CELL * model->junction->cells;
  }
  const sfit_table unary = {.size = sizeof unary,
                            .name = "label",
                            .source = SFIT_SOURCE_EXAMPLE,
                            .columns = n,
                            .names = problem->labels};
  const sfit_table edges = {.size = sizeof edges,
                            .name = "pair",
                            .source = SFIT_SOURCE_CONSTANT,
                            .columns = model->graph.edges,
                            .names = problem->labels,
                            .second_names = problem->labels,
                            .second_count = n,
                            .separator = " & ",
                            .pairs = model->graph.pairs};
  SFIT_TRY(problem->add_table(problem, &unary));
  return problem->add_table(problem, &edges);
}

static sfit_status create_pairwise(sfit_problem *problem, const void **self) {
  const bool gibbs = is_set_to(problem, "inference", "gibbs");
  const size_t sweeps = gibbs ? (size_t)problem->setting(problem, "sweeps")->number : 0;
  return create_model(problem, problem->setting(problem, "graph"), sweeps, self);
}

static sfit_status create_chain(sfit_problem *problem, const void **self) {
  return create_model(problem, NULL, 0, self);
}

static sfit_status check_output(const sfit_graph *graph, const int32_t *output, sfit_error *error) {
  for (size_t j = 0; j < graph->labels; j++) {
    if (output[j] != 0 && output[j] != 1) {
      return SFIT_FAIL(error, SFIT_IMPOSSIBLE, "label %zu of the set is neither 0 nor 1", j + 1);
    }
  }
  return SFIT_OK;
}

static sfit_status list_parts(const void *self, sfit_context *context, const sfit_example *example,
                              const int32_t *output, sfit_parts *parts) {
  (void)example;
  const sfit_graph *graph = &((const sfit_pairwise_model *)self)->graph;
  SFIT_TRY(check_output(graph, output, context->error));
  for (size_t j = 0; j < graph->labels; j++) {
    if (output[j]) {
      parts->add(parts, SFIT_PAIRWISE_UNARY, 0, j);
    }
  }
  for (size_t e = 0; e < graph->edges; e++) {
    if (output[graph->pairs[2 * e]] & output[graph->pairs[2 * e + 1]]) {
      parts->add(parts, SFIT_PAIRWISE_EDGE, 0, e);
    }
  }
  return SFIT_OK;
}

static sfit_status prepare(const void *self, sfit_context *context, const double *const *scores,
                           const void **prepared) {
  const sfit_pairwise_model *model = self;
  *prepared = NULL;
  return model->by_halves
             ? sfit_halves_prepare(&model->graph, context, scores[SFIT_PAIRWISE_EDGE], prepared)
             : SFIT_OK;
}

static sfit_status sum(const sfit_pairwise_model *model, sfit_context *context,
                       sfit_example *const *batch, size_t count, sfit_pairwise_goal goal) {
  if (model->junction == NULL) {
    return SFIT_FAIL(context->error, SFIT_INVALID,
                     "gibbs inference gives no log Z; set objective.loss to pseudolikelihood");
  }
  if (model->by_halves && count > 0) {
    return sfit_halves_sum(model, context, batch, count, goal);
  }
  sfit_junction_work work = {.tree = model->junction};
  for (size_t e = 0; e < count; e++) {
    SFIT_TRY(sfit_junction_sum(&work, context, batch[e], goal));
  }
  return SFIT_OK;
}

static sfit_status log_partition(const void *self, sfit_context *context,
                                 sfit_example *const *batch, size_t count) {
  return sum(self, context, batch, count, SFIT_PAIRWISE_LOG_Z);
}

static sfit_status expected(const void *self, sfit_context *context, sfit_example *const *batch,
                            size_t count) {
  return sum(self, context, batch, count, SFIT_PAIRWISE_EXPECTED);
}

static sfit_status covariance_product(const void *self, sfit_context *context,
                                      sfit_example *const *batch, size_t count) {
  return sum(self, context, batch, count, SFIT_PAIRWISE_COVARIANCE);
}

static sfit_status top_k(const void *self, sfit_context *context, const sfit_example *example,
                         size_t k, int32_t *outputs, size_t *found) {
  const sfit_pairwise_model *model = self;
  return sfit_junction_top_k(model->junction, context, example, k, outputs, found);
}

static sfit_status argmax(const void *self, sfit_context *context, const sfit_example *example,
                          int32_t *output) {
  const sfit_pairwise_model *model = self;
  return model->junction != NULL ? top_k(self, context, example, 1, output, &(size_t){0})
                                 : sfit_gibbs_argmax(model, context, example, output);
}

static sfit_status marginals(const void *self, sfit_context *context, const sfit_example *example,
                             double *probabilities) {
  const sfit_pairwise_model *model = self;
  if (model->junction == NULL) {
    return sfit_gibbs_marginals(model, context, example, probabilities);
  }
  const size_t n = model->graph.labels;
  double *on = context->take(context, n + model->graph.edges, sizeof *on);
  if (on == NULL) {
    return SFIT_NO_MEMORY;
  }
  memset(on, 0, (n + model->graph.edges) * sizeof *on);
  double *const tables[] = {on, on + n};
  sfit_example copy = *example;
  copy.marginals = tables;
  copy.coefficient = 1;
  SFIT_TRY(expected(self, context, (sfit_example *[]){&copy}, 1));
  if (copy.log_z == -INFINITY) {
    return SFIT_PAIRWISE_NONE_ALLOWED(context->error);
  }
  for (size_t j = 0; j < n; j++) {
    probabilities[2 * j + 1] = sfit_pairwise_off(example, j) == 0 ? fmin(on[j], 1) : 1;
    probabilities[2 * j] = 1 - probabilities[2 * j + 1];
  }
  return SFIT_OK;
}

static sfit_status sample(const void *self, sfit_context *context, const sfit_example *example,
                          size_t count, int32_t *outputs) {
  const sfit_pairwise_model *model = self;
  return model->junction != NULL
             ? sfit_junction_sample(model->junction, context, example, count, outputs)
             : sfit_gibbs_sample(model, context, example, count, outputs);
}

static sfit_status pseudolikelihood(const void *self, sfit_context *context,
                                    const sfit_example *example, const int32_t *output,
                                    double *loss) {
  const sfit_graph *graph = &((const sfit_pairwise_model *)self)->graph;
  SFIT_TRY(check_output(graph, output, context->error));
  return sfit_pairwise_pseudolikelihood(graph, context, example, output, loss);
}

#define OPERATIONS                                                                                 \
  .size = sizeof(sfit_structure), .task = SFIT_TASK_LABEL_SET, .option_size = sizeof(sfit_option), \
  .parts = list_parts, .log_partition = log_partition, .expected = expected, .argmax = argmax,     \
  .log_count = sfit_walk_log_count, .outputs = sfit_walk_outputs, .prepare = prepare,              \
  .marginals = marginals, .top_k = top_k, .sample = sample,                                        \
  .covariance_product = covariance_product, .pseudolikelihood = pseudolikelihood,                  \
  .costs = SFIT_COSTS_IN_TABLE

const sfit_structure sfit_pairwise = {
    .name = "pairwise",
    .help = "labels that interact in pairs, along the edges of a graph",
    .options = options,
    .create = create_pairwise,
    .learn = learn,
    OPERATIONS,
};

const sfit_structure sfit_chain_label_set = {
    .name = "chain",
    .help = "each label interacts with the next",
    .create = create_chain,
    OPERATIONS,
};
