// SPDX-License-Identifier: GPL-3.0-or-later
// Variables that do not interact: the baseline of each task, and the choice among candidates.
#include "core/base/error.h"
#include "structures/softmax/softmax.h"
#include "structures/span_walk.h"
#include "structures/walk.h"

#include <math.h>

static sfit_status add_table(sfit_problem *problem, const char *name, sfit_source source,
                             const char *const *names, size_t columns) {
  return problem->add_table(problem, &(sfit_table){.size = sizeof(sfit_table),
                                                   .name = name,
                                                   .source = source,
                                                   .columns = columns,
                                                   .names = names});
}

// ---- Sequences: a row of the table for each item ----

static sfit_status sequence_shape(const void *self, sfit_context *context,
                                  const sfit_example *example, sfit_softmax_shape *shape) {
  (void)self, (void)context;
  shape->step = example->strides[0];
  return SFIT_OK;
}

typedef struct sequence {
  sfit_softmax softmax; // first, since the shared operations take it for `self`
  const char *const *labels;
} sequence;

static sfit_status sequence_create(sfit_problem *problem, const void **self) {
  sequence *instance = problem->allocate(problem, 1, sizeof *instance);
  if (instance == NULL) {
    return SFIT_NO_MEMORY;
  }
  *instance = (sequence){{sequence_shape}, problem->labels};
  *self = instance;
  return add_table(problem, "label", SFIT_SOURCE_ITEM, problem->labels, problem->label_count);
}

static sfit_status sequence_parts(const void *self, sfit_context *context,
                                  const sfit_example *example, const int32_t *output,
                                  sfit_parts *parts) {
  (void)self, (void)context;
  for (size_t i = 0; i < example->items; i++) {
    parts->add(parts, 0, i, (size_t)output[i]);
  }
  return SFIT_OK;
}

typedef struct item_walk {
  sfit_span_walk walk; // first, so that the callback finds the rest
  const double *marginals;
} item_walk;

static const double *label_before(sfit_span_walk *walk, size_t t, size_t state) {
  (void)state;
  return ((const item_walk *)walk)->marginals + (t - 1) * walk->labels;
}

static sfit_status sequence_spans(const void *self, sfit_context *context,
                                  const sfit_example *example, sfit_tagged_span *spans,
                                  size_t count) {
  const size_t labels = example->values;
  double *marginals = context->take(context, example->items, labels * sizeof *marginals);
  if (marginals == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(sfit_softmax_marginals(self, context, example, marginals));
  item_walk w = {{example->items, labels, ((const sequence *)self)->labels, 1,
                  marginals + (example->items - 1) * labels, label_before},
                 marginals};
  return sfit_span_walk_run(&w.walk, context, spans, count);
}

const sfit_structure sfit_independent_sequence = {
    .size = sizeof(sfit_structure),
    .name = "independent",
    .task = SFIT_TASK_SEQUENCE,
    .help = "a softmax over the labels for each item",
    .create = sequence_create,
    .parts = sequence_parts,
    .log_count = sfit_walk_log_count,
    .outputs = sfit_walk_outputs,
    SFIT_SOFTMAX_OPERATIONS,
    .costs = SFIT_COSTS_IN_TABLE,
    .span_probabilities = sequence_spans,
};

// ---- Label sets: column j is "label j is on", and off scores 0 ----

static sfit_status label_set_shape(const void *self, sfit_context *context,
                                   const sfit_example *example, sfit_softmax_shape *shape) {
  (void)self, (void)context, (void)example;
  shape->step = 1;
  shape->first = 1;
  return SFIT_OK;
}

static sfit_status label_set_create(sfit_problem *problem, const void **self) {
  static const sfit_softmax instance = {label_set_shape};
  *self = &instance;
  return add_table(problem, "label", SFIT_SOURCE_EXAMPLE, problem->labels, problem->label_count);
}

static sfit_status label_set_parts(const void *self, sfit_context *context,
                                   const sfit_example *example, const int32_t *output,
                                   sfit_parts *parts) {
  (void)self, (void)context;
  for (size_t j = 0; j < example->variables; j++) {
    if (output[j] != 0) {
      parts->add(parts, 0, 0, j);
    }
  }
  return SFIT_OK;
}

const sfit_structure sfit_independent_label_set = {
    .size = sizeof(sfit_structure),
    .name = "independent",
    .task = SFIT_TASK_LABEL_SET,
    .help = "a logistic regression for each label",
    .create = label_set_create,
    .parts = label_set_parts,
    .log_count = sfit_walk_log_count,
    .outputs = sfit_walk_outputs,
    SFIT_SOFTMAX_OPERATIONS,
    .costs = SFIT_COSTS_IN_TABLE,
};

// ---- Choices: the table's one column is a single softmax ----

static sfit_status choice_shape(const void *self, sfit_context *context,
                                const sfit_example *example, sfit_softmax_shape *shape) {
  (void)self, (void)context;
  shape->step = example->values;
  return SFIT_OK;
}

static sfit_status choice_create(sfit_problem *problem, const void **self) {
  static const sfit_softmax instance = {choice_shape};
  static const char *const names[] = {"chosen"};
  *self = &instance;
  return add_table(problem, "candidate", SFIT_SOURCE_CANDIDATE, names, 1);
}

static sfit_status choice_parts(const void *self, sfit_context *context,
                                const sfit_example *example, const int32_t *output,
                                sfit_parts *parts) {
  (void)self, (void)context, (void)example;
  parts->add(parts, 0, (size_t)output[0], 0);
  return SFIT_OK;
}

static const sfit_option choice_options[] = {
    {.name = "of",
     .type = SFIT_OPTION_TEXT,
     .help = "a plug-in's structure to list the outputs of, in place of the candidates"},
    {0},
};

const sfit_structure sfit_choice = {
    .size = sizeof(sfit_structure),
    .name = "enumerate",
    .task = SFIT_TASK_CHOICE,
    .help = "a softmax over the listed candidates, each with its own features",
    .options = choice_options,
    .option_size = sizeof(sfit_option),
    .create = choice_create,
    .parts = choice_parts,
    .log_count = sfit_walk_log_count,
    .outputs = sfit_walk_outputs,
    SFIT_SOFTMAX_OPERATIONS,
    .costs = SFIT_COSTS_IN_TABLE,
};

// ---- Trees: each word picks any head but itself, so the result may hold a cycle ----

static sfit_status tree_shape(const void *self, sfit_context *context, const sfit_example *example,
                              sfit_softmax_shape *shape) {
  (void)self;
  const size_t heads = example->values;
  uint8_t *allowed = context->take(context, example->items, heads);
  if (allowed == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t i = 0; i < example->items; i++) {
    for (size_t h = 0; h < heads; h++) {
      allowed[i * heads + h] =
          h != i + 1 && (example->allowed == NULL || example->allowed[i * heads + h]);
    }
  }
  shape->step = heads;
  shape->allowed = allowed;
  return SFIT_OK;
}

static sfit_status tree_create(sfit_problem *problem, const void **self) {
  static const sfit_softmax instance = {tree_shape};
  static const char *const names[] = {"arc"};
  *self = &instance;
  return add_table(problem, "arc", SFIT_SOURCE_ARC, names, 1);
}

static sfit_status tree_parts(const void *self, sfit_context *context, const sfit_example *example,
                              const int32_t *output, sfit_parts *parts) {
  (void)self;
  for (size_t i = 0; i < example->items; i++) {
    if ((size_t)output[i] == i + 1) {
      return SFIT_FAIL(context->error, SFIT_IMPOSSIBLE, "word %zu is its own head", i + 1);
    }
    parts->add(parts, 0, i * example->values + (size_t)output[i], 0);
  }
  return SFIT_OK;
}

static double tree_log_count(const void *self, const sfit_example *example) {
  (void)self;
  return (double)example->items * log((double)example->items);
}

typedef struct head_filter {
  sfit_visitor visitor; // first, so that the callback finds the rest
  sfit_visitor *next;
  size_t words;
} head_filter;

static sfit_status skip_own_heads(sfit_visitor *visitor, const int32_t *output) {
  const head_filter *filter = (const head_filter *)visitor;
  for (size_t i = 0; i < filter->words; i++) {
    if ((size_t)output[i] == i + 1) {
      return SFIT_OK;
    }
  }
  return filter->next->visit(filter->next, output);
}

static sfit_status tree_outputs(const void *self, sfit_context *context,
                                const sfit_example *example, sfit_visitor *visitor) {
  head_filter filter = {{sizeof(sfit_visitor), skip_own_heads}, visitor, example->items};
  return sfit_walk_outputs(self, context, example, &filter.visitor);
}

const sfit_structure sfit_independent_tree = {
    .size = sizeof(sfit_structure),
    .name = "independent",
    .task = SFIT_TASK_TREE,
    .help = "a softmax over the heads for each word; the result need not be a tree",
    .create = tree_create,
    .parts = tree_parts,
    .log_count = tree_log_count,
    .outputs = tree_outputs,
    SFIT_SOFTMAX_OPERATIONS,
    .costs = SFIT_COSTS_IN_TABLE,
};
