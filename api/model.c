// SPDX-License-Identifier: GPL-3.0-or-later
// Models for a caller: their files, and their answers.
#include "api/handles.h"

#include "core/base/memory.h"
#include "core/data/select.h"
#include "model/model_file.h"
#include "model/predict/predict.h"

#include <string.h>

struct sfit_answers {
  sfit_predictions predictions; // owns the arrays
  sfit_answer *each;            // [predictions.count]
};

sfit_status sfit_model_load(const sfit_experiment *experiment, const char *path, sfit_model **model,
                            sfit_error *error) {
  SFIT_NEED_ROOM(model);
  SFIT_NEED(path);
  sfit_error unread;
  return sfit_model_read(path, experiment != NULL ? &experiment->catalog : NULL, model,
                         error != NULL ? error : &unread);
}

sfit_status sfit_model_save(const sfit_model *model, const char *path, sfit_error *error) {
  SFIT_NEED(model);
  SFIT_NEED(path);
  sfit_file *file = NULL;
  sfit_status status = sfit_file_begin(path, &file, error);
  if (status == SFIT_OK) {
    status = sfit_model_write(model, file, error);
  }
  if (status == SFIT_OK) {
    status = sfit_file_publish(file, error);
  }
  sfit_file_free(file);
  return status;
}

const char *sfit_model_label(const sfit_model *model, size_t label) {
  return model != NULL && label < model->vocabulary.labels.count
             ? sfit_names_text(&model->vocabulary.labels, label)
             : NULL;
}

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

static sfit_status answer(const sfit_model *model, const sfit_dataset *examples, unsigned flags,
                          sfit_answers *answers, sfit_error *error) {
  const sfit_predicting how = {.probability = true,
                               .marginals = (flags & SFIT_PREDICT_MARGINALS) != 0,
                               .keep_known = (flags & SFIT_PREDICT_KEEP_KNOWN) != 0};
  sfit_predictions *found = &answers->predictions;
  sfit_predictor predictor;
  sfit_status status = sfit_predictor_init(&predictor, model, error);
  if (status == SFIT_OK) {
    status = sfit_predict(&predictor, examples, &how, found, error);
  }
  sfit_predictor_free(&predictor);
  SFIT_TRY(status);

  answers->each = sfit_allocate(examples->count, sizeof *answers->each);
  if (answers->each == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t e = 0; e < examples->count; e++) {
    const sfit_example shape = sfit_oracle_example(model->oracle, examples->records[e].items);
    answers->each[e] = (sfit_answer){.size = sizeof(sfit_answer),
                                     .variables = shape.variables,
                                     .values = shape.values,
                                     .output = found->outputs + examples->records[e].first_gold,
                                     .probability = found->examples[e].probability,
                                     .marginals = found->examples[e].marginals,
                                     .approximate = found->approximate};
  }
  return SFIT_OK;
}

// Examples built by rows have their own numbering, and meet the model's by name.
static sfit_status answer_by_name(const sfit_model *model, const sfit_data *data, unsigned flags,
                                  sfit_answers *answers, sfit_error *error) {
  SFIT_TRY(check_fit(&model->vocabulary, data, error));
  sfit_dataset translated = {0};
  sfit_status status = sfit_dataset_translate((sfit_subset){.data = &data->examples},
                                              &model->vocabulary, &translated, error);
  if (status == SFIT_OK) {
    status = answer(model, &translated, flags, answers, error);
  }
  sfit_dataset_free(&translated);
  return status;
}

sfit_status sfit_model_predict(const sfit_model *model, const sfit_data *data, unsigned flags,
                               sfit_answers **answers, sfit_error *error) {
  SFIT_NEED_ROOM(answers);
  SFIT_NEED(model);
  SFIT_NEED(data);
  if ((flags & ~(unsigned)(SFIT_PREDICT_MARGINALS | SFIT_PREDICT_KEEP_KNOWN)) != 0) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "libsfit " SFIT_VERSION " does not know all of the flags %#x; leave out the "
                     "newer ones",
                     flags);
  }
  sfit_answers *made = sfit_allocate(1, sizeof *made);
  if (made == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  const sfit_status status = data->examples.vocabulary == &model->vocabulary
                                 ? answer(model, &data->examples, flags, made, error)
                                 : answer_by_name(model, data, flags, made, error);
  if (status == SFIT_OK) {
    *answers = made;
  } else {
    sfit_answers_free(made);
  }
  return status;
}

const sfit_answer *sfit_answers_at(const sfit_answers *answers, size_t example) {
  return answers != NULL && example < answers->predictions.count ? &answers->each[example] : NULL;
}

void sfit_answers_free(sfit_answers *answers) {
  if (answers != NULL) {
    sfit_predictions_free(&answers->predictions);
    free(answers->each);
    free(answers);
  }
}
