// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/loss/loss.h"

#include "core/base/memory.h"
#include "core/linear/arrays.h"
#include "core/loss/differences.h"
#include "core/loss/pass.h"
#include "core/loss/word_columns.h"
#include "core/oracle/cost.h"

#include <float.h>
#include <math.h>

struct sfit_loss {
  sfit_loss_setup setup;
  const sfit_loss_type *type;
  sfit_cost cost;
  sfit_pass *pass;
  bool exact_hessian;
  // The parts of the wholly known outputs. Example i has those from gold_starts[i] on.
  sfit_part_list gold_parts;
  size_t *gold_starts;
  // What the last curvature says of a sampled Hessian:
  double mean_weight; // of the examples, as far as they have variance
  double pairs;       // of outputs, to draw for an example of that weight
  // For the central difference, made when first needed.
  double *moved;
  double *other_gradient;
};

static const sfit_loss_type *type_of(sfit_loss_settings settings, const sfit_oracle *oracle) {
  return settings.type != NULL ? settings.type
                               : sfit_loss_type_find("likelihood", oracle->structure.name);
}

static sfit_cost cost_of(sfit_loss_settings settings, const sfit_oracle *oracle) {
  return (sfit_cost){.oracle = oracle,
                     .amount = settings.cost,
                     .moves_scores_only = !type_of(settings, oracle)->passes_cost};
}

sfit_status sfit_loss_of_example(sfit_loss_settings settings, const sfit_oracle *oracle,
                                 sfit_workspace *work, const sfit_example *example,
                                 const int32_t *gold, double *value) {
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  sfit_example copy = *example;
  sfit_status status = SFIT_OK;
  if (settings.cost != 0) {
    sfit_cost cost = cost_of(settings, oracle);
    status = sfit_cost_add(&cost, work, &copy, gold);
    status = status == SFIT_OK ? sfit_cost_apply(&cost, work, &copy, gold) : status;
    sfit_cost_free(&cost);
  }
  const sfit_loss_batch batch = {oracle, work, &(sfit_example *){&copy}, &gold, 1, NULL};
  status = status == SFIT_OK ? type_of(settings, oracle)->evaluate(&batch, value) : status;
  sfit_arena_rewind(&work->scratch, mark);
  return status;
}

// ---- Setting up ----

// `zeros` are the constant tables that the workspace is prepared for.
static sfit_status check_gold(sfit_loss *loss, size_t i, sfit_example example, double *const *zeros,
                              sfit_workspace *work) {
  const sfit_loss_setup *setup = &loss->setup;
  const int32_t *gold = sfit_dataset_gold(setup->data, i);
  if (sfit_dataset_unknowns(setup->data, i) == 0) {
    return sfit_part_list_add(&loss->gold_parts, setup->oracle, work, &example, gold);
  }
  example.scores =
      (const double *const *)sfit_example_arrays(setup->oracle, work, example.items, zeros);
  if (example.scores == NULL) {
    return SFIT_NO_MEMORY;
  }
  const sfit_loss_batch batch = {setup->oracle, work, &(sfit_example *){&example}, &gold, 1, NULL};
  double value = 0;
  SFIT_TRY(loss->type->evaluate(&batch, &value));
  return isfinite(value) ? SFIT_OK : SFIT_IMPOSSIBLE;
}

static sfit_status check_examples(sfit_loss *loss, sfit_workspace *work, double *unknowns,
                                  sfit_error *error) {
  const sfit_loss_setup *setup = &loss->setup;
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
      const sfit_example sizes = sfit_oracle_record(setup->oracle, &data->records[i]);
      status = check_gold(loss, i, sizes, zeros, work);
      if (status == SFIT_OK && loss->cost.amount != 0) {
        status = sfit_cost_add(&loss->cost, work, &sizes, sfit_dataset_gold(data, i));
      }
      *unknowns += (double)sfit_dataset_unknowns(data, i);
      sfit_arena_rewind(&work->scratch, mark);
    }
    loss->gold_starts[i + 1] = loss->gold_parts.count;
  }
  if (status != SFIT_OK) {
    sfit_error_write(error, place, "%s", work->error.message);
  }
  return status == SFIT_IMPOSSIBLE ? SFIT_INVALID : status;
}

static sfit_status set_up(sfit_loss *loss, double *unknowns, sfit_error *error) {
  const sfit_oracle *oracle = loss->setup.oracle;
  loss->type = type_of(loss->setup.settings, oracle);
  loss->cost = cost_of(loss->setup.settings, oracle);
  if ((oracle->absent & loss->type->needs) != 0) {
    return SFIT_FAIL(error, SFIT_INVALID, "'%s' %s", oracle->structure.name, loss->type->refusal);
  }
  loss->gold_starts = sfit_allocate(loss->setup.data->count + 1, sizeof *loss->gold_starts);
  if (loss->gold_starts == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  sfit_workspace work;
  sfit_workspace_init(&work);
  const sfit_status status = check_examples(loss, &work, unknowns, error);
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
  double obstacles = unknowns + (*loss)->cost.derived;
  sfit_team_sum(setup->team, &obstacles, 1);
  (*loss)->exact_hessian =
      (*loss)->type->has_own_hessian || (obstacles == 0 && (*loss)->type->hessian_product != NULL &&
                                         (setup->oracle->absent & SFIT_OP_COVARIANCE) == 0);
  return SFIT_OK;
}

void sfit_loss_free(sfit_loss *loss) {
  if (loss != NULL) {
    sfit_pass_free(loss->pass);
    sfit_cost_free(&loss->cost);
    free(loss->gold_parts.parts);
    free(loss->gold_starts);
    free(loss->moved);
    free(loss->other_gradient);
    free(loss);
  }
}

// ---- The value and the gradient ----

static sfit_status apply_cost(const sfit_pass_batch *batch) {
  const sfit_cost *cost = &batch->loss->cost;
  const sfit_loss_batch *scored = &batch->scored;
  for (size_t i = 0; cost->amount != 0 && i < scored->count; i++) {
    SFIT_TRY(sfit_cost_apply(cost, scored->work, scored->examples[i], scored->gold[i]));
  }
  return SFIT_OK;
}

static sfit_status batch_loss(const sfit_pass_batch *batch, double *value) {
  const sfit_loss *loss = batch->loss;
  sfit_loss_batch scored = batch->scored;
  double *losses = sfit_workspace_take(scored.work, scored.count, sizeof *losses);
  sfit_part_list *lists = sfit_workspace_take(scored.work, scored.count, sizeof *lists);
  if (losses == NULL || lists == NULL) {
    return SFIT_NO_MEMORY;
  }
  if (loss->gold_parts.count > 0 && sfit_oracle_sums_parts(scored.oracle)) {
    for (size_t i = 0; i < scored.count; i++) {
      const size_t *start = &loss->gold_starts[batch->indices[i]];
      lists[i] = (sfit_part_list){loss->gold_parts.parts + start[0], start[1] - start[0], 0};
    }
    scored.gold_parts = lists;
  }
  SFIT_TRY(apply_cost(batch));
  SFIT_TRY(loss->type->evaluate(&scored, losses));
  for (size_t i = 0; i < scored.count; i++) {
    *value += scored.examples[i]->coefficient * losses[i];
  }
  return SFIT_OK;
}

sfit_status sfit_loss_evaluate(sfit_loss *loss, const double *weights, double *value,
                               double *gradient, sfit_error *error) {
  const sfit_pass_job job = {
      .work = batch_loss, .loss = loss, .weights = weights, .result = gradient};
  double sums[SFIT_PASS_SUMS];
  SFIT_TRY(sfit_pass_run(loss->pass, &job, sums, error));
  *value = isfinite(sums[0]) ? sums[0] : INFINITY;
  return SFIT_OK;
}

// ---- The Hessian ----

bool sfit_loss_has_exact_hessian(const sfit_loss *loss) {
  return loss->exact_hessian;
}

static sfit_status batch_hessian_product(const sfit_pass_batch *batch, double *sums) {
  (void)sums;
  SFIT_TRY(apply_cost(batch));
  return batch->loss->type->hessian_product(&batch->scored);
}

// The sum of the direction's part scores to the fourth power, whose root bounds the largest. A huge
// score, as from an outlier, may move further: else the others' moves would be lost in rounding.
static sfit_status batch_reach(const sfit_pass_batch *batch, double *value) {
  const sfit_example *first = batch->scored.examples[0];
  for (size_t t = 0; t < batch->scored.oracle->table_count; t++) {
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
  const sfit_pass_job job = {.work = batch_hessian_product,
                             .loss = loss,
                             .weights = weights,
                             .direction = direction,
                             .result = product};
  double unused[SFIT_PASS_SUMS];
  return sfit_pass_run(loss->pass, &job, unused, error);
}

// What a pass for the curvature sums. DIFFERING is about how many entries of G one pair of outputs
// of each example gives, and WORK counts an evaluation's part scores and attributes.
enum { MEANS, VARIANCES, UNWEIGHTED_VARIANCES, DIFFERING, WORK };

// Adding so large a number rounds the fraction away. Unlike `round`, this is vectorised.
static double nearest_whole(double number) {
  return (number + 0x1.8p52) - 0x1.8p52;
}

// Replaces an example's marginals c p, or residuals c (p - y), by c p (1 - p). A part of an
// ordinal label's m steps counts as binomial: c p (1 - p / m). Where another's mean count is above
// 1, as that of a head's dependents, only the fraction counts, which gives its least possible
// variance.
static void to_variances(const sfit_loss_setup *setup, size_t index, const sfit_example *example,
                         double *sums) {
  const sfit_oracle *oracle = setup->oracle;
  const double most = oracle->task->has_levels ? fmax((double)example->values - 1, 1) : 1;
  const double most_count = example->coefficient * most;
  const double inverse = 1 / most_count;
  for (size_t t = 0; t < oracle->table_count; t++) {
    const sfit_rows rows = sfit_dataset_rows(setup->data, index, oracle->tables[t].source);
    if (oracle->tables[t].source == SFIT_SOURCE_CONSTANT || rows.count == 0) {
      continue;
    }
    double *cells = example->marginals[t];
    double mean = 0;
    double variance = 0;
#pragma omp simd reduction(+ : mean, variance)
    for (size_t i = 0; i < rows.count * example->strides[t]; i++) {
      mean += fabs(cells[i]);
      const double share = fabs(cells[i]) * inverse;
      const double fraction = fabs(share - nearest_whole(share));
      cells[i] = most_count * fraction * (1 - fraction);
      variance += cells[i];
    }
    const size_t entries = rows.entries + rows.count * rows.use_count;
    sums[MEANS] += mean;
    sums[VARIANCES] += variance;
    sums[UNWEIGHTED_VARIANCES] += variance / example->coefficient;
    sums[DIFFERING] +=
        2 * variance / example->coefficient * ((double)entries / (double)rows.count + 1);
    sums[WORK] += (double)(entries + rows.count * oracle->tables[t].columns);
  }
}

static sfit_status batch_curvature(const sfit_pass_batch *batch, double *sums) {
  const sfit_loss_batch *scored = &batch->scored;
  const sfit_loss_type *type = batch->loss->type;
  if (type->probabilities != NULL) {
    SFIT_TRY(apply_cost(batch));
    SFIT_TRY(type->probabilities(scored));
  } else {
    SFIT_TRY(batch_loss(batch, &(double){0}));
  }
  for (size_t i = 0; i < scored->count; i++) {
    to_variances(&batch->loss->setup, batch->indices[i], scored->examples[i], sums);
  }
  return SFIT_OK;
}

// G is kept so small that using it takes about a twentieth of an evaluation. Small data gets more
// in proportion, since G's noise depends on its own size.
static double affordable_pairs(const double *sums) {
  enum { ENOUGH_ENTRIES = 300000, MOST_ENTRIES = 4000000, MOST_PAIRS = 16 };
  const double entries = fmax(sums[WORK] / 7, fmin(sums[WORK] / 2, ENOUGH_ENTRIES));
  const double pairs = fmin(entries, MOST_ENTRIES) / sums[DIFFERING];
  return pairs >= 1 ? fmin(floor(pairs), MOST_PAIRS) : pairs;
}

sfit_status sfit_loss_curvature(sfit_loss *loss, const double *weights, double *diagonal,
                                sfit_error *error) {
  const sfit_pass_job job = {.work = batch_curvature,
                             .loss = loss,
                             .weights = weights,
                             .result = diagonal,
                             .squares = true};
  double sums[SFIT_PASS_SUMS];
  SFIT_TRY(sfit_pass_run(loss->pass, &job, sums, error));
  loss->pairs = affordable_pairs(sums);
  loss->mean_weight = sums[VARIANCES] / sums[UNWEIGHTED_VARIANCES];
  // A constant table's marginals come summed, so they take the others' ratio of variance to mean.
  const double ratio = sums[MEANS] > 0 ? sums[VARIANCES] / sums[MEANS] : 1;
  const sfit_layout *layout = loss->setup.layout;
  for (const sfit_block *block = layout->blocks; block < layout->blocks + layout->block_count;
       block++) {
    for (size_t w = 0; block->source == SFIT_SOURCE_CONSTANT && w < block->count; w++) {
      diagonal[block->first + w] = ratio * fabs(diagonal[block->first + w]);
    }
  }
  return SFIT_OK;
}

bool sfit_loss_can_sample(const sfit_loss *loss) {
  const sfit_oracle *oracle = loss->setup.oracle;
  return loss->type->is_covariance &&
         sfit_word_columns_start(&loss->setup, oracle->table_count) < (size_t)1 << 31 &&
         (oracle->enumerated || oracle->structure.sample != NULL) &&
         ((oracle->absent | oracle->approximate) & SFIT_OP_SAMPLE) == 0 &&
         (loss->cost.amount == 0 || oracle->structure.costs == SFIT_COSTS_IN_TABLE);
}

double sfit_loss_sample_noise(const sfit_loss *loss) {
  return loss->mean_weight / (2 * loss->pairs);
}

// In proportion to the example's weight, so that a heavy one gives more rows and not noisier ones.
static double pairs_for(const sfit_loss *loss, const sfit_example *example) {
  enum { MOST_FOR_ONE = 256 };
  const double pairs = loss->pairs * (example->coefficient / loss->mean_weight);
  return pairs >= 1 ? fmin(round(pairs), MOST_FOR_ONE) : fmax(pairs, DBL_MIN);
}

static sfit_status batch_differences(const sfit_pass_batch *batch, double *sums) {
  (void)sums;
  sfit_workspace *work = batch->scored.work;
  SFIT_TRY(apply_cost(batch));
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  for (size_t i = 0; i < batch->scored.count; i++) {
    const sfit_example *example = batch->scored.examples[i];
    SFIT_TRY(sfit_differences_draw(&batch->loss->setup, work, batch->indices[i], example,
                                   pairs_for(batch->loss, example), batch->bytes));
    sfit_arena_rewind(&work->scratch, mark);
  }
  return SFIT_OK;
}

sfit_status sfit_loss_sample_hessian(sfit_loss *loss, const double *weights, sfit_buffer *entries,
                                     sfit_error *error) {
  const sfit_pass_job job = {
      .work = batch_differences, .loss = loss, .weights = weights, .bytes = entries};
  double unused[SFIT_PASS_SUMS];
  SFIT_TRY(sfit_pass_run(loss->pass, &job, unused, error));
  return sfit_team_join(loss->setup.team, entries, error);
}
