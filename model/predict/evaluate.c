// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/predict/evaluate.h"

#include "core/base/json.h"
#include "core/base/memory.h"
#include "model/predict/metrics/compare.h"
#include "model/predict/metrics/details.h"

#include <math.h>
#include <string.h>

// The task's own metrics, or null if this data has none.
static const sfit_scoring *own_scoring(const sfit_counter *counter) {
  return counter->inapplicable ? NULL : counter->data->vocabulary->task->scoring;
}

static bool start_counting(sfit_counter *counter, bool losses, sfit_evaluation *evaluation) {
  const sfit_dataset *data = counter->data;
  const sfit_scoring *own = own_scoring(counter);
  if (own != NULL && own->start != NULL && !own->start(counter)) {
    return false;
  }
  const char **names = evaluation->tally_names.of;
  memcpy(names, sfit_shared_tallies.of,
         (losses ? SFIT_SHARED_TALLIES : SFIT_TALLY_SCORED) * sizeof *names);
  if (own != NULL && !counter->inapplicable) {
    memcpy(names + SFIT_SHARED_TALLIES, own->tallies, sizeof own->tallies);
  }
  counter->class_count = counter->class_names.count > 0
                             ? counter->class_names.count
                             : data->vocabulary->labels.count + data->new_labels.count;
  counter->matches = sfit_allocate(counter->class_count, sizeof *counter->matches);
  evaluation->tallies = sfit_allocate(data->count, SFIT_MAX_TALLIES * sizeof(double));
  return counter->matches != NULL && evaluation->tallies != NULL;
}

static void count_example(sfit_counter *counter, sfit_output found, const double *losses,
                          double *tallies) {
  const size_t e = found.example;
  const size_t variables = sfit_dataset_variables(found.data, e);
  const size_t missed = sfit_output_record(found)->new_labels;
  const size_t known = variables - sfit_dataset_unknowns(found.data, e) + missed;
  if (known == 0) {
    return;
  }
  size_t correct = 0;
  for (size_t v = 0; v < variables; v++) {
    correct += sfit_output_gold(found)[v] == found.values[v];
  }
  tallies[SFIT_TALLY_EXAMPLES] = 1;
  tallies[SFIT_TALLY_EXACT] = correct == known;
  tallies[SFIT_TALLY_VARIABLES] = (double)known;
  tallies[SFIT_TALLY_CORRECT] = (double)correct;
  if (losses != NULL && (losses[e] == INFINITY || missed > 0)) {
    tallies[SFIT_TALLY_UNSCORED] = 1;
  } else if (losses != NULL) {
    tallies[SFIT_TALLY_SCORED] = 1;
    tallies[SFIT_TALLY_LOSS] = losses[e];
  }
  if (own_scoring(counter) != NULL) {
    own_scoring(counter)->count(counter, found, tallies + SFIT_SHARED_TALLIES);
  }
}

static sfit_status count_all(sfit_counter *counter, const double *losses,
                             sfit_evaluation *evaluation, sfit_error *error) {
  const sfit_dataset *data = counter->data;
  double sums[SFIT_MAX_TALLIES] = {0};
  SFIT_TRY(sfit_team_allocated(counter->team, start_counting(counter, losses != NULL, evaluation),
                               error));
  for (size_t e = 0; e < data->count; e++) {
    const sfit_output found = {data, e, evaluation->outputs + data->records[e].first_gold};
    double *tallies = evaluation->tallies + e * SFIT_MAX_TALLIES;
    count_example(counter, found, losses, tallies);
    for (size_t t = 0; t < SFIT_MAX_TALLIES; t++) {
      tallies[t] *= data->records[e].weight;
      sums[t] += tallies[t];
    }
  }
  sfit_team_sum(counter->team, sums, SFIT_MAX_TALLIES);
  sfit_team_sum(counter->team, (double *)counter->matches,
                counter->class_count * (sizeof(sfit_matches) / sizeof(double)));
  const sfit_scoring *own = own_scoring(counter);
  if (own != NULL && own->finish != NULL) {
    own->finish(counter, sums + SFIT_SHARED_TALLIES);
  }
  evaluation->metrics = sfit_metrics_json(counter, &evaluation->tally_names, sums);
  return SFIT_OK;
}

static sfit_status score(const sfit_dataset *data, sfit_answers *predictions, bool ungrouped,
                         const sfit_evaluating *how, sfit_evaluation *evaluation,
                         sfit_error *error) {
  *evaluation =
      (sfit_evaluation){.outputs = predictions->outputs, .confidence = predictions->confidence};
  predictions->outputs = NULL;
  predictions->confidence = NULL;
  sfit_counter counter = {data, how->team, how->warnings, evaluation->outputs,
                          .ungrouped = ungrouped};
  sfit_status status = count_all(&counter, predictions->losses, evaluation, error);
  if (status == SFIT_OK && how->detailed) {
    status = sfit_details_add(&counter, evaluation, error);
  }
  if (predictions->approximate != 0) {
    sfit_json_put(&evaluation->metrics, "approximate", json_true());
  }
  if (status == SFIT_OK && evaluation->metrics == NULL) {
    status = SFIT_OUT_OF_MEMORY(error);
  }
  if (status == SFIT_OK && how->resamples > 0) {
    const sfit_comparing resampling = {
        .resamples = how->resamples, .seed = how->seed, .threads = how->threads};
    status = sfit_intervals_add(data, resampling, evaluation, error);
  }
  free(counter.state);
  free(counter.matches);
  sfit_names_free(&counter.class_names);
  return sfit_team_agree(how->team, status, error);
}

sfit_status sfit_evaluate_predictions(const sfit_dataset *data, sfit_answers *predictions,
                                      const sfit_evaluating *how, sfit_evaluation *evaluation,
                                      sfit_error *error) {
  return score(data, predictions, false, how, evaluation, error);
}

static bool is_ungrouped(const sfit_model *model, const sfit_dataset *data, const sfit_team *team) {
  double later_items = (double)(data->item_count - data->count);
  sfit_team_sum(team, &later_items, 1);
  return model->max_items == 1 && later_items == 0;
}

sfit_status sfit_evaluate(const sfit_model *model, const sfit_dataset *data,
                          const sfit_evaluating *how, sfit_evaluation *evaluation,
                          sfit_error *error) {
  // A ranking's marginals take n^2, where its fit takes n.
  enum { MOST_RANKED = 1000 };
  const bool costly = !sfit_oracle_sums_parts(model->oracle) && model->max_items > MOST_RANKED;
  const bool confidence =
      how->detailed && !costly && (model->oracle->absent & SFIT_OP_MARGINALS) == 0;
  const sfit_predict_options wanted = {.flags = SFIT_PREDICT_LOSS |
                                                (confidence ? SFIT_PREDICT_CONFIDENCE : 0),
                                       .decode = how->decode,
                                       .seed = &how->seed,
                                       .threads = how->threads,
                                       .progress = how->progress,
                                       .context = how->context};
  sfit_answers predictions;
  *evaluation = (sfit_evaluation){0};
  sfit_status status = sfit_predict(model, data, &wanted, &predictions, error);
  status = sfit_team_agree(how->team, status, error);
  if (status == SFIT_OK) {
    status =
        score(data, &predictions, is_ungrouped(model, data, how->team), how, evaluation, error);
  }
  sfit_answers_release(&predictions);
  if (status != SFIT_OK) {
    sfit_evaluation_free(evaluation);
  }
  return status;
}

void sfit_evaluation_free(sfit_evaluation *evaluation) {
  json_decref(evaluation->metrics);
  json_decref(evaluation->details);
  free(evaluation->outputs);
  free(evaluation->confidence);
  free(evaluation->tallies);
  *evaluation = (sfit_evaluation){0};
}
