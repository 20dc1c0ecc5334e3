// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/predict/predict.h"

#include "core/base/machine.h"
#include "core/base/memory.h"
#include "core/base/threads.h"
#include "model/predict/job.h"

#include <string.h>

// Batches are taken in order and finished, so the first failure is met on any number of threads.
static void work_through(void *context, size_t share) {
  sfit_predict_job *j = context;
  sfit_predict_worker w = {.job = j};
  sfit_workspace_init(&w.work);
  sfit_status status = SFIT_OK;
  while (status == SFIT_OK) {
    const size_t b = atomic_fetch_add(&j->next_batch, 1);
    if (b >= j->batch_count) {
      break;
    }
    const size_t count = j->batch_starts[b + 1] - j->batch_starts[b];
    status = sfit_predict_batch(&w, j->batch_starts[b], count);
    const size_t done = atomic_fetch_add(&j->examples_done, count) + count;
    if (status == SFIT_OK && share == 0 && j->how->progress != NULL &&
        j->how->progress(j->how->context, done, j->data->count) != 0) {
      status = SFIT_FAIL(&w.work.error, SFIT_INTERRUPTED, "the prediction was interrupted");
    }
  }
  if (status != SFIT_OK) {
    atomic_store(&j->next_batch, j->batch_count);
    pthread_mutex_lock(&j->failure_lock);
    if (w.index < j->failed_example) {
      j->failed_example = w.index;
      j->status = SFIT_FAIL(j->error, status, "%s", w.work.error.message);
    }
    pthread_mutex_unlock(&j->failure_lock);
  }
  sfit_workspace_free(&w.work);
}

static void cut_batches(sfit_predict_job *j) {
  size_t items = 0;
  for (size_t e = 0; e < j->data->count; e++) {
    items += j->data->records[e].items;
    if (items >= SFIT_PREDICT_BATCH_ITEMS ||
        e + 1 - j->batch_starts[j->batch_count] == SFIT_PREDICT_BATCH_EXAMPLES ||
        e + 1 == j->data->count) {
      j->batch_starts[++j->batch_count] = e + 1;
      items = 0;
    }
  }
}

static sfit_status check_operations(const sfit_predict_job *j) {
  const sfit_predict_options *how = j->how;
  const struct {
    bool used;
    unsigned bit;
    const char *name;
  } operations[] = {{how->decode == SFIT_DECODE_JOINT, SFIT_OP_ARGMAX, "a best output"},
                    {j->needs_marginals, SFIT_OP_MARGINALS, "marginals"},
                    {how->top > 0, SFIT_OP_TOP_K, "the top outputs"},
                    {how->samples > 0, SFIT_OP_SAMPLE, "samples"}};
  for (size_t i = 0; i < SFIT_COUNT_OF(operations); i++) {
    const unsigned bit = operations[i].used ? operations[i].bit : 0;
    if ((j->oracle->absent & bit) != 0) {
      return SFIT_FAIL(j->error, SFIT_INVALID,
                       "this %s model cannot give %s; do without, or fit one with exact inference",
                       j->oracle->structure.name, operations[i].name);
    }
    j->answers->approximate |= j->oracle->approximate & bit;
  }
  return SFIT_OK;
}

static sfit_status run_job(sfit_predict_job *j) {
  const sfit_dataset *data = j->data;
  sfit_answers *all = j->answers;
  const bool confidence = sfit_predict_wants(j, SFIT_PREDICT_CONFIDENCE);
  const bool by_item = confidence && data->vocabulary->task->item_probability != NULL;
  const bool losses = sfit_predict_wants(j, SFIT_PREDICT_LOSS);
  all->each = sfit_allocate(data->count, sizeof *all->each);
  all->outputs = sfit_allocate(data->gold_count, sizeof *all->outputs);
  all->confidence = confidence ? sfit_allocate(data->gold_count, sizeof *all->confidence) : NULL;
  all->item_probabilities = by_item ? sfit_allocate(data->item_count, sizeof(double)) : NULL;
  all->losses = losses ? sfit_allocate(data->count, sizeof *all->losses) : NULL;
  j->batch_starts = sfit_allocate(data->count + 1, sizeof *j->batch_starts);
  if (all->each == NULL || all->outputs == NULL || confidence != (all->confidence != NULL) ||
      by_item != (all->item_probabilities != NULL) || losses != (all->losses != NULL) ||
      j->batch_starts == NULL) {
    return SFIT_OUT_OF_MEMORY(j->error);
  }
  SFIT_TRY(check_operations(j));
  cut_batches(j);
  const int threads =
      j->how->threads < 0 && j->batch_count > 1 ? sfit_usable_cores() : j->how->threads;
  sfit_threads_run(sfit_min(threads > 1 ? (size_t)threads : 1, j->batch_count), work_through, j);
  return j->status;
}

static sfit_decode trained_decoding(const sfit_model *model) {
  const bool marginal = strcmp(sfit_value_text(model->history, "decode", ""), "marginal") == 0;
  return marginal ? SFIT_DECODE_MARGINAL : SFIT_DECODE_JOINT;
}

static bool marks_spans(const sfit_model *model) {
  return model->vocabulary.task->may_mark_spans && model->max_items > 1 &&
         sfit_labels_are_tags(&model->vocabulary.labels);
}

uint64_t sfit_model_seed(const sfit_model *model) {
  const double seed = sfit_value_number(model->history, "seed", 0);
  return seed >= 0 && seed < 0x1p64 ? (uint64_t)seed : 0;
}

sfit_status sfit_predict(const sfit_model *model, const sfit_dataset *data,
                         const sfit_predict_options *how, sfit_answers *answers,
                         sfit_error *error) {
  *answers = (sfit_answers){.count = data->count, .data = data, .total = data->total};
  sfit_predict_options filled = *how;
  if (how->decode == SFIT_DECODE_AS_TRAINED) {
    filled.decode = trained_decoding(model);
  }
  sfit_scorer *own = NULL; // for a model that is still being fitted
  if (model->scorer == NULL) {
    SFIT_TRY(sfit_scorer_create(model->oracle, &model->layout, model->weights, &own, error));
  }
  sfit_predict_job j = {
      .scorer = own != NULL ? own : model->scorer,
      .oracle = model->oracle,
      .data = data,
      .how = &filled,
      .seed = how->seed != NULL ? *how->seed : sfit_model_seed(model),
      .exact = sfit_model_has_exact_log_z(model),
      .needs_marginals = (how->flags & (SFIT_PREDICT_MARGINALS | SFIT_PREDICT_CONFIDENCE)) != 0 ||
                         filled.decode == SFIT_DECODE_MARGINAL,
      .answers = answers,
      .failure_lock = PTHREAD_MUTEX_INITIALIZER,
      .failed_example = SIZE_MAX,
      .error = error};
  const bool spans = sfit_predict_wants(&j, SFIT_PREDICT_SPANS) && marks_spans(model);
  j.tags = spans ? sfit_dataset_tags(data) : NULL;
  const sfit_status status = spans && j.tags == NULL ? SFIT_OUT_OF_MEMORY(error) : run_job(&j);
  free(j.tags);
  free(j.batch_starts);
  sfit_scorer_free(own);
  if (status != SFIT_OK) {
    sfit_answers_release(answers);
  }
  return status;
}

void sfit_answers_release(sfit_answers *answers) {
  for (size_t e = 0; answers->each != NULL && e < answers->count; e++) {
    free((void *)answers->each[e].marginals);
    free((void *)answers->each[e].top);
    free((void *)answers->each[e].top_probabilities);
    free((void *)answers->each[e].samples);
    free((void *)answers->each[e].spans);
  }
  free(answers->each);
  free(answers->outputs);
  free(answers->confidence);
  free(answers->item_probabilities);
  free(answers->losses);
  *answers = (sfit_answers){0};
}
