// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/predict/predict.h"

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
  const sfit_predictor *predictor;
  const sfit_oracle *oracle;
  const sfit_dataset *data;
  const sfit_predicting *how;
  bool exact;           // log Z is
  bool needs_marginals; // for itself, for confidence or for decoding
  size_t *batch_starts; // [batch_count + 1]
  size_t batch_count;
  atomic_size_t next_batch;
  sfit_predictions *predictions;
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

sfit_status sfit_predictor_init(sfit_predictor *predictor, const sfit_model *model,
                                sfit_error *error) {
  *predictor = (sfit_predictor){.model = model};
  return sfit_scorer_create(model->oracle, &model->layout, model->weights, &predictor->scorer,
                            error);
}

void sfit_predictor_free(sfit_predictor *predictor) {
  sfit_scorer_free(predictor->scorer);
  *predictor = (sfit_predictor){0};
}

static sfit_workspace *drawing(worker *w, uint64_t use) {
  const uint64_t stream = w->job->data->records[w->index].index * DRAWS + use;
  w->work.random = sfit_random_start(w->job->how->seed, stream);
  return &w->work;
}

static sfit_status find_marginals(worker *w, const sfit_example *example, double **marginals) {
  const size_t row_bytes = example->values * sizeof **marginals;
  if (w->job->how->marginals) {
    *marginals = sfit_allocate(example->variables, row_bytes);
    w->job->predictions->examples[w->index].marginals = *marginals;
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
  int32_t *output = j->predictions->outputs + first;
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
    if (j->how->confidence) {
      j->predictions->confidence[first + v] = row[output[v]];
    }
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

static sfit_status find_top(worker *w, const sfit_example *example, sfit_prediction *prediction) {
  const sfit_oracle *oracle = w->job->oracle;
  size_t k = w->job->how->top;
  const double most = pow((double)example->values, (double)example->variables);
  k = most < (double)k ? (size_t)most : k;
  prediction->top = sfit_allocate(k, example->variables * sizeof *prediction->top);
  prediction->top_probabilities = sfit_allocate(k, sizeof *prediction->top_probabilities);
  if (prediction->top == NULL || prediction->top_probabilities == NULL) {
    return SFIT_OUT_OF_MEMORY(&w->work.error);
  }
  SFIT_TRY(sfit_oracle_top_k(oracle, drawing(w, DRAW_TOP), example, k, prediction->top,
                             &prediction->top_count));
  for (size_t i = 0; i < prediction->top_count; i++) {
    SFIT_TRY(find_probability(w, example, prediction->top + i * example->variables,
                              &prediction->top_probabilities[i]));
  }
  return SFIT_OK;
}

static sfit_status find_uncertainty(worker *w, const sfit_example *example) {
  const job *j = w->job;
  sfit_prediction *prediction = &j->predictions->examples[w->index];
  prediction->probability = prediction->log_z = prediction->entropy = NAN;
  if (j->how->probability && j->exact) {
    const int32_t *output = j->predictions->outputs + j->data->records[w->index].first_gold;
    prediction->log_z = example->log_z;
    SFIT_TRY(find_probability(w, example, output, &prediction->probability));
    SFIT_TRY(sfit_oracle_entropy(j->oracle, &w->work, example, &prediction->entropy));
  }
  if (j->how->top > 0) {
    SFIT_TRY(find_top(w, example, prediction));
  }
  if (j->how->samples == 0) {
    return SFIT_OK;
  }
  prediction->samples = sfit_allocate(j->how->samples, example->variables * sizeof(int32_t));
  if (prediction->samples == NULL) {
    return SFIT_OUT_OF_MEMORY(&w->work.error);
  }
  return sfit_oracle_sample(j->oracle, drawing(w, DRAW_SAMPLES), example, j->how->samples,
                            prediction->samples);
}

static sfit_status find_losses(worker *w, sfit_example *const *batch, size_t first, size_t count) {
  const job *j = w->job;
  double *losses = j->predictions->losses + first;
  const int32_t *gold[BATCH_EXAMPLES];
  for (size_t i = 0; i < count; i++) {
    gold[i] = sfit_dataset_gold(j->data, first + i);
  }
  if (j->exact) {
    return sfit_logistic_loss(j->oracle, SFIT_LOSS_LIKELIHOOD, &w->work, batch, gold, count,
                              losses);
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
  if (status == SFIT_IMPOSSIBLE && j->how->keep_known) {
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
  if (j->how->losses) {
    SFIT_TRY(find_losses(w, batch, first, count));
  }
  for (size_t i = 0; j->how->keep_known && i < count; i++) {
    batch[i]->allowed =
        sfit_oracle_clamp(&w->work, batch[i], sfit_dataset_gold(j->data, first + i));
    SFIT_TRY(batch[i]->allowed != NULL ? SFIT_OK : SFIT_NO_MEMORY);
  }
  if (j->exact && (j->how->probability || j->how->top > 0)) {
    SFIT_TRY(sfit_oracle_log_partition(j->oracle, &w->work, batch, count));
  }
  const sfit_arena_mark mark = sfit_arena_here(&w->work.scratch);
  for (size_t i = 0; i < count; i++) {
    w->index = first + i;
    SFIT_TRY(blame_example(w, decode(w, batch[i])));
    if (j->predictions->examples != NULL) {
      SFIT_TRY(blame_example(w, find_uncertainty(w, batch[i])));
    }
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
    SFIT_TRY(
        sfit_scorer_example(j->predictor->scorer, j->data, w->index, false, &w->work, batch[i]));
  }
  return predict_scored(w, batch, first, count);
}

// Batches are taken in order and finished, so the first failure is met on any number of threads.
static void work_through(void *context, size_t share) {
  job *j = context;
  (void)share;
  worker w = {.job = j};
  sfit_workspace_init(&w.work);
  sfit_status status = SFIT_OK;
  while (status == SFIT_OK) {
    const size_t b = atomic_fetch_add(&j->next_batch, 1);
    if (b >= j->batch_count) {
      break;
    }
    status = predict_batch(&w, j->batch_starts[b], j->batch_starts[b + 1] - j->batch_starts[b]);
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
  const sfit_predicting *how = j->how;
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
    j->predictions->approximate |= j->oracle->approximate & bit;
  }
  return SFIT_OK;
}

static bool allocate_results(const sfit_dataset *data, const sfit_predicting *how,
                             sfit_predictions *p) {
  const bool more = how->probability || how->marginals || how->top > 0 || how->samples > 0;
  p->count = data->count;
  p->outputs = sfit_allocate(data->gold_count, sizeof *p->outputs);
  p->confidence = how->confidence ? sfit_allocate(data->gold_count, sizeof *p->confidence) : NULL;
  p->losses = how->losses ? sfit_allocate(data->count, sizeof *p->losses) : NULL;
  p->examples = more ? sfit_allocate(data->count, sizeof *p->examples) : NULL;
  return p->outputs != NULL && how->confidence == (p->confidence != NULL) &&
         how->losses == (p->losses != NULL) && more == (p->examples != NULL);
}

sfit_status sfit_predict(const sfit_predictor *predictor, const sfit_dataset *data,
                         const sfit_predicting *how, sfit_predictions *predictions,
                         sfit_error *error) {
  job j = {.predictor = predictor,
           .oracle = predictor->model->oracle,
           .data = data,
           .how = how,
           .exact = sfit_model_has_exact_log_z(predictor->model),
           .needs_marginals =
               how->marginals || how->confidence || how->decode == SFIT_DECODE_MARGINAL,
           .predictions = predictions,
           .failure_lock = PTHREAD_MUTEX_INITIALIZER,
           .failed_example = SIZE_MAX,
           .error = error};
  *predictions = (sfit_predictions){0};
  SFIT_TRY(check_operations(&j));
  j.batch_starts = sfit_allocate(data->count + 1, sizeof *j.batch_starts);
  if (j.batch_starts == NULL || !allocate_results(data, how, predictions)) {
    free(j.batch_starts);
    return SFIT_OUT_OF_MEMORY(error);
  }
  cut_batches(&j);
  sfit_threads_run(sfit_min(how->threads > 1 ? (size_t)how->threads : 1, j.batch_count),
                   work_through, &j);
  free(j.batch_starts);
  return j.status;
}

void sfit_predictions_free(sfit_predictions *predictions) {
  for (size_t e = 0; predictions->examples != NULL && e < predictions->count; e++) {
    free(predictions->examples[e].marginals);
    free(predictions->examples[e].top);
    free(predictions->examples[e].top_probabilities);
    free(predictions->examples[e].samples);
  }
  free(predictions->outputs);
  free(predictions->confidence);
  free(predictions->losses);
  free(predictions->examples);
  *predictions = (sfit_predictions){0};
}
