// SPDX-License-Identifier: GPL-3.0-or-later
// Fits a chain to three tagged sentences held in memory, and tags a fourth.
//   cc fit_from_memory.c $(pkg-config --cflags --libs sfit)
#include <sfit/sfit.h>

#include <stdio.h>
#include <stdlib.h>

enum { DET, NOUN, VERB, TAGS, WORDS = 3 };
static const char *const tags[TAGS] = {"DET", "NOUN", "VERB"};
static sfit_error error;

static void check(sfit_status status) {
  if (status != SFIT_OK) {
    fprintf(stderr, "%s\n", error.message);
    exit(EXIT_FAILURE);
  }
}

// A row per word, with the word as its one attribute.
static void add_sentence(sfit_data *data, const char *const *words, const int32_t *output) {
  for (size_t i = 0; i < WORDS; i++) {
    check(sfit_data_add_row(data, SFIT_SOURCE_ITEM, &words[i], NULL, 1, &error));
  }
  check(sfit_data_end_example(data, WORDS, output, 1, &error));
}

static sfit_model *fit(void) {
  sfit_data *data = NULL;
  check(sfit_data_create(SFIT_TASK_SEQUENCE, tags, TAGS, 0, &data, &error));
  add_sentence(data, (const char *[]){"the", "dog", "walks"}, (int32_t[]){DET, NOUN, VERB});
  add_sentence(data, (const char *[]){"the", "walks", "end"}, (int32_t[]){DET, NOUN, VERB});
  add_sentence(data, (const char *[]){"feed", "a", "cat"}, (int32_t[]){VERB, DET, NOUN});

  sfit_experiment *experiment = NULL;
  sfit_model *model = NULL;
  check(sfit_experiment_create(NULL, &experiment, &error));
  check(sfit_experiment_set(experiment, "structure", "chain", &error));
  check(sfit_experiment_set(experiment, "objective.l2", "0.1", &error));
  check(sfit_experiment_fit(experiment, data, &model, &error));
  sfit_experiment_free(experiment);
  sfit_data_free(data);
  return model;
}

int main(void) {
  sfit_model *model = fit();

  // "heron" was never seen: only its neighbours can tell that it is a noun.
  const char *const words[WORDS] = {"a", "heron", "walks"};
  sfit_data *data = NULL;
  sfit_answers *answers = NULL;
  check(sfit_data_create(SFIT_TASK_SEQUENCE, tags, TAGS, 0, &data, &error));
  add_sentence(data, words, NULL);
  check(sfit_model_predict(model, data, 0, &answers, &error));

  const sfit_answer *answer = sfit_answers_at(answers, 0);
  for (size_t i = 0; i < WORDS; i++) {
    printf("%s/%s ", words[i], sfit_model_label(model, (size_t)answer->output[i]));
  }
  printf("with probability %.2f\n", answer->probability);

  sfit_answers_free(answers);
  sfit_data_free(data);
  sfit_model_free(model);
  return 0;
}
