// SPDX-License-Identifier: GPL-3.0-or-later
// An oracle on a caller's own scores, which arrive unpadded and unchecked.
#include "api/handles.h"

#include "core/base/memory.h"
#include "core/linear/arrays.h"
#include "core/loss/logistic.h"

#include <math.h>
#include <string.h>

// Sums of billions of such scores are still finite.
#define LARGEST_SCORE 1e290

struct sfit_space {
  sfit_model *model; // with labels and an oracle, but no attribute or weight
};

static sfit_status make_oracle(sfit_experiment *experiment, sfit_model *model, sfit_error *error) {
  sfit_value *config = NULL;
  const sfit_status status =
      sfit_experiment_resolve(experiment, model->vocabulary.task, &config, error);
  if (status == SFIT_OK) {
    model->structure = sfit_value_copy(sfit_value_get(config, "structure"));
  }
  sfit_value_free(config);
  SFIT_TRY(status);
  if (model->structure == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  // Two items are enough for there to be steps; each call brings its own number.
  model->max_items = sfit_min(sfit_task_max_items(model->vocabulary.task), 2);
  sfit_blueprint blueprint;
  SFIT_TRY(sfit_model_blueprint(model, &experiment->catalog, &blueprint, error));
  return sfit_oracle_create(&blueprint, &model->oracle, error);
}

sfit_status sfit_space_create(sfit_experiment *experiment, sfit_task task,
                              const char *const *labels, size_t label_count, unsigned more_sources,
                              sfit_space **space, sfit_error *error) {
  SFIT_NEED_ROOM(space);
  SFIT_NEED(experiment);
  sfit_space *made = sfit_allocate(1, sizeof *made);
  sfit_model *model = sfit_allocate(1, sizeof *model);
  sfit_status status = made != NULL && model != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
  if (status == SFIT_OK) {
    status = sfit_check_shape(task, labels, label_count, more_sources, &model->vocabulary, error);
  }
  if (status == SFIT_OK) {
    status = make_oracle(experiment, model, error);
  }
  if (status != SFIT_OK) {
    sfit_model_free(model);
    free(made);
    return status;
  }
  made->model = model;
  *space = made;
  return SFIT_OK;
}

void sfit_space_free(sfit_space *space) {
  if (space != NULL) {
    sfit_model_free(space->model);
    free(space);
  }
}

const sfit_table *sfit_space_table(const sfit_space *space, size_t table) {
  return space != NULL && table < space->model->oracle->table_count
             ? &space->model->oracle->tables[table]
             : NULL;
}

// The arguments of one of the three calls.
typedef struct request {
  const sfit_model *model;
  size_t items;
  const double *const *scores;
  const uint8_t *allowed;
  const int32_t *gold; // asks for the loss
  int32_t *best;       // asks for the argmax
  double *value;
  double *const *derivatives;
} request;

static sfit_status copy_scores(const request *asked, double *const *padded, sfit_error *error) {
  const sfit_oracle *oracle = asked->model->oracle;
  for (size_t t = 0; t < oracle->table_count; t++) {
    const sfit_table *table = &oracle->tables[t];
    const size_t rows =
        asked->scores[t] != NULL ? sfit_source_rows(table->source, asked->items) : 0;
    for (size_t row = 0; row < rows; row++) {
      for (size_t column = 0; column < table->columns; column++) {
        const double score = asked->scores[t][row * table->columns + column];
        if (score != -INFINITY && !(fabs(score) <= LARGEST_SCORE)) {
          return SFIT_FAIL(error, SFIT_INVALID,
                           "the score in row %zu, column %zu of the table '%s' is NaN or beyond "
                           "1e290; give a smaller number, or -INFINITY",
                           row, column, table->name);
        }
        padded[t][row * oracle->strides[t] + column] = score;
      }
    }
  }
  return SFIT_OK;
}

static void copy_derivatives(const request *asked, double *const *padded) {
  const sfit_oracle *oracle = asked->model->oracle;
  for (size_t t = 0; t < oracle->table_count; t++) {
    const sfit_table *table = &oracle->tables[t];
    double *wanted = asked->derivatives[t];
    const size_t rows = wanted != NULL ? sfit_source_rows(table->source, asked->items) : 0;
    for (size_t row = 0; row < rows; row++) {
      memcpy(wanted + row * table->columns, padded[t] + row * oracle->strides[t],
             table->columns * sizeof *wanted);
    }
  }
}

static sfit_status find_value(const request *asked, sfit_workspace *work, sfit_example *example) {
  const sfit_oracle *oracle = asked->model->oracle;
  if (asked->gold != NULL) {
    sfit_error_write(&work->error, (sfit_place){0}, "the scores forbid this output");
    SFIT_TRY(sfit_logistic_loss(oracle, SFIT_LOSS_LIKELIHOOD, work, &example, &asked->gold, 1,
                                asked->value));
    return isfinite(*asked->value) ? SFIT_OK : SFIT_IMPOSSIBLE;
  }
  SFIT_TRY(example->marginals != NULL ? sfit_oracle_expected(oracle, work, &example, 1)
                                      : sfit_oracle_log_partition(oracle, work, &example, 1));
  *asked->value = example->log_z;
  return example->log_z > -INFINITY
             ? SFIT_OK
             : SFIT_FAIL(&work->error, SFIT_IMPOSSIBLE, "no output is allowed");
}

static sfit_status serve(const request *asked, sfit_workspace *work) {
  const sfit_oracle *oracle = asked->model->oracle;
  SFIT_TRY(sfit_check_example(&asked->model->vocabulary, asked->items, asked->gold, &work->error));
  const unsigned operation = asked->best != NULL ? SFIT_OP_ARGMAX : SFIT_OP_LOG_PARTITION;
  if (((oracle->absent | oracle->approximate) & operation) != 0) {
    return SFIT_FAIL(&work->error, SFIT_INVALID,
                     "with these options '%s' cannot do this exactly; choose exact inference",
                     oracle->structure.name);
  }
  double **scores = sfit_example_arrays(oracle, work, asked->items, NULL);
  double **marginals =
      asked->derivatives != NULL ? sfit_example_arrays(oracle, work, asked->items, NULL) : NULL;
  if (scores == NULL || (marginals == NULL && asked->derivatives != NULL)) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(copy_scores(asked, scores, &work->error));
  sfit_example example = sfit_oracle_example(oracle, asked->items);
  example.scores = (const double *const *)scores;
  example.marginals = marginals;
  example.allowed = asked->allowed;
  SFIT_TRY(sfit_oracle_prepare(oracle, work, example.scores));
  if (asked->best != NULL) {
    return sfit_oracle_argmax(oracle, work, &example, asked->best);
  }
  SFIT_TRY(find_value(asked, work, &example));
  if (marginals != NULL) {
    copy_derivatives(asked, marginals);
  }
  return SFIT_OK;
}

// Each call has a workspace of its own, which is what lets threads share a space.
static sfit_status call(request asked, sfit_error *error) {
  sfit_workspace work;
  sfit_workspace_init(&work);
  const sfit_status status = serve(&asked, &work);
  if (status != SFIT_OK) {
    sfit_error_write(error, (sfit_place){0}, "%s", work.error.message);
  }
  sfit_workspace_free(&work);
  return status;
}

sfit_status sfit_space_log_partition(const sfit_space *space, size_t items,
                                     const double *const *scores, const uint8_t *allowed,
                                     double *log_z, double *const *marginals, sfit_error *error) {
  SFIT_NEED(space);
  SFIT_NEED(scores);
  SFIT_NEED(log_z);
  return call((request){space->model, items, scores, .allowed = allowed, .value = log_z,
                        .derivatives = marginals},
              error);
}

sfit_status sfit_space_argmax(const sfit_space *space, size_t items, const double *const *scores,
                              const uint8_t *allowed, int32_t *output, sfit_error *error) {
  SFIT_NEED(space);
  SFIT_NEED(scores);
  SFIT_NEED(output);
  return call((request){space->model, items, scores, .allowed = allowed, .best = output}, error);
}

sfit_status sfit_space_loss(const sfit_space *space, size_t items, const double *const *scores,
                            const int32_t *output, double *loss, double *const *gradients,
                            sfit_error *error) {
  SFIT_NEED(space);
  SFIT_NEED(scores);
  SFIT_NEED(output);
  SFIT_NEED(loss);
  return call((request){space->model, items, scores, .gold = output, .value = loss,
                        .derivatives = gradients},
              error);
}
