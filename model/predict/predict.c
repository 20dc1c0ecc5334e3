// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/predict/predict.h"

#include "core/base/machine.h"
#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/base/threads.h"
#include "core/loss/logistic.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

// Oracles are faster on several examples at once, while their scores still fit in the cache.
enum { BATCH_EXAMPLES = 64, BATCH_ITEMS = 512 };
// Each use of random numbers has a stream of its own, so asking for one changes no other.
enum { DRAW_OUTPUT, DRAW_MARGINALS, DRAW_TOP, DRAW_SAMPLES, DRAWS };

typedef struct job {
  const sfit_scorer *scorer;
  const sfit_oracle *oracle;
  const sfit_dataset *data;
  const sfit_predict_options *how;
  uint64_t seed;
  bool exact;           // log Z is
  bool needs_marginals; // for itself, for confidence or for decoding
  size_t *batch_starts; // [batch_count + 1]
  size_t batch_count;
  atomic_size_t next_batch;
  atomic_size_t examples_done;
  sfit_answers *answers;
  pthread_mutex_t failure_lock; // for the next three
  size_t failed_example;        // the first, whichever thread met it
  sfit_status status;
  sfit_error *error;
} job;

typedef struct worker {
  const job *job;
  sfit_workspace work;
  size_t index; // of the example at hand
} worker;

static bool wants(const job *j, unsigned flags) {
  return (j->how->flags & flags) != 0;
}

static sfit_workspace *drawing(worker *w, uint64_t use) {
  const uint64_t stream = w->job->data->records[w->index].index * DRAWS + use;
  w->work.random = sfit_random_start(w->job->seed, stream);
  return &w->work;
}

static sfit_status find_marginals(worker *w, const sfit_example *example, double **marginals) {
  const size_t row_bytes = example->values * sizeof **marginals;
  if (wants(w->job, SFIT_PREDICT_MARGINALS)) {
    *marginals = sfit_allocate(example->variables, row_bytes);
    w->job->answers->each[w->index].marginals = *marginals;
  } else {
    *marginals = sfit_arena_take(&w->work.scratch, example->variables, row_bytes);
  }
  if (*marginals == NULL) {
    return SFIT_OUT_OF_MEMORY(&w->work.error);
  }
  return sfit_oracle_marginals(w->job->oracle, drawing(w, DRAW_MARGINALS), example, *marginals);
}

static int32_t likeliest(const double *probabilities, size_t count) {
  size_t best = 0;
  for (size_t value = 1; value < count; value++) {
    best = probabilities[value] > probabilities[best] ? value : best;
  }
  return (int32_t)best;
}

static sfit_status decode(worker *w, const sfit_example *example) {
  const job *j = w->job;
  const size_t first = j->data->records[w->index].first_gold;
  int32_t *output = j->answers->outputs + first;
  if (j->how->decode == SFIT_DECODE_JOINT) {
    SFIT_TRY(sfit_oracle_argmax(j->oracle, drawing(w, DRAW_OUTPUT), example, output));
  }
  if (!j->needs_marginals) {
    return SFIT_OK;
  }
  double *marginals = NULL;
  SFIT_TRY(find_marginals(w, example, &marginals));
  for (size_t v = 0; v < example->variables; v++) {
    const double *row = marginals + v * example->values;
    if (j->how->decode == SFIT_DECODE_MARGINAL) {
      output[v] = likeliest(row, example->values);
    }
    if (wants(j, SFIT_PREDICT_CONFIDENCE)) {
      j->answers->confidence[first + v] = row[output[v]];
    }
  }
  const sfit_record *record = &j->data->records[w->index];
  for (size_t i = 0; j->answers->item_probabilities != NULL && i < record->items; i++) {
    j->answers->item_probabilities[record->first_item + i] =
        j->data->vocabulary->task->item_probability(marginals, i);
  }
  return SFIT_OK;
}

// -INFINITY for what is not one of the structure's outputs.
static sfit_status find_score(worker *w, const sfit_example *example, const int32_t *output,
                              double *score) {
  const sfit_status status = sfit_oracle_score(w->job->oracle, &w->work, example, output, score);
  if (status == SFIT_IMPOSSIBLE) {
    *score = -INFINITY;
    return SFIT_OK;
  }
  return status;
}

// p(y | x) = exp(S(x, y) - log Z)
static sfit_status find_probability(worker *w, const sfit_example *example, const int32_t *output,
                                    double *probability) {
  double score = 0;
  SFIT_TRY(find_score(w, example, output, &score));
  *probability = w->job->exact ? fmin(exp(score - example->log_z), 1) : NAN;
  return SFIT_OK;
}

static sfit_status find_top(worker *w, const sfit_example *example, sfit_answer *answer) {
  size_t k = w->job->how->top;
  const double most = pow((double)example->values, (double)example->variables);
  k = most < (double)k ? (size_t)most : k;
  int32_t *top = sfit_allocate(k, example->variables * sizeof *top);
  double *probabilities = sfit_allocate(k, sizeof *probabilities);
  answer->top = top;
  answer->top_probabilities = probabilities;
  if (top == NULL || probabilities == NULL) {
    return SFIT_OUT_OF_MEMORY(&w->work.error);
  }
  SFIT_TRY(
      sfit_oracle_top_k(w->job->oracle, drawing(w, DRAW_TOP), example, k, top, &answer->top_count));
  for (size_t i = 0; i < answer->top_count; i++) {
    SFIT_TRY(find_probability(w, example, top + i * example->variables, &probabilities[i]));
  }
  return SFIT_OK;
}

static sfit_status find_uncertainty(worker *w, const sfit_example *example) {
  const job *j = w->job;
  sfit_answer *answer = &j->answers->each[w->index];
  if (wants(j, SFIT_PREDICT_PROBABILITY) && j->exact) {
    answer->log_z = example->log_z;
    SFIT_TRY(find_probability(w, example, answer->output, &answer->probability));
  }
  if (wants(j, SFIT_PREDICT_ENTROPY) && j->exact) {
    SFIT_TRY(sfit_oracle_entropy(j->oracle, &w->work, example, &answer->entropy));
  }
  if (j->how->top > 0) {
    SFIT_TRY(find_top(w, example, answer));
  }
  if (j->how->samples == 0) {
    return SFIT_OK;
  }
  int32_t *samples = sfit_allocate(j->how->samples, example->variables * sizeof *samples);
  answer->samples = samples;
  return samples != NULL ? sfit_oracle_sample(j->oracle, drawing(w, DRAW_SAMPLES), example,
                                              j->how->samples, samples)
                         : SFIT_OUT_OF_MEMORY(&w->work.error);
}

static void start_answer(const worker *w, const sfit_example *example) {
  const sfit_answers *all = w->job->answers;
  const size_t first = w->job->data->records[w->index].first_gold;
  all->each[w->index] =
      (sfit_answer){.size = sizeof(sfit_answer),
                    .variables = example->variables,
                    .values = example->values,
                    .output = all->outputs + first,
                    .probability = NAN,
                    .approximate = all->approximate,
                    .log_z = NAN,
                    .entropy = NAN,
                    .loss = all->losses != NULL ? all->losses[w->index] : NAN,
                    .confidence = all->confidence != NULL ? all->confidence + first : NULL,
                    .sample_count = w->job->how->samples};
}

static sfit_status find_losses(worker *w, sfit_example *const *batch, size_t first, size_t count) {
  const job *j = w->job;
  double *losses = j->answers->losses + first;
  const int32_t *gold[BATCH_EXAMPLES];
  for (size_t i = 0; i < count; i++) {
    gold[i] = sfit_dataset_gold(j->data, first + i);
  }
  if (j->exact) {
    return sfit_log_loss(j->oracle, &w->work, batch, gold, count, losses);
  }
  for (size_t i = 0; i < count; i++) {
    double score = 0;
    if (sfit_dataset_unknowns(j->data, first + i) == 0) {
      SFIT_TRY(find_score(w, batch[i], gold[i], &score));
    }
    losses[i] = score == -INFINITY ? INFINITY : NAN;
  }
  return SFIT_OK;
}

// The first of its gold labels that the model lacks, or null.
static const char *new_label_in(const sfit_dataset *data, size_t example) {
  const sfit_shape shape = sfit_dataset_shape(data, example);
  for (size_t v = 0; v < shape.variables; v++) {
    const uint32_t label = sfit_label_at(shape, sfit_dataset_gold(data, example), v);
    if (label != SFIT_NO_ID && label >= data->vocabulary->labels.count) {
      return sfit_dataset_label(data, label);
    }
  }
  return NULL;
}

// Names the example in a message from the oracle, which knows of no file.
static sfit_status blame_example(worker *w, sfit_status status) {
  const job *j = w->job;
  sfit_error *error = &w->work.error;
  const sfit_place place = sfit_dataset_place(j->data, w->index);
  const size_t number = j->data->records[w->index].index + 1;
  if (status == SFIT_IMPOSSIBLE && wants(j, SFIT_PREDICT_KEEP_KNOWN)) {
    const char *label = new_label_in(j->data, w->index);
    char cause[128] = "";
    if (label != NULL) {
      sfit_format(cause, sizeof cause, ", since the model has no label '%.80s'", label);
    }
    sfit_error_write(error, place,
                     "no output of example %zu agrees with its known labels%s; correct them, or "
                     "mark them as unknown",
                     number, cause);
  } else if (status == SFIT_IMPOSSIBLE) {
    sfit_error_write(error, place, "the structure allows no output for example %zu; leave it out",
                     number);
  } else if (status != SFIT_OK) {
    sfit_error_write(error, place, "example %zu: %s", number, error->message);
  }
  return status;
}

static sfit_status predict_scored(worker *w, sfit_example *const *batch, size_t first,
                                  size_t count) {
  const job *j = w->job;
  w->index = first;
  if (wants(j, SFIT_PREDICT_LOSS)) {
    SFIT_TRY(find_losses(w, batch, first, count));
  }
  for (size_t i = 0; wants(j, SFIT_PREDICT_KEEP_KNOWN) && i < count; i++) {
    batch[i]->allowed =
        sfit_oracle_clamp(&w->work, batch[i], sfit_dataset_gold(j->data, first + i));
    SFIT_TRY(batch[i]->allowed != NULL ? SFIT_OK : SFIT_NO_MEMORY);
  }
  if (j->exact && (wants(j, SFIT_PREDICT_PROBABILITY) || j->how->top > 0)) {
    SFIT_TRY(sfit_oracle_log_partition(j->oracle, &w->work, batch, count));
  }
  const sfit_arena_mark mark = sfit_arena_here(&w->work.scratch);
  for (size_t i = 0; i < count; i++) {
    w->index = first + i;
    start_answer(w, batch[i]);
    SFIT_TRY(blame_example(w, decode(w, batch[i])));
    SFIT_TRY(blame_example(w, find_uncertainty(w, batch[i])));
    sfit_arena_rewind(&w->work.scratch, mark);
  }
  return SFIT_OK;
}

static sfit_status predict_batch(worker *w, size_t first, size_t count) {
  const job *j = w->job;
  sfit_example examples[BATCH_EXAMPLES];
  sfit_example *batch[BATCH_EXAMPLES];
  sfit_arena_rewind(&w->work.scratch, (sfit_arena_mark){0});
  for (size_t i = 0; i < count; i++) {
    w->index = first + i;
    batch[i] = &examples[i];
    SFIT_TRY(sfit_scorer_example(j->scorer, j->data, w->index, false, &w->work, batch[i]));
  }
  return predict_scored(w, batch, first, count);
}

// Batches are taken in order and finished, so the first failure is met on any number of threads.
static void work_through(void *context, size_t share) {
  job *j = context;
  worker w = {.job = j};
  sfit_workspace_init(&w.work);
  sfit_status status = SFIT_OK;
  while (status == SFIT_OK) {
    const size_t b = atomic_fetch_add(&j->next_batch, 1);
    if (b >= j->batch_count) {
      break;
    }
    const size_t count = j->batch_starts[b + 1] - j->batch_starts[b];
    status = predict_batch(&w, j->batch_starts[b], count);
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

static void cut_batches(job *j) {
  size_t items = 0;
  for (size_t e = 0; e < j->data->count; e++) {
    items += j->data->records[e].items;
    if (items >= BATCH_ITEMS || e + 1 - j->batch_starts[j->batch_count] == BATCH_EXAMPLES ||
        e + 1 == j->data->count) {
      j->batch_starts[++j->batch_count] = e + 1;
      items = 0;
    }
  }
}

static sfit_status check_operations(const job *j) {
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

static sfit_status run_job(job *j) {
  const sfit_dataset *data = j->data;
  sfit_answers *all = j->answers;
  const bool confidence = wants(j, SFIT_PREDICT_CONFIDENCE);
  const bool by_item = confidence && data->vocabulary->task->item_probability != NULL;
  const bool losses = wants(j, SFIT_PREDICT_LOSS);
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
  job j = {.scorer = own != NULL ? own : model->scorer,
           .oracle = model->oracle,
           .data = data,
           .how = &filled,
           .seed = how->seed != NULL ? *how->seed : sfit_model_seed(model),
           .exact = sfit_model_has_exact_log_z(model),
           .needs_marginals =
               (how->flags & (SFIT_PREDICT_MARGINALS | SFIT_PREDICT_CONFIDENCE)) != 0 ||
               filled.decode == SFIT_DECODE_MARGINAL,
           .answers = answers,
           .failure_lock = PTHREAD_MUTEX_INITIALIZER,
           .failed_example = SIZE_MAX,
           .error = error};
  const sfit_status status = run_job(&j);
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
  }
  free(answers->each);
  free(answers->outputs);
  free(answers->confidence);
  free(answers->item_probabilities);
  free(answers->losses);
  *answers = (sfit_answers){0};
}
