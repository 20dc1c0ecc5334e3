// SPDX-License-Identifier: GPL-3.0-or-later
// The operations of a chain with a tag scheme. Each turns its example into one over states, calls
// the plain chain, and turns the result back into tags.
#include "structures/chain/recoded.h"

#include "core/base/memory.h"

enum { TABLES = CHAIN_TABLES + 1 }; // with the triples

static const sfit_structure *const plain = &sfit_chain_sequence;

typedef struct both_prepared {
  const void *chain;
  const void *stepped;
} both_prepared;

// An example as one of the two plain chains takes it.
typedef struct translated {
  sfit_example example;
  const sfit_chain *chain;
  size_t strides[TABLES];
  const double *scores[TABLES];
  double *marginals[TABLES];
} translated;

// The place in `chain` of one of the structure's tables.
static size_t place_of(const sfit_recoded *r, const sfit_chain *chain, size_t table) {
  return table + (table >= STEPS && chain->steps && !r->chain->steps);
}

static size_t table_count(const sfit_recoded *r) {
  return (size_t)STEPS + r->chain->steps + (r->chain->triples != NULL);
}

static sfit_status prepare(const void *self, sfit_context *context, const double *const *scores,
                           const void **prepared) {
  const sfit_recoded *r = self;
  both_prepared *both = context->take(context, 1, sizeof *both);
  if (both == NULL) {
    return SFIT_NO_MEMORY;
  }
  *prepared = both;
  SFIT_TRY(plain->prepare(r->chain, context, scores, &both->chain));
  both->stepped = both->chain;
  if (r->stepped == NULL || r->stepped == r->chain) {
    return SFIT_OK;
  }
  const double *moved[TABLES] = {0};
  for (size_t t = 0; t < table_count(r); t++) {
    moved[place_of(r, r->stepped, t)] = scores[t];
  }
  return plain->prepare(r->stepped, context, moved, &both->stepped);
}

// Gives the context that chain's prepared tables. The caller puts its own back.
static const both_prepared *enter(const sfit_recoded *r, const sfit_chain *chain,
                                  sfit_context *context) {
  const both_prepared *both = context->prepared;
  context->prepared = chain == r->chain ? both->chain : both->stepped;
  return both;
}

// A copy of the table, or zeros for null. Null if no memory is left.
static double *copy_table(sfit_context *context, const double *table, size_t rows, size_t stride) {
  double *copy = context->take(context, rows + 1, stride * sizeof *copy);
  if (copy != NULL && table != NULL) {
    memcpy(copy, table, rows * stride * sizeof *copy);
  } else if (copy != NULL) {
    memset(copy, 0, rows * stride * sizeof *copy);
  }
  return copy;
}

// Whether item i has a neighbour that its tag depends on.
static bool has_step(const sfit_recoded *r, size_t i, size_t items) {
  return r->reads_neighbour && (r->spelling.marks_starts ? i > 0 : i + 1 < items);
}

// The cell of the step between item i in that state and its neighbour in the other.
static size_t step_cell(const sfit_recoded *r, const translated *to, size_t i, size_t state,
                        size_t other) {
  return r->spelling.marks_starts ? (i - 1) * to->strides[STEPS] + other * r->states + state
                                  : i * to->strides[STEPS] + state * r->states + other;
}

// Moves what the example says of tags, that they are allowed or have a cost, into the scores.
static sfit_status add_tag_scores(const sfit_recoded *r, sfit_context *context,
                                  const sfit_example *example, translated *to) {
  const size_t n = example->items;
  int32_t *gold = context->take(context, n, sizeof *gold);
  double *items = copy_table(context, to->scores[ITEMS], n, to->strides[ITEMS]);
  double *steps = r->reads_neighbour
                      ? copy_table(context, to->scores[STEPS], n - 1, to->strides[STEPS])
                      : items;
  if (gold == NULL || items == NULL || steps == NULL) {
    return SFIT_NO_MEMORY;
  }
  if (example->cost != 0) {
    sfit_spelling_gold(&r->spelling, example, gold);
  }
  for (size_t i = 0; i < n; i++) {
    for (size_t state = 0; state < r->states; state++) {
      for (size_t other = 0; has_step(r, i, n) && other < r->states; other++) {
        steps[step_cell(r, to, i, state, other)] +=
            sfit_tag_score(example, gold, i, sfit_recoded_tag(r, state, other));
      }
      if (!has_step(r, i, n)) {
        items[i * to->strides[ITEMS] + state] +=
            sfit_tag_score(example, gold, i, sfit_recoded_tag(r, state, r->states));
      }
    }
  }
  to->scores[ITEMS] = items;
  to->scores[STEPS] = r->reads_neighbour ? steps : to->scores[STEPS];
  return SFIT_OK;
}

static sfit_status translate(const sfit_recoded *r, sfit_context *context,
                             const sfit_example *example, bool counts_tags, translated *to) {
  const bool scores_tags = counts_tags || example->allowed != NULL || example->cost != 0;
  *to = (translated){.example = *example,
                     .chain = scores_tags && r->reads_neighbour ? r->stepped : r->chain};
  to->strides[STEPS] = sfit_kernels_stride(r->states * r->states);
  for (size_t t = 0; t < table_count(r); t++) {
    const size_t place = place_of(r, to->chain, t);
    to->strides[place] = example->strides[t];
    to->scores[place] = example->scores[t];
    to->marginals[place] = example->marginals != NULL ? example->marginals[t] : NULL;
  }
  to->example.values = r->states;
  to->example.allowed = NULL;
  to->example.cost = 0;
  to->example.gold = NULL;
  to->example.strides = to->strides;
  to->example.scores = to->scores;
  to->example.marginals = to->marginals;
  return scores_tags ? add_tag_scores(r, context, example, to) : SFIT_OK;
}

// ---- Sums ----

typedef sfit_status batch_operation(const void *self, sfit_context *context,
                                    sfit_example *const *batch, size_t count);

static sfit_status call_batch(const sfit_recoded *r, const sfit_chain *chain, sfit_context *context,
                              sfit_example *const *batch, size_t count,
                              batch_operation *operation) {
  const both_prepared *both = enter(r, chain, context);
  const sfit_status status = count > 0 ? operation(chain, context, batch, count) : SFIT_OK;
  context->prepared = both;
  return status;
}

static sfit_status sum(const sfit_recoded *r, sfit_context *context, sfit_example *const *batch,
                       size_t count, batch_operation *operation) {
  translated *all = context->take(context, count, sizeof *all);
  sfit_example **lists = context->take(context, count, 2 * sizeof(sfit_example *));
  if (all == NULL || lists == NULL) {
    return SFIT_NO_MEMORY;
  }
  size_t counts[2] = {0}; // for `chain`, and for `stepped`
  for (size_t e = 0; e < count; e++) {
    SFIT_TRY(translate(r, context, batch[e], false, &all[e]));
    const size_t list = all[e].chain != r->chain;
    lists[list * count + counts[list]++] = &all[e].example;
  }
  SFIT_TRY(call_batch(r, r->chain, context, lists, counts[0], operation));
  SFIT_TRY(call_batch(r, r->stepped, context, lists + count, counts[1], operation));
  for (size_t e = 0; e < count; e++) {
    batch[e]->log_z = all[e].example.log_z;
  }
  return SFIT_OK;
}

static sfit_status log_partition(const void *self, sfit_context *context,
                                 sfit_example *const *batch, size_t count) {
  return sum(self, context, batch, count, plain->log_partition);
}

static sfit_status expected(const void *self, sfit_context *context, sfit_example *const *batch,
                            size_t count) {
  return sum(self, context, batch, count, plain->expected);
}

static sfit_status covariance_product(const void *self, sfit_context *context,
                                      sfit_example *const *batch, size_t count) {
  return sum(self, context, batch, count, plain->covariance_product);
}

static void add_marginal(double *row, int32_t tag, double probability) {
  if (tag != SFIT_NO_TAG) {
    row[tag] += probability;
  }
}

static sfit_status marginals(const void *self, sfit_context *context, const sfit_example *example,
                             double *probabilities) {
  const sfit_recoded *r = self;
  const size_t n = example->items;
  translated to;
  SFIT_TRY(translate(r, context, example, true, &to));
  double *items = copy_table(context, NULL, n, to.strides[ITEMS]);
  double *steps = copy_table(context, NULL, r->reads_neighbour ? n : 0, to.strides[STEPS]);
  if (items == NULL || steps == NULL) {
    return SFIT_NO_MEMORY;
  }
  memset(to.marginals, 0, sizeof to.marginals);
  to.marginals[ITEMS] = items;
  to.marginals[STEPS] = r->reads_neighbour ? steps : NULL;
  to.example.coefficient = 1;
  SFIT_TRY(call_batch(r, to.chain, context, &(sfit_example *){&to.example}, 1, plain->expected));
  memset(probabilities, 0, n * example->values * sizeof *probabilities);
  for (size_t i = 0; i < n; i++) {
    double *row = probabilities + i * example->values;
    for (size_t state = 0; state < r->states; state++) {
      for (size_t other = 0; has_step(r, i, n) && other < r->states; other++) {
        add_marginal(row, sfit_recoded_tag(r, state, other),
                     steps[step_cell(r, &to, i, state, other)]);
      }
      if (!has_step(r, i, n)) {
        add_marginal(row, sfit_recoded_tag(r, state, r->states),
                     items[i * to.strides[ITEMS] + state]);
      }
    }
  }
  return to.example.log_z > -INFINITY ? SFIT_OK : sfit_chain_impossible(context);
}

static sfit_status span_probabilities(const void *self, sfit_context *context,
                                      const sfit_example *example, sfit_tagged_span *spans,
                                      size_t count) {
  translated to;
  SFIT_TRY(translate(self, context, example, false, &to));
  const both_prepared *both = enter(self, to.chain, context);
  const sfit_status status =
      plain->span_probabilities(to.chain, context, &to.example, spans, count);
  context->prepared = both;
  return status;
}

// ---- Outputs ----

// From states to tags, in place, for `count` outputs of n items.
static void write_tags(const sfit_recoded *r, int32_t *outputs, size_t count, size_t n) {
  for (size_t o = 0; o < count; o++) {
    size_t neighbour = r->states;
    for (size_t step = 0; step < n; step++) {
      int32_t *item = outputs + o * n + (r->spelling.marks_starts ? step : n - 1 - step);
      const size_t state = (size_t)*item;
      *item = sfit_recoded_tag(r, state, neighbour);
      neighbour = state;
    }
  }
}

static sfit_status top_k(const void *self, sfit_context *context, const sfit_example *example,
                         size_t k, int32_t *outputs, size_t *found) {
  translated to;
  SFIT_TRY(translate(self, context, example, false, &to));
  const both_prepared *both = enter(self, to.chain, context);
  const sfit_status status = plain->top_k(to.chain, context, &to.example, k, outputs, found);
  context->prepared = both;
  write_tags(self, outputs, status == SFIT_OK ? *found : 0, example->items);
  return status;
}

static sfit_status argmax(const void *self, sfit_context *context, const sfit_example *example,
                          int32_t *output) {
  return top_k(self, context, example, 1, output, &(size_t){0});
}

static sfit_status sample(const void *self, sfit_context *context, const sfit_example *example,
                          size_t count, int32_t *outputs) {
  translated to;
  SFIT_TRY(translate(self, context, example, false, &to));
  const both_prepared *both = enter(self, to.chain, context);
  const sfit_status status = plain->sample(to.chain, context, &to.example, count, outputs);
  context->prepared = both;
  write_tags(self, outputs, status == SFIT_OK ? count : 0, example->items);
  return status;
}

static sfit_status parts(const void *self, sfit_context *context, const sfit_example *example,
                         const int32_t *output, sfit_parts *sink) {
  const sfit_recoded *r = self;
  const size_t n = example->items;
  if (r->verbatim) {
    return plain->parts(r->chain, context, example, output, sink);
  }
  for (size_t start = 0, before = 0; start < n;) {
    const sfit_segment segment = sfit_spelling_read(&r->spelling, output, n, start);
    SFIT_TRY(sfit_spelling_check(&r->spelling, segment, before, context->error));
    start += segment.length;
    before = segment.type;
  }
  int32_t *states = context->take(context, n, sizeof *states);
  if (states == NULL) {
    return SFIT_NO_MEMORY;
  }
  sfit_recoded_states(r, output, n, states);
  return plain->parts(r->chain, context, example, states, sink);
}

static double log_count(const void *self, const sfit_example *example) {
  const sfit_recoded *r = self;
  sfit_example of_states = *example;
  of_states.values = r->states;
  return plain->log_count(r->chain, &of_states);
}

typedef struct writer {
  sfit_visitor visitor;
  const sfit_recoded *r;
  size_t items;
  int32_t *output;
  sfit_visitor *next;
} writer;

static sfit_status pass_as_tags(sfit_visitor *visitor, const int32_t *states) {
  const writer *w = (const writer *)visitor;
  memcpy(w->output, states, w->items * sizeof *states);
  write_tags(w->r, w->output, 1, w->items);
  return w->next->visit(w->next, w->output);
}

static sfit_status walk_outputs(const void *self, sfit_context *context,
                                const sfit_example *example, sfit_visitor *visitor) {
  const sfit_recoded *r = self;
  int32_t *output = context->take(context, example->items, sizeof *output);
  writer w = {{sizeof(sfit_visitor), pass_as_tags}, r, example->items, output, visitor};
  sfit_example of_states = *example;
  of_states.values = r->states;
  return output != NULL ? plain->outputs(r->chain, context, &of_states, &w.visitor)
                        : SFIT_NO_MEMORY;
}

const sfit_structure sfit_chain_recoded = {
    .size = sizeof(sfit_structure),
    .name = "chain",
    .task = SFIT_TASK_SEQUENCE,
    .options = sfit_chain_options,
    .option_size = sizeof(sfit_option),
    .create = sfit_recoded_create,
    .parts = parts,
    .log_partition = log_partition,
    .expected = expected,
    .argmax = argmax,
    .log_count = log_count,
    .outputs = walk_outputs,
    .learn = sfit_recoded_learn,
    .prepare = prepare,
    .marginals = marginals,
    .top_k = top_k,
    .sample = sample,
    .covariance_product = covariance_product,
    .costs = SFIT_COSTS_OWN,
    .span_probabilities = span_probabilities,
};
