// SPDX-License-Identifier: GPL-3.0-or-later
// What each call on a padded batch does with a group of its examples.
#include "core/linear/arrays.h"
#include "core/loss/logistic.h"
#include "model/space/batch.h"

#include <math.h>
#include <string.h>

static void set_number(const sfit_batch_group *g, size_t place, double number) {
  sfit_real_set(g->job->numbers, g->job->batch->precision, place, number);
}

static sfit_example padded_shape(const sfit_batch_group *g) {
  return sfit_oracle_example(g->job->oracle, g->job->batch->items);
}

// ---- log Z and the loss ----

static sfit_status refuse_empty(sfit_batch_group *g) {
  for (size_t i = 0; i < g->count; i++) {
    if (g->examples[i]->log_z == -INFINITY) {
      g->at = i;
      return SFIT_FAIL(&g->work->error, SFIT_IMPOSSIBLE, "no output is allowed");
    }
  }
  return SFIT_OK;
}

static sfit_status log_partition(sfit_batch_group *g) {
  const sfit_oracle *oracle = g->job->oracle;
  SFIT_TRY(g->job->derivatives != NULL
               ? sfit_oracle_expected(oracle, g->work, g->examples, g->count)
               : sfit_oracle_log_partition(oracle, g->work, g->examples, g->count));
  for (size_t i = 0; i < g->count; i++) {
    set_number(g, g->first + i, g->examples[i]->log_z);
  }
  return refuse_empty(g);
}

// The workspace holds only the group's last reason, so the example is done again alone.
static sfit_status refuse_gold(sfit_batch_group *g, const int32_t *gold) {
  sfit_example alone = *g->examples[g->at];
  alone.marginals = NULL;
  sfit_error_write(&g->work->error, (sfit_place){0}, "the scores forbid this output");
  SFIT_TRY(
      sfit_log_loss(g->job->oracle, g->work, &(sfit_example *){&alone}, &gold, 1, &(double){0}));
  return SFIT_IMPOSSIBLE;
}

static sfit_status loss(sfit_batch_group *g) {
  const int32_t **gold = sfit_workspace_take(g->work, g->count, sizeof *gold);
  double *losses = sfit_workspace_take(g->work, g->count, sizeof *losses);
  if (gold == NULL || losses == NULL) {
    return SFIT_NO_MEMORY;
  }
  const size_t variables = padded_shape(g).variables;
  for (size_t i = 0; i < g->count; i++) {
    gold[i] = g->job->gold + (g->first + i) * variables;
  }
  SFIT_TRY(sfit_log_loss(g->job->oracle, g->work, g->examples, gold, g->count, losses));
  for (size_t i = g->count; i-- > 0;) {
    set_number(g, g->first + i, isfinite(losses[i]) ? losses[i] : INFINITY);
    g->at = isfinite(losses[i]) ? g->at : i;
  }
  return g->at == SIZE_MAX ? SFIT_OK : refuse_gold(g, gold[g->at]);
}

// ---- The covariance and the entropy ----

// A constant table's cells count as those of the group's first example.
static size_t own_cells(const sfit_oracle *oracle, const sfit_example *example, size_t table,
                        bool first) {
  const bool shared = oracle->tables[table].source == SFIT_SOURCE_CONSTANT && !first;
  return shared ? 0 : sfit_oracle_cells(oracle, table, example->items);
}

// The example's scores + step * directions. With `first`, another example's moved tables, it shares
// the constant ones.
static const double *const *move_scores(const sfit_batch_group *g, const sfit_example *example,
                                        const double *const *first, double step) {
  const sfit_oracle *oracle = g->job->oracle;
  double **tables = sfit_example_arrays(oracle, g->work, example->items, (double *const *)first);
  for (size_t t = 0; tables != NULL && t < oracle->table_count; t++) {
    const size_t cells = own_cells(oracle, example, t, first == NULL);
    for (size_t c = 0; c < cells; c++) {
      tables[t][c] = example->scores[t][c] + step * example->directions[t][c];
    }
  }
  return (const double *const *)tables;
}

// Adds E[part counts] / 2 step, at the scores moved by step * directions, to the marginals.
static sfit_status add_moved_marginals(sfit_batch_group *g, double step) {
  sfit_example *moved = sfit_workspace_take(g->work, g->count, sizeof *moved);
  sfit_example **pointers = sfit_workspace_take(g->work, g->count, sizeof(sfit_example *));
  if (moved == NULL || pointers == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t i = 0; i < g->count; i++) {
    pointers[i] = &moved[i];
    moved[i] = *g->examples[i];
    moved[i].coefficient /= 2 * step;
    moved[i].scores = move_scores(g, g->examples[i], i > 0 ? moved[0].scores : NULL, step);
    SFIT_TRY(moved[i].scores != NULL ? SFIT_OK : SFIT_NO_MEMORY);
  }
  const void *prepared = g->work->context.prepared;
  SFIT_TRY(sfit_oracle_prepare(g->job->oracle, g->work, moved[0].scores));
  SFIT_TRY(sfit_oracle_expected(g->job->oracle, g->work, pointers, g->count));
  g->work->context.prepared = prepared;
  return SFIT_OK;
}

// Without an exact product: (E[counts | s + h d] - E[counts | s - h d]) / 2h, where no part score
// moves by more than 1e-5. That balances the error of the formula against rounding.
static sfit_status add_covariance(sfit_batch_group *g) {
  const sfit_oracle *oracle = g->job->oracle;
  if (((oracle->absent | oracle->approximate) & SFIT_OP_COVARIANCE) == 0) {
    return sfit_oracle_covariance_product(oracle, g->work, g->examples, g->count);
  }
  double largest = 0;
  for (size_t i = 0; i < g->count; i++) {
    for (size_t t = 0; t < oracle->table_count; t++) {
      const size_t cells = own_cells(oracle, g->examples[i], t, i == 0);
      for (size_t c = 0; c < cells; c++) {
        largest = fmax(largest, fabs(g->examples[i]->directions[t][c]));
      }
    }
  }
  if (largest < 1e-290) {
    return SFIT_OK;
  }
  SFIT_TRY(add_moved_marginals(g, 1e-5 / largest));
  return add_moved_marginals(g, -1e-5 / largest);
}

static sfit_status covariance(sfit_batch_group *g) {
  SFIT_TRY(sfit_oracle_log_partition(g->job->oracle, g->work, g->examples, g->count));
  SFIT_TRY(refuse_empty(g));
  return add_covariance(g);
}

// The entropy's gradient is -Cov[counts] * scores. A part with no probability has no covariance, so
// its direction is left 0: a mask such as -10,000 would otherwise set the step of the difference.
static sfit_status aim_against_scores(sfit_batch_group *g) {
  const sfit_oracle *oracle = g->job->oracle;
  double **constants = sfit_example_arrays(oracle, g->work, 1, NULL);
  sfit_example *copies = sfit_workspace_take(g->work, g->count, sizeof *copies);
  sfit_example **pointers = sfit_workspace_take(g->work, g->count, sizeof(sfit_example *));
  if (constants == NULL || copies == NULL || pointers == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t i = 0; i < g->count; i++) {
    pointers[i] = &copies[i];
    copies[i] = *g->examples[i];
    copies[i].coefficient = 1;
    copies[i].marginals = sfit_example_arrays(oracle, g->work, copies[i].items, constants);
    SFIT_TRY(copies[i].marginals != NULL ? SFIT_OK : SFIT_NO_MEMORY);
  }
  SFIT_TRY(sfit_oracle_expected(oracle, g->work, pointers, g->count));
  for (size_t i = 0; i < g->count; i++) {
    double *const *tables = copies[i].marginals;
    for (size_t t = 0; t < oracle->table_count; t++) {
      const size_t cells = own_cells(oracle, &copies[i], t, i == 0);
      for (size_t c = 0; c < cells; c++) {
        tables[t][c] = tables[t][c] > 1e-30 ? -copies[i].scores[t][c] : 0;
      }
    }
    g->examples[i]->directions = (const double *const *)tables;
  }
  return SFIT_OK;
}

static sfit_status entropy(sfit_batch_group *g) {
  for (g->at = 0; g->at < g->count; g->at++) {
    double nats = 0;
    SFIT_TRY(sfit_oracle_entropy(g->job->oracle, g->work, g->examples[g->at], &nats));
    set_number(g, g->first + g->at, nats);
  }
  g->at = SIZE_MAX;
  if (g->job->derivatives == NULL) {
    return SFIT_OK;
  }
  if (!sfit_oracle_sums_parts(g->job->oracle)) {
    return SFIT_FAIL(&g->work->error, SFIT_INVALID,
                     "the entropy of '%s' has no gradient here; ask for its value alone",
                     g->job->oracle->structure.name);
  }
  SFIT_TRY(aim_against_scores(g));
  return add_covariance(g);
}

// ---- One example at a time ----

static sfit_status marginals(sfit_batch_group *g) {
  const sfit_example padded = padded_shape(g);
  double *found = sfit_workspace_take(g->work, padded.variables, padded.values * sizeof *found);
  for (g->at = 0; found != NULL && g->at < g->count; g->at++) {
    const sfit_example *example = g->examples[g->at];
    SFIT_TRY(sfit_oracle_marginals(g->job->oracle, g->work, example, found));
    size_t place = (g->first + g->at) * padded.variables * padded.values;
    for (size_t v = 0; v < padded.variables; v++) {
      for (size_t value = 0; value < padded.values; value++) {
        const bool inside = v < example->variables && value < example->values;
        set_number(g, place++, inside ? found[v * example->values + value] : 0);
      }
    }
  }
  return found != NULL ? SFIT_OK : SFIT_NO_MEMORY;
}

// Writes outputs of the example at hand, unpadded, and says how many.
typedef sfit_status output_finder(sfit_batch_group *g, int32_t *outputs, size_t *found);

// Each example's outputs are found in its own room, and then spread out from the last to the first.
static sfit_status find_outputs(sfit_batch_group *g, output_finder *find) {
  const size_t padded = padded_shape(g).variables;
  const size_t wanted = g->job->output_count;
  for (g->at = 0; g->at < g->count; g->at++) {
    int32_t *outputs = g->job->outputs + (g->first + g->at) * wanted * padded;
    size_t found = wanted;
    SFIT_TRY(find(g, outputs, &found));
    for (size_t k = wanted; k-- > 0;) {
      const size_t variables = k < found ? g->examples[g->at]->variables : 0;
      memmove(outputs + k * padded, outputs + k * variables, variables * sizeof *outputs);
      for (size_t v = variables; v < padded; v++) {
        outputs[k * padded + v] = SFIT_UNKNOWN;
      }
    }
  }
  return SFIT_OK;
}

static sfit_status find_best(sfit_batch_group *g, int32_t *outputs, size_t *found) {
  *found = 1;
  return sfit_oracle_argmax(g->job->oracle, g->work, g->examples[g->at], outputs);
}

static sfit_status find_top(sfit_batch_group *g, int32_t *outputs, size_t *found) {
  const sfit_example *example = g->examples[g->at];
  const size_t wanted = g->job->output_count;
  SFIT_TRY(sfit_oracle_top_k(g->job->oracle, g->work, example, wanted, outputs, found));
  for (size_t k = 0; g->job->numbers != NULL && k < wanted; k++) {
    double score = -INFINITY;
    if (k < *found) {
      SFIT_TRY(sfit_oracle_score(g->job->oracle, g->work, example, outputs + k * example->variables,
                                 &score));
    }
    set_number(g, (g->first + g->at) * wanted + k, score);
  }
  return SFIT_OK;
}

static sfit_status find_samples(sfit_batch_group *g, int32_t *outputs, size_t *found) {
  *found = g->job->output_count;
  g->work->random = sfit_random_start(g->job->seed, g->first + g->at);
  return sfit_oracle_sample(g->job->oracle, g->work, g->examples[g->at], *found, outputs);
}

static sfit_status argmax(sfit_batch_group *g) {
  return find_outputs(g, find_best);
}

static sfit_status top_k(sfit_batch_group *g) {
  return find_outputs(g, find_top);
}

static sfit_status sample(sfit_batch_group *g) {
  return find_outputs(g, find_samples);
}

const sfit_batch_operation sfit_batch_op_log_partition = {SFIT_OP_LOG_PARTITION, log_partition};
const sfit_batch_operation sfit_batch_op_loss = {SFIT_OP_LOG_PARTITION, loss};
const sfit_batch_operation sfit_batch_op_entropy = {SFIT_OP_LOG_PARTITION, entropy};
const sfit_batch_operation sfit_batch_op_covariance = {SFIT_OP_LOG_PARTITION, covariance};
const sfit_batch_operation sfit_batch_op_marginals = {SFIT_OP_MARGINALS, marginals};
const sfit_batch_operation sfit_batch_op_argmax = {SFIT_OP_ARGMAX, argmax};
const sfit_batch_operation sfit_batch_op_top_k = {SFIT_OP_TOP_K, top_k};
const sfit_batch_operation sfit_batch_op_sample = {SFIT_OP_SAMPLE, sample};
