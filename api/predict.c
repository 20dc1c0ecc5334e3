// SPDX-License-Identifier: GPL-3.0-or-later
// A model's answers for a caller, and their metrics.
#include "api/handles.h"

#include "core/base/json.h"
#include "core/base/machine.h"
#include "core/base/memory.h"
#include "core/data/select.h"
#include "model/predict/metrics/mistakes.h"

#include <string.h>

static bool same_names(const sfit_names *a, const sfit_names *b) {
  return a->text.length == b->text.length &&
         memcmp(a->text.bytes, b->text.bytes, a->text.length) == 0;
}

static sfit_status check_fit(const sfit_vocabulary *wanted, const sfit_data *data,
                             sfit_error *error) {
  const sfit_vocabulary *given = data->examples.vocabulary;
  if (!sfit_data_is_built(data)) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "these examples were read for another model; read them for this one");
  }
  if (given->task != wanted->task) {
    return SFIT_FAIL(error, SFIT_INVALID, "this model predicts a %s, but each example is a %s",
                     wanted->task->name, given->task->name);
  }
  if ((wanted->sources & ~given->sources) != 0) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "this model reads rows that the examples lack; set `more_sources` to %#x",
                     wanted->sources & ~given->sources);
  }
  if (given->task->labels == SFIT_LABELS_VARIABLES &&
      !same_names(&given->labels, &wanted->labels)) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "the examples' labels are not the model's; give those of sfit_model_label, "
                     "in that order");
  }
  return SFIT_OK;
}

// The examples in the model's vocabulary. Those built by the caller have their own numbering, and
// are translated by name into `room`, which the caller frees.
static sfit_status examples_for(const sfit_model *model, const sfit_data *data, sfit_dataset *room,
                                const sfit_dataset **examples, sfit_error *error) {
  SFIT_NEED(model);
  SFIT_NEED(data);
  *examples = &data->examples;
  if (data->examples.vocabulary == &model->vocabulary) {
    return SFIT_OK;
  }
  SFIT_TRY(check_fit(&model->vocabulary, data, error));
  *examples = room;
  return sfit_dataset_translate((sfit_subset){.data = &data->examples}, &model->vocabulary, 1, room,
                                error);
}

sfit_status sfit_check_threads(int threads, sfit_error *error) {
  if (threads < -1 || threads > SFIT_MAX_THREADS) {
    return SFIT_FAIL(error, SFIT_INVALID, "`threads` is %d; give 1 to %d, or -1 for every core",
                     threads, SFIT_MAX_THREADS);
  }
  return SFIT_OK;
}

static sfit_status copy_options(const sfit_predict_options *options, sfit_predict_options *how,
                                sfit_error *error) {
  *how = (sfit_predict_options){0};
  SFIT_TRY(options != NULL ? SFIT_COPY_STRUCT(sfit_predict_options, how, options, error) : SFIT_OK);
  if ((unsigned)how->decode > SFIT_DECODE_MARGINAL) {
    return SFIT_FAIL(error, SFIT_INVALID, "`decode` is %d; give a SFIT_DECODE_*", (int)how->decode);
  }
  SFIT_TRY(sfit_check_threads(how->threads, error));
  return sfit_check_flags(how->flags, SFIT_PREDICT_SPANS, error);
}

sfit_status sfit_model_predict_with(const sfit_model *model, const sfit_data *data,
                                    const sfit_predict_options *options, sfit_answers **answers,
                                    sfit_error *error) {
  SFIT_NEED_ROOM(answers);
  sfit_predict_options how;
  SFIT_TRY(copy_options(options, &how, error));
  if (model != NULL && model->schema != NULL && sfit_schema_is_wide(model->schema)) {
    how.flags |= SFIT_PREDICT_CONFIDENCE; // each line gets its candidates' probabilities
  }
  sfit_dataset room = {0};
  const sfit_dataset *examples = NULL;
  sfit_answers *made = sfit_allocate(1, sizeof *made);
  sfit_status status =
      made != NULL ? examples_for(model, data, &room, &examples, error) : SFIT_OUT_OF_MEMORY(error);
  if (status == SFIT_OK) {
    status = sfit_predict(model, examples, &how, made, error);
  }
  sfit_dataset_free(&room);
  if (status == SFIT_OK) {
    *answers = made;
  } else {
    free(made);
  }
  return status;
}

sfit_status sfit_model_predict(const sfit_model *model, const sfit_data *data, unsigned flags,
                               sfit_answers **answers, sfit_error *error) {
  const sfit_predict_options how = {.size = sizeof how, .flags = flags | SFIT_PREDICT_PROBABILITY};
  return sfit_model_predict_with(model, data, &how, answers, error);
}

const sfit_answer *sfit_answers_at(const sfit_answers *answers, size_t example) {
  return answers != NULL && example < answers->count ? &answers->each[example] : NULL;
}

void sfit_answers_free(sfit_answers *answers) {
  if (answers != NULL) {
    sfit_answers_release(answers);
    free(answers);
  }
}

// ---- Metrics ----

// Ends a call that tried to make an evaluation.
static sfit_status give_metrics(sfit_status status, sfit_evaluation *evaluation, char **json,
                                sfit_error *error) {
  if (status == SFIT_OK) {
    const bool joined = json_object_update(evaluation->metrics, evaluation->details) == 0;
    status = sfit_give_json(joined ? json_incref(evaluation->metrics) : NULL, json, error);
  }
  sfit_evaluation_free(evaluation);
  return status;
}

static sfit_status check_resamples(size_t resamples, sfit_error *error) {
  enum { FEWEST = 100, MOST = 10000000 };
  if (resamples != 0 && (resamples < FEWEST || resamples > MOST)) {
    return SFIT_FAIL(error, SFIT_INVALID, "an interval takes %d to %d resamples, not %zu", FEWEST,
                     MOST, resamples);
  }
  return SFIT_OK;
}

static void append_word(const void *reader, size_t example, size_t item, sfit_buffer *text) {
  if (reader != NULL) {
    sfit_reader_item_text(reader, example, item, text);
  }
}

sfit_status sfit_model_evaluate(const sfit_model *model, const sfit_data *data,
                                const sfit_predict_options *options, char **json,
                                sfit_error *error) {
  SFIT_NEED_ROOM(json);
  sfit_predict_options given;
  SFIT_TRY(copy_options(options, &given, error));
  SFIT_NEED(model);
  if (given.flags != 0) {
    return SFIT_FAIL(error, SFIT_INVALID, "an evaluation takes no `flags`; leave them 0");
  }
  SFIT_TRY(check_resamples(given.samples, error));
  const sfit_warnings warnings = {given.warning, given.context};
  const sfit_evaluating how = {.decode = given.decode,
                               .detailed = true,
                               .resamples = given.samples,
                               .seed = given.seed != NULL ? *given.seed : sfit_model_seed(model),
                               .threads = given.threads,
                               .progress = given.progress,
                               .context = given.context,
                               .warnings = given.warning != NULL ? &warnings : NULL};
  sfit_dataset room = {0};
  const sfit_dataset *examples = NULL;
  sfit_evaluation evaluation = {0};
  sfit_status status = examples_for(model, data, &room, &examples, error);
  if (status == SFIT_OK) {
    status = sfit_evaluate(model, examples, &how, &evaluation, error);
  }
  if (status == SFIT_OK && given.top > 0) {
    const sfit_words words = {append_word, data->reader};
    sfit_json_put(&evaluation.details, "mistakes",
                  sfit_mistakes_json(examples, &evaluation, &words, given.top));
  }
  if (status == SFIT_OK && !sfit_unseen_words_add(model, examples, &evaluation)) {
    status = SFIT_OUT_OF_MEMORY(error);
  }
  sfit_dataset_free(&room);
  return give_metrics(status, &evaluation, json, error);
}

static sfit_status check_predicted(const sfit_dataset *examples, const int32_t *outputs,
                                   size_t count, sfit_error *error) {
  if (count != examples->gold_count) {
    return SFIT_FAIL(error, SFIT_INVALID, "`outputs` has %zu values; these examples need %zu",
                     count, examples->gold_count);
  }
  for (size_t v = 0; v < count; v++) {
    if (outputs[v] == SFIT_UNKNOWN) {
      return SFIT_FAIL(error, SFIT_INVALID, "outputs[%zu] is unknown; predict every value", v);
    }
  }
  for (size_t e = 0; e < examples->count; e++) {
    const sfit_record *record = &examples->records[e];
    const sfit_status status = sfit_check_example(examples->vocabulary, record->items,
                                                  outputs + record->first_gold, error);
    SFIT_TRY(sfit_name_example(status, e, error));
  }
  return SFIT_OK;
}

sfit_status sfit_data_evaluate(const sfit_data *data, const int32_t *outputs, size_t count,
                               char **json, sfit_error *error) {
  SFIT_NEED_ROOM(json);
  SFIT_NEED(data);
  SFIT_NEED(outputs);
  SFIT_TRY(check_predicted(&data->examples, outputs, count, error));
  sfit_answers answers = {.outputs = sfit_allocate(count, sizeof *outputs)};
  if (answers.outputs == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  memcpy(answers.outputs, outputs, count * sizeof *outputs);
  sfit_evaluation evaluation = {0};
  const sfit_status status = sfit_evaluate_predictions(
      &data->examples, &answers, &(sfit_evaluating){.detailed = true}, &evaluation, error);
  sfit_answers_release(&answers);
  return give_metrics(status, &evaluation, json, error);
}

sfit_status sfit_file_evaluate(const sfit_read_options *options, const sfit_file_scoring *scoring,
                               char **json, sfit_error *error) {
  SFIT_NEED_ROOM(json);
  SFIT_NEED(options);
  sfit_read_options file;
  sfit_file_scoring asked = {0};
  SFIT_TRY(SFIT_COPY_STRUCT(sfit_read_options, &file, options, error));
  SFIT_TRY(scoring != NULL ? SFIT_COPY_STRUCT(sfit_file_scoring, &asked, scoring, error) : SFIT_OK);
  SFIT_NEED(file.path);
  if (file.text != NULL || file.unknown != NULL || file.input != NULL || file.flags != 0) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "scoring a file takes no `text`, `unknown`, `input` or `flags`; leave them 0");
  }
  if (asked.label != NULL) {
    SFIT_NEED(asked.gold);
  }
  SFIT_TRY(check_resamples(asked.resamples, error));
  const sfit_warnings warnings = {file.warning, file.context};
  const sfit_evaluating how = {.detailed = true,
                               .resamples = asked.resamples,
                               .seed = asked.seed,
                               .warnings = file.warning != NULL ? &warnings : NULL};
  const sfit_conllu_pair pair = {asked.gold, file.path, asked.label, file.encoding};
  sfit_evaluation evaluation = {0};
  const sfit_status status =
      asked.gold != NULL ? sfit_evaluate_conllu(&pair, &how, &evaluation, error)
                         : sfit_evaluate_file(file.path, file.encoding, &how, &evaluation, error);
  return give_metrics(status, &evaluation, json, error);
}
