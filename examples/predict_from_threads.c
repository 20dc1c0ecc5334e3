// SPDX-License-Identifier: GPL-3.0-or-later
// Loads one model and labels several files with it at once, a thread for each.
//   cc predict_from_threads.c -pthread $(pkg-config --cflags --libs sfit)
//   ./a.out runs/chain/model.sfit monday.txt tuesday.txt
#include <sfit/sfit.h>

#include <pthread.h>
#include <stdio.h>

enum { MOST_FILES = 64 };

typedef struct job {
  pthread_t thread;
  const sfit_model *model; // shared, with no lock
  const char *path;
  sfit_answers *answers; // null after a failure
  sfit_error error;
} job;

static void *predict(void *argument) {
  job *mine = argument;
  sfit_data *data = NULL;
  if (sfit_data_read(mine->model, mine->path, &data, &mine->error) == SFIT_OK) {
    sfit_model_predict(mine->model, data, 0, &mine->answers, &mine->error);
  }
  sfit_data_free(data);
  return NULL;
}

// A line per example: the probability of its best output, then that output's values.
static void print(const job *done) {
  const sfit_answer *answer = NULL;
  for (size_t e = 0; (answer = sfit_answers_at(done->answers, e)) != NULL; e++) {
    printf("%s\t%.4f\t", done->path, answer->probability);
    for (size_t v = 0; v < answer->variables; v++) {
      printf("%d%c", (int)answer->output[v], v + 1 < answer->variables ? ' ' : '\n');
    }
  }
}

int main(int argc, char **argv) {
  const int files = argc - 2;
  if (files < 1 || files > MOST_FILES) {
    fprintf(stderr, "usage: %s MODEL FILE...\n", argv[0]);
    return 2;
  }
  sfit_error error;
  sfit_model *model = NULL;
  if (sfit_model_load(NULL, argv[1], &model, &error) != SFIT_OK) {
    fprintf(stderr, "%s\n", error.message);
    return 1;
  }

  job jobs[MOST_FILES];
  int started = 0;
  for (; started < files; started++) {
    jobs[started] = (job){.model = model, .path = argv[2 + started]};
    if (pthread_create(&jobs[started].thread, NULL, predict, &jobs[started]) != 0) {
      fprintf(stderr, "cannot start a thread\n");
      break;
    }
  }
  int done = 0;
  for (int i = 0; i < started; i++) {
    pthread_join(jobs[i].thread, NULL);
    if (jobs[i].answers != NULL) {
      print(&jobs[i]);
      done++;
    } else {
      fprintf(stderr, "%s\n", jobs[i].error.message);
    }
    sfit_answers_free(jobs[i].answers);
  }
  sfit_model_free(model);
  return done == files ? 0 : 1;
}
