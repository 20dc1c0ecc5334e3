// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/loss/logistic.h"

#include <math.h>

// Sums the scores of an output's parts, and adds `amount` to their marginals.
typedef struct observer {
  sfit_parts parts;
  const size_t *strides;
  const double *const *scores; // or null
  double *const *marginals;    // or null
  double amount;
  double score;
} observer;

static void observe_part(sfit_parts *parts, size_t table, size_t row, size_t column) {
  observer *o = (observer *)parts;
  const size_t cell = row * o->strides[table] + column;
  if (o->scores != NULL) {
    o->score += o->scores[table][cell];
  }
  if (o->marginals != NULL) {
    o->marginals[table][cell] += o->amount;
  }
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
static sfit_status subtract_agreeing(const sfit_oracle *oracle, sfit_workspace *work,
                                     sfit_example *const *batch, const int32_t *const *gold,
                                     const size_t *partial, size_t count, double *losses) {
  sfit_example *clamped = work->context.take(&work->context, count, sizeof *clamped);
  sfit_example **pointers = work->context.take(&work->context, count, sizeof(sfit_example *));
  if (clamped == NULL || pointers == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t p = 0; p < count; p++) {
    pointers[p] = &clamped[p];
    clamped[p] = *batch[partial[p]];
    clamped[p].coefficient = -clamped[p].coefficient;
    clamped[p].allowed = sfit_oracle_clamp(work, &clamped[p], gold[partial[p]]);
    if (clamped[p].allowed == NULL) {
      return SFIT_NO_MEMORY;
    }
  }
  SFIT_TRY(partition(oracle, work, pointers, count));
  for (size_t p = 0; p < count; p++) {
    losses[partial[p]] -= clamped[p].log_z;
    if (clamped[p].log_z == -INFINITY) {
      losses[partial[p]] = INFINITY;
      sfit_error_write(&work->error, (sfit_place){0},
                       "no output of '%s' agrees with this example's known labels; correct them, "
                       "or loosen the structure's options",
                       oracle->structure.name);
    }
  }
  return SFIT_OK;
}

static sfit_status likelihood(const sfit_oracle *oracle, sfit_workspace *work,
                              sfit_example *const *batch, const int32_t *const *gold, size_t count,
                              double *losses) {
  size_t *partial = work->context.take(&work->context, count, sizeof *partial);
  size_t partial_count = 0;
  if (partial == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(partition(oracle, work, batch, count));
  for (size_t i = 0; i < count; i++) {
    losses[i] = batch[i]->log_z;
    if (!wholly_known(batch[i], gold[i])) {
      partial[partial_count++] = i;
      continue;
    }
    observer o = observer_of(batch[i], -1);
    const sfit_status status = sfit_oracle_parts(oracle, work, batch[i], gold[i], &o.parts);
    if (status != SFIT_OK && status != SFIT_IMPOSSIBLE) {
      return status;
    }
    losses[i] = status == SFIT_OK ? losses[i] - o.score : INFINITY;
  }
  return subtract_agreeing(oracle, work, batch, gold, partial, partial_count, losses);
}

static sfit_status pseudolikelihood(const sfit_oracle *oracle, sfit_workspace *work,
                                    sfit_example *const *batch, const int32_t *const *gold,
                                    size_t count, double *losses) {
  for (size_t i = 0; i < count; i++) {
    const sfit_status status =
        wholly_known(batch[i], gold[i])
            ? sfit_oracle_pseudolikelihood(oracle, work, batch[i], gold[i], &losses[i])
            : SFIT_FAIL(&work->error, SFIT_IMPOSSIBLE,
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

sfit_status sfit_logistic_loss(const sfit_oracle *oracle, sfit_loss_kind kind, sfit_workspace *work,
                               sfit_example *const *batch, const int32_t *const *gold, size_t count,
                               double *losses) {
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  const sfit_status status = kind == SFIT_LOSS_LIKELIHOOD
                                 ? likelihood(oracle, work, batch, gold, count, losses)
                                 : pseudolikelihood(oracle, work, batch, gold, count, losses);
  sfit_arena_rewind(&work->scratch, mark);
  return status;
}
