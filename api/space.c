// SPDX-License-Identifier: GPL-3.0-or-later
// A structure on a caller's own scores. One example is a batch of one.
#include "api/handles.h"

#include "core/base/memory.h"
#include "model/space/batch.h"

#include <math.h>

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
  // Three items are enough for there to be steps and triples; each call brings its own number.
  model->max_items = sfit_min(sfit_task_max_items(model->vocabulary.task), 3);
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
  return space != NULL ? sfit_model_table(space->model, table) : NULL;
}

sfit_status sfit_space_shape(const sfit_space *space, size_t items, size_t *variables,
                             size_t *values, size_t *rows, sfit_error *error) {
  SFIT_NEED(space);
  SFIT_TRY(sfit_check_example(&space->model->vocabulary, items, NULL, error));
  const sfit_oracle *oracle = space->model->oracle;
  const sfit_example shape = sfit_oracle_example(oracle, items);
  if (variables != NULL) {
    *variables = shape.variables;
  }
  if (values != NULL) {
    *values = shape.values;
  }
  for (size_t t = 0; rows != NULL && t < oracle->table_count; t++) {
    rows[t] = sfit_source_rows(oracle->tables[t].source, items);
  }
  return SFIT_OK;
}

// ---- A padded batch ----

static sfit_status check_member(const sfit_model *model, const sfit_batch_job *job, size_t e,
                                sfit_error *error) {
  const sfit_score_batch *batch = job->batch;
  if (batch->lengths != NULL &&
      (batch->lengths[e] < 1 || (size_t)batch->lengths[e] > batch->items)) {
    return SFIT_FAIL(error, SFIT_INVALID, "the length is %lld; give 1 to %zu",
                     (long long)batch->lengths[e], batch->items);
  }
  const sfit_task_type *task = model->vocabulary.task;
  if ((batch->chosen != NULL) != (task->count_chosen != NULL)) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     batch->chosen != NULL
                         ? "a %s has no number chosen; leave `chosen` null"
                         : "a %s needs its number chosen; give a batch with `chosen`",
                     task->name);
  }
  if (batch->chosen != NULL && (size_t)batch->chosen[e] > sfit_padded_length(batch, e)) {
    return SFIT_FAIL(error, SFIT_INVALID, "`chosen` is %lld; give 0 to %zu",
                     (long long)batch->chosen[e], sfit_padded_length(batch, e));
  }
  if (batch->coefficients != NULL &&
      !isfinite(sfit_real_get(batch->coefficients, batch->precision, e))) {
    return SFIT_FAIL(error, SFIT_INVALID, "the coefficient is not finite; give a number");
  }
  const size_t variables = sfit_oracle_example(model->oracle, batch->items).variables;
  return sfit_check_example(&model->vocabulary, sfit_padded_length(batch, e),
                            job->gold != NULL ? job->gold + e * variables : NULL, error);
}

static sfit_status run_batch(const sfit_space *space, const sfit_score_batch *given,
                             sfit_batch_job job, sfit_error *error) {
  SFIT_NEED(space);
  SFIT_NEED(given);
  sfit_score_batch batch;
  SFIT_TRY(SFIT_COPY_STRUCT(sfit_score_batch, &batch, given, error));
  SFIT_NEED(batch.scores);
  SFIT_TRY(sfit_check_precision(batch.precision, error));
  SFIT_TRY(sfit_check_example(&space->model->vocabulary, batch.items, NULL, error));
  if (job.gold != NULL && batch.allowed != NULL) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "the loss takes no `allowed`; forbid a part by the score -INFINITY");
  }
  job.oracle = space->model->oracle;
  job.batch = &batch;
  for (size_t e = 0; e < batch.count; e++) {
    const sfit_status status = check_member(space->model, &job, e, error);
    if (status != SFIT_OK) {
      return batch.count > 1 ? sfit_name_example(status, e, error) : status;
    }
  }
  return sfit_batch_run(&job, error);
}

sfit_status sfit_batch_log_partition(const sfit_space *space, const sfit_score_batch *batch,
                                     void *log_z, void *const *marginals, sfit_error *error) {
  SFIT_NEED(log_z);
  const sfit_batch_job job = {&sfit_batch_op_log_partition, .numbers = log_z,
                              .derivatives = marginals};
  return run_batch(space, batch, job, error);
}

sfit_status sfit_batch_loss(const sfit_space *space, const sfit_score_batch *batch,
                            const int32_t *outputs, void *losses, void *const *gradients,
                            sfit_error *error) {
  SFIT_NEED(outputs);
  SFIT_NEED(losses);
  const sfit_batch_job job = {&sfit_batch_op_loss, .gold = outputs, .numbers = losses,
                              .derivatives = gradients};
  return run_batch(space, batch, job, error);
}

sfit_status sfit_batch_entropy(const sfit_space *space, const sfit_score_batch *batch,
                               void *entropies, void *const *gradients, sfit_error *error) {
  SFIT_NEED(entropies);
  const sfit_batch_job job = {&sfit_batch_op_entropy, .numbers = entropies,
                              .derivatives = gradients};
  return run_batch(space, batch, job, error);
}

sfit_status sfit_batch_covariance_product(const sfit_space *space, const sfit_score_batch *batch,
                                          const void *const *directions, void *const *products,
                                          sfit_error *error) {
  SFIT_NEED(directions);
  SFIT_NEED(products);
  const sfit_batch_job job = {&sfit_batch_op_covariance, .directions = directions,
                              .derivatives = products};
  return run_batch(space, batch, job, error);
}

sfit_status sfit_batch_marginals(const sfit_space *space, const sfit_score_batch *batch,
                                 void *probabilities, sfit_error *error) {
  SFIT_NEED(probabilities);
  const sfit_batch_job job = {&sfit_batch_op_marginals, .numbers = probabilities};
  return run_batch(space, batch, job, error);
}

sfit_status sfit_batch_argmax(const sfit_space *space, const sfit_score_batch *batch,
                              int32_t *outputs, sfit_error *error) {
  SFIT_NEED(outputs);
  return run_batch(space, batch,
                   (sfit_batch_job){&sfit_batch_op_argmax, .output_count = 1, .outputs = outputs},
                   error);
}

sfit_status sfit_batch_top_k(const sfit_space *space, const sfit_score_batch *batch, size_t k,
                             int32_t *outputs, void *scores, sfit_error *error) {
  SFIT_NEED(outputs);
  return run_batch(space, batch,
                   (sfit_batch_job){&sfit_batch_op_top_k, .output_count = k, .numbers = scores,
                                    .outputs = outputs},
                   error);
}

sfit_status sfit_batch_sample(const sfit_space *space, const sfit_score_batch *batch, size_t draws,
                              uint64_t seed, int32_t *outputs, sfit_error *error) {
  SFIT_NEED(outputs);
  return run_batch(space, batch,
                   (sfit_batch_job){&sfit_batch_op_sample, .output_count = draws, .seed = seed,
                                    .outputs = outputs},
                   error);
}

// ---- One example ----

static sfit_score_batch one_example(size_t items, const double *const *scores,
                                    const uint8_t *allowed) {
  return (sfit_score_batch){.size = sizeof(sfit_score_batch),
                            .count = 1,
                            .items = items,
                            .scores = (const void *const *)scores,
                            .allowed = allowed};
}

sfit_status sfit_space_log_partition(const sfit_space *space, size_t items,
                                     const double *const *scores, const uint8_t *allowed,
                                     double *log_z, double *const *marginals, sfit_error *error) {
  const sfit_score_batch batch = one_example(items, scores, allowed);
  return sfit_batch_log_partition(space, &batch, log_z, (void *const *)marginals, error);
}

sfit_status sfit_space_argmax(const sfit_space *space, size_t items, const double *const *scores,
                              const uint8_t *allowed, int32_t *output, sfit_error *error) {
  const sfit_score_batch batch = one_example(items, scores, allowed);
  return sfit_batch_argmax(space, &batch, output, error);
}

sfit_status sfit_space_loss(const sfit_space *space, size_t items, const double *const *scores,
                            const int32_t *output, double *loss, double *const *gradients,
                            sfit_error *error) {
  const sfit_score_batch batch = one_example(items, scores, NULL);
  return sfit_batch_loss(space, &batch, output, loss, (void *const *)gradients, error);
}
