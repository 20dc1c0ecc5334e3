// SPDX-License-Identifier: GPL-3.0-or-later
// A plug-in with an oracle of its own: label sets in which exactly k of the n labels are on.
// A dynamic program over "labels so far, how many are on" sums all C(n, k) sets in O(n k).
#include <sfit/structure.h>

#include <math.h>
#include <stdio.h>

typedef struct exactly_k {
  size_t k;
} exactly_k;

static const sfit_option options[] = {
    {"k", SFIT_OPTION_INTEGER, "1", 0, 1e6, NULL, "how many labels are on"},
    {0},
};

static sfit_status create(sfit_problem *problem, const void **instance) {
  exactly_k *self = problem->allocate(problem, 1, sizeof *self);
  if (self == NULL) {
    return SFIT_NO_MEMORY;
  }
  self->k = (size_t)problem->setting(problem, "k")->number;
  if (self->k > problem->label_count) {
    snprintf(problem->error->message, sizeof problem->error->message,
             "structure.k is %zu, and there are %zu labels; lower it", self->k,
             problem->label_count);
    return SFIT_INVALID;
  }
  *instance = self;
  // Table 0 has one row, and its column j is the part "label j is on".
  return problem->add_table(problem, &(sfit_table){.size = sizeof(sfit_table),
                                                   .name = "label",
                                                   .source = SFIT_SOURCE_EXAMPLE,
                                                   .columns = problem->label_count,
                                                   .names = problem->labels});
}

static sfit_status parts(const void *instance, sfit_context *context, const sfit_example *example,
                         const int32_t *output, sfit_parts *receiver) {
  const exactly_k *self = instance;
  size_t on = 0;
  for (size_t j = 0; j < example->variables; j++) {
    if (output[j] == 1) {
      receiver->add(receiver, 0, 0, j);
      on++;
    }
  }
  if (on != self->k) {
    snprintf(context->error->message, sizeof context->error->message,
             "%zu labels are on, and structure.k is %zu", on, self->k);
    return SFIT_IMPOSSIBLE;
  }
  return SFIT_OK;
}

static double log_add(double a, double b) {
  return fmax(a, b) == -INFINITY ? -INFINITY : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

// The score of giving label j this value and c - value of the labels before it the value 1.
static double reach(const sfit_example *example, const double *row, size_t j, size_t c,
                    size_t value) {
  if (c < value || (example->allowed != NULL && !example->allowed[2 * j + value])) {
    return -INFINITY;
  }
  return row[c - value] + (value == 1 ? example->scores[0][j] : 0);
}

// table[j][c] joins the scores of all ways to have c of the first j labels on:
//   table[j + 1][c] = join(table[j][c], table[j][c - 1] + score[j])
// With log_add, table[n][k] is log Z. With fmax, it is the best score.
static double *forward(sfit_context *context, const sfit_example *example, size_t k,
                       double (*join)(double, double)) {
  double *table = context->take(context, example->variables + 1, (k + 1) * sizeof(double));
  for (size_t c = 0; table != NULL && c <= k; c++) {
    table[c] = c == 0 ? 0 : -INFINITY;
  }
  for (size_t j = 0; table != NULL && j < example->variables; j++) {
    double *row = table + j * (k + 1);
    for (size_t c = 0; c <= k; c++) {
      row[k + 1 + c] = join(reach(example, row, j, c, 0), reach(example, row, j, c, 1));
    }
  }
  return table;
}

// Backwards from the last label, share[c] is the probability that c of the first j are on.
static void add_marginals(const sfit_example *example, size_t k, const double *table,
                          double *share) {
  for (size_t c = 0; c <= k; c++) {
    share[c] = c == k;
  }
  for (size_t j = example->variables; j-- > 0;) {
    const double *row = table + j * (k + 1);
    for (size_t c = 1; c <= k; c++) {
      const double through = reach(example, row, j, c, 1);
      const double on = through == -INFINITY ? 0 : share[c] * exp(through - row[k + 1 + c]);
      example->marginals[0][j] += example->coefficient * on;
      share[c] -= on;
      share[c - 1] += on;
    }
  }
}

static sfit_status sum(size_t k, sfit_context *context, sfit_example *const *batch, size_t count,
                       int with_marginals) {
  for (size_t e = 0; e < count; e++) {
    const double *table = forward(context, batch[e], k, log_add);
    double *share = context->take(context, k + 1, sizeof(double));
    if (table == NULL || share == NULL) {
      return SFIT_NO_MEMORY;
    }
    batch[e]->log_z = table[batch[e]->variables * (k + 1) + k];
    if (with_marginals && batch[e]->log_z > -INFINITY) {
      add_marginals(batch[e], k, table, share);
    }
  }
  return SFIT_OK;
}

static sfit_status log_partition(const void *self, sfit_context *context,
                                 sfit_example *const *batch, size_t count) {
  return sum(((const exactly_k *)self)->k, context, batch, count, 0);
}

static sfit_status expected(const void *self, sfit_context *context, sfit_example *const *batch,
                            size_t count) {
  return sum(((const exactly_k *)self)->k, context, batch, count, 1);
}

static sfit_status argmax(const void *self, sfit_context *context, const sfit_example *example,
                          int32_t *output) {
  const size_t k = ((const exactly_k *)self)->k;
  const double *table = forward(context, example, k, fmax);
  if (table == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t j = example->variables, c = k; j-- > 0; c -= (size_t)output[j]) {
    const double *row = table + j * (k + 1);
    output[j] = reach(example, row, j, c, 1) > reach(example, row, j, c, 0);
  }
  return table[example->variables * (k + 1) + k] > -INFINITY ? SFIT_OK : SFIT_IMPOSSIBLE;
}

// The last two let `sfit check` hold the dynamic program against brute force.
static double log_count(const void *self, const sfit_example *example) {
  double sum = 0;
  for (size_t i = 0; i < ((const exactly_k *)self)->k; i++) {
    sum += log((double)(example->variables - i) / (double)(i + 1));
  }
  return sum;
}

// Each step moves up the lowest 1 that has a 0 after it, and packs those before it at the start.
static sfit_status outputs(const void *self, sfit_context *context, const sfit_example *example,
                           sfit_visitor *visitor) {
  const size_t n = example->variables;
  int32_t *set = context->take(context, n, sizeof(int32_t));
  for (size_t packed = ((const exactly_k *)self)->k, end = n; set != NULL;) {
    for (size_t j = 0; j < end; j++) {
      set[j] = j < packed;
    }
    const sfit_status status = visitor->visit(visitor, set);
    for (packed = 0, end = 1; end < n && set[end - 1] <= set[end]; end++) {
      packed += (size_t)set[end - 1];
    }
    if (status != SFIT_OK || end >= n) {
      return status;
    }
    set[end] = 1;
  }
  return SFIT_NO_MEMORY;
}

static const sfit_structure structure = {
    .size = sizeof(sfit_structure),
    .name = "exactly_k",
    .task = SFIT_TASK_LABEL_SET,
    .help = "label sets with exactly k labels on",
    .options = options,
    .option_size = sizeof(sfit_option),
    .create = create,
    .parts = parts,
    .log_partition = log_partition,
    .expected = expected,
    .argmax = argmax,
    .log_count = log_count,
    .outputs = outputs,
};

const sfit_plugin *sfit_plugin_entry(unsigned host_version) {
  static const sfit_structure *const structures[] = {&structure, NULL};
  static const sfit_plugin plugin = {sizeof plugin, SFIT_CONTRACT_VERSION, structures};
  (void)host_version;
  return &plugin;
}
