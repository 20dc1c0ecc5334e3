// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/loss/loss.h"

#include "core/base/memory.h"
#include "core/linear/arrays.h"
#include "core/loss/pass.h"

#include <math.h>

struct sfit_loss {
  sfit_loss_setup setup;
  sfit_pass *pass;
  bool exact_hessian;
  // For the central difference, made when first needed.
  double *moved;
  double *other_gradient;
};

static sfit_status check_kind(const sfit_loss_setup *setup, sfit_error *error) {
  const sfit_oracle *oracle = setup->oracle;
  if (setup->kind == SFIT_LOSS_LIKELIHOOD && (oracle->absent & SFIT_OP_LOG_PARTITION) != 0) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "'%s' has no log Z with these options, which the likelihood needs; set "
                     "objective.loss to pseudolikelihood",
                     oracle->structure.name);
  }
  if (setup->kind != SFIT_LOSS_LIKELIHOOD && (oracle->absent & SFIT_OP_PSEUDOLIKELIHOOD) != 0) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "'%s' has no pseudolikelihood; set objective.loss to likelihood",
                     oracle->structure.name);
  }
  return SFIT_OK;
}

static void ignore_part(sfit_parts *parts, size_t table, size_t row, size_t column) {
  (void)parts;
  (void)table;
  (void)row;
  (void)column;
}

// `zeros` are the constant tables that the workspace is prepared for.
static sfit_status check_gold(const sfit_loss_setup *setup, size_t i, double *const *zeros,
                              sfit_workspace *work) {
  sfit_example example = sfit_oracle_record(setup->oracle, &setup->data->records[i]);
  const int32_t *gold = sfit_dataset_gold(setup->data, i);
  if (sfit_dataset_unknowns(setup->data, i) == 0) {
    return sfit_oracle_parts(setup->oracle, work, &example, gold,
                             &(sfit_parts){sizeof(sfit_parts), ignore_part});
  }
  example.scores =
      (const double *const *)sfit_example_arrays(setup->oracle, work, example.items, zeros);
  if (example.scores == NULL) {
    return SFIT_NO_MEMORY;
  }
  double loss = 0;
  SFIT_TRY(sfit_logistic_loss(setup->oracle, setup->kind, work, &(sfit_example *){&example}, &gold,
                              1, &loss));
  return isfinite(loss) ? SFIT_OK : SFIT_IMPOSSIBLE;
}

static sfit_status check_examples(const sfit_loss_setup *setup, sfit_workspace *work,
                                  double *unknowns, sfit_error *error) {
  const sfit_dataset *data = setup->data;
  double **zeros = sfit_example_arrays(setup->oracle, work, 1, NULL);
  sfit_status status = zeros != NULL
                           ? sfit_oracle_prepare(setup->oracle, work, (const double *const *)zeros)
                           : SFIT_NO_MEMORY;
  sfit_place place = {0};
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  for (size_t i = 0; status == SFIT_OK && i < data->count; i++) {
    if (data->records[i].weight != 0) {
      place = sfit_dataset_place(data, i);
      status = check_gold(setup, i, zeros, work);
      *unknowns += (double)sfit_dataset_unknowns(data, i);
      sfit_arena_rewind(&work->scratch, mark);
    }
  }
  if (status != SFIT_OK) {
    sfit_error_write(error, place, "%s", work->error.message);
  }
  return status == SFIT_IMPOSSIBLE ? SFIT_INVALID : status;
}

static sfit_status set_up(sfit_loss *loss, double *unknowns, sfit_error *error) {
  SFIT_TRY(check_kind(&loss->setup, error));
  sfit_workspace work;
  sfit_workspace_init(&work);
  const sfit_status status = check_examples(&loss->setup, &work, unknowns, error);
  sfit_workspace_free(&work);
  return status == SFIT_OK ? sfit_pass_create(&loss->setup, &loss->pass, error) : status;
}

sfit_status sfit_loss_create(const sfit_loss_setup *setup, sfit_loss **loss, sfit_error *error) {
  double unknowns = 0;
  *loss = sfit_allocate(1, sizeof **loss);
  if (*loss != NULL) {
    (*loss)->setup = *setup;
  }
  const sfit_status status = sfit_team_agree(
      setup->team, *loss != NULL ? set_up(*loss, &unknowns, error) : SFIT_OUT_OF_MEMORY(error),
      error);
  if (status != SFIT_OK) {
    sfit_loss_free(*loss);
    *loss = NULL;
    return status;
  }
  sfit_team_sum(setup->team, &unknowns, 1);
  (*loss)->exact_hessian = unknowns == 0 && setup->kind == SFIT_LOSS_LIKELIHOOD &&
                           (setup->oracle->absent & SFIT_OP_COVARIANCE) == 0;
  return SFIT_OK;
}

void sfit_loss_free(sfit_loss *loss) {
  if (loss != NULL) {
    sfit_pass_free(loss->pass);
    free(loss->moved);
    free(loss->other_gradient);
    free(loss);
  }
}

// ---- The value and the gradient ----

static sfit_status batch_loss(const sfit_pass_batch *batch, double *value) {
  sfit_context *context = &batch->work->context;
  double *losses = context->take(context, batch->count, sizeof *losses);
  if (losses == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(sfit_logistic_loss(batch->setup->oracle, batch->setup->kind, batch->work,
                              batch->examples, batch->gold, batch->count, losses));
  for (size_t i = 0; i < batch->count; i++) {
    *value += batch->examples[i]->coefficient * losses[i];
  }
  return SFIT_OK;
}

sfit_status sfit_loss_evaluate(sfit_loss *loss, const double *weights, double *value,
                               double *gradient, sfit_error *error) {
  const sfit_pass_job job = {.work = batch_loss, .weights = weights, .result = gradient};
  double sums[SFIT_PASS_SUMS];
  SFIT_TRY(sfit_pass_run(loss->pass, &job, sums, error));
  *value = isfinite(sums[0]) ? sums[0] : INFINITY;
  return SFIT_OK;
}

// ---- The Hessian ----

static sfit_status batch_covariance(const sfit_pass_batch *batch, double *sums) {
  (void)sums;
  return sfit_oracle_covariance_product(batch->setup->oracle, batch->work, batch->examples,
                                        batch->count);
}

// The sum of the direction's part scores to the fourth power, whose root bounds the largest. A huge
// score, as from an outlier, may move further: else the others' moves would be lost in rounding.
static sfit_status batch_reach(const sfit_pass_batch *batch, double *value) {
  const sfit_example *first = batch->examples[0];
  for (size_t t = 0; t < batch->setup->oracle->table_count; t++) {
    for (size_t cell = 0; cell < batch->tables[t].rows * first->strides[t]; cell++) {
      const double move = first->directions[t][cell] / (1 + 1e-4 * fabs(first->scores[t][cell]));
      const double square = move * move;
      *value += square * square;
    }
  }
  return SFIT_OK;
}

static sfit_status gradient_along(sfit_loss *loss, const double *weights, const double *direction,
                                  double step, double *gradient, sfit_error *error) {
  const size_t count = loss->setup.layout->weight_count;
  for (size_t w = 0; w < count; w++) {
    loss->moved[w] = weights[w] + step * direction[w];
  }
  double value = 0;
  return sfit_loss_evaluate(loss, loss->moved, &value, gradient, error);
}

// (g(w + h v) - g(w - h v)) / 2h, with h set so that no part score moves by more than 1e-4. That
// balances the error of the formula against rounding, whatever the attributes' units.
static sfit_status central_difference(sfit_loss *loss, const double *weights,
                                      const double *direction, double *product, sfit_error *error) {
  const size_t count = loss->setup.layout->weight_count;
  if (loss->moved == NULL) {
    loss->moved = sfit_allocate_aligned(count, sizeof *loss->moved);
    loss->other_gradient = sfit_allocate_aligned(count, sizeof *loss->other_gradient);
  }
  const bool ready = loss->moved != NULL && loss->other_gradient != NULL;
  SFIT_TRY(sfit_team_allocated(loss->setup.team, ready, error));
  double reach[SFIT_PASS_SUMS];
  SFIT_TRY(sfit_pass_run(
      loss->pass, &(sfit_pass_job){.work = batch_reach, .weights = weights, .direction = direction},
      reach, error));
  const double step = reach[0] > 0 ? 1e-4 / sqrt(sqrt(reach[0])) : 1;
  SFIT_TRY(gradient_along(loss, weights, direction, step, product, error));
  SFIT_TRY(gradient_along(loss, weights, direction, -step, loss->other_gradient, error));
  for (size_t w = 0; w < count; w++) {
    product[w] = (product[w] - loss->other_gradient[w]) / (2 * step);
  }
  return SFIT_OK;
}

sfit_status sfit_loss_hessian_product(sfit_loss *loss, const double *weights,
                                      const double *direction, double *product, sfit_error *error) {
  if (!loss->exact_hessian) {
    return central_difference(loss, weights, direction, product, error);
  }
  const sfit_pass_job job = {
      .work = batch_covariance, .weights = weights, .direction = direction, .result = product};
  double unused[SFIT_PASS_SUMS];
  return sfit_pass_run(loss->pass, &job, unused, error);
}

// Replaces an example's marginals c p, or residuals c (p - y), by c p (1 - p), and sums both.
static void to_variances(const sfit_oracle *oracle, const sfit_example *example, double *means,
                         double *variances) {
  const double inverse = 1 / example->coefficient;
  for (size_t t = 0; t < oracle->table_count; t++) {
    const sfit_source source = oracle->tables[t].source;
    const size_t rows =
        source != SFIT_SOURCE_CONSTANT ? sfit_source_rows(source, example->items) : 0;
    double *cells = example->marginals[t];
    double mean = 0;
    double variance = 0;
#pragma omp simd reduction(+ : mean, variance)
    for (size_t i = 0; i < rows * example->strides[t]; i++) {
      mean += fabs(cells[i]);
      cells[i] = fabs(cells[i] * (1 - fabs(cells[i]) * inverse));
      variance += cells[i];
    }
    *means += mean;
    *variances += variance;
  }
}

// Sums: the means and the variances.
static sfit_status batch_curvature(const sfit_pass_batch *batch, double *sums) {
  const sfit_oracle *oracle = batch->setup->oracle;
  SFIT_TRY(batch->setup->kind == SFIT_LOSS_LIKELIHOOD
               ? sfit_oracle_expected(oracle, batch->work, batch->examples, batch->count)
               : batch_loss(batch, &(double){0}));
  for (size_t i = 0; i < batch->count; i++) {
    to_variances(oracle, batch->examples[i], &sums[0], &sums[1]);
  }
  return SFIT_OK;
}

sfit_status sfit_loss_curvature(sfit_loss *loss, const double *weights, double *diagonal,
                                sfit_error *error) {
  const sfit_pass_job job = {
      .work = batch_curvature, .weights = weights, .result = diagonal, .squares = true};
  double sums[SFIT_PASS_SUMS];
  SFIT_TRY(sfit_pass_run(loss->pass, &job, sums, error));
  // A constant table's marginals come summed, so they take the others' ratio of variance to mean.
  const double ratio = sums[0] > 0 ? sums[1] / sums[0] : 1;
  const sfit_layout *layout = loss->setup.layout;
  for (const sfit_block *block = layout->blocks; block < layout->blocks + layout->block_count;
       block++) {
    for (size_t w = 0; block->source == SFIT_SOURCE_CONSTANT && w < block->count; w++) {
      diagonal[block->first + w] = ratio * fabs(diagonal[block->first + w]);
    }
  }
  return SFIT_OK;
}
