// SPDX-License-Identifier: GPL-3.0-or-later
// For ThreadSanitizer: fits each structure on several threads, then predicts from several more.
//   race CONFIGS SCRATCH      race --planted
#include "core/base/threads.h"

#include <sfit/sfit.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 3, PATH_BYTES = 4096 };

typedef struct trial {
  const char *config;
  const char *input; // to predict
  const char *settings[3][2];
} trial;

static const trial trials[] = {
    {"syllables/chain.yaml", "syllables/test.txt", {{"objective.l1", "0.1"}}},
    {"syllables/chain.yaml", "syllables/test.txt", {{"optimizer.max_iterations", "8"}}}, // samples
    {"syllables/independent.yaml", "syllables/test.txt", {{"features.combinations", "all"}}},
    {"syllables/semi_markov.yaml", "syllables/test.txt", {{0}}},
    {"votes/pairwise.yaml", "votes/votes.csv", {{"structure.graph", "tree"}}},
    {"votes/powerset.yaml", "votes/votes.csv", {{0}}},
    {"travel/choice.yaml",
     "travel/travel.csv",
     {{"optimizer", "newton"}, {"standard_errors", "robust"}}},
    {"trees/spanning_tree.yaml", "trees/test.conllu", {{0}}},
};

static _Thread_local sfit_error error;

static void require(int condition, const char *failure) {
  if (!condition) {
    fprintf(stderr, "%s\n", failure);
    abort();
  }
}

static void check(sfit_status status) {
  require(status == SFIT_OK, error.message);
}

static const char *join(char *path, const char *folder, const char *name) {
  require(snprintf(path, PATH_BYTES, "%s/%s", folder, name) < PATH_BYTES, "a path is too long");
  return path;
}

static void fit(const trial *what, const char *configs, const char *scratch) {
  char path[PATH_BYTES];
  sfit_experiment *experiment = NULL;
  check(sfit_experiment_create(join(path, configs, what->config), &experiment, &error));
  check(sfit_experiment_set(experiment, "output", scratch, &error));
  check(sfit_experiment_set(experiment, "threads", "3", &error));
  check(sfit_experiment_set(experiment, "optimizer.max_iterations", "3", &error));
  for (size_t i = 0; what->settings[i][0] != NULL; i++) {
    check(sfit_experiment_set(experiment, what->settings[i][0], what->settings[i][1], &error));
  }
  check(sfit_experiment_run(experiment, &error));
  sfit_experiment_free(experiment);
}

typedef struct job {
  const sfit_model *model;
  const char *input;
  const sfit_data *shared; // or null to read `input`
  double sum;              // of the probabilities
} job;

static void *predict(void *argument) {
  job *mine = argument;
  sfit_data *own = NULL;
  sfit_answers *answers = NULL;
  if (mine->shared == NULL) {
    check(sfit_data_read(mine->model, mine->input, &own, &error));
  }
  check(sfit_model_predict(mine->model, own != NULL ? own : mine->shared, SFIT_PREDICT_MARGINALS,
                           &answers, &error));
  for (size_t e = 0; sfit_answers_at(answers, e) != NULL; e++) {
    mine->sum += sfit_answers_at(answers, e)->probability;
  }
  sfit_answers_free(answers);
  sfit_data_free(own);
  return NULL;
}

static void predict_together(const char *model_path, const char *input) {
  sfit_model *model = NULL;
  sfit_data *shared = NULL;
  check(sfit_model_load(NULL, model_path, &model, &error));
  check(sfit_data_read(model, input, &shared, &error));
  job jobs[2 * THREADS];
  pthread_t threads[2 * THREADS];
  for (int i = 0; i < 2 * THREADS; i++) {
    jobs[i] = (job){model, input, i % 2 == 0 ? shared : NULL, 0};
    require(pthread_create(&threads[i], NULL, predict, &jobs[i]) == 0, "cannot start a thread");
  }
  for (int i = 0; i < 2 * THREADS; i++) {
    pthread_join(threads[i], NULL);
    require(jobs[i].sum > 0 && jobs[i].sum == jobs[0].sum, "the threads' predictions differ");
  }
  sfit_data_free(shared);
  sfit_model_free(model);
}

static volatile int unguarded;

static void write_unguarded(void *context, size_t share) {
  (void)context;
  for (int i = 0; i < 100000; i++) {
    unguarded = (int)share;
  }
}

// Shows that this set-up still sees a race between the library's threads.
static int plant_a_race(void) {
  sfit_threads_run(THREADS, write_unguarded, NULL);
  return unguarded < 0;
}

int main(int argc, char **argv) {
  if (argc == 2 && strcmp(argv[1], "--planted") == 0) {
    return plant_a_race();
  }
  require(argc == 3, "usage: race CONFIGS SCRATCH");
  for (size_t i = 0; i < sizeof trials / sizeof *trials; i++) {
    char model[PATH_BYTES];
    char input[PATH_BYTES];
    fprintf(stderr, "%s\n", trials[i].config);
    fit(&trials[i], argv[1], argv[2]);
    predict_together(join(model, argv[2], "model.sfit"), join(input, argv[1], trials[i].input));
  }
  return 0;
}
