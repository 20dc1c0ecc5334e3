// SPDX-License-Identifier: GPL-3.0-or-later
// The linear-chain CRF's descriptor: its tables, its score function and its constant tables.
#include "structures/chain/chain.h"

#include "core/base/memory.h"
#include "structures/chain/second/second.h"

#include <math.h>
#include <string.h>

static sfit_status create(sfit_problem *problem, const void **self) {
  sfit_chain *chain = problem->allocate(problem, 1, sizeof *chain);
  if (chain == NULL) {
    return SFIT_NO_MEMORY;
  }
  const size_t labels = problem->label_count;
  *self = chain;
  *chain = (sfit_chain){.labels = labels,
                        .width = sfit_kernels_width(labels),
                        .transitions = problem->max_items > 1,
                        .boundaries = problem->setting(problem, "boundaries")->number != 0,
                        .steps = (problem->sources >> SFIT_SOURCE_STEP & 1U) != 0,
                        .names = problem->labels};
  const struct {
    const char *name;
    sfit_source source;
    bool present;
    bool paired;
  } tables[CHAIN_TABLES] = {
      [ITEMS] = {"label", SFIT_SOURCE_ITEM, true, false},
      [TRANSITIONS] = {"transition", SFIT_SOURCE_CONSTANT, chain->transitions, true},
      [FIRST] = {"first", SFIT_SOURCE_CONSTANT, chain->boundaries, false},
      [LAST] = {"last", SFIT_SOURCE_CONSTANT, chain->boundaries, false},
      [STEPS] = {"step", SFIT_SOURCE_STEP, true, true},
  };
  for (size_t t = 0; t < (size_t)STEPS + chain->steps; t++) {
    const bool paired = tables[t].paired;
    const sfit_table table = {.size = sizeof table,
                              .name = tables[t].name,
                              .source = tables[t].source,
                              .columns = tables[t].present * labels * (paired ? labels : 1),
                              .names = problem->labels,
                              .second_names = paired ? problem->labels : NULL,
                              .second_count = paired ? labels : 0,
                              .separator = " -> "};
    SFIT_TRY(problem->add_table(problem, &table));
  }
  SFIT_TRY(sfit_triples_create(problem, chain));
  problem->absent = chain->steps || chain->triples != NULL ? SFIT_OP_COVARIANCE : 0;
  return sfit_chain_read_scheme(problem, chain);
}

static sfit_status parts(const void *self, sfit_context *context, const sfit_example *example,
                         const int32_t *output, sfit_parts *sink) {
  const sfit_chain *chain = self;
  const size_t items = example->items;
  const size_t fault = sfit_chain_scheme_fault(chain, output, items);
  if (fault != SIZE_MAX) {
    return SFIT_FAIL(context->error, SFIT_IMPOSSIBLE,
                     "%s forbids the step from %s to %s, at item %zu of this sequence; correct the "
                     "tags, or remove structure.scheme",
                     chain->scheme, fault > 0 ? chain->names[output[fault - 1]] : "the start",
                     fault < items ? chain->names[output[fault]] : "the end",
                     sfit_min(fault + 1, items));
  }
  if (chain->boundaries) {
    sink->add(sink, FIRST, 0, (size_t)output[0]);
  }
  sink->add(sink, ITEMS, 0, (size_t)output[0]);
  for (size_t t = 1; t < items; t++) {
    const size_t step = (size_t)output[t - 1] * chain->labels + (size_t)output[t];
    if (chain->transitions) {
      sink->add(sink, TRANSITIONS, 0, step);
    }
    if (chain->steps) {
      sink->add(sink, STEPS, t - 1, step);
    }
    if (chain->triples != NULL && t > 1) {
      sfit_triple_part(chain, output + t - 2, sink);
    }
    sink->add(sink, ITEMS, t, (size_t)output[t]);
  }
  if (chain->boundaries) {
    sink->add(sink, LAST, 0, (size_t)output[items - 1]);
  }
  return SFIT_OK;
}

static double unless_forbidden(const sfit_chain *chain, size_t i, size_t j, double score) {
  return chain->forbidden != NULL && chain->forbidden[i * (chain->labels + 1) + j] ? -INFINITY
                                                                                   : score;
}

static void fill_steps(const sfit_chain *chain, const double *transitions, sfit_chain_prepared *p) {
  const size_t labels = chain->labels;
  const size_t width = chain->width;
  double lowest = INFINITY;
  p->shift = -INFINITY;
  for (size_t i = 0; i < labels; i++) {
    for (size_t j = 0; j < labels; j++) {
      const double score =
          unless_forbidden(chain, i, j, chain->transitions ? transitions[i * labels + j] : 0);
      p->from[i * width + j] = p->into[j * width + i] = score;
      p->shift = score > p->shift ? score : p->shift;
      lowest = score < lowest && score > -INFINITY ? score : lowest;
      p->gaps |= score == -INFINITY;
    }
  }
  p->spread = p->shift - lowest;
  p->wild = !isfinite(p->shift) || p->spread > SFIT_CHAIN_SAFE_SPREAD;
  for (size_t cell = 0; !p->wild && cell < labels * width; cell++) {
    p->exp_from[cell] = p->from[cell] - p->shift;
    p->exp_into[cell] = p->into[cell] - p->shift;
  }
  sfit_kernels_active()->exp(p->exp_from, p->exp_from, labels * width);
  sfit_kernels_active()->exp(p->exp_into, p->exp_into, labels * width);
}

static sfit_status prepare(const void *self, sfit_context *context, const double *const *scores,
                           const void **prepared) {
  const sfit_chain *chain = self;
  const size_t labels = chain->labels;
  const size_t matrix = labels * chain->width;
  const size_t cells = 4 * matrix + 2 * chain->width;
  sfit_chain_prepared *p = context->take(context, 1, sizeof *p);
  double *memory = context->take(context, cells, sizeof *memory);
  if (p == NULL || memory == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t cell = 0; cell < cells; cell++) {
    memory[cell] = -INFINITY;
  }
  *p = (sfit_chain_prepared){.from = memory,
                             .into = memory + matrix,
                             .exp_from = memory + 2 * matrix,
                             .exp_into = memory + 3 * matrix,
                             .first = memory + 4 * matrix,
                             .last = memory + 4 * matrix + chain->width};
  fill_steps(chain, scores[TRANSITIONS], p);
  for (size_t j = 0; j < labels; j++) {
    p->first[j] = unless_forbidden(chain, labels, j, chain->boundaries ? scores[FIRST][j] : 0);
    p->last[j] = unless_forbidden(chain, j, labels, chain->boundaries ? scores[LAST][j] : 0);
  }
  *prepared = p;
  return chain->triples != NULL
             ? sfit_triples_prepare(chain, context, scores[chain->triples->table], p)
             : sfit_chain_prepare_sparse(chain, context, scores[TRANSITIONS], p);
}

static sfit_status sum(const sfit_chain *chain, sfit_context *context, sfit_example *const *batch,
                       size_t count, bool expected) {
  return chain->triples != NULL
             ? sfit_second_sum(chain, context, batch, count, expected)
             : sfit_chain_rescaled(chain, context, batch, count,
                                   expected ? SFIT_CHAIN_EXPECTED : SFIT_CHAIN_LOG_Z);
}

static sfit_status log_partition(const void *self, sfit_context *context,
                                 sfit_example *const *batch, size_t count) {
  return sum(self, context, batch, count, false);
}

static sfit_status expected(const void *self, sfit_context *context, sfit_example *const *batch,
                            size_t count) {
  return sum(self, context, batch, count, true);
}

static sfit_status covariance_product(const void *self, sfit_context *context,
                                      sfit_example *const *batch, size_t count) {
  return sfit_chain_rescaled(self, context, batch, count, SFIT_CHAIN_COVARIANCE);
}

static sfit_status top_k(const void *self, sfit_context *context, const sfit_example *example,
                         size_t k, int32_t *outputs, size_t *found) {
  const sfit_chain *chain = self;
  return chain->triples != NULL ? sfit_second_top_k(chain, context, example, k, outputs, found)
                                : sfit_chain_viterbi(chain, context, example, k, outputs, found);
}

static sfit_status sample(const void *self, sfit_context *context, const sfit_example *example,
                          size_t count, int32_t *outputs) {
  const sfit_chain *chain = self;
  return chain->triples != NULL ? sfit_second_sample(chain, context, example, count, outputs)
                                : sfit_chain_sample(chain, context, example, count, outputs);
}

static sfit_status argmax(const void *self, sfit_context *context, const sfit_example *example,
                          int32_t *output) {
  return top_k(self, context, example, 1, output, &(size_t){0});
}

// A label's probability is its part's expected count.
static sfit_status marginals(const void *self, sfit_context *context, const sfit_example *example,
                             double *probabilities) {
  const size_t stride = example->strides[ITEMS];
  double *tables[CHAIN_TABLES + 1] = {
      context->take(context, example->items, stride * sizeof(double))};
  if (tables[ITEMS] == NULL) {
    return SFIT_NO_MEMORY;
  }
  memset(tables[ITEMS], 0, example->items * stride * sizeof(double));
  sfit_example copy = *example;
  copy.marginals = tables;
  copy.coefficient = 1;
  SFIT_TRY(expected(self, context, &(sfit_example *){&copy}, 1));
  for (size_t t = 0; t < example->items; t++) {
    memcpy(probabilities + t * example->values, tables[ITEMS] + t * stride,
           example->values * sizeof(double));
  }
  return copy.log_z > -INFINITY ? SFIT_OK : sfit_chain_impossible(context);
}

const sfit_option sfit_chain_options[] = {
    {"order", SFIT_OPTION_INTEGER, NULL, 1, 2, NULL,
     "2 adds a weight for each triple of adjacent labels (1)"},
    {"boundaries", SFIT_OPTION_FLAG, "false", 0, 0, NULL,
     "weights for the first and the last label"},
    {"scheme", SFIT_OPTION_TEXT, "none", 0, 0, "none|iob2|iobes",
     "train in this tag scheme, whichever the data is in, and predict only well-formed spans"},
    {0},
};

const sfit_structure sfit_chain_sequence = {
    .size = sizeof(sfit_structure),
    .name = "chain",
    .task = SFIT_TASK_SEQUENCE,
    .help = "a linear-chain CRF: a weight for each step between labels",
    .options = sfit_chain_options,
    .option_size = sizeof(sfit_option),
    .create = create,
    .parts = parts,
    .log_partition = log_partition,
    .expected = expected,
    .argmax = argmax,
    .log_count = sfit_chain_log_count,
    .outputs = sfit_chain_outputs,
    .learn = sfit_triples_learn,
    .prepare = prepare,
    .marginals = marginals,
    .top_k = top_k,
    .sample = sample,
    .covariance_product = covariance_product,
    .costs = SFIT_COSTS_IN_TABLE,
    .learn_option = "order",
    .span_probabilities = sfit_chain_span_probabilities,
};
