// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/shares/utilities.h"

#include "core/base/json.h"
#include "core/base/logspace.h"
#include "core/base/memory.h"
#include "core/data/select.h"

void sfit_utilities_free(sfit_utilities *utilities) {
  sfit_dataset_free(&utilities->data);
  free(utilities->starts);
  free(utilities->scores);
  *utilities = (sfit_utilities){0};
}

static sfit_status read_examples(sfit_share_source *source, const sfit_value *changes,
                                 sfit_utilities *self, sfit_error *error) {
  const sfit_share_options *options = source->options;
  if (options->progress != NULL &&
      options->progress(options->context, source->readings_done, source->readings) != 0) {
    return SFIT_FAIL(error, SFIT_INTERRUPTED, "the reading was interrupted");
  }
  sfit_reading reading = source->reading;
  reading.changes = changes;
  reading.summed = true;
  reading.warns_of_counts &= source->readings_done++ == 0;
  sfit_reader *reader = NULL;
  SFIT_TRY(sfit_reader_open(&reading, &reader, error));
  const sfit_status status = sfit_reader_read(reader, SIZE_MAX, &self->data, error);
  self->changed_candidates =
      status == SFIT_OK && changes != NULL && sfit_reader_changes_candidates(reader);
  sfit_reader_close(reader);
  return status == SFIT_OK ? sfit_dataset_standardize(&self->data, error) : status;
}

// An example must have one variable, whose values have names.
static sfit_status count_cells(sfit_utilities *self, sfit_error *error) {
  const sfit_dataset *data = &self->data;
  const sfit_task_type *task = data->vocabulary->task;
  if (task->labels == SFIT_LABELS_CANDIDATES && data->candidates == NULL) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "this model's candidates have no names to give shares of; fit it with "
                     "data.candidate");
  }
  self->starts = sfit_allocate(data->count + 1, sizeof *self->starts);
  if (self->starts == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t e = 0; e < data->count; e++) {
    const sfit_shape shape = sfit_dataset_shape(data, e);
    const bool named = data->candidates != NULL ? task->values_are_items : shape.label_period == 1;
    if (shape.variables != 1 || !named) {
      return SFIT_REFUSE(error, sfit_dataset_place(data, e),
                         "shares are of one choice or one class for each example, which this %s is "
                         "not; use sfit predict --marginals",
                         task->example_noun);
    }
    self->starts[e + 1] = self->starts[e] + shape.values;
  }
  return SFIT_OK;
}

static sfit_status score_example(const sfit_model *model, sfit_utilities *self, size_t e,
                                 sfit_workspace *work) {
  sfit_example example;
  sfit_arena_rewind(&work->scratch, (sfit_arena_mark){0});
  SFIT_TRY(sfit_scorer_example(model->scorer, &self->data, e, false, work, &example));
  for (int32_t value = 0; (size_t)value < example.values; value++) {
    double *score = &self->scores[self->starts[e] + (size_t)value];
    const sfit_status status = sfit_oracle_score(model->oracle, work, &example, &value, score);
    if (status == SFIT_IMPOSSIBLE) {
      *score = -INFINITY;
    } else {
      SFIT_TRY(status);
    }
  }
  return SFIT_OK;
}

static sfit_status score_examples(const sfit_model *model, sfit_utilities *self,
                                  sfit_error *error) {
  SFIT_TRY(count_cells(self, error));
  self->scores = sfit_allocate(sfit_utilities_cells(self), sizeof *self->scores);
  if (self->scores == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  sfit_workspace work;
  sfit_workspace_init(&work);
  sfit_status status = SFIT_OK;
  for (size_t e = 0; status == SFIT_OK && e < self->data.count; e++) {
    status = score_example(model, self, e, &work);
  }
  if (status != SFIT_OK) {
    status = SFIT_FAIL(error, status, "%s", work.error.message);
  }
  sfit_workspace_free(&work);
  return status;
}

sfit_status sfit_utilities_read(sfit_share_source *source, const sfit_value *changes,
                                sfit_utilities *utilities, sfit_error *error) {
  *utilities = (sfit_utilities){.data.vocabulary = &source->model->vocabulary};
  sfit_status status = read_examples(source, changes, utilities, error);
  status = status == SFIT_OK ? score_examples(source->model, utilities, error) : status;
  if (status != SFIT_OK) {
    sfit_utilities_free(utilities);
  }
  return status;
}

sfit_status sfit_utilities_probabilities(const sfit_utilities *utilities, double **probabilities,
                                         sfit_error *error) {
  const size_t *starts = utilities->starts;
  double *all = *probabilities = sfit_allocate(sfit_utilities_cells(utilities), sizeof *all);
  if (all == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t e = 0; e < utilities->data.count; e++) {
    const double log_z = sfit_log_sum(utilities->scores + starts[e], starts[e + 1] - starts[e]);
    if (log_z == -INFINITY) {
      free(all);
      *probabilities = NULL;
      return SFIT_REFUSE(error, sfit_dataset_place(&utilities->data, e),
                         "no alternative is left here; withdraw fewer, or remove this example");
    }
    for (size_t c = starts[e]; c < starts[e + 1]; c++) {
      all[c] = exp(utilities->scores[c] - log_z);
    }
  }
  return SFIT_OK;
}

json_t *sfit_utilities_ratios(const sfit_utilities *utilities, const double *sums,
                              const double *totals, size_t stride) {
  json_t *ratios = json_object();
  for (size_t i = 0; i < sfit_utilities_alternatives(utilities); i++) {
    sfit_json_put(&ratios, sfit_dataset_label(&utilities->data, i),
                  sfit_json_number(sums[i] / totals[i * stride]));
  }
  return ratios;
}
