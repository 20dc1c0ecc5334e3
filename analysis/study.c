// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/study.h"

#include "core/base/memory.h"
#include "core/linear/scorer.h"
#include "model/weights.h"

#include <math.h>

sfit_status sfit_study_allocate(const sfit_study *study, size_t count, double **numbers,
                                sfit_error *error) {
  *numbers = sfit_allocate(count, sizeof **numbers);
  const sfit_status status = *numbers != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
  return sfit_team_agree(study->fitting->team, status, error);
}

// sums is [attributes][2]: the weight of the rows that hold the attribute, and of its squares.
static void sum_attributes(const sfit_dataset *data, sfit_source source, double *sums) {
  for (size_t e = 0; e < data->count; e++) {
    // A constant table's parts may recur at every item. Of candidates or arcs, an output takes only
    // one row in `items`.
    const double items = (double)data->records[e].items;
    double weight = data->records[e].weight;
    weight *= source == SFIT_SOURCE_CONSTANT ? items : 1;
    weight /= source == SFIT_SOURCE_CANDIDATE || source == SFIT_SOURCE_ARC ? items : 1;
    const sfit_rows rows = sfit_dataset_rows(data, e, source);
    for (size_t i = rows.starts[0]; i < rows.starts[rows.count]; i++) {
      const double value = sfit_rows_value(&rows, i);
      double *sum = sums + 2 * (size_t)rows.ids[i];
      sum[0] += value != 0 ? weight : 0;
      sum[1] += weight * value * value;
    }
  }
}

static sfit_status measure_block(sfit_study *study, const sfit_block *block, sfit_error *error) {
  double *sums = NULL;
  const sfit_status status = sfit_study_allocate(study, 2 * block->attributes, &sums, error);
  if (status == SFIT_OK) {
    sum_attributes(study->data, block->source, sums);
    sfit_team_sum(study->fitting->team, sums, 2 * block->attributes);
    for (size_t a = 0; a < block->attributes; a++) {
      const double squares = sums[2 * a + 1];
      for (size_t w = sfit_block_start(block, a); w < sfit_block_start(block, a + 1); w++) {
        study->squares[block->first + w] = squares;
        study->sizes[block->first + w] = squares > 0 ? sqrt(squares / sums[2 * a]) : 1;
      }
    }
  }
  free(sums);
  return status;
}

static void count_examples(sfit_study *study) {
  enum { WEIGHT, WEIGHTED, SUMS };
  double sums[SUMS] = {0};
  for (size_t e = 0; e < study->data->count; e++) {
    sums[WEIGHT] += study->data->records[e].weight;
    sums[WEIGHTED] += study->data->records[e].weight > 0;
  }
  sfit_team_sum(study->fitting->team, sums, SUMS);
  study->total_weight = sums[WEIGHT];
  study->mean_weight = sums[WEIGHT] / fmax(sums[WEIGHTED], 1);
}

static sfit_status select_unpenalised(sfit_study *study, sfit_error *error) {
  const sfit_penalty penalty = study->fitting->penalty;
  const bool none = penalty.l1 == 0 && penalty.l2 == 0;
  sfit_selection *selection = &study->unpenalised;
  size_t capacity = 0;
  for (size_t w = 0; w < study->model->layout.weight_count; w++) {
    if (none || !sfit_model_penalizes(study->model, penalty, w)) {
      if (!SFIT_RESERVE(selection->weights, capacity, selection->count + 1)) {
        return SFIT_OUT_OF_MEMORY(error);
      }
      selection->weights[selection->count++] = w;
    }
  }
  return SFIT_OK;
}

sfit_status sfit_study_create(const sfit_model *model, const sfit_dataset *data,
                              const sfit_fitting *fitting, sfit_study *study, sfit_error *error) {
  *study = (sfit_study){.model = model, .data = data, .fitting = fitting};
  const sfit_layout *layout = &model->layout;
  count_examples(study);
  SFIT_TRY(sfit_team_agree(fitting->team, select_unpenalised(study, error), error));
  SFIT_TRY(sfit_study_allocate(study, layout->weight_count, &study->sizes, error));
  SFIT_TRY(sfit_study_allocate(study, layout->weight_count, &study->squares, error));
  for (size_t t = 0; t < layout->block_count; t++) {
    if (layout->blocks[t].count > 0) {
      SFIT_TRY(measure_block(study, &layout->blocks[t], error));
    }
  }
  const sfit_loss_setup setup = sfit_fitting_loss(fitting, model, data);
  return sfit_team_agree(fitting->team, sfit_loss_create(&setup, &study->loss, error), error);
}

void sfit_study_free(sfit_study *study) {
  sfit_loss_free(study->loss);
  free(study->unpenalised.weights);
  free(study->sizes);
  free(study->squares);
}

typedef struct walk {
  const sfit_study *study;
  sfit_scorer *scorer;
  sfit_workspace work;
  double *gradient; // [weight_count], all 0 between examples
  sfit_gradient_visitor *visit;
  void *context;
} walk;

static void hand_over(walk *self, size_t example, const sfit_block *block, size_t attribute) {
  const size_t end = block->first + sfit_block_start(block, attribute + 1);
  for (size_t w = block->first + sfit_block_start(block, attribute); w < end; w++) {
    if (self->gradient[w] != 0) {
      self->visit(self->context, example, w, self->gradient[w]);
      self->gradient[w] = 0;
    }
  }
}

static sfit_status visit_example(walk *self, size_t index) {
  const sfit_study *study = self->study;
  const sfit_dataset *data = study->data;
  sfit_example example;
  const int32_t *gold = sfit_dataset_gold(data, index);
  double loss = 0;
  sfit_arena_rewind(&self->work.scratch, (sfit_arena_mark){0});
  SFIT_TRY(sfit_scorer_example(self->scorer, data, index, true, &self->work, &example));
  SFIT_TRY(sfit_loss_of_example(study->fitting->loss, study->model->oracle, &self->work, &example,
                                gold, &loss));
  sfit_scorer_transpose(self->scorer, data, index, &example, self->gradient);
  for (size_t t = 0; t < study->model->layout.block_count; t++) {
    const sfit_block *block = &study->model->layout.blocks[t];
    if (block->count == 0) {
      continue;
    }
    const sfit_rows rows = sfit_dataset_rows(data, index, block->source);
    for (size_t i = rows.starts[0]; i < rows.starts[rows.count]; i++) {
      hand_over(self, index, block, rows.ids[i]);
    }
  }
  return SFIT_OK;
}

sfit_status sfit_study_gradients(const sfit_study *study, const double *weights,
                                 const size_t *examples, size_t count, sfit_gradient_visitor *visit,
                                 void *context, sfit_error *error) {
  const sfit_model *model = study->model;
  walk self = {.study = study, .visit = visit, .context = context};
  sfit_workspace_init(&self.work);
  self.gradient = sfit_allocate(model->layout.weight_count, sizeof *self.gradient);
  sfit_status status = self.gradient != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
  if (status == SFIT_OK) {
    status = sfit_scorer_create(model->oracle, &model->layout, weights, &self.scorer, error);
  }
  for (size_t i = 0; i < count && status == SFIT_OK; i++) {
    const size_t index = examples != NULL ? examples[i] : i;
    if (study->data->records[index].weight > 0) {
      status = visit_example(&self, index);
    }
    if (status != SFIT_OK) {
      sfit_error_write(error, (sfit_place){0}, "%s", self.work.error.message);
    }
  }
  sfit_scorer_free(self.scorer);
  sfit_workspace_free(&self.work);
  free(self.gradient);
  return sfit_team_agree(study->fitting->team, status, error);
}

void sfit_study_name(const sfit_model *model, size_t weight, sfit_buffer *text) {
  sfit_buffer feature = {0};
  sfit_buffer part = {0};
  sfit_weight_names(model, weight, &feature, &part);
  sfit_buffer_print(text, "'%s'", sfit_buffer_text(&feature));
  if (model->layout.blocks[sfit_layout_pair(&model->layout, weight).table].columns > 1) {
    sfit_buffer_print(text, " for '%s'", sfit_buffer_text(&part));
  }
  text->failed |= feature.failed || part.failed;
  sfit_buffer_free(&feature);
  sfit_buffer_free(&part);
}
