// SPDX-License-Identifier: GPL-3.0-or-later
// The descriptor of `spanning_tree`, and what makes a list of heads a tree.
#include "core/base/memory.h"
#include "structures/spanning_tree/arcs.h"

#include <string.h>

typedef struct tree_model {
  bool single_root;
} tree_model;

static const sfit_option options[] = {
    {.name = "single_root",
     .type = SFIT_OPTION_FLAG,
     .fallback = "true",
     .help = "exactly one word has the root as its head"},
    {0},
};

static sfit_status create(sfit_problem *problem, const void **self) {
  static const tree_model models[] = {{false}, {true}};
  static const char *const names[] = {"arc"};
  *self = &models[problem->setting(problem, "single_root")->number != 0];
  const sfit_table arcs = {
      .size = sizeof arcs, .name = "arc", .source = SFIT_SOURCE_ARC, .columns = 1, .names = names};
  return problem->add_table(problem, &arcs);
}

static sfit_status check_heads(const tree_model *model, const int32_t *heads, size_t n,
                               sfit_error *error) {
  size_t root = 0;
  for (size_t word = 1; word <= n; word++) {
    const int32_t head = heads[word - 1];
    if (head < 0 || (size_t)head > n) {
      return SFIT_FAIL(error, SFIT_IMPOSSIBLE,
                       "word %zu has head %d, which is outside its sentence; correct the head",
                       word, head);
    }
    if (head == 0 && root != 0 && model->single_root) {
      return SFIT_FAIL(error, SFIT_IMPOSSIBLE,
                       "words %zu and %zu are both roots; correct one, or set "
                       "structure.single_root to false",
                       root, word);
    }
    root = head == 0 ? word : root;
  }
  return SFIT_OK;
}

// Climbs from each word until it meets the root or an earlier climb.
static sfit_status check_no_cycle(sfit_context *context, const int32_t *heads, size_t n) {
  size_t *reached_from = context->take(context, n + 1, sizeof *reached_from);
  if (reached_from == NULL) {
    return SFIT_NO_MEMORY;
  }
  memset(reached_from, 0, (n + 1) * sizeof *reached_from);
  for (size_t start = 1; start <= n; start++) {
    size_t word = start;
    for (; word != 0 && reached_from[word] == 0; word = (size_t)heads[word - 1]) {
      reached_from[word] = start;
    }
    if (reached_from[word] == start) {
      return SFIT_FAIL(
          context->error, SFIT_IMPOSSIBLE,
          "the heads form a cycle through word %zu, so they are not a tree; correct them", word);
    }
  }
  return SFIT_OK;
}

static sfit_status list_parts(const void *self, sfit_context *context, const sfit_example *example,
                              const int32_t *output, sfit_parts *parts) {
  const size_t n = example->items;
  SFIT_TRY(check_heads(self, output, n, context->error));
  SFIT_TRY(check_no_cycle(context, output, n));
  for (size_t i = 0; i < n; i++) {
    parts->add(parts, 0, i * (n + 1) + (size_t)output[i], 0);
  }
  return SFIT_OK;
}

// Room for sentences of up to n words.
static sfit_status reserve(const tree_model *model, sfit_context *context, size_t n,
                           sfit_arcs *arcs) {
  *arcs = (sfit_arcs){.single_root = model->single_root};
  arcs->scores = context->take(context, n * (n + 1), 4 * sizeof(double));
  arcs->order = context->take(context, n, sizeof(size_t));
  if (arcs->scores == NULL || arcs->order == NULL) {
    return SFIT_NO_MEMORY;
  }
  arcs->marginals = arcs->scores + n * (n + 1);
  arcs->scratch = arcs->marginals + n * (n + 1);
  return SFIT_OK;
}

static void load(sfit_arcs *arcs, const sfit_example *example) {
  const size_t n = arcs->words = example->items;
  for (size_t arc = 0; arc < n * (n + 1); arc++) {
    const bool allowed = example->allowed == NULL || example->allowed[arc];
    arcs->scores[arc] = allowed ? example->scores[0][arc * example->strides[0]] : -INFINITY;
  }
  for (size_t i = 0; i < n; i++) {
    arcs->scores[i * (n + 1) + i + 1] = -INFINITY;
  }
}

static void solve(sfit_arcs *arcs, const sfit_example *example) {
  load(arcs, example);
  if (!sfit_arcs_by_determinant(arcs)) {
    sfit_arcs_by_elimination(arcs);
  }
}

static sfit_status sum(const void *self, sfit_context *context, sfit_example *const *batch,
                       size_t count, bool with_marginals) {
  size_t longest = 1;
  for (size_t e = 0; e < count; e++) {
    longest = sfit_max(longest, batch[e]->items);
  }
  sfit_arcs arcs;
  SFIT_TRY(reserve(self, context, longest, &arcs));
  for (size_t e = 0; e < count; e++) {
    sfit_example *example = batch[e];
    solve(&arcs, example);
    example->log_z = arcs.log_z;
    if (!with_marginals || arcs.log_z == -INFINITY) {
      continue;
    }
    for (size_t arc = 0; arc < arcs.words * (arcs.words + 1); arc++) {
      example->marginals[0][arc * example->strides[0]] +=
          example->coefficient * arcs.marginals[arc];
    }
  }
  return SFIT_OK;
}

static sfit_status log_partition(const void *self, sfit_context *context,
                                 sfit_example *const *batch, size_t count) {
  return sum(self, context, batch, count, false);
}

static sfit_status expected(const void *self, sfit_context *context, sfit_example *const *batch,
                            size_t count) {
  return sum(self, context, batch, count, true);
}

static sfit_status marginals(const void *self, sfit_context *context, const sfit_example *example,
                             double *probabilities) {
  sfit_arcs arcs;
  SFIT_TRY(reserve(self, context, example->items, &arcs));
  arcs.marginals = probabilities;
  solve(&arcs, example);
  if (arcs.log_z == -INFINITY) {
    return SFIT_ARCS_NONE_ALLOWED(context->error);
  }
  return SFIT_OK;
}

static sfit_status argmax(const void *self, sfit_context *context, const sfit_example *example,
                          int32_t *output) {
  sfit_arcs arcs;
  SFIT_TRY(reserve(self, context, example->items, &arcs));
  load(&arcs, example);
  return sfit_arcs_best(&arcs, context, output);
}

// Cayley's formula: n^(n - 1) with a single root, and else (n + 1)^(n - 1).
static double log_count(const void *self, const sfit_example *example) {
  const double n = (double)example->items;
  return (n - 1) * log(((const tree_model *)self)->single_root ? n : n + 1);
}

// Whether word i's head leaves the words up to it with no cycle and no second root.
static bool may_extend(const tree_model *model, const int32_t *heads, size_t i) {
  for (size_t j = 0; model->single_root && heads[i] == 0 && j < i; j++) {
    if (heads[j] == 0) {
      return false;
    }
  }
  size_t head = (size_t)heads[i];
  while (head != 0 && head <= i) {
    head = (size_t)heads[head - 1];
  }
  return head != i + 1;
}

static sfit_status walk_outputs(const void *self, sfit_context *context,
                                const sfit_example *example, sfit_visitor *visitor) {
  const size_t n = example->items;
  int32_t *heads = context->take(context, n, sizeof *heads);
  if (heads == NULL) {
    return SFIT_NO_MEMORY;
  }
  heads[0] = -1;
  for (size_t placed = 1; placed > 0;) {
    if ((size_t)++heads[placed - 1] > n) {
      placed--;
    } else if (!may_extend(self, heads, placed - 1)) {
      continue;
    } else if (placed < n) {
      heads[placed++] = -1;
    } else {
      SFIT_TRY(visitor->visit(visitor, heads));
    }
  }
  return SFIT_OK;
}

const sfit_structure sfit_spanning_tree = {
    .size = sizeof(sfit_structure),
    .name = "spanning_tree",
    .task = SFIT_TASK_TREE,
    .help = "dependency trees, projective or not, scored arc by arc",
    .options = options,
    .option_size = sizeof(sfit_option),
    .create = create,
    .parts = list_parts,
    .log_partition = log_partition,
    .expected = expected,
    .argmax = argmax,
    .log_count = log_count,
    .outputs = walk_outputs,
    .marginals = marginals,
    .costs = SFIT_COSTS_IN_TABLE,
};
