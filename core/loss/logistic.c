// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/loss/logistic.h"

#include "core/base/memory.h"
#include "core/loss/choices.h"

#include <math.h>
#include <string.h>

// Sums the scores of an output's parts, and adds `amount` to their marginals.
typedef struct observer {
  sfit_parts parts;
  const size_t *strides;
  const double *const *scores; // or null
  double *const *marginals;    // or null
  double amount;
  double score;
} observer;

static void observe_cell(observer *o, size_t table, size_t cell) {
  if (o->scores != NULL) {
    o->score += o->scores[table][cell];
  }
  if (o->marginals != NULL) {
    o->marginals[table][cell] += o->amount;
  }
}

static void observe_part(sfit_parts *parts, size_t table, size_t row, size_t column) {
  observer *o = (observer *)parts;
  observe_cell(o, table, row * o->strides[table] + column);
}

static observer observer_of(const sfit_example *example, double sign) {
  return (observer){.parts = {sizeof(sfit_parts), observe_part},
                    .strides = example->strides,
                    .scores = example->scores,
                    .marginals = example->marginals,
                    .amount = sign * example->coefficient};
}

sfit_status sfit_logistic_observe(const sfit_oracle *oracle, sfit_workspace *work,
                                  const sfit_example *example, const int32_t *output) {
  observer o = observer_of(example, 1);
  return sfit_oracle_parts(oracle, work, example, output, &o.parts);
}

static bool wholly_known(const sfit_example *example, const int32_t *gold) {
  size_t known = 0;
  for (size_t v = 0; v < example->variables; v++) {
    known += gold[v] != SFIT_UNKNOWN;
  }
  return known == example->variables;
}

static sfit_status partition(const sfit_oracle *oracle, sfit_workspace *work,
                             sfit_example *const *batch, size_t count) {
  if (count == 0) {
    return SFIT_OK;
  }
  return batch[0]->marginals != NULL ? sfit_oracle_expected(oracle, work, batch, count)
                                     : sfit_oracle_log_partition(oracle, work, batch, count);
}

// Takes the log Z of the agreeing outputs from the loss of each example marked `partial`.
static sfit_status subtract_agreeing(const sfit_loss_batch *batch, const size_t *partial,
                                     size_t count, double *losses) {
  sfit_workspace *work = batch->work;
  sfit_example *clamped = work->context.take(&work->context, count, sizeof *clamped);
  sfit_example **pointers = work->context.take(&work->context, count, sizeof(sfit_example *));
  if (clamped == NULL || pointers == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t p = 0; p < count; p++) {
    pointers[p] = &clamped[p];
    clamped[p] = *batch->examples[partial[p]];
    clamped[p].coefficient = -clamped[p].coefficient;
    clamped[p].allowed = sfit_oracle_clamp(work, &clamped[p], batch->gold[partial[p]]);
    if (clamped[p].allowed == NULL) {
      return SFIT_NO_MEMORY;
    }
  }
  SFIT_TRY(partition(batch->oracle, work, pointers, count));
  for (size_t p = 0; p < count; p++) {
    losses[partial[p]] -= clamped[p].log_z;
    if (clamped[p].log_z == -INFINITY) {
      losses[partial[p]] = INFINITY;
      sfit_error_write(&work->error, (sfit_place){0},
                       "no output of '%s' agrees with this example's known labels; correct them, "
                       "or loosen the structure's options",
                       batch->oracle->structure.name);
    }
  }
  return SFIT_OK;
}

static sfit_status likelihood(const sfit_loss_batch *batch, double *losses) {
  size_t *partial = sfit_workspace_take(batch->work, batch->count, sizeof *partial);
  size_t partial_count = 0;
  if (partial == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(partition(batch->oracle, batch->work, batch->examples, batch->count));
  for (size_t i = 0; i < batch->count; i++) {
    const sfit_example *example = batch->examples[i];
    losses[i] = example->log_z;
    observer o = observer_of(example, -1);
    if (batch->gold_parts != NULL && batch->gold_parts[i].count > 0) {
      for (size_t p = 0; p < batch->gold_parts[i].count; p++) {
        observe_cell(&o, batch->gold_parts[i].parts[p].table, batch->gold_parts[i].parts[p].cell);
      }
      losses[i] -= o.score;
      continue;
    }
    if (!wholly_known(example, batch->gold[i]) || !sfit_oracle_sums_parts(batch->oracle)) {
      partial[partial_count++] = i;
      continue;
    }
    const sfit_status status =
        sfit_oracle_parts(batch->oracle, batch->work, example, batch->gold[i], &o.parts);
    if (status != SFIT_OK && status != SFIT_IMPOSSIBLE) {
      return status;
    }
    losses[i] = status == SFIT_OK ? losses[i] - o.score : INFINITY;
  }
  return subtract_agreeing(batch, partial, partial_count, losses);
}

static sfit_status covariance_product(const sfit_loss_batch *batch) {
  return sfit_oracle_covariance_product(batch->oracle, batch->work, batch->examples, batch->count);
}

static sfit_status expected(const sfit_loss_batch *batch) {
  return sfit_oracle_expected(batch->oracle, batch->work, batch->examples, batch->count);
}

static const sfit_loss_type likelihood_loss = {
    .name = "likelihood",
    .is_likelihood = true,
    .passes_cost = true,
    .needs = SFIT_OP_LOG_PARTITION,
    .refusal = "has no log Z with these options, which the likelihood needs; set objective.loss to "
               "pseudolikelihood",
    .evaluate = likelihood,
    .hessian_product = covariance_product,
    .is_covariance = true,
    .probabilities = expected,
};

static sfit_status pseudolikelihood(const sfit_loss_batch *batch, double *losses) {
  for (size_t i = 0; i < batch->count; i++) {
    const sfit_status status =
        wholly_known(batch->examples[i], batch->gold[i])
            ? sfit_oracle_pseudolikelihood(batch->oracle, batch->work, batch->examples[i],
                                           batch->gold[i], &losses[i])
            : SFIT_FAIL(&batch->work->error, SFIT_IMPOSSIBLE,
                        "the pseudolikelihood needs every label, and this example has unknown "
                        "ones; use objective.loss: likelihood, or leave the example out");
    if (status == SFIT_IMPOSSIBLE) {
      losses[i] = INFINITY;
    } else {
      SFIT_TRY(status);
    }
  }
  return SFIT_OK;
}

static const sfit_loss_type pseudolikelihood_loss = {
    .name = "pseudolikelihood",
    .needs = SFIT_OP_PSEUDOLIKELIHOOD,
    .refusal = "has no pseudolikelihood; set objective.loss to likelihood",
    .evaluate = pseudolikelihood,
};

// The first match wins, so a loss for one structure goes before the general one of its name.
static const sfit_loss_type *const types[] = {&sfit_plackett_luce_loss, &likelihood_loss,
                                              &pseudolikelihood_loss};

const sfit_loss_type *sfit_loss_type_find(const char *name, const char *structure) {
  for (size_t i = 0; i < SFIT_COUNT_OF(types); i++) {
    if (strcmp(types[i]->name, name) == 0 &&
        (types[i]->structure == NULL || strcmp(types[i]->structure, structure) == 0)) {
      return types[i];
    }
  }
  return NULL;
}

sfit_status sfit_log_loss(const sfit_oracle *oracle, sfit_workspace *work,
                          sfit_example *const *examples, const int32_t *const *gold, size_t count,
                          double *losses) {
  const sfit_loss_type *type = sfit_loss_type_find("likelihood", oracle->structure.name);
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  const sfit_status status =
      type->evaluate(&(sfit_loss_batch){oracle, work, examples, gold, count, NULL}, losses);
  sfit_arena_rewind(&work->scratch, mark);
  return status;
}
