// SPDX-License-Identifier: GPL-3.0-or-later
// Works out all that was asked for, for each example of a batch.
#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/loss/logistic.h"
#include "core/oracle/spans.h"
#include "model/predict/job.h"

#include <math.h>

// Each use of random numbers has a stream of its own, so asking for one changes no other.
enum { DRAW_OUTPUT, DRAW_MARGINALS, DRAW_TOP, DRAW_SAMPLES, DRAWS };

static sfit_workspace *drawing(sfit_predict_worker *w, uint64_t use) {
  const uint64_t stream = w->job->data->records[w->index].index * DRAWS + use;
  w->work.random = sfit_random_start(w->job->seed, stream);
  return &w->work;
}

static sfit_status find_marginals(sfit_predict_worker *w, const sfit_example *example,
                                  double **marginals) {
  const size_t row_bytes = example->values * sizeof **marginals;
  if (sfit_predict_wants(w->job, SFIT_PREDICT_MARGINALS)) {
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

static sfit_status decode(sfit_predict_worker *w, const sfit_example *example) {
  const sfit_predict_job *j = w->job;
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
    if (sfit_predict_wants(j, SFIT_PREDICT_CONFIDENCE)) {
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
static sfit_status find_score(sfit_predict_worker *w, const sfit_example *example,
                              const int32_t *output, double *score) {
  const sfit_status status = sfit_oracle_score(w->job->oracle, &w->work, example, output, score);
  if (status == SFIT_IMPOSSIBLE) {
    *score = -INFINITY;
    return SFIT_OK;
  }
  return status;
}

// p(y | x) = exp(S(x, y) - log Z)
static sfit_status find_probability(sfit_predict_worker *w, const sfit_example *example,
                                    const int32_t *output, double *probability) {
  double score = 0;
  SFIT_TRY(find_score(w, example, output, &score));
  *probability = w->job->exact ? fmin(exp(score - example->log_z), 1) : NAN;
  return SFIT_OK;
}

static sfit_status find_top(sfit_predict_worker *w, const sfit_example *example,
                            sfit_answer *answer) {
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

static sfit_status find_spans(sfit_predict_worker *w, const sfit_example *example,
                              sfit_answer *answer) {
  const sfit_tag *tags = w->job->tags;
  size_t count = 0;
  sfit_item_range span = {0};
  while (sfit_tags_next_span(tags, answer->output, example->items, &span)) {
    count++;
  }
  sfit_tagged_span *spans = sfit_allocate(count, sizeof *spans);
  if (spans == NULL) {
    return SFIT_OUT_OF_MEMORY(&w->work.error);
  }
  answer->spans = spans;
  span = (sfit_item_range){0};
  while (sfit_tags_next_span(tags, answer->output, example->items, &span)) {
    spans[answer->span_count++] =
        (sfit_tagged_span){span.start, span.end, tags[answer->output[span.start]].type, NAN};
  }
  if (w->job->exact) {
    SFIT_TRY(sfit_oracle_span_probabilities(w->job->oracle, &w->work, example, tags, spans, count));
    for (size_t s = 0; s < count; s++) {
      spans[s].probability = fmin(spans[s].probability, 1);
    }
  }
  return SFIT_OK;
}

static sfit_status find_uncertainty(sfit_predict_worker *w, const sfit_example *example) {
  const sfit_predict_job *j = w->job;
  sfit_answer *answer = &j->answers->each[w->index];
  if (sfit_predict_wants(j, SFIT_PREDICT_PROBABILITY) && j->exact) {
    answer->log_z = example->log_z;
    SFIT_TRY(find_probability(w, example, answer->output, &answer->probability));
  }
  if (sfit_predict_wants(j, SFIT_PREDICT_ENTROPY) && j->exact) {
    SFIT_TRY(sfit_oracle_entropy(j->oracle, &w->work, example, &answer->entropy));
  }
  if (j->tags != NULL) {
    SFIT_TRY(find_spans(w, example, answer));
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

static void start_answer(const sfit_predict_worker *w, const sfit_example *example) {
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

static sfit_status find_losses(sfit_predict_worker *w, sfit_example *const *batch, size_t first,
                               size_t count) {
  const sfit_predict_job *j = w->job;
  double *losses = j->answers->losses + first;
  const int32_t *gold[SFIT_PREDICT_BATCH_EXAMPLES];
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
static sfit_status blame_example(sfit_predict_worker *w, sfit_status status) {
  const sfit_predict_job *j = w->job;
  sfit_error *error = &w->work.error;
  const sfit_place place = sfit_dataset_place(j->data, w->index);
  const size_t number = j->data->records[w->index].index + 1;
  if (status == SFIT_IMPOSSIBLE && sfit_predict_wants(j, SFIT_PREDICT_KEEP_KNOWN)) {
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

static sfit_status predict_scored(sfit_predict_worker *w, sfit_example *const *batch, size_t first,
                                  size_t count) {
  const sfit_predict_job *j = w->job;
  w->index = first;
  if (sfit_predict_wants(j, SFIT_PREDICT_LOSS)) {
    SFIT_TRY(find_losses(w, batch, first, count));
  }
  for (size_t i = 0; sfit_predict_wants(j, SFIT_PREDICT_KEEP_KNOWN) && i < count; i++) {
    batch[i]->allowed =
        sfit_oracle_clamp(&w->work, batch[i], sfit_dataset_gold(j->data, first + i));
    SFIT_TRY(batch[i]->allowed != NULL ? SFIT_OK : SFIT_NO_MEMORY);
  }
  if (j->exact && (sfit_predict_wants(j, SFIT_PREDICT_PROBABILITY) || j->how->top > 0)) {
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

sfit_status sfit_predict_batch(sfit_predict_worker *w, size_t first, size_t count) {
  const sfit_predict_job *j = w->job;
  sfit_example examples[SFIT_PREDICT_BATCH_EXAMPLES];
  sfit_example *batch[SFIT_PREDICT_BATCH_EXAMPLES];
  sfit_arena_rewind(&w->work.scratch, (sfit_arena_mark){0});
  for (size_t i = 0; i < count; i++) {
    w->index = first + i;
    batch[i] = &examples[i];
    SFIT_TRY(sfit_scorer_example(j->scorer, j->data, w->index, false, &w->work, batch[i]));
  }
  return predict_scored(w, batch, first, count);
}
