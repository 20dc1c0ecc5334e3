// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/analysis.h"

#include "core/base/memory.h"
#include "core/linear/scorer.h"
#include "core/objective/magnitudes.h"

#include <math.h>
#include <string.h>

sfit_status sfit_analysis_allocate(const sfit_analysis *analysis, size_t count, double **numbers,
                                   sfit_error *error) {
  *numbers = sfit_allocate(count, sizeof **numbers);
  return sfit_team_allocated(analysis->fitting->team, *numbers != NULL, error);
}

static uint64_t mix(uint64_t hash, uint64_t number) {
  return sfit_random_next(&(sfit_random){hash ^ number});
}

sfit_sample_size sfit_sample_measure(const sfit_dataset *data, const sfit_team *team) {
  const uint64_t mask = (UINT64_C(1) << 36) - 1; // so that a team's sum is exact in a double
  enum { COUNT, WEIGHT, WEIGHTED, FRACTIONAL, HASHES, SUMS };
  double sums[SUMS] = {0};
  uint64_t hashes = 0;
  for (size_t e = 0; e < data->count; e++) {
    const sfit_record *record = &data->records[e];
    if (record->weight == 0) {
      continue;
    }
    sums[COUNT]++;
    sums[WEIGHT] += record->weight;
    sums[WEIGHTED] += record->weight != 1;
    sums[FRACTIONAL] += record->weight != floor(record->weight);
    uint64_t hash = 0;
    memcpy(&hash, &record->weight, sizeof hash);
    hash = mix(mix(hash, record->index), record->items);
    for (size_t v = 0; v < sfit_dataset_variables(data, e); v++) {
      hash = mix(hash, (uint32_t)sfit_dataset_gold(data, e)[v]);
    }
    hashes += hash;
  }
  sums[HASHES] = (double)(hashes & mask);
  sfit_team_sum(team, sums, SUMS);
  return (sfit_sample_size){.count = sums[COUNT],
                            .total_weight = sums[WEIGHT],
                            .weighted = sums[WEIGHTED] > 0,
                            .fractional = sums[FRACTIONAL] > 0,
                            .fingerprint = (uint64_t)sums[HASHES] & mask};
}

// What each of an example's rows counts for. A constant table's parts may recur at every item. Of
// candidates or arcs, an output takes only one row in `items`.
static double row_weight(const sfit_record *record, sfit_source source) {
  const double items = (double)record->items;
  if (source == SFIT_SOURCE_CANDIDATE || source == SFIT_SOURCE_ARC) {
    return record->weight / items;
  }
  return source == SFIT_SOURCE_CONSTANT ? record->weight * items : record->weight;
}

// Adds, at each attribute's first weight: to `sizes` the weight of the rows that hold it, and to
// `squares` that of its squares.
static void sum_attributes(sfit_analysis *analysis, const sfit_block *block) {
  const sfit_dataset *data = analysis->data;
  for (size_t e = 0; block->count > 0 && e < data->count; e++) {
    const double weight = row_weight(&data->records[e], block->source);
    const sfit_rows rows = sfit_dataset_rows(data, e, block->source);
    for (sfit_row_entry i = sfit_row_entries(&rows, 0, rows.count); sfit_row_entry_next(&i);) {
      const size_t start = sfit_block_start(block, i.id);
      const double value = i.value;
      if (value != 0 && start < sfit_block_start(block, (size_t)i.id + 1)) {
        analysis->sizes[block->first + start] += weight;
        analysis->squares[block->first + start] += weight * value * value;
      }
    }
  }
}

static void measure_attributes(sfit_analysis *analysis) {
  const sfit_layout *layout = &analysis->model->layout;
  for (size_t t = 0; t < layout->block_count; t++) {
    sum_attributes(analysis, &layout->blocks[t]);
  }
  sfit_team_sum(analysis->fitting->team, analysis->sizes, 2 * layout->weight_count);
  for (const sfit_block *block = layout->blocks; block < layout->blocks + layout->block_count;
       block++) {
    for (size_t a = 0; a < block->attributes; a++) {
      const size_t first = block->first + sfit_block_start(block, a);
      for (size_t w = block->first + sfit_block_start(block, a + 1); w-- > first;) {
        const double squares = analysis->squares[w] = analysis->squares[first];
        analysis->sizes[w] = squares > 0 ? sqrt(squares / analysis->sizes[first]) : 1;
      }
    }
  }
}

static sfit_status measure_outliers(sfit_analysis *analysis, const sfit_loss_setup *setup,
                                    sfit_error *error) {
  const sfit_layout *layout = &analysis->model->layout;
  for (const sfit_block *block = layout->blocks; block < layout->blocks + layout->block_count;
       block++) {
    sfit_magnitudes magnitudes;
    SFIT_TRY(sfit_magnitudes_measure(setup, block->source, &magnitudes, error));
    for (size_t a = 0; a < block->attributes; a++) {
      const sfit_magnitude *own = magnitudes.attributes != NULL ? &magnitudes.attributes[a] : NULL;
      const size_t end = block->first + sfit_block_start(block, a + 1);
      for (size_t w = block->first + sfit_block_start(block, a); w < end; w++) {
        analysis->ordinary[w] =
            own != NULL ? fmin(sfit_magnitude_ordinary(own) / own->mean_square, 1) : 1;
      }
    }
    free(magnitudes.attributes);
  }
  return SFIT_OK;
}

static double row_score_squares(const sfit_block *block, const sfit_rows *rows, size_t row,
                                const double *weights, double *scores) {
  memset(scores, 0, block->columns * sizeof *scores);
  for (sfit_row_entry i = sfit_row_entries(rows, row, row + 1); sfit_row_entry_next(&i);) {
    const size_t end = sfit_block_start(block, (size_t)i.id + 1);
    for (size_t w = sfit_block_start(block, i.id); w < end; w++) {
      scores[sfit_block_column(block, w)] += i.value * weights[block->first + w];
    }
  }
  double sum = 0;
  for (size_t column = 0; column < block->columns; column++) {
    sum += scores[column] * scores[column];
  }
  return sum;
}

double sfit_analysis_score_squares(const sfit_analysis *analysis, const double *weights,
                                   double *scores) {
  const sfit_layout *layout = &analysis->model->layout;
  double sum = 0;
  for (const sfit_block *block = layout->blocks; block < layout->blocks + layout->block_count;
       block++) {
    for (size_t e = 0; block->count > 0 && e < analysis->data->count; e++) {
      const sfit_rows rows = sfit_dataset_rows(analysis->data, e, block->source);
      for (size_t row = 0; row < rows.count; row++) {
        sum += row_weight(&analysis->data->records[e], block->source) *
               row_score_squares(block, &rows, row, weights, scores);
      }
    }
  }
  sfit_team_sum(analysis->fitting->team, &sum, 1);
  return sum;
}

bool sfit_weight_is_bias(const sfit_model *model, size_t weight) {
  const sfit_pair pair = sfit_layout_pair(&model->layout, weight);
  const sfit_source source = model->layout.blocks[pair.table].source;
  return sfit_vocabulary_is_bias(&model->vocabulary, source, pair.attribute);
}

static bool select_unpenalised(sfit_analysis *analysis) {
  sfit_selection *selection = &analysis->unpenalised;
  size_t capacity = 0;
  for (size_t w = 0; w < analysis->model->layout.weight_count; w++) {
    if (!sfit_model_penalizes(analysis->model, analysis->fitting->penalty, w)) {
      if (!SFIT_RESERVE(selection->weights, capacity, selection->count + 1)) {
        return false;
      }
      selection->weights[selection->count++] = w;
    }
  }
  return true;
}

sfit_status sfit_analysis_create(const sfit_model *model, const sfit_dataset *data,
                                 const sfit_fit_settings *fitting, sfit_analysis *analysis,
                                 sfit_error *error) {
  const size_t count = model->layout.weight_count;
  *analysis = (sfit_analysis){.model = model,
                              .data = data,
                              .fitting = fitting,
                              .sample = sfit_sample_measure(data, fitting->team),
                              .sizes = sfit_allocate(3 * count, sizeof(double))};
  sfit_status status = sfit_team_allocated(
      fitting->team, analysis->sizes != NULL && select_unpenalised(analysis), error);
  if (status == SFIT_OK) {
    analysis->squares = analysis->sizes + count;
    analysis->ordinary = analysis->squares + count;
    measure_attributes(analysis);
    const sfit_loss_setup setup = sfit_fitting_loss(fitting, model, data);
    status = measure_outliers(analysis, &setup, error);
    if (status == SFIT_OK) {
      status =
          sfit_team_agree(fitting->team, sfit_loss_create(&setup, &analysis->loss, error), error);
    }
  }
  if (status != SFIT_OK) {
    sfit_analysis_free(analysis);
  }
  return status;
}

void sfit_analysis_free(sfit_analysis *analysis) {
  sfit_loss_free(analysis->loss);
  free(analysis->unpenalised.weights);
  free(analysis->sizes); // and `squares` and `ordinary`
  *analysis = (sfit_analysis){0};
}

typedef struct walk {
  const sfit_analysis *analysis;
  sfit_scorer *scorer;
  sfit_workspace work;
  double *gradient; // [weight_count], all 0 between examples
  sfit_gradient_visitor *visit;
  void *context;
} walk;

static void visit_attribute(walk *self, size_t example, const sfit_block *block, size_t attribute) {
  const size_t end = block->first + sfit_block_start(block, attribute + 1);
  for (size_t w = block->first + sfit_block_start(block, attribute); w < end; w++) {
    if (self->gradient[w] != 0) {
      self->visit(self->context, example, w, self->gradient[w]);
      self->gradient[w] = 0;
    }
  }
}

static sfit_status visit_example(walk *self, size_t index) {
  const sfit_analysis *analysis = self->analysis;
  const sfit_dataset *data = analysis->data;
  sfit_example example;
  const int32_t *gold = sfit_dataset_gold(data, index);
  double loss = 0;
  sfit_arena_rewind(&self->work.scratch, (sfit_arena_mark){0});
  SFIT_TRY(sfit_scorer_example(self->scorer, data, index, true, &self->work, &example));
  SFIT_TRY(sfit_loss_of_example(analysis->fitting->loss, analysis->model->oracle, &self->work,
                                &example, gold, &loss));
  sfit_scorer_transpose(self->scorer, data, index, &example, self->gradient);
  for (size_t t = 0; t < analysis->model->layout.block_count; t++) {
    const sfit_block *block = &analysis->model->layout.blocks[t];
    if (block->count == 0) {
      continue;
    }
    const sfit_rows rows = sfit_dataset_rows(data, index, block->source);
    for (sfit_row_entry i = sfit_row_entries(&rows, 0, rows.count); sfit_row_entry_next(&i);) {
      visit_attribute(self, index, block, i.id);
    }
  }
  return SFIT_OK;
}

sfit_status sfit_analysis_gradients(const sfit_analysis *analysis, const double *weights,
                                    const size_t *examples, size_t count,
                                    sfit_gradient_visitor *visit, void *context,
                                    sfit_error *error) {
  const sfit_model *model = analysis->model;
  walk self = {.analysis = analysis, .visit = visit, .context = context};
  sfit_workspace_init(&self.work);
  self.gradient = sfit_allocate(model->layout.weight_count, sizeof *self.gradient);
  sfit_status status = self.gradient != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
  if (status == SFIT_OK) {
    status = sfit_scorer_create(model->oracle, &model->layout, weights, &self.scorer, error);
  }
  for (size_t i = 0; i < count && status == SFIT_OK; i++) {
    const size_t index = examples != NULL ? examples[i] : i;
    if (analysis->data->records[index].weight > 0) {
      status = visit_example(&self, index);
    }
    if (status != SFIT_OK) {
      sfit_error_write(error, (sfit_place){0}, "%s", self.work.error.message);
    }
  }
  sfit_scorer_free(self.scorer);
  sfit_workspace_free(&self.work);
  free(self.gradient);
  return status;
}
