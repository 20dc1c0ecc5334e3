// SPDX-License-Identifier: GPL-3.0-or-later
// The descriptors of the tree structures, with and without relations. They differ in their
// algorithm and their rules alone.
#include "core/base/memory.h"
#include "core/kernels/kernels.h"
#include "structures/decisions.h"
#include "structures/trees/heads.h"
#include "structures/trees/relations.h"

#include <string.h>

static sfit_status create(sfit_problem *problem, sfit_trees rules, const void **self) {
  static const char *const names[] = {"arc"};
  sfit_trees *trees = problem->allocate(problem, 1, sizeof *trees);
  if (trees == NULL) {
    return SFIT_NO_MEMORY;
  }
  const bool labelled = problem->label_count > 0;
  *trees = rules;
  trees->single_root = rules.acyclic && problem->setting(problem, "single_root")->number != 0;
  trees->relations = problem->label_count;
  trees->per_word = labelled ? 2 : 1;
  *self = trees;
  const sfit_table arcs = {
      .size = sizeof arcs, .name = "arc", .source = SFIT_SOURCE_ARC, .columns = 1, .names = names};
  SFIT_TRY(problem->add_table(problem, &arcs));
  return labelled ? sfit_relations_add_table(problem) : SFIT_OK;
}

static sfit_status list_parts(const void *self, sfit_context *context, const sfit_example *example,
                              const int32_t *output, sfit_parts *parts) {
  const sfit_trees *trees = self;
  const size_t n = example->items;
  SFIT_TRY(sfit_trees_check(trees, context, n, output));
  for (size_t word = 0; word < n; word++, output += trees->per_word) {
    parts->add(parts, 0, word * (n + 1) + (size_t)output[0], 0);
    if (trees->relations > 0) {
      sfit_relations_add_parts(trees->relations, word, (size_t)output[0], (size_t)output[1], parts);
    }
  }
  return SFIT_OK;
}

typedef struct sentence {
  sfit_decisions decisions; // first, so that its callbacks find the rest
  const sfit_trees *trees;
  sfit_arcs arcs;
  sfit_relations relations; // zeroed if there are none
} sentence;

// Room for sentences of up to n words.
static sfit_status reserve(const sfit_trees *trees, sfit_context *context, size_t n, sentence *s) {
  *s = (sentence){.trees = trees, .arcs = {.single_root = trees->single_root}};
  const size_t square = (n + 1) * (n + 1);
  const size_t padded = square + (n + 1) * sfit_kernels_active()->lanes;
  s->arcs.scores = context->take(context, padded, (2 + trees->algorithm->squares) * sizeof(double));
  s->arcs.order = context->take(context, 6 * n + 3, sizeof(size_t));
  s->arcs.heads = context->take(context, n, sizeof(int32_t));
  if (s->arcs.scores == NULL || s->arcs.order == NULL || s->arcs.heads == NULL) {
    return SFIT_NO_MEMORY;
  }
  s->arcs.marginals = s->arcs.scores + square;
  s->arcs.scratch = s->arcs.marginals + square;
  return trees->relations > 0 ? sfit_relations_reserve(trees->relations, n, context, &s->relations)
                              : SFIT_OK;
}

// `fold_in` adds the relations to the arcs' scores.
static void load(sentence *s, const sfit_example *example,
                 void (*fold_in)(sfit_relations *, sfit_arcs *)) {
  const size_t n = s->arcs.words = example->items;
  for (size_t word = 0; word < n; word++) {
    double *row = memcpy(s->arcs.scores + word * (n + 1), example->scores[0] + word * (n + 1),
                         (n + 1) * sizeof *row);
    sfit_arcs_restrict(example, word * s->trees->per_word, n + 1, row);
    row[word + 1] = -INFINITY;
  }
  if (s->relations.count > 0) {
    sfit_relations_load(&s->relations, example);
    fold_in(&s->relations, &s->arcs);
  }
}

static double sum_sentence(sentence *s, const sfit_example *example) {
  load(s, example, sfit_relations_sum_out);
  s->trees->algorithm->sum(&s->arcs);
  return s->arcs.log_z;
}

static void add_expected(sentence *s, const sfit_example *example) {
  for (size_t arc = 0; arc < example->items * (example->items + 1); arc++) {
    example->marginals[0][arc] += example->coefficient * s->arcs.marginals[arc];
  }
  if (s->relations.count > 0) {
    sfit_relations_find_marginals(&s->relations, &s->arcs);
    sfit_relations_add_expected(&s->relations, example);
  }
}

static sfit_status sum_batch(const void *self, sfit_context *context, sfit_example *const *batch,
                             size_t count, bool with_marginals) {
  size_t longest = 1;
  for (size_t e = 0; e < count; e++) {
    longest = sfit_max(longest, batch[e]->items);
  }
  sentence s;
  SFIT_TRY(reserve(self, context, longest, &s));
  for (size_t e = 0; e < count; e++) {
    batch[e]->log_z = sum_sentence(&s, batch[e]);
    if (with_marginals && batch[e]->log_z > -INFINITY) {
      add_expected(&s, batch[e]);
    }
  }
  return SFIT_OK;
}

static sfit_status log_partition(const void *self, sfit_context *context,
                                 sfit_example *const *batch, size_t count) {
  return sum_batch(self, context, batch, count, false);
}

static sfit_status expected(const void *self, sfit_context *context, sfit_example *const *batch,
                            size_t count) {
  return sum_batch(self, context, batch, count, true);
}

static sfit_status sum_one(const void *self, sfit_context *context, const sfit_example *example,
                           sentence *s) {
  SFIT_TRY(reserve(self, context, example->items, s));
  return sum_sentence(s, example) > -INFINITY ? SFIT_OK : SFIT_ARCS_NONE_ALLOWED(context->error);
}

static sfit_status marginals(const void *self, sfit_context *context, const sfit_example *example,
                             double *probabilities) {
  sentence s;
  SFIT_TRY(sum_one(self, context, example, &s));
  const size_t heads = example->items + 1;
  memset(probabilities, 0, example->variables * example->values * sizeof *probabilities);
  if (s.relations.count > 0) {
    sfit_relations_find_marginals(&s.relations, &s.arcs);
  }
  for (size_t word = 0; word < example->items; word++) {
    double *row = probabilities + word * s.trees->per_word * example->values;
    memcpy(row, s.arcs.marginals + word * heads, heads * sizeof *row);
    if (s.relations.count > 0) {
      sfit_relations_of_word(&s.relations, word, row + example->values);
    }
  }
  return SFIT_OK;
}

// ---- The best outputs: the algorithm's decisions, and then a step a word, for its relation ----

static size_t head_steps(const sentence *s) {
  return s->trees->algorithm->steps_per_word * s->arcs.words;
}

static size_t option_scores(sfit_decisions *decisions, size_t step, const int32_t *output,
                            double *scores) {
  (void)output;
  sentence *s = (sentence *)decisions;
  if (step < head_steps(s)) {
    return s->trees->algorithm->options(&s->arcs, step, scores);
  }
  const size_t word = step - head_steps(s);
  if (word == s->arcs.words) {
    return 0;
  }
  scores[0] = 0;
  if (s->relations.count > 0) {
    sfit_relations_score(&s->relations, word, (size_t)s->arcs.heads[word], scores);
  }
  return sfit_max(s->relations.count, 1);
}

static void take_option(sfit_decisions *decisions, size_t step, size_t option, int32_t *output) {
  sentence *s = (sentence *)decisions;
  if (step < head_steps(s)) {
    s->trees->algorithm->take(&s->arcs, step, option);
    return;
  }
  const size_t word = step - head_steps(s);
  output[word * s->trees->per_word] = s->arcs.heads[word];
  if (s->relations.count > 0) {
    output[2 * word + 1] = (int32_t)option;
  }
}

static sfit_decisions *decisions_of(sentence *s, const sfit_example *example) {
  s->decisions = (sfit_decisions){.variables = example->variables,
                                  .most_steps = head_steps(s) + example->items,
                                  .most_options = example->values,
                                  .options = option_scores,
                                  .take = take_option};
  return &s->decisions;
}

// For k above 1 the algorithm must be a dynamic program.
static sfit_status top_k(const void *self, sfit_context *context, const sfit_example *example,
                         size_t k, int32_t *outputs, size_t *found) {
  sentence s;
  SFIT_TRY(reserve(self, context, example->items, &s));
  load(&s, example, sfit_relations_maximize_out);
  SFIT_TRY(s.trees->algorithm->maximize(&s.arcs, context));
  return sfit_decisions_top_k(decisions_of(&s, example), context, k, outputs, found);
}

static sfit_status argmax(const void *self, sfit_context *context, const sfit_example *example,
                          int32_t *output) {
  return top_k(self, context, example, 1, output, &(size_t){0});
}

// ---- Samples ----

static sfit_status sample(const void *self, sfit_context *context, const sfit_example *example,
                          size_t count, int32_t *outputs) {
  sentence s;
  SFIT_TRY(sum_one(self, context, example, &s));
  for (size_t i = 0; i < count; i++) {
    SFIT_TRY(s.trees->algorithm->draw(&s.arcs, context));
    for (size_t word = 0; word < example->items; word++, outputs += s.trees->per_word) {
      outputs[0] = s.arcs.heads[word];
      if (s.relations.count > 0) {
        outputs[1] = (int32_t)sfit_relations_draw(&s.relations, word, (size_t)outputs[0],
                                                  context->uniform(context));
      }
    }
  }
  return SFIT_OK;
}

// ---- Descriptors ----

static sfit_status create_spanning(sfit_problem *problem, const void **self) {
  return create(problem, (sfit_trees){.algorithm = &sfit_matrix_tree, .acyclic = true}, self);
}

static sfit_status create_projective(sfit_problem *problem, const void **self) {
  return create(problem,
                (sfit_trees){.algorithm = &sfit_eisner, .acyclic = true, .projective = true}, self);
}

static sfit_status create_independent(sfit_problem *problem, const void **self) {
  return create(problem, (sfit_trees){.algorithm = &sfit_free_heads}, self);
}

static const sfit_option options[] = {
    {.name = "single_root",
     .type = SFIT_OPTION_FLAG,
     .fallback = "true",
     .help = "exactly one word has the root as its head"},
    {0},
};

#define OPERATIONS                                                                                 \
  .size = sizeof(sfit_structure), .option_size = sizeof(sfit_option), .parts = list_parts,         \
  .log_partition = log_partition, .expected = expected, .argmax = argmax,                          \
  .log_count = sfit_trees_log_count, .outputs = sfit_trees_walk, .marginals = marginals,           \
  .sample = sample, .costs = SFIT_COSTS_OWN

#define SPANNING                                                                                   \
  OPERATIONS, .name = "spanning_tree", .options = options, .create = create_spanning,              \
              .help = "dependency trees, projective or not, scored arc by arc"

#define PROJECTIVE                                                                                 \
  OPERATIONS, .name = "projective_tree", .options = options, .create = create_projective,          \
              .help = "dependency trees in which no arcs cross", .top_k = top_k,                   \
              .adjust = sfit_trees_lift, .adjustment = "crossing arcs lifted"

const sfit_structure sfit_spanning_tree = {SPANNING, .task = SFIT_TASK_TREE};
const sfit_structure sfit_spanning_labelled_tree = {SPANNING, .task = SFIT_TASK_LABELLED_TREE};
const sfit_structure sfit_projective_tree = {PROJECTIVE, .task = SFIT_TASK_TREE};
const sfit_structure sfit_projective_labelled_tree = {PROJECTIVE, .task = SFIT_TASK_LABELLED_TREE};

const sfit_structure sfit_independent_labelled_tree = {
    OPERATIONS,
    .name = "independent",
    .task = SFIT_TASK_LABELLED_TREE,
    .help = "a softmax over the heads and relations for each word; the result need not be a tree",
    .create = create_independent,
    .top_k = top_k};
